/* Choosing the functions that a view of a graph shows. */
#ifndef REA__VIEW_H
#define REA__VIEW_H

#include "report/functions.h"
#include "targets/targets.h"

enum { REA__CALLEES, REA__CALLERS };

typedef struct rea__shown {
    rea_id function;
    rea_id parent;      /* the function through which it was found, or REA_NONE */
    uint32_t levels[2]; /* from the focus, towards its callees and its callers; or REA_NONE */
    uint32_t hidden[2]; /* its callees and callers that the node budget left out */
    bool is_folded[2];  /* the hidden ones have a summary node */
    uint8_t side;       /* whether it is a caller or a callee of its parent */
} rea__shown;

/* From functions to numbers, or REA_NONE. A view that follows possible calls meets much of the
 * program many times, and so has an array; any other costs only what it meets. */
typedef struct rea__function_map {
    uint32_t *array; /* or NULL */
    rea__map map;
} rea__function_map;

typedef struct rea__selection {
    rea__speller speller;
    const rea_graph *graph;
    const rea__parts *parts;
    rea_view view;
    uint32_t most_levels[2];
    REA__ARRAY(rea__shown) shown;
    bool is_whole;            /* `shown` is every function, by id, and `places` is empty */
    rea__function_map places; /* indices into `shown` */
    rea__map is_excluded;
    size_t excluded_count; /* that were met */
    size_t left_out_count; /* by the budget, next to those shown */
    rea__function_map met; /* by function: the last list of neighbours that it was in */
    uint32_t *opened;      /* the same by set of targets, if the view follows possible calls */
    uint32_t list_count;
    const rea__targets *targets; /* those that it follows, or NULL */
} rea__selection;

/* Chooses at most `most_nodes` nodes, folds included, or all for SIZE_MAX. A picture follows the
 * open calls that have few targets unasked. */
REA__INTERNAL void rea__select(rea__selection *selection, rea__writer *out, const rea_graph *graph,
                               const rea_view *view, size_t most_nodes, bool is_picture);

/* The index of a function in `shown`, or REA_NONE. */
REA__INLINE uint32_t rea__shown_place(const rea__selection *selection, rea_id function) {
    const rea__function_map *places = &selection->places;
    if (selection->is_whole) return function;
    return places->array ? places->array[function] : rea__map_get(&places->map, function);
}

/* Whether a function is in a set of targets, in a view that follows possible calls. */
REA__INLINE bool rea__is_in_set(const rea__selection *selection, uint32_t set, rea_id function) {
    const rea__set *own = &selection->targets->sets[set];
    return rea__place_among(own->members, own->count, function) != REA_NONE;
}

REA__INTERNAL void rea__put_graph_dot(rea__selection *selection);
REA__INTERNAL void rea__put_module_graph(rea__selection *selection, rea_format format);

/* The start of every picture, up to its nodes. */
REA__INTERNAL void rea__begin_dot(rea__writer *out);

/* Text for a DOT label: `size` bytes, with the middle left out when they are too many. */
REA__INTERNAL void rea__put_dot_text(rea__writer *out, const char *text, size_t size);

#endif
