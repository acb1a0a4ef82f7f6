"""What the daemon is told on its command line, apart from the model and the connection."""

from dataclasses import dataclass

DEFAULT_INPUT_TOPIC = "coref-text"
DEFAULT_OUTPUT_TOPIC = "coref-updates"
DEFAULT_PARTITIONS = 6


@dataclass(frozen=True)
class Settings:
    input_topic: str
    output_topic: str
    changelog_topic: str
    dead_letter_topic: str
    group: str
    partitions: int
    input_format: str
    output_format: str
    max_streams: int
    batch_chars: int
    idle_timeout: float
    skip_expired: bool
    end_unrestorable: bool
