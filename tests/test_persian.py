"""The model `fa`, and Persian as people type it."""

import json
import re
from random import Random

import pytest
from texts import spans_of, story

from streamcoref import Aliases, InputError, ScriptError
from streamcoref.cli import main
from streamcoref.text.speakers import typed_label

NEWS = (
    "به گزارش خبرنگار ما، علی کریمی وزیر نیرو امروز به شیراز سفر کرد. وی در جمع خبرنگاران گفت: «سد تازه در سال ۱۴۰۳ "
    "آماده می\u200cشود.» کریمی افزود که نیروگاه\u200cهای شیراز کافی نیستند؛ آیا دولت کمک می\u200cکند؟ "
    "او امیدوار است.\n\n"
)


def digits_from(zero):
    return lambda letter: chr(zero + int(letter)) if letter.isdigit() else letter


# What each letter becomes.
TYPINGS = {
    "Arabic letters": lambda letter: {"ی": "ي", "ک": "ك"}.get(letter, letter),
    "spaces for non-joiners": lambda letter: letter.replace("\u200c", " "),
    "diacritics": lambda letter: letter + "\u064e" * (letter in "رک") + "\u0650" * (letter == "د"),
    "tatweel": lambda letter: letter + "\u0640\u0640" * (letter in "سش"),
    "direction marks": lambda letter: {" ": "\u200f \u200e", ".": "\u200f.\u200f"}.get(letter, letter),
    "Arabic digits": digits_from(0x660),
    "Latin digits": digits_from(0x30),
    "straight quotes": lambda letter: '"' if letter in "«»" else letter,
    "Latin punctuation": lambda letter: {"؟": "?", "؛": ";", "،": ","}.get(letter, letter),
    "decomposed letters": lambda letter: letter.replace("آ", "\u0627\u0653"),
    "CRLF": lambda letter: letter.replace("\n", "\r\n"),
}


def test_a_news_item(persian):
    result = persian.resolve(NEWS)
    minister = result.entities[0]
    assert {mention[:2] for mention in minister.mentions} >= set(spans_of(NEWS, "علی کریمی", "وی", "کریمی"))
    assert (minister.name, minister.type, minister.mentions[0].kind) == ("علی کریمی", "person", "name")
    assert spans_of(NEWS, "شیراز", "شیراز") in result.clusters()
    assert (persian.language, persian.schemes) == ("fa", ("persian",))


@pytest.mark.parametrize("typing", TYPINGS)
def test_ways_of_typing_give_the_same_entities(persian, typing):
    clean = NEWS + story(Random(0), 25, language="fa")
    pieces = list(map(TYPINGS[typing], clean))
    origins = [at for at, piece in enumerate(pieces) for _ in piece]
    typed = "".join(pieces)
    assert typed != clean
    result, expected = persian.resolve(typed), persian.resolve(clean)
    assert len(expected.updates) > 1
    assert [[(origins[a], origins[b - 1] + 1) for a, b in own] for own in result.clusters()] == expected.clusters()
    assert all(typed[m.start : m.end] == m.text for entity in result.entities for m in entity.mentions)


def test_titles_recall_a_name_and_keep_a_couple_apart(persian):
    stream = persian.with_options(slots=4, eviction="lru", singletons=True).stream()

    def ids(text):
        updates = stream.feed(text + "\n\n") + stream.flush()
        return {m.text: entity.id for update in updates for entity in update.entities for m in entity.mentions}

    first = ids("آقای نادری به تبریز رفت و او در آنجا سخنرانی کرد.") | ids("خانم نادری گفت که او در خانه می\u200cماند.")
    ids(story(Random(0), 40, language="fa"))
    later = ids("خانم نادری از سفر خود خبر داد.") | ids("آقای نادری از کار خود استعفا کرد.")
    assert first["آقای نادری"] == later["آقای نادری"] != later["خانم نادری"] == first["خانم نادری"]


def test_aliases(persian):
    text = "جمهوری اسلامی ایران با عراق مذاکره کرد. نمایندگان ايران امروز به بغداد رفتند."
    result = persian.resolve(text, aliases={"IR": ["ایران", "جمهوری اسلامی ایران"]})
    (country,) = [entity for entity in result.entities if entity.alias_id]
    assert country.name == "ایران" and {"جمهوری اسلامی ایران", "ايران"} <= {m.text for m in country.mentions}


@pytest.mark.parametrize(
    ("listed", "written"), [("سید علی خامنه\u200cای", "سیدعلی خامنه ای"), ("رئیسی", "رییسی، وزیر نفت")]
)
def test_aliases_as_people_type_them(tmp_path, listed, written):
    (tmp_path / "names.csv").write_text(f"۱،{listed}\n", "utf-8")
    assert Aliases(tmp_path / "names.csv").find(written)


def test_typed_speakers(persian):
    lines = "مجری: من یک پرسش دارم.", "آقای علی رضایی : من وزیر هستم.", "مجری: من شنیدم.", "آقاي علي رضايي: من رفتم."
    text = "\n".join(lines)
    host, guest, host_again, guest_again = spans_of(text, *["من"] * 4)
    said = [[m[:2] for m in entity.mentions if m.text == "من"] for entity in persian.resolve(text).entities]
    assert [own for own in said if own] == [[host, host_again], [guest, guest_again]]


@pytest.mark.parametrize("line", ["وی افزود: ", "وزیر نیرو اظهار داشت: ", "کریمی می\u200cگوید: ", "منبع: "])
def test_reported_speech_and_headings_are_no_labels(line):
    assert typed_label(line, 0, len(line)) is None


def test_each_model_names_the_other(resolver, persian):
    with pytest.raises(ScriptError, match="use the model 'fa'"):
        resolver.resolve(NEWS)
    with pytest.raises(ScriptError, match="use the model 'en'"):
        persian.resolve("Ada met Charles. She liked his engine.")
    assert persian.resolve('"We will build the dam," he said.\n\n' + NEWS).entities


def test_rewriting_is_refused(persian):
    with pytest.raises(InputError, match="English"):
        persian.resolve(NEWS).rewrite()


def test_the_command_reads_a_file_and_isolates_each_phrase(persian, tmp_path, capsys):
    (path := tmp_path / "خبر.txt").write_text(NEWS, "utf-8-sig")
    assert main(["resolve", str(path), "--model", "fa", "--format", "json"]) == 0
    found = json.loads(capsys.readouterr().out)["entities"]
    assert found == [entity.to_dict() for entity in persian.resolve(NEWS).entities]
    assert main(["resolve", str(path), "--model", "fa"]) == 0
    assert "علی کریمی" in re.findall("\u2068(.*?)\u2069", capsys.readouterr().out)
