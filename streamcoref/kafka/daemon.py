"""Keeps a worker running. After any fault, a new one starts from what was committed."""

import logging
import sqlite3
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from kafka import errors

from streamcoref.kafka.errors import RefusalError
from streamcoref.kafka.monitor import Monitor
from streamcoref.kafka.properties import Connection
from streamcoref.kafka.settings import Settings
from streamcoref.kafka.store import delete_store, is_damage
from streamcoref.kafka.worker import Worker
from streamcoref.resolver import Resolver

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5
# Trying again would meet these again.
_LASTING = (
    errors.AuthorizationError,
    errors.CorruptRecordError,
    errors.InconsistentGroupProtocolError,
    errors.InvalidGroupIdError,
    errors.InvalidRecordError,
    errors.InvalidSessionTimeoutError,
    errors.MessageSizeTooLargeError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedCodecError,
    errors.UnsupportedVersionError,
)


def serve(
    resolver: Resolver,
    connection: Connection,
    settings: Settings,
    folder: Path,
    monitor: Monitor,
    stop: threading.Event,
) -> None:
    """Runs until `stop` is set. A cluster that is out of reach is an error at the start, and waited for later."""
    started = False
    while not stop.is_set():
        try:
            with ExitStack() as cleanup:
                worker = Worker(resolver, connection, settings, folder, monitor, cleanup)
                started = True
                while not stop.is_set():
                    worker.turn()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise RefusalError(f"the local store in {folder} failed: {error}; see --state-dir") from None
            delete_store(folder)
        except errors.KafkaError as error:
            if not started or isinstance(error, _LASTING):
                raise
            log.warning("%s; starting again from the last commit", error)
            monitor.report("recovering")
            monitor.count({("recoveries",): 1})
            time.sleep(_RETRY_SECONDS)
