/* Depths as a table or JSON. The paths and reasons of all roots together can be quadratic in the
 * graph, so ranked roots share a budget that is linear in it. Past that, a root keeps the start of
 * its path and one reason of each kind, and says so. Roots that were asked for are never cut. */
#include "report/stack.h"

typedef struct rea__stack_report {
    rea__speller speller;
    const rea_stack *stack;
    rea__reason_search search;
    size_t reason_budget, step_budget;
    rea__cfg_builder *builder;
    rea__map locals_of; /* from a function to its place in `locals` */
    REA__ARRAY(rea_locals) locals;
} rea__stack_report;

static rea_source_place rea__place_of_reason(const rea__speller *speller,
                                             const rea_reason *reason) {
    return rea__place_in(speller->out->job, speller->graph, reason->function, reason->address);
}

/* The place of a step's call, or else of its function. */
static rea_source_place rea__place_of_step(const rea__stack_report *report, const rea_step *step) {
    rea__job *job = report->speller.out->job;
    return step->site ? rea__place_in(job, report->stack->graph, step->function, step->site)
                      : rea__declaration_place(job, report->stack->graph, step->function);
}

/* The locals of a function if its frame is large and the first of them is a variable; or NULL. */
static const rea_locals *rea__locals_of_large_frame(rea__stack_report *report, rea_id f) {
    enum { LARGE_FRAME = 256 };
    rea__arena *arena = &report->speller.out->job->scratch;
    const rea_graph *graph = report->stack->graph;
    const rea_function *function = &graph->functions.items[f];
    if (function->frame.size < LARGE_FRAME || !rea__routine_of(graph, f) ||
        !rea__image_of(graph, function->module)->debug)
        return NULL;
    if (rea__map_get(&report->locals_of, f) == REA_NONE) {
        rea_locals locals = rea__find_locals(arena, graph, f, &report->builder);
        REA__PUSH(arena, report->locals, locals);
        *rea__map_place(arena, &report->locals_of, f) = (uint32_t)report->locals.count - 1;
    }
    const rea_locals *locals = &report->locals.items[rea__map_get(&report->locals_of, f)];
    return locals->count && locals->rows->kind == REA_LOCAL_VARIABLE && locals->rows->bytes ? locals
                                                                                            : NULL;
}

const char *rea__reason_kind_name(size_t kind) {
    static const char *const names[] = {"recursion", "dynamic frame",  "unknown frame",
                                        "open call", "missing import", "unreadable input"};
    return names[kind];
}

static void rea__put_reason_label(rea__speller *speller, rea__escaping escaping, rea_id f) {
    const char *label = rea__label_of(speller, f);
    rea__put_escaped(speller->out, escaping, label, strlen(label));
}

static void rea__put_round(rea__speller *speller, rea__escaping escaping, const rea_cycle *cycle) {
    enum { MOST_NAMED = 12 };
    rea__writer *out = speller->out;
    for (size_t i = 0; i < cycle->round_length && i < MOST_NAMED; i++) {
        rea__put_reason_label(speller, escaping, cycle->round[i].from);
        rea__put(out, " -> ");
    }
    if (cycle->round_length > MOST_NAMED) rea__put(out, "... -> ");
    rea__put_reason_label(speller, escaping, cycle->round[0].from);
    rea__put(out, " takes ");
    rea__put_count(out, cycle->bytes, "byte");
    rea__put(out, " a round");
    if (cycle->member_count == cycle->round_length) return;
    rea__put(out, ", one of the cycles among ");
    rea__put_count(out, cycle->member_count, "function");
}

void rea__put_reason(rea__speller *speller, rea__escaping escaping, const rea_reason *reason) {
    rea__writer *out = speller->out;
    const rea_graph *graph = speller->graph;
    const rea_function *function = &graph->functions.items[reason->function];
    rea__put(out, rea__reason_kind_name(reason->kind));
    if (reason->kind == REA_REASON_IMPORT) {
        rea__put_char(out, ' ');
        rea__put_reason_label(speller, escaping, reason->import);
        if (function->is_import) return;
        rea__put(out, ", called");
    }
    rea__put(out, " in ");
    rea__put_reason_label(speller, escaping, reason->function);
    rea__put(out, " at ");
    rea__put_hex(out, rea__shown_in(graph, reason->function, reason->address));
    rea__put_source(speller, escaping, " (", rea__place_of_reason(speller, reason), ")");
    const char *detail = reason->kind == REA_REASON_UNKNOWN_FRAME ? function->frame.reason : NULL;
    if (reason->kind == REA_REASON_INCOMPLETE) detail = rea__doubt_of(graph, reason->function);
    if (detail || reason->cycle) rea__put(out, ": ");
    if (detail) rea__put_escaped(out, escaping, detail, strlen(detail));
    if (reason->cycle) rea__put_round(speller, escaping, reason->cycle);
    if (reason->kind != REA_REASON_OPEN_CALL || reason->import == REA_NONE) return;
    rea__put(out, ": name what the import calls back, with `calls ");
    rea__put_reason_label(speller, escaping, reason->import);
    rea__put(out, " -> F`");
}

