/* Adding a saved trace to a program's graph. Modules are matched by their contents, never by name.
 * The whole trace is checked before its first call is added. */
#include "graph/names.h"
#include "trace/json.h"
#include "trace/trace.h"

#include <stdlib.h>

/* Saved traces hold this number, so it must not change without their version. */
uint64_t rea__fingerprint(const rea__image *image) {
    uint64_t hash = 0;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (!segment->is_code && (segment->is_writable || segment->is_metadata)) continue;
        hash ^= segment->start;
        for (size_t at = 0; at < segment->size; at += 8) {
            hash ^= rea__load(segment->bytes + at, REA__MIN(8, segment->size - at));
            hash *= 0x9e3779b97f4a7c15u;
            hash ^= hash >> 32;
        }
    }
    return hash ? hash : 1;
}

typedef struct rea__saved_call {
    rea_call call;
    const char *import; /* the name of a target that the program does not define */
} rea__saved_call;

typedef struct rea__saved_trace {
    rea__job *job;
    rea_program *program;
    const void *bytes;
    size_t size;
    const char *name;
    rea__ids modules; /* the program's for each of the trace's, or REA_NONE */
    REA__ARRAY(rea__saved_call) calls;
    REA__ARRAY(rea__observed_adjustment) adjustments;
} rea__saved_trace;

static const rea__json *rea__saved_member(rea__job *job, const rea__json *object, const char *key,
                                          char kind) {
    const rea__json *member = rea__json_member(object, key, kind);
    if (!member) rea__fail(job, REA_ERROR_FORMAT, "the trace lacks a proper \"%s\"", key);
    return member;
}

/* A decimal number, or a string with a hex one. */
static uint64_t rea__saved_number(rea__job *job, const rea__json *object, const char *key,
                                  char kind) {
    const char *text = rea__saved_member(job, object, key, kind)->text;
    bool is_hex = kind == '"' && !strncmp(text, "0x", 2);
    size_t digits = strspn(text += 2 * is_hex, is_hex ? "0123456789abcdefABCDEF" : "0123456789");
    if (is_hex != (kind == '"') || !digits || digits > 16 || text[digits])
        rea__fail(job, REA_ERROR_FORMAT, "the trace lacks a proper \"%s\"", key);
    return strtoull(text, NULL, is_hex ? 16 : 10);
}

static void rea__match_modules(rea__saved_trace *saved, const rea__json *modules) {
    rea__job *job = saved->job;
    const rea__images *images = &saved->program->images;
    uint64_t *fingerprints = REA__NEW(&job->scratch, uint64_t, images->count);
    for (size_t m = 0; m < images->count; m++) fingerprints[m] = rea__fingerprint(images->items[m]);
    const char *traced = NULL;
    bool has_match = false;
    REA__EACH_JSON(module, modules) {
        const char *name = rea__saved_member(job, module, "name", '"')->text;
        const rea__json *build = rea__json_member(module, "build_id", '"');
        uint64_t fingerprint = rea__saved_number(job, module, "fingerprint", '"');
        bool is_traced = !strcmp(rea__saved_member(job, module, "traced", 'w')->text, "true");
        rea_id match = REA_NONE;
        const rea__image *namesake = NULL;
        for (rea_id m = 0; match == REA_NONE && m < images->count; m++) {
            const rea__image *image = images->items[m];
            if (fingerprints[m] == fingerprint &&
                (!build || !image->build_id || !strcmp(build->text, image->build_id)))
                match = m;
            size_t length = image->soname ? strlen(image->soname) : 0;
            if (!strcmp(rea__last_component(image->name), name) ||
                (length && !strncmp(name, image->soname, length) && name[length] == '.'))
                namesake = image;
        }
        if (match == REA_NONE && namesake && fingerprint)
            rea__fail(job, REA_ERROR_ARGUMENT, "it is a trace of another build of %.200s",
                      namesake->name);
        if (is_traced && !traced) traced = name;
        has_match |= is_traced && match != REA_NONE;
        REA__PUSH(&job->scratch, saved->modules, match);
    }
    if (!has_match)
        rea__fail(job, REA_ERROR_ARGUMENT,
                  "it is a trace of another build or program: of %.100s, not of %.100s",
                  traced ? traced : "nothing", images->count ? images->items[0]->name : "this");
}

static rea_id rea__saved_module(rea__saved_trace *saved, const rea__json *call, const char *key) {
    if (!strcmp(rea__saved_member(saved->job, call, key, 'w')->text, "null")) return REA_NONE;
    uint64_t index = rea__saved_number(saved->job, call, key, 'w');
    if (index >= saved->modules.count)
        rea__fail(saved->job, REA_ERROR_FORMAT, "a call names a module that the trace lacks");
    return saved->modules.items[index];
}

static rea_id rea__saved_function(rea__saved_trace *saved, rea_id module, uint64_t address) {
    rea_error error;
    const rea_function *function =
        rea_graph_function_at(saved->program->graph, module, address, &error);
    if (error.status) rea__fail_as(saved->job, &error);
    return function ? function->id : REA_NONE;
}

