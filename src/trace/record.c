/* What happens at a breakpoint: its roles, the records that they make, and the budget. */
#include "trace/tracer.h"

#ifdef REA__CAN_TRACE

#define REA__OBSERVING (REA__ROLE_ADJUST | REA__ROLE_CALL)

void rea__publish_trace(rea__tracer *tracer) {
    rea_trace *trace = tracer->trace;
    trace->modules = tracer->lists.modules.items;
    trace->module_count = tracer->lists.modules.count;
    trace->threads = tracer->lists.threads.items;
    trace->thread_count = tracer->lists.threads.count;
    trace->adjustments = tracer->lists.adjustments.items;
    trace->adjustment_count = tracer->lists.adjustments.count;
    trace->calls = tracer->lists.calls.items;
    trace->call_count = tracer->lists.calls.count;
    trace->events = tracer->lists.events.items;
    trace->event_count = tracer->lists.events.count;
    trace->warnings = tracer->lists.warnings.items;
    trace->warning_count = tracer->lists.warnings.count;
}

static void rea__emit_event(rea__tracer *tracer, const rea_event *event) {
    if (tracer->how.on_event) {
        rea__publish_trace(tracer);
        if (!tracer->how.on_event(tracer->how.user, tracer->trace, event))
            rea__fail(tracer->job, REA_ERROR_CANCELLED, "interrupted");
    } else if (tracer->how.all) {
        REA__PUSH(&tracer->job->keep, tracer->lists.events, *event);
    }
}

/* ---- The log ---- */

static void rea__start_logging(rea__tracer *tracer, rea__tracee *thread,
                               const rea__breakpoint *entry) {
    thread->is_logging = true;
    thread->activations.count = 0;
    thread->log_top = thread->registers.rsp;
    tracer->logging_count++;
    while (tracer->asleep.count) {
        rea__breakpoint *breakpoint = tracer->asleep.items[--tracer->asleep.count];
        breakpoint->is_asleep = false;
        rea__update_breakpoint(tracer, breakpoint);
    }
    if (entry->address == tracer->entry) return;
    thread->log_end = rea__live_word(tracer, thread->log_top, tracer->bits / 8);
    rea_id mapped = rea__mapped_at(tracer, thread->log_end);
    /* Code that is in no file may be freed at any time. */
    if (mapped != REA_NONE && tracer->mapped.items[mapped].file)
        rea__add_roles(tracer, mapped, thread->log_end, REA__ROLE_CLOSE);
}

void rea__stop_logging(rea__tracer *tracer, rea__tracee *thread) {
    tracer->logging_count -= thread->is_logging;
    thread->is_logging = false;
    thread->log_end = 0;
}

/* A longjmp or an exception leaves without a return. Then the stack pointer is above the frame, or
 * a later call has written over the return address. */
static bool rea__has_left_function(const rea__tracer *tracer, const rea__tracee *thread) {
    uint64_t pointer = thread->registers.rsp;
    if (pointer > thread->log_top && thread->registers.rip == thread->log_end) return true;
    if (pointer > thread->log_top && pointer <= thread->base && thread->log_top >= thread->bottom)
        return true;
    return rea__live_word(tracer, thread->log_top, tracer->bits / 8) != thread->log_end;
}

static void rea__follow_log(rea__tracer *tracer, rea__tracee *thread, rea__breakpoint *breakpoint) {
    if (thread->log_end && rea__has_left_function(tracer, thread))
        rea__stop_logging(tracer, thread);
    if (breakpoint->roles & REA__ROLE_OPEN && !thread->is_logging)
        rea__start_logging(tracer, thread, breakpoint);
    if (tracer->logging_count) return;
    breakpoint->roles &= (uint16_t)~REA__ROLE_CLOSE;
    if (!breakpoint->roles || breakpoint->roles & ~REA__OBSERVING || breakpoint->is_asleep) return;
    breakpoint->is_asleep = true;
    REA__PUSH(&tracer->job->scratch, tracer->asleep, breakpoint);
}

