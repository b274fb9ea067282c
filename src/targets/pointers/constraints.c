/* The graph of flows, and what follows from those that involve types.
 *
 * A field is one cell for all objects of its record. That holds while every access to it is seen
 * with its type. A record is exposed once a pointer to it loses or gains that type, and so is all
 * that it points to. The fields of an exposed record may be read and written unseen, which solve.c
 * allows for. A cast between two records also joins the fields that lie at one offset. */
#include "targets/pointers/pointers.h"

rea_id rea__signature_of_term(const rea__pointer_context *context, rea__term term) {
    const rea__types *types = &context->types;
    rea_id id = rea__term_id(term), type;
    switch (rea__term_kind_of(term)) {
    case REA__TERM_FUNCTION: return rea__signature_of(context, id);
    case REA__TERM_CAST:
    case REA__TERM_ELEMENT:
    case REA__TERM_SIGNATURE: return id;
    case REA__TERM_FIELD: type = types->members.items[id].type; break;
    case REA__TERM_VARIABLE: type = context->globals.items[id].type; break;
    case REA__TERM_RESULT:
        if (rea__term_offset(term)) return REA__NO_TYPE;
        type = types->types.items[rea__signature_of(context, id)].target;
        break;
    default: return REA__NO_TYPE;
    }
    type = rea__pointee(types, rea__element_type(types, type));
    return rea__is_signature(types, type) ? type : REA__NO_TYPE;
}

rea_id rea__flow_node_for(rea__flow_graph *flows, rea__term term) {
    uint32_t *id = rea__map_place(&flows->job->scratch, &flows->node_of, term);
    if (*id != REA_NONE) return *id;
    *id = (uint32_t)flows->nodes.count;
    rea__flow_node node = {term, REA_NONE, rea__signature_of_term(flows->context, term), 0, 0};
    REA__PUSH(&flows->job->scratch, flows->nodes, node);
    return (rea_id)flows->nodes.count - 1;
}

void rea__add_flow(rea__flow_graph *flows, rea__term from, rea__term to, rea_id module,
                   uint64_t site) {
    if (flows->edges.count >= REA_NONE / 2)
        rea__fail(flows->job, REA_ERROR_LIMIT, "pointers flow in more than 2^31 ways");
    rea__flow_edge edge = {site, rea__flow_node_for(flows, from), rea__flow_node_for(flows, to),
                           REA_NONE, module};
    edge.next = flows->nodes.items[edge.to].first;
    flows->nodes.items[edge.to].first = (rea_id)flows->edges.count;
    REA__PUSH(&flows->job->scratch, flows->edges, edge);
}

static void rea__join_cells(rea__flow_graph *flows, rea__term a, rea__term b) {
    if (a == b) return;
    rea__add_flow(flows, a, b, REA_NONE, 0);
    rea__add_flow(flows, b, a, REA_NONE, 0);
}

/* The cell is used as something that is no function pointer. Code that is handed its very address
 * may copy it to or from a place of any signature. */
static void rea__pun_cell(rea__flow_graph *flows, rea__term cell, bool is_handed_on) {
    rea_id signature = rea__signature_of_term(flows->context, cell);
    if (signature) rea__add_flow(flows, cell, rea__exposed_term(signature), REA_NONE, 0);
    rea__add_flow(flows, cell, is_handed_on || !signature ? REA__UNTYPED_STORE : REA__ESCAPED_TERM,
                  REA_NONE, 0);
    rea__add_flow(flows, is_handed_on ? REA__UNKNOWN_TERM : REA__UNSEEN_WRITE, cell, REA_NONE, 0);
}

/* ---- Parameters ---- */

/* A caller passes all its argument registers, so only what the callee uses counts. The marks spread
 * back to the parameters that are handed on. */
