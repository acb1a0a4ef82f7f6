"""Memory, snapshot size and time per segment as one stream grows: python bench/memory.py BOOK...

It streams the books, then text in which no name comes twice, gives F-coref ever longer documents up to a memory cap,
and runs `streamcoref resolve` on a short and a long file. It writes constant-memory.json and its plot.
With `--model fa` the books must be Persian, and there is no F-coref and no plot.
"""

import json
import random
import tempfile
from itertools import count, islice, tee
from pathlib import Path
from statistics import median, quantiles

import fcoref
from common import book_parser, cut, hardware, passages, print_table, read_books, verdict
from processes import STREAMCOREF, Worker, peak_mib, resident_mib, run_command, timed

import streamcoref

CHUNK_WORDS = 1000
CHECKPOINTS = [digit * 10**power for power in range(4, 10) for digit in (1, 3)]
FCOREF_WORDS = (1000, 2000, 4000, 8000, 12_000, 16_000, 24_000, 32_000, 48_000, 64_000)
MOST_GROWTH, MOST_COMMAND_GROWTH = 0.02, 0.05

SYLLABLES = {
    "en": [consonant + vowel for consonant in "bdfghklmnprstv" for vowel in "aeiou"],
    "fa": [consonant + rest for consonant in "بدفگهکلمنپرستز" for rest in ("ا", "و", "ی", "ان", "یر")],
}
STORIES = {
    "en": "{0} {1} came to {2} in the spring, when she took charge of the {3} Company. Its old manager, {4} {5}, "
    "showed her round the town, and he said that {2} had not changed in all his years there. {1} thanked Mr. {5} and "
    "wrote to her brother {6}, who sent his answer from {7} within the week.\n\n",
    "fa": "{0} {1} در بهار به شهر {2} آمد و مدیریت شرکت {3} را بر عهده گرفت. {4} {5} مدیر پیشین این شرکت، شهر را به او "
    "نشان داد و گفت که {2} در این سال\u200cها تغییر نکرده است. {1} از آقای {5} تشکر کرد و به برادر خود {6} نامه نوشت. "
    "وی پاسخ خود را همان هفته از {7} فرستاد.\n\n",
}


