/* From the automaton back to each rule: where it is active, examples, and how many texts it has.
 *
 * One breadth-first search from all start states gives every rule's shortest text, and one
 * topological sort tells which rules have finitely many. Only those get an automaton of their own.
 */
#include "base/parallel.h"
#include "language/flex/scanner.h"

#define REA__MAX_EXAMPLES 8
#define REA__OPEN_EXAMPLES 3 /* of a rule that has more texts than can be shown */

typedef struct rea__inverter_thread {
    rea__arena *arena;
    uint32_t *marks, *live;
} rea__inverter_thread;

typedef struct rea__inverter {
    const rea_lexer *lexer;
    rea__inversion *result;
    rea__lists targets;  /* of each state */
    uint32_t *order;     /* the states that some text leads to, nearest first */
    size_t reached;      /* their count */
    uint32_t *parent;    /* of each, in the search */
    uint8_t *byte;       /* and the byte that leads from there */
    bool *is_after_loop; /* infinitely many texts lead to the state */
    rea__inverter_thread threads[REA__MAX_THREADS];
} rea__inverter;

/* Classes are numbered by how well they read, so the search prefers readable texts. */
static void rea__search_states(rea__job *job, rea__inverter *inverter) {
    const rea__dfa *dfa = rea__scanner_of(inverter->lexer)->dfa;
    rea__arena *scratch = &job->scratch;
    uint8_t best_byte[257];
    for (unsigned rank = 256; rank--;)
        best_byte[dfa->class_of[rea__byte_by_rank(rank)]] = rea__byte_by_rank(rank);
    inverter->order = REA__NEW(scratch, uint32_t, dfa->state_count);
    inverter->parent = REA__NEW(scratch, uint32_t, dfa->state_count);
    inverter->byte = REA__NEW(scratch, uint8_t, dfa->state_count);
    uint32_t *last_source = REA__NEW(scratch, uint32_t, dfa->state_count);
    rea__addresses edges = {NULL, 0, 0};
    for (uint32_t start = 1; start <= 2 * inverter->lexer->condition_count; start++)
        inverter->order[inverter->reached++] = start;
    for (size_t i = 0; i < inverter->reached; i++) {
        uint32_t state = last_source[0] = inverter->order[i];
        const uint32_t *row = rea__dfa_row(dfa, state);
        for (uint32_t c = 1; c < dfa->class_count; c++) {
            uint32_t target = row[c];
            if (last_source[target] == state) continue;
            last_source[target] = state;
            REA__PUSH(scratch, edges, (uint64_t)state << 32 | target);
            if (inverter->parent[target]) continue;
            inverter->parent[target] = state;
            inverter->byte[target] = best_byte[c];
            inverter->order[inverter->reached++] = target;
        }
    }
    inverter->targets = rea__group_pairs(scratch, &edges, dfa->state_count);
    for (size_t i = 0; i < edges.count; i++)
        edges.items[i] = edges.items[i] << 32 | edges.items[i] >> 32;
    inverter->result->sources = rea__group_pairs(&job->keep, &edges, dfa->state_count);
    REA__RELEASE(scratch, edges);
}

/* Appends the rules that a state accepts, each paired with `value`. */
static void rea__pair_rules(rea__arena *arena, const rea__scanner *scanner, uint32_t state,
                            uint32_t value, uint32_t *last_value, rea__addresses *pairs) {
    const rea__lists *lists = &scanner->accepted;
    const uint32_t *rule =
        lists->first ? lists->items + lists->first[state] : &scanner->dfa->accept[state];
    const uint32_t *end = lists->first ? lists->items + lists->first[state + 1] : rule + 1;
    for (; rule < end; rule++) {
        if (*rule - 1 >= scanner->tables.rules || last_value[*rule] == value) continue;
        last_value[*rule] = value;
        REA__PUSH(arena, *pairs, (uint64_t)*rule << 32 | value);
    }
}

