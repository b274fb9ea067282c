/* Who has which of the code outside every extent. The functions there are strays, and the pieces of
 * their code are claims. A new start inside a claim sends its function to be walked again. */
#include "flow/analysis.h"

#define REA__MOST_REINDEXINGS 48

static bool rea__strays(const rea__analysis *analysis, rea_id id, const rea__routine *routine) {
    const rea__entry *entry = &analysis->facts->entries.items[id];
    const rea__module_search *search = &analysis->searches[entry->module];
    for (uint32_t i = 0; i < routine->range_count; i++) {
        const rea__range *range = &routine->ranges[i];
        if (range->start >= entry->address && range->end <= entry->end) continue;
        size_t rank = rea__rank(search->uncovered.items, search->uncovered.count, sizeof *range,
                                range->end - 1);
        if (rank && search->uncovered.items[rank - 1].end > range->start) return true;
    }
    return false;
}

void rea__note_stray(rea__analysis *analysis, rea_id id) {
    rea__entry_work *work = &analysis->work.items[id];
    const rea__routine *routine = &work->summary->routine;
    rea__module_search *search = &analysis->searches[routine->module];
    rea__stray stray = {{0, 0}, id, true, false};
    if (work->stray == REA_NONE) {
        if (!work->summary->is_plausible || !rea__strays(analysis, id, routine)) return;
        work->stray = (rea_id)search->strays.count;
        REA__PUSH(&analysis->job->scratch, search->strays, stray);
    }
    if (routine->range_count) {
        stray.hull.start = routine->ranges[0].start;
        stray.hull.end = routine->ranges[routine->range_count - 1].end;
    }
    search->strays.items[work->stray] = stray;
    search->has_changed = true;
}

void rea__index_claims(rea__analysis *analysis, rea_id module) {
    rea__arena *scratch = &analysis->job->scratch;
    rea__module_search *search = &analysis->searches[module];
    if (!search->has_changed) return;
    search->has_changed = false;
    size_t kept = 0;
    for (size_t i = 0; i < search->claims.count; i++)
        if (!search->strays.items[analysis->work.items[search->claims.items[i].entry].stray]
                 .has_changed)
            search->claims.items[kept++] = search->claims.items[i];
    search->claims.count = kept;
    for (rea__stray *stray = search->strays.items; stray < REA__END(search->strays); stray++) {
        if (REA__END(search->strays) - stray > 8 && stray[8].has_changed)
            rea__prefetch_summary(analysis, stray[8].entry);
        if (!stray->has_changed) continue;
        stray->has_changed = false;
        const rea__summary *summary = analysis->work.items[stray->entry].summary;
        if (!summary->is_plausible) continue;
        uint32_t count = summary->routine.range_count;
        for (uint32_t j = 0; j < count + summary->found->table_count; j++) {
            const rea__range *range =
                j < count ? &summary->routine.ranges[j] : &summary->found->tables[j - count];
            rea__claim claim = {range->start,           range->end, stray->entry, j >= count,
                                summary->has_lost_jump, 0};
            REA__PUSH(scratch, search->claims, claim);
        }
    }
    rea__sort(scratch, search->claims.items, search->claims.count, sizeof(rea__claim));
    uint64_t furthest = 0;
    for (size_t i = 0; i < search->claims.count; i++)
        search->claims.items[i].furthest = furthest =
            REA__MAX(furthest, search->claims.items[i].end);
}

typedef struct rea__taken_check {
    const rea__analysis *analysis;
    const rea__module_search *search;
    bool *is_inside; /* for each surely taken address: another function's code */
} rea__taken_check;

static void rea__check_taken(rea__job *worker, void *context, size_t index) {
    (void)worker;
    const rea__taken_check *check = (const rea__taken_check *)context;
    uint64_t address = check->search->surely_taken.items[index];
    const rea__claim *claim = rea__claim_at(check->search, address);
    check->is_inside[index] =
        claim && !claim->is_table &&
        check->analysis->facts->entries.items[claim->entry].address != address;
}

/* One function may run on into another through padding, as the checking forms of memcpy do. Another
 * function that takes that address settles it. */
void rea__separate_taken(rea__analysis *analysis, rea_id module) {
    rea__job *job = analysis->job;
    const rea__module_search *search = &analysis->searches[module];
    size_t count = search->surely_taken.count;
    rea__taken_check check = {analysis, search, REA__NEW_RAW(&job->scratch, bool, count)};
    rea__parallel(job, NULL, count, 2048, rea__check_taken, &check);
    for (size_t i = 0; i < count; i++)
        if (check.is_inside[i])
            rea__discover(analysis, module, search->surely_taken.items[i], REA__CALLED);
    rea__resize(&job->scratch, check.is_inside, count * sizeof(bool), 0);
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

static bool rea__holds_news(const rea__addresses *news, rea__range range, uint64_t own_start) {
    size_t rank = rea__rank(news->items, news->count, sizeof(uint64_t), range.end - 1);
    if (rank && news->items[rank - 1] == own_start) rank--;
    return rank && news->items[rank - 1] >= range.start;
}

typedef struct rea__news_check {
    const rea__analysis *analysis;
    rea__module_search *search;
} rea__news_check;

static void rea__check_stray(rea__job *worker, void *context, size_t index) {
    (void)worker;
    const rea__news_check *check = (const rea__news_check *)context;
    const rea__addresses *news = &check->search->news;
    rea__stray *stray = &check->search->strays.items[index];
    stray->meets_news = false;
    if (!rea__holds_news(news, stray->hull, UINT64_MAX)) return;
    const rea__routine *routine = &check->analysis->work.items[stray->entry].summary->routine;
    for (uint32_t i = 0; i < routine->range_count && !stray->meets_news; i++)
        stray->meets_news = rea__holds_news(news, routine->ranges[i], routine->address);
}

void rea__absorb_news(rea__analysis *analysis, rea_id module) {
    rea__job *job = analysis->job;
    rea__module_search *search = &analysis->searches[module];
    rea__addresses *news = &search->news, *bounds = &analysis->facts->modules[module].bounds;
    if (search->reindexings++ >= REA__MOST_REINDEXINGS) news->count = 0;
    if (!news->count) return;
    for (size_t i = 0; i < news->count; i++) {
        const rea__entry *entry = &analysis->facts->entries.items[news->items[i]];
        news->items[i] = entry->address;
        if (entry->flags & REA__SURE) REA__PUSH(&job->keep, *bounds, entry->address);
    }
    bounds->count = rea__sort_unique(&job->scratch, bounds->items, bounds->count);
    news->count = rea__sort_unique(&job->scratch, news->items, news->count);
    rea__news_check check = {analysis, search};
    rea__parallel(job, NULL, search->strays.count, 2048, rea__check_stray, &check);
    for (const rea__stray *stray = search->strays.items; stray < REA__END(search->strays); stray++)
        if (stray->meets_news) rea__queue_entry(analysis, stray->entry);
    news->count = 0;
}
