"""Throughput through Kafka beside `resolve_many`'s, the latency of chat turns, and what the changelog costs.

python bench/kafka_speed.py BOOK.txt
"""

import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
from common import DOCUMENT_WORDS, book_parser, hardware, passages, print_table, read_books, verdict

import streamcoref
from streamcoref.kafka import decode_update

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from broker import Broker
from pipeline import Pipeline, chunks_of, cut, sentences, wait_until

CHATS = 4


def throughput(pipeline, resolver, documents, rounds):
    """Seconds in process and through Kafka. The two take turns, so that both meet the same noise."""
    reader, direct, through = pipeline.reader(pipeline.output), [], []
    for number in range(rounds + 1):
        texts = documents[max(0, number - 1) :: rounds]
        began = time.perf_counter()
        expected = sum(len(result.updates) for result in resolver.resolve_many(texts))
        direct.append(time.perf_counter() - began)
        began = time.perf_counter()
        for at, text in enumerate(texts):
            pipeline.send(f"doc-{number}-{at}", {"text": text})
        pipeline.producer.flush()
        while expected:
            expected -= len(wait_until(reader.poll, pause=0))
        through.append(time.perf_counter() - began)
    return sum(direct[1:]), sum(through[1:])  # the first round warms both up


def chat(pipeline, turns):
    """Seconds from sending each turn to reading its committed update."""
    reader, seconds, ends = pipeline.reader(pipeline.output), [], [0] * CHATS
    for number, text in enumerate(turns):
        seq, room = divmod(number, CHATS)
        ends[room] += len(text)
        began = time.perf_counter()
        pipeline.send(f"chat-{room}", {"text": text, "seq": seq, "flush": True, "speaker": ("Ann", "Bo")[seq % 2]})
        pipeline.producer.flush()
        while not any(decode_update(record.value).end == ends[room] for record in wait_until(reader.poll, pause=0)):
            pass
        seconds.append(time.perf_counter() - began)
    return seconds


def one_at_a_time(pipeline, daemon, doc, pieces):
    """Each chunk in a transaction of its own, which is the worst case for the changelog."""
    for chunk in chunks_of(pieces, final=False):
        commits = daemon.metric("streamcoref_commit_seconds_count")
        pipeline.send(doc, chunk)
        pipeline.producer.flush()
        wait_until(lambda commits=commits: daemon.metric("streamcoref_commit_seconds_count") > commits, pause=0.01)


def main():
    parser = book_parser(__doc__)
    parser.add_argument("--documents", type=int, default=240)
    parser.add_argument("--turns", type=int, default=300)
    args = parser.parse_args()
    book = read_books(args.books)
    documents = list(islice(passages(book, DOCUMENT_WORDS), args.documents))
    words = DOCUMENT_WORDS * len(documents)
    resolver = streamcoref.load(args.model, threads=args.threads)

    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        broker.start()
        with Pipeline(broker.address, folder, partitions=6) as pipeline:
            daemon = pipeline.daemon("--model", args.model, "--threads", args.threads, forked=False)
            daemon.wait_for("ready")
            costs, before = {}, [0, 0]

            def cost(workload):
                pipeline.wait_for_no_lag(daemon)
                now = [daemon.metric(f"streamcoref_{name}_bytes_total") for name in ("changelog", "input")]
                costs[workload] = (now[0] - before[0]) / (now[1] - before[1])
                before[:] = now

            direct, through = throughput(pipeline, resolver, documents, rounds=3)
            cost(f"whole documents of {DOCUMENT_WORDS} words")
            p50, p99 = 1000 * np.percentile(chat(pipeline, sentences(book[:200_000])[: args.turns]), [50, 99])
            cost("flushed turns of one sentence")
            one_at_a_time(pipeline, daemon, "trickle", cut(book[:4_000], 40))
            cost("unflushed chunks of 40 characters, a transaction each")
            pipeline.send("book", *chunks_of(cut(book[:200_000], 32_768)))
            cost("a book in chunks of 32,768 characters")

    rows = [
        ("`resolve_many`, words/s", f"{words / direct:,.0f}"),
        ("through Kafka, words/s", f"{words / through:,.0f}"),
        ("ratio (target: 85%)", f"{direct / through:.0%}, {verdict(direct / through >= 0.85)}"),
        ("flushed turn to committed update, p50 / p99", f"{p50:.0f} ms / {p99:.0f} ms"),
        *((f"changelog bytes per input byte: {workload}", f"{ratio:.2f}") for workload, ratio in costs.items()),
    ]
    print(hardware())
    print_table(["measure", "result"], rows)


if __name__ == "__main__":
    main()
