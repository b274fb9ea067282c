/* Hiding the tracer's traps from the program.
 *
 * To deliver a trap that is blocked or ignored, the kernel unblocks SIGTRAP and resets its action,
 * and the tracer hears of it only afterwards. So it keeps its own copy of both, from the system
 * calls that syscalls.c watches, and puts them back after each trap. */
#include "trace/tracer.h"

#ifdef REA__CAN_TRACE

#include <errno.h>
#include <stdlib.h>

/* ---- What the program has set ---- */

#define REA__TRAP_BIT REA__SIGNAL_BIT(REA__SIGTRAP)
#define REA__IGNORE_SIGNAL 1

static uint64_t rea__signal_mask(const rea__tracee *thread) {
    uint64_t mask = 0;
    rea__ptrace_with(REA__PTRACE_GETSIGMASK, thread->tid, sizeof mask, &mask);
    return mask;
}

/* Only sigfillset blocks all of these, and it blocks SIGTRAP too. */
static bool rea__blocks_everything(uint64_t mask) {
    const uint64_t faults = REA__SIGNAL_BIT(REA__SIGILL) | REA__SIGNAL_BIT(REA__SIGBUS) |
                            REA__SIGNAL_BIT(REA__SIGFPE) | REA__SIGNAL_BIT(REA__SIGSEGV);
    return (mask & faults) == faults;
}

void rea__note_signal_mask(rea__tracee *thread) {
    uint64_t mask = rea__signal_mask(thread);
    thread->trap_mask = mask & REA__TRAP_BIT ? mask : 0;
    thread->spares_trap = !thread->trap_mask && rea__blocks_everything(mask);
}

/* Threads share their actions, and a child has its own. */
static uint8_t *rea__trap_action(rea__tracer *tracer, rea__tracee *thread) {
    return thread->id == REA_NONE ? thread->trap_action : tracer->trap.action;
}

static uint64_t rea__trap_handler(rea__tracer *tracer, rea__tracee *thread) {
    return rea__load(rea__trap_action(tracer, thread), tracer->bits / 8);
}

/* Whether SIGTRAP is in the set on a line of /proc/TID/status. */
static bool rea__status_has_trap(rea__tracer *tracer, int tid, const char *label) {
    const char *line = strstr(rea__read_proc(tracer->job, &tracer->space, tid, "status"), label);
    return line && strtoull(line + strlen(label), NULL, 16) & REA__TRAP_BIT;
}

bool rea__has_pending_trap(rea__tracer *tracer, int tid) {
    return rea__status_has_trap(tracer, tid, "\nSigPnd:") &&
           !rea__status_has_trap(tracer, tid, "\nSigBlk:");
}

void rea__note_inherited_action(rea__tracer *tracer, rea__tracee *thread) {
    uint8_t *action = rea__trap_action(tracer, thread);
    if (rea__status_has_trap(tracer, thread->tid, "\nSigCgt:")) {
        memmove(action, tracer->trap.action, REA__ACTION_SIZE);
        return;
    }
    memset(action, 0, REA__ACTION_SIZE);
    if (rea__status_has_trap(tracer, thread->tid, "\nSigIgn:")) action[0] = REA__IGNORE_SIGNAL;
}

static void rea__note_own_trap(rea__tracer *tracer, rea__tracee *thread) {
    const uint32_t resets_handler = 0x80000000;
    uint8_t *action = rea__trap_action(tracer, thread);
    rea__note_signal_mask(thread);
    if (rea__trap_handler(tracer, thread) != REA__IGNORE_SIGNAL &&
        rea__load(action + tracer->bits / 8, 4) & resets_handler)
        memset(action, 0, REA__ACTION_SIZE);
}

/* The memory of an undumpable program's children cannot be opened, so lift all breakpoints now. */
static void rea__go_blind(rea__tracer *tracer) {
    if (tracer->is_blind) return;
    tracer->is_blind = true;
    for (size_t i = 0; i < tracer->breakpoints.count; i++)
        rea__update_breakpoint(tracer, tracer->breakpoints.items[i]);
    REA__PUSH(&tracer->job->keep, tracer->lists.warnings,
              "the program made itself undumpable, and ran on with no breakpoints");
}

