/* Errors, options, and opening and closing a program. */
#ifndef REA_API_CORE_H
#define REA_API_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REA_VERSION "0.1.0"

#if defined(REA_STATIC) && defined(__GNUC__)
#define REA_API static __attribute__((unused))
#elif defined(REA_STATIC)
#define REA_API static
#elif defined(__cplusplus)
#define REA_API extern "C"
#else
#define REA_API extern
#endif

/* An index into one of a program's flat arrays, from 0. REA_NONE stands for no element. */
typedef uint32_t rea_id;
#define REA_NONE UINT32_MAX

typedef enum rea_status {
    REA_OK,
    REA_ERROR_IO,          /* the system refused to read, write or run something */
    REA_ERROR_FORMAT,      /* the input is cut off or malformed */
    REA_ERROR_UNSUPPORTED, /* the input is of a kind that rea does not analyse */
    REA_ERROR_LIMIT,       /* the input is past a stated limit */
    REA_ERROR_ARGUMENT,    /* the caller asked for something that does not exist */
    REA_ERROR_MEMORY,      /* an allocation failed */
    REA_ERROR_CANCELLED    /* the progress callback returned false */
} rea_status;

/* Filled in by every function that takes one; NULL is allowed in its place. A call that fails
 * leaks nothing and leaves its program as it was. */
typedef struct rea_error {
    rea_status status;
    char message[512]; /* one line that names the file and the cause; empty on success */
} rea_error;

/* Resizes `block` from `old_size` to `new_size` bytes, aligned as malloc aligns. A NULL block is a
 * new one, and a new size of 0 frees it. Returns NULL on failure and leaves the block as it was.
 * One call into rea never runs it on two threads at once. */
typedef struct rea_allocator {
    void *(*resize)(void *user, void *block, size_t old_size, size_t new_size);
    void *user;
} rea_allocator;

/* Writes the readable form of `name` to `out`, as snprintf does: at most `size` bytes with the
 * NUL. Returns the whole length without the NUL, or 0 when the name is not a mangled one. */
typedef struct rea_demangler {
    size_t (*demangle)(void *user, const char *name, char *out, size_t size);
    void *user;
    bool is_thread_safe; /* it may be called on several threads at once, which is quicker */
} rea_demangler;

/* Called often during long work, always on the calling thread. `done` and `total` count the steps
 * of `stage`. Returning false ends the call with REA_ERROR_CANCELLED. */
typedef struct rea_progress {
    bool (*report)(void *user, const char *stage, size_t done, size_t total);
    void *user;
} rea_progress;

/* Zero means default in every field, and NULL means all defaults. It is copied on opening. */
typedef struct rea_options {
    rea_allocator allocator; /* default: realloc and free */
    rea_demangler demangler; /* default: names stay as the file spells them */
    rea_progress progress;
    unsigned threads; /* default: one for each usable processor; results never depend on it */
    bool no_unwind;   /* ignore unwind tables */
    bool libraries;   /* also load the shared libraries that the files need; none is ever run */
    const char *root; /* the folder that stands for / in that search; read only while opening */
    /* A linker's map, nm's output, a PDB, a debug file or rea's own file of names, which names the
     * functions of the first linked file. Read only while opening. */
    const char *linker_map;
    bool no_side_files; /* look for no debug file, PDB or map to take names from */
    /* Map large files instead of copying them. That is faster, but a file that is cut short while
     * the program is open then raises SIGBUS. */
    bool no_copy;
} rea_options;

/* One or more files, linked. It owns every result that it hands out.
 *
 * Threads: separate programs share nothing. Calls that take a program, a graph or a result as a
 * pointer to const may run on several threads at once, if the callbacks in its options can. Any
 * other call needs the program, and its graph, to itself. A callback must not call back into it. */
typedef struct rea_program rea_program;

/* Loads a file and analyses nothing yet. Returns NULL on failure. */
REA_API rea_program *rea_open(const char *path, const rea_options *options, rea_error *error);

/* The same for several files that form one program, in link order. */
REA_API rea_program *rea_open_files(const char *const *paths, size_t count,
                                    const rea_options *options, rea_error *error);

/* The same for the `size` bytes of a file in memory, which are copied. `name` stands for the file
 * in results and messages. */
REA_API rea_program *rea_open_memory(const void *bytes, size_t size, const char *name,
                                     const rea_options *options, rea_error *error);

/* The same for raw machine code that runs at `address`, with a function at its first byte. `bits`
 * is 32 or 64. */
REA_API rea_program *rea_open_code(const void *bytes, size_t size, uint64_t address, unsigned bits,
                                   const rea_options *options, rea_error *error);

typedef struct rea_raw_entry {
    uint64_t address;
    const char *name; /* or NULL */
} rea_raw_entry;

/* How a file with no headers, such as a firmware image, lies in memory. */
typedef struct rea_raw_layout {
    uint64_t address; /* of its first byte */
    /* Where its writable data starts; what lies before that is code and constants. With 0 any byte
     * may be code and may change, so no table of pointers or jumps is trusted. */
    uint64_t data;
    unsigned bits;                /* 32 or 64 */
    const rea_raw_entry *entries; /* where functions start; default: at the first byte */
    size_t entry_count;
} rea_raw_layout;

/* The same for such a file. `name` stands for it in results and messages. */
REA_API rea_program *rea_open_raw(const void *bytes, size_t size, const char *name,
                                  const rea_raw_layout *layout, const rea_options *options,
                                  rea_error *error);

/* Frees the program and all its results. NULL is allowed. */
REA_API void rea_close(rea_program *program);

#endif
