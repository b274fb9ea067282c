/* The uses of a range of addresses: the CFG of each function, and a scan of the data. Once the
 * questions have cost as much as one such search of the whole program, its result is kept. */
#include "api/uses.h"
#include "base/parallel.h"
#include "cfg/cfg.h"
#include "graph/graph.h"
#include "x86/decode.h"

typedef struct rea__owned_uses {
    rea_uses uses;
    rea__store store;
} rea__owned_uses;

/* A use that sorts by what it names. */
typedef struct rea__kept_use {
    uint64_t target, address;
    rea_id function;
} rea__kept_use;

/* For one module: the uses of the addresses from `low` to `high`, by target. */
typedef struct rea__use_index {
    uint64_t low, high;
    REA__ARRAY(rea__kept_use) uses;
    rea__arena *arena; /* of the uses of a run */
} rea__use_index;

typedef struct rea__use_search {
    const rea_program *program;
    rea_id module;
    size_t first, count;     /* of the module's functions */
    rea__builder **builders; /* by thread */
    rea__use_index *runs;    /* of functions, so that the order never depends on the threads */
} rea__use_search;

#define REA__USERS_IN_A_RUN 64

static void rea__note_use(rea__arena *arena, rea__use_index *found, rea__kept_use use) {
    if (use.target && use.target >= found->low && use.target <= found->high)
        REA__PUSH(arena, found->uses, use);
}

/* The CFG shows a call to a thunk as what the thunk does, and users want what the bytes name. */
static uint64_t rea__address_named(const rea__image *image, const rea__cfg_insn *shown) {
    enum { CALL = 0xe8 };
    rea__insn insn = shown->insn;
    if (!(insn.shape.traits & REA__DIRECT) &&
        (insn.shape.op >= REA__OP_BRANCH || insn.shape.length == 5)) {
        rea__reader code = rea__reader_at(image, insn.address);
        if (code.size && (insn.shape.op >= REA__OP_BRANCH || *code.bytes == CALL))
            rea__decode_afresh(image->bits, code.bytes, code.size, insn.address, &insn);
    }
    return insn.shape.traits & REA__DIRECT ? (uint64_t)insn.immediate : shown->reference;
}

const rea__cfg *rea__cfg_with_references(rea__builder *builder, const rea_program *program,
                                         rea_id function) {
    const rea__summary *summary = &program->discovery->functions[function];
    const rea__image *image = program->images.items[summary->module];
    /* Position-independent i386 code counts from a register. */
    return rea__build_cfg(builder, summary->module, summary->address,
                          image->bits == 32 && image->got ? REA__WITH_VALUES : REA__WITH_HEIGHTS);
}

static void rea__find_uses_in_run(rea__job *worker, void *context, size_t run) {
    const rea__use_search *search = (const rea__use_search *)context;
    const rea__discovery *discovery = search->program->discovery;
    rea__builder **builder = &search->builders[worker->worker];
    if (!*builder) *builder = rea__builder_new(worker, discovery->facts);
    search->runs[run].arena = &worker->scratch;
    size_t first = search->first + run * REA__USERS_IN_A_RUN;
    size_t end = REA__MIN(first + REA__USERS_IN_A_RUN, search->first + search->count);
    for (size_t f = first; f < end; f++) {
        const rea__cfg *cfg = rea__cfg_with_references(*builder, search->program, (rea_id)f);
        for (const rea__cfg_insn *insn = cfg->insns; insn < cfg->insns + cfg->insn_count; insn++) {
            rea__kept_use use = {rea__address_named(cfg->image, insn), insn->insn.address,
                                 (rea_id)f};
            rea__note_use(&worker->scratch, &search->runs[run], use);
        }
        rea__cfg_free(cfg);
    }
}

static void rea__find_uses_in_data(rea__arena *arena, const rea__image *image,
                                   rea__use_index *found) {
    unsigned word = image->pointer_size;
    for (size_t i = 0; word && i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (segment->is_code || segment->is_metadata) continue;
        for (size_t at = (size_t)((0 - segment->start) % word); at + word <= segment->size;
             at += word) {
            rea__kept_use use = {rea__load(segment->bytes + at, word), segment->start + at,
                                 REA_NONE};
            rea__note_use(arena, found, use);
        }
    }
}

