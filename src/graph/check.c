/* The self-check. Where a table counts from rsp it gives the height; where it counts from rbp it
 * gives what the CFG must have in rbp. */
#include "api/check.h"
#include "base/parallel.h"
#include "discover/discover.h"
#include "graph/program.h"

typedef REA__ARRAY(rea_disagreement) rea__disagreements;

typedef struct rea__checker {
    rea__builder *builder;
    rea_check counts;
    rea__disagreements found;
    rea__unwind_rows rows;
    const rea__unwind_range *range; /* that `rows` are of */
} rea__checker;

typedef struct rea__owned_check {
    rea_check check;
    rea__store store;
} rea__owned_check;

typedef struct rea__check_run {
    const rea_program *program;
    rea_id module;
    const rea__discovery *discovery;
    rea__checker *checkers;
    rea_check totals;
    rea__disagreements found;
    rea__owned_check *result;
    rea__store store;
} rea__check_run;

static const rea__unwind_row *rea__row_at(rea__arena *arena, rea__checker *checker,
                                          const rea__image *image, uint64_t address) {
    const rea__unwind_range *range = checker->range;
    if (!range || !rea__within(address, range->start, range->end)) {
        range = REA__RANGE_AT(rea__unwind_range, image->unwind, address);
        if (!range) return NULL;
        checker->range = range;
        checker->rows.count = 0;
        rea__unwind_rows_of(arena, image, range, &checker->rows);
    }
    return REA__RANGE_AT(rea__unwind_row, checker->rows, address);
}

/* Windows' tables leave epilogues out: the unwinder tells them by their code. */
static bool rea__is_in_epilogue(const rea__cfg *cfg, const rea__cfg_insn *at) {
    while (at->insn.shape.op == REA__OP_POP && at + 1 < cfg->insns + cfg->insn_count) at++;
    return at->insn.shape.op == REA__OP_RETURN ||
           (at->insn.shape.op == REA__OP_JUMP && at->height == 8);
}

static void rea__check_function(rea__job *worker, void *context, size_t index) {
    rea__check_run *run = (rea__check_run *)context;
    rea__checker *checker = &run->checkers[worker->worker];
    if (!checker->builder) checker->builder = rea__builder_new(worker, run->discovery->facts);
    const rea__summary *summary = &run->discovery->functions[index];
    /* Nothing calls the place where a process starts. */
    if (summary->address == run->program->images.items[run->module]->entry) return;
    const rea__cfg *cfg = rea__build_cfg(checker->builder, 0, summary->address, REA__WITH_HEIGHTS);
    checker->counts.unknown_functions += summary->frame.kind == REA_FRAME_UNKNOWN;

    for (const rea__cfg_insn *at = cfg->insns; at < cfg->insns + cfg->insn_count; at++) {
        const rea__unwind_row *row = rea__row_at(
            cfg->arena, checker, run->program->images.items[run->module], at->insn.address);
        if (row && checker->range->format == REA__UNWIND_WINDOWS && rea__is_in_epilogue(cfg, at))
            row = NULL;
        bool from_top = row && row->base == REA__RSP && !at->certainty;
        if (!from_top &&
            !(row && row->base == REA__RBP && at->frame_pointer != REA__NO_FRAME_POINTER)) {
            checker->counts.skipped++;
            continue;
        }
        int64_t height = from_top ? at->height : -(int64_t)at->frame_pointer;
        checker->counts.compared++;
        checker->counts.agreed += height == row->offset;
        /* Until runs are joined, the count is the instruction's length. */
        rea_disagreement found = {at->insn.address, summary->address, height,
                                  row->offset,      run->module,      at->insn.shape.length};
        if (height != row->offset) REA__PUSH(cfg->arena, checker->found, found);
    }
    rea__cfg_free(cfg);
}

