/* Functions in reports, and the report that lists their frames. */
#include "report/source.h"

#include <stdio.h>

rea__speller rea__speller_of(rea__writer *out, const rea_graph *graph) {
    rea__speller speller;
    REA__ZERO(speller);
    speller.out = out;
    speller.graph = graph;
    return speller;
}

const char *rea__label_of(rea__speller *speller, rea_id function) {
    rea__job *job = speller->out->job;
    uint32_t index = rea__map_get(&speller->known, function);
    if (index != REA_NONE) return speller->labels.items[index];
    const char *name = speller->graph->functions.items[function].name;
    const char *label = rea__demangle(job, &speller->buffer, name);
    if (!label) return name;
    label = rea__copy_text(&job->scratch, label, strlen(label));
    REA__PUSH(&job->scratch, speller->labels, label);
    *rea__map_place(&job->scratch, &speller->known, function) = (uint32_t)speller->labels.count - 1;
    return label;
}

const char *rea__module_label(rea__speller *speller, rea_id module) {
    rea__arena *arena = &speller->out->job->scratch;
    const char *const *names = speller->graph->modules.items;
    size_t count = speller->graph->modules.count;
    if (module >= count) return NULL;
    if (speller->module_labels) return speller->module_labels[module];
    const char **labels = speller->module_labels = REA__NEW_RAW(arena, const char *, count);
    rea_id *first_with = REA__NEW_RAW(arena, rea_id, count);
    rea__names seen;
    REA__ZERO(seen);
    for (rea_id m = 0; m < count; m++) {
        const char *label = names[m] + strcspn(names[m], "(");
        while (label > names[m] && label[-1] != '/') label--;
        size_t known = seen.count;
        uint32_t number = rea__names_add(arena, &seen, label, strlen(label));
        labels[m] = number == known && *label ? label : names[m];
        if (number == known)
            first_with[number] = m;
        else
            labels[first_with[number]] = names[first_with[number]];
    }
    return labels[module];
}

void rea__share_speller(rea__speller *whole) { rea__module_label(whole, 0); }

rea__speller rea__part_speller(rea__writer *out, const rea__speller *whole) {
    rea__speller speller = rea__speller_of(out, whole->graph);
    speller.module_labels = whole->module_labels;
    return speller;
}

static void rea__put_module_after(rea__speller *speller, rea_id module) {
    const char *name = rea__module_label(speller, module);
    if (!name || speller->graph->modules.count < 2) return;
    rea__put(speller->out, " [");
    rea__put_visible(speller->out, name);
    rea__put_char(speller->out, ']');
}

void rea__put_label(rea__speller *speller, rea_id function) {
    rea__put_visible(speller->out, rea__label_of(speller, function));
    rea__put_module_after(speller, speller->graph->functions.items[function].module);
}

void rea__put_label_once(rea__speller *speller, rea_id id) {
    const rea_function *function = &speller->graph->functions.items[id];
    const char *demangled = rea__demangle(speller->out->job, &speller->buffer, function->name);
    rea__put_visible(speller->out, demangled ? demangled : function->name);
    rea__put_module_after(speller, function->module);
}

const char *rea__frame_kind_name(rea_frame_kind kind) {
    static const char *const names[] = {"static", "dynamic", "unknown"};
    return names[kind];
}

const char *rea__call_kind_name(rea_call_kind kind) {
    static const char *const names[] = {"call",     "tail",     "indirect",
                                        "observed", "possible", "callback"};
    return names[kind];
}

void rea__put_count(rea__writer *out, uint64_t count, const char *noun) {
    rea__put_number(out, count);
    rea__put_char(out, ' ');
    rea__put(out, noun);
    if (count != 1) rea__put_char(out, 's');
}

bool rea__is_json_or_table(rea__writer *out, rea_format format) {
    if (format != REA_FORMAT_JSON && format != REA_FORMAT_TABLE)
        rea__fail(out->job, REA_ERROR_ARGUMENT, "this report has no such format");
    return format == REA_FORMAT_JSON;
}

