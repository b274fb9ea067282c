/* A trace as a table, and as the JSON that is also its saved form. */
#include "trace/trace.h"
#include "report/functions.h"

typedef struct rea__trace_writer {
    rea__writer *out;
    const rea_trace *trace;
    rea_format format;
    rea__name_buffer buffer;
    const char *last_name, *last_demangled; /* a log repeats names */
    size_t instruction_width;               /* of that column of the table */
    bool is_first;
} rea__trace_writer;

static const char *rea__demangled_in_trace(rea__trace_writer *writer, const char *name) {
    if (name != writer->last_name)
        writer->last_demangled =
            name ? rea__demangle(writer->out->job, &writer->buffer, name) : NULL;
    writer->last_name = name;
    return writer->last_demangled;
}

static const char *rea__signal_name(int signal) {
    static const char *const names[] = {
        NULL,     "SIGHUP",  "SIGINT",  "SIGQUIT", "SIGILL",  "SIGTRAP", "SIGABRT", "SIGBUS",
        "SIGFPE", "SIGKILL", "SIGUSR1", "SIGSEGV", "SIGUSR2", "SIGPIPE", "SIGALRM", "SIGTERM"};
    return (size_t)signal < REA__COUNT(names) ? names[signal] : NULL;
}

/* ---- JSON ---- */

static void rea__put_key(rea__writer *out, const char *prefix, const char *key) {
    rea__put(out, ",\"");
    rea__put(out, prefix);
    rea__put(out, key);
    rea__put(out, "\":");
}

static void rea__put_known_json(rea__writer *out, const char *key, int64_t value) {
    rea__put_key(out, "", key);
    if (value < 0)
        rea__put(out, "null");
    else
        rea__put_signed(out, value);
}

static void rea__put_flag_json(rea__writer *out, const char *key, bool value) {
    rea__put_key(out, "", key);
    rea__put_bool(out, value);
}

/* Members, the first with no comma before it. The address goes under `key`. */
static void rea__put_run_place_json(rea__trace_writer *writer, const char *key, const char *prefix,
                                    const rea_place *place) {
    rea__writer *out = writer->out;
    rea__put_json_text(out, key);
    rea__put_char(out, ':');
    rea__put_json_address(out, place->address);
    rea__put_key(out, prefix, "function");
    rea__put_json_text(out, place->function);
    const char *demangled = rea__demangled_in_trace(writer, place->function);
    if (demangled) {
        rea__put_key(out, prefix, "demangled");
        rea__put_json_text(out, demangled);
    }
    rea__put_key(out, prefix, "module");
    rea__put_json_text(out, place->module_name);
    rea__put_key(out, prefix, "module_id");
    if (place->module == REA_NONE)
        rea__put(out, "null");
    else
        rea__put_number(out, place->module);
}

static void rea__open_list_json(rea__trace_writer *writer, const char *key) {
    rea__put_key(writer->out, "", key);
    rea__put_char(writer->out, '[');
    writer->is_first = true;
}

static void rea__open_item_json(rea__trace_writer *writer) {
    rea__put(writer->out, writer->is_first ? "{" : ",{");
    writer->is_first = false;
}

/* With an event, it is that one time that the adjustment ran. */
static void rea__put_adjustment_json(rea__trace_writer *writer, const rea_adjustment *adjustment,
                                     const rea_event *event) {
    rea__writer *out = writer->out;
    rea__open_item_json(writer);
    rea__put_run_place_json(writer, "site", "", &adjustment->site);
    rea__put_key(out, "", "instruction");
    rea__put_json_text(out, adjustment->instruction);
    rea__put_key(out, "", "bytes");
    rea__put_signed(out, event ? event->bytes : adjustment->bytes);
    rea__put_flag_json(out, "dynamic", adjustment->is_dynamic);
    if (event) {
        rea__put_known_json(out, "thread", event->thread);
        rea__put_known_json(out, "height", event->height);
        rea__put_known_json(out, "depth", event->depth);
    } else {
        rea__put_known_json(out, "stops", (int64_t)adjustment->stops);
        rea__put_flag_json(out, "budget_spent", adjustment->is_cut_short);
    }
    rea__put_char(out, '}');
}

