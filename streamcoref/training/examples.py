"""Labelled documents, varied as real text varies, and cut into segments."""

import math
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from streamcoref.corpora.document import Document, Span
from streamcoref.model.mentions import MAX_SPAN
from streamcoref.model.reader import Batch
from streamcoref.text.documents import Text
from streamcoref.text.records import Ints
from streamcoref.text.segments import Segment, Segmenter, Windows
from streamcoref.text.vocabulary import Vocabulary
from streamcoref.training.labels import Traits, trait_labels

MAX_SEGMENTS = 24  # of a longer document, each example takes a stretch
LOWER_CASED, UNPARAGRAPHED, SPEAKERS_HIDDEN = 0.06, 0.06, 0.3
FLUSHED, CHAT_WINDOWS = 0.07, Windows(room=36, context=0, ahead=0, shortest=96)  # as if flushed at every turn
CONTEXTS, LOOK_AHEADS = (16, 24, 32, 32, 48, 64), (0, 12, 16, 16, 16, 24)


@dataclass
class Example:
    """Spans are (first, last) subwords, counted over all segments."""

    source: Text
    language: str | None
    batch: Batch
    clusters: dict[str, dict[Span, int]]  # for each scheme, the entity of each span
    traits: dict[Span, Traits]

    @property
    def subwords(self) -> int:
        return int(self.batch.bounds[-1])


def interrupt(document: Document, other: Document, random: Random) -> Document:
    """`document` with `other` put in at a paragraph break, so that its entities must outlast unrelated ones."""
    breaks = [at + 2 for at in range(len(document.text)) if document.text.startswith("\n\n", at)]
    if not breaks or document.speakers or other.speakers or document.language != other.language:
        return document
    cut, inserted = random.choice(breaks), other.text + "\n\n"

    def moved(start: int, end: int) -> Span:
        return (start, end) if start < cut else (start + len(inserted), end + len(inserted))

    clusters, types = {}, {}
    for scheme in filter(other.clusters.__contains__, document.clusters):
        outer, inner = document.clusters[scheme], other.clusters[scheme]
        clusters[scheme] = [[moved(*span) for span in cluster] for cluster in outer]
        clusters[scheme] += [[(start + cut, end + cut) for start, end in cluster] for cluster in inner]
        if scheme in document.types:
            types[scheme] = document.types[scheme] + other.types.get(scheme, [None] * len(inner))
    text = document.text[:cut] + inserted + document.text[cut:]
    return Document(document.id, text, clusters, types, language=document.language) if clusters else document


def make_example(document: Document, vocabulary: Vocabulary, windows: Windows, random: Random) -> Example | None:
    """None if the document has no words."""
    text = document.text
    if random.random() < LOWER_CASED and len(text.lower()) == len(text):
        text = text.lower()
    if random.random() < UNPARAGRAPHED:
        text = text.replace("\n\n", " \n")
    source = Text(text, speakers=None if random.random() < SPEAKERS_HIDDEN else document.speakers).checked()
    segments = cut(source, vocabulary, windows)
    if not segments:
        return None
    # Segments of even length waste little padding.
    total = sum(len(segment.tokens) for segment in segments)
    room = min(max(math.ceil(total / len(segments)) + random.randrange(8, 32), 64), windows.room + 16)
    varied = replace(windows, room=room, context=random.choice(CONTEXTS), ahead=random.choice(LOOK_AHEADS))
    segments = cut(source, vocabulary, CHAT_WINDOWS if random.random() < FLUSHED else varied)
    skipped = random.randrange(max(len(segments) - MAX_SEGMENTS, 0) + 1)
    batch = Batch(segments[skipped : skipped + MAX_SEGMENTS])

    traits = trait_labels(document)
    spans = _align(batch, list(traits))
    clusters = {
        scheme: {spans[span]: entity for entity, cluster in enumerate(own) for span in cluster if span in spans}
        for scheme, own in document.clusters.items()
    }
    own_traits = {subwords: traits[span] for span, subwords in spans.items()}
    return Example(source, document.language, batch, clusters, own_traits)


def cut(source: Text, vocabulary: Vocabulary, windows: Windows) -> list[Segment]:
    return [segment for segment in source.segments(Segmenter(vocabulary, windows)) if len(segment.tokens)]


def subword_offsets(batch: Batch, field: str) -> Ints:
    """Where in the document each subword has its `start` or `end`."""
    return np.concatenate([segment.tokens[field].astype(np.int64) + segment.start for segment in batch.segments])


def _align(batch: Batch, spans: list[Span]) -> dict[Span, Span]:
    """The subwords of each span that the detector could find: whole words, within a segment and MAX_SPAN."""
    firsts = {start: at for at, start in reversed(list(enumerate(subword_offsets(batch, "start").tolist())))}
    lasts = {end: at for at, end in enumerate(subword_offsets(batch, "end").tolist())}
    segment_of = np.arange(len(batch.segments)).repeat(np.diff(batch.bounds))
    found = {(start, end): (firsts[start], lasts[end]) for start, end in spans if start in firsts and end in lasts}
    return {
        span: (first, last)
        for span, (first, last) in found.items()
        if 0 <= last - first < MAX_SPAN and segment_of[first] == segment_of[last]
    }
