/* What changed between two grammars, however they are numbered.
 *
 * Symbols are matched first by their texts and the file's own names. The rest follows by constraint
 * propagation: a rule with its unmatched symbols blanked out that each grammar has just once
 * matches those symbols. What is then left over of the rules and texts has changed. */
#include "language/yacc/parser.h"

#define REA__MAX_MATCHING_ROUNDS 200

typedef struct rea__change_list {
    rea_grammar_changes changes;
    rea__store store;
} rea__change_list;

/* Side 0 is the grammar before. */
typedef struct rea__grammar_match {
    rea__arena *arena;
    const rea__recovered_parser *sides[2];
    uint32_t *partners[2]; /* by symbol, or REA_NONE */
    rea__change_list *result;
} rea__grammar_match;

typedef struct rea__signed_rule {
    uint64_t signature;
    uint32_t side, rule;
} rea__signed_rule;

typedef REA__ARRAY(rea__signed_rule) rea__signed_rules;

static bool rea__match_symbols(rea__grammar_match *match, uint32_t before, uint32_t after) {
    if (before == REA_NONE || match->partners[0][before] != REA_NONE ||
        match->partners[1][after] != REA_NONE ||
        (before < match->sides[0]->lr.token_count) != (after < match->sides[1]->lr.token_count))
        return false;
    match->partners[0][before] = after;
    match->partners[1][after] = before;
    return true;
}

/* What a symbol is known by in some way: the file's name for it, or one of its texts. */
static size_t rea__symbol_keys(const rea__recovered_parser *own, uint32_t symbol, int way,
                               rea_bytes *name, const rea_bytes **keys) {
    const rea_grammar_symbol *facts = &own->grammar->symbols[symbol];
    bool is_stored = symbol < own->lr.symbol_count && own->lr.names && own->lr.names[symbol];
    name->bytes = facts->name;
    name->size = strlen(facts->name);
    *keys = way ? facts->texts : name;
    if (!way)
        return (is_stored && facts->kind != REA_GRAMMAR_MIDRULE) || symbol < REA__FIRST_TOKEN ||
               symbol == own->lr.token_count;
    return way == 1 && facts->text_count && own->vocabulary->is_doubtful[symbol]
               ? 0
               : facts->text_count;
}

static void rea__match_by_keys(rea__grammar_match *match, int way) {
    rea__names keys;
    rea__ids owners = {NULL, 0, 0};
    REA__ZERO(keys);
    for (int side = 0; side < 2; side++)
        for (uint32_t symbol = 0; symbol < match->sides[side]->grammar->symbol_count; symbol++) {
            rea_bytes name;
            const rea_bytes *own;
            size_t count = rea__symbol_keys(match->sides[side], symbol, way, &name, &own);
            for (size_t i = 0; i < count && match->partners[side][symbol] == REA_NONE; i++) {
                uint32_t key = side
                                   ? rea__names_find(&keys, own[i].bytes, own[i].size)
                                   : rea__names_add(match->arena, &keys, own[i].bytes, own[i].size);
                if (side && key != REA_NONE) rea__match_symbols(match, owners.items[key], symbol);
                if (!side && key < owners.count && owners.items[key] != symbol)
                    owners.items[key] = REA_NONE;
                if (!side && key == owners.count) REA__PUSH(match->arena, owners, symbol);
            }
        }
}

/* The left side, and then the right. */
static uint32_t rea__symbol_in_rule(const rea_grammar_rule *rule, uint32_t place) {
    return place ? rule->rhs[place - 1] : rule->lhs;
}

/* An unmatched symbol counts by its kind and its first place in the rule, or, if `is_exact`, as one
 * that no other is. Rules with nothing left to match are left out unless `is_exact`. */
