"""The records of the input, output and dead-letter topics. `wire.schema.json` states the same for other languages."""

import hashlib
import json
from typing import Any, NamedTuple

import msgpack

from streamcoref.errors import InputError
from streamcoref.results import Update
from streamcoref.settings import MAX_DOC_ID_BYTES
from streamcoref.text.speakers import MAX_SPEAKER_BYTES

INPUT_FORMATS = ("text", "json", "msgpack")
OUTPUT_FORMATS = ("msgpack", "json")
FORMAT_HEADER = "streamcoref-format"
MAX_VALUE_BYTES = 16 << 20
MAX_HEADER_BYTES = 16 << 10
MAX_SEQ = 2**53 - 1
_BYTES_PER_HEADER = 8  # its two lengths, so that empty headers count too
_FIELD_TYPES = {"text": str, "seq": int, "final": bool, "flush": bool, "speaker": str, "nonce": str}
_TYPE_NAMES = {str: "a string", int: "an integer", bool: "true or false"}

Headers = list[tuple[str, bytes]]


class Incoming(NamedTuple):
    """A record of the input topic."""

    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers


class Outgoing(NamedTuple):
    """The arguments of the producer's `send`."""

    topic: str
    value: bytes | None
    key: bytes | None
    headers: Headers | None = None
    partition: int | None = None
    timestamp_ms: int | None = None


class Message(NamedTuple):
    """What an input record says. Without `seq` it is a whole document."""

    text: str
    seq: int | None
    final: bool
    flush: bool
    speaker: str | None
    digest: bytes  # tells a retried chunk from another with the same `seq`


class BadRecord(Exception):
    """A record for the dead-letter topic. `detail` is logged, so it never quotes the record."""

    def __init__(self, cause: str, detail: str) -> None:
        self.cause, self.detail = cause, detail


def _text(data: bytes, what: str, encoding: str = "utf-8") -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise BadRecord("encoding", f"the {what} is not UTF-8 at byte {error.start}") from None


def document_id(key: bytes | None) -> str:
    if not key:
        raise BadRecord("no-key", "the record has no key, which must be the document's id")
    if len(key) > MAX_DOC_ID_BYTES:
        raise BadRecord("too-large", f"the key is longer than {MAX_DOC_ID_BYTES} bytes")
    return _text(key, "key")


def _header_bytes(headers: Headers) -> int:
    return sum(len(name.encode()) + len(value) + _BYTES_PER_HEADER for name, value in headers)


def carried_headers(record: Incoming) -> Headers:
    """The headers that go on to the records made from this one."""
    if _header_bytes(record.headers) > MAX_HEADER_BYTES:
        return []
    return [header for header in record.headers if header[0] != FORMAT_HEADER]


def _fields(value: bytes, input_format: str) -> Any:
    if input_format not in INPUT_FORMATS:
        raise BadRecord("schema", f"the header {FORMAT_HEADER} is none of {', '.join(INPUT_FORMATS)}")
    try:
        if input_format == "msgpack":
            return msgpack.unpackb(value)
        text = _text(value, "value", "utf-8-sig")
        return json.loads(text) if input_format == "json" else {"text": text}
    except (ValueError, RecursionError, msgpack.UnpackException):
        raise BadRecord("encoding", f"the value is not valid {input_format}") from None


def decode_message(record: Incoming, default_format: str) -> Message:
    value = record.value or b""
    if len(value) > MAX_VALUE_BYTES:
        raise BadRecord("too-large", f"the value is longer than {MAX_VALUE_BYTES} bytes; send it in chunks")
    if _header_bytes(record.headers) > MAX_HEADER_BYTES:
        raise BadRecord("too-large", f"the headers are longer than {MAX_HEADER_BYTES} bytes")
    named_format = dict(record.headers).get(FORMAT_HEADER)
    fields = _fields(value, default_format if named_format is None else named_format.decode("latin-1"))
    if not isinstance(fields, dict) or fields.get("text") is None:
        raise BadRecord("schema", 'the value is not an object with a "text"')
    for name, expected in _FIELD_TYPES.items():
        if type(fields.get(name)) not in (expected, type(None)):
            raise BadRecord("schema", f'"{name}" is not {_TYPE_NAMES[expected]}')
    seq = fields.get("seq")
    if seq is not None and not 0 <= seq <= MAX_SEQ:
        raise BadRecord("schema", f'"seq" is not between 0 and {MAX_SEQ}')
    said = fields["text"], seq, seq is None or bool(fields.get("final")), bool(fields.get("flush"))
    speaker = fields.get("speaker")
    try:
        digest = hashlib.blake2b(msgpack.packb([*said, speaker, fields.get("nonce")]), digest_size=8).digest()
    except UnicodeEncodeError:
        raise BadRecord("encoding", "a string holds a lone surrogate (half of a \\u pair)") from None
    if speaker and len(speaker.encode()) > MAX_SPEAKER_BYTES:
        raise BadRecord("too-large", f'"speaker" is longer than {MAX_SPEAKER_BYTES} bytes')
    return Message(*said, speaker, digest)


def encode(fields: dict[str, Any], wire_format: str) -> bytes:
    if wire_format == "json":
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()
    return bytes(msgpack.packb(fields))


def decode_update(value: bytes) -> Update:
    """The update in a record of the output topic, whether JSON or msgpack."""
    try:
        return Update.from_dict(json.loads(value) if value.startswith(b"{") else msgpack.unpackb(value))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, msgpack.UnpackException):
        raise InputError("the record is not an update in JSON or msgpack") from None


def dead_letter(record: Incoming, fault: BadRecord, origin: str, topic: str, room: int) -> Outgoing:
    """`record` with its cause and origin. A value past `room` bytes is cut, and `streamcoref-truncated` says so."""
    value, key = record.value or b"", record.key and record.key[: 2 * MAX_DOC_ID_BYTES]
    facts = {
        "cause": fault.cause,
        "detail": fault.detail,
        "topic": origin,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record.timestamp,
    }
    own_headers = record.headers if _header_bytes(record.headers) <= MAX_HEADER_BYTES else []
    if len(value) > room or key != record.key or own_headers != record.headers:
        facts["truncated"] = "true"
    headers = own_headers + [(f"streamcoref-{name}", str(fact).encode()) for name, fact in facts.items()]
    return Outgoing(topic, value[:room], key, headers)
