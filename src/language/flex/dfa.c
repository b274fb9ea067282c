/* Operations on automata: merging classes, Moore's minimization and the subset construction. */
#include "language/flex/dfa.h"

#include "base/map.h"

/* Table cells that one operation may visit before it gives up. */
#define REA__DFA_EFFORT ((size_t)40 * 1000 * 1000)

unsigned rea__set_size(const rea__byte_set *set) {
    unsigned size = 0;
    for (unsigned i = 0; i < 4; i++)
        for (uint64_t word = set->words[i]; word; word &= word - 1) size++;
    return size;
}

rea__byte_set rea__set_range(unsigned first, unsigned last) {
    rea__byte_set set;
    for (unsigned i = 0; i < 4; i++) {
        unsigned low = REA__MAX(first, i * 64), high = REA__MIN(last, i * 64 + 63);
        set.words[i] = low > high ? 0 : (UINT64_MAX >> (63 - (high - low))) << (low & 63);
    }
    return set;
}

uint8_t rea__byte_by_rank(unsigned rank) {
    static const char readable[] = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
                                   "!#$%&()*+,-./:;<=>?@[]^`{|}~'\"\\ \t\n\v\f\r";
    if (rank < sizeof readable - 1) return (uint8_t)readable[rank];
    rank -= (unsigned)sizeof readable - 1;
    if (rank < 129) return (uint8_t)(255 - rank);
    rank -= 129;
    return (uint8_t)(rank < 18 ? 31 - rank : 26 - rank);
}

rea__dfa *rea__dfa_new(rea__arena *arena, const rea__dfa *like, size_t state_count) {
    rea__dfa *dfa = REA__COPY(arena, rea__dfa, like, 1);
    dfa->state_count = (uint32_t)state_count;
    dfa->next = REA__NEW(arena, uint32_t, state_count * like->class_count);
    dfa->accept = REA__NEW(arena, uint32_t, state_count);
    return dfa;
}

/* For each class, the first with the same edges. Row by row, a class that parts from its leader
 * joins another that parted from the same leader in the same way, or leads itself. */
static void rea__find_equal_classes(const rea__dfa *dfa, uint16_t *leader) {
    uint16_t parted[257], former[257];
    memset(leader, 0, dfa->class_count * sizeof *leader);
    for (uint32_t state = 1; state < dfa->state_count; state++) {
        const uint32_t *row = rea__dfa_row(dfa, state);
        unsigned count = 0;
        for (uint16_t c = 1; c < dfa->class_count; c++) {
            if (leader[c] && row[c] == row[leader[c]]) continue;
            if (!leader[c] && state > 1) continue;
            unsigned i = 0;
            while (i < count && (former[i] != leader[c] || row[parted[i]] != row[c])) i++;
            if (i == count) {
                former[count] = leader[c];
                parted[count++] = c;
            }
            leader[c] = parted[i];
        }
    }
}

rea__dfa *rea__dfa_merge_classes(rea__arena *arena, const rea__dfa *dfa) {
    uint16_t leader[257], renumbered[257] = {0}, source[257] = {0};
    rea__find_equal_classes(dfa, leader);
    rea__dfa *merged = REA__COPY(arena, rea__dfa, dfa, 1);
    merged->class_count = 1;
    for (unsigned rank = 0; rank < 256; rank++) {
        uint8_t byte = rea__byte_by_rank(rank);
        uint16_t old = leader[dfa->class_of[byte]];
        if (old && !renumbered[old]) {
            renumbered[old] = (uint16_t)merged->class_count;
            source[merged->class_count++] = old;
        }
        merged->class_of[byte] = renumbered[old];
    }
    merged->accept = REA__COPY(arena, uint32_t, dfa->accept, dfa->state_count);
    merged->next = REA__NEW_RAW(arena, uint32_t, (size_t)dfa->state_count * merged->class_count);
    uint32_t *to = merged->next, count = merged->class_count;
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        const uint32_t *row = rea__dfa_row(dfa, state);
        for (uint32_t c = 0; c < count; c++) *to++ = row[source[c]];
    }
    return merged;
}

rea__byte_set *rea__dfa_class_sets(rea__arena *arena, const rea__dfa *dfa) {
    rea__byte_set *sets = REA__NEW(arena, rea__byte_set, dfa->class_count);
    for (unsigned byte = 0; byte < 256; byte++) rea__set_add(&sets[dfa->class_of[byte]], byte);
    return sets;
}

