/* Trailing context. The tables show only a head and its tail in a row. Where one of them has a
 * fixed length, the action tells it; otherwise the accept lists mark each state where the head can
 * end. */
#include "language/pattern/context.h"

#include "base/map.h"

#define REA__MAX_FIXED_CONTEXT 256
#define REA__MAX_CONTEXT_CELLS ((size_t)20 * 1000 * 1000)

typedef struct rea__pair_walk {
    rea__arena *arena;
    rea__map numbers;
    rea__addresses pairs; /* a rule's state << 32 | the scanner's; element 0 stands for none */
} rea__pair_walk;

static uint32_t rea__visit_pair(rea__pair_walk *walk, uint32_t own, uint32_t scanner) {
    uint64_t pair = (uint64_t)own << 32 | scanner;
    if (!walk->pairs.count) REA__PUSH(walk->arena, walk->pairs, 0);
    if (!own) return 0;
    uint32_t *number = rea__map_place(walk->arena, &walk->numbers, pair);
    if (*number != REA_NONE) return *number;
    *number = (uint32_t)walk->pairs.count;
    REA__PUSH(walk->arena, walk->pairs, pair);
    return (uint32_t)walk->pairs.count - 1;
}

/* Runs a rule's automaton beside the scanner's from the pairs visited so far. Returns their
 * product, with nothing accepted, or NULL when it is too large. */
static rea__dfa *rea__walk_beside(rea__pair_walk *walk, const rea__dfa *own,
                                  const rea__dfa *scanner) {
    uint16_t own_class[257] = {0};
    for (unsigned byte = 0; byte < 256; byte++)
        own_class[scanner->class_of[byte]] = own->class_of[byte];
    rea__ids next = {NULL, 0, 0};
    for (size_t i = 0; i < walk->pairs.count; i++) {
        if (next.count > REA__MAX_CONTEXT_CELLS) return NULL;
        const uint32_t *own_row = rea__dfa_row(own, (uint32_t)(walk->pairs.items[i] >> 32));
        const uint32_t *row = rea__dfa_row(scanner, (uint32_t)walk->pairs.items[i]);
        for (uint32_t c = 0; c < scanner->class_count; c++) {
            uint32_t target = rea__visit_pair(walk, own_row[own_class[c]], row[c]);
            REA__PUSH(walk->arena, next, target);
        }
    }
    rea__dfa *product = rea__dfa_new(walk->arena, scanner, 0);
    product->state_count = (uint32_t)walk->pairs.count;
    product->next = next.items;
    product->accept = REA__NEW(walk->arena, uint32_t, walk->pairs.count);
    return product;
}

/* Whether no head followed by a tail would take a text from another rule. */
static bool rea__split_fits(rea__arena *arena, const rea_lexer *lexer, uint32_t rule,
                            rea__split split) {
    const rea__scanner *scanner = rea__scanner_of(lexer);
    const rea_rule *facts = &scanner->inversion->rules[rule];
    rea__pair_walk heads = {arena, {NULL, 0, 0}, {NULL, 0, 0}}, tails = heads;
    for (size_t i = 0; i < 2 * facts->condition_count; i++)
        if (i % 2 || !facts->is_anchored)
            rea__visit_pair(&heads, 1, rea_lexer_start(lexer, facts->conditions[i / 2], i % 2));
    if (!rea__walk_beside(&heads, split.head, scanner->dfa)) return false;
    for (size_t i = 1; i < heads.pairs.count; i++)
        if (split.head->accept[heads.pairs.items[i] >> 32])
            rea__visit_pair(&tails, 1, (uint32_t)heads.pairs.items[i]);
    if (!tails.pairs.count || !rea__walk_beside(&tails, split.tail, scanner->dfa)) return false;
    for (size_t i = 1; i < tails.pairs.count; i++)
        if (split.tail->accept[tails.pairs.items[i] >> 32] &&
            rea__demand_of(scanner, (uint32_t)tails.pairs.items[i], rule) == REA__MUST_NOT_MATCH)
            return false;
    return true;
}

/* Moves a set of states one byte on, or back, and gives the edge at `place` of `chain` each class
 * on which one moves. */
static bool *rea__step_layer(rea__arena *arena, const rea__dfa *whole, const bool *layer,
                             bool is_back, rea__dfa *chain, uint32_t place) {
    bool *moved = REA__NEW(arena, bool, whole->state_count);
    for (uint32_t state = 1; state < whole->state_count; state++)
        for (uint32_t c = 1; c < whole->class_count; c++) {
            uint32_t target = rea__dfa_row(whole, state)[c];
            if (!target || !layer[is_back ? target : state]) continue;
            moved[is_back ? state : target] = true;
            rea__dfa_row(chain, place)[c] = place + 1;
        }
    return moved;
}

