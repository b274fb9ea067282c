/* The types and variables of some units of one module, before equal types are merged. */
#ifndef REA__TYPE_BATCH_H
#define REA__TYPE_BATCH_H

#include "debug/dwarf.h"
#include "debug/types.h"

#ifdef REA_WITH_LIBDW

/* Ids count within the batch. An array's `size` is still its length, and only a record has its
 * `hash`. */
typedef struct rea__unmerged_type {
    rea__type type;
    uint64_t key; /* of a record that is defined: the same wherever its definition is repeated */
    Dwarf_Die die;
    bool is_plain;    /* a number, or a pointer to bytes */
    bool has_typedef; /* and its name is that one's */
} rea__unmerged_type;

typedef struct rea__type_batch {
    rea__dwarf *dwarf; /* while it is read */
    rea__arena *arena; /* that holds its lists after that */
    rea_id module;
    uint32_t number, of; /* which share of the module's units it is */
    bool is_damaged;
    bool has_methods; /* the unit in hand may define functions inside records */
    bool has_types;   /* more than names and lines */
    REA__ARRAY(rea__unmerged_type) types;
    REA__ARRAY(rea__type_member) members;
    REA__ARRAY(rea__variable_place) places;
    rea__ids pointed_at; /* the places whose type is yet that of a pointer to them */
    rea__definition_types definitions;
    rea__map ids;      /* by entry */
    rea__map records;  /* by key */
    rea__map scope_of; /* by the entry of a record, or of a unit: into `scopes` */
    rea__addresses scopes;
    size_t filled; /* the types whose parts have been read */
} rea__type_batch;

REA__INLINE bool rea__is_c_unit(Dwarf_Die *unit) {
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* type_entries.c. The id of the type that an entry has, or of the signature of a function. */
REA__INTERNAL rea_id rea__type_of_entry(rea__type_batch *batch, Dwarf_Die *die);
REA__INTERNAL rea_id rea__signature_of_entry(rea__type_batch *batch, Dwarf_Die *function);

/* Reads the parts of all types that have been asked for, and theirs. */
REA__INTERNAL void rea__fill_types(rea__type_batch *batch);

/* type_places.c: a task that fills in a batch. */
REA__INTERNAL void rea__read_type_batch(rea__dwarf *dwarf, void *context);

#endif
#endif
