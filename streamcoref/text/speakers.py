"""Who speaks: the labels that callers give, and those typed as `Name: …` at the start of a line."""

import re

from streamcoref.text.lexicon import HEADINGS, digest, normalize
from streamcoref.text.persian import can_be_label, is_persian, split_words

MAX_SPEAKER_BYTES = 128
LABEL_REACH = 32  # code points in which a typed label and its colon must fit

_LABEL = re.compile(r"([^\W\d_][\w.'’-]*(?: \w[\w.'’-]*){0,2}):\s")
_PERSIAN_LABEL = re.compile(r"([\w\u064b-\u0670\u200c-\u200f ]+?)[\u200e\u200f ]*:[\u200e\u200f]*\s")


def _is_label_word(word: str) -> bool:
    return word[0].isupper() or word[0].isdigit()


def typed_label(text: str, start: int, stop: int) -> str | None:
    if is_persian(text[start]):
        match = _PERSIAN_LABEL.match(text, start, stop)
        return match[1] if match and can_be_label(match[1]) and normalize(match[1]).split()[0] not in HEADINGS else None
    match = _LABEL.match(text, start, stop)
    if match is None:
        return None
    first, *others = match[1].split()
    if first.lower() in HEADINGS or (others and not all(map(_is_label_word, (first, *others)))):
        return None
    return match[1]


def speaker_key(label: str) -> int:
    return digest("".join(split_words(label)) if is_persian(label) else label.lower()) if label else 0
