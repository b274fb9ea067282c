/* The last touches to an expression, where the shortest is not what people write.
 *
 * They list words whole: else|while, not (els|whil)e. So each stretch of literals that holds a
 * choice is multiplied out, unless that is much longer. They also keep a loop with the class that
 * begins it, and count what comes several times in a row. */
#include "language/pattern/regex.h"

#define REA__MAX_WORDS 1000

/* A few letters or signs that factoring may have gathered from different words. */
static bool rea__is_gathered_set(const rea__regex *regex) {
    bool has_digit = regex->set.words[0] >> '0' & 0x3ff;
    bool has_blank = regex->set.words[0] << (63 - ' ');
    return regex->kind == REA__REGEX_SET && regex->set_size <= 6 && !has_digit && !has_blank;
}

static bool rea__is_wordy(const rea__regex *regex, bool *has_choice) {
    if (regex->kind == REA__REGEX_SET) return rea__is_literal(regex) || rea__is_gathered_set(regex);
    if (regex->kind == REA__REGEX_REPEAT && regex->most != 1) return false;
    bool found = regex->kind == REA__REGEX_CHOICE;
    for (uint32_t i = 0; i < regex->count; i++)
        if (!rea__is_wordy(regex->parts[i], &found)) return false;
    *has_choice |= found;
    return true;
}

/* Appends the literals of a set; a letter in both cases is one. */
static void rea__list_literals(rea__regexes *pool, rea__byte_set set, rea__regex_list *words) {
    for (unsigned byte = 0; byte < 256; byte++) {
        if (!rea__has_byte(&set, byte)) continue;
        rea__byte_set literal = rea__set_range(byte, byte);
        if (byte >= 'A' && byte <= 'Z' && rea__has_byte(&set, byte + 32))
            rea__set_add(&literal, byte + 32);
        rea__set_remove(&set, &literal);
        const rea__regex *word = rea__regex_set(pool, &literal);
        REA__PUSH(pool->arena, *words, word);
    }
}

/* Appends the words of a wordy expression; returns false when there are too many. */
static bool rea__list_words(rea__regexes *pool, const rea__regex *regex, rea__regex_list *words) {
    if (regex->kind == REA__REGEX_SET) rea__list_literals(pool, regex->set, words);
    if (regex->kind == REA__REGEX_REPEAT) REA__PUSH(pool->arena, *words, pool->empty);
    if (regex->kind != REA__REGEX_SEQUENCE) {
        for (uint32_t i = 0; i < regex->count; i++)
            if (!rea__list_words(pool, regex->parts[i], words)) return false;
        return words->count <= REA__MAX_WORDS;
    }
    rea__regex_list heads = {NULL, 0, 0};
    REA__PUSH(pool->arena, heads, pool->empty);
    for (uint32_t i = 0; i < regex->count; i++) {
        rea__regex_list tails = {NULL, 0, 0}, longer = {NULL, 0, 0};
        if (!rea__list_words(pool, regex->parts[i], &tails)) return false;
        if (heads.count * tails.count > REA__MAX_WORDS) return false;
        for (size_t pair = 0; pair < heads.count * tails.count; pair++) {
            const rea__regex *word = rea__regex_then(pool, heads.items[pair / tails.count],
                                                     tails.items[pair % tails.count]);
            REA__PUSH(pool->arena, longer, word);
        }
        heads = longer;
    }
    for (size_t i = 0; i < heads.count; i++) REA__PUSH(pool->arena, *words, heads.items[i]);
    return words->count <= REA__MAX_WORDS;
}

/* The order of a dictionary. */
static bool rea__comes_before(const rea__regex *a, const rea__regex *b) {
    for (uint32_t i = 0; i < a->count && i < b->count; i++) {
        const rea__regex *x = a->parts[i], *y = b->parts[i];
        if (x != y)
            return x->set_size && y->set_size && rea__literal_byte(x) < rea__literal_byte(y);
    }
    return a->count < b->count;
}

/* The choice of all words of an expression, or NULL when the expression reads better as it is. */
static const rea__regex *rea__word_list(rea__regexes *pool, const rea__regex *regex) {
    rea__regex_list words = {NULL, 0, 0};
    if (regex == pool->exploded || !rea__list_words(pool, regex, &words)) return NULL;
    const rea__regex *signs = NULL;
    bool is_optional = false;
    size_t count = 0;
    for (size_t i = 0; i < words.count; i++) {
        const rea__regex *word = words.items[i];
        size_t same = 0;
        while (same < count && words.items[same] != word) same++;
        if (word == pool->empty)
            is_optional = true;
        else if (word->kind == REA__REGEX_SET)
            signs = rea__regex_or(pool, signs, word);
        else if (same == count)
            words.items[count++] = word;
    }
    for (size_t i = 1; i < count; i++)
        for (size_t j = i; j && rea__comes_before(words.items[j], words.items[j - 1]); j--) {
            const rea__regex *later = words.items[j - 1];
            words.items[j - 1] = words.items[j];
            words.items[j] = later;
        }
    if (signs) words.items[count++] = signs;
    const rea__regex *list = rea__regex_of(pool, REA__REGEX_CHOICE, words.items, count);
    return list->size > (count > 12 ? 4 : 2) * regex->size + 8
               ? NULL
               : rea__regex_repeat(pool, list, !is_optional, 1);
}

