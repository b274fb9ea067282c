/* A minimum cut, by Edmonds and Karp's algorithm: flow is pushed along shortest paths until the
 * sink is out of reach. */
#include "depth/questions/questions.h"

uint32_t rea__add_node(rea__network *network) {
    REA__PUSH(network->arena, network->first_arc, REA_NONE);
    return (uint32_t)network->first_arc.count - 1;
}

void rea__add_flow_arc(rea__network *network, uint32_t from, uint32_t to, uint32_t room) {
    for (int is_reverse = 0; is_reverse < 2; is_reverse++) {
        uint32_t *first = &network->first_arc.items[is_reverse ? to : from];
        rea__flow_arc arc = {is_reverse ? from : to, *first, is_reverse ? 0 : room};
        *first = (uint32_t)network->arcs.count;
        REA__PUSH(network->arena, network->arcs, arc);
    }
}

const bool *rea__find_minimum_cut(rea__network *network) {
    size_t count = network->first_arc.count, budget = ((size_t)1 << 26) + 8 * network->arcs.count;
    rea__flow_arc *arcs = network->arcs.items;
    bool *is_reached = REA__NEW_RAW(network->arena, bool, count);
    uint32_t *arrival = REA__NEW_RAW(network->arena, uint32_t, count);
    uint32_t *queue = REA__NEW_RAW(network->arena, uint32_t, count);
    for (size_t work = 0; work < budget; work += count / 16) {
        memset(is_reached, 0, count);
        size_t queued = 0;
        is_reached[queue[queued++] = 0] = true;
        for (size_t next = 0; next < queued && !is_reached[1]; next++) {
            for (uint32_t i = network->first_arc.items[queue[next]]; i != REA_NONE;
                 i = arcs[i].next) {
                work++;
                if (!arcs[i].room || is_reached[arcs[i].to]) continue;
                is_reached[queue[queued++] = arcs[i].to] = true;
                arrival[arcs[i].to] = i;
            }
        }
        if (!is_reached[1]) return is_reached;
        uint32_t flow = REA__UNLIMITED;
        for (uint32_t node = 1; node; node = arcs[arrival[node] ^ 1].to)
            flow = REA__MIN(flow, arcs[arrival[node]].room);
        for (uint32_t node = 1; node; node = arcs[arrival[node] ^ 1].to) {
            arcs[arrival[node]].room -= flow;
            arcs[arrival[node] ^ 1].room += flow;
        }
    }
    return NULL;
}
