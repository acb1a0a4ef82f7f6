"""Three classic resolvers of third-person pronouns, on dependency trees. Each lists candidates, best first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from streamcoref.baselines.entities import Entities, Entity
from streamcoref.baselines.syntax import Syntax
from streamcoref.corpora import Document

REACH = 10  # sentences

Search = Callable[[Syntax, Entities, int], Iterable[int]]


def resolve(search: Search, entities: Entities, document: Document) -> None:
    """Links each referring pronoun to its first candidate that agreement and binding allow."""
    if not entities.phrases:
        return
    syntax = Syntax(document, entities.phrases)
    for pronoun, phrase in enumerate(entities.phrases):
        if phrase.person == 3 and syntax.role(syntax.head[pronoun]) != "expl":
            for candidate in search(syntax, entities, pronoun):
                unresolved = candidate >= pronoun and entities.phrases[candidate].person
                if (
                    not unresolved
                    and entities.may_be_antecedent(candidate, pronoun)
                    and syntax.binding_allows(candidate, pronoun)
                ):
                    entities.merge(pronoun, candidate)
                    break


def _earlier_sentences(syntax: Syntax, pronoun: int) -> range:
    sentence = syntax.sentence[pronoun]
    return range(sentence - 1, max(sentence - REACH, 0) - 1, -1)


def hobbs(syntax: Syntax, entities: Entities, pronoun: int) -> Iterator[int]:
    """Hobbs 1978: climb the tree, searching breadth first to the left of the path; then earlier sentences."""
    below = syntax.head[pronoun]
    for step, governor in enumerate(syntax.governors(below)):
        if step and syntax.role(below) == "acl":  # "the man who sold his house"
            yield from syntax.mentions_at[governor]
        dependents = syntax.children[governor]
        yield from syntax.breadth_first(word for word in dependents if word < below)
        if step and syntax.role(below) == "advcl":  # "when he came, John sat down"
            subjects = (word for word in dependents if word > below and syntax.role(word) == "nsubj")
            yield from (mention for word in subjects for mention in syntax.mentions_at[word])
        below = governor
    for sentence in _earlier_sentences(syntax, pronoun):
        yield from syntax.breadth_first(syntax.roots[sentence])


_SALIENCE = {
    "recent": 100,
    "nsubj": 80,
    "existential": 70,
    "obj": 50,
    "iobj": 40,
    "head noun": 80,
    "not adverbial": 50,
}
_PARALLELISM, _CATAPHORA = 35, -175


def _factors(syntax: Syntax, mention: int) -> set[str]:
    word = syntax.head[mention]
    role, governor = syntax.role(word), syntax.words[word].head
    siblings = syntax.children[governor]
    factors = {"recent", "iobj" if role == "obl" else role}
    if role == "nsubj" and any(
        syntax.words[other].lemma == "there" and syntax.role(other) == "expl" for other in siblings
    ):
        factors ^= {"nsubj", "existential"}
    path = [word, *syntax.governors(word)]
    if not any(syntax.role(step) in ("nmod", "compound", "acl", "appos") for step in path):
        factors.add("head noun")
    # An adverbial phrase that stands apart: one before its verb, as in "In the garden, …".
    if not any(syntax.role(step) == "obl" and step < syntax.words[step].head for step in path):
        factors.add("not adverbial")
    return factors


def lappin_leass(syntax: Syntax, entities: Entities, pronoun: int) -> list[int]:
    """Lappin and Leass 1994: an entity gains salience from its mentions' roles, and loses half with each sentence."""
    here = syntax.sentence[pronoun]
    salience: dict[Entity, float] = defaultdict(float)
    candidates = []
    for sentence in (here, *_earlier_sentences(syntax, pronoun)):
        factors: dict[Entity, set[str]] = defaultdict(set)
        for mention in syntax.mentions_in[sentence]:
            factors[entities.of[mention]] |= _factors(syntax, mention)
            candidates.append(mention)
        for entity, found in factors.items():
            salience[entity] += sum(_SALIENCE.get(factor, 0) for factor in found) / 2 ** (here - sentence)

    def weight(mention: int) -> tuple[float, int]:
        parallel = syntax.role(syntax.head[mention]) == syntax.role(syntax.head[pronoun])
        total = salience[entities.of[mention]] + _PARALLELISM * parallel + _CATAPHORA * (mention > pronoun)
        return total, -abs(pronoun - mention)

    # What binding rules out for one mention is ruled out for its entity.
    barred = {
        entities.of[mention] for mention in syntax.mentions_in[here] if not syntax.binding_allows(mention, pronoun)
    }
    return sorted((mention for mention in candidates if entities.of[mention] not in barred), key=weight, reverse=True)


_CENTER_RANKS = {"nsubj": 0, "obj": 1, "iobj": 2, "obl": 3}


def centering(syntax: Syntax, entities: Entities, pronoun: int) -> Iterator[int]:
    """Left-right centering (Tetreault 2001): this sentence's forward-looking centers so far, then earlier ones'."""

    def rank(mention: int) -> int:
        return _CENTER_RANKS.get(syntax.role(syntax.head[mention]), len(_CENTER_RANKS))

    yield from sorted(
        (mention for mention in syntax.mentions_in[syntax.sentence[pronoun]] if mention < pronoun), key=rank
    )
    for sentence in _earlier_sentences(syntax, pronoun):
        yield from sorted(syntax.mentions_in[sentence], key=rank)