static void rea__put_observations_json(rea__trace_writer *writer) {
    rea__writer *out = writer->out;
    const rea_trace *trace = writer->trace;
    rea__open_list_json(writer, "adjustments");
    for (size_t i = 0; i < trace->event_count; i++) {
        const rea_event *event = &trace->events[i];
        rea__report_progress(out, i, trace->event_count);
        if (event->adjustment != REA_NONE)
            rea__put_adjustment_json(writer, &trace->adjustments[event->adjustment], event);
    }
    for (size_t i = 0; !trace->event_count && i < trace->adjustment_count; i++)
        rea__put_adjustment_json(writer, &trace->adjustments[i], NULL);
    rea__put_char(out, ']');
    rea__open_list_json(writer, "calls");
    for (size_t i = 0; i < trace->call_count; i++) {
        const rea_observed_call *call = &trace->calls[i];
        rea__open_item_json(writer);
        rea__put_run_place_json(writer, "site", "", &call->site);
        rea__put_char(out, ',');
        rea__put_run_place_json(writer, "target", "target_", &call->target);
        rea__put_flag_json(out, "tail", call->is_tail);
        rea__put_known_json(out, "stops", (int64_t)call->stops);
        rea__put_flag_json(out, "budget_spent", call->is_cut_short);
        rea__put_char(out, '}');
    }
    rea__put_char(out, ']');
}

static void rea__put_fault_json(rea__trace_writer *writer, const rea_fault *fault) {
    rea__writer *out = writer->out;
    rea__put(out, ",\"fault\":{");
    rea__put_run_place_json(writer, "site", "", &fault->place);
    if (fault->caller.function) {
        rea__put_char(out, ',');
        rea__put_run_place_json(writer, "caller", "caller_", &fault->caller);
    }
    rea__put_known_json(out, "thread", fault->thread);
    rea__put_known_json(out, "signal", fault->signal);
    rea__put_flag_json(out, "overflow", fault->is_overflow);
    rea__put_char(out, '}');
}

static void rea__put_trace_json(rea__trace_writer *writer) {
    rea__writer *out = writer->out;
    const rea_trace *trace = writer->trace;
    rea__put(out, "{\"format\":\"" REA__TRACE_FORMAT "\"");
    rea__put_known_json(out, "version", REA_TRACE_VERSION);
    rea__put_known_json(out, "exit", trace->exit);
    rea__put_known_json(out, "signal", trace->signal ? trace->signal : -1);
    rea__put_known_json(out, "peak", (int64_t)trace->peak);
    if (trace->root.function) {
        rea__put(out, ",\"static\":{");
        rea__put_run_place_json(writer, "address", "", &trace->root);
        rea__put_key(out, "", "depth");
        rea__put_number(out, trace->depth);
        rea__put_flag_json(out, "bounded", trace->bounded);
        rea__put_char(out, '}');
    }
    if (trace->fault) rea__put_fault_json(writer, trace->fault);
    rea__put_flag_json(out, "all", trace->all);
    rea__put_known_json(out, "stops", (int64_t)trace->stops);
    rea__open_list_json(writer, "threads");
    for (size_t i = 0; i < trace->thread_count; i++) {
        rea__open_item_json(writer);
        rea__put(out, "\"peak\":");
        rea__put_number(out, trace->threads[i].peak);
        rea__put_flag_json(out, "measured", trace->threads[i].is_measured);
        rea__put_flag_json(out, "left_stack", trace->threads[i].has_left_stack);
        rea__put_char(out, '}');
    }
    rea__put_char(out, ']');
    rea__open_list_json(writer, "modules");
    for (size_t i = 0; i < trace->module_count; i++) {
        const rea_traced_module *module = &trace->modules[i];
        const char *keys[] = {"\"name\":", ",\"path\":", ",\"build_id\":"};
        const char *texts[] = {module->name, module->path, module->build_id};
        rea__open_item_json(writer);
        for (size_t j = 0; j < REA__COUNT(keys); j++) {
            rea__put(out, keys[j]);
            rea__put_json_text(out, texts[j]);
        }
        rea__put_key(out, "", "fingerprint");
        rea__put_json_address(out, module->fingerprint);
        rea__put_flag_json(out, "traced", module->is_traced);
        rea__put_char(out, '}');
    }
    rea__put_char(out, ']');
    rea__put_observations_json(writer);
    rea__open_list_json(writer, "warnings");
    for (size_t i = 0; i < trace->warning_count; i++) {
        if (i) rea__put_char(out, ',');
        rea__put_json_text(out, trace->warnings[i]);
    }
    rea__put(out, "]}\n");
}