/* Appends single instructions as runs. */
static void rea__join_disagreements(rea__job *job, rea__disagreements *singles,
                                    rea__disagreements *runs) {
    /* Two functions may share code, so the order is made total. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < singles->count; i++) {
            uint64_t address = singles->items[i].address;
            singles->items[i].address = singles->items[i].function;
            singles->items[i].function = address;
        }
        rea__sort(&job->scratch, singles->items, singles->count, sizeof(rea_disagreement));
    }
    uint64_t end = 0;
    for (size_t i = 0; i < singles->count; i++) {
        rea_disagreement single = singles->items[i];
        rea_disagreement *last = i ? &runs->items[runs->count - 1] : NULL;
        bool continues = last && single.address == end && single.function == last->function &&
                         single.height - single.table_height == last->height - last->table_height;
        end = single.address + single.instruction_count;
        single.instruction_count = 1;
        if (continues)
            last->instruction_count++;
        else
            REA__PUSH(&job->keep, *runs, single);
    }
}

static void rea__analyze_bare(rea__job *job, void *context) {
    rea__check_run *run = (rea__check_run *)context;
    rea__image bare = *run->program->images.items[run->module];
    job->subject = bare.name;
    if (!bare.bits) rea__fail(job, REA_ERROR_UNSUPPORTED, "%s", bare.not_x86);
    bare.unwind.count = bare.landings.count = 0;
    bare.imports.items = REA__COPY(&job->keep, rea__import, bare.imports.items, bare.imports.count);
    for (size_t i = 0; i < bare.imports.count; i++) {
        rea_id *module = &bare.imports.items[i].module;
        *module =
            *module == run->module || *module == REA__THIS_MODULE ? REA__THIS_MODULE : REA_NONE;
    }
    rea__image **image = REA__NEW(&job->keep, rea__image *, 1);
    *image = REA__COPY(&job->keep, rea__image, &bare, 1);
    run->discovery = rea__discover_functions(job, image, 1);
}

static void rea__check_module(rea__job *job, void *context) {
    rea__check_run *run = (rea__check_run *)context;
    job->subject = run->program->images.items[run->module]->name;
    unsigned threads = rea__thread_count(job);
    run->checkers = REA__NEW(&job->scratch, rea__checker, threads);
    rea__parallel(job, "check", run->discovery->function_count, 32, rea__check_function, run);

    rea__disagreements singles = {NULL, 0, 0};
    run->totals.functions += run->discovery->function_count;
    for (const rea__checker *checker = run->checkers; checker < run->checkers + threads;
         checker++) {
        run->totals.compared += checker->counts.compared;
        run->totals.agreed += checker->counts.agreed;
        run->totals.skipped += checker->counts.skipped;
        run->totals.unknown_functions += checker->counts.unknown_functions;
        for (size_t i = 0; i < checker->found.count; i++)
            REA__PUSH(&job->scratch, singles, checker->found.items[i]);
    }
    REA__ZERO(run->found);
    rea__join_disagreements(job, &singles, &run->found);
}

static void rea__free_store_at(void *store) { rea__store_free((rea__store *)store); }

static void rea__check_modules(rea__job *job, void *context) {
    rea__check_run *run = (rea__check_run *)context;
    rea__disagreements all = {NULL, 0, 0};
    /* Each module has jobs of its own, so that its analysis is freed before the next. */
    rea__store *analysis = REA__NEW(&job->scratch, rea__store, 1);
    rea__defer(job, rea__free_store_at)->resource = analysis;
    for (run->module = 0; run->module < run->program->images.count; run->module++) {
        if (!rea__run(&job->options, analysis, rea__analyze_bare, run, &job->error) ||
            !rea__run(&job->options, analysis, rea__check_module, run, &job->error))
            rea__rethrow(job);
        for (size_t i = 0; i < run->found.count; i++)
            REA__PUSH(&job->keep, all, run->found.items[i]);
        rea__store_free(analysis);
    }
    run->result = REA__NEW(&job->keep, rea__owned_check, 1);
    run->result->check = run->totals;
    run->result->check.disagreements = all.items;
    run->result->check.disagreement_count = all.count;
}

rea_check *rea_self_check(const rea_program *program, rea_error *error) {
    rea__check_run run;
    REA__ZERO(run);
    run.program = program;
    if (!rea__run(&program->options, &run.store, rea__check_modules, &run, error)) return NULL;
    run.result->store = run.store;
    return &run.result->check;
}

void rea_check_free(rea_check *check) {
    if (check) rea__store_free(&((rea__owned_check *)(void *)check)->store);
}
