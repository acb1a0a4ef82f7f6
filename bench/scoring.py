"""Time and memory to score one huge document with every metric: python bench/scoring.py [--mentions N]

The key has five mentions an entity on average. In the response, a share of the mentions goes to an entity chosen at
random, which joins nearly all entities into one assignment problem. Each row is a whole run of `streamcoref score`.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_conll(path, words, entities):
    rows = (
        f"big\t0\t{n % 20}\tWord{words[n]}\t({entity})\n" + "\n" * (n % 20 == 19) for n, entity in enumerate(entities)
    )
    path.write_text("#begin document (big); part 000\n" + "".join(rows) + "#end document\n")


def run_measured(*arguments):
    """A streamcoref command's JSON report, its seconds and its peak resident megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "streamcoref", *arguments, "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return report, time.perf_counter() - started, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mentions", type=int, default=100_000)
    mentions = parser.parse_args().mentions
    chance, entities = random.Random(0), mentions // 5
    key = [*range(entities), *(chance.randrange(entities) for _ in range(mentions - entities))]
    chance.shuffle(key)
    print(f"{mentions:,} mentions in {entities:,} entities\n")
    print("| mentions misplaced | CoNLL F1 | seconds | peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "key.conll"), Path(folder, "response.conll")
        write_conll(paths[0], key, key)
        for share in (0, 0.3, 1):
            write_conll(
                paths[1], key, [chance.randrange(entities) if chance.random() < share else right for right in key]
            )
            report, seconds, megabytes = run_measured("score", *paths)
            print(f"| {share:.0%} | {100 * report['conll']['f1']:.1f} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