static void rea__list_accepting(rea__job *job, rea__inverter *inverter) {
    size_t rules = inverter->lexer->rule_count + 1;
    uint32_t *last = REA__NEW(&job->scratch, uint32_t, rules);
    rea__addresses pairs = {NULL, 0, 0};
    for (size_t i = 0; i < inverter->reached; i++)
        rea__pair_rules(&job->scratch, rea__scanner_of(inverter->lexer), inverter->order[i],
                        inverter->order[i], last, &pairs);
    inverter->result->accepting = rea__group_pairs(&job->keep, &pairs, rules);
}

/* Both starts of a condition are walked as one, so the second finds only what needs a line start.
 */
static void rea__find_conditions(rea__job *job, rea__inverter *inverter) {
    const rea_lexer *lexer = inverter->lexer;
    rea__arena *scratch = &job->scratch;
    rea_rule *rules = inverter->result->rules;
    uint32_t *seen = REA__NEW(scratch, uint32_t, lexer->state_count + 1);
    uint32_t *queue = REA__NEW(scratch, uint32_t, lexer->state_count + 1);
    uint32_t *last = REA__NEW(scratch, uint32_t, lexer->rule_count + 1);
    bool *is_free = REA__NEW(scratch, bool, lexer->rule_count + 1);
    rea__addresses pairs = {NULL, 0, 0};
    for (uint32_t start = 1; start <= 2 * lexer->condition_count; start++) {
        uint32_t stamp = (start + 1) / 2;
        size_t count = 1, known = pairs.count;
        queue[0] = start;
        for (size_t i = 0; i < count; i++) {
            rea__pair_rules(scratch, rea__scanner_of(lexer), queue[i], stamp, last, &pairs);
            REA__EACH_IN(target, inverter->targets, queue[i]) {
                if (seen[*target] != stamp) queue[count++] = *target;
                seen[*target] = stamp;
            }
        }
        for (; start % 2 && known < pairs.count; known++) is_free[pairs.items[known] >> 32] = true;
    }
    for (size_t i = 0; i < pairs.count; i++) pairs.items[i]--;
    rea__lists conditions = rea__group_pairs(&job->keep, &pairs, lexer->rule_count + 1);
    for (uint32_t rule = 1; rule <= lexer->rule_count; rule++) {
        rules[rule].conditions = conditions.items + conditions.first[rule];
        rules[rule].condition_count = conditions.first[rule + 1] - conditions.first[rule];
        rules[rule].is_anchored = rules[rule].condition_count && !is_free[rule];
    }
}

/* A topological sort never gets to the states on or behind a loop. */
static void rea__find_loops(rea__job *job, rea__inverter *inverter) {
    size_t states = inverter->lexer->state_count + 1, count = 0;
    const uint32_t *first = inverter->result->sources.first;
    uint32_t *waiting = REA__NEW(&job->scratch, uint32_t, states);
    uint32_t *ready = REA__NEW(&job->scratch, uint32_t, states);
    inverter->is_after_loop = REA__NEW(&job->scratch, bool, states);
    for (uint32_t state = 1; state < states; state++) {
        waiting[state] = first[state + 1] - first[state];
        if (!waiting[state]) ready[count++] = state;
    }
    for (size_t i = 0; i < count; i++) REA__EACH_IN(target, inverter->targets, ready[i]) {
            if (!--waiting[*target]) ready[count++] = *target;
        }
    for (size_t state = 1; state < states; state++) inverter->is_after_loop[state] = waiting[state];
}

size_t rea__mark_live(const rea__inversion *inversion, uint32_t rule, uint32_t *marks,
                      uint32_t *live) {
    size_t count = 0;
    REA__EACH_IN(state, inversion->accepting, rule) marks[live[count++] = *state] = rule;
    for (size_t i = 0; i < count; i++) REA__EACH_IN(source, inversion->sources, live[i]) {
            if (marks[*source] != rule) marks[live[count++] = *source] = rule;
        }
    return count;
}

const rea__dfa *rea__winning_texts(rea__arena *arena, const rea_lexer *lexer, uint32_t rule,
                                   const uint32_t *marks) {
    rea__ids starts = {NULL, 0, 0};
    for (uint32_t start = 1; start <= 2 * lexer->condition_count; start++)
        if (marks[start] == rule) REA__PUSH(arena, starts, start);
    rea__subsets subsets = {
        rea__scanner_of(lexer)->dfa, starts.items, starts.count, rule, false, marks, NULL, NULL};
    return rea__dfa_subsets(arena, &subsets);
}

