"""Persian words and personal names. With no capital letters, a name is told from a description by its first word."""

import re

from streamcoref.text.lexicon import TITLES, Title, normalize

_WORD = re.compile(r"[^\W_]+")
_LOOSE_ENDING = re.compile(r" (?=(?:ها|های|هایی|ای|ی)\b)")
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
# Titles of several words, and "Imam" unless he leads Friday prayers, are as one honorific.
_HONORIFIC = re.compile(r"^(?:حجت ?الاسلام(?: و ?المسلمین)?|آیت ?الله(?: العظمی)?|امام(?! جمعه))(?= )|\bسید(?=\w{3})")
_NAME_ENDING = re.compile(r" (?=(?:زاده|نژاد|پور|نیا|فر|مهر|راد|وند|لو|خواه|پناه|آبادی|الله|الدین)\b)")
_LONGEST_NAME = 4  # words


def is_persian(text: str) -> bool:
    return any("\u0621" <= letter <= "\u06cc" for letter in text[:2])


def personal_name(text: str) -> tuple[Title, list[str]]:
    """The title and the words of one person's name. There are no words for a description or a list."""
    spelled = _HONORIFIC.sub("سید ", " ".join(split_words(text.partition("(")[0])))
    names, title = _NAME_ENDING.sub("", spelled).split(), Title.NONE
    while len(names) > 1 and names[0] in TITLES:
        title = max(title, TITLES[names.pop(0)])
    named = 0 < len(names) <= _LONGEST_NAME and "و" not in names and names[0] not in TITLES
    return title, names if named and (title or names[0] not in _DESCRIBING) else []
