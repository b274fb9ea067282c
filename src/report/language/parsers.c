/* Parsers as a table for people, as JSON, and as a dictionary or a grammar for fuzzers. */
#include "report/language/parsers.h"

#define REA__SHOWN_TEXTS 6
#define REA__LHS_COLUMN 24

typedef struct rea__parser_report {
    rea_parser *parsers;
    size_t count;
    rea_format format;
} rea__parser_report;

static const char *const rea__associativity_names[] = {"precedence", "left", "right", "nonassoc"};

static void rea__put_rule_row(rea__writer *out, const rea__recovered_parser *own, uint32_t number,
                              size_t width) {
    const rea_grammar *grammar = own->grammar;
    const rea_grammar_rule *rule = &grammar->rules[number];
    bool is_next = number && rule[-1].lhs == rule->lhs;
    rea__put_number_column(out, number, 5);
    if (own->actions[number])
        rea__put_hex_column(out, rea__shown_address(own->image, own->actions[number]), 12);
    else
        rea__put(out, "            ");
    rea__put(out, "  ");
    rea__put_padded(out, is_next ? "" : grammar->symbols[rule->lhs].name, width);
    rea__put_char(out, is_next ? '|' : ':');
    for (uint32_t i = 0; rule->rhs && i < rule->length; i++) {
        rea__put_char(out, ' ');
        rea__put(out, grammar->symbols[rule->rhs[i]].name);
    }
    if (!rule->rhs) rea__put_counted(out, " (never reduced; ", rule->length, " symbol");
    if (!rule->rhs || !rule->length)
        rea__put(out, !rule->rhs ? ")"
                      : grammar->symbols[rule->lhs].kind == REA_GRAMMAR_MIDRULE
                          ? " (mid-rule action)"
                          : " %empty");
    uint32_t level = own->declarations->precedence.rule_levels[number];
    uint32_t token = rule->rhs ? rea__last_token(&own->lr, rule->rhs, rule->length) : REA_NONE;
    if (level &&
        (token == REA_NONE || own->declarations->precedence.token_levels[token] != level)) {
        rea__put(out, "  %prec ");
        rea__put_number(out, level);
    }
    rea__put_char(out, '\n');
}

static void rea__put_parser_table(rea__writer *out, const rea_parser *parser) {
    const rea__recovered_parser *own = rea__recovered(parser);
    const rea_grammar *grammar = own->grammar;
    const rea_precedence *precedence = &own->declarations->precedence;
    rea__put(out, "parser ");
    rea__put_number(out, parser->number);
    rea__put(out, " at ");
    rea__put_hex(out, rea__shown_address(own->image, parser->address));
    rea__put(out, " in ");
    rea__put_visible(out, parser->module_name);
    rea__put(out, ": ");
    rea__put(out, parser->generator);
    rea__put_counted(out, parser->is_glr ? " GLR, " : ", ", parser->rule_count - 1, " rule");
    rea__put_counted(out, ", ", parser->token_count, " token");
    rea__put_counted(out, ", ", parser->state_count, " state");
    if (grammar->lexer)
        rea__put(out, rea__format(&out->job->scratch, ", fed by scanner %u",
                                  (unsigned)grammar->lexer->number));
    size_t width = 0;
    for (uint32_t symbol = parser->token_count; symbol < own->lr.symbol_count; symbol++)
        if (strlen(grammar->symbols[symbol].name) <= REA__LHS_COLUMN)
            width = REA__MAX(width, strlen(grammar->symbols[symbol].name));
    rea__put(out, "\n rule      action\n");
    for (uint32_t rule = 0; rule < parser->rule_count; rule++)
        rea__put_rule_row(out, own, rule, width);

    if (precedence->level_count) rea__put(out, "\nlevel  precedence, the loosest first\n");
    for (size_t level = 1; level <= precedence->level_count; level++) {
        rea__put_number_column(out, level, 5);
        rea__put(out, "  %");
        rea__put(out, rea__associativity_names[precedence->associativities[level]]);
        for (uint32_t token = 0; token < parser->token_count; token++)
            if (precedence->token_levels[token] == level)
                rea__put(out, rea__format(&out->job->scratch, " %s", grammar->symbols[token].name));
        rea__put_char(out, '\n');
    }
    bool has_heading = false;
    for (const rea_grammar_symbol *token = grammar->symbols;
         token < grammar->symbols + parser->token_count; token++) {
        if (!token->text_count || (token->text_count == 1 && strchr("\"'", *token->name) &&
                                   strlen(token->name) <= token->texts->size + 4))
            continue;
        if (!has_heading) rea__put(out, "\nvalue  token and texts\n");
        has_heading = true;
        rea__put_number_column(out, (uint64_t)token->value, 5);
        rea__put(out, "  ");
        rea__put_padded(out, token->name, REA__LHS_COLUMN);
        for (size_t i = 0; i < REA__MIN(token->text_count, REA__SHOWN_TEXTS); i++) {
            rea__put(out, i ? " \"" : "\"");
            rea__put_c_text(out, token->texts[i], false);
            rea__put_char(out, '"');
        }
        rea__put(out, token->text_count > REA__SHOWN_TEXTS ? " ...\n" : "\n");
    }
}

