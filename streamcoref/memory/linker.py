"""One step of many memories: the device scores, the core decides, the device updates the vectors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from streamcoref.memory._core import Core
from streamcoref.memory.state import Memory
from streamcoref.memory.tables import Decisions
from streamcoref.model.pairs import KEY_WIDTH, MEAN_WIDTH, PairScorer, feature_table
from streamcoref.model.quantization import quantize_rows
from streamcoref.model.reader import Mentions
from streamcoref.text.records import Records


def pair_codes(cores: Sequence[Core], traces: Sequence[Records], device: torch.device) -> Tensor:
    rows, pooled = max(map(len, traces)), max(len(core.exemplars) for core in cores)
    codes = np.empty((3, len(cores), rows, rows + pooled), np.int32)
    for stream, (core, own) in enumerate(zip(cores, traces, strict=True)):
        core.write_codes(own, codes[:, stream])
    return torch.from_numpy(codes).to(device)


def mean_scores(query: Tensor, means: Tensor) -> Tensor:
    return query[..., KEY_WIDTH:] @ means.mT / 8


class Linker:
    def __init__(self, scorer: PairScorer, device: torch.device) -> None:
        self.scorer, self.device = scorer, device
        self.tables = scorer.tables(feature_table().to(device))

    def step(self, memories: Sequence[Memory], segments: Sequence[Mentions]) -> list[Decisions]:
        """Link one segment, with at least one mention, into each memory."""
        cores = [memory.core for memory in memories]
        codes = pair_codes(cores, [mentions.traces for mentions in segments], self.device)
        pooled, active = codes.shape[3] - codes.shape[2], max(core.active for core in cores)
        query = pad_sequence([mentions.description.query for mentions in segments], batch_first=True)
        fresh = pad_sequence([mentions.description.key for mentions in segments], batch_first=True)

        fresh_keys, fresh_scales = quantize_rows(fresh[..., :KEY_WIDTH])
        keys = torch.cat([fresh_keys, torch.stack([memory.keys[:pooled] for memory in memories])], 1)
        scales = torch.cat([fresh_scales, torch.stack([memory.scales[:pooled] for memory in memories])], 1)
        means = torch.cat([fresh[..., KEY_WIDTH:], torch.stack([memory.means[:active] for memory in memories])], 1)
        shortlist = self.scorer(query[..., :KEY_WIDTH], keys.float().mul_(scales), codes, self.tables)
        scores = (found.numpy(force=True) for found in (shortlist.columns, shortlist.scores, mean_scores(query, means)))
        decisions = [
            core.link(mentions.traces, mentions.clues, mentions.outlook, *own)
            for core, mentions, *own in zip(cores, segments, *scores, strict=True)
        ]
        self._write_vectors(memories, decisions, keys, scales, means)
        return decisions

    def _write_vectors(
        self, memories: Sequence[Memory], decisions: list[Decisions], keys: Tensor, scales: Tensor, means: Tensor
    ) -> None:
        active = max(memory.core.active for memory in memories)
        kept = np.concatenate([own.kept_exemplars + at * keys.shape[1] for at, own in enumerate(decisions)])
        targets = np.concatenate([own.mean_targets + at * active for at, own in enumerate(decisions)])
        weights = np.concatenate([own.mean_weights for own in decisions])
        kept_rows, target_rows, shares = (torch.from_numpy(array).to(self.device) for array in (kept, targets, weights))

        new_means = means.new_zeros(len(memories) * active, MEAN_WIDTH)
        new_means.index_add_(0, target_rows, means.flatten(0, 1) * shares[:, None])
        sizes = [len(own.kept_exemplars) for own in decisions]
        new_keys, new_scales = (
            old.flatten(0, 1).index_select(0, kept_rows).split_with_sizes(sizes) for old in (keys, scales)
        )
        homes = list(zip(*(memory.live_vectors() for memory in memories), strict=True))
        own_means = [
            rows[: len(home)] for rows, home in zip(torch.split(new_means.half(), active), homes[2], strict=True)
        ]
        for home, vectors in zip(homes, (new_keys, new_scales, own_means), strict=True):
            torch._foreach_copy_(home, tuple(vectors))
