/* A parser as a .y file with no actions. Its tokens keep their values, so it links with the .l file
 * of its scanner. Text from the binary appears only as identifiers and as harmless strings. */
#include "report/language/parsers.h"

typedef struct rea__bison_writer {
    rea__writer *out;
    const rea__recovered_parser *own;
    const rea_precedence *precedence;
    const char **identifiers; /* by symbol; NULL for a character */
    const char **spellings;   /* by symbol: how a rule names it */
    const char **markers;     /* by level: what %prec names */
    rea__names taken;
} rea__bison_writer;

/* bison copies a token's string into C's comments and strings. */
static bool rea__is_safe_string(const char *name) {
    size_t size = strlen(name);
    return size > 2 && *name == '"' && strchr(name + 1, '"') == name + size - 1 &&
           !strchr(name, '\\') && !strstr(name, "*/") && !strstr(name, "/*") && !strstr(name, "??");
}

static const char *rea__character_literal(rea__arena *arena, int32_t value) {
    if (value == '\n' || value == '\t') return value == '\n' ? "'\\n'" : "'\\t'";
    if (value < ' ' || value > '~') return rea__format(arena, "'\\%03o'", (unsigned)value);
    return rea__format(arena, value == '\'' || value == '\\' ? "'\\%c'" : "'%c'", (int)value);
}

static void rea__choose_spellings(rea__bison_writer *writer) {
    static const char *const reserved[] = {"error",   "YYEOF",   "YYerror",
                                           "YYUNDEF", "YYEMPTY", "YYACCEPT"};
    rea__arena *arena = &writer->out->job->scratch;
    const rea__lr *lr = &writer->own->lr;
    const rea_grammar_symbol *symbols = writer->own->grammar->symbols;
    writer->identifiers = REA__NEW(arena, const char *, lr->symbol_count);
    writer->spellings = REA__NEW(arena, const char *, lr->symbol_count);
    for (size_t i = 0; i < REA__COUNT(reserved); i++)
        rea__unique_name(arena, &writer->taken, reserved[i]);
    for (int is_made = 0; is_made < 2; is_made++)
        for (uint32_t symbol = REA__FIRST_TOKEN; symbol < lr->symbol_count; symbol++) {
            const char *name = symbols[symbol].name;
            bool is_token = symbol < lr->token_count;
            if (is_made == rea__is_identifier(name)) continue;
            if (is_token && *name == '\'' && symbols[symbol].value < 256 &&
                !rea__has_small_tokens(lr)) {
                writer->spellings[symbol] = rea__character_literal(arena, symbols[symbol].value);
                continue;
            }
            const char *word = is_made ? rea__word_of(arena, name, strlen(name), is_token) : name;
            if (!rea__is_identifier(word))
                word = rea__format(arena, "%c%d", is_token ? 'T' : 'n',
                                   is_token ? (int)symbols[symbol].value
                                            : (int)(symbol - lr->token_count));
            writer->identifiers[symbol] = rea__unique_name(arena, &writer->taken, word);
            writer->spellings[symbol] =
                is_token && rea__is_safe_string(name) ? name : writer->identifiers[symbol];
        }
    writer->spellings[REA__END_TOKEN] = rea__unique_name(arena, &writer->taken, "END_OF_INPUT");
    writer->spellings[REA__ERROR_TOKEN] = "error";
    writer->spellings[REA__UNDEFINED_TOKEN] = rea__unique_name(arena, &writer->taken, "NEVER_READ");
}

static void rea__put_declaration(rea__writer *out, const char *keyword, const char *text) {
    if (text) rea__put(out, rea__format(&out->job->scratch, "%s %s\n", keyword, text));
}

static uint32_t rea__default_level(const rea__bison_writer *writer,
                                   const rea__production *production) {
    uint32_t token = rea__last_token(&writer->own->lr, production->rhs, production->length);
    return token == REA_NONE ? 0 : writer->precedence->token_levels[token];
}

/* Only where GLR keeps a conflict does it matter that a rule has no precedence. */
static const char *rea__precedence_marker(rea__bison_writer *writer,
                                          const rea__production *production) {
    uint32_t level = writer->precedence->rule_levels[production->rule];
    if (level == rea__default_level(writer, production) || (!level && !writer->own->lr.is_glr))
        return NULL;
    return writer->markers[level];
}

