/* Executing the instruction under a breakpoint in the thread's place. That takes one stop where a
 * step takes two, and the breakpoint stays in for the other threads. It covers what breakpoints
 * usually sit on. Anything else, and anything that would fault, is left to the processor. */
#include "trace/tracer.h"

#ifdef REA__CAN_TRACE

typedef struct rea__execution {
    const rea__tracer *tracer;
    int tid;
    rea__registers registers;
    rea__insn insn;
    unsigned word;
    bool has_failed;
} rea__execution;

static uint64_t rea__cut_to(uint64_t value, unsigned width) {
    return width == 8 ? value : (uint32_t)value;
}

static uint64_t rea__live_address(rea__execution *run) {
    const rea__shape *shape = &run->insn.shape;
    uint64_t address = (uint64_t)run->insn.displacement;
    run->has_failed |= shape->base == REA__UNTRACKED || shape->index == REA__UNTRACKED;
    if (shape->base < REA__GENERAL_COUNT)
        address += *rea__register_in(&run->registers, shape->base);
    if (shape->index < REA__GENERAL_COUNT)
        address += *rea__register_in(&run->registers, shape->index) * shape->scale;
    return rea__cut_to(address, run->word);
}

static uint64_t rea__live_load(rea__execution *run, uint64_t address, unsigned width) {
    uint64_t value = 0;
    run->has_failed = run->has_failed || !rea__access_as(run->tid, false, address, &value, width);
    return value;
}

static uint64_t rea__live_operand(rea__execution *run, unsigned place, unsigned width) {
    if (place < REA__GENERAL_COUNT)
        return rea__cut_to(*rea__register_in(&run->registers, place), width);
    if (place == REA__IMMEDIATE) return rea__cut_to((uint64_t)run->insn.immediate, width);
    run->has_failed |= place != REA__MEMORY;
    return rea__live_load(run, rea__live_address(run), width);
}

static void rea__live_result(rea__execution *run, uint64_t value) {
    const rea__shape *shape = &run->insn.shape;
    run->has_failed |= shape->to >= REA__GENERAL_COUNT;
    if (!run->has_failed)
        *rea__register_in(&run->registers, shape->to) = rea__cut_to(value, shape->width);
}

/* The only store, and always the last thing that can fail. */
static void rea__live_push(rea__execution *run, uint64_t value) {
    uint64_t top = run->registers.rsp = rea__cut_to(run->registers.rsp - run->word, run->word);
    run->has_failed = run->has_failed || top % run->word ||
                      !rea__access_as(run->tid, true, top, &value, run->word);
}

static uint64_t rea__live_pop(rea__execution *run) {
    uint64_t value = rea__live_load(run, run->registers.rsp, run->word);
    run->registers.rsp = rea__cut_to(run->registers.rsp + run->word, run->word);
    return value;
}

static void rea__live_arithmetic(rea__execution *run) {
    enum { CARRY = 1, PARITY = 4, HALF_CARRY = 16, ZERO = 64, SIGN = 128, OVERFLOWED = 2048 };
    const rea__shape *shape = &run->insn.shape;
    uint64_t a = rea__live_operand(run, shape->to, shape->width);
    uint64_t b = rea__live_operand(run, shape->from, shape->width);
    uint64_t sign = (uint64_t)1 << (8 * shape->width - 1), result = a & b, flags = 0;
    if (shape->op != REA__OP_AND && shape->op != REA__OP_TEST) {
        bool adds = shape->op == REA__OP_ADD;
        result = rea__cut_to(adds ? a + b : a - b, shape->width);
        if (adds ? result < a : a < b) flags |= CARRY;
        if ((adds ? ~(a ^ b) : a ^ b) & (a ^ result) & sign) flags |= OVERFLOWED;
        flags |= (a ^ b ^ result) & HALF_CARRY;
    }
    if (!result) flags |= ZERO;
    if (result & sign) flags |= SIGN;
    if (!__builtin_parity((unsigned)result & 0xff)) flags |= PARITY;
    run->registers.flags &= ~(uint64_t)(CARRY | PARITY | HALF_CARRY | ZERO | SIGN | OVERFLOWED);
    run->registers.flags |= flags;
    if (shape->op != REA__OP_COMPARE && shape->op != REA__OP_TEST) rea__live_result(run, result);
}