static void rea__put_json_names(rea__writer *out, const char *key, const rea_grammar *grammar,
                                const uint32_t *symbols, size_t count) {
    rea__put_json_key(out, key);
    rea__put(out, symbols ? "[" : "null");
    for (size_t i = 0; symbols && i < count; i++) {
        if (i) rea__put_char(out, ',');
        rea__put_json_text(out, grammar->symbols[symbols[i]].name);
    }
    if (symbols) rea__put_char(out, ']');
}

/* 0 is null. */
static void rea__put_json_count(rea__writer *out, const char *key, uint64_t number) {
    rea__put_json_key(out, key);
    number ? rea__put_number(out, number) : rea__put(out, "null");
}

static void rea__put_json_symbol(rea__writer *out, const rea__recovered_parser *own,
                                 uint32_t number) {
    static const char *const kinds[] = {"token", "nonterminal", "midrule", "choice"};
    const rea_grammar_symbol *symbol = &own->grammar->symbols[number];
    const rea_precedence *precedence = &own->declarations->precedence;
    rea__put(out, number ? ",{\"name\":" : "{\"name\":");
    rea__put_json_text(out, symbol->name);
    rea__put_json_key(out, "kind");
    rea__put_json_text(out, kinds[symbol->kind]);
    if (symbol->member_count)
        rea__put_json_names(out, "members", own->grammar, symbol->members, symbol->member_count);
    if (symbol->kind == REA_GRAMMAR_TOKEN) {
        uint32_t level = precedence->token_levels[number];
        rea__put_json_key(out, "value");
        symbol->value < 0 ? rea__put(out, "null") : rea__put_signed(out, symbol->value);
        rea__put_json_texts(out, "texts", symbol->texts, symbol->text_count);
        rea__put_json_count(out, "precedence", level);
        rea__put_json_key(out, "associativity");
        rea__put_json_text(out, precedence->associativities[level]
                                    ? rea__associativity_names[precedence->associativities[level]]
                                    : NULL);
        rea__put_json_key(out, "fallback");
        rea__put_json_text(out,
                           symbol->fallback ? own->grammar->symbols[symbol->fallback].name : NULL);
    }
    rea__put_char(out, '}');
}

