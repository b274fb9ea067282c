/* Finding functions by address and by name. Plain names and aliases are hashed; a demangled name is
 * found by demangling only the names that hold its last word. */
#include "graph/narrow/narrow.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- By address ---- */

typedef struct rea__code_piece {
    uint64_t start, end;
    uint64_t reach; /* the largest `end` so far in this module, as functions may overlap */
    rea_id function, group;
} rea__code_piece;

/* Where the addresses that results show count from: a section of an object, or 0 in any other
 * module. */
typedef struct rea__address_space {
    uint64_t excess; /* by how much its last address falls short of UINT64_MAX */
    uint64_t origin;
    rea_id module;
} rea__address_space;

/* Grouped by module, with the functions that have none last, and sorted by start. */
typedef struct rea__place_index {
    rea__code_piece *items;
    const uint32_t *first;
    REA__ARRAY(rea__address_space) spaces; /* the largest first */
} rea__place_index;

static void rea__list_spaces(rea__job *job, const rea_graph *graph, rea__place_index *index) {
    for (rea_id m = 0; m <= graph->modules.count; m++) {
        const rea__image *image = rea__image_of(graph, m);
        rea__address_space whole = {0, 0, m};
        if (!image || !image->is_object) REA__PUSH(&job->keep, index->spaces, whole);
        for (size_t i = 0; image && image->is_object && i < image->segments.count; i++) {
            const rea__segment *section = &image->segments.items[i];
            rea__address_space space = {~(section->end - section->start - 1), section->start, m};
            if (section->is_code) REA__PUSH(&job->keep, index->spaces, space);
        }
    }
    rea__sort(&job->scratch, index->spaces.items, index->spaces.count, sizeof(rea__address_space));
}

void rea__build_places(rea__job *job, const rea_graph *graph) {
    REA__ARRAY(rea__code_piece) places;
    REA__ZERO(places);
    rea_id groups = (rea_id)graph->modules.count + 1;
    for (rea_id f = 0; f < graph->functions.count; f++) {
        const rea_function *function = &graph->functions.items[f];
        const rea__summary *summary = rea__summary_of(graph, f);
        uint64_t size = REA__MAX(function->size, (uint64_t)1);
        rea__code_piece place = {function->address, rea__add_saturating(function->address, size), 0,
                                 f, REA__MIN(function->module, groups - 1)};
        if (!function->is_import && !(summary && summary->range_count))
            REA__PUSH(&job->scratch, places, place);
        for (uint32_t i = 0; summary && i < summary->range_count; i++) {
            place.start = summary->ranges[i].start;
            place.end = summary->ranges[i].end;
            REA__PUSH(&job->scratch, places, place);
        }
    }
    rea__sort(&job->scratch, places.items, places.count, sizeof *places.items);
    rea__place_index *index = REA__NEW(&job->keep, rea__place_index, 1);
    index->items = REA__GROUP_BY(&job->keep, rea__code_piece, group, places.items, places.count,
                                 groups, &index->first);
    for (size_t i = 0; i < places.count; i++) {
        rea__code_piece *place = &index->items[i];
        uint64_t before = i && place[-1].group == place->group ? place[-1].reach : 0;
        place->reach = REA__MAX(before, place->end);
    }
    rea__list_spaces(job, graph, index);
    graph->parts->places = index;
}

rea_id rea__function_holding(const rea_graph *graph, rea_id module, uint64_t address) {
    enum { MOST_OVERLAPS = 4096 };
    const rea__place_index *index = graph->parts->places;
    rea_id group = REA__MIN(module, (rea_id)graph->modules.count), best = REA_NONE;
    const rea__code_piece *places = index->items + index->first[group];
    size_t count = index->first[group + 1] - index->first[group];
    size_t rank = rea__rank(places, count, sizeof *places, address);
    const rea_function *functions = graph->functions.items;
    for (size_t i = rank; i-- && places[i].reach > address;) {
        rea_id f = places[i].function;
        if (best != REA_NONE && rank - i > MOST_OVERLAPS) break;
        if (places[i].end <= address) continue;
        if (best == REA_NONE || address - functions[f].address < address - functions[best].address)
            best = f;
    }
    return best;
}

