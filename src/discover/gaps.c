/* Functions that nothing calls: whatever starts an unclaimed gap is built as a function, and kept
 * if it behaves as one. Code that does not is offered to the function before it, as its orphan. */
#include "discover/analysis.h"

/* Data in a gap may look like the start of a long function at every byte. */
#define REA__GAP_WORK_PER_BYTE 24
#define REA__GAP_BASE_WORK 65536
/* A shorter gap costs little to search again, in case its calls have since been understood. */
#define REA__LONG_GAP 4096u

typedef struct rea__find {
    rea__result *result; /* of a new function; NULL for a piece of the one before */
    uint64_t end;
} rea__find;

typedef struct rea__gap_search {
    rea__analysis *analysis;
    REA__ARRAY(rea__gap) gaps;
    REA__ARRAY(rea__find) finds[REA__MAX_THREADS];
    rea__arena *arenas[REA__MAX_THREADS]; /* of those */
} rea__gap_search;

/* The end of the straight code at an address; `is_code` says whether all of it decodes. */
static uint64_t rea__skip_straight_code(rea__builder *builder, uint64_t address, uint64_t end,
                                        bool *is_code) {
    rea__insn insn;
    *is_code = true;
    for (; address < end; address = rea__insn_end(&insn)) {
        rea__decode_at(builder, address, &insn);
        *is_code &= insn.shape.op != REA__OP_INVALID && !(insn.shape.traits & REA__PRIVILEGED);
        bool is_last = insn.shape.op > REA__OP_BRANCH && insn.shape.op != REA__OP_INVALID;
        if (insn.shape.op == REA__OP_CALL)
            is_last = insn.shape.traits & REA__DIRECT &&
                      !rea__call_returns(builder, (uint64_t)insn.immediate);
        if (is_last || (!*is_code && rea__insn_end(&insn) % 16 < insn.shape.length))
            return *is_code ? rea__insn_end(&insn) : rea__insn_end(&insn) & ~(uint64_t)15;
    }
    return end;
}

/* The end of the range of code at a function's entry, or the first split if that comes sooner. */
static uint64_t rea__end_of_first_range(const rea__result *result) {
    const rea__summary *summary = &result->summary;
    const rea__range *range = (const rea__range *)rea__range_at(
        summary->ranges, summary->range_count, sizeof *range, summary->address);
    uint64_t end = range ? range->end : summary->address + 1;
    return result->found->split_count ? REA__MIN(end, result->found->splits[0]) : end;
}

/* The end of the code or table of a summary at `address`, or `address`. */
static uint64_t rea__skip_claimed(const rea__result *result, uint64_t address) {
    if (!result || (result->found->split_count && address >= result->found->splits[0]))
        return address;
    const rea__range *range = (const rea__range *)rea__range_at(
        result->summary.ranges, result->summary.range_count, sizeof *range, address);
    if (!range)
        range = (const rea__range *)rea__range_at(result->found->tables, result->found->table_count,
                                                  sizeof *range, address);
    return range ? range->end : address;
}

/* Whether the code at an address may belong to this function, which has more code after it or a
 * jump whose targets are not known. */
static bool rea__speaks_for(const rea__result *result, uint64_t address) {
    const rea__summary *summary = &result->summary;
    size_t rank = rea__rank(summary->ranges, summary->range_count, sizeof(rea__range), address);
    uint64_t limit = result->found->split_count ? result->found->splits[0] : address + 65536;
    return result->has_lost_jump ||
           (rank < summary->range_count && summary->ranges[rank].start < limit);
}

static void rea__search_gap(rea__job *worker, void *context, size_t index) {
    rea__gap_search *all = (rea__gap_search *)context;
    rea__gap *gap = &all->gaps.items[index];
    rea__trial trial = {
        all->analysis, gap, rea__builder_of(all->analysis, worker), gap->start, false, false, 0};
    rea__enter_module(trial.builder, gap->module);
    gap->worker = (uint8_t)worker->worker;
    all->arenas[gap->worker] = &worker->scratch;
    gap->first_find = (uint32_t)all->finds[gap->worker].count;
    const rea__result *last = NULL;
    int64_t budget = REA__GAP_BASE_WORK + (int64_t)(gap->end - gap->start) * REA__GAP_WORK_PER_BYTE;
    for (rea__skip_to_start(&trial); trial.address < gap->end && trial.work < budget;
         rea__skip_to_start(&trial)) {
        rea__find find = {NULL, rea__skip_claimed(last, trial.address)};
        if (find.end == trial.address) {
            rea__result result;
            REA__ZERO(result);
            bool is_code = true;
            trial.is_spoken_for = last ? rea__speaks_for(last, trial.address) : gap->is_spoken_for;
            if (rea__try_start(&trial, &result))
                last = find.result = REA__COPY(&worker->scratch, rea__result, &result, 1);
            if (find.result) rea__bound_red_zone(trial.builder, &find.result->summary);
            find.end = find.result ? rea__end_of_first_range(last)
                                   : rea__skip_straight_code(trial.builder, trial.address, gap->end,
                                                             &is_code);
            trial.follows_data = !find.result && (trial.follows_data || !is_code);
            if (!trial.follows_data) REA__PUSH(&worker->scratch, all->finds[gap->worker], find);
            gap->find_count += !trial.follows_data;
        }
        trial.address = REA__MAX(find.end, trial.address + 1);
    }
}

