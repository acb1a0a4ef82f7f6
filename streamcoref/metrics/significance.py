"""How far a score depends on which documents were drawn. Documents are the unit of resampling."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from streamcoref.errors import InputError
from streamcoref.metrics.overlap import Floats
from streamcoref.metrics.scores import METRICS, figures

DEFAULT_SAMPLES = 10_000


class Comparison(NamedTuple):
    """`difference` is the first response's F1 less the second's."""

    difference: float
    p_value: float


def _f1(counts: Floats) -> Floats:
    return np.stack([table[..., 2] for table in figures(counts).values()], axis=-1)


def _stacked(counts: Sequence[Floats]) -> Floats:
    if len(counts) < 2:
        raise InputError(f"resampling needs two documents or more, not {len(counts)}")
    return np.stack(counts)


def _resampled(samples: int, documents: int, draw: Callable[[int], Floats]) -> Floats:
    """`draw(n)` makes n samples. It is called in blocks, since each sample weighs every document."""
    block = max(1, min(1000, 1_000_000 // documents))
    return np.concatenate([draw(min(block, samples - done)) for done in range(0, samples, block)])


def bootstrap(
    counts: Sequence[Floats], *, samples: int = DEFAULT_SAMPLES, confidence: float = 0.95, seed: int = 0
) -> dict[str, tuple[float, float]]:
    """The percentile interval of each metric's F1, from each document's `count`."""
    table, random = _stacked(counts), np.random.default_rng(seed)
    chances = np.full(len(table), 1 / len(table))

    def draw(size: int) -> Floats:
        return _f1(np.tensordot(random.multinomial(len(table), chances, size), table, 1))

    low, high = np.quantile(_resampled(samples, len(table), draw), [0.5 - confidence / 2, 0.5 + confidence / 2], axis=0)
    return dict(zip(METRICS, zip(low.tolist(), high.tolist(), strict=True), strict=True))


def paired_test(
    first: Sequence[Floats], second: Sequence[Floats], *, samples: int = DEFAULT_SAMPLES, seed: int = 0
) -> dict[str, Comparison]:
    """Two-sided approximate randomisation: how often swapping the responses' documents gives as large a difference."""
    if len(first) != len(second):
        raise InputError(f"a paired test needs the same documents twice, not {len(first)} and {len(second)}")
    ones, others, random = _stacked(first), _stacked(second), np.random.default_rng(seed)
    one, other = ones.sum(axis=0), others.sum(axis=0)

    def draw(size: int) -> Floats:
        moved = np.tensordot(random.integers(0, 2, (size, len(ones))), others - ones, 1)
        return _f1(one + moved) - _f1(other - moved)

    observed = _f1(one) - _f1(other)
    as_large = (np.abs(_resampled(samples, len(ones), draw)) >= np.abs(observed) - 1e-12).sum(axis=0)
    p_values = (as_large + 1) / (samples + 1)
    return dict(zip(METRICS, map(Comparison, observed.tolist(), p_values.tolist()), strict=True))
