"""The parts of the Kafka package that need no broker: records, stored formats, tables and client properties."""

import json
from importlib.resources import files

import jsonschema
import pytest

from streamcoref import EntityUpdate, InputError, Mention, Update
from streamcoref.kafka import DocumentTables, changelog, decode_update, wire
from streamcoref.kafka.properties import read_connection
from streamcoref.results import KINDS, TYPES

DEFINITIONS = json.loads(files("streamcoref.kafka").joinpath("wire.schema.json").read_text())["$defs"]


def decode(value, input_format="json"):
    return wire.decode_message(wire.Incoming(0, 0, 0, b"a", value, []), input_format)


def accepted(value, input_format):
    try:
        return bool(decode(value, input_format))
    except wire.BadRecord:
        return False


@pytest.mark.parametrize("input_format", ["json", "msgpack"])
def test_the_daemon_and_the_schema_accept_the_same_input(input_format):
    validator = jsonschema.Draft202012Validator(DEFINITIONS["input"])
    samples = [None, True, 0, -1, 2**53, 1.5, "", "x" * 129, [], {}]
    names = [*DEFINITIONS["input"]["properties"], "unknown"]
    for value in samples + [{"text": "a", name: sample} for name in names for sample in samples]:
        assert accepted(wire.encode(value, input_format), input_format) == validator.is_valid(value), value


def test_the_schema_knows_every_kind_and_type():
    assert DEFINITIONS["mention"]["properties"]["kind"]["enum"] == list(KINDS)
    assert DEFINITIONS["entity"]["properties"]["type"]["enum"] == [*TYPES, None]


@pytest.mark.parametrize(
    ("value", "input_format"),
    [
        (b"[" * 200_000, "json"),
        (b'{"text": "a", "seq": ' + b"9" * 10_000 + b"}", "json"),
        (b"\x91" * 200_000, "msgpack"),
        (b"\xdd\xff\xff\xff\xff", "msgpack"),
        (b"\x81\x90\x01", "msgpack"),
        (b"\x81\xa4text\xa1\xff", "msgpack"),
        (b"\xd7\xff" + b"\xff" * 8, "msgpack"),
        (b"", "msgpack"),
        ("a".encode("utf-16"), "text"),
        (b"a", "xml"),
    ],
    ids=lambda value: str(value[:8]),
)
def test_malformed_values_are_bad_records(value, input_format):
    assert not accepted(value, input_format)


def update(doc, segment, epoch=0, **fields):
    entity = EntityUpdate(1, "updated", "Ada", None, 1, [Mention(segment, segment + 1, "A", "name", 1.0)])
    return Update(doc, "m", segment, segment, segment + 1, entities=[entity], epoch=epoch, **fields)


@pytest.mark.parametrize("output_format", wire.OUTPUT_FORMATS)
def test_an_update_survives_the_wire(output_format):
    assert decode_update(wire.encode(update("é", 0).to_dict(), output_format)) == update("é", 0)


def test_tables_keep_documents_and_epochs_apart():
    tables = DocumentTables()
    arriving = [update("a", 0), update("b", 0), update("a", 1, final=True), update("a", 0, epoch=7)]
    assert [len(tables.apply(next_one).entities()[0].mentions) for next_one in arriving] == [1, 1, 2, 1]
    assert tables.apply(Update("b", "m", 1, 1, 1, final=True, reason="deleted")).entities() == []
    assert list(tables.open) == ["a"]
    for stray in (update("a", 2, epoch=7), update("a", 1, epoch=8), update("c", 1)):
        with pytest.raises(InputError, match="does not follow"):
            tables.apply(stray)


def test_changelog_records_of_format_1_still_open():
    head = bytes.fromhex(
        "dc00100107cd03e8c3c002c4016692c40166c40167092803cd01f49192a16bc40176c4066275666665723c93090801"
    )
    assert changelog.Head.from_bytes(head) == changelog.Head(
        7, 1000, True, None, 2, b"f", [b"f", b"g"], 9, 40, 3, 500, [("k", b"v")], b"buffer", 60, (9, 8, 1)
    )
    assert changelog.Progress.from_bytes(bytes.fromhex("9501a269640c9109cd03e8")) == changelog.Progress(
        "id", 12, [9], 1000
    )
    base, patch = (
        bytes.fromhex("9201c413616e206561726c69657220736e617073686f74"),
        bytes.fromhex("9201c41828b52ffd201c7d0000482c206368616e6765640100964c20"),
    )
    assert changelog.read_snapshot(base, None) == b"an earlier snapshot"
    assert changelog.read_snapshot(base, patch) == b"an earlier snapshot, changed"


def connection(tmp_path, text, **saved_as):
    (tmp_path / "client.properties").write_text(text, **saved_as)
    return read_connection(None, str(tmp_path / "client.properties"))


def test_java_style_properties_as_windows_saves_them(tmp_path, monkeypatch):
    text = (
        "bootstrap.servers = kafka:9093\n# a comment \\\nsecurity.protocol=sasl_ssl\n\nsasl.mechanism=SCRAM-SHA-512\n"
        "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n"
        "    username=\"ada\" \\\n    password='se=cret#1';"
    )
    read = connection(tmp_path, text, encoding="utf-8-sig", newline="\r\n")
    assert (read.servers, read.options["security_protocol"]) == ("kafka:9093", "SASL_SSL")
    assert (read.options["sasl_plain_username"], read.options["sasl_plain_password"]) == ("ada", "se=cret#1")
    assert read.options["ssl_context"].check_hostname and "cret" not in repr(read)
    monkeypatch.setenv("STREAMCOREF_KAFKA_SASL_PASSWORD", "other")
    assert connection(tmp_path, text).options["sasl_plain_password"] == "other"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("hunter2", "line 2"),
        ("security.protocl=hunter2", "line 2"),
        ("sasl.password=hunter2", "security.protocol is PLAINTEXT"),
        ("security.protocol=hunter2", "must be one of"),
        ("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.password=hunter2", "needs sasl.username"),
        ("security.protocol=SSL\nssl.ca.location=missing.pem", "PEM file"),
        ("bootstrap.servers=kafka:hunter2", "HOST:PORT"),
        ("bootstrap.servers=a:9092, b:99999", "HOST:PORT"),
        ("session.timeout.ms=hunter2", "whole number"),
    ],
)
def test_bad_properties_are_named_and_never_quoted(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause) as raised:
        connection(tmp_path, f"bootstrap.servers=kafka:9093\n{lines}\n")
    assert "hunter2" not in str(raised.value)
