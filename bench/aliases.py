"""What a large table of aliases costs to read, to hold and to use: python bench/aliases.py BOOK..."""

import tempfile
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median

from common import book_parser, hardware, passages, print_table, read_books
from processes import peak_mib, resident_mib, timed

import streamcoref

WORDS, ROUNDS = 5000, 7


def write_register(path, rows):
    """Two made-up names for each id."""
    random = Random(0)
    words = ["".join(random.choices("abdeiklmnorstu", k=7)).title() for _ in range(50_000)]
    with path.open("w") as file:
        file.writelines("Q{},{} {} Ltd,{} {}\n".format(row, *random.choices(words, k=4)) for row in range(rows))


def measure(resolver, texts, path, rows):
    write_register(path, rows)
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak again
    before, tables = resident_mib(), []
    seconds = timed(lambda: tables.append(streamcoref.Aliases(path)))
    sizes = f"{peak_mib() - before:.0f}", f"{resident_mib() - before:.0f}"
    listed = resolver.with_options(aliases=tables[0])
    ratios = []
    for text in islice(texts, ROUNDS):
        resolver.resolve(text)  # so that neither timing meets the words first
        ratios.append(timed(listed.resolve, text) / timed(resolver.resolve, text))
    return f"{rows:,}", f"{seconds:.1f}", *sizes, f"{median(ratios):.2f}×"


def main():
    args = book_parser(__doc__).parse_args()
    resolver, texts = streamcoref.load(args.model, threads=args.threads), passages(read_books(args.books), WORDS)
    print(f"{hardware()}; `{args.model}` with threads={args.threads}")
    columns = "rows", "seconds to read", "peak MiB", "MiB held", "time to resolve"
    with tempfile.TemporaryDirectory() as folder:
        print_table(columns, (measure(resolver, texts, Path(folder, "names.csv"), rows) for rows in (10**5, 10**6)))


if __name__ == "__main__":
    main()
