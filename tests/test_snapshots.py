import json
import shutil
from pathlib import Path
from random import Random

import msgpack
import pytest
from texts import story

import streamcoref
from streamcoref import EntityTable, SnapshotError
from streamcoref.model.folder import SHIPPED

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def blob(resolver):
    stream = resolver.stream("doc-1")
    stream.feed(story(Random(0), 40))
    return stream.to_bytes()


def test_a_snapshot_is_msgpack_with_a_version_and_its_model(resolver, blob):
    fields = msgpack.unpackb(blob)
    assert (fields["v"], fields["model"], fields["doc"]) == (1, resolver.model_id, "doc-1")


def test_damage_is_noticed(resolver, blob):
    random = Random(0)
    damaged = [b"", b"text", blob[:-1], blob[: len(blob) // 2], blob + b"\0", msgpack.packb([1]), "a string", None]
    for at in [*range(120), *random.sample(range(len(blob)), 100)]:
        damaged.append(blob[:at] + bytes([blob[at] ^ 1 << random.randrange(8)]) + blob[at + 1 :])
    for bad in damaged:
        with pytest.raises(SnapshotError, match=r"^the snapshot is damaged[^\n]*$"):
            resolver.restore(bad)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"scheme": "gum"}, "scheme 'ontonotes'"), ({"singletons": True}, "singletons"), ({"slots": 8}, "slots=128")],
)
def test_other_settings_are_refused(resolver, blob, options, cause):
    with pytest.raises(SnapshotError, match=cause):
        resolver.with_options(**options).restore(blob)


def altered_model(folder, **settings):
    config = shutil.copytree(SHIPPED / "en", folder / "altered") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    return streamcoref.load(config.parent)


def test_another_language_is_refused(blob, tmp_path):
    with pytest.raises(SnapshotError, match="language 'en'"):
        altered_model(tmp_path, language="de").restore(blob)


def test_a_buffer_of_another_segment_is_refused(resolver, blob):
    with pytest.raises(SnapshotError, match="another segment"):
        resolver.restore(blob, resolver.stream().buffer_to_bytes())


def test_other_weights_keep_ids_names_counts_and_text(resolver, tmp_path):
    text, rest = story(Random(1), 40), " Ada Lovelace came back."
    stream = resolver.stream()
    table = EntityTable(stream.feed(text))
    before = {entity.name: (entity.id, len(entity.mentions)) for entity in table.entities()}

    restored = altered_model(tmp_path, name="other").restore(stream.to_bytes())
    updates = restored.feed(rest) + restored.close()
    assert (updates[0].segment, updates[0].start, updates[-1].end) == (
        stream.segment,
        stream.resolved,
        len(text + rest),
    )
    assert updates[0].model.startswith("other@")
    (ada,) = (entity for entity in updates[-1].entities if entity.name == "Ada Lovelace")
    for update in updates:
        table.apply(update)
    assert ada.id == before["Ada Lovelace"][0]
    assert ada.count == len(table.by_id[ada.id].mentions) > before["Ada Lovelace"][1]


def test_vectors_rebuilt_from_names_attract_pronouns(resolver, tmp_path):
    stream = resolver.stream()
    stream.feed("Mrs. Somerville met Mr. Babbage.")
    stream.flush()
    restored = altered_model(tmp_path, name="other").restore(stream.to_bytes())
    (update,) = restored.feed(" He bowed, and she smiled.") + restored.close()
    found = [[mention.text for mention in entity.mentions] for entity in update.entities]
    assert found == [["Mrs. Somerville", "she"], ["Mr. Babbage", "He"]]


def test_format_1_still_opens(resolver):
    """Written with other weights, after "Ada Lovelace met Mr. Babbage. She liked him." and a flush."""
    stream = resolver.restore((FIXTURES / "snapshot-1.msgpack").read_bytes())
    (update,) = stream.feed("home, and Mr. Babbage stayed.") + stream.close()
    assert (update.doc, update.segment, update.start) == ("stored", 1, 44)
    found = [(entity.id, entity.status, entity.name, entity.count) for entity in update.entities]
    assert found == [(0, "updated", "Ada Lovelace", 3), (1, "updated", "Mr. Babbage", 3)]
