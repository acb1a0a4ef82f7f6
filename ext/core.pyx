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

# An entity's part in one step.
cdef struct Scratch:
    int row  # of its mean before the step, or NOBODY
    int past  # how many mentions that mean stands for
    int fresh  # mentions in this segment
    int heir  # the entity that it was merged into, or NOBODY
    int new_row, new_index
    int exemplars, solid_exemplars
    bint recalled, gone
    double pair_weight, mean_sum, score
    Match match

cdef struct Ranked:
    double worth
    int index


cdef int by_worth(const void* left, const void* right) noexcept nogil:
    cdef const Ranked* a = <const Ranked*>left
    cdef const Ranked* b = <const Ranked*>right
    return (a.worth > b.worth) - (a.worth < b.worth) or a.index - b.index


cdef inline uint32_t voice_of(const Trace* trace) noexcept nogil:
    """Who says this mention, where that is known."""
    return 0 if trace.quote else trace.speaker or <uint32_t>NARRATOR


cdef inline void vote(Entity* entity, int type, int votes, int gender) noexcept nogil:
    if type == entity.type:
        entity.type_lead = min(entity.type_lead + votes, MAX_VOTES)
    elif votes > entity.type_lead:
        entity.type, entity.type_lead = type, votes - entity.type_lead
    else:
        entity.type_lead -= votes
    entity.gender = max(-MAX_VOTES, min(entity.gender + gender, MAX_VOTES))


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


