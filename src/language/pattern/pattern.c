/* A pattern for each rule: the automaton that merging finds, as an expression, with its anchor and
 * its trailing context. Merging with less freedom stays closer to the texts that the tables prove,
 * so its result is preferred unless it is clearly longer. */
#include "base/parallel.h"
#include "language/pattern/context.h"
#include "language/pattern/regex.h"

#define REA__MAX_RETRIED_STATES 200

typedef struct rea__pattern_thread {
    rea__arena *arena;
    rea__generalizer *generalizer;
} rea__pattern_thread;

typedef struct rea__pattern_search {
    const rea_lexer *lexer;
    const bool *has_head;
    rea_pattern *patterns;
    rea__pattern_thread threads[REA__MAX_THREADS];
} rea__pattern_search;

typedef struct rea__candidate {
    const rea__dfa *dfa;
    const rea__regex *head, *tail; /* the tail is NULL without trailing context */
    size_t cost;
} rea__candidate;

/* A chain of sets as a plain sequence, since flex takes any count for a variable length. */
static const rea__regex *rea__regex_from_chain(rea__regexes *pool, const rea__dfa *chain) {
    rea__regex_list parts = {NULL, 0, 0};
    for (uint32_t state = 1; state + 1 < chain->state_count; state++) {
        rea__byte_set set = {{0}};
        for (unsigned byte = 0; byte < 256; byte++)
            if (rea__dfa_step(chain, state, (uint8_t)byte)) rea__set_add(&set, byte);
        const rea__regex *part = rea__regex_set(pool, &set);
        REA__PUSH(pool->arena, parts, part);
    }
    return rea__regex_of(pool, REA__REGEX_SEQUENCE, parts.items, parts.count);
}

static rea__candidate rea__express_rule(rea__regexes *pool, const rea_lexer *lexer, uint32_t rule,
                                        const rea__dfa *dfa, bool has_head) {
    const rea_action *action = &rea__scanner_of(lexer)->actions->rules[rule];
    rea_kept kept = has_head ? REA_KEPT_ALL : action->kept;
    bool is_fixed = kept == REA_KEPT_FIRST || kept == REA_KEPT_ALL_BUT;
    rea__split split = {NULL, NULL};
    if (has_head) split = rea__split_variable(pool->arena, lexer, rule, dfa);
    if (is_fixed) split = rea__split_fixed(pool->arena, lexer, rule, dfa, action);
    rea__candidate candidate = {dfa, pool->exploded, NULL, 0};
    if (split.head) {
        candidate.head = (kept == REA_KEPT_FIRST ? rea__regex_from_chain
                                                 : rea__regex_from_dfa)(pool, split.head);
        candidate.tail = (kept == REA_KEPT_ALL_BUT ? rea__regex_from_chain
                                                   : rea__regex_from_dfa)(pool, split.tail);
        if (candidate.tail == pool->exploded) candidate.head = pool->exploded;
    } else if (!has_head) {
        candidate.head = rea__regex_from_dfa(pool, dfa);
    }
    candidate.cost = (size_t)candidate.head->size + (candidate.tail ? candidate.tail->size : 0);
    /* It would need yyless instead. */
    if (is_fixed && !split.head) candidate.cost += candidate.cost / 2 + 8;
    return candidate;
}

static rea__candidate rea__best_candidate(rea__regexes *pool, rea__generalizer *generalizer,
                                          const rea_lexer *lexer, uint32_t rule, bool has_head) {
    rea__freedom used;
    const rea__dfa *dfa =
        rea__generalize(generalizer, pool->arena, REA__ADD_EDGES, SIZE_MAX, &used);
    rea__candidate best = rea__express_rule(pool, lexer, rule, dfa, has_head);
    size_t max_states = 2 * (size_t)dfa->state_count + 8;
    while (used != REA__ADD_NOTHING &&
           (max_states < REA__MAX_RETRIED_STATES || best.head == pool->exploded)) {
        dfa =
            rea__generalize(generalizer, pool->arena, (rea__freedom)(used - 1), max_states, &used);
        if (!dfa) break;
        rea__candidate closer = rea__express_rule(pool, lexer, rule, dfa, has_head);
        if (closer.head != pool->exploded &&
            closer.cost <= best.cost + REA__MIN(best.cost / 4, 16) + 1)
            best = closer;
    }
    return best;
}

