/* The hints language, which docs/hints.md describes. It is data: one hint on a line.
 *
 * Each of the user's hints must match something, and one that is repeated keeps its larger number,
 * so a slip never makes a bound smaller. A profile serves many libraries, so its hints need not. */
#include "depth/hints.h"

#include "depth/allocas.h"
#include "targets/path.h"
#include "targets/targets.h"

#include <stdio.h>

#define REA__MOST_HINTS_BYTES ((size_t)16 << 20)
#define REA__MOST_HINTED_CALLS ((size_t)1 << 22)
#define REA__MOST_HINTED_BYTES ((uint64_t)1 << 40)
#define REA__MOST_HANDLERS 1024

typedef struct rea__hint_reader {
    rea__job *job;
    const rea_graph *graph;
    const rea__parts *parts;
    rea__subject_scope scope;
    rea__hints hints;
    REA__ARRAY(rea_call) calls;
    rea__builder *builder; /* or NULL */
    /* The hint in hand. */
    uint32_t assumption;
    uint64_t number, times;
    rea__ids targets;
    size_t peer_count;
    bool has_targets;
    rea__handler handler;
} rea__hint_reader;

/* Applies the hint in hand to one function. Returns NULL, or why it does not fit. */
typedef const char *rea__hint_action(rea__hint_reader *reader, const rea__subject *subject,
                                     const rea_function *function);

static rea__hint_action rea__hint_recursion, rea__hint_handler, rea__hint_limit;

static rea__function_hint *rea__edit_hint(rea__hint_reader *reader, rea_id f) {
    rea__hints *hints = &reader->hints;
    if (!hints->place_of.items[f]) {
        hints->place_of.items[f] = (uint32_t)hints->functions.count;
        REA__PUSH(&reader->job->keep, hints->functions, hints->functions.items[0]);
    }
    return &hints->functions.items[hints->place_of.items[f]];
}

/* The same, for a function whose depth then rests on the hint in hand. */
static rea__function_hint *rea__assume_hint(rea__hint_reader *reader, rea_id f) {
    REA__PUSH(&reader->job->keep, reader->hints.uses, (uint64_t)f << 32 | reader->assumption);
    return rea__edit_hint(reader, f);
}

static const char *rea__lack_of(rea__hint_reader *reader, const rea__subject *subject,
                                const rea_function *function, const char *what) {
    rea__arena *arena = &reader->job->scratch;
    if (subject->is_many)
        return rea__format(arena, "nothing that '%.200s' stands for has any %s", subject->text,
                           what);
    if (!subject->is_site || subject->found.code.count)
        return rea__format(arena, "%.200s has no %s%s", function->name, what,
                           subject->is_site ? " there" : "");
    return rea__format(arena, "%.200s has no %s at 0x%llx", function->name, what,
                       (unsigned long long)subject->found.address);
}

static void rea__require_whole(rea__hint_reader *reader, const rea__subject *subject) {
    if (!subject->found.functions.count ||
        (!subject->found.code.count && !subject->through && !subject->is_callee))
        return;
    rea__fail(reader->job, REA_ERROR_ARGUMENT,
              "%.200s is only a part of %.200s, and this hint needs a whole function",
              subject->text,
              reader->graph->functions.items[subject->found.functions.items[0]].name);
}

static void rea__apply_hint(rea__hint_reader *reader, char *text, rea__hint_action *action,
                            bool needs_whole) {
    rea__subject_scope scope = reader->scope;
    scope.needs_skipped = action == rea__hint_handler || action == rea__hint_limit;
    rea__subjects subjects = rea__read_subjects(reader->job, reader->graph, scope, text);
    for (const rea__subject *subject = subjects.items; subject < REA__END(subjects); subject++) {
        if (needs_whole) rea__require_whole(reader, subject);
        if (subject->is_cycle && action != rea__hint_recursion)
            rea__fail(reader->job, REA_ERROR_FORMAT, "only a recursion hint is about a cycle");
        const char *complaint = NULL;
        bool fits = reader->scope.is_profile;
        for (size_t i = 0; i < subject->found.functions.count; i++) {
            const char *own =
                action(reader, subject,
                       &reader->graph->functions.items[subject->found.functions.items[i]]);
            fits |= !own;
            if (!complaint) complaint = own;
        }
        if (!fits)
            rea__fail(reader->job, REA_ERROR_ARGUMENT, "%s",
                      complaint ? complaint : "this stands for no function");
    }
}