bool rea__note_system_call(rea__tracer *tracer, rea__tracee *thread) {
    enum { SET_DUMPABLE = 4, MASK_BUDGET = 200, ACTION_BUDGET = 5000 };
    rea__registers *registers = &thread->registers;
    uint32_t first = (uint32_t)*rea__call_argument(registers, tracer->bits, 0);
    uint64_t second = rea__as_address(tracer, *rea__call_argument(registers, tracer->bits, 1));
    rea__watched_call call = rea__watched_call_of(tracer->bits, registers->call);
    if (call == REA__SET_MASK) rea__note_signal_mask(thread);
    /* Some programs make these calls all the time. A full mask can be told without watching. */
    tracer->trap.is_singled_out |=
        thread->spares_trap || (thread->trap_mask && !rea__blocks_everything(thread->trap_mask));
    bool is_needed = call == REA__SET_MASK
                         ? tracer->trap.is_singled_out
                         : call != REA__SET_ACTION || rea__trap_handler(tracer, thread);
    if (thread->id != REA_NONE && thread->watching->roles & REA__ROLE_WATCH &&
        ++thread->watching->watches >= (call == REA__SET_MASK ? MASK_BUDGET : ACTION_BUDGET) &&
        !is_needed) {
        thread->watching->roles &= (uint16_t)~REA__ROLE_WATCH;
        rea__update_breakpoint(tracer, thread->watching);
    }
    if ((uint32_t)registers->rax) return call != REA__UNWATCHED;
    if (call == REA__SET_ACTION && first == REA__SIGTRAP && second)
        rea__read_at(tracer->space.memory, second, rea__trap_action(tracer, thread),
                     3 * tracer->bits / 8 + 8);
    if (call == REA__PRCTL && first == SET_DUMPABLE && !second) {
        int probe = rea__open_proc(thread->tid, "mem", true);
        if (probe < 0) rea__go_blind(tracer);
        rea__close_file(&probe);
    }
    return call != REA__UNWATCHED;
}

/* ---- Putting it back ---- */

/* The address of a system call instruction to borrow. The vDSO always has one. */
static uint64_t rea__find_system_call(rea__tracer *tracer) {
    for (size_t i = tracer->mapped.count; !tracer->trap.syscall_address && i--;) {
        const rea__mapped *mapped = &tracer->mapped.items[i];
        if (mapped->is_gone || !mapped->file || strcmp(mapped->file->path, "[vdso]") != 0) continue;
        rea__reader code = rea__live_bytes(tracer, tracer->space.memory, mapped->start,
                                           mapped->end - mapped->start);
        for (size_t at = 0; !tracer->trap.syscall_address && at < code.size; at++)
            if (rea__enters_kernel(tracer->bits, rea__slice(&code, at, 2)))
                tracer->trap.syscall_address = mapped->start + at;
    }
    return tracer->trap.syscall_address;
}

/* Makes the thread call rt_sigaction, with every signal blocked. The `signal` that it has
 * stopped for, unless that is 0, becomes pending again. */
static bool rea__restore_action(rea__tracer *tracer, rea__tracee *thread, int signal) {
    /* The top of the stack is borrowed, since what lies below it may be a guard page. */
    uint64_t place = thread->registers.rsp, everything = UINT64_MAX;
    uint8_t saved[REA__ACTION_SIZE];
    size_t size = rea__read_at(tracer->space.memory, place, saved, sizeof saved);
    if (size < sizeof saved || !rea__find_system_call(tracer)) return true;
    rea__write_at(tracer->space.memory, place, rea__trap_action(tracer, thread), size);
    rea__registers call = thread->registers;
    uint64_t arguments[] = {REA__SIGTRAP, place, 0, sizeof everything};
    for (unsigned i = 0; i < REA__COUNT(arguments); i++)
        *rea__call_argument(&call, tracer->bits, i) = arguments[i];
    call.rax = rea__call_number(tracer->bits, REA__SET_ACTION);
    call.rip = tracer->trap.syscall_address;
    rea__ptrace_with(REA__PTRACE_SETSIGMASK, thread->tid, sizeof everything, &everything);
    rea__ptrace_with(REA__PTRACE_SETREGS, thread->tid, 0, &call);
    bool has_missed_stop = false;
    for (int stops = 0, status; stops < 2;) {
        rea__ptrace(REA__PTRACE_SYSCALL, thread->tid, 0, (uint64_t)signal);
        if (!rea__await(tracer, thread->tid, &status)) return false;
        stops += status >> 8 == REA__SYSCALL_STOP;
        signal = status >> 8 == REA__SYSCALL_STOP || status >> 16 ? 0 : status >> 8;
        /* The thread joins a group stop as soon as it runs again. */
        has_missed_stop |= status >> 16 == REA__ON_STOP;
    }
    rea__write_at(tracer->space.memory, place, saved, size);
    rea__ptrace_with(REA__PTRACE_SETREGS, thread->tid, 0, &thread->registers);
    if (has_missed_stop) rea__ptrace(REA__PTRACE_INTERRUPT, thread->tid, 0, 0);
    return true;
}

