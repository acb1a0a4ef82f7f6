"""Scores mentions against earlier ones: roughly against all, then in full against the best few."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from streamcoref.model.layers import Linear

HEADS, HEAD_WIDTH, MLP_WIDTH, MEAN_WIDTH = 8, 32, 64, 64
DOT_WIDTH = HEADS * HEAD_WIDTH
KEY_WIDTH = DOT_WIDTH + MLP_WIDTH
SHORTLIST = 32

# The core packs a pair's cheap features into three codes: two bytes of flags, and the buckets of three distances.
FLAG_CODES = 256
DISTANCE_STEPS = (17, 11, 11)  # subwords, paragraphs, sentences
FEATURES = 16 + sum(DISTANCE_STEPS)


def feature_table() -> Tensor:
    """The features that each code stands for. Distances are thermometers, so longer ones than trained on saturate."""
    bits = torch.arange(FLAG_CODES)[:, None] >> torch.arange(8) & 1
    buckets = torch.cartesian_prod(*(torch.arange(steps + 1) for steps in DISTANCE_STEPS))
    distances = torch.cat([buckets[:, [at]] > torch.arange(steps) for at, steps in enumerate(DISTANCE_STEPS)], 1)
    table = torch.zeros(2 * FLAG_CODES + len(distances), FEATURES, dtype=torch.float32)
    table[:FLAG_CODES, :8], table[FLAG_CODES : 2 * FLAG_CODES, 8:16], table[2 * FLAG_CODES :, 16:] = (
        bits,
        bits,
        distances,
    )
    return table


class Shortlist(NamedTuple):
    columns: Tensor  # (streams, mentions, shortlist)
    scores: Tensor
    rough: Tensor  # for all pairs


class PairScorer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.heads, self.features = Linear(HEADS, MLP_WIDTH), Linear(FEATURES, MLP_WIDTH, bias=False)
        self.out = Linear(MLP_WIDTH, 1)
        self.rough_heads = nn.Parameter(torch.full((HEADS,), 0.5))
        self.rough_key = nn.Parameter(torch.zeros(MLP_WIDTH))
        self.rough_features = nn.Parameter(torch.zeros(FEATURES))

    def tables(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """What each code adds to the rough score and to the MLP. One more code marks a pair that cannot link."""
        rough, hidden = features @ self.rough_features, self.features(features)
        return nn.functional.pad(rough, (0, 1), value=-torch.inf), nn.functional.pad(hidden, (0, 0, 0, 1))

    def forward(
        self, query: Tensor, keys: Tensor, codes: Tensor, tables: tuple[Tensor, Tensor], shortlist: int = SHORTLIST
    ) -> Shortlist:
        """`query` is (streams, mentions, width), `keys` (streams, columns, width), `codes` (3, streams, m, c)."""
        streams, mentions, columns = codes.shape[1:]
        heads = (_by_head(query) / 4) @ _by_head(keys).mT
        # The rough score only learns to imitate: it must not pull on the vectors.
        rough = (self.rough_heads @ heads.detach().flatten(2)).view(streams, mentions, columns)
        rough = rough + (keys[..., DOT_WIDTH:].detach() @ self.rough_key)[:, None]
        rough = rough + tables[0].index_select(0, codes.flatten()).view(codes.shape).sum(0)
        best, chosen = rough.detach().topk(min(shortlist, columns), sorted=False)

        heads = heads.gather(3, chosen[:, None].expand(-1, HEADS, -1, -1)).permute(0, 2, 3, 1)
        chosen_codes = codes.gather(3, chosen.expand(3, -1, -1, -1)).flatten(1).t()
        rows = chosen + columns * torch.arange(streams, device=chosen.device)[:, None, None]
        hidden = self.heads(heads) + query[:, :, None, DOT_WIDTH:]
        hidden += nn.functional.embedding(rows, keys[..., DOT_WIDTH:].flatten(0, 1))
        hidden += nn.functional.embedding_bag(chosen_codes, tables[1], mode="sum").view(hidden.shape)
        # The exact GELU would compile and cache a CPU kernel for each number of mentions.
        scores = self.out(gelu(hidden, approximate="tanh"))[..., 0] + heads.sum(-1) / 2
        return Shortlist(chosen, scores.masked_fill(best == -torch.inf, -torch.inf), rough)


def _by_head(vectors: Tensor) -> Tensor:
    return torch.unflatten(vectors[..., :DOT_WIDTH], -1, (HEADS, HEAD_WIDTH)).transpose(1, 2)
