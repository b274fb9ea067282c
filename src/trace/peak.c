/* Each thread's peak, whether it ran on other stacks, and where a stack overflowed.
 *
 * A page that was never touched is not in memory, which /proc/PID/pagemap tells. So only the few
 * pages that are there when a thread starts are painted, and the deepest point is the first word
 * that changed in the lowest page that is there later. No memory is committed, whatever the size of
 * the stack. A frame that is taken but never touched counts when a breakpoint sees it. */
#include "trace/tracer.h"

#ifdef REA__CAN_TRACE

#include <stdlib.h>

#define REA__PAINT 0xa5
#define REA__HUGE_PAGE ((uint64_t)2 << 20)
/* The kernel maps nothing this near the main stack, unless its limit is smaller. */
#define REA__MAIN_STACK_ROOM ((uint64_t)128 << 20)

/* The first page from `start` that is in memory or in swap, or `end`. */
static uint64_t rea__first_touched_page(rea__tracer *tracer, uint64_t start, uint64_t end) {
    for (uint64_t page = start / REA__PAGE; page * REA__PAGE < end;) {
        size_t count = (size_t)REA__MIN((end - 1) / REA__PAGE + 1 - page, 4096);
        rea__reader entries = rea__live_bytes(tracer, tracer->space.pages, page * 8, count * 8);
        if (!entries.size) break;
        for (; rea__remaining(&entries); page++) {
            const uint64_t is_guard = (uint64_t)1 << 58;
            uint64_t entry = rea__u64(&entries);
            if (entry >> 62 && !(entry & is_guard)) return REA__MAX(page * REA__PAGE, start);
        }
    }
    return end;
}

static const rea__memory_area *rea__stack_mapping(rea__tracer *tracer, const rea__tracee *thread,
                                                  int tid) {
    rea__read_mappings(tracer->job, &tracer->space, tid);
    return REA__RANGE_AT(rea__memory_area, tracer->space.mappings, thread->base - 1);
}

/* A stack of the C library's making starts at a guard page, and its far end is untouched. Any other
 * may lie in the heap, among data that must not be painted. */
static uint64_t rea__guess_bottom(rea__tracer *tracer, const rea__tracee *thread) {
    const rea__memory_area *stack = rea__stack_mapping(tracer, thread, thread->tid);
    if (!stack || stack == tracer->space.mappings.items || *stack->path) return 0;
    if (stack[-1].end != stack->start || stack[-1].is_readable) return 0;
    uint64_t touched = rea__first_touched_page(tracer, stack->start, thread->base);
    return touched > stack->start && thread->base - touched < 16 * REA__PAGE ? stack->start : 0;
}

/* How far the stack has been mapped. */
static uint64_t rea__mapped_bottom(rea__tracer *tracer, rea__tracee *thread, int tid) {
    if (!thread->has_main_stack) return thread->bottom;
    const rea__memory_area *stack = rea__stack_mapping(tracer, thread, tid);
    if (!stack) return thread->base;
    /* The loader splits it when it makes it executable. */
    while (stack > tracer->space.mappings.items && stack[-1].end == stack->start &&
           stack[-1].is_readable && !stack[-1].inode && !*stack[-1].path)
        stack--;
    uint64_t floor = stack > tracer->space.mappings.items ? stack[-1].end : 0;
    uint64_t room = REA__MIN(stack->start, REA__MAIN_STACK_ROOM);
    thread->bottom = REA__MAX(floor, stack->start - room);
    return stack->start;
}