static void rea__mark_parameters(rea__flow_graph *flows) {
    rea__flow_node *nodes = flows->nodes.items;
    rea__ids queue = {NULL, 0, 0};
    for (const rea__flow_edge *edge = flows->edges.items; edge < REA__END(flows->edges); edge++) {
        rea__flow_node *from = &nodes[edge->from];
        rea__term_kind kind = rea__term_kind_of(nodes[edge->to].term);
        bool is_parameter = rea__term_kind_of(from->term) == REA__TERM_PARAMETER;
        if (kind == REA__TERM_CAST && !from->signature) from->signature = nodes[edge->to].signature;
        if (!is_parameter || kind == REA__TERM_PARAMETER) continue;
        if (!from->marks) REA__PUSH(&flows->job->scratch, queue, edge->from);
        from->marks |= REA__IS_USED;
        if (kind != REA__TERM_POINTER && kind != REA__TERM_CAST) from->marks |= REA__LOSES_TYPE;
        if (nodes[edge->to].term == REA__FOREIGN_TERM) from->marks |= REA__GOES_OUT;
    }
    while (queue.count) {
        const rea__flow_node *node = &nodes[queue.items[--queue.count]];
        uint32_t marks = (node->marks & (REA__IS_USED | REA__GOES_OUT)) | REA__LOSES_TYPE;
        for (rea_id i = node->first; i != REA_NONE; i = flows->edges.items[i].next) {
            rea__flow_node *from = &nodes[flows->edges.items[i].from];
            if (rea__term_kind_of(from->term) != REA__TERM_PARAMETER || !(marks & ~from->marks))
                continue;
            from->marks |= marks;
            REA__PUSH(&flows->job->scratch, queue, flows->edges.items[i].from);
        }
    }
}

/* ---- Conversions ---- */

/* Whether code could use two function pointers in place of each other. */
static bool rea__are_alike(const rea__flow_graph *flows, rea__term a, rea__term b) {
    rea_id left = rea__signature_of_term(flows->context, a),
           right = rea__signature_of_term(flows->context, b);
    const rea__type *types = flows->types->types.items;
    return rea__is_generic(flows->types, left) || rea__is_generic(flows->types, right) ||
           types[left].is_incomplete || types[right].is_incomplete ||
           (types[left].count <= types[right].count + 1 &&
            types[right].count <= types[left].count + 1);
}

/* Joins the function pointers that lie at equal distances from two pointers, as far as the two
 * layouts agree. */
static void rea__overlay(rea__flow_graph *flows, rea__term a, rea__term b, uint64_t size,
                         unsigned word) {
    enum { MOST_BYTES = 2048 };
    for (uint64_t at = 0; at < REA__MIN(size, (uint64_t)MOST_BYTES); at += word) {
        rea__leaf leaves[2][REA__MOST_LEAVES];
        size_t counts[2];
        for (size_t side = 0; side < 2; side++) {
            rea__term pointer = side ? b : a;
            uint64_t offset = (uint64_t)rea__term_offset(pointer) + at;
            if (offset >= flows->types->types.items[rea__term_id(pointer)].size) return;
            counts[side] = rea__leaves_at(flows->types,
                                          rea__term_for(REA__TERM_POINTER, rea__term_id(pointer),
                                                        (int64_t)offset, rea__term_stride(pointer)),
                                          leaves[side]);
        }
        for (size_t pair = 0; pair < counts[0] * counts[1]; pair++) {
            const rea__leaf *left = &leaves[0][pair / counts[1]],
                            *right = &leaves[1][pair % counts[1]];
            rea__term cells[2] = {rea__cell_of_leaf(flows->types, left),
                                  rea__cell_of_leaf(flows->types, right)};
            const rea__type *other =
                &flows->types->types.items[cells[0] ? right->type : left->type];
            bool is_word = other->size == word && other->kind != REA__TYPE_FLOAT && !other->target;
            if (cells[0] && cells[1] && counts[0] * counts[1] == 1 && at + word < size &&
                !rea__are_alike(flows, cells[0], cells[1]))
                return;
            if (cells[0] && cells[1])
                rea__join_cells(flows, cells[0], cells[1]);
            else if (cells[0] | cells[1] && is_word && size == word)
                rea__pun_cell(flows, cells[0] | cells[1], true);
            else if (cells[0] | cells[1] && is_word)
                rea__add_flow(flows, REA__UNKNOWN_TERM, REA__UNTYPED_STORE, REA_NONE, 0);
            else if (cells[0] | cells[1] && counts[0] * counts[1] == 1)
                return;
        }
    }
}

