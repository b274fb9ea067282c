/* A lexer as a .l file. Every rule keeps its number, so one with no pattern gets a class that is
 * empty. The only text from the binary is in patterns and in token names, which are cut down for
 * comments. */
#include "report/language/lexers.h"

/* Longer patterns may pass flex's limit on its NFA, which only -Ca on its command line lifts. */
#define REA__FLEX_SMALL_PATTERNS 30000

/* Nothing may end the comment or open a quote of m4's. */
void rea__put_in_comment(rea__writer *out, const char *text) {
    for (; *text; text++) {
        bool is_safe = *text >= ' ' && *text <= '~' && !strchr("*[]{}%\\'\"", *text);
        if (*text != '"' && *text != '\'') rea__put_char(out, is_safe ? *text : '?');
    }
}

static void rea__put_flex_head(rea__writer *out, const rea_lexer *lexer) {
    size_t length = 0;
    for (uint32_t rule = 1; rule <= lexer->rule_count; rule++) {
        const char *pattern = rea__scanner_of(lexer)->patterns[rule].text;
        length += pattern ? strlen(pattern) : 0;
    }
    rea__put(out, "/* The scanner at ");
    rea__put_hex(out, rea__shown_in_lexer(lexer, lexer->address));
    rea__put(out, " in ");
    rea__put_in_comment(out, lexer->module_name);
    rea__put(out, ", which flex built with ");
    rea__put(out, lexer->form);
    rea__put(out, ".\n   Recovered by rea. Rules keep their numbers; the names of conditions are "
                  "made up. */\n");
    rea__put(out, lexer->alphabet == 128 ? "%option noyywrap noinput nounput 7bit"
                                         : "%option noyywrap noinput nounput 8bit");
    const rea_action *last = &rea__scanner_of(lexer)->actions->rules[lexer->rule_count];
    if (last->is_read && !last->can_skip && !last->token_count && !last->returns_other)
        rea__put(out, " nodefault");
    rea__put(out, length > REA__FLEX_SMALL_PATTERNS
                      ? "\n/* If flex finds the rules too complicated, give it -Ca. */\n"
                      : "\n");
    for (uint32_t condition = 1; condition < lexer->condition_count; condition++) {
        rea__put(out, condition % 16 == 1 ? "%x " : " ");
        rea__put_condition(out, condition);
        if (condition % 16 == 0 || condition + 1 == lexer->condition_count)
            rea__put_char(out, '\n');
    }
    rea__put(out, "%%\n");
}

/* Whether the code that is written does all that the action is known to do, and the same every
 * time. */
static bool rea__is_understood(const rea_action *action) {
    size_t ends =
        action->token_count + action->returns_other + action->can_skip + action->can_reject;
    return action->is_read && ends <= 1 && action->returns_other == action->returns_first_byte &&
           !action->begins_other && action->begin_count == (size_t)action->always_begins &&
           action->kept != REA_KEPT_UNKNOWN && action->can_more == action->always_more;
}

static void rea__put_doubts(rea__writer *out, const rea_action *action) {
    rea__put(out, " /* not understood:");
    if (!action->is_read) rea__put(out, " its code was not followed to its end;");
    for (size_t i = 0; i < action->token_count; i++) {
        rea__put(out, i ? " or " : " may return ");
        rea__put_signed(out, action->tokens[i].value);
        if (i + 1 == action->token_count) rea__put_char(out, ';');
    }
    if (action->returns_other) rea__put(out, " may return a computed value;");
    if (action->can_skip) rea__put(out, " may skip;");
    if (action->can_reject) rea__put(out, " may reject;");
    if (action->can_more && !action->always_more)
        rea__put(out, " may keep its text for the next token;");
    for (size_t i = 0; i < action->begin_count; i++) {
        rea__put(out, i ? " or " : " may begin ");
        rea__put_condition(out, action->begins[i]);
        if (i + 1 == action->begin_count) rea__put_char(out, ';');
    }
    if (action->begins_other) rea__put(out, " may begin a computed condition;");
    if (action->kept == REA_KEPT_UNKNOWN) rea__put(out, " may move the cursor;");
    rea__put(out, " */");
}

static void rea__put_flex_action(rea__writer *out, const rea_action *action, bool has_context) {
    rea__put(out, "  {");
    if (!has_context && (action->kept == REA_KEPT_FIRST || action->kept == REA_KEPT_ALL_BUT)) {
        rea__put(out, action->kept == REA_KEPT_FIRST ? " yyless(" : " yyless(yyleng - ");
        rea__put_number(out, action->kept_bytes);
        rea__put(out, ");");
    }
    if (action->always_begins && action->begin_count == 1 && !action->begins_other) {
        rea__put(out, " BEGIN(");
        rea__put_condition(out, action->begins[0]);
        rea__put(out, ");");
    }
    if (action->always_more) rea__put(out, " yymore();");
    if (action->has_value) {
        rea__put(out, " /* yylval = ");
        rea__put_signed(out, action->value);
        rea__put(out, " */");
    }
    if (action->token_count) {
        /* Of several, the largest is the least likely to be an error or the end of the input. */
        const rea_token *token = &action->tokens[action->token_count - 1];
        rea__put(out, " return ");
        rea__put_signed(out, token->value);
        rea__put(out, token->name ? "; /* " : ";");
        if (token->name) rea__put_in_comment(out, token->name);
        if (token->name) rea__put(out, " */");
    } else if (action->returns_first_byte) {
        rea__put(out, " return yytext[0];");
    } else if (action->can_reject && !action->can_skip && !action->returns_other) {
        rea__put(out, " REJECT;");
    } else if (action->is_read && !action->can_skip && !action->returns_other) {
        rea__put(out, " YY_FATAL_ERROR(\"the action does not return\");");
    }
    if (!rea__is_understood(action))
        rea__put_doubts(out, action);
    else if (action->has_calls)
        rea__put(out, " /* also calls functions */");
    rea__put(out, " }\n");
}

void rea__put_flex_source(rea__writer *out, const rea_lexer *lexer) {
    const rea__scanner *scanner = rea__scanner_of(lexer);
    rea__put_flex_head(out, lexer);
    for (uint32_t rule = 1; rule <= lexer->rule_count - rea__is_default_rule(lexer); rule++) {
        const rea_pattern *pattern = &scanner->patterns[rule];
        rea__put_conditions(out, lexer, &scanner->inversion->rules[rule]);
        rea__put(out, pattern->text            ? pattern->text
                      : lexer->alphabet == 128 ? "[^\\x00-\\x7f]"
                                               : "[^\\x00-\\xff]");
        if (!pattern->text) {
            rea__put(out, "  /* no pattern: ");
            rea__put(out, pattern->reason);
            rea__put(out, " */");
        }
        if (scanner->actions->reason)
            rea__put(out, rea__format(&out->job->scratch, "  { /* not understood: %s */ }\n",
                                      scanner->actions->reason));
        else
            rea__put_flex_action(out, &scanner->actions->rules[rule], pattern->has_context);
    }
    rea__put(out, "%%\n");
}
