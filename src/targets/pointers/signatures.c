/* Which functions can be called as which types: by their parameters, or by their classes. */
#include "targets/pointers/pointers.h"

/* C code casts between a pointer to a record and one to its first member, or to void. */
static bool rea__are_related(const rea__types *types, rea_id a, rea_id b) {
    const rea__type *all = types->types.items;
    if (all[a].hash == all[b].hash) return true;
    rea_id left = rea__pointee(types, a), right = rea__pointee(types, b);
    if (all[a].kind != all[b].kind) return false;
    if (all[a].kind != REA__TYPE_POINTER)
        return all[a].kind == REA__TYPE_INTEGER && all[a].size == all[b].size;
    return !left || !right ||
           rea__points_at(types, rea__plain_term(REA__TERM_POINTER, left), right) ||
           rea__points_at(types, rea__plain_term(REA__TERM_POINTER, right), left);
}

/* A pointer does not fit in a shorter number. In shape, a number is no pointer at all. */
static bool rea__fits_argument(const rea__types *types, rea_id taken_id, rea_id given_id,
                               rea__fit fit) {
    const rea__type *taken = &types->types.items[taken_id], *given = &types->types.items[given_id];
    if (fit <= REA__FITS_CLOSELY) return rea__are_related(types, taken_id, given_id);
    if (fit == REA__FITS_IN_USE && taken->kind == REA__TYPE_POINTER &&
        given->kind == REA__TYPE_POINTER &&
        types->types.items[taken->target].kind == REA__TYPE_RECORD &&
        types->types.items[given->target].kind == REA__TYPE_RECORD)
        return rea__are_related(types, taken_id, given_id) ||
               rea__start_alike(types, taken->target, given->target);
    if (fit == REA__FITS_IN_SHAPE)
        return taken->kind == given->kind ||
               (taken->size == given->size && taken->kind != REA__TYPE_FLOAT &&
                given->kind != REA__TYPE_FLOAT && !taken->target && !given->target);
    return taken->kind != REA__TYPE_POINTER || given->kind != REA__TYPE_INTEGER ||
           given->size >= taken->size;
}

bool rea__fits_signature(const rea__types *types, rea_id own_id, rea_id called_id, rea__fit fit) {
    const rea__type *all = types->types.items, *own = &all[own_id], *called = &all[called_id];
    bool is_loose = fit >= REA__FITS_IN_USE;
    if (own_id == called_id || !called_id) return true;
    if (!own_id) return fit != REA__FITS_EXACTLY;
    if (fit == REA__FITS_EXACTLY && (called->count || !called->is_incomplete)) return false;
    if (rea__is_generic(types, called_id) && (is_loose || called->is_incomplete)) return true;
    bool ignores_last = fit == REA__FITS_CLOSELY && own->count && own->count + 1 == called->count;
    if (!is_loose && !ignores_last && own->count != called->count && !own->is_incomplete &&
        !called->is_incomplete)
        return false;
    if (!is_loose && (called->target || fit == REA__FITS_CLOSELY) &&
        !rea__fits_argument(types, own->target, called->target, fit))
        return false;
    uint32_t counts[2] = {0, 0}; /* of the arguments that are no floats */
    for (uint32_t i = 0; i < REA__MAX(own->count, called->count); i++) {
        rea_id taken = i < own->count ? types->members.items[own->first + i].type : REA_NONE;
        rea_id given = i < called->count ? types->members.items[called->first + i].type : REA_NONE;
        counts[0] += taken != REA_NONE && all[taken].kind != REA__TYPE_FLOAT;
        counts[1] += given != REA_NONE && all[given].kind != REA__TYPE_FLOAT;
        if (taken == REA_NONE || given == REA_NONE || (!i && called->is_method)) continue;
        if (!rea__fits_argument(types, taken, given, fit)) return false;
        /* A record may take any number of registers. */
        if (is_loose &&
            (all[taken].kind >= REA__TYPE_RECORD || all[given].kind >= REA__TYPE_RECORD))
            return true;
    }
    return called->is_incomplete || counts[0] <= counts[1];
}

#define REA__MOST_BASES 64

/* A class and all its bases. Returns how many, or 0 if not all are known. `virtuals` gets a bit for
 * each that is a virtual base. */
static size_t rea__list_bases(const rea__types *types, rea_id type, rea_id *bases,
                              uint64_t *virtuals) {
    size_t count = 1;
    *bases = type;
    *virtuals = 0;
    for (size_t next = 0; next < count; next++) {
        const rea__type *own = &types->types.items[bases[next]];
        if (own->is_incomplete && !own->is_standard) return 0;
        REA__EACH_MEMBER(member, types, own) {
            if (member->kind != REA__MEMBER_BASE && member->kind != REA__MEMBER_VIRTUAL_BASE)
                continue;
            if (count == REA__MOST_BASES) return 0;
            *virtuals |= (uint64_t)(member->kind == REA__MEMBER_VIRTUAL_BASE) << count;
            bases[count++] = member->type;
        }
    }
    return count;
}

