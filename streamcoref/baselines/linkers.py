"""The linkers by name, and running one over a corpus."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from streamcoref.baselines import pairs, pronouns, sieve
from streamcoref.baselines.entities import Entities
from streamcoref.baselines.phrases import describe
from streamcoref.corpora import Document, with_entities
from streamcoref.errors import InputError

if TYPE_CHECKING:
    from streamcoref.mention_table import MentionTable
    from streamcoref.resolver import Resolver
    from streamcoref.text.aliases import Aliases

MEMORY, SAHLANI = "memory", "sahlani"
_LEARNED = {"closest-first": pairs.closest_first, "best-first": pairs.best_first, "ranking": pairs.ranking}
_PRONOUN_RESOLVERS = {"hobbs": pronouns.hobbs, "lappin-leass": pronouns.lappin_leass, "centering": pronouns.centering}
NEED_PARSE = tuple(_PRONOUN_RESOLVERS)
LINKERS = ("sieve", *_LEARNED, *NEED_PARSE, SAHLANI)


def link(linker: str, table: "MentionTable", document: Document, scheme: str) -> list[list[int]]:
    """The entities, as numbers of `table.mentions`. `table` is `resolver.read_mentions` of the document's text."""
    if linker not in LINKERS:
        raise InputError(f"no linker {linker!r}: choose from {', '.join(LINKERS)}")
    if linker == SAHLANI:
        return _sahlani(None, None)(table, document)
    if linker in _LEARNED:
        if len(table.mentions) > pairs.MAX_MENTIONS:
            cause = f"{linker} scores every pair, so it takes at most {pairs.MAX_MENTIONS:,} mentions"
            raise InputError(f"document {document.id!r} has {len(table.mentions):,} mentions; {cause}")
        return pairs.chains(_LEARNED[linker](*table.pair_scores()))
    entities = Entities(describe(table))
    sieve.link_without_third_person(entities, document.text, predication=scheme == "gum")
    if linker == "sieve":
        sieve.link_third_person(entities)
    else:
        pronouns.resolve(_PRONOUN_RESOLVERS[linker], entities, document)
    return entities.groups()


def _sahlani(folder: Path | None, aliases: "Aliases | None") -> Callable[["MentionTable", Document], list[list[int]]]:
    from streamcoref.baselines.sahlani import linking, network

    loaded = network.load_network(folder)
    return lambda table, document: linking.link(loaded, document, [mention[:2] for mention in table.mentions], aliases)


def respond(
    resolver: "Resolver",
    keys: Sequence[Document],
    *,
    linker: str = MEMORY,
    gold_mentions: bool = False,
    linker_model: Path | None = None,
) -> Iterator[Document]:
    """Each document with the linker's clusters in place of its own. Its speakers are used.

    `linker_model` is a folder of weights for `sahlani`, in place of the shipped ones.
    """
    from streamcoref.resolver import Text

    if linker not in (MEMORY, SAHLANI, *_LEARNED) and resolver.language != "en":
        raise InputError(f"the rules of {linker} are English, and this model's language is {resolver.language}")

    def text(key: Document) -> Text:
        clusters = key.clusters[key.scheme(resolver.scheme)] if gold_mentions else None
        spans = None if clusters is None else [span for cluster in clusters for span in cluster]
        return Text(key.text, None, spans, key.speakers)

    def refusal(key: Document, error: InputError) -> InputError:
        return InputError(f"{key.origin or key.id}: {error}")

    if linker == MEMORY:
        for key, result in zip(keys, resolver.resolve_many(map(text, keys), return_errors=True), strict=True):
            if isinstance(result, InputError):
                raise refusal(key, result)
            yield with_entities(key, result.entities, resolver.scheme)
        return
    grouped = partial(link, linker, scheme=resolver.scheme)
    chosen = _sahlani(linker_model, resolver.options.aliases) if linker == SAHLANI else grouped
    for key, item in zip(keys, map(text, keys), strict=True):
        try:
            table = resolver.read_mentions(item.text, mentions=item.mentions, speakers=item.speakers)
        except InputError as error:
            raise refusal(key, error) from None
        groups = [group for group in chosen(table, key) if resolver.singletons or len(group) > 1]
        yield key.relabelled(
            resolver.scheme,
            [[table.mentions[number][:2] for number in group] for group in groups],
            [Counter(table.types[number] for number in group).most_common(1)[0][0] for group in groups],
        )