/* ---- Calls ---- */

/* Cuts "-> TARGET, ..." off the end of `text`. */
static void rea__read_targets(rea__hint_reader *reader, char *text) {
    text = rea__cut_at_arrow(text);
    reader->targets.count = reader->peer_count = 0;
    reader->has_targets = text != NULL;
    if (!text || !strcmp(text, "none")) return;
    if (!*text) rea__fail(reader->job, REA_ERROR_FORMAT, "expected targets, or 'none', after '->'");
    const bool *is_allowed = reader->scope.is_allowed;
    rea__subject_scope anywhere = reader->scope;
    anywhere.is_allowed = NULL;
    anywhere.needs_skipped =
        !is_allowed || memchr(is_allowed, true, reader->graph->modules.count) != NULL;
    rea__subjects subjects = rea__read_subjects(reader->job, reader->graph, anywhere, text);
    for (const rea__subject *target = subjects.items; target < REA__END(subjects); target++) {
        rea__require_whole(reader, target);
        for (size_t i = 0; i < target->found.functions.count; i++) {
            rea_id f = target->found.functions.items[i];
            if (target->is_site)
                rea__fail(
                    reader->job, REA_ERROR_ARGUMENT, "%s",
                    rea__lack_of(reader, target, &reader->graph->functions.items[f], "entry"));
            REA__PUSH(&reader->job->scratch, reader->targets, f);
        }
    }
}

static void rea__add_hinted_calls(rea__hint_reader *reader, const rea_open_call *open,
                                  const rea__ids *targets) {
    if (reader->calls.count + targets->count > REA__MOST_HINTED_CALLS)
        rea__fail(reader->job, REA_ERROR_LIMIT, "the hints are past the limit of 4194304 calls");
    *rea__map_place(&reader->job->keep, &reader->hints.hinted_sites,
                    rea__site_key(reader->graph, open->from, open->site)) = true;
    for (size_t i = 0; i < targets->count; i++) {
        rea_call call = {open->site,        open->height,  open->from,      targets->items[i],
                         REA_CALL_POSSIBLE, open->is_tail, open->is_dynamic};
        REA__PUSH(&reader->job->scratch, reader->calls, call);
    }
}

/* A function that has joined the table of a hint's targets must not go unnoticed. So it counts too,
 * and the assumption says so. */
static void rea__add_table_peers(rea__hint_reader *reader, uint32_t open_call) {
    enum { MOST_TARGETS = 256, MOST_NAMED = 8 };
    rea__job *job = reader->job;
    const rea_open_call *open = &reader->parts->open_calls.items[open_call];
    if (reader->scope.is_profile || !reader->targets.count) return;
    rea_id caller = open->from;
    rea__ids callers = {&caller, 1, 1}, peers = {NULL, 0, 0};
    const rea__call_facts *facts = &rea__facts_of_calls(job, reader->graph, &callers)[open_call];
    rea__map known = {NULL, 0, 0};
    for (size_t i = 0; i < reader->targets.count; i++) {
        *rea__map_place(&job->scratch, &known, reader->targets.items[i]) = true;
        if (i < MOST_TARGETS)
            rea__table_peers(job, reader->graph, facts, reader->targets.items[i], &peers);
    }
    rea_assumption *assumption = &reader->hints.assumptions.items[reader->assumption];
    size_t kept = 0;
    for (size_t i = 0; i < peers.count; i++) {
        uint32_t *is_known = rea__map_place(&job->scratch, &known, peers.items[i]);
        if (*is_known != REA_NONE) continue;
        *is_known = true;
        const char *name =
            reader->graph->functions.items[peers.items[kept++] = peers.items[i]].name;
        if (reader->peer_count && strstr(assumption->comment, name)) continue;
        if (reader->peer_count++ < MOST_NAMED)
            assumption->comment = rea__format(
                &job->keep, "%s%s%.200s", reader->peer_count > 1 ? assumption->comment : "",
                reader->peer_count > 1 ? ", "
                                       : "out of date: the same table also holds, and rea counts, ",
                name);
    }
    peers.count = kept;
    rea__add_hinted_calls(reader, open, &peers);
}

