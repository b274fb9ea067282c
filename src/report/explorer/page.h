/* The data of the explorer's page: one JSON object, most of whose members are columns with an
 * element for each function. It holds every answer once, with the function that it is about, so it
 * is linear in the program.
 *
 * 0 stands for nothing. A site is an offset from its function's address. Texts and places that
 * repeat are numbers, which index "texts" and "places". lua/rea/explorer/model.js reads it. */
#ifndef REA__EXPLORER_PAGE_H
#define REA__EXPLORER_PAGE_H

#include "report/stack.h"

typedef struct rea__page {
    rea__speller speller;
    rea__writer *out;
    rea__arena *arena;
    const rea_graph *graph;
    const rea_stack *stack;
    rea__names texts, places;
    bool needs_comma;
} rea__page;

/* Each of these writes one element of an array, after a comma if it needs one. */
REA__INTERNAL void rea__page_open(rea__page *page);
REA__INTERNAL void rea__page_close(rea__page *page);
REA__INTERNAL void rea__page_number(rea__page *page, uint64_t number);
REA__INTERNAL void rea__page_id(rea__page *page, rea_id id); /* -1 for REA_NONE */
REA__INTERNAL void rea__page_site(rea__page *page, rea_id function, uint64_t address);
REA__INTERNAL void rea__page_text(rea__page *page, const char *text);
REA__INTERNAL void rea__page_shared_text(rea__page *page, const char *text);
REA__INTERNAL void rea__page_shared_name(rea__page *page, const char *symbol); /* demangled */
REA__INTERNAL void rea__page_place(rea__page *page, rea_source_place place);
REA__INTERNAL void rea__page_place_at(rea__page *page, rea_id function, uint64_t address);

/* Starts an element that the caller writes. */
REA__INTERNAL void rea__page_element(rea__page *page);

/* Starts a member of the object, and opens its array. */
REA__INTERNAL void rea__page_member(rea__page *page, const char *name);

/* Runs the statement that follows for each function, to write its element of a column. */
#define REA__PAGE_COLUMN(page, name, f)                                                            \
    for (rea_id f = (rea__page_member(page, name), 0);                                             \
         f < (page)->graph->functions.count || (rea__page_close(page), false); f++)

REA__INLINE bool rea__page_has_source(const rea__page *page, rea_id function) {
    const rea__image *image =
        rea__image_of(page->graph, page->graph->functions.items[function].module);
    return image && image->debug;
}

REA__INTERNAL void rea__page_functions(rea__page *page);
REA__INTERNAL void rea__page_depths(rea__page *page);
REA__INTERNAL void rea__page_questions(rea__page *page);
REA__INTERNAL void rea__page_targets(rea__page *page);
REA__INTERNAL void rea__page_source(rea__page *page);

#endif
