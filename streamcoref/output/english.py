"""The English that rewriting needs: which pronouns a name can stand in for, and in what form."""

import re
from typing import NamedTuple

from streamcoref.text.lexicon import TITLES
from streamcoref.text.lexicon import words as _words

PLURAL_PRONOUNS = _words("they them their theirs")
THIRD_PERSON = _words("he him his she her hers it its") | PLURAL_PRONOUNS
SPEAKER_PRONOUNS = _words("i me my mine we us our ours you your yours thou thee thy")
_POSSESSIVES = _words("his hers its their theirs")
_INDEFINITE = _words("a an some another this these that those")
_QUANTIFIERS = _words(
    "any anybody anyone anything each either every everybody everyone everything neither no nobody none nothing"
    " somebody someone something such what whatever which who whoever whom whose there here"
)
_AMOUNTS = _words("almost few many more most much nearly several")
_DETERMINERS = _words("the all both") | _INDEFINITE
_PREPOSITIONS = _words(
    "about above across after against along among around as at before behind below beneath beside between beyond by"
    " despite down during for from in inside into like near of off on onto out outside over round since than through"
    " throughout till to toward towards under until up upon with within without"
)
_MODALS = _words("can cannot could did had may might must ought shall should will would")
_FUNCTION_WORDS = (
    _words(
        "again ago alone already also although always and anymore anyway are aside away be because been but enough"
        " even ever everywhere anywhere sometimes somewhere forever forth forward has have how"
        " however if is just never nor not now often or perhaps quite"
        " rather so soon then though today together tomorrow tonight too twice unless was were when whenever where"
        " whether while why yesterday yet"
    )
    | _DETERMINERS
    | _PREPOSITIONS
    | _QUANTIFIERS
    | _MODALS
    | THIRD_PERSON
    | SPEAKER_PRONOUNS
)
_IRREGULAR_PAST = _words(
    "became began bought broke brought built came chose drew drove fell felt found gave got grew heard held kept knew"
    " left lost made meant met paid ran said sat saw sent sold spent spoke stood taught thought told took went"
    " won wrote"
)
# After these "her" is as often an object as not: "gave her flowers", "made her laugh".
_TAKES_TWO = re.compile(
    r"g[ai]ves?|giv(en|ing)|mak(es?|ing)|made|let(s|ting)?|bid|bade|sen[dt]s?|taught|teach|bought|lent"
    r"|(offer|hand|wish|call|help|grant|earn)(s|ed|ing)?"
)
_PERCEIVES = re.compile(
    r"saw|see[ns]?|seeing|hear[ds]?|hearing|watch(ed|ing)?|f[io]u?nds?|le(ft|ave)|ke(pt|ep)|ha(ve|d)"
)
_VERB_OR_STATE = re.compile(
    r"\w{2,}(ing|ed)|come|cry|dance|do|enter|fall|get|go|laugh|leave|look|play|run|say|sing|sit|smile|speak|take|talk"
    r"|walk|asleep|awake|beautiful|dead|happy|ill|pretty|safe"
)
_NOUN_OR_NOT = _words("back best every home less more most much once only past right still very well will")
_NOUNS_IN_LY = _words("family belly ally reply early daily lovely elderly lonely friendly")
_IRREGULAR_PLURALS = re.compile(r"\w*(people|men|children)|police|folk|cattle|feet|teeth|mice|geese|data|media")
_EMPTY_IT = re.compile(
    r"(['’]s|\s+(is|was|started|stopped|kept))\s+(rain|snow|drizzl|hail)ing\b|\s+(rain|snow)(s|ed)\b"
    r"|\s+(seem|appear|happen|turn|follow)(s|ed)\s+(out\s+)?(that|as\s+if|as\s+though|to\s+me)\b"
    r"|(['’]s|\s+(is|was|seem(s|ed)|\w+\s+be))\s+((not|also|very|so|quite)\s+)?"
    r"(clear|difficult|easy|essential|hard|important|(im)?possible|necessary|obvious|time|true|(un)?likely)"
    r"\s+(that|to|for)\b"
)
# "he or she", "him/her", "he who", "them all", "she-wolf"
_FIXED_AFTER = re.compile(r"[-/]\w|\s+(or\s+(he|she|him|her|his)|who|whom|whose)\b", re.IGNORECASE)
_FIXED_BEFORE = re.compile(r"(\w[-/]|\b(he|she|him|her|his)\s+or\s+)\Z", re.IGNORECASE)
_QUESTION_TAG = re.compile(r"[,—;]\s*(\w+n['’]t|is|was|are|were|do|does|did|has|have|had|will|would|can|could)\s+\Z")
_CONTRACTION = re.compile(r"['’](s|d|ll|re|ve)\b")
_SPELLED_OUT = {"ll": " will", "re": " are", "ve": " have"}
_NEXT_WORDS = re.compile(r"\s+[_*“‘$£€]?(\w[\w-]*)(?:\s+(\w+))?")
_LAST_WORD = re.compile(r"(\w+)\s+\Z")
_SENTENCE_START = re.compile(r"(\A|[.!?:…][\"”’')\]]*\s|\n\s*\n|[“‘]|\s[\"'])[\s\"“‘'(\[_*#>-]*\Z")
POSSESSIVE_ENDING = re.compile(r"\s?['’]s$|(?<=s)['’]$")
WORD = re.compile(r"\w+")


