/* The evaluator and the search for functions, on raw code. The first byte picks the processor. */
#include "rea.h"

#include <stdlib.h>

/* Its blocks must hold together, and a doubt must have its reason. */
static void check_function(const rea_program *program, const rea_function *function) {
    rea_code *code = rea_function_code(program, function, NULL);
    if (!code) abort();
    for (size_t i = 0; i < code->block_count; i++)
        for (size_t j = 0; j < code->blocks[i].successor_count; j++)
            if (code->blocks[i].successors[j] >= code->block_count) abort();
    if ((function->frame.kind == REA_FRAME_STATIC) != !function->frame.reason) abort();
    rea_code_free(code);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size < 2) return 0;
    rea_options options = {.threads = 1};
    rea_program *program =
        rea_open_code(bytes + 1, size - 1, 0x10000, bytes[0] & 1 ? 32 : 64, &options, NULL);
    if (!program || !rea_analyze(program, NULL)) abort();
    size_t count;
    const rea_function *functions = rea_functions(program, &count);
    for (size_t i = 0; i < count && i < 8; i++) check_function(program, &functions[i]);
    rea_close(program);
    return 0;
}
