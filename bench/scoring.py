"""Time and memory to score one huge document with every metric: python bench/scoring.py [--mentions N]

The key has five mentions an entity on average. In the response, a share of the mentions goes to an entity chosen at
random, which joins nearly all entities into one assignment problem. Each row is a whole run of `streamcoref score`.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from common import hardware, print_table
from processes import STREAMCOREF, run_command


def write_conll(path, words, entities):
    rows = (
        f"big\t0\t{n % 20}\tWord{words[n]}\t({entity})\n" + "\n" * (n % 20 == 19) for n, entity in enumerate(entities)
    )
    path.write_text("#begin document (big); part 000\n" + "".join(rows) + "#end document\n")


def run_measured(*arguments):
    """A streamcoref command's JSON report, its seconds and its peak resident MiB."""
    with tempfile.NamedTemporaryFile() as report:
        to_file = "sh", "-c", 'exec "$@" > "$0"', report.name
        seconds, peak = run_command(*to_file, *STREAMCOREF, *arguments, "--format", "json")
        return json.load(report), seconds, peak


def rows(mentions, folder):
    chance, entities = random.Random(0), mentions // 5
    key = [*range(entities), *(chance.randrange(entities) for _ in range(mentions - entities))]
    chance.shuffle(key)
    paths = Path(folder, "key.conll"), Path(folder, "response.conll")
    write_conll(paths[0], key, key)
    for share in (0, 0.3, 1):
        write_conll(paths[1], key, [chance.randrange(entities) if chance.random() < share else right for right in key])
        report, seconds, peak = run_measured("score", *paths)
        yield f"{share:.0%}", f"{100 * report['conll']['f1']:.1f}", f"{seconds:.1f}", f"{peak:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mentions", type=int, default=100_000)
    mentions = parser.parse_args().mentions
    print(f"{mentions:,} mentions in {mentions // 5:,} entities; {hardware()}")
    with tempfile.TemporaryDirectory() as folder:
        print_table(["mentions misplaced", "CoNLL F1", "seconds", "peak MiB"], rows(mentions, folder))


if __name__ == "__main__":
    main()
