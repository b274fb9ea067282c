/* Which scanner feeds which parser, and the names that this gives the scanner's tokens.
 *
 * A large parser has a token for most numbers, so that is not enough. The parser's names must echo
 * the scanner's keywords, or its code call the scanner, or the two have much the same tokens. */
#include "language/tables/code.h"
#include "language/yacc/parser.h"

typedef struct rea__pairing {
    const rea_lexer *lexer;
    const rea_parser *parser;
    size_t tokens, known, used; /* the scanner's, those that the parser has, and the parser's own */
    size_t keywords, echoed;    /* rules */
} rea__pairing;

bool rea__name_echoes(const char *name, rea_bytes text) {
    for (; *name; name++) {
        size_t letters = 0, i = 0;
        for (const char *next = name; i < text.size; i++) {
            if (!rea__is_letter((uint8_t)text.bytes[i])) continue;
            while (letters && *next && !rea__is_letter((uint8_t)*next)) next++;
            if ((*next++ | 32) != (text.bytes[i] | 32)) break;
            letters++;
        }
        if (i == text.size) return letters > 1;
    }
    return false;
}

static void rea__compare_tokens(rea__job *job, void *context) {
    rea__pairing *pairing = (rea__pairing *)context;
    const rea__scanner *scanner = rea__scanner_of(pairing->lexer);
    const rea__lr *lr = &rea__recovered(pairing->parser)->lr;
    rea__map symbols = rea__tokens_by_value(&job->scratch, lr);
    /* Characters say little, unless all the parser's tokens are small numbers. */
    int64_t least = rea__has_small_tokens(lr) ? 1 : 257;
    rea__addresses values = {NULL, 0, 0};
    for (uint32_t rule = 1; rule <= pairing->lexer->rule_count; rule++) {
        const rea_action *action = &scanner->actions->rules[rule];
        const rea_rule *facts = &scanner->inversion->rules[rule];
        bool is_keyword = facts->is_matchable && facts->text_count != REA_INFINITE &&
                          action->token_count &&
                          rea__name_echoes(facts->examples[0].bytes, facts->examples[0]);
        bool is_echoed = false;
        for (size_t i = 0; i < action->token_count; i++) {
            if (action->tokens[i].value < least) continue;
            REA__PUSH(&job->scratch, values, (uint64_t)action->tokens[i].value);
            uint32_t token = rea__map_get(&symbols, (uint64_t)action->tokens[i].value);
            is_echoed |= is_keyword && token != REA_NONE && lr->names && lr->names[token] &&
                         rea__name_echoes(lr->names[token], facts->examples[0]);
        }
        pairing->keywords += is_keyword;
        pairing->echoed += is_echoed;
    }
    pairing->tokens = rea__sort_unique(&job->scratch, values.items, values.count);
    for (size_t i = 0; i < pairing->tokens; i++)
        pairing->known += rea__map_get(&symbols, values.items[i]) != REA_NONE;
    bool *is_used = rea__used_tokens(&job->scratch, lr);
    for (uint32_t token = REA__FIRST_TOKEN; token < lr->token_count; token++)
        pairing->used += is_used[token] && lr->values[token] >= least;
}

/* Among objects, the parser's imports the scanner. */
static bool rea__imports_scanner(const rea__image *image, const rea__scanner *scanner) {
    const rea__symbol *name = rea__symbol_starting_at(scanner->image, scanner->actions->function);
    for (size_t i = 0; name && image->is_object && i < image->imports.count; i++)
        if (strcmp(image->imports.items[i].name, name->name) == 0) return true;
    return false;
}

/* Leaves in `score` how sure it is that a scanner feeds a parser, or 0. Returns false on failure.
 * `is_alone` says that the module has no other of either. */
