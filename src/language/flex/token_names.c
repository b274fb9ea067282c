/* Token names from a bison parser. yytranslate maps a token to a symbol, and yytname lists the
 * names of the symbols: the end, "error", the undefined token, the other tokens, and then
 * "$accept".
 *
 * Any large parser has a name for most numbers, so one is taken only on evidence that it reads this
 * scanner: its names echo the scanner's keywords, or its code calls the scanner. Among objects, the
 * parser may be in another one, which then imports the scanner. */
#include "language/flex/code.h"

#include "graph/program.h"

#define REA__MAX_PARSER_TOKENS 4000
#define REA__MAX_PARSERS 64
#define REA__MAX_WRAPPERS 200
#define REA__UNDEFINED_SYMBOL 2

typedef struct rea__parser {
    const rea__image *image;
    uint64_t names; /* the address of yytname */
    size_t token_count;
    rea__table translate;
} rea__parser;

static const char *rea__symbol_name(const rea__image *image, uint64_t names, size_t symbol) {
    rea__reader slot = rea__reader_at(image, names + symbol * image->pointer_size);
    rea__reader text = rea__reader_at(image, rea__read(&slot, image->pointer_size));
    return rea__read_text(&text);
}

/* Token 0 ends the input, 256 is the error token, and every token's symbol occurs. */
static bool rea__is_translate(rea__table *table, size_t token_count) {
    bool is_seen[REA__MAX_PARSER_TOKENS] = {true};
    size_t seen = 1, count = 1;
    for (; count < table->count && (count < 258 || seen < token_count); count++) {
        int64_t symbol = rea__cell(table, count);
        if (symbol < 1 || symbol >= (int64_t)token_count) return false;
        if (symbol != REA__UNDEFINED_SYMBOL && is_seen[symbol]) return false;
        seen += !is_seen[symbol];
        is_seen[symbol] = true;
    }
    /* No later token may follow, as one would in a larger parser. */
    bool goes_on = count < table->count && rea__cell(table, count) == (int64_t)token_count;
    table->count = count;
    return seen == token_count && !goes_on;
}

/* Appends each yytranslate of a segment that has this many tokens, and returns the new count. */
static size_t rea__find_translates(const rea__segment *segment, size_t token_count,
                                   rea__table *tables, size_t count) {
    if (!segment->size) return count;
    const uint8_t *end = segment->bytes + segment->size;
    for (const uint8_t *one = segment->bytes;
         (one = (const uint8_t *)memchr(one, 1, (size_t)(end - one))); one++)
        for (size_t width = 1; width <= 2; width++) {
            size_t at = (size_t)(one - segment->bytes), before = 256 * width;
            if (at < before || segment->size - at < 2 * width ||
                one[width] != REA__UNDEFINED_SYMBOL || *(one - width) != REA__UNDEFINED_SYMBOL ||
                *(one - before))
                continue;
            rea__table table = {one - before, (segment->size - at + before) / width,
                                (unsigned)width, segment->start + at - before};
            if (count < REA__MAX_PARSERS && rea__is_translate(&table, token_count))
                tables[count++] = table;
        }
    return count;
}

/* Parsers with equally many tokens have their tables in the same order. Where some lack their
 * names, only a table that all share is sure. */
static void rea__pair_translates(rea__job *job, const rea_lexer *lexer, rea__parser *parsers,
                                 size_t count) {
    rea__table *tables = REA__NEW(&job->scratch, rea__table, count ? REA__MAX_PARSERS : 0);
    for (size_t i = 0; i < count; i++) {
        const rea__image *image = parsers[i].image;
        size_t found = 0, peers = 0, rank = 0;
        for (size_t j = 0; j < image->segments.count; j++) {
            const rea__segment *segment = &image->segments.items[j];
            if (image->is_object ? rea__may_hold_tables(image, segment)
                                 : rea__within(lexer->address, segment->start, segment->end))
                found = rea__find_translates(segment, parsers[i].token_count, tables, found);
        }
        for (size_t j = 0; j < count; j++) {
            peers += parsers[j].token_count == parsers[i].token_count;
            rank += parsers[j].token_count == parsers[i].token_count &&
                    parsers[j].names < parsers[i].names;
        }
        bool is_shared = found != 0;
        for (size_t j = 1; j < found; j++)
            is_shared &=
                tables[j].count == tables[0].count && tables[j].width == tables[0].width &&
                !memcmp(tables[j].bytes, tables[0].bytes, tables[0].count * tables[0].width);
        if (found == peers || is_shared) parsers[i].translate = tables[found == peers ? rank : 0];
        if (found != peers) parsers[i].translate.address = 0;
    }
}

