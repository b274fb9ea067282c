/* Linux's system calls and their numbers. A search of the bytes picks the functions that may make
 * one. A function whose number is one of its arguments is a wrapper, and a worklist goes on to its
 * callers. */
#include "base/parallel.h"
#include "inspect/constants.h"
#include "inspect/conventions.h"
#include "inspect/inspect.h"

typedef struct rea__wrapper {
    rea_id function;
    unsigned argument, bits;
} rea__wrapper;

typedef struct rea__found_call {
    uint64_t order;
    rea_system_call call;
} rea__found_call;

typedef struct rea__system_call_search {
    rea__job *job;
    rea__arena *arena;
    const rea_program *program;
    const bool *is_wanted;    /* by function; or NULL for all */
    bool *has_instruction;    /* by function */
    bool is_second_byte[256]; /* of such an instruction */
    rea__builder *builder, *builders[REA__MAX_THREADS];
    REA__ARRAY(rea__wrapper) wrappers;
    rea__map is_wrapper;
    REA__ARRAY(rea__found_call) found;
} rea__system_call_search;

static bool rea__may_make_system_call(const rea__system_call_search *search,
                                      const rea__image *image, const rea__summary *summary) {
    const bool *is_second_byte = search->is_second_byte;
    for (uint32_t r = 0; r < summary->range_count; r++) {
        rea__reader code = rea__reader_at(image, summary->ranges[r].start);
        size_t size =
            (size_t)REA__MIN(code.size, summary->ranges[r].end - summary->ranges[r].start);
        for (size_t at = 1; at < size; at++)
            if (is_second_byte[code.bytes[at]] &&
                rea__system_call_bits(code.bytes + at - 1, size - at + 1, image->bits))
                return true;
    }
    return false;
}

/* Those bytes are mostly parts of other instructions, which a CFG with heights alone tells. */
static void rea__seek_instruction(rea__job *worker, void *context, size_t f) {
    rea__system_call_search *search = (rea__system_call_search *)context;
    const rea__summary *summary = &search->program->discovery->functions[f];
    const rea__image *image = search->program->images.items[summary->module];
    if (image->is_windows || (search->is_wanted && !search->is_wanted[f]) ||
        !rea__may_make_system_call(search, image, summary))
        return;
    rea__builder **builder = &search->builders[worker->worker];
    if (!*builder) *builder = rea__builder_new(worker, search->program->discovery->facts);
    const rea__cfg *cfg =
        rea__build_cfg(*builder, summary->module, summary->address, REA__WITH_HEIGHTS);
    for (rea_id i = 0; i < cfg->insn_count; i++)
        search->has_instruction[f] |= rea__system_call_made_by(cfg, &cfg->insns[i].insn) != 0;
    rea__cfg_free(cfg);
}

static void rea__add_wrapper(rea__system_call_search *search, rea__wrapper wrapper) {
    uint32_t *known =
        rea__map_place(&search->job->scratch, &search->is_wrapper,
                       (uint64_t)wrapper.function << 16 | wrapper.argument << 8 | wrapper.bits);
    if (*known == REA_NONE) REA__PUSH(&search->job->scratch, search->wrappers, wrapper);
    *known = 0;
}

static void rea__add_system_calls(rea__system_call_search *search, rea_id function, uint64_t site,
                                  rea__constant_set numbers, unsigned bits) {
    for (size_t i = 0; i < REA__MAX(numbers.count, 1); i++) {
        const rea__possibility *number = numbers.count ? &numbers.members[i] : NULL;
        rea__found_call found = {site, {site, -1, NULL, function, false}};
        if (number && number->kind == REA__PARAMETER) {
            rea__wrapper wrapper = {function, (unsigned)number->value, bits};
            rea__add_wrapper(search, wrapper);
            found.call.is_forwarded = true;
        } else if (number && number->kind < REA__PARAMETER) {
            found.call.number = (uint32_t)number->value;
            found.call.name = rea__system_call_name(search->arena, bits, (uint32_t)number->value);
        }
        REA__PUSH(&search->job->scratch, search->found, found);
    }
}

static void rea__search_instructions(rea__system_call_search *search, rea_id function) {
    rea__constants *constants =
        rea__propagate_constants(search->job, search->builder, search->program, function);
    const rea__cfg *cfg = rea__cfg_of_constants(constants);
    for (rea_id i = 0; i < cfg->insn_count; i++) {
        const rea__insn *insn = &cfg->insns[i].insn;
        unsigned bits = rea__system_call_made_by(cfg, insn);
        if (bits)
            rea__add_system_calls(search, function, insn->address,
                                  rea__constants_in(constants, i, REA__RAX), bits);
    }
    rea__constants_free(constants);
}

