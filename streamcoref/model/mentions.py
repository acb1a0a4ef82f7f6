"""The heads that find mentions and describe them. Both work on the subwords of many windows laid end to end."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, gelu

from streamcoref.model.layers import Linear, embedding
from streamcoref.model.pairs import KEY_WIDTH, MEAN_WIDTH
from streamcoref.results import TYPES

MAX_SPAN = 64  # subwords
SIZE_BUCKETS = 10
_HIDDEN, _PRODUCT, _VECTOR, _TRAITS = 256, 64, 512, 128


def bucket(values: Tensor, top: int) -> Tensor:
    """As in ext/pairs.pxd."""
    return (1.5 * (values + 1.0).log2() + 1e-4).long().clamp_max(top)


class Boundaries(NamedTuple):
    """For each subword: logits for each scheme that a mention starts or ends there, and its part in a span's score."""

    starts: Tensor
    ends: Tensor
    as_start: Tensor
    as_end: Tensor


class Detector(nn.Module):
    def __init__(self, width: int, schemes: int) -> None:
        super().__init__()
        self.project = Linear(width, _HIDDEN + 2 * (_HIDDEN + _PRODUCT))
        self.boundary = Linear(_HIDDEN, 2 * schemes)
        self.length = embedding(MAX_SPAN, _HIDDEN)
        self.span = Linear(_HIDDEN + _PRODUCT, schemes)

    def forward(self, hidden: Tensor) -> Boundaries:
        own, as_start, as_end = self.project(hidden).split([_HIDDEN, _HIDDEN + _PRODUCT, _HIDDEN + _PRODUCT], -1)
        starts, ends = self.boundary(gelu(own)).float().chunk(2, -1)
        return Boundaries(starts, ends, as_start, as_end)

    def end_logits(self, boundaries: Boundaries, first: Tensor, last: Tensor) -> Tensor:
        """For each scheme, the logit that a mention which starts at `first` ends at `last`."""
        start, end = boundaries.as_start.index_select(0, first), boundaries.as_end.index_select(0, last)
        summed = gelu(start[:, :_HIDDEN] + end[:, :_HIDDEN] + self.length(last - first))
        logits: Tensor = self.span(torch.cat([summed, start[:, _HIDDEN:] * end[:, _HIDDEN:]], -1))
        return logits.float()


class Description(NamedTuple):
    vector: Tensor
    query: Tensor  # for the pair scorer, then for the entity's mean
    key: Tensor
    outlook: Tensor  # the score of a new entity, one for each bucket of entity size, and the logit of recurring
    traits: Tensor  # logits of each type, of being a name, and of being female rather than male


class Describer(nn.Module):
    def __init__(self, width: int, schemes: int) -> None:
        super().__init__()
        self.attention = Linear(width, 1)
        self.project = Linear(3 * width, _VECTOR + _TRAITS)
        self.scheme, self.length = embedding(schemes, _VECTOR), embedding(12, _VECTOR)
        self.roles = Linear(_VECTOR, 2 * (KEY_WIDTH + MEAN_WIDTH))
        self.outlook = Linear(_VECTOR, SIZE_BUCKETS + 2)
        self.traits = Linear(_TRAITS, len(TYPES) + 2)

    def forward(self, hidden: Tensor, first: Tensor, last: Tensor, scheme: Tensor) -> Description:
        steps = torch.arange(MAX_SPAN, device=hidden.device)
        inside = steps <= (last - first)[:, None]
        members = torch.minimum(first[:, None] + steps, last[:, None])
        weights = self.attention(hidden)[:, 0].float()[members].masked_fill(~inside, -torch.inf).softmax(-1)
        sizes = inside.sum(1)
        attended = embedding_bag(
            members[inside], hidden, sizes.cumsum(0) - sizes, mode="sum", per_sample_weights=weights[inside].to(hidden)
        )
        joined = torch.cat([hidden.index_select(0, first), hidden.index_select(0, last), attended], -1)
        vector, traits = self.project(joined).split([_VECTOR, _TRAITS], -1)
        vector = gelu(vector + self.scheme(scheme) + self.length(bucket(last - first, 11)))
        query, key = self.roles(vector).float().chunk(2, -1)
        return Description(vector, query, key, self.outlook(vector).float(), self.traits(gelu(traits)).float())
