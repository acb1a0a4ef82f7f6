"""Mention pairs, and the paper's three kinds of feature for each: handcrafted, embedding and semantic."""

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from streamcoref.baselines.sahlani.persian import ANIMATE, INANIMATE, TYPES, Phrase
from streamcoref.baselines.sahlani.reading import Reading
from streamcoref.errors import InputError
from streamcoref.text.aliases import Aliases
from streamcoref.text.lexicon import digest
from streamcoref.text.records import Floats, Ints

REACH = 3  # sentences
MAX_PAIRS = 500_000  # 0.8 GB of pair representations
EMBEDDING = "word embedding"
_STRING_FEATURES = 14


@dataclass
class Pairs:
    """`features` has a row for each pair, and `vectors` one for each mention."""

    earlier: Ints
    later: Ints
    features: Tensor
    vectors: Tensor


def alias_key(one: Phrase, other: Phrase) -> int:
    """A hash of two different names or descriptions, without their stop words, or 0."""
    if one.content == other.content or any(phrase.is_pronoun or phrase.demonstrative for phrase in (one, other)):
        return 0
    return digest("\n".join(sorted(" ".join(phrase.content) for phrase in (one, other))))


def make_pairs(
    found: Reading,
    known: Container[int],
    aliases: Aliases | None = None,
    reach: int = REACH,
    without: Collection[str] = (),
) -> Pairs:
    """`known` holds alias keys. The groups of features in `without` are zero."""
    sentence = found.tokens["sentence"].astype(np.int64)
    counts = np.arange(len(sentence)) - sentence.searchsorted(sentence - reach)
    if counts.sum() > MAX_PAIRS:
        raise InputError(f"{found.origin}: {counts.sum():,} pairs of mentions; sahlani takes at most {MAX_PAIRS:,}")
    later = np.arange(len(counts)).repeat(counts)
    earlier = later + np.arange(len(later)) - counts.cumsum().repeat(counts)
    groups = _handcrafted(found, earlier, later) | _similarities(found, earlier, later)
    groups["alias"] = [_aliased(found, earlier, later, known, aliases)]
    columns = [np.column_stack(group).astype(np.float32) * (name not in without) for name, group in groups.items()]
    vectors = torch.cat([found.whole, found.head], 1) * (EMBEDDING not in without)
    return Pairs(earlier, later, torch.from_numpy(np.hstack(columns)), vectors)


def _steps(values: Ints, *limits: int) -> ArrayLike:
    return values[:, None] >= np.array(limits)


def _handcrafted(found: Reading, earlier: Ints, later: Ints) -> dict[str, list[ArrayLike]]:
    phrases = found.phrases

    def both(values: ArrayLike) -> list[ArrayLike]:
        return [np.asarray(values)[earlier], np.asarray(values)[later]]

    def agreement(values: Sequence[object]) -> list[ArrayLike]:
        """Yes, no, or with neither column set, unknown."""
        codes = np.array([digest(str(value)) if value else 0 for value in values])
        known, same = (codes[earlier] > 0) & (codes[later] > 0), codes[earlier] == codes[later]
        return [known & same, known & ~same]

    def apart(field: str) -> Ints:
        places: Ints = found.tokens[field].astype(np.int64)
        return places[later] - places[earlier]

    between = found.first_word[later] - found.last_word[earlier] - 1
    lengths = found.last_word - found.first_word + 1
    opens = np.diff(found.tokens["sentence"], prepend=-1) > 0
    speaks = np.isin(np.arange(len(phrases)), found.speaker)
    voices = [given or said + 1 for given, said in zip(found.tokens["speaker"].tolist(), found.speaker, strict=True)]
    animacy = ["yes" if each.type in ANIMATE else "no" if each.type in INANIMATE else None for each in phrases]
    return {
        "distance": [
            _steps(apart("sentence"), 1, 2, 3, 4, 6, 10),
            _steps(apart("paragraph"), 1, 2),
            _steps(between, 0, 1, 2, 3, 5, 8, 16, 32, 64),
            _steps(later - earlier, 2, 3, 4, 6, 9, 16),
            np.log1p(between.clip(0)) / 4,
            found.first_word[later] == found.first_word[earlier],
            *both(opens),
        ],
        "mention type": [
            *both(np.eye(len(TYPES))[[TYPES.index(phrase.type) for phrase in phrases]]),
            *both(_steps(lengths, 2, 3, 5)),
            *agreement([phrase.type for phrase in phrases]),
        ],
        "string matching": [_string_matches(phrases, earlier, later)],
        "definiteness": [*both([each.demonstrative for each in phrases]), *both([each.indefinite for each in phrases])],
        "speaker": [*agreement(voices), *both(speaks), *both(found.speaker >= 0), found.speaker[later] == earlier],
        "number": agreement([phrase.number for phrase in phrases]),
        "gender": agreement([phrase.gender for phrase in phrases]),
        "animacy": agreement(animacy),
    }


