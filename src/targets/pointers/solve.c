/* The targets of a call: a search back through the graph of flows, from its terms to functions.
 *
 * Where a value comes from a place with no type, the search draws on pools of functions instead.
 *
 * - An unknown value may be what else had that signature, or has one close to it. If the rest of
 *   the way is seen, it may be any function that escaped and can be called so.
 * - An exposed cell may hold what was seen to be stored with no type, under any signature. If code
 *   of no type copies words at all, it may also hold what else had its own.
 * - A field of a record that is cast or copied may hold what like records have at that offset.
 * - Foreign code adds what it takes the address of or is given, and the exports. The set is then
 *   open.
 *
 * With no signature, and in a module without types, the call gets a wide set instead. */
#include "targets/pointers/pointers.h"

typedef struct rea__found_target {
    uint64_t order; /* the function, above 1 if it was not seen to flow there */
    uint64_t site;
    rea_id module;
} rea__found_target;

typedef REA__ARRAY(rea__found_target) rea__found_targets;

typedef enum rea__pool_kind {
    REA__ESCAPED_POOL, /* all that went to a place of another type, or may be read unseen */
    REA__LOOSE_POOL,   /* those of them that did not do so from a union */
    REA__BARE_POOL,    /* those that did so with no signature */
    REA__STORED_POOL,  /* and to a place of unknown type */
    REA__MOVED_POOL,   /* what went to such a place from a cell of any signature, but in no union */
    REA__GIVEN_POOL,   /* what foreign code is given */
    REA__GIVEN_BARE_POOL, /* with no signature */
    REA__FOREIGN_POOL,    /* what it has of its own */
    REA__POOL_COUNT
} rea__pool_kind;

typedef struct rea__target_pool {
    rea__found_targets targets;
    bool has_foreign, has_copies;
} rea__target_pool;

/* How the search came to a cell. It takes one step at most from a record to another. */
typedef enum rea__evidence {
    REA__SEEN_FLOW, /* every step was seen */
    REA__GUESSED_FLOW,
    REA__SEEN_CAST, /* the same two, after that step */
    REA__GUESSED_CAST,
    REA__EVIDENCE_COUNT
} rea__evidence;

typedef struct rea__target_search {
    rea__flow_graph *flows;
    rea__arena *arena;
    const rea_graph *graph;
    rea__target_pool pools[REA__POOL_COUNT];
    rea__addresses methods; /* the functions in vtables: the slot, above the index of a reference */
    rea__map selections;    /* of pools and vtables, into `selected`, by what selects them */
    REA__ARRAY(rea__target_pool) selected;
    rea__ids drawn;    /* by selection: the last search that took it */
    rea__names solved; /* the lists of terms that calls have had */
    REA__ARRAY(const rea__pointer_targets *) answers;
    rea__names lists; /* that those have */
    size_t budget;
    bool has_pools, has_methods;

    /* The search in hand. */
    uint32_t visit;
    rea__ids queues[REA__EVIDENCE_COUNT]; /* nodes to go on from */
    rea__evidence evidence;               /* of the node in hand */
    rea__found_targets found;
    uint32_t *places;       /* by function: its place in `found`, if it is there */
    rea__pool_kind filling; /* the pool that it is for, or REA__POOL_COUNT for a call */
    rea_id signature;       /* of the call, or REA__NO_TYPE */
    bool is_typed, is_wide, is_open, has_draws, has_methods_drawn;
} rea__target_search;

/* The search in hand keeps each function once: where it was first seen, or else first guessed. */
static void rea__keep_found(rea__target_search *search, rea__found_targets *list,
                            rea__found_target target) {
    uint32_t *place = &search->places[target.order >> 1];
    if (list == &search->found && *place < list->count &&
        list->items[*place].order >> 1 == target.order >> 1) {
        if (target.order < list->items[*place].order) list->items[*place] = target;
        return;
    }
    if (list == &search->found) *place = (uint32_t)list->count;
    REA__PUSH(search->arena, *list, target);
}

