/* The instructions and blocks of one function, for users: its CFG in the public form. */
#include "discover/discover.h"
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

static rea_instruction rea__instruction_of(const rea__cfg *cfg, const rea__cfg_insn *at) {
    rea_instruction instruction;
    REA__ZERO(instruction);
    /* The CFG may give what a thunk stands for, and users want what the bytes do. */
    rea__insn insn = at->insn;
    rea__reader code = rea__reader_at(cfg->image, insn.address);
    if (insn.shape.op >= REA__OP_PUSH)
        rea__decode_afresh(cfg->image->bits, code.bytes, code.size, insn.address, &insn);
    instruction.address = insn.address;
    if (insn.shape.traits & REA__DIRECT) instruction.target = (uint64_t)insn.immediate;
    instruction.reference = at->reference;
    instruction.height = at->height;
    instruction.height_kind = at->certainty & REA__LOST      ? REA_FRAME_UNKNOWN
                              : at->certainty & REA__DYNAMIC ? REA_FRAME_DYNAMIC
                                                             : REA_FRAME_STATIC;
    instruction.effect = rea__effect_of(&insn, cfg->image->bits);
    return instruction;
}

static rea_block rea__block_of(rea__job *job, const rea__cfg *cfg, const rea__cfg_block *at) {
    rea_block block;
    REA__ZERO(block);
    rea_id *successors = REA__NEW_RAW(&job->keep, rea_id, at->successor_count);
    for (uint32_t i = 0; i < at->successor_count; i++) successors[i] = at->successors[i].to;
    block.address = cfg->insns[at->first].insn.address;
    block.first = at->first;
    block.count = at->end - at->first;
    block.successors = successors;
    block.successor_count = at->successor_count;
    return block;
}

static void rea__build_code(rea__job *job, void *context) {
    rea__code_request *request = (rea__code_request *)context;
    const rea__flow *flow = request->program->flow;
    if (!flow || !request->function || request->function->id >= flow->function_count)
        rea__fail(job, REA_ERROR_ARGUMENT, "%s has no code in this program",
                  request->function ? request->function->name : "NULL");
    const rea__routine *routine = &flow->functions[request->function->id];
    const rea__cfg *cfg = rea__build_cfg(rea__cfg_builder_new(job, flow->facts), routine->module,
                                         routine->address, REA__WITH_HEIGHTS);
    rea_instruction *instructions = REA__NEW_RAW(&job->keep, rea_instruction, cfg->insn_count);
    rea_block *blocks = REA__NEW_RAW(&job->keep, rea_block, cfg->block_count);
    for (rea_id i = 0; i < cfg->insn_count; i++)
        instructions[i] = rea__instruction_of(cfg, &cfg->insns[i]);
    for (rea_id i = 0; i < cfg->block_count; i++)
        blocks[i] = rea__block_of(job, cfg, &cfg->blocks[i]);
    rea__owned_code *owned = REA__NEW(&job->keep, rea__owned_code, 1);
    owned->code.instructions = instructions;
    owned->code.instruction_count = cfg->insn_count;
    owned->code.blocks = blocks;
    owned->code.block_count = cfg->block_count;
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
