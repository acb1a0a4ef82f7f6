"""What a model folder's config.json holds."""

from dataclasses import dataclass, field
from typing import Any, Self

from streamcoref.text.segments import Windows


@dataclass(frozen=True)
class EncoderConfig:
    vocabulary: int
    positions: int
    width: int
    layers: int
    heads: int
    inner_width: int
    norm_epsilon: float


@dataclass(frozen=True)
class ModelConfig:
    name: str
    language: str
    thresholds: dict[str, float]  # least probability of a mention in each scheme; the first scheme is the default
    encoder: EncoderConfig
    windows: Windows = field(default_factory=Windows)
    temperature: float = 1.0  # calibrates the confidences

    @property
    def schemes(self) -> tuple[str, ...]:
        return tuple(self.thresholds)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data | {"encoder": EncoderConfig(**data["encoder"]), "windows": Windows(**data["windows"])})
