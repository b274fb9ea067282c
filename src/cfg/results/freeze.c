/* Freezing the builder's instructions into a CFG: sort them by address, find the leaders of the
 * basic blocks, and group the edges. */
#include "cfg/builder/builder.h"

typedef struct rea__placed_instr {
    uint64_t address, instr;
} rea__placed_instr;

typedef REA__ARRAY(rea__cfg_edge) rea__cfg_edges;

/* Scratch for one CFG. Until the blocks are known, edges join instructions. */
typedef struct rea__freezer {
    rea__builder *builder;
    rea__cfg *cfg;
    rea__cfg_insn *insns;
    rea__placed_instr *order; /* by instruction */
    rea_id *insn_of;          /* by instruction */
    rea__cfg_edges edges;
} rea__freezer;

static void rea__freeze_insns(rea__freezer *freezer) {
    rea__builder *builder = freezer->builder;
    const rea__instr *instrs = builder->fn.instrs.items;
    uint32_t count = 0;
    for (rea_id id = 0; id < builder->fn.instrs.count; id++) {
        rea__placed_instr placed = {instrs[id].insn.address, id};
        if (instrs[id].marks & REA__REACHED) freezer->order[count++] = placed;
    }
    rea__sort(builder->arena, freezer->order, count, sizeof *freezer->order);
    freezer->cfg->insns = freezer->insns = REA__NEW(builder->arena, rea__cfg_insn, count);
    freezer->cfg->insn_count = count;
    for (rea_id i = 0; i < count; i++) {
        rea_id id = (rea_id)freezer->order[i].instr;
        const rea__instr *instr = &instrs[id];
        rea__cfg_insn *insn = &freezer->insns[i];
        freezer->insn_of[id] = i;
        insn->insn = instr->insn;
        insn->height = instr->height;
        insn->frame_pointer = instr->frame_pointer;
        insn->certainty = instr->certainty;
        insn->reference = rea__reference_of(builder, id);
        if (instr->insn.shape.op != REA__OP_CALL) continue;
        insn->effects = rea__effects_of_call(builder, instr);
        if (instr->callee != REA_NONE) insn->callee = builder->callees.items[instr->callee].called;
    }
}

static void rea__mark_leaving(rea__freezer *freezer, rea_id instr) {
    const rea__instr *from = &freezer->builder->fn.instrs.items[instr];
    if (from->marks & REA__REACHED && from->insn.shape.op != REA__OP_CALL)
        freezer->insns[freezer->insn_of[instr]].leaves = true;
}

static void rea__freeze_exits(rea__freezer *freezer) {
    const rea__builder *builder = freezer->builder;
    for (size_t i = 0; i < builder->found.returns.count; i++)
        rea__mark_leaving(freezer, builder->found.returns.items[i]);
    for (size_t i = 0; i < builder->found.exits.count; i++)
        rea__mark_leaving(freezer, (rea_id)(builder->found.exits.items[i] >> 32));
    for (size_t i = 0; i < builder->found.indirects.count; i++)
        if (!builder->found.indirects.items[i].is_resolved)
            rea__mark_leaving(freezer, builder->found.indirects.items[i].instr);
}

static rea__cfg_edge_kind rea__edge_kind_of(const rea__instr *from, const rea__instr *to) {
    const rea__insn *insn = &from->insn;
    if (to->insn.address == rea__insn_end(insn) && from->marks & REA__GOES_ON)
        return REA__EDGE_NEXT;
    if (to->insn.address == (uint64_t)insn->immediate && from->marks & REA__BRANCHES)
        return REA__EDGE_TAKEN;
    if (to->marks & REA__ORPHAN) return REA__EDGE_GUESSED;
    if (insn->shape.op == REA__OP_JUMP || insn->shape.op == REA__OP_RETURN) return REA__EDGE_TABLE;
    return to->insn.address == rea__insn_end(insn) ? REA__EDGE_NEXT : REA__EDGE_THROW;
}

/* Lists the edges that end a block. The `block` of each leader is set to 1. */
static void rea__find_leaders(rea__freezer *freezer) {
    rea__builder *builder = freezer->builder;
    const rea__instr *instrs = builder->fn.instrs.items;
    rea__cfg_insn *insns = freezer->insns;
    rea__ids successors = {NULL, 0, 0};
    uint32_t count = freezer->cfg->insn_count;
    insns[0].block = insns[freezer->insn_of[0]].block = 1;
    for (rea_id i = 0; i < count; i++) {
        const rea__instr *instr = &instrs[freezer->order[i].instr];
        rea__successors(builder, (rea_id)freezer->order[i].instr, &successors);
        unsigned op = instr->insn.shape.op;
        if (successors.count == 1 && freezer->insn_of[successors.items[0]] == i + 1 &&
            instr->marks & REA__GOES_ON && (op < REA__OP_BRANCH || op == REA__OP_CALL))
            continue;
        if (i + 1 < count) insns[i + 1].block = 1;
        for (size_t j = 0; j < successors.count; j++) {
            rea__cfg_edge edge = {i, freezer->insn_of[successors.items[j]],
                                  rea__edge_kind_of(instr, &instrs[successors.items[j]])};
            REA__PUSH(builder->arena, freezer->edges, edge);
            insns[edge.to].block = 1;
        }
        /* An edge to REA_NONE marks an instruction that has no successor. */
        rea__cfg_edge none = {i, REA_NONE, REA__EDGE_NEXT};
        if (!successors.count) REA__PUSH(builder->arena, freezer->edges, none);
    }
    REA__RELEASE(builder->arena, successors);
}

