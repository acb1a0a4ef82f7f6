"""Refuses a document in a script that the model cannot read, which would otherwise come back empty or as junk."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from streamcoref.errors import ScriptError

LETTERS_JUDGED = 400
CODE_POINTS_JUDGED = 2400
FEWEST_IN_A_TURN = 24  # a flushed greeting in another language says nothing of the document
FOREIGN_SHARE = 0.75
SHIPPED_FOR = {"LATIN": "en", "ARABIC": "fa"}

_LETTER = re.compile(r"[^\W\d_]")


def count_scripts(letters: Iterable[str]) -> Counter[str]:
    """By the first word of each letter's Unicode name, once styled and full-width forms are made plain."""
    scripts = Counter[str]()
    for letter, count in Counter(letters).items():
        plain = unicodedata.normalize("NFKC", letter)[0]
        if plain.isalpha():
            scripts[unicodedata.name(plain, "UNKNOWN").split()[0]] += count
    return scripts


class Opening(NamedTuple):
    """What has been seen of a document's first letters."""

    code_points: int = 0
    letters: int = 0
    foreign: int = 0
    other: str = ""  # the commonest foreign script in the latest piece that had one

    @property
    def judged(self) -> bool:
        return self.letters >= LETTERS_JUDGED or self.code_points >= CODE_POINTS_JUDGED

    @property
    def suspect(self) -> bool:
        return self.foreign > FOREIGN_SHARE * self.letters

    def extended(self, text: str, script: str, *, flush: bool = False, final: bool = False) -> "Opening":
        """The same after `text`, or a ScriptError."""
        if self.judged:
            return self
        text = text[: CODE_POINTS_JUDGED - self.code_points]
        letters = _LETTER.findall(text)[: LETTERS_JUDGED - self.letters]
        others = count_scripts(letters)
        del others[script]
        other = max(others, key=others.__getitem__, default=self.other)[:16]
        seen = Opening(self.code_points + len(text), self.letters + len(letters), self.foreign + others.total(), other)
        if seen.suspect and (seen.judged or final or (flush and seen.letters >= FEWEST_IN_A_TURN)):
            raise ScriptError(_complaint(script, seen.other))
        return seen


def _complaint(known: str, found: str) -> str:
    remedy = f"use the model {SHIPPED_FOR[found]!r}" if found in SHIPPED_FOR else "no shipped model reads it"
    return f"the text is in {found.title()} script, and this model reads {known.title()}: {remedy}"