void rea__put_site_json(rea__speller *speller, rea_id function, uint64_t address) {
    if (speller->graph->functions.items[function].is_import)
        rea__put(speller->out, "null");
    else
        rea__put_json_address(speller->out, rea__shown_in(speller->graph, function, address));
}

static void rea__put_names(rea__writer *out, const char *name, const char *demangled) {
    rea__put(out, "\"name\":");
    rea__put_json_text(out, name);
    if (!demangled || demangled == name) return;
    rea__put(out, ",\"demangled\":");
    rea__put_json_text(out, demangled);
}

void rea__put_name_json(rea__speller *speller, rea_id function) {
    rea__put_names(speller->out, speller->graph->functions.items[function].name,
                   rea__label_of(speller, function));
}

static void rea__put_place_json(rea__speller *speller, const rea_function *function, rea_id id) {
    rea__writer *out = speller->out;
    rea__put(out, "\"id\":");
    rea__put_number(out, id);
    rea__put(out, ",\"module\":");
    rea__put_json_text(out, rea_graph_module_name(speller->graph, function->module));
    rea__put(out, ",\"address\":");
    rea__put_site_json(speller, function->id, function->address);
    const rea__image *image = rea__image_of(speller->graph, function->module);
    const rea__segment *section =
        image && image->is_object ? rea__segment_at(image, function->address) : NULL;
    if (!section) return;
    rea__put(out, ",\"section\":");
    rea__put_json_text(out, section->name);
}

void rea__put_identity_json(rea__speller *speller, rea_id function) {
    const char *name = speller->graph->functions.items[function].name;
    rea__put_names(speller->out, name, rea__demangle(speller->out->job, &speller->buffer, name));
    rea__put_char(speller->out, ',');
    rea__put_place_json(speller, &speller->graph->functions.items[function], function);
}

/* All but the closing brace. */
static void rea__open_function_json(rea__speller *speller, rea_id id, rea_id shown_id) {
    rea__writer *out = speller->out;
    const rea_function *function = &speller->graph->functions.items[id];
    const rea_frame *frame = &function->frame;
    rea__put_char(out, '{');
    rea__put_place_json(speller, function, shown_id);
    rea__put_char(out, ',');
    rea__put_names(out, function->name, rea__demangle(out->job, &speller->buffer, function->name));
    rea__put(out, ",\"frame\":");
    rea__put_number(out, frame->size);
    rea__put(out, ",\"kind\":\"");
    rea__put(out, rea__frame_kind_name(frame->kind));
    rea__put(out, "\",\"red_zone\":");
    rea__put_number(out, frame->red_zone);
    rea__put(out, ",\"returns\":");
    rea__put_bool(out, function->returns);
    rea__put(out, ",\"size\":");
    rea__put_number(out, function->size);
    if (function->is_replaced) rea__put(out, ",\"replaced\":true");
    if (function->is_inlined) rea__put(out, ",\"inlined\":true");
    if (frame->reason) {
        rea__put(out, ",\"reason\":");
        rea__put_json_text(out, frame->reason);
        rea__put(out, ",\"reason_address\":");
        rea__put_site_json(speller, id, frame->reason_address);
    }
}

void rea__put_function_json(rea__speller *speller, rea_id id, rea_id shown_id) {
    rea__open_function_json(speller, id, shown_id);
    rea__put_char(speller->out, '}');
}

void rea__end_report_json(rea__writer *out, const rea_graph *graph) {
    rea__put(out, ",\"complete\":");
    rea__put_bool(out, graph->is_complete);
    rea__put(out, "}\n");
}

/* ---- Frames ---- */

