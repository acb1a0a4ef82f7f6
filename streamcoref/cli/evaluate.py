"""`streamcoref evaluate`: resolve a labelled corpus, then score it."""

import argparse
import time
from pathlib import Path

from tqdm import tqdm

from streamcoref.baselines import LINKERS, MEMORY, SAHLANI, respond
from streamcoref.cli import destination, scoring
from streamcoref.cli.inputs import input_files
from streamcoref.cli.model_options import add_model_options, load_resolver
from streamcoref.corpora import CorpusWriter, Document
from streamcoref.corpora.document import UNNAMED
from streamcoref.errors import InputError
from streamcoref.files import format_suffix, open_output
from streamcoref.metrics import count_document, type_counts
from streamcoref.metrics.overlap import Floats
from streamcoref.settings import WITH_SINGLETONS
from streamcoref.text.script import LETTERS_JUDGED, SHIPPED_FOR, count_scripts

_FORMAT_BY_SUFFIX = {".conll": "conll", ".conllu": "conllu", ".jsonlines": "e2e"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus", nargs="+", metavar="CORPUS", help="a CoNLL-2012, CoNLL-U or JSON Lines file or folder"
    )
    parser.add_argument("--split", help="train, dev, test or all (default: test, where the corpus has several)")
    parser.add_argument("--gold-mentions", action="store_true", help="link the key's mentions instead of finding them")
    parser.add_argument(
        "--linker",
        choices=(MEMORY, *LINKERS),
        default=MEMORY,
        help="what links the mentions (default: the entity memory); with sahlani, --model follows the script",
    )
    parser.add_argument(
        "--linker-model", type=Path, metavar="DIR", help="from `train --linker sahlani` (default: the shipped weights)"
    )
    parser.add_argument(
        "--output", "-o", metavar="PATH", help="save the response: .jsonl, .conll, .conllu or .jsonlines"
    )
    scoring.add_scoring_options(parser)
    add_model_options(parser)
    parser.set_defaults(model=None)


def run(args: argparse.Namespace) -> None:
    if args.singletons and args.no_singletons:
        raise InputError("give --singletons or --no-singletons, not both")
    if args.linker_model and args.linker != SAHLANI:
        raise InputError(f"--linker-model needs --linker {SAHLANI}")
    if args.output:
        destination.check_output(args.output, input_files(args.corpus))
    keys = _choose_split(
        [key for path in args.corpus for key in scoring.read_documents(path, args.encoding)], args.split
    )
    named = {name for key in keys for name in key.clusters} - {UNNAMED}
    model = args.model or (_shipped_model(keys) if args.linker == SAHLANI else "en")
    resolver = load_resolver(args, model=model, scheme=args.scheme or (min(named) if len(named) == 1 else None))
    scheme = resolver.scheme
    if not args.scheme and len(named) != 1:
        scoring.note(f"using the scheme {scheme}; --scheme chooses among {', '.join(resolver.schemes)}")
    singletons = args.singletons or (scheme in WITH_SINGLETONS and not args.no_singletons)
    resolver = resolver.with_options(singletons=singletons)

    def counted(key: Document, response: Document | None) -> Floats:
        return count_document(key, response, scheme=scheme, singletons=singletons, heads=args.match == "head")

    # A key that cannot be scored is refused before the slow part.
    if not sum(counted(key, None).sum() for key in keys):
        raise InputError("the corpus has no mentions to score" + ("" if singletons else " but singletons, if any"))
    started = time.perf_counter()
    answers = respond(
        resolver, keys, linker=args.linker, gold_mentions=args.gold_mentions, linker_model=args.linker_model
    )
    responses = list(tqdm(answers, total=len(keys), unit="doc", delay=2, leave=False, disable=None))
    speed = sum(len(key.text.split()) for key in keys) / (time.perf_counter() - started)
    if args.output:
        with open_output(args.output) as file:
            writer = CorpusWriter(_FORMAT_BY_SUFFIX.get(format_suffix(args.output), "jsonl"), file)
            for response in responses:
                writer.write(response)

    report = scoring.make_report(args, keys, list(map(counted, keys, responses)))
    right, typed = map(sum, zip(*map(type_counts, keys, responses, [scheme] * len(keys)), strict=True))
    if typed:
        report["types"] = {"accuracy": right / typed, "mentions": typed}
    mentions = "gold" if args.gold_mentions else "detected"
    report["run"] = {
        "model": resolver.model_id,
        "scheme": scheme,
        "linker": args.linker,
        "mentions": mentions,
        "singletons": singletons,
        "splits": scoring.split_names(keys),
        "documents": len(keys),
        "words_per_second": round(speed),
    }
    heading = f"{resolver.model_id}, scheme {scheme}, linker {args.linker}, {mentions} mentions"
    scoring.print_report(args, f"{heading}: {scoring.describe(keys, singletons, args.match)}", report)


def _shipped_model(documents: list[Document]) -> str:
    scripts = count_scripts("".join(document.text[:LETTERS_JUDGED] for document in documents))
    return SHIPPED_FOR[max(SHIPPED_FOR, key=scripts.__getitem__)]


def _choose_split(documents: list[Document], split: str | None) -> list[Document]:
    if split is None:
        splits = scoring.split_names(documents)
        if len(splits) < 2:
            return documents
        if "test" not in splits:
            raise InputError(f"the corpus has the splits {', '.join(splits)}: choose one with --split")
        split = "test"
        scoring.note(f"using the split test; --split chooses among {', '.join(splits)}")
    scoring.check_split(documents, split)
    return [document for document in documents if split in (document.split, scoring.EVERY_SPLIT)]