static void rea__add_found(rea__target_search *search, rea__found_targets *list, rea_id f,
                           bool is_seen, rea_id module, uint64_t site) {
    rea__found_target target = {(uint64_t)f << 1 | !is_seen, site, module};
    const rea__summary *resolver = search->graph->parts->outside.roles[f] & REA__IS_RESOLVER
                                       ? rea__summary_of(search->graph, f)
                                       : NULL;
    if (!(search->graph->parts->outside.roles[f] & REA__IS_ABSENT))
        rea__keep_found(search, list, target);
    /* The address of an IFUNC is one that its resolver, or a helper of that, takes. */
    for (uint32_t next = 0; resolver && next <= resolver->site_count; next++) {
        const rea__summary *chooser =
            next ? rea__summary_of(search->graph,
                                   rea__target_function(resolver->sites[next - 1].target))
                 : resolver;
        for (uint32_t i = 0; chooser && i < chooser->taking_count; i++) {
            rea_id choice = rea__function_of(search->graph->program, chooser->takings[i].target);
            target.order = (uint64_t)choice << 1 | !is_seen;
            if (choice != REA_NONE) rea__keep_found(search, list, target);
        }
    }
}

static rea__evidence rea__after_guess(const rea__target_search *search) {
    return search->evidence < REA__SEEN_CAST ? REA__GUESSED_FLOW : REA__GUESSED_CAST;
}

static void rea__queue_term(rea__target_search *search, rea__term term, rea__evidence evidence) {
    rea_id node = rea__map_get(&search->flows->node_of, term);
    if (node != REA_NONE) REA__PUSH(search->arena, search->queues[evidence], node);
}

/* The selection with a key, which is made empty if it `is_new`; or NULL if this search has had it.
 */
static rea__target_pool *rea__selection_for(rea__target_search *search, uint64_t key,
                                            bool *is_new) {
    uint32_t *place = rea__map_place(search->arena, &search->selections, key);
    *is_new = *place == REA_NONE;
    if (*is_new) {
        *place = (uint32_t)search->selected.count;
        REA__ZERO(*REA__APPEND(search->arena, search->selected));
        REA__PUSH(search->arena, search->drawn, 0);
    }
    if (search->drawn.items[*place] == search->visit) return NULL;
    search->drawn.items[*place] = search->visit;
    return &search->selected.items[*place];
}

static void rea__take_selection(rea__target_search *search, const rea__target_pool *selection) {
    for (size_t i = 0; i < selection->targets.count; i++)
        rea__keep_found(search, &search->found, selection->targets.items[i]);
    search->budget -= REA__MIN(search->budget, selection->targets.count);
}

static void rea__draw(rea__target_search *search, rea__pool_kind kind, rea_id signature,
                      rea__fit fit) {
    const rea__target_pool *pool = &search->pools[kind];
    bool is_new;
    rea__target_pool *selection = rea__selection_for(
        search, (uint64_t)signature << 8 | (unsigned)kind << 3 | (unsigned)fit, &is_new);
    for (size_t i = 0; is_new && i < pool->targets.count; i++) {
        rea__found_target target = pool->targets.items[i];
        target.order |= 1;
        if (search->flows->context->is_folded[target.order >> 1] ||
            rea__fits_signature(
                search->flows->types,
                rea__signature_of(search->flows->context, (rea_id)(target.order >> 1)), signature,
                fit))
            REA__PUSH(search->arena, selection->targets, target);
    }
    if (is_new) search->budget -= REA__MIN(search->budget, pool->targets.count);
    if (selection) rea__take_selection(search, selection);
    if (selection && selection->targets.count) search->has_draws = true;
}

/* What may be copied to a place unseen. `fit` is for the functions that escaped with no signature.
 */
static void rea__draw_escaped(rea__target_search *search, rea_id signature, rea__fit fit) {
    bool is_generic = rea__is_generic(search->flows->types, signature);
    rea__draw(search, REA__ESCAPED_POOL, signature,
              fit != REA__FITS_LOOSELY ? REA__FITS_EXACTLY
              : is_generic             ? fit
                                       : REA__FITS_CLOSELY);
    rea__draw(search, REA__BARE_POOL, signature, fit);
    rea__queue_term(search, rea__plain_term(REA__TERM_SIGNATURE, signature),
                    rea__after_guess(search));
    rea__queue_term(search, rea__exposed_term(signature), rea__after_guess(search));
}

