"""Words to subwords."""

from functools import lru_cache

from tokenizers import Tokenizer

from streamcoref.text.lexicon import ROLES, Role, digest, normalize

MAX_WORD_PIECES = 32
CACHED_WORDS = 8192
WORD_START_MARKS = ("▁", "Ġ")  # of SentencePiece and of byte-level vocabularies

# Role, hash, and (subword id, case) pairs. Case is 0 for other, 1 for Capitalised and 2 for ALL CAPS.
Word = tuple[int, int, tuple[tuple[int, int], ...]]


class Vocabulary:
    """Tokenises one word at a time, so that neither chunking nor neighbours can change a word's subwords."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self.tokenizer = tokenizer
        self.opening_id, self.closing_id = tokenizer.encode("").ids
        self.look_up = lru_cache(CACHED_WORDS)(self._analyse)

    def _analyse(self, word: str) -> Word:
        word = normalize(word)
        spaced = f" {word}"  # byte-level vocabularies mark a word's start with its space
        encoding = self.tokenizer.encode(spaced, add_special_tokens=False)
        cases = (_case(spaced[start:end].lstrip()) for start, end in encoding.offsets)
        pieces = tuple(zip(encoding.ids, cases, strict=True))[:MAX_WORD_PIECES] if word else ()
        folded = word.lower()
        role = ROLES.get(folded, Role.PLAIN if word[:1].isalnum() else Role.PUNCTUATION)
        if role >= Role.PUNCTUATION and len(pieces) > 1 and encoding.tokens[0] in WORD_START_MARKS:
            pieces = pieces[1:]
        return int(role), digest(folded), pieces


def _case(piece: str) -> int:
    if not piece[:1].isupper():
        return 0
    return 2 if len(piece) > 1 and piece.isupper() else 1