/* `from` is used as a pointer to `type`, or with no type. `marks` say what else that means. */
static void rea__convert(rea__flow_graph *flows, rea__term from, rea_id type, unsigned marks,
                         rea_id module) {
    const rea__types *types = flows->types;
    unsigned word = rea__image_of(flows->context->graph, module)->pointer_size;
    rea__term plain = rea__plain_term(REA__TERM_POINTER, type), variable = 0;
    if (type) marks |= REA__IS_HANDED_ON;
    if (rea__term_kind_of(from) == REA__TERM_FUNCTION)
        rea__add_flow(flows, from, REA__UNTYPED_STORE, REA_NONE, 0);
    else if (rea__signature_of_term(flows->context, from))
        rea__add_flow(flows, from, REA__ESCAPED_TERM, REA_NONE, 0);
    if (rea__term_kind_of(from) == REA__TERM_GLOBAL) {
        const rea__global *global = &flows->context->globals.items[rea__term_id(from)];
        if (types->types.items[rea__element_type(types, global->type)].kind < REA__TYPE_RECORD)
            variable = rea__plain_term(REA__TERM_VARIABLE, rea__term_id(from));
        /* The start of an array, like that of a record, singles out no part. */
        if (types->types.items[global->type].kind == REA__TYPE_ARRAY && !type &&
            !rea__term_offset(from) && !rea__term_stride(from))
            marks &= ~(unsigned)REA__IS_HANDED_ON;
        from = global->type ? rea__term_for(REA__TERM_POINTER, global->type, rea__term_offset(from),
                                            rea__term_stride(from))
                            : REA__UNKNOWN_TERM;
    }
    rea_id own = rea__term_kind_of(from) == REA__TERM_POINTER ? rea__term_id(from) : REA__NO_TYPE;
    bool is_inside = own && type && rea__points_at(types, from, type);
    if (variable) {
        rea_id node = rea__flow_node_for(flows, variable),
               signature = flows->nodes.items[node].signature;
        /* Also from an offset that is not sure, a pointer with a type may reach the variable. */
        if (signature && type)
            rea__join_cells(flows, variable, rea__plain_term(REA__TERM_ELEMENT, signature));
        if (!(signature && is_inside) &&
            (REA__IS_EXPOSED | (marks & REA__IS_HANDED_ON)) & ~flows->nodes.items[node].marks) {
            flows->nodes.items[node].marks |= REA__IS_EXPOSED;
            rea__pun_cell(flows, variable, marks & REA__IS_HANDED_ON);
        }
        flows->nodes.items[node].marks |= signature && is_inside ? marks & REA__IS_SHARED : marks;
        if (signature && !type) return;
    }
    if (is_inside && rea__element_type(types, own) == type) return;
    flows->type_marks[own] |= (uint8_t)(REA__IS_EXPOSED | marks);
    if (!is_inside) flows->type_marks[type] |= (uint8_t)(REA__IS_EXPOSED | marks);
    if (!own) flows->type_marks[type] |= REA__IS_CAST_TO;
    if (!own) return;

    rea__leaf leaves[REA__MOST_LEAVES];
    const rea__type *target = &types->types.items[type];
    if (!type && (rea__term_offset(from) || types->types.items[own].kind < REA__TYPE_RECORD)) {
        /* The address of one function pointer. */
        for (size_t i = rea__leaves_at(types, from, leaves); i--;)
            if (rea__cell_of_leaf(types, &leaves[i]))
                rea__pun_cell(flows, rea__cell_of_leaf(types, &leaves[i]),
                              marks & REA__IS_HANDED_ON);
    }
    bool is_downcast =
        type && rea__term_offset(from) <= 0 &&
        rea__points_at(types, rea__term_for(REA__TERM_POINTER, type, -rea__term_offset(from), 0),
                       own);
    if (!type || type == own || is_downcast || (is_inside && target->kind >= REA__TYPE_RECORD))
        return;
    /* A pointer to a word may step on through the record. */
    rea__overlay(flows, from, plain, target->size, word);
    if (!is_inside) flows->type_marks[type] |= REA__IS_CAST_TO;
}

