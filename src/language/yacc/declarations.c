/* The grammar as bison must be given it to make the same tables: the productions, their order, and
 * their precedence.
 *
 * A rule that conflicts have left with no reduction still shapes the states. Its right side is
 * sought by hill climbing: each path of its length through the tables is tried, and kept if fewer
 * actions are then unexplained. */
#include "language/yacc/lalr.h"

#define REA__MAX_EXPANSIONS 1024 /* productions for one rule with choices of tokens */
#define REA__CONFORMANCE_EFFORT ((int64_t)1 << 30)
#define REA__GUESSING_EFFORT ((int64_t)1 << 26)
#define REA__LONGEST_CHAIN 32
#define REA__MAX_GUESSES 4000 /* for one rule */

typedef struct rea__declarer {
    rea__job *job;
    const rea__lr *lr;
    rea__productions productions;
    rea__arena *arena; /* holds `conformance` */
    rea__conformance conformance;
    int64_t effort;
    bool has_lost;
    uint32_t *adopted; /* the right side of the stand-in that has the unused nonterminals */
} rea__declarer;

/* Returns false when a rule has too many choices to spell them all. */
static bool rea__list_productions(rea__declarer *declarer) {
    static const uint32_t unknown[] = {REA__UNDEFINED_TOKEN};
    const rea__lr *lr = declarer->lr;
    rea__arena *keep = &declarer->job->keep;
    bool is_whole = true;
    for (uint32_t rule = 0; rule < lr->rule_count; rule++) {
        rea__production production = {rule, lr->lhs[rule], lr->lengths[rule],
                                      rea__rhs_of(lr, rule)};
        if (lr->is_lost[rule] && production.length) {
            production.length = 1;
            production.rhs = unknown;
        }
        const uint32_t *rhs = production.rhs;
        for (size_t variant = 0, rest = 0; !rest; variant++) {
            uint32_t *own = REA__COPY(keep, uint32_t, rhs, production.length);
            rest = variant;
            for (uint32_t i = 0; i < production.length; i++) {
                if (own[i] < lr->symbol_count) continue;
                const uint32_t *first = &lr->classes.first[own[i] - lr->symbol_count];
                own[i] = lr->classes.items[first[0] + rest % (first[1] - first[0])];
                rest /= first[1] - first[0];
            }
            production.rhs = own;
            if (rest) break;
            if (variant && (variant == REA__MAX_EXPANSIONS ||
                            declarer->productions.count > 4 * REA_PARSER_MAX_RULES)) {
                is_whole = false;
                break;
            }
            REA__PUSH(keep, declarer->productions, production);
        }
    }
    return is_whole;
}

static void rea__mark_reachable(rea__declarer *declarer, bool *is_reached, uint32_t from) {
    is_reached[from] = true;
    for (bool has_grown = true;
         has_grown && (declarer->effort -= (int64_t)declarer->productions.count) > 0;) {
        has_grown = false;
        for (const rea__production *own = declarer->productions.items;
             own != REA__END(declarer->productions); own++)
            for (uint32_t i = 0;
                 is_reached[own->lhs] && i < own->length && *own->rhs != REA__UNDEFINED_TOKEN;
                 i++) {
                has_grown |= !is_reached[own->rhs[i]];
                is_reached[own->rhs[i]] = true;
            }
    }
}

/* bison drops and renumbers the rules that nothing uses. So a stand-in for a lost rule uses their
 * nonterminals, between tokens that never come. Returns how many are left out. */
static size_t rea__adopt_unused(rea__declarer *declarer) {
    const rea__lr *lr = declarer->lr;
    bool *is_reached = REA__NEW(declarer->arena, bool, lr->symbol_count);
    rea__mark_reachable(declarer, is_reached, lr->token_count);
    rea__production *host = NULL;
    for (rea__production *own = declarer->productions.items; own != REA__END(declarer->productions);
         own++) {
        if (!own->length || *own->rhs != REA__UNDEFINED_TOKEN) continue;
        own->length = 1;
        if (!host && is_reached[own->lhs]) host = own;
    }
    uint32_t *rhs = declarer->adopted, length = 1;
    for (uint32_t symbol = lr->token_count; symbol < lr->symbol_count; symbol++) {
        if (is_reached[symbol]) continue;
        rea__mark_reachable(declarer, is_reached, symbol);
        rhs[length++] = symbol;
        rhs[length++] = REA__UNDEFINED_TOKEN;
    }
    if (!host) return length / 2;
    host->rhs = rhs;
    host->length = length;
    return 0;
}