/* If the runtime is all the foreign code there is, and the value is not seen to come from it, the
 * value is one that the program gave it. */
static void rea__draw_foreign(rea__target_search *search, rea_id signature, rea__fit fit,
                              bool is_seen) {
    bool is_open = is_seen || search->flows->meets_foreign;
    search->is_open |= is_open;
    if (is_open) rea__draw(search, REA__FOREIGN_POOL, signature, REA__FITS_CLOSELY);
    rea__draw(search, REA__GIVEN_POOL, signature, REA__FITS_CLOSELY);
    if (is_open) rea__draw(search, REA__GIVEN_BARE_POOL, signature, REA__FITS_LOOSELY);
    rea__draw_escaped(search, signature, fit);
}

/* A value that is not known goes to a place with a signature, or with none. */
static void rea__meet_unknown(rea__target_search *search, rea_id signature, bool is_foreign,
                              rea__fit fit) {
    if (!signature) signature = search->signature;
    if (search->evidence >= REA__SEEN_CAST) fit = REA__FITS_IN_SHAPE;
    if (search->filling != REA__POOL_COUNT) {
        search->pools[search->filling].has_foreign |= is_foreign;
        search->pools[search->filling].has_copies = true;
    } else if (!signature || !search->is_typed) {
        search->is_wide = true;
    } else if (is_foreign || search->flows->meets_foreign ||
               search->pools[REA__ESCAPED_POOL].has_foreign) {
        rea__draw_foreign(search, signature, fit, is_foreign);
    } else {
        rea__draw_escaped(search, signature, fit);
    }
}

static void rea__draw_stored(rea__target_search *search, rea_id signature) {
    rea__draw(search, REA__STORED_POOL, signature, REA__FITS_LOOSELY);
    rea__draw(search, REA__MOVED_POOL, signature, REA__FITS_LOOSELY);
}

static void rea__meet_exposed(rea__target_search *search, const rea__flow_node *node) {
    if (search->filling != REA__POOL_COUNT || !node->signature) return;
    rea__draw_stored(search, node->signature);
    if (search->flows->meets_foreign || node->marks & REA__IS_SHARED)
        rea__draw_foreign(search, node->signature, REA__FITS_IN_SHAPE, false);
    else if (search->pools[REA__STORED_POOL].has_copies)
        rea__draw_escaped(search, node->signature, REA__FITS_IN_SHAPE);
}

/* Whether a table that is not known as a vtable may still be a part of one. */
static bool rea__may_be_in_vtable(const rea__pointer_context *context,
                                  const rea_reference *reference, bool has_vtables) {
    const rea__image *image = rea__image_of(context->graph, reference->module);
    rea_id id = rea__global_at(context, reference->module, reference->address);
    const rea__global *global = id == REA_NONE ? NULL : &context->globals.items[id];
    if (global && (global->type || !strncmp(global->symbol->name, "_Z", 2)))
        return !strncmp(global->symbol->name, "_ZTV", 4) ||
               !strncmp(global->symbol->name, "_ZTC", 4);
    return has_vtables && !rea__is_in_got(image, reference->address) &&
           REA__RANGE_AT(rea__range, image->constants, reference->address) &&
           reference->address % image->pointer_size == 0;
}

static void rea__list_methods(rea__target_search *search) {
    const rea_graph *graph = search->graph;
    const rea__references *references = &graph->parts->references;
    bool *has_vtables = REA__NEW(search->arena, bool, graph->modules.count);
    search->has_methods = true;
    for (int are_known = true; are_known >= 0; are_known--) {
        for (uint32_t i = 0; i < references->first[graph->functions.count]; i++) {
            const rea_reference *reference = &references->items[i];
            if (reference->from != REA_NONE || rea__role_of_reference(graph, reference)) continue;
            const int32_t *slots = rea__slots_of(search->flows->work, reference->module);
            int32_t slot =
                rea__slot_at(rea__image_of(graph, reference->module), slots, reference->address);
            has_vtables[reference->module] |= slot >= 0;
            if (are_known ? slot >= 0
                          : slot == REA__NO_SLOT &&
                                rea__may_be_in_vtable(search->flows->context, reference,
                                                      has_vtables[reference->module]))
                REA__PUSH(search->arena, search->methods, (uint64_t)(uint32_t)slot << 32 | i);
        }
    }
    rea__sort(search->arena, search->methods.items, search->methods.count, sizeof(uint64_t));
}