static void rea__put_token_declarations(rea__bison_writer *writer) {
    rea__writer *out = writer->out;
    rea__arena *arena = &out->job->scratch;
    const rea__lr *lr = &writer->own->lr;
    const rea__productions *productions = &writer->own->declarations->productions;
    bool is_used[REA__FIRST_TOKEN] = {false};
    for (size_t i = 1; i < productions->count; i++)
        for (uint32_t j = 0; j < productions->items[i].length; j++)
            if (productions->items[i].rhs[j] < REA__FIRST_TOKEN)
                is_used[productions->items[i].rhs[j]] = true;
    if (is_used[REA__END_TOKEN] || writer->precedence->token_levels[REA__END_TOKEN])
        rea__put(out, rea__format(arena, "%%token %s 0\n", writer->spellings[REA__END_TOKEN]));
    for (uint32_t token = REA__FIRST_TOKEN; token < lr->token_count; token++) {
        const char *identifier = writer->identifiers[token], *spelling = writer->spellings[token];
        rea__put(out, "%token ");
        if (identifier)
            rea__put(out, rea__format(arena, "%s %d%s", identifier, (int)lr->values[token],
                                      identifier == spelling ? "" : " "));
        if (identifier != spelling) rea__put(out, spelling);
        if (lr->fallbacks && lr->fallbacks[token] && writer->identifiers[lr->fallbacks[token]])
            rea__put(out, rea__format(arena, " /* lemon falls back on %s */",
                                      writer->identifiers[lr->fallbacks[token]]));
        rea__put_char(out, '\n');
    }
    if (is_used[REA__UNDEFINED_TOKEN])
        rea__put_declaration(out, "%token", writer->spellings[REA__UNDEFINED_TOKEN]);
}

static void rea__put_precedence_declarations(rea__bison_writer *writer) {
    static const char *const keywords[] = {"%precedence", "%left", "%right", "%nonassoc"};
    rea__writer *out = writer->out;
    rea__arena *arena = &out->job->scratch;
    const rea_precedence *precedence = writer->precedence;
    writer->markers = REA__NEW(arena, const char *, precedence->level_count + 1);
    writer->markers[0] = rea__unique_name(arena, &writer->taken, "NO_PRECEDENCE");
    if (writer->own->lr.is_glr && precedence->level_count)
        rea__put_declaration(out, "%token", writer->markers[0]);
    if (precedence->level_count) rea__put_char(out, '\n');
    for (size_t level = 1; level <= precedence->level_count; level++) {
        rea__put(out, keywords[precedence->associativities[level]]);
        for (uint32_t token = 0; token < writer->own->lr.token_count; token++) {
            if (precedence->token_levels[token] != level) continue;
            rea__put_char(out, ' ');
            rea__put(out, writer->spellings[token]);
            if (!writer->markers[level]) writer->markers[level] = writer->spellings[token];
        }
        if (!writer->markers[level]) {
            writer->markers[level] =
                rea__unique_name(arena, &writer->taken, rea__format(arena, "LEVEL_%zu", level));
            rea__put_char(out, ' ');
            rea__put(out, writer->markers[level]);
        }
        rea__put_char(out, '\n');
    }
}

/* An action in a rule cannot have a precedence, so such a one is written as a nonterminal. */
static bool *rea__choose_inline_actions(const rea__bison_writer *writer) {
    const rea__lr *lr = &writer->own->lr;
    const rea_grammar_symbol *symbols = writer->own->grammar->symbols;
    const rea__productions *productions = &writer->own->declarations->productions;
    bool *is_inline = REA__NEW(&writer->out->job->scratch, bool, lr->symbol_count),
         is_allowed = true;
    for (uint32_t rule = lr->rule_count; rule--;) {
        bool is_midrule = symbols[lr->lhs[rule]].kind == REA_GRAMMAR_MIDRULE;
        is_allowed = !is_midrule || (is_allowed && !writer->precedence->rule_levels[rule]);
        is_inline[lr->lhs[rule]] = is_midrule && is_allowed;
    }
    /* The guess for a lost rule may use one a second time. */
    for (const rea__production *own = productions->items; own != REA__END(*productions); own++)
        for (uint32_t i = 0; lr->is_lost[own->rule] && i < own->length; i++)
            if (is_inline[own->rhs[i]]) memset(is_inline, 0, lr->symbol_count);
    return is_inline;
}

