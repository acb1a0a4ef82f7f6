"""Tables of names that are known to be one entity."""

import csv
import hashlib
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np

from streamcoref.errors import InputError
from streamcoref.files import read_lines
from streamcoref.text.names import plain_name, shorten, spellings

MAX_ALIAS_ID = 256  # code points
_DELIMITER = re.compile(r"[\t;,،؛]")
_HEADERS = ("id", "alias_id")


def _key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()) | 1


class Aliases:
    """A table from a file of `id,name,name…` rows, or a mapping of ids to names. An id's first name is its own.

    Names are kept as sorted hashes, so a million take little room. A name that two ids share is left to the model.
    """

    def __init__(self, source: "str | os.PathLike[str] | Mapping[str, Iterable[str] | str]") -> None:
        names, owners, ids, ends, self._labels = array("Q"), array("Q"), array("Q"), array("q", [0]), bytearray()
        for alias_id, own in _read_mapping(source) if isinstance(source, Mapping) else _read_file(source):
            if len(alias_id) > MAX_ALIAS_ID:
                raise InputError(f"the alias id {alias_id[:40]!r}… is longer than {MAX_ALIAS_ID} characters")
            key = _key(alias_id)
            for name in own:
                names.append(_key(plain_name(name)))
                owners.append(key)
            if not ids or ids[-1] != key:
                ids.append(key)
                self._labels += f"{shorten(' '.join(own[0].split()))}\n{alias_id}".encode(errors="replace")
                ends.append(len(self._labels))
        self._ends = np.asarray(ends)
        self._ids, self._rows = np.unique(np.asarray(ids), return_index=True)
        self._names, firsts, groups = np.unique(np.asarray(names), return_index=True, return_inverse=True)
        self._owners = np.asarray(owners)[firsts]
        self._owners[groups[self._owners[groups] != np.asarray(owners)]] = 0
        self.checksum = hashlib.sha256(self._names.tobytes() + self._owners.tobytes()).hexdigest()[:16]

    def find(self, mention: str) -> int:
        """The key of the id that a mention names, or 0."""
        for spelling in spellings(mention):
            at = self._names.searchsorted(key := np.uint64(_key(spelling)))
            if at < len(self._names) and self._names[at] == key:
                return int(self._owners[at])
        return 0

    def describe(self, key: int) -> tuple[str, str] | None:
        """The name and the id that have this key."""
        at = self._ids.searchsorted(np.uint64(key))
        if at == len(self._ids) or self._ids[at] != key:
            return None
        row = self._rows[at]
        name, _, alias_id = self._labels[self._ends[row] : self._ends[row + 1]].decode().partition("\n")
        return name, alias_id


AliasSource = Aliases | str | os.PathLike[str] | Mapping[str, Iterable[str] | str]


def as_table(source: AliasSource | None) -> Aliases | None:
    return source if source is None or isinstance(source, Aliases) else Aliases(source)


def _read_mapping(table: Mapping[str, Iterable[str] | str]) -> Iterator[tuple[str, list[str]]]:
    for alias_id, given in table.items():
        names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        if not names or not all(isinstance(name, str) and name.strip() for name in names):
            raise InputError(f"the alias id {alias_id!r} needs one or more names, as strings")
        yield str(alias_id), names


def _read_file(path: str | os.PathLike[str]) -> Iterator[tuple[str, list[str]]]:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"aliases must be a file or a mapping of ids to names, not {type(path).__name__}")
    lines, opening = read_lines(path), []
    for line in lines:
        opening.append(line)
        if line.strip():
            break
    delimiter = _DELIMITER.search("".join(opening[-1:]))
    spaced = (f"{line} " if line.count('"') % 2 else line for line in chain(opening, lines))  # a cell may span lines
    rows = csv.reader(spaced, delimiter=delimiter[0] if delimiter else ",", skipinitialspace=True)
    try:
        for row in rows:
            alias_id, *names = [cell.strip() for cell in row] or [""]
            names = [name for name in names if name]
            if bool(alias_id) != bool(names):
                raise InputError(f"{path}: line {rows.line_num}: a row must be an id and then one or more names")
            if rows.line_num <= len(opening) and any(name in _HEADERS for name in names):
                raise InputError(f"{path}: line {rows.line_num}: the id must be the first column")
            if names and alias_id.lower() not in _HEADERS:
                yield alias_id, names
    except csv.Error as error:
        raise InputError(f"{path}: line {rows.line_num}: {error}") from None
