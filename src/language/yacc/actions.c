/* A parser's code: where each rule's action begins, and what the parser calls.
 *
 * The number of a rule comes from a load of a default action, or is an argument of a function that
 * reduces. From there the switch is read as a scanner's is. */
#include "language/tables/code.h"
#include "language/yacc/parser.h"

#define REA__MAX_TRIED_PAIRS 48
#define REA__MAX_TRIED_LOADS 400
#define REA__MAX_IDLE_STEPS 4
#define REA__NEAR_FUNCTIONS 48
#define REA__MAX_WRAPPERS 400
#define REA__MAX_WRAPPER_BYTES 8192

typedef struct rea__action_search {
    rea__job *job;
    const rea__lr *lr;
    rea__lone_image *lone;
    uint64_t *actions;
    bool is_found;
} rea__action_search;

/* The first instruction from `id` on that is no plain jump or padding. */
static rea_id rea__skip_jumps(const rea__runner *runner, rea_id id) {
    for (size_t steps = 0; id != REA_NONE && steps < REA__MAX_IDLE_STEPS; steps++) {
        const rea__shape *shape = &rea__insn_in(runner, id)->shape;
        rea_id next = rea__successor(runner, id, 0);
        bool is_idle =
            shape->op == REA__OP_NOP || (shape->op == REA__OP_JUMP && shape->traits & REA__DIRECT);
        if (!is_idle || next == REA_NONE) break;
        id = next;
    }
    return id;
}

/* Where the number after the last rule's leads. What it loads from past the tables means nothing.
 */
static rea_id rea__case_past_last(const rea__lr *lr, rea__switch *choice, uint32_t number) {
    rea__table longer[] = {lr->tables.lengths, lr->tables.lhs};
    rea__switch probe = *choice;
    for (size_t i = 0; i < REA__COUNT(longer); i++) {
        longer[i].count += 2; /* the old lemon's entries are pairs */
        probe.opaque[i] = &longer[i];
    }
    /* Before its switch and after it, lemon asserts that there is such a rule. */
    probe.passes_assertions = lr->generator == REA__LEMON;
    rea_id start = rea__case_start(&probe, number);
    choice->assertion = probe.assertion;
    return start;
}

/* lemon numbers the rules with no action last. So where its assertion has let the compiler send the
 * number past the last to any case, that is the default only if the last rules share it. */
static bool rea__is_lemon_default(const rea__lr *lr, rea__switch *choice, uint32_t first,
                                  rea_id none) {
    for (uint32_t rule = lr->rule_count; choice->assertion && --rule;) {
        if (rea__skip_jumps(&choice->runner, rea__case_start(choice, first + rule)) == none) break;
        if (lr->lengths[rule] && !lr->is_lost[rule] && !lr->is_optimized_out[rule]) return false;
    }
    return true;
}

/* What a number with no case leads to is no action: one past the last, and bison's rule 0. The two
 * may lead to different copies of the default. */
static void rea__read_cases(rea__action_search *search, rea__switch *choice, uint32_t first) {
    const rea__lr *lr = search->lr;
    const rea__runner *runner = &choice->runner;
    bool is_lemon = lr->generator == REA__LEMON;
    rea_id none = rea__skip_jumps(runner, rea__case_past_last(lr, choice, first + lr->rule_count));
    if (is_lemon && !rea__is_lemon_default(lr, choice, first, none)) none = REA_NONE;
    rea_id unused = lr->generator != REA__BISON
                        ? none
                        : rea__skip_jumps(runner, rea__case_start(choice, first));
    uint32_t idle = lr->rule_count; /* from here on, no rule with symbols has an action */
    for (uint32_t rule = 1; rule < lr->rule_count; rule++) {
        rea_id start = rea__case_start(choice, first + rule), work = start;
        /* Where comparisons have left only one number, gcc may load it again. */
        const rea__insn *insn = start == REA_NONE ? NULL : rea__insn_in(runner, start);
        if (insn && insn->shape.op == REA__OP_MOVE && insn->shape.from == REA__IMMEDIATE &&
            insn->shape.to < REA__GENERAL_COUNT && (uint32_t)insn->immediate == first + rule)
            work = rea__successor(runner, start, 0);
        work = rea__skip_jumps(runner, work);
        /* lemon also asserts that it reduces no rule which it has found unused. */
        bool is_assertion = is_lemon && (lr->is_lost[rule] || lr->is_optimized_out[rule]) &&
                            rea__only_aborts(runner, start);
        bool has_action = start != REA_NONE && work != none && work != unused && !is_assertion;
        search->actions[rule] = has_action ? rea__insn_in(runner, start)->address : 0;
        if (lr->lengths[rule]) idle = has_action ? lr->rule_count : REA__MIN(idle, rule);
    }
    /* The check of lemon's stack before an empty rule can pass for a case. */
    while (is_lemon && idle < lr->rule_count) search->actions[idle++] = 0;
}

