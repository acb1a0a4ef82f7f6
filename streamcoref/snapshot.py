"""A document's state as bytes. docs/architecture.md describes the format."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import msgpack
import torch

from streamcoref.engine import Engine, State
from streamcoref.errors import SnapshotError
from streamcoref.memory.ledger import MAX_SPEAKERS
from streamcoref.memory.state import pool_size
from streamcoref.memory.tables import ENTITY
from streamcoref.model.pairs import KEY_WIDTH, MEAN_WIDTH
from streamcoref.model.quantization import quantize_rows
from streamcoref.settings import MAX_DOC_ID_BYTES, Options
from streamcoref.text._scan import MAX_SEGMENT, MAX_TURNS
from streamcoref.text._spans import MAX_MENTION_BYTES
from streamcoref.text.aliases import Aliases
from streamcoref.text.documents import Text
from streamcoref.text.names import MAX_NAME_BYTES
from streamcoref.text.records import TRACE
from streamcoref.text.segments import MAX_CONTEXT
from streamcoref.text.speakers import MAX_SPEAKER_BYTES

VERSION = 1


def max_bytes(options: Options) -> int:
    record, framing = ENTITY.itemsize + 18, 1024
    return (
        pool_size(options.slots) * (KEY_WIDTH + TRACE.itemsize + 8)
        + options.slots * (record + 2 * MEAN_WIDTH + MAX_MENTION_BYTES)
        + options.long_term * (record + MAX_NAME_BYTES)
        + (MAX_SPEAKERS + MAX_TURNS + 3) * (MAX_SPEAKER_BYTES + 8)
        + 4 * MAX_SEGMENT
        + 8 * MAX_CONTEXT
        + MAX_DOC_ID_BYTES
        + framing
    )


def _seal(fields: dict[str, Any]) -> bytes:
    fields = {"v": VERSION} | fields
    sealed: bytes = msgpack.packb(fields | {"checksum": zlib.crc32(msgpack.packb(fields))})
    return sealed


def _unseal(blob: bytes) -> dict[str, Any]:
    fields: dict[str, Any] = msgpack.unpackb(blob)
    if fields.pop("checksum") != zlib.crc32(msgpack.packb(fields)):
        raise ValueError("its checksum is wrong")
    if fields["v"] != VERSION:
        raise SnapshotError(f"the snapshot has format {fields['v']!r}, so it needs a newer streamcoref")
    return fields


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except SnapshotError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, msgpack.UnpackException) as error:
        raise SnapshotError(f"the snapshot is damaged, or is not one: {error or type(error).__name__}") from error


def dump_buffer(state: State) -> bytes:
    return _seal({"start": state.segmenter.start, "buffer": state.segmenter.dump_buffer()})


def dump(state: State, engine: Engine, options: Options, closed: bool) -> bytes:
    return _seal(
        {
            "model": engine.model.id,
            "language": engine.model.config.language,
            "scheme": options.scheme,
            "singletons": bool(options.singletons),
            "slots": int(options.slots),
            "long_term": int(options.long_term),
            "doc": state.doc,
            "aliases": state.own_aliases,
            "segment": state.segment,
            "closed": closed,
            "history": state.segmenter.dump_history(),
            "buffer": state.segmenter.dump_buffer(),
            "tables": state.memory.dump_tables(),
            "vectors": state.memory.dump_vectors(),
            "ledger": state.ledger.dump(state.memory.core.entities["id"].tolist()),
        }
    )


def load(
    blob: bytes, buffer: bytes | None, aliases: Aliases | None, engine: Engine, options: Options
) -> tuple[State, bool]:
    """The state, and whether its stream was closed."""
    with _reading():
        fields = _unseal(blob)
        _check_fit(fields, engine, options)
        same_weights = fields["model"] == engine.model.id
        state = engine.new_state(fields["doc"], options, aliases)
        if fields["aliases"] and not aliases:
            raise SnapshotError("the stream had a table of aliases of its own: give it to restore as `aliases`")
        state.segment = fields["segment"]
        state.segmenter.load_history(fields["history"], same_vocabulary=same_weights)
        if buffer is not None:
            later = _unseal(buffer)
            if later["start"] != state.segmenter.start:
                raise SnapshotError("the buffered text belongs to another segment than the snapshot")
            fields["buffer"] = later["buffer"]
        state.segmenter.load_buffer(fields["buffer"])
        state.memory.load_tables(fields["tables"])
        state.ledger.load(state.memory.core.entities["id"].tolist(), fields["ledger"])
        if same_weights:
            state.memory.load_vectors(fields["vectors"])
        closed = fields["closed"]
    if not same_weights:
        _rebuild_vectors(state, engine, options.scheme)
    return state, closed


def _check_fit(fields: dict[str, Any], engine: Engine, options: Options) -> None:
    same = {"language": engine.model.config.language, "scheme": options.scheme, "singletons": bool(options.singletons)}
    for name, ours in same.items():
        if fields[name] != ours:
            raise SnapshotError(
                f"the snapshot has {name} {fields[name]!r} and this resolver {ours!r}: load one with the same {name}"
            )
    for name in ("slots", "long_term"):
        if fields[name] > getattr(options, name):
            raise SnapshotError(f"the snapshot needs a larger memory: load a resolver with {name}={fields[name]}")


def _rebuild_vectors(state: State, engine: Engine, scheme: str) -> None:
    """Other weights cannot read the stored vectors, so each entity's name stands in for all of its mentions."""
    core = state.memory.core
    working = core.entities["parked"] == 0
    records = [state.ledger.records[entity] for entity in core.entities["id"][working].tolist()]
    if not records:
        return
    lines = [f"{record.waiting.text if record.waiting else record.name}.\n\n" for record in records]
    spans = [(end - len(line), end - 3) for line, end in zip(lines, accumulate(map(len, lines)), strict=True)]
    found = engine.read_document(Text("".join(lines), mentions=spans), scheme)
    vectors = torch.cat([mentions.description.key for mentions in found])
    rows = (working.cumsum() - 1)[core.owners].tolist()
    rebuilt = *quantize_rows(vectors[rows, :KEY_WIDTH]), vectors[:, KEY_WIDTH:]
    for home, values in zip(state.memory.live_vectors(), rebuilt, strict=True):
        home.copy_(values)
