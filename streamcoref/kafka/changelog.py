"""The records of the changelog topic, which the local store mirrors.

A key is a letter for the record's kind, a colon and the document's id. A value is msgpack: `[VERSION, field, ...]`.
"""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import msgpack
import zstandard

from streamcoref.kafka.errors import RefusalError
from streamcoref.kafka.wire import Headers
from streamcoref.text.script import Opening

VERSION = 1
PROGRESS_KEY = b"progress"
HEAD, BASE, PATCH = b"h:", b"b:", b"p:"


class Change(NamedTuple):
    """A record of the changelog. No value erases the key."""

    partition: int
    key: bytes
    value: bytes | None


def _pack(*values: object) -> bytes:
    return bytes(msgpack.packb([VERSION, *values]))


def _unpack(data: bytes) -> list[Any]:
    try:
        version, *values = msgpack.unpackb(data)
    except (ValueError, TypeError, msgpack.UnpackException):
        version = None
    if not isinstance(version, int):
        raise RefusalError("the changelog topic holds another program's records; name another with --changelog-topic")
    if version != VERSION:
        raise RefusalError(f"the changelog is in format {version} and this is format {VERSION}; upgrade streamcoref")
    return list(values)


@dataclass
class _Record:
    def to_bytes(self) -> bytes:
        return _pack(*(getattr(self, entry.name) for entry in fields(self)))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(*_unpack(data))


@dataclass
class Progress(_Record):
    """How far a partition has been read: every offset below `high` is done, except for `unfinished`."""

    topic_id: str
    high: int
    unfinished: list[int]
    clock: int  # the partition's time, in milliseconds

    @property
    def offset(self) -> int:
        """Where reading must start again: the offset committed for the group."""
        return self.unfinished[0] if self.unfinished else self.high


@dataclass
class Head(_Record):
    """The small part of a document's state, written whenever a record of it is read."""

    epoch: int
    seen: int  # the partition's clock at the last record
    chunked: bool
    reason: str | None = None  # why it ended; None while it is open
    next_seq: int = 0
    first_digest: bytes = b""
    recent_digests: list[bytes] = field(default_factory=list)
    partial_offset: int | None = None  # a record that is only partly read,
    partial_chars: int = 0  # and how far
    segment: int = 0
    resolved: int = 0
    headers: Headers = field(default_factory=list)
    buffer: bytes = b""
    patch_allowance: int = 0  # bytes of patches left before the next base
    opening: Opening = field(default_factory=Opening)

    def __post_init__(self) -> None:
        self.headers = [(name, value) for name, value in self.headers]
        self.opening = Opening(*self.opening)

    @property
    def open(self) -> bool:
        return self.reason is None


# A chat turn changes a little of a large snapshot. So a snapshot is stored as an earlier one, the base, and a patch:
# itself, compressed with the base as the dictionary.


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(_unpack(base)[0], dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def make_base(snapshot: bytes) -> bytes:
    return _pack(snapshot)


def make_patch(snapshot: bytes, base: bytes) -> bytes:
    return _pack(zstandard.ZstdCompressor(dict_data=_dictionary(base)).compress(snapshot))


def read_snapshot(base: bytes, patch: bytes | None) -> bytes:
    if patch is None:
        return bytes(_unpack(base)[0])
    return zstandard.ZstdDecompressor(dict_data=_dictionary(base)).decompress(_unpack(patch)[0])


def check_key(key: bytes | None) -> bytes:
    if key is None or not (key == PROGRESS_KEY or key.startswith((HEAD, BASE, PATCH))):
        raise RefusalError(
            "the changelog topic holds records of a newer streamcoref or of another program; "
            "upgrade, or name another topic with --changelog-topic"
        )
    return key
