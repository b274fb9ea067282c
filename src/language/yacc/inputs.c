/* Inputs that a parser accepts: the shortest with some symbol or rule, and random ones.
 *
 * Each is derived from the grammar, along a spine of rules from the start to what is wanted.
 * Settled conflicts take some derivations away, so each is put through the tables, and its text
 * through the scanner too. After a failure the derivation is varied at random. */
#include "language/yacc/parser.h"

#define REA__MAX_INPUT_TOKENS 4096
#define REA__MAX_DERIVATION_STEPS 100000
#define REA__TRIED_DERIVATIONS 400
#define REA__RANDOM_CHOICES 12 /* in a random input; after these it takes the cheapest rules */

/* What callers get as a rea_inputs. */
typedef struct rea__input_list {
    rea_inputs inputs;
    rea__store store;
} rea__input_list;

typedef struct rea__expansion {
    uint32_t symbol;
    uint32_t depth; /* how many uses of the spine are left, plus 1; 0 beside the spine */
} rea__expansion;

typedef struct rea__input_maker {
    rea__job *job;
    rea__arena *arena; /* for one try */
    const rea_parser *parser;
    const rea__recovered_parser *own;
    uint32_t symbol, rule; /* what is wanted; either may be REA_NONE */
    const rea_bytes *text; /* for the symbol, or NULL */
    uint64_t seed;
    size_t least;
    bool is_random;
    bool *is_covered; /* by rule; NULL unless the inputs are random */
    rea__map absent;  /* the tokens, each with a context, that no text gives there */
    REA__ARRAY(rea_input) inputs;
    rea__input_list *result;
} rea__input_maker;

/* SplitMix64. */
static uint32_t rea__random_below(rea__input_maker *maker, size_t limit) {
    uint64_t bits = maker->seed += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return (uint32_t)((bits ^ bits >> 31) % limit);
}

static uint32_t rea__random_member(rea__input_maker *maker, rea__lists lists, uint32_t index) {
    return lists.items[lists.first[index] +
                       rea__random_below(maker, lists.first[index + 1] - lists.first[index])];
}

/* The uses that lead from the start to a symbol, the innermost first. */
static rea__ids rea__choose_spine(rea__input_maker *maker, uint32_t symbol, size_t choices) {
    const rea__derivations *derivations = maker->own->derivations;
    const rea__lr *lr = &maker->own->lr;
    rea__ids spine = {NULL, 0, 0};
    while (symbol != lr->token_count) {
        uint32_t use = derivations->best_use[symbol];
        if (choices && rea__random_below(maker, 2)) {
            uint32_t other = rea__random_member(maker, derivations->uses, symbol),
                     rule = derivations->use_rules[other];
            if (derivations->rule_costs[rule] + derivations->context_costs[lr->lhs[rule]] <
                derivations->context_costs[symbol] + derivations->costs[symbol] +
                    REA__UNSPELLED_COST / 2)
                use = other;
            choices--;
        }
        REA__PUSH(maker->arena, spine, use);
        symbol = lr->lhs[derivations->use_rules[use]];
    }
    return spine;
}

/* Takes one of `choices` for any other than the cheapest. A rule that is not covered is preferred.
 */
static uint32_t rea__choose_rule(rea__input_maker *maker, uint32_t symbol, size_t *choices) {
    const rea__derivations *derivations = maker->own->derivations;
    uint32_t rule = derivations->best[symbol];
    if (!*choices || !rea__random_below(maker, 3)) return rule;
    for (int tries = maker->is_covered ? 4 : 1; tries--;) {
        uint32_t other = rea__random_member(maker, derivations->rules, symbol);
        if (derivations->rule_costs[other] >= derivations->costs[symbol] + REA__UNSPELLED_COST / 2)
            continue;
        rule = other;
        if (maker->is_covered && !maker->is_covered[rule]) break;
    }
    *choices -= rule != derivations->best[symbol];
    return rule;
}

/* Derives tokens with at most so many choices that are not the cheapest. False if they are too
 * many. */
