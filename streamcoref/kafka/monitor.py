"""Prometheus metrics at /metrics and the daemon's state at /health."""

import socket
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from streamcoref.errors import InputError

_HEALTHY = ("waiting", "restoring", "running")
_STALLED_SECONDS = 120
_COUNTERS = {
    "words": ("Words read", ()),
    "input_bytes": ("Bytes of input values read", ()),
    "updates": ("Updates written", ()),
    "changelog_bytes": ("Bytes of changelog keys and values written, before compression", ()),
    "documents_ended": ("Documents ended", ("reason",)),
    "dead_letters": ("Records sent to the dead-letter topic", ("cause",)),
    "repeated_chunks": ("Chunks ignored as repeats", ()),
    "stream_evictions": ("Open documents that left memory for the local store", ()),
    "entity_evictions": ("Entities that left a document's memory for good", ()),
    "recoveries": ("Times that the daemon dropped its state and restored it after a fault", ()),
}


class Monitor:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        common: dict[str, Any] = {"namespace": "streamcoref", "registry": self._registry}
        self._counters = {name: Counter(name, text, labels, **common) for name, (text, labels) in _COUNTERS.items()}
        self._lag = Gauge("lag", "Input offsets beyond the committed one", ["partition"], **common)
        self._open = Gauge("open_streams", "Open documents in this daemon's partitions", **common)
        self._in_memory = Gauge("streams_in_memory", "Open documents held in memory", **common)
        self.commit_seconds = Histogram("commit_seconds", "From a transaction's beginning to its commit", **common)
        self._lagging: set[int] = set()
        self.report("starting")

    def count(self, counts: Mapping[tuple[str, ...], int]) -> None:
        for (name, *labels), amount in counts.items():
            counter = self._counters[name]
            (counter.labels(*labels) if labels else counter).inc(amount)

    def measure(self, lags: Mapping[int, int], open_streams: int, in_memory: int) -> None:
        for partition in self._lagging - set(lags):
            self._lag.remove(partition)
        for partition, lag in lags.items():
            self._lag.labels(partition).set(lag)
        self._lagging = set(lags)
        self._open.set(open_streams)
        self._in_memory.set(in_memory)

    def report(self, state: str) -> None:
        self._state = state, time.monotonic()

    def _respond(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if environ["PATH_INFO"] == "/metrics":
            return list(make_wsgi_app(self._registry)(environ, start_response))
        if environ["PATH_INFO"] == "/health":
            state, since = self._state
            body = "stalled" if time.monotonic() - since > _STALLED_SECONDS else state
            status = "200 OK" if body in _HEALTHY else "503 Service Unavailable"
        else:
            status, body = "404 Not Found", "try /metrics or /health"
        start_response(status, [("Content-Type", "text/plain")])
        return [f"{body}\n".encode()]

    @contextmanager
    def serving(self, host: str, port: int) -> Iterator[int]:
        """Answers on a thread of its own. Yields the port, which is a free one if `port` is 0."""

        class Server(ThreadingWSGIServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        try:
            server = Server((host, port), _QuietHandler)
        except (OSError, OverflowError) as error:
            raise InputError(f"metrics cannot be served on {host}:{port}: {error}") from None
        with server:
            server.set_app(self._respond)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield server.server_port
            finally:
                server.shutdown()


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        pass
