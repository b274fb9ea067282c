/* The LR(0) automaton of a grammar, and its LALR(1) lookaheads by DeRemer and Pennello's relations.
 */
#include "language/yacc/lalr.h"

typedef struct rea__lalr_builder {
    rea__arena *arena;
    const rea__lr *lr;
    rea__lalr *lalr;
    int64_t *effort;
    rea__ids items;    /* each production's symbols, and then ~ its number */
    uint32_t *starts;  /* of each production's items */
    rea__lists by_lhs; /* productions */
    rea__names kernels;
    bool *is_nullable;
    uint32_t *goto_numbers; /* by transition */
} rea__lalr_builder;

REA__HOT bool rea__ends_production(uint32_t item) { return item > INT32_MAX; }

static void rea__list_items(rea__lalr_builder *builder) {
    const rea__productions *productions = builder->lalr->productions;
    rea__addresses pairs = {NULL, 0, 0};
    builder->starts = REA__NEW(builder->arena, uint32_t, productions->count);
    builder->is_nullable = REA__NEW(builder->arena, bool, builder->lr->symbol_count);
    for (uint32_t i = 0; i < productions->count; i++) {
        const rea__production *production = &productions->items[i];
        builder->starts[i] = (uint32_t)builder->items.count;
        for (uint32_t j = 0; j < production->length; j++)
            REA__PUSH(builder->arena, builder->items, production->rhs[j]);
        REA__PUSH(builder->arena, builder->items, ~i);
        REA__PUSH(builder->arena, pairs, (uint64_t)production->lhs << 32 | i);
    }
    builder->by_lhs = rea__group_pairs(builder->arena, &pairs, builder->lr->symbol_count);
    for (bool has_grown = true;
         has_grown && (*builder->effort -= (int64_t)productions->count) > 0;) {
        has_grown = false;
        for (size_t i = productions->count; i--;) {
            const uint32_t *item = &builder->items.items[builder->starts[i]];
            while (!rea__ends_production(*item) && builder->is_nullable[*item]) item++;
            if (!rea__ends_production(*item) || builder->is_nullable[productions->items[i].lhs])
                continue;
            has_grown = builder->is_nullable[productions->items[i].lhs] = true;
        }
    }
}

static uint32_t rea__state_of_kernel(rea__lalr_builder *builder, const uint32_t *items,
                                     size_t count) {
    uint32_t state = rea__names_find(&builder->kernels, items, count * sizeof *items);
    if (state != REA_NONE) return state;
    return rea__names_add(builder->arena, &builder->kernels,
                          REA__COPY(builder->arena, uint32_t, items, count), count * sizeof *items);
}

