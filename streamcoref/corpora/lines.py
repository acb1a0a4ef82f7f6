"""The numbered lines of a corpus file, and errors that point at one."""

import re
from collections.abc import Iterator
from itertools import chain

from streamcoref.errors import InputError
from streamcoref.files import line_groups, read_pieces

Lines = Iterator[tuple[int, str]]

_UNDECODED = re.compile("[\udc80-\udcff]")


class Malformed(InputError):
    """A fault at one line of a file."""

    def __init__(self, name: str, line: int, cause: object) -> None:
        super().__init__(f"{name}, line {line}: {cause}")


def numbered_lines(name: str, encoding: str) -> Lines:
    for number, line in enumerate(
        chain.from_iterable(line_groups(read_pieces(name, encoding, "surrogateescape"), name)), 1
    ):
        if _UNDECODED.search(line):
            raise Malformed(name, number, f"not {encoding.upper()}; name the encoding with --encoding")
        yield number, line.removeprefix("\ufeff")  # files joined with `cat` keep their byte-order marks
