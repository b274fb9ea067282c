/* Depths as a table, JSON or questions. The paths and reasons of all roots together can be
 * quadratic in the graph, so in a ranking the JSON of a root gets shorter as the output grows, and
 * says so. Roots that were named are never cut. */
#include "report/stack.h"

#include "report/questions.h"

/* Past the first, a root keeps the start of its path and one reason of each kind. Past the second,
 * it keeps only its figures and the kinds of its reasons. */
enum { REA__BYTES_OF_WHOLE_ROOTS = 6 << 20, REA__BYTES_BEFORE_BRIEF_ROOTS = 8 << 20 };

/* A line or a pattern may stand for thousands. */
enum { REA__MOST_DETAILED_ROOTS = 32 };

typedef struct rea__stack_report {
    rea__speller speller;
    const rea_stack *stack;
    rea__reason_search search;
    size_t reason_budget;
    const rea_depth *roots; /* in the order of the report */
    bool is_ranking;
    size_t first_brief; /* among the roots */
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
    if (function->frame.size < LARGE_FRAME || !rea__summary_of(graph, f) ||
        !rea__image_of(graph, function->module)->debug)
        return NULL;
    if (rea__map_get(&report->locals_of, f) == REA_NONE) {
        rea_locals locals = rea__find_locals(arena, graph, f, &report->speller.builder);
        REA__PUSH(arena, report->locals, locals);
        *rea__map_place(arena, &report->locals_of, f) = (uint32_t)report->locals.count - 1;
    }
    const rea_locals *locals = &report->locals.items[rea__map_get(&report->locals_of, f)];
    return locals->count && locals->rows->kind == REA_LOCAL_VARIABLE && locals->rows->bytes ? locals
                                                                                            : NULL;
}

const char *rea__reason_kind_name(size_t kind) {
    static const char *const names[] = {"recursion",   "dynamic frame",  "unknown frame",
                                        "open call",   "missing import", "unreadable input",
                                        "lazy binding"};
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
    if (!function->is_import) {
        rea__put(out, " at ");
        rea__put_hex(out, rea__shown_in(graph, reason->function, reason->address));
    }
    rea__put_source(speller, escaping, " (", rea__place_of_reason(speller, reason), ")");
    const char *detail = reason->kind == REA_REASON_UNKNOWN_FRAME ? function->frame.reason : NULL;
    if (reason->kind == REA_REASON_INCOMPLETE) detail = rea__doubt_of(graph, reason->function);
    if (detail || reason->cycle) rea__put(out, ": ");
    if (detail) rea__put_escaped(out, escaping, detail, strlen(detail));
    if (reason->cycle) rea__put_round(speller, escaping, reason->cycle);
    if (reason->through) {
        rea__put(out, ", through ");
        rea__put_escaped(out, escaping, reason->through, strlen(reason->through));
    }
    if (reason->kind != REA_REASON_OPEN_CALL || reason->import == REA_NONE) return;
    rea__put(out, ": name what the import calls back, with `calls ");
    rea__put_reason_label(speller, escaping, reason->import);
    rea__put(out, " -> F`");
}

static bool rea__makes_call(const rea__step_reader *reader) {
    const rea_step *step = &reader->step;
    return step->site || step->is_hinted || step->is_possible || step->is_observed ||
           (reader->link != REA_NONE && !step->is_pushed);
}

/* ---- JSON ---- */

static void rea__put_assumptions_json(rea__stack_report *report) {
    rea__writer *out = report->speller.out;
    rea__put(out, ",\"assumptions\":[");
    for (size_t i = 0; i < report->search.assumptions.count; i++) {
        const rea_assumption *assumption =
            &report->stack->hints.assumptions.items[report->search.assumptions.items[i]];
        rea__put(out, i ? ",{\"kind\":" : "{\"kind\":");
        rea__put_json_text(out, rea_assumption_kind_name(assumption->kind));
        rea__put(out, ",\"text\":");
        rea__put_json_text(out, assumption->text);
        if (assumption->place) {
            rea__put(out, ",\"place\":");
            rea__put_json_text(out, assumption->place);
        }
        if (assumption->comment) {
            rea__put(out, ",\"comment\":");
            rea__put_json_text(out, assumption->comment);
        }
        rea__put_char(out, '}');
    }
    rea__put_char(out, ']');
}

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
    if (reason->through) {
        rea__put(out, ",\"through\":");
        rea__put_json_text(out, reason->through);
    }
    if (reason->is_callback) rea__put(out, ",\"callback\":true");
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

