/* A view of a graph as a table or JSON. It lists every call between the functions that it shows. */
#include "report/view.h"

static void rea__put_call_json(rea__speller *speller, const rea__selection *selection,
                               const rea_call *call) {
    rea__writer *out = speller->out;
    uint32_t to = rea__shown_place(selection, call->to);
    if (to == REA_NONE) return;
    rea__put(out, ",{\"from\":");
    rea__put_number(out, rea__shown_place(selection, call->from));
    rea__put(out, ",\"to\":");
    rea__put_number(out, to);
    rea__put(out, ",\"kind\":\"");
    rea__put(out, rea__call_kind_name(call->kind));
    rea__put(out, "\",\"site\":");
    rea__put_site_json(speller, call->from, call->site);
    rea__put(out, ",\"height\":");
    rea__put_number(out, call->height);
    rea__put_char(out, '}');
}

static void rea__functions_json_part(rea__writer *out, const void *context, size_t first,
                                     size_t end) {
    const rea__selection *selection = (const rea__selection *)context;
    rea__speller speller = rea__speller_of(out, selection->graph);
    for (size_t place = first; place < end; place++) {
        rea__put_char(out, ',');
        rea__put_function_json(&speller, selection->shown.items[place].function, (rea_id)place);
    }
}

static void rea__calls_json_part(rea__writer *out, const void *context, size_t first, size_t end) {
    const rea__selection *selection = (const rea__selection *)context;
    rea__speller speller = rea__speller_of(out, selection->graph);
    for (size_t place = first; place < end; place++)
        REA__EACH_CALL (each, selection->graph, selection->shown.items[place].function)
            rea__put_call_json(&speller, selection, &each.call);
}

static void rea__callbacks_json_part(rea__writer *out, const void *context, size_t first,
                                     size_t end) {
    const rea__selection *selection = (const rea__selection *)context;
    const rea__calls *callbacks = &selection->parts->callbacks;
    rea__speller speller = rea__speller_of(out, selection->graph);
    for (size_t place = first; place < end; place++)
        REA__EACH (i, *callbacks, selection->shown.items[place].function)
            rea__put_call_json(&speller, selection, &callbacks->items[i]);
}

/* A part of a graph lists only the targets that it shows, and those are far quicker to find. */
static rea__targets rea__targets_in_view(const rea__selection *selection) {
    rea__job *job = selection->speller.out->job;
    if (selection->is_whole || selection->view.possible)
        return *rea__require_targets(job, selection->graph);
    rea__addresses scope;
    REA__ZERO(scope);
    for (size_t i = 0; i < selection->shown.count; i++)
        REA__PUSH(&job->scratch, scope, selection->shown.items[i].function);
    rea__sort(&job->scratch, scope.items, scope.count, sizeof *scope.items);
    return rea__find_targets(job, selection->graph, &scope);
}

/* The sets of the open calls in a view, numbered as they are first used. */
typedef struct rea__listed_targets {
    const rea__selection *selection;
    rea__targets targets;
    uint32_t *numbers; /* by set, from 1 */
    rea__ids used;
    size_t member_count; /* of those */
} rea__listed_targets;

/* They are worked out only if an open call is shown. */
static rea__listed_targets rea__list_targets(const rea__selection *selection) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    rea__listed_targets list;
    REA__ZERO(list);
    list.selection = selection;
    for (size_t place = 0; place < selection->shown.count; place++) {
        REA__EACH (i, selection->parts->open_calls, selection->shown.items[place].function) {
            if (!list.numbers) {
                list.targets = rea__targets_in_view(selection);
                list.numbers = REA__NEW(arena, uint32_t, list.targets.set_count);
            }
            uint32_t set = list.targets.set_of_call[i];
            if (list.numbers[set]) continue;
            REA__PUSH(arena, list.used, set);
            list.numbers[set] = (uint32_t)list.used.count;
            list.member_count += list.targets.sets[set].count;
        }
    }
    return list;
}

