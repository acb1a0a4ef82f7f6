import json
import shutil
import subprocess
import sys

import pytest
import torch
from texts import spans_of

import streamcoref
from streamcoref import Chunk, InputError, ModelError, ScriptError
from streamcoref.model.folder import SHIPPED

PERSIAN = "آقای احمدی دیروز به تهران رفت و او در نشست شورای شهر سخنرانی کرد. "


@pytest.mark.parametrize("model", ["en", "en-accurate"])
def test_the_documented_example(model):
    resolver = streamcoref.load(model)
    assert resolver.schemes == ("ontonotes", "gum", "litbank")
    result = resolver.resolve("Ada met Charles. She liked his engine.")
    assert result.clusters() == [[(0, 3), (17, 20)], [(8, 15), (27, 30)]]
    assert [(entity.name, entity.type) for entity in result.entities] == [("Ada", "person"), ("Charles", "person")]
    assert [mention.kind for mention in result.entities[0].mentions] == ["name", "pronoun"]


@pytest.mark.parametrize("text", ["", "Hello", " \n\t\r\n", "😀👩‍🔬", "\x00\u200b", " " * 10**6, "a" * 10**6], ids=len)
def test_text_without_entities_still_gets_its_updates(resolver, text):
    result = resolver.resolve(text)
    assert (result.updates[-1].end, result.updates[-1].final, result.updates[-1].reason) == (len(text), True, "end")
    assert result.entities == []


def test_offsets_count_code_points(resolver):
    text = "😀 \ufeffZoe\u0308  met\r\nCharles.\u00a0She liked his engine."
    assert resolver.resolve(text).clusters() == [spans_of(text, "Zoe\u0308", "She"), spans_of(text, "Charles", "his")]


def test_line_ends_and_quote_marks_do_not_matter(resolver):
    clean = 'Ada met Charles in London. "I like your engine," she said.\n\nHe thanked her, and didn\'t go.'
    typeset = clean.replace('"I', "“I").replace('," ', ",” ").replace("'", "’")

    def summary(text):
        return [[(m.text, m.confidence) for m in entity.mentions] for entity in resolver.resolve(text).entities]

    for text in (typeset, clean.replace("\n", "\r\n"), clean.replace("\n", "\r"), clean.replace(" in ", "\nin ")):
        assert summary(text) == summary(clean)


def test_an_entity_is_first_reported_at_its_second_mention(resolver):
    stream = resolver.stream()
    assert stream.feed("Ada went home.") == []
    assert [update.entities for update in stream.flush()] == [[]]
    assert stream.flush() == []
    stream.feed(" She slept.")
    (entity,) = stream.close()[0].entities
    assert (entity.status, [mention.text for mention in entity.mentions]) == ("new", ["Ada", "She"])
    assert stream.close() == []
    with pytest.raises(InputError, match="closed"):
        stream.feed("More.")


def test_supplied_mentions_are_the_only_ones(resolver):
    text = "Ada met Charles. She liked his engine."
    spans = spans_of(text, "Ada", "She", "is eng")
    assert resolver.with_options(singletons=True).resolve(text, mentions=spans).clusters() == [spans[:2], spans[2:]]
    for bad in ([(5, 99)], [(3, 4)], [(1.5, 2)], [(0, 1, 2)]):
        with pytest.raises(InputError, match="mention"):
            resolver.resolve(text, mentions=bad)


def test_tokens_are_joined(resolver):
    result = resolver.resolve([["Ada", "did", "n't", "go", "."], ["She", "slept", "."]])
    assert (result.text, result.clusters()) == ("Ada didn't go. She slept.", [[(0, 3), (15, 18)]])


def test_resolve_many_is_lazy(resolver):
    taken = []
    results = resolver.resolve_many(taken.append(at) or "Ada smiled." for at in range(10**9))
    next(results)
    assert len(taken) < 1000


