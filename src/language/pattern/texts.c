/* Counting and listing the texts of a rule's automaton.
 *
 * The iterator takes one length after another. It knows for each state which lengths are left from
 * there, so it never enters a dead end, and each text costs time in step with its length. */
#include "language/flex/scanner.h"

#define REA__DEFAULT_TEXT_LENGTH 64
#define REA__MAX_LENGTH_CELLS ((size_t)1 << 28) /* states times lengths */

struct rea_texts {
    rea__store store;
    const rea__dfa *dfa;
    const uint8_t **can_end; /* for each length, a bit for each state that has such a text */
    size_t max_length, length;
    uint32_t *states; /* before each byte of the last text */
    uint16_t *ranks;  /* of those bytes */
    char *text;
};

uint64_t rea__count_texts(rea__arena *arena, const rea__dfa *dfa) {
    const uint64_t most = REA_INFINITE - 1;
    unsigned sizes[257] = {0};
    for (unsigned byte = 0; byte < 256; byte++) sizes[dfa->class_of[byte]]++;
    /* States that accept nothing may lie on loops, which the sort leaves out. */
    uint32_t *waiting = REA__NEW(arena, uint32_t, dfa->state_count);
    uint32_t *ready = REA__NEW(arena, uint32_t, dfa->state_count);
    uint64_t *ways = REA__NEW(arena, uint64_t, dfa->state_count), total = 0;
    for (size_t i = 0; i < (size_t)dfa->state_count * dfa->class_count; i++)
        waiting[dfa->next[i]]++;
    ways[ready[0] = 1] = 1;
    for (size_t i = 0, count = 1; i < count; i++) {
        uint64_t here = ways[ready[i]];
        if (i && dfa->accept[ready[i]]) total += REA__MIN(here, most - total);
        for (uint32_t c = 1; c < dfa->class_count; c++) {
            uint32_t target = rea__dfa_row(dfa, ready[i])[c];
            if (!target) continue;
            ways[target] =
                here > (most - ways[target]) / sizes[c] ? most : ways[target] + here * sizes[c];
            if (!--waiting[target]) ready[count++] = target;
        }
    }
    return total;
}

REA__INLINE bool rea__can_end(const rea_texts *texts, uint32_t state, size_t length) {
    return texts->can_end[length][state / 8] >> state % 8 & 1;
}

rea_texts *rea__texts_new(rea__arena *arena, const rea__dfa *dfa, size_t max_length) {
    rea_texts *texts = REA__NEW(arena, rea_texts, 1);
    texts->dfa = dfa = rea__dfa_merge_classes(arena, dfa);
    REA__ARRAY(const uint8_t *) can_end = {NULL, 0, 0};
    for (bool any = true; any && can_end.count <= max_length;) {
        if (can_end.count * dfa->state_count > REA__MAX_LENGTH_CELLS / dfa->class_count)
            rea__fail(arena->job, REA_ERROR_LIMIT, "the rule's texts are too long to list");
        uint8_t *bits = REA__NEW(arena, uint8_t, dfa->state_count / 8 + 1);
        any = false;
        for (uint32_t state = 1; state < dfa->state_count; state++) {
            bool ends = !can_end.count && dfa->accept[state];
            for (uint32_t c = 1; can_end.count && !ends && c < dfa->class_count; c++)
                ends = rea__can_end(texts, rea__dfa_row(dfa, state)[c], can_end.count - 1);
            bits[state / 8] |= (uint8_t)(ends << state % 8);
            any |= ends;
        }
        REA__PUSH(arena, can_end, bits);
        texts->can_end = can_end.items;
    }
    texts->max_length = can_end.count - 1;
    texts->states = REA__NEW(arena, uint32_t, can_end.count);
    texts->ranks = REA__NEW(arena, uint16_t, can_end.count);
    texts->text = REA__NEW(arena, char, can_end.count);
    texts->states[0] = 1;
    return texts;
}

/* Puts the first byte from `rank` on that leads to a text of the current length at `place`. */
static bool rea__place_byte(rea_texts *texts, size_t place, unsigned rank) {
    for (; rank < 256; rank++) {
        uint8_t byte = rea__byte_by_rank(rank);
        uint32_t target = rea__dfa_step(texts->dfa, texts->states[place], byte);
        if (!rea__can_end(texts, target, texts->length - place - 1)) continue;
        texts->states[place + 1] = target;
        texts->ranks[place] = (uint16_t)rank;
        texts->text[place] = (char)byte;
        return true;
    }
    return false;
}

