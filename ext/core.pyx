"""The entity memory's tables, and the walk that links a segment's mentions, merges and evicts.

Both tables are kept compact and in order of arrival. The vectors on the device follow the same order: one row for each
exemplar, and one for each entity that is not parked.
"""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from entities cimport *
from eviction cimport *
from libc.math cimport INFINITY, exp, log, log2
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset
from names cimport *
from pairs cimport *
from records cimport *

import numpy as np

from streamcoref.memory.tables import ENTITY, Decisions
from streamcoref.text.records import TRACE

cpdef enum:
    MEAN_HORIZON = 64  # the mean weighs the past as this many mentions at most, so it can follow in half precision
    RECENT_EXEMPLARS = 4

cdef enum:
    NOBODY = -1
    SIZE_BUCKETS = 10
    MAX_VOTES = 24
    CERTAIN = 100  # as a logit

cdef unsigned char[TABULATED] BUCKETS = [bucket(distance, TOP_DISTANCE) for distance in range(TABULATED)]

assert sizeof(Entity) == ENTITY.itemsize

cdef struct Rules:
    float same_person_name, same_other_name, partial_name, other_name, same_speaker, same_narrator, addressee
    float self_in_third_person


cdef class Core:
    """See _core.pyi."""

    cdef readonly int slots, pool, long_term, active
    cdef readonly int64_t next_id
    cdef readonly object entities, exemplars, owners
    cdef Policy policy
    cdef Rules rules
    cdef float retention[2]
    cdef double temperature, min_confidence

    def __init__(self, int slots, int pool, int long_term, int policy, retention, rules, temperature, min_confidence):
        self.slots, self.pool, self.long_term, self.policy = slots, pool, long_term, <Policy>policy
        self.retention, self.rules = retention, rules._asdict()
        self.temperature, self.min_confidence = temperature, min_confidence
        self.load(0, np.empty(0, ENTITY), np.empty(0, TRACE), np.empty(0, np.int32))

    def load(self, next_id, entities, exemplars, owners):
        active = np.count_nonzero(entities["parked"] == 0)
        if active > self.slots or len(entities) - active > self.long_term or len(exemplars) > self.pool:
            raise ValueError("more entities than the memory holds")
        if len(owners) != len(exemplars) or (owners < 0).any() or entities["parked"][owners].any():
            raise ValueError("an exemplar has no entity")
        if (entities["count"] < 1).any():
            raise ValueError("an entity has no mention")
        self.next_id, self.active = next_id, active
        self.entities, self.exemplars, self.owners = entities, exemplars, owners

    def write_codes(self, const Trace[::1] traces, int32_t[:, :, :] codes):
        cdef const Trace[::1] exemplars = self.exemplars
        cdef Py_ssize_t rows = codes.shape[1], row, at, column
        cdef const Trace* other
        cdef Trace this
        if traces.shape[0] > rows or rows + exemplars.shape[0] > codes.shape[2]:
            raise ValueError("too little room for the codes")
        with nogil:
            codes[:, :, :] = <int32_t>NO_PAIR
            for row in range(traces.shape[0]):
                this = traces[row]
                for at in range(row + exemplars.shape[0]):
                    other = &traces[at] if at < row else &exemplars[at - row]
                    column = at if at < row else rows + at - row
                    codes[0, row, column] = string_code(&this, other)
                    codes[1, row, column] = voice_code(&this, other)
                    codes[2, row, column] = distance_code(&this, other, BUCKETS)

    def link(self, traces, clues, outlook, columns, pair_scores, mean_scores):
        cdef Step step = Step(self, traces, clues, outlook, columns, pair_scores, mean_scores)
        cdef int mention
        with nogil:
            for mention in range(step.mentions):
                step.link(mention)
            step.merge()
            step.evict()
        return step.finish()


include "walk.pxi"
include "upkeep.pxi"
