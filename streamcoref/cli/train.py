"""`streamcoref train`: from a base encoder, or on from an existing model."""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from streamcoref.baselines import MEMORY, SAHLANI
from streamcoref.cli.inputs import input_files, read_sources
from streamcoref.corpora import Document, read_corpus, write_jsonl
from streamcoref.corpora.reading import SPLIT_NAMES, splits_by_name
from streamcoref.errors import InputError
from streamcoref.files import open_output
from streamcoref.output.terminal import safe_line
from streamcoref.training.recipe import Recipe

if TYPE_CHECKING:
    from streamcoref.model.folder import Model

LABELLED_BY_TEACHER = "silver.jsonl.gz"
HELD_OUT = ("dev", "test")


def _between(kind: type[int | float], least: float, most: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return value

    return number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpora", nargs="*", metavar="CORPUS", help="labelled files or folders; dev and test splits are left out")
    add("--output", type=Path, required=True, help="the model folder to write; an interrupted run goes on from it")
    add("--scheme", help="the convention of corpora that name none (default: the model's default)")
    add("--extra", nargs="+", default=[], metavar="CORPUS", help="model-labelled text, or another language, to mix in")
    add("--raw", nargs="+", default=[], metavar="FILE", help="text for --teacher to label and mix in")
    add("--teacher", default="en", metavar="MODEL", help="the model that labels --raw (default: en)")
    add("--linker", choices=(MEMORY, SAHLANI), default=MEMORY, help="sahlani trains that baseline, not a resolver")

    add = parser.add_argument_group("where to start").add_argument
    add("--model", default="en", help="the model to go on from; with --encoder, only its heads (default: en)")
    add("--encoder", help="start from this BERT or RoBERTa encoder: a Hugging Face Hub id or a folder")
    add("--adapter-rank", type=_between(int, 0, 1024), default=0, help="with --encoder, train and store only adapters")
    add("--guide", metavar="MODEL", help="take this model's heads, and imitate its encoder's vectors")
    add("--name", help="the model's name in updates (default: the output folder's)")

    group = parser.add_argument_group("recipe")
    for name, kind, summary in [
        ("subwords", _between(int, 1), "how much text to train on"),
        ("batch-subwords", _between(int, 1), "text in one step"),
        ("encoder-rate", _between(float, 0, 1), "the encoder's peak learning rate"),
        ("head-rate", _between(float, 0, 1), "the heads' peak learning rate"),
        ("extra-share", _between(float, 0, 1), "the share of --extra and --raw in the text"),
        ("dropout", _between(float, 0, 0.9), "in the encoder"),
        ("guided-share", _between(float, 0), "the share of the run over which imitation fades"),
        ("seed", int, "of the order of documents and of new weights"),
        ("save-every", _between(float, 0), "seconds between checkpoints"),
    ]:
        default = getattr(Recipe, name.replace("-", "_"))
        group.add_argument(f"--{name}", type=kind, default=default, help=f"{summary} (default: {default})")
    group.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
    group.add_argument("--threads", type=_between(int, 1, 1024), help="CPU threads (default: as many as torch uses)")


def run(args: argparse.Namespace) -> None:
    import torch

    from streamcoref.engine import choose_device
    from streamcoref.model.folder import load_model
    from streamcoref.training.loop import CHECKPOINT, Trainer
    from streamcoref.training.start import take_over_heads

    if args.linker == SAHLANI:
        _train_sahlani(args)
        return
    if (args.output / "config.json").exists() and not (args.output / CHECKPOINT).exists():
        raise InputError(f"{args.output} holds a finished model: choose another --output")
    if args.adapter_rank and not args.encoder:
        raise InputError("--adapter-rank needs --encoder")
    if args.threads:
        torch.set_num_threads(args.threads)
    device, model = choose_device(args.device), load_model(args.model)
    args.output.mkdir(parents=True, exist_ok=True)
    scheme = args.scheme or model.config.schemes[0]
    gold, extra = _read(args.corpora, scheme), _read(args.extra, scheme)
    if args.raw:
        extra += _read([_label_raw(args)], scheme)
    if not gold + extra:
        raise InputError("there is nothing to train on: give a labelled CORPUS with a train split, or --raw text")
    start = _starting_model(args, model, gold + extra)
    guide = load_model(args.guide) if args.guide else model if args.encoder else None
    if guide and not take_over_heads(start, guide):
        if args.guide:
            raise InputError(f"the guide {args.guide} has an encoder of another width")
        guide = None
    recipe = Recipe(**{field.name: getattr(args, field.name) for field in fields(Recipe)})
    Trainer(start, recipe, args.output, device, guide).run(gold, extra, _report)
    _report(f"wrote {args.output}")


def _train_sahlani(args: argparse.Namespace) -> None:
    import torch

    from streamcoref.baselines.sahlani import network, training

    add_arguments(defaults := argparse.ArgumentParser())
    for name in sorted(vars(args).keys() - {"run", "linker", "corpora", "output", "scheme", "seed", "threads"}):
        if getattr(args, name) != defaults.get_default(name):
            raise InputError(f"--{name.replace('_', '-')} does not apply to --linker {SAHLANI}")
    if (args.output / network.FILE).exists():
        raise InputError(f"{args.output} holds a finished linker: choose another --output")
    torch.set_num_threads(args.threads or torch.get_num_threads())
    args.output.mkdir(parents=True, exist_ok=True)
    examples = [training.example(document, args.scheme) for document in _read(args.corpora, args.scheme or "persian")]
    network.save_network(training.train(examples, seed=args.seed, report=_report), args.output)
    _report(f"wrote {args.output}")


def _report(line: str) -> None:
    print(safe_line(line), file=sys.stderr, flush=True)


def _read(paths: list[str], scheme: str) -> list[Document]:
    """Files given side by side are held out by their names, as those in a folder are."""
    documents = []
    for path, split in zip(paths, splits_by_name([Path(path).name for path in paths]), strict=True):
        found = [document for document in read_corpus(path, scheme=scheme) if document.clusters]
        kept = [document for document in found if SPLIT_NAMES.get(document.split or split or "") not in HELD_OUT]
        _report(f"{path}: {len(kept):,} labelled documents, and {len(found) - len(kept):,} held out")
        documents += [document for document in kept if any(map(str.isalnum, document.text))]
    return documents


def _label_raw(args: argparse.Namespace) -> str:
    from streamcoref.resolver import load
    from streamcoref.training.teacher import label

    def texts() -> Iterator[tuple[str, str]]:
        for source in (source for file in input_files(args.raw) for source in read_sources(file)):
            if isinstance(source, InputError):
                raise source
            yield source.id, "".join(source.pieces)

    path, unfinished = args.output / LABELLED_BY_TEACHER, args.output / f"unfinished-{LABELLED_BY_TEACHER}"
    if not path.exists():
        teacher = load(args.teacher, device=args.device, threads=args.threads)
        with open_output(unfinished) as file:
            write_jsonl(label(teacher, texts(), [args.scheme] if args.scheme else teacher.schemes, _report), file)
        unfinished.replace(path)
    _report(f"the text that {args.teacher} labelled is in {path}")
    return str(path)


def _starting_model(args: argparse.Namespace, model: "Model", documents: list[Document]) -> "Model":
    from streamcoref.training.start import from_encoder

    name = args.name or args.output.resolve().name
    if args.encoder:
        return from_encoder(args.encoder, args.adapter_rank, name, documents, args.seed)
    unknown = {scheme for document in documents for scheme in document.clusters} - model.config.trained_schemes.keys()
    if unknown:
        known = ", ".join(model.config.schemes)
        raise InputError(f"{args.model} has no scheme {min(unknown)!r}: label in {known}, or start from an --encoder")
    return replace(model, config=replace(model.config, name=name))