/* The stack pointer before the call that entered the function in hand, or 0. It is taken from the
 * first adjustment, before which nothing but the return address can be on the stack. */
static uint64_t rea__activation_top(rea__tracer *tracer, rea__tracee *thread,
                                    const rea__breakpoint *breakpoint) {
    uint64_t top = thread->before.rsp + tracer->bits / 8;
    rea__activation now = {top, (uint64_t)breakpoint->mapped << 32 | breakpoint->function};
    while (thread->activations.count) {
        const rea__activation *last = &thread->activations.items[thread->activations.count - 1];
        if (last->top > top && breakpoint->is_frameless) break;
        if (last->top >= top && !breakpoint->is_frameless && last->function == now.function)
            return last->top;
        thread->activations.count--;
    }
    if (!breakpoint->is_frameless) return 0;
    REA__PUSH(&tracer->job->scratch, thread->activations, now);
    return top;
}

/* ---- Records ---- */

static rea_id rea__adjustment_record(rea__tracer *tracer, const rea__breakpoint *breakpoint,
                                     uint64_t own_address) {
    rea__job *job = tracer->job;
    const rea__mapped *mapped = &tracer->mapped.items[breakpoint->mapped];
    rea_id id = rea__map_get(&mapped->file->adjustments, own_address);
    if (id != REA_NONE) return id;
    rea__reader code = rea__reader_at(mapped->image, own_address);
    rea_text text;
    if (!rea_disassemble(code.bytes, code.size, own_address, tracer->bits, &text)) text.text[0] = 0;
    rea_adjustment adjustment;
    REA__ZERO(adjustment);
    adjustment.site =
        rea__place_in_function(tracer, mapped->file, breakpoint->function, own_address);
    adjustment.instruction = rea__copy_text(&job->keep, text.text, strlen(text.text));
    REA__PUSH(&job->keep, tracer->lists.adjustments, adjustment);
    id = (rea_id)tracer->lists.adjustments.count - 1;
    return *rea__map_place(&job->scratch, &mapped->file->adjustments, own_address) = id;
}

static void rea__note_adjustment_size(rea__tracer *tracer, int64_t bytes) {
    if (bytes > (int64_t)tracer->largest_adjustment) tracer->largest_adjustment = (uint64_t)bytes;
}

static void rea__record_group(rea__tracer *tracer, rea__tracee *thread,
                              const rea__breakpoint *breakpoint) {
    rea__note_stack_pointer(tracer, thread, thread->registers.rsp - (uint64_t)breakpoint->reach);
    for (uint32_t i = 0; i < breakpoint->member_count; i++) {
        uint64_t address = tracer->members.items[breakpoint->first_member + i];
        rea__reader code = rea__reader_at(tracer->mapped.items[breakpoint->mapped].image, address);
        rea_effect effect;
        rea_stack_effect(code.bytes, code.size, tracer->bits, &effect);
        rea_event event = {effect.bytes, -1,
                           -1,           rea__adjustment_record(tracer, breakpoint, address),
                           REA_NONE,     thread->id};
        tracer->lists.adjustments.items[event.adjustment].bytes = effect.bytes;
        tracer->lists.adjustments.items[event.adjustment].stops++;
        rea__note_adjustment_size(tracer, effect.bytes);
        rea__emit_event(tracer, &event);
    }
}

