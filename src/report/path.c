/* A path from one function to another, with the steps that are only possible marked; and the
 * violations of a gate, each of which is such a path. */
#include "report/source.h"

typedef struct rea__path_request {
    const rea_graph *graph;
    const rea_source_path *path;
    rea_format format;
} rea__path_request;

static rea_source_place rea__place_of_call(const rea__speller *speller, const rea_call *call) {
    return rea__place_in(speller->out->job, speller->graph, call->from, call->site);
}

/* The name of an end of the path, which may be inlined code in `function`. */
static const char *rea__name_of_end(const rea__speller *speller, rea_id function,
                                    const rea_source_place *inlined) {
    return inlined ? inlined->function : speller->graph->functions.items[function].name;
}

static void rea__put_end(rea__speller *speller, rea_id function, const rea_source_place *inlined) {
    if (inlined)
        rea__put_source_name(speller, REA__FOR_TERMINAL, inlined->function);
    else
        rea__put_label(speller, function);
}

/* An object, without its end. */
static void rea__put_route_json(rea__speller *speller, const rea_source_path *whole) {
    const rea_path *path = &whole->path;
    rea__writer *out = speller->out;
    rea__put(out, "{\"from\":");
    rea__put_json_text(out, rea__name_of_end(speller, path->from, whole->from_inlined));
    rea__put(out, ",\"to\":");
    rea__put_json_text(out, rea__name_of_end(speller, path->to, whole->to_inlined));
    rea__put(out, ",\"found\":");
    rea__put_bool(out, path->reach != REA_REACH_NONE);
    rea__put(out, ",\"proven\":");
    rea__put_bool(out, path->reach == REA_REACH_PROVEN);
    if (whole->may_be_inlined) rea__put(out, ",\"may_be_inlined\":true");
    rea__put(out, ",\"path\":[");
    if (path->reach) {
        rea__put_char(out, '{');
        rea__put_identity_json(speller, path->from);
        rea__put_source_json(speller,
                             whole->from_inlined
                                 ? *whole->from_inlined
                                 : rea__declaration_place(out->job, speller->graph, path->from));
        rea__put_char(out, '}');
    }
    for (size_t i = 0; i < path->step_count; i++) {
        const rea_call *step = &path->steps[i];
        rea__put(out, ",{");
        rea__put_identity_json(speller, step->to);
        rea__put(out, ",\"kind\":");
        rea__put_json_text(out, rea__call_kind_name(step->kind));
        rea__put(out, ",\"site\":");
        rea__put_site_json(speller, step->from, step->site);
        rea__put_source_json(speller, rea__place_of_call(speller, step));
        rea__put(out, step->kind >= REA_CALL_POSSIBLE ? ",\"possible\":true}" : "}");
    }
    if (path->reach && whole->to_inlined) {
        rea__put(out, ",{\"name\":");
        rea__put_json_text(out, whole->to_inlined->function);
        rea__put(out, ",\"kind\":\"inlined\"");
        rea__put_source_json(speller, *whole->to_inlined->inlined_at);
        rea__put_char(out, '}');
    }
    rea__put_char(out, ']');
}

static void rea__put_route_table(rea__speller *speller, const rea_source_path *whole) {
    const rea_path *path = &whole->path;
    static const char *const verbs[] = {"call",          "tail call",     "indirect call",
                                        "observed call", "possible call", "possible callback"};
    rea__writer *out = speller->out;
    const rea_graph *graph = speller->graph;
    if (!path->reach) {
        rea__put(out, "no path from ");
        rea__put_end(speller, path->from, whole->from_inlined);
        rea__put(out, " to ");
        rea__put_end(speller, path->to, whole->to_inlined);
        rea__put(out, graph->is_complete ? "\n" : " in the code that could be read\n");
        if (whole->may_be_inlined)
            rea__put(out, "  - it may have been inlined, which only debug information can tell\n");
        return;
    }
    rea__put_end(speller, path->from, whole->from_inlined);
    if (whole->from_inlined) {
        rea__put(out, "  (inlined in ");
        rea__put_label(speller, path->from);
        rea__put_char(out, ')');
    }
    rea__put_source(speller, REA__FOR_TERMINAL, "  ",
                    whole->from_inlined ? *whole->from_inlined->inlined_at
                                        : rea__declaration_place(out->job, graph, path->from),
                    "");
    rea__put_char(out, '\n');
    for (size_t i = 0; i < path->step_count; i++) {
        const rea_call *step = &path->steps[i];
        rea__put(out, step->kind >= REA_CALL_POSSIBLE ? "  ?> " : "  -> ");
        rea__put_label(speller, step->to);
        rea__put(out, "  (");
        rea__put(out, verbs[step->kind]);
        if (step->site || step->kind != REA_CALL_CALLBACK) {
            rea__put(out, " at ");
            rea__put_hex(out, rea__shown_in(graph, step->from, step->site));
        }
        rea__put_char(out, ')');
        rea__put_source(speller, REA__FOR_TERMINAL, "  ", rea__place_of_call(speller, step), "");
        rea__put_char(out, '\n');
    }
    if (!whole->to_inlined) return;
    rea__put(out, "  -> ");
    rea__put_end(speller, path->to, whole->to_inlined);
    rea__put(out, "  (inlined)");
    rea__put_source(speller, REA__FOR_TERMINAL, "  ", *whole->to_inlined->inlined_at, "");
    rea__put_char(out, '\n');
}

