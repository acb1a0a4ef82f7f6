"""A resolver's answer as a corpus file."""

from collections.abc import Sequence
from typing import TextIO

from streamcoref.corpora.conll import write_conll
from streamcoref.corpora.conllu_writer import ConlluWriter
from streamcoref.corpora.document import UNNAMED, Document
from streamcoref.corpora.jsonl import write_e2e, write_jsonl
from streamcoref.results import Entity

CORPUS_FORMATS = ("conll", "conllu", "e2e", "jsonl")


def with_entities(document: Document, entities: Sequence[Entity], scheme: str = UNNAMED) -> Document:
    """`document` with the entities that were found in its text, in place of its own labels."""
    clusters = [[(mention.start, mention.end) for mention in entity.mentions] for entity in entities]
    return document.relabelled(scheme, clusters, [entity.type for entity in entities])


class CorpusWriter:
    """Writes documents one at a time, in one of `CORPUS_FORMATS`."""

    def __init__(self, format: str, file: TextIO) -> None:
        self.format = format
        self.file = file
        self._conllu = ConlluWriter(file)

    def write(self, document: Document) -> None:
        if self.format == "conllu":
            self._conllu.write(document)
        else:
            {"conll": write_conll, "e2e": write_e2e, "jsonl": write_jsonl}[self.format]([document], self.file)
