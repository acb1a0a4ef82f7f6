"""Tokens to naturally spaced text and back. The model reads text, so pre-tokenised input goes through here."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import itemgetter

from streamcoref.errors import InputError

Span = tuple[int, int]

# Treebank and OntoNotes spellings of punctuation.
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"``": '"', "''": '"', "/.": ".", "/?": "?", "/-": "-"}
_OPENERS = frozenset(["(", "[", "{", "“", "‘", "«", "$", "£", "¿", "¡", "``", "`", "-LRB-", "-LSB-", "-LCB-"])
_CLOSER = re.compile(r"[.,;:!?%)\]}”’»…،؛؟]+|''|-R[RSC]B-|/[.?]|n['’]t|['’](s|d|m|ll|re|ve)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?…؟:;,\"'”’»)\]—-]")


@dataclass(frozen=True)
class TokenizedText:
    """`text`, with the offsets of each of `words` in it. Ranges of tokens are end exclusive, like offsets."""

    text: str
    words: list[str]
    spans: list[Span]
    sentence_starts: list[int]

    def sentences(self) -> list[range]:
        """The token numbers of each sentence."""
        return [range(start, end) for start, end in pairwise([*self.sentence_starts, len(self.words)])]

    def char_span(self, start: int, end: int) -> Span:
        """The offsets of tokens `start` up to `end`."""
        if not 0 <= start < end <= len(self.spans):
            raise InputError(f"tokens {start} up to {end} are not a span of the {len(self.spans)} tokens")
        return self.spans[start][0], self.spans[end - 1][1]

    def token_span(self, start: int, end: int) -> Span:
        """The tokens that `text[start:end]` touches."""
        return bisect_right(self.spans, start, key=itemgetter(1)), bisect_left(self.spans, end, key=itemgetter(0))

    def token_clusters(self, clusters: Iterable[Iterable[Span]]) -> list[list[Span]]:
        """Clusters of offsets as clusters of tokens, one for one, so that a cluster may come back empty.

        A mention that covers part of a token widens to it. It is dropped if another mention has those tokens, or if
        it would then cross one of its own cluster.
        """
        located = [[(span, self.token_span(*span)) for span in cluster] for cluster in clusters]
        located = [[(span, tokens) for span, tokens in cluster if tokens[0] < tokens[1]] for cluster in located]
        owners: dict[Span, Span] = {}
        for cluster in located:
            for span, tokens in cluster:
                if tokens not in owners or span == self.char_span(*tokens):
                    owners[tokens] = span
        clusters_of_tokens = []
        for cluster in located:
            whole = [tokens for span, tokens in cluster if span == self.char_span(*tokens)]
            for span, tokens in cluster:
                if owners[tokens] == span != self.char_span(*tokens) and not any(
                    _cross(tokens, other) for other in whole
                ):
                    whole.append(tokens)
            clusters_of_tokens.append(sorted(whole))
        return clusters_of_tokens


def _cross(one: Span, other: Span) -> bool:
    return one[0] < other[0] < one[1] < other[1] or other[0] < one[0] < other[1] < one[1]


def join_tokens(tokens: Sequence[str] | Sequence[Sequence[str]], *, paragraphs: Container[int] = ()) -> TokenizedText:
    """Spaces a list of tokens, or of sentences of tokens, as a writer would.

    `paragraphs` numbers the sentences that start one. So does any sentence after a heading.
    """
    sentences = _as_sentences(tokens)
    pieces: list[tuple[str, str]] = []
    in_quotes = {'"': False, "'": False}
    for number, sentence in enumerate(sentences):
        after_heading = bool(pieces) and not _SENTENCE_END.fullmatch(pieces[-1][1][-1:])
        gap = "" if not pieces else "\n\n" if after_heading or number in paragraphs else " "
        for index, word in enumerate(sentence):
            opens, closes = _attachment(sentence, index, in_quotes)
            pieces.append(("" if closes and index else gap, _ESCAPES.get(word, word)))
            gap = "" if opens else " "
    return assemble([sentence for sentence in sentences if sentence], pieces)


def assemble(sentences: Sequence[Sequence[str]], pieces: Sequence[tuple[str, str]]) -> TokenizedText:
    """`pieces` gives, for each word of `sentences`, the gap before it and its spelling in the text."""
    ends = accumulate(len(gap) + len(spelling) for gap, spelling in pieces)
    return TokenizedText(
        text="".join(gap + spelling for gap, spelling in pieces),
        words=[word for sentence in sentences for word in sentence],
        spans=[(end - len(spelling), end) for end, (_, spelling) in zip(ends, pieces, strict=True)],
        sentence_starts=list(accumulate(map(len, sentences), initial=0))[:-1],
    )


def _as_sentences(tokens: Sequence[object]) -> list[list[str]]:
    if isinstance(tokens, list | tuple):
        sentences = [tokens] if all(isinstance(token, str) for token in tokens) else tokens
        if all(isinstance(row, list | tuple) and all(isinstance(word, str) for word in row) for row in sentences):
            return [list(row) for row in sentences]
    raise InputError("tokens must be a list of strings, or a list of sentences that are lists of strings")


def _attachment(sentence: Sequence[str], index: int, in_quotes: dict[str, bool]) -> tuple[bool, bool]:
    """Whether a token clings to the next one, and whether to the one before."""
    word, last = sentence[index], len(sentence) - 1
    if word in in_quotes:
        possessive = word == "'" and index > 0 and sentence[index - 1].endswith("s")
        opens = index == 0 or not (index == last or in_quotes[word] or possessive)
        in_quotes[word] = opens
        return opens, not opens
    if word == "-" and 0 < index < last:
        neighbours = sentence[index - 1] + sentence[index + 1]
        hyphen = neighbours.isascii() and neighbours.isalnum()
        return hyphen, hyphen
    return word in _OPENERS, bool(_CLOSER.fullmatch(word))


_PUNCTUATION = r"!-/:-@\[-`{-~«»،؛؟\u2010-\u2027"
_LETTER = rf"[^\s{_PUNCTUATION}]"
_TOKEN = re.compile(
    rf"(?i:n['’]t|(?<=\w)['’](?:s|d|m|ll|re|ve))\b|(?:Mrs?|Ms|Dr|Prof|St)\.|(?:[A-Z]\.){{2,}}|\d+(?:[.,:]\d+)+"
    rf"|(?:(?!(?i:n['’]t)\b){_LETTER})+|\.+|-+|\S"
)


def split_text(text: str, keep: Iterable[Span] = (), breaks: Iterable[int] = ()) -> TokenizedText:
    """Tokens and sentences for plain text, such that each span of `keep` is whole tokens of one sentence.

    A sentence also starts at each offset in `breaks`, unless that would cut one of `keep`.
    """
    kept = sorted(keep)
    turns = sorted(breaks)
    cuts = sorted({*turns, *(offset for span in kept for offset in span)})
    spans = [
        piece
        for start, end in (match.span() for match in _TOKEN.finditer(text))
        for piece in pairwise([start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end])
    ]
    reach = list(accumulate((end for _, end in kept), max, initial=0))
    starts = [0] if spans else []
    stopped = False
    for index, ((start, end), (following, _)) in enumerate(pairwise(spans), 1):
        stopped = text[start] in ".!?؟…" or (stopped and text[start] in "\"'”’»)]")
        ends_sentence = (
            (stopped and following > end and not text[following].islower())
            or text.count("\n", end, following) > 1
            or bisect_right(turns, start) < bisect_right(turns, following)
        )
        if ends_sentence and reach[bisect_left(kept, (following, 0))] <= following:
            starts.append(index)
    return TokenizedText(text, [text[start:end] for start, end in spans], spans, starts)