/* The function or the import that a stub, such as a PLT's, leads to; or REA_NONE. */
static rea_id rea__behind_stub(const rea_graph *graph, rea_id module, uint64_t address) {
    const rea__image *image = rea__image_of(graph, module);
    return image && image->bits ? rea__function_entered_at(graph->program, module, address)
                                : REA_NONE;
}

/* ---- By name ---- */

/* Reads hex digits to the end of `text`. */
static bool rea__parse_hex(const char *text, uint64_t *value) {
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    *value = strtoull(text, NULL, 16);
    return digits && digits <= 16 && !text[digits];
}

static bool rea__parse_address(const char *text, uint64_t *address) {
    return text[0] == '0' && (text[1] | 0x20) == 'x' && rea__parse_hex(text + 2, address);
}

void rea__index_name(rea__job *job, rea__name_index *index, rea__named_list *list, const char *name,
                     rea_id function, bool is_second_choice) {
    rea__named named = {rea__names_add(&job->keep, &index->names, name, strlen(name)), function,
                        is_second_choice};
    REA__PUSH(&job->scratch, *list, named);
}

void rea__build_names(rea__job *job, const rea_graph *graph) {
    rea__name_index *index = REA__NEW(&job->keep, rea__name_index, 1);
    rea__named_list list;
    REA__ZERO(list);
    size_t expected = graph->functions.count - graph->summary_count;
    for (rea_id m = 0; rea__image_of(graph, m); m++)
        expected += rea__image_of(graph, m)->symbols.count;
    rea__map_reserve(&job->keep, &index->names.ids, expected + 1);
    for (rea_id f = 0; f < graph->functions.count; f++) {
        const rea_function *function = &graph->functions.items[f];
        if (f + 8 < graph->functions.count) rea__prefetch_text(function[8].name);
        if (rea__has_made_up_name(graph, function)) continue;
        size_t before = list.count;
        if (f < graph->summary_count) {
            const rea__image *image = rea__image_of(graph, function->module);
            const rea__symbol *symbols = image->symbols.items;
            size_t i = rea__rank(symbols, image->symbols.count, sizeof *symbols, function->address);
            while (i-- && symbols[i].address == function->address) {
                rea__prefetch_name(symbols, image->symbols.count, i);
                rea__index_name(job, index, &list, symbols[i].name, f,
                                rea__is_second_choice(image, &symbols[i]));
            }
        }
        if (list.count == before || rea__is_renamed(graph, function))
            rea__index_name(job, index, &list, function->name, f, false);
    }
    index->items = REA__GROUP_BY(&job->keep, rea__named, name, list.items, list.count,
                                 index->names.count, &index->first);
    graph->parts->names = index;
}

/* One search. It keeps only the matches of the lowest cost. A place in a skipped module that may be
 * a match competes with them, under an id past the graph's functions. */
typedef struct rea__search {
    rea__job *job;
    const rea_graph *graph;
    bool *is_allowed; /* by module, and last for none; or NULL for any */
    rea__found found;
    unsigned cost;
    rea__name_buffer buffer;
    rea__code_addresses skipped;
} rea__search;

/* "libz.a", "crc32.o" and "libz.a(crc32.o)" all name "/lib/libz.a(crc32.o)". */
static bool rea__names_module(const rea_graph *graph, rea_id module, const char *text,
                              size_t size) {
    const char *name = rea_graph_module_name(graph, module);
    for (const char *at = name; *at; at++) {
        if (*at != *text || (at != name && !strchr("/\\(", at[-1]))) continue;
        if (!strncmp(at, text, size) && strchr("()", at[size])) return true;
    }
    const rea__image *image = rea__image_of(graph, module);
    return image && image->path && !strncmp(image->path, text, size) && !image->path[size];
}

/* Keeps a search to the modules that a text names. Returns whether there are any. */
static bool rea__allow_modules(rea__search *search, const char *text, size_t size) {
    size_t count = search->graph->modules.count;
    if (!search->is_allowed) search->is_allowed = REA__NEW(&search->job->scratch, bool, count + 1);
    bool exists = false;
    for (rea_id m = 0; m < count; m++)
        exists |= search->is_allowed[m] = rea__names_module(search->graph, m, text, size);
    return exists;
}

