"""The daemon's loop over one set of clients: poll, resolve a step, commit it.

Nothing here recovers from an error. Memory is then ahead of the log, so the daemon drops the worker and makes another.
"""

import logging
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from kafka import ConsumerRebalanceListener, TopicPartition
from kafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from kafka.errors import CommitFailedError, UnknownTopicOrPartitionError
from kafka.structs import OffsetAndMetadata

from streamcoref.kafka import clients
from streamcoref.kafka.backlog import FETCH_RECORDS, Backlog, Partition
from streamcoref.kafka.changelog import PROGRESS_KEY, Change, Progress
from streamcoref.kafka.documents import Documents
from streamcoref.kafka.monitor import Monitor
from streamcoref.kafka.properties import Connection
from streamcoref.kafka.settings import Settings
from streamcoref.kafka.step import SEGMENT_COST, Step
from streamcoref.kafka.store import Store, instance_id
from streamcoref.kafka.takeover import Consumers, Takeover
from streamcoref.kafka.topics import prepare_topics
from streamcoref.kafka.wire import Incoming, Outgoing
from streamcoref.resolver import Resolver

log = logging.getLogger(__name__)

_POLL_MS = 250
_TICK_SECONDS = 1.0
_SLICES_PER_STEP = 4
_REMEMBER_ENDED_MS = 24 * 3_600_000
_SAVE_CLOCK_MS = 60_000


