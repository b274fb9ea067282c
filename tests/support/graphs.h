/* Building small graphs, and catching what the writers produce. */
#ifndef TESTS_GRAPHS_H
#define TESTS_GRAPHS_H

#include "rea.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline rea_id add_named(rea_graph *graph, const char *name, uint64_t frame) {
    size_t count;
    rea_graph_functions(graph, &count);
    rea_function function = {.module = REA_NONE,
                             .address = 0x1000 + 0x100 * count,
                             .size = 0x100,
                             .name = name,
                             .frame = {.size = frame},
                             .returns = true};
    return rea_graph_add_function(graph, &function, NULL);
}

/* Functions are named f0, f1 and so on. */
static inline rea_id add_function(rea_graph *graph, uint64_t frame) {
    size_t count;
    char name[32];
    rea_graph_functions(graph, &count);
    snprintf(name, sizeof name, "f%zu", count);
    return add_named(graph, name, frame);
}

static inline bool add_call(rea_graph *graph, rea_id from, rea_id to, uint64_t height) {
    rea_call call = {.site = 0x1010 + 0x100 * (uint64_t)from,
                     .height = height,
                     .from = from,
                     .to = to,
                     .kind = height ? REA_CALL_DIRECT : REA_CALL_TAIL};
    return rea_graph_add_call(graph, &call, NULL);
}

typedef struct captured {
    char *text; /* ends in a NUL */
    size_t size;
} captured;

static inline bool capture(void *user, const char *bytes, size_t size) {
    captured *into = user;
    char *text = realloc(into->text, into->size + size + 1);
    if (!text) return false;
    memcpy(text + into->size, bytes, size);
    into->size += size;
    text[into->size] = '\0';
    into->text = text;
    return true;
}

static inline bool count_bytes(void *user, const char *bytes, size_t size) {
    (void)bytes;
    *(size_t *)user += size;
    return true;
}

#endif
