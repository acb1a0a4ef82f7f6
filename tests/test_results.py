import csv
import io
import json
import pickle

import pytest
from marked import marked

from streamcoref import Entity, InputError, Mention, Merge, Resolution, Update
from streamcoref.output.nesting import boundaries
from streamcoref.output.table import csv_text
from streamcoref.output.terminal import json_line, marked_text

STORY = "[Mr. Lee|1] met [[his|1] sister|2]. [She|2] smiled.\r\n\r\n¶Then [he|1] left."


def test_a_result_survives_json_and_pickle():
    result = marked(STORY, doc="story")
    result.updates[1].merged, result.updates[1].evicted = [Merge(2, 1)], [1]
    result = Resolution(result.text, result.updates)
    result.rewrite()
    assert Resolution.from_dict(json.loads(json.dumps(result.to_dict()))) == result
    assert pickle.loads(pickle.dumps(result)) == result
    assert [len(entity.mentions) for entity in result.entities] == [5]


def test_a_newer_version_is_refused_and_an_unknown_key_is_not():
    result = marked(STORY)
    update = result.updates[0].to_dict()
    assert Update.from_dict(update | {"later": 1}) == result.updates[0]
    with pytest.raises(InputError, match="version is 2"):
        Update.from_dict(update | {"v": 2})
    with pytest.raises(InputError, match="version is 2"):
        Resolution.from_dict(result.to_dict() | {"v": 2})


def test_rows_number_sentences_and_paragraphs():
    rows = marked(STORY, doc="story").rows()
    assert [(row["text"], row["entity"], row["sentence"], row["paragraph"]) for row in rows] == [
        ("Mr. Lee", 1, 1, 1),
        ("his sister", 2, 1, 1),
        ("his", 1, 1, 1),
        ("She", 2, 2, 1),
        ("he", 1, 3, 2),
    ]


def test_csv_has_one_header_and_no_formulas():
    results = [marked("[=SUM(A1)|1] and [@x;=1|1]", doc="-2+3"), marked(STORY, doc="story")]
    rows = list(csv.DictReader(io.StringIO("".join(csv_text(results)), newline="")))
    assert [(row["doc"], row["text"]) for row in rows[:2]] == [("'-2+3", "'=SUM(A1)"), ("'-2+3", "'@x;=1")]
    assert rows[2] == {key: "" if value is None else str(value) for key, value in results[1].rows()[0].items()}
    assert len(rows) == 7


def test_text_marks_nested_mentions_and_lists_entities():
    assert marked_text(marked(STORY), colour=False).splitlines() == [
        "[Mr. Lee]₁ met [[his]₁ sister]₂. [She]₂ smiled.",
        "",
        "Then [he]₁ left.",
        "",
        "  1  Mr. Lee (person, 3 mentions): Mr. Lee | his | he",
        "  2  his sister (person, 2 mentions): his sister | She",
    ]


def test_control_characters_are_spelled_out():
    result = marked("[Ana\x1bc|1] \x9b2J \u202e [she|1]\x07\r")
    for output in marked_text(result, colour=False), json_line(result.to_dict()):
        assert not set(output) & set("\x1b\x9b\u202e\x07\r")
        assert "Ana\\u001bc" in output
    assert json.loads(json_line(result.text)) == result.text


def test_a_right_to_left_name_keeps_to_itself():
    assert "  1  \u2068سارا\u2069 (person" in marked_text(marked("[سارا|1] آمد و [او|1] نشست."), colour=False)


def test_crossing_mentions_still_nest():
    entities = [Entity(start, "", None, [Mention(start, start + 5, "", "name", 1)]) for start in (0, 3)]
    found = [(boundary.offset, boundary.opens, boundary.entity.id) for boundary in boundaries(entities)]
    assert found == [(0, True, 0), (3, True, 3), (5, False, 3), (5, False, 0)]
