"""Precision and coverage of rewriting against gold clusters: python bench/rewrite.py DATA [--split test]

A substitution is right when the gold cluster of the pronoun holds the mention that the name was taken from, or a
mention spelled like the name. Coverage is the share of gold third-person pronouns, among those whose entity has a
mention that is no pronoun, that get a right substitution.
"""

import argparse
from bisect import bisect_right
from collections import Counter
from pathlib import Path

import streamcoref
from streamcoref.corpora import read_corpus
from streamcoref.output.english import POSSESSIVE_ENDING, SPEAKER_PRONOUNS, THIRD_PERSON
from streamcoref.output.rewrite import name_source
from streamcoref.results import DEFAULT_REWRITE_CONFIDENCE

CORPORA = {"gum": "GUM", "litbank": "LitBank"}
THRESHOLDS = sorted({0.0, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, DEFAULT_REWRITE_CONFIDENCE})


def spelling(text):
    return " ".join(POSSESSIVE_ENDING.sub("", text).lower().split())


def names_by_segment(result):
    """For each segment, each of its entities' name and the mention that the name is from."""
    known = {}
    for update in result.updates:
        for entity in update.entities:
            if known.get(entity.id, (None,))[0] != entity.name:
                known[entity.id] = entity.name, name_source(entity)
        yield {entity.id: known[entity.id] for entity in update.entities}


def nearest_span(mention, spans):
    """The gold span that overlaps `mention` most, since the schemes disagree on where a mention ends."""

    def overlap(span):
        return (min(span[1], mention.end) - max(span[0], mention.start)) / (
            max(span[1], mention.end) - min(span[0], mention.start)
        )

    return max((span for span in spans if span[0] < mention.end and mention.start < span[1]), key=overlap, default=None)


def judge(document, scheme, result, threshold):
    """Yields each substitution with whether it is right."""
    cluster_of = {span: cluster for cluster in document.clusters[scheme] for span in cluster}
    pronoun_at = {span[0]: span for span in cluster_of if document.text[slice(*span)].lower() in THIRD_PERSON}
    names, starts = list(names_by_segment(result)), [update.start for update in result.updates]
    for edit in result.rewrite(min_confidence=threshold).edits:
        if edit.start not in pronoun_at:
            if scheme != "litbank":  # which leaves things unlabelled
                yield edit, False
            continue
        cluster = cluster_of[pronoun_at[edit.start]]
        name, source = names[bisect_right(starts, edit.start) - 1][edit.entity]
        spelled = any(spelling(document.text[start:end]) == spelling(name) for start, end in cluster)
        yield edit, spelled or (source is not None and nearest_span(source, cluster_of) in cluster)


def replaceable(document, scheme):
    count = 0
    for cluster in document.clusters[scheme]:
        words = [document.text[start:end].lower() for start, end in cluster]
        if any(word not in THIRD_PERSON | SPEAKER_PRONOUNS and not word.endswith(("self", "selves")) for word in words):
            count += sum(word in THIRD_PERSON for word in words)
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with gum.jsonl.gz and litbank.jsonl.gz")
    parser.add_argument("--split", default="dev")
    parser.add_argument("--model", default="en")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    resolver = streamcoref.load(args.model, threads=args.threads)
    right, made, possible = Counter(), Counter(), Counter()
    for corpus in CORPORA:
        documents = list(read_corpus(args.data / f"{corpus}.jsonl.gz", split=args.split))
        for document, result in zip(documents, resolver.resolve_many(doc.text for doc in documents), strict=True):
            for column in corpus, "both":
                possible[column] += replaceable(document, corpus)
            for threshold in THRESHOLDS:
                verdicts = [verdict for _, verdict in judge(document, corpus, result, threshold)]
                for column in corpus, "both":
                    right[column, threshold] += sum(verdicts)
                    made[column, threshold] += len(verdicts)
    columns = CORPORA | {"both": "both"}
    print(f"{resolver.model_id}, {args.split} split, {possible['both']:,} pronouns\n")
    print("| confidence |", *(f"{title}: precision | coverage |" for title in columns.values()))
    print("|---" * (1 + 2 * len(columns)) + "|")
    for threshold in THRESHOLDS:
        totals = [(key, total) for key in columns for total in (made[key, threshold], possible[key])]
        cells = (f"{right[key, threshold] / max(total, 1):.1%} |" for key, total in totals)
        print(f"| {threshold}{' (default)' * (threshold == DEFAULT_REWRITE_CONFIDENCE)} |", *cells)


if __name__ == "__main__":
    main()