static void rea__live_transfer(rea__execution *run) {
    const rea__shape *shape = &run->insn.shape;
    uint64_t target;
    run->has_failed |= run->tracer->has_shadow_stack;
    if (shape->op == REA__OP_RETURN) {
        target = rea__live_pop(run);
        run->registers.rsp += rea__return_pops(&run->insn);
    } else {
        run->has_failed |= !(shape->traits & REA__DIRECT) && shape->from_width != run->word;
        target = rea__live_operand(run, shape->from, run->word);
    }
    /* The processor faults before it goes to an address that cannot exist. */
    run->has_failed |= target >> 47 != 0;
    if (shape->op == REA__OP_CALL) rea__live_push(run, run->registers.rip);
    run->registers.rip = target;
}

static void rea__live_instruction(rea__execution *run, uint8_t opcode) {
    enum { PUSHF = 0x9c, FAR_CALL = 0x9a, RESUME_FLAG = 0x10000 };
    const rea__shape *shape = &run->insn.shape;
    bool is_whole = shape->width == 4 || shape->width == 8;
    switch (shape->op) {
    case REA__OP_NOP: return;
    case REA__OP_MOVE:
        /* Not `xor eax, eax`, which also sets the flags. */
        if (!is_whole || shape->from_width != shape->width || shape->writes & REA__FLAGS) break;
        rea__live_result(run, rea__live_operand(run, shape->from, shape->width));
        return;
    case REA__OP_LEA:
        if (!is_whole) break;
        rea__live_result(run, rea__live_address(run));
        return;
    case REA__OP_ADD:
    case REA__OP_SUB:
    case REA__OP_AND:
    case REA__OP_COMPARE:
    case REA__OP_TEST:
        if (!is_whole || shape->constant) break;
        rea__live_arithmetic(run);
        return;
    case REA__OP_PUSH:
        /* A step would show the program the trap flag. */
        rea__live_push(run, opcode == PUSHF ? run->registers.flags & ~(uint64_t)RESUME_FLAG
                                            : rea__live_operand(run, shape->from, run->word));
        return;
    case REA__OP_POP: rea__live_result(run, rea__live_pop(run)); return;
    case REA__OP_LEAVE:
        run->registers.rsp = run->registers.rbp;
        run->registers.rbp = rea__live_pop(run);
        return;
    case REA__OP_JUMP:
    case REA__OP_CALL:
    case REA__OP_RETURN:
        if (opcode == FAR_CALL) break;
        rea__live_transfer(run);
        return;
    default: break;
    }
    run->has_failed = true;
}

bool rea__execute(rea__tracer *tracer, rea__tracee *thread, const rea__breakpoint *breakpoint) {
    static const uint8_t end_branch[] = {0xf3, 0x0f, 0x1e};
    /* Relocations may have changed the operands, so the bytes come from memory. */
    uint8_t bytes[16] = {0};
    size_t size = rea__read_at(tracer->space.memory, breakpoint->address, bytes, sizeof bytes - 1);
    bytes[0] = breakpoint->original;
    rea__execution run;
    run.tracer = tracer;
    run.tid = thread->tid;
    run.registers = thread->registers;
    run.word = tracer->bits / 8;
    run.has_failed = false;
    rea__decode_afresh(tracer->bits, bytes, REA__MAX(size, 1), breakpoint->address, &run.insn);
    run.registers.rip = rea__insn_end(&run.insn);

    /* No prefix is allowed that changes a width, locks, or picks a segment. */
    const uint8_t *opcode = bytes;
    while (*opcode == 0x3e || *opcode == 0xf2 || *opcode == 0xf3) opcode++;
    if (*opcode == 0x66 || *opcode == 0x67 || *opcode == 0xf0 || *opcode == 0x64 ||
        *opcode == 0x65 || *opcode == 0x26 || *opcode == 0x2e || *opcode == 0x36)
        return false;
    if (memcmp(bytes, end_branch, sizeof end_branch) != 0 || (bytes[3] | 1) != 0xfb)
        rea__live_instruction(&run, *opcode);
    if (!run.has_failed) thread->registers = run.registers;
    return !run.has_failed;
}

#endif
