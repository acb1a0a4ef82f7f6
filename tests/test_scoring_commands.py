import json
from pathlib import Path

import pytest

from streamcoref.baselines import LINKERS
from streamcoref.cli import main

SAMPLES = Path(__file__).parent / "corpora"
CONLL, CONLLU = SAMPLES / "engine.conll", SAMPLES / "engine.conllu"
TEXT = "Ada met the old inventor. She didn't like his engine."
CLUSTERS = [[[0, 3], [26, 29]], [[8, 24], [42, 45]], [[42, 52]]]


@pytest.fixture
def run(capsys):
    def run(*words, fails=False):
        status = main(list(map(str, words)))
        output, run.notes = capsys.readouterr()
        assert status == int(fails), run.notes
        return run.notes if fails else output

    run.report = lambda *words: json.loads(run(*words, "--format", "json"))
    return run


@pytest.fixture
def save(tmp_path):
    def save(name, *parts):
        path = tmp_path / name
        path.write_text("".join(part if isinstance(part, str) else json.dumps(part) + "\n" for part in parts))
        return path

    return save


@pytest.fixture
def corpus(save):
    labels = {
        "clusters": {"gum": CLUSTERS, "ontonotes": CLUSTERS[:2]},
        "types": {"gum": ["person", "person", "object"]},
    }
    return save("corpus.jsonl", *({"id": split, "split": split, "text": TEXT} | labels for split in ("train", "test")))


def test_every_format_scores_against_every_other(run, save):
    spaced = {"text": "  " + TEXT, "clusters": [[[a + 2, b + 2] for a, b in cluster] for cluster in CLUSTERS]}
    e2e = {"sentences": [["Ada", "met", "the old", "inventor", "."], ["She", "didn't", "like", "his", "engine", "."]]}
    e2e["clusters"] = [[[0, 0], [5, 5]], [[2, 3], [8, 8]], [[8, 9]]]
    files = [CONLL, CONLLU, save("a.jsonl", spaced), save("b.jsonlines", e2e)]
    for key in files:
        for response in files:
            report = run.report("score", key, response)
            assert list(report) == ["mentions", "muc", "bcub", "ceafm", "ceafe", "blanc", "lea", "nec", "conll"]
            assert all(row == {"recall": 1, "precision": 1, "f1": 1} for row in report.values())


def test_singletons_and_head_matching(run, save):
    response = save("response.jsonl", {"text": TEXT, "clusters": [CLUSTERS[0], [[16, 24], [42, 45]]]})
    assert run.report("score", CONLLU, response)["mentions"]["recall"] == 3 / 5
    assert run.report("score", CONLLU, response, "--match", "head")["mentions"]["recall"] == 4 / 5
    assert run.report("score", CONLLU, response, "--match", "head", "--no-singletons")["conll"]["f1"] == 1
    assert "needs CoNLL-U" in run("score", CONLL, response, "--match", "head", fails=True)


def test_one_key_mention_matches_one_response_mention_by_head(run, save):
    response = save("response.jsonl", {"text": TEXT, "clusters": [[[16, 24]], [[12, 24], [42, 45]]]})
    report = run.report("score", CONLLU, response, "--match", "head")
    assert (report["mentions"]["precision"], report["muc"]["precision"]) == (2 / 3, 1)


def test_documents_with_one_id_pair_by_text_and_a_missing_one_counts(run, save):
    one = CONLL.read_text()
    other = one.replace("Ada", "Eve").replace("(1)", "-")
    key = save("key.conll", one, other)
    assert run.report("score", key, save("swapped.conll", other, one))["conll"]["f1"] == 1
    report = run.report("score", key, save("half.conll", other), "--per-document")
    assert [document["conll"]["f1"] for document in report["documents"]] == [0, 1]
    assert report["muc"]["recall"] == 1 / 3
    assert "missing, so scored as empty" in run.notes


def test_a_response_to_other_text_is_refused(run, save):
    shorter = "".join(line for line in CONLL.read_text().splitlines(keepends=True) if " met " not in line)
    assert "it has 12 tokens, and the key 13" in run("score", CONLL, save("short.conll", shorter), fails=True)
    entities = {"entities": [{"mentions": [{"start": 0, "end": 3, "text": "Eve"}]}]}
    assert "'Eve' and 'Ada'" in run("score", CONLL, save("other.jsonl", entities), fails=True)
    assert "no documents" in run("score", CONLL, save("empty.conll"), fails=True)