static bool rea__derive_tokens(rea__input_maker *maker, size_t choices, rea__ids *tokens,
                               rea__addresses *rules) {
    const rea__lr *lr = &maker->own->lr;
    const rea__derivations *derivations = maker->own->derivations;
    uint32_t target = maker->rule == REA_NONE ? maker->symbol : lr->lhs[maker->rule];
    rea__ids spine = rea__choose_spine(maker, target, choices);
    REA__ARRAY(rea__expansion) pending = {NULL, 0, 0};
    rea__expansion next = {lr->token_count, (uint32_t)spine.count + 1};
    REA__PUSH(maker->arena, pending, next);
    for (size_t steps = 0; pending.count; steps++) {
        if (steps > REA__MAX_DERIVATION_STEPS || tokens->count > REA__MAX_INPUT_TOKENS)
            return false;
        rea__expansion now = pending.items[--pending.count];
        if (now.depth == 1) now.symbol = target;
        if (now.symbol >= lr->symbol_count) {
            uint32_t member = rea__random_member(maker, lr->classes, now.symbol - lr->symbol_count);
            now.symbol = choices && derivations->costs[member] < REA__UNSPELLED_COST
                             ? member
                             : derivations->best[now.symbol];
        }
        if (now.symbol < lr->token_count) {
            if (now.symbol != REA__END_TOKEN) REA__PUSH(maker->arena, *tokens, now.symbol);
            continue;
        }
        uint32_t use = now.depth > 1 ? spine.items[now.depth - 2] : REA_NONE;
        uint32_t rule = now.depth > 1 ? derivations->use_rules[use]
                        : now.depth && maker->rule != REA_NONE
                            ? maker->rule
                            : rea__choose_rule(maker, now.symbol, &choices);
        REA__PUSH(maker->arena, *rules, rule);
        for (uint32_t i = lr->rhs_starts[rule + 1]; i-- > lr->rhs_starts[rule];) {
            next.symbol = lr->rhs[i];
            next.depth = i == use ? now.depth - 1 : 0;
            REA__PUSH(maker->arena, pending, next);
        }
    }
    return true;
}

typedef REA__ARRAY(char) rea__input_text;

static void rea__append_text(rea__arena *arena, rea__input_text *text, const char *bytes,
                             size_t size) {
    REA__RESERVE(arena, *text, text->count + size + 1);
    memcpy(text->items + text->count, bytes, size);
    text->items[text->count += size] = 0;
}

/* Appends a text that the scanner takes for this token here, and a blank if it skips one. */
static bool rea__emit_terminal(rea__input_maker *maker, rea__input_text *text,
                               rea__scan_context *context, uint32_t token, bool is_varied) {
    static const char *const separators[] = {" ", "", "\n"};
    const rea_grammar *grammar = maker->own->grammar;
    const rea_grammar_symbol *symbol = &grammar->symbols[token];
    size_t start = text->count, sure = maker->own->vocabulary->sure_counts[token];
    size_t first = is_varied && sure ? rea__random_below(maker, sure) : 0;
    /* Most tries fail on the same few tokens, in conditions that do not have them. */
    const uint64_t key[] = {context->conditions, context->is_in_line, token};
    uint64_t hash = rea__hash(key, sizeof key);
    bool is_absent = rea__map_get(&maker->absent, hash) != REA_NONE;
    for (size_t i = token != maker->symbol || !maker->text; !is_absent && i <= symbol->text_count;
         i++)
        for (size_t j = 0; j < REA__COUNT(separators); j++) {
            rea_bytes own = i ? symbol->texts[(first + i - 1) % symbol->text_count] : *maker->text;
            if (!j && own.bytes[own.size - 1] == '\n') continue;
            rea__append_text(maker->arena, text, own.bytes, own.size);
            rea__append_text(maker->arena, text, separators[j], strlen(separators[j]));
            rea_bytes added = {text->items + start, text->count - start};
            if (rea__scans_as(grammar->lexer, maker->own->vocabulary, context, added, token))
                return true;
            text->count = start;
        }
    *rea__map_place(&maker->job->scratch, &maker->absent, hash) = 1;
    rea__append_text(maker->arena, text, symbol->name, strlen(symbol->name));
    rea__append_text(maker->arena, text, " ", 1);
    return false;
}

