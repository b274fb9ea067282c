/* One module's DWARF, through libdw. Only the files of this folder see libdw's types.
 *
 * A reader belongs to one job, and so to one thread at a time; all that it returns lasts as long as
 * that job. Units and functions are indexed when they are first asked for. Addresses are the
 * image's own, for objects too. Damaged DWARF fails the job with REA_ERROR_FORMAT. */
#ifndef REA__DWARF_H
#define REA__DWARF_H

#include "base/map.h"
#include "debug/debug.h"

#ifdef REA_WITH_LIBDW
#include <dwarf.h>
#include <elfutils/libdw.h>

/* Code that belongs to the unit or function with an index. */
typedef struct rea__dwarf_span {
    uint64_t start, end;
    uint32_t index;
} rea__dwarf_span;
typedef REA__ARRAY(rea__dwarf_span) rea__dwarf_spans;

/* An inlined call. Those of a function are in preorder. */
typedef struct rea__inlined_call {
    Dwarf_Die die;
    const char *name;
    uint32_t parent, end; /* the call around it or REA_NONE, and the next that is not in it */
    uint32_t first_range, end_range;     /* in its function's `ranges` */
    const rea_source_place *declaration; /* or NULL until it is asked for */
} rea__inlined_call;

/* A function that has code. */
typedef struct rea__dwarf_function {
    Dwarf_Die die;
    struct rea__dwarf_unit *unit;
    bool has_calls; /* the next two are filled in */
    REA__ARRAY(rea__inlined_call) calls;
    REA__ARRAY(rea__range) ranges;
    rea__dwarf_spans spans;          /* those ranges by their start, once an address is sought */
    const rea__variables *variables; /* or NULL until they are asked for */
} rea__dwarf_function;

typedef struct rea__dwarf_unit {
    Dwarf_Die skeleton; /* has the lines; for a unit that is not split, the same as `die` */
    Dwarf_Die die;      /* use rea__unit_die, which finds a split unit's file */
    bool is_split;      /* and that file has not been sought yet */
    uint8_t indexed; /* 1 once the functions outside any other and any type are listed, 2 for all */
    REA__ARRAY(rea__dwarf_function *) functions;
    rea__dwarf_spans spans; /* of those, sorted */
} rea__dwarf_unit;

typedef struct rea__dwarf_section {
    const char *name;
    rea__reader contents;
} rea__dwarf_section;

typedef struct rea__dwarf {
    rea__job *job;
    const rea__image *image;
    Dwarf *handle, *shared; /* the second is of the file that dwz made, or NULL */
    /* For the reader of a batch: the program's, which knows what all units tell; else NULL. */
    rea__debug *lender;
    rea_id module;
    bool has_split_units;
    REA__ARRAY(rea__dwarf_unit) units; /* every compilation unit, with code or not */
    rea__dwarf_spans spans;            /* of those, sorted */
    rea__map path_numbers; /* by a hash of the addresses of a file's name and its unit */
    rea__texts paths;
    rea__dwarf_section line_sections[3]; /* the line tables, and the strings that they use */
    rea__map file_lists; /* by the address of a unit's entry: its place in `files` */
    rea__ids files;      /* a count, and then so many numbers of `file_names` */
    rea__names file_names;
    rea__map class_sizes;       /* by the hash of a qualified name; 0 where namesakes differ */
    size_t sized_units;         /* how many units that covers */
    rea__map declared_sizes;    /* the answers so far, by the address of a declaration's entry */
    rea__map qualified_numbers; /* by the address of a function's entry; a unit's once it is read */
    rea__texts qualified_names;
    const char *warning; /* of what is missing, without the module's name; or NULL */
} rea__dwarf;

/* ---- open.c ---- */

/* A new reader, which is closed when the job ends; or NULL for an image that has no DWARF. */
REA__INTERNAL rea__dwarf *rea__dwarf_open(rea__job *job, const rea__image *image);

/* The same, with the sections that another reader has read or unpacked. That one must outlast it,
 * and no other thread may use it during this call. */
REA__INTERNAL rea__dwarf *rea__dwarf_open_beside(rea__job *job, const rea__dwarf *other);

/* libdw's lack of memory fails the job that last opened or resumed a reader on this thread. */
REA__INTERNAL void rea__dwarf_resume(rea__dwarf *dwarf);

REA__INTERNAL REA__NORETURN void rea__dwarf_out_of_memory(void);

