/* The instructions and blocks of one function, for users: a fresh walk, put in address order. */
#include "flow/walker.h"
#include "graph/program.h"

typedef struct rea__owned_code {
    rea_code code;
    rea__store store;
} rea__owned_code;

typedef struct rea__code_request {
    const rea_program *program;
    const rea_function *function;
    rea__owned_code *result;
    rea__store store;
} rea__code_request;

typedef struct rea__placed_node {
    uint64_t address;
    uint64_t node;
} rea__placed_node;

static rea_instruction rea__instruction_of(rea__walker *walker, const rea__node *node) {
    rea_instruction instruction;
    REA__ZERO(instruction);
    /* The node may stand for what a thunk does, and users want what the bytes do. */
    rea__insn insn;
    rea__decode_at(walker, node->insn.address, &insn);
    instruction.address = insn.address;
    if (insn.shape.traits & REA__DIRECT) instruction.target = (uint64_t)insn.immediate;
    instruction.reference = rea__reference_of(walker, (rea_id)(node - walker->nodes.items));
    instruction.height = node->height;
    instruction.height_kind = node->certainty & REA__LOST      ? REA_FRAME_UNKNOWN
                              : node->certainty & REA__DYNAMIC ? REA_FRAME_DYNAMIC
                                                               : REA_FRAME_STATIC;
    instruction.effect = rea__effect_of(&insn, walker->image->bits);
    return instruction;
}

static void rea__build_blocks(rea__job *job, rea__walker *walker, const rea__placed_node *order,
                              rea_code *code) {
    size_t count = code->instruction_count;
    rea_id *block_of = REA__NEW(&job->scratch, rea_id, walker->nodes.count);
    bool *leads = REA__NEW(&job->scratch, bool, walker->nodes.count);
    rea__ids successors = {NULL, 0, 0};
    leads[0] = leads[order[0].node] = true;
    for (size_t i = 0; i < count; i++) {
        rea__successors(walker, (rea_id)order[i].node, &successors);
        rea_id next = i + 1 < count ? (rea_id)order[i + 1].node : REA_NONE;
        unsigned op = walker->nodes.items[order[i].node].insn.shape.op;
        if (successors.count == 1 && successors.items[0] == next &&
            (op < REA__OP_BRANCH || op == REA__OP_CALL))
            continue;
        if (next != REA_NONE) leads[next] = true;
        for (size_t j = 0; j < successors.count; j++) leads[successors.items[j]] = true;
    }
    for (size_t i = 0; i < count; i++) {
        code->block_count += leads[order[i].node];
        block_of[order[i].node] = (rea_id)code->block_count - 1;
    }

    rea_block *blocks = REA__NEW(&job->keep, rea_block, code->block_count);
    for (size_t i = 0; i < count; i++) {
        rea_block *block = &blocks[block_of[order[i].node]];
        if (!block->count++) {
            block->address = order[i].address;
            block->first = i;
        }
        if (i + 1 < count && !leads[order[i + 1].node]) continue;
        rea__successors(walker, (rea_id)order[i].node, &successors);
        for (size_t j = 0; j < successors.count; j++)
            successors.items[j] = block_of[successors.items[j]];
        block->successors = REA__COPY(&job->keep, rea_id, successors.items, successors.count);
        block->successor_count = successors.count;
    }
    code->blocks = blocks;
}

static void rea__build_code(rea__job *job, void *context) {
    rea__code_request *request = (rea__code_request *)context;
    const rea__flow *flow = request->program->flow;
    if (!flow || !request->function || request->function->id >= flow->function_count)
        rea__fail(job, REA_ERROR_ARGUMENT, "%s has no code in this program",
                  request->function ? request->function->name : "NULL");
    const rea__routine *routine = &flow->functions[request->function->id];
    rea__walker *walker = rea__walker_new(job, flow->facts);
    rea__walk(walker, routine->module, routine->address, REA__HEIGHTS);

    rea__placed_node *order = REA__NEW_RAW(&job->scratch, rea__placed_node, walker->nodes.count);
    size_t count = 0;
    for (size_t id = 0; id < walker->nodes.count; id++) {
        rea__placed_node placed = {walker->nodes.items[id].insn.address, id};
        if (walker->nodes.items[id].marks & REA__REACHED) order[count++] = placed;
    }
    rea__sort(&job->scratch, order, count, sizeof *order);

    rea__owned_code *owned = REA__NEW(&job->keep, rea__owned_code, 1);
    rea_instruction *instructions = REA__NEW_RAW(&job->keep, rea_instruction, count);
    for (size_t i = 0; i < count; i++)
        instructions[i] = rea__instruction_of(walker, &walker->nodes.items[order[i].node]);
    owned->code.instructions = instructions;
    owned->code.instruction_count = count;
    if (count) rea__build_blocks(job, walker, order, &owned->code);
    request->result = owned;
}

rea_code *rea_function_code(const rea_program *program, const rea_function *function,
                            rea_error *error) {
    rea__code_request request;
    REA__ZERO(request);
    request.program = program;
    request.function = function;
    if (!rea__run(&program->options, &request.store, rea__build_code, &request, error)) return NULL;
    request.result->store = request.store;
    return &request.result->code;
}

void rea_code_free(rea_code *code) {
    if (code) rea__store_free(&((rea__owned_code *)(void *)code)->store);
}

const rea_instruction *rea_code_at(const rea_code *code, uint64_t address) {
    size_t rank =
        rea__rank(code->instructions, code->instruction_count, sizeof(rea_instruction), address);
    const rea_instruction *instruction = rank ? &code->instructions[rank - 1] : NULL;
    return instruction && address - instruction->address < instruction->effect.length ? instruction
                                                                                      : NULL;
}