def new_names(first, language):
    """Passages about people, places and companies whose names spell ever greater numbers."""
    syllables = SYLLABLES[language]
    places = [len(syllables) ** power for power in range(5)]
    # A factor that shares no divisor with 70 scatters the numbers and still gives each once.
    names = ("".join(syllables[n * 982_451_653 // place % len(syllables)] for place in places) for n in count(first))
    stories = (STORIES[language].format(*map(str.capitalize, islice(names, 8))) for _ in count())
    return cut(stories, CHUNK_WORDS)


class Subject:
    """One stream, in a worker. The text comes from outside, so it is no part of the memory that is measured."""

    def __init__(self, model, device, threads):
        self.resolver = streamcoref.load(model, device=device, threads=threads)
        self.stream = self.resolver.stream()

    def language(self):
        return self.resolver.language

    def seconds_per_segment(self, text, flush=False):
        first = self.stream.segment
        seconds = timed(self.resolver.feed_many, [(self.stream, streamcoref.Chunk(text, flush=flush))])
        return seconds / (self.stream.segment - first)

    def save(self, path):
        Path(path).write_bytes(self.stream.to_bytes())

    def restore(self, path):
        self.stream = self.resolver.restore(Path(path).read_bytes())

    def sizes(self):
        import torch

        device = self.resolver.engine.device
        return {
            "snapshot_kib": len(self.stream.to_bytes()) / 1024,
            "snapshot_limit_kib": self.resolver.max_snapshot_bytes / 1024,
            "resident_mib": resident_mib(),
            "peak_mib": peak_mib(),
            "device_mib": torch.cuda.max_memory_reserved(device) / 2**20 if device.type == "cuda" else None,
        }


def time_against(old, young, texts):
    """The median of old's time over young's on the same texts, taken in turns, and its 95% margin."""
    ratios = []
    for turn, text in enumerate(texts):
        order = (old, young) if turn % 2 else (young, old)
        seconds = {worker: worker.call("seconds_per_segment", text, True) for worker in order}
        ratios.append(seconds[old] / seconds[young])
    low, middle, high = quantiles(ratios)
    return {"time_ratio": middle, "time_ratio_margin": 1.57 * (high - low) / len(ratios) ** 0.5}


def stream_through(args, chunks, probes, words, folder):
    """A record for each checkpoint. `young` is a second process, which goes back to the stream at the baseline."""
    subject, snapshot, fed = ("memory:Subject", args.model, args.device, args.threads), f"{folder}/baseline", 0
    with Worker(*subject) as old, Worker(*subject) as young:
        for checkpoint in sorted({args.baseline, words, *(point for point in CHECKPOINTS if point < words)}):
            due = max(1, (checkpoint - fed) // CHUNK_WORDS)
            seconds = [old.call("seconds_per_segment", chunk) for chunk in islice(chunks, due)]
            fed += due * CHUNK_WORDS
            record = {"words": fed, "segment_ms": 1000 * median(seconds)} | old.call("sizes")
            if checkpoint == args.baseline:
                old.call("save", snapshot)
            if checkpoint >= args.baseline:
                young.call("restore", snapshot)
                record |= time_against(old, young, islice(probes, args.probes))
                fed += args.probes * CHUNK_WORDS
            yield record


def fcoref_records(args, books):
    with fcoref.FCoref(args.threads, args.cap_mib) as theirs:
        for words in FCOREF_WORDS:
            seconds = theirs.seconds_under_cap(next(passages(books, words)))
            peak = theirs.cap_mib if seconds is None else peak_mib(theirs.pid)
            yield {"words": words, "seconds": seconds, "peak_mib": peak}
            if seconds is None:
                return


def command_records(args, books, folder):
    options = "--format", "updates", "--model", args.model, "--device", args.device, "--threads", args.threads
    for words in (args.command_words // 10, args.command_words):
        path = Path(folder, "book.txt")
        path.write_text(next(passages(books, words)), "utf-8")
        seconds, peak = run_command(*STREAMCOREF, "resolve", path, *options)
        yield {"words": words, "seconds": seconds, "peak_mib": peak}


def shown(records, title, columns, cells):
    """Prints the records as they come, and returns them."""
    coming, kept = tee(records)
    print_table((title, *columns), ((f"{record['words']:,}", *cells(record)) for record in coming))
    return list(kept)


STREAM_COLUMNS = "resident MiB", "peak MiB", "device MiB", "snapshot KiB", "ms a segment", "time against the baseline"


def stream_cells(record):
    sizes = [record[name] for name in ("resident_mib", "peak_mib", "device_mib", "snapshot_kib", "segment_ms")]
    ratio = f"{record['time_ratio']:.3f} ± {record['time_ratio_margin']:.3f}" if "time_ratio" in record else ""
    return *("" if size is None else f"{size:,.1f}" for size in sizes), ratio


def document_cells(record):
    if record["seconds"] is None:
        return f"stopped at {record['peak_mib']:,.0f}", ""
    return f"{record['peak_mib']:,.1f}", f"{record['words'] / record['seconds']:,.0f}"


def growth_row(measure, growth, most):
    return measure, f"{growth:+.1%}", f"{most:.0%} at most", verdict(growth <= most)


def target_rows(report):
    for text, records in report["streams"].items():
        records = [record for record in records if "time_ratio" in record]
        first, last = records[0], records[-1]
        where = f"{text}, {first['words']:,} to {last['words']:,} words"
        for name, measure in (("resident_mib", "resident"), ("peak_mib", "peak"), ("device_mib", "device")):
            if first[name]:
                growth = max(record[name] for record in records) / first[name] - 1
                yield growth_row(f"{where}: {measure} memory", growth, MOST_GROWTH)
        yield growth_row(f"{where}: time per segment", last["time_ratio"] - 1, MOST_GROWTH)
        largest, limit = max(record["snapshot_kib"] for record in records), last["snapshot_limit_kib"]
        yield f"{where}: largest snapshot", f"{largest:.0f} KiB", f"{limit:.0f} KiB at most", verdict(largest <= limit)
    short, long = report["command"]
    measure = f"`streamcoref resolve`, {short['words']:,} to {long['words']:,} words: peak memory"
    yield growth_row(measure, long["peak_mib"] / short["peak_mib"] - 1, MOST_COMMAND_GROWTH)


def measure(args, language, folder):
    books, chance = read_books(args.books), random.Random(0)
    # Probes are drawn from all over the books, so that neither process has their words in its caches.
    book_probes = (next(passages(books[chance.randrange(len(books) * 9 // 10) :], CHUNK_WORDS)) for _ in count())
    name_words = args.name_words or max(args.baseline, args.words // 5)
    texts = {
        "books": (passages(books, CHUNK_WORDS), book_probes, args.words),
        "ever-new names": (new_names(0, language), new_names(10**9, language), name_words),
    }
    streams = {
        name: shown(stream_through(args, *text, folder), f"words of {name}", STREAM_COLUMNS, stream_cells)
        for name, text in texts.items()
    }
    columns = "peak MiB", "words/s"
    command = shown(command_records(args, books, folder), "words, `streamcoref resolve`", columns, document_cells)
    theirs = shown(fcoref_records(args, books), "words, F-coref", columns, document_cells) if language == "en" else []
    return {"streams": streams, "command": command, "fcoref": theirs}


def main():
    parser = book_parser(__doc__)
    add = parser.add_argument
    add("--device", default="auto")
    add("--words", type=int, default=10_000_000, help="of the books, which start again as needed")
    add("--name-words", type=int, help="of the text of new names (default: a fifth of --words)")
    add("--baseline", type=int, default=100_000, help="the words from which growth is counted")
    add("--probes", type=int, default=40, help=f"passages of {CHUNK_WORDS} words that compare time at a checkpoint")
    add("--command-words", type=int, default=500_000)
    add("--cap-mib", type=int, default=8192, help="F-coref is stopped at this resident size")
    add("--output", type=Path, default=Path(__file__).parents[1] / "docs", help="a folder (default: docs)")
    args = parser.parse_args()
    if min(args.words, args.name_words or args.words) < args.baseline:
        parser.error("--words and --name-words must reach --baseline")
    args.output.mkdir(parents=True, exist_ok=True)

    report = {"v": 1, "hardware": hardware(), "model": args.model, "threads": args.threads}
    with Worker("memory:Subject", args.model, args.device, args.threads) as subject:
        language = subject.call("language")
    report["fcoref_weights"] = fcoref.prepare() if language == "en" else "not run, since it reads only English"
    print("{hardware}; `{model}` with threads={threads}. F-coref: {fcoref_weights}.".format_map(report))
    with tempfile.TemporaryDirectory() as folder:
        report |= measure(args, language, folder)
    path = args.output / ("constant-memory.json" if language == "en" else f"constant-memory-{language}.json")
    rounded = json.loads(json.dumps(report), parse_float=lambda number: round(float(number), 3))
    path.write_text(json.dumps(rounded, indent=1) + "\n")
    print_table(("measure", "figure", "target", "result"), target_rows(report))

    if report["fcoref"]:
        from memory_plot import plot  # late, or its size would count in the commands' peaks

        plot(path)


if __name__ == "__main__":
    main()
