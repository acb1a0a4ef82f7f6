"""What word lists tell of a Persian mention, in place of the tags that the paper's corpus carries."""

import re
from typing import NamedTuple

from streamcoref.baselines.phrases import FEMALE, MALE, PLURAL, SINGULAR
from streamcoref.text.lexicon import TITLES, Title
from streamcoref.text.persian import PEOPLE_NOUNS, ROLE_NOUNS, listed, split_words

_PRONOUNS = {
    "he": (listed("او وی ایشان"), SINGULAR),
    "it": (listed("آن این همان همین"), SINGULAR),
    "they": (listed("آنها آنان اینها اینان همانها خودشان یکدیگر همدیگر"), PLURAL),
    "self": (listed("خود خویش خویشتن خودش"), None),
    "I": (listed("من بنده اینجانب خودم"), SINGULAR),
    "we": (listed("ما خودمان"), PLURAL),
    "you": (listed("تو شما خودت خودتان"), None),
    "there": (listed("آنجا اینجا همانجا"), SINGULAR),
}
_NOUNS = {
    "role": ROLE_NOUNS,
    "people": PEOPLE_NOUNS,
    "organization": listed(
        "سازمان وزارت دولت مجلس شورا شورای کمیسیون کمیته شرکت دانشگاه اداره تیم باشگاه فدراسیون حزب بانک صندوق ستاد "
        "انجمن بنیاد مرکز نهاد سپاه ارتش نیروی قوه مجمع هیات هیئت گروه اتحادیه شهرداری استانداری فرمانداری رژیم "
        "نظام خبرگزاری روزنامه کنگره پارلمان فراکسیون موسسه جنبش دادگاه پلیس"
    ),
    "place": listed(
        "کشور جمهوری استان شهرستان شهر روستا روستای منطقه بخش ایالت پایتخت جزیره بندر دریا دریای خلیج رودخانه کوه "
        "خیابان میدان ورزشگاه پارک مسجد خانه جهان دنیا ایران آمریکا عراق سوریه ترکیه روسیه چین ژاپن آلمان فرانسه "
        "انگلیس ایتالیا عربستان افغانستان پاکستان هند لبنان یمن مصر فلسطین اروپا آسیا تهران اصفهان مشهد شیراز تبریز قم"
    ),
    "time": listed(
        "سال ماه هفته روز شب صبح ظهر عصر ساعت دهه قرن دوره دوران فصل سالروز امروز دیروز فردا امسال پارسال "
        "شنبه یکشنبه دوشنبه چهارشنبه پنجشنبه جمعه"
    ),
}
_MEN = listed(
    "محمد علی حسن حسین رضا مهدی احمد محمود عباس محسن مجید حمید سعید امیر جواد مصطفی مرتضی ابراهیم اسماعیل مسعود "
    "محمدرضا علیرضا غلامرضا حمیدرضا محمدعلی محمدجواد محمدحسین اکبر اصغر کاظم جعفر هادی ناصر منصور بهروز فرهاد داوود "
    "یوسف قاسم بهرام داریوش کوروش بابک آرش"
)
_WOMEN = listed("فاطمه زهرا مریم زینب معصومه سارا لیلا نرگس الهام مینا شیرین پروین فرشته مهناز نسرین سمیه طاهره")
_TITLES = {word: title for word, title in TITLES.items() if not word.isascii()}
_TITLES |= dict.fromkeys(listed("حجت الاسلام والمسلمین آیت الله"), Title.MALE)
_GENDERS = (
    dict.fromkeys(_MEN | listed("مرد پسر پدر برادر شوهر پادشاه شاه پیرمرد"), MALE)
    | dict.fromkeys(_WOMEN | listed("زن دختر مادر خواهر ملکه پیرزن"), FEMALE)
    | {word: MALE if title <= Title.MALE else FEMALE for word, title in _TITLES.items() if title > Title.NEUTRAL}
)
_DEMONSTRATIVES = listed("این آن همین همان چنین مذکور مزبور فوق")
_INDEFINITE = listed("یک یکی برخی بعضی هر هیچ چند تعدادی بسیاری")
_MANY = listed("دو سه چهار پنج شش هفت هشت نه ده صد هزار میلیون میلیارد چند برخی بعضی تعدادی بسیاری همه")
_STOP_WORDS = listed("و در به از با بر برای را که تا") | _DEMONSTRATIVES | _INDEFINITE | frozenset(_TITLES)
_PLURAL_ENDING = re.compile(r"\w{2,}(ها|های|هایی|گان|یون)|\w{3,}ات")
_SURNAME_ENDING = re.compile(r"\w*(زاده|پور|نژاد|نیا)|\w{2,}یان|فر")
SPEECH_VERBS = listed("گفت افزود اظهار تصریح تاکید خاطرنشان نشان یادآور بیان عنوان اعلام ادامه گوید نوشت پرسید")

TYPES = (*_PRONOUNS, "name", *_NOUNS, "other")
ANIMATE = frozenset(["he", "I", "we", "you", "name", "role", "people"])
INANIMATE = frozenset(["it", "there", "organization", "place", "time"])


class Phrase(NamedTuple):
    """`content` is `words` without stop words and titles. `name` among the types is a person's."""

    words: tuple[str, ...]
    content: tuple[str, ...]
    head: str
    type: str
    number: tuple[str, str] | None
    gender: tuple[str, str] | None
    demonstrative: bool = False
    indefinite: bool = False

    @property
    def is_pronoun(self) -> bool:
        return self.type in _PRONOUNS


def describe(text: str) -> Phrase:
    words = split_words(text) or (text,)
    for kind, (pronouns, number) in _PRONOUNS.items():
        if "".join(words) in pronouns:
            return Phrase(("".join(words),), (), "".join(words), kind, number, None)
    content = tuple(word for word in words if word not in _STOP_WORDS) or words
    # A Persian noun phrase has its head first, after any determiner or numeral.
    head = next((word for word in content if word not in _MANY and not word.isdigit()), content[0])
    stem = re.sub(r"(ها|های|هایی)$", "", head)
    kind = next((kind for kind, nouns in _NOUNS.items() if head in nouns or stem in nouns), "other")
    named = words[0] in _TITLES or head in _MEN or head in _WOMEN
    if kind == "other" and (named or (len(words) < 4 and _SURNAME_ENDING.fullmatch(words[-1]))):
        kind = "name"
    counted = head != content[0] or words[0] in _MANY
    plural = kind == "people" or (kind != "name" and (counted or bool(_PLURAL_ENDING.fullmatch(head))))
    gender = _GENDERS.get(words[0]) or _GENDERS.get(head)
    demonstrative = words[0] in _DEMONSTRATIVES or words[-1] in _DEMONSTRATIVES
    return Phrase(
        words, content, head, kind, PLURAL if plural else SINGULAR, gender, demonstrative, words[0] in _INDEFINITE
    )