/* One try. What `input` points to lasts until the next. */
static bool rea__try_input(rea__input_maker *maker, size_t choices, rea_input *input) {
    const rea__lr *lr = &maker->own->lr;
    rea__temporary_arena_clear(maker->arena);
    rea__ids tokens = {NULL, 0, 0};
    rea__addresses derived = {NULL, 0, 0}, rules = {NULL, 0, 0};
    rea_bytes none = {NULL, 0};
    if (!rea__derive_tokens(maker, choices, &tokens, &derived)) return false;
    rea__input_text text = {NULL, 0, 0};
    rea__scan_context context = {0, false};
    bool is_spelled = true, must_spell = maker->is_random && maker->own->grammar->lexer;
    rea__append_text(maker->arena, &text, "", 0);
    for (size_t i = 0; i < tokens.count; i++) {
        is_spelled &= rea__emit_terminal(maker, &text, &context, tokens.items[i],
                                         maker->is_covered && choices);
        if (must_spell && !is_spelled) return false;
    }
    if (!rea__recognize(maker->arena, maker->parser, none, &tokens, &rules).is_accepted)
        return false;
    /* A GLR parser reduces in vain too, and lemon leaves unit rules out. */
    if (lr->is_glr) rules.count = 0;
    for (size_t i = 0; i < derived.count; i++)
        if (lr->is_glr || !derived.items[i] ||
            (lr->generator == REA__LEMON && lr->lengths[derived.items[i]] == 1 &&
             *rea__rhs_of(lr, (uint32_t)derived.items[i]) - lr->token_count <
                 lr->symbol_count - lr->token_count))
            REA__PUSH(maker->arena, rules, derived.items[i]);
    rules.count = rea__sort_unique(maker->arena, rules.items, rules.count);
    uint32_t *numbers = REA__NEW(maker->arena, uint32_t, rules.count);
    bool is_used = maker->rule == REA_NONE &&
                   (maker->symbol <= lr->token_count || maker->symbol >= lr->symbol_count);
    for (size_t i = 0; i < rules.count; i++) {
        numbers[i] = (uint32_t)rules.items[i];
        is_used |= numbers[i] == maker->rule || lr->lhs[numbers[i]] == maker->symbol;
    }
    if (!is_used) return false;

    rea_input made = {
        {text.items, text.count}, tokens.items, numbers, tokens.count, rules.count, is_spelled};
    rea__addresses unused = {NULL, 0, 0};
    /* The last blank goes, unless the scanner needs it to end the token. */
    made.text.size -= text.count && text.items[text.count - 1] == ' ';
    if (is_spelled &&
        !rea__recognize(maker->arena, maker->parser, made.text, NULL, &unused).is_accepted) {
        made.text.size = text.count;
        if (!rea__recognize(maker->arena, maker->parser, made.text, NULL, &unused).is_accepted)
            return false;
    }
    *input = made;
    return true;
}

static rea_input rea__copy_input(rea__arena *arena, rea_input input) {
    input.text.bytes = rea__copy_text(arena, input.text.bytes, input.text.size);
    input.tokens = REA__COPY(arena, uint32_t, input.tokens, input.token_count);
    input.rules = REA__COPY(arena, uint32_t, input.rules, input.rule_count);
    return input;
}

/* The cost of the cheapest derivation that uses what is wanted. */
static uint64_t rea__least_cost(const rea__input_maker *maker) {
    const rea__derivations *derivations = maker->own->derivations;
    if (maker->rule == REA_NONE)
        return derivations->context_costs[maker->symbol] + derivations->costs[maker->symbol];
    return derivations->context_costs[maker->own->lr.lhs[maker->rule]] +
           derivations->rule_costs[maker->rule];
}

static void rea__add_shortest_input(rea__input_maker *maker) {
    rea_input best, input;
    REA__ZERO(best);
    bool can_spell = maker->own->grammar->lexer && rea__least_cost(maker) < REA__UNSPELLED_COST;
    for (size_t i = 0; i < REA__TRIED_DERIVATIONS && rea__least_cost(maker) < REA__ENDLESS_COST;
         i++) {
        if (!rea__try_input(maker, i ? 1 + i % 4 + i / 64 : 0, &input)) continue;
        if (!best.text.bytes || input.is_spelled > best.is_spelled ||
            (input.is_spelled == best.is_spelled && input.token_count < best.token_count))
            best = rea__copy_input(&maker->job->scratch, input);
        /* No input is shorter than the cheapest derivation. */
        if (!i && (input.is_spelled || !can_spell)) break;
    }
    if (best.text.bytes)
        REA__PUSH(&maker->job->keep, maker->inputs, rea__copy_input(&maker->job->keep, best));
}

