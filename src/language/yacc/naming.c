/* Names for a grammar's symbols: the file's own, or ones made from a token's text and from the
 * shape of a nonterminal's rules. */
#include "language/yacc/parser.h"

#define REA__MAX_MADE_NAME 40

typedef struct rea__namer {
    rea__arena *arena;
    const rea__lr *lr;
    rea_grammar_symbol *symbols;
    rea__lists rules; /* by symbol */
    rea__names taken;
} rea__namer;

const char *rea__unique_name(rea__arena *arena, rea__names *names, const char *name) {
    const char *own = name;
    /* The first numbers are likely to be taken when many names are. */
    for (size_t number = 2; rea__names_find(names, own, strlen(own)) != REA_NONE;
         number += number < 64 ? 1 : names->count)
        own = rea__format(arena, "%s_%zu", name, number);
    rea__names_add(arena, names, own, strlen(own));
    return own;
}

char *rea__word_of(rea__arena *arena, const char *text, size_t size, bool is_capital) {
    char *word = REA__NEW(arena, char, size + 1), *end = word;
    for (size_t i = 0; i < size && end - word < REA__MAX_MADE_NAME; i++) {
        char byte = text[i];
        if (!rea__is_alphanumeric((uint8_t)byte)) continue;
        if (end > word && !rea__is_alphanumeric((uint8_t)text[i - 1])) *end++ = '_';
        *end++ =
            !rea__is_letter((uint8_t)byte) ? byte : (char)(is_capital ? byte & ~32 : byte | 32);
    }
    return word;
}

/* As C spells it. */
static const char *rea__quoted(rea__arena *arena, rea_bytes text, char quote) {
    char *quoted = REA__NEW(arena, char, 4 * text.size + 3), *end = quoted;
    *end++ = quote;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        bool is_plain = byte >= ' ' && byte <= '~';
        if (!is_plain || byte == '\\' || byte == (uint8_t)quote) *end++ = '\\';
        if (is_plain || (byte >= '\t' && byte <= '\r'))
            *end++ = is_plain ? (char)byte : "tnvfr"[byte - '\t'];
        else
            for (int shift = 6; shift >= 0; shift -= 3) *end++ = (char)('0' + (byte >> shift & 7));
    }
    *end = quote;
    return quoted;
}

/* Newer lists have no quotes around a token's description. */
static const char *rea__stored_name(const rea__namer *namer, uint32_t symbol) {
    const char *name = namer->lr->names ? namer->lr->names[symbol] : NULL;
    if (!name || !*name) return NULL;
    bool is_printable = true, is_word = true;
    for (const char *at = name; *at; at++) {
        is_printable &= *at >= ' ' && *at <= '~';
        is_word &=
            rea__is_alphanumeric((uint8_t)*at) || (strchr("_.-$@", *at) && (at[1] || at > name));
    }
    rea_bytes text = {name, strlen(name)};
    bool is_quoted =
        (*name == '"' || *name == '\'') && text.size > 2 && name[text.size - 1] == *name;
    return is_printable && (is_quoted || (is_word && (symbol >= namer->lr->token_count ||
                                                      rea__is_identifier(name))))
               ? name
               : rea__quoted(namer->arena, text, '"');
}

static const char *rea__made_token_name(const rea__namer *namer, uint32_t token, bool is_spelled) {
    const rea_grammar_symbol *symbol = &namer->symbols[token];
    char character = (char)symbol->value;
    rea_bytes text = {&character, 1};
    if (symbol->value < 256 && !rea__has_small_tokens(namer->lr))
        return rea__quoted(namer->arena, text, '\'');
    if (!symbol->text_count) return rea__format(namer->arena, "T%d", (int)symbol->value);
    text = symbol->texts[0];
    if (is_spelled && symbol->text_count == 1) return rea__quoted(namer->arena, text, '"');
    const char *word = rea__word_of(namer->arena, text.bytes, text.size, true);
    if (!is_spelled) {
        bool is_number = (unsigned)*word - '0' < 10,
             is_string = strchr("\"'", *text.bytes) && text.size > 1;
        /* The shortest of all names has a letter or two. A longer word is a keyword. */
        bool is_name = *word && strlen(word) <= 2;
        word = is_string ? "STRING" : is_number ? "NUMBER" : is_name ? "NAME" : word;
    }
    return rea__format(namer->arena, "T%d%s%s", (int)symbol->value, *word ? "_" : "", word);
}