def test_a_systems_answer_is_scored_and_not_the_key_that_it_passed_on(run, save):
    mentions = [{"start": start, "end": end, "text": TEXT[start:end]} for start, end in CLUSTERS[0]]
    resolved = save("resolved.jsonl", {"clusters": CLUSTERS, "entities": [{"mentions": mentions}]})
    assert run.report("score", CONLLU, resolved)["muc"]["recall"] == 1 / 2
    e2e = save("e2e.jsonlines", {"sentences": [["a", "b"]], "clusters": [[[0, 0], [1, 1]]], "predicted_clusters": []})
    assert run.report("score", e2e, e2e)["conll"]["f1"] == 0


def test_score_takes_the_split_and_scheme_that_the_response_answers(run, save, corpus):
    response = save("response.jsonl", {"id": "test", "text": TEXT, "clusters": {"ontonotes": CLUSTERS[:2]}})
    assert run.report("score", corpus, response)["conll"]["f1"] == 1
    assert run.report("score", corpus, response, "--split", "all")["muc"]["recall"] == 1 / 2
    assert "--scheme" in run("score", corpus, corpus, fails=True)


def test_intervals_and_the_paired_test_in_both_formats(run, save, corpus):
    worse = save("worse.jsonl", *({"id": name, "text": TEXT, "clusters": CLUSTERS[:1]} for name in ("train", "test")))
    words = "score", corpus, corpus, "--scheme", "gum", "--compare", worse, "--bootstrap", "--per-document"
    muc = run.report(*words)["muc"]
    assert "train together" in run.notes
    assert (muc["interval"], muc["difference"]) == ([1, 1], pytest.approx(1 / 3))
    assert muc["p_value"] == pytest.approx(1 / 2, abs=0.02)
    assert "100.00 to 100.00     66.67      +33.33" in run(*words)


def test_evaluate_takes_the_test_split_and_the_schemes_singletons(run, corpus):
    report = run.report("evaluate", corpus, "--scheme", "gum", "--gold-mentions")
    assert "using the split test" in run.notes
    assert (report["run"]["splits"], report["run"]["documents"], report["run"]["singletons"]) == (["test"], 1, True)
    assert (report["mentions"]["f1"], report["types"]["mentions"]) == (1, 5)
    report = run.report("evaluate", corpus, "--split", "all")
    assert (report["run"]["scheme"], report["run"]["documents"], report["run"]["singletons"]) == ("ontonotes", 2, False)
    assert "types" not in report


def test_evaluate_refuses_what_it_cannot_score(run, save, corpus):
    assert "its splits are test, train" in run("evaluate", corpus, "--split", "dev", fails=True)
    assert "names no splits" in run("evaluate", CONLL, "--split", "test", fails=True)
    assert "not in 'litbank'" in run("evaluate", corpus, "--scheme", "litbank", fails=True)
    assert "has no clusters" in run("evaluate", save("plain.jsonl", {"text": TEXT}), fails=True)
    assert "needs a parse" in run("evaluate", CONLL, "--linker", "hobbs", fails=True)
    assert "overwritten" in run("evaluate", corpus, "--output", corpus, fails=True)


@pytest.mark.parametrize("name", ["out.jsonl", "out.conll", "out.conllu.gz", "out.jsonlines"])
def test_a_saved_response_scores_the_same(run, tmp_path, name):
    evaluated = run.report("evaluate", CONLLU, "--scheme", "gum", "--output", tmp_path / name)
    assert run.report("score", CONLLU, tmp_path / name)["conll"] == evaluated["conll"]
    assert evaluated["conll"]["f1"] > 0


@pytest.mark.parametrize("output_format", ["json", "conll", "conllu"])
def test_the_output_of_resolve_scores_as_evaluate_does(run, save, output_format):
    output = run("resolve", CONLL, "--scheme", "gum", "--singletons", "--format", output_format)
    scored = run.report("score", CONLL, save("response", output))
    assert scored["conll"] == run.report("evaluate", CONLL, "--scheme", "gum")["conll"]


@pytest.mark.parametrize("linker", LINKERS)
def test_every_linker_links_the_gold_mentions(run, save, linker):
    empty = "# newdoc id = empty\n\n"
    key = save("key.conllu", CONLLU.read_text().replace("She", "Ada").replace("= John", "= Mary"), empty)
    report = run.report("evaluate", key, "--scheme", "gum", "--gold-mentions", "--linker", linker)
    assert report["mentions"]["f1"] == 1
    assert report["muc"]["recall"] > 0
