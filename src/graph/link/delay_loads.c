/* Windows' delay imports. The first call through such a slot runs a thunk of the caller's own
 * module, which loads the DLL. So each call of one is also a call of its thunk. */
#include "graph/graph.h"

void rea__add_delay_loads(rea__job *job, rea_program *program) {
    rea_graph *graph = program->graph;
    rea__map thunks = {NULL, 0, 0}; /* from a module and the function that it imports */
    for (rea_id m = 0; m < program->images.count; m++) {
        const rea__image *image = program->images.items[m];
        for (size_t i = 0; image->bits && i < image->imports.count; i++) {
            if (!image->imports.items[i].delay_thunk) continue;
            rea_id thunk =
                rea__function_entered_at(program, m, image->imports.items[i].delay_thunk);
            rea_id target = rea__function_entered_at(program, m, rea__import_address(image, i));
            if (thunk != REA_NONE && target != REA_NONE)
                *rea__map_place(&job->scratch, &thunks, (uint64_t)m << 32 | target) = thunk;
        }
    }
    for (rea_id f = 0; thunks.count && f < graph->summary_count; f++) {
        const rea__summary *summary = &program->discovery->functions[f];
        for (uint32_t i = 0; i < summary->site_count; i++) {
            const rea__site *site = &summary->sites[i];
            rea_id target = rea__function_of(program, site->target);
            rea_id thunk = rea__map_get(&thunks, (uint64_t)summary->module << 32 | target);
            rea_call call = {site->address, site->height,    f, thunk, REA_CALL_INDIRECT,
                             site->is_tail, site->is_dynamic};
            if (thunk != REA_NONE) REA__PUSH(&job->keep, graph->added, call);
        }
    }
}
