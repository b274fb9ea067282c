/* System calls, /proc, and starting the program. */
#include "trace/system.h"

#ifdef REA__CAN_TRACE

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    REA__SYS_OPEN = 2,
    REA__SYS_PREAD = 17,
    REA__SYS_PWRITE = 18,
    REA__SYS_YIELD = 24,
    REA__SYS_SENDTO = 44,
    REA__SYS_RECVFROM = 45,
    REA__SYS_SOCKETPAIR = 53,
    REA__SYS_WAIT4 = 61,
    REA__SYS_KILL = 62,
    REA__SYS_PTRACE = 101,
    REA__SYS_TKILL = 200,
    REA__SYS_PROCESS_VM_READV = 310,
    REA__SYS_PROCESS_VM_WRITEV = 311,
    REA__CLOSE_ON_EXEC = 0x80000
};

static long rea__syscall(long number, long a, long b, long c, long d, long e) {
    long result;
    __asm__ volatile("mov %5, %%r10\n\tmov %6, %%r8\n\txor %%r9d, %%r9d\n\tsyscall"
                     : "=a"(result)
                     : "0"(number), "D"(a), "S"(b), "d"(c), "r"(d), "r"(e)
                     : "rcx", "r8", "r9", "r10", "r11", "memory", "cc");
    return result;
}

uint64_t *rea__register_in(rea__registers *r, unsigned number) {
    uint64_t *places[] = {&r->rax, &r->rcx, &r->rdx, &r->rbx, &r->rsp, &r->rbp, &r->rsi, &r->rdi,
                          &r->r8,  &r->r9,  &r->r10, &r->r11, &r->r12, &r->r13, &r->r14, &r->r15};
    return places[number];
}

uint64_t *rea__call_argument(rea__registers *r, unsigned bits, unsigned index) {
    uint64_t *wide[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10};
    uint64_t *narrow[] = {&r->rbx, &r->rcx, &r->rdx, &r->rsi};
    return bits == 64 ? wide[index] : narrow[index];
}

long rea__ptrace(int request, int tid, uint64_t address, uint64_t data) {
    return rea__syscall(REA__SYS_PTRACE, request, tid, (long)address, (long)data, 0);
}

long rea__ptrace_with(int request, int tid, uint64_t address, const void *data) {
    return rea__ptrace(request, tid, address, (uintptr_t)data);
}

void rea__kill(int id) { rea__syscall(REA__SYS_KILL, id, REA__SIGKILL, 0, 0, 0); }

void rea__signal_thread(int tid, int signal) { rea__syscall(REA__SYS_TKILL, tid, signal, 0, 0, 0); }

void rea__yield(void) { rea__syscall(REA__SYS_YIELD, 0, 0, 0, 0, 0); }

int rea__wait(int tid, int *status, bool block) {
    /* __WCLONE shuts out ordinary children, but never one that is traced. */
    const long only_clones = 0x80000000, only_this_thread = 0x20000000;
    return (int)rea__syscall(REA__SYS_WAIT4, tid, (long)status,
                             only_clones | only_this_thread | !block, 0, 0);
}

int rea__open_proc(int tid, const char *name, bool for_writing) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    long file =
        rea__syscall(REA__SYS_OPEN, (long)path, REA__CLOSE_ON_EXEC | 2 * for_writing, 0, 0, 0);
    return file < 0 ? -1 : (int)file;
}

void rea__close_file(int *file) {
    if (*file >= 0) close(*file);
    *file = -1;
}

static size_t rea__move_at(long call, int file, uint64_t offset, const void *bytes, size_t size) {
    size_t done = 0;
    while (done < size) {
        long moved = rea__syscall(call, file, (long)bytes + (long)done, (long)(size - done),
                                  (long)(offset + done), 0);
        if (moved <= 0 && moved != -EINTR) break;
        if (moved > 0) done += (size_t)moved;
    }
    return done;
}

size_t rea__read_at(int file, uint64_t offset, void *out, size_t size) {
    return rea__move_at(REA__SYS_PREAD, file, offset, out, size);
}

size_t rea__write_at(int file, uint64_t offset, const void *bytes, size_t size) {
    return rea__move_at(REA__SYS_PWRITE, file, offset, bytes, size);
}