static const char *rea__spell_pattern(rea__job *job, rea__regexes *pool, rea__candidate candidate,
                                      bool is_anchored, rea_kept kept) {
    rea__spelling text = {NULL, 0, 0};
    if (is_anchored) REA__PUSH(pool->arena, text, '^');
    bool is_head_fixed = candidate.tail && kept == REA_KEPT_FIRST;
    const rea__regex *mended =
        is_head_fixed ? candidate.head : rea__regex_mend(pool, candidate.head);
    /* ^ and / apply to a whole choice, which parentheses make plain to see. */
    bool is_grouped = mended->kind == REA__REGEX_CHOICE && (is_anchored || candidate.tail);
    rea__spell_regex(pool, mended, is_head_fixed, is_grouped, &text);
    if (candidate.tail) {
        bool is_tail_fixed = kept == REA_KEPT_ALL_BUT;
        bool is_line_end =
            candidate.tail->set_size == 1 && rea__has_byte(&candidate.tail->set, '\n');
        REA__PUSH(pool->arena, text, is_line_end ? '$' : '/');
        if (!is_line_end)
            rea__spell_regex(pool,
                             is_tail_fixed ? candidate.tail : rea__regex_mend(pool, candidate.tail),
                             is_tail_fixed, true, &text);
    }
    return rea__copy_text(&job->keep, text.items, text.count);
}

static void rea__find_pattern(rea__job *job, void *context, size_t index) {
    rea__pattern_search *search = (rea__pattern_search *)context;
    const rea_lexer *lexer = search->lexer;
    /* The slow rules are mostly late ones, and should not be the last to start. */
    uint32_t rule = lexer->rule_count - (uint32_t)index;
    const rea_rule *facts = &rea__scanner_of(lexer)->inversion->rules[rule];
    rea_pattern *pattern = &search->patterns[rule];
    rea__pattern_thread *thread = &search->threads[job->worker];
    if (!thread->arena) {
        thread->arena = rea__temporary_arena(job);
        thread->generalizer = rea__generalizer_new(&job->scratch, lexer);
    }
    if (rule == lexer->rule_count && rea__is_default_rule(lexer)) {
        pattern->text = ".|\\n";
    } else if (!facts->condition_count) {
        pattern->reason = "nothing matches it";
    } else if (!rea__generalizer_begin(thread->generalizer, rule)) {
        pattern->reason = "its texts differ between conditions";
    } else {
        rea__regexes *pool = rea__regexes_new(thread->arena, lexer->alphabet);
        bool has_head = search->has_head[rule];
        rea__candidate best = rea__best_candidate(pool, thread->generalizer, lexer, rule, has_head);
        rea_kept kept = has_head ? REA_KEPT_ALL : rea__scanner_of(lexer)->actions->rules[rule].kept;
        if (best.head == pool->exploded)
            pattern->reason = "its pattern would be too long";
        else
            pattern->text = rea__spell_pattern(job, pool, best, facts->is_anchored, kept);
        pattern->has_context = pattern->text && best.tail;
        rea__temporary_arena_clear(thread->arena);
    }
}

static void rea__find_patterns(rea__job *job, void *context) {
    const rea_lexer *lexer = (const rea_lexer *)context;
    job->subject = lexer->module_name;
    rea__pattern_search *search = REA__NEW(&job->scratch, rea__pattern_search, 1);
    search->lexer = lexer;
    search->has_head = rea__rules_with_heads(&job->scratch, lexer);
    search->patterns = REA__NEW(&job->keep, rea_pattern, lexer->rule_count + 1);
    rea__parallel(job, "finding patterns", lexer->rule_count, 1, rea__find_pattern, search);
    rea__scanner_of(lexer)->patterns = search->patterns;
}

const rea_pattern *rea_lexer_patterns(rea_lexer *lexer, rea_error *error) {
    if (!rea_lexer_rules(lexer, error) || !rea_lexer_actions(lexer, error)) return NULL;
    if (!rea__scanner_of(lexer)->patterns && !rea__lexer_run(lexer, rea__find_patterns, error))
        return NULL;
    return rea__scanner_of(lexer)->patterns;
}

bool rea__is_default_rule(const rea_lexer *lexer) {
    const rea__scanner *scanner = rea__scanner_of(lexer);
    for (uint32_t i = scanner->inversion->accepting.first[lexer->rule_count];
         i < scanner->inversion->accepting.first[lexer->rule_count + 1]; i++)
        REA__EACH_IN(source, scanner->inversion->sources, scanner->inversion->accepting.items[i]) {
            if (*source > 2 * lexer->condition_count) return false;
        }
    return true;
}

const rea__dfa *rea__pattern_automaton(rea__job *job, const rea_lexer *lexer, uint32_t rule) {
    rea__generalizer *generalizer = rea__generalizer_new(&job->scratch, lexer);
    if (!rea__generalizer_begin(generalizer, rule)) return NULL;
    rea__regexes *pool = rea__regexes_new(&job->scratch, lexer->alphabet);
    bool has_head = rea__rules_with_heads(&job->scratch, lexer)[rule];
    return rea__best_candidate(pool, generalizer, lexer, rule, has_head).dfa;
}
