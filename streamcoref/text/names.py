"""Names as people write them: what to match them by, and what to call an entity."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from streamcoref.text.lexicon import FORMAL_NAMES, TITLES, Title, digest, normalize, words
from streamcoref.text.persian import is_persian, personal_name, split_words, without_apposition

NameKey = tuple[int, int, int, int, int, bool]

MAX_NAME_BYTES = 64
LEAST_RANK = {"pronoun": 0, "nominal": 1, "name": 2}
STEM_LETTERS = 4  # "Eliza" and "Elizabeth", "Phil" and "Philip"

_OFFICE = (
    r"(?i:(?:co-?|vice-?)?(?:chair\w*|president|chief|director|founder|head|manag\w+|editor|executive|officer|owner"
    r"|partner|professor|secretary|minister|senior|general|treasurer|counsel|leader|member|author|publisher|dean)\b)"
)
# "Ada, Charles and Mary" is a list, and "John Smith, Chairman and CEO" is not.
_LISTED_WORD = rf"\s(?!{_OFFICE})[A-Z][a-z][\w.'’-]*"
_LIST_GOES_ON = rf"\s(?:and|or)\s|(?:{_LISTED_WORD},?)+\s(?:and|or|&)(?:{_LISTED_WORD})+$"
_MAY_BE_LIST = re.compile(r",\s(?!wh[oi]).*\s(?:and|or|&)\s")
_ASIDE = re.compile(rf",(?!{_LIST_GOES_ON})\s|\s?[(\[;:—]|--|\s[-–]\s|\s(?:who|whom|whose|which|that|where|when)\s")
# "A tall, thin man" goes on after its commas, and "the company, a maker of tools" does not.
_ADJECTIVES = re.compile(
    r"(?:[Aa]n?|[Tt]h(?:e|is|at)|[Hh](?:is|er)|[Mm]y)(?: very)?"
    r"(?: [a-z-]+,(?! (?:an?|the|his|her|my|one|wh\w+|\w+(?:ing|ed|ly)|with|in|of|at|on|as|now)\b)(?= [a-z]))+"
)
_POSSESSIVE = re.compile(r"(?<=\w)(?:\s?['’][sS]|(?<=s)['’])$")
_GENERATION = re.compile(r"\b[js]r\b")
_SEAT = re.compile(r" of ([A-Z]\w+)")
_PARTICIPLE = re.compile(r"-[a-z]+ed$")  # "Red-haired"
_WORD = re.compile(r"[^\W_]+(?:[-'’][^\W_]+)*|[&@]")
PREPOSITIONS = words("of in at from with on for to by about as than into over under between without")
_PARTICLES = words("de del della di da du van von der den la le al el bin ibn")
_EPITHETS = words("the a an this that my our your poor dear dearest little old young good sweet late oh o")
_SUFFIXES = words("jr sr esq")


def core(text: str) -> str:
    """A mention without its relative clause, apposition or possessive ending, on one line."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if is_persian(text):
        return without_apposition(text)
    adjectives = _ADJECTIVES.match(text)
    aside = _ASIDE.search(text, adjectives.end() if adjectives else 1)
    text = text[: aside.start()] if aside else text
    return _POSSESSIVE.sub("", text)


def restates(outer: str, inner: str) -> bool:
    """Whether a phrase is only the name that it starts or ends with, and an aside or an epithet: "poor Jane"."""
    outer, inner = (" ".join(text.split()) for text in (outer, inner))
    if not inner.rpartition(" ")[2][:1].isupper():
        return False
    if outer.startswith(inner):
        return bool(_ASIDE.match(outer, len(inner))) and not _MAY_BE_LIST.match(outer, len(inner))
    return inner[0].isupper() and _EPITHETS.issuperset(outer.removesuffix(inner).lower().split())


def _personal_name(text: str) -> list[re.Match[str]]:
    """The titles and names of one person that end the phrase, if it has that form."""
    found = []
    for word in _WORD.finditer(text):
        if word[0] in PREPOSITIONS:
            break
        if word[0].lower() in ("and", "&", "@") or any(map(str.isdigit, word[0])):
            return []
        if word[0].lower() not in _SUFFIXES:
            found.append(word)
    cased = any(word[0][0].isupper() for word in found)
    while cased and not found[-1][0][0].isupper():
        found.pop()
    name: list[re.Match[str]] = []
    for word in reversed(found):
        folded = word[0].lower()
        if name and (
            (folded in _EPITHETS and not text.startswith(".", word.end()))
            or _PARTICIPLE.search(word[0])
            or _POSSESSIVE.search(folded)
        ):
            break
        gap = text[word.end() : name[0].start()].strip() if name else ""
        if gap and not (gap == "." and (len(folded) == 1 or folded in TITLES)):
            break
        titled = len(name) > 1 and name[0][0].lower() in TITLES
        if folded not in TITLES and (titled or (cased and word[0].islower() and folded not in _PARTICLES)):
            break
        name.insert(0, word)
    return [] if len(name) == 1 and name[0][0].lower() in TITLES else name


