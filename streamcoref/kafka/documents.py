"""Documents between steps: the recently used ones in memory, and all of them as changelog records."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from zstandard import ZstdError

from streamcoref.errors import SnapshotError
from streamcoref.kafka.changelog import BASE, HEAD, PATCH, Change, Head, make_base, make_patch, read_snapshot
from streamcoref.kafka.errors import RefusalError
from streamcoref.kafka.settings import Settings
from streamcoref.kafka.store import Store

if TYPE_CHECKING:
    from streamcoref.resolver import Resolver
    from streamcoref.stream import Stream


@dataclass
class Document:
    """One epoch of a key."""

    partition: int
    id: str
    head: Head
    stream: "Stream | None" = None  # restored when first needed
    snapshot_changed: bool = False


class Documents:
    def __init__(self, resolver: "Resolver", store: Store, settings: Settings) -> None:
        self._resolver, self._store, self._settings = resolver, store, settings
        self._recent: OrderedDict[tuple[int, str], Document] = OrderedDict()
        self._touched: dict[tuple[int, str], Document | None] = {}  # in this step; None is erased

    @property
    def in_memory(self) -> int:
        return len(self._recent)

    def touch(self, partition: int, doc: str) -> Document | None:
        """The key's latest document, open or ended. What is done to it is saved at the end of the step."""
        name = partition, doc
        if name not in self._touched:
            self._touched[name] = self._recent.pop(name, None) or self._read(partition, doc)
        return self._touched[name]

    def _read(self, partition: int, doc: str) -> Document | None:
        head = self._store.get(partition, HEAD + doc.encode())
        return Document(partition, doc, Head.from_bytes(head)) if head else None

    def begin(self, partition: int, doc: str, head: Head) -> Document:
        document = Document(partition, doc, head, self._resolver.stream(doc=doc), snapshot_changed=True)
        self._touched[partition, doc] = document
        return document

    def erase(self, partition: int, doc: str) -> None:
        self._touched[partition, doc] = None

    def stream(self, document: Document) -> "Stream | None":
        """The open document's stream; None if it cannot be restored and the operator has agreed to end such ones."""
        if document.stream is None:
            base, patch = (self._store.get(document.partition, kind + document.id.encode()) for kind in (BASE, PATCH))
            try:
                if base is None:
                    raise SnapshotError("its snapshot is missing")
                document.stream = self._resolver.restore(read_snapshot(base, patch), document.head.buffer)
            except (SnapshotError, ZstdError) as error:
                if not self._settings.end_unrestorable:
                    raise RefusalError(
                        f"a document that is open in partition {document.partition} cannot be restored ({error}); run "
                        "with the earlier model options until it ends, or end such documents with --end-unrestorable"
                    ) from None
        return document.stream

    def check_restorable(self, partition: int) -> None:
        """Refuses settings that cannot carry over when the daemon starts, not hours later at some document's turn."""
        if (doc := self._store.last_snapshot_owner(partition)) and (document := self._read(partition, doc)):
            self.stream(document)

    def save(self) -> list[Change]:
        """Ends a step: the changelog records for every document that it touched."""
        changes = []
        for (partition, doc), document in self._touched.items():
            for kind, value in self._records(document):
                key = kind + doc.encode()
                if value != self._store.get(partition, key):
                    changes.append(Change(partition, key, value))
            if document and document.head.open:
                self._recent[partition, doc] = document
        self._touched = {}
        return changes

    def _records(self, document: Document | None) -> Iterator[tuple[bytes, bytes | None]]:
        if document is None or not document.head.open:
            # An ended document's head stays for a while, to recognise retries of its chunks.
            if document:
                document.head.buffer, document.head.headers = b"", []
            yield HEAD, document.head.to_bytes() if document and document.head.chunked else None
            yield from ((BASE, None), (PATCH, None))
            return
        if document.stream is not None:
            document.head.buffer = document.stream.buffer_to_bytes()
            if document.snapshot_changed:
                yield from self._snapshot_records(document, document.stream.to_bytes())
                document.snapshot_changed = False
        yield HEAD, document.head.to_bytes()

    def _snapshot_records(self, document: Document, snapshot: bytes) -> Iterator[tuple[bytes, bytes | None]]:
        """A patch, until the patches since the last base have cost as much as it did."""
        head = document.head
        # A new document must not build on the base of its key's last one, whose text would then outlive it.
        base = self._store.get(document.partition, BASE + document.id.encode()) if head.patch_allowance else None
        if base and len(patch := make_patch(snapshot, base)) < head.patch_allowance:
            head.patch_allowance -= len(patch)
            yield PATCH, patch
        else:
            head.patch_allowance = len(snapshot)
            yield from ((BASE, make_base(snapshot)), (PATCH, None))

    def trim(self) -> int:
        """Lets go of the least recently used streams beyond the limit, once the store has them. Returns how many."""
        excess = max(0, len(self._recent) - self._settings.max_streams)
        for _ in range(excess):
            self._recent.popitem(last=False)
        return excess
