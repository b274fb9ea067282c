/* The CFG of one function in an image that has not been analysed. */
#include "discover/around.h"
#include "discover/analysis.h"

/* A function that reports an error and exits is no longer than this. */
#define REA__LARGEST_FATAL_FUNCTION 1024u
#define REA__MOST_LEARNED_CALLEES 4096u

/* Builds the small functions that this one calls, and theirs, to learn which never return. */
static void rea__learn_callees(rea__lone_image *lone, uint64_t start) {
    rea__facts *facts = (rea__facts *)lone->facts;
    rea__result result;
    REA__ZERO(result);
    rea__ids order = {NULL, 0, 0};
    rea_id root = rea__map_get(&facts->modules->entry_at, start);
    REA__PUSH(&lone->job->scratch, order, root);
    /* Callers come first in `order`: forwards to find the callees, and backwards to pass facts up.
     */
    for (size_t step = 0; step < 2 * order.count; step++) {
        bool is_finding = step < order.count;
        rea__entry *entry =
            &facts->entries.items[order.items[is_finding ? step : 2 * order.count - 1 - step]];
        if (!is_finding && entry->address == start) break;
        rea__request request = {entry->address, 0, REA__WITH_HEIGHTS, false, false, false, 0};
        rea__summarize(lone->builder, &request, &result, NULL);
        entry->returns = result.summary.returns;
        entry->popped = result.popped;
        for (uint32_t i = 0; is_finding && i < result.summary.site_count; i++) {
            rea_id id = rea__target_function(result.summary.sites[i].target);
            if (id == REA_NONE || order.count == REA__MOST_LEARNED_CALLEES) continue;
            rea__entry *callee = &facts->entries.items[id];
            if (callee->flags & REA__SUMMARIZED ||
                callee->end - callee->address > REA__LARGEST_FATAL_FUNCTION)
                continue;
            callee->flags |= REA__SUMMARIZED;
            REA__PUSH(&lone->job->scratch, order, id);
        }
    }
    REA__RELEASE(&lone->job->scratch, order);
}

static const rea__summary *rea__summary_holding(const rea__discovery *discovery, uint64_t address) {
    for (const rea__summary *summary = discovery->functions;
         summary < discovery->functions + discovery->function_count; summary++)
        if (rea__range_at(summary->ranges, summary->range_count, sizeof(rea__range), address))
            return summary;
    return NULL;
}

static void rea__use_facts(rea__lone_image *lone, const rea__facts *facts) {
    lone->facts = facts;
    lone->builder = rea__builder_new(lone->job, facts);
}

rea__lone_image *rea__lone_image_new(rea__job *job, rea__image *image) {
    rea__lone_image *lone = REA__NEW(&job->scratch, rea__lone_image, 1);
    lone->job = job;
    lone->image = image;
    rea__use_facts(lone, rea__facts_new(job, &image, 1));
    return lone;
}

const rea__cfg *rea__cfg_around(rea__lone_image *lone, uint64_t address) {
    if (!lone->image->bits || !rea__code_at(lone->image, address)) return NULL;
    rea__region region = rea__region_at(lone->facts->modules, address);
    uint64_t start = region.start;
    if (region.entry != REA_NONE) {
        const rea__entry *entries = lone->facts->entries.items, *entry = &entries[region.entry];
        if (entry->flags & REA__PART && entry->owner != REA_NONE)
            start = entries[entry->owner].address;
        if (!lone->discovery) rea__learn_callees(lone, start);
    } else {
        if (!lone->discovery) {
            lone->discovery = rea__discover_functions(lone->job, &lone->image, 1);
            rea__use_facts(lone, lone->discovery->facts);
        }
        const rea__summary *summary = rea__summary_holding(lone->discovery, address);
        if (!summary) return NULL;
        start = summary->address;
    }
    return rea__build_cfg(lone->builder, 0, start, REA__WITH_VALUES);
}
