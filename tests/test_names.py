"""Names, speakers, long-term memory and aliases."""

from random import Random

import pytest
from texts import new_name, spans_of

from streamcoref import Aliases, EntityTable, InputError, SnapshotError
from streamcoref.text.names import display_name, name_key, restates


@pytest.fixture(scope="module")
def fiction(resolver):
    return resolver.with_options(scheme="litbank", singletons=True)


def entity_of(result):
    return {mention.text: entity.id for entity in result.entities for mention in entity.mentions}


def turns(stream, *texts):
    return [update for text in texts for update in stream.feed(text + "\n\n") + stream.flush()]


def crowd(count):
    random = Random(0)
    return " ".join(f"Mr. {new_name(random)} walked by." for _ in range(count))


@pytest.mark.parametrize(
    ("text", "same_as"),
    [
        ("poor Miss Taylor's", "Miss Taylor"),
        ("Mr  Bennet", "Mister Bennet"),
        ("former US President Barack Obama, who spoke", "President Barack Obama"),
        ("Emma’s friend Harriet", "HARRIET"),
        ("my dear emma", "Emma"),
        ("آقاي علي كريمي", "آقای علی کریمی"),
        ("حجت\u200cالاسلام والمسلمین سیدحسن احمدی\u200cنژاد", "حجت الاسلام سید حسن احمدینژاد"),
        ("«محمد رضا پور محمدی»، وزیر نیرو", "محمدرضا پورمحمدی"),
        ("حضرت آیت\u200cالله خامنه\u200cای", "امام خامنه ای"),
        ("John Smith, Chairman and CEO of Acme", "John Smith"),
    ],
)
def test_spellings_of_one_name(text, same_as):
    assert name_key(text, True) == name_key(same_as, True)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("اکبر هاشمی رفسنجانی", "محسن هاشمی رفسنجانی"),
        ("محمد رضا احمدی", "علی رضا احمدی"),
        ("آقای راد", "خانم راد"),
        ("Ada, Charles and Mary", "Ada"),
        ("Ada, and her sister", "Ada"),
    ],
)
def test_different_names(one, other):
    assert name_key(one, True) != name_key(other, True)


@pytest.mark.parametrize(
    ("text", "named"), [("فرماندار اندیمشک", False), ("امام جمعه قم", False), ("امام خمینی", True), ("قاضی زاده", True)]
)
def test_a_persian_office_is_no_name(text, named):
    assert bool(name_key(text, True)[0]) == named


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("Emma Woodhouse, handsome, clever, and rich", "name", "Emma Woodhouse"),
        ("poor Miss\nTaylor's", "name", "Miss Taylor"),
        ("Mr. and Mrs. Weston", "name", "Mr. and Mrs. Weston"),
        ("Ada, Charles and Mary", "name", "Ada, Charles and Mary"),
        ("A tall, thin man, who sang", "nominal", "A tall, thin man"),
        ("the company, a maker of tools", "nominal", "the company"),
        ("Zoe\u0308 Bronte\u0308", "name", "Zoë Brontë"),
        ("the man who sold the world", "nominal", "the man"),
    ],
)
def test_display_names(text, kind, name):
    assert display_name(text, kind, True)[1] == name


@pytest.mark.parametrize(
    ("outer", "inner", "one"),
    [
        ("Mrs. Bates, the widow of a vicar", "Mrs. Bates", True),
        ("Zillah\n(our housekeeper)", "Zillah", True),
        ("poor dear Jane", "Jane", True),
        ("Ada, Charles and Mary", "Ada", False),
        ("Alice, the Hatter and the Hare", "Alice", False),
        ("Ada's friend", "Ada", False),
        ("the mayor of Paris", "Paris", False),
        ("apples, pears", "apples", False),
    ],
)
def test_a_name_with_an_aside_is_one_mention(outer, inner, one):
    assert restates(outer, inner) == one


