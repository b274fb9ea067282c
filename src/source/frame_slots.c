/* What the instructions tell of a frame: where a variable's base register points, which slots save
 * the caller's registers, and which pass arguments. A register is saved by a store that no write to
 * it can reach, which is a forward dataflow problem. */
#include "base/map.h"
#include "dataflow/solver.h"
#include "source/source.h"

/* The offset of the frame slot that an instruction names. After a realignment it is the worst case.
 */
static bool rea__slot_operand(const rea__cfg_insn *at, int64_t *offset) {
    const rea__shape *shape = &at->insn.shape;
    bool copies_rsp = shape->op == REA__OP_MOVE && shape->from == REA__RSP;
    if (shape->base == REA__RBP && at->frame_pointer != REA__NO_FRAME_POINTER)
        *offset = at->frame_pointer + at->insn.displacement;
    else if (shape->base == REA__RSP || copies_rsp)
        *offset = (copies_rsp ? 0 : at->insn.displacement) - at->height;
    else
        return false;
    return !(at->certainty & REA__LOST);
}

/* clang counts from rsp as it is after the prologue, which DWARF does not spell out. Of the heights
 * in the function, that is the one at which the most variables start where some instruction points.
 */
static int64_t rea__find_body_height(const rea__cfg *cfg, const rea__variables *variables,
                                     const rea__map *named) {
    enum { MOST_HEIGHTS = 256 };
    rea__map counts = {NULL, 0, 0}; /* of instructions, by height */
    rea__addresses heights = {NULL, 0, 0};
    for (const rea__cfg_insn *at = cfg->insns; at < cfg->insns + cfg->insn_count; at++) {
        if (at->certainty & REA__LOST) continue;
        uint32_t *count = rea__map_place(cfg->arena, &counts, (uint64_t)at->height);
        bool is_new = *count == REA_NONE;
        *count = is_new ? 1 : *count + 1;
        if (is_new) REA__PUSH(cfg->arena, heights, (uint64_t)at->height);
    }
    uint64_t best = cfg->abi->word, best_score = 0;
    for (size_t i = heights.count - REA__MIN(heights.count, (size_t)MOST_HEIGHTS);
         i < heights.count; i++) {
        uint64_t score = rea__map_get(&counts, heights.items[i]);
        for (const rea__variable *variable = variables->items; variable < REA__END(*variables);
             variable++) {
            const rea__variable_slot *slot = variable->slots.items;
            if (!variable->slots.count || slot->base != REA__RSP) continue;
            uint64_t offset = (uint64_t)slot->offset - heights.items[i];
            if (rea__map_get(named, offset) != REA_NONE &&
                (int64_t)(offset + slot->size) <= -(int64_t)cfg->abi->word)
                score += (uint64_t)1 << 32;
        }
        if (score <= best_score) continue;
        best = heights.items[i];
        best_score = score;
    }
    rea__map_release(cfg->arena, &counts);
    REA__RELEASE(cfg->arena, heights);
    return (int64_t)best;
}

bool rea__offset_of_slot(const rea__frame_layout *layout, const rea__variable_slot *slot,
                         int64_t *offset) {
    const rea__cfg *cfg = layout->cfg;
    bool is_everywhere = slot->is_frame_base || slot->code.end == UINT64_MAX;
    *offset = slot->offset;
    if (slot->base == REA__FROM_FRAME_ADDRESS) return true;
    if (slot->base == REA__RSP && is_everywhere) {
        *offset -= layout->body_height;
        return true;
    }
    if (is_everywhere) {
        /* A frame pointer, or the base pointer of a realigned frame, is copied from rsp once. */
        for (rea_id i = cfg->entry == REA_NONE ? cfg->insn_count : cfg->blocks[cfg->entry].first;
             i < cfg->insn_count; i++) {
            int64_t base;
            const rea__shape *shape = &cfg->insns[i].insn.shape;
            bool is_copy =
                shape->op == REA__OP_LEA || (shape->op == REA__OP_MOVE && shape->from == REA__RSP);
            if (shape->to != slot->base || !is_copy || !rea__slot_operand(&cfg->insns[i], &base))
                continue;
            *offset += base;
            return true;
        }
        return false;
    }
    rea_id at =
        (rea_id)rea__rank_below(cfg->insns, cfg->insn_count, sizeof *cfg->insns, slot->code.start);
    if (at == cfg->insn_count || cfg->insns[at].insn.address >= slot->code.end) return false;
    rea__state state;
    rea__cfg_state_before(cfg, at, &state);
    rea__value base = rea__register(&state, (unsigned)slot->base);
    *offset -= slot->base == REA__RSP ? cfg->insns[at].height : rea__height(&base);
    return slot->base == REA__RSP || (base.kind == REA__STACK && !(base.flags & REA__UNBOUNDED));
}

