"""What a model folder's config.json holds."""

from dataclasses import dataclass, field
from typing import Any, Self

from streamcoref.text.segments import Windows

GIVEN = "/given"  # after a scheme's name: its output for mentions that the caller gives


@dataclass(frozen=True)
class EncoderConfig:
    vocabulary: int
    positions: int
    width: int
    layers: int
    heads: int
    inner_width: int
    norm_epsilon: float
    adapter_rank: int = 0


@dataclass(frozen=True)
class Base:
    """The encoder that a model with adapters is a change to."""

    id: str
    revision: str | None
    checksum: str


@dataclass(frozen=True)
class ModelConfig:
    name: str
    language: str
    thresholds: dict[str, float]  # least probability of a mention in each scheme; the first scheme is the default
    encoder: EncoderConfig
    windows: Windows = field(default_factory=Windows)
    temperature: float = 1.0  # calibrates the confidences
    script: str = "LATIN"  # as the Unicode names of its letters begin
    auxiliary: dict[str, float] = field(default_factory=dict)  # outputs that are no scheme of the user's
    base: Base | None = None

    @property
    def schemes(self) -> tuple[str, ...]:
        return tuple(self.thresholds)

    @property
    def trained_schemes(self) -> dict[str, float]:
        """In the order of the network's outputs."""
        return self.thresholds | self.auxiliary

    def output(self, scheme: str, given: bool = False) -> int:
        """Where a scheme has no singletons, that a mention is given says that it corefers, so it is read apart."""
        names = list(self.trained_schemes)
        return names.index(scheme + GIVEN if given and scheme + GIVEN in names else scheme)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        parts = {"encoder": EncoderConfig, "windows": Windows, "base": Base}
        return cls(**data | {key: part(**data[key]) for key, part in parts.items() if data.get(key)})
