/* Array growth, and a radix sort that skips the bytes in which all keys agree. */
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

REA__HOT void rea__move_element(uint8_t *to, const uint8_t *from, size_t size) {
    /* The common sizes compile to plain moves. */
    if (size == 8)
        memcpy(to, from, 8);
    else if (size == 16)
        memcpy(to, from, 16);
    else
        memcpy(to, from, size);
}

static void rea__insertion_sort(uint8_t *items, size_t count, size_t size, uint8_t *held) {
    for (size_t i = 1; i < count; i++) {
        uint64_t key = rea__key_at(items, i, size);
        size_t place = i;
        rea__move_element(held, items + i * size, size);
        for (; place && rea__key_at(items, place - 1, size) > key; place--)
            rea__move_element(items + place * size, items + (place - 1) * size, size);
        rea__move_element(items + place * size, held, size);
    }
}

void rea__sort(rea__arena *scratch, void *items, size_t count, size_t size) {
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t before = rea__key_at(items, i - 1, size), key = rea__key_at(items, i, size);
        differing |= before ^ key;
        sorted &= before <= key;
    }
    if (sorted) return;

    uint8_t small[4096];
    uint8_t *from = (uint8_t *)items;
    if (count <= 48 && size <= sizeof small) {
        rea__insertion_sort(from, count, size, small);
        return;
    }
    size_t bytes = count * size;
    uint8_t *spare = bytes <= sizeof small ? small : REA__NEW_RAW(scratch, uint8_t, bytes);
    uint8_t *to = spare;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(differing >> shift & 0xff)) continue;
        size_t places[257] = {0};
        for (size_t i = 0; i < count; i++)
            places[(rea__key_at(from, i, size) >> shift & 0xff) + 1]++;
        for (size_t i = 1; i < 256; i++) places[i] += places[i - 1];
        for (size_t i = 0; i < count; i++) {
            size_t place = places[rea__key_at(from, i, size) >> shift & 0xff]++;
            rea__move_element(to + place * size, from + i * size, size);
        }
        uint8_t *filled = to;
        to = from;
        from = filled;
    }
    if (from != items) memcpy(items, from, bytes);
    if (spare != small) rea__resize(scratch, spare, bytes, 0);
}

size_t rea__sort_unique(rea__arena *scratch, uint64_t *items, size_t count) {
    rea__sort(scratch, items, count, sizeof *items);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || items[kept - 1] != items[i]) items[kept++] = items[i];
    return kept;
}
