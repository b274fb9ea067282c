/* What a type has at an offset: a descent through its members and elements. An offset that is not
 * constant must be that of an index into one array; any other may mean any part of the object. */
#include "targets/pointers/pointers.h"

#define REA__DEEPEST_TYPE 40
#define REA__MOST_PARTS 96

/* A part of the object that is yet to be looked into. */
typedef struct rea__part_at {
    rea__leaf leaf;
    uint64_t offset, stride;
} rea__part_at;

typedef struct rea__descent {
    const rea__types *types;
    rea_id wanted; /* a type to stop at; or REA__NO_TYPE, to find the leaves */
    rea__leaf *leaves;
    size_t count;
    rea__part_at *parts; /* a stack of REA__MOST_PARTS */
    size_t part_count;
    bool has_unknown, has_wanted, has_leaf;
} rea__descent;

static void rea__add_leaf(rea__descent *descent, const rea__leaf *leaf) {
    descent->has_leaf = true;
    if (descent->wanted) return;
    for (size_t i = 0; i < descent->count; i++) {
        bool is_code = rea__is_signature(descent->types, rea__pointee(descent->types, leaf->type));
        if (descent->leaves[i].type == leaf->type && descent->leaves[i].object == leaf->object &&
            descent->leaves[i].is_in_array == leaf->is_in_array && !is_code)
            return;
    }
    if (descent->count + 1 < REA__MOST_LEAVES)
        descent->leaves[descent->count++] = *leaf;
    else
        descent->has_unknown = true;
}

/* C lets an array at the end of a record run on past its length, if that is at most one. */
static bool rea__runs_on(const rea__types *types, rea_id id) {
    for (unsigned depth = 0; depth < REA__DEEPEST_TYPE; depth++) {
        const rea__type *type = &types->types.items[id];
        if (type->kind == REA__TYPE_ARRAY)
            return type->size <= types->types.items[type->target].size;
        if (type->kind != REA__TYPE_RECORD || !type->count) break;
        id = types->members.items[type->first + type->count - 1].type;
    }
    return false;
}

static void rea__add_part(rea__descent *descent, rea__leaf leaf, uint64_t offset, uint64_t stride) {
    rea__part_at part = {leaf, offset, stride};
    if (descent->part_count < REA__MOST_PARTS)
        descent->parts[descent->part_count++] = part;
    else
        descent->has_unknown = true;
}

static void rea__look_into_record(rea__descent *descent, const rea__part_at *part) {
    const rea__type *all = descent->types->types.items, *type = &all[part->leaf.type];
    REA__EACH_MEMBER(member, descent->types, type) {
        if (member->offset > part->offset || member->kind >= REA__MEMBER_VIRTUAL_BASE) continue;
        uint64_t inside = part->offset - member->offset, size = all[member->type].size;
        bool is_last = member->offset + size + 8 > type->size;
        if (inside >= size && !(is_last && rea__runs_on(descent->types, member->type))) continue;
        rea__leaf leaf = {member->type, (rea_id)(member - descent->types->members.items),
                          REA__NO_TYPE, false};
        if (member->kind != REA__MEMBER_DATA && !member->offset) leaf.object = part->leaf.object;
        if (member->kind != REA__MEMBER_DATA && !leaf.object &&
            (!member->offset || member->kind == REA__MEMBER_VTABLE))
            leaf.object = part->leaf.type;
        if (member->kind != REA__MEMBER_VTABLE)
            rea__add_part(descent, leaf, inside, part->stride);
        else if (!inside && !part->stride)
            rea__add_leaf(descent, &leaf);
    }
}

static void rea__look_into(rea__descent *descent, rea__part_at part) {
    const rea__type *all = descent->types->types.items, *type = &all[part.leaf.type];
    uint64_t size = all[type->target].size;
    if (descent->wanted && !part.offset && !part.stride && part.leaf.type == descent->wanted) {
        descent->has_wanted = true;
    } else if (type->kind == REA__TYPE_RECORD || type->kind == REA__TYPE_UNION) {
        rea__look_into_record(descent, &part);
    } else if (type->kind == REA__TYPE_ARRAY && size) {
        rea__leaf element = {type->target, part.leaf.member, REA__NO_TYPE, true};
        /* Past the first element, an index may belong to an array that follows. */
        rea__add_part(descent, element, part.offset % size,
                      part.stride % size || part.offset >= size ? part.stride : 0);
    } else if (!part.offset && !part.stride && part.leaf.type) {
        part.leaf.object = REA__NO_TYPE;
        rea__add_leaf(descent, &part.leaf);
    }
}

/* A pointer may be to an array of its type. But if that is a part of other records, a constant
 * offset outside it may as well be into one of those. */
