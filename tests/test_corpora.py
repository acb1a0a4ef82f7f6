import gzip
import io
import json
import lzma
import random
import re
import tarfile
from pathlib import Path

import pytest

from streamcoref import InputError
from streamcoref.corpora import Document, read_corpus, write_conll, write_conllu, write_e2e, write_jsonl
from streamcoref.corpora.tokens import join_tokens, split_text
from streamcoref.metrics import count_document, summarise

SAMPLES = Path(__file__).parent / "corpora"
CONLL, CONLLU, GAPS = ((SAMPLES / name).read_text("utf-8") for name in ("engine.conll", "engine.conllu", "gaps.conllu"))
ENTITIES = [["Ada", "She"], ["the old inventor", "his"], ["his engine"]]
WRITERS = [write_conll, write_conllu, write_e2e, write_jsonl]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "corpus"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_corpus(path, **options))

    return read


def written(writer, documents):
    writer(documents, file := io.StringIO())
    return file.getvalue()


def phrases(document):
    return [[document.text[start:end] for start, end in cluster] for cluster in document.clusters[document.scheme()]]


def letters(document):
    return sorted(sorted("".join(phrase.split()) for phrase in cluster) for cluster in phrases(document))


@pytest.mark.parametrize("content", [CONLL, CONLLU])
def test_token_formats_become_natural_text_with_speakers(read, content):
    (document,) = read(content, scheme="gum")
    assert (document.id, list(document.clusters), phrases(document)) == ("engine", ["gum"], ENTITIES)
    turns = [(document.text[start:end], name) for start, end, name in document.speakers]
    assert turns == [("Ada met the old inventor.", "Mary"), ("She didn't like his engine.", "John")]


@pytest.mark.parametrize("content", [CONLL, CONLLU])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \n"),
        lambda text: text.replace("\n", "\t\n"),
        lambda text: "\n# a note\n\n" + text.replace("\n\n", "\n\n\n").rstrip(),
    ],
)
def test_files_as_editors_save_them(read, content, saved):
    assert read(saved(content)) == read(content)


def test_an_empty_last_column_stays_a_column(read):
    content = "#begin document (a); part 0\na\t0\t0\tAda\t_\t(0)\na\t0\t1\tcame\t_\t\n\n#end document\n"
    (document,) = read(content)
    assert written(write_conll, [document]) == content
    moved = document.relabelled("gum", [[(4, 8)]])
    assert written(write_conll, [moved]).splitlines()[1:3] == ["a\t0\t0\tAda\t_\t-", "a\t0\t1\tcame\t_\t(0)"]


def test_new_clusters_change_only_the_coreference(read):
    (conll,), (conllu,) = read(CONLL), read(CONLLU)
    lines = written(write_conll, [conll.relabelled("gum", [[(0, 3)]])]).splitlines()
    assert [line.rpartition(" ")[0] for line in lines] == [line.rpartition(" ")[0] for line in CONLL.splitlines()]
    again = conllu.relabelled("gum", conllu.clusters["unnamed"], conllu.types["unnamed"])
    assert written(write_conllu, [again]) == CONLLU.replace("Bridge=e2<e3|", "")


def test_entity_ids_are_unique_in_a_conllu_file():
    text = written(write_conllu, [Document(name, "Ada came.", {"gum": [[(0, 3)]]}) for name in "ab"])
    assert re.findall(r"Entity=\((\w+)", text) == ["e1", "e2"]


def test_empty_nodes_and_mentions_in_pieces_are_kept_and_scored(read):
    (document,) = read(GAPS)
    assert phrases(document) == [["Ana"], ["el taller ayer nuevo"]]
    assert written(write_conllu, [document]) == GAPS
    assert summarise([count_document(document, document)])["muc"].f1 == 1
    spans_only = document.relabelled("unnamed", document.clusters["unnamed"])
    assert summarise([count_document(document, spans_only)])["mentions"][:2] == (1 / 3, 1 / 2)


@pytest.mark.parametrize("writer", WRITERS)
def test_any_nested_spans_of_plain_text_survive_every_format(read, writer):
    chance = random.Random(0)
    text = "Mr. O'Neil's\tdog (Rex) didn't bark. \n\n#1 said “no”… 3.5 کتاب\u200cها 🙂 e\u0301x-ray!"
    solid = [offset for offset, letter in enumerate(text) if not letter.isspace()]
    documents = []
    for number in range(100):
        clusters, used = [[], []], []
        for _ in range(8):
            start, last = sorted(chance.choices(solid, k=2))
            if not any(a < start <= b < last or start < a <= last < b or (a, b) == (start, last) for a, b in used):
                used.append((start, last))
                chance.choice(clusters).append((start, last + 1))
        documents.append(Document(f"my\tdoc {number}", text, {"gum": [c for c in clusters if c]}))
    assert list(map(letters, read(written(writer, documents)))) == list(map(letters, documents))


def test_crossing_mentions_of_one_entity_are_refused_as_brackets():
    with pytest.raises(InputError, match="cross"):
        written(write_conll, [Document("a", "a b c d", {"gum": [[(0, 5), (2, 7)]]})])


def test_our_json_lines_keep_every_field(read):
    clusters = {"gum": [[(0, 3)]], "litbank": []}
    document = Document("a", "Ada\u2028came", clusters, {"gum": ["person"]}, [(0, 3, "Jo")], "news", "dev", "en")
    assert read(written(write_jsonl, [document])) == [document]


