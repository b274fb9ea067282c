/* Functions that nothing calls: whatever starts an unclaimed gap is walked as a function, and kept
 * if it behaves as one. Code that does not is offered to the function before it, as its orphan. */
#include "flow/analysis.h"
#include "flow/walker.h"

/* Data in a gap may look like the start of a long function at every byte. */
#define REA__GAP_WORK_PER_BYTE 24
#define REA__GAP_BASE_WORK 65536

typedef struct rea__find {
    rea__summary *summary; /* of a new function; NULL for a piece of the one before */
    uint64_t end;
} rea__find;

typedef struct rea__gap {
    uint64_t start, end;
    rea_id module;
    rea_id before;      /* the function whose own code ends where it starts, or REA_NONE */
    bool is_spoken_for; /* that function goes on after it, or has a jump that may lead into it */
    uint8_t worker;
    uint32_t first_find, find_count; /* among those of that worker */
} rea__gap;

typedef struct rea__gap_search {
    rea__analysis *analysis;
    REA__ARRAY(rea__gap) gaps;
    REA__ARRAY(rea__find) finds[REA__MAX_THREADS];
} rea__gap_search;

static bool rea__stays_clear(rea__walker *walker, const rea__analysis *analysis,
                             const rea__gap *gap) {
    const rea__module_search *search = &analysis->searches[gap->module];
    for (size_t i = 0; i < walker->ranges.count; i++) {
        const rea__range *range = &walker->ranges.items[i];
        if (range->start >= walker->entry.address && range->end <= gap->end) continue;
        if (rea__within(range->start, gap->start, walker->entry.address) &&
            walker->entry.address - range->start < 4096)
            return false;
        if (rea__region_of(walker, range->start)->entry != REA_NONE) return false;
        /* The function may end in a tail call to one that is known only as a guess. */
        if (rea__claim_at(search, range->start) &&
            rea__map_get(&walker->module->entry_at, range->start) == REA_NONE)
            return false;
    }
    for (size_t i = 0; i < walker->exits.count; i++) {
        rea__callee *callee = &walker->callees.items[(rea_id)walker->exits.items[i]];
        if (callee->kind == REA__CALLEE_FUNCTION && !callee->is_elsewhere &&
            !rea__entry_of(walker, callee) &&
            rea__is_inner_code(analysis, gap->module, callee->address))
            return false;
    }
    return true;
}

/* A function may begin with no-ops: to be patched, or because it is empty and unoptimized. Padding
 * would have ended at an aligned address. */
static uint64_t rea__leading_nops(rea__walker *walker, uint64_t start, uint64_t code) {
    uint64_t first = code % 2 && code == start + 1 ? start : code & ~(uint64_t)15;
    if (first < start || code - first > 8 || first == code) return code;
    rea__insn insn;
    rea__decode_at(walker, first, &insn);
    return insn.shape.op == REA__OP_NOP && rea__skip_padding(walker, start, first) == first &&
                   rea__skip_padding(walker, first, code + 1) == code
               ? first
               : code;
}

static uint64_t rea__skip_to_code(rea__walker *walker, uint64_t start, uint64_t end) {
    uint64_t address = rea__skip_padding(walker, start, end);
    if (address < end && *rea__reader_at(walker->image, address).bytes)
        return rea__leading_nops(walker, start, address);
    while (address < end && !*rea__reader_at(walker->image, address).bytes)
        address = rea__skip_padding(walker, rea__skip_repeats(walker->image, address, end), end);
    return address;
}

/* The end of the straight code at an address; `is_code` says whether all of it decodes. */
static uint64_t rea__skip_straight_code(rea__walker *walker, uint64_t address, uint64_t end,
                                        bool *is_code) {
    rea__insn insn;
    *is_code = true;
    for (; address < end; address = rea__insn_end(&insn)) {
        rea__decode_at(walker, address, &insn);
        *is_code &= insn.shape.op != REA__OP_INVALID && !(insn.shape.traits & REA__PRIVILEGED);
        bool is_last = insn.shape.op > REA__OP_BRANCH && insn.shape.op != REA__OP_INVALID;
        if (insn.shape.op == REA__OP_CALL)
            is_last =
                insn.shape.traits & REA__DIRECT &&
                !rea__callee_returns(walker, rea__callee_at(walker, (uint64_t)insn.immediate));
        if (is_last || (!*is_code && rea__insn_end(&insn) % 16 < insn.shape.length))
            return *is_code ? rea__insn_end(&insn) : rea__insn_end(&insn) & ~(uint64_t)15;
    }
    return end;
}

