/* The entry points that a program registers: threads, fibers, signal and exit handlers. A function
 * is one when its address is taken and the next call that can take a function registers it.
 *
 * `raise` and `exit` run the handlers, so a bound needs them all. Constant propagation tells what
 * each call of `signal` or its kin is given. Where that is a parameter, the caller is a wrapper,
 * and its own calls are searched in turn. Anything else leaves the handlers unknown. */
#include "depth/stack.h"

#include "api/inspect.h"
#include "inspect/constants.h"
#include "targets/targets.h"

/* A function that registers one of its arguments. */
typedef struct rea__registrar {
    rea_id function;
    uint8_t kind, argument;
    bool takes_record; /* whose first word is the handler, as `sigaction` does */
} rea__registrar;

typedef struct rea__entry_search {
    rea__job *job;
    const rea_graph *graph;
    const rea__hints *hints;
    rea__builder *builder;
    rea__entry_points found;
    REA__ARRAY(rea__registrar) registrars;
    rea__map is_listed;
} rea__entry_search;

const char *rea_entry_kind_name(rea_entry_kind kind) {
    static const char *const names[] = {"", "thread", "fiber", "signal", "interrupt", "exit"};
    return (size_t)kind < REA__COUNT(names) ? names[kind] : "";
}

static void rea__mark_entry(const rea_graph *graph, uint8_t *entries, rea_id f, uint8_t kind) {
    if (kind && (f < graph->summary_count || rea__is_stand_in(graph, f)) &&
        entries[f] != REA_ENTRY_EXIT)
        entries[f] = kind;
}

static void rea__find_entries_in(const rea_graph *graph, const rea__hints *hints,
                                 const rea__summary *summary, uint8_t *entries) {
    uint8_t kind = REA_ENTRY_NONE;
    uint32_t site = summary->site_count;
    for (uint32_t i = summary->taking_count; i--;) {
        for (; site && summary->sites[site - 1].address > summary->takings[i].address; site--) {
            rea_id callee = rea__function_of(graph->program, summary->sites[site - 1].target);
            if (callee == REA_NONE) continue;
            if (rea__hint_of(hints, callee)->registers)
                kind = rea__hint_of(hints, callee)->registers;
            else if (kind && rea__library_kind_of(graph->functions.items[callee].name) ==
                                 REA__LIBRARY_CALLS_BACK)
                kind = REA_ENTRY_NONE;
        }
        rea__mark_entry(graph, entries,
                        rea__function_of(graph->program, summary->takings[i].target), kind);
    }
}

static void rea__add_registrar(rea__entry_search *search, rea__registrar one) {
    uint32_t *is_listed =
        rea__map_place(&search->job->scratch, &search->is_listed,
                       (uint64_t)one.function << 32 |
                           (unsigned)(one.kind << 16 | one.argument << 8 | one.takes_record));
    if (*is_listed == REA_NONE) REA__PUSH(&search->job->scratch, search->registrars, one);
    *is_listed = true;
    search->found.registers[one.function] |= (uint8_t)(1u << one.kind);
}

/* Takes one thing that `caller` may hand to a registrar. Returns whether it is understood. */
static bool rea__register_value(rea__entry_search *search, rea_id caller, rea__registrar registrar,
                                rea__possibility value) {
    const rea_graph *graph = search->graph;
    if (value.kind == REA__PLAIN_NUMBER) return true; /* null, SIG_IGN or the like */
    if (value.kind == REA__PARAMETER) {
        registrar.function = caller;
        registrar.argument = (uint8_t)value.value;
        rea__add_registrar(search, registrar);
        /* A wrapper may change a record before it hands it on. */
        return !registrar.takes_record &&
               rea__require_cache(search->job, graph)->place_of[caller] == REA_NONE;
    }
    if (value.kind == REA__LOCAL_ADDRESS || registrar.takes_record) return false;
    rea_id f = rea__function_entered_at(graph->program, graph->functions.items[caller].module,
                                        value.value);
    rea__mark_entry(graph, search->found.kinds, f, registrar.kind);
    return f != REA_NONE;
}

static bool rea__register_argument(rea__entry_search *search, rea__constants *constants,
                                   const rea_call *call, rea__registrar registrar) {
    rea__constant_set arguments[REA_MOST_ARGUMENTS];
    rea_id insn = rea__cfg_insn_at(rea__cfg_of_constants(constants), call->site);
    if (insn == REA_NONE) return false;
    rea__constant_arguments(constants, insn, arguments, registrar.argument + 1u);
    rea__constant_set given = arguments[registrar.argument];
    bool is_known = given.count;
    for (size_t i = 0; i < given.count; i++) {
        rea__possibility value = given.members[i];
        if (!registrar.takes_record || value.kind != REA__LOCAL_ADDRESS) {
            is_known &= rea__register_value(search, call->from, registrar, value);
            continue;
        }
        rea__constant_set stored = rea__constants_at(constants, insn, value.value);
        rea__registrar of_word = registrar;
        of_word.takes_record = false;
        is_known &= stored.count != 0;
        for (size_t j = 0; j < stored.count; j++)
            is_known &= rea__register_value(search, call->from, of_word, stored.members[j]);
    }
    return is_known;
}

/* A compiler takes the address of each destructor just before it registers it. There may be
 * thousands, and rea__find_entries_in has marked them. */
