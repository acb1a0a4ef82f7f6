"""The daemon's resident memory with few and with many documents open, and how long another takes to take them over.

python bench/kafka_open_documents.py
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from processes import peak_mib, resident_mib

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from broker import Broker
from pipeline import Pipeline, story, wait_until

CHARS = 120  # two sentences, flushed so that each document has entities in its snapshot
CHECKED = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, nargs="+", default=[2_000, 20_000])
    parser.add_argument("--chars", type=int, default=CHARS, help="of each document")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        broker.start()
        with Pipeline(broker.address, folder, partitions=6) as pipeline:
            first, opened = pipeline.daemon("--threads", args.threads, forked=False), 0
            print("| open documents | resident MiB | peak MiB | local store MiB |\n|---|---|---|---|")
            for count in sorted(args.documents):
                for number in range(opened, count):
                    pipeline.send(f"doc-{number}", {"text": story(number, args.chars), "seq": 0, "flush": True})
                opened = count
                pipeline.wait_for_no_lag(first, seconds=3600)
                wait_until(lambda count=count: first.metric("streamcoref_open_streams") == count)
                resident = resident_mib(first.process.pid)
                stored = sum(path.stat().st_size for path in Path(folder).rglob("store.sqlite*")) / 2**20
                print(f"| {count} | {resident:.0f} | {peak_mib(first.process.pid):.0f} | {stored:.0f} |", flush=True)

            first.stop()
            second = pipeline.daemon("--threads", args.threads, "--state-dir", Path(folder, "empty"), forked=False)
            second.wait_for("assigned partitions", seconds=600)
            began = time.monotonic()
            second.wait_for(f"ready, with {opened} open documents", seconds=600)
            seconds = time.monotonic() - began
            sample = [f"doc-{number}" for number in range(0, opened, max(1, opened // CHECKED))]
            for doc in sample:
                pipeline.send(doc, {"text": " She left.", "seq": 1, "final": True})
            pipeline.wait_for_no_lag(second)
            updates = pipeline.updates()
            assert all((updates[doc][-1].reason, updates[doc][-1].end) == ("end", args.chars + 10) for doc in sample)
            print(
                f"\nA daemon with an empty store took over {opened} documents in {seconds:.1f} s from its assignment, "
                f"with a peak of {peak_mib(second.process.pid):.0f} MiB."
            )


if __name__ == "__main__":
    main()
