/* The argument registers that functions use and that open calls prepare, on x86-64.
 *
 * A function cannot be the target of a call that leaves a register unprepared which it uses. For
 * that to be safe, `used` must hold only true parameters and `prepared` all of them. So a register
 * that is only pushed or saved for va_arg is not used, and one is prepared unless some path leaves
 * it as a call that surely clobbers it did. Both come from one forward pass over a function. What a
 * function hands on untouched to one that uses it, it uses too; that is followed a few calls deep.
 */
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

/* On some path to an instruction, these registers are: */
typedef struct rea__register_flow {
    uint16_t untouched; /* as they were at the entry */
    uint16_t spoiled;   /* as a call left them */
    bool is_seen;
} rea__register_flow;

typedef struct rea__forwarding {
    rea_id from, to;
    uint8_t mask;
} rea__forwarding;

typedef struct rea__argument_worker {
    rea__walker *walker;
    REA__ARRAY(rea__register_flow) flows; /* by node */
    rea__ids queue, successors;
    rea__addresses frame_addresses; /* that the function computes */
    REA__ARRAY(rea__forwarding) forwards;
} rea__argument_worker;

typedef struct rea__argument_search {
    const rea_graph *graph;
    rea__arguments result;
    rea__ids functions; /* to walk now */
    uint8_t *is_wanted; /* by function: what it uses matters */
    bool *clobbers;     /* by function: it surely leaves no argument register as it was */
    rea__argument_worker workers[REA__MAX_THREADS];
} rea__argument_search;

/* ---- What a call leaves ---- */

/* Compilers insert calls to these between a value and its use. */
static bool rea__keeps_registers(const char *name) {
    static const char *const parts[] = {"mcount",    "fentry", "chkstk",   "probestack",
                                        "morestack", "_asan_", "_hwasan_", "tls_get_addr"};
    for (size_t i = 0; name[0] != 's' && i < REA__COUNT(parts); i++)
        if (strstr(name, parts[i])) return true;
    return false;
}

/* A compiler that has seen a callee keeps values in the registers which that leaves alone. It
 * cannot do so when the callee goes on to unseen code: another module, or an open call. */
static void rea__find_clobbers(rea__job *job, rea__argument_search *search) {
    const rea_graph *graph = search->graph;
    const rea__parts *parts = graph->parts;
    const rea_function *functions = graph->functions.items;
    bool *clobbers = search->clobbers = REA__NEW(&job->scratch, bool, graph->functions.count);
    rea_id *queue = REA__NEW_RAW(&job->scratch, rea_id, graph->functions.count);
    size_t queued = 0;
    for (rea_id f = 0; f < graph->routine_count; f++) {
        clobbers[f] = parts->open_calls.first[f] != parts->open_calls.first[f + 1];
        REA__EACH (i, parts->calls, f) {
            const rea_function *callee = &functions[parts->calls.items[i].to];
            clobbers[f] = clobbers[f] || (callee->module != functions[f].module &&
                                          callee->returns && !rea__keeps_registers(callee->name));
        }
        if (clobbers[f]) queue[queued++] = f;
    }
    for (size_t next = 0; next < queued; next++) {
        if (!functions[queue[next]].returns) continue;
        REA__EACH (i, parts->callers, queue[next]) {
            rea_id caller = parts->callers.items[i].from;
            if (!clobbers[caller]) queue[queued++] = caller;
            clobbers[caller] = true;
        }
    }
}

