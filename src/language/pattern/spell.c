/* Expressions in flex's syntax, in printable ASCII. Words stand bare, other literals are quoted,
 * and letters in both cases go under (?i:). No spelling has a blank outside quotes or brackets. */
#include "language/pattern/regex.h"

#include <stdio.h>

/* The longest spelling of a set: every byte as \xNN, and the brackets. */
typedef struct rea__set_text {
    char text[4 * 256 + 4];
    size_t length;
} rea__set_text;

REA__INLINE bool rea__is_word_byte(unsigned byte) {
    return (byte | 32) - 'a' < 26 || byte - '0' < 10 || byte == '_';
}

/* Appends a byte, with a backslash before any of `special`. */
static void rea__spell_byte(rea__set_text *out, unsigned byte, const char *special) {
    char *at = out->text + out->length;
    bool is_named = byte >= '\t' && byte <= '\r', is_printable = byte >= ' ' && byte <= '~';
    if (!is_printable || strchr(special, (int)byte)) *at++ = '\\';
    if (is_named || is_printable) {
        *at++ = is_named ? "tnvfr"[byte - '\t'] : (char)byte;
    } else {
        *at++ = 'x';
        *at++ = "0123456789abcdef"[byte / 16];
        *at++ = "0123456789abcdef"[byte % 16];
    }
    out->length = (size_t)(at - out->text);
}

/* Spells and removes the members between two bytes, with a range for each run of `shortest`. */
static void rea__spell_members(rea__set_text *out, rea__byte_set *set, unsigned first,
                               unsigned last, unsigned shortest) {
    for (unsigned byte = first, end; byte <= last; byte = end + 1) {
        for (end = byte; end <= last && rea__has_byte(set, end);) end++;
        if (end - byte < REA__MAX(shortest, 1)) continue;
        bool is_range = end - byte >= REA__MAX(shortest, 3) && shortest;
        for (unsigned member = byte; member < end; member++) {
            if (!is_range || member == byte || member == end - 1)
                rea__spell_byte(out, member, "\\[]^-");
            else if (member == byte + 1)
                out->text[out->length++] = '-';
        }
        rea__byte_set run = rea__set_range(byte, end - 1);
        rea__set_remove(set, &run);
    }
}

static void rea__spell_brackets(rea__set_text *out, rea__byte_set set, bool is_negated) {
    out->length = 0;
    out->text[out->length++] = '[';
    if (is_negated) out->text[out->length++] = '^';
    size_t opened = out->length;
    /* Long runs cross the kinds of bytes, as in [ -~]; shorter ones keep to letters or digits. */
    rea__spell_members(out, &set, 0, 127, 40);
    if (out->length != opened) rea__spell_members(out, &set, 0, 127, 30);
    rea__spell_members(out, &set, 0, ' ', 7);
    const rea__byte_set signs = {{0xfc00fffe00000000u, 0x78000001f8000001u, 0, 0}};
    if (rea__set_within(&signs, &set)) {
        out->length += (size_t)snprintf(out->text + out->length, sizeof "[:punct:]", "[:punct:]");
        rea__set_remove(&set, &signs);
    }
    if (out->length == opened && rea__has_byte(&set, '-')) {
        out->text[out->length++] = '-';
        set.words[0] &= ~((uint64_t)1 << '-');
    }
    bool digits_first = !rea__has_byte(&set, 'g') && !rea__has_byte(&set, 'G');
    if (digits_first) rea__spell_members(out, &set, '0', '9', 1);
    rea__spell_members(out, &set, 'A', 'Z', 1);
    rea__spell_members(out, &set, 'a', 'z', 1);
    rea__spell_members(out, &set, '0', '9', 1);
    rea__spell_members(out, &set, '_', '_', 0);
    rea__spell_members(out, &set, ' ', ' ', 0);
    rea__spell_members(out, &set, '\t', '\r', 0);
    rea__spell_members(out, &set, '!', '~', 0);
    rea__spell_members(out, &set, 0, 255, 1);
    out->text[out->length++] = ']';
}

