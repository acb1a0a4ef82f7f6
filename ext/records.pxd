# The records that pass between the compiled modules. streamcoref/text/records.py has their NumPy types.
from libc.stdint cimport int8_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef enum Role:  # as in streamcoref/text/lexicon.py
    PLAIN, DETERMINER, DEMONSTRATIVE, ABBREVIATION, CLITIC
    FIRST_PERSON, SECOND_PERSON, MASCULINE, FEMININE, OTHER_PRONOUN
    PUNCTUATION, PERIOD, TERMINATOR, DOUBLE_QUOTE, SINGLE_QUOTE, OPENER, CLOSER

cdef enum Kind:
    NAME, NOMINAL, PRONOUN

# Counters are unsigned and only ever subtracted, so they may wrap in a stream that does not end.
cdef struct Token:
    int32_t id
    int32_t shape
    int32_t start  # of its whole word, in code points from the segment's start
    int32_t end
    uint32_t word  # hash of the folded word
    uint32_t sentence
    uint32_t paragraph
    uint32_t speaker  # hash of the label, or 0
    uint16_t quote  # number of the quotation it is in, or 0
    uint8_t role
    uint8_t opens_word

# What the pair features need to know of a mention. Exemplars keep it.
cdef struct Trace:
    uint32_t first  # position in subwords
    uint32_t last
    uint32_t sentence
    uint32_t paragraph
    uint32_t string
    uint32_t first_word
    uint32_t last_word
    uint32_t words  # a Bloom filter
    uint32_t speaker
    uint16_t quote
    uint8_t role  # of a pronoun, else PLAIN
    uint8_t kind

cdef struct Name:
    uint32_t first  # hashes of its first and last word, titles aside; 0 for no name
    uint32_t last
    uint32_t mark  # hash of what tells namesakes apart, such as initials; or 0
    uint16_t stem  # hash of the first letters, which short forms share
    uint8_t title
    uint8_t uses

# What else the memory needs to know of a mention.
cdef struct Clue:
    Name name  # its own, or for "I" its speaker's
    uint8_t type
    int8_t gender  # 1 for female, -1 for male, 0 for unknown
    uint8_t bulky  # its text is too long to wait in long-term memory
    uint8_t personal
    uint64_t alias  # the key of its id in a table of aliases, or 0

cdef enum:
    QUOTED = 9  # in a shape, above its case and 3 times the space before it
    OPENS_TURN = 18
    TYPES = 10
    PERSON = 0
    NO_TYPE = 255
