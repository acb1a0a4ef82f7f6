"""Drives documents through a resolver in batches, in order, and without holding any of them whole."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from streamcoref.cli.inputs import Source
from streamcoref.corpora import Document
from streamcoref.errors import InputError, ScriptError
from streamcoref.files import PIECE_BYTES
from streamcoref.resolver import Resolver
from streamcoref.results import Update
from streamcoref.stream import Chunk, Stream

_BATCH_LENGTH = PIECE_BYTES // 2  # so that a full piece is a batch of its own, whatever its letters' width
_BATCH_CHUNKS = 128
_BROKEN_OFF = Chunk("", final=True, reason="error")


class Step(NamedTuple):
    """More text of a document, and the updates that it completed."""

    source: Source
    text: str
    updates: list[Update]

    @property
    def last(self) -> bool:
        return bool(self.updates) and self.updates[-1].final

    @property
    def failed(self) -> bool:
        return self.last and self.updates[-1].reason == "error"


class Feeder:
    def __init__(self, resolver: Resolver, report: Callable[[Exception], None]) -> None:
        self._resolver, self._report = resolver, report
        self._batch: list[tuple[Source, Stream, Chunk]] = []
        self._length = 0
        self._begun: Stream | None = None  # the latest to have given a step
        self._refused: Stream | None = None

    def feed(self, source: Source) -> Iterator[Step]:
        """The steps that are ready. Others wait for more documents, or for `drain`."""
        if source.labelled:
            yield from self.drain()
            yield from self._whole(source, source.labelled)
            return
        stream = self._resolver.stream(doc=source.id)
        for chunk in self._chunks(source.pieces):
            self._batch.append((source, stream, chunk))
            self._length += len(chunk.text)
            if source.may_wait or self._length >= _BATCH_LENGTH or len(self._batch) >= _BATCH_CHUNKS:
                yield from self.drain()
            if stream is self._refused:
                return

    def drain(self) -> Iterator[Step]:
        while self._batch:
            try:
                updates = self._resolver.feed_many([(stream, chunk) for _, stream, chunk in self._batch])
            except ScriptError as error:
                self._refuse(error)
                continue
            batch, self._batch = self._batch, []
            for (source, stream, chunk), completed in zip(batch, updates, strict=True):
                self._begun = stream
                yield Step(source, chunk.text, completed)
        self._length = 0

    def _refuse(self, error: ScriptError) -> None:
        source, stream, _ = self._batch[error.item or 0]
        self._report(InputError(f"{source.place}: {error}"))
        self._batch = [item for item in self._batch if item[1] is not stream]
        self._refused = stream
        if stream is self._begun:
            self._batch.insert(0, (source, stream, _BROKEN_OFF))

    def _whole(self, source: Source, document: Document) -> Iterator[Step]:
        try:
            result = self._resolver.resolve(document.text, doc=source.id, speakers=document.speakers)
        except InputError as error:
            self._report(InputError(f"{source.place}: {error}"))
        else:
            yield Step(source, result.text, result.updates)

    def _chunks(self, pieces: Iterable[str]) -> Iterator[Chunk]:
        """A document that cannot be read to its end is closed with the reason `error`, if any of it was read."""
        begun = False
        try:
            for piece in filter(None, pieces):
                yield Chunk(piece)
                begun = True
        except (InputError, OSError) as error:
            self._report(error)
            if begun:
                yield _BROKEN_OFF
        else:
            yield Chunk("", final=True)