/* Appends a parser for each yytname that has the "$accept" at this address. */
static size_t rea__find_parsers_at(const rea__image *image, uint64_t accept, rea__parser *parsers,
                                   size_t count) {
    size_t word = image->pointer_size, tried = 0;
    for (uint64_t slot = 0; count < REA__MAX_PARSERS && tried++ < REA__MAX_PARSERS &&
                            (slot = rea__find_pointer(image, accept, slot + 1));) {
        rea__parser parser;
        REA__ZERO(parser);
        parser.image = image;
        for (size_t tokens = 3; tokens < REA__MAX_PARSER_TOKENS && !parser.names; tokens++) {
            const char *name = rea__symbol_name(image, slot - tokens * word, 1);
            if (!*name) break;
            if (strcmp(name, "error") == 0) parser.names = slot - tokens * word;
            parser.token_count = tokens;
        }
        if (parser.names) parsers[count++] = parser;
    }
    return count;
}

static const char *rea__token_name(const rea__parser *parser, int64_t token) {
    if (token < 0 || token >= (int64_t)parser->translate.count) return NULL;
    size_t symbol = (size_t)rea__cell(&parser->translate, (size_t)token);
    return symbol == REA__UNDEFINED_SYMBOL ? NULL
                                           : rea__symbol_name(parser->image, parser->names, symbol);
}

/* Whether a name has the letters of a text in a row, in either case. */
static bool rea__name_echoes(const char *name, rea_bytes text) {
    for (; *name; name++) {
        size_t letters = 0, i = 0;
        for (const char *next = name; i < text.size; i++) {
            if (((uint8_t)text.bytes[i] | 32u) - 'a' >= 26) continue;
            while (letters && *next && ((uint8_t)*next | 32u) - 'a' >= 26) next++;
            if ((*next++ | 32) != (text.bytes[i] | 32)) break;
            letters++;
        }
        if (i == text.size) return letters > 1;
    }
    return false;
}

typedef struct rea__parser_fit {
    size_t tokens, named, keywords, echoed;
} rea__parser_fit;

static rea__parser_fit rea__fit_parser(const rea_lexer *lexer, const rea_actions *actions,
                                       const rea__parser *parser) {
    rea__parser_fit fit = {0, 0, 0, 0};
    for (uint32_t rule = 1; rule <= lexer->rule_count; rule++) {
        const rea_action *action = &actions->rules[rule];
        const rea_rule *facts = &rea__scanner_of(lexer)->inversion->rules[rule];
        bool is_keyword = facts->is_matchable && facts->text_count != REA_INFINITE &&
                          facts->examples[0].size > 1 &&
                          rea__name_echoes(facts->examples[0].bytes, facts->examples[0]);
        bool is_echoed = false;
        for (size_t i = 0; i < action->token_count; i++) {
            if (action->tokens[i].value < 258) continue;
            const char *name = rea__token_name(parser, action->tokens[i].value);
            fit.tokens++;
            fit.named += name != NULL;
            is_echoed |= name && is_keyword && rea__name_echoes(name, facts->examples[0]);
        }
        fit.keywords += is_keyword && action->token_count;
        fit.echoed += is_echoed;
    }
    return fit;
}

/* Appends the functions that one calls or jumps to. */
static void rea__list_callees(rea__lone_image *lone, const rea__cfg *cfg, rea__addresses *callees) {
    for (rea_id id = 0; id < cfg->insn_count; id++) {
        uint64_t callee = rea__own_callee(lone, &cfg->insns[id]);
        if (callee) REA__PUSH(cfg->arena, *callees, callee);
    }
    callees->count = rea__sort_unique(cfg->arena, callees->items, callees->count);
}

