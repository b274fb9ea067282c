/* What functions do with their argument registers and their result, on x86-64: a forward analysis
 * of which registers still hold what they did at the entry.
 *
 * A function cannot be the target of a call that leaves a register unprepared which it uses. For
 * that to be safe, `used` must hold only true parameters: a register that is only pushed, or saved
 * for va_arg, is not used. What a function hands on untouched to one that uses it, it uses too;
 * that is followed two calls deep. */
#include "dataflow/solver.h"
#include "targets/targets.h"

/* Past any other test than its own for zero, an argument may be a pointer for one command and a
 * number for the next. So `copies` forgets it there. */
typedef struct rea__argument_state {
    uint32_t untouched;                 /* the registers that some path has not written */
    uint8_t copies[REA__GENERAL_COUNT]; /* the arguments that each may hold */
    uint8_t tested;                     /* those that the flags compare with zero */
    uint8_t has_branched, unused[2];
} rea__argument_state;

typedef struct rea__forwarding {
    rea_id from, to;
    uint8_t mask; /* the arguments that some path brings there untouched */
} rea__forwarding;

typedef struct rea__argument_worker {
    rea__arena *arena;
    const rea_graph *graph;
    REA__ARRAY(rea__forwarding) forwardings;
    /* Of the function in hand. */
    rea_id function;
    rea__function_arguments found;
    uint32_t used, saved;  /* registers; the second are only stored to memory */
    rea__addresses places; /* in the frame: those whose address it makes */
    rea__addresses areas;  /* where an area for va_arg would start, given what it saves */
    bool enters_kernel, passes_count;
} rea__argument_worker;

typedef struct rea__argument_search {
    rea__target_work *work;
    rea__function_arguments *result;
    rea__ids functions; /* to analyse now */
    rea__argument_worker workers[REA__MAX_THREADS];
} rea__argument_search;

static uint8_t rea__argument_mask(const rea__abi *abi, uint32_t registers) {
    unsigned mask = 0;
    for (unsigned i = 0; i < abi->argument_count; i++)
        mask |= (registers >> abi->argument_order[i] & 1) << i;
    return (uint8_t)mask;
}

static void rea__transfer_arguments(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn,
                                    void *opaque) {
    (void)context;
    rea__argument_state *state = (rea__argument_state *)opaque;
    const rea__shape *shape = &insn->insn.shape;
    bool is_call = shape->op == REA__OP_CALL;
    if (shape->writes & REA__FLAGS || is_call) {
        bool is_for_zero = shape->op == REA__OP_TEST
                               ? shape->to == shape->from
                               : shape->op == REA__OP_COMPARE && shape->from == REA__IMMEDIATE &&
                                     !insn->insn.immediate;
        bool is_whole = shape->width == 8 && shape->to < REA__GENERAL_COUNT;
        state->tested = is_for_zero && is_whole ? state->copies[shape->to] : 0;
    }
    if (shape->op == REA__OP_BRANCH || shape->op == REA__OP_JUMP) {
        bool is_for_null = shape->op == REA__OP_BRANCH && (shape->condition & ~1) == REA__IF_EQUAL;
        for (size_t r = 0; r < REA__GENERAL_COUNT; r++)
            state->copies[r] &= is_for_null ? state->tested : 0;
    }
    bool copies = shape->traits & REA__COPIES && shape->op == REA__OP_MOVE;
    uint8_t copied = copies ? state->copies[shape->from] : 0;
    for (uint32_t lost = is_call ? cfg->abi->clobbered : shape->writes & 0xffff; lost;
         lost &= lost - 1)
        state->copies[rea__lowest_bit(lost)] = copied;
    state->untouched &= is_call ? 0 : ~shape->writes;
    state->has_branched |= shape->op >= REA__OP_BRANCH;
}

static bool rea__join_arguments(void *context, void *into, const void *from) {
    bool has_changed = false;
    for (size_t at = 0; at < sizeof(rea__argument_state); at += sizeof(uint32_t))
        has_changed |= rea__join_bits(context, (char *)into + at, (const char *)from + at);
    return has_changed;
}

/* Past the first calls, there is mostly nothing left to learn. */
static bool rea__cross_arguments(void *context, const rea__cfg *cfg, const rea__cfg_edge *edge,
                                 void *opaque) {
    static const uint8_t none[REA__GENERAL_COUNT] = {0};
    const rea__argument_state *state = (const rea__argument_state *)opaque;
    (void)context, (void)cfg, (void)edge;
    return state->untouched || memcmp(state->copies, none, sizeof none) != 0;
}