class Worker(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        resolver: Resolver,
        connection: Connection,
        settings: Settings,
        folder: Path,
        monitor: Monitor,
        cleanup: ExitStack,
    ) -> None:
        self._resolver, self._settings, self._monitor = resolver, settings, monitor
        self._timeout = connection.transaction_timeout_ms / 1000
        # The producer comes first: it alone leaves no thread behind when the cluster is out of reach.
        self._producer = clients.new_producer(
            connection,
            transactional_id=f"{settings.group}-{instance_id(folder)}",
            transaction_timeout_ms=connection.transaction_timeout_ms,
        )
        cleanup.callback(clients.close_producer, self._producer)
        self._producer.init_transactions()  # settles what this daemon's last producer left open
        with clients.new_admin(connection) as admin:
            self._topics = prepare_topics(admin, settings, resolver.max_snapshot_bytes)
        self._store = cleanup.enter_context(closing(Store(folder, self._topics.changelog)))

        def consumer(**options: Any) -> Any:
            made = clients.new_consumer(connection, **options)
            cleanup.callback(made.close, timeout_ms=2_000)  # leaves the group
            return made

        self._consumer = consumer(
            group_id=settings.group,
            session_timeout_ms=connection.session_timeout_ms,
            heartbeat_interval_ms=min(1_000, connection.session_timeout_ms // 5),
            partition_assignment_strategy=[StickyPartitionAssignor],
        )
        self._consumers = Consumers(self._consumer, consumer(), consumer(isolation_level="read_uncommitted"))
        self._assigned: set[int] | None = None
        self._membership: Any = None
        self._last_tick = time.monotonic()
        self._expiring = False
        self._start_over(set())
        self._consumer.subscribe([settings.input_topic], listener=self)

    # The listener runs on the client's I/O thread, during `poll`. By then the last step is committed.

    def on_partitions_revoked(self, revoked: object) -> None:
        self._start_over(set())

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        for partition in assigned:
            self._consumer.pause(partition)
            self._consumer.seek(partition, 0)  # so that `poll` does not look for an offset before the takeover does
        # Every commit names the generation in which its state was restored, so the broker refuses a stale one.
        self._membership = self._consumer.group_metadata()
        self._assigned = {partition.partition for partition in assigned}
        self._start_over(self._assigned)

    def _start_over(self, numbers: set[int]) -> None:
        self._backlog = Backlog()
        self._documents = Documents(self._resolver, self._store, self._settings)
        self._takeover = Takeover(self._consumers, self._store, self._topics, numbers, self._settings.skip_expired)

    def turn(self) -> None:
        self._poll()
        self._take_over()
        if time.monotonic() - self._last_tick >= _TICK_SECONDS:
            self._tick()
        step = Step(self._resolver, self._documents, self._settings, self._topics)
        budget = self._settings.batch_chars
        expired = self._expire(step, most=max(1, budget // (2 * SEGMENT_COST)))
        self._expiring = bool(expired)
        self._backlog.take_turns(budget - expired * SEGMENT_COST, budget // _SLICES_PER_STEP, step.read)
        self._checkpoint(step)
        partitions = self._backlog.partitions
        self._monitor.report("restoring" if self._takeover else "running" if partitions else "waiting")

    def _checkpoint(self, step: Step) -> None:
        """Updates, state and offsets become visible together or not at all."""
        # 1. All the slow work comes before the transaction, which therefore cannot time out on it.
        records = step.resolve()
        changes = self._documents.save()
        progress = self._progress_to_commit({change.partition for change in changes})
        if not (records or progress):
            return
        changes += [Change(number, PROGRESS_KEY, entry.to_bytes()) for number, entry in progress.items()]
        offsets = {self._input(number): OffsetAndMetadata(entry.offset, "", -1) for number, entry in progress.items()}
        changelog = self._topics.changelog.name
        # 2. The broker would accept the offsets of a generation below 0 from anyone, and fence nothing.
        if self._membership.generation_id < 0:
            raise CommitFailedError("the daemon is not in its group")
        # 3. Send, and wait on every send: the client would commit although one had failed.
        began, producer = time.monotonic(), self._producer
        producer.begin_transaction()
        records += [Outgoing(changelog, value, key, partition=number) for number, key, value in changes]
        futures = [producer.send(*record) for record in records]
        producer.flush(self._timeout)
        sent = [future.get(self._timeout) for future in futures]
        # 4. The offsets carry the generation. A daemon that has lost its partitions fails here.
        clients.within(self._timeout, producer.send_offsets_to_transaction, offsets, self._membership)
        clients.within(self._timeout, producer.commit_transaction)
        self._monitor.commit_seconds.observe(time.monotonic() - began)
        # 5. Only what is committed enters the local store, and only what is there may leave memory.
        self._store.apply(changes, {entry.partition: entry.offset + 1 for entry in sent if entry.topic == changelog})
        if step.erased:
            self._store.scrub()
        for number, entry in progress.items():
            self._backlog.partitions[number].committed = entry
        step.counts["stream_evictions",] += self._documents.trim()
        step.counts["changelog_bytes",] += sum(len(key) + len(value or b"") for _, key, value in changes)
        self._monitor.count(step.counts)

    def _progress_to_commit(self, changed: set[int]) -> dict[int, Progress]:
        """Each partition that a transaction writes for must be among its offsets, or the next owner would not wait."""
        due = {}
        for number, partition in self._backlog.partitions.items():
            now, before = partition.progress(), partition.committed
            if (
                number in changed
                or (now.high, now.unfinished) != (before.high, before.unfinished)
                or (now.clock - before.clock >= _SAVE_CLOCK_MS and self._store.count_open(number))
            ):
                due[number] = now
        return due

    def _input(self, number: int) -> TopicPartition:
        return TopicPartition(self._settings.input_topic, number)

    def _poll(self) -> None:
        for number, partition in self._backlog.partitions.items():
            (self._consumer.pause if self._backlog.is_full(partition) else self._consumer.resume)(self._input(number))
        busy = self._backlog or self._takeover or self._expiring
        fetched = self._consumer.poll(0 if busy else _POLL_MS, max_records=FETCH_RECORDS)
        for number, partition in self._backlog.partitions.items():
            records = [
                Incoming(number, r.offset, r.timestamp, r.key, r.value, [(k, v or b"") for k, v in r.headers])
                for r in fetched.get(self._input(number), ())
            ]
            # The position also moves over transaction markers, which come without a record.
            position = self._consumer.position(self._input(number), timeout_ms=0)
            self._backlog.add(number, records, position or (records[-1].offset + 1 if records else partition.position))

    def _take_over(self) -> None:
        if self._assigned is not None:
            log.info("assigned partitions %s", sorted(self._assigned))
            if any(number >= self._topics.input.partitions for number in self._assigned):
                raise UnknownTopicOrPartitionError("the input topic has grown")
            self._store.keep_only(self._assigned)
            self._assigned = None
        for number, progress in self._takeover.advance():
            self._documents.check_restorable(number)
            self._backlog.partitions[number] = Partition(number, progress)
            self._consumer.seek(self._input(number), progress.offset)
            if not self._takeover:
                partitions = self._backlog.partitions
                log.info("ready, with %d open documents", sum(map(self._store.count_open, partitions)))
                self._tick()

    def _tick(self) -> None:
        """Measures the lag. Where there is none, the partition's clock runs on without records."""
        partitions = self._backlog.partitions
        ends = self._consumers.bounds.end_offsets([self._input(number) for number in partitions])
        # A long time since the last tick was an outage or a pause, and does not count.
        elapsed = min(time.monotonic() - self._last_tick, 2 * _TICK_SECONDS)
        self._last_tick = time.monotonic()
        lags = {number: max(0, ends[self._input(number)] - p.progress().offset) for number, p in partitions.items()}
        for number, partition in partitions.items():
            if not lags[number]:
                partition.advance_clock(partition.clock + int(1000 * elapsed))
        self._monitor.measure(lags, sum(map(self._store.count_open, partitions)), self._documents.in_memory)

    def _expire(self, step: Step, most: int) -> int:
        """Gives the step the documents whose time is up. Returns how many."""
        expired = 0
        for number, partition in self._backlog.partitions.items():
            if partition.rereading:
                continue
            for is_open, age in ((True, int(1000 * self._settings.idle_timeout)), (False, _REMEMBER_ENDED_MS)):
                limit = most + len(partition.unfinished)
                for doc in self._store.seen_before(number, partition.clock - age, is_open=is_open, limit=limit):
                    if expired < most and not self._backlog.holds(number, doc):
                        step.expire(number, doc, partition.clock)
                        expired += 1
        return expired
