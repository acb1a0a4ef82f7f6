"""Targets for the heads that describe a mention. Apart from types, they follow from spelling and from pronouns."""

import re
from itertools import takewhile
from typing import NamedTuple

from streamcoref.corpora.document import Document, Span
from streamcoref.results import TYPES
from streamcoref.text.lexicon import ROLES, Role, normalize, words
from streamcoref.text.names import PREPOSITIONS, core

UNKNOWN = -1
_HE_OR_SHE, _IT = words("او وی"), words("it its آن")
_WORD = re.compile(r"\w+")
_MID_SENTENCE_WORD = re.compile(r"(?<=[a-z,;] )\w+")
_SENTENCE_OPENING = re.compile(r"(?:^|[.!?:\n\"“‘'(—-])\W*$")


class Traits(NamedTuple):
    type: int = UNKNOWN
    name: int = UNKNOWN
    female: int = UNKNOWN
    person: int = UNKNOWN


def trait_labels(document: Document) -> dict[Span, Traits]:
    text = document.text
    mid_sentence = set(_MID_SENTENCE_WORD.findall(text))
    labels: dict[Span, Traits] = {}
    for scheme in sorted(document.clusters, key=lambda scheme: scheme in document.types):  # typed labels win
        clusters = document.clusters[scheme]
        for cluster, entity_type in zip(clusters, document.types.get(scheme) or [None] * len(clusters), strict=True):
            strings = {normalize(text[start:end]).lower() for start, end in cluster}
            roles = {ROLES.get(string) for string in strings}
            genders = roles & {Role.MASCULINE, Role.FEMININE}
            female = int(Role.FEMININE in genders) if len(genders) == 1 else UNKNOWN
            human, thing = bool(genders or Role.FIRST_PERSON in roles or strings & _HE_OR_SHE), bool(strings & _IT)
            person = int(human) if human != thing and not document.types else UNKNOWN
            type_code = TYPES.index(entity_type) if entity_type in TYPES else UNKNOWN
            for start, end in cluster:
                labels[start, end] = Traits(type_code, _is_name(text, start, end, mid_sentence), female, person)
    return labels


def _is_name(text: str, start: int, end: int, mid_sentence: set[str]) -> int:
    """Whether the head word is capitalised, where its place in the sentence does not explain that."""
    phrase = list(takewhile(lambda word: word not in PREPOSITIONS, _WORD.findall(core(text[start:end]))))
    if not phrase or phrase[-1].lower() == phrase[-1].upper():
        return UNKNOWN if phrase and phrase[-1].isalpha() else 0
    head = phrase[-1]
    if head.lower() in ROLES and len(phrase) == 1:
        return int(head in ("US", "IT") and head in mid_sentence)
    if head[0].islower():
        return 0
    opens_sentence = len(phrase) == 1 and _SENTENCE_OPENING.search(text[max(start - 4, 0) : start])
    if not opens_sentence or head in mid_sentence:
        return 1
    return 0 if head.lower() in mid_sentence else UNKNOWN
