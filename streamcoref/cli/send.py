"""`streamcoref send`: write files to the daemon's input topic."""

import argparse
import os
import sys
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any

from streamcoref.cli import error_line
from streamcoref.cli.inputs import Source, add_input_options, input_files, is_json_lines, read_sources
from streamcoref.cli.kafka_options import add_cluster_options, whole_number
from streamcoref.errors import InputError
from streamcoref.kafka import clients
from streamcoref.kafka.properties import read_connection
from streamcoref.kafka.topics import KEEP_ALL_CONFIGS, ensure_topic
from streamcoref.kafka.wire import FORMAT_HEADER, BadRecord, document_id, encode

_MAX_CHUNK_CHARS = 1 << 17  # at six bytes of JSON each, still within Kafka's default record size
_MAX_UNCONFIRMED = 512


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    parser.add_argument("--doc", metavar="ID", help="the id of the one text file or stdin (default: its name)")
    parser.add_argument(
        "--chunk-chars",
        type=whole_number(1, _MAX_CHUNK_CHARS),
        default=32_768,
        metavar="N",
        help="the most characters in a record (default: %(default)s)",
    )
    add_cluster_options(parser, text_in=True, updates_out=False)


def _messages(source: Source, chunk_chars: int) -> Iterator[dict[str, Any]]:
    """A short document as one record, a long one as chunks. A pipe's text goes out as it comes."""
    texts = (piece[at : at + chunk_chars] for piece in source.pieces for at in range(0, len(piece), chunk_chars))
    ahead = [] if source.may_wait and source.fields is None else [next(texts, ""), *islice(texts, 1)]
    if len(ahead) == 1:
        yield {"text": ahead[0]}
        return
    seq = 0
    # Without the nonce, a file that is sent again after an interruption would be spliced onto its first attempt.
    first = {"nonce": uuid.uuid4().hex}
    for text in chain(ahead, texts):
        yield {"text": text, "seq": seq} | (first if seq == 0 else {})
        seq += 1
    yield {"text": "", "seq": seq, "final": True} if seq else {"text": ""}


class _Sender:
    def __init__(self, producer: Any, args: argparse.Namespace) -> None:
        self._producer, self._args = producer, args
        self._unconfirmed: deque[Any] = deque()
        self.documents = 0

    def send(self, source: Source) -> None:
        key = os.fsencode(self._args.doc) if self._args.doc is not None else source.id.encode()
        try:
            document_id(key)
        except BadRecord as fault:
            raise InputError(f"{source.place}: the id cannot be a record's key: {fault.detail}") from None
        for message in _messages(source, self._args.chunk_chars):
            value, headers = encode(message, "json"), [(FORMAT_HEADER, b"json")]
            self._unconfirmed.append(self._producer.send(self._args.input_topic, value, key, headers))
            self.confirm(leaving=_MAX_UNCONFIRMED)
        self.documents += 1

    def confirm(self, leaving: int = 0) -> None:
        while len(self._unconfirmed) > leaving:
            self._unconfirmed.popleft().get(timeout=4 * clients.REQUEST_TIMEOUT_MS / 1000)


def run(args: argparse.Namespace) -> int:
    files, connection = input_files(args.files), read_connection(args.bootstrap_servers, args.client_config)
    if args.doc is not None and (len(files) > 1 or is_json_lines(files[0])):
        raise InputError("--doc names one document, so it takes one text file")
    failed = False
    with clients.one_line_errors(), ExitStack() as cleanup:
        with clients.new_admin(connection) as admin:
            ensure_topic(admin, args.input_topic, args.partitions, KEEP_ALL_CONFIGS)
        producer = clients.new_producer(connection)
        cleanup.callback(clients.close_producer, producer)
        sender = _Sender(producer, args)

        def report(error: Exception) -> None:
            nonlocal failed
            failed = True
            print(error_line(error), file=sys.stderr)

        for path in files:
            try:
                for source in read_sources(path, encoding=args.encoding, text_field=args.text_field):
                    if isinstance(source, InputError):
                        report(source)
                    elif not source.id and args.doc is None:
                        report(InputError(f"{source.place}: the id is empty"))
                    else:
                        sender.send(source)
            except (InputError, OSError) as error:
                report(error)
        sender.confirm()
    print(f"sent {sender.documents} document{'s' * (sender.documents != 1)} to {args.input_topic}", file=sys.stderr)
    return int(failed)
