/* The evaluator against the processor: random code runs on random inputs, and whatever the
 * evaluator claims of a register at the end must hold of the real one. */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "eval/eval.h"
#include "x86/decode.h"

#include <stdarg.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { REGISTERS = 4, PAGE = 4096 };

/* rax, rcx, rdx and rsi: the caller does not need them kept. */
static const uint8_t registers[REGISTERS] = {REA__RAX, REA__RCX, REA__RDX, REA__RSI};

typedef struct program {
    uint8_t bytes[512];
    size_t size;
    uint64_t seed;
} program;

static uint64_t random_below(program *code, uint64_t limit) {
    code->seed = code->seed * 6364136223846793005u + 1442695040888963407u;
    return (code->seed >> 24) % limit;
}

static uint64_t random_number(program *code) {
    static const uint64_t edges[] = {
        0, 0x80, 0x100, 0x8000, 0x80000000, 0x100000000, 0x8000000000000000};
    uint64_t edge = random_below(code, 2) ? 0 : edges[random_below(code, REA__COUNT(edges))];
    return edge + random_below(code, 24) - 8;
}

static void emit(program *code, uint64_t value, size_t size) {
    memcpy(code->bytes + code->size, &value, size);
    code->size += size;
}

/* Appends one instruction. A conditional jump has no target yet; the real one leaves the code. */
static void emit_instruction(program *code) {
    static const uint8_t plain[] = {0x01, 0x11, 0x19, 0x21, 0x29, 0x31,
                                    0x39, 0x85, 0x87, 0x89, 0x8b, 0x63};
    static const uint8_t escaped[] = {0xa3, 0xaf, 0xb6, 0xb7, 0xbe, 0xbf};
    static const uint8_t shifts[] = {4, 5, 7}, prefixes[] = {0x40, 0x40, 0x48, 0x48};
    unsigned reg = registers[random_below(code, REGISTERS)],
             other = registers[random_below(code, REGISTERS)];
    bool is_short = !random_below(code, 8), is_byte = !is_short && !random_below(code, 6);
    uint64_t form = random_below(code, 12), both = 0xc0 | reg << 3 | other,
             number = random_number(code);
    if (form == 11) {
        emit(code, 0x800f | random_below(code, 16) << 8, 6);
        return;
    }
    if (is_short) emit(code, 0x66, 1);
    emit(code, is_short ? 0x40 : prefixes[random_below(code, 4)], 1);
    uint64_t opcode = plain[random_below(code, sizeof plain)];
    switch (form) {
    case 0: emit(code, (opcode - (is_byte && opcode != 0x63)) | both << 8, 2); break;
    case 1:
        emit(code, 0x0f | escaped[random_below(code, sizeof escaped)] << 8 | both << 16, 3);
        break;
    case 2:
    case 3:
        emit(code,
             (is_byte ? 0x80 : 0x83) | (0xc0 | random_below(code, 8) << 3 | other) << 8 |
                 number << 16,
             3);
        break;
    case 4: emit(code, (is_byte ? 0x80 : 0x83) | (0xf8 | other) << 8 | number << 16, 3); break;
    case 5: emit(code, 0xc7 | (0xc0 | other) << 8 | number << 16, is_short ? 4 : 6); break;
    case 6:
        emit(code,
             (0xc1 - is_byte) | (0xc0 | shifts[random_below(code, 3)] << 3 | other) << 8 |
                 number << 16,
             3);
        break;
    case 7:
        emit(
            code,
            0x8d | (0x44 | reg << 3) << 8 |
                (random_below(code, 4) << 6 | registers[random_below(code, REGISTERS)] << 3 | other)
                    << 16 |
                number << 24,
            4);
        break;
    case 8:
        emit(code,
             0x0f | ((random_below(code, 2) ? 0x40 : 0x90) | random_below(code, 16)) << 8 |
                 both << 16,
             3);
        break;
    case 9:
        emit(code,
             random_below(code, 2) ? 0xf7 | (0xd0 | random_below(code, 2) << 3 | other) << 8
                                   : 0xff | (0xc0 | random_below(code, 2) << 3 | other) << 8,
             2);
        break;
    default: /* a store to the red zone, or a load from it */
        emit(code,
             (0x89 + 2 * random_below(code, 2) - is_byte) | (0x44 | reg << 3) << 8 | 0x24 << 16 |
                 (0xf0 + 4 * random_below(code, 3)) << 24,
             4);
    }
}

