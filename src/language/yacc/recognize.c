/* Running a parser's tables over a text or a list of tokens.
 *
 * The scanner may have several readings and a GLR parser several actions, so this is a depth-first
 * search over configurations. Stacks are hash-consed, which lets equal ones be searched once. */
#include "language/yacc/parser.h"

typedef struct rea__parse_stack {
    uint32_t state, below;
} rea__parse_stack;

typedef struct rea__parse_point {
    rea__scan_context context;
    size_t offset, size; /* of the lookahead; `size` is the next match's offset less this one's */
    uint32_t stack;
    uint32_t token; /* the lookahead, or REA_NONE before it is read */
} rea__parse_point;

typedef struct rea__recognizer {
    rea__arena *arena;
    const rea__recovered_parser *own;
    rea_bytes text;
    const rea__ids *tokens;
    rea__addresses *reduced;
    REA__ARRAY(rea__parse_stack) stacks;
    rea__map stack_ids, seen;
    REA__ARRAY(rea__parse_point) pending;
    rea__parse_point furthest; /* at which a token was read, or none could be */
    rea_parse result;
    size_t steps;
} rea__recognizer;

static uint32_t rea__push_state(rea__recognizer *recognizer, uint32_t below, uint32_t state) {
    uint32_t *id =
        rea__map_place(recognizer->arena, &recognizer->stack_ids, (uint64_t)below << 32 | state);
    if (*id != REA_NONE) return *id;
    rea__parse_stack stack = {state, below};
    *id = (uint32_t)recognizer->stacks.count;
    REA__PUSH(recognizer->arena, recognizer->stacks, stack);
    return (uint32_t)recognizer->stacks.count - 1;
}

/* The stack after a reduction, or REA_NONE. */
static uint32_t rea__reduce_stack(rea__recognizer *recognizer, uint32_t stack, uint32_t rule) {
    const rea__lr *lr = &recognizer->own->lr;
    for (uint32_t i = 0; i < lr->lengths[rule] && stack != REA_NONE; i++)
        stack = recognizer->stacks.items[stack].below;
    uint32_t state = stack == REA_NONE
                         ? 0
                         : rea__lr_goto(lr, recognizer->stacks.items[stack].state, lr->lhs[rule]);
    return state ? rea__push_state(recognizer, stack, state) : REA_NONE;
}

static void rea__offer_configuration(rea__recognizer *recognizer, rea__parse_point next) {
    const uint64_t key[] = {next.context.conditions,
                            next.context.is_in_line,
                            next.offset,
                            next.size,
                            next.stack,
                            next.token};
    uint32_t *seen =
        rea__map_place(recognizer->arena, &recognizer->seen, rea__hash(key, sizeof key));
    bool is_new = *seen == REA_NONE;
    *seen = 1;
    if (is_new && next.stack != REA_NONE) REA__PUSH(recognizer->arena, recognizer->pending, next);
}

static void rea__read_lookahead(rea__recognizer *recognizer, rea__parse_point now) {
    const rea__recovered_parser *own = recognizer->own;
    size_t end = recognizer->tokens ? recognizer->tokens->count : recognizer->text.size;
    rea__scanned scanned;
    REA__ZERO(scanned);
    if (recognizer->tokens || now.offset == end) {
        scanned.count = 1;
        scanned.size = now.offset < end;
        scanned.readings[0].token = scanned.size ? recognizer->tokens->items[now.offset] : 0;
    } else {
        rea_bytes rest = {recognizer->text.bytes + now.offset, end - now.offset};
        scanned = rea__scan_once(own->grammar->lexer, own->vocabulary, now.context, rest);
    }
    if (now.offset >= recognizer->furthest.offset) {
        recognizer->furthest = now;
        recognizer->furthest.size = scanned.size;
        recognizer->furthest.token = scanned.count ? scanned.readings[0].token : REA_NONE;
    }
    if (scanned.doubt) recognizer->result.doubt = scanned.doubt;
    for (size_t i = scanned.count; i--;) {
        rea__parse_point next = {scanned.readings[i].context, now.offset, scanned.size, now.stack,
                                 scanned.readings[i].token};
        if (next.token == REA_NONE) {
            next.offset += next.size;
            next.size = 0;
        }
        rea__offer_configuration(recognizer, next);
    }
}

