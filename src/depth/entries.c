/* The entry points that a program registers: threads, fibers, signal and exit handlers. A function
 * is one when its address is taken and the next call that can take a function registers it. That
 * only names and adds roots, so a miss costs no byte of any depth but that of `exit`. */
#include "depth/stack.h"

const char *rea_entry_kind_name(rea_entry_kind kind) {
    static const char *const names[] = {"", "thread", "fiber", "signal", "interrupt", "exit"};
    return (size_t)kind < REA__COUNT(names) ? names[kind] : "";
}

static void rea__find_entries_in(const rea_graph *graph, const rea__hints *hints,
                                 const rea__summary *summary, uint8_t *entries) {
    uint8_t kind = REA_ENTRY_NONE;
    uint32_t site = summary->site_count;
    for (uint32_t i = summary->taking_count; i--;) {
        for (; site && summary->sites[site - 1].address > summary->takings[i].address; site--) {
            rea_id callee = rea__function_of(graph->program, summary->sites[site - 1].target);
            if (callee == REA_NONE) continue;
            if (rea__hint_of(hints, callee)->registers)
                kind = rea__hint_of(hints, callee)->registers;
            else if (kind && rea__library_kind_of(graph->functions.items[callee].name) ==
                                 REA__LIBRARY_CALLS_BACK)
                kind = REA_ENTRY_NONE;
        }
        rea_id f = rea__function_of(graph->program, summary->takings[i].target);
        if (kind && f < graph->summary_count && entries[f] != REA_ENTRY_EXIT) entries[f] = kind;
    }
}

const uint8_t *rea__find_entries(rea__job *job, const rea_graph *graph, const rea__hints *hints) {
    uint8_t *entries = REA__NEW(&job->keep, uint8_t, graph->functions.count);
    for (rea_id f = 0; f < graph->summary_count; f++)
        if (!rea__is_in_library(hints, graph, f))
            rea__find_entries_in(graph, hints, rea__summary_of(graph, f), entries);
    for (const rea__handler *one = hints->handlers.items; one < REA__END(hints->handlers); one++)
        entries[one->function] = (uint8_t)one->kind;
    return entries;
}
