"""What a resolver returns: updates for each segment, and their fold into whole entities."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from streamcoref.errors import InputError

if TYPE_CHECKING:
    from streamcoref.output.edits import Rewritten
    from streamcoref.output.excerpts import Excerpts

UPDATE_VERSION = 1
RESOLUTION_VERSION = 1
DEFAULT_REWRITE_CONFIDENCE = 0.9  # chosen with bench/rewrite.py
KINDS = ("name", "nominal", "pronoun")
TYPES = ("person", "place", "organization", "object", "event", "time", "abstract", "animal", "plant", "substance")


class Mention(NamedTuple):
    """A span of the text. Offsets count code points, end exclusive."""

    start: int
    end: int
    text: str
    kind: str
    confidence: float

    def to_dict(self) -> dict[str, Any]:
        start, end, text, kind, confidence = self
        return {"start": start, "end": end, "text": text, "kind": kind, "confidence": confidence}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(*(data[key] for key in cls._fields))


def text_order(span: Mention | tuple[int, int]) -> tuple[int, int]:
    """Sort key: by start, and an outer span before those inside it."""
    return span[0], -span[1]


def _present(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}


def _check_version(data: Mapping[str, Any], newest: int, what: str) -> None:
    if data.get("v") not in range(1, newest + 1):
        raise InputError(f"not {what} that this streamcoref reads: its version is {data.get('v')!r}, not {newest}")


@dataclass(slots=True)
class Entity:
    """Someone or something, with its mentions in text order."""

    id: int
    name: str
    type: str | None
    mentions: list[Mention]
    speaker: str | None = None
    alias_id: str | None = None

    def to_dict(self) -> dict[str, Any]:
        mentions = [mention.to_dict() for mention in self.mentions]
        return {"id": self.id, "name": self.name, "type": self.type, "mentions": mentions} | _present(
            speaker=self.speaker, alias_id=self.alias_id
        )

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        mentions = [Mention.from_dict(mention) for mention in data["mentions"]]
        return cls(data["id"], data["name"], data["type"], mentions, data.get("speaker"), data.get("alias_id"))


@dataclass(slots=True)
class EntityUpdate:
    """An entity as it stands after a segment. `mentions` holds only those not reported before."""

    id: int
    status: str
    name: str
    type: str | None
    count: int
    mentions: list[Mention]
    speaker: str | None = None
    alias_id: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "status": self.status,
            "name": self.name,
            "type": self.type,
            "count": self.count,
            "mentions": [mention.to_dict() for mention in self.mentions],
        } | _present(speaker=self.speaker, alias_id=self.alias_id)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        mentions = [Mention.from_dict(mention) for mention in data["mentions"]]
        return cls(
            data["id"],
            data["status"],
            data["name"],
            data["type"],
            data["count"],
            mentions,
            data.get("speaker"),
            data.get("alias_id"),
        )


class Merge(NamedTuple):
    """Entity `source` turned out to be entity `into`, which takes its mentions."""

    source: int
    into: int


@dataclass(slots=True)
class Update:
    """What one segment, `text[start:end]`, changed. Apply `entities`, then `merged`, `parked` and `evicted`."""

    doc: str | None
    model: str
    segment: int
    start: int
    end: int
    final: bool = False
    entities: list[EntityUpdate] = field(default_factory=list)
    merged: list[Merge] = field(default_factory=list)
    parked: list[int] = field(default_factory=list)
    evicted: list[int] = field(default_factory=list)
    reason: str | None = None
    epoch: int | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "v": UPDATE_VERSION,
            "doc": self.doc,
            "model": self.model,
            "segment": self.segment,
            "start": self.start,
            "end": self.end,
            "final": self.final,
            "entities": [entity.to_dict() for entity in self.entities],
            "merged": [{"from": source, "into": into} for source, into in self.merged],
            "parked": list(self.parked),
            "evicted": list(self.evicted),
        } | _present(reason=self.reason, epoch=self.epoch)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        _check_version(data, UPDATE_VERSION, "an update")
        return cls(
            doc=data["doc"],
            model=data["model"],
            segment=data["segment"],
            start=data["start"],
            end=data["end"],
            final=data["final"],
            entities=[EntityUpdate.from_dict(entity) for entity in data["entities"]],
            merged=[Merge(merge["from"], merge["into"]) for merge in data["merged"]],
            parked=list(data["parked"]),
            evicted=list(data["evicted"]),
            reason=data.get("reason"),
            epoch=data.get("epoch"),
        )


class EntityTable:
    """Folds one document's updates into its entities."""

    def __init__(self, updates: Iterable[Update] = ()) -> None:
        self.by_id: dict[int, Entity] = {}
        for update in updates:
            self.apply(update)

    def apply(self, update: Update) -> None:
        for change in update.entities:
            entity = self.by_id.get(change.id)
            if entity is None:
                entity = self.by_id[change.id] = Entity(change.id, change.name, change.type, [])
            entity.name, entity.type, entity.speaker = change.name, change.type, change.speaker or entity.speaker
            entity.alias_id = change.alias_id
            entity.mentions += change.mentions
        for source, into in update.merged:
            self.by_id[into].mentions += self.by_id.pop(source).mentions

    def entities(self) -> list[Entity]:
        """Every entity so far, in order of first mention."""
        for entity in self.by_id.values():
            entity.mentions.sort(key=text_order)
        return sorted(self.by_id.values(), key=lambda entity: text_order(entity.mentions[0]))