/* ---- The table ---- */

static void rea__put_run_place(rea__trace_writer *writer, const rea_place *place) {
    rea__writer *out = writer->out;
    const char *demangled = rea__demangled_in_trace(writer, place->function);
    if (place->function)
        rea__put_visible(out, demangled ? demangled : place->function);
    else
        rea__put_hex(out, place->address);
    if (place->module == 0) return;
    rea__put(out, " [");
    rea__put_visible(out, place->module_name ? place->module_name : "no file");
    rea__put_char(out, ']');
}

static void rea__put_signed_column(rea__writer *out, int64_t value, size_t width) {
    size_t length = 1 + (value < 0);
    for (int64_t rest = value / 10; rest; rest /= 10) length++;
    for (; length < width; length++) rea__put_char(out, ' ');
    rea__put_signed(out, value);
}

static void rea__end_trace_row(rea__writer *out, bool is_cut_short) {
    rea__put(out, is_cut_short ? "  (budget spent)\n" : "\n");
}

static void rea__put_instruction_column(const rea__trace_writer *writer, const char *text) {
    rea__put(writer->out, text);
    for (size_t length = strlen(text); length < writer->instruction_width + 2; length++)
        rea__put_char(writer->out, ' ');
}

static void rea__put_adjustment_row(rea__trace_writer *writer, const rea_adjustment *adjustment,
                                    int64_t bytes) {
    rea__writer *out = writer->out;
    rea__put_hex_column(out, adjustment->site.address, 11);
    rea__put_char(out, ' ');
    rea__put_signed_column(out, bytes, 9);
    rea__put(out, "  ");
    rea__put_instruction_column(writer, adjustment->instruction);
    rea__put_run_place(writer, &adjustment->site);
    if (adjustment->is_dynamic) rea__put(out, "  (dynamic)");
    rea__end_trace_row(out, adjustment->is_cut_short);
}

static void rea__put_observed_row(rea__trace_writer *writer, const rea_observed_call *call) {
    rea__writer *out = writer->out;
    rea__put_hex_column(out, call->site.address, 11);
    rea__put(out, call->is_tail ? "      jump  " : "      call  ");
    rea__put_run_place(writer, &call->site);
    rea__put(out, " -> ");
    rea__put_run_place(writer, &call->target);
    rea__end_trace_row(out, call->is_cut_short);
}

