"""A text with some spans replaced, and the way back from its offsets to the original's."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    """`text` stands for the original's `start:end`, which mentions `entity`."""

    start: int
    end: int
    text: str
    entity: int


class Rewritten(str):
    """A string that knows the `edits` that made it."""

    edits: list[Edit]
    _origin: int
    _starts: list[int]  # where each edit's text begins here

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """The span of the original that `self[start:end]` came from. Part of a name leads to all that it replaced."""
        if not 0 <= start <= end <= len(self):
            raise IndexError(f"{start}:{end} is not a span of a text of {len(self)} characters")
        first = self._source(start)[0]
        return first, self._source(end - 1)[1] if end > start else first

    def original_offset(self, offset: int) -> int:
        return self.original_span(offset, offset)[0]

    def _source(self, offset: int) -> tuple[int, int]:
        index = bisect_right(self._starts, offset) - 1
        if index < 0:
            return self._origin + offset, self._origin + offset + 1
        edit = self.edits[index]
        past = offset - self._starts[index] - len(edit.text)
        return (edit.start, edit.end) if past < 0 else (edit.end + past, edit.end + past + 1)


def splice(text: str, edits: Iterable[Edit], origin: int = 0) -> Rewritten:
    """Apply `edits`, given in text order, to `text`, which begins at `origin`. One inside an earlier one is dropped."""
    parts: list[str] = []
    applied, starts = [], []
    done = length = 0
    for edit in edits:
        start, end = edit.start - origin, edit.end - origin
        if start >= done and edit.text != text[start:end]:
            parts += text[done:start], edit.text
            applied.append(edit)
            starts.append(length + start - done)
            done, length = end, starts[-1] + len(edit.text)
    result = Rewritten("".join(parts) + text[done:])
    result.edits, result._origin, result._starts = applied, origin, starts
    return result