/* Tries ever plainer derivations, and then any small ones. */
static bool rea__add_random_input(rea__input_maker *maker) {
    bool has_lexer = maker->own->grammar->lexer;
    rea_input input;
    if (rea__least_cost(maker) >= (has_lexer ? REA__UNSPELLED_COST : REA__ENDLESS_COST))
        return false;
    for (size_t i = 0; i < REA__TRIED_DERIVATIONS; i++) {
        size_t choices = i <= REA__RANDOM_CHOICES / 2 ? REA__RANDOM_CHOICES - 2 * i : 1 + i % 8;
        if (!rea__try_input(maker, choices, &input)) continue;
        for (size_t j = 0; j < input.rule_count; j++) maker->is_covered[input.rules[j]] = true;
        REA__PUSH(&maker->job->keep, maker->inputs, rea__copy_input(&maker->job->keep, input));
        return true;
    }
    return false;
}

static void rea__add_random_inputs(rea__input_maker *maker) {
    uint32_t count = maker->parser->rule_count,
             *order = REA__NEW(&maker->job->scratch, uint32_t, count);
    maker->is_covered = REA__NEW(&maker->job->scratch, bool, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = rea__random_below(maker, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (uint32_t i = 0; i < count; i++) {
        rea__progress(maker->job, "making inputs", i, count);
        maker->rule = order[i];
        if (!maker->is_covered[maker->rule]) rea__add_random_input(maker);
    }
    for (size_t failures = 0;
         maker->inputs.count && maker->inputs.count < maker->least && failures < 1000;) {
        rea__progress(maker->job, "making inputs", maker->inputs.count, maker->least);
        maker->rule = rea__random_below(maker, count);
        if (maker->is_covered[maker->rule])
            failures = rea__add_random_input(maker) ? 0 : failures + 1;
    }
}

static void rea__make_inputs(rea__job *job, void *context) {
    rea__input_maker *maker = (rea__input_maker *)context;
    const rea_grammar *grammar = maker->own->grammar;
    job->subject = maker->parser->module_name;
    maker->job = job;
    maker->arena = rea__temporary_arena(job);
    if (maker->is_random)
        rea__add_random_inputs(maker);
    else if (maker->rule < grammar->rule_count || maker->symbol < grammar->symbol_count)
        rea__add_shortest_input(maker);
    else
        rea__fail(job, REA_ERROR_ARGUMENT, "the grammar has rules 0 to %zu and symbols 0 to %zu",
                  grammar->rule_count - 1, grammar->symbol_count - 1);
    maker->result = REA__NEW(&job->keep, rea__input_list, 1);
    maker->result->inputs.items = maker->inputs.items;
    maker->result->inputs.count = maker->inputs.count;
}

static rea_inputs *rea__inputs_for(rea_parser *parser, uint32_t symbol, const rea_bytes *text,
                                   uint32_t rule, const uint64_t *seed, size_t least,
                                   rea_error *error) {
    rea__input_maker maker;
    rea__store store;
    REA__ZERO(maker);
    REA__ZERO(store);
    maker.parser = parser;
    maker.own = rea__recovered(parser);
    maker.symbol = symbol;
    maker.rule = rule;
    maker.text = text && text->size ? text : NULL;
    maker.is_random = seed != NULL;
    maker.seed = seed ? *seed : 0;
    maker.least = least;
    if (!rea__parser_derivations(parser, error) ||
        !rea__run(&maker.own->program->options, &store, rea__make_inputs, &maker, error))
        return NULL;
    maker.result->store = store;
    return &maker.result->inputs;
}

rea_inputs *rea_parser_input_with_symbol(rea_parser *parser, uint32_t symbol, const rea_bytes *text,
                                         rea_error *error) {
    return rea__inputs_for(parser, symbol, text, REA_NONE, NULL, 0, error);
}

rea_inputs *rea_parser_input_with_rule(rea_parser *parser, uint32_t rule, rea_error *error) {
    return rea__inputs_for(parser, REA_NONE, NULL, rule, NULL, 0, error);
}

rea_inputs *rea_parser_random_inputs(rea_parser *parser, uint64_t seed, size_t least,
                                     rea_error *error) {
    return rea__inputs_for(parser, REA_NONE, NULL, REA_NONE, &seed, least, error);
}

void rea_inputs_free(rea_inputs *inputs) {
    if (inputs) rea__store_free(&((rea__input_list *)inputs)->store);
}
