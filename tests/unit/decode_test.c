/* The decode cache against Zydis, and the stack effect of single instructions. */
#include "image/image.h"
#include "x86/decode.h"

#include <Zydis/Zydis.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_numbers_agree(const rea__insn *insn, const ZydisDecodedInstruction *instruction,
                                 const ZydisDecodedOperand *operands) {
    uint64_t mask = instruction->stack_width == 64 ? UINT64_MAX : UINT32_MAX, address;
    for (const ZydisDecodedOperand *operand = operands;
         operand < operands + instruction->operand_count_visible; operand++) {
        bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
        bool is_relative = is_memory
                               ? operand->mem.base == ZYDIS_REGISTER_RIP
                               : operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                                     operand->imm.is_relative && instruction->operand_width > 16;
        if (insn->shape.op == REA__OP_NOP) continue;
        if (is_relative) {
            ZydisCalcAbsoluteAddress(instruction, operand, insn->address, &address);
            assert_int_equal(is_memory ? insn->displacement : insn->immediate, address & mask);
        } else if (is_memory && instruction->address_width == instruction->stack_width) {
            assert_int_equal((uint64_t)insn->displacement & mask,
                             (uint64_t)operand->mem.disp.value & mask);
        }
    }
}

/* Decodes at each instruction, or at every byte, and returns how many were valid. */
static size_t compare(rea__job *job, unsigned bits, const uint8_t *bytes, size_t size,
                      bool every_byte) {
    ZydisDecoder zydis;
    ZydisDecoderInit(&zydis, bits == 64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     bits == 64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    rea__decoder decoder;
    rea__decoder_init(&decoder, &job->scratch, bits);
    size_t valid = 0;
    rea__insn cached, fresh;
    for (size_t at = 0; at < size; at += every_byte ? 1 : cached.shape.length) {
        ZydisDecodedInstruction instruction;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        rea__decode(&decoder, bytes + at, size - at, 0x10000000 + at, &cached);
        rea__decode_afresh(bits, bytes + at, size - at, 0x10000000 + at, &fresh);
        assert_memory_equal(&cached, &fresh, sizeof fresh);
        bool decodes = ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&zydis, bytes + at, size - at, &instruction, operands));
        if (decodes && instruction.meta.category == ZYDIS_CATEGORY_COND_BR)
            decodes = instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
        assert_int_equal(cached.shape.op != REA__OP_INVALID, decodes);
        if (!decodes) continue;
        assert_int_equal(cached.shape.length, instruction.length);
        assert_numbers_agree(&cached, &instruction, operands);
        valid++;
    }
    size_t ahead = size - REA__MIN(size, (size_t)REA__DECODE_WINDOW), found = 0;
    uint32_t *leaves = REA__NEW(&job->scratch, uint32_t, ahead);
    rea__look_ahead(&decoder, bytes, ahead, leaves);
    for (size_t at = 0; at < ahead; at++) {
        if (!leaves[at]) continue;
        rea__decode_with(&decoder, leaves[at], bytes + at, size - at, at, &cached);
        rea__decode_afresh(bits, bytes + at, size - at, at, &fresh);
        assert_memory_equal(&cached, &fresh, sizeof fresh);
        found++;
    }
    assert_true(found >= ahead / 16);
    return valid;
}

static void compare_file(rea__job *job, void *path) {
    rea__images images = {NULL, 0, 0};
    rea__load_file(job, path, &images);
    const rea__image *image = images.items[0];
    size_t valid = 0;
    for (const rea__segment *segment = image->segments.items;
         segment < image->segments.items + image->segments.count; segment++)
        if (segment->is_code)
            valid += compare(job, image->bits, segment->bytes, segment->size, false);
    assert_true(valid > 100000);
}

static void cache_agrees_on_whole_libraries(void **state) {
    (void)state;
    assert_true(rea__run(NULL, NULL, compare_file, "/usr/lib/x86_64-linux-gnu/libc.so.6", NULL));
    assert_true(rea__run(NULL, NULL, compare_file, "/usr/lib32/libc.so.6", NULL));
}

/* Mostly bytes that open the encodings whose last byte is no mere number: 3DNow!, is4, EVEX. */
static void compare_noise(rea__job *job, void *context) {
    (void)context;
    static const uint8_t likely[] = {0x0f, 0x0f, 0xc4, 0xe3, 0x79, 0x4a, 0x62, 0xf1, 0x7c,
                                     0x48, 0x10, 0x44, 0x24, 0x8f, 0xc8, 0xcd, 0x29, 0x8d,
                                     0x00, 0x66, 0x67, 0x9e, 0xc0, 0xa1, 0xe8};
    enum { SIZE = 300000 };
    uint8_t *bytes = REA__NEW(&job->scratch, uint8_t, SIZE);
    uint64_t seed = 1;
    for (size_t i = 0; i < SIZE; i++) {
        seed = seed * 6364136223846793005u + 1442695040888963407u;
        bytes[i] = seed >> 63 ? likely[(seed >> 32) % sizeof likely] : (uint8_t)(seed >> 40);
    }
    assert_true(compare(job, 64, bytes, SIZE, true) > SIZE / 2);
    assert_true(compare(job, 32, bytes, SIZE, true) > SIZE / 2);
}

