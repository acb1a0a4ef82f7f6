from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamcoref.memory.tables import Decisions, Rules
from streamcoref.text.records import Floats, Ints, Records

MEAN_HORIZON: int
RECENT_EXEMPLARS: int

class Core:
    """The tables of one stream's memory: entities, working and parked, and the exemplars that they own.

    Score matrices have a row for each mention, and may be padded. Their columns are as many mentions as there are
    rows, and then the exemplars or the means.
    """

    slots: int
    pool: int
    long_term: int
    active: int
    next_id: int
    entities: Records
    exemplars: Records
    owners: NDArray[np.int32]
    def __init__(
        self,
        slots: int,
        pool: int,
        long_term: int,
        policy: int,
        retention: Sequence[float],
        rules: Rules,
        temperature: float,
        min_confidence: float,
    ) -> None: ...
    def load(self, next_id: int, entities: Records, exemplars: Records, owners: NDArray[np.int32]) -> None:
        """Take over stored tables, or raise ValueError or IndexError if they do not hold together."""

    def write_codes(self, traces: Records, codes: NDArray[np.int32]) -> None:
        """Fill `codes`, of shape (3, rows, columns), with the features of each pair."""

    def link(
        self, traces: Records, clues: Records, outlook: Floats, columns: Ints, pair_scores: Floats, mean_scores: Floats
    ) -> Decisions:
        """Give each mention an entity, given the scores of its shortlisted `columns`; then merge and evict."""
