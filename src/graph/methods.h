/* The search for tables of methods. It has two steps, since what code does with a table's address
 * and what its functions do with their arguments are found for many at once. */
#ifndef REA__METHODS_H
#define REA__METHODS_H

#include "graph/fates.h"

/* Some of image->pointers, which may hold several tables. */
typedef struct rea__run_of_pointers {
    rea_id module;
    size_t first_pointer, end_pointer;
    size_t first_sighting, end_sighting; /* the code that mentions it */
    uint64_t low;                        /* the lowest place at which a table may start */
    uint64_t high;                       /* from here on, code may do anything with the pointers */
    /* These hold a rea__slot_bit, counted from `low`, for each address that is handed about: */
    uint64_t starts;
    uint64_t headed; /* other fields come before the first function */
    uint64_t mixed;  /* the functions up to the next start have several types */
} rea__run_of_pointers;

typedef struct rea__method_search {
    rea__study *study;
    const rea__pointer_tables *tables; /* by module */
    uint32_t **run_of; /* by module and pointer: 0 until it is known, 1 for none, else 2 + run */
    REA__ARRAY(rea__run_of_pointers) runs;
    rea__legs sightings; /* whose fates are wanted; the caller may add its own at the end */
    rea__ids members;    /* the same, for the functions whose arguments are */
} rea__method_search;

/* The run around a pointer, if that may hold a table of methods; else NULL. The first call adds it.
 */
REA__INTERNAL const rea__run_of_pointers *rea__run_over(rea__method_search *search, rea_id module,
                                                        size_t index);

REA__INTERNAL void rea__judge_runs(rea__method_search *search,
                                   const rea__function_arguments *arguments);

/* After that: the REA__TO_ bits of a pointer that stays in a table of methods, or 0. */
REA__INTERNAL unsigned rea__ways_of_method(const rea__method_search *search,
                                           const rea__run_of_pointers *run, uint64_t place);

/* Code reads an address from the GOT to do anything with it. */
REA__INLINE bool rea__is_in_got(const rea__image *image, uint64_t place) {
    const char *section = rea__segment_at(image, place)->name;
    return section && !strncmp(section, ".got", 4);
}

#endif
