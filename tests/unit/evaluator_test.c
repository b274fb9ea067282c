/* The evaluator against the processor: random x86-64 and i386 code runs on random inputs, and
 * whatever the evaluator claims of a register or a slot at the end must hold of the real one. */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "eval/eval.h"
#include "x86/decode.h"

#include <stdarg.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { REGISTERS = 4, GENERAL = 8, STACK_BYTES = 8192, KINDS = REA__LABEL + 1 };

/* These hold anything. rdi and rbx always point into the stack, though the evaluator starts with no
 * value for rdi, and with a symbolic one for rbx. */
static const uint8_t registers[REGISTERS] = {REA__RAX, REA__RCX, REA__RDX, REA__RSI};

/* It lies below 2 GiB, where i386 code can reach it. */
typedef struct memory {
    uint8_t code[4096]; /* a page of its own, as a store near running code is slow */
    uint8_t table[64];  /* constant */
    uint64_t values[GENERAL], saved_pointer, has_finished;
    _Alignas(64) uint8_t stack[STACK_BYTES];
} memory;

typedef struct program {
    uint8_t bytes[1024];
    size_t size, start, end; /* the random part is from `start` to `end` */
    uint64_t seed;
    unsigned word;
    memory *low;
    uint64_t top, base; /* of the current run: the stack pointer before the call, and rbx */
    size_t claims[KINDS], tag_claims, slot_claims;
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

/* Appends one instruction on numbers. A near conditional jump will be pointed at the exit. */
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
    /* With no REX prefix, a byte register can be dh. */
    if (code->word == 8 && random_below(code, 4))
        emit(code, is_short ? 0x40 : prefixes[random_below(code, 4)], 1);
    /* The last is movsxd, which i386 lacks. */
    uint64_t opcode = plain[random_below(code, sizeof plain - (code->word == 4))];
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

/* An instruction on whole registers. */
static void emit_wide(program *code, uint64_t bytes, size_t size) {
    if (code->word == 8) emit(code, 0x48, 1);
    emit(code, bytes, size);
}

/* `opcode` with a register, and a place near what `base` points at. */
static void emit_access(program *code, unsigned opcode, unsigned reg, unsigned base) {
    emit_wide(code, opcode | (0x44 | reg << 3) << 8 | (0x20 | base) << 16, 3);
    emit(code, code->word * (random_below(code, 4) - 2), 1);
}

/* Appends one or two instructions on addresses: of the stack, through its aliases, or of a table.
 */
static void emit_addressing(program *code) {
    enum {
        STORE = 0x89,
        LOAD = 0x8b,
        LEA = 0x8d,
        AND = 0xe083,
        SUB = 0xe883,
        GROUP = 0x83,
        CMP = 7
    };
    static const uint8_t bases[] = {REA__RSP, REA__RSP, REA__RDI, REA__RBX};
    static const uint16_t loads[] = {0xb60f, 0xb70f, 0xbe0f, 0xbf0f};
    uint64_t reg = registers[random_below(code, REGISTERS)];
    uint64_t index = registers[random_below(code, REGISTERS)];
    unsigned base = bases[random_below(code, sizeof bases)];
    uint64_t scale = code->word == 8 ? 3 : 2;
    switch (random_below(code, 12)) {
    case 0:
    case 1: emit_access(code, LEA, reg, base); break;
    case 2: emit_access(code, LEA, REA__RDI, base); break;
    case 3:
    case 4: emit_access(code, STORE, reg, base); break;
    case 5: emit_access(code, LOAD, reg, base); break;
    case 6:
        emit_access(code, GROUP, CMP, base);
        emit(code, random_number(code), 1);
        break;
    case 7:
        emit(code, AND | index << 8 | 3 << 16, 3);
        emit_wide(code, (random_below(code, 2) ? STORE : LOAD) | (0x44 | reg << 3) << 8, 2);
        emit(code, (scale << 6 | index << 3 | base) | (0 - 2 * (uint64_t)code->word) << 8, 2);
        break;
    case 8: emit(code, (random_below(code, 2) ? 0x50 : 0x58) | reg, 1); break; /* push or pop */
    case 9:
        emit_wide(code,
                  (random_below(code, 2) ? AND | 0xe0 << 16 : SUB | 0x18 << 16) | REA__RSP << 8, 3);
        break;
    case 10: /* a bounded alloca */
        emit(code, AND | index << 8 | 0x30 << 16, 3);
        emit_wide(code, 0x29 | (0xc0 | index << 3 | REA__RSP) << 8, 2);
        break;
    default:
        emit(code, AND | index << 8 | 7 << 16, 3);
        emit_wide(code, loads[random_below(code, REA__COUNT(loads))] | (0x04 | reg << 3) << 16, 3);
        emit(code, random_below(code, 3) << 6 | index << 3 | 5, 1);
        emit(code, (uintptr_t)code->low->table, 4);
    }
}

static void emit_some(program *code, uint64_t count, bool uses_addresses) {
    while (count--)
        (uses_addresses && random_below(code, 2) ? emit_addressing : emit_instruction)(code);
}

/* `opcode` with a register and a variable in low memory. */
static void emit_variable(program *code, unsigned opcode, unsigned reg, const uint64_t *variable) {
    emit_wide(code, opcode | (0x04 | reg << 3) << 8 | 0x25 << 16, 3);
    emit(code, (uintptr_t)variable, 4);
}

/* It loads all registers, runs the random part, and stores them again unless a jump has left. */
static size_t emit_program(program *code) {
    memory *low = code->low;
    code->size = 0;
    emit(code, 0x251cff, 3); /* call far [stack]; ret */
    emit(code, (uintptr_t)low->stack, 4);
    emit(code, 0xc3, 1);
    emit_variable(code, 0x89, REA__RSP, &low->saved_pointer);
    for (unsigned i = 0; i < GENERAL; i++)
        if (i != REA__RBP) emit_variable(code, 0x8b, i, &low->values[i]);
    code->start = code->size;
    bool uses_addresses = random_below(code, 3);
    emit_some(code, 1 + random_below(code, 6), uses_addresses);
    for (uint64_t joins = random_below(code, 3); joins--;) {
        emit(code, 0x70 | random_below(code, 16), 2);
        size_t skipped = code->size;
        emit_some(code, 1 + random_below(code, 3), uses_addresses);
        code->bytes[skipped - 1] = (uint8_t)(code->size - skipped);
        emit_some(code, random_below(code, 3), uses_addresses);
    }
    emit_some(code, random_below(code, 5), uses_addresses);
    code->end = code->size;
    for (unsigned i = 0; i < GENERAL; i++) emit_variable(code, 0x89, i, &low->values[i]);
    emit_variable(code, 0x89, REA__RSP, &low->has_finished);
    size_t exit = code->size;
    emit_variable(code, 0x8b, REA__RSP, &low->saved_pointer);
    emit(code, 0xcb, 1); /* a far return */
    return exit;
}

/* A far call, which also enters i386 code. It takes 32-bit addresses, so it is made from low
 * memory. */
static bool run(program *code) {
    enum { CALLER_BYTES = 8 };
    memory *low = code->low;
    struct __attribute__((packed)) {
        uint32_t address;
        uint16_t selector;
    } *target = (void *)low->stack;
    target->address = (uint32_t)(uintptr_t)low->code + CALLER_BYTES;
    target->selector = code->word == 8 ? 0x33 : 0x23;
    low->has_finished = 0;
    __asm__ volatile("mov %%ss, %%eax; mov %%eax, %%ds; mov %%rsp, %%r12; lea 64(%0), %%rsp;"
                     "call *%1; mov %%r12, %%rsp"
                     :
                     : "r"(target), "r"(low->code)
                     : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r12", "memory", "cc");
    return low->has_finished;
}

static void join_states(rea__state *state, const rea__state *other, uint64_t address) {
    for (unsigned place = 0; place < REA__REGISTER_COUNT; place++) {
        rea__value a = rea__register(state, place), b = rea__register(other, place);
        if (rea__same_value(&a, &b)) continue;
        rea__set_register(state, place, rea__join(&a, &b, rea__origin(address, place + 2)));
    }
    for (uint32_t i = 0; i < state->slot_count; i++) {
        rea__slot *slot = &state->slots[i];
        rea__location location = {slot->region, slot->offset, true, slot->is_on_stack};
        rea__value b = rea__load_slot(other, location, slot->width);
        if (rea__same_value(&slot->value, &b)) continue;
        slot->value =
            rea__join(&slot->value, &b, rea__origin(address, 31) ^ (uint64_t)(i + 1) << 48);
    }
}

/* Follows both ways of each short jump, and points each near one at `exit`. */
static void evaluate(program *code, const rea__image *image, size_t exit, rea__state *state) {
    rea__machine machine = rea__machine_for(image, 8 * code->word);
    rea__state_at_entry(&machine, state);
    rea__set_register(state, REA__RBX, rea__symbolic(REA__RBX));
    rea__state jumped;
    rea__insn insn;
    for (size_t at = code->start, join = 0; at < code->end;) {
        rea__decode_afresh(8 * code->word, code->bytes + at, code->end - at, at, &insn);
        assert_int_not_equal(insn.shape.op, REA__OP_INVALID);
        rea__step(&machine, state, &insn);
        at += insn.shape.length;
        if (insn.shape.op == REA__OP_BRANCH && insn.shape.length == 2) {
            jumped = *state;
            rea__assume(&jumped, insn.shape.condition);
            join = (size_t)insn.immediate;
        } else if (insn.shape.op == REA__OP_BRANCH) {
            uint32_t distance = (uint32_t)(exit - at);
            memcpy(code->bytes + at - 4, &distance, 4);
        }
        if (insn.shape.op == REA__OP_BRANCH) rea__assume(state, insn.shape.condition ^ 1u);
        if (at == join) join_states(state, &jumped, at);
    }
}

static bool is_in_table(const program *code, const rea__value *table, uint64_t real) {
    for (uint64_t k = 0; k <= table->span; k++) {
        uint64_t offset = table->low + k * table->stride - (uintptr_t)code->low->table, entry = 0;
        assert_true(offset + table->width <= sizeof code->low->table);
        memcpy(&entry, code->low->table + offset, table->width);
        if (table->flags & REA__SIGNED) entry = (uint64_t)rea__signed(entry, table->width);
        if (!((entry + table->addend - real) & rea__mask(code->word))) return true;
    }
    return false;
}

static bool covers(const program *code, const rea__value *value, uint64_t real) {
    uint64_t mask = rea__mask(code->word), length = (uint64_t)value->span * value->stride;
    switch (value->kind) {
    case REA__NUMBER:
        mask &= rea__mask(value->width);
        real = (real - value->low) & mask;
        return length > mask || (real <= length && (!real || real % value->stride == 0));
    case REA__STACK:
        real = (real - code->top - value->low) & mask;
        return value->flags & REA__UNBOUNDED || real <= (value->addend ? value->span : 0);
    case REA__SYMBOLIC:
        return value->addend != rea__symbolic(REA__RBX).addend ||
               real == ((code->base + value->low) & mask);
    case REA__TABLE: return is_in_table(code, value, real);
    default: return true; /* the other kinds say where a value came from, and not what it is */
    }
}

/* Whether two values that share a tag, or an unknown part, do. */
static bool agree(program *code, const rea__value *a, uint64_t real_a, const rea__value *b,
                  uint64_t real_b) {
    if (a->tag && a->tag == b->tag) {
        code->tag_claims++;
        if ((real_a ^ real_b) & rea__mask(REA__MIN(a->tag_width, b->tag_width))) return false;
    }
    bool share_part = a->kind == b->kind && a->addend == b->addend &&
                      (a->kind == REA__STACK || a->kind == REA__SYMBOLIC);
    return !share_part || !((real_a - a->low - real_b + b->low) & rea__mask(code->word));
}

static void report(const program *code, const char *what, int64_t place, const rea__value *value,
                   uint64_t real) {
    rea_text text;
    for (size_t at = code->start;
         at < code->end &&
         rea_disassemble(code->bytes + at, code->end - at, at, 8 * code->word, &text);
         at += text.length)
        print_error("%4zx %s\n", at, text.text);
    fail_msg("%s %lld is %#llx with the top at %#llx, against kind %u: %#llx, stride %u, span %u, "
             "width %u, flags %u",
             what, (long long)place, (unsigned long long)real, (unsigned long long)code->top,
             value->kind, (unsigned long long)value->low, value->stride, value->span, value->width,
             value->flags);
}

static void check_claims(program *code, const rea__state *state, const uint8_t *top) {
    const uint64_t *reals = code->low->values;
    for (unsigned i = 0; i < GENERAL; i++) {
        rea__value value = rea__register(state, i);
        if (value.flags & REA__STALE) continue;
        code->claims[value.kind]++;
        if (!covers(code, &value, reals[i])) report(code, "register", i, &value, reals[i]);
        for (unsigned j = 0; j < i; j++) {
            rea__value other = rea__register(state, j);
            if (!(other.flags & REA__STALE) && !agree(code, &value, reals[i], &other, reals[j]))
                report(code, "against an earlier one, register", i, &value, reals[i]);
        }
    }
    for (uint32_t i = 0; i < state->slot_count; i++) {
        const rea__slot *slot = &state->slots[i];
        rea__value value = slot->value;
        bool is_whole = slot->width == code->word || value.kind == REA__NUMBER;
        if (!slot->is_on_stack || slot->region || value.flags & REA__STALE || !is_whole) continue;
        if (value.kind == REA__NUMBER) value.width = REA__MIN(value.width, slot->width);
        uint64_t real = rea__load(top + (int64_t)slot->offset, slot->width);
        code->slot_claims++;
        if (!covers(code, &value, real)) report(code, "slot", (int64_t)slot->offset, &value, real);
    }
}

static void check_random_code(unsigned word) {
    enum { ROUNDS = 150000, INPUTS = 8 };
    static _Alignas(64) uint8_t high_stack[STACK_BYTES];
    program code = {.seed = word, .word = word};
    memory *low = code.low = mmap(NULL, sizeof *low, PROT_READ | PROT_WRITE | PROT_EXEC,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    assert_ptr_not_equal(low, MAP_FAILED);
    for (size_t i = 0; i < sizeof low->table; i++)
        low->table[i] = (uint8_t)random_below(&code, 256);
    rea__range constants = {(uintptr_t)low->table, (uintptr_t)low->table + sizeof low->table};
    rea__segment segment = {.start = constants.start,
                            .end = constants.end,
                            .bytes = low->table,
                            .size = sizeof low->table};
    rea__image image = {
        .bits = 8 * word, .segments = {&segment, 1, 1}, .constants = {&constants, 1, 1}};

    for (int round = 0; round < ROUNDS; round++) {
        rea__state state;
        evaluate(&code, &image, emit_program(&code), &state);
        memcpy(low->code, code.bytes, code.size);
        for (int input = 0; input < INPUTS; input++) {
            uint8_t *top = (word == 8 ? high_stack : low->stack) + STACK_BYTES - 1024 -
                           random_below(&code, 8) * (word == 8 ? 16 : 4);
            code.top = (uintptr_t)top;
            code.base = code.top - word * random_below(&code, 6);
            for (unsigned i = 0; i < REGISTERS; i++)
                low->values[registers[i]] = random_number(&code) & rea__mask(word);
            low->values[REA__RSP] = code.top - word;
            low->values[REA__RBX] = code.base;
            low->values[REA__RDI] = code.top - word * random_below(&code, 6);
            if (run(&code)) check_claims(&code, &state, top);
        }
    }
    /* An evaluator that knows nothing would pass so far. */
    static const uint8_t kinds[] = {REA__NUMBER, REA__STACK, REA__SYMBOLIC, REA__TABLE};
    for (size_t i = 0; i < sizeof kinds; i++) assert_true(code.claims[kinds[i]] > ROUNDS / 8);
    assert_true(code.tag_claims > ROUNDS / 8 && code.slot_claims > ROUNDS / 8);
    munmap(low, sizeof *low);
}

static void claims_hold_on_x86_64(void **unused) {
    (void)unused;
    check_random_code(8);
}

static void claims_hold_on_i386(void **unused) {
    (void)unused;
    check_random_code(4);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(claims_hold_on_x86_64),
                                       cmocka_unit_test(claims_hold_on_i386)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
