/* The check that no skipped module can change an answer. A function's code needs that of all that
 * it calls, so that part is a search of the call graph. */
#include "base/parallel.h"
#include "graph/narrow/narrow.h"

rea__needs rea__start_needs(rea__job *job, const rea_graph *graph) {
    rea__needs needs;
    REA__ZERO(needs);
    needs.job = job;
    needs.graph = graph;
    needs.of_function = REA__NEW(&job->scratch, uint8_t, graph->functions.count);
    needs.has_neighbours = REA__NEW(&job->scratch, bool, graph->program->images.count);
    needs.lacks = REA__NEW(&job->scratch, bool, graph->program->images.count);
    return needs;
}

void rea__need_function(rea__needs *needs, rea_id f, unsigned needed) {
    if (f == REA_NONE) return;
    if (needed & ~needs->of_function[f] & REA__NEEDS_CODE)
        REA__PUSH(&needs->job->scratch, needs->queue, f);
    needs->of_function[f] |= (uint8_t)needed;
}

void rea__need_functions(rea__needs *needs, const rea__ids *functions, unsigned needed) {
    for (size_t i = 0; needs && i < functions->count; i++)
        rea__need_function(needs, functions->items[i], needed);
}

static bool rea__has_extent(const rea__discovery *discovery, rea_id f) {
    const rea__summary *summary = &discovery->functions[f];
    const rea__facts *facts = discovery->facts;
    rea_id entry = rea__map_get(&facts->modules[summary->module].entry_at, summary->address);
    return facts->entries.items[entry].end;
}

/* Where a function with no extent ends depends on how the others of its kind are read. */
static void rea__need_neighbours(rea__needs *needs, rea_id f) {
    const rea__discovery *discovery = needs->graph->program->discovery;
    rea_id module = discovery->functions[f].module;
    if (needs->has_neighbours[module] || rea__has_extent(discovery, f)) return;
    needs->has_neighbours[module] = true;
    for (rea_id other = 0; other < discovery->function_count; other++)
        if (discovery->functions[other].module == module && !rea__has_extent(discovery, other))
            rea__need_function(needs, other, REA__NEEDS_CODE);
}

static void rea__need_callees(rea__needs *needs) {
    const rea_graph *graph = needs->graph;
    if (needs->queue.count) rea__require(needs->job, graph, REA__PART_SITES);
    while (needs->queue.count) {
        rea_id f = needs->queue.items[--needs->queue.count];
        REA__EACH_CALL (each, graph, f) rea__need_function(needs, each.call.to, REA__NEEDS_CODE);
        if (f < graph->summary_count) rea__need_neighbours(needs, f);
    }
}

static void rea__find_lacking_callees(rea__needs *needs, rea_id module) {
    const rea_program *program = needs->graph->program;
    const rea__image *image = program->narrowing->loaded.items[module];
    for (size_t i = 0; i < image->imports.count; i++) {
        rea_id f = program->import_functions[module][i];
        rea__code_address start = {image->imports.items[i].address, image->imports.items[i].module};
        if (f != REA_NONE && needs->of_function[f] & REA__NEEDS_CODE &&
            rea__is_skipped(program, start.module))
            REA__PUSH(&needs->job->scratch, needs->starts, start);
    }
}

static bool rea__holds_pointer(const rea__image *image, uint64_t address, bool counts_got) {
    rea__pointer_reader pointers = {image, {NULL, 0, 0, false}, 0};
    for (size_t i = 0; i < image->pointers.count; i++)
        if (rea__read_pointer(&pointers, image->pointers.items[i]) == address &&
            (counts_got || !rea__is_in_got(image, image->pointers.items[i])))
            return true;
    return false;
}