static void rea__open_calls_json_part(rea__writer *out, const void *context, size_t first,
                                      size_t end) {
    const rea__listed_targets *list = (const rea__listed_targets *)context;
    const rea__selection *selection = list->selection;
    rea__speller speller = rea__speller_of(out, selection->graph);
    for (size_t place = first; place < end; place++) {
        REA__EACH (i, selection->parts->open_calls, selection->shown.items[place].function) {
            const rea_open_call *call = &selection->parts->open_calls.items[i];
            rea__put(out, ",{\"from\":");
            rea__put_number(out, place);
            rea__put(out, ",\"site\":");
            rea__put_site_json(&speller, call->from, call->site);
            rea__put(out, ",\"targets\":");
            rea__put_number(out, list->numbers[list->targets.set_of_call[i]] - 1);

            const rea__call_facts *facts = &list->targets.calls[i];
            int32_t virtual_slot = facts->is_virtual ? facts->offset : REA__NO_SLOT;
            int32_t slot = virtual_slot >= 0 ? virtual_slot : call->slot;
            if (slot >= 0) {
                rea__put(out, ",\"slot\":");
                rea__put_signed(out, slot);
            }
            if (virtual_slot >= 0) rea__put(out, ",\"virtual\":true");
            if (facts->targets->through) {
                rea__put(out, ",\"through\":");
                rea__put_json_text(out, facts->targets->through);
            }
            rea__put(out, ",\"basis\":");
            rea__put_json_text(out, rea_basis_name(facts->targets->basis));
            rea__put(out, ",\"closed\":");
            rea__put_bool(out, facts->targets->is_closed);
            rea__put(out, call->is_tail ? ",\"tail\":true}" : "}");
        }
    }
}

static void rea__sets_json_part(rea__writer *out, const void *context, size_t first, size_t end) {
    const rea__listed_targets *list = (const rea__listed_targets *)context;
    for (size_t number = first; number < end; number++) {
        const rea__set *set = &list->targets.sets[list->used.items[number]];
        rea__put(out, ",[");
        for (size_t i = 0, count = 0; i < set->count; i++) {
            uint32_t place = rea__shown_place(list->selection, set->members[i]);
            if (place == REA_NONE) continue;
            if (count++) rea__put_char(out, ',');
            rea__put_number(out, place);
        }
        rea__put_char(out, ']');
    }
}

static void rea__put_graph_json(const rea__selection *selection) {
    enum { CALLERS_IN_A_PART = 32, MEMBERS_IN_A_PART = 4096 };
    rea__writer *out = selection->speller.out;
    size_t count = selection->shown.count;
    rea__put(out, "{\"functions\":");
    rea__put_array(out, count, REA__FUNCTIONS_IN_A_PART, rea__functions_json_part, selection);
    rea__put(out, ",\"calls\":");
    rea__put_array(out, count, CALLERS_IN_A_PART, rea__calls_json_part, selection);
    rea__listed_targets list = rea__list_targets(selection);
    rea__put(out, ",\"open_calls\":");
    rea__put_array(out, count, REA__FUNCTIONS_IN_A_PART, rea__open_calls_json_part, &list);
    rea__put(out, ",\"target_sets\":");
    rea__put_array(out, list.used.count,
                   1 + MEMBERS_IN_A_PART * list.used.count / (list.member_count + 1),
                   rea__sets_json_part, &list);
    rea__require(out->job, selection->graph, REA__PART_CALLBACKS);
    rea__put(out, ",\"callbacks\":");
    rea__put_array(out, count, count + 1, rea__callbacks_json_part, selection);
    if (selection->view.focus) rea__put(out, ",\"focus\":0");
    if (selection->left_out_count) {
        rea__put(out, ",\"left_out\":");
        rea__put_number(out, selection->left_out_count);
    }
    rea__end_report_json(out, selection->graph);
}

static void rea__begin_call_row(rea__selection *selection, rea_id from, uint64_t site,
                                const char *kind) {
    rea__writer *out = selection->speller.out;
    rea__put_hex_column(out, rea__shown_in(selection->graph, from, site), 12);
    rea__put(out, "  ");
    rea__put(out, kind);
    rea__put_bytes(out, "          ", 10 - strlen(kind));
}

static void rea__put_call_row(rea__selection *selection, const rea_call *call) {
    if (rea__shown_place(selection, call->to) == REA_NONE) return;
    rea__begin_call_row(selection, call->from, call->site, rea__call_kind_name(call->kind));
    rea__put_label(&selection->speller, call->to);
    rea__put_char(selection->speller.out, '\n');
}

