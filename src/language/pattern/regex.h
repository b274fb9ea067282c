/* Regular expressions that simplify themselves as they are built. Equal ones are one object. */
#ifndef REA__REGEX_H
#define REA__REGEX_H

#include "base/map.h"
#include "language/flex/dfa.h"

/* Past these an expression counts as exploded. The depth also bounds every recursion over one. */
#define REA__REGEX_MAX_SIZE 20000
#define REA__REGEX_MAX_DEPTH 100

#define REA__UNBOUNDED UINT32_MAX

typedef enum rea__regex_kind {
    REA__REGEX_SET,
    REA__REGEX_SEQUENCE, /* of no parts for the empty text; never of one */
    REA__REGEX_CHOICE,
    REA__REGEX_REPEAT,
    REA__REGEX_EXPLODED /* anything built from it is too */
} rea__regex_kind;

typedef struct rea__regex {
    rea__regex_kind kind;
    uint32_t least, most; /* repeats of parts[0] */
    uint32_t count;
    const struct rea__regex *const *parts;
    rea__byte_set set;
    uint32_t set_size;
    uint32_t size; /* about its length when spelled */
    uint32_t depth;
    bool is_nullable, is_unbounded;
} rea__regex;

typedef REA__ARRAY(const rea__regex *) rea__regex_list;

typedef struct rea__regexes {
    rea__arena *arena;
    unsigned alphabet;
    size_t max_size;
    size_t effort; /* parts that may still be built */
    rea__names keys;
    rea__regex_list all;
    const rea__regex *empty, *exploded;
} rea__regexes;

REA__INTERNAL rea__regexes *rea__regexes_new(rea__arena *arena, unsigned alphabet);

REA__INTERNAL const rea__regex *rea__regex_set(rea__regexes *pool, const rea__byte_set *set);
REA__INTERNAL const rea__regex *rea__regex_then(rea__regexes *pool, const rea__regex *first,
                                                const rea__regex *second);
/* `first` may be NULL, for no text at all. */
REA__INTERNAL const rea__regex *rea__regex_or(rea__regexes *pool, const rea__regex *first,
                                              const rea__regex *second);
REA__INTERNAL const rea__regex *rea__regex_repeat(rea__regexes *pool, const rea__regex *body,
                                                  uint32_t least, uint32_t most);

/* A sequence or a choice of exactly these parts, or the one part itself. */
REA__INTERNAL const rea__regex *rea__regex_of(rea__regexes *pool, rea__regex_kind kind,
                                              const rea__regex *const *parts, size_t count);

/* One letter in both cases. */
REA__INLINE bool rea__is_caseless_letter(const rea__regex *regex) {
    uint64_t letters = regex->set.words[1];
    return regex->set_size == 2 && (letters & 0x7fffffe) && letters >> 32 == (uint32_t)letters;
}

REA__INLINE bool rea__is_literal(const rea__regex *regex) {
    return regex->set_size == 1 || rea__is_caseless_letter(regex);
}

/* The byte of a literal; for a letter in both cases, the small one. */
REA__INLINE unsigned rea__literal_byte(const rea__regex *regex) {
    unsigned word = 0;
    while (!regex->set.words[word]) word++;
    return word * 64 + rea__lowest_bit(regex->set.words[word]) + (regex->set_size == 2 ? 32 : 0);
}

/* The shortest expression found for a rule's minimal automaton, which accepts something. */
REA__INTERNAL const rea__regex *rea__regex_from_dfa(rea__regexes *pool, const rea__dfa *dfa);

/* The same language, as a person would more likely spell it. */
REA__INTERNAL const rea__regex *rea__regex_mend(rea__regexes *pool, const rea__regex *regex);

typedef REA__ARRAY(char) rea__spelling;

/* The length of a set in flex's syntax. */
REA__INTERNAL size_t rea__set_spelling_length(const rea__byte_set *set, unsigned alphabet);

/* Appends an expression in flex's syntax. With `is_fixed`, it is a sequence of sets, and is spelled
 * so that flex sees its length. With `is_grouped`, a choice gets parentheses. */
REA__INTERNAL void rea__spell_regex(const rea__regexes *pool, const rea__regex *regex,
                                    bool is_fixed, bool is_grouped, rea__spelling *out);

/* Appends one set. */
REA__INTERNAL void rea__spell_set(rea__arena *arena, const rea__byte_set *set, unsigned alphabet,
                                  rea__spelling *out);

#endif
