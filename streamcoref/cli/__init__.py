"""The `streamcoref` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from streamcoref.errors import StreamcorefError
from streamcoref.output.terminal import safe_line

COMMANDS = {
    "resolve": "find the entities in text files",
    "serve": "resolve documents from a Kafka topic",
    "send": "send files to the daemon's input topic",
    "tail": "print the daemon's updates",
    "score": "score a response against a key",
    "evaluate": "resolve a labelled corpus, then score it",
    "train": "train a model, from a base encoder or on from an existing model",
}


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow to import

        print("streamcoref", version("streamcoref"))
        parser.exit()


def error_line(error: Exception) -> str:
    cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    return f"streamcoref: {safe_line(cause)}"


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="streamcoref", description="Coreference resolution in constant memory.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # import only the chosen command, to start fast
            module = importlib.import_module(f"streamcoref.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(words)
    try:
        status = int(args.run(args) or 0)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it once more as it exits
        return 0
    except (StreamcorefError, OSError) as error:
        print(error_line(error), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