static rea__signed_rules rea__sign_rules(const rea__grammar_match *match, rea__arena *arena,
                                         bool is_exact) {
    rea__signed_rules all = {NULL, 0, 0};
    for (uint32_t side = 0; side < 2; side++) {
        const rea_grammar *grammar = match->sides[side]->grammar;
        for (uint32_t number = 0; number < grammar->rule_count; number++) {
            const rea_grammar_rule *rule = &grammar->rules[number];
            rea__signed_rule own = {rule->length, side, number};
            bool is_open = is_exact;
            for (uint32_t place = 0; place <= (rule->rhs ? rule->length : 0); place++) {
                uint32_t symbol = rea__symbol_in_rule(rule, place), first = 0;
                uint64_t parts[] = {own.signature, side ? match->partners[1][symbol] : symbol};
                if (match->partners[side][symbol] == REA_NONE) {
                    while (rea__symbol_in_rule(rule, first) != symbol) first++;
                    parts[1] = (uint64_t)(1 + (unsigned)grammar->symbols[symbol].kind +
                                          (is_exact ? 8 * side : 0))
                                   << 32 |
                               first;
                    is_open = true;
                }
                own.signature = rea__hash(parts, sizeof parts);
            }
            if (is_open) REA__PUSH(arena, all, own);
        }
    }
    rea__sort(arena, all.items, all.count, sizeof(rea__signed_rule));
    return all;
}

/* The rules with the signature of the one at `first`: how many each side has. */
static void rea__count_sides(const rea__signed_rules *all, size_t first, size_t counts[2]) {
    counts[0] = counts[1] = 0;
    for (size_t i = first; i < all->count && all->items[i].signature == all->items[first].signature;
         i++)
        counts[all->items[i].side]++;
}

typedef struct rea__vote {
    uint64_t weight; /* inverted, so that the heaviest comes first */
    uint32_t before, after;
} rea__vote;

/* One round. Each pair of rules votes for its pairs of unmatched symbols, by how much of it is
 * matched. With `takes_order`, equally many rules with one signature are paired in their order.
 * Returns whether anything was matched. */
static bool rea__match_by_rules(rea__grammar_match *match, rea__arena *arena, bool takes_order) {
    rea__signed_rules all = rea__sign_rules(match, arena, false);
    REA__ARRAY(rea__vote) votes = {NULL, 0, 0};
    rea__map numbers;
    REA__ZERO(numbers);
    for (size_t first = 0, counts[2]; first < all.count; first += counts[0] + counts[1]) {
        rea__count_sides(&all, first, counts);
        for (size_t i = 0;
             counts[0] == counts[1] && (takes_order || counts[0] == 1) && i < counts[0]; i++) {
            const rea_grammar_rule *before =
                &match->sides[0]->grammar->rules[all.items[first + i].rule];
            const rea_grammar_rule *after =
                &match->sides[1]->grammar->rules[all.items[first + counts[0] + i].rule];
            uint32_t length = before->rhs && after->rhs && before->length == after->length
                                  ? before->length
                                  : 0,
                     matched = 0;
            for (uint32_t place = 0; place <= length; place++)
                matched += match->partners[0][rea__symbol_in_rule(before, place)] != REA_NONE;
            for (uint32_t place = 0; place <= length && (matched || takes_order); place++) {
                rea__vote vote = {UINT64_MAX, rea__symbol_in_rule(before, place),
                                  rea__symbol_in_rule(after, place)};
                const rea_grammar_symbol *a = &match->sides[0]->grammar->symbols[vote.before];
                /* Tokens with different texts are different tokens. */
                if (match->partners[0][vote.before] != REA_NONE ||
                    (a->text_count && !match->sides[0]->vocabulary->is_doubtful[vote.before] &&
                     match->sides[1]->grammar->symbols[vote.after].text_count))
                    continue;
                uint32_t *number =
                    rea__map_place(arena, &numbers, (uint64_t)vote.before << 32 | vote.after);
                if (*number == REA_NONE) {
                    *number = (uint32_t)votes.count;
                    REA__PUSH(arena, votes, vote);
                }
                votes.items[*number].weight -= 1 + 2 * matched;
            }
        }
    }
    rea__sort(arena, votes.items, votes.count, sizeof(rea__vote));
    bool has_matched = false;
    for (size_t i = 0; i < votes.count; i++)
        has_matched |= rea__match_symbols(match, votes.items[i].before, votes.items[i].after);
    return has_matched;
}

