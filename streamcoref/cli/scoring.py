"""The options and the report that `score` and `evaluate` share."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from streamcoref.cli.inputs import text_encoding
from streamcoref.corpora import Document, read_corpus
from streamcoref.errors import InputError
from streamcoref.metrics import METRICS, bootstrap, paired_test, summarise
from streamcoref.metrics.overlap import Floats
from streamcoref.metrics.significance import DEFAULT_SAMPLES
from streamcoref.output.terminal import json_line, safe_line

EVERY_SPLIT = "all"
MAX_SAMPLES = 1_000_000

Report = dict[str, Any]


def _samples(value: str) -> int:
    if not (value.isdecimal() and 100 <= int(value) <= MAX_SAMPLES):
        raise argparse.ArgumentTypeError(f"{value} is not a whole number from 100 to {MAX_SAMPLES}")
    return int(value)


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", type=text_encoding, default="utf-8", help="of the files (default: utf-8)")
    group = parser.add_argument_group("scoring")
    group.add_argument(
        "--no-singletons", action="store_true", help="leave out entities with one mention, on both sides"
    )
    group.add_argument(
        "--match", choices=("exact", "head"), default="exact", help="what makes two mentions the same (default: exact)"
    )
    group.add_argument("--per-document", action="store_true", help="also give each document's scores")
    group.add_argument("--bootstrap", action="store_true", help="give each F1's 95%% confidence interval")
    group.add_argument("--samples", type=_samples, default=DEFAULT_SAMPLES, help="to resample (default: %(default)s)")
    group.add_argument("--format", choices=("text", "json"), default="text", help="percentages, or fractions as JSON")


def note(message: str) -> None:
    print(f"streamcoref: {safe_line(message)}", file=sys.stderr)


def read_documents(path: str, encoding: str) -> list[Document]:
    documents = list(read_corpus(path, encoding=encoding))
    if not documents:
        raise InputError(f"{path} holds no documents")
    return documents


def split_names(documents: Iterable[Document]) -> list[str]:
    return sorted({document.split for document in documents if document.split})


def check_split(documents: Sequence[Document], split: str) -> None:
    splits = split_names(documents)
    if split not in (*splits, EVERY_SPLIT):
        known = f"its splits are {', '.join(splits)}" if splits else "it names no splits, so give that split's files"
        raise InputError(f"the corpus has no split {split!r}: {known}")


def describe(documents: Sequence[Document], singletons: bool, match: str) -> str:
    splits = split_names(documents)
    number = f"{len(documents)} document{'s' * (len(documents) != 1)}" + (f" ({', '.join(splits)})" if splits else "")
    return f"{number}, {'with' if singletons else 'without'} singletons, {match} matching"


def _scores(counts: Iterable[Floats]) -> Report:
    return {name: score._asdict() for name, score in summarise(counts).items()}


def make_report(
    args: argparse.Namespace, keys: Sequence[Document], counts: list[Floats], rival: list[Floats] | None = None
) -> Report:
    report = _scores(counts)
    if args.bootstrap:
        intervals = bootstrap(counts, samples=args.samples)
        for name, row in report.items():
            row["interval"] = intervals[name]
    if rival is not None:
        comparisons = paired_test(counts, rival, samples=args.samples)
        for name, score in summarise(rival).items():
            report[name] |= {"other_f1": score.f1} | comparisons[name]._asdict()
    if args.per_document:
        pairs = zip(keys, counts, strict=True)
        report["documents"] = [{"id": key.id, "origin": key.origin} | _scores([own]) for key, own in pairs]
    return report


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}"


_COLUMNS: dict[str, tuple[str, Any]] = {
    "recall": ("recall", _percent),
    "precision": ("precision", _percent),
    "f1": ("F1", _percent),
    "interval": ("95% interval", lambda ends: " to ".join(map(_percent, ends))),
    "other_f1": ("other F1", _percent),
    "difference": ("difference", lambda fraction: f"{100 * fraction:+.2f}"),
    "p_value": ("p", "{:.4f}".format),
}


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)


def print_report(args: argparse.Namespace, heading: str, report: Report) -> None:
    if args.format == "json":
        print(json_line(report))
        return
    print(safe_line(heading), end="\n\n")
    names = [name for name in METRICS if name in report]
    if documents := report.get("documents"):
        label = "id" if len({document["id"] for document in documents}) == len(documents) else "origin"
        rows = [
            [
                safe_line(document[label]),
                *(_percent(document[name]["f1"]) if name in document else "-" for name in names),
            ]
            for document in documents
        ]
        print(_table([["F1", *(METRICS[name] for name in names)], *rows]), end="\n\n")
    columns = [column for column in _COLUMNS if column in report["conll"]]
    rows = [[METRICS[name], *(_COLUMNS[column][1](report[name][column]) for column in columns)] for name in names]
    print(_table([["metric", *(_COLUMNS[column][0] for column in columns)], *rows]))
    if types := report.get("types"):
        print(f"\nentity type accuracy {_percent(types['accuracy'])}, over the {types['mentions']} key mentions found")
