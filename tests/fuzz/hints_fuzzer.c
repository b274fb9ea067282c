/* The hints file, and finding functions by name, on a small program with every kind of doubt. */
#include "support/graphs.h"

/* Passes a name off as mangled, so that the matching of demangled names sees odd ones. */
static size_t demangle(void *user, const char *name, char *out, size_t size) {
    (void)user;
    return name[0] == '_' ? (size_t)snprintf(out, size, "%s", name + 1) : 0;
}

static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5,       /* push rbp; mov rbp, rsp */
                               0x48, 0x29, 0xfc,             /* sub rsp, rdi */
                               0xff, 0xd6,                   /* call rsi */
                               0xe8, 0x02, 0,    0,    0,    /* call 0x1010 */
                               0xc9, 0xc3,                   /* leave; ret */
                               0x85, 0xff, 0x74, 0x05,       /* test edi, edi; jz 0x1019 */
                               0xe8, 0xe7, 0xff, 0xff, 0xff, /* call 0x1000 */
                               0xc3};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    rea_options options = {.demangler = {demangle, NULL, false}, .threads = 1};
    rea_program *program = rea_open_code(code, sizeof code, 0x1000, 64, &options, NULL);
    rea_graph *graph = rea_program_graph(program, NULL);
    rea_function import = {.module = REA_NONE, .name = "puts", .is_import = true};
    add_call(graph, 0, rea_graph_add_function(graph, &import, NULL), 16);
    add_named(graph, "_void ns::f<int, char>(int, char) const", 32);
    /* The end of the input is a name too. */
    char name[41] = "";
    size_t tail = size < 40 ? size : 40;
    memcpy(name, bytes + size - tail, tail);
    add_call(graph, 1, add_named(graph, name, 64), 8);

    rea_stack_options hints = {.hints = (const char *)bytes, .hints_size = size};
    rea_stack *stack = rea_graph_stack(graph, &hints, NULL);
    size_t written = 0;
    rea_output output = {count_bytes, &written};
    if (stack && !(rea_write_stack(stack, REA_FORMAT_JSON, &output, NULL) &&
                   rea_write_stack(stack, REA_FORMAT_TABLE, &output, NULL) &&
                   rea_write_graph(graph, NULL, REA_FORMAT_DOT, &output, NULL)))
        abort();
    rea_stack_free(stack);
    rea_close(program);
    return 0;
}
