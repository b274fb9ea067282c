/* The words that a scanner spells out: a breadth-first search along its literal edges.
 *
 * An edge is literal when only a few bytes take it; the state that most bytes lead to is that of
 * identifiers, or of some other class. A word ends where it gets a rule that another last letter
 * would not give it, as `if` does beside [a-z]+, or where blanks and more of the same token follow.
 *
 * flex does not minimize its automaton, so "word"|[a-z]+ has states for w, wo and wor. The last
 * letter leads to the state of identifiers, and shows only in having a class of its own.
 */
#include "base/map.h"
#include "language/flex/scanner.h"

#define REA__MAX_LITERAL_BYTES 4 /* an edge with more is a class */
#define REA__MAX_LAST_BYTES 10   /* the same for an edge after which nothing can follow */
#define REA__MAX_PREFIXES 256    /* that go on from one state, since they can multiply */
#define REA__MAX_KEYWORD_BYTES 128
#define REA__MAX_HIDDEN_WORDS 256 /* past this, the last letters are not guessed */

#define REA__EACH_GRAPHIC(byte) for (uint8_t byte = '!'; byte != '~' + 1; byte++)

typedef struct rea__prefix {
    uint64_t rule; /* for sorting */
    uint64_t hash;
    uint32_t state, parent;
    uint32_t folded; /* the state that it leads to in small letters */
    uint8_t byte, size;
    bool has_capital;
    uint8_t lead; /* its first letter or digit, or 0 */
} rea__prefix;

typedef REA__ARRAY(rea__prefix) rea__prefixes;

typedef struct rea__word_search {
    rea__arena *arena;
    const rea_lexer *lexer;
    const rea__dfa *dfa;
    rea__prefixes prefixes, words;
    rea__prefixes stems; /* after which a state of its own acts as that of identifiers */
    uint16_t *visits;    /* of each state */
    uint8_t *bytes;      /* of each state, how many lead there from the state in hand */
    rea__map seen;
} rea__word_search;

/* How many printable bytes lead from one state to another. */
static unsigned rea__count_edge(const rea__dfa *dfa, uint32_t state, uint32_t target) {
    unsigned count = 0;
    REA__EACH_GRAPHIC(byte)
    count += rea__dfa_step(dfa, state, byte) == target;
    return count;
}

static bool rea__is_final_state(const rea__dfa *dfa, uint32_t state) {
    for (uint32_t c = 1; c < dfa->class_count; c++)
        if (rea__dfa_row(dfa, state)[c]) return false;
    return true;
}

static bool rea__is_new_prefix(rea__word_search *search, uint64_t hash, uint64_t place) {
    uint32_t *seen = rea__map_place(search->arena, &search->seen, hash * 65599 + place);
    bool is_new = *seen == REA_NONE;
    *seen = 1;
    return is_new;
}

/* `common` is where the class of the state before leads, or 0. */
static bool rea__ends_word(const rea__word_search *search, const rea__prefix *word,
                           uint32_t common) {
    const rea__dfa *dfa = search->dfa;
    if (!word->rule)
        return rea__dfa_step(dfa, word->state, ' ') && !rea__dfa_step(dfa, common, ' ');
    const rea_rule *rule = &rea__scanner_of(search->lexer)->inversion->rules[word->rule];
    bool is_number = word->lead - (unsigned)'0' < 10 && rule->text_count == REA_INFINITE;
    bool is_variant = word->has_capital && dfa->accept[word->folded] == word->rule;
    return word->rule != dfa->accept[common] && !is_number && !is_variant;
}

/* Whether a state that one letter leads to is a copy of `common`, where a class of them leads. */
static bool rea__ends_stem(const rea__dfa *dfa, const rea__prefix *stem, uint32_t common) {
    return stem->rule && stem->rule == dfa->accept[common] && stem->lead &&
           rea__is_letter(stem->lead) &&
           !memcmp(rea__dfa_row(dfa, stem->state), rea__dfa_row(dfa, common),
                   dfa->class_count * sizeof(uint32_t));
}

