/* Threads and children, from their first stop to their last.
 *
 * A thread is traced. A child with a copy of the memory is cleaned and let go before it runs. A
 * child that shares the memory, as after vfork, shares the breakpoints, so it is helped past them
 * until it execs or is left alone with that memory. */
#include "trace/tracer.h"

#ifdef REA__CAN_TRACE

#include <errno.h>

rea__tracee *rea__tracee_of(const rea__tracer *tracer, int tid) {
    uint32_t index = rea__map_get(&tracer->tracee_of, (uint64_t)tid);
    return index != REA_NONE && tracer->tracees.items[index]->tid == tid
               ? tracer->tracees.items[index]
               : NULL;
}

rea__tracee *rea__add_tracee(rea__tracer *tracer, int tid, bool is_thread) {
    rea__job *job = tracer->job;
    size_t index = 0;
    while (index < tracer->tracees.count && tracer->tracees.items[index]->tid) index++;
    if (index == tracer->tracees.count) {
        rea__tracee *fresh = REA__NEW(&job->scratch, rea__tracee, 1);
        REA__PUSH(&job->scratch, tracer->tracees, fresh);
    }
    rea__tracee *thread = tracer->tracees.items[index];
    REA__RELEASE(&job->scratch, thread->activations);
    REA__ZERO(*thread);
    thread->tid = tid;
    thread->id = is_thread ? (rea_id)tracer->lists.threads.count : REA_NONE;
    if (is_thread) REA__ZERO(*REA__APPEND(&job->keep, tracer->lists.threads));
    *rea__map_place(&job->scratch, &tracer->tracee_of, (uint64_t)tid) = (uint32_t)index;
    return thread;
}

void rea__end_step(rea__tracer *tracer, rea__tracee *thread) {
    rea__breakpoint *breakpoint = thread->stepping;
    if (!breakpoint) return;
    thread->stepping = NULL;
    breakpoint->steppers--;
    rea__update_breakpoint(tracer, breakpoint);
}

void rea__forget_tracee(rea__tracer *tracer, rea__tracee *thread) {
    rea__end_step(tracer, thread);
    rea__stop_logging(tracer, thread);
    tracer->started_count -= thread->tid && thread->id != REA_NONE && thread->id != 0;
    thread->tid = 0;
}

/* This fails only for a thread that was killed, which the next wait reports. */
void rea__resume(const rea__tracee *thread, int signal) {
    int request = thread->stepping   ? REA__PTRACE_SINGLESTEP
                  : thread->watching ? REA__PTRACE_SYSCALL
                                     : REA__PTRACE_CONT;
    rea__ptrace(request, thread->tid, 0, (uint64_t)signal);
}

bool rea__await(rea__tracer *tracer, int tid, int *status) {
    for (;;) {
        rea__report_of_wait report = {0, 0};
        report.tid = rea__wait(-1, &report.status, true);
        if (report.tid == -EINTR) continue;
        if (report.tid < 0) return false;
        *status = report.status;
        bool is_ending = *status >> 16 == REA__ON_EXIT;
        if (report.tid == tid && rea__is_stopped(*status) && !is_ending &&
            *status >> 16 != REA__ON_EXEC)
            return true;
        /* The end of the first thread is not reported while another waits. */
        if (is_ending && report.tid != tid) {
            rea__measure_peaks(tracer, report.tid);
            rea__ptrace(REA__PTRACE_CONT, report.tid, 0, 0);
            continue;
        }
        REA__PUSH(&tracer->job->scratch, tracer->postponed, report);
        if (report.tid == tid) return false;
    }
}

#define REA__SHARES_MEMORY 0x100 /* CLONE_VM */

typedef struct rea__birth {
    uint64_t flags, stack;
} rea__birth;

/* The child starts with the registers of the call that made it. Its parent has not run since. */
static rea__birth rea__birth_of(int tid, rea__registers *registers) {
    enum { STACK_FIELD = 40 };
    bool is_wide = registers->cs == 0x33;
    uint64_t first = *rea__call_argument(registers, is_wide ? 64 : 32, 0);
    if (!is_wide) first = (uint32_t)first;
    rea__birth birth = {0, 0};
    if (registers->call == (is_wide ? 58u : 190u)) birth.flags = REA__SHARES_MEMORY;
    rea__watched_call call = rea__watched_call_of(is_wide ? 64 : 32, registers->call);
    if (call == REA__CLONE) birth.flags = first;
    if (call == REA__CLONE3) {
        /* If the flags cannot be read, assume a thread or a vfork: libc uses clone3 for those. */
        if (rea__ptrace_with(REA__PTRACE_PEEKTEXT, tid, first, &birth.flags) < 0)
            birth.flags = REA__SHARES_MEMORY;
        rea__ptrace_with(REA__PTRACE_PEEKTEXT, tid, first + STACK_FIELD, &birth.stack);
    }
    return birth;
}