static void rea__path_report(rea__writer *out, const void *context) {
    const rea__path_request *request = (const rea__path_request *)context;
    const rea_path *path = &request->path->path;
    rea__check_id(out->job, request->graph, path->from);
    rea__check_id(out->job, request->graph, path->to);
    for (size_t i = 0; i < path->step_count; i++)
        rea__check_id(out->job, request->graph, path->steps[i].to);
    rea__speller speller = rea__speller_of(out, request->graph);
    if (!rea__is_json_or_table(out, request->format)) {
        rea__put_route_table(&speller, request->path);
        return;
    }
    rea__put_route_json(&speller, request->path);
    rea__end_report_json(out, request->graph);
}

bool rea_write_source_path(const rea_graph *graph, const rea_source_path *path, rea_format format,
                           const rea_output *output, rea_error *error) {
    rea__path_request request = {graph, path, format};
    return rea__write(&graph->options, output, rea__path_report, &request, error);
}

bool rea_write_path(const rea_graph *graph, const rea_path *path, rea_format format,
                    const rea_output *output, rea_error *error) {
    rea_source_path whole = {*path, NULL, NULL, false};
    return rea_write_source_path(graph, &whole, format, output, error);
}

/* ---- Violations ---- */

typedef struct rea__violations_request {
    const rea_graph *graph;
    const rea_violations *violations;
    rea_format format;
} rea__violations_request;

static rea_source_place rea__place_of_system_call(const rea__speller *speller,
                                                  const rea_violation *violation) {
    return rea__place_in(speller->out->job, speller->graph, violation->way.path.to,
                         violation->site);
}

static void rea__put_violations_json(rea__speller *speller, const rea_violations *all) {
    rea__writer *out = speller->out;
    rea__put(out, "{\"violations\":[");
    for (size_t i = 0; i < all->count; i++) {
        const rea_violation *violation = &all->items[i];
        if (i) rea__put_char(out, ',');
        rea__put_route_json(speller, &violation->way);
        if (violation->system_call) {
            rea__put(out, ",\"system_call\":{\"name\":");
            rea__put_json_text(out, violation->system_call);
            rea__put(out, ",\"site\":");
            rea__put_site_json(speller, violation->way.path.to, violation->site);
            rea__put_source_json(speller, rea__place_of_system_call(speller, violation));
            rea__put_char(out, '}');
        }
        rea__put_char(out, '}');
    }
    rea__put(out, "],\"count\":");
    rea__put_number(out, all->total);
    rea__put(out, ",\"absent\":[");
    for (size_t i = 0; i < all->absent_count; i++) {
        if (i) rea__put_char(out, ',');
        rea__put_json_text(out, all->absent[i]);
    }
    rea__put(out, "],\"imports\":[");
    for (size_t i = 0; i < all->import_count; i++) {
        if (i) rea__put_char(out, ',');
        rea__put_json_text(out, speller->graph->functions.items[all->imports[i]].name);
    }
    rea__put(out, "],\"open_calls\":");
    rea__put_number(out, all->open_call_count);
    rea__end_report_json(out, speller->graph);
}

static void rea__put_violations_table(rea__speller *speller, const rea_violations *all) {
    rea__writer *out = speller->out;
    for (const rea_violation *one = all->items; one && one < all->items + all->count; one++) {
        rea__put_route_table(speller, &one->way);
        if (one->system_call) {
            rea__put(out, one->system_call[0] == '?' ? "  ?> " : "  -> ");
            rea__put_visible(out, one->system_call);
            rea__put(out, "  (system call at ");
            rea__put_hex(out, rea__shown_in(speller->graph, one->way.path.to, one->site));
            rea__put_char(out, ')');
            rea__put_source(speller, REA__FOR_TERMINAL, "  ",
                            rea__place_of_system_call(speller, one), "");
            rea__put_char(out, '\n');
        }
        rea__put_char(out, '\n');
    }
    rea__put_count(out, all->total, "violation");
    if (all->total > all->count) rea__put(out, ", of which these are the first");
    rea__put(out, speller->graph->is_complete ? "" : " in the code that could be read");
    for (size_t i = 0; i < all->absent_count; i++) {
        rea__put(out, i ? ", " : "\n  - not in the program: ");
        rea__put_visible(out, all->absent[i]);
    }
    for (size_t i = 0; i < all->import_count; i++) {
        rea__put(out, i ? ", " : "\n  - not looked into, as no file defines them (see --libs): ");
        rea__put_label(speller, all->imports[i]);
    }
    if (all->open_call_count) {
        rea__put(out, "\n  - ");
        rea__put_count(out, all->open_call_count, "call");
        rea__put(out, " through a pointer may reach code that was not looked into");
    }
    rea__put_char(out, '\n');
}

static void rea__violations_report(rea__writer *out, const void *context) {
    const rea__violations_request *request = (const rea__violations_request *)context;
    rea__speller speller = rea__speller_of(out, request->graph);
    if (rea__is_json_or_table(out, request->format))
        rea__put_violations_json(&speller, request->violations);
    else
        rea__put_violations_table(&speller, request->violations);
}

bool rea_write_violations(const rea_graph *graph, const rea_violations *violations,
                          rea_format format, const rea_output *output, rea_error *error) {
    rea__violations_request request = {graph, violations, format};
    return rea__write(&graph->options, output, rea__violations_report, &request, error);
}
