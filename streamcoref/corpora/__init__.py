"""Labelled corpora: JSON Lines, CoNLL-2012 and CorefUD's CoNLL-U."""

from streamcoref.corpora.document import Document
from streamcoref.corpora.jsonl import write_e2e, write_jsonl
from streamcoref.corpora.reading import read_corpus

__all__ = ["Document", "read_corpus", "write_e2e", "write_jsonl"]
