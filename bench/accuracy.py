"""CoNLL F1 of a model on GUM, OntoGUM and LitBank, and what memory size, text form and precision do to it.

The `scores` and `interrupted` parts read the test splits. All others, which guide choices, read the dev splits.
"""

import argparse
import re
import textwrap
from bisect import bisect_left, bisect_right
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from common import passages, print_table, read_books

import streamcoref
from streamcoref.corpora import read_corpus
from streamcoref.engine import Engine
from streamcoref.metrics import conll_f1
from streamcoref.model.folder import load_model
from streamcoref.settings import EVICTION_POLICIES, MAX_SLOTS, WITH_SINGLETONS

SETS = {"GUM": ("gum", "gum"), "OntoGUM": ("gum", "ontonotes"), "LitBank": ("litbank", "litbank")}
SLOTS = (4, 8, 16, 32, 64, 128)


class Bench:
    def __init__(self, args):
        self.args, self.resolver = args, streamcoref.load(args.model)

    @cache  # noqa: B019
    def documents(self, corpus, split):
        return list(read_corpus(self.args.data / f"{corpus}.jsonl.gz", split=split))

    def results(self, name, split, resolver=None, change=None, **options):
        """Each document's key, and its result."""
        corpus, scheme = SETS[name]
        documents = [change(doc) if change else doc for doc in self.documents(corpus, split)]
        resolver = (resolver or self.resolver).with_options(
            scheme=scheme, singletons=scheme in WITH_SINGLETONS, **options
        )
        texts = (streamcoref.Text(doc.text, speakers=doc.speakers) for doc in documents)
        return [
            (doc.clusters[scheme], result) for doc, result in zip(documents, resolver.resolve_many(texts), strict=True)
        ]

    def f1(self, name, *args, **options):
        pairs = [(key, result.clusters()) for key, result in self.results(name, *args, **options)]
        return 100 * conll_f1(pairs, singletons=SETS[name][1] in WITH_SINGLETONS)

    def row(self, label, *args, **options):
        return label, *(f"{self.f1(name, *args, **options):.1f}" for name in SETS)

    def scores(self):
        engine = Engine(load_model(self.args.model), torch.device("cpu"), self.resolver.engine.threads, exact=True)
        exact = streamcoref.Resolver(engine, self.resolver.options)
        rows = [("default", None, {}), ("unlimited slots", None, {"slots": MAX_SLOTS}), ("float32", exact, {})]
        print_table(("test", *SETS), (self.row(label, "test", own, **options) for label, own, options in rows))

    def forms(self):
        forms = {"as given": None, "wrapped at 72": wrapped, "CRLF": crlf, "curly quotes": curly}
        forms |= {"straight quotes": straight, "lower case": lower}
        print_table(("dev", *SETS), (self.row(label, "dev", change=change) for label, change in forms.items()))

    def confidence(self):
        def rows():
            for name in SETS:
                sure, right = np.array(
                    [pair for key, found in self.results(name, "dev") for pair in links(key, found)]
                ).T
                bins = np.minimum(sure * 10, 9).astype(int)
                error = np.abs(np.bincount(bins, sure - right)).sum() / len(sure)
                cells = []
                for least in (0, 0.7, 0.9):
                    found = self.results(name, "dev", min_confidence=least)
                    made = [right for key, result in found for _, right in links(key, result)]
                    wanted = sum(len(cluster) - 1 for key, _ in found for cluster in key)
                    cells.append(f"{np.mean(made):.1%} / {sum(made) / wanted:.1%}")
                yield name, f"{error:.3f}", *cells

        print_table(("dev", "calibration error", "precision / recall at 0", "at 0.7", "at 0.9"), rows())

    def interrupted(self):
        """Excerpts cut in four, with 5,000 words of a book between the parts. Only the excerpt's mentions count."""
        fillers = passages(read_books(self.args.books), 5000)
        resolver, pairs = self.resolver.with_options(scheme="litbank", singletons=True), []
        for document in self.documents("litbank", self.args.interrupted_split):
            text = document.text
            breaks = [
                match.end() for match in re.finditer(r"[.!?]['\"’”]?\s+(?=['\"‘“]?[A-Z])(?<!Mr\. )(?<!Mrs\. )", text)
            ]
            cuts = [min(breaks, key=lambda at: abs(at - part * len(text) / 4)) for part in (1, 2, 3)]
            longer, back = edited(document, [(at, at, f"\n\n{next(fillers)}\n\n") for at in cuts])
            found = [
                [(back(a), back(b - 1)) for a, b in cluster] for cluster in resolver.resolve(longer.text).clusters()
            ]
            kept = [[(a, b + 1) for a, b in cluster if None not in (a, b)] for cluster in found]
            pairs.append((document.clusters["litbank"], [cluster for cluster in kept if cluster]))
        uncut, cut = self.f1("LitBank", self.args.interrupted_split), 100 * conll_f1(pairs, singletons=True)
        print_table(("uncut", "cut in four", "loss"), [(f"{uncut:.1f}", f"{cut:.1f}", f"{uncut - cut:.1f}")])

    def eviction(self):
        import matplotlib.pyplot as plt

        # The mentions do not depend on the memory, so each window is read once.
        engine, read, known = self.resolver.engine, self.resolver.engine.read, {}

        def read_once(segments, scheme):
            key = scheme, *((segment.start, segment.text) for segment in segments)
            return known[key] if key in known else known.setdefault(key, read(segments, scheme))

        engine.read = read_once
        table = {
            policy: [np.mean([self.f1(name, "dev", eviction=policy, slots=slots) for name in SETS]) for slots in SLOTS]
            for policy in EVICTION_POLICIES
        }
        del engine.read
        print_table(("policy", *map(str, SLOTS)), ((name, *(f"{f1:.1f}" for f1 in row)) for name, row in table.items()))
        figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
        for policy, row in table.items():
            axes.plot(SLOTS, row, marker="o", label=policy)
        axes.set_xscale("log", base=2)
        axes.set_xticks(SLOTS, map(str, SLOTS))
        axes.set(xlabel="slots", ylabel="CoNLL F1, mean of three dev sets")
        axes.legend()
        figure.savefig(self.args.plot, dpi=110)