/* Where the code that starts at the walk's entry stops, before any function that it was split from.
 */
static uint64_t rea__end_of_first_range(const rea__summary *summary) {
    const rea__routine *routine = &summary->routine;
    const rea__range *range = (const rea__range *)rea__range_at(
        routine->ranges, routine->range_count, sizeof *range, routine->address);
    uint64_t end = range ? range->end : routine->address + 1;
    return summary->found->split_count ? REA__MIN(end, summary->found->splits[0]) : end;
}

/* The end of the code or table of a summary at `address`, or `address`. */
static uint64_t rea__skip_claimed(const rea__summary *summary, uint64_t address) {
    if (!summary || (summary->found->split_count && address >= summary->found->splits[0]))
        return address;
    const rea__range *range = (const rea__range *)rea__range_at(
        summary->routine.ranges, summary->routine.range_count, sizeof *range, address);
    if (!range)
        range = (const rea__range *)rea__range_at(
            summary->found->tables, summary->found->table_count, sizeof *range, address);
    return range ? range->end : address;
}

/* With nothing that refers to it, code must look like a whole function, and more so amid data. */
static bool rea__stands_alone(const rea__walker *walker, const rea__routine *routine,
                              bool follows_data) {
    bool has_calls = walker->calls.count != 0;
    if (follows_data)
        return routine->returns &&
               (has_calls || walker->nodes.items[0].insn.shape.op == REA__OP_PUSH);
    if (routine->address % 16 == 0) return true;
    return routine->returns ? routine->size > 1
                            : has_calls && (walker->machine.word == 8 ||
                                            walker->nodes.items[0].insn.shape.op == REA__OP_PUSH);
}

static bool rea__is_referenced(const rea__walker *walker, const rea__module_search *search,
                               uint64_t address) {
    return rea__is_among(&walker->module->pointed_at, address) ||
           rea__is_among(&search->taken, address);
}

/* Whether the walk calls a function that is already known, which data next to never seems to do. */
static bool rea__calls_known_function(rea__walker *walker) {
    for (size_t i = 0; i < walker->calls.count + walker->exits.count; i++) {
        rea_id id = i < walker->calls.count ? walker->nodes.items[walker->calls.items[i]].callee
                                            : (rea_id)walker->exits.items[i - walker->calls.count];
        if (id != REA_NONE && (walker->callees.items[id].is_elsewhere ||
                               rea__entry_of(walker, &walker->callees.items[id])))
            return true;
    }
    return false;
}

/* Whether it ends in `iret`, or pushes a number for another function. */
static bool rea__leaves_as_interrupt(const rea__walker *walker) {
    const rea__node *nodes = walker->nodes.items;
    for (size_t i = 0; i < walker->returns.count; i++)
        if (nodes[walker->returns.items[i]].insn.shape.op == REA__OP_FAR_EXIT) return true;
    return walker->exits.count && !walker->returns.count && walker->nodes.count <= 8 &&
           nodes[walker->exits.items[0] >> 32].height > (int64_t)walker->machine.word;
}

/* The stub of an interrupt keeps to no convention. It counts if something names it and it calls. */
static rea__summary *rea__try_stub(rea__walker *walker, const rea__analysis *analysis,
                                   const rea__gap *gap, uint64_t address, bool is_doubtful) {
    const rea__symbol *label = rea__symbol_starting_at(walker->image, address);
    bool is_referenced = rea__is_referenced(walker, &analysis->searches[gap->module], address);
    bool is_named =
        label ? label->kind == REA__SYMBOL_LABEL && (label->binding != REA__LOCAL || is_referenced)
              : is_referenced && !is_doubtful && !rea__looks_like_pad(walker, address);
    if (!is_named || rea__map_get(&walker->module->entry_at, address) != REA_NONE) return NULL;
    rea__walk(walker, gap->module, address, REA__HEIGHTS);
    if (!rea__calls_known_function(walker) ||
        (!label && !rea__leaves_as_interrupt(walker) &&
         (walker->image->is_fixed || !rea__stays_clear(walker, analysis, gap))))
        return NULL;
    rea__summary *summary = REA__NEW(walker->arena, rea__summary, 1);
    rea__summarize(walker, summary);
    summary->is_named = summary->is_plausible = true;
    return summary;
}

