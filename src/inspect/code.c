/* The instructions and blocks of one function, for users: its CFG in the public form. */
#include "inspect/inspect.h"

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

static rea_block rea__block_of(rea__arena *arena, const rea__cfg *cfg, const rea__cfg_block *at) {
    rea_block block;
    REA__ZERO(block);
    rea_id *successors = REA__NEW_RAW(arena, rea_id, at->successor_count);
    for (uint32_t i = 0; i < at->successor_count; i++) successors[i] = at->successors[i].to;
    block.address = cfg->insns[at->first].insn.address;
    block.first = at->first;
    block.count = at->end - at->first;
    block.successors = successors;
    block.successor_count = at->successor_count;
    return block;
}

static bool rea__ends_in_table(const rea__cfg_block *block) {
    return block->successor_count && block->successors->kind == REA__EDGE_TABLE;
}

rea_code rea__code_of(rea__job *job, rea__arena *arena, const rea_program *program,
                      const rea_function *function) {
    rea__check_has_code(job, program, function);
    const rea__summary *summary = &program->discovery->functions[function->id];
    rea__builder *builder = rea__builder_new(job, program->discovery->facts);
    const rea__cfg *cfg = rea__cfg_with_references(builder, program, function->id);
    bool has_tables = false;
    for (rea_id i = 0; i < cfg->block_count; i++) has_tables |= rea__ends_in_table(&cfg->blocks[i]);
    if (has_tables && !cfg->states)
        cfg = rea__build_cfg(builder, summary->module, summary->address, REA__WITH_VALUES);
    rea_instruction *instructions = REA__NEW_RAW(arena, rea_instruction, cfg->insn_count);
    rea_block *blocks = REA__NEW_RAW(arena, rea_block, cfg->block_count);
    rea__cases cases = {NULL, 0, 0};
    for (rea_id i = 0; i < cfg->insn_count; i++)
        instructions[i] = rea__instruction_of(cfg, &cfg->insns[i]);
    for (rea_id i = 0; i < cfg->block_count; i++) {
        blocks[i] = rea__block_of(arena, cfg, &cfg->blocks[i]);
        if (rea__ends_in_table(&cfg->blocks[i])) rea__find_cases(arena, cfg, i, &cases);
    }
    rea_code code = {instructions,     cfg->insn_count, blocks,
                     cfg->block_count, cases.items,     cases.count};
    return code;
}

static void rea__build_code(rea__job *job, void *context) {
    rea__code_request *request = (rea__code_request *)context;
    request->result = REA__NEW(&job->keep, rea__owned_code, 1);
    request->result->code = rea__code_of(job, &job->keep, request->program, request->function);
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