/* For `calls`, which has targets, and for `callback`, which has a number. */
static const char *rea__hint_open_calls(rea__hint_reader *reader, const rea__subject *subject,
                                        const rea_function *function) {
    rea_id f = function->id;
    if (function->is_import) {
        rea__function_hint *hint = rea__assume_hint(reader, f);
        rea_open_call from_import = {0, 0, f, -1, false, false};
        hint->has_callbacks = true;
        if (reader->has_targets)
            rea__add_hinted_calls(reader, &from_import, &reader->targets);
        else
            hint->callback = REA__MAX(hint->callback, reader->number);
        return NULL;
    }
    bool matches = !reader->has_targets && !subject->is_site &&
                   rea__is_given_code(&reader->hints, reader->graph, f);
    if (matches) {
        rea__function_hint *hint = rea__edit_hint(reader, f);
        hint->has_callbacks = true;
        hint->callback = REA__MAX(hint->callback, reader->number);
    }
    REA__EACH (i, reader->parts->open_calls, f) {
        const rea_open_call *open = &reader->parts->open_calls.items[i];
        rea__open_call_hint *hint = &reader->hints.open_calls[i];
        if (!rea__subject_covers(reader->graph, subject, f, open->site)) continue;
        matches = true;
        if (reader->has_targets) {
            hint->is_closed = true;
            rea__add_hinted_calls(reader, open, &reader->targets);
            rea__add_table_peers(reader, i);
        } else {
            hint->has_bytes = true;
            hint->is_system |= reader->scope.is_profile;
            hint->bytes = REA__MAX(hint->bytes, reader->number);
        }
    }
    if (!matches) return rea__lack_of(reader, subject, function, "open call");
    rea__assume_hint(reader, f);
    return NULL;
}

static void rea__read_calls_hint(rea__hint_reader *reader, char *text) {
    rea__read_targets(reader, text);
    if (!reader->has_targets)
        rea__fail(reader->job, REA_ERROR_FORMAT, "expected 'calls FUNCTION -> TARGET, ...'");
    if (!reader->scope.is_profile)
        rea__need_functions(reader->scope.needs, &reader->targets, REA__NEEDS_TABLES);
    rea__apply_hint(reader, text, rea__hint_open_calls, false);
}

static bool rea__mark_dead_site(rea__hint_reader *reader, const rea__subject *subject, rea_id f,
                                uint64_t site) {
    if (!rea__subject_covers(reader->graph, subject, f, site)) return false;
    *rea__map_place(&reader->job->keep, &reader->hints.dead_sites,
                    rea__site_key(reader->graph, f, site)) = true;
    return true;
}

static const char *rea__hint_dead_calls(rea__hint_reader *reader, const rea__subject *subject,
                                        const rea_function *function) {
    rea_id f = function->id;
    rea__require_whole(reader, subject);
    if (subject->is_site) return rea__lack_of(reader, subject, function, "entry");
    if (reader->hints.dead_calls.count + reader->targets.count > REA__MOST_HINTED_CALLS)
        rea__fail(reader->job, REA_ERROR_LIMIT, "the hints are past the limit of 4194304 calls");
    for (size_t i = 0; i < reader->targets.count; i++) {
        rea__ids forms = rea__forms_of(reader->job, reader->graph, reader->targets.items[i]);
        while (forms.count)
            *rea__map_place(&reader->job->keep, &reader->hints.dead_calls,
                            (uint64_t)f << 32 | forms.items[--forms.count]) = reader->assumption;
    }
    const rea__summary *summary = rea__summary_of(reader->graph, f);
    bool matches = reader->parts->open_calls.first[f] != reader->parts->open_calls.first[f + 1];
    REA__EACH_CALL (each, reader->graph, f)
        matches |= rea__is_dead_call(&reader->hints, f, each.call.to);
    for (uint32_t i = 0; summary && i < summary->taking_count; i++)
        matches |=
            rea__is_dead_call(&reader->hints, f,
                              rea__function_of(reader->graph->program, summary->takings[i].target));
    if (!matches) return rea__lack_of(reader, subject, function, "such call");
    rea__assume_hint(reader, f);
    return NULL;
}