static bool rea__is_needed_user(const rea__needs *needs, rea_id module) {
    const rea_program *program = needs->graph->program;
    const rea__image *image = program->narrowing->loaded.items[module];
    for (size_t i = 0; i < image->imports.count; i++) {
        const rea__import *import = &image->imports.items[i];
        if (rea__is_skipped(program, import->module)) continue;
        rea_id f = rea__function_entered_at(program, module, rea__import_address(image, i));
        unsigned needed = f == REA_NONE ? 0 : needs->of_function[f];
        if (needed & REA__NEEDS_USERS ||
            (needed & REA__NEEDS_NAMED_USERS && !image->linkage.is_needed) ||
            (needed & (REA__NEEDS_TAKERS | REA__NEEDS_TABLES) &&
             (import->is_canonical || rea__holds_pointer(image, rea__import_address(image, i),
                                                         needed & REA__NEEDS_TAKERS))))
            return true;
    }
    return false;
}

static void rea__fail_if_lacking(rea__needs *needs) {
    const rea_graph *graph = needs->graph;
    const rea__narrowing *narrowing = graph->program->narrowing;
    for (size_t i = 0; i < needs->starts.count; i++)
        needs->lacks[needs->starts.items[i].module] = true;
    size_t first = 0, count = narrowing->loaded.count;
    while (first < count && !(needs->lacks[first] && narrowing->is_skipped[first])) first++;
    if (first == count) return;
    rea__predict_modules(needs->job, &narrowing->loaded, &needs->starts, needs->lacks);
    rea__lock(rea__graph_lock(graph));
    for (size_t m = 0; m < count; m++) narrowing->is_wanted[m] |= needs->lacks[m];
    rea__unlock(rea__graph_lock(graph));
    needs->job->subject = narrowing->loaded.items[first]->name;
    rea__fail(needs->job, REA_ERROR_ARGUMENT,
              "the answer may depend on it, but the program was analysed for another question");
}

void rea__check_needs(rea__needs *needs) {
    const rea_program *program = needs->graph->program;
    rea__need_callees(needs);
    unsigned any = 0;
    for (size_t f = 0; f < needs->graph->functions.count; f++) any |= needs->of_function[f];
    for (rea_id m = 0; m < program->images.count; m++) {
        if (!rea__is_skipped(program, m))
            rea__find_lacking_callees(needs, m);
        else if (any & ~(unsigned)REA__NEEDS_CODE)
            needs->lacks[m] |= rea__is_needed_user(needs, m);
    }
    rea__fail_if_lacking(needs);
}

void rea__need_all(rea__job *job, const rea_graph *graph) {
    if (!rea__narrowing_of(graph)) return;
    rea__needs needs = rea__start_needs(job, graph);
    memset(needs.lacks, true, graph->program->images.count);
    rea__fail_if_lacking(&needs);
}

void rea__need_code(rea__job *job, const rea_graph *graph, const rea_id *functions, size_t count) {
    if (!rea__narrowing_of(graph)) return;
    rea__needs needs = rea__start_needs(job, graph);
    for (size_t i = 0; i < count; i++) rea__need_function(&needs, functions[i], REA__NEEDS_CODE);
    rea__check_needs(&needs);
}

void rea__need_symbols(rea__job *job, const rea_graph *graph, const char *text, unsigned how) {
    bool is_pattern = how & REA__IS_PATTERN;
    const rea__narrowing *narrowing = rea__narrowing_of(graph);
    if (!narrowing) return;
    const rea__name_index *index = &narrowing->symbols;
    uint32_t first = is_pattern ? 0 : rea__names_find(&index->names, text, strlen(text));
    if (first == REA_NONE) return;
    rea__needs needs = rea__start_needs(job, graph);
    rea__name_buffer buffer = {NULL, 0, 0};
    for (uint32_t n = first; n < (is_pattern ? index->names.count : first + 1); n++) {
        const char *name = index->names.items[n].bytes;
        REA__EACH (i, *index, n) {
            rea_id module = narrowing->places.items[index->items[i].function].module;
            if (needs.lacks[module] || !narrowing->is_skipped[module] ||
                (how & REA__NOT_IN_RUNTIME &&
                 rea__is_runtime_library(narrowing->loaded.items[module]->soname)))
                continue;
            needs.lacks[module] =
                !is_pattern || rea__matches_name(text, name, rea__demangle(job, &buffer, name));
        }
    }
    rea__fail_if_lacking(&needs);
}
