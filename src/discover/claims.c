/* Which function owns each piece of the code that no symbol or unwind entry covers. Such a piece is
 * a claim, and its function the claimant. When a new start is found inside a claim, the claimant is
 * built again. */
#include "discover/analysis.h"

#define REA__MOST_REINDEXINGS 48

static bool rea__has_uncovered_code(const rea__analysis *analysis, rea_id id,
                                    const rea__summary *summary) {
    const rea__entry *entry = &analysis->facts->entries.items[id];
    const rea__module_search *search = &analysis->searches[entry->module];
    for (uint32_t i = 0; i < summary->range_count; i++) {
        const rea__range *range = &summary->ranges[i];
        if (range->start >= entry->address && range->end <= entry->end) continue;
        size_t rank = rea__rank(search->uncovered.items, search->uncovered.count, sizeof *range,
                                range->end - 1);
        if (rank && search->uncovered.items[rank - 1].end > range->start) return true;
    }
    return false;
}

void rea__note_claims(rea__analysis *analysis, rea_id id) {
    rea__entry_work *work = &analysis->work.items[id];
    const rea__summary *summary = &work->result->summary;
    rea__module_search *search = &analysis->searches[summary->module];
    rea__claimant claimant = {{0, 0}, id, true, false};
    if (work->claimant == REA_NONE) {
        if (!work->result->is_plausible || !rea__has_uncovered_code(analysis, id, summary)) return;
        work->claimant = (rea_id)search->claimants.count;
        REA__PUSH(&analysis->job->scratch, search->claimants, claimant);
    }
    if (summary->range_count) {
        claimant.hull.start = summary->ranges[0].start;
        claimant.hull.end = summary->ranges[summary->range_count - 1].end;
    }
    search->claimants.items[work->claimant] = claimant;
    search->has_changed = true;
}

void rea__index_claims(rea__analysis *analysis, rea_id module) {
    rea__arena *scratch = &analysis->job->scratch;
    rea__module_search *search = &analysis->searches[module];
    if (!search->has_changed) return;
    search->has_changed = false;
    size_t kept = 0;
    for (size_t i = 0; i < search->claims.count; i++)
        if (!search->claimants.items[analysis->work.items[search->claims.items[i].entry].claimant]
                 .has_changed)
            search->claims.items[kept++] = search->claims.items[i];
    search->claims.count = kept;
    for (rea__claimant *claimant = search->claimants.items; claimant < REA__END(search->claimants);
         claimant++) {
        if (REA__END(search->claimants) - claimant > 8 && claimant[8].has_changed)
            rea__prefetch_result(analysis, claimant[8].entry);
        if (!claimant->has_changed) continue;
        claimant->has_changed = false;
        const rea__result *result = analysis->work.items[claimant->entry].result;
        if (!result->is_plausible) continue;
        uint32_t count = result->summary.range_count;
        for (uint32_t j = 0; j < count + result->found->table_count; j++) {
            const rea__range *range =
                j < count ? &result->summary.ranges[j] : &result->found->tables[j - count];
            rea__claim claim = {range->start,
                                range->end,
                                claimant->entry,
                                j >= count,
                                result->has_lost_jump,
                                (uint8_t)(j + 1 == count ? result->padding : 0),
                                0};
            REA__PUSH(scratch, search->claims, claim);
        }
    }
    rea__sort(scratch, search->claims.items, search->claims.count, sizeof(rea__claim));
    uint64_t furthest = 0;
    for (size_t i = 0; i < search->claims.count; i++)
        search->claims.items[i].furthest = furthest =
            REA__MAX(furthest, search->claims.items[i].end);
}

/* One function may run on into another through padding, as the checking forms of memcpy do. Another
 * function that takes that address settles it. */
void rea__separate_taken(rea__analysis *analysis, rea_id module) {
    const rea__module_search *search = &analysis->searches[module];
    for (const rea__taken_address *taken = search->surely_taken.items;
         taken < REA__END(search->surely_taken); taken++) {
        const rea__claim *claim = rea__claim_at(search, taken->address);
        if (claim && !claim->is_table && claim->entry != taken->taker &&
            analysis->facts->entries.items[claim->entry].address != taken->address)
            rea__discover(analysis, module, taken->address, REA__CALLED);
    }
}