/* The stack after an action other than accepting; REA_NONE after an error. */
static rea__parse_point rea__take_action(rea__recognizer *recognizer, rea__parse_point now,
                                         int32_t action) {
    if (action < 0 && recognizer->reduced)
        REA__PUSH(recognizer->arena, *recognizer->reduced, (uint32_t)~action);
    now.stack = action > 0 ? rea__push_state(recognizer, now.stack, (uint32_t)action)
                : action   ? rea__reduce_stack(recognizer, now.stack, (uint32_t)~action)
                           : REA_NONE;
    if (action <= 0) return now;
    now.offset += now.size;
    now.size = 0;
    now.token = REA_NONE;
    return now;
}

/* Acts on the lookahead until it is shifted, and leaves other ways for later. */
static void rea__act_on_lookahead(rea__recognizer *recognizer, rea__parse_point now) {
    const rea__lr *lr = &recognizer->own->lr;
    for (; now.stack != REA_NONE && recognizer->steps; recognizer->steps--) {
        uint32_t state = recognizer->stacks.items[now.stack].state;
        recognizer->result.is_accepted = lr->defaults[state] == ~0;
        if (recognizer->result.is_accepted) return;
        if (now.token == REA_NONE) {
            rea__offer_configuration(recognizer, now);
            return;
        }
        REA__EACH_CONFLICT(move, lr, state, now.token) {
            rea__offer_configuration(recognizer, rea__take_action(recognizer, now, move->action));
        }
        now = rea__take_action(recognizer, now, rea__lr_action(lr, state, now.token));
    }
}

/* Default reductions come before an error is seen, so each token is tried until it is shifted. */
static void rea__list_expected(rea__recognizer *recognizer) {
    const rea__lr *lr = &recognizer->own->lr;
    rea_parse *result = &recognizer->result;
    for (uint32_t token = 0; token < lr->token_count; token++) {
        int32_t action = -2;
        uint32_t stack = recognizer->furthest.stack;
        for (size_t left = recognizer->stacks.count + lr->rule_count;
             left && stack != REA_NONE && action < ~0; left--) {
            action = rea__lr_action(lr, recognizer->stacks.items[stack].state, token);
            if (action < ~0) stack = rea__reduce_stack(recognizer, stack, (uint32_t)~action);
        }
        if (action <= 0 || token == REA__ERROR_TOKEN) continue;
        if (result->expected_count < REA_MAX_EXPECTED)
            result->expected[result->expected_count] = token;
        result->expected_count++;
    }
}

rea_parse rea__recognize(rea__arena *arena, const rea_parser *parser, rea_bytes text,
                         const rea__ids *tokens, rea__addresses *reduced) {
    rea__recognizer recognizer;
    REA__ZERO(recognizer);
    recognizer.arena = arena;
    recognizer.own = rea__recovered(parser);
    recognizer.text = text;
    recognizer.tokens = tokens;
    recognizer.reduced = reduced;
    recognizer.steps =
        16 * (size_t)parser->rule_count + 512 * (1 + (tokens ? tokens->count : text.size));
    rea__parse_point first = {
        {0, false}, 0, 0, rea__push_state(&recognizer, REA_NONE, 0), REA_NONE};
    rea__offer_configuration(&recognizer, first);
    while (recognizer.pending.count && recognizer.steps && !recognizer.result.is_accepted) {
        rea__parse_point now = recognizer.pending.items[--recognizer.pending.count];
        recognizer.steps--;
        (now.token == REA_NONE ? rea__read_lookahead : rea__act_on_lookahead)(&recognizer, now);
    }
    rea_parse *result = &recognizer.result;
    if (result->is_accepted) result->doubt = NULL;
    if (result->is_accepted || reduced) return *result;
    if (!recognizer.steps) result->doubt = "there are too many ways to parse it";
    result->offset = recognizer.furthest.offset;
    result->size = recognizer.furthest.size;
    result->token = recognizer.furthest.token;
    rea__list_expected(&recognizer);
    return *result;
}

typedef struct rea__parse_request {
    const rea_parser *parser;
    rea_bytes text;
    rea_parse *parse;
} rea__parse_request;

static void rea__parse_text(rea__job *job, void *context) {
    const rea__parse_request *request = (const rea__parse_request *)context;
    *request->parse = rea__recognize(&job->scratch, request->parser, request->text, NULL, NULL);
}

bool rea_parser_parse(rea_parser *parser, const void *text, size_t size, rea_parse *parse,
                      rea_error *error) {
    rea__parse_request request = {parser, {(const char *)text, size}, parse};
    REA__ZERO(*parse);
    return rea_parser_grammar(parser, error) &&
           rea__parser_run(parser, rea__parse_text, &request, error);
}