static void rea__put_path_json(rea__stack_report *report, const rea_depth *root, bool is_cut) {
    enum { STEPS_OF_A_CUT_PATH = 4 };
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    size_t count = 0;
    uint64_t left = root->bytes;
    REA__EACH_STEP (each, stack, root->function) {
        rea_step step = each.step;
        bool is_rest = ++count == STEPS_OF_A_CUT_PATH && is_cut && step.bytes != left;
        rea__put(out, count > 1 ? ",{" : "{");
        rea__put_name_json(&report->speller, step.function);
        rea__put(out, ",\"id\":");
        rea__put_number(out, step.function);
        rea__put(out, ",\"bytes\":");
        rea__put_number(out, is_rest ? left : step.bytes);
        left -= step.bytes;
        if (is_rest) {
            rea__put(out, ",\"includes_rest\":true}");
            break;
        }
        if (rea__makes_call(&each)) {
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
        if (step.is_lazy) rea__put(out, ",\"lazy_binding\":true");
        if (step.is_outside) rea__put(out, ",\"outside\":true");
        if (step.is_pushed) rea__put(out, ",\"pushed\":true");
        if (step.is_possible) rea__put(out, ",\"possible\":true");
        if (step.is_tail) rea__put(out, ",\"tail\":true");
        if (step.is_observed) rea__put(out, ",\"observed\":true");
        if (step.is_hinted) rea__put(out, ",\"hinted\":true");
        rea__put_char(out, '}');
    }
}

static void rea__open_root_json(rea__speller *speller, const rea_depth *root) {
    rea__writer *out = speller->out;
    rea__put_char(out, '{');
    rea__put_identity_json(speller, root->function);
    rea__put(out, ",\"depth\":");
    rea__put_number(out, root->bytes);
    rea__put(out, ",\"bounded\":");
    rea__put_bool(out, root->bounded);
    rea__put(out, ",\"aborting\":");
    rea__put_number(out, root->aborting);
    if (root->needs_only_callbacks) {
        rea__put(out, ",\"under_callbacks\":");
        rea__put_number(out, root->under_callbacks);
    }
    if (root->entry) {
        rea__put(out, ",\"entry\":");
        rea__put_json_text(out, rea_entry_kind_name(root->entry));
    }
    if (root->has_limit) {
        rea__put(out, ",\"limit\":");
        rea__put_number(out, root->limit);
        rea__put(out, ",\"fails\":");
        rea__put_bool(out, root->fails);
    }
}

static void rea__put_root_json(rea__stack_report *report, const rea_depth *root, bool is_cut) {
    rea__writer *out = report->speller.out;
    rea__open_root_json(&report->speller, root);
    if (is_cut) report->reason_budget = 0;
    if (!rea__gather_reasons(out->job, report->stack, root->function, &report->search,
                             &report->reason_budget))
        rea__put(out, ",\"more_reasons\":true");
    rea__put_assumptions_json(report);
    rea__put(out, ",\"reasons\":[");
    for (size_t kind = 0, count = 0; kind < REA__REASON_KINDS; kind++) {
        for (size_t i = 0; i < report->search.by_kind[kind].count; i++) {
            if (count++) rea__put_char(out, ',');
            rea__put_reason_json(report, &report->search.by_kind[kind].items[i]);
        }
    }
    rea__put(out, "],\"path\":[");
    rea__put_path_json(report, root, is_cut);
    rea__put(out, "]}");
}

static void rea__brief_roots_part(rea__writer *out, const void *context, size_t first, size_t end) {
    const rea__stack_report *report = (const rea__stack_report *)context;
    const rea_stack *stack = report->stack;
    const rea_depth *roots = report->roots + report->first_brief;
    rea__speller speller = rea__speller_of(out, stack->graph);
    for (const rea_depth *root = roots + first; root < roots + end; root++) {
        rea__put_char(out, ',');
        rea__open_root_json(&speller, root);
        rea__put(out, ",\"brief\":true,\"more_reasons\":true,\"assumptions\":[],\"reasons\":[");
        rea__witnesses reached = rea__witnesses_of(stack, root->function);
        for (size_t kind = 0, count = 0; kind < REA__REASON_KINDS; kind++) {
            if (reached.of_kind[kind] == REA_NONE) continue;
            rea__put(out, count++ ? ",{\"kind\":\"" : "{\"kind\":\"");
            rea__put(out, rea__reason_kind_name(kind));
            rea__put(out, "\"}");
        }
        rea__put(out, "],\"path\":[{\"name\":");
        rea__put_json_text(out, stack->graph->functions.items[root->function].name);
        rea__put(out, ",\"id\":");
        rea__put_number(out, root->function);
        rea__put(out, ",\"bytes\":");
        rea__put_number(out, root->bytes);
        rea__put(out, ",\"includes_rest\":true}]}");
    }
}

static void rea__put_stack_json(rea__stack_report *report) {
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    size_t i = 0;
    rea__put(out, "{\"roots\":[");
    for (; i < stack->root_count; i++) {
        size_t written = report->is_ranking ? out->flushed + out->used : 0;
        if (written > REA__BYTES_BEFORE_BRIEF_ROOTS) break;
        rea__report_progress(out, i, stack->root_count);
        if (i) rea__put_char(out, ',');
        rea__put_root_json(report, &report->roots[i], written > REA__BYTES_OF_WHOLE_ROOTS);
    }
    report->first_brief = i;
    rea__put_parts(out, stack->root_count - i, REA__FUNCTIONS_IN_A_PART, rea__brief_roots_part,
                   report);
    rea__put_char(out, ']');
    if (stack->options.has_limit) {
        rea__put(out, ",\"limit\":");
        rea__put_number(out, stack->options.limit);
    }
    rea__end_report_json(out, stack->graph);
}

/* ---- Table ---- */

static void rea__put_step_note(rea__stack_report *report, const rea__step_reader *reader) {
    rea__writer *out = report->speller.out;
    const rea_graph *graph = report->stack->graph;
    const rea_step *step = &reader->step;
    const rea_function *function = &graph->functions.items[step->function];
    uint32_t red_zone = rea__counted_red_zone(&function->frame);
    if (step->is_pushed) {
        rea__put(out, "  (pushed for the ");
        rea__put(out, rea_entry_kind_name((rea_entry_kind)report->stack->entries[step->function]));
        rea__put_char(out, ')');
    } else if (step->rounds) {
        rea__put(out, "  (");
        rea__put_count(out, step->rounds, "round");
        rea__put_char(out, ')');
    } else if (function->is_import) {
        rea__put(out, "  (import)");
    } else if (step->site) {
        rea__put(out, step->is_observed   ? "  (observed "
                      : step->is_hinted   ? "  (hinted "
                      : step->is_possible ? "  (indirect "
                                          : "  (");
        rea__put(out, step->is_tail ? "tail call at " : "call at ");
        rea__put_hex(out, rea__shown_in(graph, step->function, step->site));
        if (step->is_lazy) rea__put(out, ", with the loader's lazy binding");
        if (step->is_lazy && !rea__is_in_library(&report->stack->hints, graph, step->function))
            rea__put(out, "; link with -z now");
        if (step->is_outside) rea__put(out, ", with its target");
        rea__put_char(out, ')');
    } else if (step->bytes > function->frame.size + red_zone) {
        rea__put(out, "  (hinted)");
    } else if (red_zone && reader->link == REA_NONE) {
        rea__put(out, "  (with a red zone of ");
        rea__put_number(out, red_zone);
        rea__put_char(out, ')');
    }
}

static void rea__put_step_row(rea__stack_report *report, const rea__step_reader *reader,
                              uint64_t total) {
    rea__writer *out = report->speller.out;
    rea_step step = reader->step;
    rea__put_number_column(out, step.bytes, 10);
    rea__put_char(out, ' ');
    rea__put_number_column(out, total, 9);
    rea__put(out, "  ");
    rea__put_label(&report->speller, step.function);
    rea__put_step_note(report, reader);
    const rea_locals *locals =
        step.is_pushed ? NULL : rea__locals_of_large_frame(report, step.function);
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

/* The names of the pointers among the reasons that were gathered, each once. */
static void rea__put_callback_names(rea__stack_report *report) {
    enum { MOST_NAMED = 4 };
    rea__writer *out = report->speller.out;
    const rea__reasons *reasons = &report->search.by_kind[REA_REASON_OPEN_CALL];
    rea__names names = {{NULL, 0, 0}, NULL, 0, 0};
    for (size_t i = 0; i < reasons->count; i++) {
        const char *name = reasons->items[i].through ? reasons->items[i].through : "callback";
        size_t before = names.count;
        if (rea__names_add(&out->job->scratch, &names, name, strlen(name)) < before) continue;
        if (before) rea__put(out, " or ");
        rea__put_visible(out, before < MOST_NAMED ? name : "another");
        if (before == MOST_NAMED) return;
    }
}

static void rea__put_headline(rea__stack_report *report, const rea_depth *root) {
    rea__writer *out = report->speller.out;
    rea__put_label(&report->speller, root->function);
    rea__put(out, root->bounded || root->needs_only_callbacks
                      ? ": at most "
                      : ": no bound; the deepest path found takes ");
    rea__put_count(out, root->bytes, "byte");
    if (root->needs_only_callbacks) {
        rea__put(out, ", or ");
        rea__put_number(out, root->under_callbacks);
        rea__put(out, " plus your ");
        rea__put_callback_names(report);
    }
    if (root->has_limit && root->bytes > root->limit) {
        rea__put(out, ", over the limit of ");
        rea__put_number(out, root->limit);
    }
    if (root->aborting > root->bytes) {
        rea__put(out, "; ");
        rea__put_number(out, root->aborting);
        rea__put(out, " found on a path that aborts");
    }
    rea__put_char(out, '\n');
}

static void rea__put_rest(rea__writer *out, size_t count, size_t most, const char *noun) {
    if (count <= most) return;
    rea__put(out, "  - and ");
    rea__put_count(out, count - most, noun);
    rea__put_char(out, '\n');
}

static void rea__put_reason_rows(rea__stack_report *report) {
    rea__writer *out = report->speller.out;
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) {
        const rea__reasons *reasons = &report->search.by_kind[kind];
        for (size_t i = 0; i < reasons->count; i++) {
            rea__put(out, "  - ");
            rea__put_reason(&report->speller, REA__FOR_TERMINAL, &reasons->items[i]);
            rea__put_char(out, '\n');
        }
    }
}

typedef struct rea__question_rows {
    const rea_stack *stack;
    const rea_depth *root;
    size_t most;
} rea__question_rows;

static void rea__put_question_rows(rea__writer *out, const void *context) {
    const rea__question_rows *rows = (const rea__question_rows *)context;
    const rea_stack *stack = rows->stack;
    size_t most = rows->most;
    rea__speller speller = rea__speller_of(out, stack->graph);
    rea__questions questions = rea__find_questions(out->job, stack, rows->root, 1);
    if (!questions.count) return;
    bool lacks_library = false;
    for (size_t i = 0; i < questions.count; i++)
        lacks_library |= questions.items[i].kind == REA__ASKS_IMPORT;
    rea__put(out, "  A bound needs ");
    rea__put_count(out, questions.count, "hint");
    rea__put(out, lacks_library && !stack->graph->options.libraries
                      ? " (--libs may answer some; --format hints writes them):\n"
                      : " (--format hints writes them):\n");
    for (size_t i = 0; i < questions.count && i < most; i++) {
        rea__put(out, "  - ");
        rea__put_question(&speller, REA__FOR_TERMINAL, stack, &questions.items[i]);
        rea__put_char(out, '\n');
    }
    rea__put_rest(out, questions.count, most, "more question");
}

static void rea__put_assumption_rows(rea__stack_report *report, size_t most) {
    rea__writer *out = report->speller.out;
    const rea__addresses *found = &report->search.assumptions;
    if (found->count) rea__put(out, "  It assumes:\n");
    for (size_t i = 0; i < found->count && i < most; i++) {
        const rea_assumption *assumption = &report->stack->hints.assumptions.items[found->items[i]];
        rea__put(out, "  - ");
        rea__put_visible(out, assumption->place ? assumption->place
                                                : rea_assumption_kind_name(assumption->kind));
        rea__put(out, ": ");
        rea__put_visible(out, assumption->text);
        if (assumption->comment) {
            rea__put(out, "  # ");
            rea__put_visible(out, assumption->comment);
        }
        rea__put_char(out, '\n');
    }
    rea__put_rest(out, found->count, most, "more assumption");
}

static void rea__put_root_details(rea__stack_report *report, const rea_depth *root) {
    const rea_stack *stack = report->stack;
    const size_t most_rows = report->is_ranking ? 10 : SIZE_MAX;
    const size_t most_steps = report->is_ranking ? 100 : SIZE_MAX;
    rea__writer *out = report->speller.out;
    size_t budget = SIZE_MAX, steps = 0;
    uint64_t total = 0;
    rea__gather_reasons(out->job, stack, root->function, &report->search, &budget);
    rea__put_headline(report, root);
    rea__put(out, "     bytes     total  function\n");
    REA__EACH_STEP (each, stack, root->function) {
        total = rea__add_saturating(total, each.step.bytes);
        if (steps++ < most_steps) rea__put_step_row(report, &each, total);
    }
    if (steps > most_steps) {
        rea__put(out, "                      and ");
        rea__put_count(out, steps - most_steps, "more step");
        rea__put_char(out, '\n');
    }
    rea__question_rows rows = {stack, root, most_rows};
    if (stack->options.all_reasons)
        rea__put_reason_rows(report);
    else
        rea__put_apart(out, rea__put_question_rows, &rows);
    if (root->bounded || root->needs_only_callbacks) rea__put_assumption_rows(report, most_rows);
}

static void rea__put_ranking_row(rea__speller *speller, const rea_stack *stack,
                                 const rea_depth *root) {
    rea__writer *out = speller->out;
    rea__put_number_column(out, root->bytes, 10);
    rea__put(out, root->bounded ? "  yes      " : "  no       ");
    if (stack->has_limits)
        rea__put(out, root->fails ? "FAILS  " : root->has_limit ? "ok     " : "       ");
    rea__put_label_once(speller, root->function);
    if (root->entry) {
        rea__put(out, "  [");
        rea__put(out, rea_entry_kind_name(root->entry));
        rea__put_char(out, ']');
    }
    rea__witnesses reached = rea__witnesses_of(stack, root->function);
    const char *separator = "  (";
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) {
        if (reached.of_kind[kind] == REA_NONE) continue;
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
        if (i + 8 < end) REA__PREFETCH(&functions[report->roots[i + 8].function].name);
        if (i + 4 < end) rea__prefetch_text(functions[report->roots[i + 4].function].name);
        rea__put_ranking_row(&speller, stack, &report->roots[i]);
    }
}

