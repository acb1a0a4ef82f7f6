"""What each kind of input record does to its document."""

import json
import time
from importlib.resources import files
from random import Random

import jsonschema
import msgpack
import pytest
import texts
from pipeline import chunks_of, cut, offline, plain, sentences, story

from streamcoref.kafka import decode_update, wire
from streamcoref.kafka.topics import now_ms

TEXT = story(0, 3000)
HOUR = 3_600_000


def endings(updates):
    return [(update.reason, update.end) for update in updates if update.final]


def causes(pipeline):
    return [dict(record.headers)["streamcoref-cause"].decode() for record in pipeline.records(pipeline.dead_letters)]


def state(pipeline):
    """The changelog as compaction would leave it, without the partition's progress."""
    latest = {record.key: record.value for record in pipeline.records(pipeline.changelog)}
    return {key: value for key, value in latest.items() if value is not None and key != b"progress"}


def test_whole_documents_in_each_format_equal_the_offline_result(pipeline, start, resolver):
    pipeline.send("text", TEXT.encode())
    pipeline.send("bom", TEXT.encode("utf-8-sig"))
    pipeline.send("json", {"text": TEXT, "seq": None, "other": 1}, headers=[(wire.FORMAT_HEADER, b"json")])
    pipeline.send("msgpack", msgpack.packb({"text": TEXT}), headers=[(wire.FORMAT_HEADER, b"msgpack")])
    pipeline.send("empty", b"")
    updates = start("--input-format", "text").drain()
    for doc in ("text", "bom", "json", "msgpack"):
        assert plain(updates[doc]) == plain(resolver.resolve(TEXT, doc=doc).updates)
    assert any(update.entities for update in updates["text"])
    assert endings(updates["empty"]) == [("end", 0)]
    assert {record.key for record in pipeline.records(pipeline.changelog)} == {b"progress"}


def test_updates_fit_the_schema_and_carry_headers_and_timestamps(pipeline, start):
    sent_at = now_ms() - HOUR
    pipeline.send("a", {"text": TEXT}, headers=[("trace", b"t-1")], timestamp_ms=sent_at)
    pipeline.send(
        "b", {"text": TEXT, "seq": 0, "speaker": "Ann"}, None, headers=[("trace", b"t-1")], timestamp_ms=sent_at
    )
    start("--output-format", "json").drain()
    schema = json.loads(files("streamcoref.kafka").joinpath("wire.schema.json").read_text())
    records = pipeline.records(pipeline.output)
    assert len(records) > 4
    for record in records:
        jsonschema.validate(json.loads(record.value), {"$defs": schema["$defs"], "$ref": "#/$defs/update"})
        assert (record.headers, record.timestamp) == ([("trace", b"t-1")], sent_at)


def test_a_timestamp_that_the_output_topic_would_reject_is_replaced(pipeline, start):
    pipeline.admin.create_topics({pipeline.output: {"configs": {"message.timestamp.before.max.ms": str(HOUR)}}})
    pipeline.send("a", {"text": "Ada left."}, timestamp_ms=now_ms() - 2 * HOUR)
    start().drain()
    assert pipeline.records(pipeline.output)[0].timestamp > now_ms() - HOUR


def test_repeated_chunks_are_ignored(pipeline, start, resolver):
    chunks = chunks_of(cut(TEXT, 200))
    daemon = start()
    pipeline.send("a", chunks[0], chunks[0], *chunks[1:12], chunks[1], chunks[11], *chunks[12:], chunks[-1])
    pipeline.send("single", *chunks_of(["Ada left."]))
    daemon.drain()
    pipeline.send("a", chunks[-1])
    pipeline.send("single", *chunks_of(["Ada left."]))
    updates = daemon.drain()
    assert plain(updates["a"]) == plain(offline(resolver, "a", chunks))
    assert endings(updates["single"]) == [("end", 9)]
    assert causes(pipeline) == []


def test_a_key_that_starts_again_is_a_new_epoch(pipeline, start):
    daemon = start()
    for records in (chunks_of(["Ada ", "left."]), chunks_of(["Ada ", "left."]), [{"text": "Bo"}], [{"text": "Bo"}]):
        pipeline.send("a", *records)
        daemon.drain()
    pipeline.send("a", *chunks_of(["Cy"]), *chunks_of(["Dee"]), {"text": "Eve ", "seq": 0}, *chunks_of(["Flo", "."]))
    updates = daemon.drain()["a"]
    ends = [("end", 9), ("end", 9), ("end", 2), ("end", 2), ("end", 2), ("end", 3), ("gap", 4), ("end", 4)]
    assert endings(updates) == ends
    epochs = [update.epoch for update in updates if update.segment == 0]
    assert len(epochs) == len(ends) and epochs == sorted(set(epochs))


