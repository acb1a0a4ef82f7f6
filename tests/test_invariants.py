"""What always holds, on seeded random texts."""

import json
from random import Random

import pytest
import torch
from texts import new_name, new_persian_name, split, story

import streamcoref
from streamcoref import Chunk, Text
from streamcoref.engine import Engine
from streamcoref.model.folder import load_model
from streamcoref.resolver import Resolver

SEEDS = range(3)


@pytest.fixture(scope="module", params=["gum", "ontonotes", "persian"])
def model(request):
    """A small memory, so that short texts reach eviction and recall."""
    resolver = request.getfixturevalue("persian" if request.param == "persian" else "resolver")
    return resolver.with_options(scheme=request.param, slots=6, long_term=4)


def messy_story(model, random, sentences=60):
    return story(random, sentences, 0.15, model.language)


def run(stream, chunks):
    return [update for chunk in chunks for update in stream.feed(chunk)] + stream.close()


def random_turns(model, random):
    pieces = split(random, messy_story(model, random), 50)
    return [Chunk(piece, random.choice([None, "Ana", "Ben", ""]), flush=random.random() < 0.1) for piece in pieces]


@pytest.mark.parametrize("seed", SEEDS)
def test_chunking_does_not_matter(model, seed):
    random = Random(seed)
    text = messy_story(model, random)
    whole = model.resolve(text).updates
    assert len(whole) > 2 and any(update.entities for update in whole)
    assert run(model.stream(), split(random, text, 40)) == whole
    assert run(model.stream(), text) == whole


@pytest.mark.parametrize("seed", SEEDS)
def test_chunking_does_not_matter_within_turns(model, seed):
    random = Random(seed)
    turns = random_turns(model, random)
    together, apart, updates = model.stream(), model.stream(), []
    for turn in turns:
        updates += [update for piece in split(random, turn.text, 4) for update in apart.feed(piece, turn.speaker)]
        updates += apart.flush() if turn.flush else []
    expected = [update for found in model.feed_many((together, turn) for turn in turns) for update in found]
    assert updates + apart.close() == expected + together.close()


@pytest.mark.parametrize("seed", SEEDS)
def test_neighbours_do_not_matter(model, seed):
    random = Random(seed)
    texts = [messy_story(model, random, random.randrange(30)) for _ in range(6)]
    alone = [model.resolve(text).updates for text in texts]
    assert [result.updates for result in model.resolve_many(texts)] == alone

    streams, queues, found = [model.stream() for _ in texts], [split(random, text, 3) for text in texts], {}
    items = [
        (stream, Chunk(queue[at], final=at == 2))
        for at in range(3)
        for stream, queue in zip(streams, queues, strict=True)
    ]
    for (stream, _), updates in zip(items, model.feed_many(items), strict=True):
        found.setdefault(stream, []).extend(updates)
    assert list(found.values()) == alone


def test_threads_do_not_matter():
    text = story(Random(0), 120)
    assert streamcoref.load(threads=1).resolve(text).updates == streamcoref.load(threads=3).resolve(text).updates


def test_padded_batches_agree_with_single_windows(resolver):
    """The GPU's way through the code, which pads windows and links many streams at once."""
    exact = Resolver(Engine(load_model("en"), torch.device("cpu"), 1, exact=True), resolver.options).with_options(
        slots=6
    )
    random = Random(0)
    texts = [story(random, sentences) for sentences in (40, 0, 3, 25, 1, 30)]
    single = [result.clusters() for result in exact.resolve_many(texts)]
    exact.engine.batch = 8
    assert [result.clusters() for result in exact.resolve_many(texts)] == single


@pytest.mark.parametrize("singletons", [False, True])
@pytest.mark.parametrize("seed", SEEDS[:2])
def test_restoring_does_not_matter(model, seed, singletons):
    model = model.with_options(singletons=singletons)
    steady, restored = model.stream("d"), model.stream("d")
    blob = restored.to_bytes()
    for turn in random_turns(model, Random(seed)):
        expected, updates = model.feed_many([(steady, turn), (restored, turn)])
        assert updates == expected
        blob = restored.to_bytes() if updates else blob
        restored = model.restore(blob, restored.buffer_to_bytes())
        assert restored.to_bytes() == steady.to_bytes()
    assert model.restore(restored.to_bytes()).close() == steady.close()


HOSTILE = {
    "new names": lambda random: f"{new_name(random, 9)} {new_name(random, 9)} said that he met {new_name(random)}. ",
    "long phrases": lambda random: f"I saw the {' '.join(new_name(random, 2).lower() for _ in range(14))} box. ",
    "spaces": lambda random: " " * 3000,
    "letters": lambda random: "a" * 3000,
    "emoji": lambda random: "😀" * 20,
    "Persian names": lambda random: "آقای {} {} گفت که او به {} رفت. ".format(*map(new_persian_name, [random] * 3)),
    "Persian letters": lambda random: "ب" * 1500 + "\u0640\u200f" * 750,
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_state_and_updates_are_bounded(request, resolver, kind):
    resolver = request.getfixturevalue("persian") if "Persian" in kind else resolver.with_options(scheme="gum")
    assert resolver.max_snapshot_bytes <= 256 * 1024
    small = resolver.with_options(slots=8, long_term=8)
    random, stream, segments = Random(0), small.stream("d" * 1024), 0
    for at in range(150):
        updates = stream.feed(HOSTILE[kind](random), speaker=f"{at:0128}")
        segments += len(updates)
        assert len(stream.to_bytes()) <= small.max_snapshot_bytes
        assert all(u.end - u.start <= 2560 and len(json.dumps(u.to_dict())) < 100_000 for u in updates)
    assert segments > 10
    assert len(stream._state.ledger.records) <= 16


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_dropped_and_updates_are_consistent(model, seed):
    text = messy_story(model, Random(seed), 90)
    result = model.resolve(text)
    updates = result.updates
    assert [update.segment for update in updates] == list(range(len(updates)))
    assert [0] + [update.end for update in updates] == [update.start for update in updates] + [len(text)]
    assert [update.final for update in updates] == [False] * (len(updates) - 1) + [True]

    working, parked, gone = set(), set(), set()
    for update in updates:
        for entity in update.entities:
            assert entity.id not in gone
            assert entity.status == (
                "updated" if entity.id in working else "recalled" if entity.id in parked else "new"
            )
            working.add(entity.id)
            parked.discard(entity.id)
        leaving = {merge.source for merge in update.merged} | set(update.evicted)
        assert set(update.parked) <= working and leaving <= working | parked
        parked = (parked | set(update.parked)) - leaving
        working -= parked | leaving
        gone |= leaving
        assert len(working) <= model.slots

    counts = {entity.id: entity.count for update in updates for entity in update.entities}
    mentions = [mention for entity in result.entities for mention in entity.mentions]
    assert all(len(entity.mentions) == counts[entity.id] > 1 for entity in result.entities)
    assert all(text[mention.start : mention.end] == mention.text for mention in mentions)
    assert len({mention[:2] for mention in mentions}) == len(mentions)
    assert max(mention.end for mention in mentions) > 0.8 * len(text.rstrip())


def test_an_error_in_a_batch_loses_no_earlier_result(resolver):
    results = resolver.resolve_many(["Ada smiled. She left.", Text("\ud800"), "Never reached."])
    assert next(results).clusters() == [[(0, 3), (12, 15)]]
    with pytest.raises(streamcoref.InputError, match="surrogate"):
        next(results)