static void rea__offer_match(rea__search *search, rea_id id, rea_id module, unsigned cost) {
    if (search->is_allowed && !search->is_allowed[REA__MIN(module, search->graph->modules.count)])
        return;
    const rea__image *image = rea__image_of(search->graph, module);
    /* The files that the user named come before the libraries that they brought in. */
    cost += image && image->linkage.is_needed;
    rea__ids *ids = &search->found.functions;
    if (ids->count && cost > search->cost) return;
    if (cost < search->cost) ids->count = 0;
    search->cost = cost;
    if (!ids->count || ids->items[ids->count - 1] != id) REA__PUSH(&search->job->scratch, *ids, id);
}

static void rea__offer_function(rea__search *search, rea_id id, unsigned looseness) {
    const rea_function *function = &search->graph->functions.items[id];
    if (!rea__is_stand_in(search->graph, id))
        rea__offer_match(search, id, function->module,
                         looseness * 8 + function->is_import * 4u + function->is_replaced * 2u);
}

static void rea__offer_skipped(rea__search *search, rea__code_address place, unsigned looseness) {
    if (!rea__is_skipped(search->graph->program, place.module)) return;
    rea__offer_match(search, (rea_id)(search->graph->functions.count + search->skipped.count),
                     place.module, looseness * 8);
    REA__PUSH(&search->job->scratch, search->skipped, place);
}

/* The graph's names, and then those that a skipped module may have; NULL after the last. */
static const rea__name_index *rea__next_index(rea__search *search, const rea__name_index *last) {
    const rea__narrowing *narrowing = rea__narrowing_of(search->graph);
    if (!last) return rea__require(search->job, search->graph, REA__PART_NAMES)->names;
    return narrowing && last != &narrowing->symbols ? &narrowing->symbols : NULL;
}

static void rea__offer_named(rea__search *search, const rea__name_index *index, uint32_t entry,
                             unsigned looseness) {
    rea_id id = index->items[entry].function;
    if (index == search->graph->parts->names)
        rea__offer_function(search, id, looseness);
    else
        rea__offer_skipped(search, rea__narrowing_of(search->graph)->places.items[id], looseness);
}

static void rea__search_skipped_address(rea__search *search, rea__code_address place) {
    const rea__image *image = rea__narrowing_of(search->graph)->loaded.items[place.module];
    const rea__unwind_range *range = REA__RANGE_AT(rea__unwind_range, image->unwind, place.address);
    if (rea__code_at(image, place.address) || rea__import_at(image, place.address) != REA_NONE)
        rea__offer_skipped(search, place,
                           range && range->start != place.address &&
                               !rea__symbol_starting_at(image, place.address));
}

static void rea__search_address(rea__search *search, uint64_t address, bool is_start) {
    const rea_graph *graph = search->graph;
    const rea__place_index *index = rea__require(search->job, graph, REA__PART_PLACES)->places;
    bool is_stub = false;
    for (size_t i = 0; i < index->spaces.count && address <= ~index->spaces.items[i].excess; i++) {
        const rea__address_space *space = &index->spaces.items[i];
        uint64_t inside = space->origin + address;
        if (search->is_allowed && !search->is_allowed[space->module]) continue;
        if (rea__is_skipped(graph->program, space->module)) {
            rea__code_address place = {inside, space->module};
            rea__search_skipped_address(search, place);
            continue;
        }
        rea_id f = rea__function_holding(graph, space->module, inside);
        if (f == REA_NONE && !is_start) {
            f = rea__behind_stub(graph, space->module, inside);
            is_stub |= f != REA_NONE;
        }
        if (f == REA_NONE) continue;
        bool starts = graph->functions.items[f].address == inside;
        bool is_loose =
            is_start ? !rea__has_made_up_name(graph, &graph->functions.items[f]) : !starts;
        if (starts || !is_start) rea__offer_function(search, f, is_loose);
    }
    search->found.is_address = !is_start && search->found.functions.count && !is_stub;
    search->found.address = address;
}