def test_min_confidence_drops_unsure_links(resolver):
    text = "Ada met Mary and Jane. She smiled at her, and it pleased her."
    entities = resolver.with_options(min_confidence=0.99).resolve(text).entities
    assert all(mention.confidence >= 0.99 for entity in entities for mention in entity.mentions[1:])
    assert sum(len(e.mentions) - 1 for e in entities) < sum(
        len(e.mentions) - 1 for e in resolver.resolve(text).entities
    )


@pytest.mark.parametrize(("chunk", "cause"), [("a\ud83d", "lone surrogate, U\\+D83D, at offset 1"), (b"a", "bytes")])
def test_a_bad_chunk_changes_nothing(resolver, chunk, cause):
    stream = resolver.stream()
    stream.feed("Ada smiled. ")
    before = stream.to_bytes()
    with pytest.raises(InputError, match=cause):
        stream.feed(chunk)
    assert stream.to_bytes() == before


def test_an_interrupted_stream_says_so(resolver, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    stream = resolver.stream()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(resolver.engine.linker, "step", interrupt)
        stream.feed("Ada smiled. " * 200)
    with pytest.raises(InputError, match="interrupted"):
        stream.close()


def test_an_unknown_script_is_refused(resolver):
    with pytest.raises(ScriptError, match="Arabic script"):
        resolver.resolve(PERSIAN)
    with pytest.raises(ScriptError, match=r"Cyrillic.*no shipped model"):
        resolver.resolve("Анна пошла домой. Она устала.")
    stream = resolver.stream()
    with pytest.raises(ScriptError, match="Arabic script"):
        for letter in PERSIAN * 20:
            assert stream.feed(letter) == []
    good = resolver.stream()
    with pytest.raises(ScriptError) as caught:
        resolver.feed_many([(good, Chunk("Ada smiled.", final=True)), (resolver.stream(), Chunk(PERSIAN * 20))])
    assert (caught.value.item, good.closed) == (1, False)


def test_a_foreign_quotation_is_fine(resolver):
    assert resolver.resolve(PERSIAN * 4 + "\n\n" + "Ada met Charles. She liked his engine. " * 10).entities


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "klingon"}, "unknown model 'klingon'"),
        ({"scheme": "persian"}, "choose from ontonotes, gum, litbank"),
        ({"slots": 0}, "slots"),
        ({"eviction": "random"}, "eviction"),
        ({"min_confidence": 2}, "min_confidence"),
        ({"threads": 0}, "threads"),
        ({"device": "tpu"}, "unknown device"),
        ({"device": f"cuda:{torch.cuda.device_count()}"}, "no device"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(streamcoref.StreamcorefError, match=cause):
        streamcoref.load(**options)


def test_a_damaged_or_newer_model_folder_is_refused(tmp_path):
    folder = shutil.copytree(SHIPPED / "en", tmp_path / "model")
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="cannot load the model"):
        streamcoref.load(folder)
    (folder / "config.json").write_text(json.dumps({"streamcoref_format": 2}))
    with pytest.raises(ModelError, match="newer streamcoref"):
        streamcoref.load(folder)


def test_the_callers_autocast_does_not_reach_the_model(resolver):
    expected = resolver.resolve("Ada met Charles. She liked his engine.")
    with torch.autocast("cpu", torch.bfloat16):
        assert resolver.resolve(expected.text) == expected


def test_forks_and_threads_that_outlive_the_main_one():
    script = """if True:
        import os, signal, threading, streamcoref
        resolver, text = streamcoref.load(threads=2, scheme="gum"), open("streamcoref/sample.txt").read() * 9
        stream = resolver.stream()
        stream.feed(text)
        resolver.restore(blob := stream.to_bytes())
        if not os.fork():
            signal.alarm(60)
            os._exit(not resolver.restore(blob).feed(text))
        print(os.wait()[1])
        late = lambda: threading.main_thread().join() or print(len(resolver.resolve(text).updates) > 1)
        threading.Thread(target=late).start()
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=SHIPPED.parents[1])
    assert done.stdout.split() == ["0", "True"], done.stderr
