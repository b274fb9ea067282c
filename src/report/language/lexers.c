/* Lexers as a table for people, as JSON, and as a dictionary for fuzzers; one rule as DOT. */
#include "report/language/lexers.h"

#include "language/pattern/regex.h"
#include "language/yacc/parser.h"

#include <stdio.h>

#define REA__TOKEN_COLUMN 32
#define REA__MAX_DICTIONARY_TEXTS 256 /* of one rule; a rule with more gives its examples */
#define REA__MAX_ESCAPED_TEXTS 32     /* a rule with more gives only the printable ones */
#define REA__MAX_DICTIONARY_BYTES 64  /* libFuzzer's limit */

typedef struct rea__lexer_report {
    rea_lexer *lexers;
    size_t count;
    rea_format format;
    uint32_t rule;
} rea__lexer_report;

void rea__put_c_text(rea__writer *out, rea_bytes text, bool is_plain) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        char spelled[5] = {'\\', (char)byte, 0};
        if (byte >= '\t' && byte <= '\r' && !is_plain)
            spelled[1] = "tnvfr"[byte - '\t'];
        else if (byte < ' ' || byte > '~')
            snprintf(spelled, sizeof spelled, "\\x%02x", byte);
        rea__put(out, spelled + (spelled[1] == (char)byte && byte != '"' && byte != '\\'));
    }
}

void rea__put_condition(rea__writer *out, uint32_t condition) {
    rea__put(out, condition ? "C" : "INITIAL");
    if (condition) rea__put_number(out, condition);
}

void rea__put_conditions(rea__writer *out, const rea_lexer *lexer, const rea_rule *rule) {
    if (!rule->condition_count || (rule->condition_count == 1 && !rule->conditions[0])) return;
    bool is_all = rule->condition_count == lexer->condition_count;
    for (size_t i = 0; !is_all && i < rule->condition_count; i++) {
        rea__put_char(out, i ? ',' : '<');
        rea__put_condition(out, rule->conditions[i]);
    }
    rea__put(out, is_all ? "<*>" : ">");
}

static const char *rea__summarize_action(rea__arena *arena, const rea_action *action) {
    const char *text = "";
    for (size_t i = 0; i < action->token_count; i++) {
        const rea_token *token = &action->tokens[i];
        if (i == 8) text = rea__format(arena, "%s, ...", text);
        if (i >= 8) continue;
        text = rea__format(arena, "%s, %lld%s%s", text, (long long)token->value,
                           token->name ? " " : "", token->name ? token->name : "");
    }
    if (action->returns_other)
        text = rea__format(arena, "%s, %s", text,
                           action->returns_first_byte ? "yytext[0]" : "computed");
    if (action->can_skip) text = rea__format(arena, "%s, skip", text);
    if (action->can_reject) text = rea__format(arena, "%s, REJECT", text);
    if (!action->is_read) text = rea__format(arena, "%s, unknown", text);
    if (!*text) text = ", fatal";
    if (action->can_more) text = rea__format(arena, "%s, yymore", text);
    if (action->has_value)
        text = rea__format(arena, "%s, yylval=%lld", text, (long long)action->value);
    for (size_t i = 0; i < REA__MIN(action->begin_count, 4); i++) {
        unsigned condition = action->begins[i];
        text = rea__format(arena, condition ? "%s%sC%u" : "%s%sINITIAL", text, i ? "/" : ", BEGIN ",
                           condition);
    }
    if (action->begins_other || action->begin_count > 4)
        text = rea__format(arena, "%s%s...", text, action->begin_count ? "/" : ", BEGIN ");
    return text + 2;
}

void rea__put_counted(rea__writer *out, const char *before, uint64_t count, const char *noun) {
    rea__put(out, before);
    rea__put_number(out, count);
    rea__put(out, noun);
    if (count != 1) rea__put_char(out, 's');
}

void rea__put_padded(rea__writer *out, const char *text, size_t width) {
    rea__put_visible(out, text);
    for (size_t used = strlen(text); used < width; used++) rea__put_char(out, ' ');
    rea__put(out, "  ");
}