void rea__start_measuring(rea__tracer *tracer, rea__tracee *thread, uint64_t bottom) {
    thread->base = thread->painted = thread->registers.rsp;
    thread->bottom = bottom || thread->has_main_stack ? bottom : rea__guess_bottom(tracer, thread);
    bottom = rea__mapped_bottom(tracer, thread, thread->tid);
    tracer->lists.threads.items[thread->id].is_measured = bottom && tracer->space.pages >= 0;
    if (!bottom) return;
    thread->painted = rea__first_touched_page(tracer, bottom, thread->base);
    REA__RESERVE(&tracer->job->scratch, tracer->buffer, REA__PAGE);
    memset(tracer->buffer.items, REA__PAINT, REA__PAGE);
    for (uint64_t at = thread->painted; at < thread->base; at += REA__PAGE)
        rea__write_at(tracer->space.memory, at, tracer->buffer.items,
                      (size_t)REA__MIN(REA__PAGE, thread->base - at));
}

static void rea__raise_peak(rea__tracer *tracer, const rea__tracee *thread, uint64_t pointer) {
    uint64_t *peak = &tracer->lists.threads.items[thread->id].peak;
    *peak = REA__MAX(*peak, thread->base - pointer);
    tracer->trace->peak = REA__MAX(tracer->trace->peak, *peak);
}

/* Without a known bottom, the stack is taken to end 1 MiB down. Once the thread has been on another
 * stack, which may be as near as that, it ends at the peak so far. */
static bool rea__is_on_own_stack(const rea__tracer *tracer, const rea__tracee *thread,
                                 uint64_t pointer) {
    const rea_traced_thread *result = &tracer->lists.threads.items[thread->id];
    if (pointer > thread->base) return false;
    if (thread->bottom) return pointer >= thread->bottom;
    return thread->base - pointer <= (result->has_left_stack ? result->peak : (uint64_t)1 << 20);
}

int64_t rea__note_stack_pointer(rea__tracer *tracer, const rea__tracee *thread, uint64_t pointer) {
    if (!rea__is_on_own_stack(tracer, thread, pointer)) return -1;
    rea__raise_peak(tracer, thread, pointer);
    return (int64_t)(thread->base - pointer);
}

/* The first word from `start` that is not as the thread found it, or `end`. */
static uint64_t rea__first_changed_word(rea__tracer *tracer, const rea__tracee *thread,
                                        uint64_t start, uint64_t end) {
    size_t word = tracer->bits / 8;
    for (uint64_t at = start, size; at < end; at += size) {
        size = REA__MIN(REA__PAGE - at % REA__PAGE, end - at);
        rea__reader page = rea__live_bytes(tracer, tracer->space.memory, at, (size_t)size);
        uint8_t untouched = at < thread->painted ? 0 : REA__PAINT;
        size_t same = 0;
        while (same < page.size && page.bytes[same] == untouched) same++;
        if (same < page.size) return (at + same) / word * word;
    }
    return end;
}

static bool rea__has_huge_pages(rea__tracer *tracer, int tid) {
    static const char label[] = "\nAnonHugePages:";
    const char *totals = rea__read_proc(tracer->job, &tracer->space, tid, "smaps_rollup");
    const char *line = strstr(totals, label);
    return !line || strtoull(line + strlen(label), NULL, 10);
}

/* Whether the pages of zeros from `start` to `end` came into memory without being used: as a huge
 * page, or as a whole mapping that mlock has filled. A call writes its return address, so zeros
 * that the thread wrote lie in one frame. */
static bool rea__is_prefaulted(rea__tracer *tracer, int tid, uint64_t start, uint64_t end) {
    if (start % REA__HUGE_PAGE == 0 && rea__has_huge_pages(tracer, tid)) return true;
    if (end - start <= tracer->largest_adjustment + REA__PAGE) return false;
    rea__read_mappings(tracer->job, &tracer->space, tid);
    const rea__memory_area *area = REA__RANGE_AT(rea__memory_area, tracer->space.mappings, start);
    return area && area->start == start;
}

