"""`streamcoref serve`: resolve documents from a Kafka topic."""

import argparse
import logging
import os
import re
import signal
import threading
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path

from streamcoref.cli.kafka_options import add_cluster_options, topic_name, whole_number
from streamcoref.cli.model_options import add_model_options, load_resolver
from streamcoref.errors import InputError
from streamcoref.kafka.clients import one_line_errors
from streamcoref.kafka.monitor import Monitor
from streamcoref.kafka.properties import read_connection
from streamcoref.kafka.settings import Settings
from streamcoref.kafka.store import claim_folder
from streamcoref.kafka.wire import INPUT_FORMATS, OUTPUT_FORMATS

log = logging.getLogger("streamcoref.kafka")

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _duration(word: str) -> float:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhd]?)", word)
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError("must be seconds above 0, or a time such as 30m, 12h or 7d")
    return float(match[1]) * _SECONDS[match[2]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = add_cluster_options(parser, text_in=True, updates_out=True).add_argument
    add("--group", type=topic_name, default="streamcoref", help="daemons of one group share the work")
    add("--changelog-topic", type=topic_name, help="of open documents (default: GROUP-INPUT_TOPIC-changelog)")
    add("--dead-letter-topic", type=topic_name, help="of bad records (default: INPUT_TOPIC-dead-letters)")
    add("--input-format", choices=INPUT_FORMATS, default="text", help="of records that name none (default: text)")
    add("--output-format", choices=OUTPUT_FORMATS, default="msgpack", help="(default: msgpack)")

    add = parser.add_argument_group("daemon").add_argument
    add("--state-dir", type=Path, metavar="DIR", help="for the local store (default: ~/.local/state/streamcoref)")
    add(
        "--max-streams",
        type=whole_number(0, 10**7),
        default=512,
        metavar="N",
        help="open documents kept in memory; the others wait on disk (default: %(default)s)",
    )
    add(
        "--idle-timeout",
        type=_duration,
        default="24h",
        metavar="TIME",
        help="close a document that has had no record for this long (default: %(default)s)",
    )
    add(
        "--batch-chars",
        type=whole_number(256, 1 << 22),
        default=65_536,
        metavar="N",
        help="characters resolved for each transaction when there is a backlog (default: %(default)s)",
    )
    add("--metrics-port", type=whole_number(0, 65_535), metavar="PORT", help="serve /metrics and /health here")
    add("--metrics-host", default="127.0.0.1", metavar="HOST", help="(default: %(default)s)")
    add("--skip-expired", action="store_true", help="go on although input expired before it was read")
    add("--end-unrestorable", action="store_true", help="end open documents that the model options cannot restore")
    add_model_options(parser)


def read_settings(args: argparse.Namespace) -> Settings:
    args.changelog_topic = args.changelog_topic or f"{args.group}-{args.input_topic}-changelog"
    args.dead_letter_topic = args.dead_letter_topic or f"{args.input_topic}-dead-letters"
    if len({args.input_topic, args.output_topic, args.changelog_topic, args.dead_letter_topic}) < 4:
        raise InputError("the input, output, changelog and dead-letter topics must be four different topics")
    return Settings(**{field.name: getattr(args, field.name) for field in fields(Settings)})


def run(args: argparse.Namespace) -> None:
    settings, connection = read_settings(args), read_connection(args.bootstrap_servers, args.client_config)
    state = args.state_dir or Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "streamcoref")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    stop, monitor = threading.Event(), Monitor()

    def request_stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second signal ends the process at once, which loses nothing
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, request_stop)
    with ExitStack() as stack:
        folder = stack.enter_context(claim_folder(state / settings.changelog_topic))
        if args.metrics_port is not None:
            port = stack.enter_context(monitor.serving(args.metrics_host, args.metrics_port))
            log.info("metrics and health are on %s, port %d", args.metrics_host, port)
        from streamcoref.kafka.daemon import serve  # imports torch

        resolver = load_resolver(args)
        with one_line_errors():
            serve(resolver, connection, settings, folder, monitor, stop)
    log.info("stopped")
