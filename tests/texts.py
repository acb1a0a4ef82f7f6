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
PERSIAN_PEOPLE = ["آقای کریمی", "خانم سارا کاظمی", "علی رضایی", "دکتر مریم یزدانی", "وزیر نیرو", "شهردار کرمان"]
PERSIAN_THINGS = ["طرح", "نامه", "گزارش", "کتاب", "برنامه"]
PERSIAN_PLACES = ["تهران", "شیراز", "مجلس", "دانشگاه تبریز", "عراق"]
PERSIAN_SENTENCES = [
    "{name} با {thing} خود به {place} رفت.",
    "{name} در {place} گفت که این {thing} در سال ۱۴۰۲ آماده می\u200cشود.",
    "{name} پرسید: «آیا {thing} را دیده\u200cاید؟» وی سپس از {place} بازدید کرد.",
    "{name} به {other} نامه نوشت؛ او درباره {thing}\u200cهای {place} پرسیده بود.",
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


def _english_sentence(random):
    (name, he, his), (other, _, _) = random.sample(PEOPLE, 2)
    words = {"name": name, "he": he, "his": his, "other": other}
    return random.choice(SENTENCES).format(**words, thing=random.choice(THINGS), place=random.choice(PLACES))


def _persian_sentence(random):
    name, other = random.sample(PERSIAN_PEOPLE, 2)
    words = {"name": name, "other": other, "thing": random.choice(PERSIAN_THINGS)}
    return random.choice(PERSIAN_SENTENCES).format(**words, place=random.choice(PERSIAN_PLACES))


def story(random, sentences, odd=0.0, language="en"):
    parts = []
    for at in range(sentences):
        parts.append(_persian_sentence(random) if language == "fa" else _english_sentence(random))
        parts.append(random.choice([" ", " ", " ", "  ", "\n", "\n\n"]))
        # A run of Latin letters at the very start would be taken for the document's script.
        if at > 12 * (language == "fa") and random.random() < odd:
            parts.append(random.choice(ODDITIES))
    return "".join(parts)


def new_name(random, length=3):
    return "".join(random.choice("bdfgklmnprstvz") + random.choice("aeiou") for _ in range(length)).title()


def new_persian_name(random, length=3):
    return "".join(random.choice("بدفگکلمنپرستز") + random.choice("اوی") for _ in range(length))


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