bool rea_texts_next(rea_texts *texts, rea_bytes *text) {
    if (texts->length > texts->max_length) return false;
    size_t kept = texts->length;
    while (kept && !rea__place_byte(texts, kept - 1, texts->ranks[kept - 1] + 1u)) kept--;
    if (!kept) {
        do {
            if (++texts->length > texts->max_length) return false;
        } while (!rea__can_end(texts, 1, texts->length));
    }
    for (; kept < texts->length; kept++) rea__place_byte(texts, kept, 0);
    text->bytes = texts->text;
    text->size = texts->length;
    return true;
}

typedef struct rea__texts_request {
    const rea_lexer *lexer;
    uint32_t rule;
    size_t max_length;
    rea_texts *texts;
} rea__texts_request;

static void rea__begin_texts(rea__job *job, void *context) {
    rea__texts_request *request = (rea__texts_request *)context;
    const rea_lexer *lexer = request->lexer;
    const rea__inversion *inversion = rea__scanner_of(lexer)->inversion;
    rea__check_rule(job, lexer, request->rule);
    uint32_t *marks = REA__NEW(&job->scratch, uint32_t, lexer->state_count + 1);
    uint32_t *live = REA__NEW_RAW(&job->scratch, uint32_t, lexer->state_count + 1);
    rea__mark_live(inversion, request->rule, marks, live);
    const rea__dfa *dfa = rea__winning_texts(&job->scratch, lexer, request->rule, marks);
    if (!dfa)
        rea__fail(job, REA_ERROR_LIMIT, "the rule's automaton is too large to list its texts");
    size_t max_length = request->max_length ? request->max_length : REA__DEFAULT_TEXT_LENGTH;
    if (inversion->rules[request->rule].text_count != REA_INFINITE) max_length = dfa->state_count;
    request->texts = rea__texts_new(&job->keep, dfa, max_length);
}

rea_texts *rea_lexer_texts(rea_lexer *lexer, uint32_t rule, size_t max_length, rea_error *error) {
    rea__texts_request request = {lexer, rule, max_length, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea_lexer_rules(lexer, error) ||
        !rea__run(&rea__scanner_of(lexer)->options, &store, rea__begin_texts, &request, error))
        return NULL;
    request.texts->store = store;
    return request.texts;
}

void rea_texts_free(rea_texts *texts) {
    if (texts) rea__store_free(&texts->store);
}

/* Capitals are left out of a rule that takes them wherever it takes small letters. */
static const rea__dfa *rea__without_capitals(rea__arena *arena, const rea__dfa *dfa) {
    rea__dfa *small = rea__dfa_merge_classes(arena, dfa);
    for (unsigned byte = 'A'; byte <= 'Z'; byte++) {
        if (small->class_of[byte] != small->class_of[byte + 32]) return dfa;
        small->class_of[byte] = 0;
    }
    return small;
}

rea__text_lister rea__text_lister_for(rea__arena *arena, const rea_lexer *lexer) {
    rea__text_lister lister = {lexer, REA__NEW(arena, uint32_t, lexer->state_count + 1),
                               REA__NEW_RAW(arena, uint32_t, lexer->state_count + 1)};
    return lister;
}

const rea__dfa *rea__texts_in_small_letters(rea__arena *arena, const rea__text_lister *lister,
                                            uint32_t rule, uint64_t *count) {
    const rea__inversion *inversion = rea__scanner_of(lister->lexer)->inversion;
    const rea__dfa *dfa = NULL;
    if (inversion->rules[rule].is_matchable && inversion->rules[rule].text_count != REA_INFINITE) {
        rea__mark_live(inversion, rule, lister->marks, lister->live);
        dfa = rea__winning_texts(arena, lister->lexer, rule, lister->marks);
    }
    if (dfa) dfa = rea__without_capitals(arena, rea__dfa_minimize(arena, dfa));
    *count = dfa ? rea__count_texts(arena, dfa) : REA_INFINITE;
    return dfa;
}
