/* The instructions that refer to an address. Nothing is stored for this: each function is walked.
 */
#include "base/parallel.h"
#include "flow/walk.h"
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
    rea__walker *walkers[REA__MAX_THREADS];
    rea__use_list found[REA__MAX_THREADS];
    rea__owned_uses *result;
    rea__store store;
} rea__use_search;

static void rea__search_function(rea__job *worker, void *context, size_t index) {
    rea__use_search *search = (rea__use_search *)context;
    const rea__flow *flow = search->program->flow;
    if (flow->functions[index].module != search->module) return;
    rea__walker **walker = &search->walkers[worker->worker];
    if (!*walker) *walker = rea__walker_new(worker, flow->facts);
    rea__walk(*walker, search->module, flow->functions[index].address, REA__HEIGHTS);
    for (rea_id id = 0; id < (*walker)->nodes.count; id++) {
        const rea__node *node = &(*walker)->nodes.items[id];
        if (!(node->marks & REA__REACHED)) continue;
        rea_use use = {node->insn.address, rea__reference_of(*walker, id), (rea_id)index};
        if (!use.target && node->insn.shape.traits & REA__DIRECT)
            use.target = (uint64_t)node->insn.immediate;
        if (use.target && use.target - search->address < search->size)
            REA__PUSH(&worker->scratch, search->found[worker->worker], use);
    }
}

static void rea__search_uses(rea__job *job, void *context) {
    rea__use_search *search = (rea__use_search *)context;
    if (!search->program->flow)
        rea__fail(job, REA_ERROR_ARGUMENT, "the program has not been analysed");
    rea__parallel(job, "uses", search->program->flow->function_count, 64, rea__search_function,
                  search);
    rea__use_list all = {NULL, 0, 0};
    for (size_t i = 0; i < REA__MAX_THREADS; i++)
        for (size_t j = 0; j < search->found[i].count; j++)
            REA__PUSH(&job->keep, all, search->found[i].items[j]);
    rea__sort(&job->scratch, all.items, all.count, sizeof(rea_use));

    /* Code that functions share counts for the first of them. */
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (!kept || all.items[kept - 1].site != all.items[i].site)
            all.items[kept++] = all.items[i];
        all.items[kept - 1].function =
            REA__MIN(all.items[kept - 1].function, all.items[i].function);
    }
    search->result = REA__NEW(&job->keep, rea__owned_uses, 1);
    search->result->uses.items = all.items;
    search->result->uses.count = kept;
}

rea_uses *rea_uses_of(const rea_program *program, rea_id module, uint64_t address, uint64_t size,
                      rea_error *error) {
    rea__use_search search;
    REA__ZERO(search);
    search.program = program;
    search.module = module;
    search.address = address;
    search.size = size;
    if (!rea__run(&program->options, &search.store, rea__search_uses, &search, error)) return NULL;
    search.result->store = search.store;
    return &search.result->uses;
}

void rea_uses_free(rea_uses *uses) {
    if (uses) rea__store_free(&((rea__owned_uses *)(void *)uses)->store);
}
