"""From windows to described mentions: all the work that does not depend on the memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from streamcoref.model.config import ModelConfig
from streamcoref.model.mentions import MAX_SPAN, Boundaries, Description
from streamcoref.model.network import Network
from streamcoref.text._spans import describe_spans, select_spans
from streamcoref.text.records import Floats, Ints, Records
from streamcoref.text.segments import WINDOW_STEP, Segment

LIKELY_END = -3.5  # the logit under which a subword is not tried as a mention's end


@dataclass(slots=True)
class Mentions:
    """One segment's mentions, in text order."""

    segment: Segment
    spans: Ints  # first and last subword
    traces: Records
    clues: Records
    outlook: Floats
    description: Description


def _padded(spans: Ints, device: torch.device) -> Tensor:
    """The columns as rows, in one of few lengths, because the CPU kernels are compiled and cached for each shape."""
    step = max(16, 1 << len(spans).bit_length() >> 3)
    padded = np.zeros((spans.shape[1], len(spans) + -len(spans) % step), np.int64)
    padded[:, : len(spans)] = spans.T
    return torch.from_numpy(padded).to(device)


def end_logits(network: Network, boundaries: Boundaries, spans: Ints, scheme: int) -> Tensor:
    return network.detector.end_logits(boundaries, *_padded(spans, boundaries.starts.device))[: len(spans), scheme]


class Batch:
    """The windows of some segments, padded to one length, and their own subwords laid end to end."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = segments
        lengths = np.array([segment.window.shape[1] for segment in segments])
        width = int(lengths.max() + -lengths.max() % WINDOW_STEP)
        self.windows = np.zeros((2, len(segments), width), np.int64)
        self.padding = None if lengths.min() == width else np.arange(width) >= lengths[:, None]
        self.bounds = np.cumsum([0] + [len(segment.tokens) for segment in segments])
        self.own = np.empty(self.bounds[-1], np.int64)
        self.opens_word = np.ones(self.bounds[-1] + 1, bool)
        for row, (segment, start, stop) in enumerate(zip(segments, self.bounds, self.bounds[1:], strict=False)):
            self.windows[:, row, : lengths[row]] = segment.window
            self.own[start:stop] = np.arange(stop - start) + row * width + segment.lead
            self.opens_word[start:stop] = segment.tokens["opens_word"]

    def encode(self, network: Network, device: torch.device) -> Tensor:
        ids, shapes = torch.from_numpy(self.windows).to(device)
        padding = None if self.padding is None else torch.from_numpy(self.padding).to(device)
        hidden: Tensor = network.encoder(ids, shapes, padding)
        return hidden.flatten(0, 1).index_select(0, torch.from_numpy(self.own).to(device)).float()

    def candidates(self, starts: Ints, ends: Ints) -> Ints:
        """Every span from one of `starts` to one of `ends`, which are sorted, within a segment and MAX_SPAN."""
        stops = np.minimum(starts + MAX_SPAN, self.bounds[self.bounds.searchsorted(starts, "right")])
        lows = ends.searchsorted(starts)
        counts = ends.searchsorted(stops) - lows
        picks = np.arange(counts.sum()) + (lows - counts.cumsum() + counts).repeat(counts)
        return np.stack([starts.repeat(counts), ends[picks]], 1)

    def detect(self, network: Network, boundaries: Boundaries, scheme: int, threshold: float) -> list[Ints]:
        """Each segment's likely mentions."""
        starts = boundaries.starts[:, scheme].sigmoid().numpy(force=True)
        ends = boundaries.ends[:, scheme].numpy(force=True)
        spans = self.candidates(
            np.flatnonzero((starts > threshold) & self.opens_word[:-1]),
            np.flatnonzero((ends > LIKELY_END) & self.opens_word[1:]),
        )
        scores = end_logits(network, boundaries, spans, scheme).sigmoid().numpy(force=True)
        scores = scores * starts[spans[:, 0]]
        spans, scores = spans[scores > threshold], scores[scores > threshold]
        shares = self.segments, self.share_out(spans), np.split(scores, spans[:, 0].searchsorted(self.bounds[1:-1]))
        return [select_spans(segment.text, segment.tokens, *own) for segment, *own in zip(*shares, strict=True)]

    def share_out(self, spans: Ints) -> list[Ints]:
        """Sorted spans, as each segment's own."""
        parts = np.split(spans, spans[:, 0].searchsorted(self.bounds[1:-1]))
        return [part - start for part, start in zip(parts, self.bounds, strict=False)]

    def describe(self, network: Network, hidden: Tensor, spans: list[Ints], outputs: list[int]) -> list[Mentions]:
        """`spans` and `outputs` have an item for each segment."""
        joined = np.concatenate([found + offset for found, offset in zip(spans, self.bounds, strict=False)])
        by_span = np.repeat(outputs, [len(found) for found in spans])
        description = network.describer(hidden, *_padded(np.column_stack([joined, by_span]), hidden.device))
        outlook, traits = description.outlook.numpy(force=True), description.traits.numpy(force=True)
        parts = zip(
            *(field[: len(joined)].split([len(found) for found in spans]) for field in description), strict=True
        )
        described, start = [], 0
        for segment, found, part in zip(self.segments, spans, parts, strict=True):
            rows = slice(start, start := start + len(found))
            traces, clues = describe_spans(segment, found, traits[rows])
            described.append(Mentions(segment, found, traces, clues, outlook[rows], Description(*part)))
        return described


def locate(segment: Segment, spans: Sequence[tuple[int, int]]) -> Ints:
    """The first and last subword of each of the document's spans, cut to the segment and to MAX_SPAN."""
    offsets = np.array(spans, np.int64).reshape(-1, 2) - segment.start
    first = segment.tokens["end"].searchsorted(offsets[:, 0], "right").clip(max=len(segment.tokens) - 1)
    last = segment.tokens["start"].searchsorted(offsets[:, 1]) - 1
    return np.stack([first, last.clip(first, first + MAX_SPAN - 1)], 1)


def read(
    network: Network, config: ModelConfig, device: torch.device, segments: Sequence[Segment], scheme: str
) -> list[Mentions]:
    batch = Batch(segments)
    hidden = batch.encode(network, device)
    spans = batch.detect(network, network.detector(hidden), config.output(scheme), config.thresholds[scheme])
    for row, segment in enumerate(segments):
        if segment.supplied is not None:
            spans[row] = locate(segment, [(start, end) for start, end, _ in segment.supplied])
    outputs = [config.output(scheme, segment.supplied is not None) for segment in segments]
    return batch.describe(network, hidden, spans, outputs)