cdef class Step:
    """One segment's walk. While it lasts, the entity table has room for every mention to open an entity."""

    cdef Core core
    cdef int mentions, rows, size
    cdef uint32_t now
    cdef const Trace[::1] traces
    cdef const Clue[::1] clues
    cdef const float[:, :] outlook, pair_scores, mean_scores
    cdef const int64_t[:, :] columns
    cdef object entity_array, owner_array, confidence_array, trusts_array
    cdef Entity* entities
    cdef int32_t[::1] owners  # of the old exemplars, then of the mentions
    cdef int32_t* chosen
    cdef float[::1] confidences
    cdef uint8_t[::1] trusts
    cdef Scratch* scratch
    cdef Ranked* ranked

    def __cinit__(self, Core core, traces, clues, outlook, columns, pair_scores, mean_scores):
        cdef int at, row = 0, capacity
        self.core, self.traces, self.clues, self.outlook = core, traces, clues, outlook
        self.columns, self.pair_scores, self.mean_scores = columns, pair_scores, mean_scores
        self.mentions, self.rows, self.size = len(traces), len(columns), len(core.entities)
        capacity = self.size + self.mentions
        self.entity_array = np.zeros(capacity, ENTITY)
        cdef uint8_t[::1] table = self.entity_array.view(np.uint8)  # Cython has no views of structs that hold arrays
        cdef const uint8_t[::1] before = core.entities.view(np.uint8)
        self.entities = <Entity*>memcpy(&table[0], &before[0], before.shape[0])
        self.owner_array = np.concatenate([core.owners, np.empty(self.mentions, np.int32)])
        self.confidence_array = np.empty(self.mentions, np.float32)
        self.owners, self.confidences = self.owner_array, self.confidence_array
        self.trusts = self.trusts_array = np.zeros(self.mentions, np.uint8)
        self.chosen = &self.owners[len(core.owners)]
        self.scratch = <Scratch*>PyMem_Malloc(capacity * sizeof(Scratch))
        self.ranked = <Ranked*>PyMem_Malloc(capacity * sizeof(Ranked))
        if self.scratch == NULL or self.ranked == NULL:
            raise MemoryError
        memset(self.scratch, 0, capacity * sizeof(Scratch))
        for at in range(capacity):
            self.scratch[at].row = self.scratch[at].heir = NOBODY
            if at < self.size and not self.entities[at].parked:
                self.scratch[at].row, self.scratch[at].past = row, min(self.entities[at].count, MEAN_HORIZON)
                row += 1

    def __dealloc__(self):
        PyMem_Free(self.scratch)
        PyMem_Free(self.ranked)

    cdef void link(self, int mention) noexcept nogil:
        cdef double new = self.outlook[mention, 0], top = new, total, confidence
        cdef int at, best = NOBODY
        self.score_entities(mention)
        if self.clues[mention].name.first:
            self.weigh_name(mention, new)
        if FIRST_PERSON <= self.traces[mention].role <= FEMININE or self.traces[mention].kind == NAME:
            self.weigh_speaker(mention, new)
        if self.clues[mention].alias:
            self.weigh_alias(mention, new)
        for at in range(self.size):
            if self.scratch[at].score > top:
                top, best = self.scratch[at].score, at
        total = exp((new - top) / self.core.temperature)
        for at in range(self.size):
            if self.scratch[at].score > -INFINITY:
                total += exp((self.scratch[at].score - top) / self.core.temperature)
        confidence = 1 / total
        if best == NOBODY or confidence < self.core.min_confidence:
            best, confidence = self.size, exp((new - top) / self.core.temperature) / total
            self.entities[best].id, self.entities[best].type = self.core.next_id, NO_TYPE
            self.entities[best].bulky = self.clues[mention].bulky
            self.core.next_id += 1
            self.size += 1
        self.chosen[mention], self.confidences[mention] = best, confidence
        self.absorb(mention, best)

    cdef void score_entities(self, int mention) noexcept nogil:
        """The model's score of each entity that has a mention on the shortlist."""
        cdef Scratch* entity
        cdef double top = -INFINITY
        cdef int at, column
        for at in range(self.size):
            entity = &self.scratch[at]
            entity.pair_weight, entity.score, entity.match = 0, -INFINITY, NAMELESS
            entity.mean_sum = 0 if entity.row == NOBODY else entity.past * self.mean_scores[mention, self.rows + entity.row]
        for at in range(mention):
            self.scratch[self.chosen[at]].mean_sum += self.mean_scores[mention, at]
        for at in range(self.columns.shape[1]):
            top = max(top, self.pair_scores[mention, at])
        for at in range(self.columns.shape[1]):
            if self.pair_scores[mention, at] > -INFINITY:
                column = self.columns[mention, at]
                entity = &self.scratch[self.chosen[column] if column < self.rows else self.owners[column - self.rows]]
                entity.pair_weight += exp(self.pair_scores[mention, at] - top)
        for at in range(self.size):
            entity = &self.scratch[at]
            if entity.pair_weight > 0:
                entity.score = (
                    top + log(entity.pair_weight) + entity.mean_sum / (entity.past + entity.fresh)
                    + self.outlook[mention, 1 + bucket(self.entities[at].count, SIZE_BUCKETS - 1)]
                )

    cdef void weigh_name(self, int mention, double new) noexcept nogil:
        """Names outlast the model's reach: they find an entity at any distance, and keep namesakes apart."""
        cdef const Clue* clue = &self.clues[mention]
        cdef const Rules* rules = &self.core.rules
        cdef Entity* entity
        cdef Scratch* scratch
        cdef bint people
        cdef int at
        for at in range(self.size):
            entity, scratch = &self.entities[at], &self.scratch[at]
            scratch.match = match_name(&clue.name, clue.gender, entity)
            people = clue.personal and entity.personal
            if scratch.match == NAMELESS or self.overlaps(mention, at):
                continue
            if scratch.match == EXACT:
                scratch.score = max(scratch.score, new) + (rules.same_person_name if people else rules.same_other_name)
            elif people and SAME_SURNAME <= scratch.match <= SAME_GIVEN_NAME:
                scratch.score = max(scratch.score, new - 1 / (1.0 + name_uses(entity))) + rules.partial_name
            elif (clue.personal or entity.personal) and scratch.match != SAME_STEM:
                scratch.score -= rules.other_name * log2(1 + name_uses(entity)) * (1 + (scratch.match == CONFLICT))

    cdef inline bint overlaps(self, int mention, int at) noexcept nogil:
        return self.scratch[at].fresh and <int32_t>(self.entities[at].seen - self.traces[mention].first) >= 0

    cdef void weigh_speaker(self, int mention, double new) noexcept nogil:
        cdef uint32_t voice = voice_of(&self.traces[mention]), speaker
        cdef bint first_person = self.traces[mention].role == FIRST_PERSON
        cdef float bonus = self.core.rules.same_narrator if voice == NARRATOR else self.core.rules.same_speaker
        cdef bint third_person = not first_person and self.traces[mention].role != SECOND_PERSON
        cdef int at, listener = NOBODY
        for at in range(self.size if voice else 0):
            speaker = self.entities[at].speaker
            if third_person:
                self.scratch[at].score -= self.core.rules.self_in_third_person * (speaker == voice)
            elif speaker == voice and first_person:
                self.scratch[at].score = max(self.scratch[at].score, new) + bonus
            elif voice != NARRATOR and speaker > NARRATOR and (speaker == voice) != first_person:
                self.scratch[at].score -= bonus
            elif voice != NARRATOR and speaker > NARRATOR and not first_person:
                if listener == NOBODY or <int32_t>(self.entities[at].seen - self.entities[listener].seen) > 0:
                    listener = at
        if listener != NOBODY:
            self.scratch[listener].score += self.core.rules.addressee

    cdef void weigh_alias(self, int mention, double new) noexcept nogil:
        cdef int at
        for at in range(self.size):
            if self.entities[at].alias == self.clues[mention].alias and not self.overlaps(mention, at):
                self.scratch[at].score = max(self.scratch[at].score, new) + CERTAIN
                self.scratch[at].match = max(self.scratch[at].match, SAME_GIVEN_NAME)
            elif self.entities[at].alias and self.entities[at].alias != self.clues[mention].alias:
                self.scratch[at].score, self.scratch[at].match = -INFINITY, UNRELATED

    cdef void absorb(self, int mention, int index) noexcept nogil:
        cdef const Trace* trace = &self.traces[mention]
        cdef const Clue* clue = &self.clues[mention]
        cdef Entity* entity = &self.entities[index]
        cdef Scratch* scratch = &self.scratch[index]
        if trace.role == FIRST_PERSON and voice_of(trace):
            self.give_voice(index, voice_of(trace))
        if clue.alias:
            self.give_alias(index, clue.alias)
        if clue.name.first:
            self.give_name(index, mention)
        vote(entity, clue.type, 3 - trace.kind, clue.gender)
        if not self.overlaps(mention, index) or <int32_t>(trace.last - entity.seen) > 0:
            entity.seen = trace.last
        entity.count += 1
        entity.salience = self.outlook[mention, 1 + SIZE_BUCKETS]
        scratch.recalled |= entity.parked
        scratch.fresh += 1
        entity.parked = False
        if mention == 0 or <int32_t>(trace.last - self.now) > 0:
            self.now = trace.last

    cdef void give_name(self, int index, int mention) noexcept nogil:
        """A doubtful link stands, but teaches no name: one slip must not fuse two people for good."""
        cdef const Clue* clue = &self.clues[mention]
        cdef Entity* entity = &self.entities[index]
        cdef int at
        if self.scratch[index].match in (UNRELATED, CONFLICT) and name_uses(entity):
            return
        if entity.speaker == NARRATOR:
            return
        for at in range(self.size):
            if at != index and self.scratch[at].match == EXACT and clue.personal and self.entities[at].personal:
                return
        self.trusts[mention] = trust(learn_name(entity, &clue.name, self.traces[mention].kind == NAME), entity)
        entity.personal |= clue.personal

    cdef void give_voice(self, int index, uint32_t voice) noexcept nogil:
        cdef int at
        if self.entities[index].speaker > NARRATOR:
            return
        if voice == NARRATOR and (self.entities[index].gender or name_uses(&self.entities[index])):
            return  # a character's thought or letter
        for at in range(self.size):
            if self.entities[at].speaker == voice:
                return
        self.entities[index].speaker = voice

    cdef void give_alias(self, int index, uint64_t alias) noexcept nogil:
        cdef int at
        for at in range(self.size):
            if self.entities[at].alias == alias:
                return
        self.entities[index].alias = alias

    cdef void merge(self) noexcept nogil:
        """A full name shows that the one entity known by a part of it is the same person."""
        cdef int mention, owner, at, found, rivals
        for mention in range(self.mentions):
            owner = self.chosen[mention]
            if self.traces[mention].kind != NAME or not is_full(&self.clues[mention].name):
                continue
            if self.scratch[owner].gone or self.trusts[mention] == DOUBTED:
                continue
            found, rivals = NOBODY, 0
            for at in range(self.size):
                if at != owner and self.entities[at].personal and not self.scratch[at].gone:
                    if same_person(&self.entities[owner], &self.entities[at]):
                        found, rivals = at, rivals + 1
            if rivals != 1:
                continue
            for at in range(self.size):  # the short name may as well be someone else's
                if at != owner and at != found and has_full_name(&self.entities[at]) and not self.scratch[at].gone:
                    rivals += same_person(&self.entities[at], &self.entities[found])
            if rivals == 1 and self.entities[found].count > self.entities[owner].count:
                self.join(owner, found)
            elif rivals == 1:
                self.join(found, owner)

    cdef void join(self, int source, int target) noexcept nogil:
        cdef Entity* old = &self.entities[source]
        cdef Entity* heir = &self.entities[target]
        cdef int at
        for at in range(NAMES):
            if old.names[at].first:
                learn_name(heir, &old.names[at], old.names[at].uses)
        vote(heir, old.type, old.type_lead, old.gender)
        if self.now - old.seen < self.now - heir.seen:
            heir.seen, heir.salience = old.seen, old.salience
        heir.count += old.count
        heir.speaker, heir.alias = heir.speaker or old.speaker, heir.alias or old.alias
        self.scratch[target].recalled |= heir.parked
        self.scratch[target].fresh += self.scratch[source].fresh
        heir.parked = False
        self.scratch[source].heir, self.scratch[source].gone = target, True
        for at in range(self.owners.shape[0]):
            if self.owners[at] == source:
                self.owners[at] = target
        for at in range(self.size):
            if self.scratch[at].heir == source:
                self.scratch[at].heir = target

    cdef int list_entities(self, bint parked) noexcept nogil:
        """Put working or long-term memory in `ranked` with each entity's idleness."""
        cdef int at, count = 0
        for at in range(self.size):
            if self.entities[at].parked == parked and not self.scratch[at].gone:
                self.ranked[count] = Ranked(self.now - self.entities[at].seen, at)
                count += 1
        return count

    cdef void evict(self) noexcept nogil:
        cdef Entity* entity
        cdef int at, passers_by = 0, count = self.list_entities(False)
        cdef uint32_t recent = 0
        if count <= self.core.slots:
            return
        if self.core.policy == RECENCY_FREQUENCY:
            qsort(self.ranked, count, sizeof(Ranked), by_worth)
            recent = <uint32_t>self.ranked[(self.core.slots - 1) // 2].worth
        for at in range(count):
            entity = &self.entities[self.ranked[at].index]
            self.ranked[at].worth = worth(entity, self.core.policy, self.now - entity.seen, recent, self.core.retention)
        qsort(self.ranked, count, sizeof(Ranked), by_worth)
        for at in range(count - self.core.slots):
            entity = &self.entities[self.ranked[at].index]
            entity.parked = can_be_recalled(entity)
            self.scratch[self.ranked[at].index].gone = not entity.parked

        count = self.list_entities(True)
        if count <= self.core.long_term:
            return
        for at in range(count):
            passers_by += is_passer_by(&self.entities[self.ranked[at].index])
        for at in range(count):
            entity = &self.entities[self.ranked[at].index]
            self.ranked[at].worth = parked_worth(entity, self.now - entity.seen, 4 * passers_by > count)
        qsort(self.ranked, count, sizeof(Ranked), by_worth)
        for at in range(count - self.core.long_term):
            self.scratch[self.ranked[at].index].gone = True

    cdef int choose_exemplars(self, const Trace[::1] traces, int64_t[::1] kept) noexcept nogil:
        """Each entity's last few mentions and last few non-pronouns. A full pool keeps the newest of both sorts."""
        cdef Scratch* entity
        cdef int at, count = 0, excess
        cdef bint solid
        for at in range(traces.shape[0] - 1, -1, -1):
            entity, solid = &self.scratch[self.owners[at]], traces[at].kind != PRONOUN
            kept[at] = 0
            if entity.new_row != NOBODY:
                if entity.exemplars == 0 or (solid and entity.solid_exemplars == 0):
                    kept[at] = 2
                elif entity.exemplars < RECENT_EXEMPLARS or (solid and entity.solid_exemplars < RECENT_EXEMPLARS):
                    kept[at] = 1
                entity.exemplars += 1
                entity.solid_exemplars += solid
            count += kept[at] > 0
        excess, count = count - self.core.pool, 0
        for at in range(traces.shape[0]):
            if kept[at] == 1 and excess > 0:
                excess -= 1
            elif kept[at]:
                kept[count] = at
                count += 1
        return count

    cdef tuple move_means(self):
        """Each new mean is a weighted sum of old means and of this segment's mentions."""
        target_array = np.zeros(self.mean_scores.shape[1], np.int64)
        weight_array = np.zeros(self.mean_scores.shape[1], np.float32)
        cdef int64_t[::1] targets = target_array
        cdef float[::1] weights = weight_array
        cdef float[::1] totals = np.zeros(self.core.slots, np.float32)
        cdef const Scratch* entity
        cdef int at, source, row, weight
        for at in range(self.mentions + self.size):
            if at < self.mentions:
                source, row, weight = at, self.scratch[self.chosen[at]].new_row, 1
            elif self.scratch[at - self.mentions].row != NOBODY:
                entity = &self.scratch[at - self.mentions]
                source, weight = self.rows + entity.row, entity.past
                row = entity.new_row if entity.heir == NOBODY else self.scratch[entity.heir].new_row
            else:
                continue
            if row != NOBODY:
                targets[source], weights[source] = row, weight
                totals[row] += weight
        for at in range(weights.shape[0]):
            if weights[at]:
                weights[at] /= totals[targets[at]]
        return target_array, weight_array

    cdef object finish(self):
        """Compact the tables, and say what changed."""
        cdef Entity* entity
        cdef Scratch* scratch
        cdef int at, count, size = 0, active = 0, pooled = self.owners.shape[0] - self.mentions
        cdef list touched = [], merged = [], parked = [], evicted = []
        id_array, kept_array = np.empty(self.mentions, np.int64), np.empty(self.owners.shape[0], np.int64)
        cdef int64_t[::1] ids = id_array, kept = kept_array
        for at in range(self.mentions):
            ids[at] = self.entities[self.chosen[at]].id
        for at in range(self.size):
            entity, scratch = &self.entities[at], &self.scratch[at]
            scratch.new_row, scratch.new_index = NOBODY, size
            if scratch.heir != NOBODY:
                merged.append((entity.id, self.entities[scratch.heir].id))
                continue
            if scratch.fresh:
                touched.append((entity.id, entity.count, entity.type, entity.speaker, entity.alias, scratch.recalled))
            if scratch.gone:
                evicted.append(entity.id)
                continue
            size += 1
            if not entity.parked:
                scratch.new_row = active
                active += 1
            elif scratch.fresh or scratch.row != NOBODY:
                parked.append(entity.id)
        targets, weights = self.move_means()
        for at in range(self.size):
            if not self.scratch[at].gone:
                self.entities[self.scratch[at].new_index] = self.entities[at]

        trace_array = np.empty(self.owners.shape[0], TRACE)
        cdef Trace[::1] traces = trace_array
        cdef const Trace[::1] exemplars = self.core.exemplars
        for at in range(traces.shape[0]):
            traces[at] = exemplars[at] if at < pooled else self.traces[at - pooled]
        count = self.choose_exemplars(traces, kept)
        for at in range(count):
            traces[at], self.owners[at] = traces[kept[at]], self.scratch[self.owners[kept[at]]].new_index
            kept[at] += self.rows if kept[at] < pooled else -pooled
        self.core.entities, self.core.active = self.entity_array[:size], active
        self.core.exemplars, self.core.owners = trace_array[:count], self.owner_array[:count]
        return Decisions(
            id_array, self.confidence_array, self.trusts_array, touched, merged, parked, evicted,
            kept_array[:count], targets, weights,
        )
