"""The records that are fetched and not yet done, and whose turn it is.

Documents take turns, a slice at a time, so a huge record holds up only the later records of its own document.
Records therefore finish out of offset order, and each partition's `Progress` lists those that are left.
"""

from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass

from streamcoref.kafka.changelog import Progress
from streamcoref.kafka.topics import now_ms
from streamcoref.kafka.wire import Incoming, Message

FETCH_RECORDS = 256
_MAX_WAITING_BYTES = 64 << 20


@dataclass
class Entry:
    record: Incoming
    clock: int  # the partition's, when it reached this record
    message: Message | None = None  # kept between the slices of a long record
    done: bool = False


class Partition:
    def __init__(self, number: int, progress: Progress) -> None:
        self.number = number
        self.committed = progress
        self.clock = progress.clock
        self.position = progress.offset  # the consumer's
        self._high = progress.high
        self.unfinished = dict.fromkeys(progress.unfinished)  # an ordered set

    @property
    def rereading(self) -> bool:
        """Whether records that the last owner left unfinished are still to be fetched."""
        return self.position < self._high

    def admit(self, record: Incoming) -> Entry | None:
        """The record's entry, unless it was done before this daemon took over."""
        if record.offset < self._high and record.offset not in self.unfinished:
            return None
        self.unfinished[record.offset] = None
        self.advance_clock(record.timestamp)
        return Entry(record, self.clock)

    def advance_clock(self, time: int) -> None:
        """The clock never passes the present, so one producer's wrong clock cannot make every document idle."""
        self.clock = max(self.clock, min(time, now_ms()))

    def progress(self) -> Progress:
        high, unfinished = max(self._high, self.position), list(self.unfinished)
        while unfinished and unfinished[-1] == high - 1:
            high = unfinished.pop()
        return Progress(self.committed.topic_id, high, unfinished, self.clock)


class Backlog:
    def __init__(self) -> None:
        self.partitions: dict[int, Partition] = {}
        self._lanes: OrderedDict[tuple[int, bytes | None], deque[Entry]] = OrderedDict()
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self._lanes)

    def add(self, number: int, records: list[Incoming], position: int) -> None:
        """Takes what a poll returned for a partition, and the consumer's position after it."""
        partition = self.partitions[number]
        if partition.rereading:  # a compacted input topic may have dropped some in the meantime
            fetched = {record.offset for record in records}
            for offset in [o for o in partition.unfinished if partition.position <= o < position and o not in fetched]:
                del partition.unfinished[offset]
        for record in records:
            if entry := partition.admit(record):
                self._lanes.setdefault((number, record.key), deque()).append(entry)
                self._bytes += _size(record)
        partition.position = position

    def is_full(self, partition: Partition) -> bool:
        if partition.rereading or not partition.unfinished:
            return False
        return len(partition.unfinished) >= FETCH_RECORDS or self._bytes >= _MAX_WAITING_BYTES

    def holds(self, partition: int, doc: str) -> bool:
        return (partition, doc.encode()) in self._lanes

    def take_turns(self, budget: int, slice_chars: int, work: Callable[[Entry, int], int]) -> None:
        """Calls `work(entry, most_chars)`, which returns what it cost, until `budget` is spent or nothing waits."""
        while self._lanes and budget > 0:
            name, lane = self._lanes.popitem(last=False)
            spent = 0
            while lane and spent < slice_chars:
                spent += work(lane[0], slice_chars)
                if lane[0].done:
                    record = lane.popleft().record
                    del self.partitions[record.partition].unfinished[record.offset]
                    self._bytes -= _size(record)
            budget -= spent
            if lane:
                self._lanes[name] = lane


def _size(record: Incoming) -> int:
    return len(record.key or b"") + len(record.value or b"") + sum(len(n) + len(v) for n, v in record.headers)
