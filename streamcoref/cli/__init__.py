"""The `streamcoref` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from streamcoref.errors import StreamcorefError

COMMANDS = {
    "resolve": "find the entities in text files",
    "serve": "resolve documents from a Kafka topic",
    "send": "send files to the daemon's input topic",
    "tail": "print the daemon's updates",
    "score": "score a response against a key",
    "evaluate": "resolve a labelled corpus, then score it",
    "train": "train a model, from a base encoder or on from an existing model",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="streamcoref", description="Coreference resolution in constant memory.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # import only the chosen command, to start fast
            module = importlib.import_module(f"streamcoref.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    try:
        return int(args.run(args) or 0)
    except (StreamcorefError, OSError) as error:
        print(f"streamcoref: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