static void rea__put_parser_json(rea__writer *out, const rea_parser *parser) {
    const rea__recovered_parser *own = rea__recovered(parser);
    const rea_grammar *grammar = own->grammar;
    rea__put(out, "{\"parser\":");
    rea__put_number(out, parser->number);
    rea__put_json_key(out, "module");
    rea__put_json_text(out, parser->module_name);
    rea__put_json_key(out, "address");
    rea__put_json_address(out, rea__shown_address(own->image, parser->address));
    rea__put_json_key(out, "generator");
    rea__put_json_text(out, parser->generator);
    rea__put_json_count(out, "states", parser->state_count);
    rea__put_json_count(out, "tokens", parser->token_count);
    rea__put_json_count(out, "scanner", grammar->lexer ? grammar->lexer->number : 0);
    rea__put_json_flag(out, "glr", parser->is_glr);
    rea__put_json_flag(out, "exact", own->declarations->precedence.is_exact);
    rea__put(out, ",\"rules\":[");
    for (uint32_t number = 0; number < parser->rule_count; number++) {
        const rea_grammar_rule *rule = &grammar->rules[number];
        bool has_error = false;
        for (uint32_t i = 0; rule->rhs && i < rule->length; i++)
            has_error |= rule->rhs[i] == REA__ERROR_TOKEN;
        rea__put(out, number ? ",{\"rule\":" : "{\"rule\":");
        rea__put_number(out, number);
        rea__put_json_key(out, "lhs");
        rea__put_json_text(out, grammar->symbols[rule->lhs].name);
        rea__put_json_names(out, "rhs", grammar, rule->rhs, rule->length);
        rea__put_json_key(out, "action");
        own->actions[number]
            ? rea__put_json_address(out, rea__shown_address(own->image, own->actions[number]))
            : rea__put(out, "null");
        rea__put_json_key(out, "length");
        rea__put_number(out, rule->length);
        rea__put_json_count(out, "precedence", own->declarations->precedence.rule_levels[number]);
        rea__put_json_flag(out, "midrule", grammar->symbols[rule->lhs].kind == REA_GRAMMAR_MIDRULE);
        rea__put_json_flag(out, "error", has_error);
        rea__put_char(out, '}');
    }
    rea__put(out, "],\"symbols\":[");
    for (uint32_t number = 0; number < grammar->symbol_count; number++)
        rea__put_json_symbol(out, own, number);
    rea__put(out, "]}");
}

/* The texts of a token, each with the blank that ends it. Without a scanner its name may have to
 * do. */
static void rea__put_mutator_token(rea__writer *out, const rea__recovered_parser *own,
                                   uint32_t token) {
    const rea_grammar_symbol *symbol = &own->grammar->symbols[token];
    rea_bytes name = {symbol->name, strlen(symbol->name)};
    for (size_t i = 0; i < REA__MAX(symbol->text_count, 1); i++) {
        rea_bytes text = symbol->text_count ? symbol->texts[i] : name;
        char *spaced = rea__copy_text(&out->job->scratch, text.bytes, text.size + 1);
        spaced[text.size] = ' ';
        rea_bytes longer = {spaced, text.size + 1};
        rea__scan_context context = {0, false};
        if (rea__scans_as(own->grammar->lexer, own->vocabulary, &context, longer, token))
            text = longer;
        rea__put(out, i ? ", [\"" : "[\"");
        rea__put_escaped(out, REA__FOR_JSON_BYTES, text.bytes, text.size);
        rea__put(out, "\"]");
    }
}

/* Grammar-Mutator makes each name a C identifier. Rules that no text can use are left out. */
static void rea__put_mutator_grammar(rea__writer *out, const rea_parser *parser) {
    const rea__recovered_parser *own = rea__recovered(parser);
    const rea__derivations *derivations = own->derivations;
    const rea_grammar *grammar = own->grammar;
    rea__arena *arena = &out->job->scratch;
    uint64_t limit = derivations->costs[parser->token_count] < REA__UNSPELLED_COST
                         ? REA__UNSPELLED_COST
                         : REA__ENDLESS_COST;
    const char **keys = REA__NEW(arena, const char *, grammar->symbol_count);
    rea__names taken;
    rea__ids order = {NULL, 0, 0};
    REA__ZERO(taken);
    keys[parser->token_count] = rea__unique_name(arena, &taken, "start");
    REA__PUSH(arena, order, parser->token_count);
    for (size_t i = 0; i < order.count; i++) {
        uint32_t number = order.items[i];
        const rea_grammar_symbol *symbol = &grammar->symbols[number];
        const uint32_t *rules = derivations->rules.items + derivations->rules.first[number];
        size_t count = symbol->member_count + derivations->rules.first[number + 1] -
                       derivations->rules.first[number],
               written = 0;
        rea__put(out, rea__format(arena, "%s\n  \"<%s>\": [", i ? "," : "{", keys[number]));
        if (number < parser->token_count) rea__put_mutator_token(out, own, number);
        for (size_t j = 0; j < count; j++) {
            const uint32_t *rhs =
                symbol->member_count ? &symbol->members[j] : grammar->rules[rules[j]].rhs;
            if ((symbol->member_count ? derivations->costs[*rhs]
                                      : derivations->rule_costs[rules[j]]) >= limit)
                continue;
            rea__put(out, written++ ? ", [" : "[");
            for (uint32_t k = 0, parts = 0;
                 k < (symbol->member_count ? 1 : grammar->rules[rules[j]].length); k++) {
                const char *name = grammar->symbols[rhs[k]].name;
                if (rhs[k] == REA__END_TOKEN ||
                    grammar->symbols[rhs[k]].kind == REA_GRAMMAR_MIDRULE)
                    continue;
                if (!keys[rhs[k]]) {
                    const char *word = rea__word_of(arena, name, strlen(name), false);
                    keys[rhs[k]] = rea__unique_name(
                        arena, &taken,
                        rea__is_identifier(word) ? word
                                                 : rea__format(arena, "t%u", (unsigned)rhs[k]));
                    REA__PUSH(arena, order, rhs[k]);
                }
                rea__put(out, rea__format(arena, "%s\"<%s>\"", parts++ ? ", " : "", keys[rhs[k]]));
            }
            rea__put_char(out, ']');
        }
        rea__put_char(out, ']');
    }
    rea__put(out, "\n}\n");
}

