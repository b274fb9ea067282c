/* Between texts and tokens: one match of the scanner, and the texts that give each token.
 *
 * Texts come from the scanner's rules, from keyword tables, from characters that are their own
 * token, and from names in quotes. */
#include "language/yacc/parser.h"

#define REA__CONDITION_BITS 12
#define REA__MAX_RULE_TEXTS 400
#define REA__MAX_WORD_BYTES 256

static uint32_t rea__condition_in(rea__scan_context context) {
    return (uint32_t)context.conditions & ((1u << REA__CONDITION_BITS) - 1);
}

/* A keyword table is mostly searched with the word in one case. */
static uint32_t rea__look_up_word(const rea__vocabulary *vocabulary, rea_bytes word) {
    uint32_t found = rea__names_find(&vocabulary->words, word.bytes, word.size);
    char folded[REA__MAX_WORD_BYTES];
    for (int is_capital = 0; is_capital < 2 && found == REA_NONE && word.size <= sizeof folded;
         is_capital++) {
        for (size_t i = 0; i < word.size; i++) {
            char byte = word.bytes[i];
            folded[i] =
                !rea__is_letter((uint8_t)byte) ? byte : (char)(is_capital ? byte & ~32 : byte | 32);
        }
        found = rea__names_find(&vocabulary->words, folded, word.size);
    }
    return found == REA_NONE ? REA_NONE : vocabulary->word_tokens[found];
}

static void rea__add_reading(rea__scanned *scanned, uint32_t token, rea__scan_context context) {
    rea__token_reading reading = {token, context};
    if (scanned->count < REA__MAX_READINGS) scanned->readings[scanned->count++] = reading;
}

static bool rea__is_keyword_byte(char byte) {
    return byte == '_' || rea__is_alphanumeric((uint8_t)byte);
}

/* With no scanner: the longest word of the vocabulary, or a blank. */
static rea__scanned rea__scan_words(const rea__vocabulary *vocabulary, rea_bytes text) {
    rea__scanned scanned;
    rea__scan_context context = {0, false};
    REA__ZERO(scanned);
    for (scanned.size = REA__MIN(text.size, vocabulary->longest_word); scanned.size;
         scanned.size--) {
        rea_bytes word = {text.bytes, scanned.size};
        bool is_cut = word.size < text.size && rea__is_keyword_byte(text.bytes[word.size - 1]) &&
                      rea__is_keyword_byte(text.bytes[word.size]);
        uint32_t token = is_cut ? REA_NONE : rea__look_up_word(vocabulary, word);
        if (token == REA_NONE) continue;
        rea__add_reading(&scanned, token, context);
        return scanned;
    }
    if (*text.bytes && strchr(" \t\r\n", *text.bytes))
        rea__add_reading(&scanned, REA_NONE, context);
    for (scanned.size = 1; scanned.size < text.size && rea__is_keyword_byte(text.bytes[0]) &&
                           rea__is_keyword_byte(text.bytes[scanned.size]);)
        scanned.size++;
    if (!scanned.count) scanned.doubt = "no scanner tells what this text is";
    return scanned;
}

/* Adds a reading for each condition that the action may leave the scanner in. A computed one is
 * taken to be the one before, as yy_pop_state has it. */
static void rea__add_readings(rea__scanned *scanned, const rea_action *action, uint32_t token,
                              rea__scan_context context) {
    rea__scan_context next = context;
    if (!action->always_begins) rea__add_reading(scanned, token, context);
    for (size_t i = 0; i < action->begin_count; i++) {
        next.conditions = action->begins[i]
                              ? context.conditions << REA__CONDITION_BITS | action->begins[i]
                          : action->has_calls ? context.conditions << REA__CONDITION_BITS
                                              : 0;
        if (action->begins[i] == rea__condition_in(context) && !action->has_calls) next = context;
        rea__add_reading(scanned, token, next);
    }
    next.conditions = context.conditions >> REA__CONDITION_BITS;
    if (action->begins_other) rea__add_reading(scanned, token, next);
}