/* How many functions the modules before this one have. */
static size_t rea__functions_before(const rea__discovery *discovery, rea_id module) {
    size_t low = 0;
    for (size_t high = discovery->function_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (discovery->functions[middle].module < module)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void rea__aim_use_search(rea__use_search *search, rea_id module) {
    search->module = module;
    search->first = rea__functions_before(search->program->discovery, module);
    search->count = rea__functions_before(search->program->discovery, module + 1) - search->first;
}

/* Fills in the uses of the range that `found` has, in `arena` and not yet sorted. */
static void rea__search_for_uses(rea__job *job, rea__arena *arena, rea__use_search *search,
                                 rea__use_index *found) {
    size_t runs = (search->count + REA__USERS_IN_A_RUN - 1) / REA__USERS_IN_A_RUN, count = 0;
    if (!search->builders)
        search->builders = REA__NEW(&job->scratch, rea__builder *, rea__thread_count(job));
    search->runs = REA__NEW_RAW(&job->scratch, rea__use_index, runs);
    for (size_t run = 0; run < runs; run++) search->runs[run] = *found;
    rea__parallel(job, "uses", runs, 1, rea__find_uses_in_run, search);
    for (size_t run = 0; run < runs; run++) count += search->runs[run].uses.count;
    REA__RESERVE(arena, found->uses, count);
    for (rea__use_index *run = search->runs; run < search->runs + runs; run++) {
        for (size_t i = 0; i < run->uses.count; i++)
            REA__PUSH(arena, found->uses, run->uses.items[i]);
        REA__RELEASE(run->arena, run->uses);
    }
    rea__find_uses_in_data(arena, search->program->images.items[search->module], found);
}

/* Most words of data are no addresses, so it keeps only the uses of a module's own. */
void rea__build_uses(rea__job *job, const rea_graph *graph) {
    const rea__images *images = &graph->program->images;
    rea__use_index *indices = REA__NEW(&job->keep, rea__use_index, images->count);
    rea__use_search search = {graph->program, 0, 0, 0, NULL, NULL};
    for (rea_id m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        rea__use_index *index = &indices[m];
        if (!image->segments.count) continue;
        index->low = REA__MIN(image->segments.items[0].start, image->import_address);
        index->high = REA__MAX(REA__END(image->segments)[-1].end,
                               rea__import_address(image, image->imports.count));
        rea__aim_use_search(&search, m);
        rea__search_for_uses(job, &job->keep, &search, index);
        rea__sort(&job->scratch, index->uses.items, index->uses.count, sizeof(rea__kept_use));
    }
    graph->parts->uses = indices;
}

/* The uses from `low` to `high`, in any order. */
static rea__use_index rea__uses_between(rea__job *job, const rea_program *program, rea_id module,
                                        uint64_t low, uint64_t high) {
    rea__use_index found = {low, high, {NULL, 0, 0}, NULL};
    rea__use_search search = {program, 0, 0, 0, NULL, NULL};
    rea__aim_use_search(&search, module);
    const rea_graph *graph = program->graph;
    rea__lock(rea__graph_lock(graph));
    bool wants_index = (graph->parts->searched_for_uses += search.count + 1) >
                       program->discovery->function_count + 1;
    rea__unlock(rea__graph_lock(graph));
    const rea__use_index *index =
        wants_index ? &rea__require(job, graph, REA__PART_USES)->uses[module] : NULL;
    if (!index || low < index->low || high > index->high) {
        rea__search_for_uses(job, &job->scratch, &search, &found);
        return found;
    }
    rea__kept_use *uses = index->uses.items;
    size_t first = rea__rank_below(uses, index->uses.count, sizeof *uses, low);
    found.uses.count = rea__rank(uses, index->uses.count, sizeof *uses, high) - first;
    if (found.uses.count) found.uses.items = uses + first;
    return found;
}

typedef struct rea__use_request {
    const rea_program *program;
    rea_id module;
    uint64_t address, size;
    rea__owned_uses *result;
} rea__use_request;

static void rea__find_uses_task(rea__job *job, void *context) {
    rea__use_request *request = (rea__use_request *)context;
    const rea_program *program = request->program;
    rea__check_analysed(job, program);
    if (request->module >= program->images.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "there is no module %u", (unsigned)request->module);
    request->result = REA__NEW(&job->keep, rea__owned_uses, 1);
    if (!request->size) return;
    rea__use_index found =
        rea__uses_between(job, program, request->module, request->address,
                          rea__add_saturating(request->address, request->size - 1));

    /* Functions that share an instruction come in the order of their ids. */
    size_t count = found.uses.count;
    if (count > UINT32_MAX) rea__fail(job, REA_ERROR_LIMIT, "there are more than 2^32 uses");
    uint64_t *order = REA__NEW_RAW(&job->scratch, uint64_t, count);
    for (size_t i = 0; i < count; i++) order[i] = (uint64_t)found.uses.items[i].function << 32 | i;
    rea__sort(&job->scratch, order, count, sizeof *order);
    rea_use *uses = REA__NEW_RAW(&job->keep, rea_use, count);
    for (size_t i = 0; i < count; i++) {
        const rea__kept_use *kept = &found.uses.items[(uint32_t)order[i]];
        rea_use use = {kept->address, kept->target, kept->function};
        uses[i] = use;
    }
    rea__sort(&job->scratch, uses, count, sizeof *uses);
    request->result->uses.items = uses;
    request->result->uses.count = count;
}

rea_uses *rea_find_uses(const rea_program *program, rea_id module, uint64_t address, uint64_t size,
                        rea_error *error) {
    rea__use_request request = {program, module, address, size, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(&program->options, &store, rea__find_uses_task, &request, error)) return NULL;
    request.result->store = store;
    return &request.result->uses;
}

void rea_uses_free(rea_uses *uses) {
    if (uses) rea__store_free(&((rea__owned_uses *)(void *)uses)->store);
}
