"""The options that `serve`, `send` and `tail` share."""

import argparse
import re
from collections.abc import Callable

from streamcoref.kafka.settings import DEFAULT_INPUT_TOPIC, DEFAULT_OUTPUT_TOPIC, DEFAULT_PARTITIONS


def topic_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,249}", name, re.ASCII) or name in (".", ".."):
        raise argparse.ArgumentTypeError("must be 1 to 249 of the characters a-z, A-Z, 0-9, '.', '_' and '-'")
    return name


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(word: str) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", word) or not least <= int(word) <= most:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(word)

    return parse


def add_cluster_options(
    parser: argparse.ArgumentParser, *, text_in: bool, updates_out: bool
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("Kafka")
    group.add_argument("--bootstrap-servers", "-b", metavar="HOST:PORT", help="one or more, with commas between")
    group.add_argument(
        "--client-config", metavar="FILE", help="client properties for TLS and SASL; also from STREAMCOREF_KAFKA_*"
    )
    if text_in:
        group.add_argument(
            "--input-topic", default=DEFAULT_INPUT_TOPIC, help="of text (default: %(default)s)", type=topic_name
        )
        group.add_argument(
            "--partitions",
            type=whole_number(1, 10_000),
            default=DEFAULT_PARTITIONS,
            metavar="N",
            help="of the input topic, if it has to be created (default: %(default)s)",
        )
    if updates_out:
        group.add_argument(
            "--output-topic", default=DEFAULT_OUTPUT_TOPIC, help="of updates (default: %(default)s)", type=topic_name
        )
    return group
