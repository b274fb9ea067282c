/* The union of two sets of terms. Terms that differ only in their offsets are widened into one with
 * a stride, as in congruence analysis, and sets are hash-consed, so equal sets are equal numbers.
 */
#include "targets/pointers/terms.h"

static uint64_t rea__distance(rea__term a, rea__term b) {
    int64_t difference = rea__term_offset(a) - rea__term_offset(b);
    return (uint64_t)(difference < 0 ? -difference : difference);
}

/* It keeps an offset that has a stride already, so that a loop cannot move it for ever. */
static rea__term rea__widen_term(rea__term old, rea__term next) {
    uint64_t stride =
        rea__gcd(rea__gcd(rea__term_stride(old), rea__term_stride(next)), rea__distance(old, next));
    int64_t offset = rea__term_offset(old);
    if (!rea__term_stride(old)) offset = REA__MIN(offset, rea__term_offset(next));
    return rea__term_for(rea__term_kind_of(old), rea__term_id(old), offset, stride);
}

/* Returns the new count. There is room for one more. */
static size_t rea__add_term(rea__term *terms, size_t count, rea__term term) {
    enum { MOST_OFFSETS = 3 };
    rea__term_kind kind = rea__term_kind_of(term);
    bool is_unknown = kind == REA__TERM_OPAQUE || term == REA__UNKNOWN_TERM;
    size_t alike = 0, kept = 0;
    bool widens = kind == REA__TERM_NUMBER || rea__term_stride(term);
    for (size_t i = 0; i < count; i++) {
        if (terms[i] == term) return count;
        if (terms[i] >> 33 != term >> 33 || kind >= REA__TERM_OPAQUE) continue;
        widens |= ++alike == MOST_OFFSETS || rea__term_stride(terms[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (is_unknown &&
            (rea__term_kind_of(terms[i]) == REA__TERM_OPAQUE || terms[i] == REA__UNKNOWN_TERM))
            term = REA__UNKNOWN_TERM;
        else if (alike && widens && terms[i] >> 33 == term >> 33)
            term = rea__widen_term(terms[i], term);
        else
            terms[kept++] = terms[i];
    }
    size_t place = kept;
    for (; place && terms[place - 1] > term; place--) terms[place] = terms[place - 1];
    terms[place] = term;
    return kept + 1;
}

static rea__term rea__make_union(rea__term_sets *sets, rea__term into, rea__term from) {
    rea__term list[REA__MOST_TERMS + 2], *terms = list + 1;
    size_t count = 0;
    REA__EACH_TERM(term, sets, into) terms[count++] = term;
    REA__EACH_TERM(term, sets, from)
    if ((count = rea__add_term(terms, count, term)) > REA__MOST_TERMS) return 0;
    if (count < 2) return count ? *terms : 0;
    if (sets->lists.count >= REA__MOST_TERM_IDS) return 0;
    *list = count;
    size_t size = (count + 1) * sizeof *list;
    for (uint64_t key = rea__hash(list, size);; key++) {
        uint32_t *place = rea__map_place(sets->arena, &sets->places, key);
        if (*place == REA_NONE) {
            *place = (uint32_t)sets->lists.count;
            for (size_t i = 0; i <= count; i++) REA__PUSH(sets->arena, sets->lists, list[i]);
        }
        const uint64_t *known = sets->lists.items + *place;
        if (*known == count && !memcmp(known, list, size))
            return rea__plain_term(REA__TERM_SET, *place);
    }
}

rea__term rea__unite_terms(rea__term_sets *sets, rea__term into, rea__term from) {
    uint64_t hash =
        ((into ^ into >> 29) * 0x9e3779b97f4a7c15u + (from ^ from >> 29)) * 0xff51afd7ed558ccdu;
    rea__known_union *known = &sets->unions[(hash >> 32) % REA__KNOWN_UNIONS];
    if (known->into != into || known->from != from || known->era != sets->era) {
        rea__known_union made = {into, from, rea__make_union(sets, into, from), sets->era};
        *known = made;
    }
    return known->united;
}

void rea__reset_term_sets(rea__term_sets *sets) {
    if (!sets->unions) sets->unions = REA__NEW(sets->arena, rea__known_union, REA__KNOWN_UNIONS);
    sets->era++;
    sets->lists.count = 0;
    rea__map_clear(sets->arena, &sets->places);
}
