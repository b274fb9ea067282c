/* The argument registers that functions use, on x86-64, and the walks that find out about calls.
 *
 * A function cannot be the target of a call that leaves a register unprepared which it uses. For
 * that to be safe, `used` must hold only true parameters: a register that is only pushed, or saved
 * for va_arg, is not used. What a function hands on untouched to one that uses it, it uses too;
 * that is followed a few calls deep. */
#include "base/parallel.h"
#include "flow/walk.h"
#include "graph/targets.h"

uint8_t rea__argument_mask(const rea__image *image, uint32_t registers) {
    static const uint8_t system_v[] = {REA__RDI, REA__RSI, REA__RDX, REA__RCX, REA__R8, REA__R9};
    static const uint8_t windows[] = {REA__RCX, REA__RDX, REA__R8, REA__R9};
    const uint8_t *order = image->is_windows ? windows : system_v;
    unsigned mask = 0;
    for (size_t i = image->is_windows ? sizeof windows : sizeof system_v; i--;)
        mask = mask << 1 | (registers >> order[i] & 1);
    return (uint8_t)mask;
}

typedef struct rea__forwarding {
    rea_id from, to;
    uint8_t mask;
} rea__forwarding;

typedef struct rea__argument_worker {
    rea__walker *walker;
    REA__ARRAY(uint16_t) untouched; /* by node: registers that may be as they were at the entry */
    rea__ids early;                 /* the nodes that have any */
    rea__ids queue, successors;
    rea__addresses save_areas;
    REA__ARRAY(rea__forwarding) forwards;
} rea__argument_worker;

typedef struct rea__argument_search {
    const rea_graph *graph;
    rea__arguments result;
    rea__ids functions; /* to walk now */
    uint8_t *is_wanted; /* by function: what it uses matters */
    const bool *clobbers;
    rea__argument_worker workers[REA__MAX_THREADS];
} rea__argument_search;

/* Finds the instructions that some path reaches with an argument as it was at the entry. */
static void rea__flow_untouched(rea__argument_worker *worker) {
    rea__walker *walker = worker->walker;
    uint16_t arguments = 0;
    for (unsigned r = 0; r < REA__GENERAL_COUNT; r++)
        if (rea__argument_mask(walker->image, REA__BIT(r))) arguments |= (uint16_t)REA__BIT(r);
    REA__RESERVE(walker->arena, worker->untouched, walker->nodes.count);
    uint16_t *untouched = worker->untouched.items;
    memset(untouched, 0, walker->nodes.count * sizeof *untouched);
    untouched[0] = arguments | REA__BIT(REA__RAX);
    worker->queue.count = worker->early.count = 0;
    REA__PUSH(walker->arena, worker->queue, 0);
    REA__PUSH(walker->arena, worker->early, 0);
    while (worker->queue.count) {
        rea_id id = worker->queue.items[--worker->queue.count];
        const rea__shape *shape = &walker->nodes.items[id].insn.shape;
        uint16_t after = untouched[id] & (uint16_t)~shape->writes;
        if (shape->op == REA__OP_CALL || !(after & arguments)) continue;
        rea__successors(walker, id, &worker->successors);
        for (size_t i = 0; i < worker->successors.count; i++) {
            rea_id next = worker->successors.items[i];
            if (!(after & ~untouched[next])) continue;
            if (!untouched[next]) REA__PUSH(walker->arena, worker->early, next);
            untouched[next] |= after;
            REA__PUSH(walker->arena, worker->queue, next);
        }
    }
}

/* ---- What a function uses ---- */

static uint32_t rea__general_bit(unsigned place) {
    return place < REA__GENERAL_COUNT ? REA__BIT(place) : 0;
}

static uint32_t rea__address_registers(const rea__shape *shape) {
    bool has_address = shape->to == REA__MEMORY || shape->from == REA__MEMORY;
    return has_address ? rea__general_bit(shape->base) | rea__general_bit(shape->index) : 0;
}

/* The registers whose old value surely matters to an instruction. */
static uint32_t rea__registers_needed(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    uint32_t needed = rea__address_registers(shape) | rea__general_bit(shape->from);
    bool is_immediate = shape->from == REA__IMMEDIATE;
    switch (shape->op) {
    case REA__OP_PUSH: return shape->reads & rea__address_registers(shape);
    case REA__OP_OTHER:
    case REA__OP_MOVE_IF:
    case REA__OP_SET_IF: return shape->reads & needed & ~rea__general_bit(shape->to);
    /* A compiler fills a register piece by piece with these, whatever it held. */
    case REA__OP_AND:
    case REA__OP_OR: return shape->reads & (is_immediate ? rea__address_registers(shape) : needed);
    default: return shape->reads;
    }
}

