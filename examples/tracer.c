/* A tracer of one's own on the per-instruction API, as in a Pin or DynamoRIO tool. It steps through
 * one call of a function, and prints each instruction of the program that moves the stack pointer:
 * its address, the bytes that it took, what rea says of it beforehand, and its text.
 *     cc -I.. tracer.c -lZydis -pthread -o tracer && ./tracer FUNCTION PROGRAM [ARG...]
 * It follows one thread of a 64-bit program on Linux. `rea trace` does far more, far faster. */
#define _DEFAULT_SOURCE
#define REA_IMPLEMENTATION
#define REA_NO_TRACE
#include "rea.h"

#include <inttypes.h>
#include <stdio.h>

#if defined(__linux__) && defined(__x86_64__)

#include <elf.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t child;
static struct user_regs_struct registers;

/* Waits for the next trap, and passes other signals on. Returns false when the program has ended.
 */
static bool advance(enum __ptrace_request how) {
    for (int signal = 0, status;; signal = WSTOPSIG(status)) {
        ptrace(how, child, NULL, (void *)(intptr_t)signal);
        if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status)) return false;
        if (WSTOPSIG(status) == SIGTRAP) return !ptrace(PTRACE_GETREGS, child, NULL, &registers);
    }
}

static bool run_to(uint64_t address) {
    long word = ptrace(PTRACE_PEEKTEXT, child, address, NULL);
    ptrace(PTRACE_POKETEXT, child, address, (word & ~0xffL) | 0xcc);
    if (!advance(PTRACE_CONT)) return false;
    ptrace(PTRACE_POKETEXT, child, address, word);
    registers.rip = address;
    return !ptrace(PTRACE_SETREGS, child, NULL, &registers);
}

static uint64_t loaded_entry(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/auxv", child);
    FILE *file = fopen(path, "rb");
    Elf64_auxv_t pair = {0};
    while (file && fread(&pair, sizeof pair, 1, file) == 1 && pair.a_type != AT_ENTRY) {
    }
    if (file) fclose(file);
    return pair.a_un.a_val;
}

static void follow(const rea_program *program, uint64_t bias) {
    for (uint64_t top = registers.rsp; registers.rsp <= top;) {
        uint64_t address = registers.rip - bias, before = registers.rsp;
        uint8_t bytes[15];
        size_t size = rea_read(program, 0, address, bytes, sizeof bytes);
        /* These are plain values, so a tool can work them out once and keep them for good. */
        rea_effect effect;
        rea_text text;
        bool moves = rea_stack_effect(bytes, size, 64, &effect) && effect.kind != REA_EFFECT_NONE &&
                     effect.control == REA_CONTROL_NEXT &&
                     rea_disassemble(bytes, size, address, 64, &text);
        if (!advance(PTRACE_SINGLESTEP)) return;
        if (!moves) continue;
        /* The sign is already right: `add rsp, -128` takes 128 bytes. */
        char foreseen[24] = "varies";
        if (effect.kind == REA_EFFECT_CONSTANT)
            snprintf(foreseen, sizeof foreseen, "%" PRId64, effect.bytes);
        fprintf(stderr, "0x%" PRIx64 " %8" PRId64 " %8s  %s\n", address,
                (int64_t)(before - registers.rsp), foreseen, text.text);
    }
}

int main(int argc, char **argv) {
    if (argc < 3) return fputs("usage: tracer FUNCTION PROGRAM [ARG...]\n", stderr), 2;
    rea_error error;
    rea_program *program = rea_open(argv[2], NULL, &error);
    rea_graph *graph = program ? rea_program_graph(program, &error) : NULL;
    const rea_function *function = graph ? rea_graph_find(graph, argv[1], &error) : NULL;
    size_t count;
    if (!function || function->is_import || rea_modules(program, &count)->bits != 64) {
        fprintf(stderr, "%s\n", function ? "not a function of a 64-bit program" : error.message);
        rea_close(program);
        return 2;
    }

    child = fork();
    if (child == 0) {
        if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL)) execv(argv[2], argv + 2);
        perror(argv[2]);
        _exit(127);
    }
    int status;
    bool has_started = child > 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status);
    if (has_started) {
        ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL);
        uint64_t bias = loaded_entry() - rea_modules(program, &count)->entry;
        if (run_to(function->address + bias)) follow(program, bias);
        if (!ptrace(PTRACE_DETACH, child, NULL, NULL)) waitpid(child, &status, 0);
    }
    rea_close(program);
    return has_started ? 0 : 2;
}

#else

int main(void) { return fputs("this example needs Linux on x86-64\n", stderr), 2; }

#endif