def test_e2e_lines_count_tokens_inclusively_and_keep_other_keys(read):
    record = {"doc_key": "a", "sentences": [["Ada", "King", "came"], ["She", "sat"]], "clusters": [[[0, 1], [3, 3]]]}
    record |= {"speakers": [["-"] * 3, ["Jo"] * 2], "ner": []}
    (document,) = read(json.dumps(record))
    assert phrases(document) == [["Ada King", "She"]]
    assert [name for _, _, name in document.speakers] == ["Jo"]
    assert json.loads(written(write_e2e, [document])) == record


def test_folders_compression_and_splits(tmp_path):
    (tmp_path / "en-train.conllu.gz").write_bytes(gzip.compress(CONLLU.encode()))
    (tmp_path / "test").mkdir()
    (tmp_path / "test" / "a.v4_gold_conll.xz").write_bytes(lzma.compress(CONLL.encode()))
    (tmp_path / "notes.txt").write_text("not a corpus")
    assert [document.split for document in read_corpus(tmp_path)] == ["train", "test"]
    assert [document.source.format for document in read_corpus(tmp_path, split="test")] == ["conll"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CONLL.replace("2)\n", "-\n", 1), "line 4: a mention of entity 2 begins here and never ends"),
        (CONLL.replace("(2\n", "-\n"), "line 6: a mention of entity 2 ends here"),
        (CONLL.replace("(2\n", "(2]\n"), "line 4: the last column"),
        (CONLL.replace("#end document", ""), "line 17: the file ends"),
        (CONLL.replace("#end document\n", CONLL), "line 17: the document from line 1 has no"),
        (CONLL + "stray 0 0 word -", "line 18: a token outside"),
        (CONLL.encode().replace(b"old", b"\xe9"), "line 5: not UTF-8"),
        (CONLLU.replace("\tADJ", ""), "line 10: CoNLL-U has 10 columns"),
        (CONLLU.replace("Entity=e2)|", ""), "line 9: a mention of entity e2 begins here"),
        (CONLLU.replace("Entity=e2)", "Entity=e2"), "line 11: Entity=e2 is not"),
        (CONLLU.replace("0\troot", "1\troot", 1), "line 7: the heads form a cycle"),
        (CONLLU.replace("0\troot", "9\troot", 1), "line 8: head '9'"),
        (CONLLU.replace("4\told", "7\told"), "line 10: word 7"),
        (GAPS.replace("Entity=(e2[2/2]-place-2)|", ""), "line 9: a mention of entity e2[2/2]"),
        ('\n{"text": "Ada", "clusters": [[[0, 4]]]}', "line 2: mention [0, 4]"),
        ('{"text": "Ada", "clusters": [[[0, 3]]], "types": []}', 'line 1: "types"'),
        ('{"text": "Ada", "speakers": [[0, 3]]}', "line 1: speaker turn"),
        ('{"text": "Ada", "v": 2}', "line 1: format version 2"),
        ('{"text": "\\ud800"}', "line 1: holds a lone surrogate"),
        ('{"sentences": [["Ada"]], "clusters": [[[0, 1]]]}', "line 1: mention [0, 1]"),
        ('{"sentences": [["Ada", 1]]}', "line 1: tokens must be"),
        ('{"sentences": [["Ada"]], "speakers": [[]]}', 'line 1: "speakers"'),
        ('{"text": ', "line 1: not JSON"),
        ("Ada came.", "line 1: expected"),
    ],
    ids=lambda value: value if len(value) < 60 else "file",
)
def test_a_malformed_file_gets_its_name_line_and_cause(read, content, message):
    with pytest.raises(InputError, match=re.escape(f"corpus, {message}")):
        read(content)


@pytest.mark.parametrize(
    ("name", "bracket", "writer"),
    [("gum", r"\(", write_conllu), ("litbank", r"\(\d", write_conll), ("mehr", r"\(\d", write_conll)],
)
def test_the_published_corpora_lose_no_mention(shared, read, name, bracket, writer):
    with tarfile.open(shared / "data" / "original" / f"{name}.tar.xz") as archive:
        files = [archive.extractfile(member).read() for member in archive if ".conll" in member.name]
    assert len(files) >= 100
    cell = re.compile(r"[\t|]Entity=([^|\n]*)" if name == "gum" else r"(?m)[ \t]([\d()|]+)$")
    for content in files:
        (document,) = read(content)
        clusters = document.clusters["unnamed"]
        assert sum(map(len, clusters)) == len(re.findall(bracket, " ".join(cell.findall(content.decode()))))
        # Relabelling makes the writer spell out the brackets anew.
        (again,) = read(written(writer, [document.relabelled("gum", clusters)]))
        assert sorted(again.clusters["unnamed"]) == sorted(clusters)


def test_tokens_are_spaced_as_a_writer_would():
    line = "\" I do n't know , \" said the boys ' well - known dog -LRB- Rex -RRB- ."
    tokens = join_tokens([["Title"], [], line.split(" ")])
    assert tokens.text == "Title\n\n\"I don't know,\" said the boys' well-known dog (Rex)."
    assert tokens.sentence_starts == [0, 1]
    assert all(tokens.token_span(*span) == (index, index + 1) for index, span in enumerate(tokens.spans))


def test_a_mention_inside_a_token_widens_unless_the_token_is_taken():
    tokens = join_tokens(["Anglo-French", "ex-wife"])
    assert tokens.token_clusters([[(0, 5)], [(0, 12)], [(16, 20)]]) == [[], [(0, 1)], [(1, 2)]]


def test_plain_text_is_cut_into_sentences_but_not_inside_a_mention():
    text = "Dr. Li didn't go. Yahoo! News did."
    assert split_text(text).words[:5] == ["Dr.", "Li", "did", "n't", "go"]
    assert len(split_text(text).sentences()) == 3
    assert len(split_text(text, keep=[(18, 29)]).sentences()) == 2