rea__scanned rea__scan_once(const rea_lexer *lexer, const rea__vocabulary *vocabulary,
                            rea__scan_context context, rea_bytes text) {
    if (!lexer) return rea__scan_words(vocabulary, text);
    rea__scanned scanned;
    REA__ZERO(scanned);
    rea_match match = rea__match(lexer, text, rea__condition_in(context), !context.is_in_line);
    scanned.size = match.rule ? match.length : 1;
    if (!match.rule) return scanned;
    const rea__scanner *scanner = rea__scanner_of(lexer);
    const rea_action *action = &scanner->actions->rules[match.rule];
    rea_bytes word = {text.bytes, match.length};
    if (word.size) context.is_in_line = text.bytes[word.size - 1] != '\n';
    bool is_open = scanner->inversion->rules[match.rule].text_count > REA__MAX_RULE_TEXTS;
    uint32_t keyword = word.size && (action->returns_other || (is_open && action->token_count))
                           ? rea__look_up_word(vocabulary, word)
                           : REA_NONE;
    if (keyword != REA_NONE) {
        rea__add_readings(&scanned, action, keyword, context);
        /* The word may be a keyword in one case only. */
        if (rea__names_find(&vocabulary->words, word.bytes, word.size) != REA_NONE) return scanned;
    }
    /* An action that switches on a character is taken to return that one, and no other. */
    bool is_own_token = word.size == 1 && action->returns_other;
    for (size_t i = 0; i < action->token_count; i++)
        is_own_token |= word.size == 1 && action->tokens[i].value == (uint8_t)*word.bytes;
    for (size_t i = 0; i < action->token_count; i++) {
        int64_t value = action->tokens[i].value;
        if (is_own_token && value > 0 && value < 256 && value != (uint8_t)*word.bytes) continue;
        uint32_t token = rea__map_get(&vocabulary->tokens, (uint64_t)REA__MAX(value, 0));
        rea__add_readings(&scanned, action,
                          token == REA_NONE ? (uint32_t)REA__UNDEFINED_TOKEN : token, context);
    }
    if (action->returns_other && word.size && (action->returns_first_byte || word.size == 1)) {
        uint32_t token = rea__map_get(&vocabulary->tokens, (uint8_t)*word.bytes);
        if (token != REA_NONE || action->returns_first_byte)
            rea__add_readings(&scanned, action,
                              token == REA_NONE ? (uint32_t)REA__UNDEFINED_TOKEN : token, context);
    }
    if (action->can_skip) rea__add_readings(&scanned, action, REA_NONE, context);
    bool is_blank = true;
    for (size_t i = 0; i < word.size; i++) is_blank &= (uint8_t)word.bytes[i] <= ' ';
    if (!action->is_read || action->can_reject || action->kept == REA_KEPT_UNKNOWN)
        scanned.doubt = "an action of the scanner is not fully known";
    else if (action->returns_other && !action->returns_first_byte && keyword == REA_NONE)
        scanned.doubt = "an action of the scanner computes its token";
    else if (action->can_skip && action->has_calls && !is_blank && !action->always_begins &&
             !is_open && match.rule != lexer->rule_count && !rea__condition_in(context))
        scanned.doubt = "an action of the scanner may read on by itself";
    return scanned;
}

bool rea__scans_as(const rea_lexer *lexer, const rea__vocabulary *vocabulary,
                   rea__scan_context *context, rea_bytes text, uint32_t token) {
    rea__scan_context now = *context;
    for (size_t idle = 0; text.size && idle < 4;) {
        rea__scanned scanned = rea__scan_once(lexer, vocabulary, now, text);
        const rea__token_reading *chosen = NULL;
        for (const rea__token_reading *reading = scanned.readings;
             reading < scanned.readings + scanned.count; reading++)
            if (reading->token == token ? !chosen || chosen->token != token
                                        : reading->token == REA_NONE && !chosen)
                chosen = reading;
        if (!chosen) return false;
        if (chosen->token == token) token = REA_NONE;
        now = chosen->context;
        idle = scanned.size ? 0 : idle + 1;
        text.bytes += scanned.size;
        text.size -= scanned.size;
    }
    if (token == REA_NONE && !text.size) *context = now;
    return token == REA_NONE && !text.size;
}

