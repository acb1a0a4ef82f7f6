# The cheap features of a pair of mentions, as codes into the table of streamcoref/model/pairs.py.
from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint32_t
from records cimport PRONOUN, Trace

cdef enum:
    FLAG_CODES = 256
    TOP_DISTANCE = 17
    TOP_STEPS = 11
    NO_PAIR = 2 * FLAG_CODES + (TOP_DISTANCE + 1) * (TOP_STEPS + 1) * (TOP_STEPS + 1)
    TABULATED = 4096  # distances from here on are all in the top bucket


cdef inline int bucket(int64_t value, int top) noexcept nogil:
    return min(<int>(1.5 * log2(value + 1.0) + 1e-9), top)


cdef inline int32_t string_code(const Trace* this, const Trace* other) noexcept nogil:
    return (
        (this.string == other.string)
        | (this.last_word == other.last_word) << 1
        | (this.first_word == other.first_word) << 2
        | (this.last_word == other.first_word) << 3
        | (this.first_word == other.last_word) << 4
        | (<int32_t>(other.last - this.last) >= 0) << 5
        | (this.first == other.first) << 6
        | (this.kind == PRONOUN) << 7
    )


cdef inline int32_t voice_code(const Trace* this, const Trace* other) noexcept nogil:
    cdef bint spoken = (this.speaker != 0) & (other.speaker != 0)
    cdef uint32_t common = this.words & other.words
    return FLAG_CODES + (
        (other.kind == PRONOUN)
        | (spoken & (this.speaker == other.speaker)) << 1
        | (spoken & (this.speaker != other.speaker)) << 2
        | ((this.quote != 0) & (this.quote == other.quote)) << 3
        | ((this.quote | other.quote | this.speaker | other.speaker) == 0) << 4
        | ((this.quote != 0) != (other.quote != 0)) << 5
        | (common == this.words) << 6
        | (common == other.words) << 7
    )


cdef inline int32_t distance_code(const Trace* this, const Trace* other, const unsigned char* buckets) noexcept nogil:
    cdef int subwords = buckets[min(this.first - other.first, <uint32_t>TABULATED - 1)]
    cdef int paragraphs = min(this.paragraph - other.paragraph, <uint32_t>TOP_STEPS)
    cdef int sentences = min(buckets[min(this.sentence - other.sentence, <uint32_t>TABULATED - 1)], TOP_STEPS)
    return 2 * FLAG_CODES + (subwords * (TOP_STEPS + 1) + paragraphs) * (TOP_STEPS + 1) + sentences