/* A function that is called as another type gets other pointers than it declares. */
static void rea__mark_mismatched(rea__flow_graph *flows, rea_id signature) {
    if (!signature || flows->type_marks[signature] & REA__IS_CAST_TO) return;
    const rea__type *own = &flows->types->types.items[signature];
    flows->type_marks[signature] |= REA__IS_CAST_TO;
    for (uint32_t i = 0; i <= own->count; i++) {
        rea_id pointee = rea__pointee(
            flows->types,
            i < own->count ? flows->types->members.items[own->first + i].type : own->target);
        if (!rea__is_signature(flows->types, pointee))
            flows->type_marks[pointee] |= REA__IS_EXPOSED | REA__IS_CAST_TO;
    }
}

/* A parameter that the callee gives a type converts all that its callers pass. */
static void rea__convert_arguments(rea__flow_graph *flows, rea__flow_edge view) {
    const rea_graph *graph = flows->context->graph;
    rea_id type = rea__term_id(flows->nodes.items[view.to].term),
           f = rea__term_id(flows->nodes.items[view.from].term);
    for (rea_id i = flows->nodes.items[view.from].first; i != REA_NONE;
         i = flows->edges.items[i].next) {
        rea_id from = flows->edges.items[i].from;
        rea__term term = flows->nodes.items[from].term;
        if (term == flows->nodes.items[view.to].term ||
            flows->nodes.items[from].visit == view.to + 1)
            continue;
        flows->nodes.items[from].visit = view.to + 1;
        if (rea__term_kind_of(term) != REA__TERM_NUMBER)
            rea__convert(flows, term, type, term == REA__FOREIGN_TERM ? REA__IS_SHARED : 0,
                         view.module);
    }
    if (flows->is_called_from_afar[f]) flows->type_marks[type] |= REA__IS_EXPOSED | REA__IS_SHARED;
    const rea__type *signature = &flows->types->types.items[rea__signature_of(flows->context, f)];
    bool is_declared = false;
    REA__EACH_MEMBER(parameter, flows->types, signature)
    is_declared |= rea__pointee(flows->types, parameter->type) == type;
    if (rea__has_unseen_callers(graph, f) && !is_declared)
        flows->type_marks[type] |= REA__IS_EXPOSED | REA__IS_CAST_TO;
}

/* A caller that is not seen passes the declared types. If the callee uses a parameter with no type,
 * that may be any of them that it gives to none. */
static void rea__convert_untyped_parameters(rea__flow_graph *flows) {
    const rea__pointer_context *context = flows->context;
    rea__map typed; /* a function, above a type */
    REA__ZERO(typed);
    for (const rea__flow_edge *edge = flows->edges.items; edge < REA__END(flows->edges); edge++) {
        rea__term from = flows->nodes.items[edge->from].term,
                  to = flows->nodes.items[edge->to].term;
        if (rea__term_kind_of(from) == REA__TERM_PARAMETER &&
            rea__term_kind_of(to) == REA__TERM_POINTER)
            *rea__map_place(&flows->job->scratch, &typed,
                            (uint64_t)rea__term_id(from) << 32 | rea__term_id(to)) = 0;
    }
    for (size_t i = 0, count = flows->nodes.count; i < count; i++) {
        rea__flow_node node = flows->nodes.items[i];
        rea_id f = rea__term_id(node.term);
        if (rea__term_kind_of(node.term) != REA__TERM_PARAMETER ||
            !(node.marks & REA__LOSES_TYPE) || !rea__has_unseen_callers(context->graph, f))
            continue;
        const rea__type *signature = &flows->types->types.items[rea__signature_of(context, f)];
        REA__EACH_MEMBER(parameter, flows->types, signature) {
            rea_id type = rea__pointee(flows->types, parameter->type);
            if (type && !rea__is_signature(flows->types, type) &&
                rea__map_get(&typed, (uint64_t)f << 32 | type) == REA_NONE)
                rea__convert(flows, rea__plain_term(REA__TERM_POINTER, type), REA__NO_TYPE,
                             REA__IS_HANDED_ON, context->graph->functions.items[f].module);
        }
    }
}