def plain_name(text: str) -> str:
    """Lower-cased words, without punctuation, a leading "the" or a possessive ending. Persian ones are joined."""
    if not text.isascii() and is_persian(text):
        return "".join(split_words(text))
    text = normalize(text)
    found = _WORD.findall((_POSSESSIVE.sub("", text) if "'" in text else text).lower())
    return " ".join(found[1:] if found[:1] == ["the"] else found)


def spellings(text: str) -> Iterator[str]:
    """What a list of names might have for this mention: all of it, its core, or the person's name that ends it."""
    yield plain_name(text)
    if (short := core(text)) != text:
        yield plain_name(short)
    if is_persian(short):
        if len(parts := personal_name(short)[1]) > 1:
            yield "".join(parts)
        return
    name = [word[0] for word in _personal_name(normalize(short))]
    while name:
        yield plain_name(" ".join(name))
        name = name[1:] if len(name) > 2 and name[0].lower() in TITLES else []


def _whole_key(text: str) -> NameKey:
    key = digest(plain_name(text))
    return key, key, 0, 0, Title.NONE, False


def _stem(letters: str) -> int:
    return digest(letters) % 0xFFFF + 1


def _persian_key(text: str, person: bool) -> NameKey:
    """All zero for a description. A long name often goes by its last two parts, so the others are its mark."""
    title, names = personal_name(core(text))
    if not (person or (names and title in (Title.MISTER, Title.FEMALE))):
        return _whole_key(text)
    if not names:
        return 0, 0, 0, 0, Title.NONE, False
    first, last = names[-2:][0], names[-1]
    return digest(first), digest(last), digest("".join(names[:-2])) if names[2:] else 0, _stem(first), title, True


@lru_cache(2048)
def name_key(text: str, person: bool) -> NameKey:
    """The fields of a Name in ext/records.pxd, and whether it is one person's. Other names match only whole."""
    text = normalize(text)
    if is_persian(text):
        return _persian_key(text, person)
    short = core(text)
    parts = [word[0].lower() for word in _personal_name(short)]
    titles = [TITLES[part] for part in parts[:-1] if part in TITLES]
    if not parts or not (person or (titles and max(titles) > Title.NEUTRAL)):
        return _whole_key(text)
    names = [part for part in parts[:-1] if part not in TITLES and part not in _PARTICLES and len(part) > 1]
    first = names[0] if names else parts[-1]
    marks = [part for part in parts[:-1] if len(part) == 1] + _GENERATION.findall(text.lower())
    marks += [] if names else _SEAT.findall(short)
    mark = digest(" ".join(marks)) if marks else 0
    stem = _stem(FORMAL_NAMES.get(first, first)[:STEM_LETTERS])
    return digest(first), digest(parts[-1]), mark, stem, max(titles, default=Title.NONE), True


def shorten(text: str) -> str:
    """At most MAX_NAME_BYTES, cut before a preposition or else between words."""
    if len(text.encode()) <= MAX_NAME_BYTES:
        return text
    cut = text.encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    kept = cut.split(" ")[:-1] or [cut]
    ends = [at for at, word in enumerate(kept) if at and word in PREPOSITIONS]
    return " ".join(kept[: ends[-1]] if ends else kept)


@lru_cache(2048)
def display_name(text: str, kind: str, person: bool) -> tuple[int, str]:
    """How good a name this mention makes for its entity, and that name."""
    text = core(text)
    if kind != "name":
        return LEAST_RANK[kind], shorten(text)
    first, last, mark, _, _, personal = name_key(text, person)
    name = _personal_name(text) if personal and not is_persian(text) else []
    if name and not text.islower():
        text = text[name[0].start() : len(text) if mark else name[-1].end()]
    full = first != last if personal else " " in text and text.split()[0].lower() not in _EPITHETS
    return LEAST_RANK[kind] + 2 * full + (not text.isupper()), shorten(text)
