/* With no extents, a walk takes a tail call to a function further down for a jump of its own. Such
 * a target shows itself as a clean cut: nothing falls into it, and no other edge crosses it. */
#include "flow/summary.h"
#include "flow/walker.h"

REA__HOT bool rea__may_be_tail_call(const rea__walker *walker, const rea__node *node) {
    uint64_t target = (uint64_t)node->insn.immediate;
    if (!rea__is_balanced(walker, node) || !(node->marks & REA__BRANCHES)) return false;
    /* Unoptimized code jumps to the next instruction; functions that are aligned all are. */
    if (target == rea__insn_end(&node->insn) && target % 16 && walker->entry.address % 16 == 0)
        return false;

    bool is_referenced = node->insn.shape.op == REA__OP_BRANCH && !walker->image->is_fixed &&
                         rea__is_among(&walker->module->pointed_at, target);
    return (node->insn.shape.op == REA__OP_JUMP || is_referenced) && target > node->insn.address &&
           target < walker->home.end && node->insn.address >= walker->home.start;
}

/* Rules out the cuts in (from, to] or (to, from]. */
static void rea__cross(rea__walker *walker, const rea__addresses *cuts, uint64_t from,
                       uint64_t to) {
    if (!rea__is_home(walker, from) || !rea__within(to, walker->home.start + 1, walker->home.end))
        return;
    walker->crossings.items[rea__rank(cuts->items, cuts->count, sizeof from, REA__MIN(from, to))]++;
    walker->crossings.items[rea__rank(cuts->items, cuts->count, sizeof from, REA__MAX(from, to))]--;
}

void rea__find_splits(rea__walker *walker, rea__addresses *splits) {
    splits->count = 0;
    if (walker->home.entry != REA_NONE) return;
    const rea__node *nodes = walker->nodes.items, *end = nodes + walker->nodes.count;
    for (const rea__node *node = nodes; node < end; node++)
        if (rea__may_be_tail_call(walker, node))
            REA__PUSH(walker->arena, *splits, (uint64_t)node->insn.immediate);
    if (!splits->count) return;
    splits->count = rea__sort_unique(walker->arena, splits->items, splits->count);
    REA__RESERVE(walker->arena, walker->crossings, splits->count + 1);
    memset(walker->crossings.items, 0, (splits->count + 1) * sizeof(int32_t));

    for (const rea__node *node = nodes; node < end; node++) {
        uint64_t address = node->insn.address, target = (uint64_t)node->insn.immediate;
        if (node->marks & REA__GOES_ON)
            rea__cross(walker, splits, address, rea__insn_end(&node->insn));
        if (node->marks & REA__BRANCHES)
            rea__cross(walker, splits, address, target - rea__may_be_tail_call(walker, node));
    }
    for (size_t i = 0; i < walker->edges.count; i++)
        rea__cross(walker, splits, nodes[walker->edges.items[i] >> 32].insn.address,
                   nodes[(rea_id)walker->edges.items[i]].insn.address);

    size_t kept = 0;
    int32_t crossing = 0;
    for (size_t i = 0; i < splits->count; i++)
        if ((crossing += walker->crossings.items[i]) == 0) splits->items[kept++] = splits->items[i];
    splits->count = kept;
}
