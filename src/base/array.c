/* Array growth, and a sort: it merges the runs that are already in order when they are few, and
 * else sorts by the bytes in which the keys differ. */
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
REA__HOT const uint8_t *rea__end_of_run(const uint8_t *run, const uint8_t *end, size_t size) {
    do run += size;
    while (run < end && rea__key_at(run - size, 0, size) <= rea__key_at(run, 0, size));
    return run;
}

/* Merges each run with the next. Returns how many runs that makes, at most. */
REA__HOT size_t rea__merge_runs(uint8_t *to, const uint8_t *from, size_t bytes, size_t size) {
    size_t runs = 0;
    for (const uint8_t *end = from + bytes; from < end; runs++) {
        const uint8_t *middle = rea__end_of_run(from, end, size), *second = middle;
        const uint8_t *stop = middle < end ? rea__end_of_run(middle, end, size) : end;
        for (; from < middle && second < stop; to += size) {
            size_t step = rea__key_at(second, 0, size) < rea__key_at(from, 0, size) ? size : 0;
            memcpy(to, step ? second : from, size);
            second += step;
            from += size - step;
        }
        size_t rest = (size_t)(middle - from) + (size_t)(stop - second);
        memcpy(to, from < middle ? from : second, rest);
        to += rest;
        from = stop;
    }
    return runs;
}

REA__HOT void rea__sort_by_byte(uint8_t *to, const uint8_t *from, size_t count, size_t size,
                                unsigned shift) {
    size_t places[257] = {0};
    for (size_t i = 0; i < count; i++) places[(rea__key_at(from, i, size) >> shift & 0xff) + 1]++;
    for (size_t i = 1; i < 256; i++) places[i] += places[i - 1];
    for (size_t i = 0; i < count; i++)
        memcpy(to + places[rea__key_at(from, i, size) >> shift & 0xff]++ * size, from + i * size,
               size);
}

REA__HOT void rea__sort_sized(rea__arena *scratch, void *items, size_t count, size_t size) {
    uint64_t differing = 0;
    size_t runs = 1, bytes = count * size;
    for (size_t i = 1; i < count; i++) {
        uint64_t before = rea__key_at(items, i - 1, size), key = rea__key_at(items, i, size);
        differing |= before ^ key;
        runs += before > key;
    }
    if (runs == 1) return;

    uint8_t small[4096];
    uint8_t *spare = bytes <= sizeof small ? small : REA__NEW_RAW(scratch, uint8_t, bytes);
    uint8_t *from = (uint8_t *)items, *to = spare;
    bool merges = runs <= (count < 128 ? count : 8);
    for (unsigned shift = 0; merges ? runs > 1 : shift < 64; shift += 8) {
        if (merges)
            runs = rea__merge_runs(to, from, bytes, size);
        else if (differing >> shift & 0xff)
            rea__sort_by_byte(to, from, count, size, shift);
        else
            continue;
        uint8_t *filled = to;
        to = from;
        from = filled;
    }
    if (from != items) memcpy(items, from, bytes);
    if (spare != small) rea__resize(scratch, spare, bytes, 0);
}

void rea__sort(rea__arena *scratch, void *items, size_t count, size_t size) {
    if (count < 2) return;
    /* The common sizes compile to plain moves. */
    switch (size) {
    case 8: rea__sort_sized(scratch, items, count, 8); break;
    case 16: rea__sort_sized(scratch, items, count, 16); break;
    case 24: rea__sort_sized(scratch, items, count, 24); break;
    case 32: rea__sort_sized(scratch, items, count, 32); break;
    default: rea__sort_sized(scratch, items, count, size);
    }
}

size_t rea__sort_unique(rea__arena *scratch, uint64_t *items, size_t count) {
    rea__sort(scratch, items, count, sizeof *items);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || items[kept - 1] != items[i]) items[kept++] = items[i];
    return kept;
}