static void rea__let_copy_go(rea__tracer *tracer, int tid) {
    rea__job *job = tracer->job;
    if (!tracer->is_blind) {
        int memory = tracer->child_memory = rea__open_proc(tid, "mem", true);
        uint64_t mask;
        if (memory < 0 && rea__ptrace_with(REA__PTRACE_GETSIGMASK, tid, sizeof mask, &mask) == 0)
            rea__fail(job, REA_ERROR_IO, "the breakpoints cannot be taken out of its child %d",
                      tid);
        rea__clean_memory(tracer, memory);
        rea__close_file(&tracer->child_memory);
    }
    rea__ptrace(REA__PTRACE_DETACH, tid, 0, 0);
}

void rea__adopt_child(rea__tracer *tracer, int tid, int status) {
    rea__registers registers;
    REA__ZERO(registers);
    rea__ptrace_with(REA__PTRACE_GETREGS, tid, 0, &registers);
    rea__birth birth = rea__birth_of(tid, &registers);
    /* It is listed first, so that a failure kills it. */
    int probe =
        rea__open_proc(tracer->pid, rea__format(&tracer->job->scratch, "task/%d", tid), false);
    rea__tracee *thread = rea__add_tracee(tracer, tid, probe >= 0);
    rea__close_file(&probe);
    if (thread->id == REA_NONE && !(birth.flags & REA__SHARES_MEMORY)) {
        rea__let_copy_go(tracer, tid);
        thread->tid = 0;
        return;
    }
    thread->registers = registers;
    thread->is_released = tracer->has_ended;
    rea__note_signal_mask(thread);
    if (thread->id == REA_NONE) {
        rea__note_inherited_action(tracer, thread);
    } else {
        rea__start_measuring(tracer, thread, birth.stack);
        tracer->started_count++;
        while (tracer->discards.count) {
            rea__breakpoint *discard = tracer->discards.items[--tracer->discards.count];
            discard->roles |= REA__ROLE_DISCARD;
            rea__update_breakpoint(tracer, discard);
        }
        thread->is_logging = tracer->logging_count != 0;
        tracer->logging_count += thread->is_logging;
    }
    /* Its first stop is then dealt with as any other. */
    rea__report_of_wait report = {tid, status};
    REA__PUSH(&tracer->job->scratch, tracer->postponed, report);
}

void rea__release_children(rea__tracer *tracer) {
    bool is_clean = false;
    for (size_t i = 0; i < tracer->tracees.count; i++) {
        rea__tracee *child = tracer->tracees.items[i];
        if (!child->tid || child->id != REA_NONE || child->is_released) continue;
        if (!is_clean) rea__clean_memory(tracer, tracer->space.memory);
        is_clean = child->is_released = true;
        child->was_stepping = child->stepping != NULL;
        child->stepping = child->watching = NULL;
        rea__ptrace(REA__PTRACE_INTERRUPT, child->tid, 0, 0);
    }
}

void rea__detach_released(rea__tracer *tracer, rea__tracee *child, int status) {
    int tid = child->tid,
        signal = status >> 16 || status >> 8 == REA__SYSCALL_STOP ? 0 : status >> 8;
    if (signal == REA__SIGTRAP) {
        rea__signal_info info;
        rea__registers *registers = &child->registers;
        uint64_t code = 0;
        REA__ZERO(info);
        rea__ptrace_with(REA__PTRACE_GETSIGINFO, tid, 0, &info);
        rea__ptrace_with(REA__PTRACE_GETREGS, tid, 0, registers);
        rea__ptrace_with(REA__PTRACE_PEEKTEXT, tid, --registers->rip, &code);
        bool was_breakpoint = info.code == REA__SENT_BY_KERNEL && (uint8_t)code != REA__INT3;
        if (was_breakpoint) rea__ptrace_with(REA__PTRACE_SETREGS, tid, 0, registers);
        if (was_breakpoint || (info.code > 0 && child->was_stepping)) signal = 0;
    } else if (!signal && rea__has_pending_trap(tracer, tid)) {
        /* It hit a breakpoint just before it was interrupted. */
        rea__ptrace(REA__PTRACE_CONT, tid, 0, 0);
        return;
    }
    rea__ptrace(REA__PTRACE_DETACH, tid, 0, (uint64_t)signal);
    child->tid = 0;
}

#endif