bool rea__undo_trap(rea__tracer *tracer, rea__tracee *thread) {
    uint64_t mask = rea__signal_mask(thread), handler = rea__trap_handler(tracer, thread);
    bool was_blocked = (thread->trap_mask && !(thread->trap_mask & ~(mask | REA__TRAP_BIT))) ||
                       (rea__blocks_everything(mask) && !thread->spares_trap);
    bool was_reset = handler != 0;
    if (was_reset && handler != REA__IGNORE_SIGNAL) {
        /* A handler that is still there proves that the signal was not blocked. */
        was_reset = !rea__status_has_trap(tracer, thread->tid, "\nSigCgt:");
        if (tracer->lists.threads.count == 1 || thread->id == REA_NONE) was_blocked = was_reset;
    }
    if (was_reset && !rea__restore_action(tracer, thread, 0)) return false;
    if (was_blocked) mask |= REA__TRAP_BIT;
    if (was_blocked || was_reset)
        rea__ptrace_with(REA__PTRACE_SETSIGMASK, thread->tid, sizeof mask, &mask);
    return true;
}

/* ---- The program's own traps ---- */

static char rea__thread_state(rea__tracer *tracer, int tid) {
    const char *name_end = strrchr(rea__read_proc(tracer->job, &tracer->space, tid, "stat"), ')');
    return name_end && name_end[1] ? name_end[2] : 'X';
}

/* Keeps each thread that could reset the handler from running, until its next stop is dealt with.
 * One that sleeps will stop before it runs again. */
static void rea__hold_blocking_threads(rea__tracer *tracer, const rea__tracee *except) {
    for (size_t i = 0; i < tracer->tracees.count; i++) {
        rea__tracee *other = tracer->tracees.items[i];
        if (!other->tid || other == except || other->id == REA_NONE ||
            !rea__status_has_trap(tracer, other->tid, "\nSigBlk:") ||
            rea__thread_state(tracer, other->tid) == 't')
            continue;
        other->is_held = rea__ptrace(REA__PTRACE_INTERRUPT, other->tid, 0, 0) == 0;
        while (other->is_held && rea__thread_state(tracer, other->tid) == 'R') rea__yield();
    }
}

void rea__end_hold(rea__tracee *thread) {
    enum { RESTART_UNLESS_HANDLED = 514 }; /* the kernel's ERESTARTNOHAND */
    rea__registers *registers = &thread->registers;
    if (thread->is_held && rea__ptrace_with(REA__PTRACE_GETREGS, thread->tid, 0, registers) == 0 &&
        (int32_t)registers->call >= 0 && (int64_t)registers->rax == -EINTR) {
        registers->rax = (uint64_t)-RESTART_UNLESS_HANDLED;
        rea__ptrace_with(REA__PTRACE_SETREGS, thread->tid, 0, registers);
    }
    thread->is_held = false;
}

void rea__deliver_own_trap(rea__tracer *tracer, rea__tracee *thread, const rea__signal_info *info) {
    uint64_t handler = rea__trap_handler(tracer, thread);
    bool is_forced = info->code > 0;
    if (handler == REA__IGNORE_SIGNAL && !is_forced) {
        rea__resume(thread, 0);
        return;
    }
    /* A trap that is forced on a thread that blocks it ends the program untraced too. */
    bool is_contested = handler > REA__IGNORE_SIGNAL && tracer->lists.threads.count > 1 &&
                        !(is_forced && thread->trap_mask);
    int status;
    if (is_contested) rea__hold_blocking_threads(tracer, thread);
    if (is_contested && !rea__status_has_trap(tracer, thread->tid, "\nSigCgt:")) {
        uint64_t mask = rea__signal_mask(thread), all_but_trap = ~REA__TRAP_BIT;
        if (!rea__restore_action(tracer, thread, REA__SIGTRAP)) return;
        /* It takes the same signal again, before it runs any code. */
        rea__ptrace_with(REA__PTRACE_SETSIGMASK, thread->tid, sizeof mask, &all_but_trap);
        rea__ptrace(REA__PTRACE_INTERRUPT, thread->tid, 0, 0);
        rea__ptrace(REA__PTRACE_CONT, thread->tid, 0, 0);
        if (!rea__await(tracer, thread->tid, &status)) return;
        while (status >> 8 != REA__SIGTRAP && rea__has_pending_trap(tracer, thread->tid)) {
            rea__ptrace(REA__PTRACE_CONT, thread->tid, 0, status >> 16 ? 0 : (uint64_t)status >> 8);
            if (!rea__await(tracer, thread->tid, &status)) return;
        }
        rea__ptrace_with(REA__PTRACE_SETSIGMASK, thread->tid, sizeof mask, &mask);
    }
    rea__note_own_trap(tracer, thread);
    /* Its next stop shows that it has entered the handler. */
    if (is_contested) rea__ptrace(REA__PTRACE_INTERRUPT, thread->tid, 0, 0);
    rea__resume(thread, REA__SIGTRAP);
    if (is_contested && rea__await(tracer, thread->tid, &status)) {
        rea__report_of_wait report = {thread->tid, status};
        REA__PUSH(&tracer->job->scratch, tracer->postponed, report);
    }
}

#endif