REA__INLINE bool rea__is_sign(const rea__regex *regex) {
    uint64_t letters = 0x7fffffe87fffffeu; /* and '_' */
    if (regex->kind == REA__REGEX_REPEAT) regex = regex->parts[0];
    return regex->kind == REA__REGEX_SET && !(regex->set.words[1] & letters);
}

static bool rea__has_letter(const rea__regex *regex) {
    for (uint32_t i = 0; i < regex->count; i++)
        if (rea__has_letter(regex->parts[i])) return true;
    return regex->kind == REA__REGEX_SET && !rea__is_sign(regex);
}

/* Appends an expression to the parts of one of this kind. */
static void rea__splice_part(rea__regexes *pool, rea__regex_list *parts, rea__regex_kind kind,
                             const rea__regex *part) {
    for (uint32_t i = 0; part->kind == kind && i < part->count; i++)
        REA__PUSH(pool->arena, *parts, part->parts[i]);
    if (part->kind != kind) REA__PUSH(pool->arena, *parts, part);
}

/* The list of words for the stretch of a sequence that begins at `first`, or NULL. Signs around
 * words, as in "."(byte|word), stay outside. */
static const rea__regex *rea__mend_stretch(rea__regexes *pool, const rea__regex *sequence,
                                           uint32_t first, uint32_t *end) {
    bool has_choice = false, has_letter = false;
    const rea__regex *const *parts = sequence->parts + first;
    if (first && rea__is_literal(parts[0]) && rea__is_literal(parts[-1]) &&
        !rea__is_sign(parts[-1]))
        return NULL;
    for (*end = first; *end < sequence->count && rea__is_wordy(sequence->parts[*end], &has_choice);
         ++*end)
        has_letter |= rea__has_letter(sequence->parts[*end]);
    if (!has_choice || (has_letter && rea__is_sign(sequence->parts[first]))) return NULL;
    while (has_letter && rea__is_sign(sequence->parts[*end - 1])) --*end;
    return rea__word_list(
        pool, rea__regex_of(pool, REA__REGEX_SEQUENCE, sequence->parts + first, *end - first));
}

/* A branch followed by `star`, if its last part takes that in: x x* is x+, and so is x+ y* for y in
 * x. */
static const rea__regex *rea__absorb_star(rea__regexes *pool, const rea__regex *branch,
                                          const rea__regex *star) {
    const rea__regex *last =
        branch->kind == REA__REGEX_SEQUENCE ? branch->parts[branch->count - 1] : branch;
    const rea__regex *body = star->parts[0];
    if (last == body) return rea__regex_then(pool, branch, star);
    bool is_loop = last->kind == REA__REGEX_REPEAT && last->most == REA__UNBOUNDED;
    return is_loop && last->parts[0]->set_size && rea__set_within(&body->set, &last->parts[0]->set)
               ? branch
               : NULL;
}

/* A choice with the star behind it moved into each branch, if half of them take it in; or NULL. */
static const rea__regex *rea__share_out_star(rea__regexes *pool, const rea__regex *choice,
                                             const rea__regex *star) {
    if (choice->kind != REA__REGEX_CHOICE || star->kind != REA__REGEX_REPEAT || star->least ||
        star->most != REA__UNBOUNDED || !star->parts[0]->set_size)
        return NULL;
    const rea__regex **branches = REA__NEW(pool->arena, const rea__regex *, choice->count);
    uint32_t absorbing = 0;
    for (uint32_t i = 0; i < choice->count; i++) {
        if (choice->parts[i] == pool->empty) return NULL;
        branches[i] = rea__absorb_star(pool, choice->parts[i], star);
        absorbing += branches[i] != NULL;
        if (!branches[i]) branches[i] = rea__regex_then(pool, choice->parts[i], star);
    }
    return 2 * absorbing >= choice->count
               ? rea__regex_of(pool, REA__REGEX_CHOICE, branches, choice->count)
               : NULL;
}