/* Fails the job with libdw's last error. */
REA__INTERNAL REA__NORETURN void rea__dwarf_damaged(rea__dwarf *dwarf);

/* The root of a unit's entries. For a split unit whose file is missing, that is its skeleton. */
REA__INTERNAL Dwarf_Die *rea__unit_die(rea__dwarf *dwarf, rea__dwarf_unit *unit);

/* ---- sections.c ---- */

/* Applies an object's relocations to its debug sections. */
REA__INTERNAL void rea__relocate_dwarf(rea__dwarf *dwarf, Elf *elf);

enum { REA__MOST_MADE_SECTIONS = 30 };

typedef struct rea__made_elf {
    Elf64_Ehdr header;
    Elf64_Shdr sections[REA__MOST_MADE_SECTIONS + 2];
    char names[REA__MOST_MADE_SECTIONS + 2][32];
} rea__made_elf;

/* An ELF file that has some sections, or NULL. They and `made` must outlast it. */
REA__INTERNAL Elf *rea__elf_of_sections(rea__made_elf *made, const rea__dwarf_section *sections,
                                        size_t count);

/* The same for the debug sections of a PE file. */
REA__INTERNAL Elf *rea__dwarf_as_elf(rea__dwarf *dwarf, rea__reader pe);

/* ---- files.c ---- */

/* Fills in dwarf->line_sections. */
REA__INTERNAL void rea__find_line_sections(rea__dwarf *dwarf);

/* The path of a source file, given libdw's name for it. NULL stays so. */
REA__INTERNAL const char *rea__source_path(rea__dwarf *dwarf, Dwarf_Die *unit, const char *name);

/* The same, given its number in the unit's line table. */
REA__INTERNAL const char *rea__numbered_path(rea__dwarf *dwarf, Dwarf_Die *unit, size_t number);

/* How many numbers there are. */
REA__INTERNAL size_t rea__file_count(rea__dwarf *dwarf, Dwarf_Die *unit);

/* ---- units.c ---- */

/* Fills in dwarf->units, and their spans unless it has those. */
REA__INTERNAL void rea__list_units(rea__dwarf *dwarf);

/* The unit or the function whose code holds an address, or NULL. */
REA__INTERNAL rea__dwarf_unit *rea__unit_at(rea__dwarf *dwarf, uint64_t address);
REA__INTERNAL rea__dwarf_function *rea__dwarf_function_at(rea__dwarf *dwarf, uint64_t address);

/* Such a unit has no scopes, and no function inside a type. */
REA__INTERNAL bool rea__is_written_in_c(Dwarf_Die *unit);

/* Fills in all of unit->functions. */
REA__INTERNAL void rea__list_functions(rea__dwarf *dwarf, rea__dwarf_unit *unit);

#define REA__DEEPEST_DIE 512

/* A preorder traversal of the entries under a root. path[0] is the root, and path[depth] is in
 * hand. */
typedef struct rea__die_traversal {
    Dwarf_Die path[REA__DEEPEST_DIE];
    unsigned depth;
} rea__die_traversal;

REA__INLINE void rea__start_traversal(rea__die_traversal *traversal, const Dwarf_Die *root) {
    traversal->path[traversal->depth = 0] = *root;
}

/* The next entry, or NULL at the end. Unless `descends`, it skips the children of the one in hand.
 */
REA__INTERNAL Dwarf_Die *rea__next_die(rea__dwarf *dwarf, rea__die_traversal *traversal,
                                       bool descends);

/* Whether the children of an entry inside a function belong to that function too. */
REA__INLINE bool rea__is_inner_scope(int tag) {
    return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block ||
           tag == DW_TAG_GNU_formal_parameter_pack;
}

/* Goes through the code of an entry, without what the linker discarded. Zeroed, it is ready. */
typedef struct rea__die_ranges {
    rea__range range;
    ptrdiff_t offset;
    Dwarf_Addr base;
} rea__die_ranges;
REA__INTERNAL bool rea__next_range(rea__dwarf *dwarf, Dwarf_Die *die, rea__die_ranges *ranges);

/* These look through an entry's abstract origin and its specification too. */
REA__INTERNAL const char *rea__die_text(Dwarf_Die *die, unsigned attribute); /* or NULL */
REA__INTERNAL uint64_t rea__die_number(Dwarf_Die *die, unsigned attribute);  /* or 0 */
REA__INTERNAL const char *rea__die_symbol(Dwarf_Die *die); /* its linkage name, its name, or NULL */

