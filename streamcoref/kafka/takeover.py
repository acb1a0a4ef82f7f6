"""Takes over newly assigned partitions, a little at a time, so that the others go on meanwhile."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError

from streamcoref.kafka.changelog import PROGRESS_KEY, Change, Progress, check_key
from streamcoref.kafka.errors import RefusalError
from streamcoref.kafka.store import Store
from streamcoref.kafka.topics import Topics

log = logging.getLogger(__name__)

_TURN_SECONDS = 0.5
_WAIT_MS = 100


class Consumers(NamedTuple):
    group: Any
    changelog: Any
    bounds: Any  # read_uncommitted, so that its end offsets are high watermarks


class _Restoring(NamedTuple):
    committed: int | None
    end: int


class Takeover:
    def __init__(self, consumers: Consumers, store: Store, topics: Topics, numbers: set[int], skip: bool) -> None:
        self._consumers, self._store, self._topics, self._skip_expired = consumers, store, topics, skip
        self._waiting = dict.fromkeys(sorted(numbers), False)
        self._restoring: dict[TopicPartition, _Restoring] = {}

    def __len__(self) -> int:
        return len(self._waiting) + len(self._restoring)

    def advance(self) -> Iterator[tuple[int, Progress]]:
        """Works for a moment, and yields each partition that became ready, with where to read on."""
        for number in list(self._waiting):
            try:
                self._begin(number, self._settled_offset(number))
            except _Unsettled:
                continue
        reader, deadline = self._consumers.changelog, time.monotonic() + _TURN_SECONDS
        while self._restoring and time.monotonic() < deadline:
            for log_partition, (committed, end) in list(self._restoring.items()):
                if (position := reader.position(log_partition, timeout_ms=_WAIT_MS) or 0) >= end:
                    reader.pause(log_partition)
                    del self._restoring[log_partition]
                    self._store.apply([], {log_partition.partition: position})
                    self._store.scrub()
                    yield log_partition.partition, self._starting_point(log_partition.partition, committed)
            for log_partition, records in (reader.poll(_WAIT_MS) if self._restoring else {}).items():
                changes = [Change(record.partition, check_key(record.key), record.value) for record in records]
                self._store.apply(changes, {log_partition.partition: records[-1].offset + 1}, caught_up=False)

    def _settled_offset(self, number: int) -> int | None:
        """The group's offset, which the broker withholds while a transaction that would change it is open.

        Once it is known, the last owner can commit nothing more: it could only offer offsets of a past generation.
        """
        group, partition = self._consumers.group, TopicPartition(self._topics.input.name, number)
        try:
            if not self._waiting[number]:
                # The client keeps a request that timed out, so the first answer may be from an earlier generation.
                group.committed(partition, timeout_ms=_WAIT_MS)
                self._waiting[number] = True
            offset: int | None = group.committed(partition, timeout_ms=_WAIT_MS)
        except KafkaTimeoutError:
            raise _Unsettled from None
        return offset

    def _offsets(self, partition: TopicPartition) -> tuple[int, int]:
        bounds = self._consumers.bounds
        return bounds.beginning_offsets([partition])[partition], bounds.end_offsets([partition])[partition]

    def _begin(self, number: int, committed: int | None) -> None:
        # Up to the high watermark: committed state can lie beyond the last stable offset, behind an open transaction.
        reader, partition = self._consumers.changelog, TopicPartition(self._topics.changelog.name, number)
        first, end = self._offsets(partition)
        del self._waiting[number]
        self._restoring[partition] = _Restoring(committed, end)
        reader.assign(list(self._restoring))
        reader.seek(partition, self._store.resume_position(number, first, end))
        reader.resume(partition)

    def _starting_point(self, number: int, committed: int | None) -> Progress:
        source = self._topics.input
        place = f"partition {number} of {source.name}"
        first, end = self._offsets(TopicPartition(source.name, number))
        saved = self._store.get(number, PROGRESS_KEY)
        progress = Progress.from_bytes(saved) if saved else Progress(source.id, first, [], 0)
        if committed is None and saved:
            log.warning("the group has no offset for %s; going on from the one in the changelog", place)
        elif committed is not None and committed != progress.offset:
            log.warning("the group's offset for %s was set to %d from outside; going on from there", place, committed)
            progress = Progress(source.id, committed, [], progress.clock)
        if progress.topic_id == source.id and first <= progress.offset <= end:
            return progress
        replaced = progress.topic_id != source.id or progress.offset > end
        fault = (
            f"{place} was replaced or truncated after offset {progress.offset} was committed"
            if replaced
            else f"offsets {progress.offset} to {first - 1} of {place} expired unread"
        )
        if not self._skip_expired:
            raise RefusalError(f"{fault}; start with --skip-expired to go on from the oldest record that is left")
        log.warning("%s; going on from offset %d", fault, first)
        if replaced:
            return Progress(source.id, first, [], progress.clock)
        unfinished = [offset for offset in progress.unfinished if offset >= first]
        return replace(progress, high=max(progress.high, first), unfinished=unfinished)


class _Unsettled(Exception):
    """The last owner's transaction is still open."""