typedef struct rea__token_text {
    uint64_t order; /* token << 32 | rank */
    rea_bytes text;
} rea__token_text;

typedef struct rea__token_speller {
    rea__job *job;
    const rea__lr *lr;
    const rea_lexer *lexer;
    rea__vocabulary *vocabulary;
    REA__ARRAY(rea__token_text) texts;
    rea__names seen;
    rea_bytes *prefixes; /* by condition: what enters it from the first, with no token */
    bool *is_spelled;    /* by token: a rule with few texts returns it */
} rea__token_speller;

enum {
    REA__PLAIN_TEXT,
    REA__UNPRINTABLE_TEXT = 1,
    REA__INDIRECT_TEXT = 2,
    REA__CONDITIONAL_TEXT = 4, /* its action may compute another token */
    REA__DOUBTFUL_TEXT = 8
};

static rea_bytes rea__join_texts(rea__arena *arena, rea_bytes first, rea_bytes second) {
    char *bytes = REA__NEW(arena, char, first.size + second.size + 1);
    rea_bytes joined = {bytes, first.size + second.size};
    if (first.size) memcpy(bytes, first.bytes, first.size);
    memcpy(bytes + first.size, second.bytes, second.size);
    return joined;
}

static void rea__add_token_text(rea__token_speller *speller, uint32_t token, rea_bytes text,
                                uint32_t flaws) {
    rea__arena *scratch = &speller->job->scratch;
    if (token == REA_NONE || token < REA__FIRST_TOKEN || !text.size) return;
    rea_bytes number = {(const char *)&token, sizeof token},
              key = rea__join_texts(scratch, number, text);
    if (rea__names_find(&speller->seen, key.bytes, key.size) != REA_NONE) return;
    rea__names_add(scratch, &speller->seen, key.bytes, key.size);
    if (!rea__is_printable(text)) flaws |= REA__UNPRINTABLE_TEXT;
    rea__token_text entry = {
        (uint64_t)token << 32 | flaws << 24 | REA__MIN(text.size, 0xffffff),
        {rea__copy_text(&speller->job->keep, text.bytes, text.size), text.size}};
    REA__PUSH(scratch, speller->texts, entry);
}

/* The part of a rule's text that its token takes. */
static rea_bytes rea__kept_part(const rea_lexer *lexer, uint32_t rule, rea_bytes text) {
    const rea_rule *facts = &rea__scanner_of(lexer)->inversion->rules[rule];
    rea_match match = rea__match(lexer, text, facts->conditions[0], facts->is_anchored);
    if (match.rule == rule) text.size = match.length;
    return text;
}

/* A breadth-first search over the conditions, along the rules that only enter another. */
static void rea__find_prefixes(rea__token_speller *speller) {
    const rea_lexer *lexer = speller->lexer;
    const rea__scanner *scanner = rea__scanner_of(lexer);
    rea_bytes *prefixes = speller->prefixes =
        REA__NEW(&speller->job->scratch, rea_bytes, lexer->condition_count);
    prefixes[0].bytes = "";
    for (int depth = 0; depth < 3; depth++)
        for (uint32_t rule = 1; rule <= lexer->rule_count; rule++) {
            const rea_action *action = &scanner->actions->rules[rule];
            const rea_rule *facts = &scanner->inversion->rules[rule];
            if (!facts->is_matchable || !action->can_skip || action->token_count) continue;
            for (size_t i = 0; i < facts->condition_count * action->begin_count; i++) {
                rea_bytes from = prefixes[facts->conditions[i / action->begin_count]];
                rea_bytes *to = &prefixes[action->begins[i % action->begin_count]];
                rea_bytes step = rea__kept_part(lexer, rule, facts->examples[0]);
                if (from.bytes && (!to->bytes || from.size + step.size < to->size))
                    *to = rea__join_texts(&speller->job->scratch, from, step);
            }
        }
}