static void rea__spell_set_text(rea__set_text *out, const rea__byte_set *set, unsigned alphabet) {
    rea__byte_set rest = rea__set_range(0, alphabet - 1);
    rea__set_remove(&rest, set);
    unsigned missing = rea__set_size(&rest);
    if (missing == 1 && rea__has_byte(&rest, '\n')) {
        out->text[0] = '.';
        out->length = 1;
    } else if (!missing) {
        out->length = (size_t)snprintf(out->text, sizeof out->text, "[\\x00-\\x%x]", alphabet - 1);
    } else {
        /* Nobody lists control bytes on purpose, so they tell which way the class was written. */
        bool is_negated = rea__has_byte(set, 1) && (rea__has_byte(set, 0) || missing < 100) &&
                          (rea__has_byte(set, 127) || missing < 100);
        rea__spell_brackets(out, is_negated ? rest : *set, is_negated);
    }
}

size_t rea__set_spelling_length(const rea__byte_set *set, unsigned alphabet) {
    rea__set_text text;
    rea__spell_set_text(&text, set, alphabet);
    return rea__set_size(set) == alphabet ? sizeof ".|\\n" - 1 : text.length;
}

static void rea__spell(rea__arena *arena, rea__spelling *out, const char *text, size_t length) {
    REA__RESERVE(arena, *out, out->count + length + 1);
    memcpy(out->items + out->count, text, length);
    out->items[out->count += length] = '\0';
}

void rea__spell_set(rea__arena *arena, const rea__byte_set *set, unsigned alphabet,
                    rea__spelling *out) {
    rea__set_text text;
    rea__spell_set_text(&text, set, alphabet);
    rea__spell(arena, out, text.text, text.length);
}

typedef struct rea__regex_speller {
    const rea__regexes *pool;
    rea__spelling *out;
    bool is_fixed;
    bool is_caseless;     /* inside (?i:) */
    rea__set_text *spare; /* kept here, out of the recursion's frames */
} rea__regex_speller;

typedef enum rea__binding_level {
    REA__IN_CHOICE,
    REA__IN_SEQUENCE,
    REA__IN_REPEAT
} rea__binding_level;

static void rea__say(const rea__regex_speller *speller, const char *text) {
    rea__spell(speller->pool->arena, speller->out, text, strlen(text));
}

static bool rea__spells_as_literal(const rea__regex_speller *speller, const rea__regex *regex) {
    return speller->is_caseless ? rea__is_literal(regex) : regex->set_size == 1;
}

static void rea__spell_literals(const rea__regex_speller *speller, const rea__regex *const *parts,
                                size_t count) {
    bool needs_quotes = false, has_word = false, has_escape = false;
    for (size_t i = 0; i < count; i++) {
        unsigned byte = rea__literal_byte(parts[i]);
        bool is_escaped = byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
        has_word |= rea__is_word_byte(byte);
        has_escape |= is_escaped;
        needs_quotes |= !is_escaped && !rea__is_word_byte(byte);
    }
    needs_quotes |= has_word && has_escape;
    if (needs_quotes) rea__say(speller, "\"");
    for (size_t i = 0; i < count; i++) {
        speller->spare->length = 0;
        rea__spell_byte(speller->spare, rea__literal_byte(parts[i]), "\\\"");
        rea__spell(speller->pool->arena, speller->out, speller->spare->text,
                   speller->spare->length);
    }
    if (needs_quotes) rea__say(speller, "\"");
}

/* Whether an expression means the same under (?i:). */
static bool rea__is_caseless(const rea__regex *regex) {
    for (uint32_t i = 0; i < regex->count; i++)
        if (!rea__is_caseless(regex->parts[i])) return false;
    uint64_t letters = regex->set.words[1];
    return !((letters ^ letters >> 32) & 0x7fffffe);
}

/* Whether two letters in both cases stand in a row somewhere in these parts of a sequence. */
static bool rea__has_caseless_word(const rea__regex *const *parts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const rea__regex *part = parts[i];
        if (i && rea__is_caseless_letter(parts[i - 1]) && rea__is_caseless_letter(part))
            return true;
        size_t step = part->kind == REA__REGEX_SEQUENCE ? part->count : 1;
        for (size_t j = 0; j < part->count; j += step)
            if (rea__has_caseless_word(part->parts + j, step)) return true;
    }
    return false;
}

