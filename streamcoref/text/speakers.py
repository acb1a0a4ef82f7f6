"""Who speaks: the labels that callers give, and those typed as `Name: …` at the start of a line."""

import re

from streamcoref.text.lexicon import HEADINGS, digest

MAX_SPEAKER_BYTES = 128
LABEL_REACH = 32  # code points in which a typed label and its colon must fit

_LABEL = re.compile(r"([^\W\d_][\w.'’-]*(?: \w[\w.'’-]*){0,2}):\s")


def _is_label_word(word: str) -> bool:
    return word[0].isupper() or word[0].isdigit()


def typed_label(text: str, start: int, stop: int) -> str | None:
    match = _LABEL.match(text, start, stop)
    if match is None:
        return None
    first, *others = match[1].split()
    if first.lower() in HEADINGS or (others and not all(map(_is_label_word, (first, *others)))):
        return None
    return match[1]


def speaker_key(label: str) -> int:
    return digest(label.lower()) if label else 0
