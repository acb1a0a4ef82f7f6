"""The numbered lines of a corpus file, and errors that point at one."""

import gzip
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from streamcoref.errors import InputError

Lines = Iterator[tuple[int, str]]

COMPRESSIONS: dict[str, Callable[..., IO[bytes]]] = {".gz": gzip.open, ".xz": lzma.open}  # type: ignore[dict-item]


class Malformed(InputError):
    """A fault at one line of a file."""

    def __init__(self, name: str, line: int, cause: object) -> None:
        super().__init__(f"{name}, line {line}: {cause}")


def read_lines(path: Path) -> Lines:
    """Lines without their ends, from 1. `-` is standard input."""
    number = 0
    with sys.stdin.buffer if str(path) == "-" else COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb") as file:
        try:
            for number, line in enumerate(file, 1):
                # Line by line, since files joined with `cat` keep each one's byte-order mark.
                yield number, line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError as error:
            raise Malformed(str(path), number, f"not UTF-8 ({error.reason}); save the file as UTF-8") from None
        except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
            raise Malformed(str(path), number + 1, f"cannot be decompressed: {error}") from None