static rea__barren_gap rea__as_barren(const rea__module_search *search, const rea__gap *gap) {
    const rea__addresses *taken = &search->taken;
    rea__barren_gap barren = {
        gap->start, gap->end,
        rea__rank_below(taken->items, taken->count, sizeof(uint64_t), gap->end) -
            rea__rank_below(taken->items, taken->count, sizeof(uint64_t), gap->start),
        gap->before, gap->is_spoken_for};
    return barren;
}

static bool rea__is_barren(const rea__module_search *search, const rea__gap *gap) {
    size_t rank =
        rea__rank(search->barren.items, search->barren.count, sizeof(rea__barren_gap), gap->start);
    if (!rank) return false;
    rea__barren_gap old = search->barren.items[rank - 1], now = rea__as_barren(search, gap);
    return old.start == now.start && old.end == now.end && old.taken_count == now.taken_count &&
           old.before == now.before && old.is_spoken_for == now.is_spoken_for;
}

static void rea__add_gap(rea__gap_search *all, rea_id module, uint64_t start, uint64_t end,
                         const rea__claim *before, rea_id after) {
    if (start >= end || (before && end <= before->end + before->padding)) return;
    /* Cold code lies before its function, among that of others. */
    if (before && (before->is_table ||
                   before->start < all->analysis->facts->entries.items[before->entry].address))
        before = NULL;
    bool is_spoken_for = before && (before->entry == after || before->has_lost_jump);
    rea__gap gap = {start, end, module, before ? before->entry : REA_NONE, is_spoken_for, 0, 0, 0};
    if (!rea__is_barren(&all->analysis->searches[module], &gap))
        REA__PUSH(&all->analysis->job->scratch, all->gaps, gap);
}

static void rea__list_gaps(rea__gap_search *all, rea_id module) {
    rea__module_search *search = &all->analysis->searches[module];
    search->taken.count =
        rea__sort_unique(&all->analysis->job->scratch, search->taken.items, search->taken.count);
    rea__sort(&all->analysis->job->scratch, search->barren.items, search->barren.count,
              sizeof(rea__barren_gap));
    rea__index_claims(all->analysis, module);
    size_t next = 0;
    uint64_t start = 0;
    for (size_t i = 0; i < search->uncovered.count; i++) {
        const rea__range *range = &search->uncovered.items[i];
        const rea__claim *before = NULL;
        start = REA__MAX(start, range->start);
        for (; next < search->claims.count && search->claims.items[next].start < range->end;
             next++) {
            const rea__claim *claim = &search->claims.items[next];
            rea__add_gap(all, module, start, claim->start, before, claim->entry);
            if (claim->end <= start) continue;
            start = claim->end;
            before = claim;
        }
        rea__add_gap(all, module, start, range->end, before, REA_NONE);
    }
}

/* Lets a function look for orphans up to `end`. Returns whether that is further than before. */
static bool rea__extend_reach(rea__analysis *analysis, rea_id id, uint64_t end) {
    if (id == REA_NONE) return false;
    rea__entry *entry = &analysis->facts->entries.items[id];
    if (entry->end || end <= entry->reach || end <= entry->address ||
        end > rea__region_at(&analysis->facts->modules[entry->module], entry->address).end)
        return false;
    entry->reach = end;
    rea__queue_entry(analysis, id);
    return true;
}

/* Returns whether what was found in a gap changes anything. */
static bool rea__take_finds(const rea__gap_search *all, const rea__gap *gap) {
    rea__analysis *analysis = all->analysis;
    bool has_found = false;
    rea_id before = gap->before;
    for (size_t i = 0; i < gap->find_count; i++) {
        const rea__find *find = &all->finds[gap->worker].items[gap->first_find + i];
        rea__result *result = find->result;
        if (!result) {
            has_found |= rea__extend_reach(analysis, before, find->end);
            continue;
        }
        has_found = true;
        before = rea__discover(analysis, gap->module, result->summary.address,
                               result->is_named ? REA__NAMED : 0);
        analysis->facts->entries.items[before].flags |=
            result->is_vouched ? REA__SUMMARIZED | REA__TAKEN : REA__SUMMARIZED;
        analysis->work.items[before].result = result;
        REA__PUSH(&analysis->job->scratch, analysis->wave, before);
    }
    return has_found;
}

bool rea__search_gaps(rea__analysis *analysis) {
    rea__gap_search all;
    REA__ZERO(all);
    all.analysis = analysis;
    for (rea_id module = 0; module < analysis->facts->module_count; module++)
        rea__list_gaps(&all, module);
    rea__share_out(analysis, "gaps", all.gaps.count, REA__MIN(all.gaps.count / 64 + 1, (size_t)64),
                   rea__search_gap, &all);

    bool has_found = false;
    analysis->wave.count = 0;
    for (const rea__gap *gap = all.gaps.items; gap < REA__END(all.gaps); gap++) {
        rea__module_search *search = &analysis->searches[gap->module];
        if (rea__take_finds(&all, gap))
            has_found = true;
        else if (gap->end - gap->start >= REA__LONG_GAP)
            REA__PUSH(&analysis->job->scratch, search->barren, rea__as_barren(search, gap));
    }
    REA__RELEASE(&analysis->job->scratch, all.gaps);
    for (size_t i = 0; i < REA__MAX_THREADS; i++)
        if (all.finds[i].count) REA__RELEASE(all.arenas[i], all.finds[i]);
    rea__merge_wave(analysis);
    return has_found;
}