/* A copy relocation makes one variable of two: the program's, and the library's that fills it. */
static void rea__convert_copied_globals(rea__flow_graph *flows) {
    const rea__pointer_context *context = flows->context;
    rea__names copied;
    REA__ZERO(copied);
    for (const rea__global *global = context->globals.items; global < REA__END(context->globals);
         global++)
        if (global->symbol->is_copy)
            rea__names_add(&flows->job->scratch, &copied, global->symbol->name,
                           strlen(global->symbol->name));
    for (rea_id id = 0; copied.count && id < context->globals.count; id++) {
        const rea__global *global = &context->globals.items[id];
        if (rea__has_types(context, global->module) &&
            rea__names_find(&copied, global->symbol->name, strlen(global->symbol->name)) !=
                REA_NONE)
            rea__convert(flows, rea__plain_term(REA__TERM_GLOBAL, id), REA__NO_TYPE,
                         REA__IS_HANDED_ON, global->module);
    }
}

static void rea__apply_edge(rea__flow_graph *flows, rea__flow_edge edge) {
    rea__flow_node from = flows->nodes.items[edge.from], to = flows->nodes.items[edge.to];
    rea__term_kind kind = rea__term_kind_of(from.term), to_kind = rea__term_kind_of(to.term);
    unsigned shared =
        from.term == REA__FOREIGN_TERM || to.term == REA__FOREIGN_TERM || to.marks & REA__GOES_OUT
            ? REA__IS_SHARED
            : 0;
    if (from.term == REA__COPIED_TERM && to_kind != REA__TERM_PARAMETER)
        flows->nodes.items[edge.to].marks |= REA__IS_COPIED_TO;
    if (to_kind == REA__TERM_PARAMETER && !(to.marks & REA__IS_USED)) return;
    if (to_kind == REA__TERM_POINTER) {
        if (kind == REA__TERM_PARAMETER)
            rea__convert_arguments(flows, edge);
        else if (from.term != to.term && from.visit != edge.to + 1)
            rea__convert(flows, from.term, rea__term_id(to.term), shared, edge.module);
        flows->nodes.items[edge.from].visit =
            kind == REA__TERM_PARAMETER ? from.visit : edge.to + 1;
    } else if (kind == REA__TERM_POINTER || kind == REA__TERM_GLOBAL) {
        bool loses_type = to_kind != REA__TERM_PARAMETER || to.marks & REA__LOSES_TYPE;
        unsigned marks = shared | (to.term == REA__UNTYPED_USE ? 0 : REA__IS_HANDED_ON);
        if (loses_type && (REA__LOSES_TYPE | marks) & ~from.marks) {
            flows->nodes.items[edge.from].marks |= REA__LOSES_TYPE | marks;
            rea__convert(flows, from.term, REA__NO_TYPE, marks, edge.module);
        }
    } else if (to_kind != REA__TERM_CAST && to.term != REA__UNTYPED_USE &&
               from.signature != to.signature && to_kind != REA__TERM_SIGNATURE) {
        if (from.signature || kind == REA__TERM_FUNCTION) rea__mark_mismatched(flows, to.signature);
        rea__mark_mismatched(flows, from.signature);
        if (from.signature && !to.signature && kind != REA__TERM_FUNCTION)
            rea__add_flow(flows, from.term, rea__plain_term(REA__TERM_SIGNATURE, from.signature),
                          REA_NONE, 0);
    }
}

