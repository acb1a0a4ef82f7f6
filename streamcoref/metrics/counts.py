"""Each metric as numerators and denominators, which add up over documents.

The definitions are those of the reference scorer (Pradhan et al. 2014), and of Moosavi and Strube 2016 for LEA.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from streamcoref.metrics.assignment import best_alignment
from streamcoref.metrics.overlap import Floats, Integers, Overlap

# Recall's numerator and denominator, then precision's.
Counts = tuple[float, float, float, float]


def _links(sizes: Integers) -> Integers:
    return sizes * (sizes - 1) // 2


def _both_ways(recall: Callable[[Overlap], tuple[float, float]]) -> Callable[[Overlap], Counts]:
    return lambda overlap: (*recall(overlap), *recall(overlap.swapped()))


@_both_ways
def mentions(overlap: Overlap) -> tuple[float, float]:
    return float(overlap.shared.sum()), float(overlap.key_sizes.sum())


@_both_ways
def muc(overlap: Overlap) -> tuple[float, float]:
    return float((overlap.shared - 1).sum()), float((overlap.key_sizes - 1).sum())


@_both_ways
def bcub(overlap: Overlap) -> tuple[float, float]:
    return float((overlap.shared**2 / overlap.key_sizes[overlap.keys]).sum()), float(overlap.key_sizes.sum())


def ceafm(overlap: Overlap) -> Counts:
    total = best_alignment(overlap.keys, overlap.responses, overlap.shared.astype(np.float64))
    return total, float(overlap.key_sizes.sum()), total, float(overlap.response_sizes.sum())


def ceafe(overlap: Overlap) -> Counts:
    total = best_alignment(overlap.keys, overlap.responses, overlap.dice())
    return total, len(overlap.key_sizes), total, len(overlap.response_sizes)


@_both_ways
def lea(overlap: Overlap) -> tuple[float, float]:
    sizes = overlap.key_sizes[overlap.keys]
    # A singleton has one link, to itself, which only another singleton shares.
    found = np.where(sizes == 1, overlap.response_sizes[overlap.responses] == 1, _links(overlap.shared))
    return float((sizes * (found / np.maximum(_links(sizes), 1))).sum()), float(overlap.key_sizes.sum())


@_both_ways
def coreference_links(overlap: Overlap) -> tuple[float, float]:
    return float(_links(overlap.shared).sum()), float(_links(overlap.key_sizes).sum())


@_both_ways
def non_coreference_links(overlap: Overlap) -> tuple[float, float]:
    """Pairs of common mentions that neither side links, by inclusion and exclusion."""
    linked = sum(
        _links(np.bincount(side, overlap.shared).astype(np.int64)).sum() for side in (overlap.keys, overlap.responses)
    )
    found = _links(overlap.shared.sum(keepdims=True))[0] - linked + _links(overlap.shared).sum()
    return float(found), float(_links(overlap.key_sizes.sum(keepdims=True))[0] - _links(overlap.key_sizes).sum())


def nec(
    overlap: Overlap,
    key: Sequence[Sequence[Hashable]],
    response: Sequence[Sequence[Hashable]],
    names: Mapping[Hashable, str],
) -> Counts:
    """The sums of recall, precision and F1 over the key's named entities, then their number (Agarwal et al. 2019).

    Each is scored against the best response entity that holds one of its names.
    """
    key_names, response_names = (
        [{names[mention] for mention in entity if mention in names} for entity in side] for side in (key, response)
    )
    best: dict[int, tuple[float, float, float]] = {}
    for row, column, shared, f1 in zip(overlap.keys, overlap.responses, overlap.shared, overlap.dice(), strict=True):
        if not key_names[row].isdisjoint(response_names[column]):
            candidate = f1, shared / len(key[row]), shared / len(response[column])
            best[row] = max(best.get(row, candidate), candidate)
    totals: Floats = np.array(list(best.values())).reshape(-1, 3).sum(axis=0)
    return totals[1], totals[2], totals[0], sum(map(bool, key_names))


COUNTERS: dict[str, Callable[[Overlap], Counts]] = {
    "mentions": mentions,
    "muc": muc,
    "bcub": bcub,
    "ceafm": ceafm,
    "ceafe": ceafe,
    "lea": lea,
    "coreference_links": coreference_links,
    "non_coreference_links": non_coreference_links,
}