/* What a vtable holds in a place that is not known counts for every slot. */
static void rea__meet_method(rea__target_search *search, rea__term method) {
    const rea__pointer_context *context = search->flows->context;
    const rea__type *type = &context->types.types.items[rea__term_id(method)];
    if (!search->has_methods) rea__list_methods(search);
    bool is_new, is_any = rea__term_stride(method);
    rea__target_pool *selection = rea__selection_for(search, method, &is_new);
    const uint64_t *methods = search->methods.items,
                   slots[2] = {(uint64_t)rea__term_offset(method), UINT32_MAX};
    for (size_t pass = 0; is_new && pass < 2u - is_any; pass++) {
        size_t i = is_any ? 0
                          : rea__rank_below(methods, search->methods.count, sizeof *methods,
                                            slots[pass] << 32);
        for (; i < search->methods.count && (is_any || methods[i] >> 32 == slots[pass]); i++) {
            const rea_reference *reference =
                &search->graph->parts->references.items[(uint32_t)methods[i]];
            bool is_runtime =
                rea__is_runtime_library(rea__image_of(search->graph, reference->module)->soname);
            if ((type->is_standard || !is_runtime) &&
                rea__may_override(context, reference->to, rea__term_id(method)))
                rea__add_found(search, &selection->targets, reference->to, false, reference->module,
                               reference->address);
        }
    }
    if (selection) rea__take_selection(search, selection);
    /* As in COM, an object that was cast to the class may have a table that C code made. */
    if (search->flows->type_marks[rea__term_id(method)] & REA__IS_CAST_TO && !type->is_standard)
        rea__queue_term(search, rea__table_slot_term(rea__term_offset(method)),
                        rea__after_guess(search));
    search->has_methods_drawn = true;
    search->is_open |= search->graph->parts->outside.has_unknown_code || type->is_standard;
    search->is_wide |= !search->methods.count;
}

/* A value that was read with no type may have had any signature. After a guess, it is left to keep
 * the one that it had, or every set would hold all that escaped. */
static void rea__draw_retyped(rea__target_search *search, rea_id signature) {
    if (search->filling != REA__POOL_COUNT || search->evidence == rea__after_guess(search)) return;
    rea__fit fit = search->evidence == REA__SEEN_FLOW ? REA__FITS_LOOSELY : REA__FITS_IN_USE;
    if (search->signature) rea__draw(search, REA__LOOSE_POOL, search->signature, fit);
    if (signature && (search->evidence == REA__SEEN_FLOW || !search->signature))
        rea__draw(search, REA__LOOSE_POOL, signature, fit);
}

/* `into` is where the term goes, or NULL for the call itself. */
static void rea__meet_term(rea__target_search *search, rea__term term, const rea__flow_node *into,
                           rea_id module, uint64_t site) {
    bool is_seen = search->evidence == REA__SEEN_FLOW;
    rea_id signature = into ? into->signature : REA__NO_TYPE;
    if (rea__term_kind_of(term) == REA__TERM_CAST) signature = rea__term_id(term);
    /* A generic signature fits all, which two guesses in a row would spread to every such cell. */
    bool is_faint = !is_seen && signature && rea__is_generic(search->flows->types, signature);
    rea__fit fit = is_faint || term == REA__COPIED_TERM ? REA__FITS_IN_SHAPE : REA__FITS_LOOSELY;
    switch (rea__term_kind_of(term)) {
    case REA__TERM_FUNCTION:
        rea__add_found(search, &search->found, rea__term_id(term), is_seen, module, site);
        break;
    case REA__TERM_METHOD:
        if (search->filling == REA__POOL_COUNT) rea__meet_method(search, term);
        break;
    case REA__TERM_POINTER:
    case REA__TERM_GLOBAL: search->is_wide |= !search->is_typed; break;
    case REA__TERM_NUMBER:
        if (rea__term_id(term) == REA__LARGE_LITERAL && search->filling == REA__POOL_COUNT)
            search->is_open = true;
        if (rea__term_id(term) != REA__WIDE) break;
        /* fall through */
    default:
        if (rea__is_cell(term) || term == REA__UNTYPED_STORE) {
            REA__PUSH(search->arena, search->queues[search->evidence],
                      rea__flow_node_for(search->flows, term));
            break;
        }
        rea__meet_unknown(search, signature, term == REA__FOREIGN_TERM, fit);
        if (fit == REA__FITS_LOOSELY && term != REA__UNSEEN_WRITE &&
            !(into && into->marks & REA__IS_IN_UNION))
            rea__draw_retyped(search, signature);
    }
}

