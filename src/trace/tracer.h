/* The tracer's state.
 *
 * Each function starts with one breakpoint, at its entry. The first hit builds its CFG and
 * plants the rest. A breakpoint has roles, and is lifted when it has none left; while it has some,
 * the tracer executes the instruction in the thread's place, so no other thread slips past it. Only
 * the thread that hit a breakpoint ever waits. A lifted breakpoint is remembered, since another
 * thread may have hit it already. */
#ifndef REA__TRACER_H
#define REA__TRACER_H

#include "cfg/cfg.h"
#include "graph/names.h"
#include "trace/system.h"
#include "trace/trace.h"

#ifdef REA__CAN_TRACE

enum {
    REA__ROLE_PLAN = 1,       /* the entry of a function that has not run yet */
    REA__ROLE_GROUP = 2,      /* stands for a run of constant adjustments, once */
    REA__ROLE_ADJUST = 4,     /* an adjustment to be measured */
    REA__ROLE_CALL = 8,       /* an indirect call */
    REA__ROLE_START = 16,     /* the program's entry point */
    REA__ROLE_LOADER = 32,    /* the loader has changed the set of libraries */
    REA__ROLE_OPEN = 64,      /* the log starts here */
    REA__ROLE_CLOSE = 128,    /* and may end here */
    REA__ROLE_WATCH = 256,    /* leads to a system call that changes what the tracer relies on */
    REA__ROLE_EXEC = 512,     /* leads to an exec, which discards the stack */
    REA__ROLE_DISCARD = 1024, /* leads to the madvise with which a thread ends */
    /* The entries of the C library's functions of these names. */
    REA__ROLE_SYSCALL = 2048,
    REA__ROLE_SET_CONTEXT = 4096,
    REA__ROLE_SWAP_CONTEXT = 8192
};

typedef struct rea__breakpoint {
    uint64_t address; /* in the process */
    uint64_t stops;
    uint32_t quiet_stops; /* since it last showed something new */
    uint32_t steppers;    /* threads that are stepping over it, which keep it lifted */
    uint32_t watches;     /* stops for its system call or library function */
    rea_id mapped;
    rea_id function;
    rea_id adjustment;                   /* its record, once it has run */
    uint32_t first_member, member_count; /* of its group, in `members` */
    int64_t reach;                       /* how far below the stack pointer here that group goes */
    uint16_t roles;
    uint8_t original;
    uint8_t target_register; /* of a call through a thunk; or REA__ABSENT */
    bool is_planted;
    bool is_asleep;     /* lifted until the log starts again */
    bool is_constant;   /* its adjustment is the same each time */
    bool loads_pointer; /* its adjustment sets the stack pointer, so it can switch stacks */
    bool loses_height;  /* the analysis cannot relate the new stack pointer to the old */
    bool is_tail;       /* its call */
    bool is_frameless;  /* only the return address is on the stack here */
} rea__breakpoint;

/* A file, however often it is mapped. */
typedef struct rea__traced_file {
    const char *path;
    uint64_t inode;
    rea_program *program;  /* NULL when it cannot be read */
    rea__builder *builder; /* once it is analysed */
    rea_id module;         /* its index in the result, or REA_NONE until it is used */
    rea__map names;        /* by the address of a function: its name in the tracer's `names` */
    rea__map adjustments;  /* by address: the record */
    bool is_opened;
} rea__traced_file;

/* Code in the process's memory. */
typedef struct rea__mapped {
    uint64_t start, end;
    uint64_t origin; /* where offset 0 of the file would lie */
    uint64_t bias;   /* what is added to the file's addresses, once `image` is set */
    const rea__image *image;
    rea__traced_file *file; /* NULL for anonymous memory */
    bool is_gone, is_seen, is_set_up, is_shared, is_traced;
} rea__mapped;

/* A running function, as far as the log has seen. */
typedef struct rea__activation {
    uint64_t top; /* the stack pointer before its call */
    uint64_t function;
} rea__activation;

#define REA__ACTION_SIZE 32 /* of the kernel's struct sigaction */