/* Whether some text of the automaton has fewer than `length` bytes. */
static bool rea__has_shorter_text(rea__arena *arena, const rea__dfa *whole, uint32_t length) {
    /* States are in breadth-first order. */
    uint32_t *depth = REA__NEW(arena, uint32_t, whole->state_count);
    for (uint32_t state = 1; state < whole->state_count; state++) {
        if (whole->accept[state] && depth[state] < length) return true;
        for (uint32_t c = 1; c < whole->class_count; c++) {
            uint32_t target = rea__dfa_row(whole, state)[c];
            if (target > state && !depth[target]) depth[target] = depth[state] + 1;
        }
    }
    return false;
}

rea__split rea__split_fixed(rea__arena *arena, const rea_lexer *lexer, uint32_t rule,
                            const rea__dfa *whole, const rea_action *action) {
    rea__split split = {NULL, NULL}, none = split;
    uint32_t length = action->kept_bytes;
    bool is_tail = action->kept == REA_KEPT_ALL_BUT;
    if (!length || length > REA__MAX_FIXED_CONTEXT || rea__has_shorter_text(arena, whole, length))
        return none;
    rea__dfa *chain = rea__dfa_new(arena, whole, length + 2);
    chain->accept[length + 1] = 1;
    bool *layer = REA__NEW(arena, bool, whole->state_count);
    for (uint32_t state = 1; state < whole->state_count; state++)
        layer[state] = is_tail ? whole->accept[state] != 0 : state == 1;
    for (uint32_t i = 0; i < length; i++)
        layer = rea__step_layer(arena, whole, layer, is_tail, chain, is_tail ? length - i : i + 1);

    rea__dfa *rest = REA__COPY(arena, rea__dfa, whole, 1);
    rest->accept = REA__NEW(arena, uint32_t, whole->state_count);
    rea__ids starts = {NULL, 0, 0};
    for (uint32_t state = 1; state < whole->state_count; state++)
        if ((rest->accept[state] = layer[state])) REA__PUSH(arena, starts, state);
    rea__subsets after = {whole, starts.items, starts.count, 1, false, NULL, NULL, NULL};
    if (!is_tail && !(rest = rea__dfa_subsets(arena, &after))) return none;
    split.head = rea__dfa_minimize(arena, is_tail ? rest : chain);
    split.tail = rea__dfa_minimize(arena, is_tail ? chain : rest);
    return rea__split_fits(arena, lexer, rule, split) ? split : none;
}

rea__split rea__split_variable(rea__arena *arena, const rea_lexer *lexer, uint32_t rule,
                               const rea__dfa *whole) {
    const rea__scanner *scanner = rea__scanner_of(lexer);
    rea__split split = {NULL, NULL};
    rea__pair_walk walk = {arena, {NULL, 0, 0}, {NULL, 0, 0}};
    rea__visit_pair(&walk, 1,
                    rea_lexer_start(lexer, scanner->inversion->rules[rule].conditions[0], true));
    rea__dfa *product = rea__walk_beside(&walk, whole, scanner->dfa);
    if (!product) return split;
    /* One automaton tells both where the head ends, by 2, and where the whole does, by 1. */
    for (size_t i = 1; i < walk.pairs.count; i++)
        product->accept[i] = whole->accept[walk.pairs.items[i] >> 32] +
                             2 * rea__state_lists(scanner, (uint32_t)walk.pairs.items[i], ~rule);
    const rea__dfa *both = rea__dfa_minimize(arena, product);
    rea__dfa head = *both, ends = *both;
    head.accept = REA__NEW(arena, uint32_t, both->state_count);
    ends.accept = REA__NEW(arena, uint32_t, both->state_count);
    uint8_t *is_head_end = REA__NEW(arena, uint8_t, both->state_count);
    rea__ids starts = {NULL, 0, 0};
    for (uint32_t state = 1; state < both->state_count; state++) {
        ends.accept[state] = both->accept[state] % 2;
        head.accept[state] = is_head_end[state] = both->accept[state] >= 2;
        if (is_head_end[state]) REA__PUSH(arena, starts, state);
    }

    /* The tail is what may follow every head, without the beginnings that only lengthen the head.
     */
    rea__subsets common = {&ends, starts.items, starts.count, 1, true, NULL, is_head_end, NULL};
    rea__dfa *tail = starts.count ? rea__dfa_subsets(arena, &common) : NULL;
    const uint32_t *block = tail ? rea__dfa_equivalence(arena, tail) : NULL;
    if (!block || !block[1]) return split;
    for (size_t i = 0; i < (size_t)tail->state_count * tail->class_count; i++)
        if (block[tail->next[i]] == block[1] && common.all_marked[tail->next[i]]) tail->next[i] = 0;
    split.head = rea__dfa_minimize(arena, &head);
    split.tail = rea__dfa_minimize(arena, tail);
    return split;
}

bool *rea__rules_with_heads(rea__arena *arena, const rea_lexer *lexer) {
    const rea__lists *lists = &rea__scanner_of(lexer)->accepted;
    bool *has_head = REA__NEW(arena, bool, lexer->rule_count + 1);
    for (size_t i = 0; lists->first && i < lists->first[lexer->state_count + 1]; i++)
        if (~lists->items[i] <= lexer->rule_count) has_head[~lists->items[i]] = true;
    return has_head;
}
