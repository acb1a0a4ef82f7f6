"""From clusters to counts, and from counts to recall, precision and F1."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamcoref.metrics.counts import COUNTERS, nec
from streamcoref.metrics.overlap import Floats, Overlap, partition

Entities = Iterable[Iterable[Hashable]]

ROWS = (*COUNTERS, "nec")
METRICS = {
    "mentions": "mentions",
    "muc": "MUC",
    "bcub": "B-cubed",
    "ceafm": "CEAF-m",
    "ceafe": "CEAF-e",
    "blanc": "BLANC",
    "lea": "LEA",
    "nec": "NEC",
    "conll": "CoNLL",
}


class Score(NamedTuple):
    """Fractions. Where a denominator is zero, so is the figure."""

    recall: float
    precision: float
    f1: float


def count(
    key: Entities, response: Entities, *, singletons: bool = True, names: Mapping[Any, str] | None = None
) -> Floats:
    """One document's counts, four for each of `ROWS`. Add them up to score a corpus.

    A mention is anything hashable. `names` gives the name in each mention that is one, for NEC.
    """
    sides = partition(key, singletons=singletons), partition(response, singletons=singletons)
    overlap = Overlap.of(*sides)
    named = nec(overlap, *sides, names) if names else (0, 0, 0, 0)
    return np.array([*(counter(overlap) for counter in COUNTERS.values()), named], np.float64)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, 1)


def figures(counts: Floats) -> dict[str, Floats]:
    """Recall, precision and F1 along the last axis, for counts with any leading axes."""
    recall, precision = _ratio(counts[..., 0], counts[..., 1]), _ratio(counts[..., 2], counts[..., 3])
    table = np.stack([recall, precision, _ratio(2 * recall * precision, recall + precision)], axis=-1)
    found = {name: table[..., row, :] for row, name in enumerate(ROWS)}
    # BLANC averages over the kinds of link that the key has.
    links = [ROWS.index("coreference_links"), ROWS.index("non_coreference_links")]
    in_key = counts[..., links, 1:2] > 0
    found["blanc"] = _ratio((table[..., links, :] * in_key).sum(axis=-2), in_key.sum(axis=-2))
    found["nec"] = _ratio(counts[..., -1, :3], counts[..., -1, 3:])
    found["conll"] = (found["muc"] + found["bcub"] + found["ceafe"]) / 3
    return {name: found[name] for name in METRICS}


def summarise(counts: Iterable[Floats]) -> dict[str, Score]:
    """The scores of these documents together. NEC is left out if the key has no named entity."""
    total = sum(counts, np.zeros((len(ROWS), 4)))
    return {name: Score(*row.tolist()) for name, row in figures(total).items() if name != "nec" or total[-1, 3]}


def score(
    key: Entities, response: Entities, *, singletons: bool = True, names: Mapping[Any, str] | None = None
) -> dict[str, Score]:
    """Every metric for one document."""
    return summarise([count(key, response, singletons=singletons, names=names)])


def conll_f1(pairs: Iterable[tuple[Entities, Entities]], *, singletons: bool) -> float:
    """The mean F1 of MUC, B³ and CEAF-e over documents given as (key clusters, response clusters)."""
    return summarise(count(key, response, singletons=singletons) for key, response in pairs)["conll"].f1