static void rea__report_parsers(rea__writer *out, const void *context) {
    const rea__parser_report *report = (const rea__parser_report *)context;
    rea_format format = report->format;
    if (format == REA_FORMAT_DOT || format == REA_FORMAT_FLEX || format > REA_FORMAT_MUTATOR)
        rea__fail(out->job, REA_ERROR_ARGUMENT, "parsers have no such format");
    if (format >= REA_FORMAT_BISON && report->count != 1)
        rea__fail(out->job, REA_ERROR_ARGUMENT, "this format holds one grammar, not %zu",
                  report->count);
    rea__names written;
    REA__ZERO(written);
    if (format == REA_FORMAT_JSON) rea__put(out, "{\"parsers\":[");
    for (size_t i = 0; i < report->count; i++) {
        const rea_parser *parser = &report->parsers[i];
        if (i && format != REA_FORMAT_DICTIONARY)
            rea__put_char(out, format == REA_FORMAT_JSON ? ',' : '\n');
        if (format == REA_FORMAT_TABLE) rea__put_parser_table(out, parser);
        if (format == REA_FORMAT_JSON) rea__put_parser_json(out, parser);
        if (format == REA_FORMAT_BISON) rea__put_bison_source(out, parser);
        if (format == REA_FORMAT_MUTATOR) rea__put_mutator_grammar(out, parser);
        const rea_grammar_symbol *symbols = rea__recovered(parser)->grammar->symbols;
        for (uint32_t token = 0; format == REA_FORMAT_DICTIONARY && token < parser->token_count;
             token++)
            for (size_t j = 0; j < symbols[token].text_count; j++)
                if (!j || rea__is_printable(symbols[token].texts[j]))
                    rea__put_dictionary_entry(out, &written, "token",
                                              (uint32_t)symbols[token].value,
                                              symbols[token].texts[j]);
    }
    if (format == REA_FORMAT_JSON) rea__put(out, "]}\n");
}

bool rea_write_parsers(rea_parser *parsers, size_t count, rea_format format,
                       const rea_output *output, rea_error *error) {
    bool is_for_fuzzer = format == REA_FORMAT_DICTIONARY || format == REA_FORMAT_MUTATOR;
    for (size_t i = 0; i < count; i++)
        if (is_for_fuzzer ? !rea__parser_derivations(&parsers[i], error)
                          : !rea_parser_grammar(&parsers[i], error) ||
                                !rea_parser_actions(&parsers[i], error) ||
                                !rea_parser_precedence(&parsers[i], error))
            return false;
    rea__parser_report report = {parsers, count, format};
    return rea__write(count ? &rea__recovered(parsers)->program->options : NULL, output,
                      rea__report_parsers, &report, error);
}