/* The registers whose old value surely matters to an instruction. */
static uint32_t rea__registers_needed(const rea__shape *shape) {
    uint32_t needed = rea__address_registers(shape) | rea__general_bit(shape->from);
    switch (shape->op) {
    case REA__OP_PUSH: return shape->reads & rea__address_registers(shape);
    case REA__OP_OTHER:
    case REA__OP_MOVE_IF:
    case REA__OP_SET_IF: return shape->reads & needed & ~rea__general_bit(shape->to);
    /* A compiler fills a register piece by piece with these, whatever it held. */
    case REA__OP_AND:
    case REA__OP_OR: return shape->reads & needed;
    default: return shape->reads;
    }
}

static void rea__note_forwarding(rea__argument_worker *worker, const rea__cfg *cfg,
                                 const rea__cfg_insn *insn, uint32_t untouched) {
    enum { LONGEST_CALLEE = 2048 }; /* a longer one is not worth its CFG */
    const rea__summary *summary = rea__summary_of(worker->graph, worker->function);
    size_t rank =
        rea__rank(summary->sites, summary->site_count, sizeof(rea__site), insn->insn.address);
    const rea__site *site = rank ? &summary->sites[rank - 1] : NULL;
    if (!site || site->address != insn->insn.address || site->kind != REA__SITE_DIRECT) return;
    rea__forwarding forwarding = {worker->function, rea__target_function(site->target),
                                  rea__argument_mask(cfg->abi, untouched)};
    if (forwarding.mask && forwarding.to != REA_NONE && !worker->passes_count &&
        worker->graph->functions.items[forwarding.to].size <= LONGEST_CALLEE)
        REA__PUSH(worker->arena, worker->forwardings, forwarding);
}

static void rea__survey_argument_use(rea__argument_worker *worker, const rea__cfg_insn *insn) {
    const rea__shape *shape = &insn->insn.shape;
    int64_t place;
    worker->enters_kernel |= (shape->traits & REA__SYSTEM_CALL) != 0;
    if (shape->op == REA__OP_LEA && rea__frame_place_of(insn, &place))
        REA__PUSH(worker->arena, worker->places, (uint64_t)place);
    if (shape->op == REA__OP_MOVE && shape->from == REA__RSP)
        REA__PUSH(worker->arena, worker->places, (uint64_t)-insn->height);
}

static void rea__visit_arguments(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn,
                                 const void *opaque) {
    const uint32_t results = REA__BIT(REA__RAX) | REA__BIT(REA__RDX);
    rea__argument_worker *worker = (rea__argument_worker *)context;
    const rea__argument_state *state = (const rea__argument_state *)opaque;
    const rea__shape *shape = &insn->insn.shape;
    /* Half of a result of two words may be left unset. */
    worker->found.has_no_result |= shape->op == REA__OP_RETURN && !(results & ~state->untouched);
    /* A call of a variadic function says in al how many vectors it passes. */
    if (shape->writes & REA__BIT(REA__RAX))
        worker->passes_count = shape->op == REA__OP_MOVE && shape->from == REA__IMMEDIATE;
    if (shape->op == REA__OP_CALL || insn->leaves)
        rea__note_forwarding(worker, cfg, insn, state->untouched & ~shape->writes);

    uint32_t needed = rea__registers_needed(shape) & state->untouched;
    if (shape->op == REA__OP_MOVE && shape->to == REA__MEMORY && shape->width == 8) {
        uint32_t saved = needed & rea__general_bit(shape->from) & ~rea__address_registers(shape);
        unsigned argument = rea__argument_mask(cfg->abi, saved);
        int64_t place;
        if (argument > 1 && rea__frame_place_of(insn, &place))
            REA__PUSH(worker->arena, worker->areas,
                      (uint64_t)place - 8 * rea__lowest_bit(argument));
        worker->saved |= saved;
        needed &= ~saved;
    }
    worker->used |= needed;

    if (shape->op == REA__OP_OTHER || !(shape->traits & (REA__LOADS | REA__STORES)) ||
        shape->base >= REA__GENERAL_COUNT || shape->index != REA__ABSENT ||
        shape->displacement_size == 4)
        return;
    worker->found.pointers |= state->copies[shape->base];
    if (!state->has_branched) worker->found.dereferenced |= state->copies[shape->base];
}

