import codecs
import csv
import gzip
import io
import json
import lzma
import os
import select
import subprocess
import sys
from importlib.resources import files

import pytest

from streamcoref import EntityTable, Update
from streamcoref.cli import main

SAMPLE = files("streamcoref").joinpath("sample.txt").read_text("utf-8")
ADA = "Ada met Charles. She liked his engine."
COMMAND = [sys.executable, "-m", "streamcoref", "resolve"]


@pytest.fixture
def resolve(capsys, tmp_path, monkeypatch, resolver):
    """Runs the command in a scratch folder, and gives its status, output and lines of errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("streamcoref.cli.resolve.load_resolver", lambda args: resolver)

    def resolve(*words):
        status = main(["resolve", *words])
        output, errors = capsys.readouterr()
        return status, output, errors.splitlines()

    return resolve


def save(name, content):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parsed(output):
    return [json.loads(line) for line in output.splitlines()]


def entities(result):
    return [entity.to_dict() for entity in result.entities]


def test_every_format_agrees_with_the_api_across_pieces(resolve, resolver, monkeypatch):
    monkeypatch.setattr("streamcoref.files.PIECE_BYTES", 101)  # which cuts words, CRLF and the bytes of a letter
    text = (SAMPLE.replace("Marta", "Märta") * 3).replace("\n", "\r\n")
    name = save("story.txt", text)
    result = resolver.resolve(text, doc=name)
    assert len(result.updates) > 1 and result.rewrite() != text

    def output(form):
        status, output, errors = resolve(name, "--format", form)
        assert (status, errors) == (0, [])
        return output

    assert parsed(output("json")) == [{"id": name, "entities": entities(result)}]
    assert EntityTable(map(Update.from_dict, parsed(output("updates")))).entities() == result.entities
    assert output("rewrite") == result.rewrite()
    assert output("html") == result.to_html()
    rows = csv.DictReader(io.StringIO(output("csv"), newline=""))
    assert [row["text"] for row in rows] == [row["text"] for row in result.rows()]
    assert "[Märta Okafor]" in output("text")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("bom.txt", codecs.BOM_UTF8 + ADA.encode(), []),
        ("bom.txt", codecs.BOM_UTF8 + ADA.encode(), ["--encoding", "UTF8"]),
        ("a.txt.gz", gzip.compress(ADA.encode()), []),
        ("a.TXT.XZ", lzma.compress(ADA.encode()), []),
        ("wide.txt", ADA.encode("utf-16"), ["--encoding", "utf-16"]),
        ("a.jsonl", "\ufeff\r\n" + json.dumps({"id": 7, "text": ADA}) + "\r\n \r\n", []),
        ("a.jsonl.gz", gzip.compress(jsonl({"body": ADA}).encode()), ["--text-field", "body"]),
        ("a.json", jsonl({"text": ADA}), ["--input-format", "jsonl"]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_files_as_people_save_them(resolve, resolver, name, content, options):
    status, output, _ = resolve(save(name, content), "--format", "json", *options)
    assert (status, [record["entities"] for record in parsed(output)]) == (0, [entities(resolver.resolve(ADA))])


def test_a_folder_is_read_in_order_and_a_bad_file_spoils_only_itself(resolve):
    for name in "in/b.txt", "in/sub/c.txt", "in/.hidden", "in/.git/config":
        save(name, ADA)
    save("in/a.txt", "café".encode("cp1252") + b" au lait")
    status, output, errors = resolve("in", "--format", "json")
    assert (status, [record["id"] for record in parsed(output)]) == (1, ["in/b.txt", "in/sub/c.txt"])
    assert errors == ["streamcoref: in/a.txt: byte 3 is not UTF-8; name the encoding with --encoding"]


def test_bad_lines_are_reported_by_number_and_the_others_resolved(resolve):
    bad = [
        b"{oops",
        b"[1]",
        b'{"body": "x"}',
        b'{"text": null}',
        b'{"text": "\\ud800"}',
        b'{"text": "\xe9"}',
        b"[" * 10**5,
    ]
    lines = [b'{"id": "a", "text": "Hi."}', *bad, b'{"id": "z", "text": ""}']
    status, output, errors = resolve(save("in.jsonl", b"\n".join(lines)), "--format", "json")
    assert (status, [record["id"] for record in parsed(output)]) == (1, ["a", "z"])
    causes = ["not JSON", "not a JSON object", "--text-field", "not a string", "surrogate", "--encoding", "not JSON"]
    for number, (error, cause) in enumerate(zip(errors, causes, strict=True), 2):
        assert f"in.jsonl: line {number}: " in error and cause in error


@pytest.mark.parametrize("batch_length", [1, 10**6])
def test_a_document_in_another_script_does_not_stop_the_batch(resolve, monkeypatch, batch_length):
    monkeypatch.setattr("streamcoref.cli.feeding._BATCH_LENGTH", batch_length)
    texts = [ADA, "Анна пришла.", "Анна пришла. " * 99, ADA]
    name = save("in.jsonl", jsonl(*({"id": number, "text": text} for number, text in enumerate(texts))))
    for form in "json", "rewrite":
        status, output, errors = resolve(name, "--format", form)
        assert (status, [record["id"] for record in parsed(output)]) == (1, [0, 3])
        assert [error.split()[1] for error in errors] == ["in.jsonl:2:", "in.jsonl:3:"]
        assert all("script" in error for error in errors)


def test_other_fields_are_kept(resolve, resolver):
    name = save("in.jsonl", jsonl({"id": 7, "url": "u", "text": ADA, "entities": ["mine"]}))
    result = resolver.resolve(ADA)
    assert parsed(resolve(name, "--format", "json")[1]) == [
        {"id": 7, "url": "u", "input_entities": ["mine"], "entities": entities(result)}
    ]
    edits = [edit._asdict() for edit in result.rewrite().edits]
    assert parsed(resolve(name, "--format", "rewrite")[1]) == [
        {"id": 7, "url": "u", "entities": ["mine"], "text": result.rewrite(), "edits": edits}
    ]


def test_a_file_that_breaks_off_ends_with_an_error_and_gives_no_whole_result(resolve, monkeypatch):
    monkeypatch.setattr("streamcoref.files.PIECE_BYTES", 100)
    name = save("cut.txt.gz", gzip.compress(SAMPLE.encode())[:-20])
    status, output, errors = resolve(name, "--format", "updates")
    assert (status, parsed(output)[-1]["reason"], len(errors)) == (1, "error", 1)
    assert resolve(name, "--format", "json")[:2] == (1, "")


@pytest.mark.parametrize("form", ["json", "updates", "rewrite"])
def test_a_stopped_job_resumes_from_any_point(resolve, tmp_path, form):
    texts = [ADA, SAMPLE * 2, "", ADA]
    name = save("in.jsonl", jsonl(*({"id": number % 3, "text": text} for number, text in enumerate(texts))))
    whole = resolve(name, "--format", form)[1].encode()
    for cut in 0, 3, whole.index(b"\n") + 1, len(whole) // 2, len(whole) - 1, len(whole):
        save("out.jsonl", whole[:cut])
        assert resolve(name, "--format", form, "--output", "out.jsonl", "--resume")[0] == 0
        assert (tmp_path / "out.jsonl").read_bytes() == whole


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.txt", "-o", "old.txt"], "missing.txt: no such file"),
        (["latin.txt", "-o", "old.txt"], "--encoding"),
        (["old.txt", "-o", "./old.txt"], "also an input"),
        ([".", "-o", "old.txt"], "also an input"),
        (["a.txt", "-o", "old.txt", "--format", "json", "--resume"], "cannot resume"),
        (["a.txt", "-o", "old.txt", "--format", "html", "--resume"], "--resume needs"),
        (["a.txt", "-o", "nowhere/out.json"], "a folder that exists"),
        (["fake.gz"], "cannot be decompressed"),
    ],
)
def test_an_error_is_one_line_and_loses_nothing(resolve, tmp_path, words, cause):
    for name, content in {"old.txt": "precious", "a.txt": ADA, "latin.txt": b"\xe9a", "fake.gz": ADA}.items():
        save(name, content)
    status, output, errors = resolve(*words)
    assert (status, output, len(errors)) == (1, "", 1)
    assert cause in errors[0]
    assert (tmp_path / "old.txt").read_text() == "precious"


def test_the_output_name_picks_format_and_compression(resolve, tmp_path):
    assert resolve(save("a.txt", ADA), "-o", "out.jsonl.gz") == (0, "", [])
    assert json.loads(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()))["id"] == "a.txt"


@pytest.mark.parametrize("form", ["text", "json", "updates", "rewrite", "html", "csv"])
def test_odd_texts_are_resolved(resolve, form):
    texts = ["", "word", " \n\t ", "🙂" * 50, "a" * 70_000, " " * 70_000]
    status, output, errors = resolve(save("odd.jsonl", jsonl(*({"text": text} for text in texts))), "--format", form)
    assert (status, errors) == (0, [])
    if form == "rewrite":
        assert [record["text"] for record in parsed(output)] == texts


@pytest.mark.parametrize("form", ["text", "json", "rewrite", "csv"])
def test_a_terminal_gets_colour_but_no_control_character_of_the_document(resolve, monkeypatch, form):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    output = resolve(save("\x1b]0;x\x07.txt", SAMPLE + "\x1b]0;x\x07 \x9b2J"), "--format", form)[1]
    assert "\x1b]" not in output and "\x07" not in output and "\x9b" not in output
    assert ("\x1b[1;38" in output) == (form == "text")


def test_progress_shows_on_a_terminal_only(resolve, monkeypatch):
    monkeypatch.setattr("streamcoref.cli.resolve._PROGRESS_DELAY_SECONDS", 0)
    name = save("a.txt", ADA)
    assert resolve(name)[2] == []
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert any("%|" in line for line in resolve(name)[2])
    assert resolve(name, "--no-progress")[2] == []


@pytest.mark.parametrize(
    ("options", "piece"),
    [
        (["--format", "updates"], SAMPLE * 4),
        (["--format", "rewrite", "--input-format", "jsonl"], jsonl({"text": ADA}) + '{"te'),
    ],
    ids=["text", "lines"],
)
def test_a_slow_pipe_is_answered_at_once_and_a_closed_one_ends_quietly(options, piece):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "-", *options], **pipes) as process:
        process.stdin.write(piece.encode())
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 120)[0]
        assert json.loads(process.stdout.readline())
        process.stdout.close()
        process.stdin.write(b'xt": "More."}\n')
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_an_unknown_model_is_one_line(tmp_path, capsys):
    assert main(["resolve", save(str(tmp_path / "a.txt"), ADA), "--model", "nonesuch"]) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert "nonesuch" in error


@pytest.mark.parametrize(("form", "name"), [("conll", "a.conll"), ("conllu", "a.conllu"), ("e2e", "e2e.jsonl")])
def test_corpus_formats_go_out_and_come_back_in(resolve, tmp_path, form, name):
    assert resolve(save("a.txt", ADA), save("b.txt", ADA), "--format", form, "-o", name)[0] == 0
    assert resolve(name, "--format", form) == (0, (tmp_path / name).read_text(), [])
    first, _ = parsed(resolve(name, "--format", "json")[1])
    spans = [(mention["start"], mention["end"]) for mention in first["entities"][0]["mentions"]]
    assert [first["text"][start:end] for start, end in spans] == ["Ada", "She"]
