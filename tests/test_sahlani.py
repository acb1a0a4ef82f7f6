import json
import re

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from streamcoref import InputError, ModelError
from streamcoref.baselines.phrases import FEMALE, MALE, PLURAL, SINGULAR
from streamcoref.baselines.sahlani import features, linking, training
from streamcoref.baselines.sahlani.network import FILE, Network, load_network
from streamcoref.baselines.sahlani.persian import describe
from streamcoref.baselines.sahlani.reading import read
from streamcoref.cli import main
from streamcoref.corpora import Document, write_jsonl
from streamcoref.text.aliases import Aliases

NEWS = (
    "[علی کریمی|1] دیروز به [شهرستان کاشان|2] رفت. [وی|1] گفت: [این شهرستان|2] آب کافی ندارد. "
    "[کریمی|1] افزود: [کارخانه‌های کوچک|3] بسته شدند و [کارخانه‌های کوچک|3] وام می‌خواهند."
)
ENTITIES = [[0, 2, 4], [1, 3], [5, 6]]


def labelled(marked, scheme="persian"):
    """The document and its spans, from mentions written as `[text|entity]`."""
    text, spans, clusters = "", [], {}
    for plain, mention, entity in re.findall(r"([^[]*)(?:\[(.*?)\|(\d)\])?", marked):
        text += plain + mention
        if mention:
            spans.append((len(text) - len(mention), len(text)))
            clusters.setdefault(entity, []).append(spans[-1])
    return Document("news", text, {scheme: list(clusters.values())}), spans


def pairs_of(marked, known=(), **options):
    return features.make_pairs(read(*labelled(marked)), known, **options)


def saved(path, *documents):
    with path.open("w", encoding="utf-8") as file:
        write_jsonl(documents, file)
    return str(path)


@pytest.fixture(scope="module")
def shipped():
    return load_network()


@pytest.mark.parametrize(
    ("text", "head", "type", "number", "gender"),
    [
        ("آن‌ها", "آنها", "they", PLURAL, None),
        ("خانم دکتر رستمی", "رستمی", "name", SINGULAR, FEMALE),
        ("حسن نوری", "حسن", "name", SINGULAR, MALE),
        ("این دو تیم", "تیم", "organization", PLURAL, None),
        ("شهر های ساحلی", "شهرهای", "place", PLURAL, None),
        ("رئیس بانک", "رییس", "role", SINGULAR, None),
    ],
)
def test_what_the_word_lists_tell(text, head, type, number, gender):
    assert describe(text)[2:6] == (head, type, number, gender)


def test_the_shipped_weights_link_names_pronouns_and_descriptions(shipped):
    assert linking.link(shipped, *labelled(NEWS), None) == ENTITIES


@pytest.mark.parametrize(("marked", "entities"), [("", []), ("باران آمد.", []), ("[مریم|1] آمد.", [[0]])])
def test_a_document_with_no_pair(shipped, marked, entities):
    assert linking.link(shipped, *labelled(marked), None) == entities


def test_spelling_changes_no_feature():
    retyped = NEWS.replace("ی", "ي").replace("ک", "ك").replace("\u200c", " ")
    assert torch.equal(pairs_of(retyped).features, pairs_of(NEWS).features)


def test_pairs_reach_three_sentences():
    pairs = pairs_of("[ایران|1] برد. " * 5)
    assert len(pairs.later) == 9
    assert pairs.earlier[pairs.later == 4].tolist() == [1, 2, 3]


def test_too_many_pairs_are_refused():
    with pytest.raises(InputError, match="news: 500,500 pairs"):
        pairs_of("[ما|1] و " * 1001)


def test_speech_belongs_to_its_sentences_subject():
    assert read(*labelled(NEWS)).speaker.tolist() == [-1, -1, -1, 2, -1, 4, 4]


