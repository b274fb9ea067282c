/* The constant arguments of a function's calls, in the public form. */
#include "api/inspect.h"
#include "inspect/constants.h"

typedef struct rea__call_arguments {
    uint64_t site;
    uint32_t first[REA_MOST_ARGUMENTS + 1]; /* of each argument's constants, and then the end */
} rea__call_arguments;

struct rea_arguments {
    rea__store store;
    REA__ARRAY(rea__call_arguments) calls;
    REA__ARRAY(rea_constant) constants;
};

typedef struct rea__arguments_request {
    const rea_program *program;
    const rea_function *function;
    rea_arguments *result;
} rea__arguments_request;

static void rea__append_constants(rea__job *job, rea_arguments *result, rea__constant_set set) {
    for (size_t i = 0; i < set.count; i++)
        if (set.members[i].kind >= REA__PARAMETER) return;
    for (size_t i = 0; i < set.count; i++) {
        rea_constant constant = {set.members[i].value, set.members[i].kind == REA__OWN_ADDRESS};
        if (!i || set.members[i - 1].value != constant.value)
            REA__PUSH(&job->keep, result->constants, constant);
    }
}

static void rea__arguments_task(rea__job *job, void *context) {
    rea__arguments_request *request = (rea__arguments_request *)context;
    const rea_program *program = request->program;
    rea__check_has_code(job, program, request->function);
    rea_arguments *result = request->result = REA__NEW(&job->keep, rea_arguments, 1);
    rea__constants *constants = rea__propagate_constants(
        job, rea__builder_new(job, program->discovery->facts), program, request->function->id);
    const rea__cfg *cfg = rea__cfg_of_constants(constants);
    for (rea_id i = 0; i < cfg->insn_count; i++) {
        const rea__cfg_insn *at = &cfg->insns[i];
        if (at->insn.shape.op != REA__OP_CALL && !at->leaves) continue;
        rea__constant_set sets[REA_MOST_ARGUMENTS];
        rea__constant_arguments(constants, i, sets, REA_MOST_ARGUMENTS);
        rea__call_arguments call = {at->insn.address, {(uint32_t)result->constants.count}};
        for (unsigned n = 0; n < REA_MOST_ARGUMENTS; n++) {
            rea__append_constants(job, result, sets[n]);
            call.first[n + 1] = (uint32_t)result->constants.count;
        }
        REA__PUSH(&job->keep, result->calls, call);
    }
}

rea_arguments *rea_function_arguments(const rea_program *program, const rea_function *function,
                                      rea_error *error) {
    rea__arguments_request request = {program, function, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(&program->options, &store, rea__arguments_task, &request, error)) return NULL;
    request.result->store = store;
    return request.result;
}

void rea_arguments_free(rea_arguments *arguments) {
    if (arguments) rea__store_free(&arguments->store);
}

const rea_constant *rea_argument(const rea_arguments *arguments, uint64_t site, unsigned index,
                                 size_t *count) {
    const rea__call_arguments *calls = arguments->calls.items;
    size_t rank = rea__rank(calls, arguments->calls.count, sizeof *calls, site);
    const uint32_t *first = rank && calls[rank - 1].site == site && index < REA_MOST_ARGUMENTS
                                ? calls[rank - 1].first + index
                                : NULL;
    *count = first ? first[1] - first[0] : 0;
    return *count ? arguments->constants.items + first[0] : NULL;
}
