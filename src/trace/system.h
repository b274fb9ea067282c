/* The kernel's side of tracing. System calls are made directly, because a header that is included
 * after others under -std=c11 cannot ask the C library for more than ISO C. The numbers are those
 * of Linux's x86-64 ABI. A call that fails returns minus its errno. */
#ifndef REA__TRACE_SYSTEM_H
#define REA__TRACE_SYSTEM_H

#include "base/array.h"

#if defined(__linux__) && defined(__x86_64__) && defined(__LP64__) && defined(__GNUC__) &&         \
    !defined(REA_NO_TRACE)
#define REA__CAN_TRACE

enum {
    REA__PTRACE_PEEKTEXT = 1,
    REA__PTRACE_CONT = 7,
    REA__PTRACE_SINGLESTEP = 9,
    REA__PTRACE_GETREGS = 12,
    REA__PTRACE_SETREGS = 13,
    REA__PTRACE_DETACH = 17,
    REA__PTRACE_SYSCALL = 24,
    REA__PTRACE_GETEVENTMSG = 0x4201,
    REA__PTRACE_GETSIGINFO = 0x4202,
    REA__PTRACE_SEIZE = 0x4206,
    REA__PTRACE_INTERRUPT = 0x4207,
    REA__PTRACE_LISTEN = 0x4208,
    REA__PTRACE_GETSIGMASK = 0x420a,
    REA__PTRACE_SETSIGMASK = 0x420b
};

enum {
    REA__ON_FORK = 1,
    REA__ON_VFORK = 2,
    REA__ON_CLONE = 3,
    REA__ON_EXEC = 4,
    REA__ON_EXIT = 6,
    REA__ON_STOP = 128
};

enum {
    REA__SIGILL = 4,
    REA__SIGTRAP = 5,
    REA__SIGBUS = 7,
    REA__SIGFPE = 8,
    REA__SIGKILL = 9,
    REA__SIGSEGV = 11,
    REA__SYSCALL_STOP = REA__SIGTRAP | 0x80
};
#define REA__SIGNAL_BIT(signal) ((uint64_t)1 << ((signal)-1))
#define REA__SENT_BY_KERNEL 0x80 /* the si_code of an int3 */
#define REA__INT3 0xcc
#define REA__PAGE ((uint64_t)4096)

/* The kernel's user_regs_struct, which it uses for 32-bit programs too. */
typedef struct rea__registers {
    uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi;
    uint64_t call; /* the number of the system call in progress, or -1 */
    uint64_t rip, cs, flags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;
} rea__registers;

typedef struct rea__signal_info {
    int signal, error, code, padding;
    uint64_t address;
    uint8_t rest[104];
} rea__signal_info;

/* A line of /proc/PID/maps. */
typedef struct rea__memory_area {
    uint64_t start, end, offset, inode;
    const char *path; /* "" for anonymous memory */
    bool is_readable, is_code, is_shared;
} rea__memory_area;

/* The memory of the process. The files stay with it when the process goes on to exec. */
typedef struct rea__space {
    int memory, pages; /* /proc/PID/mem and pagemap, or -1 */
    REA__ARRAY(char) text;
    REA__ARRAY(rea__memory_area) mappings; /* point into `text` */
} rea__space;

/* A register by x86's own number. */
REA__INTERNAL uint64_t *rea__register_in(rea__registers *registers, unsigned number);
/* Where argument `index` of a system call is passed. */
REA__INTERNAL uint64_t *rea__call_argument(rea__registers *registers, unsigned bits,
                                           unsigned index);

REA__INTERNAL long rea__ptrace(int request, int tid, uint64_t address, uint64_t data);
REA__INTERNAL long rea__ptrace_with(int request, int tid, uint64_t address, const void *data);
REA__INTERNAL void rea__kill(int id);
REA__INTERNAL void rea__signal_thread(int tid, int signal);
REA__INTERNAL void rea__yield(void);

/* The next thread that stops or ends, among `tid` or, for -1, all that this thread traces. Other
 * children are left alone. Returns 0 when there is none yet and it must not `block`. */
REA__INTERNAL int rea__wait(int tid, int *status, bool block);
REA__INLINE bool rea__is_stopped(int status) { return (status & 0xff) == 0x7f; }

/* /proc/TID/NAME, opened or -1. */
REA__INTERNAL int rea__open_proc(int tid, const char *name, bool for_writing);
REA__INTERNAL void rea__close_file(int *file);
/* These return how many bytes they moved. */
REA__INTERNAL size_t rea__read_at(int file, uint64_t offset, void *out, size_t size);
REA__INTERNAL size_t rea__write_at(int file, uint64_t offset, const void *bytes, size_t size);
/* Reads or writes as the thread itself would: it fails where the thread would fault. */
REA__INTERNAL bool rea__access_as(int tid, bool writes, uint64_t address, void *bytes, size_t size);

/* Reads /proc/TID/NAME into space->text, with a NUL after it, and forgets the mappings. */
REA__INTERNAL const char *rea__read_proc(rea__job *job, rea__space *space, int tid,
                                         const char *name);
REA__INTERNAL void rea__read_mappings(rea__job *job, rea__space *space, int tid);

/* Forks a traced child that waits at `*gate`, stores its id, or fails the job. */
REA__INTERNAL void rea__fork_traced(rea__job *job, const char *const *command, int *id, int *gate);
/* Lets the child go on to exec. */
REA__INTERNAL void rea__open_gate(int gate);
/* For a child that ended before its exec: the errno of that, or 0. */
REA__INTERNAL int rea__exec_error(int gate);

#endif
#endif