static void rea__meet_sources(rea__target_search *search, rea_id id) {
    const rea__flow_graph *flows = search->flows;
    rea__flow_node node = flows->nodes.items[id];
    for (rea_id i = node.first; i != REA_NONE; i = flows->edges.items[i].next) {
        rea__flow_edge edge = flows->edges.items[i];
        rea__term from = flows->nodes.items[edge.from].term;
        if (rea__term_kind_of(from) != REA__TERM_LAYOUT)
            rea__meet_term(search, from, &node, edge.module, edge.site);
        search->budget -= search->budget != 0;
    }
}

/* Whether a register or a word is past a function's named parameters, so that it mostly holds only
 * what a caller left there. */
static bool rea__is_spare_argument(const rea__pointer_context *context, rea__term parameter) {
    const rea__type *all = context->types.types.items,
                    *own = &all[rea__signature_of(context, rea__term_id(parameter))];
    const rea__image *image = rea__image_of(
        context->graph, context->graph->functions.items[rea__term_id(parameter)].module);
    if (own == all) return false;
    const rea__abi *abi = rea__abi_of(image);
    size_t words = all[own->target].kind >= REA__TYPE_ARRAY;
    REA__EACH_MEMBER(member, &context->types, own)
    words += all[member->type].size > image->pointer_size ? 2 : 1;
    if (rea__term_offset(parameter) >= REA__STACK_WORD)
        return own->is_incomplete &&
               abi->argument_count + (size_t)rea__term_offset(parameter) - REA__STACK_WORD >= words;
    for (size_t i = 0; i < REA__MIN(words, (size_t)abi->argument_count); i++)
        if (abi->argument_order[i] == rea__term_offset(parameter)) return false;
    return abi->argument_count;
}

/* Whether the pool in hand leaves out what passes through a cell, as keeping its signature. */
static bool rea__keeps_signature(const rea__target_search *search, const rea__flow_node *node) {
    if (search->filling == REA__MOVED_POOL && rea__term_kind_of(node->term) == REA__TERM_PARAMETER)
        return rea__is_spare_argument(search->flows->context, node->term);
    if (rea__is_generic(search->flows->types, node->signature)) return false;
    if (search->filling == REA__LOOSE_POOL || search->filling == REA__MOVED_POOL)
        return node->marks & REA__IS_IN_UNION;
    return search->filling == REA__BARE_POOL || search->filling == REA__STORED_POOL ||
           search->filling == REA__GIVEN_BARE_POOL;
}

/* A field may hold what a record of like layout has there, if its own is cast or copied to. */
static void rea__meet_layouts(rea__target_search *search, const rea__flow_node *node) {
    const rea__flow_graph *flows = search->flows;
    unsigned marks = REA__IS_CAST_TO | REA__IS_COPIED_TO |
                     (search->pools[REA__STORED_POOL].has_copies ? REA__IS_EXPOSED : 0);
    if (search->filling != REA__POOL_COUNT || search->evidence >= REA__SEEN_CAST ||
        !(node->marks & marks))
        return;
    rea__ids *queue = &search->queues[search->evidence + REA__SEEN_CAST];
    for (rea_id i = node->first; i != REA_NONE; i = flows->edges.items[i].next) {
        rea_id from = flows->edges.items[i].from;
        if (rea__term_kind_of(flows->nodes.items[from].term) == REA__TERM_LAYOUT)
            REA__PUSH(search->arena, *queue, from);
    }
}

