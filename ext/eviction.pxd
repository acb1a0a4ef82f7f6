# Who leaves a full memory: the entity with the lowest worth.
from entities cimport Entity
from libc.math cimport log
from libc.stdint cimport uint32_t
from names cimport name_uses

cdef enum Policy:  # as in streamcoref/settings.py
    LRU, LEARNED, IDLE_SINGLETON, RECENCY_FREQUENCY

cdef enum:
    SINGLETON_PATIENCE = 600  # subwords


cdef inline double worth(
    const Entity* entity, Policy policy, uint32_t idle, uint32_t recent, const float* retention
) noexcept nogil:
    """In working memory. `recent` is the longest idleness among the half of the slots that were used last."""
    cdef double recency = -<double>idle, tier = 2.0 ** 33
    if policy == LEARNED:
        return entity.salience + retention[0] * log(entity.count) + retention[1] * log(1.0 + idle)
    if policy == IDLE_SINGLETON and entity.count == 1 and idle > SINGLETON_PATIENCE:
        return recency - tier
    if policy == RECENCY_FREQUENCY:
        return recency + tier * (2 ** 16 if idle <= recent else min(entity.count, 2 ** 16 - 1))
    return recency


cdef inline bint can_be_recalled(const Entity* entity) noexcept nogil:
    return (entity.speaker != 0 or entity.alias != 0 or name_uses(entity) > 0) and (entity.count > 1 or not entity.bulky)


cdef inline bint is_passer_by(const Entity* entity) noexcept nogil:
    return name_uses(entity) < 2 and not (entity.speaker or entity.alias)


cdef inline double parked_worth(const Entity* entity, uint32_t idle, bint crowded) noexcept nogil:
    """In long-term memory. While those named only once crowd it, they displace only each other."""
    if crowded and is_passer_by(entity):
        return -1000.0 - idle
    return log(entity.count) - 0.5 * log(1.0 + idle)