/* ---- JSON ---- */

static void rea__put_reason_json(rea__stack_report *report, const rea_reason *reason) {
    enum { MOST_NAMED = 64 };
    rea__writer *out = report->speller.out;
    const rea_function *functions = report->stack->graph->functions.items;
    rea__put(out, "{\"kind\":");
    rea__put_json_text(out, rea__reason_kind_name(reason->kind));
    rea__put(out, ",\"function\":");
    rea__put_json_text(out, functions[reason->function].name);
    rea__put(out, ",\"id\":");
    rea__put_number(out, reason->function);
    rea__put(out, ",\"address\":");
    rea__put_site_json(&report->speller, reason->function, reason->address);
    rea__put_source_json(&report->speller, rea__place_of_reason(&report->speller, reason));
    if (reason->import != REA_NONE) {
        rea__put(out, ",\"import\":");
        rea__put_json_text(out, functions[reason->import].name);
    }
    if (reason->cycle) {
        rea__put(out, ",\"bytes\":");
        rea__put_number(out, reason->cycle->bytes);
        rea__put(out, ",\"length\":");
        rea__put_number(out, reason->cycle->round_length);
        rea__put(out, ",\"cycle\":[");
        for (size_t i = 0; i < reason->cycle->round_length && i < MOST_NAMED; i++) {
            if (i) rea__put_char(out, ',');
            rea__put_json_text(out, functions[reason->cycle->round[i].from].name);
        }
        rea__put_char(out, ']');
    }
    rea__put(out, ",\"text\":\"");
    rea__put_reason(&report->speller, REA__FOR_JSON, reason);
    rea__put(out, "\"}");
}

static void rea__put_path_json(rea__stack_report *report, rea_id root) {
    enum { STEPS_OF_A_CUT_PATH = 4 };
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    bool is_cut = !report->step_budget;
    size_t count = 0;
    for (uint32_t i = root; i != REA_NONE; i = stack->links.items[i].next) {
        const rea__path_link *link = &stack->links.items[i];
        rea_step step = rea__step_of(stack, link);
        bool is_rest = ++count == STEPS_OF_A_CUT_PATH && is_cut && link->next != REA_NONE;
        rea__put(out, count > 1 ? ",{" : "{");
        rea__put_name_json(&report->speller, step.function);
        rea__put(out, ",\"id\":");
        rea__put_number(out, step.function);
        rea__put(out, ",\"bytes\":");
        rea__put_number(out, is_rest ? link->depth : step.bytes);
        if (is_rest) {
            rea__put(out, ",\"includes_rest\":true}");
            break;
        }
        if (link->call != REA_NONE) {
            rea__put(out, ",\"site\":");
            rea__put_site_json(&report->speller, step.function, step.site);
        }
        rea__put_source_json(&report->speller, rea__place_of_step(report, &step));
        const rea_locals *locals = rea__locals_of_large_frame(report, step.function);
        if (locals) {
            rea__put(out, ",\"largest_local\":{");
            rea__put_local_json(&report->speller, locals, locals->rows);
            rea__put_char(out, '}');
        }
        if (step.rounds) {
            rea__put(out, ",\"rounds\":");
            rea__put_number(out, step.rounds);
        }
        if (link->call != REA_NONE && link->next == REA_NONE)
            rea__put(out, ",\"lazy_binding\":true");
        if (step.is_tail) rea__put(out, ",\"tail\":true");
        if (step.is_observed) rea__put(out, ",\"observed\":true");
        if (step.is_hinted) rea__put(out, ",\"hinted\":true");
        rea__put_char(out, '}');
    }
    report->step_budget -= REA__MIN(report->step_budget, count);
}