/* The entry's DW_AT_type in `type`, which may be `die` itself; NULL for void. */
REA__INTERNAL Dwarf_Die *rea__die_type(rea__dwarf *dwarf, Dwarf_Die *die, Dwarf_Die *type);

/* ---- scopes.c ---- */

REA__INLINE bool rea__is_class(int tag) {
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* gcc describes a class only in the unit that has its vtable, and clang only in those that have a
 * constructor. Returns the size that all classes of that qualified name have, or 0. */
REA__INTERNAL uint64_t rea__size_in_other_units(rea__dwarf *dwarf, Dwarf_Die *declaration);

/* gcc gives no linkage name to a function that other units cannot call. Returns the name of such a
 * one with its scopes, or NULL if it has none. */
REA__INTERNAL const char *rea__qualified_name(rea__dwarf *dwarf, const Dwarf_Die *function);

/* ---- places.c ---- */

/* The file and line of an entry's declaration. */
REA__INTERNAL rea_source_place rea__declaration_of(rea__dwarf *dwarf, Dwarf_Die *die);

/* Fills in function->calls and function->ranges. */
REA__INTERNAL void rea__list_inlined_calls(rea__dwarf *dwarf, rea__dwarf_function *function);

/* The declaration of what a function's inlined call number `index` inlines, with the chain of
 * calls. */
REA__INTERNAL const rea_source_place *
rea__inlined_declaration(rea__dwarf *dwarf, rea__dwarf_function *function, uint32_t index);

REA__INTERNAL rea_source_place rea__dwarf_code_place(rea__dwarf *dwarf, uint64_t address);
REA__INTERNAL rea_source_place rea__dwarf_function_place(rea__dwarf *dwarf, uint64_t address);

/* As in debug.h. The ranges go in `arena`, and have no module yet. */
REA__INTERNAL void rea__dwarf_find_line(rea__dwarf *dwarf, const char *file, uint32_t line,
                                        rea__arena *arena, rea__source_ranges *found);
REA__INTERNAL void rea__dwarf_find_inlined(rea__dwarf *dwarf, rea__name_test *test, void *context,
                                           rea__arena *arena, rea__source_ranges *found);

/* ---- variables.c and type_names.c ---- */

REA__INTERNAL rea__variables rea__dwarf_variables(rea__dwarf *dwarf, rea__dwarf_function *function);

#define REA__NO_BASE (-2)

/* x86's number for a DWARF register, or REA__NO_BASE. The two differ on x86-64. */
REA__INTERNAL int rea__register_from_dwarf(const rea__dwarf *dwarf, unsigned number);

/* The slot whose address an expression gives. `frame` is what DW_OP_fbreg counts from. */
REA__INTERNAL rea__variable_slot rea__slot_named_by(const rea__dwarf *dwarf, const Dwarf_Op *op,
                                                    const Dwarf_Op *end,
                                                    const rea__variable_slot *frame);
REA__INTERNAL rea__variable_slot rea__frame_base_of(const rea__dwarf *dwarf, Dwarf_Die *function);

/* The length of one dimension of an array. Returns false if it is not constant. */
REA__INTERNAL bool rea__dimension_of(Dwarf_Die *subrange, uint64_t *count);

/* A type as C, or in a Rust unit as Rust, spells it. NULL stands for void. */
REA__INTERNAL const char *rea__type_name(rea__dwarf *dwarf, const Dwarf_Die *type);

#define REA__EMPTY_TYPE UINT64_MAX

/* The bytes that a type takes, REA__EMPTY_TYPE for none, or 0 if unknown. `is_dynamic` tells
 * whether only a run knows them. */
REA__INTERNAL uint64_t rea__type_size(rea__dwarf *dwarf, const Dwarf_Die *type, bool *is_dynamic);

/* ---- debug.c ---- */

/* Runs `task` with the module's shared reader, under the lock, and returns whether the module has
 * DWARF and that proved sound. The task allocates results in its caller's arenas or the reader's.
 */
typedef void rea__dwarf_task(rea__dwarf *dwarf, void *context);
REA__INTERNAL bool rea__with_dwarf(rea__job *job, rea__debug *debug, rea_id module,
                                   rea__dwarf_task *task, void *context);

#endif
#endif
