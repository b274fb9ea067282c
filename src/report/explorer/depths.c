/* For the explorer: depths, the calls that they count, their paths, reasons and assumptions. */
#include "report/explorer/page.h"

static bool rea__is_ifunc_choice(const rea__page *page, const rea_call *call) {
    size_t count = 0;
    const rea__taking *choices =
        call->kind == REA_CALL_INDIRECT ? rea__choices_of(page->graph, call->from, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (choices[i].address == call->site) return true;
    return false;
}

static const char *rea__page_call_kind(const rea__page *page, const rea_call *call) {
    if (rea__is_ifunc_choice(page, call)) return "implementation";
    return call->kind == REA_CALL_DIRECT ? NULL : rea__call_kind_name(call->kind);
}

/* For each callee: its id, how many more calls of it there are, and the height, kind and place of
 * the highest. The height of a call that no depth counts is -1. `sites` is all 0, by function. */
static void rea__page_callees(rea__page *page, rea_id f, uint32_t *sites) {
    const rea__edges *calls = &page->stack->calls;
    rea__page_open(page);
    REA__EACH_CALL (each, page->graph, f) sites[each.call.to]++;
    REA__EACH (i, *calls, f) {
        rea_call call = rea__edge_call(calls, i);
        rea__page_id(page, call.to);
        rea__page_number(page, sites[call.to] ? sites[call.to] - 1 : 0);
        rea__page_number(page, call.height);
        rea__page_shared_text(page, rea__page_call_kind(page, &call));
        rea__page_place_at(page, f, call.site);
        sites[call.to] = 0;
    }
    REA__EACH_CALL (each, page->graph, f) {
        if (!sites[each.call.to]) continue;
        rea__page_id(page, each.call.to);
        rea__page_number(page, sites[each.call.to] - 1);
        rea__page_id(page, REA_NONE);
        rea__page_shared_text(page, rea__page_call_kind(page, &each.call));
        rea__page_place_at(page, f, each.call.site);
        sites[each.call.to] = 0;
    }
    rea__page_close(page);
}

static const char *rea__page_step_note(rea__page *page, const rea__path_link *link,
                                       const rea_step *step) {
    if (step->rounds) return rea__format(page->arena, "%u rounds", (unsigned)step->rounds);
    if (link->call == REA_NONE) {
        const rea__function_hint *hint = rea__hint_of(&page->stack->hints, link->function);
        return hint->depth || hint->bytes ? "assumed" : NULL;
    }
    if (step->is_hinted) return "hinted";
    rea_call call = rea__edge_call(&page->stack->path_calls, link->call);
    return rea__is_ifunc_choice(page, &call) ? "IFUNC" : rea__page_call_kind(page, &call);
}

/* The bytes at the end of a path that are no part of its last frame, and what they are. */
static void rea__page_beyond_frame(rea__page *page, const rea__path_link *link,
                                   const rea_step *step) {
    const rea__hints *hints = &page->stack->hints;
    const rea_graph *graph = page->graph;
    const rea_frame *frame = &graph->functions.items[link->function].frame;
    uint64_t bytes = 0;
    if (step->is_lazy)
        bytes = rea__costs_for(hints, graph, step->function)->binding;
    else if (step->is_outside)
        bytes =
            hints->open_calls[rea__open_call_at(graph->parts, step->function, step->site)].bytes;
    else if (link->next == REA_NONE && step->bytes == frame->size + rea__counted_red_zone(frame))
        bytes = rea__counted_red_zone(frame);
    const char *what = step->is_lazy ? "lazy binding" : step->is_outside ? "callback" : "red zone";
    rea__page_number(page, bytes);
    rea__page_shared_text(page, bytes ? what : NULL);
}

/* The path of function f starts at step f. A step is its function, the next step, its bytes, those
 * of them beyond its frame, and a note on its call and the place of that. */
static void rea__page_steps(rea__page *page) {
    const rea_stack *stack = page->stack;
    rea__page_member(page, "steps");
    for (uint32_t i = 0; i < stack->links.count; i++) {
        const rea__path_link *link = &stack->links.items[i];
        rea__step_reader reader = rea__steps_of(stack, link->function);
        reader.link = i;
        reader.pushed = 0;
        rea__next_step(&reader);
        const rea_step *step = &reader.step;
        rea__page_id(page, step->function);
        rea__page_id(page, link->next);
        rea__page_number(page, step->bytes);
        rea__page_beyond_frame(page, link, step);
        rea__page_shared_text(page, rea__page_step_note(page, link, step));
        if (step->site)
            rea__page_place_at(page, step->function, step->site);
        else
            rea__page_number(page, 0);
    }
    rea__page_close(page);
}

/* What handlers add to the depth of a function: their bytes in all; the paths that make up its
 * own, each as what is pushed first and the function; and all handlers that can interrupt it. */
static void rea__page_handlers(rea__page *page, rea_id f) {
    const rea_stack *stack = page->stack;
    const rea__hints *hints = &stack->hints;
    rea__page_open(page);
    rea__page_number(page, rea_stack_depth(stack, f).bytes - stack->links.items[f].depth);
    rea__page_open(page);
    rea__page_number(page, rea__steps_of(stack, f).pushed);
    rea__page_id(page, f);
    for (const rea__handler *one = stack->layers.items; one < REA__END(stack->layers); one++) {
        if (!rea__can_interrupt(stack, one, f)) continue;
        rea__page_number(page, one->frame);
        rea__page_id(page, one->function);
    }
    rea__page_close(page);
    rea__page_open(page);
    for (const rea__handler *one = hints->handlers.items; one < REA__END(hints->handlers); one++)
        if (rea__can_interrupt(stack, one, f)) rea__page_id(page, one->function);
    rea__page_close(page);
    rea__page_close(page);
}

/* "assumes" has those that lie in each function, as places in "assumptions". */
static void rea__page_assumptions(rea__page *page) {
    const rea_stack *stack = page->stack;
    REA__PAGE_COLUMN (page, "assumes", f) {
        rea__page_open(page);
        REA__EACH (i, stack->assumptions, f) rea__page_number(page, stack->assumptions.items[i]);
        rea__page_close(page);
    }
    rea__page_member(page, "assumptions");
    for (size_t i = 0; i < stack->hints.assumptions.count; i++) {
        const rea_assumption *assumption = &stack->hints.assumptions.items[i];
        rea__page_text(page, assumption->place ? assumption->place
                                               : rea_assumption_kind_name(assumption->kind));
        rea__page_text(page, assumption->text);
        rea__page_text(page, assumption->comment);
    }
    rea__page_close(page);
}

/* One way round a cycle, and all its members. */
static void rea__page_cycle(rea__page *page, const rea_cycle *cycle) {
    rea__page_open(page);
    rea__page_number(page, cycle->bytes);
    rea__page_open(page);
    for (size_t i = 0; i < cycle->round_length; i++) rea__page_id(page, cycle->round[i].from);
    rea__page_close(page);
    rea__page_open(page);
    for (size_t i = 0; i < cycle->member_count; i++) rea__page_id(page, cycle->members[i]);
    rea__page_close(page);
    rea__page_close(page);
}

/* The reasons that lie in a function: kind, site, place, import, what holds the pointer, and
 * detail. That is a cycle, or a sentence where there is more to say than those fields. */
static void rea__page_reasons(rea__page *page, rea_id f) {
    rea__page_open(page);
    REA__EACH (i, page->stack->reasons, f) {
        const rea_reason *reason = &page->stack->reasons.items[i];
        rea__page_number(page, reason->kind);
        rea__page_site(page, f, reason->address);
        rea__page_place_at(page, f, reason->address);
        rea__page_id(page, reason->import);
        rea__page_shared_text(page, reason->through);
        bool says_more = reason->kind == REA_REASON_UNKNOWN_FRAME ||
                         reason->kind == REA_REASON_INCOMPLETE ||
                         (reason->kind == REA_REASON_OPEN_CALL && reason->import != REA_NONE);
        if (reason->cycle) {
            rea__page_cycle(page, reason->cycle);
        } else if (!says_more) {
            rea__page_number(page, 0);
        } else {
            rea__page_element(page);
            rea__put_char(page->out, '"');
            rea__put_reason(&page->speller, REA__FOR_PAGE, reason);
            rea__put_char(page->out, '"');
        }
    }
    rea__page_close(page);
}

void rea__page_depths(rea__page *page) {
    const rea_stack *stack = page->stack;
    rea__require(page->out->job, page->graph, REA__PART_SITES);
    uint32_t *sites = REA__NEW(page->arena, uint32_t, page->graph->functions.count);
    REA__PAGE_COLUMN (page, "depth", f) rea__page_number(page, rea_stack_depth(stack, f).bytes);
    REA__PAGE_COLUMN (page, "bounded", f) rea__page_number(page, rea_stack_depth(stack, f).bounded);
    REA__PAGE_COLUMN (page, "aborting", f) {
        rea_depth depth = rea_stack_depth(stack, f);
        rea__page_number(page, depth.aborting > depth.bytes ? depth.aborting : 0);
    }
    /* One more than the stack under a callback, if only those keep it from a bound. */
    REA__PAGE_COLUMN (page, "underCallbacks", f) {
        rea_depth depth = rea_stack_depth(stack, f);
        rea__page_number(page, depth.needs_only_callbacks ? depth.under_callbacks + 1 : 0);
    }
    if (stack->hints.handlers.count)
        REA__PAGE_COLUMN (page, "handlers", f) rea__page_handlers(page, f);
    REA__PAGE_COLUMN (page, "callees", f) rea__page_callees(page, f, sites);
    REA__PAGE_COLUMN (page, "reasons", f) rea__page_reasons(page, f);
    rea__page_steps(page);
    rea__page_assumptions(page);
    rea__page_member(page, "reasonKinds");
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++)
        rea__page_text(page, rea__reason_kind_name(kind));
    rea__page_close(page);
    rea__page_member(page, "roots");
    for (size_t i = 0; i < stack->root_count; i++) rea__page_id(page, stack->roots[i].function);
    rea__page_close(page);
}
