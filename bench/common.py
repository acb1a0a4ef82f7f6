"""What the benchmarks share: books from the command line, Markdown tables, targets and the hardware's description."""

import argparse
import os
import platform
import re
from importlib.metadata import version
from itertools import islice, repeat
from pathlib import Path

from streamcoref.files import read_pieces

DOCUMENT_WORDS = 500


def book_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("books", nargs="+", metavar="BOOK", help="long English texts: plain, .gz or .xz")
    parser.add_argument("--model", default="en")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    return parser


def read_books(paths):
    return "\n\n".join("".join(read_pieces(path)) for path in paths) + "\n\n"


def cut(texts, words):
    """Endless texts, in pieces of `words` words."""
    each_word = (match[0] for text in texts for match in re.finditer(r"\S+\s*", text))
    while True:
        yield "".join(islice(each_word, words))


def passages(text, words):
    """The text in pieces of `words` words, without end: it starts again when it runs out."""
    if not text.strip():
        raise SystemExit("the books hold no text")
    return cut(repeat(text), words)


def print_table(columns, rows):
    """Prints each row as it comes."""
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def verdict(met):
    return "met" if met else "**missed**"


def hardware():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{named[1] if named else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB; "
        f"Python {platform.python_version()}, torch {version('torch')}"
    )
