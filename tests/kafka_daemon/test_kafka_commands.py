"""`serve`, `send` and `tail` as a user runs them, with kcat as an independent client."""

import json
import logging
import lzma
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from broker import free_port
from kafka import errors
from pipeline import COMMAND, SAMPLE, Pipeline, chunks_of, cut, offline, plain, story, wait_until

from streamcoref.cli import main
from streamcoref.kafka import clients
from streamcoref.kafka.errors import BrokerError


def command(capsys, *words):
    status = main([str(word) for word in words])
    return status, *capsys.readouterr()


def send(capsys, pipeline, *words):
    return command(capsys, "send", "-b", pipeline.connection.servers, "--input-topic", pipeline.input, *words)


def tail(capsys, pipeline, *words):
    return command(capsys, "tail", "-b", pipeline.connection.servers, "--output-topic", pipeline.output, *words)


def without_epoch(lines):
    return [{key: value for key, value in json.loads(line).items() if key != "epoch"} for line in lines.splitlines()]


@pytest.mark.parametrize("book", ["story", "emma"])
def test_a_book_in_chunks_gives_what_resolve_gives(book, request, broker, tmp_path, capsys):
    path = tmp_path / "book.txt"
    if book == "emma":
        path.write_bytes(lzma.decompress((request.getfixturevalue("shared") / "books" / "emma.txt.xz").read_bytes()))
    else:
        path.write_text(story(0, 20_000), "utf-8-sig", newline="\r\n")
    with Pipeline(broker.address, tmp_path, partitions=3) as pipeline:
        daemon = pipeline.daemon("--input-format", "text", "--threads", 1)
        assert send(capsys, pipeline, path, "--chunk-chars", 4999)[0] == 0
        _, expected, _ = command(capsys, "resolve", path, "--format", "updates", "--threads", 1)
        pipeline.wait_for_no_lag(daemon, seconds=600)
        status, found, _ = tail(capsys, pipeline, "--documents", 1)
    assert status == 0 and len(expected.splitlines()) > 10
    assert without_epoch(found) == without_epoch(expected)


def test_sigterm_leaves_the_group_and_a_damaged_store_is_rebuilt(pipeline, resolver):
    chunks = chunks_of(cut(SAMPLE, 200), flush=True)
    daemon = pipeline.daemon("--threads", 1)
    pipeline.send("a", *chunks[:2])
    pipeline.wait_for_no_lag(daemon)
    wait_until(lambda: daemon.metric("streamcoref_open_streams") == 1)
    assert daemon.get("/health") == "running\n"
    assert daemon.metric("streamcoref_words_total") == sum(len(chunk["text"].split()) for chunk in chunks[:2])
    assert daemon.metric("streamcoref_commit_seconds_count") >= 1
    assert 'streamcoref_lag{partition="0"} 0.0' in daemon.get("/metrics")
    assert daemon.stop() == 0
    assert pipeline.admin.describe_groups([pipeline.group])[pipeline.group]["members"] == []
    assert "on 127.0.0.1" in daemon.log.read_text() and "ferry" not in daemon.log.read_text()

    (store,) = pipeline.folder.rglob("store.sqlite")
    assert store.parent.stat().st_mode & 0o077 == 0
    store.write_bytes(store.read_bytes()[:4096] + b"damage" * 10_000)
    pipeline.send("a", *chunks[2:])
    pipeline.wait_for_no_lag(pipeline.daemon("--threads", 1))
    assert plain(pipeline.updates()["a"]) == plain(offline(resolver, "a", chunks))


def test_kcat_produces_text_and_reads_json(kcat, pipeline, start, resolver):
    base = [kcat, "-b", pipeline.connection.servers]
    codecs = ("none", "gzip", "snappy", "lz4", "zstd")
    text = story(0, 1500)
    (pipeline.folder / "story.txt").write_text(text, "utf-8")
    for codec in codecs:
        odd_headers = ["-H", "no-value", "-H", b"\xff=not UTF-8"]
        produce = ["-P", "-t", pipeline.input, "-k", codec, "-z", codec, *odd_headers, pipeline.folder / "story.txt"]
        subprocess.run(base + produce, check=True)
    start("--input-format", "text", "--output-format", "json").drain()
    read = subprocess.run([*base, "-C", "-t", pipeline.output, "-e", "-q"], check=True, capture_output=True)
    expected = [update for codec in codecs for update in plain(resolver.resolve(text, doc=codec).updates)]
    assert without_epoch(read.stdout) == expected