typedef struct rea__tracee {
    int tid;   /* 0 once it is gone */
    rea_id id; /* in the result; REA_NONE for a child that shares the memory, as after vfork */
    bool is_released;  /* such a child, of a program that is over: it is to be detached */
    bool was_stepping; /* when it was released */
    bool is_held;      /* interrupted while another thread got a SIGTRAP */
    rea__registers registers;

    rea__breakpoint *stepping; /* the one that it is stepping over, with the registers before */
    rea__registers before;
    rea__breakpoint *watching; /* the one whose system call is awaited */
    bool is_in_call;
    bool asked_untraced;  /* the call is a clone whose CLONE_UNTRACED the tracer has cleared */
    unsigned stray_calls; /* others that it has made meanwhile */
    uint64_t trap_mask;   /* SIGTRAP is blocked while all of these signals are; or 0 */
    bool spares_trap;     /* its mask blocks the other fault signals, but not SIGTRAP */
    uint8_t trap_action[REA__ACTION_SIZE]; /* of a child */

    uint64_t base;       /* its first stack pointer; 0 before the entry point */
    uint64_t bottom;     /* of its stack, or 0 when that is not known */
    uint64_t painted;    /* the paint reaches from here to `base` */
    bool has_main_stack; /* which grows, so that `bottom` is only how far it may */
    rea_fault fault;     /* the last signal that it was given */

    bool is_logging;
    uint64_t log_top; /* the stack pointer at the entry that started its log */
    uint64_t log_end; /* the return address there; 0 when the log lasts as long as the thread */
    REA__ARRAY(rea__activation) activations;
} rea__tracee;

typedef struct rea__report_of_wait {
    int tid, status;
} rea__report_of_wait;

/* The lists of the result, while they grow. */
typedef struct rea__trace_lists {
    REA__ARRAY(rea_traced_module) modules;
    REA__ARRAY(rea_traced_thread) threads;
    REA__ARRAY(rea_adjustment) adjustments;
    REA__ARRAY(rea_observed_call) calls;
    rea__names call_ids; /* by site and target */
    REA__ARRAY(rea_event) events;
    rea__texts names, warnings;
} rea__trace_lists;

/* What it takes to keep the program's own use of SIGTRAP as it was; see signals.c. */
typedef struct rea__trap_state {
    uint8_t action[REA__ACTION_SIZE]; /* its rt_sigaction, whose first word is the handler */
    uint64_t syscall_address;         /* of an instruction with which to restore that */
    bool is_singled_out; /* a signal mask has treated SIGTRAP unlike the other faults */
} rea__trap_state;

typedef struct rea__tracer {
    rea__job *job;
    rea_trace_options how;
    int pid, gate;
    int child_memory; /* of a forked child, while it is cleaned; or -1 */
    bool has_ended;
    unsigned bits; /* 0 before the first exec */
    rea__space space;
    REA__ARRAY(rea__tracee *) tracees;
    rea__map tracee_of;                        /* by thread id */
    REA__ARRAY(rea__report_of_wait) postponed; /* met while waiting for one thread */
    size_t next_postponed;

    REA__ARRAY(rea__traced_file *) files;
    REA__ARRAY(rea__mapped) mapped;
    uint64_t entry, loader_entry;
    rea__traced_file *executable;
    rea_id root; /* its main function */

    REA__ARRAY(rea__breakpoint *) breakpoints;
    rea__map breakpoint_at;
    REA__ARRAY(rea__breakpoint *) asleep;
    REA__ARRAY(rea__breakpoint *) discards; /* lifted until a thread starts */
    rea__addresses members;                 /* the files' own addresses */
    REA__ARRAY(uint8_t) buffer;
    bool is_blind;         /* the program is undumpable, so it gets no breakpoints */
    bool has_shadow_stack; /* so only the processor can make a call */
    bool has_found_from;
    size_t logging_count;
    size_t started_count; /* threads that are alive, the first aside */
    uint64_t quiet_stops; /* of all breakpoints */

    rea__trap_state trap;

    rea_trace *trace;
    rea__trace_lists lists;
    uint64_t largest_adjustment;
} rea__tracer;

REA__INLINE uint64_t rea__as_address(const rea__tracer *tracer, uint64_t value) {
    return tracer->bits == 64 ? value : (uint32_t)value;
}

/* The word at an address, or 0. */
REA__INLINE uint64_t rea__live_word(const rea__tracer *tracer, uint64_t address, size_t width) {
    uint64_t value = 0;
    rea__read_at(tracer->space.memory, address, &value, width);
    return value;
}