/* Gives a text of a rule to each token that the scanner may make of it. */
static void rea__spell_with_text(rea__token_speller *speller, uint32_t rule, rea_bytes text) {
    const rea_lexer *lexer = speller->lexer;
    const rea_rule *facts = &rea__scanner_of(lexer)->inversion->rules[rule];
    const rea_action *action = &rea__scanner_of(lexer)->actions->rules[rule];
    for (size_t i = 0; i < REA__MIN(facts->condition_count, 8); i++) {
        rea__scan_context context = {facts->conditions[i], !facts->is_anchored};
        if (rea__match(lexer, text, facts->conditions[i], facts->is_anchored).rule != rule)
            continue;
        rea__scanned scanned = rea__scan_once(lexer, speller->vocabulary, context, text);
        rea_bytes kept = {text.bytes, scanned.size},
                  prefix = speller->prefixes[facts->conditions[i]];
        uint32_t flaws = context.conditions || facts->is_anchored || kept.size < text.size
                             ? REA__INDIRECT_TEXT
                             : 0;
        if (action->token_count && action->returns_other &&
            facts->text_count <= REA__MAX_RULE_TEXTS)
            flaws |= REA__CONDITIONAL_TEXT;
        for (size_t j = 0; j < scanned.count; j++)
            if (scanned.readings[j].token != scanned.readings[0].token &&
                scanned.readings[j].token != REA_NONE &&
                scanned.readings[j].token >= REA__FIRST_TOKEN &&
                scanned.readings[0].token >= REA__FIRST_TOKEN)
                flaws |= REA__DOUBTFUL_TEXT;
        for (size_t j = 0; j < scanned.count; j++) {
            uint32_t token = scanned.readings[j].token;
            if (token == REA_NONE) continue;
            speller->is_spelled[token] |= facts->text_count <= REA__MAX_RULE_TEXTS &&
                                          !(flaws & ~(unsigned)REA__CONDITIONAL_TEXT);
            /* A string may begin with a rule that returns nothing. */
            if (prefix.size)
                rea__add_token_text(speller, token,
                                    rea__join_texts(&speller->job->scratch, prefix, kept), flaws);
            if (!prefix.size ||
                !rea__condition_in(scanned.readings[j].context) == !context.conditions)
                rea__add_token_text(speller, token, kept, flaws);
        }
        if (!context.conditions) return;
    }
}

static void rea__spell_from_scanner(rea__token_speller *speller) {
    const rea_lexer *lexer = speller->lexer;
    const rea__scanner *scanner = rea__scanner_of(lexer);
    rea__arena *arena = rea__temporary_arena(speller->job);
    rea__text_lister lister = rea__text_lister_for(&speller->job->scratch, lexer);
    for (uint32_t rule = 1; rule <= lexer->rule_count; rule++) {
        const rea_action *action = &scanner->actions->rules[rule];
        const rea_rule *facts = &scanner->inversion->rules[rule];
        if (!action->token_count && !action->returns_other) continue;
        uint64_t count;
        const rea__dfa *dfa = rea__texts_in_small_letters(arena, &lister, rule, &count);
        rea_texts *texts =
            count <= REA__MAX_RULE_TEXTS ? rea__texts_new(arena, dfa, REA__MAX_WORD_BYTES) : NULL;
        for (rea_bytes text; texts && rea_texts_next(texts, &text);)
            rea__spell_with_text(speller, rule, text);
        for (size_t i = 0; !texts && i < facts->example_count; i++)
            rea__spell_with_text(speller, rule, facts->examples[i]);
        rea__temporary_arena_clear(arena);
    }
    for (const rea_keyword *word = scanner->keywords->items;
         word < scanner->keywords->items + scanner->keywords->count; word++)
        if (word->rule && scanner->inversion->rules[word->rule].text_count > REA__MAX_RULE_TEXTS)
            rea__spell_with_text(speller, word->rule, word->text);
}

/* A name in quotes is mostly the token's text, which PHP puts in further quotes. A word alone may
 * only describe it, as "identifier" does. */
