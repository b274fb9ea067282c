/* Hash maps to ids, from numbers and from byte strings. Zeroed, a map is empty. */
#ifndef REA__MAP_H
#define REA__MAP_H

#include "base/job.h"

typedef struct rea__map_entry {
    uint8_t key[8]; /* as a number it would need padding */
    uint32_t value; /* REA_NONE in a free entry */
} rea__map_entry;

typedef struct rea__map {
    rea__map_entry *entries;
    size_t count, capacity;
} rea__map;

/* Where the search for a key starts. The map has room. */
REA__INLINE rea__map_entry *rea__map_home(const rea__map *map, uint64_t key) {
    uint64_t hash = (key ^ key >> 32) * 0x9e3779b97f4a7c15u;
    return &map->entries[(hash >> 32) * map->capacity >> 32];
}

REA__INLINE rea__map_entry *rea__map_probe(const rea__map *map, uint64_t key) {
    rea__map_entry *entry = rea__map_home(map, key);
    while (entry->value != REA_NONE && memcmp(entry->key, &key, sizeof key) != 0)
        if (++entry == map->entries + map->capacity) entry = map->entries;
    return entry;
}

REA__INLINE void rea__map_prefetch(const rea__map *map, uint64_t key) {
    if (map->capacity) REA__PREFETCH(rea__map_home(map, key));
}

/* The value of `key`, or REA_NONE. */
REA__INLINE uint32_t rea__map_get(const rea__map *map, uint64_t key) {
    return map->count ? rea__map_probe(map, key)->value : REA_NONE;
}

/* The place of the value of `key`. For a new key it holds REA_NONE, and the caller must store
 * something else there before it uses the map again. */
REA__INTERNAL uint32_t *rea__map_place(rea__arena *arena, rea__map *map, uint64_t key);

/* Makes room for `count` keys in all, which saves growing step by step. */
REA__INTERNAL void rea__map_reserve(rea__arena *arena, rea__map *map, size_t count);

/* Gives the memory back and leaves the map empty. */
REA__INTERNAL void rea__map_release(rea__arena *arena, rea__map *map);

/* Empties a map, in time that does not depend on how large it once was. */
REA__INTERNAL void rea__map_clear(rea__arena *arena, rea__map *map);

REA__INTERNAL uint64_t rea__hash(const void *bytes, size_t size);

typedef struct rea__name {
    const char *bytes;
    size_t size;
} rea__name;

/* Numbers byte strings from 0, in the order in which they are first added. It does not copy them.
 */
typedef struct rea__names {
    rea__map ids;
    rea__name *items;
    size_t count, capacity;
} rea__names;

REA__INTERNAL uint32_t rea__names_add(rea__arena *arena, rea__names *names, const void *bytes,
                                      size_t size);

/* For a loop that is about to add or find a text. */
REA__INLINE void rea__names_prefetch(const rea__names *names, const char *text) {
    rea__map_prefetch(&names->ids, rea__hash(text, strlen(text)));
}

/* The number of a string, or REA_NONE. */
REA__INTERNAL uint32_t rea__names_find(const rea__names *names, const void *bytes, size_t size);

#endif