bool rea__access_as(int tid, bool writes, uint64_t address, void *bytes, size_t size) {
    uint64_t here[2] = {(uintptr_t)bytes, size}, there[2] = {address, size};
    return rea__syscall(writes ? REA__SYS_PROCESS_VM_WRITEV : REA__SYS_PROCESS_VM_READV, tid,
                        (long)here, 1, (long)there, 1) == (long)size;
}

const char *rea__read_proc(rea__job *job, rea__space *space, int tid, const char *name) {
    space->mappings.count = 0;
    for (size_t room = 16384;; room = 4 * space->text.capacity) {
        REA__RESERVE(&job->scratch, space->text, room);
        int file = rea__open_proc(tid, name, false);
        space->text.count = rea__read_at(file, 0, space->text.items, space->text.capacity);
        rea__close_file(&file);
        if (space->text.count < space->text.capacity) break;
    }
    space->text.items[space->text.count] = 0;
    return space->text.items;
}

void rea__read_mappings(rea__job *job, rea__space *space, int tid) {
    rea__read_proc(job, space, tid, "maps");
    for (char *at = space->text.items, *end; (end = strchr(at, '\n')) != NULL; at = end + 1) {
        *end = 0;
        rea__memory_area *mapping = REA__APPEND(&job->scratch, space->mappings);
        mapping->start = strtoull(at, &at, 16);
        mapping->end = strtoull(at + 1, &at, 16);
        mapping->is_readable = at[1] == 'r';
        mapping->is_code = at[3] == 'x';
        mapping->is_shared = at[4] == 's';
        mapping->offset = strtoull(at + 5, &at, 16);
        mapping->inode = strtoull(at + 1 + strcspn(at + 1, " "), &at, 10);
        mapping->path = at + strspn(at, " ");
    }
}

static REA__NORETURN void rea__become(const char *const *command, int gate) {
    char go;
    long got;
    while ((got = read(gate, &go, 1)) < 0 && errno == EINTR) {
    }
    /* With no byte, the tracer has died. */
    if (got == 1) {
        execvp(command[0], (char *const *)command);
        int cause = errno;
        if (write(gate, &cause, sizeof cause) < 0) _exit(126);
    }
    _exit(127);
}

void rea__fork_traced(rea__job *job, const char *const *command, int *id, int *gate) {
    enum { LOCAL = 1, STREAM = 1, MARK_SYSCALLS = 1, KILL_WITH_TRACER = 1 << 20 };
    int ends[2] = {-1, -1};
    long result = rea__syscall(REA__SYS_SOCKETPAIR, LOCAL, (int)STREAM | REA__CLOSE_ON_EXEC, 0,
                               (long)ends, 0);
    if (result < 0) rea__fail(job, REA_ERROR_IO, "%s", strerror((int)-result));
    *gate = ends[0];
    int child = fork(), cause = errno;
    if (!child) {
        close(ends[0]);
        rea__become(command, ends[1]);
    }
    close(ends[1]);
    if (child < 0) rea__fail(job, REA_ERROR_IO, "%s", strerror(cause));
    result = rea__ptrace(REA__PTRACE_SEIZE, child, 0,
                         MARK_SYSCALLS | KILL_WITH_TRACER | 1 << REA__ON_FORK | 1 << REA__ON_VFORK |
                             1 << REA__ON_CLONE | 1 << REA__ON_EXEC | 1 << REA__ON_EXIT);
    if (result < 0) {
        rea__kill(child);
        while (rea__syscall(REA__SYS_WAIT4, child, 0, 0, 0, 0) == -EINTR) {
        }
        rea__fail(job, REA_ERROR_IO,
                  "ptrace is forbidden here (%s); look at kernel.yama.ptrace_scope, a container's "
                  "seccomp profile and CAP_SYS_PTRACE, or a debugger that follows forks",
                  strerror((int)-result));
    }
    *id = child;
}

void rea__open_gate(int gate) {
    enum { NO_SIGPIPE = 0x4000 };
    rea__syscall(REA__SYS_SENDTO, gate, (long)"", 1, NO_SIGPIPE, 0);
}

int rea__exec_error(int gate) {
    enum { DO_NOT_WAIT = 0x40 };
    int cause = 0;
    rea__syscall(REA__SYS_RECVFROM, gate, (long)&cause, sizeof cause, DO_NOT_WAIT, 0);
    return cause;
}

#endif
