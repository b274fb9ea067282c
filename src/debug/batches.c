/* Reading the debug information of all functions. libdw keeps each line table and location that it
 * has parsed, at many times their size in the file, and a handle serves one thread. So functions
 * are grouped by unit into batches, and each batch has readers of its own, which are then closed.
 */
#include "base/parallel.h"
#include "debug/readers.h"

typedef struct rea__batch_planner {
    rea__arena *arena;
    const rea_function *functions;
    size_t first, end;   /* of the module in hand */
    rea__addresses keys; /* the number of a unit in the program, above a function */
    uint64_t unit_count;
} rea__batch_planner;

#ifdef REA_WITH_LIBDW
static void rea__group_by_unit(rea__dwarf *dwarf, void *context) {
    rea__batch_planner *planner = (rea__batch_planner *)context;
    for (size_t f = planner->first; f < planner->end; f++) {
        const rea__dwarf_unit *unit = rea__unit_at(dwarf, planner->functions[f].address);
        if (unit)
            REA__PUSH(planner->arena, planner->keys,
                      (planner->unit_count + (uint64_t)(unit - dwarf->units.items)) << 32 | f);
    }
    planner->unit_count += dwarf->units.count;
}
#endif

static void rea__plan_module(rea__batch_planner *planner, rea__debug *debug) {
#ifdef REA_WITH_LIBDW
    enum { FEW_FUNCTIONS = 512 };
    rea_id module = planner->functions[planner->first].module;
    const rea__image *image = debug->images.items[module];
    if (!image->debug || rea__is_debug_damaged(debug, module)) return;
    if (!image->is_object && planner->end - planner->first > FEW_FUNCTIONS) {
        rea__with_dwarf(planner->arena->job, debug, module, rea__group_by_unit, planner);
        return;
    }
    /* Only its batch opens a small module. */
    for (size_t f = planner->first; f < planner->end; f++)
        REA__PUSH(planner->arena, planner->keys, planner->unit_count << 32 | f);
    planner->unit_count++;
#else
    (void)planner, (void)debug;
#endif
}

rea__source_batches rea__plan_batches(rea__job *job, rea__debug *debug,
                                      const rea_function *functions, size_t count) {
    /* Each batch lists the units again, so they are few. */
    enum { BATCHES = 20, LEAST_CODE = 16 << 10 };
    rea__arena *arena = &job->scratch;
    rea__batch_planner planner = {arena, functions, 0, 0, {NULL, 0, 0}, 0};
    for (; planner.first < count; planner.first = planner.end) {
        while (planner.end < count &&
               functions[planner.end].module == functions[planner.first].module)
            planner.end++;
        rea__plan_module(&planner, debug);
    }
    const uint64_t *keys = planner.keys.items;
    rea__sort(arena, planner.keys.items, planner.keys.count, sizeof *keys);
    rea_id *items = REA__NEW_RAW(arena, rea_id, planner.keys.count);
    uint64_t total = 0, taken = 0;
    for (size_t i = 0; i < planner.keys.count; i++)
        total += functions[items[i] = (rea_id)keys[i]].size;
    rea__ids first = {NULL, 0, 0};
    for (uint32_t i = 0; i < planner.keys.count; i++) {
        if (!i || (keys[i] >> 32 != keys[i - 1] >> 32 && taken > total / BATCHES + LEAST_CODE)) {
            REA__PUSH(arena, first, i);
            taken = 0;
        }
        taken += functions[items[i]].size;
    }
    REA__PUSH(arena, first, (uint32_t)planner.keys.count);
    REA__RELEASE(arena, planner.keys);
    rea__source_batches batches = {items, first.items, first.count - 1};
    return batches;
}

typedef struct rea__batch_warning {
    const char *text;
    rea_id module;
    bool is_damage;
} rea__batch_warning;
typedef REA__ARRAY(rea__batch_warning) rea__batch_warnings;

typedef struct rea__batch_loop {
    rea__debug *lender;
    rea__batch_reader *read;
    void *context;
    rea__batch_warnings *warnings; /* by batch */
    size_t count;
} rea__batch_loop;

static void rea__close_batch(void *debug) { rea__debug_close((rea__debug *)debug); }

static void rea__read_one_batch(rea__job *worker, void *context, size_t index) {
    const rea__batch_loop *loop = (const rea__batch_loop *)context;
    rea__cleanup *cleanup = rea__defer(worker, rea__close_batch);
    rea__debug *debug = rea__debug_new(worker, &loop->lender->images);
    cleanup->resource = debug;
    debug->lender = loop->lender;
    loop->read(worker, loop->context, debug, index);
    for (rea_id m = 0; debug->warnings.count && m < debug->images.count; m++) {
        const rea__debug_module *module = &debug->modules[m];
        if (!module->warning) continue;
        rea__batch_warning warning = {rea__format(&worker->scratch, "%s", module->warning), m,
                                      module->is_unusable};
        REA__PUSH(&worker->scratch, loop->warnings[index], warning);
    }
    cleanup->resource = NULL;
    debug->job.allocator_lock = worker->allocator_lock;
    rea__debug_close(debug);
    REA__FREE(&worker->keep, debug->modules, debug->images.count);
}

/* A module gets one warning of what is missing, and one of damage. */
static void rea__pass_on_warnings(rea__job *own, void *context) {
    const rea__batch_loop *loop = (const rea__batch_loop *)context;
    for (const rea__batch_warnings *all = loop->warnings; all < loop->warnings + loop->count; all++)
        for (const rea__batch_warning *one = all->items; one < REA__END(*all); one++) {
            rea__debug_module *module = &loop->lender->modules[one->module];
            if (module->is_unusable || (module->warning && !one->is_damage)) continue;
            const char *text = rea__format(&own->keep, "%s", one->text);
            REA__PUSH(&own->keep, loop->lender->warnings, text);
            module->warning = text;
            module->is_unusable = one->is_damage;
        }
}

void rea__read_batches(rea__job *job, rea__debug *debug, size_t count, rea__batch_reader *read,
                       void *context) {
    rea__batch_loop loop = {debug, read, context,
                            REA__NEW(&job->scratch, rea__batch_warnings, count), count};
    rea__parallel(job, "reading debug information", count, 1, rea__read_one_batch, &loop);
    rea__lock(debug->lock);
    bool succeeded = rea__try(&debug->job, rea__pass_on_warnings, &loop);
    if (!succeeded) job->error = debug->job.error;
    rea__unlock(debug->lock);
    if (!succeeded) rea__rethrow(job);
}

bool rea__is_debug_damaged(rea__debug *debug, rea_id module) {
    rea__lock(debug->lock);
    bool is_damaged = debug->modules[module].is_unusable;
    rea__unlock(debug->lock);
    return is_damaged;
}