/* An argument of the function at whose entry a thread stands, counted from 0. */
REA__INLINE uint64_t rea__live_argument(const rea__tracer *tracer, rea__tracee *thread,
                                        unsigned index) {
    if (tracer->bits == 64) return *rea__call_argument(&thread->registers, 64, index);
    return rea__live_word(tracer, thread->registers.rsp + (uint64_t)4 * (index + 1), 4);
}

/* Up to `size` bytes, in a buffer that the next such call reuses. */
REA__INLINE rea__reader rea__live_bytes(rea__tracer *tracer, int file, uint64_t offset,
                                        size_t size) {
    REA__RESERVE(&tracer->job->scratch, tracer->buffer, size);
    return rea__reader_of(tracer->buffer.items,
                          rea__read_at(file, offset, tracer->buffer.items, size));
}

/* ---- modules.c ---- */

/* Brings `mapped` up to date. When the loader is at rest, new code `is_ready` for breakpoints. */
REA__INTERNAL void rea__survey_code(rea__tracer *tracer, int tid, bool is_ready);
/* The code that holds an address, or REA_NONE. */
REA__INTERNAL rea_id rea__mapped_at(const rea__tracer *tracer, uint64_t address);
REA__INTERNAL rea_place rea__place_in_run(rea__tracer *tracer, rea_id mapped, uint64_t address);
/* The place of an address in a function that the analysis knows. */
REA__INTERNAL rea_place rea__place_in_function(rea__tracer *tracer, rea__traced_file *file,
                                               rea_id function, uint64_t own_address);
REA__INTERNAL void rea__note_static_depth(rea__tracer *tracer);

/* ---- breakpoints.c ---- */

/* The breakpoint that is or was at an address, or NULL. */
REA__INTERNAL rea__breakpoint *rea__breakpoint_at(const rea__tracer *tracer, uint64_t address);
/* Gives roles to the instruction at an address of mapped code. Returns NULL when memory does not
 * hold what the file does. */
REA__INTERNAL rea__breakpoint *rea__add_roles(rea__tracer *tracer, rea_id mapped, uint64_t address,
                                              unsigned roles);
/* Plants or lifts it, as its roles and state ask. */
REA__INTERNAL void rea__update_breakpoint(rea__tracer *tracer, rea__breakpoint *breakpoint);
REA__INTERNAL void rea__guard_entries(rea__tracer *tracer, rea_id mapped);
REA__INTERNAL void rea__plan_function(rea__tracer *tracer, rea__breakpoint *entry);
/* Takes every breakpoint out of the memory behind a file, which may be a forked copy. */
REA__INTERNAL void rea__clean_memory(rea__tracer *tracer, int memory);

/* ---- execute.c ---- */

/* Does to the registers and memory what the instruction would. Returns false, and changes nothing,
 * when only the processor can. */
REA__INTERNAL bool rea__execute(rea__tracer *tracer, rea__tracee *thread,
                                const rea__breakpoint *breakpoint);

/* ---- syscalls.c ---- */

typedef enum rea__watched_call {
    REA__SET_ACTION,
    REA__SET_MASK,
    REA__PRCTL,
    REA__CLONE,
    REA__CLONE3,
    REA__MADVISE, /* from here on, a stop before the call is enough */
    REA__EXECVE,
    REA__EXECVEAT,
    REA__UNWATCHED
} rea__watched_call;

REA__INTERNAL uint32_t rea__call_number(unsigned bits, rea__watched_call call);
REA__INTERNAL rea__watched_call rea__watched_call_of(unsigned bits, uint64_t number);
REA__INTERNAL bool rea__enters_kernel(unsigned bits, rea__reader code);
REA__INTERNAL void rea__watch_system_calls(rea__tracer *tracer, rea_id mapped);
/* At the entry of the C library's `syscall`. */
REA__INTERNAL void rea__watch_generic_call(rea__tracer *tracer, rea__tracee *thread,
                                           rea__breakpoint *breakpoint);
/* At the start of a system call, and at its end. */
REA__INTERNAL void rea__hide_untraced_flag(rea__tracer *tracer, rea__tracee *thread);
REA__INTERNAL void rea__restore_untraced_flag(rea__tracer *tracer, rea__tracee *thread);

/* ---- signals.c ---- */