static void rea__put_root_json(rea__stack_report *report, const rea_depth *root) {
    rea__writer *out = report->speller.out;
    rea__put_char(out, '{');
    rea__put_identity_json(&report->speller, root->function);
    rea__put(out, ",\"depth\":");
    rea__put_number(out, root->bytes);
    rea__put(out, ",\"bounded\":");
    rea__put_bool(out, root->bounded);
    if (report->stack->has_limit) {
        rea__put(out, ",\"fails\":");
        rea__put_bool(out, root->fails);
    }
    if (!rea__gather_reasons(out->job, report->stack, root->function, &report->search,
                             &report->reason_budget))
        rea__put(out, ",\"more_reasons\":true");
    rea__put(out, ",\"reasons\":[");
    for (size_t kind = 0, count = 0; kind < REA__REASON_KINDS; kind++) {
        for (size_t i = 0; i < report->search.by_kind[kind].count; i++) {
            if (count++) rea__put_char(out, ',');
            rea__put_reason_json(report, &report->search.by_kind[kind].items[i]);
        }
    }
    rea__put(out, "],\"path\":[");
    rea__put_path_json(report, root->function);
    rea__put(out, "]}");
}

static void rea__put_stack_json(rea__stack_report *report) {
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    rea__put(out, "{\"roots\":[");
    for (size_t i = 0; i < stack->root_count; i++) {
        rea__report_progress(out, i, stack->root_count);
        if (i) rea__put_char(out, ',');
        rea__put_root_json(report, &stack->roots[i]);
    }
    rea__put_char(out, ']');
    if (stack->has_limit) {
        rea__put(out, ",\"limit\":");
        rea__put_number(out, stack->limit);
    }
    rea__end_report_json(out, stack->graph);
}

/* ---- Table ---- */

static void rea__put_step_row(rea__stack_report *report, const rea__path_link *link,
                              uint64_t total) {
    rea__writer *out = report->speller.out;
    const rea_graph *graph = report->stack->graph;
    const rea_function *function = &graph->functions.items[link->function];
    rea_step step = rea__step_of(report->stack, link);
    rea__put_number_column(out, step.bytes, 10);
    rea__put_char(out, ' ');
    rea__put_number_column(out, total - link->depth + step.bytes, 9);
    rea__put(out, "  ");
    rea__put_label(&report->speller, step.function);
    if (step.rounds) {
        rea__put(out, "  (");
        rea__put_count(out, step.rounds, "round");
        rea__put_char(out, ')');
    } else if (function->is_import) {
        rea__put(out, "  (import)");
    } else if (link->call != REA_NONE) {
        rea__put(out, step.is_observed ? "  (observed " : step.is_hinted ? "  (hinted " : "  (");
        rea__put(out, step.is_tail ? "tail call at " : "call at ");
        rea__put_hex(out, rea__shown_in(graph, step.function, step.site));
        if (link->next == REA_NONE)
            rea__put(out, ", with the loader's lazy binding; link with -z now");
        rea__put_char(out, ')');
    } else if (step.bytes > function->frame.size + rea__counted_red_zone(&function->frame)) {
        rea__put(out, "  (hinted)");
    } else if (rea__counted_red_zone(&function->frame) && link->next == REA_NONE) {
        rea__put(out, "  (with a red zone of ");
        rea__put_number(out, rea__counted_red_zone(&function->frame));
        rea__put_char(out, ')');
    }
    const rea_locals *locals = rea__locals_of_large_frame(report, step.function);
    if (locals) {
        rea__put(out, "  (");
        rea__put_visible(out, locals->rows->name);
        rea__put(out, ": ");
        rea__put_visible(out, locals->rows->type);
        rea__put(out, " takes ");
        rea__put_signed(out, locals->rows->bytes);
        rea__put_char(out, ')');
    }
    rea__put_source(&report->speller, REA__FOR_TERMINAL, "  ", rea__place_of_step(report, &step),
                    "");
    rea__put_char(out, '\n');
}