static void rea__visit_cell(rea__target_search *search, rea_id id) {
    rea__flow_graph *flows = search->flows;
    rea__flow_node node = flows->nodes.items[id];
    uint32_t visit = 2 * search->visit + (search->evidence >= REA__SEEN_CAST);
    if (node.visit == visit) return;
    flows->nodes.items[id].visit = visit;
    if (search->filling != REA__POOL_COUNT && !rea__is_generic(flows->types, node.signature))
        search->pools[search->filling].has_copies = true;
    if (rea__keeps_signature(search, &node)) return;
    /* These cells are read as bytes, so only what is seen to be stored in them counts. Whatever
     * else may be there may as well be in the cell that the search came from. */
    if (rea__term_kind_of(node.term) == REA__TERM_LAYOUT ||
        node.term == rea__exposed_term(rea__term_id(node.term))) {
        for (rea_id i = node.first; i != REA_NONE; i = flows->edges.items[i].next)
            rea__meet_sources(search, flows->edges.items[i].from);
        return;
    }
    if (rea__term_kind_of(node.term) == REA__TERM_PARAMETER) {
        rea_id f = rea__term_id(node.term);
        rea_id copied = rea__map_get(
            &flows->node_of, rea__term_for(REA__TERM_PARAMETER, f, REA__LATER_WORDS + 1, 0));
        bool is_afar = flows->is_called_from_afar[f];
        bool is_copied = rea__term_offset(node.term) >= REA__STACK_WORD && copied != REA_NONE;
        if (is_afar || is_copied || rea__has_unseen_callers(search->graph, f))
            rea__meet_unknown(search, node.signature, is_afar,
                              is_afar || is_copied ? REA__FITS_IN_SHAPE : REA__FITS_CLOSELY);
        if (node.signature && search->filling == REA__POOL_COUNT &&
            rea__has_unseen_callers(search->graph, f))
            rea__draw_stored(search, node.signature);
        /* Without types its callers are not analysed, unless for another call. */
        if (!search->is_typed && rea__has_unseen_callers(search->graph, f)) return;
    }
    if (node.marks & (REA__IS_EXPOSED | REA__IS_COPIED_TO)) rea__meet_exposed(search, &node);
    if (rea__term_kind_of(node.term) == REA__TERM_FIELD) rea__meet_layouts(search, &node);
    rea__meet_sources(search, id);
}

static void rea__start_search(rea__target_search *search, rea__pool_kind filling) {
    search->visit++;
    search->filling = filling;
    search->evidence = REA__SEEN_FLOW;
    search->found.count = 0;
    search->is_wide = search->is_open = search->has_draws = search->has_methods_drawn = false;
}

/* Leaves what it found sorted, each function once. */
static void rea__finish_search(rea__target_search *search) {
    for (unsigned evidence = 0; evidence < REA__EVIDENCE_COUNT; evidence++) {
        search->evidence = (rea__evidence)evidence;
        for (rea__ids *queue = &search->queues[evidence]; queue->count;) {
            rea_id node = queue->items[--queue->count];
            bool is_spent = !search->budget && search->filling == REA__POOL_COUNT;
            search->is_wide |= is_spent;
            if (!is_spent) rea__visit_cell(search, node);
        }
    }
    rea__sort(search->arena, search->found.items, search->found.count, sizeof(rea__found_target));
}

static void rea__fill_pools(rea__target_search *search) {
    const rea_graph *graph = search->graph;
    const rea__pointer_context *context = search->flows->context;
    search->has_pools = true;
    static const rea__term ends[] = {REA__ESCAPED_TERM,  REA__ESCAPED_TERM,  REA__ESCAPED_TERM,
                                     REA__UNTYPED_STORE, REA__UNTYPED_STORE, REA__FOREIGN_TERM,
                                     REA__FOREIGN_TERM};
    for (size_t kind = 0; kind < REA__COUNT(ends); kind++) {
        rea__start_search(search, (rea__pool_kind)kind);
        rea__queue_term(search, ends[kind], REA__SEEN_FLOW);
        if (kind <= REA__LOOSE_POOL) rea__queue_term(search, REA__UNSEEN_READ, REA__SEEN_FLOW);
        rea__finish_search(search);
        for (size_t i = 0; i < search->found.count; i++)
            REA__PUSH(search->arena, search->pools[kind].targets, search->found.items[i]);
    }
    const rea__found_targets *given = &search->pools[REA__GIVEN_POOL].targets;
    for (size_t i = 0; i < given->count; i++)
        search->flows->is_called_from_afar[given->items[i].order >> 1] = true;
    /* The C and C++ runtime puts none of its own functions in a program's records. */
    rea__found_targets *foreign = &search->pools[REA__FOREIGN_POOL].targets;
    for (rea_id f = 0; f < graph->functions.count; f++) {
        size_t before = foreign->count;
        REA__EACH (i, graph->parts->references, f) {
            const rea_reference *reference = &graph->parts->references.items[i];
            if (foreign->count == before && !rea__has_types(context, reference->module) &&
                !rea__is_runtime_library(rea__image_of(graph, reference->module)->soname) &&
                !rea__role_of_reference(graph, reference))
                rea__add_found(search, foreign, f, false, reference->module, reference->address);
        }
        if (foreign->count == before && graph->parts->outside.roles[f] & REA__IS_EXPORT)
            rea__add_found(search, foreign, f, false, REA_NONE, 0);
    }
}