def _string_matches(phrases: list[Phrase], earlier: Ints, later: Ints) -> Floats:
    rows = [_match(phrases[one], phrases[other]) for one, other in zip(earlier.tolist(), later.tolist(), strict=True)]
    return np.array(rows, np.float32).reshape(-1, _STRING_FEATURES)


@lru_cache(4096)
def _parts(phrase: Phrase) -> tuple[tuple[str, ...], set[str], set[str], set[str]]:
    words = phrase.content or phrase.words
    letters = f" {''.join(words)} "
    return words, set(words), set(filter(str.isdigit, words)), {letters[at : at + 3] for at in range(len(letters) - 2)}


def _match(one: Phrase, other: Phrase) -> tuple[float, ...]:
    ours, our_set, our_numbers, our_trigrams = _parts(one)
    theirs, their_set, their_numbers, their_trigrams = _parts(other)
    shared, shared_trigrams = len(our_set & their_set), len(our_trigrams & their_trigrams)
    return (
        one.words == other.words,
        "".join(ours) == "".join(theirs),
        one.head == other.head,
        one.head in their_set,
        other.head in our_set,
        ours[-1] == theirs[-1],
        all(a == b for a, b in zip(ours, theirs, strict=False)),
        our_set <= their_set,
        their_set <= our_set,
        shared > 0,
        shared / len(our_set | their_set),
        shared_trigrams / len(our_trigrams),
        shared_trigrams / len(their_trigrams),
        bool(our_numbers and their_numbers and our_numbers != their_numbers),
    )


def _similarities(found: Reading, earlier: Ints, later: Ints) -> dict[str, list[ArrayLike]]:
    def cosines(*sides: tuple[Tensor, Tensor]) -> list[ArrayLike]:
        return [torch.linalg.vecdot(ours[earlier], theirs[later]).numpy() for ours, theirs in sides]

    whole, head, sentence = found.whole, found.head, found.sentence
    return {
        EMBEDDING: cosines((whole, whole), (head, head), (whole, head), (head, whole)),
        "sentence embedding": cosines((whole, sentence), (sentence, whole), (sentence, sentence)),
    }


def _aliased(found: Reading, earlier: Ints, later: Ints, known: Container[int], aliases: Aliases | None) -> ArrayLike:
    """The user's table decides where it lists both mentions."""
    phrases = found.phrases
    ids = [
        aliases.find(text) or aliases.find(" ".join(phrase.content)) if aliases and not phrase.is_pronoun else 0
        for text, phrase in zip(found.texts, phrases, strict=True)
    ]
    return [
        ids[one] == ids[other] and phrases[one].content != phrases[other].content
        if ids[one] and ids[other]
        else alias_key(phrases[one], phrases[other]) in known
        for one, other in zip(earlier.tolist(), later.tolist(), strict=True)
    ]