static bool covers(const rea__value *value, uint64_t real) {
    if (value->kind != REA__NUMBER) return true;
    uint64_t mask = rea__mask(value->width), offset = (real - value->low) & mask;
    uint64_t length = (uint64_t)value->span * value->stride;
    if (length > mask) return true;
    return offset <= length && (!offset || offset % value->stride == 0);
}

/* Evaluates the path on which no jump is taken, and points the jumps at `exit`. */
static void evaluate(program *code, size_t start, size_t end, size_t exit, rea__state *state) {
    rea__machine machine = rea__machine_for(NULL, 64);
    rea__state_at_entry(&machine, state);
    rea__insn insn;
    for (size_t at = start; at < end; at += insn.shape.length) {
        rea__decode_afresh(64, code->bytes + at, end - at, at, &insn);
        assert_int_not_equal(insn.shape.op, REA__OP_INVALID);
        rea__step(&machine, state, &insn);
        if (insn.shape.op != REA__OP_BRANCH) continue;
        rea__assume(state, insn.shape.condition ^ 1u);
        uint32_t distance = (uint32_t)(exit - at - insn.shape.length);
        memcpy(code->bytes + at + 2, &distance, 4);
    }
}

static void report(const program *code, size_t start, size_t end, unsigned place,
                   const rea__value *value, uint64_t real) {
    rea_text text;
    for (size_t at = start; at < end && rea_disassemble(code->bytes + at, end - at, at, 64, &text);
         at += text.length)
        print_error("%s\n", text.text);
    fail_msg("register %u is %#llx, not %#llx + k * %u up to %u in %u bytes", place,
             (unsigned long long)real, (unsigned long long)value->low, value->stride, value->span,
             value->width);
}

static void claims_hold_on_the_processor(void **unused) {
    (void)unused;
    void *page =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(page, MAP_FAILED);
    program code = {{0}, 0, 1};
    size_t claims = 0;
    for (int round = 0; round < 150000; round++) {
        /* int run(uint64_t *values): loads the registers, and stores them again if no jump left. */
        code.size = 0;
        for (unsigned i = 0; i < REGISTERS; i++)
            emit(&code, 0x478b48 | registers[i] << 19 | 8 * i << 24, 4);
        size_t start = code.size;
        for (uint64_t count = 2 + random_below(&code, 12); count--;) emit_instruction(&code);
        size_t end = code.size;
        for (unsigned i = 0; i < REGISTERS; i++)
            emit(&code, 0x478948 | registers[i] << 19 | 8 * i << 24, 4);
        emit(&code, 0xc300000001b8, 6);
        rea__state state;
        evaluate(&code, start, end, code.size, &state);
        emit(&code, 0xc3c031, 3);
        memcpy(page, code.bytes, code.size);

        int (*run)(uint64_t *);
        memcpy(&run, &page, sizeof run);
        for (int input = 0; input < 8; input++) {
            uint64_t values[REGISTERS];
            for (unsigned i = 0; i < REGISTERS; i++) values[i] = random_number(&code);
            if (!run(values)) continue;
            for (unsigned i = 0; i < REGISTERS; i++) {
                rea__value value = rea__register(&state, registers[i]);
                claims += value.kind == REA__NUMBER;
                if (!covers(&value, values[i]))
                    report(&code, start, end, registers[i], &value, values[i]);
            }
        }
    }
    assert_true(claims > 500000);
    munmap(page, PAGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(claims_hold_on_the_processor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
