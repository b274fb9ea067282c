/* Calls as the searches of a whole graph hold them. A rea_call for each would take as much memory
 * as the code does, so an edge has half of its size, and says where the rest is. */
#ifndef REA__EDGES_H
#define REA__EDGES_H

#include "graph/graph.h"

#define REA__FROM_NO_SITE ((uint32_t)1 << 31)

typedef struct rea__edge {
    rea_id from, to;
    uint32_t source; /* the index of a site of `from`; with REA__FROM_NO_SITE, of one of `others` */
    uint32_t height; /* of that site */
} rea__edge;

/* Grouped by caller, as rea__calls are. */
typedef struct rea__edges {
    const rea_graph *graph;
    rea__edge *items;
    size_t count, capacity;
    uint32_t *first;
    size_t function_count;
    REA__ARRAY(rea_call) others;
} rea__edges;

/* No edges yet, but room for the graph's calls. It needs REA__PART_SITES. */
REA__INLINE rea__edges rea__edges_for(rea__arena *arena, const rea_graph *graph) {
    rea__edges edges;
    REA__ZERO(edges);
    edges.graph = graph;
    edges.function_count = graph->functions.count;
    edges.first = REA__NEW(arena, uint32_t, edges.function_count + 1);
    REA__RESERVE(arena, edges, graph->parts->first_call[edges.function_count]);
    return edges;
}

/* The site of the call in hand, or NULL. */
REA__HOT const rea__site *rea__site_in_hand(const rea__call_reader *reader) {
    return reader->merged ? NULL : reader->site - 1;
}

/* `site` is the one that the call was read from, or NULL. */
REA__HOT rea__edge rea__edge_for(rea__arena *arena, rea__edges *edges, const rea_call *call,
                                 const rea__site *site) {
    rea__edge edge = {call->from, call->to, 0, (uint32_t)call->height};
    if (site && site->height == call->height) {
        edge.source = (uint32_t)(site - rea__summary_of(edges->graph, call->from)->sites);
    } else {
        edge.source = REA__FROM_NO_SITE | (uint32_t)edges->others.count;
        REA__PUSH(arena, edges->others, *call);
    }
    return edge;
}

REA__HOT uint64_t rea__edge_height(const rea__edges *edges, uint32_t index) {
    const rea__edge *edge = &edges->items[index];
    return edge->source & REA__FROM_NO_SITE
               ? edges->others.items[edge->source & ~REA__FROM_NO_SITE].height
               : edge->height;
}

REA__INLINE rea_call rea__edge_call(const rea__edges *edges, uint32_t index) {
    const rea__edge *edge = &edges->items[index];
    if (edge->source & REA__FROM_NO_SITE)
        return edges->others.items[edge->source & ~REA__FROM_NO_SITE];
    rea__call_reader reader = rea__own_calls_of(edges->graph, edge->from, 1);
    reader.site += edge->source;
    rea__next_call(&reader);
    return reader.call;
}

#endif
