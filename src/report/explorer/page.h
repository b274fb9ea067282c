/* The data of the explorer's page: one JSON object, most of whose members are columns with an
 * element for each function. It holds every answer once, with the function that it is about, so it
 * is linear in the program.
 *
 * 0 stands for nothing. A site is an offset from its function's address. Texts and places that
 * repeat are numbers, which index "texts" and "places". lua/rea/explorer/model.js reads it. */
#ifndef REA__EXPLORER_PAGE_H
#define REA__EXPLORER_PAGE_H

#include "report/stack.h"

/* A place is its file and line and, in inlined code, that function and the place of its call. */
enum { REA__PLACE_FILE, REA__PLACE_LINE, REA__PLACE_FUNCTION, REA__PLACE_CALL, REA__PLACE_FIELDS };

typedef struct rea__page {
    rea__speller speller;
    rea__writer *out;
    rea__arena *arena;
    const rea_graph *graph;
    const rea_stack *stack;
    rea__names texts, places;
    const struct rea__page_source *source; /* by function; NULL with no debug information */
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
REA__INTERNAL void rea__page_place_at(rea__page *page, rea_id function, uint64_t address);

/* The number of a text in a table, from 1; 0 for NULL. */
REA__INLINE uint32_t rea__text_number(rea__arena *arena, rea__names *table, const char *text) {
    return text ? rea__intern_copy(arena, table, text, strlen(text) + 1) + 1 : 0;
}

/* Starts an element that the caller writes. */
REA__INTERNAL void rea__page_element(rea__page *page);

/* Starts a member of the object, and opens its array. */
REA__INTERNAL void rea__page_member(rea__page *page, const char *name);

/* Runs the statement that follows for each function, to write its element of a column. */
#define REA__PAGE_COLUMN(page, name, f)                                                            \
    for (rea_id f = (rea__page_member(page, name), 0);                                             \
         f < (page)->graph->functions.count || (rea__page_close(page), false); f++)

/* Fills in page->source, for the sites that the other columns name. */
REA__INTERNAL void rea__read_page_source(rea__page *page);

REA__INTERNAL void rea__page_functions(rea__page *page);
REA__INTERNAL void rea__page_depths(rea__page *page);
REA__INTERNAL void rea__page_questions(rea__page *page);
REA__INTERNAL void rea__page_targets(rea__page *page);
REA__INTERNAL void rea__page_source_columns(rea__page *page);

#endif
