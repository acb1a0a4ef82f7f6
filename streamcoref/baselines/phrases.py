"""What the rule-based linkers know of an English mention: its words, head, number, gender and animacy."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

from streamcoref.results import Mention
from streamcoref.text.lexicon import TITLES, Title, normalize, words
from streamcoref.text.names import PREPOSITIONS, core

if TYPE_CHECKING:
    from streamcoref.mention_table import MentionTable

# (attribute, value) pairs. An attribute that is not there is unknown, and agrees with anything.
Traits = frozenset[tuple[str, str]]

SINGULAR, PLURAL = ("number", "singular"), ("number", "plural")
MALE, FEMALE = ("gender", "male"), ("gender", "female")
ANIMATE, INANIMATE = ("animate", "yes"), ("animate", "no")

_PRONOUNS = {
    "i me my mine myself": (1, {SINGULAR, ANIMATE}),
    "we us our ours ourselves 's": (1, {PLURAL}),
    "you your yours yourself yourselves thou thee thy thine thyself": (2, {ANIMATE}),
    "he him his himself": (3, {SINGULAR, ANIMATE, MALE}),
    "she her hers herself": (3, {SINGULAR, ANIMATE, FEMALE}),
    "it its itself": (3, {SINGULAR, INANIMATE}),
    "they them their theirs themselves": (3, {PLURAL}),
}
PRONOUNS = {word: (person, frozenset(traits)) for row, (person, traits) in _PRONOUNS.items() for word in row.split()}
STOP_WORDS = words("the a an this that these those and s mr mrs ms miss dr") | PREPOSITIONS | frozenset(PRONOUNS)
_INDEFINITE = words("a an another some any no each every many several few other such someone something anyone anything")
_GENDERS = (
    dict.fromkeys(words("man boy gentleman husband son nephew grandfather guy fellow lad"), MALE)
    | dict.fromkeys(words("woman girl wife daughter niece grandmother maid widow mistress"), FEMALE)
    | {word: MALE if title <= Title.MALE else FEMALE for word, title in TITLES.items() if title > Title.NEUTRAL}
)
_PLURAL_NOUN = re.compile(r"\w+[^sui]s|\w*(people|children)|(wo|gentle)?men|police|these|those")
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Phrase:
    """`person` is 1, 2 or 3 for a personal pronoun and otherwise 0. Words are in lower case."""

    mention: Mention
    type: str
    sentence: int
    speaker: int
    words: tuple[str, ...]
    up_to_head: tuple[str, ...]
    person: int
    traits: Traits

    @property
    def head(self) -> str:
        return self.up_to_head[-1]

    @property
    def is_name(self) -> bool:
        return self.mention.kind == "name"

    @property
    def has_content(self) -> bool:
        return not self.person and self.head not in STOP_WORDS

    @property
    def is_indefinite(self) -> bool:
        bare_plural = PLURAL in self.traits and len(self.words) == 1 and not self.is_name
        return bare_plural or self.words[0] in _INDEFINITE

    def contains(self, other: "Phrase") -> bool:
        return self.mention.start <= other.mention.start and other.mention.end <= self.mention.end


def describe(table: "MentionTable") -> list[Phrase]:
    return list(map(phrase, table.mentions, table.types, table.sentences.tolist(), table.speakers.tolist()))


def phrase(mention: Mention, type: str, sentence: int, speaker: int) -> Phrase:
    text = normalize(mention.text).lower()
    if text in PRONOUNS:
        return Phrase(mention, type, sentence, speaker, (text,), (text,), *PRONOUNS[text])
    all_words = tuple(_WORD.findall(re.sub(r"'s$", "", text))) or (text,)
    # With no parse, the head is the last word before a preposition, a clause or an apposition.
    front = tuple(takewhile(lambda word: word not in PREPOSITIONS, _WORD.findall(core(text)))) or all_words
    plural = "and" in front or (mention.kind != "name" and bool(_PLURAL_NOUN.fullmatch(front[-1])))
    traits = {PLURAL if plural else SINGULAR}
    if type == "organization" and not plural:
        traits.add(PLURAL)  # "the band … they"
    if type != "animal":
        traits.add(ANIMATE if type == "person" else INANIMATE)
    if gender := _GENDERS.get(front[-1]) or (_GENDERS.get(front[0]) if mention.kind == "name" else None):
        traits.add(gender)
    return Phrase(mention, type, sentence, speaker, all_words, front, 0, frozenset(traits))
