"""`streamcoref resolve`: documents in, entities out."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tqdm import tqdm

from streamcoref.cli import destination, error_line
from streamcoref.cli.formats import FORMATS, Options
from streamcoref.cli.inputs import Source, add_input_options, input_files, is_json_lines, is_pipe, read_sources
from streamcoref.cli.model_options import add_model_options, load_resolver
from streamcoref.corpora import is_token_file, read_corpus
from streamcoref.errors import InputError
from streamcoref.files import format_suffix, open_output
from streamcoref.output.terminal import safe_text
from streamcoref.results import DEFAULT_REWRITE_CONFIDENCE

if TYPE_CHECKING:
    from streamcoref.cli.feeding import Feeder, Step

_FORMAT_BY_SUFFIX = {".json": "json", ".jsonl": "json"} | {
    f".{name}": name for name in ("html", "csv", "conll", "conllu")
}
_PROGRESS_DELAY_SECONDS = 2


def _probability(value: str) -> float:
    if not 0 <= float(value) <= 1:
        raise argparse.ArgumentTypeError(f"{value} is not between 0 and 1")
    return float(value)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    parser.add_argument(
        "--input-format",
        choices=("text", "jsonl", "corpus"),
        help="corpus is CoNLL-2012, CoNLL-U or e2e-coref's JSON Lines (default: by the file's ending, or text)",
    )
    output = parser.add_argument_group("output")
    output.add_argument("--format", choices=FORMATS, help="(default: by the ending of --output, or text)")
    output.add_argument("--output", "-o", metavar="PATH", help="write to a file, compressed if it ends in .gz or .xz")
    output.add_argument("--resume", action="store_true", help="skip the documents that --output already holds")
    output.add_argument("--no-progress", action="store_true", help="show no progress bar on a terminal")
    output.add_argument("--descriptions", action="store_true", help='in rewriting, also replace "the company"')
    output.add_argument(
        "--rewrite-confidence",
        type=_probability,
        default=DEFAULT_REWRITE_CONFIDENCE,
        metavar="P",
        help="in rewriting, leave mentions that are less sure than this (default: %(default)s)",
    )
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    output = None if args.output == "-" else args.output
    output_format = args.format or _FORMAT_BY_SUFFIX.get(format_suffix(output or ""), "text")
    files = [(path, args.input_format or _input_format(path)) for path in input_files(args.files)]
    if output:
        destination.check_output(output, (path for path, _ in files))
    if args.resume:
        rewrites_lines = output_format == "rewrite" and all(kind == "jsonl" for _, kind in files)
        if not output or not (output_format in ("json", "updates") or rewrites_lines):
            raise InputError("--resume needs --output, and JSON Lines: json, updates, or rewrite of .jsonl input")

    from streamcoref.cli.feeding import Feeder

    resolver = load_resolver(args)
    if output_format == "rewrite" and resolver.language != "en":
        raise InputError(f"rewriting knows only English, and this model's language is {resolver.language}")
    on_terminal = not output and sys.stdout.isatty()
    options = Options(
        scheme=resolver.scheme,
        colour=on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb",
        several=len(files) > 1 or files[0][1] != "text",
        text_field=args.text_field,
        descriptions=args.descriptions,
        rewrite_confidence=args.rewrite_confidence,
    )
    # On a terminal, output that streams shows its own progress.
    quiet = args.no_progress or (on_terminal and (options.several or output_format in ("updates", "rewrite")))
    job = _Job(args, files, destination.resume(output, output_format) if output and args.resume else Counter(), quiet)
    with job.progress:
        pieces = FORMATS[output_format](job.steps(Feeder(resolver, job.report)), options)
        if on_terminal:
            pieces = job.for_terminal(pieces, already_safe=output_format == "text")
        wrote = destination.write(pieces, output, append=args.resume)
    if output and not (wrote or job.failed or args.resume):
        open_output(output).close()
    return int(job.failed)


def _input_format(path: str) -> str:
    return "jsonl" if is_json_lines(path) else "corpus" if is_token_file(path) else "text"


class _Job:
    """Reads the files in turn. What is bad is reported, and the rest is still resolved."""

    def __init__(self, args: argparse.Namespace, files: list[tuple[str, str]], skip: Counter[str], quiet: bool) -> None:
        self._args, self._files, self._skip = args, files, skip
        self.failed = False
        self.progress = tqdm(
            total=None if any(is_pipe(path) for path, _ in files) else sum(os.path.getsize(path) for path, _ in files),
            unit="B",
            unit_scale=True,
            delay=_PROGRESS_DELAY_SECONDS,
            leave=False,
            disable=quiet or None,  # None: unless stderr is a terminal
        )

    def report(self, error: Exception) -> None:
        self.failed = True
        self.progress.clear()
        print(error_line(error), file=sys.stderr)

    def for_terminal(self, pieces: Iterator[str], already_safe: bool) -> Iterator[str]:
        for piece in pieces:
            self.progress.close()
            yield piece if already_safe else safe_text(piece)

    def steps(self, feeder: "Feeder") -> Iterator["Step"]:
        for path, kind in self._files:
            if is_pipe(path):
                yield from feeder.drain()
            for source in self._sources(path, kind):
                if self._skip[source.id] > 0:
                    self._skip[source.id] -= 1
                else:
                    yield from feeder.feed(source)
                if source.may_wait:
                    yield from feeder.drain()
        yield from feeder.drain()

    def _sources(self, path: str, kind: str) -> Iterator[Source]:
        try:
            if kind == "corpus":
                for document in read_corpus(path, encoding=self._args.encoding):
                    yield Source(document.id, [document.text], document.origin, labelled=document)
                self.progress.update(0 if is_pipe(path) else os.path.getsize(path))
                return
            for source in read_sources(
                path,
                encoding=self._args.encoding,
                text_field=self._args.text_field,
                json_lines=kind == "jsonl",
                on_read=self.progress.update,
            ):
                if isinstance(source, InputError):
                    self.report(source)
                else:
                    yield source
        except (InputError, OSError) as error:
            self.report(error)
