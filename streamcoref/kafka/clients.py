"""kafka-python's clients with safe settings, and the few places where its faults are worked around."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaError, KafkaTimeoutError, RequestTimedOutError
from kafka.record.default_records import DefaultRecordBatch

from streamcoref.kafka.errors import BrokerError
from streamcoref.kafka.properties import Connection

REQUEST_TIMEOUT_MS = 15_000
_BOOTSTRAP_TIMEOUT_MS = 8_000
_HUNG_UP = "the broker hung up, as it does when SASL authentication fails or security.protocol is wrong"
MAX_REQUEST_BYTES = 64 << 20  # checked before compression; the topics' own limits are what counts


def _common(connection: Connection) -> dict[str, Any]:
    return connection.options | {
        "bootstrap_servers": [server.strip() for server in connection.servers.split(",")],
        "bootstrap_timeout_ms": _BOOTSTRAP_TIMEOUT_MS,
        "request_timeout_ms": REQUEST_TIMEOUT_MS,
        "reconnect_backoff_max_ms": 1_000,
        # A transaction that begins while the last one's markers are being written waits this long.
        "retry_backoff_ms": 20,
    }


def new_admin(connection: Connection) -> Any:
    return KafkaAdminClient(**_common(connection))


def new_producer(connection: Connection, **options: Any) -> Any:
    return KafkaProducer(
        **_common(connection),
        enable_idempotence=True,
        allow_auto_create_topics=False,
        metrics_enabled=False,
        compression_type="lz4",
        batch_size=128 << 10,
        linger_ms=50,  # `flush` does not wait for it
        max_request_size=MAX_REQUEST_BYTES,
        max_block_ms=REQUEST_TIMEOUT_MS,
        **options,
    )


def close_producer(producer: Any) -> None:
    """Drops what is unsent. `close` alone gives up at the first such batch, and leaves its thread retrying."""
    producer._sender.force_close()
    with suppress(KafkaError):
        producer.close(timeout=1)


def new_consumer(connection: Connection, isolation_level: str = "read_committed", **options: Any) -> Any:
    consumer = KafkaConsumer(
        **_common(connection),
        isolation_level=isolation_level,
        enable_auto_commit=False,
        auto_offset_reset="none",
        allow_auto_create_topics=False,
        metrics_enabled=False,
        fetch_max_wait_ms=100,  # a partition that resumes waits for the fetch in flight
        fetch_max_bytes=4 << 20,
        **options,
    )
    consumer._fetcher.PartitionRecords = _PartitionRecords
    return consumer


class _LenientBytes(bytearray):
    """Its slices decode with replacement characters."""

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _Batch(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()  # the same layout, so that a batch can change its class

    def _read_msg(self) -> Any:
        """Brokers accept a header name that is not UTF-8, and the client would never get past it."""
        try:
            return super()._read_msg()
        except UnicodeDecodeError:
            self._buffer = _LenientBytes(self._buffer)  # type: ignore[misc, has-type]
            return super()._read_msg()


class _Batches:
    def __init__(self, records: Any) -> None:
        self._records = records

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        if isinstance(batch, DefaultRecordBatch):
            batch.__class__ = _Batch
        return batch


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, partition: Any, records: Any, *deserializers: Any) -> Any:
        return super()._unpack_records(partition, _Batches(records), *deserializers)

    def _contains_abort_marker(self, batch: Any) -> bool:
        """Compaction empties old transaction markers, and the client raises RuntimeError on those."""
        return bool(batch.records_count and super()._contains_abort_marker(batch))


def within(seconds: float, call: Callable[..., object], *arguments: object) -> None:
    """Gives a timeout to the transactional calls, which have none. After one, the producer must be closed."""
    outcome: Future[object] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        outcome.result(seconds)
    except TimeoutError:
        raise KafkaTimeoutError(f"{call.__name__} took more than {seconds:g} s") from None


class _LastConnectionFault(logging.Handler):
    fault = ""

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection") and isinstance(record.args, tuple):
            for cause in record.args:
                if self.fault and isinstance(cause, RequestTimedOutError):
                    continue  # the deadline cuts the last attempt short, which must not hide why the others failed
                if isinstance(cause, Exception) and not isinstance(cause, KafkaTimeoutError):
                    # The client can lose the broker's last answer when the connection closes right after it.
                    hung_up = "disconnected" in str(cause)
                    self.fault = f" ({_HUNG_UP if hung_up else cause})"


@contextmanager
def one_line_errors() -> Iterator[None]:
    """For a command: silences the client's log, and turns its errors into ours.

    The client reports a wrong password or certificate as a timeout, and only logs the cause. Its debug log holds
    passwords and record values, so that level stays off.
    """
    logger, last = logging.getLogger("kafka"), _LastConnectionFault()
    level, propagate = logger.level, logger.propagate
    logger.setLevel(logging.WARNING)
    logger.propagate = False
    logger.addHandler(last)
    try:
        yield
    except KafkaError as error:
        raise BrokerError(f"{error}{last.fault if isinstance(error, KafkaTimeoutError) else ''}") from None
    finally:
        logger.removeHandler(last)
        logger.setLevel(level)
        logger.propagate = propagate