static void rea__spell_at(rea__regex_speller *speller, const rea__regex *regex,
                          rea__binding_level place);

static void rea__spell_sequence(rea__regex_speller *speller, const rea__regex *const *parts,
                                size_t count) {
    for (size_t i = 0, end; i < count; i = end) {
        for (end = i; !speller->is_caseless && end < count && rea__is_caseless(parts[end]);) end++;
        if (rea__has_caseless_word(parts + i, end - i)) {
            rea__say(speller, "(?i:");
            speller->is_caseless = true;
            if (end - i == 1)
                rea__spell_at(speller, parts[i], REA__IN_CHOICE);
            else
                rea__spell_sequence(speller, parts + i, end - i);
            speller->is_caseless = false;
            rea__say(speller, ")");
            continue;
        }
        for (end = i; end < count && rea__spells_as_literal(speller, parts[end]);) end++;
        if (end > i)
            rea__spell_literals(speller, parts + i, end - i);
        else
            rea__spell_at(speller, parts[end++], REA__IN_SEQUENCE);
    }
}

static void rea__spell_repeat(rea__regex_speller *speller, const rea__regex *regex) {
    rea__spell_at(speller, regex->parts[0], REA__IN_REPEAT);
    unsigned least = regex->least, most = regex->most;
    char *bounds = speller->spare->text;
    size_t size = sizeof speller->spare->text;
    if (most == REA__UNBOUNDED)
        least > 1 ? snprintf(bounds, size, "{%u,}", least)
                  : snprintf(bounds, size, least ? "+" : "*");
    else if (most == 1)
        snprintf(bounds, size, "?");
    else
        least == most ? snprintf(bounds, size, "{%u}", most)
                      : snprintf(bounds, size, "{%u,%u}", least, most);
    rea__say(speller, bounds);
}

static void rea__spell_at(rea__regex_speller *speller, const rea__regex *regex,
                          rea__binding_level place) {
    bool is_any = regex->set_size == speller->pool->alphabet && !speller->is_fixed;
    bool is_grouped = regex->kind == REA__REGEX_CHOICE || is_any
                          ? place != REA__IN_CHOICE
                          : place == REA__IN_REPEAT && regex->count;
    if (is_grouped) rea__say(speller, "(");
    if (is_any) {
        rea__say(speller, ".|\\n");
    } else if (regex->kind == REA__REGEX_SET && rea__spells_as_literal(speller, regex)) {
        rea__spell_literals(speller, &regex, 1);
    } else if (regex->kind == REA__REGEX_SET) {
        rea__spell_set_text(speller->spare, &regex->set, speller->pool->alphabet);
        rea__spell(speller->pool->arena, speller->out, speller->spare->text,
                   speller->spare->length);
    } else if (regex->kind == REA__REGEX_REPEAT) {
        rea__spell_repeat(speller, regex);
    } else if (regex->kind == REA__REGEX_SEQUENCE) {
        if (!regex->count) rea__say(speller, "\"\"");
        rea__spell_sequence(speller, regex->parts, regex->count);
    }
    for (uint32_t i = 0; regex->kind == REA__REGEX_CHOICE && i < regex->count; i++) {
        if (i) rea__say(speller, "|");
        rea__spell_at(speller, regex->parts[i], REA__IN_CHOICE);
    }
    if (is_grouped) rea__say(speller, ")");
}

void rea__spell_regex(const rea__regexes *pool, const rea__regex *regex, bool is_fixed,
                      bool is_grouped, rea__spelling *out) {
    rea__set_text spare;
    rea__regex_speller speller = {pool, out, is_fixed, false, &spare};
    if (rea__is_caseless(regex) && rea__has_caseless_word(&regex, 1))
        rea__spell_sequence(&speller, &regex, 1);
    else
        rea__spell_at(&speller, regex, is_grouped ? REA__IN_SEQUENCE : REA__IN_CHOICE);
}
