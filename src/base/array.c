/* Array growth, and a sort: it inserts when the elements are few, merges when the runs that are in
 * order are few, and else sorts by the bits in which the keys differ. Fresh memory costs more than
 * moving elements does, so each way touches little of it. */
#include "base/array.h"

void rea__grow(rea__arena *arena, void *items, size_t *capacity, size_t needed, size_t size) {
    size_t wanted = REA__MAX(*capacity * 2, (size_t)8);
    wanted = REA__MAX(wanted, needed);
    if (wanted > SIZE_MAX / 2 / size) rea__fail(arena->job, REA_ERROR_MEMORY, "out of memory");
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = rea__resize(arena, memory, *capacity * size, wanted * size);
    memcpy(items, &memory, sizeof memory);
    *capacity = wanted;
}

/* Just past the elements in order that start at `run`. */
REA__HOT uint8_t *rea__end_of_run(uint8_t *run, const uint8_t *end, size_t size) {
    do run += size;
    while (run < end && rea__key_at(run - size, 0, size) <= rea__key_at(run, 0, size));
    return run;
}

/* Puts each element from `rest` on into its place among those before it. */
REA__HOT void rea__sort_by_inserting(uint8_t *items, uint8_t *rest, const uint8_t *end,
                                     uint8_t *spare, size_t size) {
    for (; rest < end; rest += size) {
        uint64_t key = rea__key_at(rest, 0, size);
        uint8_t *place = rest;
        memcpy(spare, rest, size);
        for (; place > items && rea__key_at(place - size, 0, size) > key; place -= size)
            memcpy(place, place - size, size);
        memcpy(place, spare, size);
    }
}

/* Merges two runs from their ends, so that only the second needs `spare` room. */
REA__HOT void rea__merge_two(uint8_t *first, uint8_t *middle, uint8_t *end, uint8_t *spare,
                             size_t size) {
    const uint8_t *second = spare + (end - middle);
    memcpy(spare, middle, (size_t)(end - middle));
    while (middle > first && second > spare) {
        size_t step =
            rea__key_at(second - size, 0, size) < rea__key_at(middle - size, 0, size) ? size : 0;
        middle -= step;
        second -= size - step;
        memcpy(end -= size, step ? middle : second, size);
    }
    memcpy(first, spare, (size_t)(second - spare));
}

REA__HOT void rea__sort_by_merging(uint8_t *items, size_t bytes, uint8_t *spare, size_t size,
                                   size_t runs) {
    while (runs > 1) {
        runs = 0;
        for (uint8_t *first = items, *end = items + bytes; first < end; runs++) {
            uint8_t *middle = rea__end_of_run(first, end, size);
            uint8_t *stop = middle < end ? rea__end_of_run(middle, end, size) : end;
            if (middle < end) rea__merge_two(first, middle, stop, spare, size);
            first = stop;
        }
    }
}

/* Sorts by the bits of the keys that are set in `differing`. */
REA__HOT void rea__sort_by_digits(rea__arena *scratch, uint8_t *items, size_t count, uint8_t *spare,
                                  size_t size, uint64_t differing) {
    enum { NARROW = 1 << 8, WIDE = 1 << 11 };
    const uint64_t mask = (count < 2 * (size_t)WIDE ? NARROW : WIDE) - 1;
    size_t room = (size_t)(mask + 2) * sizeof(size_t);
    size_t *places = (size_t *)rea__alloc_raw(scratch, room, 1);
    uint8_t *from = items, *to = spare;
    while (differing) {
        unsigned shift = rea__lowest_bit(differing);
        differing &= ~(mask << shift);
        memset(places, 0, room);
        for (size_t i = 0; i < count; i++)
            places[(rea__key_at(from, i, size) >> shift & mask) + 1]++;
        for (size_t i = 1; i <= mask; i++) places[i] += places[i - 1];
        for (size_t i = 0; i < count; i++)
            memcpy(to + places[rea__key_at(from, i, size) >> shift & mask]++ * size,
                   from + i * size, size);
        uint8_t *filled = to;
        to = from;
        from = filled;
    }
    if (from != items) memcpy(items, from, count * size);
    rea__resize(scratch, places, room, 0);
}

