"""The local store: a copy of the committed changelog in SQLite, so that open documents need not be in memory.

It holds nothing that the changelog does not, and is thrown away whenever it is in doubt.
"""

import itertools
import logging
import sqlite3
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from streamcoref.kafka.changelog import BASE, HEAD, PATCH, Change, Head
from streamcoref.kafka.topics import Topic, now_ms

log = logging.getLogger(__name__)

VERSION = 1
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS records (
        part INTEGER, key BLOB, open INTEGER, seen INTEGER, value BLOB, UNIQUE (part, key));
    CREATE INDEX IF NOT EXISTS heads ON records (part, open, seen) WHERE open IS NOT NULL;
    CREATE TABLE IF NOT EXISTS checkpoints (part INTEGER PRIMARY KEY, topic_id TEXT, position INTEGER, time INTEGER);
    PRAGMA user_version = {VERSION};
"""


@contextmanager
def claim_folder(parent: Path) -> Iterator[Path]:
    """The first numbered folder in `parent` that no running daemon holds. Only its owner can read it."""
    for number in itertools.count():
        folder = parent / str(number)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / "lock").acquire(blocking=False)
        except Timeout:
            continue
        with lock:
            yield folder
        return


def instance_id(folder: Path) -> str:
    """Stays the same over restarts, so that a daemon aborts the transaction that it left open when it crashed."""
    path = folder / "id"
    if not path.exists() or not path.stat().st_size:
        path.write_text(uuid.uuid4().hex)
    return path.read_text().strip()


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def delete_store(folder: Path) -> None:
    log.warning("the local store is damaged or of another version; rebuilding it from the changelog")
    for path in folder.glob("store.sqlite*"):
        path.unlink()


class Store:
    def __init__(self, folder: Path, changelog: Topic) -> None:
        self._changelog = changelog
        self._db = sqlite3.connect(folder / "store.sqlite")
        if self._db.execute("PRAGMA user_version").fetchone()[0] not in (0, VERSION):
            self._db.close()
            delete_store(folder)
            self._db = sqlite3.connect(folder / "store.sqlite")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def get(self, partition: int, key: bytes) -> bytes | None:
        row = self._db.execute("SELECT value FROM records WHERE part = ? AND key = ?", (partition, key)).fetchone()
        return row[0] if row else None

    def apply(self, changes: Iterable[Change], positions: Mapping[int, int], *, caught_up: bool = True) -> None:
        """Takes committed changes, which bring each partition up to its changelog offset in `positions`."""
        with self._db:
            for partition, key, value in changes:
                if value is None:
                    self._db.execute("DELETE FROM records WHERE part = ? AND key = ?", (partition, key))
                    continue
                head = Head.from_bytes(value) if key.startswith(HEAD) else None
                row = partition, key, head and head.open, head and head.seen, value
                self._db.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", row)
            for partition, position in positions.items():
                self._db.execute(
                    "INSERT INTO checkpoints VALUES (?, ?, ?, ?) ON CONFLICT (part) DO UPDATE "
                    "SET position = excluded.position, time = CASE WHEN ? THEN excluded.time ELSE time END",
                    (partition, self._changelog.id, position, now_ms(), caught_up),
                )

    def resume_position(self, partition: int, first: int, end: int) -> int:
        """Where to read the changelog on from, given its offsets. A copy that cannot catch up is dropped."""
        # Compaction removes tombstones after a time, and an older copy would bring their documents back.
        oldest = now_ms() - int(self._changelog.configs["delete.retention.ms"]) // 2
        row = self._db.execute(
            "SELECT position FROM checkpoints WHERE part = ? AND topic_id = ? AND time > ?",
            (partition, self._changelog.id, oldest),
        ).fetchone()
        if row and first <= row[0] <= end:
            return int(row[0])
        self._drop(partition)
        return first

    def keep_only(self, partitions: Collection[int]) -> None:
        """Drops the other partitions, whose tombstones will not reach this store."""
        for (partition,) in self._db.execute("SELECT part FROM checkpoints").fetchall():
            if partition not in partitions:
                self._drop(partition)

    def _drop(self, partition: int) -> None:
        with self._db:
            self._db.execute("DELETE FROM records WHERE part = ?", (partition,))
            self._db.execute("DELETE FROM checkpoints WHERE part = ?", (partition,))
        self.scrub()

    def scrub(self) -> None:
        """Empties the write-ahead log, which still holds what was deleted."""
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def seen_before(self, partition: int, clock: int, *, is_open: bool, limit: int) -> list[str]:
        """The open or the ended documents whose last record came before `clock`, oldest first."""
        query = "SELECT key FROM records WHERE part = ? AND open = ? AND seen < ? ORDER BY seen LIMIT ?"
        return [key[len(HEAD) :].decode() for (key,) in self._db.execute(query, (partition, is_open, clock, limit))]

    def count_open(self, partition: int) -> int:
        return int(
            self._db.execute("SELECT count(*) FROM records WHERE part = ? AND open = 1", (partition,)).fetchone()[0]
        )

    def last_snapshot_owner(self, partition: int) -> str | None:
        """The open document whose snapshot was written last."""
        query = "SELECT key FROM records WHERE part = ? AND substr(key, 1, 2) IN (?, ?) ORDER BY rowid DESC LIMIT 1"
        row = self._db.execute(query, (partition, BASE, PATCH)).fetchone()
        return row[0][len(BASE) :].decode() if row else None
