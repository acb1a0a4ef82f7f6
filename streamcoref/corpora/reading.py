"""Finds a corpus's files and gives each to the reader of its format."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from streamcoref.corpora.document import UNNAMED, Document
from streamcoref.corpora.jsonl import read_jsonl
from streamcoref.corpora.lines import read_lines
from streamcoref.errors import InputError

_CORPUS_FILE = re.compile(r"[^.].*[._](conll|conllu|jsonl|jsonlines)(\.gz|\.xz)?", re.IGNORECASE)
_SPLIT_NAMES = {"train": "train", "dev": "dev", "development": "dev", "test": "test"}


def read_corpus(
    path: str | os.PathLike[str], *, split: str | None = None, scheme: str | None = None
) -> Iterator[Document]:
    """The documents of a file, or of every corpus file under a folder. Files may be compressed (.gz, .xz).

    `split` skips the documents of other splits; a document that names no split is kept.
    `scheme` names the clusters of formats that carry no scheme name.
    """
    for file, file_split in _files(Path(path)):
        for document in _read_file(file, scheme or UNNAMED):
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
    words = [re.split(r"[./-]", file.relative_to(path).as_posix().lower()) for file in files]
    splits = [next((_SPLIT_NAMES[word] for word in name if word in _SPLIT_NAMES), None) for name in words]
    several = len(set(splits) - {None}) > 1
    return [(file, split if several else None) for file, split in zip(files, splits, strict=True)]


def _read_file(path: Path, scheme: str) -> Iterator[Document]:
    return read_jsonl(read_lines(path), str(path), scheme)