def test_sasl_over_tls(broker, pipeline, tmp_path, capsys, monkeypatch):
    properties = tmp_path / "client.properties"
    properties.write_text(
        f"security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username={broker.user}\n"
        f"ssl.ca.location={broker.certificate}\n"
    )
    monkeypatch.setenv("STREAMCOREF_KAFKA_SASL_PASSWORD", broker.password)
    secure = ["-b", broker.secure_address, "--client-config", properties]
    (tmp_path / "a.txt").write_text(SAMPLE, "utf-8")
    daemon = pipeline.daemon(*secure, "--threads", 1, forked=False)  # for this environment
    assert send(capsys, pipeline, tmp_path / "a.txt", *secure)[0] == 0
    pipeline.wait_for_no_lag(daemon)
    assert "Marta Okafor" in tail(capsys, pipeline, "--no-follow", *secure)[1]
    assert broker.password not in daemon.log.read_text()

    monkeypatch.setattr(clients, "_BOOTSTRAP_TIMEOUT_MS", 1500)
    monkeypatch.setenv("STREAMCOREF_KAFKA_SASL_PASSWORD", "wrong-secret")
    status, _, error = tail(capsys, pipeline, *secure)
    assert status == 1 and "authentication fail" in error.lower() and "wrong-secret" not in error
    properties.write_text(properties.read_text().replace("ssl.ca.location", "#"))
    status, _, error = tail(capsys, pipeline, *secure)
    assert status == 1 and "certificate verify failed" in error and error.count("\n") == 1


def test_a_last_attempt_that_times_out_does_not_hide_the_cause():
    with pytest.raises(BrokerError, match="wrong password"), clients.one_line_errors():
        for cause in (errors.SaslAuthenticationFailedError("wrong password"), errors.RequestTimedOutError()):
            logging.getLogger("kafka.net").warning("Bootstrap connection to %s failed: %s", "node", cause)
        raise errors.KafkaTimeoutError


def test_send_reports_bad_lines_and_sends_the_rest(pipeline, start, tmp_path, capsys):
    path = tmp_path / "news.jsonl"
    path.write_text('{"id": "a", "text": "Ada left."}\nnot JSON\n{"id": "", "text": "x"}\n{"id": 2, "text": ""}\n')
    status, _, error = send(capsys, pipeline, path)
    assert status == 1 and "line 2" in error and "id is empty" in error and "sent 2 documents" in error
    assert {doc: updates[-1].end for doc, updates in start().drain().items()} == {"a": 9, "2": 0}


def test_a_file_sent_again_after_an_interruption_is_not_spliced(pipeline, start, tmp_path, capsys):
    path = tmp_path / "a.txt"
    path.write_bytes(b" " * 70_000 + b"\xff")
    assert send(capsys, pipeline, path, "--doc", "a")[0] == 1
    path.write_bytes(b" " * 70_000)
    assert send(capsys, pipeline, path, "--doc", "a")[0] == 0
    assert [update.reason for update in start().drain()["a"] if update.final] == ["gap", "end"]


def test_send_passes_on_a_pipe_as_it_comes(pipeline):
    words = ["send", "-", "--doc", "live", "-b", pipeline.connection.servers, "--input-topic", pipeline.input]
    with subprocess.Popen(COMMAND + words, stdin=subprocess.PIPE) as sender:
        sender.stdin.write(b"Ada left.")
        sender.stdin.flush()
        assert json.loads(wait_until(lambda: pipeline.records(pipeline.input))[0].value)["text"] == "Ada left."
    assert json.loads(pipeline.records(pipeline.input)[-1].value) == {"text": "", "seq": 1, "final": True}


def test_tail_shows_control_characters_and_refuses_other_records(pipeline, start, capsys):
    pipeline.send("\x1b[2J", {"text": SAMPLE})
    pipeline.send("other", {"text": "Ada left."})
    start().drain()
    _, shown, _ = tail(capsys, pipeline, "--no-follow", "--format", "text", "--doc", "\x1b[2J")
    assert "\\u001b[2J  segment 0" in shown and "Marta Okafor" in shown
    assert "\x1b" not in shown and "other  segment" not in shown
    pipeline.producer.send(pipeline.output, b"hello", b"k").get(30)
    status, _, error = tail(capsys, pipeline, "--no-follow")
    assert status == 1 and "not an update" in error


@pytest.mark.parametrize("words", [["serve"], ["tail"], ["send", __file__]])
def test_no_broker_is_a_one_line_error(words, tmp_path):
    quick = "import streamcoref.kafka.clients as c; c._BOOTSTRAP_TIMEOUT_MS = 300\n"
    quick += "from streamcoref.__main__ import launch; launch()"
    address = f"127.0.0.1:{free_port()}"
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", quick, *words, "-b", address], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and address in done.stderr, done.stderr


def test_the_broker_script_prints_one_line_and_stops_on_sigterm(java):
    port = free_port()
    script = [sys.executable, Path(__file__).parents[1] / "broker.py", "--port", str(port)]
    with subprocess.Popen(script, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().endswith(f"ready on 127.0.0.1:{port}\n")
            socket.create_connection(("127.0.0.1", port)).close()
        finally:
            process.terminate()
        assert (process.stdout.read(), process.wait()) == ("", 0)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