/* Cold parts lie side by side, and one that ends in a call which is not known never to return runs
 * on into the next. Where another function's cold part starts inside it, it must stop. */
void rea__separate_cold_parts(rea__analysis *analysis, rea_id module) {
    const rea__module_search *search = &analysis->searches[module];
    const rea__entry *entries = analysis->facts->entries.items;
    rea__addresses *bounds = &analysis->facts->modules[module].bounds;
    size_t known = bounds->count;
    uint64_t hot_end = 0;
    const rea__claim *open = NULL;
    for (const rea__claim *claim = search->claims.items; claim < REA__END(search->claims);
         claim++) {
        if (claim->end > entries[claim->entry].address) {
            if (entries[claim->entry].flags & REA__SURE) hot_end = REA__MAX(hot_end, claim->end);
            continue;
        }
        if (open && open->start < claim->start && claim->start < open->end &&
            claim->start >= hot_end) {
            REA__PUSH(&analysis->job->keep, *bounds, claim->start);
            rea__queue_entry(analysis, open->entry);
        }
        if (!open || claim->end >= open->end) open = claim;
    }
    if (bounds->count > known)
        bounds->count = rea__sort_unique(&analysis->job->scratch, bounds->items, bounds->count);
}

static bool rea__holds_new_start(const rea__addresses *new_starts, rea__range range,
                                 uint64_t own_start) {
    size_t rank = rea__rank(new_starts->items, new_starts->count, sizeof(uint64_t), range.end - 1);
    if (rank && new_starts->items[rank - 1] == own_start) rank--;
    return rank && new_starts->items[rank - 1] >= range.start;
}

typedef struct rea__start_check {
    const rea__analysis *analysis;
    rea__module_search *search;
} rea__start_check;

static void rea__check_claimant(rea__job *worker, void *context, size_t index) {
    (void)worker;
    const rea__start_check *check = (const rea__start_check *)context;
    const rea__addresses *new_starts = &check->search->new_starts;
    rea__claimant *claimant = &check->search->claimants.items[index];
    claimant->holds_new_start = false;
    if (!rea__holds_new_start(new_starts, claimant->hull, UINT64_MAX)) return;
    const rea__summary *summary = &check->analysis->work.items[claimant->entry].result->summary;
    for (uint32_t i = 0; i < summary->range_count && !claimant->holds_new_start; i++)
        claimant->holds_new_start =
            rea__holds_new_start(new_starts, summary->ranges[i], summary->address);
}

void rea__apply_new_starts(rea__analysis *analysis, rea_id module) {
    rea__job *job = analysis->job;
    rea__module_search *search = &analysis->searches[module];
    rea__addresses *new_starts = &search->new_starts,
                   *bounds = &analysis->facts->modules[module].bounds;
    if (search->reindexings++ >= REA__MOST_REINDEXINGS) new_starts->count = 0;
    if (!new_starts->count) return;
    for (size_t i = 0; i < new_starts->count; i++) {
        const rea__entry *entry = &analysis->facts->entries.items[new_starts->items[i]];
        new_starts->items[i] = entry->address;
        if (entry->flags & REA__SURE) REA__PUSH(&job->keep, *bounds, entry->address);
    }
    bounds->count = rea__sort_unique(&job->scratch, bounds->items, bounds->count);
    new_starts->count = rea__sort_unique(&job->scratch, new_starts->items, new_starts->count);
    rea__start_check check = {analysis, search};
    rea__parallel(job, NULL, search->claimants.count, 2048, rea__check_claimant, &check);
    for (const rea__claimant *claimant = search->claimants.items;
         claimant < REA__END(search->claimants); claimant++)
        if (claimant->holds_new_start) rea__queue_entry(analysis, claimant->entry);
    new_starts->count = 0;
}
