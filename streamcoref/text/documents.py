"""Whole documents as callers give them: checks, and their segments."""

import operator
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streamcoref.errors import InputError
from streamcoref.results import text_order
from streamcoref.settings import MAX_DOC_ID_BYTES
from streamcoref.text.aliases import AliasSource, as_table
from streamcoref.text.lexicon import normalize
from streamcoref.text.script import Opening
from streamcoref.text.segments import Segment, Segmenter
from streamcoref.text.speakers import MAX_SPEAKER_BYTES


def check_text(text: object, what: str = "text", limit: int | None = None) -> None:
    if not isinstance(text, str):
        raise InputError(f"{what} must be a str, not {type(text).__name__}")
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError as error:
        raise InputError(
            f"{what} has a lone surrogate, U+{ord(text[error.start]):04X}, at offset {error.start}: "
            "it was cut or decoded wrongly"
        ) from None
    if limit is not None and size > limit:
        raise InputError(f"{what} takes {size} bytes, and the limit is {limit}")


def check_doc(doc: str | None) -> None:
    if doc is not None:
        check_text(doc, "a document id", MAX_DOC_ID_BYTES)


def check_speaker(speaker: str | None) -> None:
    if speaker is not None:
        check_text(speaker, "a speaker's name", MAX_SPEAKER_BYTES)


def _is_visible(char: str) -> bool:
    """Whether tokenizers make a subword of it."""
    return unicodedata.category(char)[0] in "LNPS" and char != "\ufffd"


def _check_span(span: Sequence[int], size: int, what: str) -> tuple[int, int]:
    try:
        start, end = map(operator.index, span)
    except (TypeError, ValueError):
        raise InputError(f"{what} needs a whole-number start and end, not {span!r}") from None
    if not 0 <= start <= end <= size:
        raise InputError(f"{what} ({start}, {end}) does not lie within the text's {size} code points")
    return start, end


class Text(NamedTuple):
    """A whole document. With `mentions`, these spans are linked and no others are looked for."""

    text: str
    doc: str | None = None
    mentions: Sequence[tuple[int, int]] | None = None
    speakers: Sequence[tuple[int, int, str]] | None = None
    aliases: AliasSource | None = None

    def checked(self, script: str | None = None) -> "Text":
        """The same with its spans in order, or an InputError."""
        check_text(self.text)
        if script:
            Opening().extended(self.text, script, final=True)
        check_doc(self.doc)
        mentions = None
        if self.mentions is not None:
            spans = {_check_span(span, len(self.text), "a mention") for span in self.mentions}
            mentions = sorted(spans, key=text_order)
            for start, end in mentions:
                if not any(map(_is_visible, normalize(self.text[start:end]))):
                    raise InputError(f"the mention ({start}, {end}) holds no word")
        turns = []
        for turn in self.speakers or ():
            if len(turn) != 3:
                raise InputError(f"a speaker's turn must be (start, end, name), not {turn!r}")
            check_speaker(turn[2])
            turns.append((*_check_span(turn[:2], len(self.text), "a speaker's turn"), turn[2] or ""))
        return Text(self.text, self.doc, mentions, sorted(turns), as_table(self.aliases))

    def segments(self, segmenter: Segmenter) -> Iterator[Segment]:
        """Of a checked document."""
        waiting = deque(self.mentions or ())
        for segment in self._cut(segmenter):
            if self.mentions is not None:
                segment.supplied = []
                while waiting and len(segment.tokens) and waiting[0][0] < segment.start + len(segment.text):
                    start, end = waiting.popleft()
                    segment.supplied.append((start, end, self.text[start:end]))
                if waiting and segment.reason is not None:
                    raise InputError(f"the mention {waiting[0]} holds no word")
            yield segment

    def _cut(self, segmenter: Segmenter) -> Iterator[Segment]:
        at = 0
        for start, end, speaker in self.speakers or ():
            between = self.text[at:start]
            yield from segmenter.feed(between, None if between.isspace() else "")
            yield from segmenter.feed(self.text[max(at, start) : end], speaker)
            at = max(at, end)
        rest = self.text[at:]
        yield from segmenter.feed(rest, None if rest.isspace() else "", reason="end")
