"""What a resolver returns: updates for each segment, and their fold into whole entities."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

UPDATE_VERSION = 1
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


def text_order(mention: Mention) -> tuple[int, int]:
    """Sort key: by start, and an outer mention before those inside it."""
    return mention.start, -mention.end


def _present(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}


@dataclass(slots=True)
class Entity:
    """Someone or something, with its mentions in text order."""

    id: int
    name: str
    type: str | None
    mentions: list[Mention]
    speaker: str | None = None

    def to_dict(self) -> dict[str, Any]:
        mentions = [mention.to_dict() for mention in self.mentions]
        return {"id": self.id, "name": self.name, "type": self.type, "mentions": mentions} | _present(
            speaker=self.speaker
        )

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        mentions = [Mention.from_dict(mention) for mention in data["mentions"]]
        return cls(data["id"], data["name"], data["type"], mentions, data.get("speaker"))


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

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "status": self.status,
            "name": self.name,
            "type": self.type,
            "count": self.count,
            "mentions": [mention.to_dict() for mention in self.mentions],
        } | _present(speaker=self.speaker)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        mentions = [Mention.from_dict(mention) for mention in data["mentions"]]
        return cls(data["id"], data["status"], data["name"], data["type"], data["count"], mentions, data.get("speaker"))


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
        return cls(
            *(data[key] for key in ("doc", "model", "segment", "start", "end", "final")),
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
