/* Finding tail calls in code with no extents. There, a jump to a function further down is first
 * followed as a local jump. Its target shows as a clean cut: nothing falls into it, and no edge
 * crosses it but the tail calls to other clean cuts. */
#include "cfg/builder/builder.h"

REA__HOT bool rea__may_be_tail_call(const rea__builder *builder, const rea__instr *instr) {
    uint64_t target = (uint64_t)instr->insn.immediate;
    if (!rea__is_balanced(builder, instr) || !(instr->marks & REA__BRANCHES)) return false;
    /* Unoptimized code jumps to the next instruction; functions that are aligned all are. */
    if (target == rea__insn_end(&instr->insn) && target % 16 && builder->fn.entry.address % 16 == 0)
        return false;

    bool is_referenced = instr->insn.shape.op == REA__OP_BRANCH && !builder->image->is_fixed &&
                         rea__is_among(&builder->module->pointed_at, target);
    return (instr->insn.shape.op == REA__OP_JUMP || is_referenced) &&
           target > instr->insn.address && target < builder->fn.home.end &&
           instr->insn.address >= builder->fn.home.start;
}

static size_t rea__cuts_up_to(const rea__addresses *cuts, uint64_t address) {
    return rea__rank(cuts->items, cuts->count, sizeof address, address);
}

/* Rules out the cuts in (from, to] or (to, from]. */
static void rea__cross(rea__builder *builder, const rea__addresses *cuts, uint64_t from,
                       uint64_t to) {
    if (!rea__is_home(builder, from) ||
        !rea__within(to, builder->fn.home.start + 1, builder->fn.home.end))
        return;
    builder->scratch.cuts.items[rea__cuts_up_to(cuts, REA__MIN(from, to))].crossings--;
    builder->scratch.cuts.items[rea__cuts_up_to(cuts, REA__MAX(from, to))].crossings++;
}

/* Keeps the clean cuts. The last goes first, since the jumps to one that is not clean are local,
 * and cross those before it. */
static void rea__keep_clean_cuts(const rea__cut_use *uses, rea__addresses *cuts) {
    size_t first_kept = cuts->count, first_crossed = cuts->count;
    int32_t crossings = 0;
    for (size_t i = cuts->count; i--;) {
        crossings += uses[i + 1].crossings;
        if (!crossings && i < first_crossed)
            cuts->items[--first_kept] = cuts->items[i];
        else
            first_crossed = REA__MIN(first_crossed, i - uses[i].jumped_over);
    }
    cuts->count -= first_kept;
    memmove(cuts->items, cuts->items + first_kept, cuts->count * sizeof *cuts->items);
}

void rea__find_splits(rea__builder *builder, rea__addresses *splits) {
    splits->count = 0;
    if (builder->fn.home.entry != REA_NONE) return;
    const rea__instr *instrs = builder->fn.instrs.items, *end = instrs + builder->fn.instrs.count;
    for (const rea__instr *instr = instrs; instr < end; instr++)
        if (rea__may_be_tail_call(builder, instr))
            REA__PUSH(builder->arena, *splits, (uint64_t)instr->insn.immediate);
    if (!splits->count) return;
    splits->count = rea__sort_unique(builder->arena, splits->items, splits->count);
    REA__RESERVE(builder->arena, builder->scratch.cuts, splits->count + 1);
    rea__cut_use *uses = builder->scratch.cuts.items;
    memset(uses, 0, (splits->count + 1) * sizeof *uses);

    for (const rea__instr *instr = instrs; instr < end; instr++) {
        uint64_t address = instr->insn.address, target = (uint64_t)instr->insn.immediate;
        if (instr->marks & REA__GOES_ON)
            rea__cross(builder, splits, address, rea__insn_end(&instr->insn));
        if (rea__may_be_tail_call(builder, instr)) {
            size_t cut = rea__cuts_up_to(splits, target) - 1;
            uses[cut].jumped_over =
                REA__MAX(uses[cut].jumped_over, (uint32_t)(cut - rea__cuts_up_to(splits, address)));
        } else if (instr->marks & REA__BRANCHES) {
            rea__cross(builder, splits, address, target);
        }
    }
    for (size_t i = 0; i < builder->found.edges.count; i++)
        rea__cross(builder, splits, instrs[builder->found.edges.items[i] >> 32].insn.address,
                   instrs[(rea_id)builder->found.edges.items[i]].insn.address);
    rea__keep_clean_cuts(uses, splits);
}