static bool rea__score_pair(rea_lexer *lexer, rea_parser *parser, bool takes_likeness,
                            bool is_alone, uint64_t *score, rea_error *error) {
    const rea__recovered_parser *own = rea__recovered(parser);
    const rea__scanner *scanner = rea__scanner_of(lexer);
    rea__pairing fit = {lexer, parser, 0, 0, 0, 0, 0};
    *score = 0;
    if (!scanner->image || (scanner->image != own->image && !own->image->is_object)) return true;
    if (!rea__lexer_actions(lexer, error)) return false;
    if (scanner->actions->reason) return true;
    if (!rea__parser_run(parser, rea__compare_tokens, &fit, error)) return false;
    bool is_apart = scanner->image != own->image;
    if (fit.known * 4 < fit.tokens * 3 ||
        (is_apart && !rea__imports_scanner(own->image, scanner) && own->lr.generator != REA__LEMON))
        return true;
    uint64_t likeness = 1 + 1000 * fit.known / REA__MAX(REA__MAX(fit.tokens, fit.used), 1);
    if (fit.echoed > 1 && fit.echoed * 3 >= fit.keywords) {
        *score = ((uint64_t)fit.echoed << 32) + likeness;
        return true;
    }
    if (!is_apart && !rea_parser_actions(parser, error)) return false;
    if (is_apart ? own->lr.generator != REA__LEMON
                 : rea__is_among(&own->callees, scanner->actions->function))
        *score = (1 << 16) + likeness;
    else if (takes_likeness && fit.known >= (is_alone ? 1u : 4u) &&
             likeness > (is_alone ? 500 : 800))
        *score = likeness;
    return true;
}

bool rea__find_scanner_of(rea_parser *parser, rea_lexer **lexer, rea_error *error) {
    rea_program *program = rea__recovered(parser)->program;
    size_t lexer_count, parser_count;
    rea_lexer *lexers = rea_lexers(program, &lexer_count, error);
    rea_parser *parsers = lexers ? rea_parsers(program, &parser_count, error) : NULL;
    uint64_t best = 0, score, other;
    for (size_t i = 0; parsers && i < lexer_count; i++) {
        if (!rea__score_pair(&lexers[i], parser, true, lexer_count + parser_count == 2, &score,
                             error))
            return false;
        /* Likeness alone does not count against a better claim on the scanner. */
        for (size_t j = 0; j < parser_count && score > best && score < 1 << 16; j++) {
            if (!rea__score_pair(&lexers[i], &parsers[j], true, false, &other, error)) return false;
            if (other > score) score = 0;
        }
        if (score > best) *lexer = &lexers[i];
        best = REA__MAX(best, score);
    }
    return parsers != NULL;
}

/* A search for parsers is worth its cost only where one may have names. */
static bool rea__may_have_token_names(const rea__scanner *scanner) {
    static const char *const marks[] = {"$accept", "illegal-symbol"};
    for (size_t i = 0; scanner->program && scanner->image && i < scanner->program->images.count;
         i++) {
        const rea__image *image = scanner->program->images.items[i];
        for (size_t j = 0; j < REA__COUNT(marks) && (image == scanner->image || image->is_object);
             j++)
            if (rea__find_text(image, marks[j], strlen(marks[j]) + 1, 0)) return true;
    }
    return false;
}

static bool rea__name_tokens(rea_lexer *lexer, rea_error *error) {
    rea__scanner *scanner = rea__scanner_of(lexer);
    if (scanner->actions->reason || !rea__may_have_token_names(scanner)) return true;
    size_t count;
    rea_parser *parsers = rea_parsers((rea_program *)scanner->program, &count, error);
    const rea__lr *best = NULL;
    uint64_t most = 0, score = 0;
    for (size_t i = 0; i < count; i++) {
        if (!rea__recovered(&parsers[i])->lr.names) continue;
        if (!rea__score_pair(lexer, &parsers[i], false, false, &score, error)) return false;
        if (score > most) best = &rea__recovered(&parsers[i])->lr;
        most = REA__MAX(most, score);
    }
    for (uint32_t rule = 1; best && rule <= lexer->rule_count; rule++)
        for (size_t i = 0; i < scanner->actions->rules[rule].token_count; i++) {
            rea_token *token = (rea_token *)&scanner->actions->rules[rule].tokens[i];
            for (uint32_t symbol = 0; symbol < best->token_count; symbol++)
                if (token->value >= 0 && best->values[symbol] == token->value)
                    token->name = best->names[symbol];
        }
    return parsers != NULL;
}

const rea_actions *rea_lexer_actions(rea_lexer *lexer, rea_error *error) {
    rea__scanner *scanner = rea__scanner_of(lexer);
    if (!rea__lexer_actions(lexer, error) ||
        (!scanner->has_token_names && !rea__name_tokens(lexer, error)))
        return NULL;
    scanner->has_token_names = true;
    return scanner->actions;
}
