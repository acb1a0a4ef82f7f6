"""Turns the core's decisions into updates. Holds the text side of the memory: names, and mentions not yet reported."""

import re
from dataclasses import dataclass
from typing import Any

from streamcoref.memory.tables import DOUBTED, PREVAILING, VOUCHED, Decisions
from streamcoref.model.reader import Mentions
from streamcoref.results import KINDS, TYPES, EntityUpdate, Mention, Merge, Update, text_order
from streamcoref.text.aliases import Aliases
from streamcoref.text.names import LEAST_RANK, display_name, shorten

MAX_SPEAKERS = 32
_COMMON_NOUN = re.compile(r"(?:[Tt]he\s+)?[a-z]+")


@dataclass(slots=True)
class Record:
    """Either an entity's name, or its only mention, which waits for a second one."""

    rank: int = -1
    name: str = ""
    waiting: Mention | None = None

    def consider(self, mention: Mention, trust: int, person: bool) -> None:
        kind = "nominal" if mention.kind == "name" and trust == DOUBTED else mention.kind
        if kind == "name" or self.rank < LEAST_RANK[kind]:
            rank, name = display_name(mention.text, kind, person)
            another = rank < self.rank - 1 or name.lower() not in self.name.lower()
            if rank > self.rank or (trust == PREVAILING and another):
                self.rank, self.name = rank, name


def list_mentions(found: Mentions, confidences: list[float]) -> list[Mention]:
    segment = found.segment
    spans = segment.supplied
    if spans is None:
        text, base = segment.text, segment.start
        starts, ends = segment.tokens["start"][found.spans[:, 0]], segment.tokens["end"][found.spans[:, 1]]
        spans = [(base + a, base + b, text[a:b]) for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
    kinds = found.traces["kind"].tolist()
    return [Mention(*span, KINDS[kind], sure) for span, kind, sure in zip(spans, kinds, confidences, strict=True)]


class Ledger:
    def __init__(self, singletons: bool, aliases: tuple[Aliases, ...]) -> None:
        self.singletons, self.aliases = singletons, aliases
        self.records: dict[int, Record] = {}
        self.speakers: dict[int, str] = {}  # the latest last

    def mark_aliases(self, found: Mentions) -> None:
        """Tell the core which mentions the tables list. A lone lower-case noun is not taken for a name."""
        for at, mention in enumerate(list_mentions(found, [0.0] * len(found.spans))):
            if mention.kind == "name" or (mention.kind == "nominal" and not _COMMON_NOUN.fullmatch(mention.text)):
                found.clues["alias"][at] = next(filter(None, (table.find(mention.text) for table in self.aliases)), 0)

    def report(self, found: Mentions, decisions: Decisions, update: Update) -> None:
        fresh: dict[int, list[Mention]] = {}
        confidences = decisions.confidences.astype(float).round(3).tolist()
        listed = list_mentions(found, confidences)
        for entity, mention in zip(decisions.entities.tolist(), listed, strict=True):
            fresh.setdefault(entity, []).append(mention)
        trusts = dict(zip(listed, decisions.trusts.tolist(), strict=True))
        speakers = found.segment.speakers
        if speakers:
            older = [(key, label) for key, label in self.speakers.items() if key not in speakers]
            self.speakers = dict([*older, *speakers.items()][-MAX_SPEAKERS:])
        absorbed = self._merge(decisions.merged, fresh, update)

        for entity, count, type_code, speaker, alias, recalled in decisions.touched:
            mentions = fresh[entity]
            record = self.records.get(entity)
            if count == 1 and not self.singletons:
                self.records[entity] = Record(waiting=mentions[0])
                continue
            status = "new" if record is None or record.waiting else "recalled" if recalled else "updated"
            if record is None:
                record = self.records[entity] = Record()
            elif record.waiting:
                mentions.insert(0, record.waiting)
                trusts[record.waiting] = VOUCHED
                record.waiting = None
            for old in absorbed.get(entity, ()):
                mentions.sort(key=text_order)
                if old.rank > record.rank:
                    record.rank, record.name = old.rank, old.name
            entity_type = TYPES[type_code] if type_code < len(TYPES) else None
            for mention in mentions:
                record.consider(mention, trusts.get(mention, DOUBTED), entity_type == "person")
            label = speakers.get(speaker) or self.speakers.get(speaker)
            if label and record.rank < LEAST_RANK["name"]:
                record.rank, record.name = LEAST_RANK["name"] + 1, shorten(label)
            entry = next(filter(None, (table.describe(alias) for table in self.aliases)), None) if alias else None
            name, alias_id = entry or (record.name, None)
            update.entities.append(EntityUpdate(entity, status, name, entity_type, count, mentions, label, alias_id))

        update.parked = [entity for entity in decisions.parked if not self.records[entity].waiting]
        update.evicted = [entity for entity in decisions.evicted if not self.records.pop(entity).waiting]

    def _merge(
        self, merged: list[tuple[int, int]], fresh: dict[int, list[Mention]], update: Update
    ) -> dict[int, list[Record]]:
        """The records that each survivor takes over. One that was never reported leaves only its mention."""
        absorbed: dict[int, list[Record]] = {}
        for source, into in merged:
            if old := self.records.pop(source, None):
                absorbed.setdefault(into, []).append(old)
                if old.waiting:
                    fresh[into].append(old.waiting)
                else:
                    update.merged.append(Merge(source, into))
        return absorbed

    def dump(self, ids: list[int]) -> list[Any]:
        """The records in the order of the core's table."""
        records = (self.records[entity] for entity in ids)
        return [[_pack(record) for record in records], list(self.speakers.items())]

    def load(self, ids: list[int], state: list[Any]) -> None:
        records, speakers = state
        self.records = {entity: _unpack(*record) for entity, record in zip(ids, records, strict=True)}
        self.speakers = dict(speakers)


def _pack(record: Record) -> list[Any]:
    if record.waiting is None:
        return [record.name, record.rank]
    start, _, text, kind, confidence = record.waiting
    return [text, KINDS.index(kind), start, round(confidence * 1000)]


def _unpack(text: str, code: int, start: int | None = None, confidence: int = 0) -> Record:
    if start is None:
        return Record(code, text)
    return Record(waiting=Mention(start, start + len(text), text, KINDS[code], confidence / 1000))