/* The summary of the function that starts at an address, or NULL when none does. */
static rea__summary *rea__try_start(rea__walker *walker, const rea__analysis *analysis,
                                    const rea__gap *gap, uint64_t address, bool follows_data,
                                    bool is_spoken_for) {
    if (rea__opens_as_a_piece(walker, address)) return NULL;
    bool is_marked = address % 16 == 0 || rea__opens_with_prologue(walker, address);
    bool is_referenced = rea__is_referenced(walker, &analysis->searches[gap->module], address);
    if (rea__map_get(&walker->module->entry_at, address) != REA_NONE ||
        ((follows_data || is_spoken_for) && !is_referenced && !is_marked) ||
        rea__looks_like_pad(walker, address))
        return NULL;
    walker->is_trial = true;
    walker->is_strict = !is_referenced && !rea__opens_with_prologue(walker, address);
    rea__walk(walker, gap->module, address, REA__HEIGHTS);
    walker->is_trial = walker->is_strict = false;
    if (walker->doubt.reason) return NULL;
    rea__summary summary;
    REA__ZERO(summary);
    const rea__symbol *label = rea__symbol_starting_at(walker->image, address);
    walker->is_vouched =
        (label && label->binding != REA__LOCAL) ||
        (is_referenced && !walker->image->is_fixed && !is_spoken_for && !follows_data);
    rea__judge_walk(walker, &summary);
    summary.is_vouched = walker->is_vouched;
    is_referenced |= walker->is_vouched;
    walker->is_vouched = false;
    bool has_prologue =
        is_marked && summary.routine.frame.size > 2 * (uint64_t)walker->machine.word;
    if (!summary.is_plausible ||
        (!is_referenced && !has_prologue &&
         (is_spoken_for || !rea__stays_clear(walker, analysis, gap))) ||
        !(is_referenced || rea__stands_alone(walker, &summary.routine, follows_data)))
        return NULL;
    rea__keep_walk(walker, &summary);
    return REA__COPY(walker->arena, rea__summary, &summary, 1);
}

/* No-ops may lie both before and after the start of a function that is to be patched. */
static uint64_t rea__referenced_in_nops(rea__walker *walker, const rea__module_search *search,
                                        uint64_t start, uint64_t end) {
    for (uint64_t address = start, code = rea__skip_padding(walker, start, end);
         code > start && address <= code && address < end; address++)
        if (rea__is_referenced(walker, search, address)) return address;
    return start;
}

/* Whether a function goes on after an address, or has a jump that may lead there. */
static bool rea__speaks_for(const rea__summary *summary, uint64_t address) {
    const rea__routine *routine = &summary->routine;
    size_t rank = rea__rank(routine->ranges, routine->range_count, sizeof(rea__range), address);
    uint64_t limit = summary->found->split_count ? summary->found->splits[0] : address + 65536;
    return summary->has_lost_jump ||
           (rank < routine->range_count && routine->ranges[rank].start < limit);
}

/* A compiler may put a trap wherever control cannot come. It is not worth a second walk. */
static uint64_t rea__skip_stray_trap(rea__walker *walker, const rea__module_search *search,
                                     uint64_t address) {
    rea__insn insn;
    rea__decode_at(walker, address, &insn);
    bool is_stray = insn.shape.op == REA__OP_TRAP && insn.shape.length > 1 && address % 16 &&
                    !rea__is_referenced(walker, search, address);
    return is_stray ? rea__insn_end(&insn) : address;
}