static void rea__extend_prefix(rea__word_search *search, uint32_t index) {
    const rea__dfa *dfa = search->dfa;
    const rea__prefix prefix = search->prefixes.items[index];
    uint8_t *bytes = search->bytes;
    uint32_t common = 0, of_letters = 0;
    REA__EACH_GRAPHIC(byte) {
        uint32_t target = rea__dfa_step(dfa, prefix.state, byte);
        if (target && ++bytes[target] > REA__MAX(bytes[common], REA__MAX_LITERAL_BYTES))
            common = target;
        if (rea__is_letter(byte) && bytes[target] > REA__MAX_LITERAL_BYTES) of_letters = target;
    }
    bool is_choice = common && prefix.size > 1 && bytes[common] <= REA__MAX_LAST_BYTES &&
                     rea__is_final_state(dfa, common);
    REA__EACH_GRAPHIC(byte) {
        uint32_t target = rea__dfa_step(dfa, prefix.state, byte), before = index;
        bool is_chosen = is_choice && target == common;
        if (!target || (bytes[target] > REA__MAX_LITERAL_BYTES && !is_chosen)) continue;
        bool is_capital = byte - (unsigned)'A' < 26;
        if (is_capital && rea__dfa_step(dfa, prefix.state, byte | 32) == target) continue;
        while (before != REA_NONE && search->prefixes.items[before].state != target)
            before = search->prefixes.items[before].parent;
        unsigned loop = before == REA_NONE ? rea__count_edge(dfa, target, target) : 0;
        /* The first round of a repetition such as [01]+ is no letter of a word. */
        if (before != REA_NONE || (loop && loop <= bytes[target])) continue;
        rea__prefix longer = {dfa->accept[target],
                              (prefix.hash + byte) * 0x9e3779b97f4a7c15u,
                              target,
                              index,
                              rea__dfa_step(dfa, prefix.folded, is_capital ? byte | 32 : byte),
                              byte,
                              (uint8_t)(prefix.size + 1),
                              prefix.has_capital || is_capital,
                              prefix.lead};
        if (!prefix.lead && rea__is_alphanumeric(byte)) longer.lead = byte;
        if (rea__ends_word(search, &longer, is_chosen ? 0 : common) &&
            rea__is_new_prefix(search, longer.hash, ~longer.rule))
            REA__PUSH(search->arena, search->words, longer);
        if (bytes[target] <= 2 && rea__ends_stem(dfa, &longer, of_letters) &&
            rea__is_new_prefix(search, longer.hash, longer.rule << 32))
            REA__PUSH(search->arena, search->stems, longer);
        if (loop || longer.size == REA__MAX_KEYWORD_BYTES ||
            search->visits[target] == REA__MAX_PREFIXES ||
            !rea__is_new_prefix(search, longer.hash, target))
            continue;
        search->visits[target]++;
        REA__PUSH(search->arena, search->prefixes, longer);
    }
    REA__EACH_GRAPHIC(byte) bytes[rea__dfa_step(dfa, prefix.state, byte)] = 0;
}

/* Adds each stem with each letter that may end it, unless those are too many. */
static void rea__complete_stems(rea__word_search *search) {
    const rea__dfa *dfa = search->dfa;
    const rea__byte_set *lone = &rea__scanner_of(search->lexer)->lone_bytes;
    size_t count = search->stems.count;
    for (size_t i = 0; i < count && search->stems.count <= REA__MAX_HIDDEN_WORDS; i++) {
        rea__prefix stem = search->stems.items[i], word = stem;
        word.parent = (uint32_t)search->prefixes.count;
        word.size++;
        REA__PUSH(search->arena, search->prefixes, stem);
        REA__EACH_GRAPHIC(byte) {
            bool is_other_case =
                rea__is_letter(byte) && (byte < 'a') != (stem.byte - (unsigned)'A' < 26);
            word.byte = byte;
            if (rea__has_byte(lone, byte) && rea__is_alphanumeric(byte) && !is_other_case &&
                dfa->accept[rea__dfa_step(dfa, stem.state, byte)] == stem.rule)
                REA__PUSH(search->arena, search->stems, word);
        }
    }
    if (search->stems.count > REA__MAX_HIDDEN_WORDS) search->stems.count = count;
}

/* The texts of some prefixes, by rule. */
static rea_keywords rea__spell_words(rea__arena *keep, const rea__word_search *search,
                                     rea__prefixes *words) {
    rea__sort(search->arena, words->items, words->count, sizeof(rea__prefix));
    rea_keyword *items = REA__NEW(keep, rea_keyword, words->count);
    for (size_t i = 0; i < words->count; i++) {
        const rea__prefix *word = &words->items[i];
        char *text = REA__NEW(keep, char, word->size + 1u);
        rea_keyword keyword = {{text, word->size}, (uint32_t)word->rule};
        items[i] = keyword;
        for (; word->size; word = &search->prefixes.items[word->parent])
            text[word->size - 1] = (char)word->byte;
    }
    rea_keywords keywords;
    keywords.items = items;
    keywords.count = words->count;
    return keywords;
}

static void rea__find_keywords(rea__job *job, void *context) {
    rea__word_search search;
    REA__ZERO(search);
    search.arena = &job->scratch;
    search.lexer = (const rea_lexer *)context;
    rea__scanner *scanner = rea__scanner_of(search.lexer);
    search.dfa = scanner->dfa;
    search.visits = REA__NEW(search.arena, uint16_t, scanner->dfa->state_count);
    search.bytes = REA__NEW(search.arena, uint8_t, scanner->dfa->state_count);
    for (uint32_t start = 1; start <= 2 * search.lexer->condition_count; start++) {
        rea__prefix empty = {0, 1, start, REA_NONE, start, 0, 0, false, 0};
        REA__PUSH(search.arena, search.prefixes, empty);
    }
    size_t most = 8 * (size_t)scanner->dfa->state_count + 4096;
    for (uint32_t i = 0; i < REA__MIN(search.prefixes.count, most); i++)
        rea__extend_prefix(&search, i);

    rea__complete_stems(&search);
    scanner->hidden_words = rea__spell_words(&job->keep, &search, &search.stems);
    rea_keywords keywords = rea__spell_words(&job->keep, &search, &search.words);
    scanner->keywords = REA__COPY(&job->keep, rea_keywords, &keywords, 1);
}

const rea_keywords *rea_lexer_keywords(rea_lexer *lexer, rea_error *error) {
    if (!rea_lexer_rules(lexer, error)) return NULL;
    const rea__scanner *scanner = rea__scanner_of(lexer);
    if (!scanner->keywords && !rea__lexer_run(lexer, rea__find_keywords, error)) return NULL;
    return scanner->keywords;
}
