/* Finding tail calls in code with no extents. There, a jump to a function further down is first
 * followed as a local jump. Its target shows as a clean cut: nothing falls into it, and no other
 * edge crosses it. */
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

/* Rules out the cuts in (from, to] or (to, from]. */
static void rea__cross(rea__builder *builder, const rea__addresses *cuts, uint64_t from,
                       uint64_t to) {
    if (!rea__is_home(builder, from) ||
        !rea__within(to, builder->fn.home.start + 1, builder->fn.home.end))
        return;
    builder->scratch.crossings
        .items[rea__rank(cuts->items, cuts->count, sizeof from, REA__MIN(from, to))]++;
    builder->scratch.crossings
        .items[rea__rank(cuts->items, cuts->count, sizeof from, REA__MAX(from, to))]--;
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
    REA__RESERVE(builder->arena, builder->scratch.crossings, splits->count + 1);
    memset(builder->scratch.crossings.items, 0, (splits->count + 1) * sizeof(int32_t));

    for (const rea__instr *instr = instrs; instr < end; instr++) {
        uint64_t address = instr->insn.address, target = (uint64_t)instr->insn.immediate;
        if (instr->marks & REA__GOES_ON)
            rea__cross(builder, splits, address, rea__insn_end(&instr->insn));
        if (instr->marks & REA__BRANCHES)
            rea__cross(builder, splits, address, target - rea__may_be_tail_call(builder, instr));
    }
    for (size_t i = 0; i < builder->found.edges.count; i++)
        rea__cross(builder, splits, instrs[builder->found.edges.items[i] >> 32].insn.address,
                   instrs[(rea_id)builder->found.edges.items[i]].insn.address);

    size_t kept = 0;
    int32_t crossing = 0;
    for (size_t i = 0; i < splits->count; i++)
        if ((crossing += builder->scratch.crossings.items[i]) == 0)
            splits->items[kept++] = splits->items[i];
    splits->count = kept;
}