static void rea__search_gap(rea__job *worker, void *context, size_t index) {
    rea__gap_search *all = (rea__gap_search *)context;
    rea__gap *gap = &all->gaps.items[index];
    rea__walker *walker = rea__walker_of(all->analysis, worker);
    rea__enter_module(walker, gap->module);
    walker->home.segment = rea__code_at(walker->image, gap->start);
    gap->worker = (uint8_t)worker->worker;
    gap->first_find = (uint32_t)all->finds[gap->worker].count;
    const rea__summary *last = NULL;
    int64_t budget = REA__GAP_BASE_WORK + (int64_t)(gap->end - gap->start) * REA__GAP_WORK_PER_BYTE;

    bool follows_data = false;
    uint64_t address = gap->start;
    while ((address = rea__skip_to_code(walker, address, gap->end)) < gap->end && budget > 0) {
        address = rea__referenced_in_nops(walker, &all->analysis->searches[gap->module], address,
                                          gap->end);
        uint64_t after_trap =
            rea__skip_stray_trap(walker, &all->analysis->searches[gap->module], address);
        rea__find find = {NULL,
                          after_trap != address ? after_trap : rea__skip_claimed(last, address)};
        if (find.end == address) {
            walker->work = 0;
            bool is_spoken_for = last ? rea__speaks_for(last, address) : gap->is_spoken_for;
            find.summary =
                rea__try_start(walker, all->analysis, gap, address, follows_data, is_spoken_for);
            if (!find.summary)
                find.summary = rea__try_stub(walker, all->analysis, gap, address,
                                             follows_data || is_spoken_for);
            budget -= walker->work;
            bool is_code = true;
            find.end = find.summary ? rea__end_of_first_range(last = find.summary)
                                    : rea__skip_straight_code(walker, address, gap->end, &is_code);
            follows_data = !find.summary && (follows_data || !is_code);
            if (!follows_data) REA__PUSH(walker->arena, all->finds[gap->worker], find);
            gap->find_count += !follows_data;
        }
        address = REA__MAX(find.end, address + 1);
    }
}

static void rea__add_gap(rea__gap_search *all, rea_id module, uint64_t start, uint64_t end,
                         const rea__claim *before, rea_id after) {
    if (start >= end) return;
    /* Cold code lies before its function, among that of others. */
    if (before && (before->is_table ||
                   before->start < all->analysis->facts->entries.items[before->entry].address))
        before = NULL;
    bool is_spoken_for = before && (before->entry == after || before->has_lost_jump);
    rea__gap gap = {start, end, module, before ? before->entry : REA_NONE, is_spoken_for, 0, 0, 0};
    REA__PUSH(&all->analysis->job->scratch, all->gaps, gap);
}

static void rea__list_gaps(rea__gap_search *all, rea_id module) {
    rea__module_search *search = &all->analysis->searches[module];
    search->taken.count =
        rea__sort_unique(&all->analysis->job->scratch, search->taken.items, search->taken.count);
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

/* Lets a function look for orphans up to `end`. Returns whether that is news to it. */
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

bool rea__search_gaps(rea__analysis *analysis) {
    rea__gap_search all;
    REA__ZERO(all);
    all.analysis = analysis;
    for (rea_id module = 0; module < analysis->facts->module_count; module++)
        rea__list_gaps(&all, module);
    rea__share_out(analysis, "gaps", all.gaps.count, REA__MIN(all.gaps.count / 64 + 1, (size_t)64),
                   rea__search_gap, &all);

    bool has_news = false;
    analysis->wave.count = 0;
    for (const rea__gap *gap = all.gaps.items; gap < REA__END(all.gaps); gap++) {
        rea_id before = gap->before;
        for (size_t i = 0; i < gap->find_count; i++) {
            const rea__find *find = &all.finds[gap->worker].items[gap->first_find + i];
            rea__summary *summary = find->summary;
            if (!summary) {
                has_news |= rea__extend_reach(analysis, before, find->end);
                continue;
            }
            before = rea__discover(analysis, gap->module, summary->routine.address,
                                   summary->is_named ? REA__NAMED : 0);
            analysis->facts->entries.items[before].flags |=
                summary->is_vouched ? REA__WALKED | REA__TAKEN : REA__WALKED;
            analysis->work.items[before].summary = summary;
            REA__PUSH(&analysis->job->scratch, analysis->wave, before);
        }
    }
    REA__RELEASE(&analysis->job->scratch, all.gaps);
    for (size_t i = 0; i < REA__MAX_THREADS; i++)
        if (all.finds[i].count) REA__RELEASE(analysis->walkers[i]->arena, all.finds[i]);
    rea__merge_wave(analysis);
    return has_news || analysis->wave.count;
}
