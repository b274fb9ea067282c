/* Which functions can only end by killing the process. Hints name the first, such as `abort`. Any
 * other must never return, each of its ends must be a trap or a call of one, and nothing that it
 * calls on the way may escape: exit, throw, jump away, run for ever or run unknown code.
 *
 * Both sets grow backward along the calls, from a worklist. */
#include "depth/stack.h"
#include "inspect/inspect.h"

typedef struct rea__abort_search {
    rea__job *job;
    const rea_graph *graph;
    const rea__hints *hints;
    rea__lists callers;
    rea__builder *builder;
    uint32_t *cause; /* by function: why it aborts, as far as its own code tells */
    bool *escapes;
    rea__ids queue;
} rea__abort_search;

/* Whether a call lies on a cycle, as in a main loop. Blocks that no cycle reaches are peeled off
 * forward, and those that reach none backward. */
static bool rea__calls_in_loop(const rea__cfg *cfg) {
    uint32_t *left = REA__NEW_RAW(cfg->arena, uint32_t, cfg->block_count);
    rea_id *queue = REA__NEW_RAW(cfg->arena, rea_id, cfg->block_count);
    bool *is_peeled = REA__NEW(cfg->arena, bool, cfg->block_count);
    for (int is_backward = 0; is_backward < 2; is_backward++) {
        size_t queued = 0;
        for (rea_id b = 0; b < cfg->block_count; b++) {
            left[b] =
                is_backward ? cfg->blocks[b].successor_count : cfg->blocks[b].predecessor_count;
            if (!left[b]) queue[queued++] = b;
        }
        while (queued) {
            const rea__cfg_block *block = &cfg->blocks[queue[--queued]];
            is_peeled[queue[queued]] = true;
            for (uint32_t i = is_backward ? block->predecessor_count : block->successor_count;
                 i--;) {
                rea_id other = is_backward ? block->predecessors[i].from : block->successors[i].to;
                if (!--left[other]) queue[queued++] = other;
            }
        }
    }
    for (uint32_t i = 0; i < cfg->insn_count; i++)
        if (cfg->insns[i].insn.shape.op == REA__OP_CALL && !is_peeled[cfg->insns[i].block])
            return true;
    return false;
}

/* The cause of the abort at the last instruction of a block that nothing follows, or REA_NONE. */
static uint32_t rea__cause_at_end(const rea__abort_search *search, rea_id f,
                                  const rea__insn *insn) {
    /* `hlt` and `int3`, which take one byte, may wait and go on. */
    if (insn->shape.op == REA__OP_TRAP) return insn->shape.length > 1 ? REA__TRAPS : REA_NONE;
    uint32_t cause = REA_NONE;
    REA__EACH_CALL (each, search->graph, f) {
        if (each.call.site != insn->address) continue;
        cause = search->cause[each.call.to];
        if (cause == REA_NONE) break;
    }
    return cause;
}

static uint32_t rea__cause_by_shape(rea__abort_search *search, rea_id f) {
    const rea__summary *summary = rea__summary_of(search->graph, f);
    if (!search->builder)
        search->builder = rea__builder_new(search->job, search->graph->program->discovery->facts);
    const rea__cfg *cfg =
        rea__build_cfg(search->builder, summary->module, summary->address, REA__WITH_HEIGHTS);
    bool is_library = rea__is_in_library(search->hints, search->graph, f);
    bool aborts = cfg->is_complete && (is_library || !rea__calls_in_loop(cfg));
    uint32_t cause = REA_NONE;
    for (uint32_t i = 0; aborts && i < cfg->insn_count; i++) {
        const rea__cfg_insn *at = &cfg->insns[i];
        const rea__cfg_block *block = &cfg->blocks[at->block];
        if (at->leaves || (i + 1 == block->end && !block->successor_count)) {
            uint32_t own = rea__cause_at_end(search, f, &at->insn);
            aborts = own != REA_NONE;
            cause = REA__MIN(cause, own);
        }
        /* It may be that of `exit`. */
        aborts &= is_library || !(at->insn.shape.traits & REA__SYSTEM_CALL);
    }
    rea__cfg_free(cfg);
    return aborts ? cause : REA_NONE;
}

/* What the C library's common functions do inside is not looked at. */
bool rea__is_known_not_to_escape(const rea__hints *hints, const rea_graph *graph, rea_id f) {
    const rea_function *function = &graph->functions.items[f];
    const rea__function_hint *hint = rea__hint_of(hints, f);
    if (hint->aborts || hint->never_runs) return true;
    if (!function->returns || !rea__is_in_c_library(hints, graph, f)) return false;
    rea__library_kind kind = rea__library_kind_of(function->name);
    if (graph->parts->outside.hooked_kinds >> kind & 1) return false;
    return kind <= REA__LIBRARY_STREAMS || kind == REA__LIBRARY_SIGNALS ||
           rea__is_library_name(" dprintf syslog vsyslog warn warnx writev ", function->name);
}

