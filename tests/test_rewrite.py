import pickle
import random
import tracemalloc

import pytest
from marked import marked

from streamcoref import EntityUpdate, InputError, Mention, Merge, Resolution, Update
from streamcoref.output.rewrite import Rewriter

REWRITTEN = [
    ("[Ana|1] found [her|1] coat. Ben thanked [her|1].", "Ana found Ana's coat. Ben thanked Ana."),
    ("[The twins|1] lost [their|1] dog.", "The twins lost the twins' dog."),
    ("I sold [the car|1]. [It|1]'s old.", "I sold the car. The car's old."),
    ("[Charles|1] lost [his|1] hat.", "Charles lost Charles's hat."),
    ("[The children|1] lost [their|1] way.", "The children lost the children's way."),
    ("[Ana|1] won’t say that the coat is [hers|1].", "Ana won’t say that the coat is Ana’s."),
    ("[Ana|1] left. I gave [her|1] the key.", "Ana left. I gave Ana the key."),
    ("[Ana|1] left. I kissed [her|1] warmly.", "Ana left. I kissed Ana warmly."),
    ("[Ana|1] hid it behind [her|1] back.", "Ana hid it behind Ana's back."),
    ("I bought [a car|1]. [It|1] is old.", "I bought a car. The car is old."),
    ("[Old dogs|1] bark when [they|1]'re sad.", "Old dogs bark when old dogs are sad."),
    ("[The team|1] won, and [they|1] cheered.", "The team won, and the team cheered."),
    ("[The Senate|1] met, and [it|1] voted.", "The Senate met, and the Senate voted."),
    ("I saw [The Hague|1], and liked [it|1].", "I saw The Hague, and liked The Hague."),
    ("[Ana|1] ran. [She|1?] fell.¶ [Ana|1] rose. [She|1] won.", "Ana ran. She fell. Ana rose. Ana won."),
    ("[Ana|1] wrote `<code>`. [She|1] left.", "Ana wrote `<code>`. Ana left."),
    ("[Big Oil|1], or [BO|1], lost [its|1] way.", "Big Oil, or BO, lost Big Oil's way."),
    ("[Ana's|1] dog saw [her|1].", "Ana's dog saw Ana."),
    ("[Tom|1] met [[his|1] sister|2]. [She|2] smiled.", "Tom met Tom's sister. Tom's sister smiled."),
    ("[Tom|1] met [[his|1] sister|2].¶ [She|2] smiled.", "Tom met Tom's sister. Tom's sister smiled."),
    ("[My brother|1] said that [he|1] was ill.", "My brother said that my brother was ill."),
    ("[Ana|1]  ran.\r\n\r\n\t[She|1]  fell. 🙂", "Ana  ran.\r\n\r\n\tAna  fell. 🙂"),
    ("[Ana\r\nLee|1] ran. [She|1] fell.", "Ana\r\nLee ran. Ana Lee fell."),
    ("[Ana|1] ran. [She|1] fell.¶ [Ana Lee|1] rose. [She|1] won.", "Ana ran. Ana fell. Ana Lee rose. Ana Lee won."),
    ("[Ana|1] ran `x`.\n```\n[she|1]¶ [she|1]\n```\n[She|1] fell.", "Ana ran `x`.\n```\nshe she\n```\nAna fell."),
]
UNCHANGED = [
    "[Ana|1] hurt [herself|1].",
    "[Ana|1] said: [I|1] lost [my|1] coat.",
    "[He|1] lost [his|1] hat.",
    "[Ana|1] ran. [She|1?] fell.",
    "[Ana|1] ran. [She|1?] fell. [She|1] wept.",
    "[Mr. Woodhouse|1] sat. [Mr. Weston|1] came, and [he|1] bowed.",
    "He [resigned|1]. [It|1] shocked us.",
    "[Many people|1] came. [They|1] left.",
    "[The sky|1] is dark. [It|1] is raining.",
    "[The plan|1] failed. [It|1] is important to know why.",
    "[The car|1] is old, isn't [it|1]?",
    "[Nobody|1] lost [their|1] way.",
    "[Every student|1] lost [his|1] way.",
    "[A student|1] may bring [his|1] or [her|1] dog.",
    "[The team|1] won, and [they|1] are glad.",
    "[Ana|1] said [she|1]'d go.",
    "[Ana|1] came, and I gave [her|1] flowers.",
    "[The twins|1] came. I saw [them|1] both.",
    "[His sister|1] came. [She|1] smiled.",
    "[[His|2] wife|1] met [[her|1] husband|2].",
    '"[My brother|1] is ill," she said. "Is [he|1] at home?"',
    "[The tool|1] is at https://example.org/[it|1]/docs and [it|1]@example.org.",
    "[The tool|1] has `for [it|1] in x` and <code>[it|1]</code>.",
    "[The tool|1] has `a b¶ [it|1] c`.",
    "[The tool|1] runs:\n\n    x = next( [it|1] )\n",
    "[The tool|1] runs:\n~~~~\n~~~\n[it|1]\n",
    "[Acme|1] grew. [The company|1] hired.",
    "",
]


@pytest.mark.parametrize(("markup", "expected"), REWRITTEN)
def test_pronouns_become_names(markup, expected):
    assert marked(markup).rewrite() == expected


@pytest.mark.parametrize("markup", UNCHANGED)
def test_what_a_name_would_spoil_stays(markup):
    result = marked(markup)
    assert result.rewrite() == result.text


@pytest.mark.parametrize(
    ("markup", "name", "expected"),
    [
        ("[The man who left|1] rang. [He|1] wept.", "The man", "The man wept."),
        ("[A tall, thin man|1] rang. [He|1] wept.", "A tall", "He wept."),
        ("[The Bennets|1] rang. [They|1] are here.", "Bennets", "The Bennets are here."),
    ],
)
def test_a_name_that_is_part_of_its_mention(markup, name, expected):
    result = marked(markup)
    result.updates[0].entities[0].name = name
    assert result.rewrite().endswith(f"rang. {expected}")


