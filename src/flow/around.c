/* Walking one function of an image that has not been analysed. */
#include "discover/around.h"
#include "flow/summary.h"
#include "flow/walker.h"

/* A function that reports an error and exits is no longer than this. */
#define REA__LARGEST_FATAL_FUNCTION 1024u
#define REA__MOST_LEARNED_CALLEES 4096u

/* Walks the small functions that this one calls, and theirs, to learn which never return. */
static void rea__learn_callees(rea__walker *walker, rea__facts *facts, uint64_t start) {
    rea__ids order = {NULL, 0, 0};
    rea_id root = rea__map_get(&facts->modules->entry_at, start);
    REA__PUSH(walker->arena, order, root);
    /* Callers come first in `order`: forwards to find the callees, and backwards to pass facts up.
     */
    for (size_t step = 0; step < 2 * order.count; step++) {
        bool is_finding = step < order.count;
        rea__entry *entry =
            &facts->entries.items[order.items[is_finding ? step : 2 * order.count - 1 - step]];
        if (!is_finding && entry->address == start) break;
        rea__summary summary;
        REA__ZERO(summary);
        rea__walk(walker, 0, entry->address, REA__HEIGHTS);
        rea__summarize(walker, &summary);
        entry->returns = summary.routine.returns;
        entry->pops = summary.pops;
        for (uint32_t i = 0; is_finding && i < summary.routine.site_count; i++) {
            rea_id id = rea__target_function(summary.routine.sites[i].target);
            if (id == REA_NONE || order.count == REA__MOST_LEARNED_CALLEES) continue;
            rea__entry *callee = &facts->entries.items[id];
            if (callee->flags & REA__WALKED ||
                callee->end - callee->address > REA__LARGEST_FATAL_FUNCTION)
                continue;
            callee->flags |= REA__WALKED;
            REA__PUSH(walker->arena, order, id);
        }
    }
    REA__RELEASE(walker->arena, order);
}

static const rea__routine *rea__routine_holding(const rea__flow *flow, uint64_t address) {
    for (const rea__routine *routine = flow->functions;
         routine < flow->functions + flow->function_count; routine++)
        if (rea__range_at(routine->ranges, routine->range_count, sizeof(rea__range), address))
            return routine;
    return NULL;
}

rea__walker *rea__walk_around(rea__job *job, rea__walker *walker, rea__image *image,
                              uint64_t address) {
    if (!image->bits || !rea__code_at(image, address)) return NULL;
    if (!walker) walker = rea__walker_new(job, rea__facts_new(job, &image, 1));
    rea__facts *facts = (rea__facts *)walker->facts;
    rea__region region = rea__region_at(facts->modules, address);
    uint64_t start = region.start;
    if (region.entry != REA_NONE) {
        const rea__entry *entry = &facts->entries.items[region.entry];
        if (entry->flags & REA__PART && entry->owner != REA_NONE)
            start = facts->entries.items[entry->owner].address;
        if (!walker->flow) rea__learn_callees(walker, facts, start);
    } else {
        if (!walker->flow) {
            const rea__flow *flow = rea__flow_analyze(job, &image, 1);
            *walker = *rea__walker_new(job, flow->facts);
            walker->flow = flow;
        }
        const rea__routine *routine = rea__routine_holding(walker->flow, address);
        if (!routine) return NULL;
        start = routine->address;
    }
    rea__walk(walker, 0, start, REA__EVERYTHING);
    return walker;
}

rea__lone_image *rea__lone_image_new(rea__job *job, rea__image *image) {
    rea__lone_image *lone = REA__NEW(&job->scratch, rea__lone_image, 1);
    lone->image = image;
    lone->builder = rea__walker_new(job, rea__facts_new(job, &image, 1));
    lone->facts = lone->builder->facts;
    return lone;
}

const rea__cfg *rea__cfg_around(rea__lone_image *lone, uint64_t address) {
    rea__walker *walker = rea__walk_around(lone->builder->job, lone->builder, lone->image, address);
    lone->facts = lone->builder->facts;
    return walker ? rea__build_cfg(walker, 0, walker->entry.address, REA__WITH_VALUES) : NULL;
}
