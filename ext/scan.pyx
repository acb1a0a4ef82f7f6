"""Finds the next segment of a text. The answer depends on the text alone, never on how much of it has come."""

from cpython.unicode cimport Py_UNICODE_ISALNUM, Py_UNICODE_ISSPACE, Py_UNICODE_ISUPPER
from libc.stdint cimport uint32_t
from records cimport *

from unicodedata import category

import numpy as np

from streamcoref.text.records import TOKEN
from streamcoref.text.speakers import LABEL_REACH, speaker_key, typed_label
from streamcoref.text.vocabulary import MAX_WORD_PIECES

cpdef enum:
    MAX_SEGMENT = 2560  # code points
    MAX_WORD = 64
    MAX_TURNS = 32

cdef enum:
    LABEL_PATIENCE = 3

cdef struct Cursor:
    uint32_t sentence
    uint32_t paragraph
    uint32_t quotes  # how many have opened
    int quote_mark  # the role of the mark that opened the present one, or 0
    int patience  # unlabelled paragraphs left before a typed speaker lapses
    int previous_role
    int line_ends  # since the previous word
    bint spaced
    bint after_return
    bint after_initial
    bint sentence_over
    bint turn_over

cdef struct Cut:
    Cursor cursor
    Py_ssize_t at
    int tokens
    int turns

START = {
    "sentence": 0, "paragraph": 0, "quotes": 0, "quote_mark": 0, "patience": 0, "previous_role": PLAIN,
    "line_ends": 2, "spaced": True, "after_return": False, "after_initial": False, "sentence_over": True,
    "turn_over": False,
}


cdef inline bint is_space(Py_UCS4 char) noexcept:
    return Py_UNICODE_ISSPACE(char) or char == "\u200c"  # Persian writers put a non-joiner or a space at will


cdef inline bint continues_word(Py_UCS4 char):
    if Py_UNICODE_ISALNUM(char):
        return True
    return char >= 0xAD and not is_space(char) and category(char) in ("Mn", "Mc", "Me", "Cf")


cdef inline void pass_space(Cursor* cursor, Py_UCS4 char) noexcept:
    if char == "\u2029":
        cursor.line_ends = 2
    elif char in "\r\x85\u2028" or (char == "\n" and not cursor.after_return):
        cursor.line_ends = min(cursor.line_ends + 1, 2)
    cursor.after_return = char == "\r"
    cursor.spaced = True


cdef inline bint track_quote(Cursor* cursor, int role) noexcept:
    """Whether a word is inside a quotation. Marks count by position, so curly and straight ones agree."""
    cdef bint leading = cursor.spaced or cursor.previous_role == OPENER
    if role != DOUBLE_QUOTE and role != SINGLE_QUOTE:
        return cursor.quote_mark != 0
    if role == cursor.quote_mark:
        if role == DOUBLE_QUOTE or (not cursor.spaced and cursor.previous_role >= PUNCTUATION):
            cursor.quote_mark = 0
        return True
    if leading and (cursor.quote_mark == 0 or (role == DOUBLE_QUOTE and cursor.quote_mark == SINGLE_QUOTE)):
        cursor.quote_mark = role
        cursor.quotes += 1
    return cursor.quote_mark != 0


cdef inline void pass_word(Cursor* cursor, int role, bint initial) noexcept:
    if role == PERIOD:
        cursor.sentence_over = cursor.previous_role != ABBREVIATION and not cursor.after_initial
    elif role != DOUBLE_QUOTE and role != SINGLE_QUOTE and role != CLOSER:
        cursor.sentence_over = role == TERMINATOR
    elif cursor.spaced:
        cursor.sentence_over = False
    cursor.previous_role, cursor.after_initial = role, initial
    cursor.spaced = cursor.after_return = cursor.turn_over = False
    cursor.line_ends = 0


