"""Training on labelled mentions: pairs alone at first, then pairs of clusters beside them."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import embedding_bag

from streamcoref.baselines.sahlani.features import REACH, Pairs, alias_key, make_pairs
from streamcoref.baselines.sahlani.network import Network
from streamcoref.baselines.sahlani.reading import Reading, read
from streamcoref.corpora.document import Document, Span
from streamcoref.errors import InputError
from streamcoref.results import text_order
from streamcoref.text.records import Ints

EPOCHS = 6
LEAST_STEPS = 60  # a small corpus gets more epochs
RATE = 2e-3
DECAY = 0.1
_WARM_UP = 30  # steps
BATCH_PAIRS = 2048  # at most; a batch is otherwise one document
_USUAL_PAIRS = 512
PADDING = 64  # batches come in few lengths, because the CPU kernels are compiled and cached for each shape
# Added to a merge's logit, so that the paper's threshold is the best on Mehr's dev split: bench/persian.py --tune
MERGE_BIAS = 2.1


class Example(NamedTuple):
    spans: list[Span]
    entities: Ints
    reading: Reading
    aliases: frozenset[int]


def example(document: Document, scheme: str | None = None) -> Example:
    clusters = document.clusters[document.scheme(scheme)]
    entity = {span: number for number, cluster in reversed(list(enumerate(clusters))) for span in cluster}
    spans = sorted(entity, key=text_order)
    found = read(document, spans)
    phrase = dict(zip(spans, found.phrases, strict=True))
    names = ({phrase[span] for span in cluster} for cluster in clusters)
    keys = frozenset(alias_key(*two) for phrases in names for two in combinations(phrases, 2)) - {0}
    return Example(spans, np.array([entity[span] for span in spans]), found, keys)


def train(
    examples: Sequence[Example],
    *,
    seed: int = 0,
    reach: int = REACH,
    without: Collection[str] = (),
    report: Callable[[str], None] = lambda line: None,
) -> Network:
    """`without` names groups of features to leave out."""
    seen = Counter(key for each in examples for key in each.aliases)
    batches = []
    for each in filter(lambda each: each.spans, examples):
        # A document's own aliases would give its labels away.
        own = {key for key in each.aliases if seen[key] == 1}
        pairs = make_pairs(each.reading, seen.keys() - own, None, reach, without)
        rows = np.arange(len(pairs.later))
        batches += [(pairs, rows[at : at + BATCH_PAIRS], each.entities) for at in rows[::BATCH_PAIRS]]
    if not batches:
        raise InputError(f"there is nothing to train on: no two labelled mentions lie within {reach} sentences")
    used = torch.stack([pairs.features[rows].any(0) for pairs, rows, _ in batches]).any(0)
    epochs = max(EPOCHS, -(-LEAST_STEPS // len(batches)))
    chance = np.random.default_rng(seed)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = Network(len(used), frozenset(seen))
        network.used.copy_(used)
        optimizer = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, fused=True)
        order = np.concatenate([chance.permutation(len(batches)) for _ in range(epochs)])
        for number, part in enumerate(np.array_split(np.arange(len(order)), EPOCHS)):
            total = 0.0
            for step in part:
                optimizer.param_groups[0]["lr"] = RATE * min((step + 1) / _WARM_UP, 1 - step / len(order))
                pairs, rows, entities = batches[order[step]]
                loss = _loss(network, pairs, rows, entities, chance if number else None)
                optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimizer.step()
                total += loss.item()
            report(f"step {part[-1] + 1:,} of {len(order):,}: loss {total / len(part):.3f}")
    network.requires_grad_(False).cluster.bias.add_(MERGE_BIAS)
    return network.half().float().eval()  # as it will be stored


def _loss(network: Network, pairs: Pairs, rows: Ints, entities: Ints, chance: np.random.Generator | None) -> Tensor:
    """Without `chance`, of the pairs alone."""
    earlier, later = pairs.earlier[rows], pairs.later[rows]
    labels = torch.from_numpy(entities[earlier] == entities[later]).float()
    hidden = network(pairs, np.resize(rows, len(rows) + -len(rows) % PADDING))[: len(rows)]
    logits = network.pair(hidden)[:, 0]
    loss = cross_entropy(logits, labels, reduction="sum")
    if chance:
        # A moment in the clustering, when the pairs above some score have been merged.
        members, starts = _edges(earlier, later, logits.detach().numpy() > chance.uniform(-1, 4))
        if len(members):
            pooled = embedding_bag(members, hidden, starts, mode="max")
            shares = embedding_bag(members, labels[:, None], starts, mode="mean")
            loss = loss + cross_entropy(network.cluster(pooled), shares, reduction="sum")
    return loss / _USUAL_PAIRS


def _edges(earlier: Ints, later: Ints, merged: NDArray[np.bool]) -> tuple[Tensor, Tensor]:
    """The pairs that join two clusters, grouped by those clusters, and where each group starts."""
    size = later.max() + 1
    links = coo_array((np.ones(merged.sum()), (earlier[merged], later[merged])), (size, size))
    clusters = connected_components(links, directed=False)[1].astype(np.int64)
    low, high = np.sort([clusters[earlier], clusters[later]], 0)
    edge, members = low * size + high, np.flatnonzero(low != high)
    members = members[edge[members].argsort()]
    return torch.from_numpy(members), torch.from_numpy(np.flatnonzero(np.diff(edge[members], prepend=-1)))
