"""The sparse table of how many mentions each key entity shares with each response entity."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Mention = TypeVar("Mention", bound=Hashable)
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


def partition(clusters: Iterable[Iterable[Mention]], *, singletons: bool = True) -> list[list[Mention]]:
    """The entities to score. A repeated mention stays with its first entity."""
    seen: set[Mention] = set()
    entities = []
    for cluster in clusters:
        entity = [mention for mention in dict.fromkeys(cluster) if mention not in seen]
        seen.update(entity)
        if len(entity) >= (1 if singletons else 2):
            entities.append(entity)
    return entities


@dataclass(frozen=True)
class Overlap:
    """Key entity `keys[i]` and response entity `responses[i]` have `shared[i]` mentions in common, one or more."""

    key_sizes: Integers
    response_sizes: Integers
    keys: Integers
    responses: Integers
    shared: Integers

    @classmethod
    def of(cls, key: Sequence[Sequence[Hashable]], response: Sequence[Sequence[Hashable]]) -> Self:
        owner = {mention: number for number, entity in enumerate(key) for mention in entity}
        cells = Counter(
            (owner[mention], number) for number, entity in enumerate(response) for mention in entity if mention in owner
        )
        keys, responses = np.array(list(cells), np.int64).reshape(-1, 2).T
        key_sizes, response_sizes = (np.fromiter(map(len, side), np.int64) for side in (key, response))
        return cls(key_sizes, response_sizes, keys, responses, np.fromiter(cells.values(), np.int64))

    def swapped(self) -> Self:
        """Precision is the recall of this."""
        return type(self)(self.response_sizes, self.key_sizes, self.responses, self.keys, self.shared)

    def dice(self) -> Floats:
        """The F1 of each overlapping pair."""
        return 2 * self.shared / (self.key_sizes[self.keys] + self.response_sizes[self.responses])