static void rea__build_lr0(rea__lalr_builder *builder) {
    rea__arena *arena = builder->arena;
    rea__lalr *lalr = builder->lalr;
    const uint32_t *items = builder->items.items;
    uint32_t symbol_count = builder->lr->symbol_count, first = 0;
    size_t item_words = builder->items.count / 64 + 1, symbol_words = symbol_count / 64 + 1;
    uint64_t *closure = REA__NEW(arena, uint64_t, item_words),
             *symbols = REA__NEW(arena, uint64_t, symbol_words);
    uint32_t *closed_in = REA__NEW(arena, uint32_t, symbol_count);
    /* Most kernels have one item, which saves hashing them. */
    uint32_t *single_states = REA__NEW(arena, uint32_t, builder->items.count);
    rea__ids *next = REA__NEW(arena, rea__ids, symbol_count), pending = {NULL, 0, 0};
    rea__state_of_kernel(builder, &first, 1);
    for (uint32_t state = 0; state<builder->kernels.count && * builder->effort> 0; state++) {
        rea__name kernel = builder->kernels.items[state];
        pending.count = kernel.size / sizeof(uint32_t);
        REA__RESERVE(arena, pending, pending.count);
        memcpy(pending.items, kernel.bytes, kernel.size);
        for (size_t i = 0; i < pending.count; i++) {
            uint32_t symbol = items[pending.items[i]];
            rea__set_bit(closure, pending.items[i]);
            if (rea__ends_production(symbol) || closed_in[symbol] == state + 1) continue;
            closed_in[symbol] = state + 1;
            REA__EACH_IN(production, builder->by_lhs, symbol)
            REA__PUSH(arena, pending, builder->starts[*production]);
        }
        *builder->effort -= (int64_t)(8 * pending.count + item_words);
        REA__PUSH(arena, lalr->first_transitions, (uint32_t)lalr->transitions.count);
        REA__PUSH(arena, lalr->first_reductions, (uint32_t)lalr->reductions.count);
        for (size_t word = 0; word < item_words; word++)
            for (; closure[word]; closure[word] &= closure[word] - 1) {
                uint32_t item = (uint32_t)(64 * word + rea__lowest_bit(closure[word])),
                         symbol = items[item];
                if (rea__ends_production(symbol)) {
                    REA__PUSH(arena, lalr->reductions, ~symbol);
                    continue;
                }
                rea__set_bit(symbols, symbol);
                REA__PUSH(arena, next[symbol], item + 1);
            }
        for (size_t word = 0; word < symbol_words; word++)
            for (; symbols[word]; symbols[word] &= symbols[word] - 1) {
                rea__transition transition = {
                    (uint32_t)(64 * word + rea__lowest_bit(symbols[word])), 0};
                rea__ids *own = &next[transition.symbol];
                if (own->count == 1) transition.state = single_states[own->items[0]];
                if (!transition.state)
                    transition.state = rea__state_of_kernel(builder, own->items, own->count);
                if (own->count == 1) single_states[own->items[0]] = transition.state;
                own->count = 0;
                REA__PUSH(arena, lalr->transitions, transition);
            }
    }
    REA__PUSH(arena, lalr->first_transitions, (uint32_t)lalr->transitions.count);
    REA__PUSH(arena, lalr->first_reductions, (uint32_t)lalr->reductions.count);
    lalr->state_count = builder->kernels.count;
}

/* The index of a transition that is known to be there. */
static uint32_t rea__transition_on(const rea__lalr *lalr, uint32_t state, uint32_t symbol) {
    uint32_t first = lalr->first_transitions.items[state];
    for (uint32_t count = lalr->first_transitions.items[state + 1] - first; count > 1;
         count -= count / 2)
        first += lalr->transitions.items[first + count / 2].symbol <= symbol ? count / 2 : 0;
    return first;
}

static bool rea__join_token_sets(uint64_t *into, const uint64_t *from, size_t words) {
    uint64_t gained = 0;
    for (size_t i = 0; i < words; i++) {
        gained |= from[i] & ~into[i];
        into[i] |= from[i];
    }
    return gained != 0;
}

/* Passes sets along edges, each from << 32 | to, until none grows. */
static void rea__spread_token_sets(const rea__lalr_builder *builder, uint64_t *sets, size_t count,
                                   const rea__addresses *edges) {
    size_t words = builder->lalr->words;
    rea__lists targets = rea__group_pairs(builder->arena, edges, count);
    uint32_t *queue = REA__NEW(builder->arena, uint32_t, count);
    bool *is_settled = REA__NEW(builder->arena, bool, count);
    for (uint32_t i = 0; i < count; i++) queue[i] = i;
    for (size_t head = 0, tail = count; head<tail && * builder->effort> 0; head++) {
        uint32_t from = queue[head % count];
        is_settled[from] = true;
        REA__EACH_IN(to, targets, from) {
            *builder->effort -= (int64_t)words;
            if (!rea__join_token_sets(sets + *to * words, sets + from * words, words) ||
                !is_settled[*to])
                continue;
            is_settled[*to] = false;
            queue[tail++ % count] = *to;
        }
    }
}

