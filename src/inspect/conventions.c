/* On x86-64 the ABI gives the argument registers. On i386 each function chooses among the stack
 * alone, fastcall, thiscall and regparm. The evidence for a register is that the callee reads it
 * before writing it, or that the caller loads it and makes no use of it. */
#include "inspect/conventions.h"

unsigned rea__system_call_bits(const uint8_t *bytes, size_t size, unsigned bits) {
    if (size < 2) return 0;
    if (bytes[0] == 0x0f) return bytes[1] == 0x05 ? bits : bytes[1] == 0x34 ? 32 : 0;
    if (bytes[0] == 0xcd) return bytes[1] == 0x80 ? 32 : 0;
    /* glibc and musl call the vDSO's entry through gs:0x10. */
    return bits == 32 && size >= 7 && !memcmp(bytes, "\x65\xff\x15\x10\0\0\0", 7) ? 32 : 0;
}

unsigned rea__system_call_made_by(const rea__cfg *cfg, const rea__insn *insn) {
    bool is_call = insn->shape.op == REA__OP_CALL;
    if (!(insn->shape.traits & REA__SYSTEM_CALL) && !is_call) return 0;
    rea__reader code = rea__reader_at(cfg->image, insn->address);
    /* Prefixes do not change what these do. */
    size_t skip = is_call ? 0 : insn->shape.length - (size_t)REA__MIN(insn->shape.length, 2);
    return rea__system_call_bits(code.bytes + skip, code.size - skip, cfg->image->bits);
}

static rea__convention rea__convention_using(const rea__cfg *cfg, uint32_t used) {
    static const rea__convention regparm = {3, {REA__RAX, REA__RDX, REA__RCX}},
                                 fastcall = {2, {REA__RCX, REA__RDX}};
    rea__convention convention = {cfg->abi->argument_count, {0}};
    memcpy(convention.registers, cfg->abi->argument_order, sizeof convention.registers);
    if (cfg->abi->word == 8 || cfg->image->is_go) return convention;
    convention = used & REA__BIT(REA__RAX) || !(used & REA__BIT(REA__RCX) || cfg->image->is_windows)
                     ? regparm
                     : fastcall;
    while (convention.count && !(used & REA__BIT(convention.registers[convention.count - 1])))
        convention.count--;
    return convention;
}

/* A push may only make room, and a call may pass a register on or not. The context says whether
 * such doubtful reads count. */
static void rea__transfer_inputs(void *context, const rea__cfg *cfg, const rea__cfg_insn *at,
                                 void *state) {
    bool counts_doubts = *(const bool *)context;
    const rea__shape *shape = &at->insn.shape;
    uint32_t *live = (uint32_t *)state;
    *live &= ~(shape->op != REA__OP_CALL           ? shape->writes
               : at->effects.kind == REA__GIVES_PC ? REA__BIT(at->effects.place)
                                                   : cfg->abi->clobbered);
    bool ignores_value =
        (shape->op == REA__OP_PUSH && shape->from != REA__MEMORY && !counts_doubts) ||
        shape->op == REA__OP_NOP || rea__is_filler(&at->insn) ||
        (shape->to == shape->from && shape->op != REA__OP_TEST && shape->op != REA__OP_ADD) ||
        (shape->op == REA__OP_OR && at->insn.immediate == -1);
    if (!ignores_value) *live |= shape->reads;
    if (rea__system_call_made_by(cfg, &at->insn)) *live |= REA__BIT(REA__RAX);
    bool passes_on = shape->op == REA__OP_CALL ? at->effects.kind != REA__GIVES_PC
                                               : at->leaves && shape->op != REA__OP_RETURN;
    if (counts_doubts && passes_on) *live |= cfg->abi->clobbered;
}

static uint32_t rea__registers_read(const rea__cfg *cfg, bool counts_doubts) {
    if (cfg->abi->word == 8 || cfg->entry == REA_NONE) return 0;
    rea__domain domain = {sizeof(uint32_t), true, rea__transfer_inputs,
                          rea__join_bits,   NULL, &counts_doubts};
    uint32_t live = 0;
    rea__solution solution = rea__solve(cfg, &domain, &live);
    rea_id first = cfg->blocks[cfg->entry].first;
    live = *(const uint32_t *)rea__state_at(&solution, first);
    rea__transfer_inputs(&counts_doubts, cfg, &cfg->insns[first], &live);
    rea__solution_free(&solution);
    return live;
}

rea__convention rea__convention_of(const rea__cfg *cfg) {
    return rea__convention_using(cfg, rea__registers_read(cfg, false));
}

rea__convention rea__convention_at(rea__builder *builder, const rea_program *program,
                                   const rea__cfg *cfg, rea_id call) {
    if (cfg->abi->word == 8) return rea__convention_using(cfg, 0);
    const rea__cfg_insn *at = &cfg->insns[call];
    rea_id callee =
        at->callee ? rea__function_entered_at(program, cfg->module, at->callee) : REA_NONE;
    uint32_t used = 0, touched = at->insn.shape.reads;
    if (callee != REA_NONE && !program->functions[callee].is_import) {
        const rea_function *function = &program->functions[callee];
        const rea__cfg *code =
            rea__build_cfg(builder, function->module, function->address, REA__WITH_HEIGHTS);
        used = rea__registers_read(code, false);
        touched |= ~rea__registers_read(code, true);
        rea__cfg_free(code);
    }
    while (at-- > cfg->insns + cfg->blocks[cfg->insns[call].block].first &&
           at->insn.shape.op != REA__OP_CALL) {
        const rea__shape *shape = &at->insn.shape;
        if (shape->op == REA__OP_MOVE || shape->op == REA__OP_LEA) used |= shape->writes & ~touched;
        touched |= shape->reads | shape->writes;
    }
    return rea__convention_using(cfg, used);
}
