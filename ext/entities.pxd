from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t, uint64_t
from records cimport Name

cdef enum:
    NAMES = 4
    NARRATOR = 1  # stands for the speaker of text that has none

cdef struct Entity:
    int64_t id
    int64_t count
    uint64_t alias
    Name names[NAMES]
    uint32_t seen  # where its latest mention ends, in subwords
    uint32_t speaker
    float salience  # the logit of recurring, from its latest mention
    uint8_t type
    uint8_t type_lead  # by how many votes
    uint8_t personal  # has a person's name
    uint8_t bulky
    uint8_t parked
    int8_t gender  # votes for female less votes for male
    uint8_t has_kin  # was mentioned near someone else of its surname
