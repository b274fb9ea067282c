/* Reading JSON (RFC 8259) into a flat list of values, with no recursion. */
#ifndef REA__JSON_H
#define REA__JSON_H

#include "base/array.h"

typedef struct rea__json {
    const char *text; /* of a string, unescaped and with a NUL; of a number or word, as written */
    /* How many values it takes up in the list. A container's follow it: keys and values in turn. */
    uint32_t span;
    char kind; /* '{', '[', '"', or 'w' for a number, true, false or null */
} rea__json;

/* The outermost value, in job->scratch. Fails the job unless the bytes are one whole value. */
REA__INTERNAL const rea__json *rea__parse_json(rea__job *job, const void *bytes, size_t size);

/* A member of an object, if it is there and of that kind; otherwise NULL. */
REA__INTERNAL const rea__json *rea__json_member(const rea__json *object, const char *key,
                                                char kind);

#define REA__EACH_JSON(item, array)                                                                \
    for (const rea__json *item = (array) + 1; item < (array) + (array)->span; item += item->span)

#endif
