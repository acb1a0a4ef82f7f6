"""The system of Sahlani et al. 2020, its ablations and `fa`, with gold mentions: python bench/persian.py DATA

DATA holds mehr.jsonl.gz. Each ablation is trained anew on the train split. `--only model` gives the last row alone.
With --tune, the thresholds are swept on the dev split instead.
"""

import argparse
from pathlib import Path

import torch
from common import hardware, print_table
from scipy.special import expit, logit

import streamcoref
from streamcoref.baselines import SAHLANI, pairs, respond
from streamcoref.baselines.sahlani import linking, training
from streamcoref.baselines.sahlani.features import EMBEDDING, make_pairs
from streamcoref.corpora import read_corpus
from streamcoref.metrics import count_document, summarise

SCHEME = "persian"
PAPER_METRICS = "muc", "bcub", "ceafe", "ceafm"
ANTECEDENT_LINKERS = {"closest-first": (pairs.closest_first, 0.0), "best-first": (pairs.best_first, -0.25)}  # logits
VARIANTS = {
    "without distance": {"without": ["distance"]},
    "without word embeddings": {"without": [EMBEDDING]},
    "without aliases and sentence embeddings": {"without": ["alias", "sentence embedding"]},
    "without mention type": {"without": ["mention type"]},
    "without gender": {"without": ["gender"]},
    "without string matching": {"without": ["string matching"]},
    "without number": {"without": ["number"]},
}
EVERY_PAIR = {"reach": 1_000_000}


def scored(keys, responses):
    """F1 by each of the paper's metrics, their mean, and CoNLL F1."""
    counts = (count_document(*both, scheme=SCHEME, singletons=False) for both in zip(keys, responses, strict=True))
    scores = summarise(counts)
    four = [scores[name].f1 for name in PAPER_METRICS]
    return [f"{100 * f1:.1f}" for f1 in (*four, sum(four) / 4, scores["conll"].f1)]


class System:
    """A variant, trained and ready to link the keys' mentions."""

    def __init__(self, examples, keys, **variant):
        self.network, self.keys = training.train(examples, **variant), keys
        self.examples = [training.example(key, SCHEME) for key in keys]
        self.pairs = [make_pairs(each.reading, self.network.aliases, **variant) for each in self.examples]

    def _scored(self, answers):
        responses = (
            key.relabelled(SCHEME, [[each.spans[number] for number in group] for group in groups])
            for key, each, groups in zip(self.keys, self.examples, answers, strict=True)
        )
        return scored(self.keys, responses)

    def clustered(self, threshold=linking.THRESHOLD):
        return self._scored(linking.cluster(self.network, each, threshold) for each in self.pairs)

    def chained(self, linker, threshold):
        scores = (linking.pair_scores(self.network, each) for each in self.pairs)
        return self._scored(pairs.chains(linker(*each, threshold)) for each in scores)


def read(args, split):
    return list(read_corpus(args.data / "mehr.jsonl.gz", split=split))


def training_examples(args):
    return [training.example(document, SCHEME) for document in read(args, "train")]


def rows(args):
    keys = read(args, args.split)
    if args.only != "model":
        examples = training_examples(args)
        whole = System(examples, keys)
        yield f"`{SAHLANI}`", *whole.clustered()
        for name, variant in VARIANTS.items():
            yield name, *System(examples, keys, **variant).clustered()
        for name, linker in ANTECEDENT_LINKERS.items():
            yield f"{name} in place of clustering", *whole.chained(*linker)
        yield "with pairs at any distance (not in the paper)", *System(examples, keys, **EVERY_PAIR).clustered()
    if args.only != SAHLANI:
        resolver = streamcoref.load(args.model, scheme=SCHEME, device="cpu", threads=args.threads)
        yield f"`{args.model}`", *scored(keys, respond(resolver, keys, gold_mentions=True))


def tune(args):
    system, steps = System(training_examples(args), read(args, "dev")), [step / 4 for step in range(-6, 7)]
    columns = ["logit added to the threshold", "clustering", *ANTECEDENT_LINKERS]

    def row(step):
        chained = (system.chained(linker, threshold + step) for linker, threshold in ANTECEDENT_LINKERS.values())
        return str(step), system.clustered(expit(logit(linking.THRESHOLD) + step))[-1], *(f1[-1] for f1 in chained)

    print_table(columns, map(row, steps))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", default="fa")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", choices=[SAHLANI, "model"])
    parser.add_argument("--tune", action="store_true")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    if args.tune:
        tune(args)
    else:
        print(hardware())
        print_table(["system", "MUC", "B³", "CEAF-e", "CEAF-m", "mean of the four", "CoNLL"], rows(args))


if __name__ == "__main__":
    main()
