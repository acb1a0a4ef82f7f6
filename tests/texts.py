"""Seeded texts for property tests: a made-up story, and the sort of thing that breaks tokenisers."""

from itertools import pairwise

PEOPLE = [("Ada Lovelace", "she", "her"), ("Mr. Babbage", "he", "his"), ("Mrs. Somerville", "she", "her")]
PEOPLE += [("Faraday", "he", "his"), ("Miss Herschel", "she", "her"), ("Dr. Whewell", "he", "his")]
THINGS = ["engine", "letter", "garden", "telescope", "carriage", "notebook", "lecture"]
PLACES = ["London", "Cambridge", "the Royal Society", "the old house", "Turin"]
SENTENCES = [
    "{name} went to {place} with {his} {thing}.",
    "When {name} saw the {thing}, {he} said that it was broken.",
    "“I have lost my {thing},” said {name}. “Have you seen it?”",
    "{name} wrote to {other}, and {he} asked about the {thing} in {place}.",
    "{other}'s {thing} pleased {name}; {he} kept it in {his} room.",
]
ODDITIES = ["😀", "👩‍🔬", "e\u0301te\u0301", "\u200b", "\x00", "x" * 300, " " * 3000, "\r\n\r\n", "\t", "--", "'", '"']
ODDITIES += [
    "\nAna: I think so.\nBen: You do?\n",
    "[SEP]",
    "日本語",
    "한국어",
    "\u200cmid\u200f",
    "3.14",
    "\ufeff",
    "." * 400,
]


def story(random, sentences, odd=0.0):
    parts = []
    for at in range(sentences):
        (name, he, his), (other, _, _) = random.sample(PEOPLE, 2)
        words = {"name": name, "he": he, "his": his, "other": other}
        parts.append(random.choice(SENTENCES).format(**words, thing=random.choice(THINGS), place=random.choice(PLACES)))
        parts.append(random.choice([" ", " ", " ", "  ", "\n", "\n\n"]))
        if at and random.random() < odd:
            parts.append(random.choice(ODDITIES))
    return "".join(parts)


def new_name(random, length=3):
    return "".join(random.choice("bdfgklmnprstvz") + random.choice("aeiou") for _ in range(length)).title()


def split(random, text, pieces):
    cuts = sorted(random.randrange(len(text) + 1) for _ in range(pieces - 1))
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def spans_of(text, *strings):
    """The span of each string, each looked for after the one before."""
    spans, at = [], 0
    for string in strings:
        start = text.index(string, at)
        spans.append((start, at := start + len(string)))
    return spans
