/* The few system calls that the tracer must see.
 *
 * Stopping at every call would cost two stops each. So the code is searched for `mov eax, NUMBER`
 * just before a system call, and only a thread that hits a breakpoint there stops in its call. */
#include "trace/tracer.h"

#ifdef REA__CAN_TRACE

uint32_t rea__call_number(unsigned bits, rea__watched_call call) {
    static const uint16_t wide[] = {13, 14, 157, 56, 435, 28, 59, 322};
    static const uint16_t narrow[] = {174, 175, 172, 120, 435, 219, 11, 358};
    return bits == 64 ? wide[call] : narrow[call];
}

rea__watched_call rea__watched_call_of(unsigned bits, uint64_t number) {
    unsigned call = 0;
    while (call < REA__UNWATCHED && rea__call_number(bits, (rea__watched_call)call) != number)
        call++;
    return (rea__watched_call)call;
}

bool rea__enters_kernel(unsigned bits, rea__reader code) {
    static const uint8_t through_vdso[] = {0x65, 0xff, 0x15, 0x10, 0, 0, 0};
    if (code.size >= 2 && rea__load(code.bytes, 2) == (bits == 64 ? 0x050fu : 0x80cdu)) return true;
    return bits == 32 && code.size >= sizeof through_vdso &&
           !memcmp(code.bytes, through_vdso, sizeof through_vdso);
}

/* Whether an instruction starts at `address`, and leaves eax for a system call soon after. */
static bool rea__leads_to_system_call(rea__decoder *decoder, const rea__image *image,
                                      uint64_t address) {
    enum { MOVE_LENGTH = 5, MOST_STEPS = 12 };
    const rea__unwind_range *range = REA__RANGE_AT(rea__unwind_range, image->unwind, address);
    uint64_t at = address + MOVE_LENGTH;
    rea__insn insn;
    for (unsigned steps = 0;; steps++, at += insn.shape.length) {
        rea__reader code = rea__reader_at(image, at);
        if (rea__enters_kernel(image->bits, code)) break;
        /* Without an unwind range to decode from, the call must follow the mov at once. */
        if (!code.size || !range || steps == MOST_STEPS) return false;
        rea__decode(decoder, code.bytes, code.size, at, &insn);
        if (insn.shape.op > REA__OP_BRANCH || insn.shape.writes & REA__BIT(REA__RAX)) return false;
    }
    for (at = range ? range->start : address; at < address; at += insn.shape.length) {
        rea__reader code = rea__reader_at(image, at);
        if (!code.size) return false;
        rea__decode(decoder, code.bytes, code.size, at, &insn);
    }
    return at == address;
}

void rea__watch_system_calls(rea__tracer *tracer, rea_id id) {
    enum { MOVE_TO_EAX = 0xb8 };
    const rea__image *image = tracer->mapped.items[id].image;
    rea__decoder decoder;
    rea__decoder_init(&decoder, &tracer->job->scratch, image->bits);
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (!segment->is_code || segment->size < 5) continue;
        const uint8_t *at = segment->bytes, *end = at + segment->size - 4;
        for (; (at = (const uint8_t *)memchr(at, MOVE_TO_EAX, (size_t)(end - at))) != NULL; at++) {
            rea__watched_call call = rea__watched_call_of(image->bits, rea__load(at + 1, 4));
            uint64_t address = segment->start + (uint64_t)(at - segment->bytes);
            if (call != REA__UNWATCHED && rea__leads_to_system_call(&decoder, image, address))
                rea__add_roles(tracer, id, address + tracer->mapped.items[id].bias,
                               call < REA__MADVISE    ? REA__ROLE_WATCH
                               : call == REA__MADVISE ? REA__ROLE_DISCARD
                                                      : REA__ROLE_EXEC);
        }
    }
}

void rea__watch_generic_call(rea__tracer *tracer, rea__tracee *thread,
                             rea__breakpoint *breakpoint) {
    /* Some programs wait on every futex through it. */
    enum { BUDGET = 5000 };
    if (rea__watched_call_of(tracer->bits, rea__live_argument(tracer, thread, 0)) < REA__MADVISE)
        thread->watching = breakpoint;
    else if (++breakpoint->watches >= BUDGET)
        breakpoint->roles &= (uint16_t)~REA__ROLE_SYSCALL;
}

/* ---- CLONE_UNTRACED ----
 *
 * Such a child would inherit the breakpoints, and have no tracer to take them out. */

/* Sets or clears the flag in the arguments of a clone. Returns whether it was set. */
static bool rea__change_untraced_flag(rea__tracer *tracer, rea__tracee *thread, bool is_set) {
    const uint64_t untraced = 0x800000;
    rea__watched_call call = rea__watched_call_of(tracer->bits, thread->registers.call);
    if (call != REA__CLONE && call != REA__CLONE3) return false;
    uint64_t *first = rea__call_argument(&thread->registers, tracer->bits, 0);
    uint64_t place = rea__as_address(tracer, *first);
    uint64_t flags = call == REA__CLONE ? *first : rea__live_word(tracer, place, sizeof flags);
    bool was_set = flags & untraced;
    if (was_set == is_set) return was_set;
    flags ^= untraced;
    if (call == REA__CLONE3) {
        rea__write_at(tracer->space.memory, place, &flags, sizeof flags);
    } else {
        *first = flags;
        rea__ptrace_with(REA__PTRACE_SETREGS, thread->tid, 0, &thread->registers);
    }
    return was_set;
}

void rea__hide_untraced_flag(rea__tracer *tracer, rea__tracee *thread) {
    thread->asked_untraced = rea__change_untraced_flag(tracer, thread, false);
}

void rea__restore_untraced_flag(rea__tracer *tracer, rea__tracee *thread) {
    if (thread->asked_untraced) rea__change_untraced_flag(tracer, thread, true);
    thread->asked_untraced = false;
}

#endif