/* A count for the parts from `first` on, if a few that are not all literals come three times; or
 * NULL. */
static const rea__regex *rea__count_stretch(rea__regexes *pool, const rea__regex *sequence,
                                            uint32_t first, uint32_t *end) {
    const rea__regex *const *parts = sequence->parts + first;
    bool is_literal = true;
    for (uint32_t length = 1; length <= 4 && first + 3 * length <= sequence->count; length++) {
        is_literal &= rea__is_literal(parts[length - 1]);
        uint32_t same = length;
        while (first + same < sequence->count && parts[same] == parts[same - length]) same++;
        if (is_literal || length == 1 || same < 3 * length) continue;
        *end = first + same / length * length;
        const rea__regex *unit = rea__regex_of(pool, REA__REGEX_SEQUENCE, parts, length);
        return rea__regex_repeat(pool, rea__regex_mend(pool, unit), same / length, same / length);
    }
    return NULL;
}

/* The mended form of the parts of a sequence from `first` to `end`, or NULL to take one as it
 * comes. */
static const rea__regex *rea__mend_sequence(rea__regexes *pool, const rea__regex *sequence,
                                            uint32_t first, uint32_t *end) {
    const rea__regex *mended = rea__count_stretch(pool, sequence, first, end);
    if (!mended && first + 1 < sequence->count &&
        (mended = rea__share_out_star(pool, sequence->parts[first], sequence->parts[first + 1]))) {
        *end = first + 2;
        return rea__regex_mend(pool, mended);
    }
    return mended ? mended : rea__mend_stretch(pool, sequence, first, end);
}

/* Takes x? off the front of a sequence that begins with it, or gives NULL. */
static const rea__regex *rea__after_option(rea__regexes *pool, const rea__regex *sequence,
                                           const rea__regex *x) {
    if (sequence->kind != REA__REGEX_SEQUENCE || !sequence->count ||
        sequence->parts[0] != rea__regex_repeat(pool, x, 0, 1))
        return NULL;
    return rea__regex_of(pool, REA__REGEX_SEQUENCE, sequence->parts + 1, sequence->count - 1);
}

/* Makes x?y? of (x|x?y)?, also where factoring has taken a shared end out of x and y, as it does
 * with the digits of a fraction and an exponent; or gives NULL. */
static const rea__regex *rea__split_options(rea__regexes *pool, const rea__regex *regex) {
    if (regex->kind != REA__REGEX_REPEAT || regex->most != 1) return NULL;
    const rea__regex *choice = regex->parts[0], *end = pool->empty;
    if (choice->kind == REA__REGEX_SEQUENCE && choice->count) {
        end = rea__regex_of(pool, REA__REGEX_SEQUENCE, choice->parts + 1, choice->count - 1);
        choice = choice->parts[0];
    }
    for (uint32_t i = 0; choice->kind == REA__REGEX_CHOICE && choice->count == 2 && i < 2; i++) {
        const rea__regex *x = rea__regex_then(pool, choice->parts[i], end);
        const rea__regex *y = rea__after_option(pool, choice->parts[1 - i], x);
        if (y)
            return rea__regex_then(pool, rea__regex_repeat(pool, x, 0, 1),
                                   rea__regex_repeat(pool, rea__regex_then(pool, y, end), 0, 1));
    }
    return NULL;
}

const rea__regex *rea__regex_mend(rea__regexes *pool, const rea__regex *regex) {
    bool has_choice = false;
    const rea__regex *mended = rea__split_options(pool, regex);
    if (mended && mended != pool->exploded) regex = mended;
    mended = NULL;
    if (regex->kind == REA__REGEX_CHOICE && rea__is_wordy(regex, &has_choice))
        mended = rea__word_list(pool, regex);
    if (mended || !regex->count) return mended ? mended : regex;

    rea__regex_list parts = {NULL, 0, 0};
    for (uint32_t i = 0, end; i < regex->count; i = end) {
        mended =
            regex->kind == REA__REGEX_SEQUENCE ? rea__mend_sequence(pool, regex, i, &end) : NULL;
        if (!mended) {
            end = i + 1;
            mended = rea__regex_mend(pool, regex->parts[i]);
        }
        if (mended == pool->exploded) return regex;
        if (regex->kind == REA__REGEX_REPEAT)
            REA__PUSH(pool->arena, parts, mended);
        else
            rea__splice_part(pool, &parts, regex->kind, mended);
    }
    mended = regex->kind == REA__REGEX_REPEAT
                 ? rea__regex_repeat(pool, parts.items[0], regex->least, regex->most)
                 : rea__regex_of(pool, regex->kind, parts.items, parts.count);
    return mended == pool->exploded ? regex : mended;
}
