"""Options and their limits, apart from torch so that the command line can show them without loading it."""

from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

from streamcoref.errors import InputError

if TYPE_CHECKING:
    from streamcoref.text.aliases import Aliases

EVICTION_POLICIES = ("lru", "learned", "idle-singleton", "recency-frequency")
DEFAULT_EVICTION = "learned"
DEFAULT_SLOTS = 128
MAX_SLOTS = 8192
DEFAULT_LONG_TERM = 256
MAX_LONG_TERM = 8192
MAX_DOC_ID_BYTES = 1024
MAX_THREADS = 1024
WITH_SINGLETONS = ("gum", "litbank")  # the schemes whose corpora label entities with one mention


def check_count(name: str, value: object, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")


@dataclass(frozen=True)
class Options:
    """The arguments of `load` that can change without loading the model again."""

    scheme: str
    slots: int = DEFAULT_SLOTS
    singletons: bool = False
    eviction: str = DEFAULT_EVICTION
    min_confidence: float = 0.0
    long_term: int = DEFAULT_LONG_TERM
    aliases: "Aliases | None" = None

    def __post_init__(self) -> None:
        check_count("slots", self.slots, 1, MAX_SLOTS)
        check_count("long_term", self.long_term, 0, MAX_LONG_TERM)
        if self.eviction not in EVICTION_POLICIES:
            raise InputError(f"unknown eviction policy {self.eviction!r}: choose from {', '.join(EVICTION_POLICIES)}")
        if not isinstance(self.min_confidence, int | float) or not 0 <= self.min_confidence <= 1:
            raise InputError(f"min_confidence must be from 0 to 1, not {self.min_confidence!r}")
