"""Puts names in the place of pronouns, a segment at a time and in constant memory."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from streamcoref.output import english
from streamcoref.output.edits import Edit, Rewritten, splice
from streamcoref.output.english import Label
from streamcoref.output.verbatim import VerbatimFinder
from streamcoref.results import DEFAULT_REWRITE_CONFIDENCE, EntityUpdate, Mention, Update, text_order
from streamcoref.text.names import core

_MAX_DESCRIPTION_WORDS = 6
_NEAR = 60  # characters on each side of a mention that its grammar depends on
_HISTORY = 8192  # characters kept, since a first mention is reported only with the second
_CHANGE_OF_VOICE = re.compile(r"[\"“”‘]|(?<!\w)'|\n\s*\n|\n[^\n:]{1,40}:")
_PLAIN_DESCRIPTION = re.compile(r"(the|this|that)(\s+[a-z-]+){1,2}(\s?['’]s?)?", re.IGNORECASE)
_SAYS_WHAT_IT_IS = re.compile(r"(\w[,(—]\s*|(\b(is|was|are|were|be|been|as|became|becomes?|remains)|['’]s)\s+)\Z")


@dataclass(slots=True)
class _Known:
    """An entity that may be mentioned again."""

    name: str
    source: Mention | None  # the mention that the name is from
    certainty: float  # of the weakest link between the last mention that said the name and the latest mention
    listed: bool  # whether the name is from a table of aliases
    label: Label | None = None
    settled: bool = False


class Rewriter:
    """Rewrites one document. `feed` it the text, and then `apply` each update about that text."""

    def __init__(self, *, descriptions: bool = False, min_confidence: float = DEFAULT_REWRITE_CONFIDENCE) -> None:
        self._descriptions, self._min_confidence = descriptions, min_confidence
        self._unread = ""
        self._read = 0
        self._text = ""  # the current segment, after some history
        self._offset = 0  # of `_text` in the document
        self._apostrophe = "'"
        self._verbatim = VerbatimFinder()
        self._known: dict[int, _Known] = {}
        self._recent: deque[Edit] = deque(maxlen=256)
        # This segment's mentions that could change, each with its entity and how surely it bears that one's name.
        self._pending: dict[Mention, tuple[int, float]] = {}

    def feed(self, text: str) -> None:
        self._unread, self._read = self._unread[self._read :] + text, 0

    def apply(self, update: Update) -> Rewritten:
        """The update's segment, rewritten."""
        edits = self.edits(update)
        return splice(self._slice(update.start, update.end), edits, update.start)

    def edits(self, update: Update, every_mention: bool = False) -> list[Edit]:
        """The changes to the update's segment in text order; one may lie inside another.

        With `every_mention`, a short name also gets its full form, and a mention that is the name gets itself.
        """
        segment = self._advance(update)
        verbatim = self._verbatim.mask(segment)
        if style := re.search(r"[^\W\d](['’])[^\W\d]", segment):
            self._apostrophe = style[1]
        self._pending = {
            mention: (entity.id, certainty)
            for entity in update.entities
            for mention, certainty in self._follow(entity, update.end)
            if mention.start >= update.start
            and 1 not in verbatim[mention.start - update.start : mention.end - update.start]
        }
        for entity in update.entities:
            self._label(entity.id)
        found = (self._edit(mention, every_mention) for mention in sorted(self._pending, key=text_order))
        edits = [edit for edit in found if edit]
        self._recent += edits
        for gone in (*(merge.source for merge in update.merged), *update.evicted):
            self._known.pop(gone, None)
        return edits

    def _advance(self, update: Update) -> str:
        segment = self._unread[self._read : self._read + update.end - update.start]
        self._read += len(segment)
        history = self._text[-_HISTORY:]
        self._text, self._offset = history + segment, update.start - len(history)
        return segment

    def _slice(self, start: int, end: int) -> str:
        return self._text[max(start - self._offset, 0) : max(end - self._offset, 0)]

    def _follow(self, entity: EntityUpdate, end: int) -> Iterator[tuple[Mention, float]]:
        """Each mention with its certainty: a sure "she" after an unsure one is no surer of the name."""
        known = self._known.get(entity.id)
        if known is None or known.name != entity.name:
            source = name_source(entity)
            certainty = min(known.certainty if known else 1, source.confidence if source else 1)
            known = self._known[entity.id] = _Known(entity.name, source, certainty, entity.alias_id is not None)
        full = english.content_words(known.name)
        for mention in sorted({mention for mention in entity.mentions if mention.start < end}, key=text_order):
            said = None if mention.kind == "pronoun" else english.content_words(core(mention.text))
            if mention == known.source or said == full:
                known.certainty = 1
            elif said and said < full:
                known.certainty = mention.confidence
            elif mention.kind == "name" and not (known.listed or english.names_agree(core(mention.text), known.name)):
                known.certainty = 0  # two people in one entity: what follows is likely about the other
            else:
                known.certainty = min(known.certainty, mention.confidence)
            yield mention, known.certainty

    def _label(self, entity: int) -> Label | None:
        known = self._known[entity]
        if not known.settled:
            known.settled = True  # first, so that two names that hold each other's pronouns come to an end
            known.label = self._make_label(known)
        return known.label

    def _make_label(self, known: _Known) -> Label | None:
        name, source = known.name, known.source
        if source and source.kind == "pronoun":
            return None
        proper = known.listed or bool(source and source.kind == "name") or english.looks_like_a_name(name)
        opens_sentence = not source or english.opens_sentence(self._slice(source.start - _NEAR, source.start))
        if proper and source and source.text.lower().split()[: len(name.split()) + 1] == ["the", *name.lower().split()]:
            name = f"the {name}"  # a person's name comes without its article, which "the Bennets" need
        if not proper and _has_word(name, english.THIRD_PERSON):
            if source is None:
                return None
            name = self._with_pronouns_resolved(name, source)
            if _has_word(name, english.THIRD_PERSON):
                return None
        if not proper and len(name.split()) > _MAX_DESCRIPTION_WORDS:
            return None
        if not proper and source and english.cut_short(known.name, " ".join(source.text.split())):
            return None
        return english.label_for(name, proper, opens_sentence)

    def _with_pronouns_resolved(self, name: str, source: Mention) -> str:
        """Turns "his sister" into "Tom's sister"."""
        match = re.search(r"\s+".join(map(re.escape, name.split())), source.text)
        assert match
        start, end = source.start + match.start(), source.start + match.end()
        inside = [
            self._edit(inner) for inner in self._pending if start <= inner.start < end and inner.kind == "pronoun"
        ]
        edits = sorted(edit for edit in (*self._recent, *inside) if edit and start <= edit.start and edit.end <= end)
        return " ".join(splice(match[0], edits, start).split())

    def _edit(self, mention: Mention, every_mention: bool = False) -> Edit | None:
        entity, certainty = self._pending[mention]
        sure = certainty >= self._min_confidence
        label = self._label(entity)
        if label is None:
            return None
        before, after = self._slice(mention.start - _NEAR, mention.start), self._slice(mention.end, mention.end + _NEAR)
        if mention.text.lower() not in english.THIRD_PERSON:
            text = self._noun_phrase(mention, label, before, after, every_mention, sure)
            return Edit(mention.start, mention.end, text, entity) if text else None
        if not sure or not self._can_be_said_at(self._known[entity], mention):
            return None
        found = english.in_place_of(mention.text, label, before, after, self._apostrophe)
        return Edit(mention.start, mention.end + found[1], found[0], entity) if found else None

    def _can_be_said_at(self, known: _Known, mention: Mention) -> bool:
        """Not inside the description itself, nor "my brother" where someone else may be speaking."""
        source = known.source
        if source and source.start <= mention.start < source.start + len(known.name):
            return False
        if not _has_word(known.name, english.SPEAKER_PRONOUNS) or (known.label and known.label.proper):
            return True
        if source is None or source.start < self._offset:
            return False
        return not _CHANGE_OF_VOICE.search(self._slice(*sorted((source.start, mention.start))))

    def _noun_phrase(
        self, mention: Mention, label: Label, before: str, after: str, every_mention: bool, sure: bool
    ) -> str | None:
        said = english.POSSESSIVE_ENDING.sub("", mention.text)
        words, full = english.WORD.findall(said.lower()), english.WORD.findall(label.text.lower())
        if every_mention and mention.kind != "pronoun" and (not label.proper or set(full) - {"the"} <= set(words)):
            return mention.text
        if not label.proper:
            return None
        if mention.kind == "name":
            short = set(words) - {"the"} < set(full) or said == english.initials(label.text)
            listed = self._known[self._pending[mention][0]].listed
            beside = re.findall(r"\w+(?=\.?\s+\Z)", before) + re.findall(r"\A\s+(\w+)", after)
            cut = any(word[0].isupper() and word.lower() in full for word in beside)  # the rest of the name is there
            if cut or not (every_mention and sure and (short or listed)):
                return None
        elif not (
            (self._descriptions or every_mention)
            and sure
            and _PLAIN_DESCRIPTION.fullmatch(mention.text)
            and not _SAYS_WHAT_IT_IS.search(before)  # "Acme, the company", "Acme is the company"
            and not re.match(r",?\s+[A-Z]", after)  # "the company Acme"
        ):
            return None
        text = label.text if said == mention.text else label.possessive(self._apostrophe)
        if re.search(r"\bthe\s+\Z", before, re.IGNORECASE):
            text = re.sub(r"^[Tt]he ", "", text)
        return english.capitalised(text) if said[0].isupper() and english.opens_sentence(before) else text


def name_source(entity: EntityUpdate) -> Mention | None:
    """The newly reported mention that the entity's name was taken from."""
    sources = [mention for mention in entity.mentions if entity.name in " ".join(mention.text.split())]
    return min(sources, key=lambda mention: mention.kind != "name", default=None)


def _has_word(text: str, words: frozenset[str]) -> bool:
    return any(word.lower() in words for word in english.WORD.findall(text) if word == "I" or not word.isupper())
