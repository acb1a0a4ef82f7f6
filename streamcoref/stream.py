"""A document that arrives in pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from streamcoref import snapshot
from streamcoref.engine import Engine, Job, State
from streamcoref.errors import InputError, ScriptError
from streamcoref.results import Update
from streamcoref.settings import Options
from streamcoref.text.documents import check_speaker, check_text
from streamcoref.text.script import Opening


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a stream. `speaker=None` keeps the present speaker, and `""` means none."""

    text: str
    speaker: str | None = None
    flush: bool = False
    final: bool = False
    reason: str = "end"

    def __post_init__(self) -> None:
        check_text(self.text)
        check_speaker(self.speaker)
        check_text(self.reason, "a reason")


class Stream:
    """Made by `Resolver.stream` or `Resolver.restore`. Use it from one thread at a time."""

    def __init__(self, engine: Engine, options: Options, state: State, closed: bool = False) -> None:
        self._engine, self._options, self._state = engine, options, state
        self.closed = closed
        self._interrupted = False

    @property
    def doc(self) -> str | None:
        return self._state.doc

    @property
    def segment(self) -> int:
        """The number of the next segment."""
        return self._state.segment

    @property
    def resolved(self) -> int:
        """The offset at which the next segment starts."""
        return self._state.segmenter.start

    def feed(self, chunk: str, speaker: str | None = None) -> list[Update]:
        """Add text, and return the updates of the segments that it completes."""
        return self._take(Chunk(chunk, speaker))

    def flush(self) -> list[Update]:
        """Resolve what is buffered, as at the end of a chat turn. The stream stays open."""
        return self._take(Chunk("", flush=True))

    def close(self, reason: str = "end") -> list[Update]:
        """Resolve the rest. The last update is final. Closing again does nothing."""
        return [] if self.closed else self._take(Chunk("", final=True, reason=reason))

    def to_bytes(self) -> bytes:
        """A snapshot for `Resolver.restore`."""
        self._check_whole()
        return snapshot.dump(self._state, self._engine, self._options, self.closed)

    def buffer_to_bytes(self) -> bytes:
        """The only part of a snapshot that changes between updates: the text that waits for its segment."""
        self._check_whole()
        return snapshot.dump_buffer(self._state)

    def _take(self, chunk: Chunk) -> list[Update]:
        return feed_many(self._engine, self._options, [(self, chunk)])[0]

    def _check_whole(self) -> None:
        if self._interrupted:
            raise InputError("this stream was interrupted in mid-step: restore its last snapshot, or start it again")


def feed_many(engine: Engine, options: Options, items: Sequence[tuple[Stream, Chunk]]) -> list[list[Update]]:
    """Nothing changes unless every item is sound."""
    closing: set[Stream] = set()
    latest: dict[Stream, Opening] = {}
    openings = []  # after each item
    script = engine.model.config.script
    for at, (stream, chunk) in enumerate(items):
        stream._check_whole()
        if stream._engine is not engine or stream._options != options:
            raise InputError("the stream belongs to another resolver")
        if stream.closed or stream in closing:
            raise InputError("the stream is closed: start a new one with resolver.stream()")
        if chunk.final:
            closing.add(stream)
        try:
            seen = latest.get(stream, stream._state.segmenter.opening)
            ends = chunk.final and chunk.reason == "end"  # a stream can always be abandoned
            latest[stream] = seen.extended(chunk.text, script, flush=chunk.flush, final=ends)
        except ScriptError as error:
            error.item = at
            raise
        openings.append(latest[stream])

    results: list[list[Update]] = [[] for _ in items]
    homes = []

    def jobs() -> Iterator[Job]:
        for (stream, chunk), opening, result in zip(items, openings, results, strict=True):
            stream._interrupted = True  # until its updates are returned, its text is ahead of its memory
            state, reason = stream._state, chunk.reason if chunk.final else None
            state.segmenter.opening = opening
            for segment in state.segmenter.feed(chunk.text, chunk.speaker, flush=chunk.flush, reason=reason):
                homes.append(result)
                yield state, segment

    for at, update in enumerate(engine.run(jobs(), options.scheme)):
        homes[at].append(update)
    for stream, _ in items:
        stream._interrupted, stream.closed = False, stream in closing
    return results