static void cache_agrees_on_noise(void **state) {
    (void)state;
    assert_true(rea__run(NULL, NULL, compare_noise, NULL, NULL));
}

static void effects_follow_the_manual(void **state) {
    (void)state;
    static const struct {
        const char *bytes;
        size_t size;
        unsigned bits;
        rea_effect_kind kind;
        int64_t amount;
        const char *text;
    } rows[] = {
        {"\x48\x83\xc4\x80", 4, 64, REA_EFFECT_CONSTANT, 128, "add rsp, 0xffffffffffffff80"},
        {"\x48\x83\xec\x40", 4, 64, REA_EFFECT_CONSTANT, 64, "sub rsp, 0x40"},
        {"\x48\x83\xec\x80", 4, 64, REA_EFFECT_CONSTANT, -128, "sub rsp, 0xffffffffffffff80"},
        {"\x83\xc4\x80", 3, 32, REA_EFFECT_CONSTANT, 128, "add esp, 0xffffff80"},
        {"\x48\x8d\x64\x24\xb8", 5, 64, REA_EFFECT_CONSTANT, 72, "lea rsp, [rsp-0x48]"},
        {"\x8d\x64\x24\xb8", 4, 32, REA_EFFECT_CONSTANT, 72, "lea esp, [esp-0x48]"},
        {"\x48\xff\xcc", 3, 64, REA_EFFECT_CONSTANT, 1, "dec rsp"},
        {"\x55", 1, 64, REA_EFFECT_CONSTANT, 8, "push rbp"},
        {"\x66\x50", 2, 64, REA_EFFECT_CONSTANT, 2, "push ax"},
        {"\x6a\x01", 2, 64, REA_EFFECT_CONSTANT, 8, "push 0x1"},
        {"\x0f\xa0", 2, 64, REA_EFFECT_CONSTANT, 8, "push fs"},
        {"\x1f", 1, 32, REA_EFFECT_CONSTANT, -4, "pop ds"},
        {"\x8f\x00", 2, 64, REA_EFFECT_CONSTANT, -8, "pop [rax]"},
        {"\x9c", 1, 64, REA_EFFECT_CONSTANT, 8, "pushfq"},
        {"\x60", 1, 32, REA_EFFECT_CONSTANT, 32, "pushad"},
        {"\x61", 1, 32, REA_EFFECT_CONSTANT, -32, "popad"},
        {"\xc8\x30\x00\x00", 4, 64, REA_EFFECT_CONSTANT, 56, "enter 0x30, 0x0"},
        {"\xc8\x00\x80\x02", 4, 32, REA_EFFECT_CONSTANT, 32780, "enter 0x8000, 0x2"},
        {"\xff\xd0", 2, 64, REA_EFFECT_CONSTANT, 8, "call rax"},
        {"\xc3", 1, 64, REA_EFFECT_CONSTANT, -8, "ret"},
        {"\xc2\x0c\x00", 3, 32, REA_EFFECT_CONSTANT, -16, "ret 0xc"},
        {"\x48\x83\xe4\xc0", 4, 64, REA_EFFECT_ALIGN, 64, "and rsp, 0xffffffffffffffc0"},
        {"\x83\xe4\xf0", 3, 32, REA_EFFECT_ALIGN, 16, "and esp, 0xfffffff0"},
        {"\x48\x29\xc4", 3, 64, REA_EFFECT_DYNAMIC, 0, "sub rsp, rax"},
        {"\xc9", 1, 64, REA_EFFECT_DYNAMIC, 0, "leave"},
        {"\x5c", 1, 64, REA_EFFECT_DYNAMIC, 0, "pop rsp"},
        {"\x83\xec\x10", 3, 64, REA_EFFECT_DYNAMIC, 0, "sub esp, 0x10"},
        {"\x80\xc4\x10", 3, 64, REA_EFFECT_NONE, 0, "add ah, 0x10"},
        {"\x48\x89\xe5", 3, 64, REA_EFFECT_NONE, 0, "mov rbp, rsp"},
        {"\x0f\x05", 2, 64, REA_EFFECT_NONE, 0, "syscall"},
    };
    for (size_t i = 0; i < REA__COUNT(rows); i++) {
        rea_effect effect;
        rea_text text;
        assert_true(rea_disassemble(rows[i].bytes, rows[i].size, 0, rows[i].bits, &text));
        assert_string_equal(text.text, rows[i].text);
        assert_true(rea_stack_effect(rows[i].bytes, rows[i].size, rows[i].bits, &effect));
        if (effect.kind != rows[i].kind || effect.bytes != rows[i].amount ||
            effect.length != rows[i].size)
            fail_msg("%s: kind %d, %d bytes", text.text, effect.kind, (int)effect.bytes);
        assert_false(rea_stack_effect(rows[i].bytes, rows[i].size - 1, rows[i].bits, &effect));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(cache_agrees_on_whole_libraries),
                                       cmocka_unit_test(cache_agrees_on_noise),
                                       cmocka_unit_test(effects_follow_the_manual)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