/* How loosely `text` names a demangled name, from 0, or REA_NONE. */
static unsigned rea__demangled_looseness(const char *name, const char *text) {
    size_t size = strlen(text), parameters = rea__parameters_start(name);
    if (!strcmp(name, text)) return 0;
    int depth = 0;
    for (size_t at = 0; at < parameters; at++) {
        bool follows_scope = at && name[at - 1] == ':';
        if (depth <= 0 && (!at || follows_scope || strchr(" *&", name[at - 1])) &&
            !strncmp(name + at, text, size)) {
            const char *rest = name + at + size;
            /* Rust writes a generic function as f::<T>. */
            if (!strncmp(rest, "::<", 3)) rest += 2;
            bool is_rust_hash = !strncmp(rest, "::h", 3) && strlen(rest) == 19;
            bool is_decorated =
                (*rest == '<' || *rest == '[') && strchr(">]", name[parameters - 1]);
            for (const char *c = rest, *end = name + parameters; is_decorated && c < end; c++) {
                depth += (*c == '<' || *c == '[') - (*c == '>' || *c == ']');
                is_decorated = depth > 0 || strchr(">]", *c);
            }
            if (at + size >= parameters || is_rust_hash || is_decorated)
                return 1 + 2u * follows_scope + (strstr(rest, "[clone") != NULL);
            if (*rest == '<' || *rest == '[') depth = 0;
        }
        depth += (name[at] == '<' || name[at] == '(') - (name[at] == '>' || name[at] == ')');
    }
    return REA_NONE;
}

/* The word before any arguments, which a mangled name mostly spells out. */
static const char *rea__last_word(rea__job *job, const char *text) {
    size_t end = *text ? strcspn(text + 1, "(<") + 1 : 0, start = end;
    while (start && rea__is_word_character(text[start - 1])) start--;
    return rea__copy_text(&job->scratch, text + start, end - start);
}

/* Tries the names that hold `word` if they must, and otherwise the rest. */
static void rea__search_demangled_in(rea__search *search, const rea__name_index *index,
                                     const char *text, const char *word, bool must_hold) {
    for (uint32_t n = 0; n < index->names.count; n++) {
        const char *name = index->names.items[n].bytes;
        if (n + 8 < index->names.count) rea__prefetch_text(index->names.items[n + 8].bytes);
        if ((strstr(name, word) != NULL) != must_hold) continue;
        name = rea__demangle(search->job, &search->buffer, name);
        unsigned looseness = name ? rea__demangled_looseness(name, text) : REA_NONE;
        if (looseness == REA_NONE) continue;
        REA__EACH (i, *index, n) rea__offer_named(search, index, i, looseness);
    }
}

static void rea__search_demangled(rea__search *search, const char *text) {
    if (!search->job->options.demangler.demangle) return;
    const char *word = rea__last_word(search->job, text);
    /* Operators and the like are not spelled out when mangled, so then every name is tried. */
    for (unsigned pass = 0; pass < 2 && !search->found.functions.count; pass++)
        for (const rea__name_index *index = NULL; (index = rea__next_index(search, index));)
            rea__search_demangled_in(search, index, text, word, pass == 0);
}

static void rea__search_exactly(rea__search *search, const char *text) {
    uint64_t address;
    if (rea__parse_address(text, &address)) rea__search_address(search, address, false);
    if (search->found.functions.count) return;
    for (const rea__name_index *index = NULL; (index = rea__next_index(search, index));) {
        uint32_t name = rea__names_find(&index->names, text, strlen(text));
        if (name == REA_NONE) continue;
        REA__EACH (i, *index, name)
            rea__offer_named(search, index, i, index->items[i].is_second_choice);
    }
    if (!search->found.functions.count && !strncmp(text, "sub_", 4) &&
        rea__parse_hex(text + 4, &address))
        rea__search_address(search, address, true);
}