/* bison and byacc put the empty rule of a mid-rule action just before the rule that holds it, and
 * number its nonterminal after that rule's. */
static void rea__mark_midrules(const rea__namer *namer) {
    const rea__lr *lr = namer->lr;
    uint32_t *uses =
        REA__NEW(&namer->arena->job->scratch, uint32_t, lr->symbol_count + lr->class_count);
    for (uint32_t rule = 0; rule < lr->rule_count; rule++)
        for (uint32_t i = 0; !lr->is_lost[rule] && i < lr->lengths[rule]; i++)
            uses[rea__rhs_of(lr, rule)[i]]++;
    for (uint32_t rule = 2; rule < lr->rule_count && lr->generator != REA__LEMON; rule++)
        for (uint32_t i = lr->lengths[rule], before = rule - 1;
             i-- && before && !lr->is_lost[rule];) {
            uint32_t symbol = rea__rhs_of(lr, rule)[i];
            const char *name = lr->names ? lr->names[symbol] : NULL;
            if (symbol != lr->lhs[before] || lr->lengths[before] || lr->is_lost[before] ||
                uses[symbol] != 1 ||
                namer->rules.first[symbol + 1] - namer->rules.first[symbol] != 1 ||
                (name ? !strchr("$@", *name) : symbol < lr->lhs[rule]))
                continue;
            namer->symbols[symbol].kind = REA_GRAMMAR_MIDRULE;
            before--;
        }
}

/* The first symbol of a rule, other than `other`, with a name that has a word. */
static const char *rea__word_in_rule(const rea__namer *namer, uint32_t rule, uint32_t other) {
    const rea__lr *lr = namer->lr;
    for (uint32_t i = 0; i < lr->lengths[rule]; i++) {
        uint32_t symbol = rea__rhs_of(lr, rule)[i];
        const rea_grammar_symbol *own = &namer->symbols[symbol];
        if (symbol == other || own->kind == REA_GRAMMAR_MIDRULE) continue;
        if (!own->name) return NULL;
        const char *word = rea__word_of(namer->arena, own->name, strlen(own->name), false);
        if (rea__is_letter((uint8_t)*word) && *own->name != '\'') return word;
    }
    return "";
}

/* opt_X for `| X`, and X_list for a recursion that adds an X. Returns "" when the rules suggest no
 * name, and NULL while a name that it needs is missing. */
static const char *rea__suggested_name(const rea__namer *namer, uint32_t symbol) {
    const rea__lr *lr = namer->lr;
    uint32_t empty = 0, recursive = 0, others = 0, repeat = 0, other = 0;
    REA__EACH_IN(rule, namer->rules, symbol) {
        if (lr->is_lost[*rule]) continue;
        const uint32_t *rhs = rea__rhs_of(lr, *rule);
        uint32_t length = lr->lengths[*rule],
                 ends =
                     length > 1 ? (uint32_t)((rhs[0] == symbol) + (rhs[length - 1] == symbol)) : 0;
        if (ends == 2) return "";
        empty += !length;
        if (length && rhs[length - 1] != REA__ERROR_TOKEN && (ends ? !recursive++ : !others++))
            *(ends ? &repeat : &other) = *rule;
    }
    bool is_list = recursive && recursive <= 2 && empty + others && others <= recursive;
    if (!is_list && (recursive || others != 1)) return "";
    const char *word = rea__word_in_rule(namer, is_list ? repeat : other, symbol);
    if (!word || !*word) return word;
    if (!is_list && !empty) {
        uint32_t first = *rea__rhs_of(lr, other);
        return first < lr->token_count && *namer->symbols[first].name == '"'
                   ? rea__format(namer->arena, "%s_clause", word)
                   : "";
    }
    return rea__format(namer->arena, "%s%s%s", empty ? "opt_" : "", word, is_list ? "_list" : "");
}

