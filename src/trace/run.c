/* Running a program: the loop that waits for its threads, and what each kind of stop means.
 *
 * The kernel kills every traced thread when the tracer dies, and the job's cleanup does so when the
 * call fails. So no process is ever left stopped, or running with breakpoints. */
#include "trace/tracer.h"

#ifdef REA__CAN_TRACE

#include <errno.h>

static void rea__close_space(rea__space *space) {
    rea__close_file(&space->memory);
    rea__close_file(&space->pages);
}

static void rea__end_tracer(void *resource) {
    rea__tracer *tracer = (rea__tracer *)resource;
    rea__close_space(&tracer->space);
    rea__close_file(&tracer->gate);
    rea__close_file(&tracer->child_memory);
    if (!tracer->pid) return;
    /* None of these has been reaped, so no other process can have its id. */
    if (!tracer->has_ended) rea__kill(tracer->pid);
    for (size_t i = 0; i < tracer->tracees.count; i++) {
        int tid = tracer->tracees.items[i]->tid;
        if (tid && rea__ptrace(REA__PTRACE_INTERRUPT, tid, 0, 0) == 0) rea__kill(tid);
        if (tid) rea__ptrace(REA__PTRACE_CONT, tid, 0, 0);
    }
    for (int tid, status = 0; (tid = rea__wait(-1, &status, true)) > 0 || tid == -EINTR;) {
        if (tid < 0 || !rea__is_stopped(status)) continue;
        rea__kill(tid);
        rea__ptrace(REA__PTRACE_CONT, tid, 0, 0);
    }
    if (!tracer->has_ended && tracer->how.on_process) tracer->how.on_process(tracer->how.user, 0);
}

static bool rea__fetch_registers(rea__tracee *thread) {
    return rea__ptrace_with(REA__PTRACE_GETREGS, thread->tid, 0, &thread->registers) == 0;
}

static uint64_t rea__entry_point(rea__tracer *tracer) {
    enum { ENTRY_KEY = 9 };
    rea__read_proc(tracer->job, &tracer->space, tracer->pid, "auxv");
    rea__reader vector = rea__reader_of(tracer->space.text.items, tracer->space.text.count);
    while (rea__remaining(&vector)) {
        uint64_t key = rea__read(&vector, tracer->bits / 8);
        uint64_t value = rea__read(&vector, tracer->bits / 8);
        if (key == ENTRY_KEY) return value;
    }
    return 0;
}

/* All that the tracer knew of the old program goes. Whichever thread called exec is now the first.
 */
static void rea__on_exec(rea__tracer *tracer) {
    rea__job *job = tracer->job;
    rea__release_children(tracer);
    for (size_t i = 0; i < tracer->mapped.count; i++) tracer->mapped.items[i].is_gone = true;
    for (size_t i = 0; i < tracer->tracees.count; i++)
        if (tracer->tracees.items[i]->id != REA_NONE)
            rea__forget_tracee(tracer, tracer->tracees.items[i]);
    tracer->mapped.count = tracer->breakpoints.count = tracer->asleep.count =
        tracer->discards.count = 0;
    rea__map_clear(&job->scratch, &tracer->breakpoint_at);
    tracer->trap.syscall_address = 0;
    tracer->is_blind = tracer->has_shadow_stack = tracer->trap.is_singled_out = false;
    tracer->executable = NULL;
    tracer->root = REA_NONE;

    rea__tracee *thread = rea__add_tracee(tracer, tracer->pid, false);
    thread->id = 0;
    thread->has_main_stack = true;
    if (!rea__fetch_registers(thread)) return;
    rea__close_space(&tracer->space);
    tracer->space.memory = rea__open_proc(tracer->pid, "mem", true);
    tracer->space.pages = rea__open_proc(tracer->pid, "pagemap", false);
    if (tracer->space.memory < 0 && !tracer->bits)
        rea__fail(job, REA_ERROR_IO, "tracing is forbidden here: /proc/%d/mem cannot be opened",
                  tracer->pid);
    tracer->bits = thread->registers.cs == 0x33 ? 64 : 32;
    tracer->loader_entry = thread->registers.rip;
    tracer->entry = rea__entry_point(tracer);
    rea__note_inherited_action(tracer, thread);
    rea__note_signal_mask(thread);
    tracer->is_blind = tracer->space.memory < 0;
    if (tracer->is_blind)
        REA__PUSH(&job->keep, tracer->lists.warnings,
                  "it went on to a program that may not be traced");
    else
        rea__survey_code(tracer, tracer->pid, true);
    rea__resume(thread, 0);
}