def test_the_model_and_the_rewriter_together(resolver):
    for text, expected in {
        "Ana found her coat. Ben thanked her.": "Ana found Ana's coat. Ben thanked Ana.",
        "The twins lost their dog.": "The twins lost the twins' dog.",
        "I sold the car. It's old.": "I sold the car. The car's old.",
        "Tom met his sister. She smiled.": "Tom met Tom's sister. Tom's sister smiled.",
        "The man who sold the house left. He was glad.": "The man who sold the house left. The man was glad.",
    }.items():
        assert resolver.resolve(text).rewrite() == expected


def test_persian_is_refused():
    with pytest.raises(InputError, match="only English"):
        marked("[سارا|1] آمد و [او|1] نشست.").rewrite()


def test_a_listed_name_stands_for_its_aliases():
    result = marked("[Big Blue|1] grew, and [it|1] hired.")
    result.updates[0].entities[0].name, result.updates[0].entities[0].alias_id = "eBay", "7"
    result = Resolution(result.text, result.updates)
    assert result.rewrite() == "Big Blue grew, and eBay hired."
    assert result.rewrite(first_only=True) == "eBay grew, and it hired."


def test_a_lower_confidence_replaces_more():
    assert marked("[Ana|1] ran. [She|1?] fell.").rewrite(min_confidence=0.2) == "Ana ran. Ana fell."


def test_descriptions_are_replaced_on_request():
    result = marked("[Acme|1], [the company|1], grew. [The company|1] hired, and [the firm's|1] stock rose.")
    assert result.rewrite(descriptions=True) == "Acme, the company, grew. Acme hired, and Acme's stock rose."


def test_first_only_names_each_entity_once_in_the_range():
    result = marked(
        "[Emma Woodhouse|1] met [the vicar|2].¶ [Emma|1] greeted [him|2], and [she|1] liked [him|2].¶ [She|1] left."
    )
    start, end = result.updates[1].start + 1, result.updates[1].end
    assert result.rewrite(start, end, first_only=True) == "Emma Woodhouse greeted the vicar, and she liked him."
    assert result.rewrite(start, end) == "Emma greeted the vicar, and Emma Woodhouse liked the vicar."
    assert result.rewrite(first_only=True) == result.text
    assert [entity.name for entity in result.entities_in(start, end)] == ["Emma Woodhouse", "the vicar"]
    assert [entity.name for entity in result.entities_in(end)] == ["Emma Woodhouse"]


def test_first_only_does_not_double_a_name_whose_mention_is_cut():
    result = marked("[Ana Lee|1] ran. [Ana|1] Lee fell.")
    assert result.rewrite(13, first_only=True) == "Ana Lee fell."


def test_first_only_uses_a_name_that_comes_later():
    result = marked("[She|1] ran.¶ [Ana|1] fell.¶ [Ana Lee|1] rose.")
    assert result.rewrite(0, 8, first_only=True) == "Ana Lee ran."
    assert result.rewrite(0, 8) == "She ran."


def test_a_range_leaves_a_pronoun_that_it_cuts():
    result = marked("[Ana|1] ran. [She|1] fell.")
    assert (result.rewrite(0, 11), result.rewrite(10, 99)) == ("Ana ran. Sh", "he fell.")
    with pytest.raises(InputError, match="not a range"):
        result.rewrite(5, 2)


def test_offsets_lead_back_to_the_original():
    result = marked("[Anabel|1] ran. [She|1] lost [her|1] coat.")
    for start in 0, 7:
        new = pickle.loads(pickle.dumps(result.rewrite(start)))
        for word, old in ("ran", "ran"), ("lost", "lost"), ("Anabel's", "her"), ("bel's co", "her co"), ("t.", "t."):
            at = new.index(word)
            assert result.text[slice(*new.original_span(at, at + len(word)))] == old
        assert new.original_offset(len(new)) == len(result.text)


@pytest.mark.parametrize("markup", [markup for markup, _ in REWRITTEN] + UNCHANGED)
def test_streaming_agrees_with_the_whole_result(markup):
    result, rewriter, chance = marked(markup), Rewriter(), random.Random(0)
    fed, output = 0, ""
    for update in result.updates:
        while fed < update.end:
            size = chance.randint(1, 9)
            rewriter.feed(result.text[fed : fed + size])
            fed += size
        output += rewriter.apply(update)
    assert output == result.rewrite()


def test_a_merged_entity_goes_on_under_the_surviving_name():
    result = marked("[Ana|1] met [her|1] end. [The cook|2] fell, and [she|2] wept.¶ [Ana|1] rose. [She|1] won.")
    result.updates[1].merged.append(Merge(2, 1))
    assert Resolution(result.text, result.updates).rewrite().endswith("the cook wept. Ana rose. Ana won.")


def test_memory_does_not_grow_with_the_text():
    sentence, rewriter, sizes = "Ana ran. She fell. ", Rewriter(), []
    tracemalloc.start()
    for number in range(3000):
        at = number * len(sentence)
        mentions = [Mention(at, at + 3, "Ana", "name", 1), Mention(at + 9, at + 12, "She", "pronoun", 1)]
        entities = [EntityUpdate(number, "new", "Ana", None, 2, mentions)]
        rewriter.feed(sentence)
        update = Update(None, "m", number, at, at + len(sentence), entities=entities, evicted=[number - 1])
        assert rewriter.apply(update) == "Ana ran. Ana fell. "
        if number in (999, 2999):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < sizes[0] + 30_000