/* At the end of a system call. Returns whether it is of a kind that is watched. */
REA__INTERNAL bool rea__note_system_call(rea__tracer *tracer, rea__tracee *thread);
REA__INTERNAL void rea__note_signal_mask(rea__tracee *thread);
REA__INTERNAL void rea__note_inherited_action(rea__tracer *tracer, rea__tracee *thread);
REA__INTERNAL bool rea__has_pending_trap(rea__tracer *tracer, int tid);
/* Resumes a thread with a SIGTRAP of the program's own, and sees that its handler is in place. */
REA__INTERNAL void rea__deliver_own_trap(rea__tracer *tracer, rea__tracee *thread,
                                         const rea__signal_info *info);
/* At an event's stop: restarts the system call that failed only because the thread was held. */
REA__INTERNAL void rea__end_hold(rea__tracee *thread);
/* Undoes what the kernel did to the program's signals to deliver a trap of the tracer's. Returns
 * false when the thread was killed meanwhile. */
REA__INTERNAL bool rea__undo_trap(rea__tracer *tracer, rea__tracee *thread);

/* ---- peak.c ---- */

/* At a thread's first instruction. `bottom` is that of its stack, or 0 when the clone did not say.
 */
REA__INTERNAL void rea__start_measuring(rea__tracer *tracer, rea__tracee *thread, uint64_t bottom);
/* Counts a stack pointer toward the peak. Returns its depth, or -1 on another stack. */
REA__INTERNAL int64_t rea__note_stack_pointer(rea__tracer *tracer, const rea__tracee *thread,
                                              uint64_t pointer);
/* Notes it if the thread's stack pointer, now or next, is on a stack other than its own. */
REA__INTERNAL void rea__note_other_stack(rea__tracer *tracer, const rea__tracee *thread,
                                         uint64_t pointer);
/* Whether the adjustment that has just run was a switch of stacks, which takes no stack. */
REA__INTERNAL bool rea__has_switched_stacks(rea__tracer *tracer, const rea__tracee *thread,
                                            const rea__breakpoint *breakpoint);
/* At the entry of setcontext or swapcontext. */
REA__INTERNAL void rea__note_next_context(rea__tracer *tracer, rea__tracee *thread,
                                          rea__breakpoint *breakpoint);
/* `tid` is any thread that is still alive. */
REA__INTERNAL void rea__measure_peak(rea__tracer *tracer, rea__tracee *thread, int tid);
REA__INTERNAL void rea__measure_peaks(rea__tracer *tracer, int tid);
/* Before a signal is delivered, and when it turns out to have ended the thread. */
REA__INTERNAL void rea__note_signal(rea__tracer *tracer, rea__tracee *thread,
                                    const rea__signal_info *info);
REA__INTERNAL void rea__report_fault(rea__tracer *tracer, rea__tracee *thread);

/* ---- record.c ---- */

/* Handles the roles that apply before the instruction runs. It is idempotent. */
REA__INTERNAL void rea__arrive(rea__tracer *tracer, rea__tracee *thread,
                               rea__breakpoint *breakpoint);
/* Records what the instruction did, from thread->before to thread->registers. */
REA__INTERNAL void rea__observe(rea__tracer *tracer, rea__tracee *thread,
                                rea__breakpoint *breakpoint);
REA__INTERNAL void rea__stop_logging(rea__tracer *tracer, rea__tracee *thread);
/* Points the result at the arrays as they are now. */
REA__INTERNAL void rea__publish_trace(rea__tracer *tracer);

/* ---- threads.c ---- */

REA__INTERNAL rea__tracee *rea__tracee_of(const rea__tracer *tracer, int tid);
REA__INTERNAL rea__tracee *rea__add_tracee(rea__tracer *tracer, int tid, bool is_thread);
REA__INTERNAL void rea__forget_tracee(rea__tracer *tracer, rea__tracee *thread);
REA__INTERNAL void rea__end_step(rea__tracer *tracer, rea__tracee *thread);
REA__INTERNAL void rea__resume(const rea__tracee *thread, int signal);
/* At the first stop of a new thread or process. */
REA__INTERNAL void rea__adopt_child(rea__tracer *tracer, int tid, int status);
/* When the memory is left to the children that share it, if there are any. */
REA__INTERNAL void rea__release_children(rea__tracer *tracer);
REA__INTERNAL void rea__detach_released(rea__tracer *tracer, rea__tracee *child, int status);
/* Waits for one thread, and postpones the others. Returns false when it has ended. */
REA__INTERNAL bool rea__await(rea__tracer *tracer, int tid, int *status);

#endif
#endif
