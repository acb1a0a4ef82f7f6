"""A new encoder under a trained model's heads first learns to give them the vectors that they are used to."""

import numpy as np
import torch
from torch import Tensor

from streamcoref.model.adapters import merge_adapters
from streamcoref.model.folder import Model
from streamcoref.model.quantization import cpu_has, use_int8
from streamcoref.model.reader import Batch
from streamcoref.training.examples import Example, cut, subword_offsets

WEIGHT = 3.0


def prepare(guide: Model, device: torch.device) -> None:
    merge_adapters(guide.network)
    guide.network.to(device)
    if device.type == "cpu" and cpu_has("avx512_vnni"):
        use_int8(guide.network.encoder)


def guidance(progress: float, guided_share: float) -> float:
    """The weight of imitation, which falls to nothing over the guided share of the run."""
    return WEIGHT * (1 - progress / guided_share) if progress < guided_share else 0.0


def imitation_loss(guide: Model, example: Example, hidden: Tensor) -> Tensor:
    """The squared distance from the guide's vectors, in units of their variance, on the subwords that both have."""
    own = example.batch
    start, end = own.segments[0].start, own.segments[-1].start + len(own.segments[-1].text)
    segments = cut(example.source, guide.vocabulary, guide.config.windows)
    batch = Batch([part for part in segments if start - len(part.text) < part.start < end] or segments)
    own_keys, guide_keys = (
        subword_offsets(part, "start") << 32 | subword_offsets(part, "end") for part in (own, batch)
    )
    _, own_rows, guide_rows = np.intersect1d(own_keys, guide_keys, return_indices=True)
    with torch.no_grad():
        target = batch.encode(guide.network, hidden.device)
    return (hidden[own_rows] - target[guide_rows]).square().mean(1).sum() / target.var(0, correction=0).mean().add(1e-3)