static bool rea__call_clobbers(const rea__argument_search *search, const rea__walker *walker,
                               rea_id f, const rea__node *node) {
    const rea_graph *graph = search->graph;
    const rea__routine *routine = rea__routine_of(graph, f);
    size_t rank =
        rea__rank(routine->sites, routine->site_count, sizeof(rea__site), node->insn.address);
    if (!rank || routine->sites[rank - 1].address != node->insn.address) return false;
    rea_id to = rea__function_of(graph->program, routine->sites[rank - 1].target);
    if (to == REA_NONE) {
        /* A call through a TLS descriptor or a kernel's table of hooks may keep every register. */
        const rea__shape *shape = &node->insn.shape;
        bool follows_lea = node->previous != REA_NONE &&
                           walker->nodes.items[node->previous].insn.shape.op == REA__OP_LEA;
        bool is_descriptor = follows_lea && shape->from == REA__MEMORY && shape->base == REA__RAX &&
                             !node->insn.displacement;
        bool is_hook = shape->traits & REA__RIP_RELATIVE && !walker->image->needed.count;
        return !is_descriptor && !is_hook;
    }
    const rea_function *callee = &graph->functions.items[to];
    return (callee->module != routine->module || search->clobbers[to]) &&
           !rea__keeps_registers(callee->name);
}

/* After a call that never returns, the code that follows is entered only from elsewhere. That looks
 * the same as a call at the end of one branch, so it spoils nothing. */
static bool rea__may_not_return(const rea__walker *walker, const rea__node *call) {
    rea_id next = rea__reached_at(walker, rea__insn_end(&call->insn));
    while (next != REA_NONE && !(walker->nodes.items[next].marks & REA__JOIN) &&
           rea__is_filler(&walker->nodes.items[next].insn))
        next = rea__reached_at(walker, rea__insn_end(&walker->nodes.items[next].insn));
    return next != REA_NONE && walker->nodes.items[next].marks & REA__JOIN;
}

static void rea__flow_registers(const rea__argument_search *search, rea__argument_worker *worker,
                                rea_id f) {
    rea__walker *walker = worker->walker;
    REA__RESERVE(walker->arena, worker->flows, walker->nodes.count);
    rea__register_flow *flows = worker->flows.items, entry = {UINT16_MAX, 0, true};
    memset(flows, 0, walker->nodes.count * sizeof *flows);
    flows[0] = entry;
    worker->queue.count = 0;
    REA__PUSH(walker->arena, worker->queue, 0);
    while (worker->queue.count) {
        rea_id id = worker->queue.items[--worker->queue.count];
        const rea__node *node = &walker->nodes.items[id];
        rea__register_flow after = flows[id];
        after.untouched &= (uint16_t)~node->insn.shape.writes;
        after.spoiled &= (uint16_t)~node->insn.shape.writes;
        bool is_call = node->insn.shape.op == REA__OP_CALL;
        if (is_call) {
            after.untouched = 0;
            if (rea__call_clobbers(search, walker, f, node)) after.spoiled = UINT16_MAX;
            /* A result may come back in rdx too. */
            if (!walker->image->is_windows) after.spoiled &= (uint16_t)~REA__BIT(REA__RDX);
        }
        rea__successors(walker, id, &worker->successors);
        if (is_call && rea__may_not_return(walker, node)) after.spoiled = 0;
        for (size_t i = 0; i < worker->successors.count; i++) {
            rea__register_flow *next = &flows[worker->successors.items[i]];
            if (next->is_seen && !(after.untouched & ~next->untouched) &&
                !(after.spoiled & ~next->spoiled))
                continue;
            next->untouched |= after.untouched;
            next->spoiled |= after.spoiled;
            next->is_seen = true;
            REA__PUSH(walker->arena, worker->queue, worker->successors.items[i]);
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
    rea__addresses *computed = &worker->frame_addresses;
    computed->count = 0;
    for (size_t id = 0; id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        if (!worker->flows.items[id].is_seen) continue;
        if (rea__registers_needed(&node->insn) & worker->flows.items[id].untouched &
            REA__BIT(REA__RAX))
            return true;
        if (shape->op == REA__OP_LEA && rea__is_in_frame(shape))
            REA__PUSH(walker->arena, *computed, rea__frame_place(node, node->insn.displacement));
        if (shape->op == REA__OP_MOVE && shape->from == REA__RSP)
            REA__PUSH(walker->arena, *computed, 0 - (uint64_t)node->height);
    }
    computed->count = rea__sort_unique(walker->arena, computed->items, computed->count);
    for (size_t id = 0; id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        if (!rea__is_saving(shape) || !rea__is_in_frame(shape)) continue;
        unsigned saved = rea__argument_mask(walker->image, REA__BIT(shape->from) &
                                                               worker->flows.items[id].untouched);
        int64_t area = saved ? node->insn.displacement - 8 * (int64_t)rea__lowest_bit(saved) : 0;
        if (saved > 1 && rea__is_among(computed, rea__frame_place(node, area))) return true;
    }
    return false;
}

static rea__function_arguments rea__arguments_used(rea__argument_worker *worker) {
    const rea__walker *walker = worker->walker;
    /* Windows has every function's arguments saved in the same place as a variadic one's. */
    bool ignores_saving = walker->image->is_windows || rea__is_variadic(worker);
    uint32_t used = 0, dereferenced = 0;
    for (size_t id = 0; id < walker->nodes.count; id++) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        uint32_t needed = ignores_saving && rea__is_saving(&insn->shape)
                              ? rea__address_registers(&insn->shape)
                              : rea__registers_needed(insn);
        used |= needed & worker->flows.items[id].untouched;
    }
    for (rea_id id = 0; id != REA_NONE;) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        const rea__shape *shape = &insn->shape;
        if (shape->op >= REA__OP_BRANCH) break;
        if (shape->op != REA__OP_OTHER && shape->traits & (REA__LOADS | REA__STORES) &&
            shape->index == REA__ABSENT && shape->displacement_size < 4)
            dereferenced |= rea__address_registers(shape) & worker->flows.items[id].untouched;
        id = rea__reached_at(walker, rea__insn_end(insn));
    }
    rea__function_arguments result = {rea__argument_mask(walker->image, used),
                                      rea__argument_mask(walker->image, dereferenced & used), 0};
    return result;
}

