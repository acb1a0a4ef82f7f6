"""Writes CoNLL-U with CorefUD's `Entity` brackets."""

import re
from collections.abc import Iterable
from typing import TextIO

from streamcoref.corpora.conllu import DECLARATION, FIELDS, NEWDOC
from streamcoref.corpora.document import Document, Span, token_speakers
from streamcoref.corpora.tokens import TokenizedText
from streamcoref.corpora.writing import brackets, one_field, tokenized

# Bridging and split antecedents name the old entities, so they go with them.
_COREFERENCE = ("Entity=", "Bridge=", "SplitAnte=")


def write_conllu(documents: Iterable[Document], file: TextIO, *, scheme: str | None = None) -> None:
    """A document that was read from CoNLL-U keeps all but its coreference, and that too if its clusters are as read."""
    writer = ConlluWriter(file)
    for document in documents:
        writer.write(document, scheme)


class ConlluWriter:
    """Counts documents and entities, since sentence and entity ids must be unique in a file."""

    def __init__(self, file: TextIO) -> None:
        self.file = file
        self.sentences = 0
        self.entities = 0

    def write(self, document: Document, scheme: str | None = None) -> None:
        source = document.source if document.source and document.source.format == "conllu" else None
        if source and document.as_read(scheme):
            lines, fields = list(source.lines), source.record["fields"]
        else:
            tokens, clusters = tokenized(document, scheme)
            lines = list(source.lines) if source else self._plain_lines(document, tokens)
            fields = FIELDS if document.parse else "eid-etype"
            types = document.types.get(document.scheme(scheme)) if document.clusters else None
            self._mark(lines, document, clusters, types or [None] * len(clusters))
        lines = [line for line in lines if not DECLARATION.match(line)]
        if not any(map(NEWDOC.match, lines)):
            lines.insert(0, f"# newdoc id = {' '.join(document.id.split())}")
        newdoc = next(row for row, line in enumerate(lines) if NEWDOC.match(line))
        lines.insert(newdoc + 1, f"# global.Entity = {fields}")
        self.file.write("\n".join(lines).strip("\n") + "\n\n")

    def _plain_lines(self, document: Document, tokens: TokenizedText) -> list[str]:
        speakers = token_speakers(tokens, document.speakers)
        text, spans = tokens.text, tokens.spans
        lines = []
        for sentence in tokens.sentences():
            self.sentences += 1
            start, end = tokens.char_span(sentence.start, sentence.stop)
            if not sentence.start or text.count("\n", spans[sentence.start - 1][1], start) > 1:
                lines.append("# newpar")
            lines.append(f"# sent_id = s{self.sentences}")
            if speaker := speakers[sentence.start]:
                lines.append(f"# speaker = {' '.join(speaker.split())}")
            lines.append(f"# text = {' '.join(text[start:end].split())}")
            for position, index in enumerate(sentence, 1):
                clings = index + 1 < len(spans) and spans[index][1] == spans[index + 1][0]
                word = one_field(text[slice(*spans[index])])
                lines.append("\t".join([str(position), word, *"_______", "SpaceAfter=No" if clings else "_"]))
            lines.append("")
        return lines

    def _mark(self, lines: list[str], document: Document, clusters: list[list[Span]], types: list[str | None]) -> None:
        rows = {row: line.rstrip(" \t").split("\t") for row, line in enumerate(lines) if line[:1].isdecimal()}
        nodes = [row for row, columns in rows.items() if "-" not in columns[0]]
        # A head is counted in nodes, empty ones too.
        words = [place for place, row in enumerate(nodes) if rows[row][0].isdecimal()]

        def label(entity: int) -> str:
            return f"e{self.entities + entity + 1}"

        def opening(entity: int, span: Span) -> str:
            head = str(words[document.head_token(*span)] - words[span[0]] + 1) if document.parse else ""
            return "-".join([label(entity), re.sub(r"\W", "_", types[entity] or ""), head]).rstrip("-")

        cells = brackets(document, clusters, opening, label)
        marks = {nodes[words[index]]: ["Entity=" + "".join(cell)] for index, cell in cells.items()}
        for row, columns in rows.items():
            others = [item for item in columns[9].split("|") if item != "_" and not item.startswith(_COREFERENCE)]
            place = sum(item < "Entity=" for item in others)
            lines[row] = "\t".join(
                [*columns[:9], "|".join(others[:place] + marks.get(row, []) + others[place:]) or "_"]
            )
        self.entities += len(clusters)