/* Whether the code that uses yytranslate calls `function`, by itself or through one wrapper. */
static bool rea__parser_calls(rea__lone_image *lone, const rea__parser *parser, uint64_t function) {
    rea__referrers referrers = {lone, parser->translate.address, NULL, 0, 0};
    rea__addresses callees = {NULL, 0, 0}, further = {NULL, 0, 0};
    while (rea__next_referrer(&referrers)) rea__list_callees(lone, referrers.cfg, &callees);
    if (rea__is_among(&callees, function)) return true;
    for (size_t i = 0; i < REA__MIN(callees.count, REA__MAX_WRAPPERS); i++) {
        const rea__cfg *cfg = rea__build_cfg(lone->builder, 0, callees.items[i], REA__WITH_HEIGHTS);
        further.count = 0;
        rea__list_callees(lone, cfg, &further);
        rea__cfg_free(cfg);
        if (rea__is_among(&further, function)) return true;
    }
    return false;
}

/* Appends the parsers of an image, and returns the new count. */
static size_t rea__find_parsers(rea__job *job, const rea_lexer *lexer, const rea__image *image,
                                rea__parser *parsers, size_t count) {
    static const char accept[] = "$accept";
    size_t first = count, strings = 0;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (segment->size < sizeof accept || !rea__may_hold_tables(image, segment)) continue;
        const uint8_t *end = segment->bytes + segment->size - sizeof accept + 1;
        for (const uint8_t *at = segment->bytes;
             (at = (const uint8_t *)memchr(at, '$', (size_t)(end - at))); at++)
            if (!memcmp(at, accept, sizeof accept) && strings++ < REA__MAX_PARSERS)
                count = rea__find_parsers_at(
                    image, segment->start + (uint64_t)(at - segment->bytes), parsers, count);
    }
    rea__pair_translates(job, lexer, parsers + first, count - first);
    return count;
}

static bool rea__imports_name(const rea__image *image, const char *name) {
    for (size_t i = 0; i < image->imports.count; i++)
        if (strcmp(image->imports.items[i].name, name) == 0) return true;
    return false;
}

void rea__name_tokens(rea__job *job, const rea_lexer *lexer, rea__lone_image *lone,
                      const rea_actions *actions) {
    const rea__image *image = rea__scanner_of(lexer)->image;
    rea__parser *parsers = REA__NEW(&job->scratch, rea__parser, REA__MAX_PARSERS);
    if (!rea__fit_parser(lexer, actions, parsers).tokens) return;
    size_t count = rea__find_parsers(job, lexer, image, parsers, 0);
    const rea__symbol *name =
        image->is_object ? rea__symbol_starting_at(image, actions->function) : NULL;
    const rea_program *program = rea__scanner_of(lexer)->program;
    for (size_t i = 0; name && i < program->images.count; i++) {
        const rea__image *other = program->images.items[i];
        if (other != image && other->is_object && rea__imports_name(other, name->name))
            count = rea__find_parsers(job, lexer, other, parsers, count);
    }

    const rea__parser *best = NULL;
    size_t most_echoed = 1;
    for (size_t i = 0; i < count; i++) {
        rea__parser_fit fit = rea__fit_parser(lexer, actions, &parsers[i]);
        if (fit.named * 4 < fit.tokens * 3) parsers[i].names = 0;
        if (!parsers[i].names || fit.echoed * 3 < fit.keywords || fit.echoed <= most_echoed)
            continue;
        best = &parsers[i];
        most_echoed = fit.echoed;
    }
    for (size_t i = 0; !best && i < count; i++)
        if (parsers[i].names &&
            (parsers[i].image != image || rea__parser_calls(lone, &parsers[i], actions->function)))
            best = &parsers[i];
    for (uint32_t rule = 1; best && rule <= lexer->rule_count; rule++)
        for (size_t i = 0; i < actions->rules[rule].token_count; i++) {
            rea_token *token = (rea_token *)&actions->rules[rule].tokens[i];
            token->name = rea__token_name(best, token->value);
        }
}
