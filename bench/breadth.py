"""Every interface on a small input and on one ten times its size: python bench/breadth.py BOOK...

Each row runs in a process of its own, after a warm-up. A row is met if the large input takes at most 1.5 times the
small one's time a word, and at most ten times its memory; the margins are for noise.
"""

import gc
import io
import json
import multiprocessing
import re
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from common import DOCUMENT_WORDS, book_parser, hardware, passages, print_table, read_books, verdict
from processes import peak_mib, resident_mib, timed

import streamcoref
from streamcoref import cli
from streamcoref.cli.feeding import Feeder
from streamcoref.cli.formats import FORMATS, Options
from streamcoref.cli.inputs import Source
from streamcoref.corpora import Document, write_jsonl
from streamcoref.files import PIECE_BYTES, open_output
from streamcoref.kafka import decode_update
from streamcoref.model.folder import SHIPPED
from streamcoref.results import DEFAULT_REWRITE_CONFIDENCE

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from broker import Broker, BrokerError
from pipeline import Pipeline, chunks_of, cut, wait_until

MOST_SLOWDOWN = 1.5
NOISE_MIB = 2
SHORTEST_TIMING = 0.1  # seconds; quicker work is repeated
AFTER_RESOLVING = "write", "score"  # too brief for the wall clock, and on one thread
steps_by_text = {}  # filled before the rows' processes are forked, so that the writers need not resolve again


class Row(NamedTuple):
    name: str
    texts: list[str]
    method: str  # of Bench, which is given `details` and a text
    details: Sequence = ()
    model: str | None = None


class Bench(ExitStack):
    """Each public method prepares one row's work on a text, and returns it to be timed."""

    def __init__(self, args, model=None):
        super().__init__()
        self.resolver = streamcoref.load(model or args.model, device="cpu", threads=args.threads)
        self.options = "--model", args.model, "--device", "cpu", "--threads", args.threads
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.pid, self.pipeline = "self", None

    def resolve(self, text):
        return lambda: self.resolver.resolve(text).entities

    def resolve_many(self, text):
        texts = documents_of(text)
        return lambda: sum(len(result.entities) for result in self.resolver.resolve_many(texts))

    def feed(self, split, text):
        def work():
            stream = self.resolver.stream()
            for piece in split(text):
                stream.feed(piece)
            stream.close()

        return work

    def flush(self, text):
        def work():
            stream = self.resolver.stream()
            for turn, sentence in enumerate(sentences(text)):
                stream.feed(sentence, ("Ann", "Bo")[turn % 2])
                stream.flush()

        return work

    def snapshots(self, text):
        def work():
            stream = self.resolver.stream()
            for piece in cut(text, 1000):
                stream.feed(piece)
                stream = self.resolver.restore(stream.to_bytes())
            stream.close()

        return work

    def command(self, text):
        (path := self.folder / "book.txt").write_text(text, "utf-8")
        return partial(run, "resolve", path, "--format", "updates", "--output", self.folder / "out", *self.options)

    def write(self, name, text):
        options = Options(self.resolver.scheme, True, False, "text", False, DEFAULT_REWRITE_CONFIDENCE)
        return lambda: sum(map(len, FORMATS[name](steps_by_text[text], options)))

    def score(self, text):
        """The response has every seventh mention in the wrong entity."""
        updates = [update for step in steps_by_text[text] for update in step.updates]
        key = streamcoref.Resolution(text, updates).clusters()
        kept = [[span for at, span in enumerate(cluster, 1) if at % 7] for cluster in key]
        response = [sorted(own + key[at - 1][6::7]) for at, own in enumerate(kept)]
        paths = self._corpus("key", [(text, key)]), self._corpus("response", [(text, response)])
        return partial(run, "score", *paths)

    def train(self, text):
        """One pass, at 1.3 subwords a word, over the text as the model labels it."""
        results = self.resolver.resolve_many(documents_of(text))
        corpus = self._corpus("train", [(result.text, result.clusters()) for result in results])
        subwords = len(text.split()) * 13 // 10
        recipe = "--subwords", subwords, "--batch-subwords", 600, *self.options
        return lambda: run("train", corpus, "--output", tempfile.mkdtemp(dir=self.folder), *recipe)

    def daemon(self, text):
        if not self.pipeline:
            broker = self.enter_context(Broker(self.folder))
            broker.start()
            self.pipeline = self.enter_context(Pipeline(broker.address, self.folder))
            daemon = self.pipeline.daemon(*self.options)
            daemon.wait_for("ready")
            self.pid = daemon.process.pid
        reader = self.pipeline.reader(self.pipeline.output)

        def work():
            self.pipeline.send("book", *chunks_of(cut(text, 4096)))
            self.pipeline.producer.flush()
            wait_until(lambda: any(decode_update(record.value).final for record in reader.poll(500)), pause=0)

        return work

    def _corpus(self, name, labelled):
        documents = (Document(str(at), text, {self.resolver.scheme: own}) for at, (text, own) in enumerate(labelled))
        with open_output(path := self.folder / f"{name}.jsonl") as file:
            write_jsonl(documents, file)
        return path