static void rea__descend_from(rea__descent *descent, rea__term pointer) {
    rea__leaf leaf = {rea__term_id(pointer), REA_NONE, REA__NO_TYPE, false};
    const rea__type *type = &descent->types->types.items[leaf.type];
    int64_t offset = rea__term_offset(pointer), size = (int64_t)type->size;
    uint64_t stride = rea__term_stride(pointer);
    bool is_indexed = size > 0 && stride && stride % type->size == 0;
    bool runs_on = offset >= size && rea__runs_on(descent->types, leaf.type);
    if (is_indexed && !runs_on) stride = 0;
    if ((offset < 0 || offset >= size) && !runs_on) {
        if (size <= 0 || (type->is_embedded && !is_indexed) || type->kind == REA__TYPE_ARRAY) {
            descent->has_unknown = true;
            return;
        }
        offset = (offset % size + size) % size;
    }
    rea__add_part(descent, leaf, (uint64_t)offset, stride);
    for (size_t left = 4 * REA__MOST_PARTS; descent->part_count && left && !descent->has_wanted;
         left--)
        rea__look_into(descent, descent->parts[--descent->part_count]);
    descent->has_unknown |= !descent->has_leaf || descent->part_count;
}

size_t rea__leaves_at(const rea__types *types, rea__term pointer, rea__leaf *leaves) {
    rea__part_at parts[REA__MOST_PARTS];
    rea__descent descent = {types, REA__NO_TYPE, leaves, 0, parts, 0, false, false, false};
    rea__leaf unknown = {REA__NO_TYPE, REA_NONE, REA__NO_TYPE, false};
    rea__descend_from(&descent, pointer);
    if (descent.has_unknown) leaves[descent.count++] = unknown;
    return descent.count;
}

bool rea__points_at(const rea__types *types, rea__term pointer, rea_id type) {
    rea__part_at parts[REA__MOST_PARTS];
    rea__descent descent = {types, type, NULL, 0, parts, 0, false, false, false};
    if (type) rea__descend_from(&descent, pointer);
    return descent.has_wanted;
}

static rea__known_place *rea__known_place_for(rea__tracker *tracker, rea__term pointer,
                                              rea_id wanted) {
    if (!tracker->places)
        tracker->places = REA__NEW(&tracker->job->scratch, rea__known_place, REA__KNOWN_PLACES);
    uint64_t hash = ((pointer ^ pointer >> 29) + wanted) * 0x9e3779b97f4a7c15u;
    return &tracker->places[(hash >> 32) % REA__KNOWN_PLACES];
}

size_t rea__known_leaves(rea__tracker *tracker, rea__term pointer, rea__leaf *leaves) {
    rea__known_place *known = rea__known_place_for(tracker, pointer, REA__NO_TYPE);
    if (known->pointer != pointer || known->wanted) {
        size_t count = rea__leaves_at(tracker->types, pointer, leaves);
        if (count > 1) return count;
        rea__known_place found = {pointer, REA__NO_TYPE, *leaves, false};
        *known = found;
    }
    *leaves = known->leaf;
    return 1;
}

bool rea__is_known_at(rea__tracker *tracker, rea__term pointer, rea_id type) {
    if (!type) return false;
    rea__known_place *known = rea__known_place_for(tracker, pointer, type);
    if (known->pointer != pointer || known->wanted != type) {
        known->pointer = pointer;
        known->wanted = type;
        known->is_there = rea__points_at(tracker->types, pointer, type);
    }
    return known->is_there;
}

bool rea__start_alike(const rea__types *types, rea_id a, rea_id b) {
    const rea__type *all = types->types.items;
    if (all[a].kind != REA__TYPE_RECORD || all[b].kind != REA__TYPE_RECORD) return false;
    for (uint32_t i = 0; i < all[a].count && i < all[b].count; i++) {
        const rea__type_member *left = &types->members.items[all[a].first + i],
                               *right = &types->members.items[all[b].first + i];
        if (left->offset != right->offset || all[left->type].size != all[right->type].size)
            return false;
    }
    return true;
}

rea_id rea__element_type(const rea__types *types, rea_id type) {
    for (unsigned depth = 0;
         depth < REA__DEEPEST_TYPE && types->types.items[type].kind == REA__TYPE_ARRAY; depth++)
        type = types->types.items[type].target;
    return type;
}

rea__term rea__cell_of_leaf(const rea__types *types, const rea__leaf *leaf) {
    rea_id signature = rea__pointee(types, leaf->type);
    if (leaf->object || !rea__is_signature(types, signature)) return 0;
    return leaf->member == REA_NONE ? rea__plain_term(REA__TERM_ELEMENT, signature)
                                    : rea__plain_term(REA__TERM_FIELD, leaf->member);
}
