"""Drives documents through a resolver in batches, in order, and without holding any of them whole."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from streamcoref.cli.inputs import Source
from streamcoref.errors import InputError
from streamcoref.files import PIECE_BYTES
from streamcoref.resolver import Resolver
from streamcoref.results import Update
from streamcoref.stream import Chunk, Stream

_BATCH_LENGTH = PIECE_BYTES // 2  # so that a full piece is a batch of its own, whatever its letters' width
_BATCH_CHUNKS = 128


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

    def feed(self, source: Source) -> Iterator[Step]:
        """The steps that are ready. Others wait for more documents, or for `drain`."""
        if source.labelled:
            yield from self.drain()
            document = source.labelled
            result = self._resolver.resolve(document.text, doc=source.id, speakers=document.speakers)
            yield Step(source, result.text, result.updates)
            return
        stream = self._resolver.stream(doc=source.id)
        for chunk in self._chunks(source.pieces):
            self._batch.append((source, stream, chunk))
            self._length += len(chunk.text)
            if source.may_wait or self._length >= _BATCH_LENGTH or len(self._batch) >= _BATCH_CHUNKS:
                yield from self.drain()

    def drain(self) -> Iterator[Step]:
        batch, self._batch, self._length = self._batch, [], 0
        if batch:
            updates = self._resolver.feed_many([(stream, chunk) for _, stream, chunk in batch])
            for (source, _, chunk), completed in zip(batch, updates, strict=True):
                yield Step(source, chunk.text, completed)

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
                yield Chunk("", final=True, reason="error")
        else:
            yield Chunk("", final=True)