def documents_of(text):
    return list(islice(passages(text, DOCUMENT_WORDS), max(1, len(text.split()) // DOCUMENT_WORDS)))


def sentences(text):
    return re.split(r"(?<=[.!?]\s)", text)


def whole(text):
    return [text]


def run(*words):
    """A command, without the time that starting Python and importing torch take."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        status = cli.main(list(map(str, words)))
    if status:
        raise RuntimeError(errors.getvalue())


def in_own_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(work, *arguments).result()


def resolve_steps(args, texts):
    feeder = Feeder(streamcoref.load(args.model, device="cpu", threads=args.threads), print)
    return {text: [*feeder.feed(Source("book", cut(text, PIECE_BYTES), "book")), *feeder.drain()] for text in texts}


def measure(args, row):
    """Seconds, and peak MiB above the warmed-up process, for each text after the first."""
    clock = time.thread_time if row.method in AFTER_RESOLVING else time.perf_counter
    with Bench(args, row.model) as bench:
        warm_up, *works = (partial(getattr(bench, row.method), *row.details, text) for text in row.texts)
        warm_up()()
        gc.freeze()  # or one full collection over torch's objects would count as growth in a quick row
        base, figures = resident_mib(bench.pid), []
        for prepare in works:
            work = prepare()
            Path(f"/proc/{bench.pid}/clear_refs").write_text("5")  # starts the peak again
            seconds = [timed(work, clock=clock)]
            while sum(seconds) < SHORTEST_TIMING:
                seconds.append(timed(work, clock=clock))
            added = allocated_mib(work) if row.method in AFTER_RESOLVING else max(0, peak_mib(bench.pid) - base)
            figures.append((min(seconds), added))
        return figures


def allocated_mib(work):
    """Exact for work without torch. By resident size, a small input would fit unseen in memory freed earlier."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def samples(text, words):
    """A warm-up, the small text and the large one, each from its own part of `text`."""
    parts = (0.9, min(2000, words // 10)), (0.8, words // 10), (0, words)
    return [next(passages(text[int(start * len(text)) :], count)) for start, count in parts]


def cells(args, row):
    if row.method in AFTER_RESOLVING and not steps_by_text:
        steps_by_text.update(in_own_process(resolve_steps, args, row.texts))
    try:
        (small, small_mib), (large, large_mib) = in_own_process(measure, args, row)
    except (BrokerError, streamcoref.ModelError) as error:
        return row.name, *[""] * 5, f"not measured: {error}"
    few, many = (len(text.split()) for text in row.texts[1:])
    slowdown = (large / many) / (small / few)
    met = slowdown <= MOST_SLOWDOWN and large_mib <= 10 * (small_mib + NOISE_MIB)
    figures = f"{few / small:,.0f}", f"{many / large:,.0f}", f"{slowdown:.2f}×", f"{small_mib:.0f} / {large_mib:.0f}"
    return row.name, f"{few:,} / {many:,}", *figures, verdict(met)


def rows(args, books):
    usual, slow, novel = (samples(books, words) for words in (args.words, args.words // 4, args.words * 5))
    yield Row("`resolve`", usual, "resolve")
    yield Row("`resolve_many`", usual, "resolve_many")
    yield Row("`feed` by characters", usual, "feed", [iter])
    yield Row("`feed` by sentences", usual, "feed", [sentences])
    yield Row(f"`feed` in one piece, up to {len(novel[-1].encode()) / 1e6:.1f} MB", novel, "feed", [whole])
    yield Row("`flush` and a change of speaker at each sentence", slow, "flush")
    yield Row("`to_bytes` and `restore` every 1,000 characters", usual, "snapshots")
    yield Row("`streamcoref resolve`, with loading the model", usual, "command")
    yield from (Row(f"writing `--format {name}`", novel, "write", [name]) for name in FORMATS)
    yield Row("`streamcoref score`", novel, "score")
    yield Row("`streamcoref train`, with loading and saving", slow, "train")
    yield Row("the daemon: one document in chunks", usual, "daemon")
    by_language = {"en": slow, "fa": args.persian and samples(read_books([args.persian]), args.words // 4)}
    for config in sorted(SHIPPED.glob("*/config.json")):
        if texts := by_language[json.loads(config.read_text())["language"]]:
            yield Row(f"`resolve` with the model `{config.parent.name}`", texts, "resolve", model=config.parent.name)


def main():
    parser = book_parser(__doc__)
    parser.add_argument("--words", type=int, default=40_000, help="most rows' large input; others are in proportion")
    parser.add_argument("--persian", metavar="TEXT", help="a long Persian text, for the row of `fa`")
    parser.add_argument("--rows", default="", metavar="PATTERN", help="only the rows whose names match")
    args = parser.parse_args()
    chosen = (row for row in rows(args, read_books(args.books)) if re.search(args.rows, row.name))
    print(f"{hardware()}; `{args.model}` with threads={args.threads}")
    columns = "interface", "words", "small, words/s", "large, words/s", "time a word", "added MiB", "result"
    print_table(columns, (cells(args, row) for row in chosen))


if __name__ == "__main__":
    main()