/* A name for a place in the frame that does not change with the stack pointer. */
static uint64_t rea__frame_place(const rea__node *node, int64_t displacement) {
    return node->insn.shape.base == REA__RBP ? (uint64_t)displacement ^ (uint64_t)1 << 63
                                             : (uint64_t)displacement - (uint64_t)node->height;
}

static bool rea__is_in_frame(const rea__shape *shape) {
    return shape->base == REA__RSP || shape->base == REA__RBP;
}

static bool rea__is_saving(const rea__shape *shape) {
    return shape->op == REA__OP_MOVE && shape->to == REA__MEMORY && shape->width == 8 &&
           shape->from < REA__GENERAL_COUNT;
}

/* A variadic function reads al, or saves argument i at 8 * i past an address that it computes. */
static bool rea__is_variadic(rea__argument_worker *worker) {
    const rea__walker *walker = worker->walker;
    rea__addresses *areas = &worker->save_areas;
    areas->count = 0;
    for (size_t i = 0; i < worker->early.count; i++) {
        const rea__node *node = &walker->nodes.items[worker->early.items[i]];
        const rea__shape *shape = &node->insn.shape;
        uint32_t untouched = worker->untouched.items[worker->early.items[i]];
        if (shape->reads & untouched & REA__BIT(REA__RAX) &&
            rea__registers_needed(&node->insn) & REA__BIT(REA__RAX))
            return true;
        if (!rea__is_saving(shape) || !rea__is_in_frame(shape)) continue;
        unsigned saved = rea__argument_mask(walker->image, REA__BIT(shape->from) & untouched);
        if (saved <= 1) continue;
        int64_t area = node->insn.displacement - 8 * (int64_t)rea__lowest_bit(saved);
        REA__PUSH(walker->arena, *areas, rea__frame_place(node, area));
    }
    areas->count = rea__sort_unique(walker->arena, areas->items, areas->count);
    for (size_t id = 0; areas->count && id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        if (!(node->marks & REA__REACHED)) continue;
        if (shape->op == REA__OP_LEA && rea__is_in_frame(shape) &&
            rea__is_among(areas, rea__frame_place(node, node->insn.displacement)))
            return true;
        if (shape->op == REA__OP_MOVE && shape->from == REA__RSP &&
            rea__is_among(areas, 0 - (uint64_t)node->height))
            return true;
    }
    return false;
}

static rea__function_arguments rea__arguments_used(rea__argument_worker *worker) {
    const rea__walker *walker = worker->walker;
    /* Windows has every function's arguments saved in the same place as a variadic one's. */
    bool ignores_saving = walker->image->is_windows || rea__is_variadic(worker);
    uint32_t used = 0, dereferenced = 0;
    for (size_t i = 0; i < worker->early.count; i++) {
        const rea__insn *insn = &walker->nodes.items[worker->early.items[i]].insn;
        uint32_t untouched = worker->untouched.items[worker->early.items[i]];
        if (!(insn->shape.reads & untouched & ~used)) continue;
        bool is_ignored = ignores_saving && rea__is_saving(&insn->shape);
        used |= untouched &
                (is_ignored ? rea__address_registers(&insn->shape) : rea__registers_needed(insn));
    }
    for (rea_id id = 0; id != REA_NONE;) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        const rea__shape *shape = &insn->shape;
        if (shape->op >= REA__OP_BRANCH) break;
        if (shape->op != REA__OP_OTHER && shape->traits & (REA__LOADS | REA__STORES) &&
            shape->index == REA__ABSENT && shape->displacement_size < 4)
            dereferenced |= rea__address_registers(shape) & worker->untouched.items[id];
        id = rea__reached_at(walker, rea__insn_end(insn));
    }
    rea__function_arguments result = {rea__argument_mask(walker->image, used),
                                      rea__argument_mask(walker->image, dereferenced & used), 0};
    return result;
}

/* Notes the calls that get registers as the function got them. */
static void rea__find_forwards(rea__argument_search *search, rea__argument_worker *worker,
                               rea_id f) {
    enum { LONGEST_CALLEE = 2048 };
    const rea__walker *walker = worker->walker;
    const rea__routine *routine = rea__routine_of(search->graph, f);
    for (uint32_t i = 0; i < routine->site_count; i++) {
        const rea__site *site = &routine->sites[i];
        rea_id node = rea__reached_at(walker, site->address);
        if (node == REA_NONE) continue;
        const rea__shape *shape = &walker->nodes.items[node].insn.shape;
        rea__forwarding forward = {
            f, rea__target_function(site->target),
            rea__argument_mask(walker->image, worker->untouched.items[node] & ~shape->writes)};
        /* A long callee is not worth a walk. */
        if (forward.to != REA_NONE && site->kind == REA__SITE_DIRECT && forward.mask &&
            search->graph->functions.items[forward.to].size <= LONGEST_CALLEE)
            REA__PUSH(walker->arena, worker->forwards, forward);
        else
            search->result.of_function[f].handed_on |= forward.mask;
    }
}

