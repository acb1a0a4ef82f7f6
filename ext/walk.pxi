# The first half of a step: each mention in turn joins an entity or opens one.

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


cdef class Walk:
    """While it lasts, the entity table has room for every mention to open an entity."""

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
        if self.scratch == NULL:
            raise MemoryError
        memset(self.scratch, 0, capacity * sizeof(Scratch))
        for at in range(capacity):
            self.scratch[at].row = self.scratch[at].heir = NOBODY
            if at < self.size and not self.entities[at].parked:
                self.scratch[at].row, self.scratch[at].past = row, min(self.entities[at].count, MEAN_HORIZON)
                row += 1

    def __dealloc__(self):
        PyMem_Free(self.scratch)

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
        cdef bint people, echo = False
        cdef int at
        for at in range(self.size):
            entity, scratch = &self.entities[at], &self.scratch[at]
            scratch.match = match_name(&clue.name, clue.gender, entity)
            people = clue.personal and entity.personal
            if entity.speaker == NARRATOR and self.traces[mention].kind == NAME:  # who learns no name to judge it by
                scratch.score -= rules.other_name * log2(max(entity.count / <double>SETTLED, 1))
            if scratch.match == NAMELESS or self.overlaps(mention, at):
                echo |= people and scratch.match == EXACT
                continue
            if scratch.match == EXACT:
                scratch.score = max(scratch.score, new) + (rules.same_person_name if people else rules.same_other_name)
            elif people and SAME_SURNAME <= scratch.match <= SAME_GIVEN_NAME:
                scratch.score = max(scratch.score, new - 1 / (1.0 + name_uses(entity))) + rules.partial_name
            elif (clue.personal or entity.personal) and scratch.match != SAME_STEM:
                scratch.score -= rules.other_name * log2(1 + name_uses(entity)) * (1 + (scratch.match == CONFLICT))
        for at in range(self.size if echo else 0):  # the name inside "Mr. Knightley, who…" is no one else
            if self.scratch[at].match != EXACT:
                self.scratch[at].score = -INFINITY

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
                self.scratch[at].score = -INFINITY  # "I" is no other speaker, and "you" is not oneself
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
