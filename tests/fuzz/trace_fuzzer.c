/* Saved traces, given to a small program with one open call. The input's first "FINGERPRINT_HERE"
 * becomes that of the program, so that the fuzzer gets past the check of the build. */
#define _GNU_SOURCE
#include "graph/program.h"
#include "support/graphs.h"
#include "trace/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    /* call rax; call next; ret; next: push rax; pop rax; ret */
    static const uint8_t code[] = {0xff, 0xd0, 0xe8, 1, 0, 0, 0, 0xc3, 0x50, 0x58, 0xc3};
    rea_options options = {.threads = 1};
    rea_program *program = rea_open_code(code, sizeof code, 0x1000, 64, &options, NULL);
    char fingerprint[17], *text = malloc(size);
    if (!program || !text) abort();
    snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64,
             rea__fingerprint(program->images.items[0]));
    char *mark = memmem(memcpy(text, bytes, size), size, "FINGERPRINT_HERE", 16);
    for (size_t i = 0; mark && i < 16; i++) mark[i] = fingerprint[i];

    rea_error error;
    bool was_added = rea_add_trace(program, text, size, "input", &error);
    free(text);
    rea_graph *graph = rea_program_graph(program, NULL);
    size_t count;
    if (!graph || !rea_graph_callees(graph, REA_NONE, &count, NULL)) abort();
    if (!was_added && (count != 1 || strncmp(error.message, "input: ", 7) != 0)) abort();
    rea_stack *stack = rea_graph_stack(graph, NULL, NULL);
    size_t written = 0;
    rea_output output = {count_bytes, &written};
    if (!stack || rea_stack_depth(stack, 0).bounded ||
        !rea_write_stack(stack, REA_FORMAT_JSON, &output, NULL))
        abort();
    rea_stack_free(stack);
    rea_close(program);
    return 0;
}
