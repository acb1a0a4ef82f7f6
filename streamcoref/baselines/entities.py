"""The entities that a rule-based linker builds up. Each pools what is known of its mentions."""

from collections import defaultdict
from dataclasses import dataclass

from streamcoref.baselines.phrases import STOP_WORDS, Phrase


@dataclass(eq=False)
class Entity:
    first: int
    members: list[int]
    words: set[str]
    traits: set[tuple[str, str]]

    def agrees_with(self, other: "Entity") -> bool:
        """They share a value of each attribute that both have."""
        known = {name for name, _ in self.traits} & {name for name, _ in other.traits}
        return known == {name for name, _ in self.traits & other.traits}


class Entities:
    """`of[n]` is the entity of `phrases[n]`. Phrases are in text order."""

    def __init__(self, phrases: list[Phrase]) -> None:
        self.phrases = phrases
        self.of = [
            Entity(number, [number], set(phrase.words) - STOP_WORDS, set(phrase.traits))
            for number, phrase in enumerate(phrases)
        ]

    def merge(self, one: int, other: int) -> None:
        small, large = sorted((self.of[one], self.of[other]), key=lambda entity: len(entity.members))
        if small is not large:
            large.first = min(large.first, small.first)
            large.members += small.members
            large.words |= small.words
            large.traits |= small.traits
            for member in small.members:
                self.of[member] = large

    def may_be_antecedent(self, candidate: int, pronoun: int) -> bool:
        """For a third-person pronoun."""
        return self.phrases[candidate].person in (0, 3) and self.of[candidate].agrees_with(self.of[pronoun])

    def groups(self) -> list[list[int]]:
        groups: dict[Entity, list[int]] = defaultdict(list)
        for number, entity in enumerate(self.of):
            groups[entity].append(number)
        return list(groups.values())