void rea__measure_peak(rea__tracer *tracer, rea__tracee *thread, int tid) {
    if (!thread->base || !thread->bottom) return;
    uint64_t end = thread->base - tracer->lists.threads.items[thread->id].peak;
    uint64_t first = rea__first_touched_page(tracer, rea__mapped_bottom(tracer, thread, tid), end);
    uint64_t deepest = rea__first_changed_word(tracer, thread, first, end);
    /* A new page that holds only zeros counts whole. */
    if (first < thread->painted && deepest - first >= REA__PAGE &&
        !rea__is_prefaulted(tracer, tid, first, deepest))
        deepest = first;
    rea__raise_peak(tracer, thread, deepest);
}

void rea__measure_peaks(rea__tracer *tracer, int tid) {
    for (size_t i = 0; i < tracer->tracees.count; i++)
        if (tracer->tracees.items[i]->tid) rea__measure_peak(tracer, tracer->tracees.items[i], tid);
}

/* ---- Other stacks ---- */

/* Start-up code pops a few words above the base, and an overflow ends in unmapped memory. */
static bool rea__is_on_other_stack(const rea__tracer *tracer, const rea__tracee *thread,
                                   uint64_t pointer) {
    enum { POPPED_AT_START = 64 };
    uint8_t byte;
    return thread->base && pointer - thread->base > POPPED_AT_START &&
           !rea__is_on_own_stack(tracer, thread, pointer) &&
           rea__access_as(thread->tid, false, pointer - 1, &byte, 1);
}

void rea__note_other_stack(rea__tracer *tracer, const rea__tracee *thread, uint64_t pointer) {
    bool *has_left = &tracer->lists.threads.items[thread->id].has_left_stack;
    *has_left = *has_left || rea__is_on_other_stack(tracer, thread, pointer);
}

bool rea__has_switched_stacks(rea__tracer *tracer, const rea__tracee *thread,
                              const rea__breakpoint *breakpoint) {
    if (!breakpoint->loads_pointer || !thread->base) return false;
    uint64_t from = thread->before.rsp, to = thread->registers.rsp;
    bool was_away = rea__is_on_other_stack(tracer, thread, from);
    bool is_away = rea__is_on_other_stack(tracer, thread, to);
    /* Where the extents of the stacks are not known, the analysis tells a switch from an alloca. */
    bool is_within_bounds = thread->bottom && !was_away && !is_away;
    bool has_switched =
        was_away != is_away || (breakpoint->loses_height && !is_within_bounds && from != to);
    tracer->lists.threads.items[thread->id].has_left_stack |= has_switched;
    return has_switched;
}

/* A fiber may run only code whose breakpoints are gone, so its start is watched for. */
void rea__note_next_context(rea__tracer *tracer, rea__tracee *thread, rea__breakpoint *breakpoint) {
    enum { WIDE_POINTER_AT = 160, NARROW_POINTER_AT = 48 }; /* in ucontext_t */
    unsigned index = breakpoint->roles & REA__ROLE_SWAP_CONTEXT ? 1 : 0;
    uint64_t place = rea__live_argument(tracer, thread, index) +
                     (tracer->bits == 64 ? WIDE_POINTER_AT : NARROW_POINTER_AT);
    rea__note_other_stack(tracer, thread, rea__live_word(tracer, place, tracer->bits / 8));
    if (++breakpoint->watches >= tracer->how.budget)
        breakpoint->roles &= (uint16_t) ~(REA__ROLE_SET_CONTEXT | REA__ROLE_SWAP_CONTEXT);
}

/* ---- Faults ---- */

/* The call in traced code that returns to `address`, or 0. */
static uint64_t rea__call_before(rea__tracer *tracer, uint64_t address) {
    rea_id id = rea__mapped_at(tracer, address);
    if (id == REA_NONE || !tracer->mapped.items[id].is_traced) return 0;
    const rea__mapped *mapped = &tracer->mapped.items[id];
    const rea_graph *graph = mapped->file->program->graph;
    uint64_t own = address - mapped->bias;
    const rea_function *function = rea_graph_function_at(graph, 0, own - 1, NULL);
    const rea__summary *summary = function ? rea__summary_of(graph, function->id) : NULL;
    size_t rank =
        summary ? rea__rank(summary->sites, summary->site_count, sizeof(rea__site), own - 1) : 0;
    if (!rank || summary->sites[rank - 1].is_tail) return 0;
    uint64_t site = summary->sites[rank - 1].address;
    rea__reader code = rea__reader_at(mapped->image, site);
    rea_effect effect;
    bool is_call = rea_stack_effect(code.bytes, code.size, tracer->bits, &effect) &&
                   site + effect.length == own;
    return is_call ? site + mapped->bias : 0;
}

