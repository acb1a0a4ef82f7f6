"""Scoring corpus documents, whose text and parse give the names for NEC and the heads for head matching."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, takewhile

from streamcoref.corpora.alignment import Place, answer, places
from streamcoref.corpora.document import Document
from streamcoref.errors import InputError
from streamcoref.metrics.overlap import Floats, partition
from streamcoref.metrics.scores import count
from streamcoref.text.lexicon import ROLES
from streamcoref.text.names import PREPOSITIONS, core

MAX_REPEATS = 10  # the reference scorer's limit
_NAME_REACH = 200  # code points of a mention in which its name is looked for
_WORD = re.compile(r"\w+")


def count_document(
    key: Document, response: Document | None, *, scheme: str | None = None, singletons: bool = True, heads: bool = False
) -> Floats:
    """`count` for two documents of any formats. A missing response is an empty one."""
    ours = places(key, scheme)
    theirs, their_heads = answer(key, response, scheme) if response else ([], {})
    if response and (repeats := _repeats(theirs)) > MAX_REPEATS + _repeats(ours):
        raise InputError(
            f"{response.origin}: document {response.id!r} repeats {repeats} mentions; give each mention one entity"
        )
    if heads:
        ours, theirs = (partition(side, singletons=singletons) for side in (ours, theirs))
        twins = _match_heads(key, chain(*ours), chain(*theirs), their_heads)
        theirs = [[twins.get(place, place) for place in entity] for entity in theirs]
    return count(ours, theirs, singletons=singletons, names=proper_names(key, set(chain(*ours, *theirs))))


def _repeats(clusters: Iterable[Iterable[Place]]) -> int:
    mentions = list(chain.from_iterable(clusters))
    return len(mentions) - len(set(mentions))


def _match_heads(
    key: Document, ours: Iterable[Place], theirs: Iterable[Place], their_heads: Mapping[Place, Place]
) -> dict[Place, Place]:
    """The key mention that each response mention stands for, where their spans differ but their heads do not."""
    from scipy.optimize import linear_sum_assignment

    if key.parse is None and not key.heads and key.text:
        raise InputError(f"{key.origin}: head matching needs CoNLL-U with a parse or with heads in Entity")

    def head(place: Place, marked: Mapping[Place, Place]) -> Place:
        if place in marked or not (key.parse and key.tokens):
            return marked.get(place, place)
        start, end = key.tokens.token_span(place[0], place[1])
        return key.tokens.spans[key.head_token(start, end)] if start < end else place

    in_key, in_response = set(ours), set(theirs)
    groups: dict[Place, tuple[list[Place], list[Place]]] = defaultdict(lambda: ([], []))
    for place in sorted(in_key - in_response):
        groups[head(place, key.heads)][0].append(place)
    for place in sorted(in_response - in_key):
        groups[head(place, their_heads)][1].append(place)
    twins: dict[Place, Place] = {}
    for wanted, offered in groups.values():
        if wanted and offered:
            distances = [[abs(one[0] - other[0]) + abs(one[-1] - other[-1]) for other in offered] for one in wanted]
            twins |= {
                offered[column]: wanted[row] for row, column in zip(*linear_sum_assignment(distances), strict=True)
            }
    return twins


def proper_names(document: Document, mentions: Iterable[Place]) -> dict[Place, str]:
    """The name in each mention that is one: the proper nouns that end it, before any preposition or clause.

    Without tags, a proper noun is a capitalised word that the document never writes in lower case.
    """
    if document.proper_nouns is not None and document.tokens:
        proper = set(_WORD.findall(" ".join(document.tokens.words[index] for index in document.proper_nouns)))
    else:
        seen = set(_WORD.findall(document.text))
        proper = {word for word in seen if word[0].isupper() and word.lower() not in seen and word.lower() not in ROLES}
    names = {}
    for place in mentions if proper else ():
        words = _WORD.findall(core(document.text[place[0] : min(place[1], place[0] + _NAME_REACH)]))
        phrase = list(takewhile(lambda word: word not in PREPOSITIONS, words))
        if name := list(takewhile(proper.__contains__, reversed(phrase))):
            names[place] = " ".join(reversed(name))
    return names


def type_counts(key: Document, response: Document, scheme: str | None = None) -> tuple[int, int]:
    """Of the typed key mentions that the response has: how many are in an entity of the right type, and how many."""

    def types(document: Document) -> dict[Place, str | None]:
        name = document.scheme(scheme)
        typed = zip(document.clusters[name], document.types.get(name, ()), strict=False)
        return {span: label for cluster, label in typed for span in cluster}

    found = types(response)
    verdicts = [found[span] == label for span, label in types(key).items() if label and span in found]
    return sum(verdicts), len(verdicts)
