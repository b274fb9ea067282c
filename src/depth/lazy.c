/* Lazy binding. The first call through a lazy PLT slot runs glibc's _dl_runtime_resolve on the
 * caller's stack. Any call to a function that the caller's module binds so is taken to be the
 * first.
 *
 * On x86-64 that routine saves the vector registers in an area whose size the processor decides, so
 * no analysis can bound it: with AVX-512 and no XSAVEC it holds 2,904 bytes. The lookup of the
 * symbol then takes under 700. The profile has the figures. */
#include "depth/lazy.h"

static void rea__mark_lazy(rea__arena *arena, rea__lazy_calls *lazy, rea_id module, rea_id target,
                           rea_id bound) {
    if (target == REA_NONE) return;
    lazy->is_target[target] = true;
    *rea__map_place(arena, &lazy->bound, (uint64_t)module << 32 | target) = bound;
}

/* A call of an IFUNC has an edge to each address that the resolver, or a helper of it, takes. */
static void rea__mark_lazy_choices(rea__arena *arena, const rea_graph *graph, rea__lazy_calls *lazy,
                                   rea_id module, rea_id resolver) {
    const rea__summary *own = rea__summary_of(graph, resolver);
    for (uint32_t next = 0; own && next <= own->site_count; next++) {
        const rea__summary *chooser =
            next ? rea__summary_of(graph, rea__target_function(own->sites[next - 1].target)) : own;
        for (uint32_t i = 0; chooser && i < chooser->taking_count; i++)
            rea__mark_lazy(arena, lazy, module,
                           rea__function_of(graph->program, chooser->takings[i].target), resolver);
    }
}

rea__lazy_calls rea__find_lazy_calls(rea__arena *arena, const rea_graph *graph) {
    rea__lazy_calls lazy = {REA__NEW(arena, bool, graph->functions.count), {NULL, 0, 0}};
    for (rea_id m = 0; rea__image_of(graph, m); m++) {
        const rea__image *image = rea__image_of(graph, m);
        for (size_t i = 0; image->bits && i < image->imports.count; i++) {
            const rea__import *import = &image->imports.items[i];
            if (!import->is_lazy) continue;
            rea_id users = import->is_canonical ? REA_NONE : m;
            rea_id bound =
                rea__function_entered_at(graph->program, m, rea__import_address(image, i));
            rea__mark_lazy(arena, &lazy, users, bound, bound);
            if (import->is_ifunc) rea__mark_lazy_choices(arena, graph, &lazy, users, bound);
        }
    }
    return lazy;
}

rea_id rea__bound_lazily(const rea_graph *graph, const rea__lazy_calls *lazy, rea_id from,
                         rea_id to) {
    if (!lazy->is_target[to]) return REA_NONE;
    rea_id module = graph->functions.items[from].module;
    rea_id bound = rea__map_get(&lazy->bound, (uint64_t)module << 32 | to);
    return bound != REA_NONE ? bound : rea__map_get(&lazy->bound, (uint64_t)REA_NONE << 32 | to);
}
