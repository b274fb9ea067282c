/* Freezing the builder's nodes into a CFG: sort them by address, find the leaders of the basic
 * blocks, and group the edges. */
#include "cfg/cfg.h"
#include "flow/summary.h"
#include "flow/walker.h"

typedef struct rea__placed_node {
    uint64_t address, node;
} rea__placed_node;

typedef REA__ARRAY(rea__cfg_edge) rea__cfg_edges;

/* Scratch for one CFG. Until the blocks are known, edges join instructions. */
typedef struct rea__freezer {
    rea__walker *walker;
    rea__cfg *cfg;
    rea__cfg_insn *insns;
    rea__placed_node *order; /* by instruction */
    rea_id *insn_of;         /* by node */
    rea__cfg_edges edges;
} rea__freezer;

rea__cfg_builder *rea__cfg_builder_new(rea__job *job, const rea__facts *facts) {
    return rea__walker_new(job, facts);
}

static void rea__freeze_insns(rea__freezer *freezer) {
    rea__walker *walker = freezer->walker;
    const rea__node *nodes = walker->nodes.items;
    uint32_t count = 0;
    for (rea_id id = 0; id < walker->nodes.count; id++) {
        rea__placed_node placed = {nodes[id].insn.address, id};
        if (nodes[id].marks & REA__REACHED) freezer->order[count++] = placed;
    }
    rea__sort(walker->arena, freezer->order, count, sizeof *freezer->order);
    freezer->cfg->insns = freezer->insns = REA__NEW(walker->arena, rea__cfg_insn, count);
    freezer->cfg->insn_count = count;
    for (rea_id i = 0; i < count; i++) {
        rea_id id = (rea_id)freezer->order[i].node;
        const rea__node *node = &nodes[id];
        rea__cfg_insn *insn = &freezer->insns[i];
        freezer->insn_of[id] = i;
        insn->insn = node->insn;
        insn->height = node->height;
        insn->frame_pointer = node->frame_pointer;
        insn->certainty = node->certainty;
        insn->reference = rea__reference_of(walker, id);
        if (node->insn.shape.op != REA__OP_CALL) continue;
        insn->effects = rea__effects_of_call(walker, node);
        if (node->callee != REA_NONE) insn->callee = walker->callees.items[node->callee].called;
    }
}

static void rea__mark_leaving(rea__freezer *freezer, rea_id node) {
    const rea__node *from = &freezer->walker->nodes.items[node];
    if (from->marks & REA__REACHED && from->insn.shape.op != REA__OP_CALL)
        freezer->insns[freezer->insn_of[node]].leaves = true;
}

static void rea__freeze_exits(rea__freezer *freezer) {
    const rea__walker *walker = freezer->walker;
    for (size_t i = 0; i < walker->returns.count; i++)
        rea__mark_leaving(freezer, walker->returns.items[i]);
    for (size_t i = 0; i < walker->exits.count; i++)
        rea__mark_leaving(freezer, (rea_id)(walker->exits.items[i] >> 32));
    for (size_t i = 0; i < walker->indirects.count; i++)
        if (!walker->indirects.items[i].is_resolved)
            rea__mark_leaving(freezer, walker->indirects.items[i].node);
}

static rea__cfg_edge_kind rea__edge_kind_of(const rea__node *from, const rea__node *to) {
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
    rea__walker *walker = freezer->walker;
    const rea__node *nodes = walker->nodes.items;
    rea__cfg_insn *insns = freezer->insns;
    rea__ids successors = {NULL, 0, 0};
    uint32_t count = freezer->cfg->insn_count;
    insns[0].block = insns[freezer->insn_of[0]].block = 1;
    for (rea_id i = 0; i < count; i++) {
        const rea__node *node = &nodes[freezer->order[i].node];
        rea__successors(walker, (rea_id)freezer->order[i].node, &successors);
        unsigned op = node->insn.shape.op;
        if (successors.count == 1 && freezer->insn_of[successors.items[0]] == i + 1 &&
            node->marks & REA__GOES_ON && (op < REA__OP_BRANCH || op == REA__OP_CALL))
            continue;
        if (i + 1 < count) insns[i + 1].block = 1;
        for (size_t j = 0; j < successors.count; j++) {
            rea__cfg_edge edge = {i, freezer->insn_of[successors.items[j]],
                                  rea__edge_kind_of(node, &nodes[successors.items[j]])};
            REA__PUSH(walker->arena, freezer->edges, edge);
            insns[edge.to].block = 1;
        }
        /* An instruction with no successor is told by an edge that leads nowhere. */
        rea__cfg_edge none = {i, REA_NONE, REA__EDGE_NEXT};
        if (!successors.count) REA__PUSH(walker->arena, freezer->edges, none);
    }
    REA__RELEASE(walker->arena, successors);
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
        rea__state_before(freezer->walker, (rea_id)freezer->order[cfg->blocks[id].first].node, 0,
                          &state);
        states[id] = rea__pack_state(cfg->arena, &cfg->store, &state);
    }
    cfg->states = states;
}