static const char *rea__hint_never(rea__hint_reader *reader, const rea__subject *subject,
                                   const rea_function *function) {
    rea_id f = function->id;
    if (!subject->is_site && !reader->has_targets) {
        rea__function_hint *hint = rea__edit_hint(reader, f);
        hint->never_runs = reader->hints.removes_calls = true;
        hint->cause = reader->assumption;
        return NULL;
    }
    if (reader->has_targets) return rea__hint_dead_calls(reader, subject, function);
    const rea__open_calls *open = &reader->parts->open_calls;
    bool matches = false;
    REA__EACH_CALL (each, reader->graph, f)
        matches |= rea__mark_dead_site(reader, subject, f, each.call.site);
    REA__EACH (i, *open, f) matches |= rea__mark_dead_site(reader, subject, f, open->items[i].site);
    if (!matches) return rea__lack_of(reader, subject, function, "call");
    rea__assume_hint(reader, f);
    return NULL;
}

static void rea__read_never_hint(rea__hint_reader *reader, char *text) {
    rea__read_targets(reader, text);
    rea__apply_hint(reader, text, rea__hint_never, false);
}

static const char *rea__hint_aborts(rea__hint_reader *reader, const rea__subject *subject,
                                    const rea_function *function) {
    if (subject->is_site) return rea__lack_of(reader, subject, function, "entry");
    /* A program may have a function of its own by such a name, or import one from its library. */
    bool is_namesake = !function->is_import || rea__never_returns(function->name, true);
    bool is_any_module = reader->scope.is_profile && !reader->scope.is_allowed;
    if (is_any_module && function->returns && is_namesake) return NULL;
    rea__function_hint *hint = rea__edit_hint(reader, function->id);
    hint->aborts = true;
    hint->cause = reader->assumption;
    return NULL;
}

static void rea__read_aborts_hint(rea__hint_reader *reader, char *text) {
    rea__apply_hint(reader, text, rea__hint_aborts, true);
}

/* ---- Sizes ---- */

static const char *rea__hint_recursion(rea__hint_reader *reader, const rea__subject *subject,
                                       const rea_function *function) {
    rea__function_hint *hint = rea__assume_hint(reader, function->id);
    uint32_t *limit = subject->is_cycle ? &hint->nesting : &hint->times;
    *limit = REA__MAX(*limit, REA__MAX((uint32_t)reader->number, 1u));
    if (!reader->scope.is_profile)
        REA__PUSH(&reader->job->keep, reader->hints.recursions,
                  (uint64_t)reader->assumption << 32 | function->id);
    return NULL;
}

/* What so many allocas take when they ask for the bytes of the hint in hand. With no `times`, each
 * round of a loop may ask for a single byte. */
static uint64_t rea__bytes_of_allocas(rea__hint_reader *reader, rea__alloca_use use,
                                      uint64_t count) {
    if (use.repeats && reader->times) count *= reader->times;
    if (use.repeats && !reader->times) {
        count += reader->number;
        reader->hints.assumptions.items[reader->assumption].comment =
            "an alloca runs in a loop, so each byte counts as a round; add `times N`";
    }
    return rea__add_saturating(reader->number,
                               count > UINT64_MAX / use.slack ? UINT64_MAX : count * use.slack);
}

static const char *rea__hint_alloca(rea__hint_reader *reader, const rea__subject *subject,
                                    const rea_function *function) {
    const rea__summary *summary = rea__summary_of(reader->graph, function->id);
    uint32_t count = summary ? summary->alloca_count : 0;
    rea__alloca_use use =
        rea__alloca_use_of(reader->job, reader->graph, function->id, &reader->builder);
    if (!subject->is_site && (count || function->frame.kind == REA_FRAME_DYNAMIC)) {
        rea__function_hint *hint = rea__assume_hint(reader, function->id);
        uint64_t bytes = rea__bytes_of_allocas(reader, use, use.most_live);
        hint->bytes = REA__MAX(hint->bytes, bytes);
        hint->has_bytes = true;
        return NULL;
    }
    bool matches = false;
    for (uint32_t i = 0; i < count; i++) {
        if (!rea__subject_covers(reader->graph, subject, function->id, summary->allocas[i]))
            continue;
        rea__function_hint *hint = rea__assume_hint(reader, function->id);
        if (!hint->is_alloca_set) hint->is_alloca_set = REA__NEW(&reader->job->keep, bool, count);
        if (hint->is_alloca_set[i])
            rea__fail(reader->job, REA_ERROR_FORMAT, "this alloca has a hint already");
        matches = hint->is_alloca_set[i] = true;
        hint->bytes = rea__add_saturating(hint->bytes, rea__bytes_of_allocas(reader, use, 1));
    }
    return matches ? NULL : rea__lack_of(reader, subject, function, "alloca");
}