static rea_bytes rea__text_to(rea__arena *arena, const rea__inverter *inverter, uint32_t state) {
    size_t size = 0;
    for (uint32_t at = state; inverter->parent[at]; at = inverter->parent[at]) size++;
    char *bytes = REA__NEW(arena, char, size + 1);
    for (size_t i = size; i--; state = inverter->parent[state])
        bytes[i] = (char)inverter->byte[state];
    rea_bytes text = {bytes, size};
    return text;
}

static void rea__invert_rule(rea__job *job, void *context, size_t index) {
    rea__inverter *inverter = (rea__inverter *)context;
    const rea_lexer *lexer = inverter->lexer;
    uint32_t number = (uint32_t)index + 1;
    rea_rule *rule = &inverter->result->rules[number];
    rea_bytes examples[REA__MAX_EXAMPLES];
    size_t count = 0, tried = 0;
    REA__EACH_IN(state, inverter->result->accepting, number) {
        if (rea__scanner_of(lexer)->dfa->accept[*state] != number || !inverter->parent[*state])
            continue;
        if (inverter->is_after_loop[*state]) rule->text_count = REA_INFINITE;
        if (count == REA__OPEN_EXAMPLES || tried++ > 4 * REA__OPEN_EXAMPLES) continue;
        rea_bytes text = examples[count] = rea__text_to(&job->keep, inverter, *state);
        size_t same = 0;
        while (examples[same].size != text.size ||
               memcmp(examples[same].bytes, text.bytes, text.size))
            same++;
        count += same == count;
    }
    rule->is_matchable = count != 0;

    if (count && !rule->text_count) {
        rea__inverter_thread *thread = &inverter->threads[job->worker];
        if (!thread->arena) {
            thread->arena = rea__temporary_arena(job);
            thread->marks = REA__NEW(&job->scratch, uint32_t, lexer->state_count + 1);
            thread->live = REA__NEW_RAW(&job->scratch, uint32_t, lexer->state_count + 1);
        }
        rea__mark_live(inverter->result, number, thread->marks, thread->live);
        const rea__dfa *own = rea__winning_texts(thread->arena, lexer, number, thread->marks);
        rule->text_count = own ? rea__count_texts(thread->arena, own) : REA_INFINITE - 1;
        if (rule->text_count > count && rule->text_count <= REA__MAX_EXAMPLES) {
            rea_texts *texts = rea__texts_new(thread->arena, own, own->state_count);
            for (count = 0; count < rule->text_count && rea_texts_next(texts, &examples[count]);
                 count++)
                examples[count].bytes =
                    rea__copy_text(&job->keep, examples[count].bytes, examples[count].size);
        }
        rea__temporary_arena_clear(thread->arena);
    }
    rule->examples = REA__COPY(&job->keep, rea_bytes, examples, count);
    rule->example_count = count;
}

static void rea__invert(rea__job *job, void *context) {
    const rea_lexer *lexer = (const rea_lexer *)context;
    job->subject = lexer->module_name;
    rea__inverter *inverter = REA__NEW(&job->scratch, rea__inverter, 1);
    inverter->lexer = lexer;
    inverter->result = REA__NEW(&job->keep, rea__inversion, 1);
    inverter->result->rules = REA__NEW(&job->keep, rea_rule, lexer->rule_count + 1);
    rea__search_states(job, inverter);
    rea__list_accepting(job, inverter);
    rea__find_conditions(job, inverter);
    rea__find_loops(job, inverter);
    rea__parallel(job, "inverting rules", lexer->rule_count, 64, rea__invert_rule, inverter);
    rea__scanner_of(lexer)->inversion = inverter->result;
}

const rea_rule *rea_lexer_rules(rea_lexer *lexer, rea_error *error) {
    if (error) REA__ZERO(*error);
    if (!rea__scanner_of(lexer)->inversion && !rea__lexer_run(lexer, rea__invert, error))
        return NULL;
    return rea__scanner_of(lexer)->inversion->rules;
}
