import json
import random
from itertools import chain, combinations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from streamcoref import InputError
from streamcoref.corpora import Document, read_corpus
from streamcoref.metrics import bootstrap, conll_f1, count, count_document, paired_test, score, summarise
from streamcoref.metrics.scores import ROWS


def random_clusters(chance, mentions, entities):
    clusters = [set() for _ in range(entities)]
    for mention in range(mentions):
        if chance.random() < 0.85:
            chance.choice(clusters).add(mention)
    return [cluster for cluster in clusters if cluster]


def best_total(key, response, similarity):
    table = np.array([[similarity(k, r) for r in response] for k in key]).reshape(len(key), len(response))
    return table[linear_sum_assignment(table, maximize=True)].sum()


def links(clusters):
    return {frozenset(pair) for cluster in clusters for pair in combinations(cluster, 2)}


def non_links(clusters):
    return links([list(chain(*clusters))]) - links(clusters)


def recalls_by_definition(key, response):
    mentions, found = set(chain(*key)), set(chain(*response))

    def parts(entity):
        return sum(bool(entity & other) for other in response) + len(entity - found)

    def resolved(entity):
        return len(links([entity]) & links(response)) / len(links([entity])) if len(entity) > 1 else entity in response

    return {
        "mentions": (len(mentions & found), len(mentions)),
        "muc": (sum(len(k) - parts(k) for k in key), sum(len(k) - 1 for k in key)),
        "bcub": (sum(len(k & r) ** 2 / len(k) for k in key for r in response), len(mentions)),
        "ceafm": (best_total(key, response, lambda k, r: len(k & r)), len(mentions)),
        "ceafe": (best_total(key, response, lambda k, r: 2 * len(k & r) / (len(k) + len(r))), len(key)),
        "lea": (sum(len(k) * resolved(k) for k in key), len(mentions)),
        "coreference_links": (len(links(key) & links(response)), len(links(key))),
        "non_coreference_links": (len(non_links(key) & non_links(response)), len(non_links(key))),
    }


def test_counts_equal_the_definitions_on_random_partitions():
    chance = random.Random(0)
    for _ in range(300):
        size = chance.randrange(40)
        key, response = (random_clusters(chance, size, chance.randint(1, 15)) for _ in range(2))
        recalls, precisions = recalls_by_definition(key, response), recalls_by_definition(response, key)
        counts = dict(zip(ROWS, count(key, response).tolist(), strict=True))
        for name in recalls:
            assert counts[name] == pytest.approx([*recalls[name], *precisions[name]]), (name, key, response)


def test_alignment_over_several_batches_is_the_sum_of_its_parts():
    chance = random.Random(1)
    parts = [[random_clusters(chance, 30, 6) for _ in range(2)] for _ in range(400)]
    whole = [[[(n, m) for m in entity] for n, part in enumerate(parts) for entity in part[side]] for side in (0, 1)]
    rows = [ROWS.index("ceafm"), ROWS.index("ceafe")]
    assert count(*whole)[rows] == pytest.approx(sum(count(*part) for part in parts)[rows])


def test_the_worked_example_of_pradhan_et_al():
    scores = score(["abc", "defg"], ["ab", "cd", "fghi"])
    expected = {
        "muc": (0.40, 0.40),
        "bcub": (0.42, 0.50),
        "ceafm": (0.57, 0.50),
        "ceafe": (0.65, 0.43),
        "lea": (0.24, 0.33),
        "blanc": (0.44, 0.325),
    }
    for name, figures in expected.items():
        assert scores[name][:2] == pytest.approx(figures, abs=0.005), name
    assert scores["conll"].f1 == pytest.approx((0.4 + 5 / 11 + 0.52) / 3)


def test_the_reference_scorers_cases(shared):
    folder = shared / "data" / "scorer-cases"
    cases = json.loads((folder / "expected.json").read_text())
    assert len(cases) == 35
    for case, expected in cases.items():
        (key,), (response,) = read_corpus(folder / f"{case[:4]}.key"), read_corpus(folder / f"{case}.response")
        counts, blanc = count_document(key, response), expected.pop("blanc")
        expected |= {"coreference_links": blanc["coref_links"], "non_coreference_links": blanc["non_coref_links"]}
        for name, row in expected.items():
            assert counts[ROWS.index(name)] == pytest.approx(row["recall"] + row["precision"]), (case, name)
        ours = summarise([counts])["blanc"]
        assert ours[:2] == pytest.approx((blanc["recall"][0], blanc["precision"][0])), case
        assert ours.f1 == pytest.approx(blanc["f1"], abs=1.01e-4), case  # the scorer truncates


def test_a_response_that_repeats_many_mentions_is_refused():
    key, eleven, twelve = (Document("a", "Ada", {"gum": [[(0, 3)]] * times}) for times in (1, 11, 12))
    assert summarise([count_document(key, eleven)])["bcub"] == (1, 1, 1)
    with pytest.raises(InputError, match="repeats 11 mentions"):
        count_document(key, twelve)


@pytest.mark.parametrize("clusters", [["a", "b", "c"], ["abc"], ["ab", "c"]])
def test_blanc_uses_only_the_kinds_of_link_that_the_key_has(clusters):
    assert score(clusters, clusters)["blanc"] == (1, 1, 1)


def test_nothing_scores_zero():
    for key, response in [([], []), (["ab"], []), ([], ["ab"])]:
        assert set(score(key, response).values()) == {(0, 0, 0)}


def test_a_repeated_mention_stays_with_its_first_entity():
    assert score(["ab", "cd"], ["aab", "bcd", "a"])["conll"] == (1, 1, 1)


def test_singletons_leave_both_sides():
    pairs = [(["ab", "c"], ["ab", "d"])]
    assert conll_f1(pairs, singletons=False) == 1
    assert conll_f1(pairs, singletons=True) == pytest.approx((1 + 2 / 3 + 1 / 2) / 3)


def test_a_corpus_adds_up_counts_and_not_scores():
    assert summarise([count(["abcd"], ["abcd"]), count(["ab"], [])])["muc"].recall == 3 / 4


def test_nec_credits_only_entities_that_hold_the_name():
    key, names = ["Jabc", "Rde", "xy"], {"J": "John Doe", "R": "Richard Roe"}
    assert score(key, ["Jab", "Rde"], names=names)["nec"] == pytest.approx((7 / 8, 1, (6 / 7 + 1) / 2))
    assert score(key, ["abc", "de", "xy"], names=names)["nec"] == (0, 0, 0)
    assert "nec" not in score(key, key)


def test_bootstrap_brackets_the_score_and_narrows_with_more_documents():
    documents = [count(["abcd"], [response]) for response in ("ab", "abc", "abcd", "a")] * 3
    (low, high), (closer_low, closer_high) = (bootstrap(documents * n, samples=1000)["muc"] for n in (1, 10))
    assert low < closer_low < summarise(documents)["muc"].f1 < closer_high < high
    assert bootstrap(documents, samples=1000)["muc"] == (low, high)


def test_the_paired_test_gives_the_exact_chance_of_a_clean_sweep():
    good, bad = [count(["abc"], ["abc"])] * 5, [count(["abc"], ["ab"])] * 5
    difference, p_value = paired_test(good, bad)["muc"]
    assert difference == pytest.approx(1 / 3)
    assert p_value == pytest.approx(2 / 2**5, abs=0.01)
    assert paired_test(good, good)["conll"] == (0, 1)
    with pytest.raises(InputError, match="two documents"):
        paired_test(good[:1], bad[:1])