/* ---- Exposure ---- */

/* The members of a union overlap. */
static void rea__overlay_members(rea__flow_graph *flows, const rea__type *type, unsigned word) {
    enum { MOST_MEMBERS = 24 };
    const rea__type_member *members = flows->types->members.items + type->first;
    for (uint32_t i = 0; i < type->count; i++) {
        for (uint32_t j = 0; j < i && j < MOST_MEMBERS; j++) {
            const rea__type *all = flows->types->types.items;
            if (all[members[i].type].kind < REA__TYPE_ARRAY ||
                all[members[j].type].kind < REA__TYPE_ARRAY || members[i].offset ||
                members[j].offset)
                continue;
            rea__overlay(flows, rea__plain_term(REA__TERM_POINTER, members[i].type),
                         rea__plain_term(REA__TERM_POINTER, members[j].type), type->size, word);
        }
    }
}

static void rea__spread_exposure(rea__flow_graph *flows, unsigned word) {
    const rea__types *types = flows->types;
    rea__ids queue = {NULL, 0, 0};
    for (rea_id id = 1; id < types->types.count; id++)
        if (flows->type_marks[id] && !rea__is_signature(types, id))
            REA__PUSH(&flows->job->scratch, queue, id);
    while (queue.count) {
        rea_id id = queue.items[--queue.count];
        const rea__type *type = &types->types.items[id];
        for (uint32_t i = 0; i <= type->count; i++) {
            const rea__type_member *member =
                i < type->count ? &types->members.items[type->first + i] : NULL;
            rea_id part = member ? member->type : type->target;
            if ((member && member->kind == REA__MEMBER_METHOD) || rea__is_signature(types, part) ||
                !part || !(flows->type_marks[id] & ~flows->type_marks[part]))
                continue;
            flows->type_marks[part] |= flows->type_marks[id];
            REA__PUSH(&flows->job->scratch, queue, part);
        }
    }
    for (rea_id id = 1; id < types->types.count; id++)
        if (flows->type_marks[id] && types->types.items[id].kind == REA__TYPE_UNION)
            rea__overlay_members(flows, &types->types.items[id], word);
}

static void rea__expose_cell(rea__flow_graph *flows, rea__term cell, unsigned marks) {
    rea_id node = rea__flow_node_for(flows, cell), signature = flows->nodes.items[node].signature;
    flows->nodes.items[node].marks |= marks;
    rea__add_flow(flows, cell, rea__exposed_term(signature), REA_NONE, 0);
    rea__add_flow(flows, cell, REA__UNSEEN_READ, REA_NONE, 0);
}

/* A store with no type reaches the fields at its offset, in their own record or one that holds it.
 */
static void rea__link_stores(rea__flow_graph *flows, rea_id record, const rea__type_member *member,
                             rea__term cell) {
    enum { MOST_ELEMENTS = 64, MOST_CONTAINERS = 64 };
    const rea__types *types = flows->types;
    const rea__lists *containers = &flows->context->containers;
    uint64_t size = types->types.items[member->type].size,
             step = types->types.items[rea__element_type(types, member->type)].size;
    uint32_t first = containers->first[record],
             count = REA__MIN(containers->first[record + 1] - first, (uint32_t)MOST_CONTAINERS);
    for (uint32_t i = 0; i <= count; i++) {
        uint64_t start =
            member->offset +
            (i < count ? types->members.items[containers->items[first + i]].offset : 0);
        for (uint64_t at = 0; step && at < REA__MIN(REA__MAX(size, step), MOST_ELEMENTS * step);
             at += step) {
            rea__term stored = rea__stored_at_term((int64_t)(start + at)),
                      place = rea__term_for(REA__TERM_LAYOUT, 0, (int64_t)(start + at), 2);
            if (rea__map_get(&flows->node_of, stored) == REA_NONE) continue;
            if (rea__map_get(&flows->node_of, place) == REA_NONE)
                rea__add_flow(flows, stored, place, REA_NONE, 0);
            rea__add_flow(flows, place, cell, REA_NONE, 0);
        }
    }
}