static void rea__on_breakpoint(rea__tracer *tracer, rea__tracee *thread,
                               rea__breakpoint *breakpoint) {
    thread->registers.rip = breakpoint->address;
    rea__arrive(tracer, thread, breakpoint);
    thread->before = thread->registers;
    if (breakpoint->is_planted || (breakpoint->steppers && breakpoint->roles)) {
        if (rea__execute(tracer, thread, breakpoint)) {
            rea__observe(tracer, thread, breakpoint);
        } else {
            thread->stepping = breakpoint;
            breakpoint->steppers++;
            rea__update_breakpoint(tracer, breakpoint);
        }
    }
    rea__ptrace_with(REA__PTRACE_SETREGS, thread->tid, 0, &thread->registers);
}

/* The breakpoint that caused a SIGTRAP, or NULL. Signals do not queue, so when a blocked SIGTRAP
 * is pending, a breakpoint arrives with that signal's siginfo. */
static rea__breakpoint *rea__breakpoint_hit(const rea__tracer *tracer, const rea__tracee *thread,
                                            const rea__signal_info *info) {
    rea__breakpoint *breakpoint = rea__breakpoint_at(tracer, thread->registers.rip - 1);
    if (info->code == REA__SENT_BY_KERNEL) return breakpoint;
    return breakpoint && info->code <= 0 && thread->trap_mask ? breakpoint : NULL;
}

static void rea__on_signal(rea__tracer *tracer, rea__tracee *thread, int signal) {
    rea__signal_info info;
    REA__ZERO(info);
    if (rea__ptrace_with(REA__PTRACE_GETSIGINFO, thread->tid, 0, &info) < 0 ||
        !rea__fetch_registers(thread))
        return;
    rea__breakpoint *stepped = thread->stepping, *hit = NULL;
    /* Any other signal comes before the step, since the kernel delivers a trap first. */
    bool has_stepped = stepped && signal == REA__SIGTRAP &&
                       (info.code > 0 || thread->registers.rip != stepped->address);
    if (signal == REA__SIGTRAP && !stepped) hit = rea__breakpoint_hit(tracer, thread, &info);
    if (hit || has_stepped) {
        if (!rea__undo_trap(tracer, thread)) return;
        /* The program's own SIGTRAP is blocked again by now: make it pending again. */
        if (info.code <= 0) rea__signal_thread(thread->tid, signal);
        signal = 0;
    } else if (thread->id != REA_NONE && tracer->bits) {
        rea__note_signal(tracer, thread, &info);
    }
    if (has_stepped) rea__observe(tracer, thread, stepped);
    rea__end_step(tracer, thread);
    if (hit) rea__on_breakpoint(tracer, thread, hit);
    if (signal == REA__SIGTRAP && thread->id != REA_NONE && tracer->bits)
        rea__deliver_own_trap(tracer, thread, &info);
    else
        rea__resume(thread, signal);
}

static void rea__on_system_call(rea__tracer *tracer, rea__tracee *thread) {
    thread->is_in_call = !thread->is_in_call;
    bool is_watched = thread->watching && rea__fetch_registers(thread);
    if (is_watched && thread->is_in_call) rea__hide_untraced_flag(tracer, thread);
    if (is_watched && !thread->is_in_call) {
        rea__restore_untraced_flag(tracer, thread);
        /* A handler that ran first may have made another call. */
        if (rea__note_system_call(tracer, thread) || ++thread->stray_calls > 64) {
            thread->watching = NULL;
            thread->stray_calls = 0;
        }
    }
    rea__resume(thread, 0);
}

/* The parent waits until its child is dealt with, so that the memory stays as the child found it.
 */
