"""The Kafka daemon, and what a consumer of its updates needs."""

from streamcoref.kafka.tables import DocumentTables
from streamcoref.kafka.wire import decode_update

__all__ = ["DocumentTables", "decode_update"]
