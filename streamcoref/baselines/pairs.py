"""Linkers that choose one antecedent for each mention from the model's pair scores.

Each takes `MentionTable.pair_scores()` and returns the antecedents, -1 for none.
"""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]
Antecedents = NDArray[np.intp]

MAX_MENTIONS = 20_000  # 1.6 GB of scores
# Tuned on the dev splits: python bench/linkers.py DATA --tune
CLOSEST_THRESHOLD = 0.5
BEST_THRESHOLD = 0.0
RANKING_MARGIN = -1.0


def closest_first(scores: Scores, new_scores: Scores, threshold: float = CLOSEST_THRESHOLD) -> Antecedents:
    """The nearest mention whose pair is classed as coreferent (Soon et al. 2001)."""
    return np.array([np.flatnonzero(row > threshold).max(initial=-1) for row in scores], np.intp)


def best_first(scores: Scores, new_scores: Scores, threshold: float = BEST_THRESHOLD) -> Antecedents:
    """The best of the pairs that are classed as coreferent (Ng and Cardie 2002)."""
    return _best_above(scores, np.full_like(new_scores, threshold))


def ranking(scores: Scores, new_scores: Scores, threshold: float = RANKING_MARGIN) -> Antecedents:
    """All earlier mentions compete with each other and with the mention's own score for having no antecedent."""
    return _best_above(scores, new_scores + np.float32(threshold))


def _best_above(scores: Scores, floors: Scores) -> Antecedents:
    return np.array(
        [row.argmax() if row.max() > floor else -1 for row, floor in zip(scores, floors, strict=True)], np.intp
    )


def chains(antecedents: Antecedents) -> list[list[int]]:
    groups: list[list[int]] = []
    group_of: list[list[int]] = []
    for mention, antecedent in enumerate(antecedents.tolist()):
        if antecedent < 0:
            groups.append([])
        group_of.append(groups[-1] if antecedent < 0 else group_of[antecedent])
        group_of[mention].append(mention)
    return groups
