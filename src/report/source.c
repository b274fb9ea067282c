/* Places in the source, and the report of what fills a frame. */
#include "report/source.h"

void rea__put_source_name(rea__speller *speller, rea__escaping escaping, const char *name) {
    const char *label = name ? rea__demangle(speller->out->job, &speller->buffer, name) : "?";
    if (!label) label = name;
    rea__put_escaped(speller->out, escaping, label, strlen(label));
}

void rea__put_source(rea__speller *speller, rea__escaping escaping, const char *before,
                     rea_source_place place, const char *after) {
    rea__writer *out = speller->out;
    if (!place.file) return;
    rea__put(out, before);
    for (const rea_source_place *at = &place; at; at = at->inlined_at) {
        const char *file = at->file ? at->file : "?";
        rea__put_escaped(out, escaping, file, strlen(file));
        if (at->line) rea__put_char(out, ':');
        if (at->line) rea__put_number(out, at->line);
        if (!at->inlined_at) break;
        rea__put(out, " in ");
        rea__put_source_name(speller, escaping, at->function);
        rea__put(out, ", inlined at ");
    }
    rea__put(out, after);
}

static void rea__put_line_json(rea__writer *out, const rea_source_place *place) {
    if (!place->file) return;
    rea__put(out, ",\"file\":");
    rea__put_json_text(out, place->file);
    rea__put(out, ",\"line\":");
    rea__put_number(out, place->line);
    if (place->column) rea__put(out, ",\"column\":");
    if (place->column) rea__put_number(out, place->column);
}

static void rea__put_declarer_json(rea__speller *speller, const char *name) {
    const char *demangled = name ? rea__demangle(speller->out->job, &speller->buffer, name) : NULL;
    rea__put(speller->out, "\"function\":");
    rea__put_json_text(speller->out, name);
    if (demangled) rea__put(speller->out, ",\"demangled\":");
    if (demangled) rea__put_json_text(speller->out, demangled);
}

void rea__put_source_json(rea__speller *speller, rea_source_place place) {
    rea__writer *out = speller->out;
    rea__put_line_json(out, &place);
    for (const rea_source_place *at = &place; at->inlined_at; at = at->inlined_at) {
        rea__put(out, at == &place ? ",\"inlined\":[{" : ",{");
        rea__put_declarer_json(speller, at->function);
        rea__put_line_json(out, at->inlined_at);
        rea__put(out, at->inlined_at->inlined_at ? "}" : "}]");
    }
}

typedef struct rea__source_request {
    const rea_graph *graph;
    const rea_source_place *place;
    const rea_locals *locals;
    rea_format format;
} rea__source_request;

static void rea__source_place_report(rea__writer *out, const void *context) {
    const rea__source_request *request = (const rea__source_request *)context;
    rea__speller speller = rea__speller_of(out, request->graph);
    rea__put_source(&speller, REA__FOR_TERMINAL, "", *request->place, "");
}

bool rea_write_source_place(const rea_graph *graph, const rea_source_place *place,
                            const rea_output *output, rea_error *error) {
    rea__source_request request = {graph, place, NULL, REA_FORMAT_TABLE};
    return rea__write(&graph->options, output, rea__source_place_report, &request, error);
}

/* ---- Locals ---- */

void rea__put_local_json(rea__speller *speller, const rea_locals *locals, const rea_local *row) {
    static const char *const kinds[] = {
        "variable", "return address", "saved registers", "arguments", "rest", "shared", "red zone"};
    rea__writer *out = speller->out;
    rea__put(out, "\"name\":");
    rea__put_json_text(out, row->name);
    rea__put(out, ",\"bytes\":");
    rea__put_signed(out, row->bytes);
    rea__put(out, ",\"kind\":");
    rea__put_json_text(out, kinds[row->kind]);
    if (row->kind != REA_LOCAL_VARIABLE) return;
    rea__put(out, ",\"type\":");
    rea__put_json_text(out, row->type);
    rea__put_char(out, ',');
    rea__put_declarer_json(speller, row->place.function);
    rea__put_source_json(speller, row->place);
    if (row->offset) rea__put(out, ",\"offset\":");
    if (row->offset) rea__put_signed(out, row->offset);
    if (row->is_estimated) rea__put(out, ",\"estimated\":true");
    if (row->shares == REA_NONE) return;
    rea__put(out, ",\"shares\":");
    rea__put_json_text(out, locals->rows[row->shares].name);
}