/* Words that were never written lie below the first page that can be read. */
static uint64_t rea__nearest_caller(rea__tracer *tracer, uint64_t pointer) {
    enum { MOST_PAGES = 4096 };
    size_t word = tracer->bits / 8;
    bool has_read = false;
    for (uint64_t at = pointer / word * word, pages = 0; pages < MOST_PAGES; pages++) {
        uint64_t size = REA__PAGE - at % REA__PAGE;
        rea__reader page = rea__live_bytes(tracer, tracer->space.memory, at, (size_t)size);
        if (!page.size && has_read) break;
        has_read = page.size != 0;
        while (rea__remaining(&page) >= word) {
            uint64_t call = rea__call_before(tracer, rea__read(&page, word));
            if (call) return call;
        }
        at += size;
    }
    return 0;
}

static bool rea__is_overflow(rea__tracer *tracer, rea__tracee *thread, uint64_t address) {
    enum { RED_ZONE = 256 };
    const uint64_t largest_frame = (uint64_t)1 << 32;
    uint64_t pointer = thread->registers.rsp;
    if (address == thread->registers.rip || address + RED_ZONE < pointer) return false;
    /* On any stack, also one that the program made, what is next to the pointer must be there. */
    if (address < pointer + RED_ZONE) return true;
    uint64_t bottom = thread->bottom ? rea__mapped_bottom(tracer, thread, thread->tid) : 0;
    if (address >= bottom || bottom - pointer > largest_frame) return false;
    /* A large frame has gone past the end, unless the pointer is on another stack altogether. */
    uint64_t word;
    return !rea__access_as(thread->tid, false, pointer, &word, 1) || bottom - address <= REA__PAGE;
}

void rea__note_signal(rea__tracer *tracer, rea__tracee *thread, const rea__signal_info *info) {
    thread->fault.signal = info->signal;
    thread->fault.is_overflow = info->signal == REA__SIGSEGV && info->code > 0 &&
                                info->code != REA__SENT_BY_KERNEL &&
                                rea__is_overflow(tracer, thread, info->address);
    if (!thread->fault.is_overflow) return;
    uint64_t pointer = thread->registers.rsp, word;
    if (pointer < thread->bottom && thread->bottom - pointer < (uint64_t)1 << 32 &&
        (thread->bottom - pointer <= REA__PAGE ||
         !rea__access_as(thread->tid, false, pointer, &word, 1)))
        rea__raise_peak(tracer, thread, pointer);
    rea__note_stack_pointer(tracer, thread, pointer);
    /* The program may catch it and go on, or report it and exit. */
    rea__report_fault(tracer, thread);
}

void rea__report_fault(rea__tracer *tracer, rea__tracee *thread) {
    if (tracer->trace->fault) return;
    rea_fault *fault = REA__COPY(&tracer->job->keep, rea_fault, &thread->fault, 1);
    uint64_t address = thread->registers.rip;
    rea__survey_code(tracer, thread->tid, false);
    rea_id mapped = rea__mapped_at(tracer, address);
    fault->thread = thread->id;
    fault->place = rea__place_in_run(tracer, mapped, address);
    bool is_traced = mapped != REA_NONE && tracer->mapped.items[mapped].is_traced;
    uint64_t call = is_traced ? 0 : rea__nearest_caller(tracer, thread->registers.rsp);
    fault->caller = rea__place_in_run(tracer, rea__mapped_at(tracer, call), call);
    tracer->trace->fault = fault;
}

#endif