def test_forms_of_a_name_are_one_and_titles_keep_a_couple_apart(fiction):
    text = (
        "Miss Elizabeth Bennet walked to town. Mr. Bennet stayed in the library. Mrs. Bennet was ill. "
        "Elizabeth came back at noon. Mr. Bennet was asleep, and Mrs. Bennet was not."
    )
    result = fiction.resolve(text)
    ids = entity_of(result)
    assert ids["Miss Elizabeth Bennet"] == ids["Elizabeth"]
    assert len({ids["Elizabeth"], ids["Mr. Bennet"], ids["Mrs. Bennet"]}) == 3
    assert result.entities[0].name == "Miss Elizabeth Bennet"


def test_a_name_recalls_its_old_id_after_a_crowd(fiction):
    stream = fiction.with_options(slots=4, long_term=16, eviction="lru").stream()
    first = turns(stream, "Ada Lovelace wrote notes. Ada was proud of them.")
    later = turns(stream, crowd(300), "Then Ada Lovelace came back.")
    ada = first[0].entities[0].id
    assert any(ada in update.parked for update in later)
    assert [(entity.id, entity.status, entity.count) for entity in later[-1].entities] == [(ada, "recalled", 3)]

    forgetful = fiction.with_options(slots=4, long_term=0, eviction="lru").stream()
    updates = turns(forgetful, "Ada Lovelace wrote notes.", crowd(20), "Then Ada Lovelace came back.")
    assert updates[-1].entities[0].status == "new"


def test_a_full_name_merges_its_parts(fiction):
    stream = fiction.with_options(slots=4, eviction="lru").stream()
    parts = "Harriet sang, and Harriet danced.", crowd(12), "Miss Smith was at school.", crowd(12)
    updates = turns(stream, *parts, "Her name was Harriet Smith.")
    (survivor,) = {merge.into for merge in updates[-1].merged}
    entity = EntityTable(updates).by_id[survivor]
    assert {"Harriet", "Miss Smith", "Harriet Smith"} <= {mention.text for mention in entity.mentions}
    assert entity.name == "Harriet Smith"


@pytest.mark.parametrize(("meeting", "one"), [("It rained.", True), ("Mrs. Hale came in.", False)])
def test_the_only_bearer_of_a_surname_is_one_person_and_relatives_are_two(fiction, meeting, one):
    titled, given = ["Mrs. Hale cooked, and she sang."] * 9, ["Clara sewed, and she sang."] * 9
    full = "Clara Hale wrote, and she sang."
    stream = fiction.with_options(slots=4, eviction="lru").stream()
    updates = turns(stream, *titled, crowd(50), *given, full, meeting, *[full] * 4)
    ids = {mention.text: entity.id for entity in EntityTable(updates).entities() for mention in entity.mentions}
    assert ids["Clara"] == ids["Clara Hale"]
    assert (ids["Clara"] == ids["Mrs. Hale"]) == one


def test_one_sign_of_gender_keeps_a_father_from_his_daughters_name(fiction):
    first, second = turns(fiction.stream(), "Emma Woodhouse was rich.", "Mr. Woodhouse was old.")
    assert first.entities[0].id != second.entities[0].id


def test_a_newcomer_is_not_merged_into_someone_barely_known(fiction):
    updates = turns(fiction.stream(), "Mr. Baker is sixty.", "A boy came in. The boy was called Baker. He was six.")
    assert not any(update.merged for update in updates)
    strict = fiction.with_options(min_confidence=0.999)
    assert len(set(entity_of(strict.resolve("Dr. Patel examined the boy. Mr. Patel paid.")).values())) == 3


def test_the_narrator_outlasts_a_crowd(fiction):
    stream = fiction.with_options(slots=4, eviction="lru").stream()
    updates = turns(stream, "I went to sea, for I was poor.", crowd(60), "At last I came home.")
    assert updates[0].entities[0].id == updates[-1].entities[0].id


CHAT = [("Ana", "I lost my keys."), ("Ben", "I think you left them here."), ("Ana", "Can you bring them to me?")]


def pronouns_by_speaker(entities):
    return {e.speaker: [m.text for m in e.mentions if m.kind == "pronoun"] for e in entities if e.speaker}


def test_i_and_you_follow_the_speakers(resolver):
    stream, expected = resolver.stream(), {"Ana": ["I", "my", "you", "me"], "Ben": ["I", "you"]}
    updates = [update for speaker, text in CHAT for update in stream.feed(text, speaker) + stream.flush()]
    entities = EntityTable(updates).entities()
    assert pronouns_by_speaker(entities) == expected
    assert [entity.name for entity in entities if entity.speaker] == ["Ana", "Ben"]
    typed = "\n".join(f"{speaker}: {text}" for speaker, text in CHAT)
    assert pronouns_by_speaker(resolver.resolve(typed).entities) == expected