static void rea__put_lexer_table(rea__writer *out, const rea_lexer *lexer) {
    const rea__scanner *scanner = rea__scanner_of(lexer);
    rea__put(out, "scanner ");
    rea__put_number(out, lexer->number);
    rea__put(out, " at ");
    rea__put_hex(out, rea__shown_in_lexer(lexer, lexer->address));
    rea__put(out, " in ");
    rea__put_visible(out, lexer->module_name);
    rea__put(out, ": flex ");
    rea__put(out, lexer->form);
    rea__put_counted(out, lexer->alphabet == 128 ? " -7, " : ", ", lexer->rule_count, " rule");
    rea__put_counted(out, ", ", lexer->condition_count, " condition");
    rea__put_counted(out, ", ", lexer->state_count, " state");
    rea__put_char(out, '\n');
    bool has_actions = !scanner->actions->reason;
    if (!has_actions)
        rea__put(out,
                 rea__format(&out->job->scratch, "no actions: %s\n", scanner->actions->reason));

    const char **summaries = REA__NEW(&out->job->scratch, const char *, lexer->rule_count + 1);
    size_t width = strlen("action");
    for (uint32_t rule = 1; has_actions && rule <= lexer->rule_count; rule++) {
        summaries[rule] = rea__summarize_action(&out->job->scratch, &scanner->actions->rules[rule]);
        if (strlen(summaries[rule]) <= REA__TOKEN_COLUMN)
            width = REA__MAX(width, strlen(summaries[rule]));
    }
    rea__put(out, " rule  ");
    if (has_actions) rea__put_padded(out, "action", width);
    rea__put(out, "pattern\n");
    for (uint32_t rule = 1; rule <= lexer->rule_count; rule++) {
        const rea_rule *facts = &scanner->inversion->rules[rule];
        const rea_pattern *pattern = &scanner->patterns[rule];
        rea__put_number_column(out, rule, 5);
        rea__put(out, "  ");
        if (has_actions) rea__put_padded(out, summaries[rule], width);
        rea__put_conditions(out, lexer, facts);
        rea__put(out, pattern->text ? pattern->text
                                    : rea__format(&out->job->scratch, "(%s)", pattern->reason));
        for (size_t i = 0; !pattern->text && i < facts->example_count; i++) {
            rea__put(out, i ? ", \"" : " such as \"");
            rea__put_c_text(out, facts->examples[i], false);
            rea__put_char(out, '"');
        }
        if (rule == lexer->rule_count && rea__is_default_rule(lexer))
            rea__put(out, facts->is_matchable ? "  (default)" : "  (default, never wins)");
        else if (pattern->text && !facts->is_matchable)
            rea__put(out, "  (never wins)");
        rea__put_char(out, '\n');
    }
}

void rea__put_json_key(rea__writer *out, const char *key) {
    rea__put(out, ",\"");
    rea__put(out, key);
    rea__put(out, "\":");
}

void rea__put_json_flag(rea__writer *out, const char *key, bool value) {
    rea__put_json_key(out, key);
    rea__put_bool(out, value);
}

void rea__put_json_texts(rea__writer *out, const char *key, const rea_bytes *texts, size_t count) {
    rea__put_json_key(out, key);
    rea__put_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        rea__put(out, i ? ",\"" : "\"");
        rea__put_escaped(out, REA__FOR_JSON_BYTES, texts[i].bytes, texts[i].size);
        rea__put_char(out, '"');
    }
    rea__put_char(out, ']');
}

static void rea__put_json_numbers(rea__writer *out, const char *key, const uint32_t *numbers,
                                  size_t count) {
    rea__put_json_key(out, key);
    rea__put_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        if (i) rea__put_char(out, ',');
        rea__put_number(out, numbers[i]);
    }
    rea__put_char(out, ']');
}

static void rea__put_json_action(rea__writer *out, const rea_action *action) {
    static const char *const kept[] = {"all", "first", "all_but", "unknown"};
    for (int names = 0; names < 2; names++) {
        rea__put(out, names ? ",\"token_names\":[" : ",\"tokens\":[");
        for (size_t i = 0; i < action->token_count; i++) {
            if (i) rea__put_char(out, ',');
            names ? rea__put_json_text(out, action->tokens[i].name)
                  : rea__put_signed(out, action->tokens[i].value);
        }
        rea__put_char(out, ']');
    }
    rea__put_json_flag(out, "read", action->is_read);
    rea__put_json_flag(out, "returns_other", action->returns_other);
    rea__put_json_flag(out, "returns_first_byte", action->returns_first_byte);
    rea__put_json_flag(out, "skips", action->can_skip);
    rea__put_json_flag(out, "rejects", action->can_reject);
    rea__put_json_flag(out, "more", action->can_more);
    rea__put_json_flag(out, "always_more", action->always_more);
    rea__put_json_flag(out, "calls", action->has_calls);
    rea__put_json_key(out, "value");
    action->has_value ? rea__put_signed(out, action->value) : rea__put(out, "null");
    rea__put_json_numbers(out, "begins", action->begins, action->begin_count);
    rea__put_json_flag(out, "begins_other", action->begins_other);
    rea__put_json_flag(out, "always_begins", action->always_begins);
    rea__put_json_key(out, "kept");
    rea__put_json_text(out, kept[action->kept]);
    rea__put_json_key(out, "kept_bytes");
    rea__put_number(out, action->kept_bytes);
}