/* binutils and debuggers write "qsort@plt" and "memcpy@@GLIBC_2.14", and people "copy()". */
static void rea__search_decorated(rea__search *search, const char *text) {
    size_t size = strcspn(text, "@(");
    if (!size || !text[size] || (text[size] == '(' && text[strlen(text) - 1] != ')')) return;
    const char *version = text[size] == '@' ? text + size + strspn(text + size, "@") : NULL;
    while (size > 1 && text[size - 1] == ' ') size--;
    const char *name = rea__copy_text(&search->job->scratch, text, size);
    if (version) rea__need_symbols(search->job, search->graph, name, 0);
    for (rea_id m = 0; version && rea__image_of(search->graph, m); m++) {
        const rea__image *image = rea__image_of(search->graph, m);
        for (const rea__symbol *s = image->symbols.items; s < REA__END(image->symbols); s++) {
            if (!s->version || strcmp(s->version, version) != 0 || strcmp(s->name, name) != 0)
                continue;
            rea_id f = rea__function_entered_at(search->graph->program, m, s->address);
            if (f != REA_NONE) rea__offer_function(search, f, 0);
        }
    }
    if (!search->found.functions.count) rea__search_exactly(search, name);
    if (!search->found.functions.count && !strcmp(text + size, "()"))
        rea__search_demangled(search, name);
}

/* ---- By source ---- */

typedef struct rea__copy_search {
    rea__job *job;
    const char *text, *word; /* the second must occur in a name that is worth demangling */
    rea__name_buffer buffer;
} rea__copy_search;

static bool rea__is_named_copy(void *context, const char *name) {
    rea__copy_search *search = (rea__copy_search *)context;
    if (!search->text || !strcmp(name, search->text)) return true;
    const char *demangled =
        strstr(name, search->word) ? rea__demangle(search->job, &search->buffer, name) : NULL;
    /* A template with no symbol has only a plain name, such as "min<int>". */
    return rea__demangled_looseness(demangled ? demangled : name, search->text) != REA_NONE;
}

void rea__find_copies(rea__job *job, const rea_graph *graph, const char *text,
                      const bool *is_allowed, rea__source_ranges *code) {
    rea__copy_search search = {job,
                               text,
                               text && !strstr(text, "operator") ? rea__last_word(job, text) : "",
                               {NULL, 0, 0}};
    for (rea_id m = 0; rea__image_of(graph, m); m++)
        if (!is_allowed || is_allowed[m])
            rea__find_inlined(job, graph->program->debug, m, rea__is_named_copy, &search, code);
}

const rea__source_range *rea__found_code_at(const rea__found *found, rea_id module,
                                            uint64_t address) {
    const rea__source_range *code = found->code.items;
    /* Stretches nest, and modules share addresses, so an earlier one may hold it too. */
    enum { MOST_OVERLAPS = 256 };
    size_t rank = rea__rank(code, found->code.count, sizeof *code, address);
    for (size_t i = rank; i-- && rank - i <= MOST_OVERLAPS;)
        if (code[i].module == module && address < code[i].end) return &code[i];
    return NULL;
}

/* "file.c:123", perhaps with a column, or else the name of a function that has no symbol of its
 * own. */
static void rea__search_source(rea__search *search, const char *text) {
    const rea_graph *graph = search->graph;
    rea__source_ranges *code = &search->found.code;
    const char *colon = strchr(text, ':');
    while (colon && (!colon[1] || colon[strspn(colon, ":0123456789")]))
        colon = strchr(colon + 1, ':');
    if (!colon) rea__find_copies(search->job, graph, text, search->is_allowed, code);
    for (rea_id m = 0; colon && colon != text && rea__image_of(graph, m); m++)
        if (!search->is_allowed || search->is_allowed[m])
            rea__find_line(search->job, graph->program->debug, m,
                           rea__copy_text(&search->job->scratch, text, (size_t)(colon - text)),
                           (uint32_t)REA__MIN(strtoull(colon + 1, NULL, 10), UINT32_MAX), code);
    if (!code->count) return;
    rea__require(search->job, graph, REA__PART_PLACES);
    rea__sort(&search->job->scratch, code->items, code->count, sizeof *code->items);
    bool is_part = colon != NULL;
    for (size_t i = 0; i < code->count; i++) {
        rea_id f = rea__function_holding(graph, code->items[i].module, code->items[i].start);
        rea__code_address place = {code->items[i].start, code->items[i].module};
        if (f != REA_NONE) rea__offer_function(search, f, 0);
        rea__offer_skipped(search, place, 0);
        is_part |= code->items[i].inlined != NULL;
    }
    /* A clone, such as f.isra.0, is a whole function. */
    if (!is_part || !search->found.functions.count) code->count = 0;
}

