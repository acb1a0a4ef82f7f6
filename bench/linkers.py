"""Each linker's F1, speed and memory beside the entity memory's: python bench/linkers.py DATA

DATA holds gum.jsonl.gz, litbank.jsonl.gz and original/gum.tar.xz, whose CoNLL-U files give GUM's parses. Each cell
comes from a run of `streamcoref evaluate` on the test split, in a process of its own. With --tune, the thresholds of
streamcoref/baselines/pairs.py are swept on the dev splits instead.
"""

import argparse
import tarfile
import tempfile
from pathlib import Path

from common import hardware, print_table
from scoring import run_measured

from streamcoref.baselines import LINKERS, MEMORY, NEED_PARSE, SAHLANI, pairs
from streamcoref.corpora import read_corpus
from streamcoref.metrics import conll_f1


def parsed_gum(data, folder, split):
    """Unpacks the split's CoNLL-U files, which hold the same texts and clusters as the JSON Lines file."""
    wanted = {f"{document.id}.conllu" for document in read_corpus(data / "gum.jsonl.gz", split=split)}
    with tarfile.open(data / "original" / "gum.tar.xz") as archive:
        for member in archive:
            path = Path(member.name)
            if path.name in wanted and path.parent.name == "gum":
                Path(folder, path.name).write_bytes(archive.extractfile(member).read())
    return folder


def cells(corpus, linker, threads):
    command = ["evaluate", *corpus, "--linker", linker, "--device", "cpu", "--threads", str(threads)]
    detected, _, peak = run_measured(*command)
    gold = run_measured(*command, "--gold-mentions")[0]
    f1 = [f"{100 * report['conll']['f1']:.1f}" for report in (detected, gold)]
    return [*f1, f"{detected['run']['words_per_second']:,}", f"{peak:.0f}"]


def rows(args, folder):
    gum = [parsed_gum(args.data, folder, args.split), "--scheme", "gum"]
    litbank = [args.data / "litbank.jsonl.gz", "--split", args.split]
    for linker in args.linkers:
        on_litbank = ["no parse", "", "", ""] if linker in NEED_PARSE else cells(litbank, linker, args.threads)
        yield f"`{linker}`", *cells(gum, linker, args.threads), *on_litbank


def table(args):
    print(hardware())
    costs = "gold mentions", "words/s", "peak MiB"
    with tempfile.TemporaryDirectory() as folder:
        print_table(["linker", "GUM F1", *costs, "LitBank F1", *costs], rows(args, folder))


def tune(args):
    import streamcoref

    corpora = []
    for scheme in ("gum", "litbank"):
        resolver = streamcoref.load(scheme=scheme, device="cpu", threads=args.threads)
        corpora.append([])
        for key in read_corpus(args.data / f"{scheme}.jsonl.gz", split="dev"):
            found = resolver.read_mentions(key.text, speakers=key.speakers)
            corpora[-1].append((key.clusters[scheme], [mention[:2] for mention in found.mentions], found.pair_scores()))

    def f1(linker, threshold, corpus):
        answers = (
            (key, [[spans[number] for number in group] for group in pairs.chains(linker(*scores, threshold))])
            for key, spans, scores in corpus
        )
        return conll_f1(answers, singletons=True)

    for linker in (pairs.closest_first, pairs.best_first, pairs.ranking):
        means = {step / 2: sum(f1(linker, step / 2, corpus) for corpus in corpora) / 2 for step in range(-12, 17)}
        best = max(means, key=means.get)
        print(f"{linker.__name__}: threshold {best} gives a mean dev F1 of {100 * means[best]:.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--threads", type=int, default=2)
    english = [linker for linker in (MEMORY, *LINKERS) if linker != SAHLANI]
    parser.add_argument("--linkers", nargs="+", default=english, choices=english)
    parser.add_argument("--tune", action="store_true")
    args = parser.parse_args()
    (tune if args.tune else table)(args)


if __name__ == "__main__":
    main()