static void rea__freeze_blocks(rea__freezer *freezer) {
    rea__cfg *cfg = freezer->cfg;
    rea__cfg_insn *insns = freezer->insns;
    for (rea_id i = 0; i < cfg->insn_count; i++) {
        cfg->block_count += insns[i].block;
        insns[i].block = cfg->block_count - 1;
    }
    rea__cfg_block *blocks = REA__NEW(cfg->arena, rea__cfg_block, cfg->block_count);
    for (rea_id i = cfg->insn_count; i--;) {
        rea__cfg_block *block = &blocks[insns[i].block];
        block->first = i;
        block->end = REA__MAX(block->end, i + 1);
    }

    /* A block that has no listed edge was cut by a leader, and goes on to that. */
    rea__cfg_edges all = {NULL, 0, 0};
    const rea__cfg_edge *listed = freezer->edges.items;
    for (rea_id id = 0; id < cfg->block_count; id++) {
        rea__cfg_edge edge = {id, id + 1, REA__EDGE_NEXT};
        rea_id last = blocks[id].end - 1;
        if (listed == REA__END(freezer->edges) || listed->from != last)
            REA__PUSH(cfg->arena, all, edge);
        for (; listed < REA__END(freezer->edges) && listed->from == last; listed++) {
            if (listed->to == REA_NONE) continue;
            edge.to = insns[listed->to].block;
            edge.kind = listed->kind;
            REA__PUSH(cfg->arena, all, edge);
        }
    }

    rea__cfg_edge *edges = REA__NEW_RAW(cfg->arena, rea__cfg_edge, 2 * all.count), *next = edges;
    for (size_t i = 0; i < all.count; i++) {
        edges[i] = all.items[i];
        blocks[edges[i].from].successor_count++;
        blocks[edges[i].to].predecessor_count++;
        cfg->is_complete &= edges[i].kind != REA__EDGE_GUESSED;
    }
    for (rea_id id = 0; id < cfg->block_count; next += blocks[id++].successor_count)
        blocks[id].successors = next;
    for (rea_id id = 0; id < cfg->block_count; id++)
        blocks[id].predecessors = next += blocks[id].predecessor_count;
    for (size_t i = all.count; i--;)
        *(rea__cfg_edge *)--blocks[edges[i].to].predecessors = edges[i];
    cfg->blocks = blocks;
    cfg->edges = edges;
    cfg->edge_count = (uint32_t)all.count;
    cfg->entry = insns[freezer->insn_of[0]].block;
    REA__RELEASE(cfg->arena, all);
}

static void rea__freeze_states(rea__freezer *freezer) {
    rea__cfg *cfg = freezer->cfg;
    rea__packed_state *states = REA__NEW_RAW(cfg->arena, rea__packed_state, cfg->block_count);
    for (rea_id id = 0; id < cfg->block_count; id++) {
        rea__state state;
        rea__state_before(freezer->builder, (rea_id)freezer->order[cfg->blocks[id].first].instr, 0,
                          &state);
        states[id] = rea__pack_state(cfg->arena, &cfg->store, &state);
    }
    cfg->states = states;
}

const rea__cfg *rea__freeze_cfg(rea__builder *builder, const rea_frame *frame) {
    rea__arena *arena = builder->arena;
    rea__cfg *cfg = REA__NEW(arena, rea__cfg, 1);
    cfg->arena = arena;
    cfg->image = builder->image;
    cfg->abi = builder->machine.abi;
    cfg->module = builder->request.module;
    cfg->address = builder->request.address;
    cfg->entry = REA_NONE;
    cfg->is_complete = frame->kind != REA_FRAME_UNKNOWN;
    size_t count = builder->fn.instrs.count;
    if (!count || !(builder->fn.instrs.items->marks & REA__REACHED)) return cfg;

    rea__freezer freezer = {builder,
                            cfg,
                            NULL,
                            REA__NEW_RAW(arena, rea__placed_instr, count),
                            REA__NEW(arena, rea_id, count),
                            {NULL, 0, 0}};
    rea__freeze_insns(&freezer);
    rea__freeze_exits(&freezer);
    rea__find_leaders(&freezer);
    rea__freeze_blocks(&freezer);
    if (builder->request.detail == REA__WITH_VALUES) rea__freeze_states(&freezer);
    REA__FREE(arena, freezer.order, count);
    REA__FREE(arena, freezer.insn_of, count);
    REA__RELEASE(arena, freezer.edges);
    return cfg;
}

const rea__cfg *rea__build_cfg(rea__builder *builder, rea_id module, uint64_t address,
                               rea__cfg_detail detail) {
    rea__request request = {address, module, detail, false, false, false, 0};
    builder->request = request;
    rea__build(builder);
    rea_frame frame = rea__frame_of(builder);
    return rea__freeze_cfg(builder, &frame);
}
