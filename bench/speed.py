"""Speed and peak memory beside F-coref's, on the same cores and text: python bench/speed.py BOOK...

The two systems take turns, so that both meet the same noise, and no timed text is seen twice.
"""

import os
import sys
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

import fcoref
from common import DOCUMENT_WORDS, book_parser, hardware, passages, print_table, read_books, verdict
from processes import STREAMCOREF, Worker, peak_mib, run_command, timed

import streamcoref

CALL_WORDS = 20
CALLS_A_ROUND = 8
SENTENCE = "Ada met Charles, and she liked his engine.\n"


class Timer:
    def __init__(self, model, threads):
        self.resolver = streamcoref.load(model, device="cpu", threads=threads)

    def seconds(self, texts):
        return timed(lambda: [result.clusters() for result in self.resolver.resolve_many(texts)])

    def share_outside_encoder(self, texts):
        """Right only on one thread, where nothing runs beside the encoder."""
        encoder, inside = self.resolver.engine.model.network.encoder, []
        forward = encoder.forward

        def timed_forward(*arguments):
            hidden = []
            inside.append(timed(lambda: hidden.append(forward(*arguments))))
            return hidden[0]

        encoder.forward = timed_forward
        total = self.seconds(texts)
        encoder.forward = forward
        return 1 - sum(inside) / total


def in_turns(workers, rounds):
    """Each worker's median seconds for a batch. A round is some batches, which one worker after the other resolves."""
    seconds = {worker: [] for worker in workers}
    for batches in rounds:
        for worker in workers:
            seconds[worker] += [worker.call("seconds", batch) for batch in batches]
    return map(median, seconds.values())


def ratio_row(measure, ours, theirs, cell, least):
    return measure, cell(ours), cell(theirs), f"{theirs / ours:.1f}×", f"{least}×", verdict(theirs / ours >= least)


def words_per_second(words):
    return lambda seconds: f"{words / seconds:,.0f} words/s"


def side_by_side(args, books, documents, notes):
    def batch():
        return list(islice(documents, args.documents))

    with Worker("speed:Timer", args.model, args.threads) as ours, fcoref.FCoref(args.threads) as theirs:
        warm_up = batch()
        ours.call("seconds", warm_up)
        notes.append(f"Its quickest `max_tokens_in_batch` was {theirs.call('tune', warm_up[:9]):,}.")
        seconds = in_turns((ours, theirs), ([batch()] for _ in range(args.rounds)))
        speed = words_per_second(args.documents * DOCUMENT_WORDS)
        yield ratio_row(f"{DOCUMENT_WORDS}-word documents", *seconds, speed, 8)
        notes.append(f"Its peak on {DOCUMENT_WORDS}-word documents was {peak_mib(theirs.pid):,.0f} MiB in all.")

        calls = ([next(passages(document, CALL_WORDS))] for document in documents)
        seconds = in_turns((ours, theirs), (list(islice(calls, CALLS_A_ROUND)) for _ in range(args.rounds)))
        yield ratio_row(f"one call on {CALL_WORDS} words", *seconds, lambda time: f"{1000 * time:.1f} ms", 10)

        long = next(passages(books[len(books) // 2 :], args.long_words))
        measure, speed = f"one document of {args.long_words:,} words", words_per_second(args.long_words)
        our_seconds, their_seconds = ours.call("seconds", [long]), theirs.seconds_under_cap(long)
        if their_seconds is None:
            yield measure, speed(our_seconds), "out of memory", "", "25×", "not measured"
        else:
            yield ratio_row(measure, our_seconds, their_seconds, speed, 25)

        bare = run_command(sys.executable, "-c", "import os, torch; os._exit(0)")[1]
        extra = peak_mib(ours.pid) - bare
        their_extra = f"{peak_mib(theirs.pid) - bare:,.0f}" if their_seconds else f"over {theirs.cap_mib - bare:,.0f}"
        measure = f"peak memory above `import torch` ({bare:,.0f} MiB)"
        yield measure, f"{extra:,.0f} MiB", f"{their_extra} MiB", "", "500 MiB at most", verdict(extra <= 500)


def cold_start(args):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sentence.txt")
        path.write_text(SENTENCE)
        command = *STREAMCOREF, "resolve", path, "--model", args.model, "--device", "cpu"
        seconds = [(run_command(*command)[0], fcoref.cold_start()) for _ in range(min(3, args.rounds))]
    return ratio_row("cold start", *map(median, zip(*seconds, strict=True)), lambda time: f"{time:.2f} s", 2)


def outside_encoder(args, documents):
    with Worker("speed:Timer", args.model, 1) as ours:
        ours.call("seconds", list(islice(documents, args.documents)))
        batches = (list(islice(documents, args.documents)) for _ in range(args.rounds))
        share = median(ours.call("share_outside_encoder", batch) for batch in batches)
    return "time outside the encoder", f"{share:.1%}", "", "", "under 15%", verdict(share < 0.15)


def main():
    parser = book_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--documents", type=int, default=18, help="in a round")
    parser.add_argument("--long-words", type=int, default=16_000, help="F-coref needs about 11 GB for 16,000")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or a cold start would time Python's compiler
    books, notes = read_books(args.books), [f"F-coref: {fcoref.prepare()}."]
    documents = passages(books, DOCUMENT_WORDS)

    def rows():
        yield from side_by_side(args, books, documents, notes)
        yield cold_start(args)
        yield outside_encoder(args, documents)

    print(f"{hardware()}; `{args.model}` and F-coref with threads={args.threads}")
    print_table(("measure", "streamcoref", "F-coref", "ratio", "target", "result"), rows())
    print("\n" + " ".join(notes))


if __name__ == "__main__":
    main()
