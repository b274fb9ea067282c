/* Building regular expressions. A sequence folds x x* into x+ and counts repeats; a choice joins
 * sets, factors out what its branches begin or end with, and turns an empty branch into x?. */
#include "language/pattern/regex.h"

#define REA__REGEX_EFFORT ((size_t)8 * 1000 * 1000)

static void rea__measure_regex(const rea__regexes *pool, rea__regex *regex) {
    size_t size = 0;
    regex->is_nullable = regex->kind == REA__REGEX_SEQUENCE;
    for (uint32_t i = 0; i < regex->count; i++) {
        const rea__regex *part = regex->parts[i];
        size += part->size;
        regex->is_unbounded |= part->is_unbounded || regex->most == REA__UNBOUNDED;
        regex->depth = REA__MAX(regex->depth, part->depth + 1);
        if (regex->kind == REA__REGEX_SEQUENCE)
            regex->is_nullable &= part->is_nullable;
        else
            regex->is_nullable |= part->is_nullable;
    }
    if (regex->kind == REA__REGEX_SET) {
        regex->set_size = rea__set_size(&regex->set);
        size = rea__is_literal(regex) ? 1 : rea__set_spelling_length(&regex->set, pool->alphabet);
    }
    if (regex->kind == REA__REGEX_CHOICE) size += regex->count + 1;
    if (regex->kind == REA__REGEX_REPEAT) {
        regex->is_nullable |= !regex->least;
        size += regex->parts[0]->kind == REA__REGEX_SEQUENCE ? 3 : 1;
    }
    regex->size = (uint32_t)REA__MIN(size, INT32_MAX);
}

/* Finds or makes the expression. Its key is its kind and bounds, and then its set or its parts. */
static const rea__regex *rea__intern_regex(rea__regexes *pool, rea__regex regex) {
    bool is_set = regex.kind == REA__REGEX_SET;
    uint32_t head[4] = {(uint32_t)regex.kind, regex.least, regex.most, regex.count};
    size_t size = is_set ? sizeof regex.set : regex.count * sizeof(void *);
    if (pool->effort <= regex.count) return pool->exploded;
    pool->effort -= regex.count + 1;
    uint8_t *key = REA__NEW_RAW(pool->arena, uint8_t, sizeof head + size);
    memcpy(key, head, sizeof head);
    if (size)
        memcpy(key + sizeof head, is_set ? (const void *)&regex.set : (const void *)regex.parts,
               size);
    uint32_t id = rea__names_add(pool->arena, &pool->keys, key, sizeof head + size);
    if (id == pool->all.count) {
        regex.parts = (const rea__regex *const *)(const void *)(key + sizeof head);
        rea__measure_regex(pool, &regex);
        const rea__regex *made = REA__COPY(pool->arena, rea__regex, &regex, 1);
        REA__PUSH(pool->arena, pool->all, made);
    }
    const rea__regex *found = pool->all.items[id];
    return found->size > pool->max_size || found->depth > REA__REGEX_MAX_DEPTH ? pool->exploded
                                                                               : found;
}

static rea__regex rea__blank_regex(rea__regex_kind kind, const rea__regex *const *parts,
                                   size_t count) {
    rea__regex regex;
    REA__ZERO(regex);
    regex.kind = kind;
    regex.parts = parts;
    regex.count = (uint32_t)count;
    return regex;
}

rea__regexes *rea__regexes_new(rea__arena *arena, unsigned alphabet) {
    rea__regexes *pool = REA__NEW(arena, rea__regexes, 1);
    pool->arena = arena;
    pool->alphabet = alphabet;
    pool->max_size = REA__REGEX_MAX_SIZE;
    pool->effort = REA__REGEX_EFFORT;
    rea__regex exploded = rea__blank_regex(REA__REGEX_EXPLODED, NULL, 0);
    exploded.size = INT32_MAX;
    pool->exploded = REA__COPY(arena, rea__regex, &exploded, 1);
    pool->empty = rea__regex_of(pool, REA__REGEX_SEQUENCE, NULL, 0);
    return pool;
}

const rea__regex *rea__regex_set(rea__regexes *pool, const rea__byte_set *set) {
    rea__regex regex = rea__blank_regex(REA__REGEX_SET, NULL, 0);
    regex.set = *set;
    return rea__intern_regex(pool, regex);
}

const rea__regex *rea__regex_of(rea__regexes *pool, rea__regex_kind kind,
                                const rea__regex *const *parts, size_t count) {
    return count == 1 ? parts[0] : rea__intern_regex(pool, rea__blank_regex(kind, parts, count));
}

/* The parts of an expression of this kind; any other is its own only part. */
typedef struct rea__regex_parts {
    const rea__regex *const *items;
    size_t count;
} rea__regex_parts;

