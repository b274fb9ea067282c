/* Functions that nothing calls: whatever starts an unclaimed gap is walked as a function, and kept
 * if it behaves as one. Code that does not is offered to the function before it, as its orphan. */
#include "flow/analysis.h"
#include "flow/walker.h"

/* Data in a gap may look like the start of a long function at every byte. */
#define REA__GAP_WORK_PER_BYTE 64
#define REA__GAP_BASE_WORK 65536

typedef struct rea__find {
    rea__summary *summary; /* of a new function; NULL for a piece of the one before */
    uint64_t end;
} rea__find;

typedef struct rea__gap {
    uint64_t start, end;
    rea_id module;
    rea_id before; /* the function whose own code ends where it starts, or REA_NONE */
    REA__ARRAY(rea__find) finds;
} rea__gap;

typedef struct rea__gap_search {
    rea__analysis *analysis;
    REA__ARRAY(rea__gap) gaps;
} rea__gap_search;

static bool rea__is_claimed(const rea__module_search *search, uint64_t start, uint64_t end) {
    size_t rank =
        rea__rank(search->claims.items, search->claims.count, sizeof(rea__claim), end - 1);
    return rank && search->claims.items[rank - 1].end > start;
}

/* A function saves the registers that it must keep, stays above its return address, and holds no
 * instruction that only a kernel may run. */
static bool rea__keeps_to_abi(const rea__walker *walker) {
    uint32_t kept = REA__BIT(REA__RBX) | REA__BIT(REA__RBP) | 0xf000u;
    if (walker->machine.word == 4 || walker->image->is_windows)
        kept |= REA__BIT(REA__RSI) | REA__BIT(REA__RDI);
    uint32_t written = 0, saved = 0;
    for (const rea__node *node = walker->nodes.items, *end = node + walker->nodes.count; node < end;
         node++) {
        const rea__shape *shape = &node->insn.shape;
        if (!(node->marks & REA__REACHED)) continue;
        if (shape->traits & REA__PRIVILEGED || node->certainty == REA__LOST ||
            node->height < (int64_t)walker->machine.word)
            return false;
        written |= shape->writes;
        if (shape->op == REA__OP_PUSH || shape->op == REA__OP_ENTER || shape->op == REA__OP_MOVE)
            saved |= shape->reads & (shape->from == REA__MEMORY ? 0 : 0xffff);
    }
    /* A PC thunk is the one function that hands back one of them. */
    return walker->image->is_go || !(written & kept & ~saved) ||
           (walker->machine.word == 4 && walker->nodes.count == 2);
}

/* The calls of a piece cut from a function's body seem to be made on a stack that is not aligned.
 */
static bool rea__calls_as_a_function(rea__walker *walker) {
    if (walker->machine.word != 8 || walker->image->is_go) return true;
    for (size_t i = 0; i < walker->calls.count; i++) {
        const rea__node *call = &walker->nodes.items[walker->calls.items[i]];
        if (!rea__is_balanced(walker, call) || call->callee == REA_NONE) continue;
        bool opens_function = call->insn.address - walker->entry.address <= 4;
        if (!rea__callee_returns(walker, call->callee) ||
            (walker->callees.items[call->callee].is_elsewhere && !opens_function))
            return false;
    }
    return true;
}

static bool rea__stays_clear(rea__walker *walker, const rea__module_search *search,
                             const rea__gap *gap) {
    for (size_t i = 0; i < walker->ranges.count; i++) {
        const rea__range *range = &walker->ranges.items[i];
        if (range->start >= walker->entry.address && range->end <= gap->end) continue;
        if (rea__within(range->start, gap->start, walker->entry.address) &&
            walker->entry.address - range->start < 4096)
            return false;
        if (rea__region_of(walker, range->start)->entry != REA_NONE) return false;
        /* The function may end in a tail call to one that is known only as a guess. */
        if (rea__is_claimed(search, range->start, range->start + 1) &&
            rea__map_get(&walker->module->entry_at, range->start) == REA_NONE)
            return false;
    }
    for (size_t i = 0; i < walker->exits.count; i++) {
        rea__callee *callee = &walker->callees.items[(rea_id)walker->exits.items[i]];
        if (callee->kind == REA__CALLEE_FUNCTION && !callee->is_elsewhere &&
            !rea__entry_of(walker, callee) &&
            rea__is_claimed(search, callee->address, callee->address + 1))
            return false;
    }
    return true;
}

static bool rea__is_function(rea__walker *walker, const rea__module_search *search,
                             const rea__gap *gap) {
    uint64_t size;
    if (!rea__keeps_to_abi(walker) || !rea__calls_as_a_function(walker) ||
        !rea__stays_clear(walker, search, gap))
        return false;
    /* A jump that could not be followed is no sign of data. */
    return rea__frame_of(walker, &size).kind != REA_FRAME_UNKNOWN || walker->has_lost_jump;
}

