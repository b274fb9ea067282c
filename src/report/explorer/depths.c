/* For the explorer: depths, the calls that they count, their paths and their reasons. */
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
    if (call->kind == REA__CALL_HINTED) return "hinted";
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

static const char *rea__page_step_note(rea__page *page, const rea__path_link *link) {
    if (link->rounds) return rea__format(page->arena, "%u rounds", (unsigned)link->rounds);
    if (link->call == REA_NONE || link->next == REA_NONE) return NULL;
    rea_call call = rea__edge_call(&page->stack->calls, link->call);
    return rea__is_ifunc_choice(page, &call) ? "IFUNC" : rea__page_call_kind(page, &call);
}

/* The bytes at the end of a path that are no part of its last frame, and what they are. */
static void rea__page_beyond_frame(rea__page *page, const rea__path_link *link) {
    const rea_frame *frame = &page->graph->functions.items[link->function].frame;
    bool is_lazy = link->call != REA_NONE;
    uint64_t bytes = 0;
    if (link->next == REA_NONE && is_lazy)
        bytes = link->depth - rea__edge_height(&page->stack->calls, link->call);
    else if (link->next == REA_NONE && link->depth >= frame->size + rea__counted_red_zone(frame))
        bytes = rea__counted_red_zone(frame);
    rea__page_number(page, bytes);
    rea__page_shared_text(page, !bytes ? NULL : is_lazy ? "lazy binding" : "red zone");
}

/* The path of function f starts at step f. A step is its function, the next step, its bytes, those
 * of them beyond its frame, and a note on its call and the place of that. */
static void rea__page_steps(rea__page *page) {
    const rea_stack *stack = page->stack;
    rea__page_member(page, "steps");
    for (const rea__path_link *link = stack->links.items; link < REA__END(stack->links); link++) {
        rea_step step = rea__step_of(stack, link);
        rea__page_id(page, step.function);
        rea__page_id(page, link->next);
        rea__page_number(page, step.bytes);
        rea__page_beyond_frame(page, link);
        rea__page_shared_text(page, rea__page_step_note(page, link));
        if (link->call == REA_NONE)
            rea__page_number(page, 0);
        else
            rea__page_place_at(page, step.function, step.site);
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

/* The reasons that lie in a function: kind, site, place, import and detail. The detail is a cycle
 * or a sentence, except for the kinds that say no more than their fields. */
static void rea__page_reasons(rea__page *page, rea_id f) {
    rea__page_open(page);
    REA__EACH (i, page->stack->reasons, f) {
        const rea_reason *reason = &page->stack->reasons.items[i];
        rea__page_number(page, reason->kind);
        rea__page_site(page, f, reason->address);
        rea__page_place_at(page, f, reason->address);
        rea__page_id(page, reason->import);
        if (reason->cycle) {
            rea__page_cycle(page, reason->cycle);
        } else if (reason->kind == REA_REASON_IMPORT || reason->kind == REA_REASON_DYNAMIC_FRAME ||
                   (reason->kind == REA_REASON_OPEN_CALL && reason->import == REA_NONE)) {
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
    REA__PAGE_COLUMN (page, "callees", f) rea__page_callees(page, f, sites);
    REA__PAGE_COLUMN (page, "reasons", f) rea__page_reasons(page, f);
    rea__page_steps(page);
    rea__page_member(page, "reasonKinds");
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++)
        rea__page_text(page, rea__reason_kind_name(kind));
    rea__page_close(page);
    rea__page_member(page, "roots");
    for (size_t i = 0; i < stack->root_count; i++) rea__page_id(page, stack->roots[i].function);
    rea__page_close(page);
}
