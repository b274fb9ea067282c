/* The functions of a program. */
#ifndef REA_API_FUNCTIONS_H
#define REA_API_FUNCTIONS_H

#include "api/frame.h"

typedef struct rea_function {
    rea_id id;        /* its index in rea_functions */
    rea_id module;    /* the file or archive member that holds it; REA_NONE for an import */
    uint64_t address; /* the file's own virtual address */
    uint64_t size;    /* bytes of code, cold parts included */
    const char *name; /* as the file spells it, or sub_ADDRESS */
    rea_frame frame;
    bool returns;     /* false only when it is proven never to return */
    bool is_import;   /* no file defines it, so it has a name and nothing else */
    bool is_replaced; /* linking chose another module's function of this name */
    bool is_inlined;  /* rea_graph_add_inlined made it */
} rea_function;

/* Finds the functions, frames and calls. A second call does nothing. Returns false on failure. */
REA_API bool rea_analyze(rea_program *program, rea_error *error);

/* Every function, by module and address, with the imports last; none before rea_analyze. They live
 * until the program is closed. */
REA_API const rea_function *rea_functions(const rea_program *program, size_t *count);

#endif