static void rea__put_frame_row(rea__speller *speller, const rea_function *function) {
    rea__writer *out = speller->out;
    const rea_frame *frame = &function->frame;
    rea__put_hex_column(out, rea__shown_in(speller->graph, function->id, function->address), 11);
    rea__put_char(out, ' ');
    rea__put_number_column(out, frame->size, 8);
    rea__put(out, "  ");
    rea__put(out, frame->kind ? rea__frame_kind_name(frame->kind) : "static ");
    rea__put_number_column(out, frame->red_zone, 10);
    rea__put(out, "  ");
    rea__put_label_once(speller, function->id);
    if (!function->returns) rea__put(out, "  (never returns)");
    if (frame->reason) {
        rea__put(out, "  (");
        rea__put_visible(out, frame->reason);
        rea__put(out, " at ");
        rea__put_hex(out, rea__shown_in(speller->graph, function->id, frame->reason_address));
        rea__put_char(out, ')');
    }
}

typedef struct rea__frames_request {
    const rea_graph *graph;
    rea_format format;
    bool with_source;
    const rea__speller *speller;
    const rea_source_place *places; /* by function, with the source */
} rea__frames_request;

static void rea__frames_part(rea__writer *out, const void *context, size_t first, size_t end) {
    const rea__frames_request *request = (const rea__frames_request *)context;
    const rea_function *functions = request->graph->functions.items;
    rea__speller speller = rea__part_speller(out, request->speller);
    for (rea_id f = (rea_id)first; f < end; f++) {
        if (f + 4 < end) rea__prefetch_text(functions[f + 4].name);
        if (functions[f].is_import) continue;
        if (request->format == REA_FORMAT_JSON) {
            rea__put_char(out, ',');
            rea__open_function_json(&speller, f, f);
            if (request->places) rea__put_source_json(&speller, request->places[f]);
            rea__put_char(out, '}');
        } else {
            rea__put_frame_row(&speller, &functions[f]);
            if (request->places)
                rea__put_source(&speller, REA__FOR_TERMINAL, "  ", request->places[f], "");
            rea__put_char(out, '\n');
        }
    }
}

static void rea__frames_report(rea__writer *out, const void *context) {
    rea__frames_request request = *(const rea__frames_request *)context;
    rea__speller speller = rea__speller_of(out, request.graph);
    size_t count = request.graph->functions.count;
    request.speller = &speller;
    if (request.with_source) request.places = rea__declaration_places(out->job, request.graph);
    if (rea__is_json_or_table(out, request.format)) {
        rea__put(out, "{\"functions\":");
        rea__put_array(out, count, REA__FUNCTIONS_IN_A_PART, rea__frames_part, &request);
        rea__end_report_json(out, request.graph);
    } else {
        rea__put(out, "    address    frame  kind     red zone  name\n");
        rea__share_speller(&speller);
        rea__put_parts(out, count, REA__FUNCTIONS_IN_A_PART, rea__frames_part, &request);
    }
}

bool rea_write_frames(const rea_graph *graph, rea_format format, const rea_output *output,
                      rea_error *error) {
    rea__frames_request request = {graph, format, false, NULL, NULL};
    return rea__write(&graph->options, output, rea__frames_report, &request, error);
}

bool rea_write_frames_with_source(const rea_graph *graph, rea_format format,
                                  const rea_output *output, rea_error *error) {
    rea__frames_request request = {graph, format, true, NULL, NULL};
    return rea__write(&graph->options, output, rea__frames_report, &request, error);
}

rea_file_name rea_function_file_name(const rea_function *function) {
    rea_file_name name;
    REA__ZERO(name);
    size_t size = 0;
    for (const char *c = function->name; c && *c && size < 100; c++) {
        bool is_safe = (*c >= '0' && *c <= '9') || ((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z');
        name.text[size++] = is_safe ? *c : '_';
    }
    if (!size) name.text[size++] = '_';
    /* The id makes it distinct, and keeps it from being a device's name on Windows. */
    snprintf(name.text + size, sizeof name.text - size, "-%u", (unsigned)function->id);
    return name;
}
