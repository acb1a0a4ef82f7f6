"""A document's mentions with their places and word embeddings. No trained resolver has a part in this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from streamcoref.baselines.sahlani import persian
from streamcoref.corpora.document import Document, Span
from streamcoref.model.hub import fetch
from streamcoref.text.documents import Text
from streamcoref.text.persian import split_words
from streamcoref.text.records import TOKEN, Ints, Records
from streamcoref.text.segments import Segmenter, Windows
from streamcoref.text.vocabulary import Vocabulary

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
WIDTH = 384
_VERB_REACH = 40  # code points before a colon


@dataclass
class Reading:
    """Each field but the first has a row for each mention, in text order. The vectors have length 1."""

    origin: str
    texts: list[str]
    phrases: list[persian.Phrase]
    tokens: Records  # the mention's first subword
    first_word: Ints
    last_word: Ints
    speaker: Ints  # the mention that names who says this one, or -1
    whole: Tensor
    head: Tensor
    sentence: Tensor


@cache
def _embeddings() -> tuple[Vocabulary, Tensor]:
    folder = fetch(ENCODER, REVISION, f"the word embeddings of {ENCODER} cannot be fetched")
    with safe_open(folder / "model.safetensors", "pt") as stored:
        table = stored.get_tensor("embeddings.word_embeddings.weight")
    return Vocabulary(Tokenizer.from_file(str(folder / "tokenizer.json"))), table


def _mean_vectors(bags: Sequence[Sequence[int]]) -> Tensor:
    ids = torch.tensor(list(chain(*bags)), dtype=torch.int64)
    return normalize(embedding_bag(ids, _embeddings()[1], torch.tensor([0, *map(len, bags)]).cumsum(0)[:-1]))


def _embed(phrases: Iterable[Iterable[str]]) -> Tensor:
    look_up = _embeddings()[0].look_up
    return _mean_vectors([[piece for word in words for piece, _ in look_up(word)[2]] for words in phrases])


def read(document: Document, spans: Sequence[Span]) -> Reading:
    """`spans` are in text order."""
    text = document.text.replace("\u200c", " ")  # so that distances in words do not depend on which was typed
    parts = [np.empty(0, TOKEN)]
    for segment in Text(text, speakers=document.speakers).checked().segments(Segmenter(_embeddings()[0], Windows())):
        parts.append(segment.tokens.copy())
        parts[-1]["start"] += segment.start
    tokens = np.concatenate(parts)
    characters = np.array([(start, end - 1) for start, end in spans], np.int64).reshape(-1, 2)
    first, last = (tokens["start"].searchsorted(characters.T, "right") - 1).clip(0)
    word = tokens["opens_word"].cumsum(dtype=np.int64)
    openings = np.flatnonzero(np.diff(tokens["sentence"], prepend=-1))
    sentence = np.asarray(openings.searchsorted(first, "right") - 1)
    sentences = _mean_vectors([part.tolist() for part in np.split(tokens["id"], openings[1:])])
    texts = [document.text[start:end] for start, end in spans]
    phrases = list(map(persian.describe, texts))
    return Reading(
        document.origin or document.id,
        texts,
        phrases,
        tokens[first],
        word[first],
        word[last],
        _speakers(text, spans, phrases, sentence.tolist(), tokens["start"][openings].tolist()),
        _embed(phrase.words for phrase in phrases),
        _embed([phrase.head] for phrase in phrases),
        sentences[sentence],
    )


def _speakers(
    text: str, spans: Sequence[Span], phrases: list[persian.Phrase], sentences: list[int], starts: list[int]
) -> Ints:
    """The rest of a sentence after a verb of speech and a colon is its subject's: its first mention, or a person."""
    speakers = np.full(len(spans), -1)
    subject = speaker = -1
    for number, ((start, _), phrase, sentence) in enumerate(zip(spans, phrases, sentences, strict=True)):
        if not number or sentence != sentences[number - 1]:
            subject = speaker = -1
        elif subject >= 0 and (colon := text.find(":", spans[number - 1][0], start)) >= 0:
            before = split_words(text[max(colon - _VERB_REACH, starts[sentence]) : colon])
            speaker = subject if persian.SPEECH_VERBS.intersection(before) else speaker
        if subject < 0 or (phrase.type in ("he", "name", "role") and phrases[subject].type not in persian.ANIMATE):
            subject = number
        speakers[number] = speaker
    return speakers