/* A ranking is followed by the details of its first root, or of the first few that fail. */
static void rea__put_stack_table(rea__stack_report *report) {
    enum { MOST_FAILURES_DETAILED = 5 };
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    size_t failures = 0, detailed = 0;
    if (report->is_ranking) {
        rea__put(out, stack->has_limits ? "     depth  bounded  limit  root\n"
                                        : "     depth  bounded  root\n");
        rea__share_speller(&report->speller);
        rea__put_parts(out, stack->root_count, REA__FUNCTIONS_IN_A_PART, rea__ranking_part, report);
    }
    for (size_t i = 0; i < stack->root_count; i++) failures += report->roots[i].fails;
    for (size_t i = 0; i < stack->root_count; i++) {
        bool is_notable =
            failures ? report->roots[i].fails && detailed < MOST_FAILURES_DETAILED : !i;
        if (report->is_ranking && !is_notable) continue;
        if (detailed++ || report->is_ranking) rea__put_char(out, '\n');
        rea__put_root_details(report, &report->roots[i]);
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
    report.roots = stack->roots;
    report.is_ranking = !stack->has_given_roots ||
                        (!stack->has_named_roots && stack->root_count > REA__MOST_DETAILED_ROOTS);
    if (!report.is_ranking) report.reason_budget = SIZE_MAX;
    if (report.is_ranking && stack->has_given_roots) {
        rea_depth *roots =
            REA__COPY(&out->job->scratch, rea_depth, stack->roots, stack->root_count);
        rea__sort_deepest_first(&out->job->scratch, roots, stack->root_count);
        report.roots = roots;
    }
    if (request->format == REA_FORMAT_HINTS)
        rea__put_questions_file(&report.speller, stack);
    else if (rea__is_json_or_table(out, request->format))
        rea__put_stack_json(&report);
    else
        rea__put_stack_table(&report);
}

bool rea_write_stack(const rea_stack *stack, rea_format format, const rea_output *output,
                     rea_error *error) {
    rea__stack_request request = {stack, format};
    return rea__write(&stack->graph->options, output, rea__write_stack_report, &request, error);
}
