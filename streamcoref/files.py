"""Opening files: plain, gzip or xz by the name's ending, and `-` for standard input."""

import codecs
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from streamcoref.errors import InputError

PIECE_BYTES = 1 << 16
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}

PathName = str | os.PathLike[str]


def is_compressed(path: PathName) -> bool:
    return Path(path).suffix.lower() in _OPENERS


def format_suffix(path: PathName) -> str:
    """The ending that tells the format: `.jsonl` for `news.JSONL.gz`."""
    return (Path(path).with_suffix("") if is_compressed(path) else Path(path)).suffix.lower()


def open_output(path: PathName, mode: str = "w") -> io.TextIOWrapper:
    """A UTF-8 file to write, with line ends as given."""
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    file: io.TextIOWrapper = opener(path, f"{mode}t", encoding="utf-8", newline="")
    return file


def read_pieces(
    path: PathName, encoding: str = "utf-8", errors: str = "strict", on_read: Callable[[int], object] | None = None
) -> Iterator[str]:
    """A file's text in pieces, without a byte-order mark and with line ends kept.

    A pipe's text comes as it arrives. `on_read` is told how many bytes of the stored file each piece took.
    """
    decoder = codecs.getincrementaldecoder("utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)(errors)
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as stored:
        file = _OPENERS[Path(path).suffix.lower()](stored) if is_compressed(path) else stored
        decoded = taken = 0
        try:
            while data := file.read1(PIECE_BYTES):
                decoded += len(data)
                if on_read:
                    before, taken = taken, stored.tell() if stored.seekable() else decoded
                    on_read(taken - before)
                yield decoder.decode(data)
            yield decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            at = decoded - len(error.object) + error.start
            raise InputError(
                f"{path}: byte {at} is not {encoding.upper()}; name the encoding with --encoding"
            ) from None
        except UnicodeError as error:
            raise InputError(f"{path}: {error}; name the encoding with --encoding") from None
        except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"{path}: cannot be decompressed: {error}") from None


MAX_LINE_LENGTH = 1 << 28


def line_groups(pieces: Iterator[str], path: PathName) -> Iterator[list[str]]:
    """The lines, without their ends, that each piece completes. LF, CRLF and CR all end a line."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    partial = io.StringIO()
    for piece in pieces:
        *lines, rest = newlines.decode(piece).split("\n")
        if lines:
            lines[0], partial = partial.getvalue() + lines[0], io.StringIO()
            yield lines
        partial.write(rest)
        if partial.tell() > MAX_LINE_LENGTH:
            raise InputError(f"{path}: a line is longer than {MAX_LINE_LENGTH:,} characters")
    if partial.tell():
        yield [partial.getvalue()]


def read_lines(path: PathName, encoding: str = "utf-8") -> Iterator[str]:
    """A file's lines, without their ends."""
    for lines in line_groups(read_pieces(path, encoding), path):
        yield from lines
