/* Logs what a program does, without changing a byte of it: LD_PRELOAD=observer.so OBSERVER_LOG=FILE
 * PROGRAM
 *
 * The program's own code, and that of its libraries outside /lib and /usr, is single-stepped with
 * the trap flag. System libraries run at full speed: meanwhile the own code is not executable, so
 * that a fault tells when it is entered again. A shadow stack follows the calls, and the stack is
 * painted at each one. One thread only.
 *
 * In the log a place is MODULE:ADDRESS, by the file's own addresses, and modules and blocks are
 * counted from 0: module PATH block PLACE HEIGHT         a jump, call or return led here; the
 * greatest height before the next one callee BLOCK DEPTH BLOCKS  a call led here; the most stack
 * that it used, and the blocks that ran before it ended indirect PLACE BLOCK       a call or jump
 * through a pointer */
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__
enum { PC = REG_RIP, SP = REG_RSP };
#else
enum { PC = REG_EIP, SP = REG_ESP };
#endif
enum {
    TRAP_FLAG = 0x100,
    PAGE = 4096,
    PAINT = 0xa5,
    PAINTED_BYTES = 320 * 1024,
    WORD = sizeof(void *)
};
enum {
    MOST_MODULES = 8,
    MOST_BLOCKS = 8192,
    MOST_CALLS = 512,
    MOST_INDIRECT = 4096,
    SLOTS = 4 * MOST_BLOCKS
};

typedef struct {
    uint64_t bits[MOST_BLOCKS / 64];
} block_set;

static struct module {
    const char *path;
    uintptr_t bias, start, end;
} modules[MOST_MODULES];

static struct block {
    uintptr_t address, height, depth;
    uintptr_t returned_sp, returned_entry_sp; /* when a system library last returned here */
    block_set ran;
} blocks[MOST_BLOCKS];

/* The shadow stack. */
static struct call {
    uintptr_t entry_sp, lowest;
    int block;
    bool is_in_system; /* it has jumped to a system library, as a PLT stub does */
    block_set ran;
} calls[MOST_CALLS];

static struct indirect {
    uintptr_t site;
    int block;
} indirects[MOST_INDIRECT];

static int module_count, block_count, call_count, indirect_count, current_block;
static uintptr_t previous_pc;
static bool is_between_frames; /* this block has left its frame by setting the stack pointer, as
                                  longjmp does */
static unsigned char *paint_start, painted_page[PAGE];

static void require(bool holds, const char *problem) {
    if (holds) return;
    dprintf(STDERR_FILENO, "observer: %s\n", problem);
    _exit(99);
}

static int module_at(uintptr_t address) {
    for (int i = 0; i < module_count; i++)
        if (address >= modules[i].start && address < modules[i].end) return i;
    return -1;
}

static void protect_own_code(int protection) {
    for (int i = 0; i < module_count; i++)
        mprotect((void *)modules[i].start, modules[i].end - modules[i].start, protection);
}

static int block_at(uintptr_t address) {
    static int numbers[SLOTS]; /* open addressing; a block's index plus 1 */
    size_t slot = address % SLOTS;
    while (numbers[slot] && blocks[numbers[slot] - 1].address != address) slot = (slot + 1) % SLOTS;
    if (!numbers[slot]) {
        require(block_count < MOST_BLOCKS, "too many blocks");
        blocks[block_count].address = address;
        numbers[slot] = ++block_count;
    }
    return numbers[slot] - 1;
}

static void add_all(block_set *to, const block_set *from) {
    for (int i = 0; i <= (block_count - 1) / 64; i++) to->bits[i] |= from->bits[i];
}

static void note_use(uintptr_t address) {
    if (call_count && address < calls[call_count - 1].lowest)
        calls[call_count - 1].lowest = address;
}

static uintptr_t lowest_written(void) {
    unsigned char *byte = paint_start;
    require(*byte == PAINT, "the stack is too deep");
    while (!memcmp(byte, painted_page, PAGE)) byte += PAGE;
    while (*byte == PAINT) byte++;
    return (uintptr_t)byte;
}

/* Nothing below the stack pointer is live at a call, so it can be painted again. */
static void begin_call(uintptr_t pc, uintptr_t sp) {
    uintptr_t lowest = lowest_written();
    note_use(lowest);
    if (lowest < sp) memset((void *)lowest, PAINT, sp - lowest);
    require(call_count < MOST_CALLS, "too many calls");
    calls[call_count++] = (struct call){.entry_sp = sp, .lowest = sp, .block = block_at(pc)};
}

/* Ends the calls whose return addresses lie below `sp`, and returns whether there were any. */
static bool end_calls(uintptr_t sp) {
    if (!call_count || calls[call_count - 1].entry_sp >= sp) return false;
    note_use(lowest_written());
    while (call_count && calls[call_count - 1].entry_sp < sp) {
        const struct call *call = &calls[--call_count];
        struct block *callee = &blocks[call->block];
        uintptr_t depth = call->entry_sp + WORD - call->lowest;
        if (depth > callee->depth) callee->depth = depth;
        add_all(&callee->ran, &call->ran);
        note_use(call->lowest);
        if (call_count) add_all(&calls[call_count - 1].ran, &call->ran);
    }
    return true;
}

static void note_indirect(uintptr_t site, int block) {
    for (int i = 0; i < indirect_count; i++)
        if (indirects[i].site == site && indirects[i].block == block) return;
    require(indirect_count < MOST_INDIRECT, "too many indirect calls");
    indirects[indirect_count++] = (struct indirect){site, block};
}

