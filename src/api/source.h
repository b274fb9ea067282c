/* The source behind the code: lines, inlined calls and the variables in a frame.
 *
 * All of it comes from DWARF, which is read on demand and only with REA_WITH_LIBDW. Without that,
 * or for code that has no debug information, each answer is empty and no error. Texts and places
 * live until the program is closed. */
#ifndef REA_API_SOURCE_H
#define REA_API_SOURCE_H

#include "api/functions.h"

/* A place in the source. */
typedef struct rea_source_place {
    const char *file;     /* as the compiler recorded it, after its folder; NULL when not known */
    const char *function; /* whose source this is: its symbol, or else its plain name; or NULL */
    /* If that function was inlined here, the call that it replaced; otherwise NULL. */
    const struct rea_source_place *inlined_at;
    uint32_t line, column; /* from 1; 0 when not known */
} rea_source_place;

#endif
