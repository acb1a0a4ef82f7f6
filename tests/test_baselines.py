import re
from types import SimpleNamespace

import numpy as np
import pytest

from streamcoref import InputError, Mention
from streamcoref.baselines import NEED_PARSE, link, pairs
from streamcoref.corpora import Document
from streamcoref.corpora.document import Word
from streamcoref.corpora.tokens import join_tokens

TYPES = {"p": "person", "o": "object", "g": "organization"}


def linked(linker, *sentences, scheme="gum", speakers=None):
    """The entities with several mentions. `the_dog:o` is a mention and its type; `/2/nsubj` a head and a relation."""
    rows = [[token.split("/") for token in sentence.split()] for sentence in sentences]
    tokens = join_tokens([[row[0].partition(":")[0].replace("_", " ") for row in sentence] for sentence in rows])
    table = SimpleNamespace(mentions=[], types=[], sentences=[])
    parse = []
    for number, (sentence, first) in enumerate(zip(rows, tokens.sentence_starts, strict=True)):
        for index, (word, *tree) in enumerate(sentence, first):
            text = tokens.words[index]
            if tree:
                parse.append(Word(text.lower(), "_", "_", first + int(tree[0]) - 1 if int(tree[0]) else -1, tree[1]))
            if ":" in word:
                kind = "name" if re.match(r"(?!The |A )[A-Z]", text) else "nominal"
                table.mentions.append(Mention(*tokens.spans[index], text, kind, 1.0))
                table.types.append(TYPES[word[-1]])
                table.sentences.append(number)
    table.speakers = np.array([speakers[number] if speakers else 0 for number in table.sentences])
    table.sentences = np.array(table.sentences)
    groups = link(linker, table, Document("test", tokens.text, tokens=tokens, parse=parse or None), scheme)
    return [[table.mentions[number].text for number in group] for group in groups if len(group) > 1]


@pytest.mark.parametrize(
    ("sentences", "entities"),
    [
        (["Ada_King:p came .", "King:p sat ."], [["Ada King", "King"]]),
        (["Ada_King:p met Tom_King:p ."], []),
        (["a_red_car:o hit a_blue_car:o .", "The_red_car:o broke ."], [["a red car", "The red car"]]),
        (["the_red_car:o hit a_car:o ."], []),
        (["Royal_Mail_Group:g grew .", "RMG:g fell ."], [["Royal Mail Group", "RMG"]]),
        (["Mr._Li:p met Mrs._Wu:p .", "She:p saw him:p ."], [["Mr. Li", "him"], ["Mrs. Wu", "She"]]),
        (["Ada:p had books:o and a_pen:o .", "It:o hid them:o ."], [["books", "them"], ["a pen", "It"]]),
        (["Mr._Li:p came .", "Li:p met Jo:p .", "She:p sat ."], [["Mr. Li", "Li"], ["Jo", "She"]]),
        (["Mr._Li:p came .", "Oh .", "Oh .", "Oh .", "He:p sat ."], []),
    ],
)
def test_the_sieve(sentences, entities):
    assert linked("sieve", *sentences) == entities


def test_the_sieve_keeps_speakers_apart():
    assert linked("sieve", "I:p came .", "My:p word .", "Hear me:p .", speakers=[1, 2, 1]) == [["I", "me"]]


def test_the_sieve_links_predicates_only_where_the_scheme_does():
    sentence = "Ada:p , the_countess:p , is here and Tom:p is a_poet:p ."
    assert linked("sieve", sentence) == [["Ada", "the countess"], ["Tom", "a poet"]]
    assert linked("sieve", sentence, scheme="ontonotes") == []


@pytest.mark.parametrize("linker", NEED_PARSE)
def test_pronoun_resolvers_obey_binding_and_prefer_subjects(linker):
    first = "Tom:p/2/nsubj met/0/root Bob:p/2/obj"
    assert linked(linker, first, "He:p/2/nsubj left/0/root") == [["Tom", "He"]]
    assert linked(linker, "Tom:p/2/nsubj sat/0/root", "Sam:p/2/nsubj saw/0/root him:p/2/obj") == [["Tom", "him"]]
    assert linked(linker, first, "Sam:p/2/nsubj saw/0/root himself:p/2/obj") == [["Sam", "himself"]]
    assert linked(linker, first, "Sam:p/2/nsubj fed/0/root his:p/4/nmod:poss cat/2/obj") == [["Sam", "his"]]
    assert linked(linker, "Rain:o/2/nsubj fell/0/root", "It:o/2/expl seems/0/root") == []


def test_hobbs_searches_by_position_and_the_others_by_role():
    sentences = "Near/2/case Bob:p/4/obl Tom:p/4/nsubj sat/0/root", "He:p/2/nsubj left/0/root"
    assert [linked(linker, *sentences)[0][0] for linker in NEED_PARSE] == ["Bob", "Tom", "Tom"]


def test_only_salience_builds_up_over_sentences():
    topic = "Tom:p/2/nsubj sat/0/root"
    sentences = topic, topic, "Bob:p/2/nsubj met/0/root Tom:p/2/obj", "He:p/2/nsubj left/0/root"
    chosen = [next(group[0] for group in linked(linker, *sentences) if "He" in group) for linker in NEED_PARSE]
    assert chosen == ["Bob", "Tom", "Bob"]


def test_the_three_ways_to_use_pair_scores():
    scores = np.full((4, 4), -np.inf, np.float32)
    scores[1, 0], scores[2, :2], scores[3, :3] = -3, (5, 2), (-4, -2, -3)
    new_scores = np.array([0, 0, 6, -5], np.float32)
    assert pairs.closest_first(scores, new_scores, 0).tolist() == [-1, -1, 1, -1]
    assert pairs.best_first(scores, new_scores, 0).tolist() == [-1, -1, 0, -1]
    assert pairs.ranking(scores, new_scores, 0).tolist() == [-1, -1, -1, 1]
    assert pairs.chains(np.array([-1, -1, 0, 2, 1])) == [[0, 2, 3], [1, 4]]


def test_too_many_mentions_for_all_pairs_are_refused():
    table = SimpleNamespace(mentions=[None] * (pairs.MAX_MENTIONS + 1))
    with pytest.raises(InputError, match="at most 20,000"):
        link("ranking", table, Document("novel", ""), "gum")
