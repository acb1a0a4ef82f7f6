"""One example's loss: finding mentions, describing them and linking them, in each scheme that it has."""

from functools import partial
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from streamcoref.corpora.document import Span
from streamcoref.model.encoder import CPU_HAS_BF16
from streamcoref.model.folder import Model
from streamcoref.model.mentions import MAX_SPAN, Boundaries
from streamcoref.model.network import Network
from streamcoref.model.pairs import feature_table
from streamcoref.model.reader import LIKELY_END, Batch, end_logits
from streamcoref.results import TYPES, text_order
from streamcoref.training.examples import Example
from streamcoref.training.guide import imitation_loss, prepare
from streamcoref.training.labels import UNKNOWN, Traits
from streamcoref.training.linking import NEVER, choice_loss, linking_loss

OWN_MISTAKES = 0.5  # the share of examples in which the memory holds what the model found and decided


def _binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    known = targets != UNKNOWN
    return binary_cross_entropy_with_logits(logits[known], targets[known].float(), reduction="sum")


class Objective:
    def __init__(self, model: Model, guide: Model | None, device: torch.device) -> None:
        self.network, self.config, self.guide, self.device = model.network, model.config, guide, device
        self.features = feature_table().to(device)
        self.low_precision = partial(torch.autocast, device.type, torch.bfloat16, device.type == "cuda" or CPU_HAS_BF16)
        if guide:
            prepare(guide, device)

    def __call__(self, example: Example, random: Random, guidance: float) -> dict[str, Tensor]:
        network, batch = self.network, example.batch
        with self.low_precision():
            hidden = batch.encode(network, self.device)
            boundaries = network.detector(hidden)
        losses = dict.fromkeys(("mentions", "traits", "links"), hidden.new_zeros(()))
        if self.guide and guidance and example.language == self.guide.config.language:
            losses["imitation"] = guidance * imitation_loss(self.guide, example, hidden)
        tables = network.pairs.tables(self.features)

        def add_memory_losses(spans: set[Span], entities: dict[Span, int], output: int, follow_gold: bool) -> None:
            if not spans:
                return
            ordered = sorted(spans, key=text_order)
            shares = batch.share_out(np.array(ordered))
            with self.low_precision():
                found = batch.describe(network, hidden, shares, [output] * len(shares))
            found = [mentions for mentions in found if len(mentions.spans)]
            # A wrongly detected span is an entity of its own.
            gold = torch.tensor([entities.get(span, -1 - at) for at, span in enumerate(ordered)], device=self.device)
            losses["links"] = losses["links"] + linking_loss(network, tables, found, gold, follow_gold, random)
            labels = torch.tensor([example.traits.get(span, Traits()) for span in ordered], device=self.device)
            traits = torch.cat([mentions.description.traits for mentions in found])
            losses["traits"] = losses["traits"] + _trait_loss(traits, labels)

        for scheme, entities in example.clusters.items():
            output, follow_gold = self.config.output(scheme), random.random() >= OWN_MISTAKES
            with self.low_precision():
                losses["mentions"] = losses["mentions"] + _detection_loss(network, batch, boundaries, output, entities)
                with torch.no_grad():
                    detected = batch.detect(network, boundaries, output, self.config.trained_schemes[scheme])
            spans = np.concatenate([own + start for own, start in zip(detected, batch.bounds, strict=False)])
            chosen = {(first, last) for first, last in spans.tolist()}.union(entities if follow_gold else ())
            add_memory_losses(chosen, entities, output, follow_gold)
            if (given := self.config.output(scheme, given=True)) != output:
                add_memory_losses(set(entities), entities, given, not follow_gold)
        return losses


def _detection_loss(
    network: Network, batch: Batch, boundaries: Boundaries, scheme: int, entities: dict[Span, int]
) -> Tensor:
    gold = np.array(list(entities), np.int64).reshape(-1, 2)
    lengths = np.zeros((batch.bounds[-1], MAX_SPAN), bool)
    lengths[gold[:, 0], gold[:, 1] - gold[:, 0]] = True
    is_start, is_end = lengths.any(1), np.isin(np.arange(len(lengths)), gold[:, 1])
    tried = is_end | (batch.opens_word[1:] & (boundaries.ends[:, scheme].numpy(force=True) > LIKELY_END))
    spans = batch.candidates(np.flatnonzero(is_start), np.flatnonzero(tried))
    start_labels, end_labels, right, (first, last) = (
        torch.from_numpy(array).to(boundaries.starts.device)
        for array in (
            np.where(batch.opens_word[:-1], is_start, UNKNOWN),
            np.where(batch.opens_word[1:], is_end, UNKNOWN),
            lengths,
            spans.T,
        )
    )
    logits = end_logits(network, boundaries, spans, scheme)
    by_start = logits.new_full(right.shape, NEVER).index_put((first, last - first), logits)
    return (
        _binary_loss(boundaries.starts[:, scheme], start_labels)
        + 0.3 * _binary_loss(boundaries.ends[:, scheme], end_labels)
        + _binary_loss(logits, right[first, last - first].long())
        + choice_loss(by_start, right)
    )


def _trait_loss(traits: Tensor, labels: Tensor) -> Tensor:
    types, (name, female) = traits[:, : len(TYPES)], traits[:, len(TYPES) :].t()
    person = types[:, 0] - types[:, 1:].logsumexp(1)
    return 0.5 * cross_entropy(types, labels[:, 0], ignore_index=UNKNOWN, reduction="sum") + 0.1 * (
        _binary_loss(name, labels[:, 1]) + _binary_loss(female, labels[:, 2]) + _binary_loss(person, labels[:, 3])
    )