static void rea__search_callers(rea__system_call_search *search, rea__wrapper wrapper) {
    const rea_graph *graph = search->program->graph;
    const rea__parts *parts =
        rea__require(search->job, graph, REA__PART_CALLER_IDS | REA__PART_REFERENCES);
    rea__constant_set unknown = {NULL, 0}, arguments[REA_MOST_ARGUMENTS];
    REA__EACH (i, parts->caller_ids, wrapper.function) {
        rea_id caller = parts->caller_ids.items[i];
        if (caller >= graph->summary_count || (search->is_wanted && !search->is_wanted[caller]) ||
            (i > parts->caller_ids.first[wrapper.function] &&
             parts->caller_ids.items[i - 1] == caller))
            continue;
        rea__constants *constants =
            rea__propagate_constants(search->job, search->builder, search->program, caller);
        REA__EACH_CALL (reader, graph, caller) {
            if (reader.call.to != wrapper.function) continue;
            const rea__cfg *cfg = rea__cfg_of_constants(constants);
            rea_id call = rea__cfg_insn_at(cfg, reader.call.site);
            /* Code that runs on into the wrapper may set the argument with its last instruction. */
            bool is_call = call != REA_NONE && cfg->insns[call].insn.shape.op >= REA__OP_BRANCH;
            if (is_call) rea__constant_arguments(constants, call, arguments, wrapper.argument + 1);
            rea__add_system_calls(search, caller, reader.call.site,
                                  is_call ? arguments[wrapper.argument] : unknown, wrapper.bits);
        }
        rea__constants_free(constants);
    }
    /* Through a pointer it may be given any number. */
    REA__EACH (i, parts->references, wrapper.function) {
        const rea_reference *taken = &parts->references.items[i];
        if (taken->from != REA_NONE)
            rea__add_system_calls(search, taken->from, taken->address, unknown, wrapper.bits);
        else if (!rea__is_in_got(rea__image_of(graph, taken->module), taken->address))
            rea__add_system_calls(search, wrapper.function,
                                  graph->functions.items[wrapper.function].address, unknown,
                                  wrapper.bits);
    }
}

rea_system_calls rea__find_system_calls(rea__job *job, rea__arena *arena,
                                        const rea_program *program, const bool *is_wanted) {
    rea__system_call_search search;
    REA__ZERO(search);
    search.job = job;
    search.arena = arena;
    search.program = program;
    search.builder = rea__builder_new(job, program->discovery->facts);
    search.is_wanted = is_wanted;
    search.has_instruction = REA__NEW(&job->scratch, bool, program->function_count);
    search.is_second_byte[0x05] = search.is_second_byte[0x34] = search.is_second_byte[0x80] = true;
    for (size_t m = 0; m < program->images.count; m++)
        search.is_second_byte[0xff] |= program->images.items[m]->bits == 32;
    rea__parallel(job, "system calls", program->discovery->function_count, 1024,
                  rea__seek_instruction, &search);
    for (rea_id f = 0; f < program->function_count; f++) {
        const rea_function *function = &program->functions[f];
        if (function->is_import && (!is_wanted || is_wanted[f]) &&
            !strcmp(function->name, "syscall")) {
            rea__wrapper wrapper = {f, 0, 8 * (unsigned)function->frame.size};
            rea__add_wrapper(&search, wrapper);
        } else if (search.has_instruction[f]) {
            rea__search_instructions(&search, f);
        }
    }
    for (size_t i = 0; i < search.wrappers.count; i++)
        rea__search_callers(&search, search.wrappers.items[i]);

    rea__found_call *found = search.found.items;
    size_t count = search.found.count;
    rea__sort(&job->scratch, found, count, sizeof *found);
    for (size_t i = 0; i < count; i++) found[i].order = found[i].call.function;
    rea__sort(&job->scratch, found, count, sizeof *found);
    rea_system_call *calls = REA__NEW_RAW(arena, rea_system_call, count);
    for (size_t i = 0; i < count; i++) calls[i] = found[i].call;
    rea_system_calls result = {calls, count};
    return result;
}

typedef struct rea__owned_system_calls {
    rea_system_calls calls;
    rea__store store;
} rea__owned_system_calls;

typedef struct rea__system_calls_request {
    const rea_program *program;
    rea__owned_system_calls *result;
} rea__system_calls_request;

static void rea__system_calls_task(rea__job *job, void *context) {
    rea__system_calls_request *request = (rea__system_calls_request *)context;
    rea__check_analysed(job, request->program);
    request->result = REA__NEW(&job->keep, rea__owned_system_calls, 1);
    request->result->calls = rea__find_system_calls(job, &job->keep, request->program, NULL);
}

rea_system_calls *rea_find_system_calls(const rea_program *program, rea_error *error) {
    rea__system_calls_request request = {program, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(&program->options, &store, rea__system_calls_task, &request, error)) return NULL;
    request.result->store = store;
    return &request.result->calls;
}

void rea_system_calls_free(rea_system_calls *calls) {
    if (calls) rea__store_free(&((rea__owned_system_calls *)(void *)calls)->store);
}
