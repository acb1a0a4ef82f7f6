"""`streamcoref tail`: print the daemon's updates."""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

from kafka import TopicPartition

from streamcoref.cli.kafka_options import add_cluster_options, whole_number
from streamcoref.errors import InputError
from streamcoref.kafka import clients
from streamcoref.kafka.properties import read_connection
from streamcoref.kafka.wire import decode_update
from streamcoref.output.terminal import coloured, json_line, safe_line
from streamcoref.results import Update

_POLL_MS = 500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=("text", "updates"), help="updates is JSON Lines (default: text on a terminal only)")
    add("--doc", metavar="ID", help="print only this document")
    add("--new", action="store_true", help="start at the end of the topic, not at its beginning")
    add("--documents", type=whole_number(1, 10**15), metavar="N", help="exit when N documents have ended")
    add("--no-follow", action="store_true", help="exit at the end of the topic")
    add_cluster_options(parser, text_in=False, updates_out=True)


def _describe(update: Update, colour: bool) -> str:
    ending = f", final ({update.reason})" if update.final else ""
    lines = [f"{safe_line(f'{update.doc}')}  segment {update.segment}, {update.start}-{update.end}{safe_line(ending)}"]
    for entity in update.entities:
        name = safe_line(entity.name)
        mentions = " | ".join(mention.text for mention in entity.mentions)
        details = safe_line(f"({entity.status}, {entity.count} so far): {mentions}")
        lines.append(f"{entity.id:>5d}  {coloured(name, entity.id) if colour else name} {details}")
    lines += [f"{source:>5d}  is {into:d}" for source, into in update.merged]
    return "\n".join(lines)


def _partitions(consumer: Any, topic: str, wait: bool) -> list[TopicPartition]:
    if not consumer.partitions_for_topic(topic):
        if not wait:
            raise InputError(f"there is no topic {topic}; the daemon creates it when it starts")
        print(f"waiting for the daemon to create the topic {topic}", file=sys.stderr)
    while not (numbers := consumer.partitions_for_topic(topic)):
        time.sleep(_POLL_MS / 1000)
    return [TopicPartition(topic, number) for number in sorted(numbers)]


def _records(consumer: Any, args: argparse.Namespace) -> Iterator[Any]:
    partitions = _partitions(consumer, args.output_topic, wait=not args.no_follow)
    consumer.assign(partitions)
    ends = consumer.end_offsets(partitions)
    for partition, offset in (ends if args.new else consumer.beginning_offsets(partitions)).items():
        consumer.seek(partition, offset)
    while not (args.no_follow and all((consumer.position(p, _POLL_MS) or 0) >= end for p, end in ends.items())):
        for records in consumer.poll(_POLL_MS).values():
            yield from records
        sys.stdout.flush()


def run(args: argparse.Namespace) -> None:
    connection = read_connection(args.bootstrap_servers, args.client_config)
    as_text = args.format == "text" or (args.format is None and sys.stdout.isatty())
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    ended = 0
    with clients.one_line_errors(), clients.new_consumer(connection) as consumer:
        for record in _records(consumer, args):
            if args.doc is not None and record.key != os.fsencode(args.doc):
                continue
            try:
                update = decode_update(record.value)
                line = _describe(update, colour) if as_text else json_line(update.to_dict())
            except (ValueError, TypeError, AttributeError) as error:
                raise InputError(
                    f"{record.topic}, partition {record.partition}, offset {record.offset}: {error}"
                ) from None
            print(line)
            ended += update.final
            if ended == args.documents:
                return
