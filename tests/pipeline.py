"""What the Kafka tests and benchmarks share: topics with a producer and readers, daemon processes, and text."""

import json
import multiprocessing
import os
import random
import re
import subprocess
import sys
import time
import urllib.request
import uuid
from collections import defaultdict
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

from kafka import TopicPartition
from kafka.errors import RetriableError

from streamcoref.cli import main
from streamcoref.kafka import clients, decode_update
from streamcoref.kafka.properties import Connection
from streamcoref.kafka.topics import ensure_topic

COMMAND = [sys.executable, "-m", "streamcoref"]
SAMPLE = files("streamcoref").joinpath("sample.txt").read_text("utf-8")
NAMES = {
    "Marta": ["Ingrid", "Leila", "Rosa", "Yuki", "Zoë", "Amara"],
    "Okafor": ["Lindqvist", "Haddad", "Moreno", "Tanaka", "Brontë"],
    "Daniel": ["Tomas", "Omar", "Pedro", "Kenji", "José"],
    "Reyes": ["Novak", "Farouk", "Silva", "Müller"],
}


def story(seed, chars):
    """The bundled sample, told again and again about other people."""
    rng, text = random.Random(seed), ""
    while len(text) < chars:
        telling = SAMPLE
        for name, others in NAMES.items():
            telling = telling.replace(name, rng.choice(others))
        text += telling + "\n"
    return text[:chars]


def sentences(text):
    return re.findall(r".+?(?:\.\s+|$)", text, re.DOTALL)


def chunks_of(pieces, final=True, **fields):
    chunks = [{"text": piece, "seq": seq} | fields for seq, piece in enumerate(pieces)]
    if final:
        chunks[-1]["final"] = True
    return chunks


def cut(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


def offline(resolver, doc, chunks):
    """The updates that the Python API gives for these chunks."""
    stream, updates = resolver.stream(doc=doc), []
    for chunk in chunks:
        updates += stream.feed(chunk["text"], chunk.get("speaker"))
        if chunk.get("final"):
            updates += stream.close()
        elif chunk.get("flush"):
            updates += stream.flush()
    return updates


def plain(updates):
    """Updates as dictionaries, without the daemon's epoch."""
    return [{key: value for key, value in update.to_dict().items() if key != "epoch"} for update in updates]


def wait_until(condition, seconds=90, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(pause)
    return result


def run_command(words, log):
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    sys.exit(main(words))


class Forked:
    """A command as a `Popen`, forked from a process that has imported torch, which saves seconds at each start."""

    def __init__(self, words, log):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["streamcoref.kafka.daemon"])
        self._process = context.Process(target=run_command, args=(words, log))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()


class Daemon:
    """A `streamcoref serve` process."""

    def __init__(self, words, log, forked):
        self.log, words = log, ["serve", "--metrics-port", "0", *words]
        with log.open("wb") as output:
            self.process = Forked(words, log) if forked else subprocess.Popen(COMMAND + words, stderr=output)

    def wait_for(self, pattern, seconds=120):
        def logged():
            ended, text = self.process.poll() is not None, self.log.read_text()
            found = re.search(pattern, text)
            assert found or not ended, f"the daemon ended with status {self.process.poll()}:\n{text}"
            return found

        return wait_until(logged, seconds, pause=0.02)

    def get(self, path):
        port = self.wait_for(r"port (\d+)")[1]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}{path}"
        ) as page:
            return page.read().decode()

    def metric(self, name):
        return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", self.get("/metrics"), re.MULTILINE)))

    def stop(self):
        self.process.terminate()
        return self.process.wait(90)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Reader:
    """Reads a topic from its beginning, and keeps the records."""

    def __init__(self, consumer, topic):
        self.consumer, self.records = consumer, []
        self.partitions = [
            TopicPartition(topic, number) for number in wait_until(lambda: consumer.partitions_for_topic(topic))
        ]
        consumer.assign(self.partitions)
        for partition, offset in consumer.beginning_offsets(self.partitions).items():
            consumer.seek(partition, offset)

    def poll(self, timeout_ms=100):
        fetched = [record for records in self.consumer.poll(timeout_ms).values() for record in records]
        self.records += fetched
        return fetched

    def read_to(self, ends):
        def arrived():
            self.poll(20)
            return all((self.consumer.position(partition, 1000) or 0) >= end for partition, end in ends.items())

        wait_until(arrived, pause=0)
        return self.records


class Pipeline(ExitStack):
    """A group and its topics under fresh names. Leaving it stops everything that it started."""

    def __init__(self, address, folder, partitions=1):
        super().__init__()
        self.connection, self.folder = Connection(address), Path(folder)
        self.group = f"g{uuid.uuid4().hex[:8]}"
        self.input, self.output = f"{self.group}-in", f"{self.group}-out"
        self.changelog, self.dead_letters = f"{self.group}-{self.input}-changelog", f"{self.input}-dead-letters"
        self.admin = self.enter_context(clients.new_admin(self.connection))
        ensure_topic(self.admin, self.input, partitions, {"max.message.bytes": 32 << 20})
        self.producer = clients.new_producer(self.connection)
        self.callback(clients.close_producer, self.producer)
        self.bounds = self.consumer("read_uncommitted")
        self._readers = {}

    def consumer(self, isolation_level="read_committed"):
        return self.enter_context(clients.new_consumer(self.connection, isolation_level))

    def serve_words(self, *words):
        topics = ["--input-topic", self.input, "--output-topic", self.output, "--group", self.group]
        state = ["--state-dir", self.folder / "state"]
        return [
            str(word) for word in ["-b", self.connection.servers, "--input-format", "json", *topics, *state, *words]
        ]

    def daemon(self, *words, forked=True):
        daemon = Daemon(self.serve_words(*words), self.folder / f"daemon-{uuid.uuid4().hex[:8]}.log", forked)
        self.callback(daemon.kill)
        return daemon

    def send(self, key, *values, **options):
        """Dictionaries go as JSON, and bytes and None as they are."""
        key = key.encode() if isinstance(key, str) else key
        encoded = [json.dumps(value).encode() if isinstance(value, dict) else value for value in values]
        return [self.producer.send(self.input, value, key, **options) for value in encoded]

    def ends(self, topic):
        numbers = wait_until(lambda: self.bounds.partitions_for_topic(topic))
        return self.bounds.end_offsets([TopicPartition(topic, number) for number in numbers])

    def reader(self, topic, isolation_level="read_committed"):
        if (topic, isolation_level) not in self._readers:
            self._readers[topic, isolation_level] = Reader(self.consumer(isolation_level), topic)
        return self._readers[topic, isolation_level]

    def records(self, topic, isolation_level="read_committed"):
        """All that the topic holds now."""
        return self.reader(topic, isolation_level).read_to(self.ends(topic))

    def updates(self):
        by_key = defaultdict(list)
        for record in self.records(self.output):
            by_key[record.key.decode()].append(decode_update(record.value))
        return by_key

    def lag(self):
        self.producer.flush()
        try:
            committed = self.admin.list_group_offsets(self.group)[self.group]
        except RetriableError:  # the group's coordinator is still loading
            committed = {}
        return sum(end - (committed[p].offset if p in committed else 0) for p, end in self.ends(self.input).items())

    def wait_for_no_lag(self, *daemons, seconds=120):
        def drained():
            for daemon in daemons:
                assert daemon.process.poll() is None, daemon.log.read_text()
            return self.lag() == 0

        wait_until(drained, seconds, pause=0.25)