/* The number of unexplained actions, or SIZE_MAX when the effort has run out. */
static size_t rea__check_productions(rea__declarer *declarer) {
    rea__temporary_arena_clear(declarer->arena);
    size_t unused = declarer->has_lost ? rea__adopt_unused(declarer) : 0;
    return rea__check_conformance(declarer->arena, declarer->lr, &declarer->productions,
                                  &declarer->conformance, &declarer->effort)
               ? declarer->conformance.mismatches + unused
               : SIZE_MAX;
}

/* lemon settles reduce/reduce conflicts by precedence, and bison by order. So the productions are
 * sorted by the longest chain of winners before each. */
static void rea__reorder_productions(rea__declarer *declarer) {
    rea__productions *all = &declarer->productions;
    const rea__addresses *wins = &declarer->conformance.wins;
    uint64_t *order = REA__NEW(declarer->arena, uint64_t, all->count);
    for (size_t i = 0; i < all->count; i++) order[i] = i;
    for (int round = 0; round < REA__LONGEST_CHAIN; round++)
        for (size_t i = 0; i < wins->count; i++) {
            uint32_t loser = (uint32_t)wins->items[i];
            uint64_t winner = order[wins->items[i] >> 32];
            if (order[loser] < winner) order[loser] = ((winner >> 32) + 1) << 32 | loser;
        }
    rea__sort(declarer->arena, order, all->count, sizeof *order);
    const rea__production *old =
        REA__COPY(declarer->arena, rea__production, all->items, all->count);
    for (size_t i = 0; i < all->count; i++) all->items[i] = old[(uint32_t)order[i]];
}

/* Where a symbol leads in the tables, or 0. */
static uint32_t rea__state_after(const rea__lr *lr, uint32_t state, uint32_t symbol) {
    if (symbol >= lr->token_count) return rea__lr_goto(lr, state, symbol);
    const rea__move *move = rea__find_move(lr, lr->rows[state], symbol);
    return move && move->action > 0 ? (uint32_t)move->action : 0;
}

/* Whether a state could begin some rule of a nonterminal, as far as its first symbol tells. */
static bool rea__may_begin(rea__declarer *declarer, uint32_t state, uint32_t nonterminal) {
    const rea__lr *lr = declarer->lr;
    declarer->effort -= lr->rule_count;
    for (uint32_t rule = 1; rule < lr->rule_count; rule++) {
        const uint32_t *first = rea__rhs_of(lr, rule);
        if (lr->lhs[rule] == nonterminal &&
            (lr->is_lost[rule] || !lr->lengths[rule] ||
             (*first >= lr->token_count ? *first != nonterminal
                                        : rea__state_after(lr, state, *first) != 0)))
            return true;
    }
    return false;
}

/* Tries the paths from a state as a lost rule's right side, depth first. Any state seems to have a
 * default goto, so one counts only where it is known or its nonterminal's rules could begin. */
static size_t rea__guess_right_side(rea__declarer *declarer, rea__production *production,
                                    uint32_t from, const rea__map *gotos, size_t least) {
    const rea__lr *lr = declarer->lr;
    uint32_t length = lr->lengths[production->rule], depth = 0;
    uint32_t *path = REA__NEW(&declarer->job->scratch, uint32_t, length);
    uint32_t *states = REA__NEW(&declarer->job->scratch, uint32_t, length + 1);
    rea__production best = *production;
    states[0] = from;
    for (size_t guesses = 0; least && guesses < REA__MAX_GUESSES && --declarer->effort > 0;) {
        uint32_t symbol = ++path[depth];
        if (symbol == lr->symbol_count) {
            path[depth] = 0;
            if (!depth--) break;
            continue;
        }
        if (!(states[depth + 1] = rea__state_after(lr, states[depth], symbol))) continue;
        if (symbol > lr->token_count &&
            rea__map_get(gotos, (uint64_t)symbol << 32 | states[depth]) == REA_NONE &&
            !rea__may_begin(declarer, states[depth], symbol))
            continue;
        if (depth + 1 < length) {
            depth++;
            continue;
        }
        guesses++;
        production->length = length;
        production->rhs = path;
        size_t mismatches = rea__check_productions(declarer);
        /* A guess is as good as the stand-in if it is no worse, and may help the next. */
        if (mismatches > least || (mismatches == least && *best.rhs != REA__UNDEFINED_TOKEN))
            continue;
        least = mismatches;
        best = *production;
        best.rhs = REA__COPY(&declarer->job->keep, uint32_t, path, length);
    }
    *production = best;
    return least;
}

