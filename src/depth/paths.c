/* The depth and the deepest path of one function, with the handlers that may run on top of it.
 * Handlers of one level do not nest, so each level adds its deepest. */
#include "depth/stack.h"

static uint64_t rea__cost_of_handler(const rea_stack *stack, const rea__handler *handler) {
    return rea__add_saturating(handler->frame, stack->links.items[handler->function].depth);
}

void rea__choose_layers(rea__job *job, rea_stack *stack) {
    rea__hints *hints = &stack->hints;
    rea__sort(&job->scratch, hints->handlers.items, hints->handlers.count, sizeof(rea__handler));
    for (const rea__handler *one = hints->handlers.items; one < REA__END(hints->handlers); one++) {
        rea__handler *last = stack->layers.count ? REA__END(stack->layers) - 1 : NULL;
        if (!last || !one->level || last->level != one->level)
            REA__PUSH(&job->keep, stack->layers, *one);
        else if (rea__cost_of_handler(stack, one) > rea__cost_of_handler(stack, last))
            *last = *one;
    }
}

/* The first hint that makes a function a handler, or NULL. */
static const rea__handler *rea__handler_of(const rea_stack *stack, rea_id function) {
    const rea__hints *hints = &stack->hints;
    for (size_t i = 0; stack->entries[function] && i < hints->handlers.count; i++)
        if (hints->handlers.items[i].function == function) return &hints->handlers.items[i];
    return NULL;
}

bool rea__can_interrupt(const rea_stack *stack, const rea__handler *handler, rea_id function) {
    const rea__handler *own = rea__handler_of(stack, function);
    if (!own) return true;
    if (own->level && handler->level) return handler->level > own->level;
    /* A handler that is listed twice can interrupt itself once. */
    return handler->number != own->number;
}

static uint64_t rea__aborting_depth(const rea_stack *stack, rea_id function) {
    return REA__MAX(stack->aborting ? stack->aborting[function] : 0,
                    stack->links.items[function].depth);
}

rea_depth rea_stack_depth(const rea_stack *stack, rea_id function) {
    rea_depth depth;
    REA__ZERO(depth);
    depth.function = REA_NONE;
    depth.fails = depth.has_limit = stack->options.has_limit;
    depth.limit = stack->options.limit;
    if (function >= stack->calls.function_count) return depth;
    const rea__handler *own = rea__handler_of(stack, function);
    uint64_t on_top = own ? own->frame : 0, aborting_on_top = 0;
    for (const rea__handler *layer = stack->layers.items; layer < REA__END(stack->layers);
         layer++) {
        if (!rea__can_interrupt(stack, layer, function)) continue;
        on_top = rea__add_saturating(on_top, rea__cost_of_handler(stack, layer));
        aborting_on_top = REA__MAX(aborting_on_top, rea__aborting_depth(stack, layer->function) -
                                                        stack->links.items[layer->function].depth);
    }
    depth.function = function;
    depth.entry = (rea_entry_kind)stack->entries[function];
    depth.bytes = rea__add_saturating(stack->links.items[function].depth, on_top);
    depth.aborting = rea__add_saturating(rea__aborting_depth(stack, function),
                                         rea__add_saturating(on_top, aborting_on_top));
    rea__witnesses reached = rea__witnesses_of(stack, function);
    depth.bounded = !reached.has_reasons;
    depth.needs_only_callbacks = reached.has_reasons && !reached.needs_more;
    if (depth.needs_only_callbacks)
        depth.under_callbacks = rea__add_saturating(stack->under_callbacks[function], on_top);
    const rea__function_hint *hint = rea__hint_of(&stack->hints, function);
    if (hint->has_limit) depth.limit = hint->limit;
    depth.has_limit |= hint->has_limit;
    bool lacks_bound = !depth.bounded && !stack->options.allow_unbounded;
    depth.fails = depth.has_limit && (lacks_bound || depth.bytes > depth.limit);
    return depth;
}

rea__step_reader rea__steps_of(const rea_stack *stack, rea_id function) {
    const rea__handler *own = rea__handler_of(stack, function);
    rea__step_reader reader;
    REA__ZERO(reader);
    reader.stack = stack;
    reader.root = reader.link = function;
    reader.pushed = own ? own->frame : 0;
    return reader;
}

static void rea__read_link(const rea_stack *stack, const rea__path_link *link, rea_step *step) {
    step->bytes = link->depth - (link->next == REA_NONE ? 0 : stack->links.items[link->next].depth);
    step->rounds = link->rounds;
    if (link->call == REA_NONE) {
        step->site = link->site;
        step->is_lazy = link->ending == REA__ENDS_LAZY;
        step->is_hinted = step->is_outside = link->ending == REA__ENDS_OUTSIDE;
        return;
    }
    rea_call call = rea__edge_call(&stack->path_calls, link->call);
    uint64_t key = rea__site_key(stack->graph, call.from, call.site);
    step->site = call.site;
    step->is_tail = call.is_tail;
    step->is_observed = call.kind == REA_CALL_OBSERVED;
    step->is_hinted =
        call.kind == REA_CALL_POSSIBLE && rea__map_get(&stack->hints.hinted_sites, key) != REA_NONE;
    step->is_possible = call.kind >= REA_CALL_POSSIBLE && !step->is_hinted;
}

bool rea__next_step(rea__step_reader *reader) {
    const rea_stack *stack = reader->stack;
    while (reader->link == REA_NONE) {
        if (reader->layer == stack->layers.count) return false;
        const rea__handler *layer = &stack->layers.items[reader->layer++];
        if (!rea__can_interrupt(stack, layer, reader->root)) continue;
        reader->link = layer->function;
        reader->pushed = layer->frame;
    }
    const rea__path_link *link = &stack->links.items[reader->link];
    REA__ZERO(reader->step);
    reader->step.function = link->function;
    if (reader->pushed) {
        reader->step.bytes = reader->pushed;
        reader->step.is_pushed = true;
        reader->pushed = 0;
        return true;
    }
    rea__read_link(stack, link, &reader->step);
    reader->link = link->next;
    return true;
}

size_t rea_stack_path(const rea_stack *stack, rea_id function, rea_step *steps, size_t capacity) {
    size_t length = 0;
    if (function >= stack->calls.function_count) return 0;
    REA__EACH_STEP (each, stack, function)
        if (length++ < capacity) steps[length - 1] = each.step;
    return length;
}