class Label(NamedTuple):
    """What to call an entity in the middle of a sentence."""

    text: str
    proper: bool

    @property
    def plural(self) -> bool:
        words = WORD.findall(self.text.lower()) or [""]
        head = next((words[at - 1] for at in range(1, len(words)) if words[at] in _PREPOSITIONS), words[-1])
        if self.proper and words[0] != "the":  # Charles is one, and the Bennets are many
            return "and" in words
        ends_in_s = head.endswith("s") and not head.endswith(("ss", "us", "is"))
        return "and" in words or ends_in_s or bool(_IRREGULAR_PLURALS.fullmatch(head))

    def possessive(self, apostrophe: str) -> str:
        return self.text + apostrophe + ("" if self.text.endswith("s") and self.plural else "s")


def label_for(name: str, proper: bool, opens_sentence: bool) -> Label | None:
    """`name` made definite and without a sentence's capital; None if it cannot be said again ("nobody")."""
    name = POSSESSIVE_ENDING.sub("", name)
    first, _, rest = name.partition(" ")
    word = first.lower()
    if not WORD.search(name) or (not rest and word in (_QUANTIFIERS if proper else _FUNCTION_WORDS)):
        return None
    if proper:
        return Label(f"the {rest}" if first == "The" and opens_sentence and rest else name, True)
    if name.lower() == "one another" or word in _QUANTIFIERS or word in _AMOUNTS or word in _PREPOSITIONS:
        return None
    if word in _INDEFINITE:
        return None if rest.startswith(("of ", "lot ", "who ")) else Label(f"the {rest}", False)
    looks_proper = re.search(r"['’.]|.[A-Z]|(ian|ican|pean|ish|ese)$|^I$", first) or rest[:1].isupper()
    if (word in _FUNCTION_WORDS and first != "I") or (opens_sentence and not looks_proper):
        name = name[0].lower() + name[1:]
    return Label(name, False)


def looks_like_a_name(phrase: str) -> bool:
    """For a phrase that the model took for a description: "Tom" or "Acme Corp.", but not "Dogs" or "A Dane"."""
    words = phrase.split()
    capitals = bool(words) and words[0][0].isupper() and words[-1][0].isupper()
    return capitals and words[0].lower() not in _FUNCTION_WORDS and not Label(phrase, False).plural


def content_words(phrase: str) -> set[str]:
    return set(WORD.findall(phrase.lower())) - _DETERMINERS - THIRD_PERSON - SPEAKER_PRONOUNS


