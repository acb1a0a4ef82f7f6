"""A labelled document, whatever format it came from."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from streamcoref.corpora.tokens import Span as Span
from streamcoref.corpora.tokens import TokenizedText
from streamcoref.errors import InputError

Clusters = list[list[Span]]

# The scheme of clusters whose file names none.
UNNAMED = "unnamed"
_FUNCTION_WORDS = frozenset(["punct", "det", "case", "cc", "mark"])


class Word(NamedTuple):
    """A token's place in a Universal Dependencies tree. `head` is a token number in the document, -1 at a root."""

    lemma: str
    tag: str
    features: str
    head: int
    relation: str


@dataclass(frozen=True)
class Source:
    """What a file held beyond the document's fields, so that it can be written back."""

    format: str
    lines: list[str] = field(default_factory=list)
    record: dict[str, Any] = field(default_factory=dict)
    # The clusters as read: while the document still has these, `lines` and `mentions` are true of it.
    clusters: Clusters | None = None
    # Also those that no span describes. One in pieces is (start, end, start, end, …); an empty node is
    # (offset, offset, its number after the word).
    mentions: list[list[tuple[int, ...]]] | None = None
    # A system's answer, which e2e-coref writes beside the key.
    predicted: Clusters | None = None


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
    tokens: TokenizedText | None = field(default=None, repr=False)
    parse: list[Word] | None = field(default=None, repr=False)
    # The head word of each mention, where the file marks one.
    heads: dict[tuple[int, ...], tuple[int, ...]] = field(default_factory=dict, repr=False)
    # The tokens that the file tags as proper nouns; None if it has no tags.
    proper_nouns: frozenset[int] | None = field(default=None, repr=False)
    # The output of `resolve --format json` has no text, only that of its mentions.
    excerpts: dict[Span, str] | None = field(default=None, repr=False)
    source: Source | None = field(default=None, repr=False, compare=False)
    origin: str = field(default="", compare=False)

    def scheme(self, wanted: str | None = None) -> str:
        """The key of `clusters` to use: `wanted`, or the only one."""
        if wanted in self.clusters:
            return str(wanted)
        if len(self.clusters) == 1 and (wanted is None or UNNAMED in self.clusters):
            return next(iter(self.clusters))
        where = f"{self.origin}: " if self.origin else ""
        if not self.clusters:
            raise InputError(f"{where}document {self.id!r} has no clusters")
        remedy = f"not in {wanted!r}" if wanted else "choose one with --scheme"
        raise InputError(f"{where}document {self.id!r} is labelled in {' and '.join(self.clusters)}; {remedy}")

    def as_read(self, scheme: str | None = None) -> bool:
        """Whether the clusters are still those that `source` spells out."""
        return bool(self.source and self.clusters and self.source.clusters == self.clusters[self.scheme(scheme)])

    def head_token(self, start: int, end: int) -> int:
        """The first word of tokens `start` up to `end` that depends on none of the others in the parse."""
        assert self.parse is not None
        tops = [index for index in range(start, end) if not start <= self.parse[index].head < end]
        return next((index for index in tops if self.parse[index].relation not in _FUNCTION_WORDS), tops[0])

    def relabelled(self, scheme: str, clusters: Clusters, types: list[str | None] | None = None) -> Self:
        """The same text, tokens and columns, with these clusters in place of all others."""
        source = self.source and replace(self.source, clusters=None, mentions=None, predicted=None)
        typed = {scheme: types} if types else {}
        return replace(self, clusters={scheme: clusters}, types=typed, heads={}, source=source)


def speaker_turns(tokens: TokenizedText, names: list[str | None]) -> list[tuple[int, int, str]]:
    """Runs of tokens with one speaker, from a name or None for each token."""
    turns: list[tuple[int, int, str]] = []
    previous = None
    for (start, end), name in zip(tokens.spans, names, strict=True):
        if name is not None and start < end:
            turns.append((turns.pop()[0] if name == previous else start, end, name))
        previous = name if start < end else previous
    return turns


def token_speakers(tokens: TokenizedText, turns: list[tuple[int, int, str]]) -> list[str | None]:
    """The inverse of `speaker_turns`."""
    names: list[str | None] = [None] * len(tokens.words)
    for start, end, name in turns:
        for index in range(*tokens.token_span(start, end)):
            names[index] = name
    return names
