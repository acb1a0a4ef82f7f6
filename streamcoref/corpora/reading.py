"""Finds a corpus's files and gives each to the reader of its format."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from streamcoref.corpora.conll import BEGIN, read_conll
from streamcoref.corpora.conllu import NEWDOC, read_conllu
from streamcoref.corpora.document import UNNAMED, Document
from streamcoref.corpora.jsonl import read_jsonl
from streamcoref.corpora.lines import Malformed, numbered_lines
from streamcoref.errors import InputError

_CORPUS_FILE = re.compile(r"[^.].*[._](conll|conllu|jsonl|jsonlines)(\.gz|\.xz)?", re.IGNORECASE)
_CONLLU_WORD = re.compile(r"[01]([-.]\d+)?\t")
SPLIT_NAMES = {"train": "train", "test": "test"} | dict.fromkeys(
    ["dev", "development", "validation", "valid", "val"], "dev"
)


def read_corpus(
    path: str | os.PathLike[str], *, split: str | None = None, scheme: str | None = None, encoding: str = "utf-8"
) -> Iterator[Document]:
    """The documents of a file, or of every corpus file under a folder. Files may be compressed (.gz, .xz).

    `split` skips the documents of other splits; a document that names no split is kept.
    `scheme` names the clusters of formats that carry no scheme name.
    """
    for file, file_split in _files(Path(path)):
        for document in _read_file(file, scheme or UNNAMED, encoding):
            document.split = document.split or file_split
            if split is None or document.split in (None, split):
                yield document


def _files(path: Path) -> list[tuple[Path, str | None]]:
    """Each file with its split, where a folder's files are named for several (`train/…`, `en-dev.conllu`)."""
    if not path.is_dir():
        return [(path, None)]
    files = sorted(file for file in path.rglob("*") if _CORPUS_FILE.fullmatch(file.name) and file.is_file())
    if not files:
        raise InputError(f"{path} holds no .conll, .conllu, .jsonl or .jsonlines file")
    return list(zip(files, splits_by_name([file.relative_to(path).as_posix() for file in files]), strict=True))


def splits_by_name(names: list[str]) -> list[str | None]:
    """The split that each file is named for, if they are named for several."""
    words = [re.split(r"[./-]", name.lower()) for name in names]
    splits = [next((SPLIT_NAMES[word] for word in name if word in SPLIT_NAMES), None) for name in words]
    return splits if len(set(splits) - {None}) > 1 else [None] * len(names)


def _read_file(path: Path, scheme: str, encoding: str) -> Iterator[Document]:
    """Tells the format by the first line that is more than a comment, since response files have all sorts of names."""
    lines = numbered_lines(str(path), encoding)
    opening = []
    for number, line in lines:
        opening.append((number, line))
        if line.lstrip().startswith(("{", "[")):
            reader = read_jsonl
        elif BEGIN.match(line):
            reader = read_conll
        elif NEWDOC.match(line) or _CONLLU_WORD.match(line):
            reader = read_conllu
        elif line.strip() and not line.startswith("#"):
            cause = "expected '#begin document' (CoNLL-2012), a numbered word (CoNLL-U) or a JSON object"
            raise Malformed(str(path), number, cause)
        else:
            continue
        yield from reader(chain(opening, lines), str(path), scheme)
        return


def is_token_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file's name says CoNLL-2012, CoNLL-U or e2e-coref's JSON Lines."""
    match = _CORPUS_FILE.fullmatch(Path(path).name)
    return bool(match and match[1].lower() != "jsonl")
