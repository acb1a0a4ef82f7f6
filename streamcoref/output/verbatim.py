"""Finds what rewriting must not touch in a text that comes in pieces: code, URLs, addresses and paths."""

import re

_CONTEXT = 400  # of the line before a piece; a URL or inline code that began further back is not seen
_FENCE = re.compile(r"^[ \t>]*(?:[-*] )?(`{3,}(?![^\n]*`)|~{3,})|(?<!`)<(/?)(?:pre|code)\b[^<>\n]*>", re.MULTILINE)
_INLINE = re.compile(
    r"(?<!`)(`+)(?!`)(?:[^\n]*?\1|[^\n]*\Z)"
    r"|^(?: {4}|\t)(?=[^\n]*(?:[={}]|\w[(\[]|# |// ))[^\n]*"  # indented, and not just a paragraph's first line
    r"|(?<!\S)(?=\S*(?:://|\w@\w|[a-z]\.[a-z]|\w[/\\]\w|[^\W_]_[^\W_]))\S+",
    re.MULTILINE,
)


class VerbatimFinder:
    def __init__(self) -> None:
        self._line = ""
        self._fence: str | None = None  # what opened the code block that the text is in

    def mask(self, piece: str) -> bytearray:
        """For each character of the next piece, 1 if it must stay."""
        text, known = self._line + piece, len(self._line)
        mask = bytearray(len(text))
        spans = [match.span() for match in _INLINE.finditer(text)]
        opened = 0
        for match in _FENCE.finditer(text):
            if match.end() <= known:
                continue
            if self._fence is None:
                if not match[2]:
                    self._fence, opened = match[1] or "<", match.start()
            elif (match[1] or ("<" if match[2] else "")).startswith(self._fence):
                self._fence = None
                spans.append((opened, match.end()))
        if self._fence:
            spans.append((opened, len(text)))
        for start, end in spans:
            mask[start:end] = b"\1" * (end - start)
        self._line = text[text.rfind("\n") + 1 :][-_CONTEXT:]
        return mask[known:]