/* ---- Saved registers and arguments ---- */

typedef struct rea__slot_search {
    rea__frame_layout *layout;
    const rea__map *read; /* the offsets that are read, or whose address is taken */
    rea__map stored; /* those written since the last call, in the block in hand, and their widths */
    rea_id block;
} rea__slot_search;

static void rea__note_writes(void *context, const rea__cfg *cfg, const rea__cfg_insn *at,
                             void *state) {
    (void)context;
    *(uint32_t *)state |=
        at->insn.shape.op == REA__OP_CALL ? cfg->abi->clobbered : at->insn.shape.writes;
}

/* Arguments lie from rsp upwards with no gap, and the caller never reads them. */
static void rea__note_arguments(rea__slot_search *search, const rea__cfg *cfg,
                                const rea__cfg_insn *call) {
    rea__frame_span span = {-call->height, cfg->abi->home_area - call->height};
    for (uint32_t width; (width = rea__map_get(&search->stored, (uint64_t)span.end)) != REA_NONE &&
                         rea__map_get(search->read, (uint64_t)span.end) == REA_NONE;)
        span.end += REA__MAX(width, (uint32_t)cfg->abi->word);
    if (span.start < span.end) REA__PUSH(cfg->arena, search->layout->arguments, span);
}

static void rea__visit_store(void *context, const rea__cfg *cfg, const rea__cfg_insn *at,
                             const void *state) {
    rea__slot_search *search = (rea__slot_search *)context;
    const rea__shape *shape = &at->insn.shape;
    bool is_call = shape->op == REA__OP_CALL, is_push = shape->op == REA__OP_PUSH;
    if (is_call && at->block == search->block && !at->effects.kind)
        rea__note_arguments(search, cfg, at);
    if (is_call || at->block != search->block) rea__map_clear(cfg->arena, &search->stored);
    search->block = at->block;
    int64_t offset = -at->height - shape->width;
    if (!is_push && (is_call || !(shape->traits & REA__STORES) || !rea__slot_operand(at, &offset)))
        return;
    uint32_t unwritten =
        shape->from < REA__GENERAL_COUNT ? REA__BIT(shape->from) & ~*(const uint32_t *)state : 0;
    rea__frame_span span = {offset, offset + (is_push ? shape->width : shape->memory_width)};
    if ((unwritten & cfg->abi->preserved) && (is_push || shape->op == REA__OP_MOVE)) {
        REA__PUSH(cfg->arena, search->layout->saves, span);
    } else if (!unwritten || (unwritten & cfg->abi->arguments)) {
        /* A push of any other unwritten register only aligns the stack. */
        *rea__map_place(cfg->arena, &search->stored, (uint64_t)offset) =
            (uint32_t)(span.end - span.start);
    }
}

rea__frame_layout rea__lay_out_frame(const rea__cfg *cfg, const rea__variables *variables) {
    rea__frame_layout layout;
    REA__ZERO(layout);
    layout.cfg = cfg;
    rea__map named = {NULL, 0, 0}, read = {NULL, 0, 0};
    for (const rea__cfg_insn *at = cfg->insns; at < cfg->insns + cfg->insn_count; at++) {
        int64_t offset;
        if (!rea__slot_operand(at, &offset)) continue;
        *rea__map_place(cfg->arena, &named, (uint64_t)offset) = 0;
        if (!(at->insn.shape.traits & REA__STORES) || (at->insn.shape.traits & REA__LOADS))
            *rea__map_place(cfg->arena, &read, (uint64_t)offset) = 0;
    }
    layout.body_height = rea__find_body_height(cfg, variables, &named);
    rea__domain written = {sizeof(uint32_t), false, rea__note_writes, rea__join_bits, NULL, NULL};
    uint32_t none = 0;
    rea__solution solution = rea__solve(cfg, &written, &none);
    rea__slot_search search = {&layout, &read, {NULL, 0, 0}, REA_NONE};
    rea__visit_states(&solution, rea__visit_store, &search);
    rea__solution_free(&solution);
    rea__map_release(cfg->arena, &search.stored);
    rea__map_release(cfg->arena, &named);
    rea__map_release(cfg->arena, &read);
    return layout;
}
