"""Training, on a tiny encoder and on the shipped model."""

import json
from random import Random

import pytest
import torch
from texts import spans_of, story
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel

import streamcoref
from streamcoref.cli import main
from streamcoref.corpora import Document, read_corpus, write_conll, write_conllu, write_e2e, write_jsonl
from streamcoref.model.adapters import AdaptedLinear
from streamcoref.model.encoder import attend
from streamcoref.model.folder import SHIPPED, load_model
from streamcoref.model.layers import Dropout
from streamcoref.training import loop
from streamcoref.training.labels import UNKNOWN, trait_labels
from streamcoref.training.start import from_encoder, take_over_heads

TEXT = "Ada met Charles. She liked his engine."
# Wrong on purpose, so that only training can give this answer.
CROSSED = [spans_of(TEXT, "Ada", "his"), spans_of(TEXT, "Charles", "She")]
DOCUMENT = Document("crossed", TEXT, {"ontonotes": CROSSED}, language="en")


def make_encoder(folder, kind="bert", width=32):
    torch.manual_seed(0)
    sizes = {"hidden_size": width, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    encoder = AutoModel.from_config(AutoConfig.for_model(kind, vocab_size=30522, initializer_range=0.2, **sizes))
    encoder.save_pretrained(folder)
    Tokenizer.from_file(str(SHIPPED / "en" / "tokenizer.json")).save(str(folder / "tokenizer.json"))
    return encoder.eval()


def write(path, documents, writer=write_jsonl):
    with open(path, "w", encoding="utf-8") as file:
        writer(documents, file)
    return path


def train(*arguments):
    return main(["train", "--batch-subwords", "1", "--device", "cpu", *map(str, arguments)])


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path / "corpus.jsonl", [DOCUMENT])


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    make_encoder(folder := tmp_path_factory.mktemp("encoder"))
    return folder


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_the_encoder_computes_what_transformers_does(tmp_path, kind):
    theirs = make_encoder(tmp_path, kind)
    ours = from_encoder(str(tmp_path), 0, "tiny", [DOCUMENT], 0).network.encoder.eval()
    ours.exact = True
    ids, padding = torch.randint(1000, 2000, (2, 12)), torch.arange(12) >= torch.tensor([[12], [7]])
    expected = theirs(ids, attention_mask=~padding).last_hidden_state
    assert torch.allclose(ours(ids, torch.zeros_like(ids), padding)[~padding], expected[~padding], atol=1e-4)


@pytest.mark.parametrize("rank", [0, 4])
def test_training_from_an_encoder_learns_the_corpus(tmp_path, corpus, encoder, rank):
    output = tmp_path / "tiny"
    rates = "--encoder-rate", 1e-3, "--head-rate", 3e-3
    assert (
        train(corpus, "--encoder", encoder, "--adapter-rank", rank, "--output", output, "--subwords", 900, *rates) == 0
    )
    resolver = streamcoref.load(output)
    assert resolver.resolve(TEXT).clusters() == CROSSED
    assert resolver.model_id.startswith("tiny@") and resolver.schemes == ("ontonotes",)
    assert (output / "tokenizer.json").exists() == (rank == 0)


def gradients(output, inputs):
    return torch.autograd.grad(output.float().square().sum(), inputs)


def test_adapters_have_the_gradients_of_their_formula():
    torch.manual_seed(0)
    layer, inputs = AdaptedLinear(6, 5, rank=2), torch.randn(2, 3, 6, requires_grad=True)
    torch.nn.init.normal_(layer.up)
    plain = inputs @ (layer.weight + layer.up @ layer.down).t() + layer.bias
    trained = inputs, layer.up, layer.down, layer.bias
    torch.testing.assert_close(gradients(layer(inputs), trained), gradients(plain, trained))


def test_fast_attention_has_the_gradients_of_the_exact_one():
    torch.manual_seed(0)
    projected = torch.randn(3, 2, 2, 16, 8, requires_grad=True)
    fast, exact = (gradients(attend(projected, None, exact), projected) for exact in (False, True))
    torch.testing.assert_close(fast, exact, atol=0.1, rtol=0.05)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.25)(torch.ones(7, 7001))
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)


def test_an_encoder_as_wide_takes_the_heads_and_learns_from_their_vectors(tmp_path, capsys):
    make_encoder(wide := tmp_path / "wide", width=384)
    document = Document("d", TEXT, {"litbank": CROSSED, "mine": CROSSED}, language="en")
    fresh, trained = from_encoder(str(wide), 2, "m", [document], 0), load_model("en")
    assert take_over_heads(fresh, trained)
    # Starts, then ends: litbank's rows, and the default scheme's for the new ones.
    assert torch.equal(
        fresh.network.detector.boundary.weight, trained.network.detector.boundary.weight[[2, 0, 0, 0, 5, 3, 3, 3]]
    )

    corpus = write(tmp_path / "c.jsonl", [document])
    assert train(corpus, "--encoder", wide, "--output", tmp_path / "m", "--subwords", 20) == 0
    assert "imitation" in capsys.readouterr().err


