"""The training loop. It writes the model and a checkpoint every few minutes, and goes on from the checkpoint."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from random import Random

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from streamcoref.corpora.document import Document
from streamcoref.errors import InputError
from streamcoref.model.adapters import borrowed_weights
from streamcoref.model.folder import Model, save_model
from streamcoref.training.examples import Example, interrupt, make_example
from streamcoref.training.guide import guidance
from streamcoref.training.losses import Objective
from streamcoref.training.recipe import Recipe

CHECKPOINT = "checkpoint.safetensors"
CHECKPOINT_FORMAT = "1"
INTERRUPTED = 0.1  # the share of examples that have another document put in
WARM_UP = 0.03
# These few weights act on logits directly, and have far to go.
FAST_WEIGHTS = ("pairs.rough_", "retention")


def _shuffled(documents: list[Document], random: Random) -> Iterator[Document]:
    while True:
        yield from random.sample(documents, len(documents))


def _draws(gold: list[Document], extra: list[Document], recipe: Recipe) -> Iterator[tuple[Document, Document]]:
    """Documents, each with a spare, in an order that the seed fixes and that keeps extra to its share of the text."""
    random = Random(recipe.seed)
    sources, drawn = (_shuffled(gold or extra, random), _shuffled(extra or gold, random)), [0, 0]
    while True:
        side = drawn[1] < recipe.extra_share * sum(drawn)
        document = next(sources[side])
        drawn[side] += len(document.text)
        yield document, random.choice(extra or gold)


class Trainer:
    def __init__(self, model: Model, recipe: Recipe, folder: Path, device: torch.device, guide: Model | None) -> None:
        self.model, self.recipe, self.folder = model, recipe, folder
        self.network = model.network.to(device).train()
        self.objective = Objective(model, guide, device)
        # Left as they are, the subwords that training never meets keep their place among those that it does.
        for name in borrowed_weights(self.network) | {"encoder.subwords.weight"}:
            self.network.get_parameter(name).requires_grad_(False)
        for module in self.network.modules():
            if isinstance(module, nn.Dropout):
                module.p = recipe.dropout
        self.weights = {name: weight for name, weight in self.network.named_parameters() if weight.requires_grad}
        by_rate: dict[float, list[nn.Parameter]] = {}
        for name, weight in self.weights.items():
            by_rate.setdefault(self._rate(name), []).append(weight)
        groups = [{"params": weights, "peak": rate} for rate, weights in by_rate.items()]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self.seen = self.drawn = 0

    def _rate(self, name: str) -> float:
        if name.startswith(FAST_WEIGHTS):
            return 30 * self.recipe.head_rate
        if name.endswith(".up"):  # adapters learn best with the matrix that starts at zero going faster
            return 4 * self.recipe.encoder_rate
        pretrained = name.startswith("encoder.") and not name.startswith(("encoder.shapes", "encoder.voices"))
        return self.recipe.encoder_rate if pretrained else self.recipe.head_rate

    def run(self, gold: list[Document], extra: list[Document], report: Callable[[str], None]) -> None:
        if (self.folder / CHECKPOINT).exists():
            self._load_checkpoint()
            report(f"going on from the checkpoint at {self.seen:,} subwords")
        examples = self._examples(gold, extra)
        saved_at, saved_seen, totals = time.monotonic(), self.seen, Counter[str]()
        while self.seen < self.recipe.subwords:
            totals.update(self._step(examples))
            elapsed, done = time.monotonic() - saved_at, self.seen - saved_seen
            if elapsed > self.recipe.save_every or self.seen >= self.recipe.subwords:
                self._save()
                losses = ", ".join(f"{name} {total / done:.4f}" for name, total in totals.items())
                report(f"{self.seen:,} subwords, {done / elapsed:,.0f} a second; loss a subword: {losses}")
                saved_at, saved_seen, totals = time.monotonic(), self.seen, Counter()
        save_model(self.model, self.folder)
        (self.folder / CHECKPOINT).unlink()

    def _examples(self, gold: list[Document], extra: list[Document]) -> Iterator[tuple[Example, Random]]:
        for number, (document, spare) in zip(count(1), _draws(gold, extra, self.recipe)):
            if number <= self.drawn:
                continue
            self.drawn, random = number, Random(f"{self.recipe.seed}/{number}")
            if random.random() < INTERRUPTED and spare is not document:
                document = interrupt(document, spare, random)
            if example := make_example(document, self.model.vocabulary, self.model.config.windows, random):
                yield example, random

    def _step(self, examples: Iterator[tuple[Example, Random]]) -> dict[str, float]:
        totals, size = Counter[str](), 0
        imitation = guidance(self.seen / self.recipe.subwords, self.recipe.guided_share)
        while size < min(self.recipe.batch_subwords, self.recipe.subwords):
            example, random = next(examples)
            torch.manual_seed(random.getrandbits(32))
            losses = self.objective(example, random, imitation)
            torch.autograd.backward(sum(losses.values(), torch.zeros(())) / self.recipe.batch_subwords)
            totals.update({name: loss.item() for name, loss in losses.items()})
            size += example.subwords
        progress = (self.seen + size / 2) / self.recipe.subwords
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * max(min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP)), 0)
        nn.utils.clip_grad_norm_(self.weights.values(), 1.0, error_if_nonfinite=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.seen += size
        return dict(totals)

    def _save(self) -> None:
        tensors = {name: weight.detach() for name, weight in self.weights.items()}
        for name, weight in self.weights.items():
            tensors |= {f"{name}/{key}": value for key, value in self.optimizer.state[weight].items()}
        progress = {"format": CHECKPOINT_FORMAT, "progress": json.dumps([self.seen, self.drawn])}
        save_file(tensors, self.folder / f"{CHECKPOINT}.new", progress)
        (self.folder / f"{CHECKPOINT}.new").replace(self.folder / CHECKPOINT)
        save_model(self.model, self.folder)

    def _load_checkpoint(self) -> None:
        path = self.folder / CHECKPOINT
        try:
            with safe_open(path, "pt") as stored, torch.no_grad():
                self.seen, self.drawn = json.loads(stored.metadata()["progress"])
                for entry in stored.keys():  # noqa: SIM118
                    name, _, key = entry.partition("/")
                    weight = self.weights[name]
                    if key:
                        self.optimizer.state[weight][key] = stored.get_tensor(entry).to(weight.device, copy=True)
                    else:
                        weight.copy_(stored.get_tensor(entry))
        except (SafetensorError, LookupError, TypeError, RuntimeError) as error:
            raise InputError(f"{path} is damaged or from another model: delete it to start afresh") from error
