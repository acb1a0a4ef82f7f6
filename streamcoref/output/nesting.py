"""Mentions as well-nested brackets, for the formats that mark them in the text."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from streamcoref.results import Entity, Mention, text_order


class Boundary(NamedTuple):
    offset: int
    opens: bool
    mention: Mention
    entity: Entity


def in_text_order(entities: Iterable[Entity]) -> list[tuple[Mention, Entity]]:
    pairs = [(mention, entity) for entity in entities for mention in entity.mentions]
    return sorted(pairs, key=lambda pair: text_order(pair[0]))


def boundaries(entities: Iterable[Entity]) -> Iterator[Boundary]:
    """Each mention's opening and closing. Supplied mentions may cross; the later one then closes with the earlier."""
    closings: list[Boundary] = []
    for mention, entity in in_text_order(entities):
        while closings and closings[-1].offset <= mention.start:
            yield closings.pop()
        yield Boundary(mention.start, True, mention, entity)
        end = min(mention.end, closings[-1].offset) if closings else mention.end
        closings.append(Boundary(end, False, mention, entity))
    yield from reversed(closings)