def test_the_users_aliases_come_before_the_learned_ones():
    def aliased(known, table):
        pairs = pairs_of("[آقای نیما یوشیج|1] همان [علی اسفندیاری|1] است.", known, aliases=table and Aliases(table))
        return pairs.features[0, -1].item()

    learned = {features.alias_key(describe("علی اسفندیاری"), describe("نیما یوشیج"))}
    assert (aliased((), None), aliased(learned, None)) == (0, 1)
    assert aliased((), {"1": ["نیما یوشیج", "علی اسفندیاری"]}) == 1
    assert aliased(learned, {"1": "نیما یوشیج", "2": "علی اسفندیاری"}) == 0


def test_one_pair_can_keep_two_clusters_apart():
    """The first unit speaks for a merge and the second against, and pooling carries both to the clusters."""

    class Given(Network):
        def forward(self, pairs, rows):
            return pairs.features[rows]

    network = Given(1, frozenset())
    network.cluster = torch.nn.Linear(2, 1, bias=False)
    network.cluster.weight.data, network.cluster.bias = torch.tensor([[1.0, -1.0]]), torch.nn.Parameter(torch.zeros(1))
    network.requires_grad_(False)

    def clustered(*hidden):
        pairs = features.Pairs(np.array([0, 0, 1]), np.array([1, 2, 2]), torch.tensor(hidden), torch.zeros(3, 0))
        return linking.cluster(network, pairs)

    assert clustered([5.0, 0], [0, 0], [3, 0]) == [[0, 1, 2]]
    assert clustered([5.0, 0], [0, 2], [3, 0]) == [[0, 1], [2]]
    assert clustered([1.3, 0], [0, 0], [1.5, 0]) == [[0], [1, 2]] != clustered([1.3, 0], [0, 0], [1.3, 0])


def test_training_learns_its_corpus_and_ignores_what_it_never_saw():
    network = training.train([training.example(labelled(marked)[0]) for marked in (NEWS, "باران آمد.")])
    assert linking.link(network, *labelled(NEWS), None) == ENTITIES
    in_paragraphs = NEWS.replace(". ", ".\n\n")
    assert not torch.equal(pairs_of(in_paragraphs).features, pairs_of(NEWS).features)
    assert np.array_equal(*(linking.pair_scores(network, pairs_of(text))[0] for text in (NEWS, in_paragraphs)))


def test_train_and_evaluate_in_any_language(tmp_path, capsys):
    document, _ = labelled("[Ada|1] met [Tom|2]. [She|1] liked [him|2].", "gum")
    corpus, folder = saved(tmp_path / "corpus.jsonl", document), str(tmp_path / "linker")
    train = ["train", corpus, "--linker", "sahlani", "--output", folder]
    assert main(train) == 0
    evaluate = ["evaluate", corpus, "--linker-model", folder, "--format", "json"]
    assert main([*evaluate, "--linker", "sahlani", "--gold-mentions"]) == 0
    assert json.loads(capsys.readouterr().out)["conll"]["f1"] == 1
    for command, cause in [
        (train, "holds a finished linker"),
        ([*train, "--encoder", "bert"], "--encoder does not apply"),
        (evaluate, "needs --linker sahlani"),
    ]:
        assert main(command) == 1
        assert cause in capsys.readouterr().err


def test_evaluate_needs_no_other_option(tmp_path, capsys):
    corpus = saved(tmp_path / "corpus.jsonl", labelled(NEWS)[0])
    assert main(["evaluate", corpus, "--linker", "sahlani", "--gold-mentions", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["conll"]["f1"] == 1


def test_weights_that_cannot_be_read(tmp_path):
    with pytest.raises(ModelError, match="give a folder that"):
        load_network(tmp_path)
    (tmp_path / FILE).write_text("not weights")
    with pytest.raises(ModelError, match="cannot load"):
        load_network(tmp_path)
    save_file({"used": torch.ones(1)}, tmp_path / FILE, {"streamcoref_sahlani_format": "2"})
    with pytest.raises(ModelError, match="has format 2"):
        load_network(tmp_path)
