"""Whether each main character of a novel stays one entity, with and without long-term memory.

A character is whole if 95% of its named mentions are in one entity. Two are mixed if one entity holds more than 2% of
the lesser one's named mentions beside the other's. casts.json has the names, under each book's file name.
"""

import json
import re
from collections import Counter
from itertools import combinations
from pathlib import Path

from common import book_parser, print_table, read_books

import streamcoref

CASTS = json.loads((Path(__file__).parent / "casts.json").read_text())
WHOLE, MIXED = 0.95, 0.02


def entities_by_character(result, cast):
    characters = {name: names[0] for names in cast for name in names}
    homes = {names[0]: Counter() for names in cast}
    for entity in result.entities:
        for mention in entity.mentions:
            if character := characters.get(re.sub(r"['’]s?$", "", " ".join(mention.text.split()))):
                homes[character][entity.id] += 1
    return homes


def judge(homes):
    """The share of all named mentions that are in their character's main entity, the split and the mixed."""
    shares = {name: max(found.values(), default=0) / max(found.total(), 1) for name, found in homes.items()}
    split = [f"{name} {share:.0%}" for name, share in shares.items() if share < WHOLE]
    mixed = [
        f"{one} + {other}"
        for one, other in combinations(homes, 2)
        if max((homes[one] & homes[other]).values(), default=0) > MIXED * min(homes[one].total(), homes[other].total())
    ]
    together = sum(shares[name] * found.total() for name, found in homes.items())
    return together / sum(found.total() for found in homes.values()), split, mixed


def rows(resolver, books, settings):
    for book in books:
        name = Path(book).name.split(".")[0]
        text, cast = read_books([book]), CASTS[name]
        for scheme, long_term in settings:
            result = resolver.with_options(scheme=scheme, long_term=long_term).resolve(text)
            share, split, mixed = judge(entities_by_character(result, cast))
            whole = f"{len(cast) - len(split)} of {len(cast)}"
            listed = ", ".join(split) if len(split) < 7 else f"{len(split)} characters"
            yield name, scheme, str(long_term), f"{share:.1%}", whole, listed or "none", ", ".join(mixed) or "none"


def main():
    args = book_parser(__doc__).parse_args()
    resolver = streamcoref.load(args.model, threads=args.threads, singletons=True)
    default = resolver.options.long_term
    settings = [("ontonotes", default), ("ontonotes", 0), ("litbank", default), ("litbank", 0)]
    columns = "book", "scheme", "long-term entries", "in the main entity", "whole", "split", "mixed"
    print_table(columns, rows(resolver, args.books, settings))


if __name__ == "__main__":
    main()