/* The linker or the compiler folds equal functions, and only one of them keeps its description. The
 * forms of a constructor or a destructor differ in one digit. */
static bool rea__is_folded(const rea_graph *graph, rea_id f) {
    const rea_function *function = &graph->functions.items[f];
    const rea__image *image = rea__image_of(graph, function->module);
    const rea__symbol *symbols = image->symbols.items;
    size_t i = rea__rank(symbols, image->symbols.count, sizeof *symbols, function->address);
    while (i-- && symbols[i].address == function->address) {
        size_t same = 0;
        while (symbols[i].name[same] && symbols[i].name[same] == function->name[same]) same++;
        const char *rest = symbols[i].name + same, *own = function->name + same;
        bool is_variant = same && (rest[-1] == 'C' || rest[-1] == 'D') && *function->name == '_' &&
                          *rest && *own && !strncmp(rest + 1, own + 1, strlen(own + 1));
        if (!is_variant && (*rest || *own) && *rest != '.') return true;
    }
    return false;
}

void rea__list_signatures(rea__job *job, rea__pointer_context *context) {
    const rea_graph *graph = context->graph;
    context->is_folded = REA__NEW(&job->scratch, bool, graph->functions.count);
    context->signatures = REA__NEW(&job->scratch, rea_id, graph->functions.count);
    for (rea_id f = 0; f < graph->summary_count; f++) {
        const rea__summary *cfg_summary = rea__summary_of(graph, f);
        if (!cfg_summary || !rea__has_types(context, cfg_summary->module)) continue;
        const rea__definition_type *own =
            rea__definition_at(&context->types, cfg_summary->module, cfg_summary->address);
        context->is_folded[f] = rea__is_folded(graph, f);
        if (own && !context->is_folded[f] && rea__is_signature(&context->types, own->type))
            context->signatures[f] = own->type;
    }
}

bool rea__may_override(const rea__pointer_context *context, rea_id function, rea_id type) {
    const rea__types *types = &context->types;
    const rea__summary *cfg_summary = rea__summary_of(context->graph, function);
    const rea__definition_type *own =
        cfg_summary ? rea__definition_at(types, cfg_summary->module, cfg_summary->address) : NULL;
    /* A thunk that has no description of its own adjusts `this` and jumps. */
    if (cfg_summary && (!own || !types->types.items[own->type].is_method) &&
        cfg_summary->site_count == 1 && cfg_summary->sites->is_tail &&
        !strncmp(context->graph->functions.items[function].name, "_ZT", 3) &&
        !context->is_folded[function]) {
        function = rea__target_function(cfg_summary->sites->target);
        cfg_summary = rea__summary_of(context->graph, function);
        own = cfg_summary ? rea__definition_at(types, cfg_summary->module, cfg_summary->address)
                          : NULL;
    }
    if (!own || !types->types.items[own->type].is_method) return true;
    rea_id class_id =
        rea__pointee(types, types->members.items[types->types.items[own->type].first].type);
    rea_id above[REA__MOST_BASES], called[REA__MOST_BASES];
    uint64_t own_virtuals, called_virtuals;
    size_t own_count = rea__list_bases(types, class_id, above, &own_virtuals);
    size_t called_count = rea__list_bases(types, type, called, &called_virtuals);
    /* GCC may describe a class with neither its bases nor its data. */
    rea__leaf first[REA__MOST_LEAVES];
    rea__leaves_at(types, rea__plain_term(REA__TERM_POINTER, class_id), first);
    if (!class_id || !own_count || !called_count ||
        (own_count == 1 && !first->object && !types->types.items[class_id].is_incomplete))
        return true;
    const rea__type *all = types->types.items;
    for (size_t i = 0; i < own_count; i++) {
        /* Nothing says what a class of the C++ library derives from, but it is another of those. */
        if (all[above[i]].is_incomplete && all[type].is_standard) return true;
        for (size_t j = 0; j < called_count; j++) {
            if (all[called[j]].is_incomplete && !i && all[class_id].is_standard) return true;
            if (all[above[i]].hash == all[called[j]].hash &&
                (!i || !j || (own_virtuals >> i & called_virtuals >> j & 1)))
                return true;
        }
    }
    return context->is_folded[function];
}

const rea__type_member *rea__method_of(const rea__types *types, rea__term method, rea_id *owner) {
    rea_id next = rea__term_id(method);
    for (unsigned depth = 0; next && depth < REA__MOST_BASES && !rea__term_stride(method);
         depth++) {
        const rea__type *type = &types->types.items[ *owner = next];
        next = REA__NO_TYPE;
        REA__EACH_MEMBER(member, types, type) {
            if (member->kind == REA__MEMBER_METHOD &&
                member->offset == (uint64_t)rea__term_offset(method))
                return member;
            if (member->kind == REA__MEMBER_BASE && !member->offset &&
                types->types.items[member->type].size > 1)
                next = member->type;
        }
    }
    return NULL;
}