/* `first` is the number of rule 0. */
static bool rea__read_rule_switch(rea__action_search *search, rea__switch *choice, uint32_t first,
                                  bool needs_length) {
    const uint32_t *lengths = search->lr->lengths;
    uint32_t rules = search->lr->rule_count, tried = 0;
    bool has_parted = false;
    /* Empty rules may part from the others before the switch. The last pair is for a switch that
     * has one case for all. */
    for (uint32_t rule = 1, last = 0; rule <= rules && !has_parted; rule++) {
        if (rule < rules && (!lengths[rule] || tried > REA__MAX_TRIED_PAIRS)) continue;
        if (last) has_parted = rea__cases_part(choice, first + last, first + rule);
        if (last && needs_length && !choice->has_read_length) return false;
        tried++;
        last = rule;
    }
    if (!has_parted) return false;
    rea__read_cases(search, choice, first);
    return search->is_found = true;
}

static rea__switch rea__rule_switch_in(const rea__action_search *search, const rea__cfg *cfg) {
    rea__switch choice;
    REA__ZERO(choice);
    choice.runner = rea__runner_for(cfg);
    choice.opaque[0] = &search->lr->tables.lengths;
    choice.opaque[1] = &search->lr->tables.lhs;
    choice.forbidden = &search->lr->tables.defaults;
    return choice;
}

/* A load from an unknown address counts only if the length of the rule is read next. */
static void rea__try_default_loads(rea__action_search *search, const rea__cfg *cfg,
                                   rea__verdict verdict) {
    const rea__table *defaults = &search->lr->tables.defaults;
    rea__switch choice = rea__rule_switch_in(search, cfg);
    for (rea_id id = 0, tried = 0; id < cfg->insn_count && !search->is_found; id++) {
        const rea__shape *shape = &cfg->insns[id].insn.shape;
        choice.source = id;
        if ((shape->op == REA__OP_MOVE || shape->op == REA__OP_MOVE_SIGNED) &&
            shape->from == REA__MEMORY && shape->to < REA__GENERAL_COUNT &&
            (shape->index != REA__ABSENT || shape->displacement_size != 1) &&
            shape->memory_width <= defaults->width &&
            rea__loads_from(&choice.runner, id, defaults) == verdict &&
            tried++ < REA__MAX_TRIED_LOADS)
            rea__read_rule_switch(search, &choice, search->lr->tables.rule_bias,
                                  verdict != REA__YES && search->lr->generator != REA__LEMON);
    }
}

/* lemon's yy_reduce counts the rules from 0, and a GLR parser's yyuserAction as its tables do. */
static void rea__try_arguments(rea__action_search *search, const rea__cfg *cfg) {
    rea__switch choice = rea__rule_switch_in(search, cfg);
    bool is_lemon = search->lr->generator == REA__LEMON;
    unsigned last = choice.runner.machine.word == 4 ? REA__I386_ARGUMENTS : REA__RULE_ARGUMENTS;
    for (unsigned i = 1; cfg->insn_count && i <= last && !search->is_found; i++) {
        choice.source = cfg->blocks[cfg->entry].first;
        choice.argument = is_lemon && i < 3 ? 3 - i : i;
        rea__read_rule_switch(search, &choice, is_lemon ? UINT32_MAX : 1, false);
    }
}

static void rea__list_callees(rea__lone_image *lone, const rea__cfg *cfg, rea__addresses *callees) {
    rea__map named;
    REA__ZERO(named);
    for (const rea__cfg_insn *insn = cfg->insns; insn < cfg->insns + cfg->insn_count; insn++) {
        if (!insn->callee && !insn->leaves) continue;
        uint32_t *is_seen = rea__map_place(cfg->arena, &named, insn->callee);
        bool is_new = *is_seen == REA_NONE || !insn->callee;
        *is_seen = 1;
        uint64_t callee = is_new ? rea__own_callee(lone, insn) : 0;
        if (callee) REA__PUSH(cfg->arena, *callees, callee);
    }
    rea__map_release(cfg->arena, &named);
}

static size_t rea__count_cases(const rea__action_search *search, const uint64_t *actions) {
    rea__arena *scratch = &search->job->scratch;
    return rea__sort_unique(scratch, REA__COPY(scratch, uint64_t, actions, search->lr->rule_count),
                            search->lr->rule_count);
}