static void rea__on_birth(rea__tracer *tracer, const rea__tracee *parent) {
    uint64_t message = 0;
    rea__ptrace_with(REA__PTRACE_GETEVENTMSG, parent->tid, 0, &message);
    int child = (int)message, status = 0, tid = 0;
    for (size_t i = tracer->next_postponed; !tid && i < tracer->postponed.count; i++) {
        rea__report_of_wait *report = &tracer->postponed.items[i];
        if (report->tid != child || rea__tracee_of(tracer, child)) continue;
        tid = child;
        status = report->status;
        report->tid = 0;
    }
    if (!tid && child > 0 && !rea__tracee_of(tracer, child))
        while ((tid = rea__wait(child, &status, true)) == -EINTR) {
        }
    if (tid > 0 && rea__is_stopped(status)) rea__adopt_child(tracer, tid, status);
}

static void rea__on_last_stop(rea__tracer *tracer, rea__tracee *thread) {
    uint64_t status = 0;
    rea__ptrace_with(REA__PTRACE_GETEVENTMSG, thread->tid, 0, &status);
    if (thread->id != REA_NONE && tracer->bits && rea__fetch_registers(thread)) {
        /* The others may not stop again, when the whole process ends. */
        uint64_t ends_process = tracer->bits == 64 ? 231 : 252;
        bool is_cause = status & 0x7f && (int)(status & 0x7f) == thread->fault.signal;
        if (is_cause || thread->registers.call == ends_process)
            rea__measure_peaks(tracer, thread->tid);
        else
            rea__measure_peak(tracer, thread, thread->tid);
        if (is_cause) rea__report_fault(tracer, thread);
    }
    rea__end_step(tracer, thread);
    thread->base = 0;
    rea__ptrace(REA__PTRACE_CONT, thread->tid, 0, 0);
}

static void rea__on_end(rea__tracer *tracer, int tid, int status) {
    rea__tracee *thread = rea__tracee_of(tracer, tid);
    if (thread) rea__forget_tracee(tracer, thread);
    if (tid != tracer->pid || tracer->has_ended) return;
    tracer->has_ended = true;
    if (tracer->how.on_process) tracer->how.on_process(tracer->how.user, 0);
    tracer->trace->signal = status & 0x7f;
    tracer->trace->exit = status & 0x7f ? 128 + (status & 0x7f) : status >> 8 & 0xff;
    rea__release_children(tracer);
}

static void rea__on_stop(rea__tracer *tracer, rea__tracee *thread, int status) {
    int event = status >> 16, signal = status >> 8 & 0xff;
    if (event == REA__ON_FORK || event == REA__ON_VFORK || event == REA__ON_CLONE)
        rea__on_birth(tracer, thread);
    if (thread->is_released) {
        rea__detach_released(tracer, thread, status);
    } else if (event == REA__ON_EXEC) {
        rea__ptrace(REA__PTRACE_DETACH, thread->tid, 0, 0);
        rea__forget_tracee(tracer, thread);
    } else if (event == REA__ON_EXIT) {
        rea__on_last_stop(tracer, thread);
    } else if (event == REA__ON_STOP && signal != REA__SIGTRAP) {
        /* Job control has stopped it, and only SIGCONT may wake it. */
        rea__ptrace(REA__PTRACE_LISTEN, thread->tid, 0, 0);
        if (tracer->how.on_suspend) tracer->how.on_suspend(tracer->how.user);
    } else if (event) {
        if (event == REA__ON_STOP) rea__end_hold(thread);
        rea__resume(thread, 0);
    } else if (signal == REA__SYSCALL_STOP) {
        rea__on_system_call(tracer, thread);
    } else {
        rea__on_signal(tracer, thread, signal);
    }
}

/* Returns a negative id when nothing is left to wait for. */
static rea__report_of_wait rea__next_report(rea__tracer *tracer) {
    /* Stops come in bursts, and waking from sleep takes longer than most gaps between them. */
    enum { POLLS = 100 };
    if (tracer->next_postponed < tracer->postponed.count)
        return tracer->postponed.items[tracer->next_postponed++];
    tracer->next_postponed = tracer->postponed.count = 0;
    rea__report_of_wait report = {0, 0};
    for (unsigned polls = 0; !report.tid || report.tid == -EINTR; polls++) {
        if (polls >= POLLS || !polls)
            rea__progress(tracer->job, "tracing", tracer->trace->stops, 0);
        report.tid = rea__wait(-1, &report.status, polls >= POLLS);
        if (!report.tid) rea__yield();
    }
    return report;
}

