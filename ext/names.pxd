# How a mention's name bears on an entity's names.
from entities cimport NAMES, Entity
from records cimport PERSON, Name

cdef enum Title:  # as in streamcoref/text/lexicon.py
    UNTITLED, NEUTRAL, MISTER, MALE, MISSUS, MISS, FEMALE

cdef enum Match:  # weakest first
    NAMELESS, UNRELATED, SAME_STEM, SAME_SURNAME, SAME_GIVEN_NAME, CONFLICT, EXACT

cdef enum Trust:  # as in streamcoref/memory/tables.py
    DOUBTED, VOUCHED, PREVAILING

cdef enum:
    SETTLED = 8  # uses after which a surname alone is evidently how the text calls someone
    SURE_VOTES = 3
    NEARBY = 300  # subwords
    LONE_BEARER = 4  # uses of a full name within which a relative would have come up beside it


cdef inline int title_gender(int title) noexcept nogil:
    return 0 if title < MISTER else -1 if title <= MALE else 1


cdef inline int entity_gender(const Entity* entity) noexcept nogil:
    cdef int at
    for at in range(NAMES):
        if entity.names[at].title >= MISTER:
            return title_gender(entity.names[at].title)
    return (entity.gender >= SURE_VOTES) - (entity.gender <= -SURE_VOTES)


cdef inline int name_uses(const Entity* entity) noexcept nogil:
    cdef int at, uses = 0
    for at in range(NAMES):
        uses += entity.names[at].uses
    return uses


cdef inline bint is_vouched_for(const Name* name, const Entity* entity) noexcept nogil:
    """A name given once to someone who has been named many times is more likely a slip."""
    return name.uses > 1 or name_uses(entity) <= SETTLED


cdef inline bint is_full(const Name* name) noexcept nogil:
    return name.first != name.last


cdef inline bint has_full_name(const Entity* entity) noexcept nogil:
    cdef int at
    for at in range(NAMES):
        if is_full(&entity.names[at]) and is_vouched_for(&entity.names[at], entity):
            return True
    return False


cdef inline const Name* usual_name(const Entity* entity) noexcept nogil:
    cdef int at, best = 0
    for at in range(NAMES):
        if entity.names[at].uses > entity.names[best].uses:
            best = at
    return &entity.names[best]


cdef inline Trust trust(const Name* name, const Entity* entity) noexcept nogil:
    cdef int at
    if name.uses < 2 * SETTLED or name != usual_name(entity) or is_full(&entity.names[0]):
        return VOUCHED if is_vouched_for(name, entity) else DOUBTED
    for at in range(NAMES):
        if is_full(&entity.names[at]) and entity.names[at].uses > 1:
            return VOUCHED
    return PREVAILING


cdef inline Match compare(const Name* a, const Name* b) noexcept nogil:
    if a.first == b.first and a.last == b.last and a.title == b.title and a.mark == b.mark:
        return EXACT
    if a.mark and b.mark and a.mark != b.mark:
        return CONFLICT
    if title_gender(a.title) * title_gender(b.title) < 0:
        return CONFLICT
    if min(a.title, b.title) == MISSUS and max(a.title, b.title) == MISS:
        return CONFLICT
    if a.title == b.title == MISSUS and a.last != b.last and a.first != b.first:
        return CONFLICT
    if is_full(a) and is_full(b):
        return SAME_GIVEN_NAME if a.last == b.last and a.stem == b.stem else CONFLICT
    if a.last == b.last:
        return SAME_SURNAME
    if a.first == b.first:
        return SAME_GIVEN_NAME
    if a.stem and a.stem == b.stem and (a.title == UNTITLED or is_full(a)) and (b.title == UNTITLED or is_full(b)):
        return SAME_STEM
    return UNRELATED


cdef inline Match match_name(const Name* name, int gender, const Entity* entity) noexcept nogil:
    cdef Match best = NAMELESS
    cdef Match found
    cdef int at
    for at in range(NAMES):
        if entity.names[at].first:
            found = compare(name, &entity.names[at])
            best = max(best, found if found == EXACT or is_vouched_for(&entity.names[at], entity) else UNRELATED)
    if best == NAMELESS or best == EXACT:
        return best
    if (title_gender(name.title) or gender) * entity_gender(entity) < 0:
        return CONFLICT
    if best == SAME_SURNAME and not entity_gender(entity) and title_gender(name.title) * entity.gender < 0:
        return UNRELATED  # "Mr. Woodhouse" right after "Emma Woodhouse", before her gender is sure
    if best == SAME_SURNAME and is_full(name) and name_uses(entity) >= SETTLED and not has_full_name(entity):
        return UNRELATED  # "John Knightley" after chapters of "Mr. Knightley" is a relative
    return best


cdef inline Name* learn_name(Entity* entity, const Name* name, int uses) noexcept nogil:
    """Count a use of `name`. A new name takes the place of the least used, but never of the only full one."""
    cdef Name* known
    cdef Name* weakest = NULL
    cdef bint full_kept = False
    cdef int at
    for at in range(NAMES):
        known = &entity.names[at]
        if compare(name, known) == EXACT:
            known.uses = min(known.uses + uses, 255)
            return known
        if is_full(known) and not full_kept:
            full_kept = True
        elif weakest == NULL or (known.uses + (known.first != 0)) < (weakest.uses + (weakest.first != 0)):
            weakest = known
    weakest[0] = name[0]
    weakest.uses = uses
    return weakest


cdef inline Match same_person(const Entity* a, const Entity* b) noexcept nogil:
    """By which part the names of `b` are forms of those of `a`. NAMELESS if they are not."""
    cdef Match best = NAMELESS
    cdef const Name* usual = usual_name(a)
    cdef int at
    if not (a.personal and b.personal):
        return NAMELESS
    if a.type != PERSON or b.type != PERSON or entity_gender(a) * entity_gender(b) < 0:
        return NAMELESS
    if (a.speaker and b.speaker) or (a.alias and b.alias):
        return NAMELESS
    for at in range(NAMES):
        if b.names[at].first and is_vouched_for(&b.names[at], b):
            best = max(best, match_name(&b.names[at], 0, a))
    if best == SAME_GIVEN_NAME and usual_name(b).title == UNTITLED:
        return best
    if best != SAME_SURNAME and best != SAME_GIVEN_NAME:
        return NAMELESS
    # Someone long known by a surname is the one whom the text keeps calling by that and a given name, without a title.
    if name_uses(b) < SETTLED or (is_full(usual) and usual.title == UNTITLED and usual.uses >= SETTLED):
        return best
    # "Ellen Dean" and "Mrs. Dean" are one if the text never has two of that surname together.
    if not (a.has_kin or b.has_kin) and entity_gender(a) * entity_gender(b) > 0:
        for at in range(NAMES):
            if is_full(&a.names[at]) and a.names[at].uses >= LONE_BEARER and a.names[at].last == usual_name(b).last:
                return best
    return NAMELESS


cdef inline bint share_surname(const Entity* a, const Entity* b) noexcept nogil:
    cdef int one, other
    for one in range(NAMES if a.personal and b.personal else 0):
        for other in range(NAMES):
            if a.names[one].last and a.names[one].last == b.names[other].last:
                return True
    return False
