/* Open addressing with linear probing, at most half full. */
#include "base/map.h"
#include "base/array.h"

void rea__map_release(rea__arena *arena, rea__map *map) {
    rea__resize(arena, map->entries, map->capacity * sizeof *map->entries, 0);
    REA__ZERO(*map);
}

void rea__map_reserve(rea__arena *arena, rea__map *map, size_t count) {
    if (count * 2 <= map->capacity) return;
    rea__map grown = {NULL, map->count, REA__MAX(count * 2, map->capacity * 2)};
    grown.capacity = REA__MAX(grown.capacity, (size_t)16);
    grown.entries = REA__NEW_RAW(arena, rea__map_entry, grown.capacity);
    memset(grown.entries, 0xff, grown.capacity * sizeof *grown.entries);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value != REA_NONE)
            *rea__map_probe(&grown, rea__key_at(map->entries, i, sizeof *map->entries)) =
                map->entries[i];
    rea__map_release(arena, map);
    *map = grown;
}

uint32_t *rea__map_place(rea__arena *arena, rea__map *map, uint64_t key) {
    if (map->count * 2 >= map->capacity) rea__map_reserve(arena, map, map->count + 1);
    rea__map_entry *entry = rea__map_probe(map, key);
    if (entry->value == REA_NONE) {
        memcpy(entry->key, &key, sizeof key);
        map->count++;
    }
    return &entry->value;
}

void rea__map_clear(rea__arena *arena, rea__map *map) {
    enum { KEPT_CAPACITY = 256 };
    if (map->capacity > KEPT_CAPACITY && map->capacity > 8 * map->count) {
        /* The smaller sizes that it would grow through again are not given back. */
        rea__map_release(arena, map);
        rea__map_reserve(arena, map, KEPT_CAPACITY / 2);
    }
    if (map->count) memset(map->entries, 0xff, map->capacity * sizeof *map->entries);
    map->count = 0;
}

uint64_t rea__hash(const void *bytes, size_t size) {
    const uint8_t *next = (const uint8_t *)bytes;
    uint64_t hash = size, word;
    for (; size >= 8; size -= 8, next += 8) {
        memcpy(&word, next, 8);
        hash = (hash ^ word) * 0xff51afd7ed558ccdu;
        hash ^= hash >> 29;
    }
    for (word = 0; size; size--) word = word << 8 | next[size - 1];
    hash = (hash ^ word) * 0xff51afd7ed558ccdu;
    return hash ^ hash >> 29;
}

/* Strings whose hashes collide take the following keys. Leaves the first free one in `key`. */
static uint32_t rea__names_probe(const rea__names *names, const void *bytes, size_t size,
                                 uint64_t *key) {
    for (*key = rea__hash(bytes, size);; ++*key) {
        uint32_t id = rea__map_get(&names->ids, *key);
        if (id == REA_NONE) return id;
        const rea__name *name = &names->items[id];
        if (name->size == size && (!size || !memcmp(name->bytes, bytes, size))) return id;
    }
}

uint32_t rea__names_add(rea__arena *arena, rea__names *names, const void *bytes, size_t size) {
    uint64_t key;
    uint32_t id = rea__names_probe(names, bytes, size, &key);
    if (id != REA_NONE) return id;
    rea__name name = {(const char *)bytes, size};
    REA__PUSH(arena, *names, name);
    return *rea__map_place(arena, &names->ids, key) = (uint32_t)names->count - 1;
}

uint32_t rea__names_find(const rea__names *names, const void *bytes, size_t size) {
    uint64_t key;
    return rea__names_probe(names, bytes, size, &key);
}
