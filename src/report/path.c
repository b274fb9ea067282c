/* A path from one function to another, with the steps that are only possible marked. */
#include "report/functions.h"

typedef struct rea__path_request {
    const rea_graph *graph;
    const rea_path *path;
    rea_format format;
} rea__path_request;

static void rea__put_route_json(rea__speller *speller, const rea_path *path) {
    rea__writer *out = speller->out;
    rea__put(out, "{\"from\":");
    rea__put_json_text(out, speller->graph->functions.items[path->from].name);
    rea__put(out, ",\"to\":");
    rea__put_json_text(out, speller->graph->functions.items[path->to].name);
    rea__put(out, ",\"found\":");
    rea__put_bool(out, path->reach != REA_REACH_NONE);
    rea__put(out, ",\"proven\":");
    rea__put_bool(out, path->reach == REA_REACH_PROVEN);
    rea__put(out, ",\"path\":[");
    if (path->reach) {
        rea__put_char(out, '{');
        rea__put_identity_json(speller, path->from);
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
        rea__put(out, step->kind >= REA_CALL_POSSIBLE ? ",\"possible\":true}" : "}");
    }
    rea__put_char(out, ']');
    rea__end_report_json(out, speller->graph);
}

static void rea__put_route_table(rea__speller *speller, const rea_path *path) {
    static const char *const verbs[] = {"call",          "tail call",     "indirect call",
                                        "observed call", "possible call", "possible callback"};
    rea__writer *out = speller->out;
    const rea_graph *graph = speller->graph;
    if (!path->reach) {
        rea__put(out, "no path from ");
        rea__put_label(speller, path->from);
        rea__put(out, " to ");
        rea__put_label(speller, path->to);
        rea__put(out, graph->is_complete ? "\n" : " in the code that could be read\n");
        return;
    }
    rea__put_label(speller, path->from);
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
        rea__put(out, ")\n");
    }
}

static void rea__path_report(rea__writer *out, const void *context) {
    const rea__path_request *request = (const rea__path_request *)context;
    const rea_path *path = request->path;
    rea__check_id(out->job, request->graph, path->from);
    rea__check_id(out->job, request->graph, path->to);
    for (size_t i = 0; i < path->step_count; i++)
        rea__check_id(out->job, request->graph, path->steps[i].to);
    rea__speller speller = rea__speller_of(out, request->graph);
    if (rea__is_json_or_table(out, request->format))
        rea__put_route_json(&speller, path);
    else
        rea__put_route_table(&speller, path);
}

bool rea_write_path(const rea_graph *graph, const rea_path *path, rea_format format,
                    const rea_output *output, rea_error *error) {
    rea__path_request request = {graph, path, format};
    return rea__write(&graph->options, output, rea__path_report, &request, error);
}
