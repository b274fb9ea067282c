/* What ELF and COFF objects share: made-up addresses, and references that wait for a linker. */
#ifndef REA__OBJECT_H
#define REA__OBJECT_H

#include "image/loader.h"

/* An entry of the object's symbol table, as relocations see it. */
typedef struct rea__object_symbol {
    rea__import import; /* what a reference becomes; `address` is that of its own definition */
    bool is_imported;   /* undefined, or a function that another object may replace */
    bool is_slot;       /* it names a pointer to the import, as __imp_NAME does */
    uint64_t import_address, slot; /* 0 until first used */
} rea__object_symbol;

typedef struct rea__object {
    rea__loader *loader;
    rea__object_symbol *symbols;
    size_t symbol_count;
    uint64_t next_section, next_slot;
} rea__object;

REA__INTERNAL void rea__object_start(rea__object *object, rea__loader *loader, size_t symbol_count);
REA__INTERNAL void rea__object_finish(rea__object *object);

/* An address for a section. No two sections touch, so that code never runs on into the next. */
REA__INTERNAL uint64_t rea__object_room(rea__object *object, uint64_t size);

/* The section at `address`, ready for its relocations; or NULL. */
REA__INTERNAL const rea__segment *rea__object_section_to_relocate(rea__object *object,
                                                                  uint64_t address);

/* The symbol that a relocation names, or a failure. */
REA__INTERNAL rea__object_symbol *rea__object_symbol_at(rea__object *object, uint64_t index);

/* The address `offset` bytes into a symbol, as a relocation in `from` should see it. */
REA__INTERNAL uint64_t rea__object_target(rea__object *object, const rea__segment *from,
                                          rea__object_symbol *symbol, uint64_t offset);

/* The address of a constant slot that points to a symbol. */
REA__INTERNAL uint64_t rea__object_slot(rea__object *object, rea__object_symbol *symbol);

#endif
