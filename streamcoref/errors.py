"""The errors that streamcoref raises on purpose. Each message is one line that names the cause."""


class StreamcorefError(Exception):
    """Base of every error that is the input's or the set-up's fault, not a bug."""


class InputError(StreamcorefError, ValueError):
    """Text, a file or an option cannot be used."""


class ScriptError(InputError):
    """The model cannot read a document's script. From `feed_many`, `item` numbers the chunk that showed it."""

    item: int | None = None


class ModelError(StreamcorefError, ValueError):
    """A model cannot be found or loaded as asked."""


class SnapshotError(StreamcorefError, ValueError):
    """A snapshot is damaged, or does not fit the resolver."""