static rea__regex_parts rea__parts_of(const rea__regex *const *regex, rea__regex_kind kind) {
    rea__regex_parts own = {(*regex)->parts, (*regex)->count}, alone = {regex, 1};
    return (*regex)->kind == kind ? own : alone;
}

/* Any expression seen as a repeat. */
typedef struct rea__repetition {
    const rea__regex *body;
    uint32_t least, most;
} rea__repetition;

static rea__repetition rea__repetition_of(const rea__regex *regex) {
    rea__repetition repetition = {regex, 1, 1};
    if (regex->kind != REA__REGEX_REPEAT) return repetition;
    repetition.body = regex->parts[0];
    repetition.least = regex->least;
    repetition.most = regex->most;
    return repetition;
}

static uint32_t rea__add_bounds(uint32_t a, uint32_t b) {
    return a == REA__UNBOUNDED || b == REA__UNBOUNDED ? REA__UNBOUNDED : a + b;
}

const rea__regex *rea__regex_repeat(rea__regexes *pool, const rea__regex *body, uint32_t least,
                                    uint32_t most) {
    if (body == pool->exploded || body == pool->empty || (least == 1 && most == 1)) return body;
    if (!most) return pool->empty;
    if (body->is_nullable && most == 1) return body;
    rea__repetition inner = rea__repetition_of(body);
    if (inner.body != body && inner.least <= 1 && (most == 1 || most == REA__UNBOUNDED))
        return rea__regex_repeat(pool, inner.body, least * inner.least,
                                 most == 1 ? inner.most : most);
    if (body->kind == REA__REGEX_CHOICE && most == REA__UNBOUNDED) {
        /* (a+|b)* is (a|b)*. */
        const rea__regex *plain = NULL;
        bool is_changed = false;
        for (uint32_t i = 0; i < body->count; i++) {
            inner = rea__repetition_of(body->parts[i]);
            is_changed |= inner.body != body->parts[i] && inner.least == 1;
        }
        for (uint32_t i = 0; is_changed && i < body->count; i++) {
            inner = rea__repetition_of(body->parts[i]);
            plain = rea__regex_or(pool, plain, inner.least == 1 ? inner.body : body->parts[i]);
        }
        if (is_changed) body = plain;
    }
    rea__regex regex = rea__blank_regex(REA__REGEX_REPEAT, &body, 1);
    regex.least = body->is_nullable ? 0 : least;
    regex.most = most;
    return rea__intern_regex(pool, regex);
}

static bool rea__ends_with(const rea__regex_list *list, size_t end, rea__regex_parts tail) {
    return tail.count <= end &&
           !memcmp(list->items + end - tail.count, tail.items, tail.count * sizeof(void *));
}

/* Makes one repeat of the last parts of a sequence, if they are x and x*, or x* and x. */
static bool rea__fold_sequence_end(rea__regexes *pool, rea__regex_list *list) {
    size_t end = list->count, start = end;
    if (end < 2) return false;
    const rea__regex *last = list->items[end - 1];
    rea__repetition whole = rea__repetition_of(last),
                    more = rea__repetition_of(list->items[end - 2]);
    rea__regex_parts body = rea__parts_of(&whole.body, REA__REGEX_SEQUENCE);
    if (more.body == whole.body) {
        /* A doubled letter is no repeat, and nor is an optional one after it. */
        bool is_bounded = more.most != REA__UNBOUNDED && whole.most != REA__UNBOUNDED;
        if (rea__is_literal(whole.body) && is_bounded && more.most == 1 && whole.most == 1)
            return false;
        start = end - 2;
    } else if (whole.body != last && rea__ends_with(list, end - 1, body)) {
        more.least = more.most = 1;
        start = end - 1 - body.count;
    }
    for (size_t i = end - 1; start == end && i-- && end - i < 32;) {
        whole = rea__repetition_of(list->items[i]);
        body = rea__parts_of(&whole.body, REA__REGEX_SEQUENCE);
        if (whole.body == list->items[i] || body.count != end - i - 1 ||
            !rea__ends_with(list, end, body))
            continue;
        more.least = more.most = 1;
        start = i;
    }
    if (start == end) return false;
    list->items[start] = rea__regex_repeat(pool, whole.body, whole.least + more.least,
                                           rea__add_bounds(whole.most, more.most));
    list->count = start + 1;
    return true;
}

const rea__regex *rea__regex_then(rea__regexes *pool, const rea__regex *first,
                                  const rea__regex *second) {
    if (first == pool->empty || second == pool->exploded) return second;
    if (second == pool->empty || first == pool->exploded) return first;
    rea__regex_parts before = rea__parts_of(&first, REA__REGEX_SEQUENCE);
    rea__regex_parts after = rea__parts_of(&second, REA__REGEX_SEQUENCE);
    rea__regex_list list = {NULL, 0, 0};
    REA__RESERVE(pool->arena, list, before.count + after.count);
    for (size_t i = 0; i < before.count; i++) list.items[list.count++] = before.items[i];
    for (size_t i = 0; i < after.count; i++) {
        list.items[list.count++] = after.items[i];
        while (rea__fold_sequence_end(pool, &list)) continue;
    }
    const rea__regex *result = rea__regex_of(pool, REA__REGEX_SEQUENCE, list.items, list.count);
    REA__RELEASE(pool->arena, list);
    return result;
}