static void rea__search_arguments(rea__job *job, void *context, size_t index) {
    rea__argument_search *search = (rea__argument_search *)context;
    rea__argument_worker *worker = &search->workers[job->worker];
    const rea_graph *graph = search->graph;
    rea_id f = search->functions.items[index];
    const rea__routine *routine = rea__routine_of(graph, f);
    if (!worker->walker) worker->walker = rea__walker_new(job, graph->program->flow->facts);
    rea__walker *walker = worker->walker;
    rea__walk(walker, routine->module, routine->address, REA__HEIGHTS);
    if (!walker->nodes.count) return;
    if (walker->machine.word == 8 && search->is_wanted[f]) {
        rea__flow_untouched(worker);
        search->result.of_function[f] = rea__arguments_used(worker);
        rea__find_forwards(search, worker, f);
    }
    rea__call_context caller = {graph, search->clobbers, walker, f};
    REA__EACH (i, graph->parts->open_calls, f) {
        rea_id node = rea__reached_at(walker, graph->parts->open_calls.items[i].site);
        if (node != REA_NONE) rea__look_behind_call(&caller, node, &search->result.of_call[i]);
    }
}

static bool rea__passes_in_registers(const rea_graph *graph, rea_id function) {
    const rea__image *image = rea__image_of(graph, graph->functions.items[function].module);
    return image->bits == 64 && !image->is_go;
}

/* One step along every forwarding. It reads the old masks only, so order does not matter. */
static void rea__spread_uses(rea__job *job, rea__argument_search *search) {
    size_t size = search->graph->functions.count * sizeof(rea__function_arguments);
    rea__function_arguments *now = search->result.of_function;
    rea__function_arguments *old =
        (rea__function_arguments *)rea__copy(&job->scratch, now, size, 1);
    for (size_t w = 0; w < REA__MAX_THREADS; w++) {
        for (size_t i = 0; i < search->workers[w].forwards.count; i++) {
            const rea__forwarding *forward = &search->workers[w].forwards.items[i];
            now[forward->from].used |= old[forward->to].used & forward->mask;
        }
    }
    rea__resize(&job->scratch, old, size, 0);
}

rea__arguments rea__find_arguments(rea__job *job, const rea_graph *graph, const uint8_t *wanted,
                                   const bool *scope) {
    enum { CALLS_DEEP = 2 };
    rea__arena *arena = &job->scratch;
    const rea__open_calls *open = &graph->parts->open_calls;
    size_t count = graph->functions.count, open_count = open->first[count];
    rea__argument_search *search = REA__NEW(arena, rea__argument_search, 1);
    search->graph = graph;
    search->is_wanted = REA__COPY(arena, uint8_t, wanted, count);
    search->result.of_function = REA__NEW(arena, rea__function_arguments, count);
    search->result.of_call = REA__NEW(arena, rea__call_arguments, open_count);
    for (size_t i = 0; i < open_count; i++) {
        search->result.of_call[i].prepared = REA__ALL_ARGUMENTS;
        search->result.of_call[i].slot = open->items[i].slot;
    }
    for (rea_id f = 0; f < count; f++) {
        search->result.of_function[f].handed_on = REA__ALL_ARGUMENTS;
        if (f >= graph->routine_count ||
            rea__image_of(graph, graph->functions.items[f].module)->is_go)
            continue;
        if ((wanted[f] && rea__passes_in_registers(graph, f)) ||
            (open->first[f] != open->first[f + 1] && (!scope || scope[f])))
            REA__PUSH(arena, search->functions, f);
    }
    search->clobbers = rea__find_clobbers(job, graph);
    for (unsigned depth = 0; depth <= CALLS_DEEP; depth++) {
        rea__parallel(job, "narrowing targets", search->functions.count, 64, rea__search_arguments,
                      search);
        search->functions.count = 0;
        for (size_t w = 0; w < REA__MAX_THREADS && depth < CALLS_DEEP; w++) {
            for (size_t i = 0; i < search->workers[w].forwards.count; i++) {
                rea_id callee = search->workers[w].forwards.items[i].to;
                if (search->is_wanted[callee] || !rea__passes_in_registers(graph, callee)) continue;
                search->is_wanted[callee] = true;
                REA__PUSH(arena, search->functions, callee);
            }
        }
    }
    for (unsigned depth = 0; depth < CALLS_DEEP; depth++) rea__spread_uses(job, search);
    return search->result;
}
