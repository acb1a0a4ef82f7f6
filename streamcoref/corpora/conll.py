"""CoNLL-2012: a token a line, with coreference brackets in the last column."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TextIO

from streamcoref.corpora.document import Document, Source, Span, speaker_turns, token_speakers
from streamcoref.corpora.lines import Lines, Malformed
from streamcoref.corpora.tokens import join_tokens
from streamcoref.corpora.writing import NO_SPEAKER, brackets, one_field, tokenized

BEGIN = re.compile(r"\s*#\s*begin document\s*(.*)")
_END = re.compile(r"\s*#\s*end document")
_NAME = re.compile(r"\((.*)\);?\s*(?:part\s+(\d{1,9}))?")
_BRACKET = re.compile(r"(\(?)(\w+)(\)?)")
_CELL = re.compile(r"[-_]|(?:(?:\(\w++\)?|\w++\))\|?)++")
_WORD, _TAG, _SPEAKER = 3, 4, 9


def read_conll(lines: Lines, name: str, scheme: str) -> Iterator[Document]:
    block: list[tuple[int, str]] = []
    for number, line in lines:
        if BEGIN.match(line):
            if block:
                raise Malformed(name, number, f"the document from line {block[0][0]} has no '#end document'")
            block.append((number, line))
        elif block:
            block.append((number, line))
            if _END.match(line):
                yield _document(block, name, scheme)
                block = []
        elif _is_token(line):
            raise Malformed(name, number, "a token outside '#begin document' … '#end document'")
    if block:
        raise Malformed(name, block[-1][0], f"the file ends, but the document from line {block[0][0]} does not")


def _is_token(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _cut(line: str) -> tuple[str, str]:
    """A line up to its coreference cell, and the cell."""
    stripped = line.rstrip(" \t")
    start = max(stripped.rfind(" "), stripped.rfind("\t")) + 1
    cell = stripped[start:]
    # LitBank leaves the cell empty, while other files just end in a stray tab.
    if line.endswith("\t") and (cell == "_" or not _CELL.fullmatch(cell)):
        return line, ""
    return stripped[:start], cell


def _columns(front: str) -> list[str]:
    tabbed = [column.strip(" ") for column in front.strip(" \t").split("\t")]
    return tabbed if len(tabbed) > _WORD else re.split(r"[ \t]+", front.strip(" \t"))


def _document(block: list[tuple[int, str]], name: str, scheme: str) -> Document:
    sentences: list[list[list[str]]] = [[]]
    cells = []
    for number, line in block:
        if _is_token(line):
            front, cell = _cut(line)
            if cell and not _CELL.fullmatch(cell):
                cause = f"the last column must hold coreference brackets such as (1|(2), or -, not {cell!r:.40}"
                raise Malformed(name, number, cause)
            sentences[-1].append(_columns(front))
            cells.append((number, cell))
        elif not line.strip() and sentences[-1]:
            sentences.append([])
    sentences = [sentence for sentence in sentences if sentence]
    rows = [row for sentence in sentences for row in sentence]
    turns = {n for n in range(1, len(sentences)) if _speaker(sentences[n][0]) != _speaker(sentences[n - 1][-1])}
    words = [[_word(row) for row in sentence] for sentence in sentences]
    tokens = join_tokens(words, paragraphs=turns)
    tags = [row[_TAG] if len(row) > _TAG else "-" for row in rows]
    proper_nouns = frozenset(index for index, tag in enumerate(tags) if tag in ("NNP", "NNPS", "PROPN", "NR"))
    clusters = [[tokens.char_span(*span) for span in cluster] for cluster in _clusters(cells, name)]
    return Document(
        _identifier(block[0][1]),
        tokens.text,
        {scheme: clusters},
        speakers=speaker_turns(tokens, [_speaker(row) for row in rows]),
        tokens=tokens,
        proper_nouns=proper_nouns or None,
        source=Source("conll", [line for _, line in block]),
        origin=f"{name}, line {block[0][0]}",
    )


def _word(row: list[str]) -> str:
    word = row[min(_WORD, len(row) - 1)]
    return word.lstrip("\ufeff") or word or "_"


def _speaker(row: list[str]) -> str | None:
    return row[_SPEAKER] if len(row) > _SPEAKER and row[_SPEAKER] not in NO_SPEAKER else None


def _identifier(header: str) -> str:
    """`(name); part 2` is `name_2`, and part 0 is just `name`."""
    title = BEGIN.sub(r"\1", header).strip()
    match = _NAME.fullmatch(title)
    if not match:
        return title
    return f"{match[1]}_{int(match[2])}" if int(match[2] or 0) else match[1]


def _clusters(cells: list[tuple[int, str]], name: str) -> list[list[Span]]:
    clusters: dict[str, list[Span]] = {}
    unclosed: dict[str, list[int]] = defaultdict(list)
    for index, (number, cell) in enumerate(cells):
        # As the reference scorer reads a cell: whole mentions, then starts, then ends.
        for opens, label, closes in sorted(_BRACKET.findall(cell), key=lambda found: (not found[0], not found[2])):
            if opens:
                clusters.setdefault(label, [])
                unclosed[label].append(index)
            if closes:
                if not unclosed[label]:
                    raise Malformed(name, number, f"a mention of entity {label} ends here, but none has begun")
                clusters[label].append((unclosed[label].pop(), index + 1))
    for label, starts in unclosed.items():
        if starts:
            raise Malformed(name, cells[starts[0]][0], f"a mention of entity {label} begins here and never ends")
    return [sorted(cluster) for cluster in clusters.values()]


def write_conll(documents: Iterable[Document], file: TextIO, *, scheme: str | None = None) -> None:
    """A document that was read from CoNLL-2012 keeps all but its last column."""
    for document in documents:
        tokens, clusters = tokenized(document, scheme)
        cells = brackets(document, clusters, lambda entity, _: str(entity), str)
        if document.source and document.source.format == "conll":
            lines = list(document.source.lines)
        else:
            name = one_field(document.id).lstrip("#") or "_"
            speakers = token_speakers(tokens, document.speakers)
            lines = [f"#begin document ({' '.join(document.id.splitlines())}); part 000"]
            for sentence in tokens.sentences():
                for position, index in enumerate(sentence):
                    word, speaker = one_field(tokens.words[index]), one_field(speakers[index] or "-")
                    lines.append("\t".join([name, "0", str(position), word, *"-----", speaker, "*", "-"]))
                lines.append("")
            lines.append("#end document")
        for index, row in enumerate([row for row, line in enumerate(lines) if _is_token(line)]):
            front, old = _cut(lines[row])
            lines[row] = front + ("|".join(cells.get(index, ())) or (old if old in ("", "_") else "-"))
        file.write("\n".join(lines) + "\n")
