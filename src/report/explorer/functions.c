/* For the explorer: the functions, their frames, and the names and addresses that find them. */
#include "report/explorer/page.h"

/* The site and size of each stretch of code, unless that is just the function's address and size.
 */
static void rea__page_ranges(rea__page *page, const rea_function *function) {
    const rea__summary *summary = rea__summary_of(page->graph, function->id);
    uint32_t count = summary ? summary->range_count : 0;
    if (!count || (count == 1 && summary->ranges->start == function->address &&
                   summary->ranges->end == function->address + function->size)) {
        rea__page_number(page, 0);
        return;
    }
    rea__page_open(page);
    for (uint32_t i = 0; i < count; i++) {
        rea__page_site(page, function->id, summary->ranges[i].start);
        rea__page_number(page, summary->ranges[i].end - summary->ranges[i].start);
    }
    rea__page_close(page);
}

/* "aliases" has pairs of a function and another name of it. "preferred" has, for a name that
 * several functions bear, those that it stands for in a command. */
static void rea__page_names(rea__page *page) {
    rea__job *job = page->out->job;
    const rea__name_index *index = rea__require(job, page->graph, REA__PART_NAMES)->names;
    rea__page_member(page, "aliases");
    for (uint32_t n = 0; n < index->names.count; n++) {
        const char *name = index->names.items[n].bytes;
        REA__EACH (i, *index, n) {
            rea_id f = index->items[i].function;
            if (!strcmp(name, page->graph->functions.items[f].name)) continue;
            const char *label = rea__label_of(&page->speller, f);
            const char *demangled = rea__demangle(job, &page->speller.buffer, name);
            rea__page_id(page, f);
            rea__page_text(page, name);
            if (!demangled || !strcmp(demangled, label)) continue;
            rea__page_id(page, f);
            rea__page_text(page, demangled);
        }
    }
    rea__page_close(page);
    rea__page_member(page, "preferred");
    for (uint32_t n = 0; n < index->names.count; n++) {
        if (index->first[n + 1] - index->first[n] < 2) continue;
        rea__ids found =
            rea__find_functions(job, page->graph, index->names.items[n].bytes).functions;
        rea__page_open(page);
        rea__page_text(page, index->names.items[n].bytes);
        rea__page_open(page);
        for (size_t i = 0; i < found.count; i++) rea__page_id(page, found.items[i]);
        rea__page_close(page);
        rea__page_close(page);
    }
    rea__page_close(page);
}

static void rea__page_frames(rea__page *page) {
    const rea_function *functions = page->graph->functions.items;
    REA__PAGE_COLUMN (page, "frame", f) rea__page_number(page, functions[f].frame.size);
    REA__PAGE_COLUMN (page, "redZone", f) rea__page_number(page, functions[f].frame.red_zone);
    REA__PAGE_COLUMN (page, "countedRedZone", f)
        rea__page_number(page, rea__counted_red_zone(&functions[f].frame));
    REA__PAGE_COLUMN (page, "kind", f) {
        rea_frame_kind kind = functions[f].frame.kind;
        rea__page_shared_text(page, functions[f].is_import ? "import" : rea__frame_kind_name(kind));
    }
    REA__PAGE_COLUMN (page, "frameReason", f) {
        const rea_frame *frame = &functions[f].frame;
        if (functions[f].is_import || !frame->reason) {
            rea__page_number(page, 0);
            continue;
        }
        rea__page_open(page);
        rea__page_shared_text(page, frame->reason);
        rea__page_site(page, f, frame->reason_address);
        rea__page_close(page);
    }
}

void rea__page_functions(rea__page *page) {
    const rea_graph *graph = page->graph;
    const rea_function *functions = graph->functions.items;
    rea__page_member(page, "modules");
    for (rea_id m = 0; m < graph->modules.count; m++) {
        rea__page_open(page);
        rea__page_text(page, rea__module_label(&page->speller, m));
        rea__page_text(page, graph->modules.items[m]);
        rea__page_close(page);
    }
    rea__page_close(page);
    REA__PAGE_COLUMN (page, "name", f) rea__page_text(page, rea__label_of(&page->speller, f));
    REA__PAGE_COLUMN (page, "symbol", f) {
        const char *symbol = functions[f].name;
        rea__page_text(page, rea__label_of(&page->speller, f) == symbol ? NULL : symbol);
    }
    REA__PAGE_COLUMN (page, "module", f) rea__page_id(page, functions[f].module);
    REA__PAGE_COLUMN (page, "address", f) {
        rea__page_element(page);
        rea__put_site_json(&page->speller, f, functions[f].address);
    }
    REA__PAGE_COLUMN (page, "size", f) rea__page_number(page, functions[f].size);
    REA__PAGE_COLUMN (page, "ranges", f) rea__page_ranges(page, &functions[f]);
    rea__page_names(page);
    rea__page_frames(page);
}
