# The second half of a step: merging, eviction, and what the tables and vectors keep.

cdef struct Ranked:
    double worth
    int index


cdef int by_worth(const void* left, const void* right) noexcept nogil:
    cdef const Ranked* a = <const Ranked*>left
    cdef const Ranked* b = <const Ranked*>right
    return (a.worth > b.worth) - (a.worth < b.worth) or a.index - b.index


cdef class Step(Walk):
    cdef Ranked* ranked

    def __cinit__(self, *arguments):
        self.ranked = <Ranked*>PyMem_Malloc((self.size + self.mentions) * sizeof(Ranked))
        if self.ranked == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.ranked)

    cdef void merge(self) noexcept nogil:
        """A full name shows that whoever was known by a part of it is the same person."""
        cdef int mention
        cdef bint full
        for mention in range(self.mentions):
            if self.traces[mention].kind != NAME or not self.trusts[mention]:
                continue
            full = is_full(&self.clues[mention].name)
            if full:
                self.merge_by(SAME_GIVEN_NAME, self.chosen[mention])
            self.find_kin(self.chosen[mention])  # only now, or two halves of one person would be kin
            if full:
                self.merge_by(SAME_SURNAME, self.chosen[mention])
            elif name_uses(&self.entities[self.chosen[mention]]) == 1:
                self.merge_newcomer(self.chosen[mention])

    cdef void find_kin(self, int owner) noexcept nogil:
        cdef int at
        for at in range(self.size):
            if at != owner and not self.scratch[at].gone and self.now - self.entities[at].seen < NEARBY:
                if share_surname(&self.entities[at], &self.entities[owner]):
                    self.entities[at].has_kin = self.entities[owner].has_kin = True

    cdef void merge_newcomer(self, int owner) noexcept nogil:
        """Someone who is described, and then named as only one long-known person can be, is that person."""
        cdef int at, found = NOBODY
        if self.entities[owner].count == 1 or self.core.min_confidence > 0.5:
            return
        for at in range(self.size):
            if at != owner and not self.scratch[at].gone and same_person(&self.entities[at], &self.entities[owner]):
                if found != NOBODY:
                    return
                found = at
        if found != NOBODY and name_uses(&self.entities[found]) >= SETTLED:
            self.join(owner, found)

    cdef void merge_by(self, Match part, int owner) noexcept nogil:
        """Only if one entity goes by that part, and it can be no one else's."""
        cdef int at, found = NOBODY
        for at in range(self.size):
            if at != owner and not self.scratch[at].gone and same_person(&self.entities[owner], &self.entities[at]) == part:
                if found != NOBODY:
                    return
                found = at
        if found == NOBODY:
            return
        for at in range(self.size):
            if at != owner and at != found and not self.scratch[at].gone and has_full_name(&self.entities[at]):
                if same_person(&self.entities[at], &self.entities[found]) != NAMELESS:
                    return
        if self.entities[found].count > self.entities[owner].count:
            self.join(owner, found)
        else:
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
        heir.has_kin |= old.has_kin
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
