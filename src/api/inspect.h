/* Looking into a program: strings, the constant arguments of calls, switches, system calls and
 * listings; and names of your own for its functions. */
#ifndef REA_API_INSPECT_H
#define REA_API_INSPECT_H

#include "api/report.h"

/* ---- Strings. These need no analysis, allocate nothing and may run on any thread. ---- */

/* Printable characters in a row. A plain value. */
typedef struct rea_string {
    uint64_t address;
    uint64_t size; /* in bytes, without a terminator */
    rea_id module;
    unsigned unit; /* 1 for UTF-8, 2 for UTF-16 or 4 for UTF-32 */
} rea_string;

/* The first string of a module's data at or after `from` that has `least` characters or more.
 * Returns false when there is none. A wide string must be aligned and terminated, and mostly in
 * ASCII or one of the alphabets below U+0700. */
REA_API bool rea_next_string(const rea_program *program, rea_id module, uint64_t from, size_t least,
                             rea_string *string);

/* The terminated string, however short, that starts at `address`. False when there is none. */
REA_API bool rea_string_at(const rea_program *program, rea_id module, uint64_t address,
                           rea_string *string);

/* Writes a string in UTF-8, as snprintf does, and returns its whole length. */
REA_API size_t rea_string_text(const rea_program *program, const rea_string *string, char *out,
                               size_t size);

/* ---- Arguments ---- */

#define REA_MOST_ARGUMENTS 16

typedef struct rea_constant {
    uint64_t value;  /* as the register holds it, so an int of -1 is 0xffffffff */
    bool is_address; /* it may point into the caller's module */
} rea_constant;

/* The arguments of all the calls that one function makes. */
typedef struct rea_arguments rea_arguments;

/* The caller frees the result with rea_arguments_free. Returns NULL on failure. */
REA_API rea_arguments *rea_function_arguments(const rea_program *program,
                                              const rea_function *function, rea_error *error);
REA_API void rea_arguments_free(rea_arguments *arguments);

/* Every constant that argument `index`, from 0, of the call at `site` can be, in rising order; none
 * if it can be anything else. `index` counts words, and in System V leaves out floating point. The
 * array lives as long as `arguments`. */
REA_API const rea_constant *rea_argument(const rea_arguments *arguments, uint64_t site,
                                         unsigned index, size_t *count);

/* ---- System calls ---- */

/* An instruction that enters Linux, or a call that gives the number to a function such as
 * `syscall`. There is one for each number that it can have. */
typedef struct rea_system_call {
    uint64_t site;
    int64_t number;   /* or -1 when that is not known */
    const char *name; /* or NULL */
    rea_id function;
    bool is_forwarded; /* the number is one of its arguments, and its callers are listed too */
} rea_system_call;

typedef struct rea_system_calls {
    const rea_system_call *items; /* by function, site and number */
    size_t count;
} rea_system_calls;

/* The caller frees the result with rea_system_calls_free. Returns NULL on failure. */
REA_API rea_system_calls *rea_find_system_calls(const rea_program *program, rea_error *error);
REA_API void rea_system_calls_free(rea_system_calls *calls);

/* ---- Listings and names ---- */

/* A function's instructions with their heights, and with names and strings for addresses. */
REA_API bool rea_write_listing(const rea_program *program, const rea_function *function,
                               const rea_output *output, rea_error *error);

/* Gives a function that is no import a new name, which is copied. It must be one line with no space
 * at either end. The function's symbols still find it. Returns false on failure. */
REA_API bool rea_graph_rename(rea_graph *graph, rea_id function, const char *name,
                              rea_error *error);

/* The names of an analysed program's functions, as a file for rea_options.linker_map. */
REA_API bool rea_write_names(const rea_program *program, const rea_output *output,
                             rea_error *error);

#endif
