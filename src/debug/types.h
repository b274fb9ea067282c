/* The types of a program and the places of its variables, with no trace of DWARF. Only what can
 * hold an address is kept. Equal types of different units and modules are one. */
#ifndef REA__TYPES_H
#define REA__TYPES_H

#include "base/map.h"
#include "image/image.h"

/* The id of `void`, and of any type that is not known. */
#define REA__NO_TYPE 0

typedef enum rea__type_kind {
    REA__TYPE_VOID,
    REA__TYPE_INTEGER,
    REA__TYPE_FLOAT,
    REA__TYPE_POINTER, /* or a reference; to `target` */
    REA__TYPE_ARRAY,   /* of `target`; its size is 0 when the length is open */
    REA__TYPE_RECORD,
    REA__TYPE_UNION,
    REA__TYPE_FUNCTION /* a signature: `target` is the result, and the members are the parameters */
} rea__type_kind;

typedef struct rea__type {
    const char *name; /* of a record or a union, without its scope; or NULL */
    uint64_t size;
    uint64_t
        hash; /* of how the type is spelled, so that a declaration has that of its definition */
    rea_id target;
    uint32_t first, count; /* its members */
    uint8_t kind;          /* rea__type_kind */
    bool is_embedded;      /* another record has it as a member or a base */
    bool is_incomplete;    /* it is only declared, or a signature takes any further arguments */
    bool is_standard;      /* it is in namespace std, so the C++ library derives from it too */
    bool is_template;      /* or in one; C++ does not take such a class for another */
    bool is_method;        /* a signature whose first parameter is `this` */
} rea__type;

typedef enum rea__member_kind {
    REA__MEMBER_DATA,
    REA__MEMBER_BASE,
    REA__MEMBER_VTABLE,       /* the pointer to one, in a C++ object or a Rust trait object */
    REA__MEMBER_VIRTUAL_BASE, /* it has no fixed offset */
    REA__MEMBER_METHOD        /* a virtual function; `offset` is that of its slot */
} rea__member_kind;

typedef struct rea__type_member {
    uint64_t offset;
    const char *name; /* or NULL */
    rea_id type;
    uint8_t kind; /* rea__member_kind */
} rea__type_member;

/* The `base` of a place that counts from the canonical frame address. */
#define REA__FRAME_ADDRESS 0xff

/* Where a variable, from its byte `piece` on, lies while the code from `start` to `end` runs: in
 * the register `base`, or in `size` bytes of memory at `offset` from it. */
typedef struct rea__variable_place {
    uint64_t start, end;
    int64_t offset;
    const char *name;
    rea_id type;
    uint32_t piece, size;
    uint8_t base;
    bool is_in_memory;
    bool is_fixed; /* it has no other place */
} rea__variable_place;

/* A function, with the variables of all that is inlined in it, or a variable of static storage. */
typedef struct rea__definition_type {
    uint64_t address;
    rea_id type;
    uint32_t first, count; /* its variables */
} rea__definition_type;

typedef REA__ARRAY(rea__definition_type) rea__definition_types;

typedef struct rea__types {
    REA__ARRAY(rea__type) types;
    REA__ARRAY(rea__type_member) members;
    REA__ARRAY(rea__variable_place) variables;
    rea__definition_types *definitions; /* by module, sorted; none if it has no types */
} rea__types;

/* Reads the types of the wanted modules into job->scratch. One whose debug information is damaged
 * gets none. */
REA__INTERNAL rea__types rea__read_types(rea__job *job, const rea__images *images,
                                         const bool *is_wanted);

/* What is defined at an address, or NULL. */
REA__INLINE const rea__definition_type *rea__definition_at(const rea__types *types, rea_id module,
                                                           uint64_t address) {
    const rea__definition_types *all = &types->definitions[module];
    size_t rank = rea__rank(all->items, all->count, sizeof *all->items, address);
    return rank && all->items[rank - 1].address == address ? &all->items[rank - 1] : NULL;
}

#define REA__EACH_MEMBER(member, all, type)                                                        \
    for (const rea__type_member *member = (all)->members.items + (type)->first;                    \
         member < (all)->members.items + (type)->first + (type)->count; member++)

REA__INLINE uint64_t rea__code_size(const rea__image *image) {
    uint64_t size = 0;
    for (size_t i = 0; i < image->segments.count; i++)
        size += image->segments.items[i].is_code ? image->segments.items[i].size : 0;
    return size;
}

#endif