static void rea__give_name(rea__namer *namer, uint32_t symbol, const char *name) {
    namer->symbols[symbol].name = rea__unique_name(namer->arena, &namer->taken, name);
}

static void rea__name_nonterminals(rea__namer *namer) {
    const rea__lr *lr = namer->lr;
    uint32_t start = *rea__rhs_of(lr, 0), midrules = 0;
    if (!namer->symbols[start].name) rea__give_name(namer, start, "start");
    /* Names build on each other. In the last round, what still waits gets a number. */
    for (int round = 0; round <= 4; round++)
        for (uint32_t symbol = lr->token_count; symbol < lr->symbol_count; symbol++) {
            if (namer->symbols[symbol].name) continue;
            const char *name = namer->symbols[symbol].kind == REA_GRAMMAR_MIDRULE
                                   ? rea__format(namer->arena, "$@%u", (unsigned)++midrules)
                                   : rea__suggested_name(namer, symbol);
            if (name ? !*name : round == 4)
                name = rea__format(namer->arena, "n%u", (unsigned)(symbol - lr->token_count));
            if (name) rea__give_name(namer, symbol, name);
        }
}

void rea__name_symbols(rea__job *job, const rea__lr *lr, const rea_grammar *grammar,
                       const rea__vocabulary *vocabulary) {
    static const char *const first_names[] = {"$end", "error", "$undefined"};
    rea__namer namer;
    REA__ZERO(namer);
    namer.arena = &job->scratch;
    namer.lr = lr;
    namer.symbols = (rea_grammar_symbol *)grammar->symbols;
    namer.rules = rea__rules_by_symbol(namer.arena, lr);
    rea__mark_midrules(&namer);
    for (uint32_t symbol = 0; symbol < REA__FIRST_TOKEN; symbol++)
        rea__give_name(&namer, symbol, first_names[symbol]);
    rea__give_name(&namer, lr->token_count, "$accept");
    for (uint32_t symbol = REA__FIRST_TOKEN; symbol < lr->symbol_count; symbol++) {
        const char *name = symbol == lr->token_count ? NULL : rea__stored_name(&namer, symbol);
        if (name) rea__give_name(&namer, symbol, name);
    }
    bool *is_spelled = REA__COPY(namer.arena, bool, vocabulary->is_spelled, lr->token_count);
    for (size_t i = 0; i < vocabulary->keywords.count; i++)
        is_spelled[vocabulary->keywords.items[i].token] = true;
    for (uint32_t token = REA__FIRST_TOKEN; token < lr->token_count; token++)
        if (!namer.symbols[token].name)
            rea__give_name(&namer, token, rea__made_token_name(&namer, token, is_spelled[token]));
    for (uint32_t symbol = lr->symbol_count; symbol < grammar->symbol_count; symbol++) {
        const rea_grammar_symbol *choice = &namer.symbols[symbol];
        const char *name = namer.symbols[choice->members[0]].name;
        for (size_t i = 1; i < REA__MIN(choice->member_count, 16); i++)
            name = rea__format(namer.arena, "%s|%s", name, namer.symbols[choice->members[i]].name);
        rea__give_name(&namer, symbol,
                       choice->member_count > 16 ? rea__format(namer.arena, "%s|...", name) : name);
    }
    rea__name_nonterminals(&namer);
    for (size_t i = 0; i < grammar->symbol_count; i++)
        namer.symbols[i].name =
            rea__copy_text(&job->keep, namer.symbols[i].name, strlen(namer.symbols[i].name));
}