def initials(name: str) -> str:
    return "".join(letter for letter in name if letter.isupper())


def names_agree(one: str, other: str) -> bool:
    """Whether they share more than a title, or one abbreviates the other."""
    shared = content_words(one) & content_words(other)
    return bool(shared - TITLES.keys()) or one == initials(other) or other == initials(one)


def cut_short(description: str, mention: str) -> bool:
    """Whether `description` stops inside a list, as "a tall" does in "a tall, thin man"."""
    rest = re.match(r", ([a-z]+)", mention.removeprefix(description))
    return bool(rest and rest[1] not in _FUNCTION_WORDS and not rest[1].endswith(("ed", "ing")))


def opens_sentence(before: str) -> bool:
    return bool(_SENTENCE_START.search(before))


def her_is_possessive(before: str, after: str) -> bool | None:
    """Whether "her" between these texts is as in "her coat". None where the words around it do not tell."""
    ahead, behind = _NEXT_WORDS.match(after), _LAST_WORD.search(before)
    if not ahead:
        return False if after.strip(" \t\r\n\"'") and not re.match(r"\s+[\"']", after) else None
    word, then, previous = ahead[1].lower(), (ahead[2] or "").lower(), behind[1].lower() if behind else ""
    if word == "own" or not previous:
        return True
    if word in _NOUN_OR_NOT or (word in ("first", "last") and not then):
        return True if previous in _PREPOSITIONS and word not in ("more", "much", "once", "very", "every") else None
    if word in _FUNCTION_WORDS:
        return False
    if word.endswith("ly") and word not in _NOUNS_IN_LY:
        return False if not then or then in _FUNCTION_WORDS else None
    if _TAKES_TWO.fullmatch(previous) or (_PERCEIVES.fullmatch(previous) and _VERB_OR_STATE.fullmatch(word)):
        return None
    return True


def _must_stay(word: str, before: str, after: str) -> bool:
    return bool(
        _FIXED_AFTER.match(after)
        or _FIXED_BEFORE.search(before)
        or (_QUESTION_TAG.search(before) and re.match(r"(\s+not)?\s*[?.!]", after))
        or (word == "it" and _EMPTY_IT.match(after))
        or (word == "them" and re.match(r"\s+(all|both)\b", after))
    )


def _agrees(word: str, label: Label, after: str) -> bool:
    if word in ("it", "its") and label.text.isalpha() and label.text.islower():
        return False  # one bare word may be a verb, since "it" can stand for an event
    if word not in PLURAL_PRONOUNS:
        return label.proper or not label.plural
    if label.plural or word != "they":
        return True
    # "They" for a team or for one person: only before a verb that has no plural form.
    ahead = _NEXT_WORDS.match(after)
    return bool(ahead and (ahead[1] in _MODALS or ahead[1] in _IRREGULAR_PAST or re.search(r"[^e]ed$", ahead[1])))


def in_place_of(pronoun: str, label: Label, before: str, after: str, apostrophe: str) -> tuple[str, int] | None:
    """The words to put for `pronoun`, and how much of `after` they also replace. None if it should stay."""
    word = pronoun.lower()
    if word not in THIRD_PERSON or pronoun.isupper() or _must_stay(word, before, after):
        return None
    possessive = her_is_possessive(before, after) if word == "her" else word in _POSSESSIVES
    if possessive is None or not _agrees(word, label, after):
        return None
    text, taken = label.possessive(apostrophe) if possessive else label.text, 0
    if contraction := _CONTRACTION.match(after):
        if contraction[1] == "d":  # "had" or "would"
            return None
        if contraction[1] in _SPELLED_OUT:
            text, taken = text + _SPELLED_OUT[contraction[1]], contraction.end()
    return (capitalised(text) if pronoun[0].isupper() else text), taken


def capitalised(text: str) -> str:
    """With a capital, unless the first word is spelled like "iPhone"."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text