/* A variadic function reads al, or saves argument i at 8 * i past an address that it makes. */
static bool rea__is_variadic(rea__argument_worker *worker) {
    rea__addresses *places = &worker->places;
    if (worker->areas.count)
        places->count = rea__sort_unique(worker->arena, places->items, places->count);
    for (size_t i = 0; i < worker->areas.count; i++)
        if (rea__is_among(places, worker->areas.items[i])) return true;
    return worker->used & REA__BIT(REA__RAX);
}

static void rea__analyse_arguments(rea__job *job, void *context, size_t index) {
    rea__argument_search *search = (rea__argument_search *)context;
    rea__argument_worker *worker = &search->workers[job->worker];
    const rea__summary *summary = rea__summary_of(worker->graph, search->functions.items[index]);
    const rea__image *image = summary ? rea__image_of(worker->graph, summary->module) : NULL;
    if (!image || image->bits != 64 || image->is_go) return;
    worker->arena = &job->scratch;
    worker->function = search->functions.items[index];
    REA__ZERO(worker->found);
    worker->places.count = worker->areas.count = worker->used = worker->saved = 0;
    worker->enters_kernel = worker->passes_count = false;

    const rea__cfg *cfg = rea__cfg_for_work(search->work, job, worker->function);
    for (const rea__cfg_insn *insn = cfg->insns; insn < cfg->insns + cfg->insn_count; insn++)
        rea__survey_argument_use(worker, insn);
    rea__argument_state entry = {cfg->abi->arguments | REA__BIT(REA__RAX), {0}, 0, 0, {0, 0}};
    for (unsigned i = 0; i < cfg->abi->argument_count; i++)
        entry.copies[cfg->abi->argument_order[i]] = (uint8_t)(1u << i);
    rea__domain domain = {sizeof entry,         false, rea__transfer_arguments, rea__join_arguments,
                          rea__cross_arguments, NULL};
    rea__solution solution = rea__solve(cfg, &domain, &entry);
    rea__visit_states(&solution, rea__visit_arguments, worker);
    /* Windows has every function's arguments saved in the same place as a variadic one's. */
    if (!image->is_windows && !rea__is_variadic(worker)) worker->used |= worker->saved;
    /* `syscall` and its like move every argument that they may have been given. */
    worker->found.used =
        rea__argument_mask(cfg->abi, worker->used) & (worker->enters_kernel ? 1 : 0xff);
    if (cfg->is_complete) search->result[worker->function] = worker->found;
    rea__solution_free(&solution);
    rea__cfg_free(cfg);
}

const rea__function_arguments *rea__find_arguments(rea__target_work *work,
                                                   const rea__ids *functions) {
    enum { CALLS_DEEP = 2 };
    rea__job *job = work->job;
    const rea_graph *graph = work->graph;
    rea__arena *arena = &job->scratch;
    size_t count = graph->functions.count;
    rea__argument_search *search = REA__NEW(arena, rea__argument_search, 1);
    rea__argument_worker *worker, *end = search->workers + REA__MAX_THREADS;
    bool *is_listed = REA__NEW(arena, bool, count);
    search->work = work;
    search->result = REA__NEW(arena, rea__function_arguments, count);
    for (worker = search->workers; worker < end; worker++) worker->graph = graph;
    for (size_t i = 0; i < functions->count; i++) {
        REA__PUSH(arena, search->functions, functions->items[i]);
        is_listed[functions->items[i]] = true;
    }
    for (unsigned depth = 0; depth <= CALLS_DEEP; depth++) {
        rea__parallel(job, "narrowing targets", search->functions.count, 64, rea__analyse_arguments,
                      search);
        search->functions.count = 0;
        for (worker = search->workers; worker < end; worker++) {
            for (size_t i = 0; i < worker->forwardings.count; i++) {
                rea_id callee = worker->forwardings.items[i].to;
                if (!is_listed[callee]) REA__PUSH(arena, search->functions, callee);
                is_listed[callee] = true;
            }
        }
    }
    /* Each step reads only the masks of the last, so that the order does not matter. */
    for (unsigned depth = 0; depth < CALLS_DEEP; depth++) {
        const rea__function_arguments *old =
            REA__COPY(arena, rea__function_arguments, search->result, count);
        for (worker = search->workers; worker < end; worker++)
            for (const rea__forwarding *step = worker->forwardings.items;
                 step < REA__END(worker->forwardings); step++)
                search->result[step->from].used |= old[step->to].used & step->mask;
    }
    return search->result;
}
