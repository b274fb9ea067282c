/* A walk of the product of two automata: the parser's tables, and the grammar's LALR automaton with
 * its conflicts still open. Where that has a conflict, the tables show how it was settled. Anywhere
 * else the two must agree, apart from reductions by default. */
#include "language/yacc/lalr.h"

typedef struct rea__product_walk {
    rea__arena *arena;
    const rea__lr *lr;
    rea__lalr lalr;
    rea__conformance *result;
    rea__addresses pairs; /* the tables' state << 32 | the automaton's */
    rea__map seen, settled;
    uint32_t *first_partners; /* by the automaton's state, plus 1 */
    uint32_t *shifts;         /* by token, in the state in hand */
    const rea__move **listed; /* the same */
    uint64_t *tokens;         /* on which either has an action */
    uint32_t *wins;           /* by reduction of that state: on how many tokens */
    size_t lookahead_mismatches, default_mismatches;
    size_t sole_mismatches; /* states with one action, which is not their default */
    bool is_split, has_defaults, has_wide_defaults;
} rea__product_walk;

static void rea__add_pair(rea__product_walk *walk, uint32_t own, uint32_t state) {
    if (walk->first_partners[state] == own + 1) return;
    uint64_t pair = (uint64_t)own << 32 | state;
    if (walk->first_partners[state]) {
        uint32_t *seen = rea__map_place(walk->arena, &walk->seen, pair);
        bool is_new = *seen == REA_NONE;
        *seen = 1;
        walk->is_split = true;
        if (!is_new) return;
    } else {
        walk->first_partners[state] = own + 1;
    }
    REA__PUSH(walk->arena, walk->pairs, pair);
}

static void rea__note_settlement(rea__product_walk *walk, uint32_t rule, uint32_t token,
                                 uint32_t way) {
    rea__conformance *result = walk->result;
    uint32_t *index = rea__map_place(walk->arena, &walk->settled, (uint64_t)rule << 32 | token);
    if (*index == REA_NONE) {
        rea__settlement fresh = {rule, token, 0};
        *index = (uint32_t)result->settlements.count;
        REA__PUSH(walk->arena, result->settlements, fresh);
    }
    result->settlements.items[*index].ways |= way;
}

static const rea__production *rea__production_of(const rea__lalr *lalr, uint32_t reduction) {
    return &lalr->productions->items[lalr->reductions.items[reduction]];
}

static bool rea__is_open_conflict(const rea__lr *lr, uint32_t own, uint32_t token, uint32_t rule) {
    REA__EACH_CONFLICT(move, lr, own, token) {
        if ((uint32_t)~move->action == rule) return true;
    }
    return false;
}

/* bison holds the shift against each reduction in turn, until one takes it away. Then the first
 * reduction that is left wins. */
