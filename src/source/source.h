/* The source behind a graph's functions: what joins the debug layer's records to the analysis. */
#ifndef REA__SOURCE_H
#define REA__SOURCE_H

#include "cfg/cfg.h"
#include "graph/names.h"
#include "targets/path.h"

/* The place of an instruction of a function, or of its declaration. Empty for one with no code. */
REA__INTERNAL rea_source_place rea__place_in(rea__job *job, const rea_graph *graph, rea_id function,
                                             uint64_t address);
REA__INTERNAL rea_source_place rea__declaration_place(rea__job *job, const rea_graph *graph,
                                                      rea_id function);

/* The same for every function, in job->scratch, with no `function`. */
REA__INTERNAL const rea_source_place *rea__declaration_places(rea__job *job,
                                                              const rea_graph *graph);

/* What fills the frame of a function that has code, in `arena`. `builder` may be NULL at first, and
 * then gets one that serves again. */
REA__INTERNAL rea_locals rea__find_locals(rea__arena *arena, const rea_graph *graph,
                                          rea_id function, rea__builder **builder);

/* The same, given its variables. */
REA__INTERNAL rea_locals rea__account_for_frame(rea__arena *arena, const rea_graph *graph,
                                                rea_id function, rea__variables variables,
                                                rea__builder **builder);

/* Appends the calls that some found code makes or may make. `rules` may be NULL. */
REA__INTERNAL void rea__list_first_steps(rea__job *job, const rea_graph *graph,
                                         const rea__found *found, rea__path_rules *rules,
                                         rea__path_question *question);

/* ---- frame_slots.c ---- */

/* Bytes of a frame, by their offsets from the stack pointer before the call. */
typedef struct rea__frame_span {
    int64_t start, end;
} rea__frame_span;
typedef REA__ARRAY(rea__frame_span) rea__frame_spans;

/* What the instructions tell of a frame. */
typedef struct rea__frame_layout {
    const rea__cfg *cfg;
    int64_t body_height; /* after the prologue, with no argument pushed */
    rea__frame_spans saves, arguments;
} rea__frame_layout;

REA__INTERNAL rea__frame_layout rea__lay_out_frame(const rea__cfg *cfg,
                                                   const rea__variables *variables);

/* Where a slot starts in the frame. False when it is not known to lie there. */
REA__INTERNAL bool rea__offset_of_slot(const rea__frame_layout *layout,
                                       const rea__variable_slot *slot, int64_t *offset);

#endif
