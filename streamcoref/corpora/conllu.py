"""Reads CoNLL-U with CorefUD's `Entity` brackets in the last column, which GUM also uses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import NamedTuple

from streamcoref.corpora.document import Document, Source, Word, speaker_turns
from streamcoref.corpora.lines import Lines, Malformed
from streamcoref.corpora.tokens import TokenizedText, assemble

NEWDOC = re.compile(r"#\s*newdoc\b(?:\s+id\s*=\s*(.*))?")
DECLARATION = re.compile(r"#\s*global\.Entity\s*=\s*(\S+)")
FIELDS = "eid-etype-head-other"
_SPEAKER = re.compile(r"#\s*speaker(?:_id)?\s*=\s*(.*)")
_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")
_BRACKET = re.compile(r"(\(?)([^()]+)(\)?)")
_BRACKETS = re.compile(r"(?:\([^()]++\)?|[^()]++\))++")
_PART = re.compile(r"(.*)\[(\d{1,9})/(\d{1,9})\]")


class _Node(NamedTuple):
    """A word, or the empty node number `empty` before word `word`."""

    line: int
    word: int
    empty: int
    entity: str


@dataclass
class _Sentence:
    paragraph: bool = False
    speaker: str | None = None
    rows: list[tuple[int, list[str]]] = field(default_factory=list)


@dataclass
class _Mention:
    attributes: dict[str, str]
    nodes: list[int] = field(default_factory=list)


def read_conllu(lines: Lines, name: str, scheme: str) -> Iterator[Document]:
    fields = FIELDS
    for block in _blocks(lines):
        # A declaration holds until the next one.
        fields = next((match[1] for _, line in block if (match := DECLARATION.match(line))), fields)
        yield _document(block, fields, name, scheme)


def _blocks(lines: Lines) -> Iterator[list[tuple[int, str]]]:
    """Each document's lines. Other comments of its first sentence may stand above `# newdoc`."""
    block: list[tuple[int, str]] = []
    comments: list[tuple[int, str]] = []
    begun = False
    for number, line in lines:
        if line.startswith("#"):
            comments.append((number, line))
            continue
        starts = any(NEWDOC.match(comment) for _, comment in comments)
        if starts and begun:
            yield block
            block = []
        begun = begun or starts or bool(line.strip())
        block += [*comments, (number, line)]
        comments = []
    if block or comments:
        yield block + comments


def _sentences(block: list[tuple[int, str]], name: str) -> list[_Sentence]:
    sentences = [_Sentence()]
    for number, line in block:
        if not line.strip():
            if sentences[-1].rows:
                sentences.append(_Sentence())
        elif line.startswith("#"):
            sentences[-1].paragraph |= line[1:].lstrip().startswith("newpar")
            if match := _SPEAKER.match(line):
                sentences[-1].speaker = match[1].strip() or None
        else:
            row = line.rstrip(" \t").split("\t")
            if len(row) != 10:
                raise Malformed(name, number, f"CoNLL-U has 10 columns between tabs, and this line has {len(row)}")
            if not _ID.fullmatch(row[0]) or not row[1]:
                raise Malformed(name, number, "a line must start with an id such as 3, 3-4 or 3.1, and then a word")
            sentences[-1].rows.append((number, row))
    return [sentence for sentence in sentences if sentence.rows]


def _words(sentence: _Sentence, name: str) -> list[tuple[int, list[str]]]:
    words = [(number, row) for number, row in sentence.rows if row[0].isdecimal()]
    for position, (number, row) in enumerate(words, 1):
        if int(row[0]) != position:
            raise Malformed(name, number, f"word {row[0]} stands where word {position} should")
    return words


def _spacing(sentence: _Sentence, words: list[list[str]]) -> list[tuple[str, bool]]:
    """Each word's spelling in the text, and whether a space follows."""
    spacing = [(row[1], "SpaceAfter=No" not in row[9]) for row in words]
    for _, row in sentence.rows:
        first, dash, last = row[0].partition("-")
        if dash and 0 < int(first) <= int(last) <= len(words):
            parts = range(int(first) - 1, int(last))
            # Words that their token does not spell out (du: de le) stay apart, so that each has offsets.
            fused = "".join(words[index][1] for index in parts) == row[1]
            for index in parts:
                spacing[index] = words[index][1], "SpaceAfter=No" not in row[9] if index == parts[-1] else not fused
    return spacing


def _tree(words: list[tuple[int, list[str]]], offset: int, name: str) -> list[Word] | None:
    if any(row[6] == "_" for _, row in words):
        return None
    for number, row in words:
        if not (row[6].isdecimal() and len(row[6]) < 10 and int(row[6]) <= len(words)):
            raise Malformed(name, number, f"head {row[6]!r:.40} is not 0 or a word of this sentence")
    heads = [int(row[6]) - 1 for _, row in words]
    rooted = {-1}
    for index in range(len(heads)):
        path: set[int] = set()
        while index not in rooted:
            if index in path:
                raise Malformed(name, words[index][0], "the heads form a cycle through this word")
            path.add(index)
            index = heads[index]
        rooted |= path
    return [
        Word(row[2], row[3], row[5], head + offset if head >= 0 else -1, row[7])
        for head, (_, row) in zip(heads, words, strict=True)
    ]


