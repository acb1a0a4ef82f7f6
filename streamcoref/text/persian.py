"""Persian words and personal names. With no capital letters, a name is told from a description by its first word."""

import re

from streamcoref.text.lexicon import PERSIAN_ENDINGS, TITLES, Title, normalize

_WORD = re.compile(r"[^\W_]+")
_LOOSE_ENDING = re.compile(rf" (?=(?:{PERSIAN_ENDINGS.replace(' ', '|')})\b)")
_SPELLING = str.maketrans("ئأإؤة", "یااوه")


def split_words(text: str) -> tuple[str, ...]:
    """Words in one spelling, with an ending joined to its word however it was typed."""
    return tuple(_WORD.findall(_LOOSE_ENDING.sub("", normalize(text).lower().translate(_SPELLING))))


def listed(listing: str) -> frozenset[str]:
    return frozenset(split_words(listing))


ROLE_NOUNS = listed(
    "رئیس معاون وزیر نماینده مدیر مدیرکل مدیرعامل استاندار فرماندار شهردار بخشدار دبیر دبیرکل فرمانده سرپرست "
    "عضو سخنگو سخنگوی مشاور سفیر خطیب امام مسئول مقام رهبر نایب قائم جانشین نخست دادستان قاضی وکیل سرمربی مربی "
    "بازیکن کاپیتان مهاجم مدافع هافبک داور ورزشکار قهرمان نویسنده شاعر کارگردان بازیگر خواننده هنرمند کارشناس "
    "پژوهشگر محقق خبرنگار معلم پزشک دانشجو پادشاه شاه ملکه پیامبر فرد شخص متهم مرد زن پسر دختر پدر مادر برادر "
    "خواهر همسر شوهر کودک جوان دوست پیرمرد پیرزن"
)
PEOPLE_NOUNS = listed(
    "مردم ملت افراد اشخاص اعضا اعضای مسئولان مسئولین نمایندگان مدیران خبرنگاران جوانان زنان مردان کودکان "
    "دانشجویان بازیکنان هواداران کارگران کشاورزان شهروندان مسلمانان شهدا شهدای نیروهای مقامات کسانی بچهها"
)
_DESCRIBING = ROLE_NOUNS | PEOPLE_NOUNS | listed("این آن همین همه یک دو برخی")
_OPENS_IN_PERSIAN = re.compile(r"\W*[\u0621-\u06cc]")
_COMMA = re.compile(r"\W*[,،]")
# Titles of several words, and "Imam" unless he leads Friday prayers, are as one honorific.
_HONORIFIC = re.compile(r"\b(?:حجت ?الاسلام(?: و ?المسلمین| والمسلمین)?|آیت ?الله(?: العظمی)?|امام(?! جمعه))(?= )")
_JOINED_HONORIFIC = re.compile(r"^سید(?=\w{3,} )")
# Spaces inside one part of a name, which people also leave out: "محمد رضا", "احمدی نژاد", "پور محمدی".
_SECOND_GIVEN_NAME = r" (?=(?:رضا|حسین|حسن|علی|جواد|باقر|مهدی|اکبر|اصغر|تقی|کاظم|صادق|جعفر) )"
_INNER_SPACE = re.compile(rf"{_SECOND_GIVEN_NAME}| (?=(?:زاده|نژاد|نیا|وند|لو|آبادی|الله|الدین)\b|پور$)|(?<=\bپور) ")
_LONGEST_NAME = 4  # words
# A clause ends in its verb, so "the minister said:" is told from a speaker's label by its last word.
_CLAUSE_END = re.compile(
    r"(?:می)?(?:گفت|افزود|کرد|داشت|شد|داد|نوشت|پرسید|بود|ساخت|زد|آورد|نمود|فرمود)(?:ه|م|ی|یم|ید|ند)?"
    r"|(?:می)?(?:گو?ی|افزای|کن|دار|شو|ده|نویس|پرس|فرمای|خوان)(?:د|م|یم|ند)|است|اند|هستند|از|که|زیر"
)


def is_persian(text: str) -> bool:
    return bool(_OPENS_IN_PERSIAN.match(text))


def without_apposition(text: str) -> str:
    """A name without the office that follows its comma. Other commas make lists."""
    comma = _COMMA.search(text)
    return text[: comma.start()] if comma and ROLE_NOUNS.intersection(split_words(text[comma.end() :])[:1]) else text


def personal_name(text: str) -> tuple[Title, list[str]]:
    """The title and the parts of one person's name. There are no parts for a description or a list."""
    names, title = _HONORIFIC.sub("سید", " ".join(split_words(text.partition("(")[0]))).split(), Title.NONE
    while len(names) > 1 and names[0] in TITLES:
        title = max(title, TITLES[names.pop(0)])
    bare, joined = _JOINED_HONORIFIC.subn("", " ".join(names))
    names, title = _INNER_SPACE.sub("", bare).split(), max(title, Title.MALE) if joined else title
    named = 0 < len(names) <= _LONGEST_NAME and "و" not in names and names[0] not in TITLES
    return title, names if named and (title or names[0] not in _DESCRIBING) else []


def can_be_label(text: str) -> bool:
    """Whether what stands before a colon may name a speaker."""
    words = split_words(text)
    return 0 < len(words) <= _LONGEST_NAME and not _CLAUSE_END.fullmatch(words[-1])
