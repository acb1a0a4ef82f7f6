"""`streamcoref score`: a response against a key."""

import argparse

from streamcoref.cli import scoring
from streamcoref.corpora import Document
from streamcoref.corpora.alignment import pair_documents
from streamcoref.corpora.document import UNNAMED
from streamcoref.errors import InputError
from streamcoref.metrics import count_document
from streamcoref.metrics.overlap import Floats


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "key", metavar="KEY", help="the right answer: a CoNLL-2012, CoNLL-U or JSON Lines file or folder"
    )
    parser.add_argument("response", metavar="RESPONSE", help="a system's answer, in any of those formats")
    parser.add_argument("--compare", metavar="OTHER", help="a second response, for a paired test against the first")
    parser.add_argument("--split", help="the key's split to score, or all (default: those that the response answers)")
    parser.add_argument("--scheme", help="which clusters to use, where a file has several schemes")
    scoring.add_scoring_options(parser)


def run(args: argparse.Namespace) -> None:
    keys = scoring.read_documents(args.key, args.encoding)
    answers = [(path, _answers(keys, path, args.encoding)) for path in (args.response, args.compare) if path]
    if args.split:
        scoring.check_split(keys, args.split)
    answered = {key.split for _, found in answers for key, answer in zip(keys, found, strict=True) if answer}
    splits = {args.split} if args.split else answered
    chosen = [index for index, key in enumerate(keys) if key.split in splits or args.split == scoring.EVERY_SPLIT]
    keys = [keys[index] for index in chosen]
    if not args.split and len(names := scoring.split_names(keys)) > 1:
        scoring.note(f"scoring the splits {', '.join(names)} together; choose one with --split")
    counts = [_counts(args, path, keys, [found[index] for index in chosen]) for path, found in answers]
    heading = scoring.describe(keys, not args.no_singletons, args.match)
    scoring.print_report(args, heading, scoring.make_report(args, keys, *counts))


def _answers(keys: list[Document], path: str, encoding: str) -> list[Document | None]:
    responses = scoring.read_documents(path, encoding)
    found = pair_documents(keys, responses)
    used = set(map(id, found))
    strays = [response for response in responses if id(response) not in used]
    if len(strays) == len(responses):
        examples = f"it starts with {responses[0].id!r}, and the key with {keys[0].id!r}"
        raise InputError(f"{path} has none of the key's documents: {examples}")
    if strays:
        scoring.note(f"{path}: not in the key, so not scored: {_listed(strays)}")
    return found


def _listed(documents: list[Document]) -> str:
    return f"{documents[0].id!r} ({documents[0].origin})" + (
        f" and {len(documents) - 1} more" if len(documents) > 1 else ""
    )


def _counts(args: argparse.Namespace, path: str, keys: list[Document], found: list[Document | None]) -> list[Floats]:
    if missing := [key for key, answer in zip(keys, found, strict=True) if answer is None]:
        scoring.note(f"{path}: missing, so scored as empty: {_listed(missing)}")
    # Where one side names a single scheme, that is the one meant.
    named = (
        {name for document in side if document for name in document.clusters} - {UNNAMED} for side in (keys, found)
    )
    scheme = args.scheme or next((names.pop() for names in named if len(names) == 1), None)
    return [
        count_document(
            key,
            answer,
            scheme=scheme,
            singletons=not args.no_singletons,
            heads=args.match == "head",
        )
        for key, answer in zip(keys, found, strict=True)
    ]