static void rea__put_productions(rea__bison_writer *writer) {
    rea__writer *out = writer->out;
    const rea__lr *lr = &writer->own->lr;
    const rea__productions *productions = &writer->own->declarations->productions;
    const bool *is_inline = rea__choose_inline_actions(writer);
    uint32_t lhs = REA_NONE;
    for (const rea__production *own = productions->items + 1; own != REA__END(*productions);
         own++) {
        if (is_inline[own->lhs]) continue;
        if (own->lhs != lhs) {
            rea__put(out, lhs == REA_NONE ? "\n" : "  ;\n\n");
            rea__put(out, writer->spellings[own->lhs]);
            rea__put_char(out, '\n');
        }
        rea__put(out, own->lhs == lhs ? "  |" : "  :");
        lhs = own->lhs;
        for (uint32_t i = 0; i < own->length; i++) {
            rea__put_char(out, ' ');
            rea__put(out, is_inline[own->rhs[i]] ? "{ }" : writer->spellings[own->rhs[i]]);
        }
        if (!own->length || is_inline[own->rhs[own->length - 1]])
            rea__put(out, own->length ? " { }" : " %empty");
        const char *marker = rea__precedence_marker(writer, own);
        if (marker) rea__put(out, rea__format(&out->job->scratch, " %%prec %s", marker));
        rea__put(out, "  /* ");
        rea__put_number(out, own->rule);
        if (lr->is_lost[own->rule]) rea__put(out, ", never reduced, so its right side is a guess");
        if (writer->own->actions[own->rule]) {
            rea__put(out, ", action at ");
            rea__put_hex(out,
                         rea__shown_address(writer->own->image, writer->own->actions[own->rule]));
        }
        rea__put(out, " */\n");
    }
    rea__put(out, "  ;\n");
}

void rea__put_bison_source(rea__writer *out, const rea_parser *parser) {
    rea__bison_writer writer;
    REA__ZERO(writer);
    writer.out = out;
    writer.own = rea__recovered(parser);
    const rea__declarations *declarations = writer.own->declarations;
    writer.precedence = &declarations->precedence;
    rea__choose_spellings(&writer);
    rea__put(out, "/* The parser at ");
    rea__put_hex(out, rea__shown_address(writer.own->image, parser->address));
    rea__put(out, " in ");
    rea__put_in_comment(out, parser->module_name);
    rea__put(out, ", which ");
    rea__put(out, parser->generator);
    rea__put(out, " built.\n   Recovered by rea. Each rule has its number beside it.\n   ");
    rea__put(out, writer.own->lr.generator == REA__BISON && !writer.own->lr.tables.translate
                      ? "No table of the tokens' values was found, so they are taken to be raw."
                      : "Tokens keep their values.");
    if (!writer.precedence->is_exact)
        rea__put(out, "\n   Not exact: bison will make some action of this another way.");
    rea__put(
        out,
        " */\n%{\n#include <stdio.h>\nint yylex(void);\nvoid yyerror(const char *message);\n%}\n"
        "%define api.token.prefix {TOKEN_}\n");
    if (parser->is_glr) rea__put(out, "%glr-parser\n");
    rea__put_declaration(out, "%define lr.type", declarations->lr_type);
    rea__put_declaration(out, "%define lr.default-reduction", declarations->default_reduction);
    rea__put_char(out, '\n');
    rea__put_token_declarations(&writer);
    rea__put_precedence_declarations(&writer);
    rea__put_declaration(out, "\n%start", writer.spellings[*rea__rhs_of(&writer.own->lr, 0)]);
    rea__put(out, "%%\n");
    rea__put_productions(&writer);
    rea__put(out, "%%\n/* Definitions elsewhere replace these. */\n"
                  "__attribute__((weak)) void yyerror(const char *message) { fprintf(stderr, "
                  "\"%s\\n\", message); }\n"
                  "__attribute__((weak)) int main(void) { return yyparse(); }\n");
}
