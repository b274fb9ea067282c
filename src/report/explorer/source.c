/* For the explorer: what debug information tells of each function. */
#include "report/explorer/page.h"

/* The names of the functions that are inlined into each, once. */
static void rea__page_inlined(rea__page *page) {
    rea__job *job = page->out->job;
    rea__source_ranges code = {NULL, 0, 0};
    rea__find_copies(job, page->graph, NULL, NULL, &code);
    rea__require(job, page->graph, REA__PART_PLACES);
    rea__names names;
    REA__ZERO(names);
    rea__addresses pairs = {NULL, 0, 0};
    for (const rea__source_range *each = code.items; each < REA__END(code); each++) {
        const char *name = each->inlined ? each->inlined->function : NULL;
        uint64_t host = rea__function_holding(page->graph, each->module, each->start);
        if (!name || host == REA_NONE) continue;
        uint32_t number = rea__names_add(page->arena, &names, name, strlen(name));
        REA__PUSH(page->arena, pairs, host << 32 | number);
    }
    pairs.count = rea__sort_unique(page->arena, pairs.items, pairs.count);
    rea__lists lists = rea__group_pairs(page->arena, &pairs, page->graph->functions.count);
    REA__PAGE_COLUMN (page, "inlined", f) {
        rea__page_open(page);
        REA__EACH (i, lists, f) rea__page_shared_name(page, names.items[lists.items[i]].bytes);
        rea__page_close(page);
    }
}

static const char *rea__page_local_note(rea__page *page, const rea_locals *locals,
                                        const rea_local *row) {
    if (row->kind != REA_LOCAL_VARIABLE) return NULL;
    if (row->shares != REA_NONE)
        return rea__format(page->arena, "%sshares space with %s",
                           row->is_estimated ? "estimated, " : "", locals->rows[row->shares].name);
    return !row->offset ? "of variable length" : row->is_estimated ? "estimated" : NULL;
}

/* The account of a frame that holds a variable. A row is its bytes, name, type, note and place. */
static void rea__page_locals(rea__page *page, rea_id f, rea__builder **builder) {
    rea_locals locals = {NULL, 0, f, false};
    if (rea__summary_of(page->graph, f) && rea__page_has_source(page, f))
        locals = rea__find_locals(page->arena, page->graph, f, builder);
    rea__page_open(page);
    for (size_t i = 0; i < locals.count && locals.rows->kind == REA_LOCAL_VARIABLE; i++) {
        const rea_local *row = &locals.rows[i];
        rea__page_element(page);
        rea__put_signed(page->out, row->bytes);
        rea__page_shared_text(page, row->name);
        rea__page_shared_text(page, row->type);
        rea__page_shared_text(page, rea__page_local_note(page, &locals, row));
        rea__page_place(page, row->place);
    }
    rea__page_close(page);
}

/* Its columns are left out when no module has debug information. */
void rea__page_source(rea__page *page) {
    bool has_source = false;
    for (rea_id m = 0; rea__image_of(page->graph, m); m++)
        has_source |= rea__image_of(page->graph, m)->debug != NULL;
    if (!has_source) return;
    const rea_source_place *places = rea__declaration_places(page->out->job, page->graph);
    rea__builder *builder = NULL;
    REA__PAGE_COLUMN (page, "place", f) rea__page_place(page, places[f]);
    REA__PAGE_COLUMN (page, "locals", f) rea__page_locals(page, f, &builder);
    rea__page_inlined(page);
}
