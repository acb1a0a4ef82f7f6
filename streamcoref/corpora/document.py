"""A labelled document, whatever format it came from."""

from dataclasses import dataclass, field

Span = tuple[int, int]
Clusters = list[list[Span]]


@dataclass
class Document:
    """Offsets count code points of `text`, end exclusive. `clusters` and `types` are keyed by scheme."""

    id: str
    text: str
    clusters: dict[str, Clusters] = field(default_factory=dict)
    types: dict[str, list[str | None]] = field(default_factory=dict)
    speakers: list[tuple[int, int, str]] = field(default_factory=list)
    corpus: str | None = None
    split: str | None = None
    language: str | None = None
