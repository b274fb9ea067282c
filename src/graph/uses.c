/* The uses of a range of addresses: a fresh walk of each function, and a scan of the data. Nothing
 * is kept between questions, so the analysis pays nothing for them. */
#include "api/uses.h"
#include "base/parallel.h"
#include "flow/walker.h"
#include "graph/program.h"

typedef REA__ARRAY(rea_use) rea__use_list;

typedef struct rea__owned_uses {
    rea_uses uses;
    rea__store store;
} rea__owned_uses;

typedef struct rea__use_search {
    const rea_program *program;
    rea_id module;
    uint64_t address, size;
    rea__walker **walkers; /* by thread */
    rea__use_list *found;  /* by function, so that the order never depends on the threads */
    rea__owned_uses *result;
    rea__store store;
} rea__use_search;

static void rea__note_use(rea__arena *arena, const rea__use_search *search, rea__use_list *list,
                          rea_use use) {
    if (use.target && use.target - search->address < search->size) REA__PUSH(arena, *list, use);
}

static void rea__find_uses_in_function(rea__job *worker, void *context, size_t index) {
    rea__use_search *search = (rea__use_search *)context;
    const rea__flow *flow = search->program->flow;
    if (flow->functions[index].module != search->module) return;
    rea__walker *walker = search->walkers[worker->worker];
    if (!walker) walker = search->walkers[worker->worker] = rea__walker_new(worker, flow->facts);
    rea__walk(walker, search->module, flow->functions[index].address, REA__HEIGHTS);
    for (size_t id = 0; id < walker->nodes.count; id++) {
        if (!(walker->nodes.items[id].marks & REA__REACHED)) continue;
        /* The node may stand for what a thunk does, and users want what the bytes name. */
        rea__insn insn;
        rea__decode_at(walker, walker->nodes.items[id].insn.address, &insn);
        rea_use use = {insn.address, (uint64_t)insn.immediate, (rea_id)index};
        if (!(insn.shape.traits & REA__DIRECT)) use.target = rea__reference_of(walker, (rea_id)id);
        rea__note_use(&worker->scratch, search, &search->found[index], use);
    }
}

static void rea__find_uses_in_data(rea__job *job, const rea__use_search *search,
                                   rea__use_list *list) {
    const rea__image *image = search->program->images.items[search->module];
    unsigned word = image->pointer_size;
    for (size_t i = 0; word && i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (segment->is_code || segment->is_metadata) continue;
        for (size_t at = (0 - segment->start) % word; at + word <= segment->size; at += word) {
            rea_use use = {segment->start + at, rea__load(segment->bytes + at, word), REA_NONE};
            rea__note_use(&job->keep, search, list, use);
        }
    }
}

static void rea__find_uses_task(rea__job *job, void *context) {
    rea__use_search *search = (rea__use_search *)context;
    const rea__flow *flow = search->program->flow;
    if (!flow) rea__fail(job, REA_ERROR_ARGUMENT, "the program has not been analysed");
    if (search->module >= search->program->images.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "there is no module %u", (unsigned)search->module);
    search->walkers = REA__NEW(&job->scratch, rea__walker *, rea__thread_count(job));
    search->found = REA__NEW(&job->scratch, rea__use_list, flow->function_count);
    rea__parallel(job, "uses", flow->function_count, 64, rea__find_uses_in_function, search);

    rea__use_list all = {NULL, 0, 0};
    for (size_t id = 0; id < flow->function_count; id++)
        for (size_t i = 0; i < search->found[id].count; i++)
            REA__PUSH(&job->keep, all, search->found[id].items[i]);
    rea__find_uses_in_data(job, search, &all);
    rea__sort(&job->scratch, all.items, all.count, sizeof(rea_use));
    search->result = REA__NEW(&job->keep, rea__owned_uses, 1);
    search->result->uses.items = all.items;
    search->result->uses.count = all.count;
}

rea_uses *rea_find_uses(const rea_program *program, rea_id module, uint64_t address, uint64_t size,
                        rea_error *error) {
    rea__use_search search;
    REA__ZERO(search);
    search.program = program;
    search.module = module;
    search.address = address;
    search.size = size;
    if (!rea__run(&program->options, &search.store, rea__find_uses_task, &search, error))
        return NULL;
    search.result->store = search.store;
    return &search.result->uses;
}

void rea_uses_free(rea_uses *uses) {
    if (uses) rea__store_free(&((rea__owned_uses *)(void *)uses)->store);
}