static const char *rea__hint_import(rea__hint_reader *reader, const rea__subject *subject,
                                    const rea_function *function) {
    (void)subject;
    if (!function->is_import)
        return rea__format(&reader->job->scratch,
                           "%.200s is no import: a file defines it, so hint its depth",
                           function->name);
    rea__function_hint *hint = rea__assume_hint(reader, function->id);
    /* Even an import that does nothing has its return address. */
    hint->bytes = REA__MAX(hint->bytes, REA__MAX(reader->number, function->frame.size));
    hint->has_bytes = true;
    return NULL;
}

static const char *rea__hint_depth(rea__hint_reader *reader, const rea__subject *subject,
                                   const rea_function *function) {
    rea__arena *arena = &reader->job->scratch;
    uint64_t bytes = reader->number;
    if (subject->is_site) return rea__lack_of(reader, subject, function, "entry");
    if (function->is_import)
        return rea__format(arena, "no file defines %.200s, so hint it as an import",
                           function->name);
    uint64_t own = rea__add_saturating(function->frame.size, function->frame.red_zone);
    if (bytes && bytes < own && !subject->is_many)
        return rea__format(arena, "%.200s alone takes %llu bytes", function->name,
                           (unsigned long long)own);
    /* A depth of 0 leaves the function out, but for its return address. */
    const rea__image *image = rea__image_of(reader->graph, function->module);
    bytes = bytes ? REA__MAX(bytes, own) : image ? image->pointer_size : 1;
    rea__function_hint *hint = rea__assume_hint(reader, function->id);
    hint->depth = REA__MAX(hint->depth, bytes);
    reader->hints.removes_calls = true;
    return NULL;
}

/* ---- Budgets ---- */

static const char *rea__hint_limit(rea__hint_reader *reader, const rea__subject *subject,
                                   const rea_function *function) {
    if (subject->is_site) return rea__lack_of(reader, subject, function, "entry");
    rea__function_hint *hint = rea__edit_hint(reader, function->id);
    if (!hint->has_limit) REA__PUSH(&reader->job->keep, reader->hints.limited, function->id);
    hint->limit = hint->has_limit ? REA__MIN(hint->limit, reader->number) : reader->number;
    hint->has_limit = true;
    return NULL;
}

static const char *rea__hint_handler(rea__hint_reader *reader, const rea__subject *subject,
                                     const rea_function *function) {
    if (subject->is_site) return rea__lack_of(reader, subject, function, "entry");
    const rea__system_costs *costs = rea__costs_for(&reader->hints, reader->graph, function->id);
    rea__handler handler = reader->handler;
    handler.function = function->id;
    handler.number = (uint32_t)reader->hints.handlers.count;
    if (handler.frame == UINT64_MAX) {
        handler.frame = handler.kind == REA_ENTRY_SIGNAL ? costs->signal : costs->interrupt;
        if (!handler.frame) return "the profile does not say what is pushed, so add 'frame BYTES'";
    }
    if (reader->hints.handlers.count == REA__MOST_HANDLERS)
        rea__fail(reader->job, REA_ERROR_LIMIT, "the hints are past the limit of 1024 handlers");
    REA__PUSH(&reader->job->keep, reader->hints.handlers, handler);
    rea__assume_hint(reader, function->id);
    return NULL;
}

static uint64_t rea__read_lone_number(rea__hint_reader *reader, const char *text) {
    return rea__take_hint_number(reader->job, rea__format(&reader->job->scratch, "of %s", text),
                                 REA__MOST_HINTED_BYTES);
}

/* FUNCTION, ... BYTES [times N]. A function may itself be named "times". */
static void rea__read_alloca_hint(rea__hint_reader *reader, char *text) {
    char *times = rea__cut_after_number(text, "times");
    reader->times = times ? rea__read_lone_number(reader, times) : 0;
    if (times && (!reader->times || reader->times > UINT32_MAX))
        rea__fail(reader->job, REA_ERROR_FORMAT, "%.40s is not between 1 and 4294967295", times);
    reader->number = rea__take_hint_number(reader->job, text, REA__MOST_HINTED_BYTES);
    rea__apply_hint(reader, text, rea__hint_alloca, false);
}