static uint64_t rea__shape_of_signature(const rea__types *types, rea_id id) {
    const rea__type *all = types->types.items;
    uint64_t shape = ~(uint64_t)all[all[id].target].kind;
    REA__EACH_MEMBER(parameter, types, &all[id]) shape = shape * 11 + all[parameter->type].kind;
    return shape;
}

/* Through a `void *`, a record may be taken for another whose members start out alike. If their
 * signatures differ, only what is stored in that field counts. One that starts with nothing but
 * function pointers may also serve as a vtable. */
static void rea__link_fields(rea__flow_graph *flows, rea_id id, bool is_in_union) {
    const rea__types *types = flows->types;
    const rea__type *all = types->types.items;
    uint64_t layout = 0, outline = 0; /* with the shapes of its signatures, and without */
    bool is_table = true;
    REA__EACH_MEMBER(member, types, &all[id]) {
        if (member->kind != REA__MEMBER_DATA) continue;
        rea_id signature = rea__pointee(types, rea__element_type(types, member->type));
        bool is_code = rea__is_signature(types, signature);
        uint64_t parts[3] = {0, member->offset,
                             is_code ? 0 : all[member->type].size << 8 | all[member->type].kind};
        parts[0] = outline;
        outline = rea__hash(parts, sizeof parts);
        parts[0] = layout;
        if (is_code) parts[2] = rea__shape_of_signature(types, signature);
        layout = rea__hash(parts, sizeof parts);
        is_table &= is_code;
        if (!is_code) continue;
        rea__term cell = rea__plain_term(REA__TERM_FIELD, (rea_id)(member - types->members.items));
        rea__term pool = rea__term_for(REA__TERM_LAYOUT, layout % REA__MOST_TERM_IDS,
                                       (int64_t)(layout >> 46), 0);
        rea__term unlike = rea__term_for(REA__TERM_LAYOUT, outline % REA__MOST_TERM_IDS,
                                         (int64_t)(outline >> 46), 1);
        rea_id node = rea__flow_node_for(flows, cell);
        if (is_in_union) flows->nodes.items[node].marks |= REA__IS_IN_UNION;
        if (flows->type_marks[id]) rea__expose_cell(flows, cell, flows->type_marks[id]);
        if (flows->type_marks[id]) rea__link_stores(flows, id, member, cell);
        if (all[id].is_template) continue;
        rea__add_flow(flows, pool, cell, REA_NONE, 0);
        rea__add_flow(flows, unlike, cell, REA_NONE, 0);
        if (!flows->type_marks[id]) continue;
        rea__add_flow(flows, cell, pool, REA_NONE, 0);
        if (is_table)
            rea__add_flow(flows, cell, rea__table_slot_term((int64_t)member->offset), REA_NONE, 0);
        if (all[id].kind == REA__TYPE_RECORD) rea__add_flow(flows, cell, unlike, REA_NONE, 0);
    }
}

/* A union, or a record with no name that only unions hold. */
static bool rea__is_in_union(const rea__pointer_context *context, rea_id id) {
    const rea__type *type = &context->types.types.items[id];
    return type->kind == REA__TYPE_UNION ||
           (type->is_embedded && !type->name &&
            context->containers.first[id] == context->containers.first[id + 1]);
}

/* An index that counts from no array may have had any bias folded into its address. So it may be
 * one into any array whose elements its stride fits. */