static bool rea__registers_destructor(const rea_graph *graph, const rea_call *call) {
    if (strcmp(graph->functions.items[call->to].name, "__cxa_atexit") != 0) return false;
    const rea__summary *summary = rea__summary_of(graph, call->from);
    size_t sites = rea__rank_below(summary->sites, summary->site_count, sizeof *summary->sites,
                                   call->site),
           takings = rea__rank_below(summary->takings, summary->taking_count,
                                     sizeof *summary->takings, call->site);
    return takings &&
           (!sites || summary->takings[takings - 1].address > summary->sites[sites - 1].address);
}

/* Searches the calls that one function makes of the registrars from `first` on. */
static void rea__search_registering(rea__entry_search *search, rea_id f, const bool *is_registrar,
                                    size_t first, size_t end) {
    const rea_graph *graph = search->graph;
    const rea__function_hint *hint = rea__hint_of(search->hints, f);
    if (hint->registers || hint->aborts || hint->never_runs) return;
    rea__constants *constants = NULL;
    REA__EACH_CALL (each, graph, f) {
        if (!is_registrar[each.call.to] ||
            rea__is_dead_site(search->hints, graph, f, each.call.site))
            continue;
        if (rea__registers_destructor(graph, &each.call)) continue;
        if (!search->builder)
            search->builder = rea__builder_new(search->job, graph->program->discovery->facts);
        if (!constants)
            constants = rea__propagate_constants(search->job, search->builder, graph->program, f);
        for (size_t i = first; i < end; i++) {
            rea__registrar registrar = search->registrars.items[i];
            if (registrar.function != each.call.to ||
                rea__register_argument(search, constants, &each.call, registrar))
                continue;
            rea__unknown_handler unknown = {f, graph->functions.items[f].module, each.call.site};
            search->found.unknown[registrar.kind] = unknown;
        }
    }
    if (constants) rea__constants_free(constants);
}

static void rea__follow_registrars(rea__entry_search *search) {
    const rea_graph *graph = search->graph;
    rea__arena *arena = &search->job->scratch;
    bool *is_registrar = REA__NEW(arena, bool, graph->functions.count);
    for (size_t first = 0, end; first < (end = search->registrars.count); first = end) {
        const rea__caller_ids *callers =
            &rea__require(search->job, graph, REA__PART_CALLER_IDS)->caller_ids;
        rea__addresses ids = {NULL, 0, 0};
        for (size_t i = first; i < end; i++) {
            is_registrar[search->registrars.items[i].function] = true;
            REA__EACH (c, *callers, search->registrars.items[i].function)
                REA__PUSH(arena, ids, callers->items[c]);
        }
        ids.count = rea__sort_unique(arena, ids.items, ids.count);
        for (const uint64_t *f = ids.items; f < REA__END(ids); f++)
            if (*f < graph->summary_count && !rea__is_in_library(search->hints, graph, (rea_id)*f))
                rea__search_registering(search, (rea_id)*f, is_registrar, first, end);
        for (size_t i = first; i < end; i++)
            is_registrar[search->registrars.items[i].function] = false;
    }
}

/* A call through a pointer to a registrar may register anything. */
static void rea__note_pointers_to(rea__entry_search *search, rea__registrar registrar) {
    const rea_graph *graph = search->graph;
    const rea__references *references =
        &rea__require(search->job, graph, REA__PART_REFERENCES)->references;
    REA__EACH (i, *references, registrar.function) {
        const rea_reference *one = &references->items[i];
        const rea__image *image = rea__image_of(graph, one->module);
        rea__unknown_handler unknown = {registrar.function, one->module, 0};
        if (one->from == REA_NONE
                ? !rea__is_runtime_library(image->soname) && !rea__is_in_got(image, one->address)
                : !rea__is_in_library(search->hints, graph, one->from))
            search->found.unknown[registrar.kind] = unknown;
    }
}

/* Which argument it is, is known only of the C library's functions. */
static void rea__list_registrar(rea__entry_search *search, rea_id f) {
    const char *name = search->graph->functions.items[f].name;
    uint8_t kind = rea__hint_of(search->hints, f)->registers;
    if (!kind) return;
    search->found.registers[f] = (uint8_t)(1u << kind);
    rea__registrar one = {f, kind, 1, strstr(name, "sigaction") != NULL};
    if (rea__library_kind_of(name) == REA__LIBRARY_KEEPS_CODE)
        one.argument = (uint8_t)rea__callback_argument(name);
    else if (rea__kinds_hooked_by(name) != 1u << REA__LIBRARY_SIGNALS)
        return;
    rea__add_registrar(search, one);
    if (kind == REA_ENTRY_SIGNAL || kind == REA_ENTRY_EXIT) rea__note_pointers_to(search, one);
}

rea__entry_points rea__find_entries(rea__job *job, const rea_graph *graph,
                                    const rea__hints *hints) {
    rea__entry_search search;
    REA__ZERO(search);
    search.job = job;
    search.graph = graph;
    search.hints = hints;
    uint8_t *entries = search.found.kinds = REA__NEW(&job->keep, uint8_t, graph->functions.count);
    search.found.registers = REA__NEW(&job->scratch, uint8_t, graph->functions.count);
    for (size_t kind = 0; kind < REA__COUNT(search.found.unknown); kind++)
        search.found.unknown[kind].from = REA_NONE;
    for (rea_id f = 0; f < graph->functions.count; f++) {
        rea__list_registrar(&search, f);
        if (f < graph->summary_count && !rea__is_in_library(hints, graph, f))
            rea__find_entries_in(graph, hints, rea__summary_of(graph, f), entries);
    }
    rea__follow_registrars(&search);
    for (const rea__handler *one = hints->handlers.items; one < REA__END(hints->handlers); one++)
        entries[one->function] = (uint8_t)one->kind;
    return search.found;
}