@dataclass
class Resolution:
    """A whole document's result: the fold of its updates."""

    text: str = field(repr=False)
    updates: list[Update] = field(repr=False)
    entities: list[Entity] = field(init=False)

    def __post_init__(self) -> None:
        self.entities = EntityTable(self.updates).entities()

    def clusters(self) -> list[list[tuple[int, int]]]:
        """The `(start, end)` spans of each entity."""
        return [[(mention.start, mention.end) for mention in entity.mentions] for entity in self.entities]

    @property
    def doc(self) -> str | None:
        return self.updates[0].doc if self.updates else None

    def entities_in(self, start: int = 0, end: int | None = None) -> list[Entity]:
        """The entities with a mention inside `text[start:end]`, in order of appearance there."""
        return self._excerpts.entities_in(start, end)

    def rewrite(
        self,
        start: int = 0,
        end: int | None = None,
        *,
        first_only: bool = False,
        descriptions: bool = False,
        min_confidence: float = DEFAULT_REWRITE_CONFIDENCE,
    ) -> "Rewritten":
        """`text[start:end]` with names in the place of third-person pronouns: a `str` that maps its offsets back.

        `first_only` changes only each entity's first mention in the range, to its full name. `descriptions` also
        replaces the likes of "the company". A mention less sure than `min_confidence` stays.
        """
        return self._excerpts.rewrite(start, end, first_only, descriptions, min_confidence)

    def rows(self) -> list[dict[str, Any]]:
        """A row for each mention in text order, for a data frame."""
        from streamcoref.output.table import rows

        return rows(self)

    def to_html(self) -> str:
        """A page that needs no other file."""
        from streamcoref.output.page import page

        return "".join(page([self]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "v": RESOLUTION_VERSION,
            "id": self.doc,
            "text": self.text,
            "entities": [entity.to_dict() for entity in self.entities],
            "updates": [update.to_dict() for update in self.updates],
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        _check_version(data, RESOLUTION_VERSION, "a result")
        return cls(data["text"], [Update.from_dict(update) for update in data["updates"]])

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict() | {"entities": None},)  # versioned, and without caches

    def _repr_html_(self) -> str:
        from streamcoref.output.page import notebook_frame

        return notebook_frame(self)

    @cached_property
    def _excerpts(self) -> "Excerpts":
        from streamcoref.output.excerpts import Excerpts

        return Excerpts(self.text, self.updates, self.entities)