/* Follows each production of a goto from its state, for the relations `includes` and `lookback`. */
static void rea__relate_goto(const rea__lalr_builder *builder, uint32_t state, uint32_t transition,
                             rea__addresses *includes, rea__addresses *lookback) {
    const rea__lalr *lalr = builder->lalr;
    uint64_t own = builder->goto_numbers[transition];
    REA__EACH_IN(number, builder->by_lhs, lalr->transitions.items[transition].symbol) {
        const rea__production *production = &lalr->productions->items[*number];
        uint32_t tail = production->length, at = state;
        while (tail && builder->is_nullable[production->rhs[tail - 1]]) tail--;
        for (uint32_t i = 0; i < production->length; i++) {
            uint32_t step = rea__transition_on(lalr, at, production->rhs[i]);
            if (i + 1 >= tail && production->rhs[i] > builder->lr->token_count)
                REA__PUSH(builder->arena, *includes, own << 32 | builder->goto_numbers[step]);
            at = lalr->transitions.items[step].state;
        }
        uint32_t reduction = lalr->first_reductions.items[at];
        while (lalr->reductions.items[reduction] != *number) reduction++;
        REA__PUSH(builder->arena, *lookback, own << 32 | reduction);
        *builder->effort -= 8 * (int64_t)(1 + production->length);
    }
}

static void rea__find_lookaheads(rea__lalr_builder *builder) {
    rea__arena *arena = builder->arena;
    rea__lalr *lalr = builder->lalr;
    uint32_t tokens = builder->lr->token_count, count = 0;
    const rea__transition *all = lalr->transitions.items;
    const uint32_t *firsts = lalr->first_transitions.items;
    builder->goto_numbers = REA__NEW_RAW(arena, uint32_t, lalr->transitions.count);
    for (size_t i = 0; i < lalr->transitions.count; i++)
        builder->goto_numbers[i] = all[i].symbol >= tokens ? count++ : 0;
    size_t words = lalr->words = tokens / 64 + 1;
    if ((*builder->effort -= 8 * (int64_t)((count + lalr->reductions.count) * words)) <= 0) return;
    uint64_t *follows = REA__NEW(arena, uint64_t, count * words);
    rea__addresses reads = {NULL, 0, 0}, includes = {NULL, 0, 0}, lookback = {NULL, 0, 0};
    for (uint32_t state = 0; state<lalr->state_count && * builder->effort> 0; state++)
        for (uint32_t i = firsts[state + 1]; i-- > firsts[state] && all[i].symbol >= tokens;) {
            for (uint32_t j = firsts[all[i].state]; j < firsts[all[i].state + 1]; j++) {
                if (all[j].symbol < tokens)
                    rea__set_bit(follows + builder->goto_numbers[i] * words, all[j].symbol);
                if (builder->is_nullable[all[j].symbol])
                    REA__PUSH(arena, reads,
                              (uint64_t)builder->goto_numbers[j] << 32 | builder->goto_numbers[i]);
            }
            *builder->effort -= firsts[all[i].state + 1] - firsts[all[i].state];
            rea__relate_goto(builder, state, i, &includes, &lookback);
        }
    rea__spread_token_sets(builder, follows, count, &reads);
    rea__spread_token_sets(builder, follows, count, &includes);
    lalr->lookaheads = REA__NEW(arena, uint64_t, lalr->reductions.count * words);
    for (size_t i = 0; i < lookback.count; i++)
        rea__join_token_sets(lalr->lookaheads + (uint32_t)lookback.items[i] * words,
                             follows + (lookback.items[i] >> 32) * words, words);
}

bool rea__build_lalr(rea__arena *arena, const rea__lr *lr, const rea__productions *productions,
                     rea__lalr *lalr, int64_t *effort) {
    rea__lalr_builder builder;
    REA__ZERO(builder);
    REA__ZERO(*lalr);
    builder.arena = arena;
    builder.lr = lr;
    builder.lalr = lalr;
    builder.effort = effort;
    lalr->productions = productions;
    rea__list_items(&builder);
    rea__build_lr0(&builder);
    if (*effort > 0) rea__find_lookaheads(&builder);
    return *effort > 0;
}
