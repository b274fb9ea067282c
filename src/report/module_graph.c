/* The graph of modules alone: how many calls of a view lead from each module to each other one.
 * The imports that no file defines count as one more module, less those of the start-up code. */
#include "report/view.h"

typedef struct rea__module_edge {
    uint64_t calls;
    rea_id from, to;
} rea__module_edge;

typedef struct rea__module_graph {
    const rea_graph *graph;
    rea__writer *out;
    rea__speller *speller;
    rea_id count;      /* with the one of the imports, which is last */
    uint32_t *sizes;   /* functions, by module */
    uint32_t *numbers; /* by module, counting those that have any */
    REA__ARRAY(rea__module_edge) edges;
} rea__module_graph;

static rea_id rea__module_node(const rea__module_graph *modules, rea_id function) {
    return REA__MIN(modules->graph->functions.items[function].module, modules->count - 1);
}

static const char *rea__module_node_name(const rea__module_graph *modules, rea_id module) {
    return module + 1 < modules->count ? rea__module_label(modules->speller, module) : "(imports)";
}

static void rea__count_module_calls(rea__module_graph *modules, const rea__selection *selection) {
    rea__arena *arena = &modules->out->job->scratch;
    rea__map places;
    REA__ZERO(places);
    for (size_t place = 0; place < selection->shown.count; place++) {
        rea_id f = selection->shown.items[place].function;
        modules->sizes[rea__module_node(modules, f)] +=
            !rea__is_runtime_import(&modules->graph->functions.items[f]);
        REA__EACH_CALL (each, modules->graph, f) {
            rea__module_edge edge = {0, rea__module_node(modules, f),
                                     rea__module_node(modules, each.call.to)};
            if (edge.from == edge.to ||
                rea__is_runtime_import(&modules->graph->functions.items[each.call.to]) ||
                rea__shown_place(selection, each.call.to) == REA_NONE)
                continue;
            uint32_t *index = rea__map_place(arena, &places, (uint64_t)edge.from << 32 | edge.to);
            if (*index == REA_NONE) {
                *index = (uint32_t)modules->edges.count;
                REA__PUSH(arena, modules->edges, edge);
            }
            modules->edges.items[*index].calls++;
        }
    }
    for (uint32_t m = 0, used = 0; m < modules->count; m++) {
        modules->numbers[m] = used;
        used += modules->sizes[m] != 0;
    }
}

static void rea__put_modules_json(const rea__module_graph *modules) {
    rea__writer *out = modules->out;
    rea__put(out, "{\"modules\":[");
    for (rea_id m = 0; m < modules->count; m++) {
        if (!modules->sizes[m]) continue;
        rea__put(out, modules->numbers[m] ? ",{\"id\":" : "{\"id\":");
        rea__put_number(out, modules->numbers[m]);
        rea__put(out, ",\"name\":");
        rea__put_json_text(out, rea_graph_module_name(modules->graph, m));
        rea__put(out, ",\"functions\":");
        rea__put_number(out, modules->sizes[m]);
        rea__put_char(out, '}');
    }
    rea__put(out, "],\"calls\":[");
    for (size_t i = 0; i < modules->edges.count; i++) {
        rea__put(out, i ? ",{\"from\":" : "{\"from\":");
        rea__put_number(out, modules->numbers[modules->edges.items[i].from]);
        rea__put(out, ",\"to\":");
        rea__put_number(out, modules->numbers[modules->edges.items[i].to]);
        rea__put(out, ",\"count\":");
        rea__put_number(out, modules->edges.items[i].calls);
        rea__put_char(out, '}');
    }
    rea__put_char(out, ']');
    rea__end_report_json(out, modules->graph);
}

static void rea__put_modules_table(const rea__module_graph *modules) {
    rea__writer *out = modules->out;
    rea__put(out, "     calls  from -> to\n");
    for (size_t i = 0; i < modules->edges.count; i++) {
        const rea__module_edge *edge = &modules->edges.items[i];
        rea__put_number_column(out, edge->calls, 10);
        rea__put(out, "  ");
        rea__put_visible(out, rea__module_node_name(modules, edge->from));
        rea__put(out, " -> ");
        rea__put_visible(out, rea__module_node_name(modules, edge->to));
        rea__put_char(out, '\n');
    }
}

/* A budget keeps the edges with the most calls, and the modules at their ends. */
static void rea__put_modules_dot(rea__module_graph *modules, size_t most_nodes) {
    rea__writer *out = modules->out;
    rea__module_edge *edges = modules->edges.items;
    bool *is_drawn = REA__NEW(&out->job->scratch, bool, modules->count);
    size_t nodes = 0, drawn_edges = 0, nodes_left_out = 0;
    rea__sort(&out->job->scratch, edges, modules->edges.count, sizeof *edges);
    rea__begin_dot(out);
    for (size_t i = modules->edges.count; i-- && drawn_edges / 3 < most_nodes;) {
        size_t fresh = (size_t)!is_drawn[edges[i].from] + !is_drawn[edges[i].to];
        if (nodes + fresh > most_nodes) continue;
        nodes += fresh;
        drawn_edges++;
        is_drawn[edges[i].from] = is_drawn[edges[i].to] = true;
        rea__put(out, "  m");
        rea__put_number(out, edges[i].from);
        rea__put(out, " -> m");
        rea__put_number(out, edges[i].to);
        rea__put(out, " [label=");
        rea__put_number(out, edges[i].calls);
        rea__put(out, "];\n");
    }
    for (rea_id m = 0; m < modules->count; m++) {
        if (!modules->sizes[m]) continue;
        if (!is_drawn[m] && nodes++ >= most_nodes) {
            nodes_left_out++;
            continue;
        }
        const char *name = rea__module_node_name(modules, m);
        rea__put(out, "  m");
        rea__put_number(out, m);
        rea__put(out, " [label=\"");
        rea__put_dot_text(out, name, strlen(name));
        rea__put(out, "\\n");
        rea__put_count(out, modules->sizes[m], "function");
        rea__put(out, m + 1 < modules->count ? "\"];\n" : "\", style=\"rounded,dashed\"];\n");
    }
    if (nodes_left_out || drawn_edges < modules->edges.count) {
        rea__put(out, "  label=\"left out: ");
        rea__put_count(out, nodes_left_out, "module");
        rea__put(out, " and ");
        rea__put_count(out, modules->edges.count - drawn_edges, "edge");
        rea__put(out, "\";\n");
    }
    rea__put(out, "}\n");
}

void rea__put_module_graph(rea__selection *selection, rea_format format) {
    rea__module_graph modules;
    REA__ZERO(modules);
    modules.graph = selection->graph;
    modules.out = selection->speller.out;
    modules.speller = &selection->speller;
    modules.count = (rea_id)selection->graph->modules.count + 1;
    modules.sizes = REA__NEW(&modules.out->job->scratch, uint32_t, modules.count);
    modules.numbers = REA__NEW(&modules.out->job->scratch, uint32_t, modules.count);
    rea__count_module_calls(&modules, selection);
    if (format == REA_FORMAT_JSON)
        rea__put_modules_json(&modules);
    else if (format == REA_FORMAT_TABLE)
        rea__put_modules_table(&modules);
    else
        rea__put_modules_dot(&modules,
                             selection->view.max_nodes ? selection->view.max_nodes : SIZE_MAX);
}