def scan(str text, Py_ssize_t start, tuple place, turns, look_up, int room, int ahead, bint complete):
    """Scan from `start` for up to `room` subwords and `ahead` more. See _scan.pyi."""
    cdef Cursor cursor = place[0]
    cdef str given = place[1], typed = place[2], typed_before, label
    cdef uint32_t speaker = speaker_key(given or typed), word_hash
    cdef Py_ssize_t at = start, end, size = len(text), limit = start + MAX_SEGMENT - MAX_WORD, turn_at
    cdef int count = 0, turns_passed = 0, role, spacing, shape, piece_id, case
    cdef bint quoted, opens_word, opens_sentence
    cdef Cut here, cut = Cut(cursor, start, 0, 0)
    cdef bint cut_at_sentence = False
    cdef tuple pieces
    cdef Py_UCS4 char
    array = np.empty(room + ahead + MAX_WORD_PIECES, TOKEN)
    cdef Token[::1] tokens = array
    speakers = {speaker: given or typed}
    cut_labels = given, typed
    turn_at = turns[0][0] if turns else size

    while True:
        here = Cut(cursor, at, count, turns_passed)
        if at >= size and not complete:
            return min((room + ahead - count - MAX_WORD_PIECES) // 4, limit - at)
        if at >= size or at >= limit or (at == turn_at and turns_passed == MAX_TURNS):
            if at >= size or (count <= room and not cut_at_sentence):
                cut, cut_labels = here, (given, typed)
            break
        if at == turn_at:
            given = turns[turns_passed][1]
            speaker = speaker_key(given or typed)
            speakers[speaker] = given or typed
            cursor.turn_over = cursor.spaced = True
            turns_passed += 1
            turn_at = turns[turns_passed][0] if turns_passed < len(turns) else size
            continue
        char = text[at]
        if is_space(char):
            pass_space(&cursor, char)
            at += 1
            continue

        end = at + 1
        if Py_UNICODE_ISALNUM(char):
            while end < turn_at and end - at < MAX_WORD and continues_word(text[end]):
                end += 1
            if end == size and not complete:
                return min((room + ahead - count - MAX_WORD_PIECES) // 4, limit - end)
            while not Py_UNICODE_ISALNUM(text[end - 1]) and category(text[end - 1]) == "Cf":
                end -= 1
        role, word_hash, pieces = look_up(text[at:end])
        if end - at == MAX_WORD:
            pieces = pieces[:1]  # no word is this long, so the encoder need not spell it out
        if not pieces:
            at = end
            continue

        typed_before = typed
        if (cursor.line_ends or cursor.turn_over) and not given:
            if size - at < LABEL_REACH and not complete:
                return 0
            label = None
            if cursor.line_ends == 2 or cursor.sentence_over or cursor.turn_over or typed:
                label = typed_label(text, at, min(at + LABEL_REACH, turn_at))
            if label:
                typed, cursor.turn_over = label, True
                cursor.patience = min(cursor.patience + 1, LABEL_PATIENCE)
            elif cursor.line_ends == 2 and cursor.patience:
                cursor.patience -= 1
                typed = typed if cursor.patience else ""
            if typed is not typed_before:
                speaker = speaker_key(typed)
                speakers[speaker] = typed

        spacing = 2 if cursor.line_ends == 2 else cursor.spaced
        opens_sentence = spacing == 2 or cursor.turn_over or (cursor.spaced and cursor.sentence_over)
        if 0 < count <= room and (not cut_at_sentence or opens_sentence):
            cut, cut_labels = here, (given, typed_before)
            cut_at_sentence = opens_sentence and count > room // 3
        if count >= room + ahead and count > room:
            break

        cursor.sentence += opens_sentence
        cursor.paragraph += spacing == 2
        if spacing == 2 or cursor.turn_over:
            cursor.quote_mark = 0
        quoted = track_quote(&cursor, role)
        shape = 3 * spacing + OPENS_TURN * (cursor.turn_over and speaker != 0)
        opens_word = True
        for piece_id, case in pieces:
            tokens[count] = Token(
                piece_id, shape + case + QUOTED * quoted, at - start, end - start, word_hash, cursor.sentence,
                cursor.paragraph, speaker, cursor.quotes % 0xFFFF + 1 if quoted else 0, role, opens_word,
            )
            count, shape, opens_word = count + 1, 0, False
        pass_word(&cursor, role, end - at == 1 and Py_UNICODE_ISUPPER(char) and role != FIRST_PERSON)
        at = end

    speakers.pop(0, None)
    return array[:min(count, cut.tokens + ahead)], cut.tokens, cut.at, (cut.cursor, *cut_labels), cut.turns, speakers