/* Such as "z_stream.zalloc: zcalloc, my_alloc (by flow, closed)". */
static void rea__put_set_summary(rea__selection *selection, const rea__targets *targets,
                                 size_t open_call) {
    enum { MOST_NAMES = 4 };
    rea__writer *out = selection->speller.out;
    const rea__pointer_targets *own = targets->calls[open_call].targets;
    const rea__set *set = &targets->sets[targets->set_of_call[open_call]];
    bool has_names = own->basis && set->count && set->count <= MOST_NAMES;
    if (own->through) {
        rea__put_visible(out, own->through);
        rea__put(out, ": ");
    }
    for (size_t i = 0; has_names && i < set->count; i++) {
        if (i) rea__put(out, ", ");
        rea__put_label(&selection->speller, set->members[i]);
    }
    if (!has_names) rea__put_count(out, set->count, "possible target");
    if (!own->basis) return;
    rea__put(out, "  (by ");
    rea__put(out, rea_basis_name(own->basis));
    rea__put(out, own->is_closed ? ", closed)" : ", or from outside)");
}

static void rea__put_graph_table(rea__selection *selection) {
    rea__writer *out = selection->speller.out;
    const rea__targets *targets = selection->targets;
    if (!targets && rea__may_have_small_sets(out->job, selection->graph))
        targets = rea__require_targets(out->job, selection->graph);
    const rea__parts *parts = selection->parts;
    for (size_t place = 0; place < selection->shown.count; place++) {
        rea_id f = selection->shown.items[place].function;
        const rea_function *function = &selection->graph->functions.items[f];
        if (function->is_import) continue;
        rea__report_progress(out, place, selection->shown.count);
        rea__put_label(&selection->speller, f);
        rea__put(out, function->is_inlined ? "  (inlined" : "  (frame ");
        if (!function->is_inlined) rea__put_number(out, function->frame.size);
        if (function->frame.kind) rea__put(out, ", ");
        if (function->frame.kind) rea__put(out, rea__frame_kind_name(function->frame.kind));
        rea__put(out, ")\n");
        REA__EACH_CALL (each, selection->graph, f) rea__put_call_row(selection, &each.call);
        if (selection->view.possible)
            REA__EACH (i, parts->callbacks, f)
                rea__put_call_row(selection, &parts->callbacks.items[i]);
        REA__EACH (i, parts->open_calls, f) {
            rea__begin_call_row(selection, f, parts->open_calls.items[i].site, "open");
            if (targets) rea__put_set_summary(selection, targets, i);
            rea__put(out, targets ? "\n" : "?\n");
        }
    }
    if (!selection->left_out_count) return;
    rea__put(out, "Left out: ");
    rea__put_count(out, selection->left_out_count, "function");
    rea__put(out, selection->view.focus ? " next to these, and all beyond\n" : "\n");
}

typedef struct rea__graph_request {
    const rea_graph *graph;
    rea_view view;
    rea_format format;
} rea__graph_request;

static void rea__graph_report(rea__writer *out, const void *context) {
    /* Selection is quadratic in the node budget, and Graphviz is slower still. */
    enum { DEFAULT_NODES = 60, MOST_NODES = 10000 };
    const rea__graph_request *request = (const rea__graph_request *)context;
    const rea_view *view = &request->view;
    bool is_dot = request->format == REA_FORMAT_DOT;
    bool is_json = !is_dot && rea__is_json_or_table(out, request->format);
    size_t most_nodes = is_dot && view->focus ? (size_t)DEFAULT_NODES : SIZE_MAX;
    if (view->max_nodes && (is_dot || view->cuts_text)) most_nodes = view->max_nodes;
    if (view->modules) most_nodes = SIZE_MAX;
    if (view->focus && most_nodes > MOST_NODES && most_nodes < request->graph->functions.count)
        rea__fail(out->job, REA_ERROR_LIMIT,
                  "a picture that is cut is limited to 10000 nodes; ask for fewer, or for all");
    rea__selection selection;
    rea__select(&selection, out, request->graph, view, most_nodes, is_dot);
    if (view->modules)
        rea__put_module_graph(&selection, request->format);
    else if (is_dot)
        rea__put_graph_dot(&selection);
    else if (is_json)
        rea__put_graph_json(&selection);
    else
        rea__put_graph_table(&selection);
}

bool rea_write_graph(const rea_graph *graph, const rea_view *view, rea_format format,
                     const rea_output *output, rea_error *error) {
    rea__graph_request request;
    REA__ZERO(request);
    request.graph = graph;
    if (view) request.view = *view;
    request.format = format;
    return rea__write(&graph->options, output, rea__graph_report, &request, error);
}