const rea__cfg *rea__build_cfg(rea__cfg_builder *walker, rea_id module, uint64_t address,
                               rea__cfg_detail detail) {
    rea__walk(walker, module, address, detail == REA__WITH_VALUES ? REA__EVERYTHING : REA__HEIGHTS);
    rea__arena *arena = walker->arena;
    rea__cfg *cfg = REA__NEW(arena, rea__cfg, 1);
    cfg->arena = arena;
    cfg->image = walker->image;
    cfg->abi = walker->machine.abi;
    cfg->module = module;
    cfg->address = address;
    cfg->entry = REA_NONE;
    cfg->is_complete = rea__frame_of(walker).kind != REA_FRAME_UNKNOWN;
    size_t count = walker->nodes.count;
    if (!count || !(walker->nodes.items->marks & REA__REACHED)) return cfg;

    rea__freezer freezer = {walker,
                            cfg,
                            NULL,
                            REA__NEW_RAW(arena, rea__placed_node, count),
                            REA__NEW(arena, rea_id, count),
                            {NULL, 0, 0}};
    rea__freeze_insns(&freezer);
    rea__freeze_exits(&freezer);
    rea__find_leaders(&freezer);
    rea__freeze_blocks(&freezer);
    if (detail == REA__WITH_VALUES) rea__freeze_states(&freezer);
    REA__FREE(arena, freezer.order, count);
    REA__FREE(arena, freezer.insn_of, count);
    REA__RELEASE(arena, freezer.edges);
    return cfg;
}

void rea__cfg_free(const rea__cfg *cfg) {
    if (!cfg) return;
    rea__arena *arena = cfg->arena;
    rea__state_store store = cfg->store;
    REA__FREE(arena, cfg->insns, cfg->insn_count);
    REA__FREE(arena, cfg->blocks, cfg->block_count);
    REA__FREE(arena, cfg->edges, 2 * (size_t)cfg->edge_count);
    REA__FREE(arena, cfg->states, cfg->states ? cfg->block_count : 0);
    REA__RELEASE(arena, store.values);
    REA__RELEASE(arena, store.slots);
    REA__FREE(arena, cfg, 1);
}

bool rea__cfg_frame_offset(const rea__cfg_insn *insn, int64_t *offset) {
    const rea__shape *shape = &insn->insn.shape;
    bool from_top = shape->base == REA__RSP && !insn->certainty;
    *offset = insn->insn.displacement + (from_top ? -insn->height : insn->frame_pointer);
    return shape->index == REA__ABSENT &&
           (from_top || (shape->base == REA__RBP && insn->frame_pointer != REA__NO_FRAME_POINTER));
}

void rea__cfg_step(rea__machine *machine, rea__state *state, const rea__cfg_insn *insn) {
    if (insn->insn.shape.op == REA__OP_CALL)
        rea__step_call(machine, state, &insn->insn, &insn->effects);
    else
        rea__step(machine, state, &insn->insn);
}

void rea__cfg_state_before(const rea__cfg *cfg, rea_id insn, rea__state *state) {
    rea__machine machine = rea__machine_for(cfg->image, cfg->image->bits);
    rea_id block = cfg->insns[insn].block;
    const rea__cfg_insn *next = &cfg->insns[cfg->blocks[block].first];
    if (cfg->states) {
        rea__unpack_state(&cfg->store, &cfg->states[block], state);
    } else {
        rea__state_of_frame(&machine, next->height, next->certainty, next->frame_pointer, state);
        if (next->certainty & REA__DYNAMIC) state->registers[REA__RSP].flags |= REA__UNBOUNDED;
        if (next->certainty & REA__LOST) state->known &= ~REA__BIT(REA__RSP);
    }
    for (; next < &cfg->insns[insn]; next++) rea__cfg_step(&machine, state, next);
}