def links(key, result):
    """For each link between two labelled mentions: its confidence, and whether the entity was the mention's own."""
    owner = {span: number for number, cluster in enumerate(key) for span in cluster}
    for entity in result.entities:
        earlier = []
        for mention in entity.mentions:
            if (own := owner.get(mention[:2])) is not None:
                if earlier:
                    yield mention.confidence, own in earlier[-4:]
                earlier.append(own)


def edited(document, edits):
    """The document after (start, end, text) edits in order, and a map from its offsets to the old ones."""
    starts, shifts, pieces, at = [], [0], [], 0
    for start, end, text in edits:
        starts.append(start)
        shifts.append(shifts[-1] + len(text) - (end - start))
        pieces += [document.text[at:start], text]
        at = end
    new_starts = [start + shift for start, shift in zip(starts, shifts, strict=False)]

    def move(start, end):
        return start + shifts[bisect_left(starts, start)], end + shifts[bisect_left(starts, end)]

    def back(offset):
        passed = bisect_right(new_starts, offset)
        return (
            None if passed and offset < new_starts[passed - 1] + len(edits[passed - 1][2]) else offset - shifts[passed]
        )

    clusters = {name: [[move(*span) for span in own] for own in found] for name, found in document.clusters.items()}
    speakers = [(*move(start, end), name) for start, end, name in document.speakers]
    return replace(document, text="".join(pieces) + document.text[at:], clusters=clusters, speakers=speakers), back


def substituted(document, pattern, change):
    return edited(document, [(*match.span(), change(match)) for match in re.finditer(pattern, document.text)])[0]


def wrapped(document):
    def wrap(line):
        lines = textwrap.wrap(line[0], 72, drop_whitespace=False, break_long_words=False, break_on_hyphens=False)
        return re.sub(" \0|\0 ", "\n", "\0".join(lines)).replace("\0", "")

    return replace(document, text=re.sub(r"[^\n\t]+", wrap, document.text))


def crlf(document):
    return substituted(wrapped(document), r"\n", lambda match: "\r\n")


def curly(document):
    opening = re.sub(r"(?<![^\s(\[])['\"]", lambda match: {"'": "‘", '"': "“"}[match[0]], document.text)
    return replace(document, text=opening.translate(str.maketrans("'\"", "’”")))


def straight(document):
    return replace(document, text=document.text.translate(str.maketrans("‘’“”", "''\"\"")))


def lower(document):
    return substituted(document, r"\w", lambda match: match[0].lower())


def main():
    parts = ["scores", "forms", "confidence", "interrupted", "eviction"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with gum.jsonl.gz and litbank.jsonl.gz")
    parser.add_argument("books", nargs="+", metavar="BOOK", help="other text, for the interrupted excerpts")
    parser.add_argument("--model", default="en")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--interrupted-split", choices=["dev", "test"], default="test")
    parser.add_argument("--plot", default=Path(__file__).parents[1] / "docs" / "eviction.png")
    args = parser.parse_args()
    bench = Bench(args)
    for part in args.parts:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
