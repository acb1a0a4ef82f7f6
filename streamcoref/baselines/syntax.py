"""A document's dependency trees, with each mention at its head word."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from streamcoref.baselines.phrases import Phrase
from streamcoref.corpora import Document
from streamcoref.errors import InputError

ARGUMENTS = frozenset(["nsubj", "obj", "iobj", "obl"])


class Syntax:
    """Words are token numbers, and mentions are numbers of `phrases`."""

    def __init__(self, document: Document, phrases: list[Phrase]) -> None:
        if document.parse is None or document.tokens is None:
            where = document.origin or document.id
            raise InputError(f"{where}: this linker needs a parse; give it CoNLL-U with the HEAD column filled in")
        self.words = document.parse
        self.phrases = phrases
        self.head = [document.head_token(*document.tokens.token_span(*phrase.mention[:2])) for phrase in phrases]
        self.sentence = [bisect_right(document.tokens.sentence_starts, word) - 1 for word in self.head]
        self.children: dict[int, list[int]] = defaultdict(list)
        self.roots: dict[int, list[int]] = defaultdict(list)
        for index, word in enumerate(self.words):
            if word.head < 0:
                self.roots[bisect_right(document.tokens.sentence_starts, index) - 1].append(index)
            else:
                self.children[word.head].append(index)
        self.mentions_at: dict[int, list[int]] = defaultdict(list)
        self.mentions_in: dict[int, list[int]] = defaultdict(list)
        for mention, word_number in enumerate(self.head):
            self.mentions_at[word_number].append(mention)
            self.mentions_in[self.sentence[mention]].append(mention)

    def role(self, word: int) -> str:
        """The relation to its governor, without a subtype."""
        return self.words[word].relation.partition(":")[0]

    def governors(self, word: int) -> Iterator[int]:
        while (word := self.words[word].head) >= 0:
            yield word

    def breadth_first(self, tops: Iterable[int]) -> Iterator[int]:
        """The mentions at and under `tops`, level by level and from left to right."""
        level = list(tops)
        while level:
            yield from (mention for word in level for mention in self.mentions_at[word])
            level = [child for word in level for child in self.children[word]]

    def is_reflexive(self, mention: int) -> bool:
        return self.phrases[mention].head.endswith(("self", "selves"))

    def binding_allows(self, candidate: int, pronoun: int) -> bool:
        """Only a reflexive refers to another argument of its own verb, and no pronoun to the noun that it modifies."""
        theirs, ours = self.head[candidate], self.head[pronoun]
        governor = self.words[ours].head
        if theirs == ours:
            return False
        if self.is_reflexive(pronoun):
            return self.sentence[candidate] == self.sentence[pronoun]
        co_arguments = governor == self.words[theirs].head and {self.role(theirs), self.role(ours)} <= ARGUMENTS
        return not co_arguments and theirs != governor