/* These seem to return, but the kernel or another context may take over for good. */
static bool rea__may_not_come_back(const rea_function *function) {
    return rea__is_library_name(" execve execveat fexecve setcontext swapcontext syscall ",
                                function->name);
}

static void rea__mark_escape(rea__abort_search *search, rea_id f) {
    if (search->escapes[f] || rea__is_known_not_to_escape(search->hints, search->graph, f)) return;
    search->escapes[f] = true;
    REA__PUSH(&search->job->scratch, search->queue, f);
}

static void rea__spread_escapes(rea__abort_search *search) {
    while (search->queue.count) {
        rea_id f = search->queue.items[--search->queue.count];
        REA__EACH (i, search->callers, f) rea__mark_escape(search, search->callers.items[i]);
    }
}

/* The program may also exit, or replace itself, by a system call of its own. Finding those reads
 * the code, so it is done only under the functions that would abort otherwise. */
static void rea__mark_raw_escapes(rea__abort_search *search, const rea__edges *edges) {
    const rea_graph *graph = search->graph;
    rea__scope_search under = rea__start_scope(search->job, graph);
    for (rea_id f = 0; f < graph->summary_count; f++)
        if (search->cause[f] != REA_NONE && !rea__hint_of(search->hints, f)->aborts &&
            !rea__is_in_library(search->hints, graph, f))
            rea__add_to_scope(&under, f);
    if (!under.found.count) return;
    for (size_t next = 0; next < under.found.count; next++) {
        rea_id f = under.found.items[next];
        if (!rea__is_known_not_to_escape(search->hints, graph, f))
            REA__EACH (i, *edges, f) rea__add_to_scope(&under, edges->items[i].to);
    }
    rea_system_calls calls =
        rea__find_system_calls(search->job, &search->job->scratch, graph->program, under.is_found);
    for (size_t i = 0; i < calls.count; i++) {
        const rea_system_call *call = &calls.items[i];
        bool escapes = call->name
                           ? rea__is_library_name(" execve execveat exit exit_group ", call->name)
                           : !call->is_forwarded;
        if (escapes && !rea__is_in_library(search->hints, graph, call->function))
            rea__mark_escape(search, call->function);
    }
}

const uint32_t *rea__find_aborting(rea__job *job, const rea__hints *hints,
                                   const rea__call_model *model) {
    rea__arena *arena = &job->scratch;
    const rea__edges *calls = &model->calls;
    const rea_graph *graph = calls->graph;
    size_t count = calls->function_count;
    rea__abort_search search = {job,
                                graph,
                                hints,
                                {NULL, NULL},
                                NULL,
                                REA__NEW_RAW(arena, uint32_t, count),
                                REA__NEW(arena, bool, count),
                                {NULL, 0, 0}};
    rea__grouping grouping = rea__grouping_for(arena, count);
    search.callers.first = grouping.first;
    search.callers.items = REA__NEW_RAW(arena, uint32_t, calls->count);
    for (uint32_t i = 0; i < calls->count; i++) rea__count_member(grouping, calls->items[i].to);
    rea__begin_placing(grouping);
    for (uint32_t i = 0; i < calls->count; i++)
        search.callers.items[rea__place_member(grouping, calls->items[i].to)] =
            calls->items[i].from;

    for (rea_id f = 0; f < count; f++) {
        search.cause[f] = rea__hint_of(hints, f)->aborts ? rea__hint_of(hints, f)->cause : REA_NONE;
        if (model->calls_unknown[f] || (rea__is_in_c_library(hints, graph, f) &&
                                        rea__may_not_come_back(&graph->functions.items[f])))
            rea__mark_escape(&search, f);
    }
    rea__spread_escapes(&search);

    /* A function is looked at again, a few times, when one that it calls is found to abort. */
    enum { MOST_LOOKS = 16 };
    uint8_t *looks = REA__NEW(arena, uint8_t, count);
    rea__ids waiting = {NULL, 0, 0};
    for (rea_id f = 0; f < graph->summary_count; f++)
        if (!graph->functions.items[f].returns) REA__PUSH(arena, waiting, f);
    for (size_t next = 0; next < waiting.count; next++) {
        rea_id f = waiting.items[next];
        if (search.escapes[f] || search.cause[f] != REA_NONE || looks[f] == MOST_LOOKS) continue;
        looks[f]++;
        if ((search.cause[f] = rea__cause_by_shape(&search, f)) == REA_NONE) continue;
        REA__EACH (i, search.callers, f) {
            rea_id caller = search.callers.items[i];
            if (caller < graph->summary_count && !graph->functions.items[caller].returns)
                REA__PUSH(arena, waiting, caller);
        }
    }
    rea__mark_raw_escapes(&search, calls);
    for (rea_id f = 0; f < count; f++)
        if (!graph->functions.items[f].returns && search.cause[f] == REA_NONE)
            rea__mark_escape(&search, f);
    rea__spread_escapes(&search);
    for (rea_id f = 0; f < count; f++)
        if (search.escapes[f]) search.cause[f] = REA_NONE;
    REA__FREE(arena, search.callers.items, calls->count);
    return search.cause;
}