static void rea__compare_on_token(rea__product_walk *walk, uint32_t own, uint32_t state,
                                  uint32_t token) {
    const rea__lalr *lalr = &walk->lalr;
    int32_t action = walk->listed[token] ? walk->listed[token]->action : walk->lr->defaults[own];
    uint32_t first = REA_NONE, start = lalr->first_reductions.items[state];
    bool has_shift = walk->shifts[token], is_explained = has_shift && action > 0;
    if (is_explained) rea__add_pair(walk, (uint32_t)action, walk->shifts[token]);
    for (uint32_t i = start; i < lalr->first_reductions.items[state + 1]; i++) {
        if (!rea__has_bit(lalr->lookaheads + i * lalr->words, token)) continue;
        uint32_t rule = rea__production_of(lalr, i)->rule;
        bool is_chosen = action < 0 ? (uint32_t)~action == rule : !action && has_shift;
        if (has_shift &&
            (action > 0 || token != REA__ERROR_TOKEN || walk->lr->generator != REA__LEMON) &&
            !rea__is_open_conflict(walk->lr, own, token, rule))
            rea__note_settlement(walk, rule, token,
                                 !is_chosen ? REA__BY_SHIFT
                                 : action   ? REA__BY_REDUCE
                                            : REA__BY_ERROR);
        walk->lookahead_mismatches += is_chosen && action && first != REA_NONE &&
                                      (!has_shift || walk->lr->generator == REA__LEMON);
        first = REA__MIN(first, i);
        if (!is_chosen) continue;
        walk->wins[i - start] += action < 0;
        is_explained = true;
        for (uint32_t j = start; action && j < lalr->first_reductions.items[state + 1]; j++)
            if (j != i && rea__has_bit(lalr->lookaheads + j * lalr->words, token))
                REA__PUSH(walk->arena, walk->result->wins,
                          (uint64_t)lalr->reductions.items[i] << 32 | lalr->reductions.items[j]);
        break;
    }
    /* To lemon, error is no lookahead. */
    if (walk->lr->generator == REA__LEMON && token == REA__ERROR_TOKEN && action <= 0) return;
    /* An error that bison lists in place of a default needs a conflict too. */
    bool is_listed = walk->listed[token] &&
                     (action || (walk->lr->generator == REA__BISON && walk->lr->defaults[own]));
    if (is_explained || (!has_shift && first == REA_NONE && !is_listed)) return;
    ++*(has_shift || action > 0 ? &walk->result->mismatches : &walk->lookahead_mismatches);
}

/* bison's default is a state's only action, or else its commonest reduction unless it shifts error.
 */
static void rea__compare_defaults(rea__product_walk *walk, uint32_t own, uint32_t state) {
    const rea__lalr *lalr = &walk->lalr;
    uint32_t start = lalr->first_reductions.items[state],
             count = lalr->first_reductions.items[state + 1] - start;
    uint32_t first = lalr->first_transitions.items[state], best = 0;
    bool has_shifts = first < lalr->first_transitions.items[state + 1] &&
                      lalr->transitions.items[first].symbol < walk->lr->token_count;
    bool is_consistent = count == 1 && !has_shifts;
    for (uint32_t i = 1; i < count; i++) best = walk->wins[i] > walk->wins[best] ? i : best;
    bool shifts_error =
        walk->listed[REA__ERROR_TOKEN] && walk->listed[REA__ERROR_TOKEN]->action > 0;
    int32_t actual = walk->lr->defaults[own];
    int32_t expected = is_consistent || (count && walk->wins[best] && !shifts_error)
                           ? ~(int32_t)rea__production_of(lalr, start + best)->rule
                           : 0;
    walk->has_defaults |= actual < ~0;
    walk->has_wide_defaults |= actual && !is_consistent;
    if (actual != expected) ++*(actual ? &walk->lookahead_mismatches : &walk->default_mismatches);
    walk->sole_mismatches += is_consistent && !actual;
    memset(walk->wins, 0, count * sizeof *walk->wins);
}

/* Whether lemon has skipped the state after a nonterminal, which only reduces a unit rule. */
static bool rea__is_skipped_state(const rea__product_walk *walk, uint32_t own,
                                  rea__transition transition) {
    const rea__lalr *lalr = &walk->lalr;
    const uint32_t *reductions = &lalr->first_reductions.items[transition.state];
    const uint32_t *transitions = &lalr->first_transitions.items[transition.state];
    if (walk->lr->generator != REA__LEMON || reductions[1] - reductions[0] != 1 ||
        transitions[0] != transitions[1])
        return false;
    const rea__production *production = rea__production_of(lalr, *reductions);
    return production->length == 1 && rea__lr_goto(walk->lr, own, production->lhs) ==
                                          rea__lr_goto(walk->lr, own, transition.symbol);
}