/* ---- Calls ---- */

static const char *rea__name_of_term(const rea__target_search *search, rea__term term,
                                     const char *variable) {
    const rea__types *types = search->flows->types;
    rea__arena *keep = &search->flows->job->keep;
    rea_id id = rea__term_id(term), owner = id;
    const rea__type_member *member = NULL;
    switch (rea__term_kind_of(term)) {
    case REA__TERM_FIELD:
        member = &types->members.items[id];
        owner = search->flows->context->owners[id];
        break;
    case REA__TERM_METHOD: member = rea__method_of(types, term, &owner); break;
    case REA__TERM_VARIABLE: return search->flows->context->globals.items[id].symbol->name;
    case REA__TERM_PARAMETER:
        if (variable) break;
        return rea__term_offset(term) < REA__STACK_WORD
                   ? rea__format(keep, "the argument in %s",
                                 rea__register_name((unsigned)rea__term_offset(term)))
                   : "an argument on the stack";
    case REA__TERM_RESULT:
        if (!rea__term_offset(term))
            return rea__format(keep, "%s()", search->graph->functions.items[id].name);
        break;
    default: break;
    }
    const char *record =
        types->types.items[rea__term_kind_of(term) == REA__TERM_METHOD || member ? owner : 0].name;
    if (member)
        return rea__format(keep, "%s%s%s", record ? record : "",
                           member->kind == REA__MEMBER_METHOD ? "::" : ".",
                           member->name ? member->name : "");
    if (record) return rea__format(keep, "%s's vtable", record);
    return variable ? rea__format(keep, "%s", variable) : NULL;
}

/* A copy in job->keep. Many calls through different parameters come to the same lists. */
static const void *rea__shared_list(rea__target_search *search, const void *items, size_t size) {
    uint32_t number = rea__names_find(&search->lists, items, size);
    if (number == REA_NONE)
        number = rea__names_add(search->arena, &search->lists,
                                rea__copy(&search->flows->job->keep, items, size, 1), size);
    return search->lists.items[number].bytes;
}