static void rea__follow_program(rea__tracer *tracer) {
    for (rea__report_of_wait report; (report = rea__next_report(tracer)).tid >= 0;) {
        if (!report.tid) continue;
        rea__tracee *thread = rea__tracee_of(tracer, report.tid);
        if (!rea__is_stopped(report.status))
            rea__on_end(tracer, report.tid, report.status);
        else if (report.tid == tracer->pid && report.status >> 16 == REA__ON_EXEC)
            rea__on_exec(tracer);
        else if (thread)
            rea__on_stop(tracer, thread, report.status);
        else
            rea__adopt_child(tracer, report.tid, report.status);
    }
}

static void rea__trace_program(rea__job *job, const char *const *command,
                               const rea_trace_options *how, rea_trace *trace) {
    enum { DEFAULT_BUDGET = 200 };
    rea__tracer *tracer = REA__NEW(&job->scratch, rea__tracer, 1);
    tracer->job = job;
    tracer->trace = trace;
    if (how) tracer->how = *how;
    if (!tracer->how.budget) tracer->how.budget = DEFAULT_BUDGET;
    trace->all = tracer->how.all = tracer->how.all || tracer->how.from;
    tracer->gate = tracer->child_memory = tracer->space.memory = tracer->space.pages = -1;
    tracer->root = REA_NONE;
    rea__defer(job, rea__end_tracer)->resource = tracer;

    rea__fork_traced(job, command, &tracer->pid, &tracer->gate);
    rea__add_tracee(tracer, tracer->pid, true);
    if (tracer->how.on_process) tracer->how.on_process(tracer->how.user, tracer->pid);
    rea__open_gate(tracer->gate);
    rea__follow_program(tracer);

    int cause = tracer->bits ? 0 : rea__exec_error(tracer->gate);
    if (cause) rea__fail(job, REA_ERROR_IO, "cannot be run: %s", strerror(cause));
    if (!tracer->has_ended) rea__fail(job, REA_ERROR_IO, "another thread waited for it");
    if (tracer->how.from && !tracer->has_found_from) {
        const char *warning =
            rea__format(&job->keep, "no traced file has a function %.200s", tracer->how.from);
        REA__PUSH(&job->keep, tracer->lists.warnings, warning);
    }
    for (size_t i = 0; i < tracer->lists.threads.count; i++) {
        if (!tracer->lists.threads.items[i].has_left_stack) continue;
        REA__PUSH(&job->keep, tracer->lists.warnings,
                  "the peak leaves out the other stacks that the program ran on, such as those of "
                  "fibers or of signal handlers");
        break;
    }
    rea__note_static_depth(tracer);
    rea__publish_trace(tracer);
}

#else

static void rea__trace_program(rea__job *job, const char *const *command,
                               const rea_trace_options *how, rea_trace *trace) {
    (void)command;
    (void)how;
    (void)trace;
    rea__fail(job, REA_ERROR_UNSUPPORTED,
              "tracing needs Linux on x86-64, and a build without REA_NO_TRACE");
}

#endif

typedef struct rea__trace_request {
    const char *const *command;
    const rea_trace_options *how;
    rea__owned_trace *result;
} rea__trace_request;

static void rea__trace_task(rea__job *job, void *context) {
    rea__trace_request *request = (rea__trace_request *)context;
    if (!request->command || !request->command[0])
        rea__fail(job, REA_ERROR_ARGUMENT, "no program was given");
    job->subject = request->command[0];
    request->result = REA__NEW(&job->keep, rea__owned_trace, 1);
    request->result->options = job->options;
    rea__trace_program(job, request->command, request->how, &request->result->trace);
}

rea_trace *rea_trace_run(const char *const *command, const rea_trace_options *how,
                         const rea_options *options, rea_error *error) {
    rea__trace_request request = {command, how, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(options, &store, rea__trace_task, &request, error)) return NULL;
    request.result->store = store;
    return &request.result->trace;
}

void rea_trace_free(rea_trace *trace) {
    if (trace) rea__store_free(&((rea__owned_trace *)(void *)trace)->store);
}