/* FUNCTION, ... [level N] [frame BYTES], the last two in any order. */
static void rea__read_handler_hint(rea__hint_reader *reader, char *text, rea_entry_kind kind) {
    char *frame = rea__cut_at_word(text, "frame"), *level = rea__cut_at_word(text, "level");
    if (frame && !level) level = rea__cut_at_word(frame, "level");
    reader->handler.kind = kind;
    reader->handler.level = level ? rea__read_lone_number(reader, level) + 1 : 0;
    reader->handler.frame = frame ? rea__read_lone_number(reader, frame) : UINT64_MAX;
    rea__apply_hint(reader, text, rea__hint_handler, true);
}

static void rea__read_interrupt_hint(rea__hint_reader *reader, char *text) {
    rea__read_handler_hint(reader, text, REA_ENTRY_INTERRUPT);
}

static void rea__read_signal_hint(rea__hint_reader *reader, char *text) {
    rea__read_handler_hint(reader, text, REA_ENTRY_SIGNAL);
}

/* ---- What describes a system ---- */

static void rea__list_names(rea__hint_reader *reader, char *text, rea__texts *names) {
    rea__arena *keep = &reader->job->keep;
    for (const char *name; (name = rea__take_listed_name(&text)) != NULL;)
        REA__PUSH(keep, *names, rea__copy_text(keep, name, strlen(name)));
}

static const char *rea__hint_registers(rea__hint_reader *reader, const rea__subject *subject,
                                       const rea_function *function) {
    (void)subject;
    rea__edit_hint(reader, function->id)->registers = (uint8_t)reader->handler.kind;
    return NULL;
}

static void rea__read_registers_hint(rea__hint_reader *reader, char *text) {
    size_t size = strcspn(text, " ");
    for (int kind = REA_ENTRY_THREAD; kind <= REA_ENTRY_EXIT; kind++) {
        const char *name = rea_entry_kind_name((rea_entry_kind)kind);
        if (strlen(name) != size || strncmp(text, name, size) != 0) continue;
        reader->handler.kind = (rea_entry_kind)kind;
        if (reader->scope.is_profile && !reader->scope.is_allowed)
            rea__list_names(reader, rea__format(&reader->job->scratch, "%s", text + size),
                            &reader->hints.registrars[kind]);
        rea__apply_hint(reader, text + size, rea__hint_registers, true);
        return;
    }
    rea__fail(reader->job, REA_ERROR_FORMAT, "expected thread, fiber, signal, interrupt or exit");
}

/* WHAT [on i386] BYTES */
static void rea__read_system_hint(rea__hint_reader *reader, char *text) {
    static const char *const names[] = {"binding", "resolver", "signal", "interrupt", "raise"};
    uint64_t bytes = rea__take_hint_number(reader->job, text, REA__MOST_HINTED_BYTES);
    const char *processor = rea__cut_at_word(text, "on");
    rea__system_costs *costs = &reader->hints.costs[!processor];
    uint64_t *places[] = {&costs->binding, &costs->under_resolver, &costs->signal,
                          &costs->interrupt, &costs->raise};
    for (size_t i = 0; i < REA__COUNT(names); i++) {
        if (strcmp(text, names[i]) != 0 || (processor && strcmp(processor, "i386") != 0)) continue;
        *places[i] = REA__MAX(bytes, (uint64_t)1);
        if (!i) costs->binding_cause = reader->assumption;
        return;
    }
    rea__fail(reader->job, REA_ERROR_FORMAT,
              "expected 'system binding|resolver|signal|interrupt|raise [on i386] BYTES'");
}

static void rea__read_ask_hint(rea__hint_reader *reader, char *text) {
    rea__list_names(reader, text, &reader->hints.askable);
}

/* The hints that follow hold in the modules that define any of some names. */
static void rea__read_library_hint(rea__hint_reader *reader, char *text) {
    if (!reader->scope.is_profile)
        rea__fail(reader->job, REA_ERROR_FORMAT, "only a profile has 'library' lines");
    bool *is_allowed = REA__NEW(&reader->job->scratch, bool, reader->graph->modules.count);
    for (const char *name; (name = rea__take_listed_name(&text)) != NULL;) {
        rea__need_symbols(reader->job, reader->graph, name, REA__NOT_IN_RUNTIME);
        rea__ids found = rea__functions_named(reader->job, reader->graph, name, NULL);
        for (size_t i = 0; i < found.count; i++) {
            rea_id module = reader->graph->functions.items[found.items[i]].module;
            if (module != REA_NONE) is_allowed[module] = reader->hints.is_library[module] = true;
        }
    }
    reader->scope.is_allowed = is_allowed;
}

