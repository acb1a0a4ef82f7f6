"""From scored spans of subwords to mentions."""

from libc.stdint cimport int64_t, uint32_t
from records cimport *

import numpy as np

from streamcoref.text import names
from streamcoref.text.records import CLUE, TRACE
from streamcoref.text.speakers import speaker_key

cpdef enum:
    MAX_MENTION_BYTES = 300  # an unreported mention waits in the snapshot, so its text must be short

cdef float SURE_OF_GENDER = 2.5  # as a logit
cdef Py_ssize_t MAX_NAME_BYTES = names.MAX_NAME_BYTES
cdef object name_key = names.name_key, restates = names.restates


cdef Py_ssize_t utf8_size(str text, Py_ssize_t start, Py_ssize_t end) noexcept:
    cdef Py_ssize_t size = 0, at
    cdef Py_UCS4 char
    for at in range(start, end):
        char = text[at]
        size += 1 + (char >= 0x80) + (char >= 0x800) + (char >= 0x10000)
    return size


cdef inline bint ends_possessive(const Token* last) noexcept nogil:
    return last.role == CLITIC and (last - 1).role == SINGLE_QUOTE


def select_spans(str text, const Token[::1] tokens, const int64_t[:, ::1] spans, const float[::1] scores):
    """The best spans that cross no better one and no blank line, in text order.

    "Ada", "Ada's", "poor Ada" and "Ada, who came" are one, so only the best of them stays.
    """
    cdef const int64_t[::1] ranking = np.argsort(np.negative(scores), kind="stable")
    array = np.empty((spans.shape[0], 2), np.int64)
    cdef int64_t[:, ::1] kept = array
    cdef Py_ssize_t count = 0, rank, at, first, last, start, end
    for rank in range(spans.shape[0]):
        first, last = spans[ranking[rank], 0], spans[ranking[rank], 1]
        start, end = tokens[first].start, tokens[last].end
        if tokens[first].paragraph != tokens[last].paragraph:
            continue
        if last + 1 < tokens.shape[0] and tokens[last + 1].role == CLITIC and text[tokens[last + 1].start] > "z":
            continue  # a Persian ending belongs to the word before it
        if 4 * (end - start) > MAX_MENTION_BYTES and utf8_size(text, start, end) > MAX_MENTION_BYTES:
            continue
        for at in range(count):
            if kept[at, 0] < first <= kept[at, 1] < last or first < kept[at, 0] <= last < kept[at, 1]:
                break
            if kept[at, 0] == first and abs(kept[at, 1] - last) == 2 and ends_possessive(&tokens[max(kept[at, 1], last)]):
                break
            if kept[at, 0] == first or kept[at, 1] == last:
                outer = text[tokens[min(kept[at, 0], first)].start:tokens[max(kept[at, 1], last)].end]
                if restates(outer, text[tokens[max(kept[at, 0], first)].start:tokens[min(kept[at, 1], last)].end]):
                    break
        else:
            at = count
            while at and (kept[at - 1, 0] > first or (kept[at - 1, 0] == first and kept[at - 1, 1] < last)):
                kept[at, 0], kept[at, 1] = kept[at - 1, 0], kept[at - 1, 1]
                at -= 1
            kept[at, 0], kept[at, 1] = first, last
            count += 1
    return array[:count]


cdef void trace_words(Trace* trace, const Token* first, const Token* last) noexcept nogil:
    """Hash a mention's words, without a leading determiner or a trailing possessive."""
    cdef const Token* token = first
    cdef int words = 0
    if last - first >= 2 and ends_possessive(last):
        last -= 2
    if first.start == last.start and (first.role == DEMONSTRATIVE or FIRST_PERSON <= first.role <= OTHER_PRONOUN):
        trace.role = first.role
    elif last - first == 1 and first.role == SINGLE_QUOTE and last.role == CLITIC:  # the "us" of "let's"
        trace.role = OTHER_PRONOUN
    elif first.start != last.start and (first.role == DETERMINER or first.role == DEMONSTRATIVE):
        token += 1
    trace.first_word = trace.last_word = trace.string = first.word
    while token <= last:
        if token.opens_word and token.role < PUNCTUATION:
            if words == 0:
                trace.first_word, trace.string = token.word, 0
            trace.last_word = token.word
            trace.string = trace.string * 16777619u + token.word
            trace.words |= 1u << (token.word & 31) | 1u << (token.word >> 5 & 31)
            words += 1
        token += 1


cdef void read_traits(Trace* trace, Clue* clue, const Token* first, const float* traits) noexcept nogil:
    cdef bint named = traits[TYPES] > 0
    cdef int at
    for at in range(TYPES):
        if traits[at] > traits[clue.type]:
            clue.type = at
    if trace.role == OTHER_PRONOUN and first.shape % 3 == 2 and named:  # "US" and "IT"
        trace.role = PLAIN
    trace.kind = PRONOUN if trace.role != PLAIN else NAME if named else NOMINAL
    if trace.role == MASCULINE or trace.role == FEMININE:
        clue.gender = 1 if trace.role == FEMININE else -1
    elif trace.kind == NAME and clue.type == PERSON:
        clue.gender = (traits[TYPES + 1] > SURE_OF_GENDER) - (traits[TYPES + 1] < -SURE_OF_GENDER)


def describe_spans(segment, const int64_t[:, ::1] spans, const float[:, ::1] traits):
    """The trace and the clue of each span."""
    cdef str text = segment.text
    cdef const Token[::1] tokens = segment.tokens
    cdef int64_t position = segment.position
    trace_array, clue_array = np.zeros(spans.shape[0], TRACE), np.zeros(spans.shape[0], CLUE)
    cdef Trace[::1] traces = trace_array
    cdef Clue[::1] clues = clue_array
    cdef Trace* trace
    cdef Clue* clue
    cdef const Token* first
    cdef const Token* last
    cdef Py_ssize_t at
    for at in range(spans.shape[0]):
        trace, clue, first, last = &traces[at], &clues[at], &tokens[spans[at, 0]], &tokens[spans[at, 1]]
        trace.first, trace.last = <uint32_t>(position + spans[at, 0]), <uint32_t>(position + spans[at, 1])
        trace.sentence, trace.paragraph = first.sentence, first.paragraph
        trace.speaker, trace.quote = first.speaker, first.quote
        trace_words(trace, first, last)
        read_traits(trace, clue, first, &traits[at, 0])
        clue.bulky = utf8_size(text, first.start, last.end) > MAX_NAME_BYTES
        if first.shape >= OPENS_TURN and speaker_key(text[first.start:last.end]) == trace.speaker:
            trace.kind, trace.role, clue.type = NAME, FIRST_PERSON, PERSON  # a typed label stands for its speaker
        if trace.kind == NAME:
            key = name_key(text[first.start:last.end], clue.type == PERSON)
        elif trace.role == FIRST_PERSON and trace.speaker and not trace.quote:
            key = name_key(segment.speakers[trace.speaker], True)
        else:
            continue
        clue.name.first, clue.name.last, clue.name.mark, clue.name.stem, clue.name.title, clue.personal = key
        if trace.kind == NAME and not clue.name.first:
            trace.kind = NOMINAL
    return trace_array, clue_array
