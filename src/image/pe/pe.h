/* What the readers of a PE image share. */
#ifndef REA__PE_H
#define REA__PE_H

#include "image/pe/coff.h"

enum {
    REA__PE_EXPORTS,
    REA__PE_IMPORTS,
    REA__PE_EXCEPTIONS = 3,
    REA__PE_RELOCATIONS = 5,
    REA__PE_DEBUG,
    REA__PE_TLS = 9,
    REA__PE_CONFIGURATION,
    REA__PE_DELAY_IMPORTS = 13,
    REA__PE_CLR,
    REA__PE_DIRECTORIES
};

typedef struct rea__pe {
    rea__coff coff;
    rea__loader *loader;
    rea__range directories[REA__PE_DIRECTORIES]; /* empty when absent */
    rea__names libraries;
    const uint8_t *pdb_identity;
    rea__range thunks; /* the table of jumps that an incremental link makes, or empty */
} rea__pe;

REA__INLINE rea__reader rea__pe_at(const rea__pe *pe, uint64_t relative) {
    const rea__image *image = pe->loader->image;
    return relative ? rea__reader_at(image, image->base + relative) : rea__reader_of(NULL, 0);
}

REA__INLINE const char *rea__pe_text(const rea__pe *pe, uint64_t relative) {
    rea__reader in = rea__pe_at(pe, relative);
    const char *text = rea__read_text(&in);
    rea__spend(pe->loader, in.at);
    return text;
}

/* Binds the slots of a delay-import descriptor. */
REA__INTERNAL void rea__pe_bind_delay_imports(rea__pe *pe, rea__reader descriptor);

/* Applies what MinGW's start-up code applies, from tables that no directory lists. */
REA__INTERNAL void rea__pe_read_mingw_tables(rea__pe *pe);

#endif