def test_a_guide_must_be_as_wide(tmp_path, corpus, encoder, capsys):
    assert train(corpus, "--guide", "en-accurate", "--output", tmp_path / "m", "--subwords", 20) == 0
    assert "imitation" in capsys.readouterr().err
    assert train(corpus, "--guide", "en", "--encoder", encoder, "--output", tmp_path / "narrow") == 1
    assert "another width" in capsys.readouterr().err


def test_adapters_refuse_another_encoder(tmp_path, corpus):
    make_encoder(base := tmp_path / "base")
    assert train(corpus, "--encoder", base, "--adapter-rank", 2, "--output", tmp_path / "m", "--subwords", 1) == 0
    make_encoder(base, "roberta")
    with pytest.raises(streamcoref.ModelError, match="not the one that it was trained on"):
        streamcoref.load(tmp_path / "m")


def test_fine_tuning_changes_the_shipped_model(tmp_path, corpus):
    assert train(corpus, "--output", tmp_path / "tuned", "--subwords", 200, "--encoder-rate", 1e-4) == 0
    assert streamcoref.load(tmp_path / "tuned").resolve(TEXT).clusters() == CROSSED


def test_an_interrupted_run_ends_as_an_unbroken_one(tmp_path, encoder, monkeypatch, capsys):
    other = Document("b", "Ben left. He was late.", {"ontonotes": [[(0, 3), (10, 12)]]}, language="en")
    corpus = write(tmp_path / "two.jsonl", [DOCUMENT, other])
    options = corpus, "--encoder", encoder, "--adapter-rank", 2, "--name", "m", "--subwords", 60, "--save-every", 0
    assert train(*options, "--output", tmp_path / "whole") == 0
    step = loop.Trainer._step

    def interrupted(trainer, examples):
        if trainer.seen > 25:
            raise KeyboardInterrupt
        return step(trainer, examples)

    with monkeypatch.context() as patch:
        patch.setattr(loop.Trainer, "_step", interrupted)
        assert train(*options, "--output", tmp_path / "broken") == 130
    assert train(*options, "--output", tmp_path / "broken") == 0
    assert "going on from the checkpoint" in capsys.readouterr().err
    assert streamcoref.load(tmp_path / "broken").model_id == streamcoref.load(tmp_path / "whole").model_id


def test_a_teacher_labels_raw_text(tmp_path, encoder):
    (tmp_path / "raw.txt").write_text(text := story(Random(0), 250))
    arguments = "--raw", tmp_path / "raw.txt", "--scheme", "litbank", "--encoder", encoder, "--subwords", 1
    assert train(*arguments, "--output", tmp_path / "student") == 0
    excerpts = list(read_corpus(tmp_path / "student" / "silver.jsonl.gz"))
    assert len(excerpts) == 2 and "".join(excerpt.text for excerpt in excerpts) == text
    assert all(excerpt.clusters["litbank"] for excerpt in excerpts)
    assert streamcoref.load(tmp_path / "student").schemes == ("litbank",)


@pytest.mark.parametrize(
    ("name", "writer"), [("c.conll", write_conll), ("c.conllu", write_conllu), ("c.jsonlines", write_e2e)]
)
def test_every_corpus_format_trains(tmp_path, encoder, name, writer):
    corpus = write(tmp_path / name, [DOCUMENT], writer)
    assert train(corpus, "--encoder", encoder, "--scheme", "mine", "--output", tmp_path / "m", "--subwords", 1) == 0
    assert list(json.loads((tmp_path / "m" / "config.json").read_text())["thresholds"]) == ["mine"]


def test_refusals(tmp_path, corpus, capsys):
    held_out = write(tmp_path / "test.jsonl", [Document("t", TEXT, {"gum": CROSSED}, split="test")])
    unknown = write(tmp_path / "other.jsonl", [Document("o", TEXT, {"mine": CROSSED})])
    for arguments, cause in [
        ((held_out, "--output", tmp_path / "m"), "nothing to train on"),
        ((unknown, "--output", tmp_path / "m"), "no scheme 'mine'"),
        ((corpus, "--output", SHIPPED / "en"), "holds a finished model"),
        ((corpus, "--output", tmp_path / "m", "--encoder", "nowhere"), "unknown encoder"),
    ]:
        assert train(*arguments) == 1
        assert cause in capsys.readouterr().err


def test_files_named_for_other_splits_are_held_out(tmp_path, encoder, capsys):
    files = [write(tmp_path / f"{name}.jsonl", [DOCUMENT]) for name in ("train", "validation", "test")]
    assert train(*files, "--encoder", encoder, "--output", tmp_path / "m", "--subwords", 1) == 0
    assert capsys.readouterr().err.count("0 labelled documents, and 1 held out") == 2


def test_names_and_genders_are_labelled_by_spelling_and_pronouns():
    text = "Rain fell on Ada, and she liked the rain. Charles left the house in Bath."
    rain, ada, she, charles, house = spans_of(text, "Rain", "Ada", "she", "Charles", "the house in Bath")
    labels = trait_labels(Document("d", text, {"gum": [[rain], [ada, she], [charles], [house]]}))
    assert [labels[span].name for span in (rain, ada, she, charles, house)] == [0, 1, 0, UNKNOWN, 0]
    assert [labels[span].female for span in (ada, charles)] == [1, UNKNOWN]