uint32_t *rea__dfa_equivalence(rea__arena *arena, const rea__dfa *dfa) {
    size_t states = dfa->state_count, width = dfa->class_count;
    uint32_t *block = REA__COPY(arena, uint32_t, dfa->accept, states);
    uint32_t *keys = REA__NEW_RAW(arena, uint32_t, states * width);
    rea__names blocks;
    REA__ZERO(blocks);
    for (size_t spent = 0, before = 0; spent < REA__DFA_EFFORT; spent += states * (width + 8)) {
        for (size_t i = 0; i < states * width; i++) keys[i] = block[dfa->next[i]];
        for (size_t state = 0; state < states; state++) {
            uint32_t *key = keys + state * width;
            key[0] = block[state];
            block[state] = rea__names_add(arena, &blocks, key, width * sizeof *key);
        }
        if (blocks.count == before) return block;
        before = blocks.count;
        blocks.count = blocks.ids.count = 0;
        memset(blocks.ids.entries, 0xff, blocks.ids.capacity * sizeof *blocks.ids.entries);
    }
    return NULL;
}

const rea__dfa *rea__dfa_minimize(rea__arena *arena, const rea__dfa *dfa) {
    dfa = rea__dfa_merge_classes(arena, dfa);
    const uint32_t *block = rea__dfa_equivalence(arena, dfa);
    if (!block) return dfa;
    rea__dfa *small = rea__dfa_new(arena, dfa, dfa->state_count);
    uint32_t *number = REA__NEW(arena, uint32_t, dfa->state_count);
    uint32_t *member = REA__NEW(arena, uint32_t, dfa->state_count);
    small->state_count = 2;
    member[1] = 1;
    number[block[1]] = block[1] ? 1 : 0;
    for (uint32_t state = 1; state < small->state_count; state++) {
        const uint32_t *row = rea__dfa_row(dfa, member[state]);
        small->accept[state] = dfa->accept[member[state]];
        for (uint32_t c = 1; c < dfa->class_count; c++) {
            uint32_t target = block[row[c]];
            if (target && !number[target]) {
                member[small->state_count] = row[c];
                number[target] = small->state_count++;
            }
            rea__dfa_row(small, state)[c] = number[target];
        }
    }
    return rea__dfa_merge_classes(arena, small);
}

typedef struct rea__subset_builder {
    rea__arena *arena;
    const rea__subsets *subsets;
    rea__names states; /* each a sorted array of uint64_t */
    uint64_t *members;
} rea__subset_builder;

/* The number of the state that has the first `count` of builder->members. */
static uint32_t rea__subset_state(rea__subset_builder *builder, size_t count) {
    const rea__subsets *subsets = builder->subsets;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t member = builder->members[i];
        if (member && (!subsets->is_live || subsets->is_live[member] == subsets->rule))
            builder->members[kept++] = member;
        else if (subsets->needs_all)
            return 0;
    }
    if (!kept) return 0;
    size_t size = rea__sort_unique(builder->arena, builder->members, kept) * sizeof(uint64_t);
    uint32_t state = rea__names_find(&builder->states, builder->members, size);
    if (state != REA_NONE) return state;
    const void *copy = rea__copy(builder->arena, builder->members, size, 1);
    return rea__names_add(builder->arena, &builder->states, copy, size);
}

rea__dfa *rea__dfa_subsets(rea__arena *arena, rea__subsets *subsets) {
    const rea__dfa *dfa = subsets->dfa;
    rea__subset_builder builder;
    REA__ZERO(builder);
    builder.arena = arena;
    builder.subsets = subsets;
    builder.members = REA__NEW_RAW(arena, uint64_t, subsets->start_count);
    rea__names_add(arena, &builder.states, "", 0);
    for (size_t i = 0; i < subsets->start_count; i++) builder.members[i] = subsets->starts[i];
    if (!rea__subset_state(&builder, subsets->start_count)) return rea__dfa_new(arena, dfa, 2);

    rea__ids next = {NULL, 0, 0}, accept = {NULL, 0, 0};
    REA__ARRAY(uint8_t) marked = {NULL, 0, 0};
    size_t spent = 0;
    for (size_t state = 0; state < builder.states.count; state++) {
        const uint64_t *members = (const uint64_t *)(const void *)builder.states.items[state].bytes;
        size_t count = builder.states.items[state].size / sizeof *members;
        spent += (count + 1) * dfa->class_count;
        if (spent > REA__DFA_EFFORT) return NULL;
        size_t accepting = 0, marks = 0;
        for (size_t i = 0; i < count; i++) {
            accepting += dfa->accept[members[i]] == subsets->rule;
            marks += subsets->is_marked && subsets->is_marked[members[i]];
        }
        REA__PUSH(arena, accept, accepting && (accepting == count || !subsets->needs_all));
        REA__PUSH(arena, marked, marks == count);
        for (uint32_t c = 0; c < dfa->class_count; c++) {
            for (size_t i = 0; i < count; i++)
                builder.members[i] = rea__dfa_row(dfa, (uint32_t)members[i])[c];
            uint32_t target = rea__subset_state(&builder, count);
            REA__PUSH(arena, next, target);
        }
    }
    rea__dfa *result = REA__COPY(arena, rea__dfa, dfa, 1);
    result->state_count = (uint32_t)accept.count;
    result->next = next.items;
    result->accept = accept.items;
    subsets->all_marked = marked.items;
    return result;
}
