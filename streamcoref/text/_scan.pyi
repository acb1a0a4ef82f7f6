from collections.abc import Callable, Sequence

from streamcoref.text.records import Records
from streamcoref.text.vocabulary import Word

MAX_SEGMENT: int
MAX_WORD: int
MAX_TURNS: int
START: dict[str, int]

def scan(
    text: str,
    start: int,
    place: tuple[dict[str, int], str, str],
    turns: Sequence[tuple[int, str]],
    look_up: Callable[[str], Word],
    room: int,
    ahead: int,
    complete: bool,
) -> int | tuple[Records, int, int, tuple[dict[str, int], str, str], int, dict[int, str]]:
    """Find the segment that starts at `start`.

    `place` is the scanner's cursor there, with the given and the typed speaker. `turns` are the later changes of
    speaker, as (offset, label). `complete` says that the text ends here, for now or for good.

    Returns a number of code points to wait for if the text so far does not decide the segment. Otherwise: its tokens
    followed by the look-ahead, how many are its own, its end, the place there, how many turns it used up, and the
    labels of its speakers by key.
    """