static void rea__guess_lost_rules(rea__declarer *declarer, size_t least) {
    const rea__lr *lr = declarer->lr;
    rea__arena *scratch = &declarer->job->scratch;
    for (int round = 0; round < 4; round++)
        for (size_t i = 0; i < declarer->productions.count && least; i++) {
            rea__production *production = &declarer->productions.items[i];
            if (!lr->is_lost[production->rule] || !production->length) continue;
            if (rea__check_productions(declarer) == SIZE_MAX) return;
            const rea__addresses *known = &declarer->conformance.gotos;
            rea__map gotos;
            rea__ids sources = {NULL, 0, 0};
            REA__ZERO(gotos);
            for (size_t j = 0; j < known->count; j++) {
                *rea__map_place(scratch, &gotos, known->items[j]) = 1;
                if (known->items[j] >> 32 == production->lhs)
                    REA__PUSH(scratch, sources, (uint32_t)known->items[j]);
            }
            /* Each round starts from another state, since precedence may have cut the path in one.
             */
            if (sources.count)
                least = rea__guess_right_side(declarer, production,
                                              sources.items[(size_t)round * 7 % sources.count],
                                              &gotos, least);
            rea__map_release(scratch, &gotos);
        }
}

static void rea__find_declarations(rea__job *job, void *context) {
    rea__recovered_parser *own = rea__recovered((const rea_parser *)context);
    rea__declarer declarer;
    REA__ZERO(declarer);
    job->subject = own->image->name;
    declarer.job = job;
    declarer.lr = &own->lr;
    declarer.arena = rea__temporary_arena(job);
    declarer.effort = REA__CONFORMANCE_EFFORT;
    for (uint32_t rule = 0; rule < own->lr.rule_count; rule++)
        declarer.has_lost |= own->lr.is_lost[rule];
    declarer.adopted =
        REA__NEW(&job->keep, uint32_t, declarer.has_lost ? 2 * own->lr.symbol_count : 1);
    *declarer.adopted = REA__UNDEFINED_TOKEN;
    bool is_whole = rea__list_productions(&declarer);
    size_t mismatches = rea__check_productions(&declarer);
    if (own->lr.generator == REA__LEMON && mismatches && mismatches != SIZE_MAX) {
        rea__reorder_productions(&declarer);
        mismatches = rea__check_productions(&declarer);
    }
    if (declarer.has_lost && mismatches && mismatches != SIZE_MAX) {
        declarer.effort = REA__GUESSING_EFFORT;
        rea__guess_lost_rules(&declarer, mismatches);
        declarer.effort = REA__CONFORMANCE_EFFORT;
        mismatches = rea__check_productions(&declarer);
    }
    rea__declarations *result = REA__NEW(&job->keep, rea__declarations, 1);
    result->precedence = rea__solve_precedence(job, &own->lr, &declarer.conformance);
    result->precedence.is_exact &= is_whole && !mismatches;
    result->productions = declarer.productions;
    result->lr_type = declarer.conformance.lr_type;
    result->default_reduction = declarer.conformance.default_reduction;
    own->declarations = result;
}

const rea_precedence *rea_parser_precedence(rea_parser *parser, rea_error *error) {
    if (error) REA__ZERO(*error);
    if (!rea__recovered(parser)->declarations &&
        !rea__parser_run(parser, rea__find_declarations, parser, error))
        return NULL;
    return &rea__recovered(parser)->declarations->precedence;
}
