"""The options of every command that loads a model."""

import argparse
from typing import TYPE_CHECKING

from streamcoref.settings import DEFAULT_EVICTION, DEFAULT_SLOTS, EVICTION_POLICIES

if TYPE_CHECKING:
    from streamcoref.resolver import Resolver

LOAD_OPTIONS = ("model", "scheme", "singletons", "slots", "eviction", "min_confidence", "aliases", "device", "threads")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model", default="en", help="en, en-accurate, fa, a model folder or a Hugging Face Hub id (default: en)"
    )
    group.add_argument("--scheme", help="annotation convention: ontonotes (default), gum or litbank for English")
    group.add_argument("--singletons", action="store_true", help="also report entities with one mention")
    group.add_argument(
        "--slots", type=int, default=DEFAULT_SLOTS, help="entities in working memory (default: %(default)s)"
    )
    group.add_argument(
        "--eviction",
        choices=EVICTION_POLICIES,
        default=DEFAULT_EVICTION,
        help="which entity leaves a full memory (default: %(default)s)",
    )
    group.add_argument(
        "--min-confidence", type=float, default=0.0, help="make no link that is less sure than this (default: 0)"
    )
    group.add_argument("--aliases", metavar="FILE", help="names known to be one entity, as CSV rows: id,name,name...")
    group.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
    group.add_argument("--threads", type=int, help="CPU threads (default: as many as torch uses)")


def load_resolver(args: argparse.Namespace, **overrides: object) -> "Resolver":
    from streamcoref.resolver import load

    return load(**{name: overrides.get(name, getattr(args, name)) for name in LOAD_OPTIONS})  # type: ignore[arg-type]
