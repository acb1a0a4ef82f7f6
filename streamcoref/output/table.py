"""Mentions as rows, for data frames and spreadsheets."""

import csv
import io
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from streamcoref.corpora.tokens import split_text
from streamcoref.output.nesting import in_text_order
from streamcoref.results import Resolution

_HEADER = "doc,entity,name,type,start,end,text,kind,confidence,sentence,paragraph,speaker,alias_id\r\n"


def rows(result: Resolution) -> list[dict[str, Any]]:
    tokens = split_text(result.text, keep=(span for cluster in result.clusters() for span in cluster))
    sentences = [tokens.spans[first][0] for first in tokens.sentence_starts]
    paragraphs = [0, *(gap.end() for gap in re.finditer(r"(?<=\S)[^\S\n]*+\n[^\S\n]*+\n", result.text))]
    return [
        {"doc": result.doc, "entity": entity.id, "name": entity.name, "type": entity.type}
        | mention.to_dict()
        | {"sentence": bisect_right(sentences, mention.start), "paragraph": bisect_right(paragraphs, mention.start)}
        | {"speaker": entity.speaker, "alias_id": entity.alias_id}
        for mention, entity in in_text_order(result.entities)
    ]


def _inert(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    risky = isinstance(cell, str) and (
        cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(tuple("=+-@＝＋－＠"))
    )
    return f"'{cell}" if risky else cell


def csv_text(results: Iterable[Resolution]) -> Iterator[str]:
    header = _HEADER
    for result in results:
        lines = io.StringIO()
        # Quoted, so that a spreadsheet that splits at semicolons does not begin a cell inside one.
        csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row.values()) for row in rows(result))
        yield header + lines.getvalue()
        header = ""