static void rea__put_json_rule(rea__writer *out, const rea__scanner *scanner, uint32_t rule) {
    const rea_rule *facts = &scanner->inversion->rules[rule];
    rea__put(out, rule > 1 ? ",{\"rule\":" : "{\"rule\":");
    rea__put_number(out, rule);
    rea__put_json_key(out, "pattern");
    rea__put_json_text(out, scanner->patterns[rule].text);
    rea__put_json_key(out, "pattern_reason");
    rea__put_json_text(out, scanner->patterns[rule].reason);
    rea__put_json_texts(out, "examples", facts->examples, facts->example_count);
    rea__put_json_flag(out, "finite", facts->text_count != REA_INFINITE);
    rea__put_json_key(out, "text_count");
    facts->text_count >> 53 ? rea__put(out, "null") : rea__put_number(out, facts->text_count);
    rea__put_json_flag(out, "matchable", facts->is_matchable);
    rea__put_json_flag(out, "anchored", facts->is_anchored);
    rea__put_json_numbers(out, "conditions", facts->conditions, facts->condition_count);
    uint64_t address = scanner->actions->rules[rule].address;
    rea__put_json_key(out, "action");
    address ? rea__put_json_address(out, rea__shown_address(scanner->image, address))
            : rea__put(out, "null");
    rea__put_json_action(out, &scanner->actions->rules[rule]);
    rea__put_char(out, '}');
}

static void rea__put_lexer_json(rea__writer *out, const rea_lexer *lexer) {
    const rea__scanner *scanner = rea__scanner_of(lexer);
    rea__put(out, "{\"scanner\":");
    rea__put_number(out, lexer->number);
    rea__put_json_key(out, "module");
    rea__put_json_text(out, lexer->module_name);
    rea__put_json_key(out, "address");
    rea__put_json_address(out, rea__shown_in_lexer(lexer, lexer->address));
    rea__put_json_key(out, "form");
    rea__put_json_text(out, lexer->form);
    rea__put_json_key(out, "conditions");
    rea__put_number(out, lexer->condition_count);
    rea__put_json_key(out, "states");
    rea__put_number(out, lexer->state_count);
    rea__put_json_key(out, "alphabet");
    rea__put_number(out, lexer->alphabet);
    rea__put_json_flag(out, "accept_lists", lexer->has_accept_lists);
    rea__put_json_flag(out, "nul_assumed", lexer->is_nul_assumed);
    rea__put_json_key(out, "function");
    scanner->actions->reason
        ? rea__put(out, "null")
        : rea__put_json_address(out, rea__shown_in_lexer(lexer, scanner->actions->function));
    rea__put_json_key(out, "actions_reason");
    rea__put_json_text(out, scanner->actions->reason);
    rea__put(out, ",\"rules\":[");
    for (uint32_t rule = 1; rule <= lexer->rule_count; rule++)
        rea__put_json_rule(out, scanner, rule);
    rea__put(out, "]}");
}

void rea__put_dictionary_entry(rea__writer *out, rea__names *written, const char *kind,
                               uint32_t number, rea_bytes text) {
    rea__arena *scratch = &out->job->scratch;
    /* A fuzzer finds a single odd byte by itself. */
    if (text.size > REA__MAX_DICTIONARY_BYTES || (text.size == 1 && !rea__is_printable(text)) ||
        rea__names_find(written, text.bytes, text.size) != REA_NONE)
        return;
    rea__names_add(scratch, written, rea__copy(scratch, text.bytes, text.size, 1), text.size);
    rea__put(out, number ? rea__format(scratch, "%s_%u=\"", kind, (unsigned)number) : "word=\"");
    rea__put_c_text(out, text, true);
    rea__put(out, "\"\n");
}