static void rea__search_loosely(rea__search *search, const char *text) {
    uint64_t address;
    rea__search_demangled(search, text);
    if (!search->found.functions.count) rea__search_decorated(search, text);
    /* A word such as "add" is more likely a name than an address. */
    if (!search->found.functions.count && strpbrk(text, "0123456789") &&
        rea__parse_hex(text, &address))
        rea__search_address(search, address, false);
    if (!search->found.functions.count && !rea__parse_address(text, &address))
        rea__search_source(search, text);
}

static rea__search rea__search_text(rea__job *job, const rea_graph *graph, const char *text) {
    rea__search search;
    REA__ZERO(search);
    search.job = job;
    search.graph = graph;
    const rea__ids *ids = &search.found.functions;
    if (!text || !*text) return search;
    rea__search_exactly(&search, text);
    /* The module ends at the last colon that stands alone and leaves a module's name before it. */
    for (size_t at = strlen(text) - 1; !ids->count && at-- > 1;) {
        if (text[at] != ':' || text[at - 1] == ':' || text[at + 1] == ':') continue;
        if (!rea__allow_modules(&search, text, at)) continue;
        rea__search_exactly(&search, text + at + 1);
        if (!ids->count) rea__search_loosely(&search, text + at + 1);
    }
    search.is_allowed = NULL;
    if (!ids->count) rea__search_loosely(&search, text);

    uint64_t *sorted = REA__NEW_RAW(&job->scratch, uint64_t, ids->count);
    for (size_t i = 0; i < ids->count; i++) sorted[i] = ids->items[i];
    search.found.functions.count = rea__sort_unique(&job->scratch, sorted, ids->count);
    for (size_t i = 0; i < ids->count; i++) ids->items[i] = (rea_id)sorted[i];
    return search;
}

rea__found rea__find_functions(rea__job *job, const rea_graph *graph, const char *text) {
    rea__search search = rea__search_text(job, graph, text);
    const rea__ids *ids = &search.found.functions;
    size_t count = graph->functions.count;
    if (!ids->count || REA__END(*ids)[-1] < count) return search.found;
    rea__needs needs = rea__start_needs(job, graph);
    for (const rea_id *id = ids->items; id < REA__END(*ids); id++)
        if (*id >= count) REA__PUSH(&job->scratch, needs.starts, search.skipped.items[*id - count]);
    rea__check_needs(&needs);
    return search.found;
}

bool rea__names_only(rea__job *job, const rea_graph *graph, const char *text, rea_id function) {
    rea__ids found = rea__search_text(job, graph, text).found.functions;
    return found.count == 1 && found.items[0] == function;
}

/* ---- When there is not exactly one ---- */

/* The edits between two short names, ignoring case; a swap of neighbours is one. */
static size_t rea__edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    uint8_t rows[3][64] = {{0}};
    if (a_size >= sizeof rows[0] || b_size >= sizeof rows[0] || a_size > b_size + 2 ||
        b_size > a_size + 2)
        return SIZE_MAX;
    for (size_t j = 0; j <= b_size; j++) rows[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= a_size; i++) {
        uint8_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = (uint8_t)i;
        for (size_t j = 1; j <= b_size; j++) {
            int best = REA__MIN(row[j - 1], above[j]) + 1;
            best = REA__MIN(best, above[j - 1] + ((a[i - 1] | 0x20) != (b[j - 1] | 0x20)));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = REA__MIN(best, two_above[j - 2] + 1);
            row[j] = (uint8_t)best;
        }
    }
    return rows[a_size % 3][b_size];
}

/* A few edits, or else a name that holds the text; SIZE_MAX for any other. */
static size_t rea__name_distance(const char *name, size_t size, const char *text) {
    size_t text_size = strlen(text), last = size;
    while (last && name[last - 1] != ':') last--;
    size_t edits = rea__edit_distance(name, size, text, text_size);
    if (last)
        edits = REA__MIN(edits, rea__edit_distance(name + last, size - last, text, text_size));
    if (edits <= (text_size > 4 ? 2u : 1u)) return edits;
    const char *inside = text_size > 2 ? strstr(name, text) : NULL;
    return inside && inside < name + size ? size : SIZE_MAX;
}