static void rea__put_root_details(rea__stack_report *report, const rea_depth *root) {
    const size_t most_reasons = report->stack->has_given_roots ? SIZE_MAX : 10;
    const size_t most_steps = report->stack->has_given_roots ? SIZE_MAX : 100;
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    rea__put_label(&report->speller, root->function);
    rea__put(out, root->bounded ? ": at most " : ": no bound; the deepest path found takes ");
    rea__put_count(out, root->bytes, "byte");
    if (stack->has_limit && root->bytes > stack->limit) {
        rea__put(out, ", over the limit of ");
        rea__put_number(out, stack->limit);
    }
    rea__put(out, "\n     bytes     total  function\n");
    size_t steps = 0;
    for (uint32_t i = root->function; i != REA_NONE; i = stack->links.items[i].next)
        if (steps++ < most_steps) rea__put_step_row(report, &stack->links.items[i], root->bytes);
    if (steps > most_steps) {
        rea__put(out, "                      and ");
        rea__put_count(out, steps - most_steps, "more step");
        rea__put_char(out, '\n');
    }

    size_t budget = SIZE_MAX;
    rea__gather_reasons(out->job, stack, root->function, &report->search, &budget);
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) {
        const rea__reasons *reasons = &report->search.by_kind[kind];
        for (size_t i = 0; i < reasons->count && i < most_reasons; i++) {
            rea__put(out, "  - ");
            rea__put_reason(&report->speller, REA__FOR_TERMINAL, &reasons->items[i]);
            rea__put_char(out, '\n');
        }
        if (reasons->count <= most_reasons) continue;
        rea__put(out, "  - and ");
        rea__put_number(out, reasons->count - most_reasons);
        rea__put(out, " more of this kind\n");
    }
}

static void rea__put_ranking_row(rea__speller *speller, const rea_stack *stack,
                                 const rea_depth *root) {
    rea__writer *out = speller->out;
    rea__put_number_column(out, root->bytes, 10);
    rea__put(out, root->bounded ? "  yes      " : "  no       ");
    if (stack->has_limit) rea__put(out, root->fails ? "FAILS  " : "ok     ");
    rea__put_label_once(speller, root->function);
    const char *separator = "  (";
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) {
        if (stack->witnesses[root->function].of_kind[kind] == REA_NONE) continue;
        rea__put(out, separator);
        rea__put(out, rea__reason_kind_name(kind));
        separator = ", ";
    }
    rea__put(out, root->bounded ? "\n" : ")\n");
}

static void rea__ranking_part(rea__writer *out, const void *context, size_t first, size_t end) {
    const rea__stack_report *report = (const rea__stack_report *)context;
    const rea_stack *stack = report->stack;
    const rea_function *functions = stack->graph->functions.items;
    rea__speller speller = rea__part_speller(out, &report->speller);
    for (size_t i = first; i < end; i++) {
        if (i + 8 < end) REA__PREFETCH(&functions[stack->roots[i + 8].function].name);
        if (i + 4 < end) rea__prefetch_text(functions[stack->roots[i + 4].function].name);
        rea__put_ranking_row(&speller, stack, &stack->roots[i]);
    }
}

/* A ranking is followed by the details of its first root, or of the first few that fail. */
static void rea__put_stack_table(rea__stack_report *report) {
    enum { MOST_FAILURES_DETAILED = 5 };
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    size_t failures = 0, detailed = 0;
    if (!stack->has_given_roots) {
        rea__put(out, stack->has_limit ? "     depth  bounded  limit  root\n"
                                       : "     depth  bounded  root\n");
        rea__share_speller(&report->speller);
        rea__put_parts(out, stack->root_count, REA__FUNCTIONS_IN_A_PART, rea__ranking_part, report);
    }
    for (size_t i = 0; i < stack->root_count; i++) failures += stack->roots[i].fails;
    for (size_t i = 0; i < stack->root_count; i++) {
        bool is_notable =
            failures ? stack->roots[i].fails && detailed < MOST_FAILURES_DETAILED : !i;
        if (!stack->has_given_roots && !is_notable) continue;
        if (detailed++ || !stack->has_given_roots) rea__put_char(out, '\n');
        rea__put_root_details(report, &stack->roots[i]);
    }
}

typedef struct rea__stack_request {
    const rea_stack *stack;
    rea_format format;
} rea__stack_request;

static void rea__write_stack_report(rea__writer *out, const void *context) {
    const rea__stack_request *request = (const rea__stack_request *)context;
    const rea_stack *stack = request->stack;
    size_t count = stack->calls.function_count;
    rea__stack_report report;
    REA__ZERO(report);
    report.speller = rea__speller_of(out, stack->graph);
    report.stack = stack;
    report.reason_budget = ((size_t)1 << 20) + 2 * (count + stack->calls.first[count]);
    report.step_budget = ((size_t)1 << 15) + count;
    if (stack->has_given_roots) report.reason_budget = report.step_budget = SIZE_MAX;
    if (rea__is_json_or_table(out, request->format))
        rea__put_stack_json(&report);
    else
        rea__put_stack_table(&report);
}

bool rea_write_stack(const rea_stack *stack, rea_format format, const rea_output *output,
                     rea_error *error) {
    rea__stack_request request = {stack, format};
    return rea__write(&stack->graph->options, output, rea__write_stack_report, &request, error);
}
