"""The multi-pass sieve (Raghunathan et al. 2010, Lee et al. 2013): precise rules first, each over whole entities."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import groupby, takewhile

from streamcoref.baselines.entities import Entities, Entity
from streamcoref.baselines.phrases import PLURAL, STOP_WORDS, Phrase

PRONOUN_REACH = 3  # sentences
_COPULA = re.compile(r"\s+(is|are|was|were|am)\s+|['’](s|re|m)\s+")
_APPOSITION = re.compile(r",\s+|\s*\(")
_LIST_GOES_ON = re.compile(r",?\s+(and|or)\s")

# Whether a mention, with its entity, may take an antecedent, with its entity.
Test = Callable[[Phrase, Entity, Phrase, Entity], bool]


def _new_words(phrase: Phrase, entity: Entity, antecedent: Phrase, known: Entity) -> bool:
    return not entity.words <= known.words


def _new_modifiers(phrase: Phrase, entity: Entity, antecedent: Phrase, known: Entity) -> bool:
    return not set(phrase.up_to_head) - STOP_WORDS <= set(antecedent.words)


def _other_name(phrase: Phrase, entity: Entity, antecedent: Phrase, known: Entity) -> bool:
    """Names with one head differ if each has a word that the other lacks, or the later has a new number."""
    ours, theirs = set(phrase.up_to_head) - STOP_WORDS, set(antecedent.up_to_head) - STOP_WORDS
    new_number = any(word.isdigit() for word in set(phrase.words) - set(antecedent.words))
    return not (phrase.is_name and antecedent.is_name) or new_number or bool(ours - theirs and theirs - ours)


def _other_type(phrase: Phrase, entity: Entity, antecedent: Phrase, known: Entity) -> bool:
    return not (phrase.is_name and antecedent.is_name and phrase.type == antecedent.type)


def _initials(phrase: Phrase) -> list[str]:
    capitals = "".join(word[0] for word in phrase.mention.text.split() if word[0].isupper() and word != "The")
    return [capitals.lower()] if phrase.is_name and len(capitals) > 1 else []


def link_without_third_person(entities: Entities, text: str, *, predication: bool) -> None:
    """Every pass but the last. `predication` links appositions and copulas, which only some schemes do."""
    _link_speakers(entities)
    _match(entities, lambda phrase: phrase.words, skip_indefinite=False)
    _match(entities, lambda phrase: phrase.words, lambda antecedent: [antecedent.up_to_head])
    if predication:
        _link_predication(entities, text)
    _match(entities, lambda phrase: phrase.head if phrase.mention.text.isupper() else None, _initials)
    for objections in ([_new_words, _new_modifiers], [_new_words], [_new_modifiers], [_other_name]):
        _match(entities, lambda phrase: phrase.head, objections=objections)
    _match(entities, lambda phrase: phrase.head, lambda antecedent: antecedent.up_to_head, [_other_type, _new_words])


def _link_speakers(entities: Entities) -> None:
    """One speaker's "I" is one entity, and so are their "we" and their "you"."""
    first: dict[tuple[int, int, bool], int] = {}
    for number, phrase in enumerate(entities.phrases):
        if phrase.person in (1, 2):
            entities.merge(number, first.setdefault((phrase.speaker, phrase.person, PLURAL in phrase.traits), number))


def _match(
    entities: Entities,
    sought: Callable[[Phrase], Hashable],
    offered: Callable[[Phrase], Iterable[Hashable]] | None = None,
    objections: Iterable[Test] = (),
    *,
    skip_indefinite: bool = True,
) -> None:
    """One pass: each entity's first mention takes the nearest mention that offers what it seeks, with no objection."""
    earlier: dict[Hashable, list[int]] = defaultdict(list)
    for number, phrase in enumerate(entities.phrases):
        if not phrase.has_content:
            continue
        entity = entities.of[number]
        if entity.first == number and not (skip_indefinite and phrase.is_indefinite):
            for candidate in reversed(earlier[sought(phrase)]):
                antecedent, known = entities.phrases[candidate], entities.of[candidate]
                if antecedent.contains(phrase) or any(test(phrase, entity, antecedent, known) for test in objections):
                    continue
                if antecedent.words == phrase.words or entity.agrees_with(known):
                    entities.merge(number, candidate)
                    break
        for offer in offered(phrase) if offered else [sought(phrase)]:
            earlier[offer].append(number)


def _link_predication(entities: Entities, text: str) -> None:
    outermost_from: dict[int, int] = {}
    for number, phrase in enumerate(entities.phrases):
        outermost_from.setdefault(phrase.mention.start, number)
    ends = set()
    for number, phrase in enumerate(entities.phrases):
        if phrase.mention.end in ends:  # only the outermost mention that ends here is the subject
            continue
        ends.add(phrase.mention.end)
        gap = _COPULA.match(text, phrase.mention.end) or _APPOSITION.match(text, phrase.mention.end)
        if not gap or gap.end() not in outermost_from:
            continue
        following = outermost_from[gap.end()]
        other = entities.phrases[following]
        apposed = phrase.is_name != other.is_name and phrase.type == other.type and phrase.has_content
        fits = gap.re is _COPULA or (apposed and not _LIST_GOES_ON.match(text, other.mention.end))
        if fits and other.has_content and entities.of[number].agrees_with(entities.of[following]):
            entities.merge(number, following)


def link_third_person(entities: Entities) -> None:
    """The last pass: a pronoun takes the first mention that agrees with it."""
    for number, phrase in enumerate(entities.phrases):
        if phrase.person == 3:
            for candidate in _candidates(entities.phrases, number):
                if entities.may_be_antecedent(candidate, number) and not entities.phrases[candidate].contains(phrase):
                    entities.merge(number, candidate)
                    break


def _candidates(phrases: list[Phrase], pronoun: int) -> Iterator[int]:
    """The nearest sentence first, and each from left to right, which favours subjects."""
    oldest = phrases[pronoun].sentence - PRONOUN_REACH
    recent = takewhile(lambda number: phrases[number].sentence >= oldest, range(pronoun - 1, -1, -1))
    for _, sentence in groupby(recent, lambda number: phrases[number].sentence):
        yield from reversed(list(sentence))