static REA__NORETURN void rea__fail_with_near_names(rea__job *job, const rea_graph *graph,
                                                    const char *text) {
    enum { SHOWN = 3 };
    uint64_t address;
    if (rea__parse_address(text, &address))
        rea__fail(job, REA_ERROR_ARGUMENT, "no function holds the address %s", text);
    const char *nearest[SHOWN] = {NULL, NULL, NULL}, *list = "";
    size_t distances[SHOWN] = {SIZE_MAX, SIZE_MAX, SIZE_MAX}, defined = 0;
    const rea__name_index *index = rea__require(job, graph, REA__PART_NAMES)->names;
    rea__name_buffer buffer;
    REA__ZERO(buffer);
    for (uint32_t n = 0; n < index->names.count; n++) {
        defined += !graph->functions.items[index->items[index->first[n]].function].is_import;
        const char *demangled = rea__demangle(job, &buffer, index->names.items[n].bytes);
        const char *name = demangled ? demangled : index->names.items[n].bytes;
        size_t size = rea__parameters_start(name), distance = rea__name_distance(name, size, text);
        if (distance >= distances[SHOWN - 1]) continue;
        name = rea__copy_text(&job->scratch, name, size);
        bool is_listed = false;
        for (size_t i = 0; i < SHOWN && nearest[i]; i++) is_listed |= !strcmp(nearest[i], name);
        for (size_t i = SHOWN; !is_listed && i-- && distances[i] > distance;) {
            if (i + 1 < SHOWN) {
                nearest[i + 1] = nearest[i];
                distances[i + 1] = distances[i];
            }
            nearest[i] = name;
            distances[i] = distance;
        }
    }
    for (size_t i = 0; i < SHOWN && nearest[i]; i++)
        list = rea__format(&job->scratch, "%s%s%.80s", list,
                           i ? ", " : "; the nearest names: ", nearest[i]);
    if (!*list && graph->program && defined * 2 < graph->summary_count)
        list = "; most functions here have no names, so give an address";
    bool lacks_source = false;
    for (rea_id m = 0; rea__image_of(graph, m); m++)
        lacks_source |=
            !rea__image_of(graph, m)->debug && !rea__image_of(graph, m)->linkage.is_needed;
    if (strchr(text, ':') && strchr("0123456789", text[strlen(text) - 1]) && strchr(text, '.'))
        rea__fail(job, REA_ERROR_ARGUMENT, "no code is at %.200s%s", text,
                  lacks_source ? "; lines need debug information" : "");
    rea__fail(job, REA_ERROR_ARGUMENT, "no function is named '%.120s'%s%s", text, list,
              lacks_source ? "; if it was inlined, only debug information can tell" : "");
}

static REA__NORETURN void rea__fail_with_candidates(rea__job *job, const rea_graph *graph,
                                                    const char *text, const rea__found *found) {
    enum { ROOM = 340 };
    const rea__ids *ids = &found->functions;
    rea__name_buffer buffer;
    REA__ZERO(buffer);
    const char *list = "";
    size_t shown = 0;
    for (; shown < ids->count; shown++) {
        const rea_function *function = &graph->functions.items[ids->items[shown]];
        const char *module = rea_graph_module_name(graph, function->module);
        const char *name = rea__demangle(job, &buffer, function->name);
        if (module && strrchr(module, '/')) module = strrchr(module, '/') + 1;
        if (graph->modules.count < 2) module = NULL;
        const char *longer =
            rea__format(&job->scratch, "%s%s%.100s%s%.120s at 0x%llx", list, shown ? ", " : "",
                        module ? module : "", module ? ":" : "", name ? name : function->name,
                        (unsigned long long)rea__shown_in(graph, function->id, function->address));
        if (strlen(longer) > ROOM) break;
        list = longer;
    }
    rea__fail(job, REA_ERROR_ARGUMENT, "'%.60s' %s %llu functions: %s%s", text,
              found->code.count ? "has code in" : "is ambiguous among",
              (unsigned long long)ids->count, list, shown < ids->count ? ", ..." : "");
}

