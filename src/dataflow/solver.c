/* The worklist algorithm. Pending blocks are taken in passes: in reverse postorder, or for a
 * backward domain in the reverse order of their addresses. */
#include "dataflow/solver.h"

enum { REA__HAS_STATE = 1, REA__IS_PENDING = 2 };

static void *rea__state_of_block(const rea__solution *solution, size_t block) {
    return solution->states + block * solution->domain.state_size;
}

/* Runs a block in scratch, up to the instruction `stop` or to its end. */
static void *rea__run_block(const rea__solution *solution, rea_id id, rea_id stop,
                            rea__visitor *visit, void *context) {
    const rea__cfg *cfg = solution->cfg;
    const rea__domain *domain = &solution->domain;
    const rea__cfg_block *block = &cfg->blocks[id];
    void *state = memcpy(rea__state_of_block(solution, cfg->block_count),
                         rea__state_of_block(solution, id), domain->state_size);
    for (rea_id i = 0; i < block->end - block->first; i++) {
        rea_id insn = domain->is_backward ? block->end - 1 - i : block->first + i;
        if (insn == stop) break;
        if (visit) visit(context, cfg, &cfg->insns[insn], state);
        domain->transfer(domain->context, cfg, &cfg->insns[insn], state);
    }
    return state;
}

/* Returns whether the block's state changed. */
static bool rea__merge_into(const rea__solution *solution, rea_id block, const void *state) {
    const rea__domain *domain = &solution->domain;
    void *stored = rea__state_of_block(solution, block);
    if (solution->marks[block] & REA__HAS_STATE)
        return domain->join(domain->context, stored, state);
    solution->marks[block] |= REA__HAS_STATE;
    memcpy(stored, state, domain->state_size);
    return true;
}

/* The blocks in the order of a pass. Compilers move cold code to the end, from where it jumps back,
 * so addresses would take a pass for each such jump. */
typedef struct rea__block_order {
    uint32_t *position; /* by block */
    rea_id *block;      /* by position */
} rea__block_order;

static rea__block_order rea__order_blocks(const rea__cfg *cfg, bool is_backward) {
    uint32_t count = cfg->block_count, *memory = REA__NEW(cfg->arena, uint32_t, 2 * (size_t)count);
    rea__block_order order = {memory, memory + count};
    for (rea_id id = 0; is_backward && id < count; id++)
        order.position[id] = order.block[id] = count - 1 - id;
    if (is_backward || cfg->entry == REA_NONE) return order;
    /* The search's stack grows from the start of `block`, and the order from its end. While a block
     * is on the stack, its position is one more than the edges that it has tried. */
    size_t depth = 1;
    order.position[ *order.block = cfg->entry] = 1;
    while (depth) {
        rea_id id = order.block[depth - 1];
        const rea__cfg_block *block = &cfg->blocks[id];
        if (order.position[id] > block->successor_count) {
            depth--;
            order.block[--count] = id;
            continue;
        }
        rea_id next = block->successors[block->successor_count - order.position[id]++].to;
        if (!order.position[next]) order.position[order.block[depth++] = next] = 1;
    }
    for (; count < cfg->block_count; count++) order.position[order.block[count]] = count;
    return order;
}

/* A binary heap of pass << 32 | position, so that a pass costs only what is pending in it. */
static void rea__make_pending(const rea__solution *solution, rea__addresses *heap, rea_id block,
                              uint32_t position, uint64_t now) {
    if (solution->marks[block] & REA__IS_PENDING) return;
    solution->marks[block] |= REA__IS_PENDING;
    uint64_t pass = (now >> 32) + (position <= (uint32_t)now);
    rea__heap_push(solution->cfg->arena, heap, pass << 32 | position);
}

rea__solution rea__solve(const rea__cfg *cfg, const rea__domain *domain, const void *boundary) {
    rea__solution solution = {
        cfg, *domain,
        (uint8_t *)rea__alloc_raw(cfg->arena, cfg->block_count + (size_t)2, domain->state_size),
        REA__NEW(cfg->arena, uint8_t, cfg->block_count)};
    rea__addresses heap = {NULL, 0, 0};
    rea__block_order order = rea__order_blocks(cfg, domain->is_backward);
    for (rea_id id = 0; id < cfg->block_count; id++)
        if ((domain->is_backward || id == cfg->entry) && rea__merge_into(&solution, id, boundary))
            rea__make_pending(&solution, &heap, id, order.position[id], UINT32_MAX);

    while (heap.count) {
        uint64_t now = rea__heap_pop(&heap);
        rea_id id = order.block[(uint32_t)now];
        const rea__cfg_block *block = &cfg->blocks[id];
        solution.marks[id] &= (uint8_t)~REA__IS_PENDING;
        void *result = rea__run_block(&solution, id, REA_NONE, NULL, NULL);
        const rea__cfg_edge *edge = domain->is_backward ? block->predecessors : block->successors;
        uint32_t count = domain->is_backward ? block->predecessor_count : block->successor_count;
        for (; count--; edge++) {
            void *state = result;
            if (domain->cross) {
                state = memcpy(rea__state_of_block(&solution, cfg->block_count + (size_t)1), result,
                               domain->state_size);
                if (!domain->cross(domain->context, cfg, edge, state)) continue;
            }
            rea_id next = domain->is_backward ? edge->from : edge->to;
            if (rea__merge_into(&solution, next, state))
                rea__make_pending(&solution, &heap, next, order.position[next], now);
        }
    }
    REA__RELEASE(cfg->arena, heap);
    REA__FREE(cfg->arena, order.position, 2 * (size_t)cfg->block_count);
    return solution;
}

void rea__solution_free(const rea__solution *solution) {
    const rea__cfg *cfg = solution->cfg;
    REA__FREE(cfg->arena, solution->states,
              (cfg->block_count + (size_t)2) * solution->domain.state_size);
    REA__FREE(cfg->arena, solution->marks, cfg->block_count);
}

const void *rea__state_at(const rea__solution *solution, rea_id insn) {
    rea_id block = solution->cfg->insns[insn].block;
    return solution->marks[block] ? rea__run_block(solution, block, insn, NULL, NULL) : NULL;
}

void rea__visit_block(const rea__solution *solution, rea_id block, rea__visitor *visit,
                      void *context) {
    if (solution->marks[block]) rea__run_block(solution, block, REA_NONE, visit, context);
}

void rea__visit_states(const rea__solution *solution, rea__visitor *visit, void *context) {
    for (rea_id id = 0; id < solution->cfg->block_count; id++)
        rea__visit_block(solution, id, visit, context);
}

bool rea__join_bits(void *context, void *into, const void *from) {
    (void)context;
    uint32_t gained = *(const uint32_t *)from & ~*(uint32_t *)into;
    *(uint32_t *)into |= gained;
    return gained;
}