static void rea__expose_indexed_arrays(rea__flow_graph *flows) {
    const rea__pointer_context *context = flows->context;
    const rea__type *types = flows->types->types.items;
    rea_id indexed = rea__flow_node_for(flows, REA__BIASED_INDEX);
    rea__addresses uses = {NULL, 0, 0}; /* a module, above a stride */
    for (rea_id i = flows->nodes.items[indexed].first; i != REA_NONE;
         i = flows->edges.items[i].next)
        REA__PUSH(&flows->job->scratch, uses,
                  (uint64_t)flows->edges.items[i].module << 32 |
                      rea__term_stride(flows->nodes.items[flows->edges.items[i].from].term));
    uses.count = rea__sort_unique(&flows->job->scratch, uses.items, uses.count);
    for (const uint64_t *use = uses.items; use < REA__END(uses); use++) {
        rea_id module = (rea_id)(*use >> 32);
        for (rea_id id = context->first_global[module]; id < context->first_global[module + 1];
             id++) {
            rea_id type = context->globals.items[id].type;
            uint64_t size = types[types[type].target].size, stride = (uint32_t)*use;
            if (types[type].kind == REA__TYPE_ARRAY && size &&
                (size % stride == 0 || stride % size == 0) &&
                types[rea__element_type(flows->types, type)].kind >= REA__TYPE_POINTER)
                rea__convert(flows, rea__plain_term(REA__TERM_GLOBAL, id), REA__NO_TYPE, 0, module);
        }
    }
}

void rea__close_flow_graph(rea__flow_graph *flows) {
    const rea__pointer_context *context = flows->context;
    const rea__types *types = flows->types;
    unsigned word = 0;
    rea__mark_parameters(flows);
    for (rea_id id = 0; id < context->globals.count; id++) {
        const rea__global *global = &context->globals.items[id];
        if (!rea__has_types(context, global->module)) continue;
        if (global->symbol->is_exported && flows->meets_foreign && !global->symbol->is_hidden)
            rea__convert(flows, rea__plain_term(REA__TERM_GLOBAL, id), REA__NO_TYPE, REA__IS_SHARED,
                         global->module);
    }
    for (size_t i = 0, count = flows->edges.count; i < count; i++) {
        word = rea__image_of(context->graph, flows->edges.items[i].module)
                   ? rea__image_of(context->graph, flows->edges.items[i].module)->pointer_size
                   : word;
        rea__apply_edge(flows, flows->edges.items[i]);
    }
    rea__convert_untyped_parameters(flows);
    rea__convert_copied_globals(flows);
    rea__expose_indexed_arrays(flows);
    /* What a function returns to a caller that is not seen is out of sight. */
    for (size_t i = 0, count = flows->nodes.count; i < count; i++) {
        rea__flow_node node = flows->nodes.items[i];
        flows->nodes.items[i].visit = 0;
        if (rea__term_kind_of(node.term) != REA__TERM_RESULT || !node.signature ||
            !rea__has_unseen_callers(context->graph, rea__term_id(node.term)))
            continue;
        rea__add_flow(flows, node.term, REA__UNSEEN_READ, REA_NONE, 0);
        rea__add_flow(flows, node.term, rea__plain_term(REA__TERM_SIGNATURE, node.signature),
                      REA_NONE, 0);
    }
    for (rea_id f = 0; f < context->graph->summary_count; f++) {
        rea_id result = flows->is_called_from_afar[f]
                            ? types->types.items[rea__signature_of(context, f)].target
                            : REA__NO_TYPE;
        flows->type_marks[result] |= REA__IS_EXPOSED | REA__IS_SHARED;
    }
    rea__spread_exposure(flows, word ? word : 8);
    for (rea_id id = 1; id < types->types.count; id++) {
        const rea__type *type = &types->types.items[id];
        if (type->kind == REA__TYPE_RECORD || type->kind == REA__TYPE_UNION)
            rea__link_fields(flows, id, rea__is_in_union(context, id));
        if (flows->type_marks[id] && rea__is_signature(types, rea__pointee(types, id)))
            rea__expose_cell(flows, rea__plain_term(REA__TERM_ELEMENT, type->target),
                             flows->type_marks[id]);
    }
    rea__add_flow(flows, REA__UNTYPED_STORE, REA__ESCAPED_TERM, REA_NONE, 0);
}