static const rea__pointer_targets *rea__solve_call(rea__target_search *search,
                                                   const rea__tracked_call *call) {
    rea__arena *keep = &search->flows->job->keep;
    rea__pointer_targets *answer = REA__NEW(keep, rea__pointer_targets, 1);
    if (search->is_typed && !search->has_pools) rea__fill_pools(search);
    rea__start_search(search, REA__POOL_COUNT);
    search->signature = REA__NO_TYPE;
    bool has_code = false, has_data = false, has_field = false, has_doubt = false;
    for (uint32_t i = 0; i < call->count; i++) {
        rea__term term = call->terms[i];
        has_data |= rea__points_to_data(term);
        has_field |= rea__term_kind_of(term) == REA__TERM_FIELD;
        if (rea__term_kind_of(term) < REA__TERM_FUNCTION ||
            rea__term_kind_of(term) == REA__TERM_SPECIAL)
            continue;
        rea_id node = rea__flow_node_for(search->flows, term);
        rea_id signature = search->flows->nodes.items[node].signature;
        if (rea__term_kind_of(term) != REA__TERM_FUNCTION &&
            (signature || rea__term_kind_of(term) == REA__TERM_VARIABLE)) {
            has_doubt |= !signature || (search->signature && search->signature != signature);
            search->signature = has_doubt ? REA__NO_TYPE : signature;
        }
        if (!answer->through) answer->through = rea__name_of_term(search, term, call->variable);
        has_code = true;
    }
    for (uint32_t i = 0; i < call->count; i++)
        rea__meet_term(search, call->terms[i], NULL, REA_NONE, 0);
    /* Outside a union, a target that seems to point to data had the wrong type. */
    if (has_data && !has_field) rea__meet_unknown(search, REA__NO_TYPE, false, REA__FITS_LOOSELY);
    rea__finish_search(search);
    search->is_wide |= !has_code;

    bool has_guess = false;
    size_t room = search->found.count + 1;
    rea_id *members = REA__NEW_RAW(search->arena, rea_id, room);
    rea__target_origin *origins = REA__NEW(search->arena, rea__target_origin, room);
    for (const rea__found_target *found = search->found.items; found < REA__END(search->found);
         found++) {
        bool is_seen = !(found->order & 1);
        if (search->is_wide && !is_seen) continue;
        has_guess |= !is_seen && (search->has_draws || !search->has_methods_drawn);
        origins[answer->count].address = found->site;
        origins[answer->count].module = found->module;
        origins[answer->count].is_seen = is_seen;
        members[answer->count++] = (rea_id)(found->order >> 1);
    }
    answer->members =
        (const rea_id *)rea__shared_list(search, members, answer->count * sizeof *members);
    answer->origins = (const rea__target_origin *)rea__shared_list(search, origins,
                                                                   answer->count * sizeof *origins);
    REA__FREE(search->arena, members, room);
    REA__FREE(search->arena, origins, room);
    answer->is_closed = !search->is_wide && !search->is_open;
    answer->basis = search->is_wide             ? REA_BASIS_ADDRESS_TAKEN
                    : has_guess                 ? REA_BASIS_SIGNATURE
                    : search->has_methods_drawn ? REA_BASIS_CLASS
                                                : REA_BASIS_FLOW;
    return answer;
}

static void rea__answer_call(rea__target_search *search, rea__tracked_call *call) {
    rea__term *key = REA__NEW_RAW(search->arena, rea__term, call->count + 1);
    bool is_named_by_variable = false;
    for (uint32_t i = 0; i < call->count; i++) {
        rea__term_kind kind = rea__term_kind_of(call->terms[i]);
        key[i] = kind == REA__TERM_OPAQUE ? REA__UNKNOWN_TERM : call->terms[i];
        is_named_by_variable |=
            kind == REA__TERM_CAST || kind == REA__TERM_ELEMENT || kind == REA__TERM_FUNCTION;
    }
    key[call->count] = (is_named_by_variable && call->variable
                            ? rea__hash(call->variable, strlen(call->variable)) << 1
                            : 0) |
                       search->is_typed;
    uint32_t number = rea__names_add(search->arena, &search->solved, key,
                                     (call->count + (size_t)1) * sizeof *key);
    if (number == search->answers.count) {
        const rea__pointer_targets *answer = rea__solve_call(search, call);
        REA__PUSH(search->arena, search->answers, answer);
    }
    call->facts.targets = search->answers.items[number];
}

void rea__solve_calls(rea__flow_graph *flows, rea__pointer_summary *const *summaries,
                      size_t count) {
    rea__target_search search;
    REA__ZERO(search);
    search.flows = flows;
    search.arena = &flows->job->scratch;
    search.graph = flows->context->graph;
    search.places = REA__NEW(search.arena, uint32_t, search.graph->functions.count);
    /* Past this, which no real program comes near, the sets are wide. */
    search.budget = ((size_t)1 << 26) + 64 * flows->edges.count;
    for (size_t i = 0; i < count; i++) {
        rea__pointer_summary *summary = summaries[i];
        search.is_typed = rea__has_types(flows->context, summary->module);
        for (size_t j = 0; j < summary->calls.count; j++)
            rea__answer_call(&search, &summary->calls.items[j]);
        for (size_t j = 0; j < summary->callbacks.count; j++)
            rea__answer_call(&search, &summary->callbacks.items[j]);
    }
}
