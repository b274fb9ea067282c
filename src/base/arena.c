/* Arenas. Small allocations are cut from shared blocks; a large one has a block to itself, so that
 * it can grow in place or be freed early. The size alone tells which is which. */
#include "base/job.h"
#include "base/parallel.h"

#include <stdarg.h>
#include <stdio.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define REA__SEPARATE_ALLOCATIONS
#endif
#endif

/* A sanitizer sees an overrun only at the end of a block. */
#if defined(__SANITIZE_ADDRESS__) || defined(REA__SEPARATE_ALLOCATIONS)
#define REA__LARGE ((size_t)1)
#else
#define REA__LARGE ((size_t)4096)
#endif
#define REA__BLOCK_HEADER ((size_t)32)
#define REA__LARGEST_SHARED_BLOCK ((size_t)256 * 1024)

struct rea__block {
    rea__block *next, *previous;
    size_t size; /* with the header */
};

static void rea__link_block(rea__block **list, rea__block *block) {
    block->previous = NULL;
    block->next = *list;
    if (*list) (*list)->previous = block;
    *list = block;
}

/* Makes, resizes or frees a block of the arena, and returns its contents. */
static uint8_t *rea__resize_block(rea__arena *arena, rea__block *block, size_t size) {
    rea__job *job = arena->job;
    const rea_allocator *allocator = &job->options.allocator;
    if (size > SIZE_MAX / 2) rea__fail(job, REA_ERROR_MEMORY, "out of memory");
    rea__block old = {NULL, NULL, 0};
    if (block) old = *block;
    size_t total = size ? size + REA__BLOCK_HEADER : 0;

    rea__lock(job->allocator_lock);
    rea__block *moved = (rea__block *)allocator->resize(allocator->user, block, old.size, total);
    rea__unlock(job->allocator_lock);
    if (size && !moved) rea__fail(job, REA_ERROR_MEMORY, "out of memory");

    if (old.size) {
        *(old.previous ? &old.previous->next : &arena->blocks) = old.next;
        if (old.next) old.next->previous = old.previous;
    }
    if (!size) return NULL;
    moved->size = total;
    rea__link_block(&arena->blocks, moved);
    return (uint8_t *)moved + REA__BLOCK_HEADER;
}

void *rea__alloc_raw(rea__arena *arena, size_t count, size_t size) {
    if (size && count > SIZE_MAX / size) rea__fail(arena->job, REA_ERROR_MEMORY, "out of memory");
    size_t bytes = count * size;
    if (bytes >= REA__LARGE) return rea__resize_block(arena, NULL, bytes);
    bytes = (bytes + 15) & ~(size_t)15;
    void **spare = &arena->spare[bytes / 16 % REA__COUNT(arena->spare)], *memory = *spare;
    if (memory) {
        memcpy(spare, memory, sizeof *spare);
        return memory;
    }
    if (bytes > arena->room || !arena->next) {
        size_t room = REA__MAX((size_t)8192, arena->last_size * 2);
        room = REA__MIN(room, REA__LARGEST_SHARED_BLOCK);
        arena->next = rea__resize_block(arena, NULL, room);
        arena->room = arena->last_size = room;
    }
    memory = arena->next;
    arena->next += bytes;
    arena->room -= bytes;
    return memory;
}

void *rea__alloc(rea__arena *arena, size_t count, size_t size) {
    void *memory = rea__alloc_raw(arena, count, size);
    return memset(memory, 0, count * size);
}

void rea__recycle(rea__arena *arena, const void *memory, size_t size) {
    size_t units = (size + 15) / 16;
    if (!size || size >= REA__LARGE || units >= REA__COUNT(arena->spare)) return;
    memcpy((void *)memory, &arena->spare[units], sizeof(void *));
    arena->spare[units] = (void *)memory;
}

void *rea__resize(rea__arena *arena, void *memory, size_t old_size, size_t new_size) {
    rea__block *block = old_size >= REA__LARGE
                            ? (rea__block *)(void *)((uint8_t *)memory - REA__BLOCK_HEADER)
                            : NULL;
    if (block && new_size >= REA__LARGE) return rea__resize_block(arena, block, new_size);
    void *moved = new_size ? rea__alloc_raw(arena, new_size, 1) : NULL;
    if (moved && old_size) memcpy(moved, memory, REA__MIN(old_size, new_size));
    if (block)
        rea__resize_block(arena, block, 0);
    else
        rea__recycle(arena, memory, old_size);
    return moved;
}

void *rea__copy(rea__arena *arena, const void *items, size_t count, size_t size) {
    void *copy = rea__alloc_raw(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *rea__copy_text(rea__arena *arena, const char *text, size_t length) {
    char *copy = REA__NEW_RAW(arena, char, length + 1);
    if (length) memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *rea__format(rea__arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = (size_t)REA__MAX(length, 0) + 1;
    char *text = REA__NEW(arena, char, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void rea__store_free(rea__store *store) {
    rea__store owned = *store;
    store->blocks = NULL;
    for (rea__block *block = owned.blocks, *next; block; block = next) {
        next = block->next;
        owned.allocator.resize(owned.allocator.user, block, block->size, 0);
    }
}

void rea__take_store(rea__arena *arena, rea__store *store) {
    for (rea__block *block; (block = store->blocks) != NULL; rea__link_block(&arena->blocks, block))
        store->blocks = block->next;
}

void rea__arena_end(rea__arena *arena, rea__store *store) {
    rea__store own = {arena->blocks, arena->job->options.allocator};
    if (!store) {
        rea__lock(arena->job->allocator_lock);
        rea__store_free(&own);
        rea__unlock(arena->job->allocator_lock);
        return;
    }
    store->allocator = own.allocator;
    for (rea__block *block = own.blocks, *next; block; block = next) {
        next = block->next;
        rea__link_block(&store->blocks, block);
    }
}
