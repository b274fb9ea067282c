/* An allocator for rea_options that fails on cue and counts what it holds. */
#ifndef FAILING_HEAP_H
#define FAILING_HEAP_H

#include <stdbool.h>
#include <stdlib.h>

typedef struct failing_heap {
    long left;       /* allocations before the one that fails; none does when negative */
    bool stays_full; /* all later ones fail too */
    size_t held;     /* bytes */
} failing_heap;

static void *resize_or_fail(void *user, void *block, size_t old_size, size_t new_size) {
    failing_heap *heap = user;
    if (new_size && ((heap->stays_full && !heap->left) || heap->left-- == 0)) return NULL;
    heap->held += new_size - old_size;
    if (new_size) return realloc(block, new_size);
    free(block);
    return NULL;
}

#endif