static void rea__put_observation_rows(rea__trace_writer *writer) {
    rea__writer *out = writer->out;
    const rea_trace *trace = writer->trace;
    if (!trace->adjustment_count && !trace->call_count) return;
    if (trace->event_count) rea__put(out, "thread     depth ");
    writer->instruction_width = 24;
    for (size_t i = 0; i < trace->adjustment_count; i++)
        writer->instruction_width =
            REA__MAX(writer->instruction_width, strlen(trace->adjustments[i].instruction));
    rea__put(out, "    address     bytes  ");
    rea__put_instruction_column(writer, "instruction");
    rea__put(out, "function\n");
    for (size_t i = 0; i < trace->event_count; i++) {
        const rea_event *event = &trace->events[i];
        rea__report_progress(out, i, trace->event_count);
        rea__put_number_column(out, event->thread, 6);
        rea__put_char(out, ' ');
        if (event->depth < 0)
            rea__put(out, "        -");
        else
            rea__put_signed_column(out, event->depth, 9);
        rea__put_char(out, ' ');
        if (event->call != REA_NONE)
            rea__put_observed_row(writer, &trace->calls[event->call]);
        else
            rea__put_adjustment_row(writer, &trace->adjustments[event->adjustment], event->bytes);
    }
    for (size_t i = 0; !trace->event_count && i < trace->adjustment_count; i++)
        rea__put_adjustment_row(writer, &trace->adjustments[i], trace->adjustments[i].bytes);
    for (size_t i = 0; !trace->event_count && i < trace->call_count; i++)
        rea__put_observed_row(writer, &trace->calls[i]);
    rea__put_char(out, '\n');
}

static void rea__put_fault_row(rea__trace_writer *writer, const rea_fault *fault) {
    rea__writer *out = writer->out;
    rea__put(out, fault->is_overflow ? "stack overflow in " : "the signal came in ");
    rea__put_run_place(writer, &fault->place);
    rea__put(out, " at ");
    rea__put_hex(out, fault->place.address);
    if (fault->caller.function) {
        rea__put(out, ", under ");
        rea__put_run_place(writer, &fault->caller);
        rea__put(out, " at ");
        rea__put_hex(out, fault->caller.address);
    }
    rea__put(out, ", in thread ");
    rea__put_number(out, fault->thread);
    rea__put_char(out, '\n');
}

/* The summary comes last, where a terminal leaves it in sight. */
static void rea__put_trace_table(rea__trace_writer *writer) {
    rea__writer *out = writer->out;
    const rea_trace *trace = writer->trace;
    rea__put_observation_rows(writer);
    for (size_t i = 0; trace->thread_count > 1 && i < trace->thread_count; i++) {
        rea__put(out, "thread ");
        rea__put_number(out, i);
        rea__put(out, trace->threads[i].is_measured ? ": " : ": at least ");
        rea__put_count(out, trace->threads[i].peak, "byte");
        rea__put_char(out, '\n');
    }
    rea__put(out, "peak: ");
    rea__put_count(out, trace->peak, "byte");
    if (trace->root.function) {
        rea__put(out, "\nstatic depth of ");
        rea__put_run_place(writer, &trace->root);
        rea__put(out, ": ");
        rea__put_count(out, trace->depth, "byte");
        rea__put(out, trace->bounded ? ", bounded" : ", unbounded");
    }
    rea__put(out, "\nexit status: ");
    rea__put_signed(out, trace->exit);
    if (trace->signal) {
        rea__put(out, ", ended by ");
        rea__put(out,
                 rea__signal_name(trace->signal) ? rea__signal_name(trace->signal) : "a signal");
    }
    rea__put_char(out, '\n');
    if (trace->fault) rea__put_fault_row(writer, trace->fault);
    for (size_t i = 0; i < trace->warning_count; i++) {
        rea__put(out, "warning: ");
        rea__put_visible(out, trace->warnings[i]);
        rea__put_char(out, '\n');
    }
}

static void rea__trace_report(rea__writer *out, const void *context) {
    rea__trace_writer writer = *(const rea__trace_writer *)context;
    writer.out = out;
    if (rea__is_json_or_table(out, writer.format))
        rea__put_trace_json(&writer);
    else
        rea__put_trace_table(&writer);
}

bool rea_write_trace(const rea_trace *trace, rea_format format, const rea_output *output,
                     rea_error *error) {
    rea__trace_writer writer;
    REA__ZERO(writer);
    writer.trace = trace;
    writer.format = format;
    return rea__write(&((const rea__owned_trace *)(const void *)trace)->options, output,
                      rea__trace_report, &writer, error);
}