static void rea__put_locals_json(rea__speller *speller, const rea_locals *locals) {
    rea__writer *out = speller->out;
    const rea_frame *frame = &speller->graph->functions.items[locals->function].frame;
    rea__put_char(out, '{');
    rea__put_identity_json(speller, locals->function);
    rea__put_source_json(speller,
                         rea__declaration_place(out->job, speller->graph, locals->function));
    rea__put(out, ",\"frame\":");
    rea__put_number(out, frame->size);
    rea__put(out, ",\"kind\":");
    rea__put_json_text(out, rea__frame_kind_name(frame->kind));
    rea__put(out, ",\"has_variables\":");
    rea__put_bool(out, locals->has_variables);
    rea__put(out, ",\"locals\":[");
    for (size_t i = 0; i < locals->count; i++) {
        rea__put(out, i ? ",{" : "{");
        rea__put_local_json(speller, locals, &locals->rows[i]);
        rea__put_char(out, '}');
    }
    rea__put_char(out, ']');
    rea__end_report_json(out, speller->graph);
}

static void rea__put_local_row(rea__speller *speller, const rea_locals *locals,
                               const rea_local *row) {
    rea__writer *out = speller->out;
    rea__put(out, rea__format(&out->job->scratch, "%10lld  ", (long long)row->bytes));
    rea__put_visible(out, row->name);
    if (row->kind == REA_LOCAL_VARIABLE) {
        rea__put(out, ": ");
        rea__put_visible(out, row->type);
        if (!row->offset) rea__put(out, "  (of variable length)");
        if (row->is_estimated) rea__put(out, "  (estimated)");
        if (row->shares != REA_NONE) {
            rea__put(out, "  (shares space with ");
            rea__put_visible(out, locals->rows[row->shares].name);
            rea__put_char(out, ')');
        }
        rea__put_source(speller, REA__FOR_TERMINAL, "  ", row->place, "");
    }
    rea__put_char(out, '\n');
}

static void rea__put_locals_table(rea__speller *speller, const rea_locals *locals) {
    rea__writer *out = speller->out;
    const rea_frame *frame = &speller->graph->functions.items[locals->function].frame;
    rea__put_label(speller, locals->function);
    rea__put(out,
             rea__format(&out->job->scratch, ": %s frame of ", rea__frame_kind_name(frame->kind)));
    rea__put_count(out, frame->size, "byte");
    rea__put_source(speller, REA__FOR_TERMINAL, "  ",
                    rea__declaration_place(out->job, speller->graph, locals->function), "");
    rea__put(out, "\n     bytes  what\n");
    for (size_t i = 0; i < locals->count; i++)
        rea__put_local_row(speller, locals, &locals->rows[i]);
    if (!locals->has_variables) rea__put(out, "  - no debug information names its variables\n");
}

static void rea__locals_report(rea__writer *out, const void *context) {
    const rea__source_request *request = (const rea__source_request *)context;
    rea__check_id(out->job, request->graph, request->locals->function);
    rea__speller speller = rea__speller_of(out, request->graph);
    if (rea__is_json_or_table(out, request->format))
        rea__put_locals_json(&speller, request->locals);
    else
        rea__put_locals_table(&speller, request->locals);
}

bool rea_write_locals(const rea_graph *graph, const rea_locals *locals, rea_format format,
                      const rea_output *output, rea_error *error) {
    rea__source_request request = {graph, NULL, locals, format};
    return rea__write(&graph->options, output, rea__locals_report, &request, error);
}