TWAIN = "Samuel Clemens piloted boats. The river was long. Mark Twain wrote books. Mr. Twain was a plumber."
TABLE = {"Q1": ["Mark Twain", "Samuel Clemens"], "Q2": "Mr. Twain"}


def test_aliases_link_their_names_and_keep_ids_apart(fiction):
    for result in (fiction.with_options(aliases=TABLE).resolve(TWAIN), fiction.resolve(TWAIN, aliases=TABLE)):
        listed = {entity.alias_id: entity for entity in result.entities if entity.alias_id}
        assert [mention[:2] for mention in listed["Q1"].mentions] == spans_of(TWAIN, "Samuel Clemens", "Mark Twain")
        assert (listed["Q1"].name, listed["Q2"].name) == ("Mark Twain", "Mr. Twain")
        assert listed["Q1"].to_dict()["alias_id"] == "Q1"


def test_a_documents_own_table_must_come_with_its_snapshot(fiction):
    stream = fiction.stream(aliases=TABLE)
    turns(stream, "Samuel Clemens piloted boats.")
    with pytest.raises(SnapshotError, match="aliases"):
        fiction.restore(stream.to_bytes())
    (update,) = turns(fiction.restore(stream.to_bytes(), aliases=TABLE), "Mark Twain wrote.")
    assert (update.entities[0].alias_id, update.entities[0].count) == ("Q1", 2)


@pytest.mark.parametrize(
    "content",
    [
        'Q1,"Acme, Inc.",ACME\nQ2,Zenith,Shared\nQ1,Shared\n',
        "\ufeffid;name;alias\r\n\r\nQ1;Acme, Inc.;ACME\r\nQ2;Zenith;Shared;;\r\nQ1;Shared;\r\n;;\r\n",
        "Q1\tAcme, Inc.\nQ2\tZenith\nQ1\tACME\nQ1\tShared\nQ2\tShared",
    ],
)
def test_alias_files_as_people_save_them(tmp_path, content):
    (tmp_path / "names.csv").write_bytes(content.encode())
    table = Aliases(tmp_path / "names.csv")
    assert table.describe(table.find("Acme's")) == ("Acme, Inc.", "Q1")
    assert table.find("the Zenith") not in (0, table.find("Acme"))
    assert table.find("Shared") == table.find("name") == 0


def test_an_alias_row_without_a_name_is_refused(tmp_path):
    (tmp_path / "names.csv").write_text("Q1,Acme\nZenith\n")
    with pytest.raises(InputError, match="line 2"):
        Aliases(tmp_path / "names.csv")


@pytest.mark.parametrize(
    "labels", [("Speaker 1", "Speaker 2"), ("SPEAKER_00", "SPEAKER_01"), ("a@x.com", "b@x.com"), ("Tom (A)", "Tom (B)")]
)
def test_speakers_with_like_labels_stay_apart(resolver, labels):
    stream = resolver.stream()
    updates = [update for label in labels * 2 for update in stream.feed("I think I am right. ", label)] + stream.close()
    found = [(entity.name, entity.speaker, len(entity.mentions)) for entity in EntityTable(updates).entities()]
    assert found == [(label, label, 4) for label in labels]


@pytest.mark.parametrize(
    "names",
    [
        ("Mr. A. Brown", "Mr. C. Brown"),
        ("John Smith Sr.", "John Smith Jr."),
        ("George H. W. Bush", "George W. Bush"),
        ("Catherine of Aragon", "Catherine of Valois"),
        ("Patient 1", "Patient 2"),
    ],
    ids=str,
)
def test_initials_numbers_and_seats_tell_namesakes_apart(resolver, names):
    text = "{0} met {1} at noon, but {0} was angry and {1} left.".format(*names)
    spans = spans_of(text, *names * 2)
    result = resolver.resolve(text, mentions=spans)
    assert result.clusters() == [spans[::2], spans[1::2]]