static uint64_t rea__magnitude(int64_t value) {
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

/* These two return whether they saw a larger size or a new target. */
static bool rea__record_adjustment(rea__tracer *tracer, rea__tracee *thread,
                                   rea__breakpoint *breakpoint, rea_event *event) {
    if (breakpoint->adjustment == REA_NONE)
        breakpoint->adjustment = rea__adjustment_record(
            tracer, breakpoint,
            breakpoint->address - tracer->mapped.items[breakpoint->mapped].bias);
    rea_adjustment *record = &tracer->lists.adjustments.items[breakpoint->adjustment];
    event->adjustment = breakpoint->adjustment;
    event->bytes = rea__signed(thread->before.rsp - thread->registers.rsp, tracer->bits / 8);
    record->is_dynamic = !breakpoint->is_constant;
    record->stops++;
    bool is_larger = event->bytes > 0 || record->bytes > 0
                         ? event->bytes > record->bytes
                         : rea__magnitude(event->bytes) > rea__magnitude(record->bytes);
    if (is_larger) record->bytes = event->bytes;
    rea__note_adjustment_size(tracer, event->bytes);
    return is_larger;
}

static bool rea__record_call(rea__tracer *tracer, rea__tracee *thread, rea__breakpoint *breakpoint,
                             rea_event *event) {
    rea__job *job = tracer->job;
    uint64_t target = breakpoint->target_register == REA__ABSENT
                          ? thread->registers.rip
                          : *rea__register_in(&thread->before, breakpoint->target_register);
    target = rea__as_address(tracer, target);
    if (rea__mapped_at(tracer, target) == REA_NONE) rea__survey_code(tracer, thread->tid, false);
    rea_observed_call call;
    REA__ZERO(call);
    call.target = rea__place_in_run(tracer, rea__mapped_at(tracer, target), target);
    const rea__mapped *mapped = &tracer->mapped.items[breakpoint->mapped];
    call.site = rea__place_in_function(tracer, mapped->file, breakpoint->function,
                                       breakpoint->address - mapped->bias);
    call.is_tail = breakpoint->is_tail;
    /* A table may have entries inside its function as well as outside. */
    if (call.is_tail && call.target.function == call.site.function &&
        call.target.address != call.site.function_address)
        return false;
    uint64_t key[] = {call.site.address, call.target.address,
                      (uint64_t)call.site.module << 32 | call.target.module};
    event->call = rea__names_find(&tracer->lists.call_ids, key, sizeof key);
    bool is_new = event->call == REA_NONE;
    if (is_new) {
        event->call = rea__names_add(&job->scratch, &tracer->lists.call_ids,
                                     rea__copy(&job->scratch, key, 1, sizeof key), sizeof key);
        REA__PUSH(&job->keep, tracer->lists.calls, call);
    }
    tracer->lists.calls.items[event->call].stops++;
    return is_new;
}

static void rea__spend_budget(rea__tracer *tracer, rea__breakpoint *breakpoint, bool is_new) {
    /* A large program has hundreds of hot sites, so the later ones get less. */
    enum { MOST_BUDGETS = 50, FULL_BUDGETS = 20 };
    uint64_t budget = tracer->how.budget;
    tracer->quiet_stops += !is_new;
    breakpoint->quiet_stops = is_new ? 0 : breakpoint->quiet_stops + 1;
    uint64_t share = tracer->quiet_stops > budget * FULL_BUDGETS ? FULL_BUDGETS : 1;
    bool is_spent =
        ++breakpoint->stops >= budget * MOST_BUDGETS || breakpoint->quiet_stops * share >= budget;
    if (!is_spent && !breakpoint->is_constant) return;
    const rea__mapped *mapped = &tracer->mapped.items[breakpoint->mapped];
    if (breakpoint->roles & REA__ROLE_CALL) {
        for (size_t i = 0; i < tracer->lists.calls.count; i++) {
            rea_observed_call *call = &tracer->lists.calls.items[i];
            call->is_cut_short |= call->site.module == mapped->file->module &&
                                  call->site.address == breakpoint->address - mapped->bias;
        }
    } else if (!breakpoint->is_constant && breakpoint->adjustment != REA_NONE) {
        tracer->lists.adjustments.items[breakpoint->adjustment].is_cut_short = true;
    }
    breakpoint->roles &= (uint16_t)~REA__OBSERVING;
    rea__update_breakpoint(tracer, breakpoint);
}

void rea__observe(rea__tracer *tracer, rea__tracee *thread, rea__breakpoint *breakpoint) {
    if (!(breakpoint->roles & REA__OBSERVING) || thread->id == REA_NONE) return;
    if (tracer->how.all && !thread->is_logging) return;
    bool is_call = breakpoint->roles & REA__ROLE_CALL;
    if (!is_call && rea__has_switched_stacks(tracer, thread, breakpoint)) {
        if (!tracer->how.all) rea__spend_budget(tracer, breakpoint, false);
        return;
    }
    uint64_t pointer = is_call ? thread->before.rsp : thread->registers.rsp;
    uint64_t top = tracer->how.all ? rea__activation_top(tracer, thread, breakpoint) : 0;
    rea_event event = {0,
                       top >= pointer ? (int64_t)(top - pointer) : -1,
                       rea__note_stack_pointer(tracer, thread, pointer),
                       REA_NONE,
                       REA_NONE,
                       thread->id};
    bool is_new = is_call ? rea__record_call(tracer, thread, breakpoint, &event)
                          : rea__record_adjustment(tracer, thread, breakpoint, &event);
    if (!tracer->how.all) rea__spend_budget(tracer, breakpoint, is_new);
    if (event.call != REA_NONE || event.adjustment != REA_NONE) rea__emit_event(tracer, &event);
}

static void rea__start_program(rea__tracer *tracer, rea__tracee *thread) {
    /* A loader with no _dl_debug_state has told nothing so far. */
    rea__survey_code(tracer, thread->tid, true);
    const char *status = rea__read_proc(tracer->job, &tracer->space, thread->tid, "status");
    tracer->has_shadow_stack = strstr(status, "\nx86_Thread_features:\tshstk") != NULL;
    rea__start_measuring(tracer, thread, 0);
}

void rea__arrive(rea__tracer *tracer, rea__tracee *thread, rea__breakpoint *breakpoint) {
    unsigned roles = breakpoint->roles;
    tracer->trace->stops++;
    if (roles & REA__ROLE_WATCH) thread->watching = breakpoint;
    if (roles & REA__ROLE_SYSCALL) rea__watch_generic_call(tracer, thread, breakpoint);
    /* A child that shares the memory only passes through. */
    if (thread->id == REA_NONE) return;
    breakpoint->roles &= (uint16_t) ~(REA__ROLE_PLAN | REA__ROLE_START);
    if (roles & REA__ROLE_START) rea__start_program(tracer, thread);
    if (roles & REA__ROLE_LOADER) rea__survey_code(tracer, thread->tid, true);
    if (roles & REA__ROLE_PLAN) rea__plan_function(tracer, breakpoint);
    if (roles & REA__ROLE_EXEC || (roles & REA__ROLE_DISCARD && !thread->has_main_stack))
        rea__measure_peak(tracer, thread, thread->tid);
    if (roles & REA__ROLE_DISCARD && !tracer->started_count) {
        breakpoint->roles &= (uint16_t)~REA__ROLE_DISCARD;
        REA__PUSH(&tracer->job->scratch, tracer->discards, breakpoint);
    }
    if (roles & (REA__ROLE_SET_CONTEXT | REA__ROLE_SWAP_CONTEXT))
        rea__note_next_context(tracer, thread, breakpoint);
    if (rea__note_stack_pointer(tracer, thread, thread->registers.rsp) < 0)
        rea__note_other_stack(tracer, thread, thread->registers.rsp);
    if (breakpoint->roles & REA__ROLE_GROUP) {
        breakpoint->roles &= (uint16_t)~REA__ROLE_GROUP;
        rea__record_group(tracer, thread, breakpoint);
    }
    if (tracer->how.all) rea__follow_log(tracer, thread, breakpoint);
    rea__update_breakpoint(tracer, breakpoint);
}

#endif
