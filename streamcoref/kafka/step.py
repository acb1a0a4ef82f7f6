"""One step of the daemon: decides what each input record means for its document, then resolves them in one batch."""

import logging
from collections import Counter
from typing import NamedTuple

from streamcoref.errors import ScriptError
from streamcoref.kafka.backlog import Entry
from streamcoref.kafka.changelog import Head
from streamcoref.kafka.documents import Document, Documents
from streamcoref.kafka.settings import Settings
from streamcoref.kafka.topics import ENVELOPE_BYTES, Topics
from streamcoref.kafka.wire import (
    MAX_VALUE_BYTES,
    BadRecord,
    Headers,
    Message,
    Outgoing,
    carried_headers,
    dead_letter,
    decode_message,
    document_id,
    encode,
)
from streamcoref.resolver import Resolver
from streamcoref.results import Update
from streamcoref.stream import Chunk

log = logging.getLogger(__name__)

# Work is counted in characters. These are the costs of any record, and of resolving a segment however short it is.
_RECORD_COST = 128
SEGMENT_COST = 512
_DIGESTS_KEPT = 8


class _Action(NamedTuple):
    document: Document
    chunk: Chunk | None  # None ends the document without resolving what it has buffered
    headers: Headers
    timestamp: int


class Step:
    def __init__(self, resolver: Resolver, documents: Documents, settings: Settings, topics: Topics) -> None:
        self._resolver, self._documents, self._settings, self._topics = resolver, documents, settings, topics
        self._actions: list[_Action] = []
        self._dead_letters: list[Outgoing] = []
        self.counts: Counter[tuple[str, ...]] = Counter()  # by metric and label
        self.erased = False

    def read(self, entry: Entry, most_chars: int) -> int:
        """Reads a record, or its next slice if it is long. Returns the work that this takes."""
        record = entry.record
        entry.done = True
        try:
            doc = document_id(record.key)
            if record.value is None:
                self._delete(doc, entry)
                cost = 0
            elif document := self._document_for(doc, entry):
                cost = self._feed(document, entry, most_chars)
            else:
                self.counts["repeated_chunks",] += 1
                cost = 0
        except BadRecord as fault:
            cost = self._reject(entry, fault)
        if entry.done:
            self.counts["input_bytes",] += len(record.value or b"")
        return cost + _RECORD_COST

    def expire(self, partition: int, doc: str, clock: int) -> None:
        """Closes an open document as idle, or forgets an ended one."""
        document = self._documents.touch(partition, doc)
        if document and document.head.open:
            document.head.seen = clock
            self._end(document, "idle", document.head.headers, clock)
        else:
            self._documents.erase(partition, doc)

    def _document_for(self, doc: str, entry: Entry) -> Document | None:
        """The document that the record belongs to, which it may begin. None for a repeated chunk."""
        record = entry.record
        document = self._documents.touch(record.partition, doc)
        try:
            message = entry.message = entry.message or decode_message(record, self._settings.input_format)
        except BadRecord:
            self._interrupt(document, "error", entry)
            raise
        if document and document.head.open and document.head.partial_offset is not None:
            if (document.head.partial_offset, document.head.recent_digests[-1]) == (record.offset, message.digest):
                return document
            self._interrupt(document, "gap", entry)  # the rest of a long record was skipped
        if document and _is_repeat(message, document.head):
            return None
        if not message.seq:
            self._interrupt(document, "gap", entry)  # its final chunk never came
            document = self._begin(doc, entry, chunked=message.seq is not None)
            document.head.first_digest = message.digest
        elif document is None or not document.head.chunked:
            self._interrupt(document, "gap", entry)
            self._interrupt(self._begin(doc, entry, chunked=True), "gap", entry)
            raise BadRecord("gap", f"chunk {message.seq} came without a chunk 0")
        elif not document.head.open:
            raise BadRecord("closed", f"the document has ended ({document.head.reason}); start again from seq 0")
        elif message.seq < document.head.next_seq:
            raise BadRecord("conflict", f"another chunk {message.seq} came earlier")
        elif message.seq > document.head.next_seq:
            self._interrupt(document, "gap", entry)
            raise BadRecord("gap", f"chunk {message.seq} came when chunk {document.head.next_seq} was due")
        head = document.head
        head.next_seq += 1
        head.recent_digests = [*head.recent_digests, message.digest][-_DIGESTS_KEPT:]
        return document

    def _next_head(self, doc: str, entry: Entry, chunked: bool) -> Head:
        """The epoch is the first record's offset, so it rises although nothing is kept of a key's past."""
        last = self._documents.touch(entry.record.partition, doc)
        return Head(max(entry.record.offset, last.head.epoch + 1 if last else 0), entry.clock, chunked)

    def _begin(self, doc: str, entry: Entry, chunked: bool) -> Document:
        return self._documents.begin(entry.record.partition, doc, self._next_head(doc, entry, chunked))

    def _feed(self, document: Document, entry: Entry, most_chars: int) -> int:
        head, record, message = document.head, entry.record, entry.message
        assert message is not None
        if self._documents.stream(document) is None:
            self._interrupt(document, "error", entry)
            raise BadRecord("unrestorable", "the document's snapshot does not fit this daemon's model options")
        start = head.partial_chars
        text = message.text[start : start + most_chars]
        last = start + len(text) == len(message.text)
        chunk = Chunk(text, message.speaker if start == 0 else None, last and message.flush, last and message.final)
        try:  # `feed_many` would say the same, but only after the document's later records had been accepted
            script = self._resolver.engine.model.config.script
            head.opening = head.opening.extended(text, script, flush=chunk.flush, final=chunk.final)
        except ScriptError as error:
            self._interrupt(document, "error", entry)
            raise BadRecord("script", str(error)) from None
        entry.done = last
        head.partial_offset, head.partial_chars = (None, 0) if last else (record.offset, start + len(text))
        head.seen, head.headers = entry.clock, carried_headers(record)
        self._actions.append(_Action(document, chunk, head.headers, record.timestamp))
        self.counts["words",] += len(text.split())
        if chunk.final:
            head.reason = "end"
        return len(text) + SEGMENT_COST * (chunk.flush or chunk.final)

    def _interrupt(self, document: Document | None, reason: str, entry: Entry) -> None:
        if document and document.head.open:
            document.head.seen = entry.clock
            self._end(document, reason, carried_headers(entry.record), entry.record.timestamp)

    def _end(self, document: Document, reason: str, headers: Headers, timestamp: int) -> None:
        """Ends an open document. The text that it has is resolved first, unless it is being deleted."""
        chunk = None
        if reason != "deleted":
            if self._documents.stream(document) is None:
                reason = "error"
            else:
                chunk = Chunk("", final=True, reason=reason)
        document.head.reason = reason
        self._actions.append(_Action(document, chunk, headers, timestamp))

    def _delete(self, doc: str, entry: Entry) -> None:
        partition = entry.record.partition
        document = self._documents.touch(partition, doc)
        if document is None or not document.head.open:  # consumers still hold its entities
            document = Document(partition, doc, self._next_head(doc, entry, chunked=False))
        self._interrupt(document, "deleted", entry)
        self._documents.erase(partition, doc)
        self.erased = True

    def _reject(self, entry: Entry, fault: BadRecord) -> int:
        record, topic = entry.record, self._topics.dead_letters
        room = min(topic.record_bytes - ENVELOPE_BYTES, MAX_VALUE_BYTES)
        letter = dead_letter(record, fault, self._settings.input_topic, topic.name, room)
        self._dead_letters.append(letter)
        self.counts["dead_letters", fault.cause] += 1
        log.warning("dead letter from partition %d, offset %d: %s", record.partition, record.offset, fault.detail)
        return len(letter.value or b"") // 16

    def resolve(self) -> list[Outgoing]:
        """The records for the output and dead-letter topics."""
        feeds = [(a.document.stream, a.chunk) for a in self._actions if a.chunk and a.document.stream is not None]
        resolved = iter(self._resolver.feed_many(feeds) if feeds else ())
        topic, records = self._topics.output, []
        for document, chunk, headers, timestamp in self._actions:
            head = document.head
            for update in next(resolved) if chunk else [self._bare_ending(document)]:
                update.epoch = head.epoch
                head.segment, head.resolved = update.segment + 1, update.end
                document.snapshot_changed = True
                value = encode(update.to_dict(), self._settings.output_format)
                records.append(
                    Outgoing(
                        topic.name, value, document.id.encode(), headers, None, topic.accepted_timestamp(timestamp)
                    )
                )
                self.counts["updates",] += 1
                self.counts["entity_evictions",] += len(update.evicted)
                if update.reason:
                    self.counts["documents_ended", update.reason] += 1
        return records + self._dead_letters

    def _bare_ending(self, document: Document) -> Update:
        head, model = document.head, self._resolver.model_id
        return Update(document.id, model, head.segment, head.resolved, head.resolved, final=True, reason=head.reason)


def _is_repeat(message: Message, head: Head) -> bool:
    """Whether the chunk was read before. One that is too old to compare is taken at its `seq`."""
    if message.seq is None or not head.chunked or message.seq >= head.next_seq:
        return False
    if message.seq == 0:  # after the end it begins a new document, unless it was the last chunk too
        return message.digest == head.first_digest and (head.open or (head.reason == "end" and head.next_seq == 1))
    age = head.next_seq - message.seq
    return age > len(head.recent_digests) or head.recent_digests[-age] == message.digest
