/* `sweep FILE` prints the seconds that one ZydisDecoderDecodeFull pass over a file's code takes,
 * and the bytes of code. It is the benchmark's unit: the least processor time of a few passes. */
#include "rea.h"

#include <Zydis/Zydis.h>
#include <stdio.h>
#include <time.h>

static void decode_all(const rea_segment *code, unsigned bits) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder,
                     bits == 64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     bits == 64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    for (size_t at = 0; at < code->byte_count;) {
        ZyanStatus status = ZydisDecoderDecodeFull(&decoder, code->bytes + at,
                                                   code->byte_count - at, &instruction, operands);
        at += ZYAN_SUCCESS(status) ? instruction.length : 1;
    }
}

static size_t sweep(const rea_program *program) {
    size_t count, bytes = 0;
    const rea_module *modules = rea_modules(program, &count);
    rea_segment segment;
    for (rea_id id = 0; id < count; id++) {
        for (size_t i = 0; rea_module_segment(program, id, i, &segment); i++) {
            if (!segment.is_code) continue;
            decode_all(&segment, modules[id].bits);
            bytes += segment.byte_count;
        }
    }
    return bytes;
}

int main(int argc, char **argv) {
    rea_program *program = rea_open(argv[argc - 1], NULL, NULL);
    if (!program) return 2;
    clock_t least = 0;
    size_t bytes = 0;
    for (int pass = 0; pass < 2 || clock() < CLOCKS_PER_SEC / 4; pass++) {
        clock_t start = clock();
        bytes = sweep(program);
        clock_t spent = clock() - start;
        if (pass == 0 || spent < least) least = spent;
    }
    printf("%.6f %zu\n", (double)least / CLOCKS_PER_SEC, bytes);
    rea_close(program);
    return 0;
}