/* Whether some state goes on with a large class of bytes, as after the backslash of \\. */
static bool rea__has_wide_edge(const rea__dfa *dfa) {
    for (uint32_t state = 1; state < dfa->state_count; state++) {
        unsigned bytes = 0, unprintable = 0;
        for (unsigned byte = 0; byte < 256; byte++) {
            if (!rea__dfa_step(dfa, state, (uint8_t)byte)) continue;
            bytes++;
            unprintable += byte < ' ' || byte > '~';
        }
        if (bytes > 64 || unprintable >= 16) return true;
    }
    return false;
}

static void rea__put_dictionary(rea__writer *out, const rea_lexer *lexer, rea__names *written) {
    const rea__inversion *inversion = rea__scanner_of(lexer)->inversion;
    rea__arena *arena = rea__temporary_arena(out->job);
    rea__text_lister lister = rea__text_lister_for(&out->job->scratch, lexer);
    for (uint32_t rule = 1; rule <= lexer->rule_count - rea__is_default_rule(lexer); rule++) {
        const rea_rule *facts = &inversion->rules[rule];
        uint64_t count;
        const rea__dfa *dfa = rea__texts_in_small_letters(arena, &lister, rule, &count);
        /* A class of single bytes teaches a fuzzer nothing. */
        bool is_single = facts->example_count && facts->examples[0].size == 1;
        if (count <= (is_single ? 32 : REA__MAX_DICTIONARY_TEXTS) && !rea__has_wide_edge(dfa)) {
            rea_texts *texts = rea__texts_new(arena, dfa, REA__MAX_DICTIONARY_BYTES);
            for (rea_bytes text; rea_texts_next(texts, &text);)
                if (count <= REA__MAX_ESCAPED_TEXTS || rea__is_printable(text))
                    rea__put_dictionary_entry(out, written, "rule", rule, text);
        }
        for (size_t i = 0; i < facts->example_count; i++)
            if (!i || (count > REA__MAX_DICTIONARY_TEXTS && rea__is_printable(facts->examples[i])))
                rea__put_dictionary_entry(out, written, "rule", rule, facts->examples[i]);
        rea__temporary_arena_clear(arena);
    }
    const rea_keywords *lists[] = {rea__scanner_of(lexer)->keywords,
                                   &rea__scanner_of(lexer)->hidden_words};
    for (size_t i = 0; i < REA__COUNT(lists); i++)
        for (const rea_keyword *word = lists[i]->items; word < lists[i]->items + lists[i]->count;
             word++)
            if (word->text.size > 1)
                rea__put_dictionary_entry(out, written, "rule", word->rule, word->text);
    /* The words that an action looks up are known by the tokens of the parser. */
    const rea_program *program = rea__scanner_of(lexer)->program;
    size_t count = 0;
    const rea_parser *parsers = program ? rea_parsers((rea_program *)program, &count, NULL) : NULL;
    for (size_t i = 0; i < count; i++) {
        const rea__recovered_parser *own = rea__recovered(&parsers[i]);
        const rea__table_keywords *words = &own->vocabulary->keywords;
        for (size_t j = 0; own->grammar->lexer == lexer && j < words->count; j++)
            rea__put_dictionary_entry(out, written, "token",
                                      (uint32_t)own->lr.values[words->items[j].token],
                                      words->items[j].text);
    }
}

static void rea__report_lexers(rea__writer *out, const void *context) {
    const rea__lexer_report *report = (const rea__lexer_report *)context;
    rea_format format = report->format;
    if (format == REA_FORMAT_DOT || format > REA_FORMAT_DICTIONARY)
        rea__fail(out->job, REA_ERROR_ARGUMENT, "lexers have no such format");
    if (format == REA_FORMAT_FLEX && report->count != 1)
        rea__fail(out->job, REA_ERROR_ARGUMENT, "flex source holds one scanner, not %zu",
                  report->count);
    rea__names written;
    REA__ZERO(written);
    if (format == REA_FORMAT_JSON) rea__put(out, "{\"scanners\":[");
    for (size_t i = 0; i < report->count; i++) {
        const rea_lexer *lexer = &report->lexers[i];
        if (i && format != REA_FORMAT_DICTIONARY)
            rea__put_char(out, format == REA_FORMAT_JSON ? ',' : '\n');
        if (format == REA_FORMAT_TABLE) rea__put_lexer_table(out, lexer);
        if (format == REA_FORMAT_JSON) rea__put_lexer_json(out, lexer);
        if (format == REA_FORMAT_FLEX) rea__put_flex_source(out, lexer);
        if (format == REA_FORMAT_DICTIONARY) rea__put_dictionary(out, lexer, &written);
    }
    if (format == REA_FORMAT_JSON) rea__put(out, "]}\n");
}