static void note_instruction(uintptr_t pc, uintptr_t sp, bool starts_block) {
    previous_pc = pc;
    if (starts_block) current_block = block_at(pc), is_between_frames = false;
    if (!call_count || is_between_frames) return;
    struct call *call = &calls[call_count - 1];
    call->ran.bits[current_block / 64] |= (uint64_t)1 << current_block % 64;
    note_use(sp);
    uintptr_t height = call->entry_sp + WORD - sp;
    if (height > blocks[current_block].height) blocks[current_block].height = height;
}

typedef struct {
    bool branches, is_call, is_indirect;
} effect;

static effect effect_of(const unsigned char *code) {
    while (*code == 0x2e || *code == 0x3e || *code == 0x64 || *code == 0x65 || *code == 0x66 ||
           *code == 0x67 || *code == 0xf2 || *code == 0xf3 || (WORD == 8 && (*code & 0xf0) == 0x40))
        code++;
    int operation = code[0] == 0xff ? code[1] >> 3 & 7 : 0;
    effect result = {.is_call = code[0] == 0xe8 || operation == 2,
                     .is_indirect = operation == 2 || operation == 4};
    bool is_conditional = (code[0] & 0xf0) == 0x70 || (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);
    bool is_jump = code[0] == 0xe9 || code[0] == 0xeb, is_return = (code[0] & 0xfe) == 0xc2;
    result.branches =
        result.is_call || result.is_indirect || is_conditional || is_jump || is_return;
    return result;
}

static void on_step(int signal_number, siginfo_t *info, void *context) {
    (void)signal_number, (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t pc = (uintptr_t)registers[PC], sp = (uintptr_t)registers[SP];
    effect last = effect_of((const unsigned char *)previous_pc);
    bool has_left_frame = end_calls(sp);
    if (last.is_call) begin_call(pc, sp);
    if (module_at(pc) < 0) {
        if (call_count && !has_left_frame) calls[call_count - 1].is_in_system = true;
        registers[REG_EFL] &= ~TRAP_FLAG;
        protect_own_code(PROT_READ);
        return;
    }
    if (last.is_indirect && (last.is_call || !is_between_frames))
        note_indirect(previous_pc, block_at(pc));
    is_between_frames |= has_left_frame;
    note_instruction(pc, sp, last.branches);
}

static void on_entry(int signal_number, siginfo_t *info, void *context) {
    (void)signal_number;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t pc = (uintptr_t)registers[PC], sp = (uintptr_t)registers[SP];
    require(module_at(pc) >= 0 && (uintptr_t)info->si_addr == pc, "the program has crashed");
    protect_own_code(PROT_READ | PROT_EXEC);
    registers[REG_EFL] |= TRAP_FLAG;
    /* setjmp returns again with its arguments pushed, perhaps below the calls that it ends. */
    struct block *block = &blocks[block_at(pc)];
    end_calls(block->returned_sp == sp ? block->returned_entry_sp : sp);
    struct call *call = call_count ? &calls[call_count - 1] : NULL;
    if (call && call->entry_sp == sp) {
        call->is_in_system = false; /* lazy binding has found a function of the program */
    } else if (!call || call->is_in_system) {
        begin_call(pc, sp);
    } else {
        block->returned_sp = sp;
        block->returned_entry_sp = call->entry_sp;
    }
    note_instruction(pc, sp, true);
}

static int add_module(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    const char *path = object->dlpi_name;
    if (!strncmp(path, "/lib", 4) || !strncmp(path, "/usr/", 5) || !strncmp(path, "linux-", 6))
        return 0;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        bool is_observer = (uintptr_t)add_module >= start && (uintptr_t)add_module < end;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || is_observer) continue;
        require(module_count < MOST_MODULES, "too many modules");
        modules[module_count++] =
            (struct module){path, object->dlpi_addr, start / PAGE * PAGE, end};
    }
    return 0;
}

static void handle(int signal_number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(signal_number, &action, NULL);
}

__attribute__((constructor)) static void start(void) {
    static char handler_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    handle(SIGTRAP, on_step);
    handle(SIGSEGV, on_entry);
    dl_iterate_phdr(add_module, NULL);
    memset(painted_page, PAINT, PAGE);
    paint_start = (unsigned char *)__builtin_frame_address(0) - PAINTED_BYTES;
    memset(paint_start, PAINT, PAINTED_BYTES - PAGE);
    protect_own_code(PROT_READ);
}

static void write_place(FILE *log, const char *kind, uintptr_t address) {
    int module = module_at(address);
    fprintf(log, "%s %d:%zx", kind, module,
            (size_t)(module < 0 ? 0 : address - modules[module].bias));
}

__attribute__((destructor)) static void finish(void) {
    protect_own_code(PROT_READ | PROT_EXEC);
    end_calls(UINTPTR_MAX);
    const char *path = getenv("OBSERVER_LOG");
    FILE *log = path ? fopen(path, "w") : NULL;
    require(log, "OBSERVER_LOG cannot be written");
    for (int i = 0; i < module_count; i++) fprintf(log, "module %s\n", modules[i].path);
    for (int i = 0; i < block_count; i++) {
        write_place(log, "block", blocks[i].address);
        fprintf(log, " %zu\n", (size_t)blocks[i].height);
    }
    for (int i = 0; i < block_count; i++) {
        if (!blocks[i].depth) continue;
        fprintf(log, "callee %d %zu", i, (size_t)blocks[i].depth);
        for (int j = 0; j < block_count; j++)
            if (blocks[i].ran.bits[j / 64] >> j % 64 & 1) fprintf(log, " %d", j);
        fputc('\n', log);
    }
    for (int i = 0; i < indirect_count; i++) {
        write_place(log, "indirect", indirects[i].site);
        fprintf(log, " %d\n", indirects[i].block);
    }
    require(!fclose(log), "OBSERVER_LOG cannot be written");
}
