"""The documents that a command line names: files, folders and standard input, as plain text or JSON Lines."""

import argparse
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamcoref.corpora import Document, from_record
from streamcoref.errors import InputError
from streamcoref.files import PIECE_BYTES, format_suffix, line_groups, read_pieces
from streamcoref.settings import MAX_DOC_ID_BYTES

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class Source:
    """One document. A plain file is read as `pieces` is iterated, which may raise InputError or OSError."""

    id: str
    pieces: Iterable[str]
    place: str  # the file, and the line if it has many documents, for messages
    fields: dict[str, Any] | None = field(default=None, repr=False)  # a JSON line's fields other than its text
    may_wait: bool = False  # whether reading on may block, so that what is at hand should be handled first
    labelled: Document | None = field(default=None, repr=False)  # a corpus's, with its tokens and speakers


def text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"unknown encoding {name!r}; try utf-16 or cp1252") from None
    return name


def add_input_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a text file, a .jsonl file with a document a line (either may be .gz or .xz), a folder, or - for stdin",
    )
    parser.add_argument("--encoding", type=text_encoding, default="utf-8", help="of the input (default: utf-8)")
    parser.add_argument("--text-field", default="text", help="the JSON Lines field with the text (default: text)")


def input_files(names: Iterable[str]) -> list[str]:
    """`names`, with each folder replaced by the files under it, sorted and without hidden ones."""
    files = []
    for name in names:
        if name != "-" and os.path.isdir(name):
            inside = sorted(path.relative_to(name) for path in Path(name).rglob("*") if path.is_file())
            found = [os.path.join(name, path) for path in inside if not any(p.startswith(".") for p in path.parts)]
            if not found:
                raise InputError(f"{name}: the folder holds no files")
            files += found
        elif name == "-" or os.path.exists(name):
            files.append(name)
        else:
            raise InputError(f"{name}: no such file or folder")
    return files


def is_json_lines(path: str) -> bool:
    return format_suffix(path) in (".jsonl", ".ndjson")


def is_pipe(path: str) -> bool:
    return path == "-" or not os.path.isfile(path)


def read_sources(
    path: str,
    *,
    encoding: str = "utf-8",
    text_field: str = "text",
    json_lines: bool | None = None,
    on_read: Callable[[int], object] | None = None,
) -> Iterator[Source | InputError]:
    """The documents of one file. A bad JSON line gives an error in its place, and the lines after it still come."""
    if not (is_json_lines(path) if json_lines is None else json_lines):
        name = os.fsencode(path).decode(errors="backslashreplace")
        yield Source(name, read_pieces(path, encoding, on_read=on_read), path, may_wait=is_pipe(path))
        return
    number = 0
    for lines in line_groups(read_pieces(path, encoding, "surrogateescape", on_read), path):
        found: list[Source | InputError] = []
        for line in lines:
            number += 1
            if line := line.strip().removeprefix("\ufeff"):  # joined files keep their byte-order marks
                try:
                    found.append(_parse_line(line, f"{path}:{number}", encoding, text_field))
                except InputError as error:
                    found.append(InputError(f"{path}: line {number}: {error}"))
        if sources := [source for source in found if isinstance(source, Source)]:
            sources[-1].may_wait = is_pipe(path)
        yield from found


def _parse_line(line: str, place: str, encoding: str, text_field: str) -> Source:
    if _SURROGATE.search(line):
        raise InputError(f"not {encoding.upper()}; name the encoding with --encoding")
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        raise InputError(f"not JSON ({cause})") from None
    if not isinstance(fields, dict):
        raise InputError(f'not a JSON object such as {{"id": "a", "{text_field}": "..."}}')
    labelled = None
    has_speakers = {"text", "speakers"} <= fields.keys() and isinstance(fields.get("clusters"), dict)
    if has_speakers or ("sentences" in fields and text_field not in fields):
        labelled = from_record(fields, default_id=place)
        fields = {"id": labelled.id} | fields | {text_field: labelled.text}
    if text_field not in fields:
        raise InputError(f"no field {text_field!r} among {str(list(fields))[:200]}; name it with --text-field")
    text = fields.pop(text_field)
    if not isinstance(text, str):
        raise InputError(f"the field {text_field!r} is not a string")
    if fields.get("id") is None:
        fields["id"] = place
    if not isinstance(fields["id"], str | int | float):
        raise InputError("the id is neither a string nor a number")
    name = str(fields["id"])
    if _SURROGATE.search(text) or _SURROGATE.search(name):
        raise InputError("holds a lone surrogate (half of a \\u pair), which is not text")
    if len(name.encode()) > MAX_DOC_ID_BYTES:
        raise InputError(f"the id is longer than {MAX_DOC_ID_BYTES} bytes")
    pieces = [text[at : at + PIECE_BYTES] for at in range(0, len(text), PIECE_BYTES)]
    return Source(name, pieces, place, fields, labelled=labelled)