static void rea__read_saved_call(rea__saved_trace *saved, const rea__json *item) {
    rea__job *job = saved->job;
    rea__saved_call entry;
    REA__ZERO(entry);
    rea_call *call = &entry.call;
    rea_id module = rea__saved_module(saved, item, "module_id");
    rea_id target_module = rea__saved_module(saved, item, "target_module_id");
    uint64_t target = rea__saved_number(job, item, "target", '"');
    call->site = rea__saved_number(job, item, "site", '"');
    call->kind = REA_CALL_OBSERVED;
    call->from = module == REA_NONE ? REA_NONE : rea__saved_function(saved, module, call->site);
    if (call->from == REA_NONE) return;
    call->to = REA_NONE;
    if (target_module != REA_NONE) {
        call->to = rea__function_entered_at(saved->program, target_module, target);
        if (call->to == REA_NONE) call->to = rea__saved_function(saved, target_module, target);
    }
    const rea__json *name = rea__json_member(item, "target_function", '"');
    entry.import = name ? name->text : "";
    if (call->to != REA_NONE || *entry.import) REA__PUSH(&job->scratch, saved->calls, entry);
}

static void rea__add_saved_calls(rea__saved_trace *saved) {
    rea__job *job = saved->job;
    rea_graph *graph = saved->program->graph;
    rea__names names;
    rea__ids imports = {NULL, 0, 0};
    REA__ZERO(names);
    for (rea_id f = (rea_id)graph->summary_count; f < graph->functions.count; f++) {
        const char *name = graph->functions.items[f].name;
        if (graph->functions.items[f].is_import &&
            rea__names_add(&job->scratch, &names, name, strlen(name)) == imports.count)
            REA__PUSH(&job->scratch, imports, f);
    }
    rea_error error;
    for (size_t i = 0; i < saved->calls.count; i++) {
        rea_call call = saved->calls.items[i].call;
        if (call.to == REA_NONE) {
            rea_function import;
            REA__ZERO(import);
            import.name = saved->calls.items[i].import;
            import.module = REA_NONE;
            import.frame.size = saved->program->images.items[0]->bits / 8;
            import.frame.kind = REA_FRAME_UNKNOWN;
            import.frame.reason = "no file defines it";
            import.returns = import.is_import = true;
            uint32_t number =
                rea__names_add(&job->scratch, &names, import.name, strlen(import.name));
            if (number == imports.count)
                REA__PUSH(&job->scratch, imports, rea_graph_add_function(graph, &import, &error));
            call.to = imports.items[number];
        }
        if (call.to == REA_NONE || !rea_graph_add_call(graph, &call, &error))
            rea__fail_as(job, &error);
    }
}

/* Appends what allocas took, to what earlier traces saw. */
static void rea__read_saved_adjustments(rea__saved_trace *saved, const rea__json *list) {
    rea__job *job = saved->job;
    const rea_program *program = saved->program;
    for (size_t i = 0; i < program->adjustment_count; i++)
        REA__PUSH(&job->keep, saved->adjustments, program->adjustments[i]);
    REA__EACH_JSON(item, list) {
        const rea__json *bytes = rea__json_member(item, "bytes", 'w');
        if (!bytes || !strchr("123456789", bytes->text[0])) continue;
        rea__observed_adjustment one = {rea__saved_number(job, item, "site", '"'),
                                        rea__saved_number(job, item, "bytes", 'w'),
                                        rea__saved_module(saved, item, "module_id")};
        rea_id f =
            one.module == REA_NONE ? REA_NONE : rea__saved_function(saved, one.module, one.site);
        const rea__summary *summary = rea__summary_of(program->graph, f);
        if (summary && summary->alloca_count) REA__PUSH(&job->keep, saved->adjustments, one);
    }
    rea__sort(&job->scratch, saved->adjustments.items, saved->adjustments.count,
              sizeof *saved->adjustments.items);
}

static void rea__add_trace_task(rea__job *job, void *context) {
    rea__saved_trace *saved = (rea__saved_trace *)context;
    saved->job = job;
    job->subject = saved->name ? saved->name : "trace";
    const char *text = (const char *)saved->bytes;
    size_t start = 0;
    while (start < saved->size && text[start] && strchr(" \t\r\n\xef\xbb\xbf", text[start]))
        start++;
    const rea__json *root =
        start < saved->size && text[start] == '{' ? rea__parse_json(job, text, saved->size) : NULL;
    const rea__json *format = root ? rea__json_member(root, "format", '"') : NULL;
    if (!format || strcmp(format->text, REA__TRACE_FORMAT) != 0)
        rea__fail(job, REA_ERROR_FORMAT, "not a saved trace; `rea trace -o FILE.json` makes one");
    uint64_t version = rea__saved_number(job, root, "version", 'w');
    if (version != REA_TRACE_VERSION)
        rea__fail(job, REA_ERROR_UNSUPPORTED,
                  "the trace has format version %llu, and this rea reads version %d",
                  (unsigned long long)version, REA_TRACE_VERSION);
    rea__match_modules(saved, rea__saved_member(job, root, "modules", '['));
    const rea__json *calls = rea__saved_member(job, root, "calls", '[');
    rea_error error;
    if (!rea_analyze(saved->program, &error)) rea__fail_as(job, &error);
    REA__EACH_JSON(call, calls) rea__read_saved_call(saved, call);
    const rea__json *adjustments = rea__json_member(root, "adjustments", '[');
    if (adjustments) rea__read_saved_adjustments(saved, adjustments);
    rea__add_saved_calls(saved);
    if (!adjustments) return;
    saved->program->adjustments = saved->adjustments.items;
    saved->program->adjustment_count = saved->adjustments.count;
}

bool rea_add_trace(rea_program *program, const void *json, size_t size, const char *name,
                   rea_error *error) {
    rea__saved_trace saved;
    REA__ZERO(saved);
    saved.program = program;
    saved.bytes = json;
    saved.size = size;
    saved.name = name;
    return rea__run(&program->options, &program->store, rea__add_trace_task, &saved, error);
}