/* Large elements move only once: what is sorted is their indices, each under half of its key. */
REA__HOT void rea__sort_by_indices(rea__arena *scratch, uint8_t *items, size_t count,
                                   uint64_t *order, size_t size, uint64_t differing) {
    uint8_t *spare = (uint8_t *)(order + count);
    for (size_t i = 0; i < count; i++) order[i] = i;
    while (differing) {
        unsigned shift = rea__lowest_bit(differing);
        for (size_t i = 0; i < count; i++)
            order[i] =
                rea__key_at(items, (uint32_t)order[i], size) >> shift << 32 | (uint32_t)order[i];
        rea__sort_by_digits(scratch, (uint8_t *)order, count, spare, sizeof *order,
                            differing >> shift << 32);
        differing &= ~((uint64_t)UINT32_MAX << shift);
    }
    for (size_t first = 0; first < count; first++) {
        if ((uint32_t)order[first] == first) continue;
        memcpy(spare, items + first * size, size);
        size_t to = first;
        for (size_t from; (from = (uint32_t)order[to]) != first; to = from) {
            memcpy(items + to * size, items + from * size, size);
            order[to] = to;
        }
        memcpy(items + to * size, spare, size);
        order[to] = to;
    }
}

REA__HOT void rea__sort_sized(rea__arena *scratch, uint8_t *items, size_t count, size_t size) {
    size_t bytes = count * size;
    uint8_t *end = items + bytes, *rest = rea__end_of_run(items, end, size);
    if (rest == end) return;
    uint64_t small[512];
    if (count < 128 && size <= sizeof small) {
        rea__sort_by_inserting(items, rest, end, (uint8_t *)small, size);
        return;
    }
    /* Often a sorted array has only grown. */
    if ((size_t)(rest - items) < bytes / 4) rest = items;
    bytes = (size_t)(end - rest);
    count = bytes / size;
    uint64_t differing = 0;
    size_t runs = 1;
    for (size_t i = 1; i < count; i++) {
        uint64_t before = rea__key_at(rest, i - 1, size), key = rea__key_at(rest, i, size);
        differing |= before ^ key;
        runs += before > key;
    }

    uint8_t *spare =
        bytes <= sizeof small ? (uint8_t *)small : REA__NEW_RAW(scratch, uint8_t, bytes);
    if (runs <= 8)
        rea__sort_by_merging(rest, bytes, spare, size, runs);
    else if (size >= 24 && count <= UINT32_MAX)
        rea__sort_by_indices(scratch, rest, count, (uint64_t *)(void *)spare, size, differing);
    else
        rea__sort_by_digits(scratch, rest, count, spare, size, differing);
    if (rest > items) rea__merge_two(items, rest, end, spare, size);
    if (bytes > sizeof small) rea__resize(scratch, spare, bytes, 0);
}

void rea__sort(rea__arena *scratch, void *items, size_t count, size_t size) {
    if (count < 2) return;
    /* The common sizes compile to plain moves. */
    switch (size) {
    case 8: rea__sort_sized(scratch, (uint8_t *)items, count, 8); break;
    case 16: rea__sort_sized(scratch, (uint8_t *)items, count, 16); break;
    case 24: rea__sort_sized(scratch, (uint8_t *)items, count, 24); break;
    case 32: rea__sort_sized(scratch, (uint8_t *)items, count, 32); break;
    case 40: rea__sort_sized(scratch, (uint8_t *)items, count, 40); break;
    default: rea__sort_sized(scratch, (uint8_t *)items, count, size);
    }
}

size_t rea__sort_unique(rea__arena *scratch, uint64_t *items, size_t count) {
    rea__sort(scratch, items, count, sizeof *items);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || items[kept - 1] != items[i]) items[kept++] = items[i];
    return kept;
}

rea__lists rea__group_pairs(rea__arena *arena, const rea__addresses *pairs, size_t keys) {
    rea__grouping grouping = rea__grouping_for(arena, keys);
    rea__lists lists = {grouping.first, REA__NEW_RAW(arena, uint32_t, pairs->count)};
    for (size_t i = 0; i < pairs->count; i++)
        rea__count_member(grouping, (uint32_t)(pairs->items[i] >> 32));
    rea__begin_placing(grouping);
    for (size_t i = 0; i < pairs->count; i++)
        lists.items[rea__place_member(grouping, (uint32_t)(pairs->items[i] >> 32))] =
            (uint32_t)pairs->items[i];
    return lists;
}

void rea__heap_push(rea__arena *arena, rea__addresses *heap, uint64_t key) {
    size_t place = heap->count;
    REA__PUSH(arena, *heap, key);
    uint64_t *keys = heap->items;
    for (; place && keys[(place - 1) / 2] > key; place = (place - 1) / 2)
        keys[place] = keys[(place - 1) / 2];
    keys[place] = key;
}

uint64_t rea__heap_pop(rea__addresses *heap) {
    REA__ASSERT(heap->count);
    size_t count = --heap->count, place = 0;
    uint64_t *keys = heap->items, first = keys[0], last = keys[count];
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        child += keys[child + 1] < keys[child];
        if (keys[child] >= last) break;
        keys[place] = keys[child];
        place = child;
    }
    keys[place] = last;
    return first;
}
