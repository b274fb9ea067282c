/* Growing arrays, and sorting and searching by a 64-bit key. */
#ifndef REA__ARRAY_H
#define REA__ARRAY_H

#include "base/job.h"

/* Zeroed, it is empty. One array always grows in the same arena. */
#define REA__ARRAY(type)                                                                           \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

typedef REA__ARRAY(uint32_t) rea__ids;
typedef REA__ARRAY(uint64_t) rea__addresses;

/* `items` is the address of the array's pointer. */
REA__INTERNAL REA__NOINLINE void rea__grow(rea__arena *arena, void *items, size_t *capacity,
                                           size_t needed, size_t size);

#define REA__RESERVE(arena, array, needed)                                                         \
    ((needed) > (array).capacity                                                                   \
         ? rea__grow(arena, &(array).items, &(array).capacity, needed, sizeof(*(array).items))     \
         : (void)0)

/* Just past the last element. C allows no arithmetic on the null pointer of an empty array. */
#define REA__END(array) ((array).count ? (array).items + (array).count : (array).items)

/* A pointer to a new last element, which is not cleared. */
#define REA__APPEND(arena, array)                                                                  \
    (REA__RESERVE(arena, array, (array).count + 1), &(array).items[(array).count++])

/* Appends `value`, which may be read from the array itself but must not grow it. */
#define REA__PUSH(arena, array, value)                                                             \
    (REA__RESERVE(arena, array, (array).count + 1), (array).items[(array).count] = (value),        \
     (void)(array).count++)

/* Gives the memory back and leaves the array empty. */
#define REA__RELEASE(arena, array)                                                                 \
    (rea__resize(arena, (array).items, (array).capacity * sizeof(*(array).items), 0),              \
     (void)REA__ZERO(array))

/* Sorts elements that begin with a uint64_t by it, stably and in linear time. */
REA__INTERNAL void rea__sort(rea__arena *scratch, void *items, size_t count, size_t size);

/* Sorts addresses and drops the repeats. Returns how many are left. */
REA__INTERNAL size_t rea__sort_unique(rea__arena *scratch, uint64_t *items, size_t count);

/* A binary heap, whose least key comes out first. */
REA__INTERNAL void rea__heap_push(rea__arena *arena, rea__addresses *heap, uint64_t key);
REA__INTERNAL uint64_t rea__heap_pop(rea__addresses *heap);

/* A counting sort by small keys: count each element, begin, and take a place for each. Then group k
 * lies from first[k] up to first[k + 1]. */
typedef struct rea__grouping {
    uint32_t *first;
    size_t groups;
} rea__grouping;

REA__INLINE rea__grouping rea__grouping_for(rea__arena *arena, size_t groups) {
    rea__grouping grouping = {REA__NEW(arena, uint32_t, groups + 2), groups};
    return grouping;
}

REA__HOT void rea__count_member(rea__grouping grouping, size_t key) { grouping.first[key + 2]++; }

REA__INLINE void rea__begin_placing(rea__grouping grouping) {
    for (size_t i = 2; i < grouping.groups + 2; i++) grouping.first[i] += grouping.first[i - 1];
}

REA__HOT uint32_t rea__place_member(rea__grouping grouping, size_t key) {
    return grouping.first[key + 1]++;
}

/* A list of numbers for each of some elements: that of i is items[first[i]] to items[first[i + 1]].
 */
typedef struct rea__lists {
    uint32_t *first, *items;
} rea__lists;

/* Groups pairs of numbers, each held as key << 32 | value, by key. */
REA__INTERNAL rea__lists rea__group_pairs(rea__arena *arena, const rea__addresses *pairs,
                                          size_t keys);

REA__INLINE uint64_t rea__key_at(const void *items, size_t index, size_t size) {
    uint64_t key;
    memcpy(&key, (const uint8_t *)items + index * size, sizeof key);
    return key;
}

/* How many elements, sorted by their leading uint64_t, have one that is at most `key`. */
REA__INLINE size_t rea__rank(const void *items, size_t count, size_t size, uint64_t key) {
    size_t first = 0;
    for (; count > 1; count -= count / 2)
        first += rea__key_at(items, first + count / 2, size) <= key ? count / 2 : 0;
    return first + (count && rea__key_at(items, first, size) <= key);
}

/* The same for those below `key`: the place of the first that has it, if any does. */
REA__INLINE size_t rea__rank_below(const void *items, size_t count, size_t size, uint64_t key) {
    return key ? rea__rank(items, count, size, key - 1) : 0;
}

#endif
