"""Measures and checks the CUDA path: python bench/gpu.py BOOK... --corpora FILE...

It exits with 1 if a target is missed. With `--device cpu` and small sizes, its own code can be tried without a GPU.
"""

import sys
from itertools import islice, tee
from statistics import median

import torch
from common import DOCUMENT_WORDS, book_parser, hardware, passages, print_table, read_books, verdict
from processes import timed

import streamcoref
from streamcoref.corpora import read_corpus
from streamcoref.metrics import conll_f1
from streamcoref.resolver import Text
from streamcoref.settings import WITH_SINGLETONS

MOST_DEVICE_GB = 4
MOST_F1_GAP = 0.2
LEAST_AGREEMENT = 95  # near-ties may fall the other way on a GPU


def speed_row(measure, words, seconds, least):
    """The first round is left out, since it loads the kernels."""
    speed = words / median(seconds[1:])
    return measure, f"{speed:,.0f} words/s", f"{least:,}", speed >= least


def speed_rows(args, resolver, books):
    streams, seconds = [resolver.stream() for _ in range(args.streams)], []
    laps = args.rounds + 1
    texts = [passages(text, DOCUMENT_WORDS) for text in islice(passages(books, laps * DOCUMENT_WORDS), args.streams)]
    for _ in range(laps):
        items = [(stream, streamcoref.Chunk(next(text))) for stream, text in zip(streams, texts, strict=True)]
        seconds.append(timed(resolver.feed_many, items))
    yield speed_row(f"{args.streams} open streams", args.streams * DOCUMENT_WORDS, seconds, 1_000_000)

    novels = islice(passages(books, args.novel_words), laps)
    seconds = [timed(resolver.resolve, novel) for novel in novels]
    yield speed_row(f"one novel of {args.novel_words:,} words", args.novel_words, seconds, 150_000)

    device = resolver.engine.device
    homes = {vectors.device for stream in streams for vectors in stream._state.memory.live_vectors()}
    yield "entity vectors are on", ", ".join(map(str, homes)), str(device), homes == {device}


def in_two_halves(first, second, text):
    """The clusters when `second` goes on from `first`'s snapshot."""
    stream, middle = first.stream(), len(text) // 2
    updates = stream.feed(text[:middle])
    stream = second.restore(stream.to_bytes())
    return streamcoref.Resolution(text, updates + stream.feed(text[middle:]) + stream.close()).clusters()


def agreement_rows(args, resolver, on_cpu, books):
    texts = list(islice(passages(books, 4 * DOCUMENT_WORDS), args.compared))
    expected = [result.clusters() for result in resolver.resolve_many(texts)]
    answers = {
        "each document alone": [resolver.resolve(text).clusters() for text in texts],
        "snapshot and restore": [in_two_halves(resolver, resolver, text) for text in texts],
    }
    for measure, clusters in answers.items():
        f1 = 100 * conll_f1(zip(expected, clusters, strict=True), singletons=False)
        yield f"{measure}, against one batch", f"{f1:.1f} F1", f"{LEAST_AGREEMENT}", f1 >= LEAST_AGREEMENT
    stream = resolver.stream()
    stream.feed(texts[0])
    same = on_cpu.restore(blob := stream.to_bytes()).to_bytes() == blob
    yield "its snapshot, restored on the CPU", "the same" if same else "differs", "the same", same


def corpus_f1(resolver, keys, scheme):
    singletons = scheme in WITH_SINGLETONS
    texts = (Text(key.text, speakers=key.speakers) for key in keys)
    results = resolver.with_options(scheme=scheme, singletons=singletons).resolve_many(texts)
    pairs = ((key.clusters[scheme], result.clusters()) for key, result in zip(keys, results, strict=True))
    return 100 * conll_f1(pairs, singletons=singletons)


def accuracy_rows(args, resolver, on_cpu):
    for path in args.corpora:
        keys = list(islice(read_corpus(path, split=args.split), args.corpus_documents))
        for scheme in keys[0].clusters:
            here, there = (corpus_f1(each, keys, scheme) for each in (resolver, on_cpu))
            figure, met = f"{here:.2f}, CPU {there:.2f}", abs(here - there) <= MOST_F1_GAP
            yield f"CoNLL F1, `{scheme}`, {len(keys)} documents", figure, f"within {MOST_F1_GAP}", met


def rows(args, resolver, books):
    device = resolver.engine.device
    yield from speed_rows(args, resolver, books)
    on_cpu = streamcoref.load(args.model, device="cpu", threads=args.threads)
    yield from agreement_rows(args, resolver, on_cpu, books)
    yield from accuracy_rows(args, resolver, on_cpu)
    if device.type == "cuda":
        free, total = torch.cuda.mem_get_info(device)  # with CUDA's own context, and any other process's memory
        released = torch.cuda.max_memory_reserved(device) - torch.cuda.memory_reserved(device)
        gigabytes = (total - free + released) / 1e9
        yield "peak device memory", f"{gigabytes:.2f} GB", f"under {MOST_DEVICE_GB}", gigabytes < MOST_DEVICE_GB


def main():
    parser = book_parser(__doc__)
    add = parser.add_argument
    add("--corpora", nargs="+", required=True, metavar="FILE", help="labelled, for the F1 beside the CPU's")
    add("--split", default="test")
    add("--corpus-documents", type=int, help="of each corpus (default: all)")
    add("--device", default="cuda")
    add("--streams", type=int, default=512)
    add("--rounds", type=int, default=8)
    add("--novel-words", type=int, default=160_000)
    add("--compared", type=int, default=20, help="documents that are resolved in several ways")
    args = parser.parse_args()
    try:
        resolver = streamcoref.load(args.model, device=args.device, threads=args.threads)
    except streamcoref.StreamcorefError as error:
        sys.exit(str(error))
    device = resolver.engine.device
    print(f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else 'No GPU'}; {hardware()}; {resolver!r}")
    shown, judged = tee(rows(args, resolver, read_books(args.books)))
    print_table(("measure", "figure", "target", "result"), ((*cells, verdict(met)) for *cells, met in shown))
    sys.exit(not all(met for *_, met in judged))


if __name__ == "__main__":
    main()
