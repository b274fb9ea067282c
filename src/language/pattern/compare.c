/* Equivalence of two scanners, by Hopcroft and Karp's method: states that must be equivalent are
 * joined as they are met, breadth first, so the work is in step with the two automata. */
#include "language/flex/scanner.h"

typedef struct rea__state_pair {
    uint32_t states[2];
    uint32_t parent; /* the pair that led here, or REA_NONE for start states */
    uint8_t byte;
} rea__state_pair;

typedef struct rea__comparison {
    const rea_lexer *lexers[2];
    rea_difference *difference;
    uint32_t *leader; /* over the states of the first, then those of the second */
    REA__ARRAY(rea__state_pair) pairs;
} rea__comparison;

static uint32_t rea__leader_of(uint32_t *leader, uint32_t element) {
    while (leader[element] != element) element = leader[element] = leader[leader[element]];
    return element;
}

static void rea__pair_states(rea__job *job, rea__comparison *comparison, rea__state_pair pair) {
    uint32_t offset = comparison->lexers[0]->state_count + 1;
    uint32_t first = rea__leader_of(comparison->leader, pair.states[0]);
    uint32_t second = rea__leader_of(comparison->leader, offset + pair.states[1]);
    if (first == second) return;
    comparison->leader[second] = first;
    REA__PUSH(&job->scratch, comparison->pairs, pair);
}

static void rea__tell_difference(const rea__comparison *comparison, uint32_t start, size_t index) {
    rea_difference *difference = comparison->difference;
    const rea__state_pair *pairs = comparison->pairs.items;
    difference->differs = true;
    difference->condition = start / 2;
    difference->at_line_start = start % 2;
    for (size_t side = 0; side < 2; side++)
        difference->rules[side] =
            rea_lexer_accepts(comparison->lexers[side], pairs[index].states[side]);
    for (size_t i = index; pairs[i].parent != REA_NONE; i = pairs[i].parent) difference->size++;
    for (size_t i = index, place = difference->size; place--; i = pairs[i].parent)
        if (place + 1 < sizeof difference->text) difference->text[place] = (char)pairs[i].byte;
}

static void rea__compare_lexers(rea__job *job, void *context) {
    rea__comparison *comparison = (rea__comparison *)context;
    const rea_lexer *a = comparison->lexers[0], *b = comparison->lexers[1];
    const rea__dfa *first = rea__scanner_of(a)->dfa, *second = rea__scanner_of(b)->dfa;
    uint32_t count = first->state_count + second->state_count;
    comparison->leader = REA__NEW_RAW(&job->scratch, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) comparison->leader[i] = i;

    size_t next = 0;
    for (uint32_t start = 0; start < 2 * REA__MAX(a->condition_count, b->condition_count);
         start++) {
        rea__state_pair root = {
            {rea_lexer_start(a, start / 2, start % 2), rea_lexer_start(b, start / 2, start % 2)},
            REA_NONE,
            0};
        for (rea__pair_states(job, comparison, root); next < comparison->pairs.count; next++) {
            rea__state_pair pair = comparison->pairs.items[next];
            /* The empty text never wins, since the default rule takes a byte. */
            if (pair.parent != REA_NONE &&
                first->accept[pair.states[0]] != second->accept[pair.states[1]]) {
                rea__tell_difference(comparison, start, next);
                return;
            }
            for (unsigned rank = 0; rank < 256; rank++) {
                uint8_t byte = rea__byte_by_rank(rank);
                rea__state_pair after = {{rea__dfa_step(first, pair.states[0], byte),
                                          rea__dfa_step(second, pair.states[1], byte)},
                                         (uint32_t)next,
                                         byte};
                rea__pair_states(job, comparison, after);
            }
        }
    }
}

bool rea_lexer_compare(const rea_lexer *a, const rea_lexer *b, rea_difference *difference,
                       rea_error *error) {
    rea__comparison comparison = {{a, b}, difference, NULL, {NULL, 0, 0}};
    REA__ZERO(*difference);
    return rea__run(&rea__scanner_of(a)->options, NULL, rea__compare_lexers, &comparison, error);
}
