"""Answers questions about ranges of a resolved document, each in time that depends on the range alone."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace

from streamcoref.errors import InputError, ScriptError
from streamcoref.output.edits import Edit, Rewritten, splice
from streamcoref.output.nesting import in_text_order
from streamcoref.output.rewrite import Rewriter
from streamcoref.results import Entity, EntityUpdate, Mention, Update
from streamcoref.text.script import Opening


class Excerpts:
    def __init__(self, text: str, updates: list[Update], entities: list[Entity]) -> None:
        self._text, self._updates = text, updates
        self._mentions = in_text_order(entities)
        self._edits: dict[tuple[bool, bool, float], list[Edit]] = {}

    def entities_in(self, start: int, end: int | None) -> list[Entity]:
        start, end = self._range(start, end)
        inside = {entity.id: entity for mention, entity in self._starting_in(start, end) if mention.end <= end}
        return list(inside.values())

    def rewrite(
        self, start: int, end: int | None, first_only: bool, descriptions: bool, min_confidence: float
    ) -> Rewritten:
        start, end = self._range(start, end)
        options = first_only, descriptions, min_confidence
        if options not in self._edits:
            try:
                Opening().extended(self._text, "LATIN", final=True)
            except ScriptError:
                raise InputError("rewriting knows only English, and this text is in another script") from None
            rewriter = Rewriter(descriptions=descriptions, min_confidence=min_confidence)
            rewriter.feed(self._text)
            updates = self._with_hindsight() if first_only else self._updates
            self._edits[options] = [edit for update in updates for edit in rewriter.edits(update, first_only)]
        every = self._edits[options]
        low, high = (bisect_left(every, offset, key=lambda edit: edit.start) for offset in (start, end))
        edits = [edit for edit in every[low:high] if edit.end <= end]
        return splice(self._text[start:end], self._first_of_each(edits) if first_only else edits, start)

    def _range(self, start: int, end: int | None) -> tuple[int, int]:
        if start < 0 or (end is not None and end < start):
            raise InputError(f"{start}:{end} is not a range: offsets count from 0, and the start comes first")
        return start, len(self._text) if end is None else end

    def _starting_in(self, start: int, end: int) -> list[tuple[Mention, Entity]]:
        low, high = (bisect_left(self._mentions, offset, key=lambda pair: pair[0].start) for offset in (start, end))
        return self._mentions[low:high]

    def _with_hindsight(self) -> Iterator[Update]:
        """The updates as they would be if every merge and final name had been known from the start."""
        introduced: set[int] = set()
        for update in self._updates:
            changes: dict[int, EntityUpdate] = {}
            for mention, entity in self._starting_in(update.start, update.end):
                if entity.id not in changes:
                    changes[entity.id] = EntityUpdate(
                        entity.id, "updated", entity.name, entity.type, 0, [], alias_id=entity.alias_id
                    )
                if entity.id not in introduced:  # with all mentions, for the one that the name is from
                    introduced.add(entity.id)
                    changes[entity.id].mentions += entity.mentions[1:]
                changes[entity.id].mentions.append(mention)
            yield replace(update, entities=list(changes.values()), merged=[], evicted=[])

    def _first_of_each(self, edits: Iterable[Edit]) -> Iterable[Edit]:
        first: dict[int, Edit] = {}
        replaced_to = 0
        for edit in edits:
            if edit.entity not in first and edit.start >= replaced_to:
                first[edit.entity] = edit
                if edit.text != self._text[edit.start : edit.end]:
                    replaced_to = edit.end
        return first.values()
