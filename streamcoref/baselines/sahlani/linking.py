"""From a document's pairs to its entities: the paper's clustering, or one antecedent for each mention."""

import heapq
import math
from collections.abc import Sequence

import numpy as np
import torch

from streamcoref.baselines.pairs import Scores
from streamcoref.baselines.sahlani.features import Pairs, make_pairs
from streamcoref.baselines.sahlani.network import Network
from streamcoref.baselines.sahlani.reading import read
from streamcoref.corpora.document import Document, Span
from streamcoref.text.aliases import Aliases
from streamcoref.text.records import Floats
from streamcoref.threads import one_core

THRESHOLD = 0.8
_PAIRS_AT_ONCE = 4096


def link(network: Network, document: Document, spans: Sequence[Span], aliases: Aliases | None) -> list[list[int]]:
    """The entities, as numbers of `spans`, which are in text order."""
    if not spans:
        return []
    with one_core():
        return cluster(network, make_pairs(read(document, spans), network.aliases, aliases))


def _represent(network: Network, pairs: Pairs) -> Floats:
    hidden = np.empty((len(pairs.later), network.cluster.in_features), np.float32)
    for start in range(0, len(hidden), _PAIRS_AT_ONCE):
        rows = np.arange(start, min(start + _PAIRS_AT_ONCE, len(hidden)))
        hidden[rows] = network(pairs, rows).numpy()
    return hidden


def pair_scores(network: Network, pairs: Pairs) -> tuple[Scores, Scores]:
    """Logits as `MentionTable.pair_scores` lays them out, for the linkers of `baselines.pairs`."""
    scores = np.full((len(pairs.vectors),) * 2, -np.inf, np.float32)
    scores[pairs.later, pairs.earlier] = network.pair(torch.from_numpy(_represent(network, pairs)))[:, 0].numpy()
    return scores, np.zeros(len(scores), np.float32)


def cluster(network: Network, pairs: Pairs, threshold: float = THRESHOLD) -> list[list[int]]:
    """Merges the likeliest two clusters until none pass the threshold.

    Two clusters have an edge if a pair joins them. Its row of `pooled` is the maximum over all such pairs.
    """
    pooled = _represent(network, pairs)
    weights, bias = network.cluster.weight[0].numpy(), network.cluster.bias.item()
    floor = math.log(threshold / (1 - threshold)) - bias
    members = [[mention] for mention in range(len(pairs.vectors))]
    edges: list[dict[int, int]] = [{} for _ in members]  # each cluster's neighbours, with their edges' rows
    scores = [0.0] * len(pooled)
    queue: list[tuple[float, int, int]] = []

    def join(one: int, other: int, row: int) -> None:
        edges[one][other] = edges[other][one] = row
        scores[row] = float(pooled[row] @ weights)
        if scores[row] > floor:
            heapq.heappush(queue, (-scores[row], one, other))

    for row, ends in enumerate(zip(pairs.earlier.tolist(), pairs.later.tolist(), strict=True)):
        join(*ends, row)
    while queue:
        negated, one, other = heapq.heappop(queue)
        if other not in edges[one] or scores[edges[one][other]] != -negated:
            continue  # a merge has changed this edge
        gone, kept = sorted((one, other), key=lambda number: len(edges[number]))
        for neighbour, row in edges[gone].items():
            del edges[neighbour][gone]
            if neighbour in edges[kept]:
                np.maximum(pooled[row], pooled[edges[kept][neighbour]], out=pooled[row])
            if neighbour != kept:
                join(kept, neighbour, row)
        members[kept] += members[gone]
        members[gone], edges[gone] = [], {}
    return sorted(sorted(group) for group in members if group)
