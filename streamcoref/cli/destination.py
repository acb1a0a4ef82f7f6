"""Where `resolve` writes, and what a stopped job left there."""

import io
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TextIO

from streamcoref.errors import InputError
from streamcoref.files import is_compressed, open_output

_LINE_OPENINGS = (b'{"id": ', b'{"v": ')


def check_output(path: str, inputs: Iterable[str]) -> None:
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise InputError(f"{path}: --output must name a file in a folder that exists")
    if os.path.isfile(path):
        output = os.stat(path)
        if any(os.path.samestat(output, os.stat(sys.stdin.fileno() if name == "-" else name)) for name in inputs):
            raise InputError(f"{path} is also an input, and would be overwritten; choose another --output")


def resume(path: str, output_format: str) -> Counter[str]:
    """The ids of the documents that `path` holds whole. What follows the last of them is cut off."""
    key = {"json": "entities", "updates": "segment", "rewrite": "edits"}[output_format]
    if is_compressed(path):
        raise InputError("--resume needs an --output that is not compressed")
    finished: Counter[str] = Counter()
    if not os.path.exists(path):
        return finished
    with open(path, "r+b") as file:
        keep = 0
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n") and line.startswith(tuple(start[: len(line)] for start in _LINE_OPENINGS)):
                break
            try:
                record = json.loads(line)
                _, name = record[key], record["doc" if output_format == "updates" else "id"]
            except (ValueError, KeyError, TypeError):
                raise InputError(f"{path}: line {number} is not from --format {output_format}; cannot resume") from None
            if output_format != "updates" or (record.get("final") and record.get("reason") != "error"):
                finished[str(name)] += 1
                keep = file.tell()
        file.truncate(keep)
    return finished


def write(pieces: Iterator[str], path: str | None, append: bool) -> bool:
    """Writes each piece as it comes, and tells whether there was any. An old file stays until there is one."""
    with ExitStack() as stack:
        file: TextIO | None = None
        for piece in filter(None, pieces):
            if file is None:
                file = stack.enter_context(open_output(path, "a" if append else "w")) if path else _stdout()
            file.write(piece)
            if not (path and is_compressed(path)):
                file.flush()
        return file is not None


def _stdout() -> TextIO:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    return sys.stdout