def _document(block: list[tuple[int, str]], fields: str, name: str, scheme: str) -> Document:
    rows: list[list[list[str]]] = []
    pieces: list[tuple[str, str]] = []
    speakers: list[str | None] = []
    nodes: list[_Node] = []
    trees = []
    gap = ""
    for sentence in _sentences(block, name):
        words = _words(sentence, name)
        trees.append(_tree(words, len(pieces), name))
        nodes += _nodes(sentence, len(pieces))
        if words:
            rows.append([row for _, row in words])
            gap = "\n\n" if sentence.paragraph and pieces else gap
            for spelling, spaced in _spacing(sentence, rows[-1]):
                pieces.append((gap, spelling))
                gap = " " if spaced else ""
            speakers += [sentence.speaker] * len(words)
    tokens = assemble([[row[1] for row in sentence] for sentence in rows], pieces)
    tags = [row[3] for row in chain.from_iterable(rows)]
    identifier = next((match[1] for _, line in block if (match := NEWDOC.match(line))), None)
    document = Document(
        identifier.strip() if identifier else name,
        tokens.text,
        speakers=speaker_turns(tokens, speakers),
        tokens=tokens,
        parse=None if None in trees else [word for tree in trees for word in tree or ()],
        proper_nouns=None if set(tags) <= {"_"} else frozenset(n for n, tag in enumerate(tags) if tag == "PROPN"),
        origin=f"{name}, line {block[0][0]}",
    )
    exact = _label(document, tokens, nodes, _entities(nodes, fields.split("-"), name), scheme)
    as_read = [list(cluster) for cluster in document.clusters[scheme]]
    document.source = Source("conllu", [line for _, line in block], {"fields": fields}, as_read, exact)
    return document


def _nodes(sentence: _Sentence, word: int) -> Iterator[_Node]:
    for number, row in sentence.rows:
        if "-" not in row[0]:
            entity = next((item[7:] for item in row[9].split("|") if item.startswith("Entity=")), "")
            yield _Node(number, word, int(row[0].partition(".")[2] or 0), entity)
            word += row[0].isdecimal()


def _entities(nodes: list[_Node], fields: list[str], name: str) -> list[list[_Mention]]:
    entities: dict[str, list[_Mention]] = defaultdict(list)
    unclosed: dict[str, list[tuple[int, _Mention]]] = defaultdict(list)
    # Mentions in pieces, by the label of the piece that they wait for.
    unfinished: dict[str, list[tuple[int, _Mention]]] = defaultdict(list)
    key = next((place for place, field_name in enumerate(fields) if field_name in ("eid", "GRP")), 0)
    for index, node in enumerate(nodes):
        if node.entity and not _BRACKETS.fullmatch(node.entity):
            raise Malformed(name, node.line, f"Entity={node.entity:.40} is not a run of brackets such as (e1-person)")
        for opens, content, closes in _BRACKET.findall(node.entity):
            values = content.split("-")
            label = values[key if key < len(values) else 0]
            if opens:
                part = _PART.fullmatch(label)
                entity, piece, pieces = (part[1], int(part[2]), int(part[3])) if part else (label, 1, 1)
                if piece == 1:
                    mention = _Mention(dict(zip(fields, values, strict=False)))
                    entities[entity].append(mention)
                elif unfinished[label]:
                    mention = unfinished[label].pop()[1]
                else:
                    raise Malformed(name, node.line, f"piece {label} of a mention has no piece before it")
                if piece < pieces:
                    unfinished[f"{entity}[{piece + 1}/{pieces}]"].append((index, mention))
                unclosed[label].append((index, mention))
            if closes:
                if not unclosed[label]:
                    raise Malformed(name, node.line, f"a mention of entity {label} ends here, but none has begun")
                start, mention = unclosed[label].pop()
                mention.nodes += range(start, index + 1)
    for label, waiting in chain(unclosed.items(), unfinished.items()):
        if waiting:
            raise Malformed(name, nodes[waiting[0][0]].line, f"a mention of entity {label} begins here and never ends")
    return list(entities.values())


def _label(
    document: Document, tokens: TokenizedText, nodes: list[_Node], entities: list[list[_Mention]], scheme: str
) -> list[list[tuple[int, ...]]]:
    """Sets the clusters, types and heads, and returns the mentions in the form of `Source.mentions`."""

    def offsets(members: list[int]) -> tuple[int, ...]:
        words = sorted({nodes[member].word for member in members if not nodes[member].empty})
        if not words:
            node = nodes[members[0]]
            offset = tokens.spans[node.word - 1][1] if node.word else 0
            return offset, offset, node.empty
        edges = [(before, after) for before, after in pairwise(words) if after > before + 1]
        inner = (offset for before, after in edges for offset in (tokens.spans[before][1], tokens.spans[after][0]))
        return tokens.spans[words[0]][0], *inner, tokens.spans[words[-1]][1]

    exact = [[offsets(mention.nodes) for mention in entity] for entity in entities]
    clusters, types = [], []
    for entity, places in zip(entities, exact, strict=True):
        for mention, place in zip(entity, places, strict=True):
            head = mention.attributes.get("head", "")
            if head.isdecimal() and len(head) < 10 and 0 < int(head) <= len(mention.nodes):
                document.heads[place] = offsets([mention.nodes[int(head) - 1]])
        if spans := [(place[0], place[-1]) for place in places if place[0] < place[1]]:
            clusters.append(sorted(spans))
            types.append(entity[0].attributes.get("etype") or None)
    document.clusters[scheme] = clusters
    if any(types):
        document.types[scheme] = types
    return exact