static bool rea__is_system_module(const rea__hint_reader *reader, rea_id module) {
    const rea__image *image = rea__image_of(reader->graph, module);
    return image && (rea__is_runtime_library(image->soname) ||
                     (image->linkage.is_needed && reader->hints.is_library[module]));
}

/* A static link brings in functions that nothing uses. */
static bool rea__is_used(rea__hint_reader *reader, rea_id f) {
    const rea__parts *parts =
        rea__require(reader->job, reader->graph,
                     REA__PART_CALLER_IDS | REA__PART_REFERENCES | REA__PART_OUTSIDE);
    return parts->caller_ids.first[f] != parts->caller_ids.first[f + 1] ||
           parts->references.first[f] != parts->references.first[f + 1] || parts->outside.roles[f];
}

/* Whether any module but the C and C++ runtime's imports one of some names, or has it in use. */
static bool rea__program_uses(rea__hint_reader *reader, char *names) {
    const rea_graph *graph = reader->graph;
    for (const char *name; (name = rea__take_listed_name(&names)) != NULL;) {
        rea__need_symbols(reader->job, graph, name, REA__NOT_IN_RUNTIME);
        rea__ids found = rea__functions_named(reader->job, graph, name, NULL);
        for (size_t i = 0; i < found.count; i++) {
            rea_id module = graph->functions.items[found.items[i]].module;
            if (module == REA_NONE || rea__is_system_module(reader, module)) continue;
            if (rea__is_used(reader, found.items[i])) return true;
            /* A skipped module may import it under another name. */
            if (reader->scope.needs)
                rea__need_function(reader->scope.needs, found.items[i], REA__NEEDS_USERS);
        }
        for (rea_id m = 0; rea__image_of(graph, m); m++) {
            const rea__image *image = rea__image_of(graph, m);
            for (size_t i = rea__is_system_module(reader, m) ? 0 : image->imports.count; i--;)
                if (!strcmp(image->imports.items[i].name, name)) return true;
        }
    }
    return false;
}

/* ---- Lines and files ---- */

typedef struct rea__hint_kind {
    const char *word;
    void (*read)(rea__hint_reader *reader, char *text);
    /* With no `read`, it is a subject and a number. */
    rea__hint_action *action;
    bool needs_whole;
} rea__hint_kind;

static const rea__hint_kind *rea__hint_kind_of(rea__job *job, const char *text) {
    static const rea__hint_kind kinds[] = {
        {"calls", rea__read_calls_hint, NULL, false},
        {"callback", NULL, rea__hint_open_calls, false},
        {"recursion", NULL, rea__hint_recursion, true},
        {"alloca", rea__read_alloca_hint, NULL, false},
        {"import", NULL, rea__hint_import, true},
        {"depth", NULL, rea__hint_depth, true},
        {"limit", NULL, rea__hint_limit, true},
        {"never", rea__read_never_hint, NULL, false},
        {"aborts", rea__read_aborts_hint, NULL, false},
        {"interrupt", rea__read_interrupt_hint, NULL, false},
        {"signal", rea__read_signal_hint, NULL, false},
        {"registers", rea__read_registers_hint, NULL, false},
        {"system", rea__read_system_hint, NULL, false},
        {"ask", rea__read_ask_hint, NULL, false},
        {"library", rea__read_library_hint, NULL, false},
    };
    size_t size = strcspn(text, " ");
    for (size_t i = 0; i < REA__COUNT(kinds); i++) {
        size_t same = 0;
        while (same < size && (text[same] | 0x20) == kinds[i].word[same]) same++;
        if (same == size && !kinds[i].word[size]) return &kinds[i];
    }
    rea__fail(
        job, REA_ERROR_FORMAT,
        "'%.*s' is no hint; expected calls, callback, recursion, alloca, import, depth, never, "
        "aborts, limit, interrupt or signal",
        (int)REA__MIN(size, (size_t)40), text);
}