static void rea__spell_from_names(rea__token_speller *speller) {
    const rea__lr *lr = speller->lr;
    bool has_inner_quotes = false;
    for (uint32_t token = REA__FIRST_TOKEN; lr->names && token < lr->token_count; token++)
        has_inner_quotes |= lr->names[token] && !strncmp(lr->names[token], "\"'", 2) &&
                            strlen(lr->names[token]) > 5;
    for (uint32_t token = REA__FIRST_TOKEN; token < lr->token_count; token++) {
        char character = (char)lr->values[token];
        rea_bytes text = {&character, lr->values[token] < 256 && !rea__has_small_tokens(lr)};
        const char *name = lr->names && lr->names[token] ? lr->names[token] : "";
        size_t quotes =
            *name == '"' ? (name[1] == '\'' && has_inner_quotes ? 2 : 1) : *name == '\'';
        if (!text.size && quotes > has_inner_quotes && strlen(name) > 2 * quotes &&
            !strpbrk(name, " \\")) {
            text.bytes = name + quotes;
            text.size = strlen(name) - 2 * quotes;
        }
        rea__scan_context context = {0, false};
        if (!speller->lexer ||
            rea__scans_as(speller->lexer, speller->vocabulary, &context, text, token))
            rea__add_token_text(speller, token, text, REA__INDIRECT_TEXT);
    }
}

rea__vocabulary *rea__spell_tokens(rea__job *job, const rea_parser *parser,
                                   const rea_grammar *grammar) {
    const rea__lr *lr = &rea__recovered(parser)->lr;
    rea__token_speller speller;
    REA__ZERO(speller);
    speller.job = job;
    speller.lr = lr;
    speller.lexer = grammar->lexer;
    speller.is_spelled = REA__NEW(&job->scratch, bool, lr->token_count);
    rea__vocabulary *vocabulary = speller.vocabulary = REA__NEW(&job->keep, rea__vocabulary, 1);
    vocabulary->tokens = rea__tokens_by_value(&job->keep, lr);
    vocabulary->is_doubtful = REA__NEW(&job->keep, bool, lr->token_count);
    vocabulary->sure_counts = REA__NEW(&job->keep, uint32_t, lr->token_count);
    if (speller.lexer) rea__find_prefixes(&speller);
    if (speller.lexer) rea__spell_from_scanner(&speller);
    rea__spell_from_names(&speller);

    /* Keywords are looked for only if some token needs them. */
    const bool *is_used = rea__used_tokens(&job->scratch, lr);
    bool needs_more = false;
    for (uint32_t token = REA__FIRST_TOKEN; token < lr->token_count; token++)
        needs_more |= is_used[token] && !speller.is_spelled[token];
    if (needs_more)
        vocabulary->keywords = rea__find_keyword_tables(job, parser, speller.is_spelled);
    for (const rea__table_keyword *word = vocabulary->keywords.items;
         word != REA__END(vocabulary->keywords); word++)
        rea__add_token_text(&speller, word->token, word->text, REA__PLAIN_TEXT);

    rea__sort(&job->scratch, speller.texts.items, speller.texts.count, sizeof(rea__token_text));
    rea_bytes *texts = REA__NEW(&job->keep, rea_bytes, speller.texts.count);
    rea__names keywords;
    REA__ZERO(keywords);
    for (const rea__table_keyword *word = vocabulary->keywords.items;
         word != REA__END(vocabulary->keywords); word++)
        rea__names_add(&job->scratch, &keywords, word->text.bytes, word->text.size);
    for (const rea__token_text *entry = speller.texts.items; entry != REA__END(speller.texts);
         entry++) {
        uint32_t token = (uint32_t)(entry->order >> 32),
                 keyword = rea__names_find(&keywords, entry->text.bytes, entry->text.size);
        rea_grammar_symbol *symbol = (rea_grammar_symbol *)&grammar->symbols[token];
        bool is_doubtful = entry->order >> 24 & REA__DOUBTFUL_TEXT;
        if (!symbol->text_count) vocabulary->is_doubtful[token] = is_doubtful;
        /* An example of an identifier may be a keyword. */
        if (is_doubtful > vocabulary->is_doubtful[token] ||
            (keyword != REA_NONE && vocabulary->keywords.items[keyword].token != token))
            continue;
        if (!symbol->text_count++) symbol->texts = texts;
        vocabulary->sure_counts[token] += (uint32_t)entry->order >> 24 < REA__CONDITIONAL_TEXT;
        *texts++ = entry->text;
    }
    vocabulary->is_spelled = REA__COPY(&job->keep, bool, speller.is_spelled, lr->token_count);
    return vocabulary;
}