static uint64_t rea__skip_to_code(rea__walker *walker, uint64_t address, uint64_t end) {
    for (;; address++) {
        address = rea__skip_padding(walker, address, end);
        if (address >= end || *rea__reader_at(walker->image, address).bytes) return address;
    }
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
    return summary->split_count ? REA__MIN(end, summary->splits[0]) : end;
}

/* The end of the code or table of a summary at `address`, or `address`. */
static uint64_t rea__skip_claimed(const rea__summary *summary, uint64_t address) {
    if (!summary || (summary->split_count && address >= summary->splits[0])) return address;
    const rea__range *range = (const rea__range *)rea__range_at(
        summary->routine.ranges, summary->routine.range_count, sizeof *range, address);
    if (!range)
        range = (const rea__range *)rea__range_at(summary->tables, summary->table_count,
                                                  sizeof *range, address);
    return range ? range->end : address;
}

static void rea__search_gap(rea__job *worker, void *context, size_t index) {
    rea__gap_search *all = (rea__gap_search *)context;
    rea__gap *gap = &all->gaps.items[index];
    const rea__module_search *search = &all->analysis->searches[gap->module];
    rea__walker *walker = rea__walker_of(all->analysis, worker);
    rea__enter_module(walker, gap->module);
    const rea__summary *last = NULL;
    int64_t budget = REA__GAP_BASE_WORK + (int64_t)(gap->end - gap->start) * REA__GAP_WORK_PER_BYTE;
    bool follows_data = false;
    for (uint64_t address = gap->start;
         (address = rea__skip_to_code(walker, address, gap->end)) < gap->end && budget > 0;) {
        rea__find find = {NULL, rea__skip_claimed(last, address)};
        if (find.end == address) {
            bool is_known = rea__map_get(&walker->module->entry_at, address) != REA_NONE;
            bool is_pointed_at = rea__is_among(&walker->module->pointed_at, address);
            bool is_candidate = !is_known &&
                                (!follows_data || is_pointed_at || address % 16 == 0) &&
                                !rea__looks_like_pad(walker, address);
            if (is_candidate) {
                rea__walk(walker, gap->module, address, REA__HEIGHTS);
                budget -= walker->work;
            }
            bool is_code = true;
            if (is_candidate && rea__is_function(walker, search, gap) &&
                (!follows_data || is_pointed_at ||
                 walker->returns.count + walker->exits.count > 0) &&
                (!follows_data || is_pointed_at || walker->calls.count > 0 ||
                 walker->nodes.items[0].insn.shape.op == REA__OP_PUSH)) {
                last = find.summary = REA__NEW_RAW(walker->arena, rea__summary, 1);
                rea__summarize(walker, find.summary);
                find.end = rea__end_of_first_range(last);
                follows_data = false;
            } else {
                find.end = REA__MAX(rea__skip_straight_code(walker, address, gap->end, &is_code),
                                    address + 1);
                follows_data |= !is_code;
            }
            if (!follows_data) REA__PUSH(walker->arena, gap->finds, find);
        }
        address = find.end;
    }
}

static void rea__add_gap(rea__gap_search *all, rea_id module, uint64_t start, uint64_t end,
                         rea_id before) {
    if (start >= end) return;
    rea__gap gap = {start, end, module, before, {NULL, 0, 0}};
    REA__PUSH(&all->analysis->job->scratch, all->gaps, gap);
}

static void rea__list_gaps(rea__gap_search *all, rea_id module) {
    const rea__module_search *search = &all->analysis->searches[module];
    rea__index_claims(all->analysis, module);
    size_t next = 0;
    uint64_t start = 0;
    for (size_t i = 0; i < search->uncovered.count; i++) {
        const rea__range *range = &search->uncovered.items[i];
        rea_id before = REA_NONE;
        start = REA__MAX(start, range->start);
        for (; next < search->claims.count && search->claims.items[next].start < range->end;
             next++) {
            const rea__claim *claim = &search->claims.items[next];
            rea__add_gap(all, module, start, claim->start, before);
            if (claim->end <= start) continue;
            start = claim->end;
            before = claim->is_table ? REA_NONE : claim->entry;
        }
        rea__add_gap(all, module, start, range->end, before);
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
    rea__parallel(analysis->job, "gaps", all.gaps.count, 64, rea__search_gap, &all);

    bool has_news = false;
    analysis->wave.count = 0;
    for (const rea__gap *gap = all.gaps.items; gap < all.gaps.items + all.gaps.count; gap++) {
        rea_id before = gap->before;
        for (size_t i = 0; i < gap->finds.count; i++) {
            rea__summary *summary = gap->finds.items[i].summary;
            if (!summary) {
                has_news |= rea__extend_reach(analysis, before, gap->finds.items[i].end);
                continue;
            }
            before = rea__discover(analysis, gap->module, summary->routine.address, 0);
            analysis->facts->entries.items[before].flags |= REA__WALKED;
            analysis->work.items[before].summary = summary;
            REA__PUSH(&analysis->job->scratch, analysis->wave, before);
        }
    }
    REA__RELEASE(&analysis->job->scratch, all.gaps);
    rea__merge_wave(analysis);
    return has_news || analysis->wave.count;
}