bool rea_write_lexers(rea_lexer *lexers, size_t count, rea_format format, const rea_output *output,
                      rea_error *error) {
    for (size_t i = 0; i < count; i++)
        if (format == REA_FORMAT_DICTIONARY ? !rea_lexer_keywords(&lexers[i], error)
                                            : !rea_lexer_patterns(&lexers[i], error))
            return false;
    const rea_program *program =
        count && format == REA_FORMAT_DICTIONARY ? rea__scanner_of(lexers)->program : NULL;
    size_t parser_count = 0;
    rea_parser *parsers =
        program ? rea_parsers((rea_program *)program, &parser_count, error) : NULL;
    if (program && !parsers) return false;
    for (size_t i = 0; i < parser_count; i++)
        if (!rea_parser_grammar(&parsers[i], error)) return false;
    rea__lexer_report report = {lexers, count, format, 0};
    return rea__write(count ? &rea__scanner_of(lexers)->options : NULL, output, rea__report_lexers,
                      &report, error);
}

static void rea__report_rule(rea__writer *out, const void *context) {
    const rea__lexer_report *report = (const rea__lexer_report *)context;
    const rea_lexer *lexer = report->lexers;
    rea__arena *scratch = &out->job->scratch;
    rea__check_rule(out->job, lexer, report->rule);
    const rea__dfa *dfa = rea__pattern_automaton(out->job, lexer, report->rule);
    const rea_pattern *pattern = &rea__scanner_of(lexer)->patterns[report->rule];
    const char *title = pattern->text ? pattern->text : pattern->reason;
    rea__put(out, "digraph rule {\n  rankdir=LR; labelloc=t; fontname=monospace;\n  label=\"rule ");
    rea__put_number(out, report->rule);
    rea__put(out, ": ");
    rea__put_escaped(out, REA__FOR_DOT, title, REA__MIN(strlen(title), 100));
    rea__put(out, strlen(title) > 100 ? "...\";\n" : "\";\n");
    rea__put(out, "  node [shape=circle, fontname=monospace]; edge [fontname=monospace];\n"
                  "  start [shape=point];\n  start -> 1;\n");
    const rea__byte_set *sets = dfa ? rea__dfa_class_sets(scratch, dfa) : NULL;
    rea__spelling label = {NULL, 0, 0};
    for (uint32_t state = 1; dfa && state < dfa->state_count; state++) {
        const uint32_t *row = rea__dfa_row(dfa, state);
        if (dfa->accept[state])
            rea__put(out, rea__format(scratch, "  %u [shape=doublecircle];\n", (unsigned)state));
        for (uint32_t c = 1; c < dfa->class_count; c++) {
            rea__byte_set set = {{0}};
            bool is_first = row[c];
            for (uint32_t other = 1; is_first && other < dfa->class_count; other++) {
                if (row[other] == row[c]) rea__set_join(&set, &sets[other]);
                is_first = other >= c || row[other] != row[c];
            }
            if (!is_first) continue;
            label.count = 0;
            rea__spell_set(scratch, &set, lexer->alphabet, &label);
            size_t brackets =
                rea__set_size(&set) == 1 && label.items[1] != ' ' && label.items[1] != '.';
            rea__put(out, rea__format(scratch, "  %u -> %u [label=\"", (unsigned)state,
                                      (unsigned)row[c]));
            rea__put_escaped(out, REA__FOR_DOT, label.items + brackets, label.count - 2 * brackets);
            rea__put(out, "\"];\n");
        }
    }
    rea__put(out, "}\n");
}

bool rea_write_rule(rea_lexer *lexer, uint32_t rule, const rea_output *output, rea_error *error) {
    rea__lexer_report report = {lexer, 1, REA_FORMAT_DOT, rule};
    return rea_lexer_patterns(lexer, error) &&
           rea__write(&rea__scanner_of(lexer)->options, output, rea__report_rule, &report, error);
}
