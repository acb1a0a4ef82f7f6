"""streamcoref inside other programs: spaCy, code written for fastcoref, threads and worker processes."""

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points
from importlib.resources import files

import pytest
import spacy
from spacy.tokens import Doc

from streamcoref import InputError, spacy_component
from streamcoref.compat import FCoref

ADA = "Ada met Charles. She liked his engine."
SAMPLE = files("streamcoref").joinpath("sample.txt").read_text("utf-8")
TEXTS = [ADA, "", SAMPLE, "Tom  lost his\nhat. He cried."]


def python(code, given=b""):
    done = subprocess.run([sys.executable, "-c", code], input=given, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    assert isinstance(nlp.add_pipe("streamcoref"), spacy_component.CorefComponent)
    return nlp


@pytest.fixture(scope="module")
def fcoref():
    return FCoref(device="cpu")


def test_spacy_fills_spans_and_extensions(nlp):
    doc = Doc(nlp.vocab).from_bytes(nlp(ADA).to_bytes())
    assert {key: [span.text for span in spans] for key, spans in doc.spans.items()} == {
        "coref_clusters_1": ["Ada", "She"],
        "coref_clusters_2": ["Charles", "his"],
    }
    assert doc._.resolved_text == "Ada met Charles. Ada liked Charles's engine."


def test_spacy_batches_under_pipe(nlp, resolver, monkeypatch):
    monkeypatch.setattr(spacy_component.CorefComponent, "__call__", None)
    found = [doc._.coref_clusters for doc in nlp.pipe(TEXTS, batch_size=3)]
    assert found == [resolver.resolve(text).clusters() for text in TEXTS]


def test_a_spacy_pipeline_is_saved_with_its_settings(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("streamcoref", config={"scheme": "gum", "singletons": True})
    nlp.to_disk(tmp_path)
    assert len(spacy.load(tmp_path)(ADA).spans) == len(nlp(ADA).spans) > 2


@pytest.mark.skipif(
    not entry_points(group="spacy_factories", name="streamcoref"), reason="the package is not installed"
)
def test_spacy_finds_the_component_by_entry_point():
    assert python("import spacy; print(spacy.blank('en').has_factory('streamcoref'))").strip() == b"True"


def test_fastcoref_predict(fcoref, tmp_path):
    first, empty = fcoref.predict(texts=[ADA, ""], max_tokens_in_batch=100, output_file=tmp_path / "out.jsonl")
    assert first.get_clusters() == fcoref.predict(ADA).get_clusters() == [["Ada", "She"], ["Charles", "his"]]
    assert first.get_clusters(as_strings=False) == [[(0, 3), (17, 20)], [(8, 15), (27, 30)]]
    assert first.get_logit(span_i=(17, 20), span_j=(0, 3)) > max(0, first.get_logit((8, 15), (17, 20)))
    assert (empty.get_clusters(), fcoref.predict([])) == ([], [])
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])["clusters_strings"] == first.get_clusters()


def test_fastcoref_words(fcoref):
    words = ADA.replace(".", " .").split()
    (result,) = fcoref.predict(texts=[words], is_split_into_words=True)
    assert result.get_clusters(as_strings=False) == [[(0, 1), (4, 5)], [(2, 3), (6, 7)]]
    assert fcoref.predict(words, is_split_into_words=True).get_clusters() == [
        [["Ada"], ["She"]],
        [["Charles"], ["his"]],
    ]
    assert result.get_logit((0, 1), (4, 5)) > 0
    with pytest.raises(InputError):
        fcoref.predict([words])


def test_threads_share_one_resolver(resolver):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(resolver.resolve, TEXTS * 6))
    assert results == [resolver.resolve(text) for text in TEXTS] * 6


def test_a_bad_item_can_take_its_place_in_a_batch(resolver):
    good, surrogate, missing, last = resolver.resolve_many([ADA, "a\ud800", None, ADA], return_errors=True)
    assert good == last == resolver.resolve(ADA)
    assert isinstance(surrogate, InputError) and isinstance(missing, InputError)
    with pytest.raises(InputError, match="surrogate"):
        list(resolver.resolve_many([ADA, "a\ud800"]))


def test_a_resolver_travels_to_a_worker_as_its_arguments(resolver):
    sent = resolver.with_options(scheme="gum", singletons=True, slots=32)
    blob = pickle.dumps(sent)
    assert len(blob) < 1000
    worker = (
        f"import pickle, sys; sys.stdout.buffer.write(pickle.dumps(pickle.load(sys.stdin.buffer).resolve({ADA!r})))"
    )
    assert pickle.loads(python(worker, blob)).clusters() == sent.resolve(ADA).clusters()


def test_loading_prints_nothing_and_changes_no_global_setting():
    code = f"""
import logging, os, random, numpy, torch

def settings():
    return (
        logging.root.level, list(logging.root.handlers), random.getstate(), numpy.random.get_state()[1].tolist(),
        torch.get_rng_state().tolist(), torch.get_num_threads(), torch.is_grad_enabled(), dict(os.environ),
    )

before = settings()
import streamcoref
streamcoref.load(threads=1).resolve({ADA!r})
changed = [number for number, (old, new) in enumerate(zip(before, settings())) if old != new]
assert not changed, changed
"""
    assert python(code) == b""
