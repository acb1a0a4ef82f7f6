"""Faults at seeded random moments, against a real broker. What is committed must equal the offline result.

python bench/kafka_faults.py
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import streamcoref

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from broker import Broker
from pipeline import Pipeline, chunks_of, offline, plain, story

SESSION_SECONDS = 4
FAULTS = ("kill", "pause", "leave", "join", "broker")


def make_documents(count, rng):
    """Chunks cut anywhere. Some are chat turns, and some are long enough to span transactions."""
    documents = {}
    for number in range(count):
        long = number % 20 == 0
        text = story(number, rng.randint(20_000, 30_000) if long else rng.randint(1_500, 4_000))
        cuts = sorted(rng.sample(range(1, len(text)), 3 if long else rng.randint(10, 40)))
        chunks = chunks_of([text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)])
        if number % 3 == 1:
            for chunk in chunks:
                chunk |= {"speaker": rng.choice(["Ann", "Bo"]), "flush": rng.random() < 0.5}
        documents[f"doc-{number}"] = chunks
    return documents


def interleave(documents, rng):
    """Every chunk in a random order that keeps each document's own, with one in twenty sent twice."""
    turns = [doc for doc, chunks in documents.items() for _ in chunks]
    rng.shuffle(turns)
    rest = {doc: iter(chunks) for doc, chunks in documents.items()}
    return [(doc, chunk) for doc in turns for chunk in [next(rest[doc])] * (2 if rng.random() < 0.05 else 1)]


class Trial:
    def __init__(self, broker, pipeline, rng):
        self.broker, self.pipeline, self.rng = broker, pipeline, rng
        self.properties = pipeline.folder / "client.properties"
        self.properties.write_text(f"session.timeout.ms={SESSION_SECONDS}000\ntransaction.timeout.ms=6000\n")
        self.daemons, self.futures = [], []
        self.start(2)

    def start(self, count=1):
        small = ["--max-streams", 16, "--batch-chars", 4096, "--threads", 1]
        started = [self.pipeline.daemon("--client-config", self.properties, *small) for _ in range(count)]
        for daemon in started:
            daemon.wait_for("assigned partitions")
        self.daemons += started

    def victim(self):
        return self.daemons.pop(self.rng.randrange(len(self.daemons)))

    def kill(self):
        self.victim().kill()
        self.start()

    def pause(self):
        pid = self.rng.choice(self.daemons).process.pid
        os.kill(pid, signal.SIGSTOP)
        time.sleep(SESSION_SECONDS + self.rng.uniform(1, 4))
        os.kill(pid, signal.SIGCONT)

    def leave(self):
        assert self.victim().stop() == 0
        self.start()

    def join(self):
        self.start()
        time.sleep(self.rng.uniform(0, 2))
        assert self.victim().stop() == 0

    def restart_broker(self):
        self.rng.choice([self.broker.kill, self.broker.stop])()
        self.broker.start()

    def suffer(self, fault, records):
        """Sends `records` over a few seconds, and strikes while the daemons work on them."""
        seconds, moment = 4, self.rng.uniform(1, 3.5)

        def trickle():
            for doc, chunk in records:
                self.futures += self.pipeline.send(doc, chunk)
                time.sleep(seconds / len(records))

        sender = threading.Thread(target=trickle)
        sender.start()
        time.sleep(moment)
        getattr(self, "restart_broker" if fault == "broker" else fault)()
        sender.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=200)
    parser.add_argument("--faults", type=int, default=35)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    documents = make_documents(args.documents, rng)
    records = interleave(documents, rng)
    faults = [FAULTS[number % len(FAULTS)] for number in range(args.faults)]
    rng.shuffle(faults)
    resolver = streamcoref.load(threads=1)
    expected = {doc: plain(offline(resolver, doc, chunks)) for doc, chunks in documents.items()}

    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        broker.start()
        with Pipeline(broker.address, folder, partitions=6) as pipeline:
            trial = Trial(broker, pipeline, rng)
            for number, fault in enumerate(faults):
                print(f"fault {number + 1} of {len(faults)}: {fault}", file=sys.stderr)
                trial.suffer(
                    fault, records[len(records) * number // len(faults) : len(records) * (number + 1) // len(faults)]
                )
            for future in trial.futures:
                future.get(120)
            pipeline.wait_for_no_lag(*trial.daemons, seconds=300)
            found = pipeline.updates()
            committed = sum(map(len, found.values()))
            aborted = len(pipeline.records(pipeline.output, "read_uncommitted")) - committed
            dead = len(pipeline.records(pipeline.dead_letters))
            recoveries = sum(log.read_text().count("starting again") for log in Path(folder).glob("daemon-*.log"))

    wrong = [
        doc
        for doc in expected.keys() | found.keys()
        if plain(found[doc]) != expected.get(doc) or len({update.epoch for update in found[doc]}) != 1
    ]
    kinds = ", ".join(f"{count} {fault}" for fault, count in sorted(Counter(faults).items()))
    print("| seed | documents | records | faults | recoveries | aborted updates | committed updates | that differ |")
    print("|---|---|---|---|---|---|---|---|")
    print(
        f"| {args.seed} | {len(documents)} | {len(records)} | {kinds} | {recoveries} | {aborted} | {committed} "
        f"| {len(wrong)} |"
    )
    if wrong or dead:
        sys.exit(f"{dead} dead letters; these differ from the offline result: {sorted(wrong)}")


if __name__ == "__main__":
    main()
