/* The start conditions that an action enters through a small function, such as yy_push_state.
 *
 * This is conditional constant propagation over the function, from the action's state, so that its
 * arguments are known. The functions that it calls in turn are not entered. */
#include "dataflow/solver.h"
#include "language/flex/code.h"

#define REA__MAX_HELPER_BYTES 512

typedef struct rea__helper_state {
    rea__run_state run;
    rea__helper_begin begin;
    rea_id next; /* where the last jump must go, or REA_NONE */
} rea__helper_state;

typedef struct rea__helper_analysis {
    rea__runner runner;
    rea__location start;
    rea__helper_begin result;
    bool has_exit;
} rea__helper_analysis;

static bool rea__join_begins(rea__helper_begin *into, const rea__helper_begin *from) {
    rea__helper_begin old = *into;
    if (!into->is_possible) into->start = from->start;
    if (from->is_possible && !rea__same_value(&into->start, &from->start))
        into->start = rea__unknown();
    into->is_possible |= from->is_possible;
    into->is_always &= from->is_always;
    return old.is_possible != into->is_possible || old.is_always != into->is_always ||
           !rea__same_value(&old.start, &into->start);
}

static void rea__step_helper(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn,
                             void *state) {
    rea__helper_analysis *analysis = (rea__helper_analysis *)context;
    rea__helper_state *own = (rea__helper_state *)state;
    rea_id id = (rea_id)(insn - cfg->insns);
    own->next = rea__decided_successor(&analysis->runner, &own->run.values, id);
    rea__access access = rea__run_step(&analysis->runner, &own->run, id);
    if (!access.is_store || access.width > 4 || !rea__is_field(access.place, analysis->start))
        return;
    own->begin.is_possible = own->begin.is_always = true;
    own->begin.start = access.stored;
}

static bool rea__join_helper_states(void *context, void *into, const void *from) {
    (void)context;
    rea__helper_state *own = (rea__helper_state *)into;
    const rea__helper_state *other = (const rea__helper_state *)from;
    bool has_changed = rea__join_runs(&own->run, &other->run);
    return rea__join_begins(&own->begin, &other->begin) || has_changed;
}

static bool rea__cross_in_helper(void *context, const rea__cfg *cfg, const rea__cfg_edge *edge,
                                 void *state) {
    (void)context;
    rea_id next = ((const rea__helper_state *)state)->next;
    return edge->kind != REA__EDGE_THROW &&
           (next == REA_NONE || next == cfg->blocks[edge->to].first);
}

static void rea__note_helper_exit(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn,
                                  const void *state) {
    (void)cfg;
    rea__helper_analysis *analysis = (rea__helper_analysis *)context;
    const rea__helper_begin *begin = &((const rea__helper_state *)state)->begin;
    if (!insn->leaves) return;
    if (!analysis->has_exit) analysis->result = *begin;
    analysis->has_exit = true;
    rea__join_begins(&analysis->result, begin);
}

rea__helper_begin rea__begin_of_call(const rea__dispatch *dispatch, rea__map *harmless,
                                     const rea__run_state *state, rea_id call) {
    const rea__cfg *caller = dispatch->choice.runner.cfg;
    rea__helper_begin none = {false, false, rea__unknown()};
    uint64_t named = caller->insns[call].callee;
    if (!named || !dispatch->start.is_known || rea__map_get(harmless, named) != REA_NONE)
        return none;
    rea__helper_analysis analysis = {dispatch->choice.runner, dispatch->start, none, false};
    uint64_t callee = rea__own_callee(dispatch->lone, &caller->insns[call]);
    rea__region region = rea__region_at(dispatch->lone->facts->modules, callee);
    if (callee &&
        (region.entry == REA_NONE || region.end - region.start <= REA__MAX_HELPER_BYTES)) {
        const rea__cfg *cfg = rea__build_cfg(dispatch->lone->builder, 0, callee, REA__WITH_HEIGHTS);
        analysis.runner.cfg = cfg;
        if (cfg->insn_count && cfg->insn_count <= REA__MAX_HELPER_BYTES) {
            rea__helper_state entry = {*state, none, REA_NONE};
            rea__take_stack(&entry.run.values, cfg->abi->word);
            rea__domain domain = {sizeof entry,         false,
                                  rea__step_helper,     rea__join_helper_states,
                                  rea__cross_in_helper, &analysis};
            rea__solution solution = rea__solve(cfg, &domain, &entry);
            rea__visit_states(&solution, rea__note_helper_exit, &analysis);
            rea__solution_free(&solution);
        }
        rea__cfg_free(cfg);
    }
    if (!analysis.result.is_possible) *rea__map_place(caller->arena, harmless, named) = 1;
    return analysis.result;
}
