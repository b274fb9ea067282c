/* What a real run does to its stack. This is the only part of rea that runs a program.
 *
 * The tracer needs Linux on x86-64, and runs 64- and 32-bit programs. Elsewhere, and under
 * REA_NO_TRACE, rea_trace_run fails with REA_ERROR_UNSUPPORTED; saved traces can still be read. */
#ifndef REA_API_TRACE_H
#define REA_API_TRACE_H

#include "api/code.h"
#include "api/report.h"

/* The version of a trace's JSON, which is also its saved form. */
#define REA_TRACE_VERSION 1

/* A file that the process had mapped as code, and that the trace speaks of. */
typedef struct rea_traced_module {
    const char *name, *path;
    const char *build_id; /* in hex, or NULL */
    uint64_t fingerprint; /* of its code and constants; 0 when it could not be read */
    bool is_traced;       /* it had breakpoints; otherwise it was only called or crashed in */
} rea_traced_module;

/* An address in a run. */
typedef struct rea_place {
    uint64_t address;          /* the file's own; the process's, when there is no module */
    uint64_t function_address; /* where `function` starts */
    const char *function;      /* the one that holds it, named as rea_function is; or NULL */
    const char *module_name;   /* or NULL */
    rea_id module;             /* in rea_trace.modules; REA_NONE for code that is in no file */
} rea_place;

/* An instruction that moved the stack pointer, calls and returns aside. */
typedef struct rea_adjustment {
    rea_place site;
    const char *instruction;
    int64_t bytes;     /* positive when it takes stack; the largest seen, either way */
    uint64_t stops;    /* how often it was seen, which can be less than how often it ran */
    bool is_dynamic;   /* its effect can differ from one time to the next */
    bool is_cut_short; /* its budget was spent, so a larger one may have gone unseen */
} rea_adjustment;

/* One target of an indirect call. */
typedef struct rea_observed_call {
    rea_place site, target;
    uint64_t stops;
    bool is_tail;
    bool is_cut_short; /* the site's budget was spent, so it may have had other targets */
} rea_observed_call;

/* One adjustment or indirect call, as it happened. */
typedef struct rea_event {
    int64_t bytes; /* of an adjustment */
    /* Bytes in use after an adjustment, or before a call, and -1 when that is not known. */
    int64_t height;    /* by the function, counted as a frame is; known only with `all` */
    int64_t depth;     /* by the thread, counted as its peak is */
    rea_id adjustment; /* in rea_trace.adjustments, or REA_NONE */
    rea_id call;       /* in rea_trace.calls, or REA_NONE */
    rea_id thread;     /* in rea_trace.threads */
} rea_event;

typedef struct rea_traced_thread {
    uint64_t peak; /* the most bytes in use below the stack pointer that it started with */
    /* False when the extent of its stack is not known; `peak` then counts only the stops. */
    bool is_measured;
    bool has_left_stack; /* it also ran on another, such as a fiber's, which `peak` leaves out */
} rea_traced_thread;

/* Where a stack overflowed, or else where a signal ended the program. */
typedef struct rea_fault {
    rea_place place;
    /* When `place` is outside the traced code: the call from there whose return address is nearest
     * on the stack. Its `function` is NULL otherwise. */
    rea_place caller;
    rea_id thread;
    int signal;
    bool is_overflow;
} rea_fault;

typedef struct rea_trace {
    int exit;      /* the program's status; 128 plus the signal when one ended it, as in a shell */
    int signal;    /* that signal, or 0 */
    uint64_t peak; /* the largest of any thread, in bytes */
    /* The worst case that the analysis gives for `main`, as rea_depth has it. */
    rea_place root;
    uint64_t depth;
    bool bounded;
    bool all;
    uint64_t stops;         /* at breakpoints */
    const rea_fault *fault; /* or NULL */
    const rea_traced_module *modules;
    const rea_traced_thread *threads;  /* in the order in which they started */
    const rea_adjustment *adjustments; /* in the order in which they first ran */
    const rea_observed_call *calls;    /* the same */
    const rea_event *events;           /* with `all` and no `on_event`: the log */
    const char *const *warnings;       /* each one line, on something that went unseen */
    size_t module_count, thread_count, adjustment_count, call_count, event_count, warning_count;
} rea_trace;

/* Zero means default in every field, and NULL means all defaults. The callbacks run on the calling
 * thread, and must not start another trace on it. */
typedef struct rea_trace_options {
    /* Log every adjustment and indirect call in order, from each entry of `from` to its return, in
     * that thread and in those that start meanwhile. */
    bool all;
    const char *from; /* as rea_graph_find takes it; implies `all`; default: main */
    /* Without `all`, a dynamic adjustment or an indirect call stops until so many stops in a row
     * have shown nothing new, and at most 50 times as often in all. Once the whole run has
     * spent 20 budgets, a twentieth is enough. Default: 200. */
    uint32_t budget;
    /* Takes each event while its thread waits. `trace` holds what has been seen so far, and its
     * arrays last until the callback returns. Returning false kills the program and ends the call
     * with REA_ERROR_CANCELLED. */
    bool (*on_event)(void *user, const rea_trace *trace, const rea_event *event);
    /* Takes the id of the process before it starts, and 0 once it is gone. */
    void (*on_process)(void *user, int id);
    /* Called when job control stops a thread of the program, which only SIGCONT wakes. */
    void (*on_suspend)(void *user);
    void *user;
} rea_trace_options;

/* Runs a program to its end. `command` is its name, which is looked up in PATH, its arguments and
 * then NULL. It inherits the environment and the open files. It is followed through exec; the
 * children that it forks run untraced. With `libraries` in `options`, its libraries are traced too.
 *
 * A program that fails or crashes is a result. When the call itself fails, or the calling thread
 * dies, the program is killed. No other thread may wait for any child meanwhile. The caller frees
 * the result with rea_trace_free. Returns NULL on failure. */
REA_API rea_trace *rea_trace_run(const char *const *command, const rea_trace_options *how,
                                 const rea_options *options, rea_error *error);
REA_API void rea_trace_free(rea_trace *trace);

/* A trace as a table or JSON. */
REA_API bool rea_write_trace(const rea_trace *trace, rea_format format, const rea_output *output,
                             rea_error *error);

/* Adds the calls in a trace's JSON to the graph of a program, as REA_CALL_OBSERVED. A target in a
 * file that the program lacks becomes an import. `name` stands for the trace in messages. A trace
 * of another build or version is refused, and adds nothing; when memory runs out, some of its calls
 * may have been added. Returns false on failure. */
REA_API bool rea_add_trace(rea_program *program, const void *json, size_t size, const char *name,
                           rea_error *error);

#endif
