/* A program's parsers, and the grammar of each. */
#include "language/yacc/parser.h"

struct rea__parsers {
    rea_parser *items;
    size_t count;
};

static void rea__list_parsers(rea__job *job, void *context) {
    static const char *const generators[] = {"bison", "byacc", "lemon"};
    rea_program *program = (rea_program *)context;
    rea__lr_list found = {NULL, 0, 0};
    rea__ids modules = {NULL, 0, 0};
    for (rea_id module = 0; module < program->images.count; module++) {
        job->subject = program->images.items[module]->name;
        rea__find_parsers(job, program->images.items[module], &found);
        while (modules.count < found.count) REA__PUSH(&job->scratch, modules, module);
    }
    struct rea__parsers *result = REA__NEW(&job->keep, struct rea__parsers, 1);
    rea__recovered_parser *own = (rea__recovered_parser *)rea__alloc(
        &job->keep, found.count, sizeof(rea__recovered_parser) + sizeof(rea_parser));
    result->items = (rea_parser *)(own + found.count);
    result->count = found.count;
    for (uint32_t i = 0; i < found.count; i++) {
        const rea__lr *lr = &found.items[i];
        const rea__image *image = program->images.items[modules.items[i]];
        rea_parser parser = {modules.items[i],
                             image->name,
                             lr->tables.actions.address,
                             generators[lr->generator],
                             i + 1,
                             lr->own_state_count,
                             lr->rule_count,
                             lr->token_count,
                             lr->is_glr};
        result->items[i] = parser;
        own = rea__recovered(&result->items[i]);
        own->program = program;
        own->image = image;
        own->lr = *lr;
    }
    program->parsers = result;
}

rea_parser *rea_parsers(rea_program *program, size_t *count, rea_error *error) {
    if (error) REA__ZERO(*error);
    *count = 0;
    if (!program->parsers &&
        !rea__run(&program->options, &program->store, rea__list_parsers, program, error))
        return NULL;
    *count = program->parsers->count;
    return program->parsers->items;
}

rea_move rea_parser_move(const rea_parser *parser, uint32_t state, uint32_t symbol) {
    const rea__lr *lr = &rea__recovered(parser)->lr;
    int32_t action = 0;
    if (state < lr->state_count && symbol < lr->symbol_count)
        action = symbol < lr->token_count ? rea__lr_action(lr, state, symbol)
                                          : (int32_t)rea__lr_goto(lr, state, symbol);
    rea_move move = {action > 0 ? REA_MOVE_SHIFT
                     : action   ? REA_MOVE_REDUCE
                                : REA_MOVE_ERROR,
                     (uint32_t)(action < 0 ? ~action : action)};
    return move;
}

bool rea__parser_run(const rea_parser *parser, rea__task *task, void *context, rea_error *error) {
    rea_program *program = rea__recovered(parser)->program;
    return rea__run(&program->options, &program->store, task, context, error);
}

rea__map rea__tokens_by_value(rea__arena *arena, const rea__lr *lr) {
    rea__map tokens;
    REA__ZERO(tokens);
    for (uint32_t token = 0; token < lr->token_count; token++)
        if (lr->values[token] >= 0)
            *rea__map_place(arena, &tokens, (uint64_t)lr->values[token]) = token;
    return tokens;
}

typedef struct rea__grammar_request {
    const rea_parser *parser;
    rea_lexer *lexer;
} rea__grammar_request;

/* Without a scanner, a text is split into the tokens' texts and names. */
static void rea__gather_vocabulary(rea__arena *keep, const rea_grammar *grammar, size_t token_count,
                                   rea__vocabulary *vocabulary) {
    rea__table_keywords all = {NULL, 0, 0};
    rea__arena *scratch = &keep->job->scratch;
    for (size_t i = 0; i < vocabulary->keywords.count; i++)
        REA__PUSH(scratch, all, vocabulary->keywords.items[i]);
    for (int is_name = 0; is_name < 2 && !grammar->lexer; is_name++)
        for (uint32_t token = REA__FIRST_TOKEN; token < token_count; token++) {
            const rea_grammar_symbol *symbol = &grammar->symbols[token];
            rea__table_keyword word = {{symbol->name, strlen(symbol->name)}, token};
            for (size_t i = 0; i < (is_name ? 1 : symbol->text_count); i++) {
                if (!is_name) word.text = symbol->texts[i];
                REA__PUSH(scratch, all, word);
            }
        }
    REA__ZERO(vocabulary->words);
    vocabulary->word_tokens = REA__NEW(keep, uint32_t, all.count);
    for (size_t i = 0; i < all.count; i++) {
        uint32_t word = rea__names_add(keep, &vocabulary->words, all.items[i].text.bytes,
                                       all.items[i].text.size);
        vocabulary->longest_word = REA__MAX(vocabulary->longest_word, all.items[i].text.size);
        if (!vocabulary->word_tokens[word]) vocabulary->word_tokens[word] = all.items[i].token;
    }
}