/* A function may itself be named "unless", so the word counts only where no name can start. */
static char *rea__cut_at_condition(char *text) {
    char *at = text + strcspn(text, " ");
    at += strspn(at, " ");
    for (const char *word; (word = strstr(at, " unless ")) != NULL; at += word - at + 1) {
        const char *last = word;
        while (*last == ' ') last--;
        if (*last != ',' && (*last != '>' || last[-1] != '-'))
            return rea__cut_at_word(at, "unless");
    }
    return NULL;
}

static void rea__read_hint(rea__hint_reader *reader, char *text, const char *comment) {
    rea__job *job = reader->job;
    const rea__hint_kind *kind = rea__hint_kind_of(job, text);
    rea_assumption assumption = {reader->scope.is_profile ? REA_ASSUMES_PROFILE : REA_ASSUMES_HINT,
                                 rea__format(&job->keep, "%s", text),
                                 rea__format(&job->keep, "%s", job->subject),
                                 *comment ? rea__format(&job->keep, "%s", comment) : NULL};
    reader->assumption = (uint32_t)reader->hints.assumptions.count;
    REA__PUSH(&job->keep, reader->hints.assumptions, assumption);
    char *condition = rea__cut_at_condition(text);
    if (condition && rea__program_uses(reader, condition)) return;
    text = rea__trim(text + strcspn(text, " "));
    if (kind->read) {
        kind->read(reader, text);
        return;
    }
    reader->has_targets = false;
    reader->number = rea__take_hint_number(
        job, text, kind->action == rea__hint_recursion ? UINT32_MAX : REA__MOST_HINTED_BYTES);
    rea__apply_hint(reader, text, kind->action, kind->needs_whole);
}

static void rea__read_hints_file(rea__hint_reader *reader, const rea_hints_file *file, char *line) {
    rea__job *job = reader->job;
    const char *name = job->subject = file->name ? file->name : "hints";
    if (file->size > REA__MOST_HINTS_BYTES)
        rea__fail(job, REA_ERROR_LIMIT, "the hints are past the limit of 16 MiB");
    size_t place_size = strlen(name) + 16;
    char *place = REA__NEW_RAW(&job->scratch, char, place_size);
    job->subject = place;
    unsigned number = 0;
    for (size_t at = 0; at < file->size;) {
        snprintf(place, place_size, "%s:%u", name, ++number);
        at = rea__copy_hint_line(job, file, at, line);
        const char *comment = rea__trim(line + strlen(line) + 1);
        char *text = rea__trim(line);
        if (*text) rea__read_hint(reader, text, comment);
    }
    job->subject = NULL;
}

rea__hints rea__read_hints(rea__job *job, const rea_graph *graph,
                           const rea_stack_options *options) {
    rea__hint_reader reader;
    REA__ZERO(reader);
    rea__hints *hints = &reader.hints;
    size_t count = graph->functions.count;
    reader.job = job;
    reader.graph = graph;
    reader.parts = rea__require(job, graph, REA__PART_SITES);
    hints->place_of.items = REA__NEW(&job->keep, uint32_t, count);
    hints->open_calls =
        REA__NEW(&job->keep, rea__open_call_hint, reader.parts->open_calls.first[count]);
    hints->is_library = REA__NEW(&job->keep, bool, graph->modules.count);
    REA__ZERO(*REA__APPEND(&job->keep, hints->functions));

    char *line = REA__NEW_RAW(&job->scratch, char, REA__LONGEST_HINT + 2);
    rea_hints_file profile = options->profile ? *options->profile : rea_default_profile();
    reader.scope.is_profile = true;
    reader.scope.hints = hints;
    reader.scope.fields = REA__NEW(&job->scratch, rea__field_index, 1);
    rea__needs needs;
    if (rea__narrowing_of(graph)) {
        needs = rea__start_needs(job, graph);
        reader.scope.needs = &needs;
    }
    rea__read_hints_file(&reader, &profile, line);
    reader.scope.is_profile = false;
    reader.scope.is_allowed = NULL;
    rea_hints_file first = {options->hints, options->hints_size, options->hints_name};
    if (first.text) rea__read_hints_file(&reader, &first, line);
    for (size_t i = 0; i < options->hints_file_count; i++)
        rea__read_hints_file(&reader, &options->hints_files[i], line);
    if (reader.scope.needs) rea__check_needs(reader.scope.needs);
    hints->calls.function_count = count;
    hints->calls.items = REA__GROUP_BY(&job->keep, rea_call, from, reader.calls.items,
                                       reader.calls.count, count, &hints->calls.first);
    return reader.hints;
}