/* Appends the callees of the functions near one that call it. */
static void rea__list_fellow_callees(rea__lone_image *lone, uint64_t function,
                                     rea__addresses *callees) {
    const rea__image *image = lone->image;
    size_t rank =
        rea__rank(image->unwind.items, image->unwind.count, sizeof(rea__unwind_range), function);
    for (size_t i = rank - REA__MIN(rank, REA__NEAR_FUNCTIONS);
         i < REA__MIN(rank + REA__NEAR_FUNCTIONS, image->unwind.count); i++) {
        const rea__unwind_range *range = &image->unwind.items[i];
        if (range->end - range->start > REA__MAX_WRAPPER_BYTES ||
            !rea__code_at(image, range->start))
            continue;
        const rea__cfg *cfg = rea__build_cfg(lone->builder, 0, range->start, REA__WITH_HEIGHTS);
        bool is_caller = false;
        for (rea_id id = 0; id < cfg->insn_count; id++)
            is_caller |= cfg->insns[id].callee == function;
        if (is_caller) rea__list_callees(lone, cfg, callees);
        rea__cfg_free(cfg);
    }
}

/* A GLR parser reads a rule's length, perhaps through a function, and then calls yyuserAction. Of
 * the functions called there that switch on an argument, that has the most cases. */
static void rea__try_glr_callees(rea__action_search *search) {
    rea__arena *scratch = &search->job->scratch;
    rea__referrers referrers = {
        search->lone, search->lr->tables.lengths.address, NULL, 0, 0, false, 0};
    rea__addresses callees = {NULL, 0, 0};
    while (rea__next_referrer(&referrers)) {
        /* yyuserAction may have been inlined into it. */
        REA__PUSH(scratch, callees, referrers.cfg->address);
        rea__list_callees(search->lone, referrers.cfg, &callees);
        if (referrers.cfg->insn_count < 32)
            rea__list_fellow_callees(search->lone, referrers.cfg->address, &callees);
    }
    callees.count = rea__sort_unique(scratch, callees.items, callees.count);
    size_t rules = search->lr->rule_count, most = rea__count_cases(search, search->actions);
    rea__action_search trial = *search;
    for (size_t i = 0; i < REA__MIN(callees.count, 64); i++) {
        const rea__cfg *cfg =
            rea__build_cfg(search->lone->builder, 0, callees.items[i], REA__WITH_VALUES);
        trial.actions = REA__NEW(scratch, uint64_t, rules);
        trial.is_found = false;
        rea__try_arguments(&trial, cfg);
        size_t count = rea__count_cases(search, trial.actions);
        if (count > most) memcpy(search->actions, trial.actions, rules * sizeof(uint64_t));
        most = REA__MAX(most, count);
        rea__cfg_free(cfg);
    }
}

static void rea__read_parser_code(rea__job *job, void *context) {
    rea__recovered_parser *own = rea__recovered((const rea_parser *)context);
    const rea__lr *lr = &own->lr;
    job->subject = own->image->name;
    rea__action_search search = {job, lr, NULL, REA__NEW(&job->keep, uint64_t, lr->rule_count),
                                 false};
    rea__addresses callees = {NULL, 0, 0};
    if (own->image->bits) {
        search.lone = rea__lone_image_new(job, (rea__image *)own->image);
        rea__referrers users = {search.lone, lr->tables.defaults.address, NULL, 0, 0, false, 0};
        while (rea__next_referrer(&users)) {
            rea__list_callees(search.lone, users.cfg, &callees);
            rea__try_default_loads(&search, users.cfg, REA__YES);
            rea__try_default_loads(&search, users.cfg, REA__MAYBE);
            /* The rest of the code would cost more to search than all else. */
            users.end = users.next + REA__PARSER_CODE_REACH;
        }
        rea__referrers reducers = {search.lone, lr->tables.lhs.address, NULL, 0, 0, false, 0};
        while (!search.is_found && lr->generator == REA__LEMON && rea__next_referrer(&reducers))
            rea__try_arguments(&search, reducers.cfg);
        if (lr->may_be_glr && rea__count_cases(&search, search.actions) <= 2)
            rea__try_glr_callees(&search);
    }
    /* A small function may stand between a parser and its scanner. */
    callees.count = rea__sort_unique(&job->scratch, callees.items, callees.count);
    for (size_t i = 0, direct = REA__MIN(callees.count, REA__MAX_WRAPPERS); i < direct; i++) {
        rea__region region = rea__region_at(search.lone->facts->modules, callees.items[i]);
        if (region.entry != REA_NONE && region.end - region.start > REA__MAX_WRAPPER_BYTES)
            continue;
        const rea__cfg *cfg =
            rea__build_cfg(search.lone->builder, 0, callees.items[i], REA__WITH_HEIGHTS);
        rea__list_callees(search.lone, cfg, &callees);
        rea__cfg_free(cfg);
    }
    callees.count = rea__sort_unique(&job->scratch, callees.items, callees.count);
    callees.items = REA__COPY(&job->keep, uint64_t, callees.items, callees.count);
    own->callees = callees;
    own->actions = search.actions;
}

const uint64_t *rea_parser_actions(rea_parser *parser, rea_error *error) {
    if (error) REA__ZERO(*error);
    if (!rea__recovered(parser)->actions &&
        !rea__parser_run(parser, rea__read_parser_code, parser, error))
        return NULL;
    return rea__recovered(parser)->actions;
}