rea__found rea__find_one_subject(rea__job *job, const rea_graph *graph, const char *text) {
    rea__found found = rea__find_functions(job, graph, text);
    if (!found.functions.count) rea__fail_with_near_names(job, graph, text ? text : "");
    if (found.functions.count > 1 && !found.code.count)
        rea__fail_with_candidates(job, graph, text, &found);
    return found;
}

rea__found rea__find_one_function(rea__job *job, const rea_graph *graph, const char *text) {
    rea__found found = rea__find_one_subject(job, graph, text);
    if (found.functions.count > 1) rea__fail_with_candidates(job, graph, text, &found);
    return found;
}

/* ---- The API ---- */

typedef struct rea__lookup {
    const rea_graph *graph;
    const char *text;
    rea_id *ids;
    size_t capacity, count;
    rea_id id; /* the module asked about, and then the function found */
    uint64_t address;
    bool is_one_subject;
} rea__lookup;

static void rea__find_all_task(rea__job *job, void *context) {
    rea__lookup *lookup = (rea__lookup *)context;
    rea__ids ids = (lookup->is_one_subject ? rea__find_one_subject
                                           : rea__find_functions)(job, lookup->graph, lookup->text)
                       .functions;
    for (size_t i = 0; i < ids.count && i < lookup->capacity; i++) lookup->ids[i] = ids.items[i];
    lookup->count = ids.count;
}

static bool rea__list_found(rea__lookup lookup, rea_id *ids, size_t *count, rea_error *error) {
    lookup.ids = ids;
    bool succeeded = rea__run(&lookup.graph->options, NULL, rea__find_all_task, &lookup, error);
    *count = lookup.count;
    return succeeded;
}

bool rea_graph_find_all(const rea_graph *graph, const char *text, rea_id *ids, size_t capacity,
                        size_t *count, rea_error *error) {
    rea__lookup lookup = {graph, text, NULL, capacity, 0, 0, 0, false};
    return rea__list_found(lookup, ids, count, error);
}

bool rea_graph_find_hosts(const rea_graph *graph, const char *text, rea_id *ids, size_t capacity,
                          size_t *count, rea_error *error) {
    rea__lookup lookup = {graph, text, NULL, capacity, 0, 0, 0, true};
    return rea__list_found(lookup, ids, count, error);
}

static const rea_function *rea__look_up(rea__lookup *lookup, rea__task *task, rea_error *error) {
    const rea_graph *graph = lookup->graph;
    if (!rea__run(&graph->options, NULL, task, lookup, error)) return NULL;
    return lookup->id == REA_NONE ? NULL : &graph->functions.items[lookup->id];
}

static void rea__find_task(rea__job *job, void *context) {
    rea__lookup *lookup = (rea__lookup *)context;
    lookup->id = rea__find_one_function(job, lookup->graph, lookup->text).functions.items[0];
}

const rea_function *rea_graph_find(const rea_graph *graph, const char *text, rea_error *error) {
    rea__lookup lookup = {graph, text, NULL, 0, 0, 0, 0, false};
    return rea__look_up(&lookup, rea__find_task, error);
}

static void rea__function_at_task(rea__job *job, void *context) {
    rea__lookup *lookup = (rea__lookup *)context;
    if (lookup->id != REA_NONE && lookup->id >= lookup->graph->modules.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "the graph has no module %u", lookup->id);
    rea__require(job, lookup->graph, REA__PART_PLACES);
    rea_id f = rea__function_holding(lookup->graph, lookup->id, lookup->address);
    lookup->id = f == REA_NONE ? rea__behind_stub(lookup->graph, lookup->id, lookup->address) : f;
}

const rea_function *rea_graph_function_at(const rea_graph *graph, rea_id module, uint64_t address,
                                          rea_error *error) {
    rea__lookup lookup = {graph, NULL, NULL, 0, 0, module, address, false};
    return rea__look_up(&lookup, rea__function_at_task, error);
}
