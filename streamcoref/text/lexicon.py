"""The closed word classes that segmenting, pair features and name matching rely on."""

import unicodedata
import zlib
from enum import IntEnum


class Role(IntEnum):
    """As in ext/records.pxd."""

    PLAIN, DETERMINER, DEMONSTRATIVE, ABBREVIATION, CLITIC = range(5)
    FIRST_PERSON, SECOND_PERSON, MASCULINE, FEMININE, OTHER_PRONOUN = range(5, 10)
    PUNCTUATION, PERIOD, TERMINATOR, DOUBLE_QUOTE, SINGLE_QUOTE, OPENER, CLOSER = range(10, 17)


class Title(IntEnum):
    """As in ext/names.pxd. Titles of different classes tell bearers of one surname apart."""

    NONE, NEUTRAL, MISTER, MALE, MISSUS, MISS, FEMALE = range(7)


def words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


PERSIAN_ENDINGS = "ها های هایی ای ی"  # typed joined to their word, or apart

_ROLES = {
    Role.DETERMINER: "the a an",
    Role.DEMONSTRATIVE: "this that these those",
    Role.ABBREVIATION: "mr mrs ms messrs mme mlle dr prof rev st mt capt col gen lt sgt gov sen rep hon vs",
    Role.CLITIC: f"s {PERSIAN_ENDINGS}",
    Role.FIRST_PERSON: "i me my mine myself من",
    Role.SECOND_PERSON: "you your yours yourself yourselves thou thee thy thine thyself تو شما",
    Role.MASCULINE: "he him his himself",
    Role.FEMININE: "she her hers herself",
    Role.OTHER_PRONOUN: "it its itself we us our ours ourselves they them their theirs themselves "
    "او وی ایشان ما آن آنها آنان اینها خود خویش",
    Role.PERIOD: ".",
    Role.TERMINATOR: "! ? …",
    Role.DOUBLE_QUOTE: '"',
    Role.SINGLE_QUOTE: "'",
    Role.OPENER: "( [ - — –",
    Role.CLOSER: ") ] _ *",
}
ROLES = {word: role for role, listing in _ROLES.items() for word in listing.split()}

_TITLES = {
    Title.NEUTRAL: "dr doctor prof professor rev reverend captain capt colonel col major general gen lieutenant lt "
    "sergeant sgt admiral president senator sen governor gov judge justice minister prime secretary chancellor "
    "mayor inspector detective officer cousin دکتر مهندس استاد حضرت شهید مرحوم پروفسور ژنرال",
    Title.MISTER: "mr mister monsieur herr signor señor آقای آقا",
    Title.MALE: "sir lord master uncle king prince duke earl count baron squire father brother pope emperor "
    "سید سردار سرهنگ سرتیپ شیخ حاج جناب",
    Title.MISSUS: "mrs madame mme frau signora señora",
    Title.MISS: "miss mademoiselle mlle fräulein fraulein signorina señorita",
    Title.FEMALE: "ms madam lady dame aunt queen princess duchess countess baroness mother sister empress خانم بانو",
}
TITLES = {word: title for title, listing in _TITLES.items() for word in listing.split()}

# Pet names that do not begin as the name that they stand for.
_PET_NAMES = (
    "william bill billy, robert bob bobby rob, richard dick rick, thomas tom tommy, james jim jimmy jamie, john jack, "
    "joseph joe joey, michael mike mick, edward ed eddie ned ted teddy, charles chuck, henry hal hank, anthony tony, "
    "andrew andy drew, david dave, daniel dan danny, samuel sam sammy, benjamin ben, nicholas nick, stephen steve, "
    "timothy tim, ronald ron, donald don, kenneth ken, elizabeth liz lizzy lizzie beth betty betsy bess bessie, "
    "margaret meg maggie peggy, mary molly polly, catherine kate katie kitty katherine, ellen nell nelly nellie, "
    "ann anne annie nancy, sarah sally, susan sue, frances fanny, rebecca becky, patricia pat patty, jennifer jen"
)
FORMAL_NAMES = {pet: group.split()[0] for group in _PET_NAMES.split(",") for pet in group.split()[1:]}

# Words that start a line before a colon without naming who speaks.
HEADINGS = words(
    "note notes nb ps tip tips hint warning caution example examples source sources step figure fig table chapter "
    "part section subject date time from to cc re abstract keywords summary update edit title http https "
    "منبع نکته توجه عکس موضوع تاریخ مثال خلاصه یادداشت فصل"
)

# Spellings that people use interchangeably.
_VARIANTS = str.maketrans(
    dict.fromkeys("“”„‟«»", '"')
    | dict.fromkeys("‘’‚‛`´", "'")
    | {"ي": "ی", "ى": "ی", "ك": "ک", "ۀ": "ه", "\u200c": " ", "؟": "?", "؛": ";", "،": ","}
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}
    | dict.fromkeys([*map(chr, range(0x64B, 0x653)), "\u0640", "\u0654", "\u0670"], "")
    | dict.fromkeys("\u00ad\u061c\u200b\u200d\u200e\u200f\u202a\u202b\u202c\u2060\u2066\u2067\u2068\u2069\ufeff", "")
)


def normalize(text: str) -> str:
    """One spelling for quotes, digits, accents, and Persian letters and punctuation, with no invisible marks."""
    return unicodedata.normalize("NFC", text).translate(_VARIANTS)


def digest(text: str) -> int:
    """A 32-bit hash that is the same in every process, and never 0."""
    return zlib.crc32(text.encode()) or 1