static void rea__compare_states(rea__product_walk *walk, uint32_t own, uint32_t state) {
    const rea__lr *lr = walk->lr;
    const rea__lalr *lalr = &walk->lalr;
    for (uint32_t i = lalr->first_transitions.items[state];
         i < lalr->first_transitions.items[state + 1]; i++) {
        rea__transition transition = lalr->transitions.items[i];
        if (transition.symbol < lr->token_count) {
            walk->shifts[transition.symbol] = transition.state;
            rea__set_bit(walk->tokens, transition.symbol);
            continue;
        }
        uint32_t target = rea__lr_goto(lr, own, transition.symbol);
        REA__PUSH(walk->arena, walk->result->gotos, (uint64_t)transition.symbol << 32 | own);
        walk->result->mismatches += !target;
        if (target && !rea__is_skipped_state(walk, own, transition))
            rea__add_pair(walk, target, transition.state);
    }
    REA__EACH_MOVE(move, lr, lr->rows[own]) {
        walk->listed[rea__move_symbol(move)] = move;
        rea__set_bit(walk->tokens, rea__move_symbol(move));
    }
    for (size_t word = 0; word < lalr->words; word++) {
        for (uint32_t i = lalr->first_reductions.items[state];
             i < lalr->first_reductions.items[state + 1]; i++)
            walk->tokens[word] |= lalr->lookaheads[i * lalr->words + word];
        for (uint64_t rest = walk->tokens[word]; rest; rest &= rest - 1) {
            uint32_t token = (uint32_t)(64 * word + rea__lowest_bit(rest));
            if (token != REA__UNDEFINED_TOKEN) rea__compare_on_token(walk, own, state, token);
            walk->shifts[token] = 0;
        }
        walk->tokens[word] = 0;
    }
    rea__compare_defaults(walk, own, state);
    REA__EACH_MOVE(move, lr, lr->rows[own]) walk->listed[rea__move_symbol(move)] = NULL;
}

bool rea__check_conformance(rea__arena *arena, const rea__lr *lr,
                            const rea__productions *productions, rea__conformance *result,
                            int64_t *effort) {
    rea__product_walk walk;
    REA__ZERO(walk);
    REA__ZERO(*result);
    walk.arena = arena;
    walk.lr = lr;
    walk.result = result;
    if (!rea__build_lalr(arena, lr, productions, &walk.lalr, effort)) return false;
    walk.first_partners = REA__NEW(arena, uint32_t, walk.lalr.state_count);
    walk.shifts = REA__NEW(arena, uint32_t, lr->token_count);
    walk.listed = REA__NEW(arena, const rea__move *, lr->token_count);
    walk.tokens = REA__NEW(arena, uint64_t, walk.lalr.words);
    walk.wins = REA__NEW(arena, uint32_t, productions->count);
    rea__add_pair(&walk, 0, 0);
    for (size_t i = 0; *effort > 0 && i < walk.pairs.count; i++) {
        uint32_t state = (uint32_t)walk.pairs.items[i],
                 *reductions = &walk.lalr.first_reductions.items[state];
        *effort -= (int64_t)lr->token_count * (1 + reductions[1] - reductions[0]);
        rea__compare_states(&walk, (uint32_t)(walk.pairs.items[i] >> 32), state);
    }
    bool is_bison = lr->generator == REA__BISON;
    if (lr->generator == REA__BYACC ||
        (is_bison && walk.default_mismatches && !walk.has_wide_defaults))
        result->default_reduction = walk.has_defaults || !is_bison ? "consistent" : "accepting";
    /* States that were split have fewer lookaheads than the LALR automaton, and cannot be checked.
     */
    if (is_bison && walk.is_split && !result->mismatches) {
        result->lr_type = walk.has_defaults ? "ielr" : "canonical-lr";
        /* A rule that is not known can split states too. */
        for (uint32_t rule = 0; rule < lr->rule_count && !result->mismatches; rule++)
            result->mismatches = lr->is_lost[rule] && walk.lookahead_mismatches;
    } else {
        result->mismatches += walk.lookahead_mismatches;
        if (is_bison && !result->default_reduction)
            result->mismatches += walk.default_mismatches;
        else if (is_bison && walk.has_defaults)
            result->mismatches += walk.sole_mismatches;
    }
    return *effort > 0;
}
