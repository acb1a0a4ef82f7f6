"""Cuts a stream of text into segments, and frames each in a window for the encoder."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcoref.text._scan import MAX_SEGMENT, MAX_TURNS, START, scan
from streamcoref.text.records import Ints, Records
from streamcoref.text.script import Opening
from streamcoref.text.vocabulary import Vocabulary

WINDOW_STEP = 16  # windows come in few lengths, because the CPU kernels are compiled and cached for each shape
MAX_CONTEXT = 144


@dataclass(frozen=True)
class Windows:
    """Sizes in subwords."""

    room: int = 206  # new ones in a segment, at most
    context: int = 32  # before them, at least
    ahead: int = 16  # after them
    shortest: int = 128  # a short segment gets more context, up to a window of this length


@dataclass(slots=True)
class Segment:
    text: str
    start: int  # in code points of the document
    position: int  # in its subwords
    tokens: Records
    window: Ints  # a row of subword ids over a row of shapes
    lead: int  # where `tokens` begin in the window
    speakers: dict[int, str]
    reason: str | None = None  # why the document ends here, if it does
    supplied: list[tuple[int, int, str]] | None = None  # the caller's mentions, as (start, end, text)


class Segmenter:
    """Holds the text that no segment has taken yet, and the little that must be known of the text before it."""

    def __init__(self, vocabulary: Vocabulary, windows: Windows) -> None:
        self.vocabulary, self.windows = vocabulary, windows
        self.start = 0
        self.position = 0
        self.opening = Opening()  # kept up by whoever checks the script
        self._place = (START, "", "")
        self._context: Ints = np.zeros((2, 0), np.int64)
        self._buffer = ""
        self._turns: deque[tuple[int, str]] = deque()
        self._speaker = ""
        self._awaited = 0

    def feed(
        self, text: str, speaker: str | None = None, *, flush: bool = False, reason: str | None = None
    ) -> Iterator[Segment]:
        """The segments that `text` completes. `flush` takes all that is buffered, and `reason` ends the document."""
        if speaker is not None:
            self._speaker = speaker
        if text and self._speaker != (self._turns[-1][1] if self._turns else self._place[1]):
            self._turns.append((len(self._buffer), self._speaker))
            self._awaited = 0
        self._buffer += text
        self._awaited -= len(text)
        complete = flush or reason is not None
        held = self.opening.suspect and not self.opening.judged and len(self._turns) <= MAX_TURNS
        if complete or (self._awaited <= 0 and not held):
            yield from self._cut(complete, reason)

    def _cut(self, complete: bool, reason: str | None) -> Iterator[Segment]:
        at, size = 0, len(self._buffer)
        self._awaited = 0
        while at < size or reason is not None:
            room = self.windows.room + max(self.windows.context - self.position, 0)
            found = scan(
                self._buffer, at, self._place, self._turns, self.vocabulary.look_up, room, self.windows.ahead, complete
            )
            if isinstance(found, int):
                self._awaited = found
                break
            tokens, count, end, self._place, turns, speakers = found
            assert end - at <= MAX_SEGMENT
            window, lead = self._frame(tokens, count)
            segment = Segment(self._buffer[at:end], self.start, self.position, tokens[:count], window, lead, speakers)
            for _ in range(turns):
                self._turns.popleft()
            self.start += end - at
            self.position += count
            at = end
            if complete and at == size:
                self._place[0].update(turn_over=True, spaced=True)
                segment.reason, reason = reason, None
            yield segment
        if at:
            self._buffer = self._buffer[at:]
            self._turns = deque((offset - at, label) for offset, label in self._turns)

    def _frame(self, tokens: Records, count: int) -> tuple[Ints, int]:
        own = len(tokens) + 2
        length = max(own + self.windows.context, self.windows.shortest)
        lead = 1 + min(length + -length % WINDOW_STEP - own, self._context.shape[1])
        window = np.zeros((2, lead + own - 1), np.int64)
        window[0, 0], window[0, -1] = self.vocabulary.opening_id, self.vocabulary.closing_id
        window[:, 1:lead] = self._context[:, self._context.shape[1] - (lead - 1) :]
        window[0, lead:-1], window[1, lead:-1] = tokens["id"], tokens["shape"]
        self._context = np.hstack([self._context, window[:, lead : lead + count]])[:, -MAX_CONTEXT:]
        return window, lead

    def dump_history(self) -> list[Any]:
        """The state that changes only when a segment is cut."""
        return [self.start, self.position, self._place, self._context.astype("<i4").tobytes()]

    def load_history(self, state: list[Any], *, same_vocabulary: bool) -> None:
        self.start, self.position, (cursor, given, typed), context = state
        self._place = ({field: cursor[field] for field in START}, given, typed)
        if same_vocabulary:
            self._context = np.frombuffer(context, "<i4").reshape(2, -1).astype(np.int64)

    def dump_buffer(self) -> list[Any]:
        return [self._buffer, list(self._turns), self._speaker, self.opening]

    def load_buffer(self, state: list[Any]) -> None:
        self._buffer, turns, self._speaker, opening = state
        self.opening = Opening(*opening)
        self._turns = deque((offset, label) for offset, label in turns)