def test_a_gap_ends_the_document_and_nothing_is_resolved_over_it(pipeline, start):
    chunks = chunks_of(cut(TEXT, 500))
    pipeline.send("a", *chunks[:2], *chunks[3:5])
    pipeline.send("headless", *chunks[1:3])
    pipeline.send("clash", *chunks[:2], {"text": "Other.", "seq": 1}, *chunks[2:])
    updates = start().drain()
    assert endings(updates["a"]) == [("gap", 1000)] and updates["a"][-1].final
    assert endings(updates["headless"]) == [("gap", 0)]
    assert endings(updates["clash"]) == [("end", len(TEXT))]
    assert causes(pipeline) == ["gap", "closed", "gap", "closed", "conflict"]


def test_bad_records_become_dead_letters_and_the_daemon_goes_on(pipeline, start, caplog):
    bad = [
        (None, {"text": "Secret."}, "no-key"),
        (b"\xff", {"text": "Secret."}, "encoding"),
        ("k" * 5000, {"text": "Secret."}, "too-large"),
        ("open", b'{"text": "Secret \xff"}', "encoding"),
        ("b", b"Secret.", "encoding"),
        ("c", {"text": "Secret.", "seq": "1"}, "schema"),
        ("d", {"text": "Secret.", "speaker": "Secret" * 50}, "too-large"),
        ("e", {"text": "Secret \ud800"}, "encoding"),
        ("f", b"x" * (wire.MAX_VALUE_BYTES + 1), "too-large"),
    ]
    pipeline.send("open", {"text": "Ada left.", "seq": 0})
    for key, value, _ in bad:
        pipeline.send(key, value, headers=[("trace", b"t-1")])
    pipeline.send("g", {"text": "Secret."}, headers=[("large", b"x" * 2_000_000)])
    pipeline.send("good", {"text": "Ada left."})
    updates = start().drain()
    assert {doc: endings(found) for doc, found in updates.items()} == {"open": [("error", 9)], "good": [("end", 9)]}
    letters = {int(dict(r.headers)["streamcoref-offset"]): r for r in pipeline.records(pipeline.dead_letters)}
    facts = [dict(letters[offset].headers) for offset in sorted(letters)]
    assert [fact["streamcoref-cause"].decode() for fact in facts] == [cause for *_, cause in bad] + ["too-large"]
    assert [offset for offset in sorted(letters) if "streamcoref-truncated" in dict(letters[offset].headers)] == [
        3,
        9,
        10,
    ]
    assert (letters[5].key, letters[5].value, facts[4]["trace"]) == (b"b", b"Secret.", b"t-1")
    assert (facts[4]["streamcoref-topic"], facts[4]["streamcoref-partition"]) == (pipeline.input.encode(), b"0")
    assert "dead letter" in caplog.text and "Secret" not in caplog.text


def test_a_script_that_the_model_cannot_read_ends_only_its_own_document(pipeline, start):
    foreign = "Марта водила паром тридцать лет. "
    daemon = start("--max-streams", 0)
    pipeline.send("chunked", {"text": foreign * 10, "seq": 0})
    daemon.drain()
    pipeline.send("chunked", *chunks_of([foreign * 10] * 3)[1:])
    pipeline.send("whole", {"text": foreign}, {"text": "Ada left."})
    updates = daemon.drain()
    assert endings(updates["chunked"]) == [("error", 10 * len(foreign))]
    assert endings(updates["whole"]) == [("error", 0), ("end", 9)]
    assert causes(pipeline) == ["script", "closed", "script"]


def test_a_persian_daemon_equals_the_offline_result_and_refuses_english(pipeline, start, persian):
    chunks = chunks_of(cut(texts.story(Random(0), 40, language="fa"), 300))
    daemon = start("--max-streams", 0, resolver=persian)
    pipeline.send("خبر", *chunks[:4])
    daemon.drain()
    pipeline.send("خبر", *chunks[4:])
    pipeline.send("english", {"text": TEXT})
    updates = daemon.drain()["خبر"]
    assert plain(updates) == plain(offline(persian, "خبر", chunks))
    assert any(update.entities for update in updates)
    assert causes(pipeline) == ["script"]


