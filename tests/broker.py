"""A real Apache Kafka broker on loopback, without Docker. Needs Java 17 or later, and Maven for the first run.

python tests/broker.py --port 9092
"""

import argparse
import base64
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

KAFKA_VERSION = "4.1.1"
ARTIFACTS = [
    ("org.apache.kafka", "kafka_2.13", KAFKA_VERSION),
    ("org.apache.logging.log4j", "log4j-slf4j-impl", "2.24.3"),
    ("org.apache.logging.log4j", "log4j-core", "2.24.3"),
]
JARS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamcoref" / f"kafka-{KAFKA_VERSION}"
# A small heap and the quick compiler alone leave the cores to the daemon.
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=INFO", "-cp", f"{JARS}/*"]
START_SECONDS = 120


class BrokerError(RuntimeError):
    pass


def missing_tools():
    return [tool for tool in (["java"] if JARS.is_dir() else ["java", "mvn"]) if not shutil.which(tool)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def run_tool(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        raise BrokerError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")


def fetch_jars():
    if missing := missing_tools():
        raise BrokerError(f"the broker needs Java 17 and Maven, and {' and '.join(missing)} cannot be found")
    if JARS.is_dir():
        return
    JARS.parent.mkdir(parents=True, exist_ok=True)
    dependency = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
    with tempfile.TemporaryDirectory(dir=JARS.parent) as folder:
        pom, jars = Path(folder, "pom.xml"), Path(folder, "jars")
        pom.write_text(
            "<project><modelVersion>4.0.0</modelVersion>"
            "<groupId>streamcoref</groupId><artifactId>broker</artifactId><version>1</version>"
            f"<dependencies>{''.join(dependency.format(*artifact) for artifact in ARTIFACTS)}</dependencies></project>"
        )
        run_tool("mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={jars}")
        if not JARS.is_dir():  # another run may have finished first
            jars.rename(JARS)


class Broker:
    """One KRaft node that keeps its data in `folder`, and can be stopped and started again."""

    def __init__(self, folder, port=None):
        self.folder = Path(folder)
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None
        controller = f"127.0.0.1:{free_port()}"
        self.settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.bootstrap.servers": controller,
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
            "log.dirs": (self.folder / "data").as_posix(),
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 2,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 2,
            # Short waits, so that tests of rebalances, timeouts and compaction take seconds.
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 16 << 20,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
        }

    def add_secure_listener(self, user, password):
        """Also listen with SASL/PLAIN over TLS. Returns the address and the self-signed certificate's path."""
        address, keystore, certificate = f"127.0.0.1:{free_port()}", self.folder / "tls.p12", self.folder / "ca.pem"
        store = ["-keystore", keystore, "-storepass", password, "-alias", "broker"]
        run_tool("keytool", "-genkeypair", *store, "-keyalg", "EC", "-dname", "CN=broker", "-ext", "SAN=ip:127.0.0.1")
        run_tool("keytool", "-exportcert", *store, "-rfc", "-file", certificate)
        self.settings["listeners"] += f",SASL_SSL://{address}"
        self.settings |= {
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.location": keystore.as_posix(),
            "ssl.keystore.password": password,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{user}="{password}";'
            ),
        }
        return address, certificate

    def start(self):
        fetch_jars()
        properties, log = self.folder / "server.properties", self.folder / "broker.log"
        if not properties.exists():
            properties.write_text("".join(f"{key}={value}\n" for key, value in self.settings.items()))
            cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            run_tool(*JAVA, "kafka.tools.StorageTool", "format", "--standalone", f"-t={cluster}", "-c", properties)
        with log.open("wb") as output:
            self.process = subprocess.Popen([*JAVA, "kafka.Kafka", properties], stdout=output, stderr=output)
        deadline = time.monotonic() + START_SECONDS
        while "Kafka Server started" not in (printed := log.read_text(errors="replace")):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                causes = [line for line in printed.splitlines() if "Exception" in line]
                raise BrokerError(f"the broker did not start on {self.address}: {(causes or [printed[-500:]])[-1]}")
            time.sleep(0.1)

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def main():
    parser = argparse.ArgumentParser(description="Run Apache Kafka on loopback. Its data is deleted when it stops.")
    parser.add_argument("--port", type=int, default=9092)
    port = parser.parse_args().port
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="streamcoref-broker-") as folder, Broker(folder, port) as broker:
            broker.start()
            print(f"Kafka {KAFKA_VERSION} is ready on {broker.address}", flush=True)
            sys.exit(f"the broker stopped with status {broker.process.wait()}")
    except KeyboardInterrupt:
        pass
    except BrokerError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
