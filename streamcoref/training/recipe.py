"""The settings of a training run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    subwords: int = 500_000
    batch_subwords: int = 1800
    encoder_rate: float = 6e-5
    head_rate: float = 4e-4
    extra_share: float = 0.8
    dropout: float = 0.1
    guided_share: float = 0.35
    seed: int = 0
    save_every: float = 300.0