static void rea__make_grammar(rea__job *job, void *context) {
    const rea__grammar_request *request = (const rea__grammar_request *)context;
    rea__recovered_parser *own = rea__recovered(request->parser);
    const rea__lr *lr = &own->lr;
    job->subject = request->parser->module_name;
    rea_grammar *grammar = REA__NEW(&job->keep, rea_grammar, 1);
    grammar->lexer = request->lexer;
    grammar->rule_count = lr->rule_count;
    grammar->symbol_count = (size_t)lr->symbol_count + lr->class_count;
    rea_grammar_rule *rules = REA__NEW(&job->keep, rea_grammar_rule, grammar->rule_count);
    rea_grammar_symbol *symbols = REA__NEW(&job->keep, rea_grammar_symbol, grammar->symbol_count);
    /* With no yytranslate, tokens are taken to be raw. A character cannot be, so then the table was
     * missed. */
    bool has_values = true;
    for (uint32_t i = 0; lr->names && rea__has_small_tokens(lr) && i < lr->token_count; i++)
        has_values &= !lr->names[i] || *lr->names[i] != '\'';
    grammar->rules = rules;
    grammar->symbols = symbols;
    for (uint32_t rule = 0; rule < lr->rule_count; rule++) {
        rules[rule].lhs = lr->lhs[rule];
        rules[rule].length = lr->lengths[rule];
        rules[rule].rhs = lr->is_lost[rule] ? NULL : rea__rhs_of(lr, rule);
    }
    for (uint32_t i = 0; i < grammar->symbol_count; i++) {
        bool is_token = i < lr->token_count;
        symbols[i].kind = is_token ? REA_GRAMMAR_TOKEN : REA_GRAMMAR_NONTERMINAL;
        symbols[i].value = is_token && has_values ? lr->values[i] : -1;
        symbols[i].fallback = is_token && lr->fallbacks ? lr->fallbacks[i] : 0;
        if (i < lr->symbol_count) continue;
        const uint32_t *first = &lr->classes.first[i - lr->symbol_count];
        symbols[i].kind = REA_GRAMMAR_CHOICE;
        symbols[i].members = lr->classes.items + first[0];
        symbols[i].member_count = first[1] - first[0];
    }
    rea__vocabulary *vocabulary = rea__spell_tokens(job, request->parser, grammar);
    rea__name_symbols(job, lr, grammar, vocabulary);
    rea__gather_vocabulary(&job->keep, grammar, lr->token_count, vocabulary);
    own->vocabulary = vocabulary;
    own->grammar = grammar;
}

const rea_grammar *rea_parser_grammar(rea_parser *parser, rea_error *error) {
    if (error) REA__ZERO(*error);
    rea__grammar_request request = {parser, NULL};
    if (!rea__recovered(parser)->grammar &&
        (!rea__find_scanner_of(parser, &request.lexer, error) ||
         (request.lexer && !rea_lexer_keywords(request.lexer, error)) ||
         !rea__parser_run(parser, rea__make_grammar, &request, error)))
        return NULL;
    return rea__recovered(parser)->grammar;
}

uint32_t rea_grammar_find(const rea_grammar *grammar, const char *text, size_t size) {
    for (int is_text = 0; is_text < 2; is_text++)
        for (uint32_t i = 0; i < grammar->symbol_count; i++) {
            const rea_grammar_symbol *symbol = &grammar->symbols[i];
            rea_bytes name = {symbol->name, strlen(symbol->name)};
            for (size_t j = 0; j < (is_text ? symbol->text_count : 1); j++) {
                rea_bytes own = is_text ? symbol->texts[j] : name;
                if (own.size == size && !memcmp(own.bytes, text, size)) return i;
            }
        }
    return REA_NONE;
}
