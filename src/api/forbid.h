/* Paths under rules, and the gate that some functions must never reach others. */
#ifndef REA_API_FORBID_H
#define REA_API_FORBID_H

#include "api/depth.h"
#include "api/source.h"

/* Zero means default in every field, and NULL means all defaults. */
typedef struct rea_path_rules {
    /* Its hints, `profile` and `with_aborts` count. `calls` and `never` change the steps. */
    const rea_stack_options *hints;
    const char *const *exclude; /* names or patterns of functions that no path may enter */
    size_t exclude_count;
    bool only_proven; /* take no step that is only possible; a hinted one counts as proven */
} rea_path_rules;

/* As rea_graph_source_path. It assumes no profile unless one is given, and follows aborts. */
REA_API rea_source_path *rea_graph_path_under(const rea_graph *graph, rea_path_end from,
                                              rea_path_end to, const rea_path_rules *rules,
                                              rea_error *error);

/* One place where forbidden code is called or inlined, and a shortest way there. */
typedef struct rea_violation {
    rea_source_path way;
    /* If not NULL, the last function makes this system call, at `site`. */
    const char *system_call;
    uint64_t site;
} rea_violation;

typedef struct rea_violations {
    const rea_violation *items; /* for each `from` in turn; at most 1,000 */
    size_t count, total;
    /* What the answer could not look into. */
    const char *const *absent; /* the texts among `to` that stand for nothing */
    const rea_id *imports;     /* that are reached, and that no file defines */
    size_t absent_count, import_count;
    size_t open_call_count; /* that are reached, and may have targets from outside */
} rea_violations;

/* Finds where any of `from` can reach any of `to`. Each is a name or a pattern with * and ?, and
 * one of `to` may also name a system call, or nothing at all. Unless the rules say `with_aborts`,
 * it does not look inside what a hint or the profile says aborts. The caller frees the result with
 * rea_violations_free. Returns NULL on failure. */
REA_API rea_violations *rea_graph_forbid(const rea_graph *graph, const char *const *from,
                                         size_t from_count, const char *const *to, size_t to_count,
                                         const rea_path_rules *rules, rea_error *error);
REA_API void rea_violations_free(rea_violations *violations);

#endif
