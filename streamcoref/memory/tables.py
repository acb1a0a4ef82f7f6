"""NumPy types of the core's tables, and what one step of the core returns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamcoref.text.records import NAME, Floats, Ints, record_type

# As in ext/entities.pxd.
ENTITY = np.dtype(
    [
        *record_type(i8="id count", u8="alias").descr,
        ("names", NAME, 4),
        *record_type(u4="seen speaker", f4="salience").descr,
        *record_type(u1="type type_lead personal bulky parked", i1="gender").descr,
        ("has_kin", "u1"),
    ],
    align=True,
)


# A name is vouched for unless it looks like a slip. The usual one prevails over a fuller one given once, in passing.
DOUBTED, VOUCHED, PREVAILING = range(3)


class Rules(NamedTuple):
    """What names and speakers add to an entity's score, in logits. Tuned on the dev splits."""

    same_person_name: float = 16.0
    same_other_name: float = 2.0
    partial_name: float = 1.5
    other_name: float = 2.0  # a penalty, for each doubling of the times that the entity was named
    same_speaker: float = 12.0
    same_narrator: float = 4.0
    addressee: float = 3.0  # from "you" to the other speaker who was mentioned last
    self_in_third_person: float = 3.0  # a penalty, from a name, "he" or "she" to whoever says it


class Decisions(NamedTuple):
    entities: Ints  # each mention's entity id
    confidences: Floats
    trusts: NDArray[np.uint8]  # how far each mention's name is its entity's
    touched: list[tuple[int, int, int, int, int, bool]]  # id, count, type, speaker, alias, and whether it was recalled
    merged: list[tuple[int, int]]
    parked: list[int]
    evicted: list[int]
    # For the device. Rows and columns list the segment's mentions first, padded, and then what the memory held.
    kept_exemplars: Ints  # the columns that make up the new pool
    mean_targets: Ints  # for each mention and old mean, the new mean that it goes into
    mean_weights: NDArray[np.float32]
