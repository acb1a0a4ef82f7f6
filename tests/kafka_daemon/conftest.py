import argparse
import os
import shutil
import time
from contextlib import ExitStack

import pytest
from broker import Broker, missing_tools
from pipeline import Pipeline, wait_until

from streamcoref.cli import serve
from streamcoref.kafka.monitor import Monitor
from streamcoref.kafka.store import claim_folder
from streamcoref.kafka.worker import Worker


def require(missing):
    if missing:
        message = f"KAFKA TESTS NOT RUN: install {' and '.join(missing)}"
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(message)


@pytest.fixture(scope="session")
def java():
    require(missing_tools())


@pytest.fixture(scope="session")
def kcat():
    require([] if shutil.which("kcat") else ["kcat"])
    return shutil.which("kcat")


@pytest.fixture(scope="session")
def broker(java, tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        running.user, running.password = "ada", "analytical-engine-1843"
        running.secure_address, running.certificate = running.add_secure_listener(running.user, running.password)
        running.start()
        yield running


@pytest.fixture
def pipeline(broker, tmp_path):
    with Pipeline(broker.address, tmp_path) as made:
        yield made


class SteppedDaemon(ExitStack):
    """The daemon's worker in this process, so that a test decides when it takes a turn."""

    def __init__(self, pipeline, resolver, words):
        super().__init__()
        parser = argparse.ArgumentParser()
        serve.add_arguments(parser)
        args = parser.parse_args(pipeline.serve_words(*words))
        self.pipeline, self.monitor = pipeline, Monitor()
        self.folder = self.enter_context(claim_folder(args.state_dir))
        pipeline.push(self)
        self.worker = Worker(resolver, pipeline.connection, serve.read_settings(args), self.folder, self.monitor, self)

    def run_until(self, condition):
        return wait_until(lambda: self.worker.turn() or condition(), pause=0)

    def run_for(self, seconds):
        deadline = time.monotonic() + seconds
        self.run_until(lambda: time.monotonic() > deadline)

    def drain(self):
        """Works until all input is committed. Returns all updates so far, by key."""
        self.pipeline.producer.flush()
        self.run_until(lambda: self.pipeline.lag() == 0)
        return self.pipeline.updates()


@pytest.fixture
def start(pipeline, resolver):
    return lambda *words, resolver=resolver, pipeline=pipeline: SteppedDaemon(pipeline, resolver, words)