def test_a_tombstone_erases_the_document_and_tells_consumers(pipeline, start):
    daemon = start()
    pipeline.send("open", {"text": TEXT + " Quillfeather", "seq": 0})
    pipeline.send("ended", *chunks_of(["Ada ", "left."]))
    before = daemon.drain()

    def on_disk():
        return any(b"Quillfeather" in path.read_bytes() for path in daemon.folder.glob("store*"))

    assert on_disk() and state(pipeline)
    for doc in ("open", "ended", "unknown"):
        pipeline.send(doc, None)
    after = daemon.drain()
    assert not on_disk() and not state(pipeline)
    for doc in ("open", "ended", "unknown"):
        (update,) = after[doc][len(before[doc]) :]
        assert (update.final, update.reason, update.entities) == (True, "deleted", [])
    last, deleted = after["open"][-2:]
    assert (deleted.epoch, deleted.segment, deleted.start) == (last.epoch, last.segment + 1, last.end)


def test_a_huge_record_lets_the_others_pass_and_survives_a_restart(pipeline, start, resolver):
    huge = story(1, 30_000)
    pipeline.send("huge", {"text": huge, "seq": 0}, {"text": " She left.", "seq": 1, "final": True})
    pipeline.send("small", {"text": "Ada left."})
    pipeline.send("bad", b"{")
    pipeline.producer.flush()
    with start("--batch-chars", 4096) as daemon:
        daemon.run_until(lambda: pipeline.updates()["small"])
    assert 0 < pipeline.updates()["huge"][-1].end < len(huge) / 2
    assert pipeline.lag() == 4
    updates = start("--batch-chars", 8192).drain()
    assert plain(updates["huge"]) == plain(resolver.resolve(huge + " She left.", doc="huge").updates)
    assert (len(updates["small"]), causes(pipeline)) == (1, ["encoding"])


def test_documents_beyond_max_streams_wait_on_disk(pipeline, start, resolver):
    documents = {f"d{n}": chunks_of(cut(story(n, 1600), 400), flush=n % 2 == 0) for n in range(6)}
    daemon = start("--max-streams", 2)
    for seq in range(4):
        for doc, chunks in documents.items():
            pipeline.send(doc, chunks[seq])
        updates = daemon.drain()
        assert daemon.worker._documents.in_memory == (2 if seq < 3 else 0)
    for doc, chunks in documents.items():
        assert plain(updates[doc]) == plain(offline(resolver, doc, chunks))


@pytest.mark.parametrize(("flush", "share"), [(False, 0.1), (True, 0.4)])
def test_a_trickle_does_not_write_a_snapshot_for_each_chunk(pipeline, start, resolver, flush, share):
    first, *trickle = chunks_of([story(2, 20_000), *sentences(TEXT)[:6]], final=False, flush=flush)
    first["flush"] = True
    daemon = start()
    pipeline.send("a", first)
    daemon.drain()
    before = len(pipeline.records(pipeline.changelog))
    for chunk in trickle:
        pipeline.send("a", chunk)
        daemon.drain()
    written = sum(len(record.value or b"") for record in pipeline.records(pipeline.changelog)[before:])
    assert written < share * len(trickle) * len(state(pipeline)[b"b:a"])


def test_idleness_goes_by_timestamps_and_an_outage_closes_nothing(pipeline, start):
    then = now_ms() - 100 * HOUR
    daemon = start("--idle-timeout", "1h")
    for doc in ("quiet", "busy"):
        pipeline.send(doc, {"text": "Ada left. ", "seq": 0}, timestamp_ms=then, headers=[("trace", b"t-1")])
    daemon.drain()
    daemon.run_for(1.5)
    assert not pipeline.updates()
    for seq in (1, 2):
        pipeline.send("busy", {"text": "She ran. ", "seq": seq}, timestamp_ms=then + seq * 2 * HOUR // 3)
    daemon.drain()
    daemon.run_until(pipeline.updates)
    (record,) = pipeline.records(pipeline.output)
    assert (record.key, record.headers) == (b"quiet", [("trace", b"t-1")])
    assert endings([decode_update(record.value)]) == [("idle", 10)]
    pipeline.send("busy", {"text": "", "seq": 3, "final": True}, timestamp_ms=then + 2 * HOUR)
    pipeline.send("whole", {"text": "Bo"})
    assert endings(daemon.drain()["busy"]) == [("end", 28)]
    daemon.run_until(lambda: not state(pipeline))  # a day later, ended documents are forgotten


def test_without_lag_the_clock_closes_a_document(pipeline, start):
    daemon = start("--idle-timeout", "2")
    began = time.monotonic()
    pipeline.send("a", {"text": "Ada left.", "seq": 0})
    assert endings(daemon.run_until(pipeline.updates)["a"]) == [("idle", 9)]
    assert time.monotonic() - began >= 2
