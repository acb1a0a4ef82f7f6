"""Coreference resolution for text that does not end."""

from importlib import import_module
from typing import TYPE_CHECKING

from streamcoref.errors import InputError, ModelError, ScriptError, SnapshotError, StreamcorefError
from streamcoref.results import Entity, EntityTable, EntityUpdate, Mention, Merge, Resolution, Update

if TYPE_CHECKING:
    from streamcoref.resolver import Resolver, load
    from streamcoref.stream import Chunk, Stream
    from streamcoref.text.aliases import Aliases
    from streamcoref.text.documents import Text

__all__ = [
    "Aliases",
    "Chunk",
    "Entity",
    "EntityTable",
    "EntityUpdate",
    "InputError",
    "Mention",
    "Merge",
    "ModelError",
    "Resolution",
    "Resolver",
    "ScriptError",
    "SnapshotError",
    "Stream",
    "StreamcorefError",
    "Text",
    "Update",
    "load",
]

# These need torch, which scoring and reading updates do not.
_LAZY = {"load": "resolver", "Resolver": "resolver", "Chunk": "stream", "Stream": "stream"}
_LAZY |= {"Aliases": "text.aliases", "Text": "text.documents"}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'streamcoref' has no attribute {name!r}")
    return getattr(import_module(f"streamcoref.{_LAZY[name]}"), name)
