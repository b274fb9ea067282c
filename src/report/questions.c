/* Questions as lines of a hints file. Each comment says where the question arises, and what rea or
 * a trace found there. */
#include "report/questions.h"

static void rea__put_plain_label(rea__speller *speller, rea__escaping escaping, rea_id f) {
    const char *label = rea__label_of(speller, f);
    rea__put_escaped(speller->out, escaping, label, REA__MIN(strlen(label), (size_t)200));
}

static void rea__put_question_place(rea__speller *speller, rea__escaping escaping,
                                    const rea__hint_question *question) {
    rea__writer *out = speller->out;
    const rea_reason *reason = question->reason;
    rea__put(out, " in ");
    rea__put_plain_label(speller, escaping, reason->function);
    rea__put(out, " at ");
    rea__put_hex(out, rea__shown_in(speller->graph, reason->function, reason->address));
    rea_source_place place =
        rea__place_in(out->job, speller->graph, reason->function, reason->address);
    place.inlined_at = NULL;
    rea__put_source(speller, escaping, " (", place, ")");
    if (question->reason_count < 2) return;
    rea__put(out, " and ");
    rea__put_count(out, question->reason_count - 1, "more place");
}

static void rea__put_observed_targets(rea__speller *speller, rea__escaping escaping,
                                      const rea_stack *stack, const rea_reason *reason) {
    enum { MOST_NAMED = 4 };
    size_t count = 0;
    REA__EACH_CALL (each, speller->graph, reason->function) {
        if (each.call.kind != REA_CALL_OBSERVED || each.call.site != reason->address ||
            each.call.to >= stack->calls.function_count || count++ >= MOST_NAMED)
            continue;
        rea__put(speller->out, count > 1 ? ", " : "; a run called ");
        rea__put_plain_label(speller, escaping, each.call.to);
        if (speller->graph->functions.items[each.call.to].is_import) continue;
        rea__put(speller->out, " (");
        rea__put_count(speller->out, stack->links.items[each.call.to].depth, "byte");
        rea__put_char(speller->out, ')');
    }
}

static void rea__put_observed_alloca(rea__speller *speller, rea_id f) {
    const rea__summary *summary = rea__summary_of(speller->graph, f);
    uint64_t bytes = 0;
    for (uint32_t i = 0; summary && i < summary->alloca_count; i++)
        bytes += rea__observed_bytes(speller->graph->program, summary->module, summary->allocas[i]);
    if (!bytes) return;
    rea__put(speller->out, "; a run took ");
    rea__put_count(speller->out, bytes, "byte");
}

static void rea__put_depth_comment(rea__speller *speller, rea__escaping escaping,
                                   const rea__hint_question *question) {
    rea__writer *out = speller->out;
    rea__put(out, question->function_count > 1 ? "bytes of the deepest, " : "bytes, ");
    rea__put(out, "with all that it calls; the deepest path found takes ");
    rea__put_number(out, question->bytes);
    rea__put(out, ", with ");
    rea__put_count(out, question->reason_count, "reason");
    rea__put(out, " left open");
    if (!question->reason) return;
    const char *cause = question->reason->kind == REA_REASON_INCOMPLETE
                            ? rea__doubt_of(speller->graph, question->function)
                            : speller->graph->functions.items[question->function].frame.reason;
    if (!cause) return;
    rea__put(out, ": ");
    rea__put_escaped(out, escaping, cause, strlen(cause));
}

void rea__put_question(rea__speller *speller, rea__escaping escaping, const rea_stack *stack,
                       const rea__hint_question *question) {
    rea__writer *out = speller->out;
    const rea_reason *reason = question->reason;
    const char *name = speller->graph->functions.items[question->function].name;
    rea__put_escaped(out, escaping, question->line, strlen(question->line));
    rea__put(out, "  # ");
    if (question->function_count == 1 && strstr(question->line, name) &&
        rea__label_of(speller, question->function) != name) {
        rea__put_plain_label(speller, escaping, question->function);
        rea__put(out, ": ");
    }
    switch (question->kind) {
    case REA__ASKS_DEPTH: rea__put_depth_comment(speller, escaping, question); return;
    case REA__ASKS_RECURSION:
        rea__put(out, "nested calls");
        if (question->function_count > 1) {
            rea__put(out, " among ");
            rea__put_count(out, question->function_count, "function");
            rea__put(out, ", in all");
        }
        rea__put(out, question->function_count > 1 ? "; each takes at most " : "; a round takes ");
        rea__put_count(out, question->bytes, "byte");
        return;
    case REA__ASKS_IMPORT:
        rea__put(out, "bytes of a missing import");
        if (reason->function == reason->import) return;
        rea__put(out, ", called");
        break;
    case REA__ASKS_ALLOCA:
        rea__put(out, "bytes (for a loop, of all rounds; add `times N`) of the dynamic frame");
        break;
    case REA__ASKS_BINDING: rea__put(out, "bytes that the loader takes to bind a call"); break;
    case REA__ASKS_CALLBACK:
        if (speller->graph->functions.items[reason->function].is_import) {
            rea__put(out, "bytes of ");
            rea__put_escaped(out, escaping, reason->through, strlen(reason->through));
            return;
        }
        rea__put(out, reason->import != REA_NONE ? "bytes of the function that it is given"
                      : reason->is_callback      ? "bytes of a function from outside, called"
                                                 : "bytes of the deepest target of the open call");
    }
    rea__put_question_place(speller, escaping, question);
    if (question->kind == REA__ASKS_CALLBACK)
        rea__put_observed_targets(speller, escaping, stack, reason);
    if (question->kind == REA__ASKS_ALLOCA) rea__put_observed_alloca(speller, question->function);
}

void rea__put_questions_file(rea__speller *speller, const rea_stack *stack) {
    rea__writer *out = speller->out;
    rea__questions questions =
        rea__find_questions(out->job, stack, stack->roots, stack->root_count);
    rea__put(out, questions.count
                      ? "# Put a number in each gap, and give this file to `rea stack --hints`.\n"
                      : "# Every root has a bound.\n");
    for (const rea__hint_question *one = questions.items; one < REA__END(questions); one++) {
        rea__put_question(speller, REA__FOR_TERMINAL, stack, one);
        rea__put_char(out, '\n');
    }
}