/* Notes the calls that get registers as the function got them. */
static void rea__find_forwards(rea__argument_search *search, rea__argument_worker *worker,
                               rea_id f) {
    const rea__walker *walker = worker->walker;
    const rea__routine *routine = rea__routine_of(search->graph, f);
    for (uint32_t i = 0; i < routine->site_count; i++) {
        const rea__site *site = &routine->sites[i];
        rea_id node = rea__reached_at(walker, site->address);
        if (node == REA_NONE) continue;
        const rea__shape *shape = &walker->nodes.items[node].insn.shape;
        rea__forwarding forward = {
            f, site->target.function,
            rea__argument_mask(walker->image,
                               worker->flows.items[node].untouched & ~shape->writes)};
        if (forward.to != REA_NONE && site->kind == REA__SITE_DIRECT && forward.mask)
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
    bool has_registers = walker->machine.word == 8;
    if (has_registers) rea__flow_registers(search, worker, f);
    if (has_registers && search->is_wanted[f]) {
        search->result.of_function[f] = rea__arguments_used(worker);
        rea__find_forwards(search, worker, f);
    }

    REA__EACH (i, graph->parts->open_calls, f) {
        rea_id node = rea__reached_at(walker, graph->parts->open_calls.items[i].site);
        if (node == REA_NONE) continue;
        rea__call_arguments *call = &search->result.of_call[i];
        rea__look_behind_call(walker, node, call);
        /* Code that no edge reaches may bring its own values. */
        if (has_registers && !walker->adopted && routine->frame.kind != REA_FRAME_UNKNOWN)
            call->prepared =
                rea__argument_mask(walker->image, ~(uint32_t)worker->flows.items[node].spoiled);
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

rea__arguments rea__find_arguments(rea__job *job, const rea_graph *graph, const uint8_t *wanted) {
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
            open->first[f] != open->first[f + 1])
            REA__PUSH(arena, search->functions, f);
    }
    rea__find_clobbers(job, search);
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