static void rea__compare_grammars(rea__job *job, void *context) {
    rea__grammar_match *match = (rea__grammar_match *)context;
    rea__arena *round = rea__temporary_arena(job);
    match->arena = &job->scratch;
    for (int side = 0; side < 2; side++) {
        size_t count = match->sides[side]->grammar->symbol_count;
        match->partners[side] = REA__NEW_RAW(match->arena, uint32_t, count);
        memset(match->partners[side], 0xff, count * sizeof(uint32_t));
    }
    for (int way = 0; way < 3; way++) rea__match_by_keys(match, way);
    for (size_t i = 0; i < REA__MAX_MATCHING_ROUNDS; i++) {
        rea__temporary_arena_clear(round);
        if (!rea__match_by_rules(match, round, false) && !rea__match_by_rules(match, round, true))
            break;
    }

    REA__ARRAY(rea_grammar_change) changes = {NULL, 0, 0};
    rea__signed_rules all = rea__sign_rules(match, round, true);
    rea__addresses changed = {NULL, 0, 0};
    for (size_t first = 0, counts[2]; first < all.count; first += counts[0] + counts[1]) {
        rea__count_sides(&all, first, counts);
        for (size_t i = 0, common = REA__MIN(counts[0], counts[1]); i < counts[0] + counts[1]; i++)
            if (i - (i < counts[0] ? 0 : counts[0]) >= common)
                REA__PUSH(round, changed,
                          (uint64_t)all.items[first + i].side << 32 | all.items[first + i].rule);
    }
    rea__sort(round, changed.items, changed.count, sizeof(uint64_t));
    for (size_t i = 0; i < changed.count; i++) {
        rea_grammar_change change = {
            changed.items[i] >> 32 != 0, (uint32_t)changed.items[i], REA_NONE, {"", 0}};
        REA__PUSH(&job->keep, changes, change);
    }
    for (int side = 0; side < 2; side++) {
        const rea_grammar *own = match->sides[side]->grammar, *other = match->sides[!side]->grammar;
        rea__names texts;
        REA__ZERO(texts);
        for (const rea_grammar_symbol *symbol = other->symbols;
             symbol < other->symbols + other->symbol_count; symbol++)
            for (size_t i = 0; i < symbol->text_count; i++)
                rea__names_add(round, &texts, symbol->texts[i].bytes, symbol->texts[i].size);
        for (uint32_t token = 0; token < own->symbol_count; token++)
            for (size_t i = 0; i < own->symbols[token].text_count; i++) {
                rea_grammar_change change = {side != 0, REA_NONE, token,
                                             own->symbols[token].texts[i]};
                const rea__recovered_parser *before = match->sides[!side];
                rea__scan_context start = {0, false};
                /* The examples of an identifier may differ, and a new keyword may have been one. */
                if (rea__names_find(&texts, change.text.bytes, change.text.size) == REA_NONE &&
                    (match->partners[side][token] == REA_NONE ||
                     !rea__scans_as(other->lexer, before->vocabulary, &start, change.text,
                                    match->partners[side][token])))
                    REA__PUSH(&job->keep, changes, change);
            }
    }
    match->result = REA__NEW(&job->keep, rea__change_list, 1);
    match->result->changes.items = changes.items;
    match->result->changes.count = changes.count;
}

rea_grammar_changes *rea_parser_compare(rea_parser *before, rea_parser *after, rea_error *error) {
    rea__grammar_match match = {
        NULL, {rea__recovered(before), rea__recovered(after)}, {NULL, NULL}, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea_parser_grammar(before, error) || !rea_parser_grammar(after, error) ||
        !rea__run(&match.sides[0]->program->options, &store, rea__compare_grammars, &match, error))
        return NULL;
    match.result->store = store;
    return &match.result->changes;
}

void rea_grammar_changes_free(rea_grammar_changes *changes) {
    if (changes) rea__store_free(&((rea__change_list *)changes)->store);
}
