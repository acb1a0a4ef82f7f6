"""Labelled corpora: JSON Lines, CoNLL-2012 and CorefUD's CoNLL-U."""

from streamcoref.corpora.conll import write_conll
from streamcoref.corpora.conllu_writer import write_conllu
from streamcoref.corpora.document import Document
from streamcoref.corpora.jsonl import from_record, write_e2e, write_jsonl
from streamcoref.corpora.output import CorpusWriter, with_entities
from streamcoref.corpora.reading import is_token_file, read_corpus

__all__ = [
    "CorpusWriter",
    "Document",
    "from_record",
    "is_token_file",
    "read_corpus",
    "with_entities",
    "write_conll",
    "write_conllu",
    "write_e2e",
    "write_jsonl",
]
