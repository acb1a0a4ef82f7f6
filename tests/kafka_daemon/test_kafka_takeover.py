"""Open documents move between daemons, whatever happens to the first."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import msgpack
import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import CommitFailedError, KafkaError, KafkaTimeoutError
from kafka.structs import OffsetAndMetadata
from pipeline import Reader, chunks_of, cut, offline, plain, story, wait_until

import streamcoref
from streamcoref.kafka import DocumentTables, clients
from streamcoref.kafka.errors import RefusalError
from streamcoref.kafka.topics import ensure_topic

CHUNKS = chunks_of(cut(story(3, 4800), 400), flush=True)


def finish(pipeline, daemon, resolver, sent):
    pipeline.send("a", *CHUNKS[sent:])
    assert plain(daemon.drain()["a"]) == plain(offline(resolver, "a", CHUNKS))


def leave_open(pipeline, start, sent=6):
    with start() as daemon:
        for chunk in CHUNKS[:sent]:
            pipeline.send("a", chunk)
            daemon.drain()
    return daemon.folder


def test_an_empty_store_is_rebuilt_and_a_stale_one_catches_up(pipeline, start, resolver, tmp_path):
    leave_open(pipeline, start, 4)
    with start("--state-dir", tmp_path / "other") as second:
        pipeline.send("a", *CHUNKS[4:8])
        second.drain()
    finish(pipeline, start(), resolver, 8)


def test_a_store_of_another_version_is_rebuilt(pipeline, start, resolver):
    with closing(sqlite3.connect(leave_open(pipeline, start) / "store.sqlite")) as store:
        store.executescript("DROP TABLE records; CREATE TABLE records (x); PRAGMA user_version = 99")
    finish(pipeline, start(), resolver, 6)


def test_a_daemon_that_lost_its_partition_cannot_commit(pipeline, start, resolver, monkeypatch):
    zombie = start()
    pipeline.send("a", *CHUNKS[:3])
    zombie.drain()
    checkpoint, successors = zombie.worker._checkpoint, []

    def stall(step):
        if step.counts["words",]:
            zombie.worker._consumer._coordinator.maybe_leave_group()
            successors.append(start())
            successors[0].drain()
        checkpoint(step)

    monkeypatch.setattr(zombie.worker, "_checkpoint", stall)
    pipeline.send("a", *CHUNKS[3:6])
    with pytest.raises(CommitFailedError):
        zombie.run_until(lambda: False)
    zombie.close()
    start().close()  # its next life aborts the transaction
    finish(pipeline, successors[0], resolver, 6)
    assert len(pipeline.records(pipeline.output, "read_uncommitted")) > len(pipeline.records(pipeline.output))


def test_takeover_waits_for_the_last_owners_commit(pipeline, start, resolver, monkeypatch):
    """The first daemon stalls between sending its offsets and committing them."""
    first = start()
    commit, successors = first.worker._producer.commit_transaction, []

    def commit_late():
        first.worker._consumer._coordinator.maybe_leave_group()
        with start() as impatient:
            impatient.run_for(2)
            successors.append(len(impatient.worker._takeover))
        commit()

    monkeypatch.setattr(first.worker._producer, "commit_transaction", commit_late)
    pipeline.send("a", *CHUNKS[:6])
    pipeline.producer.flush()
    first.run_until(lambda: successors)
    first.close()
    assert successors == [1]
    finish(pipeline, start("--state-dir", pipeline.folder / "other"), resolver, 6)


def new_stranger(pipeline):
    stranger = clients.new_producer(pipeline.connection, transactional_id=f"{pipeline.group}-stranger")
    pipeline.callback(clients.close_producer, stranger)
    stranger.init_transactions()
    return stranger


def open_transaction(pipeline):
    """Leaves a record in the changelog uncommitted."""
    stranger = new_stranger(pipeline)
    stranger.begin_transaction()
    stranger.send(pipeline.changelog, b"never committed", b"h:a", partition=0).get(30)
    return stranger


def test_restoring_reads_past_another_open_transaction(pipeline, start, resolver, tmp_path):
    with start() as first:
        pipeline.send("a", CHUNKS[0])
        first.drain()
        stranger = open_transaction(pipeline)
        pipeline.send("a", *CHUNKS[1:6])
        first.drain()
    second = start("--state-dir", tmp_path / "other")
    second.run_for(2)
    assert len(second.worker._takeover) == 1
    stranger.abort_transaction()
    finish(pipeline, second, resolver, 6)


def test_a_failed_send_commits_nothing(pipeline, start, resolver):
    with start() as daemon:
        pipeline.admin.alter_configs([ConfigResource("TOPIC", pipeline.changelog, {"max.message.bytes": "300"})])
        wait_until(lambda: record_limit(pipeline) == "300")
        pipeline.send("a", *CHUNKS[:6])
        with pytest.raises(KafkaError):
            daemon.drain()
    pipeline.admin.alter_configs([ConfigResource("TOPIC", pipeline.changelog, {"max.message.bytes": "1048588"})])
    wait_until(lambda: record_limit(pipeline) == "1048588")
    assert pipeline.lag() == 6
    finish(pipeline, start(), resolver, 6)


def record_limit(pipeline):
    described = pipeline.admin.describe_configs([ConfigResource("TOPIC", pipeline.changelog)])
    return described["topic"][pipeline.changelog]["max.message.bytes"]["value"]


def test_a_call_without_a_timeout_gets_one():
    with pytest.raises(KafkaTimeoutError, match="sleep took more than"):
        clients.within(0.05, time.sleep, 1)


def stock_client_fails(pipeline):
    """Whether the changelog holds an emptied transaction marker, which kafka-python cannot read by itself."""
    partition = TopicPartition(pipeline.changelog, 0)
    with KafkaConsumer(bootstrap_servers=pipeline.connection.servers, isolation_level="read_committed") as consumer:
        consumer.assign([partition])
        consumer.seek(partition, 0)
        try:
            while consumer.poll(300):
                pass
        except RuntimeError:
            return True
    return False


def test_restoring_after_real_compaction(pipeline, start, resolver, tmp_path):
    eager = {"segment.ms": 100, "delete.retention.ms": 100, "min.cleanable.dirty.ratio": 0}
    ensure_topic(pipeline.admin, pipeline.changelog, 1, {"cleanup.policy": "compact"} | eager)
    pipeline.send("erased", CHUNKS[0])
    leave_open(pipeline, start)
    open_transaction(pipeline)
    new_stranger(pipeline)  # as after a crash; the marker of this abort is the one that compaction keeps, emptied
    with start("--state-dir", tmp_path / "second") as second:
        pipeline.send("erased", None)

        def compacted():
            pipeline.send("other", {"text": ""})  # only a segment that has been rolled is compacted
            second.drain()
            kept = Reader(pipeline.consumer(), pipeline.changelog).read_to(pipeline.ends(pipeline.changelog))
            keys = [record.key for record in kept]
            return keys.count(b"h:a") == 1 and b"h:erased" not in keys and stock_client_fails(pipeline)

        wait_until(compacted, pause=0.5)
    third = start()  # its store is older than the tombstone that compaction has removed
    finish(pipeline, third, resolver, 6)
    assert third.worker._store.count_open(0) == 0


def test_other_weights_lose_no_open_document(pipeline, start, resolver, tmp_path):
    leave_open(pipeline, start)
    folder = shutil.copytree(Path(streamcoref.__file__).parent / "models" / "en", tmp_path / "model")
    config = json.loads((folder / "config.json").read_text()) | {"name": "next"}  # so the stored vectors are not used
    (folder / "config.json").write_text(json.dumps(config))
    upgraded = streamcoref.load(folder, slots=2 * resolver.slots, threads=1)
    pipeline.send("a", *CHUNKS[6:])
    updates, tables = start(resolver=upgraded).drain()["a"], DocumentTables()
    for update in updates:
        table = tables.apply(update)
    assert {update.model for update in updates} == {resolver.model_id, upgraded.model_id} != {resolver.model_id}
    assert (updates[-1].reason, updates[-1].end) == ("end", 4800)
    assert any(entity.mentions[0].end < 2400 <= entity.mentions[-1].start for entity in table.entities())


def test_settings_that_cannot_carry_over_are_refused(pipeline, start, resolver):
    leave_open(pipeline, start)
    other = resolver.with_options(scheme="gum")
    with start(resolver=other) as daemon, pytest.raises(RefusalError, match=r"scheme.*--end-unrestorable"):
        daemon.run_until(lambda: False)
    pipeline.send("a", CHUNKS[6])
    *_, before, last = start("--end-unrestorable", resolver=other).drain()["a"]
    assert (last.reason, last.segment, last.start) == ("error", before.segment + 1, before.end)
    assert [dict(r.headers)["streamcoref-cause"] for r in pipeline.records(pipeline.dead_letters)] == [b"unrestorable"]


def test_expired_input_is_refused(pipeline, start):
    leave_open(pipeline, start, 2)
    pipeline.send("a", *CHUNKS[2:5])
    pipeline.producer.flush()
    pipeline.admin.delete_records({TopicPartition(pipeline.input, 0): 4})
    with start() as daemon, pytest.raises(RefusalError, match=r"offsets 2 to 3 .* expired unread.*--skip-expired"):
        daemon.drain()
    last = start("--skip-expired").drain()["a"][-1]
    assert (last.reason, last.end) == ("gap", 800)


def test_a_replaced_input_topic_is_refused(pipeline, start):
    leave_open(pipeline, start, 1)
    pipeline.admin.delete_topics([pipeline.input])
    wait_until(lambda: pipeline.input not in pipeline.admin.list_topics())
    ensure_topic(pipeline.admin, pipeline.input, 1)
    with start() as daemon, pytest.raises(RefusalError, match=r"replaced.*--skip-expired"):
        daemon.run_until(lambda: False)


def test_a_group_whose_offsets_are_gone_goes_on_from_the_changelog(pipeline, start, resolver):
    pipeline.send("whole", {"text": "Ada left."})
    leave_open(pipeline, start)
    pipeline.admin.delete_groups([pipeline.group])
    assert pipeline.lag() == 7
    finish(pipeline, start(), resolver, 6)
    assert len(pipeline.updates()["whole"]) == 1


def test_an_operator_can_move_the_offset(pipeline, start):
    pipeline.send("whole", {"text": "Ada left."})
    with start() as daemon:
        daemon.drain()
    pipeline.admin.alter_group_offsets(
        pipeline.group, {TopicPartition(pipeline.input, 0): OffsetAndMetadata(0, "", -1)}
    )
    assert len(start().drain()["whole"]) == 2


def test_a_changelog_of_a_later_format_is_refused(pipeline, start):
    start().close()
    pipeline.producer.send(pipeline.changelog, msgpack.packb([2]), b"h:a").get(30)
    with pytest.raises(RefusalError, match="format 2"):
        start().run_until(lambda: False)


@pytest.mark.parametrize(
    ("topic", "partitions", "configs", "way_out"),
    [
        ("changelog", 2, {"cleanup.policy": "compact"}, "add partitions"),
        ("changelog", 1, {"cleanup.policy": "compact,delete"}, "cleanup.policy=compact"),
        ("changelog", 1, {"cleanup.policy": "compact", "max.message.bytes": 100_000}, "raise its max.message.bytes"),
        ("output", 1, {"cleanup.policy": "compact"}, "cleanup.policy=delete"),
    ],
)
def test_unfit_topics_are_refused(pipeline, start, topic, partitions, configs, way_out):
    ensure_topic(pipeline.admin, getattr(pipeline, topic), partitions, configs)
    with pytest.raises(RefusalError, match=way_out):
        start()


def test_a_short_run_of_the_fault_benchmark(java):
    command = [sys.executable, Path(__file__).parents[2] / "bench" / "kafka_faults.py", "--documents=20", "--faults=5"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith("| 0 |\n")