/* A sequence without its first or last `count` parts. */
static const rea__regex *rea__rest_of(rea__regexes *pool, rea__regex_parts parts, bool is_front,
                                      size_t count) {
    return rea__regex_of(pool, REA__REGEX_SEQUENCE, parts.items + (is_front ? count : 0),
                         parts.count - count);
}

/* Two branches as one, if they share their first or last parts, or NULL. */
static const rea__regex *rea__factor_branches(rea__regexes *pool, const rea__regex *a,
                                              const rea__regex *b, bool is_front) {
    rea__regex_parts x = rea__parts_of(&a, REA__REGEX_SEQUENCE);
    rea__regex_parts y = rea__parts_of(&b, REA__REGEX_SEQUENCE);
    size_t shared = 0, most = REA__MIN(x.count, y.count);
    while (shared < most && x.items[is_front ? shared : x.count - 1 - shared] ==
                                y.items[is_front ? shared : y.count - 1 - shared])
        shared++;
    if (!shared) return NULL;
    /* Two words share their last letters by chance, and would then be kept from their prefixes. */
    if (!is_front && shared < REA__MIN(most, 3) && x.items[x.count - 1]->set.words[1] &&
        rea__is_literal(x.items[x.count - 1]) && rea__is_literal(x.items[x.count - 1 - shared]) &&
        rea__is_literal(y.items[y.count - 1 - shared]))
        return NULL;
    const rea__regex *common = rea__rest_of(pool, x, !is_front, x.count - shared);
    const rea__regex *rest = rea__regex_or(pool, rea__rest_of(pool, x, is_front, shared),
                                           rea__rest_of(pool, y, is_front, shared));
    return is_front ? rea__regex_then(pool, common, rest) : rea__regex_then(pool, rest, common);
}

static const rea__regex *rea__join_branches(rea__regexes *pool, const rea__regex *a,
                                            const rea__regex *b) {
    if (a == b) return a;
    if (a->kind == REA__REGEX_SET && b->kind == REA__REGEX_SET) {
        rea__byte_set set = a->set;
        rea__set_join(&set, &b->set);
        return rea__regex_set(pool, &set);
    }
    rea__repetition x = rea__repetition_of(a), y = rea__repetition_of(b);
    if (x.body == y.body && x.least <= rea__add_bounds(y.most, 1) &&
        y.least <= rea__add_bounds(x.most, 1))
        return rea__regex_repeat(pool, x.body, REA__MIN(x.least, y.least),
                                 REA__MAX(x.most, y.most));
    const rea__regex *joined = rea__factor_branches(pool, a, b, true);
    return joined ? joined : rea__factor_branches(pool, a, b, false);
}

/* Takes the empty text out of x? and notes it. */
static const rea__regex *rea__without_option(const rea__regexes *pool, const rea__regex *regex,
                                             bool *is_optional) {
    bool is_option = regex->kind == REA__REGEX_REPEAT && regex->most == 1;
    *is_optional |= is_option || regex == pool->empty;
    return is_option ? regex->parts[0] : regex;
}

const rea__regex *rea__regex_or(rea__regexes *pool, const rea__regex *first,
                                const rea__regex *second) {
    if (!first || first == second || second == pool->exploded) return second;
    if (first == pool->exploded) return first;
    bool is_optional = false;
    first = rea__without_option(pool, first, &is_optional);
    second = rea__without_option(pool, second, &is_optional);
    if (first == pool->empty || second == pool->empty)
        return rea__regex_repeat(pool, first == pool->empty ? second : first, 0, 1);

    rea__regex_parts old = rea__parts_of(&first, REA__REGEX_CHOICE);
    rea__regex_parts added = rea__parts_of(&second, REA__REGEX_CHOICE);
    rea__regex_list list = {NULL, 0, 0};
    REA__RESERVE(pool->arena, list, old.count + added.count);
    for (size_t i = 0; i < old.count; i++) list.items[list.count++] = old.items[i];
    for (size_t i = 0; i < added.count; i++) {
        const rea__regex *joined = NULL;
        size_t place = 0;
        while (place < list.count &&
               !(joined = rea__join_branches(pool, list.items[place], added.items[i])))
            place++;
        list.items[place] = joined ? joined : added.items[i];
        list.count += !joined;
    }
    const rea__regex *result = rea__regex_of(pool, REA__REGEX_CHOICE, list.items, list.count);
    REA__RELEASE(pool->arena, list);
    return rea__regex_repeat(pool, result, !is_optional, 1);
}
