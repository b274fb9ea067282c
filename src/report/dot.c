/* A view of a graph as DOT: callers on the left, modules as clusters, frames on the nodes. Proven
 * calls are dark, observed ones green, and possible ones orange and dotted. A picture that has a
 * node budget also has one for edges, since it is they that make dot slow. Its caption says what
 * was left out. */
#include "report/view.h"

typedef struct rea__drawn_edge {
    uint32_t from, to; /* places */
    rea_call_kind kind;
    bool is_needed; /* an edge of the search tree from the focus */
} rea__drawn_edge;

typedef struct rea__picture {
    rea__selection *selection;
    rea__writer *out;
    REA__ARRAY(rea__drawn_edge) edges;
    uint32_t *edge_to;       /* by place: its last index in `edges` */
    rea__set *shown_targets; /* by set; without members until it is first used */
    uint64_t *by_id;         /* the functions shown, sorted, once there are `shown_targets` */
    size_t possible_budget, edges_left_out;
    bool is_possible_cut;
    unsigned kinds; /* a bit for each rea_call_kind that is drawn */
} rea__picture;

void rea__begin_dot(rea__writer *out) {
    rea__put(out, "digraph calls {\n"
                  "  graph [rankdir=LR, fontname=Helvetica, fontsize=11, nodesep=0.15, ranksep=0.6,"
                  " newrank=true, labeljust=l];\n"
                  "  node [shape=box, style=\"rounded,filled\", fillcolor=\"#f4f6f8\","
                  " color=\"#57606a\", fontname=Helvetica, fontsize=11, height=0.3];\n"
                  "  edge [color=\"#424a53\", arrowsize=0.7, fontname=Helvetica, fontsize=9];\n");
}

void rea__put_dot_text(rea__writer *out, const char *text, size_t size) {
    enum { HEAD = 36, TAIL = 32 };
    if (size > HEAD + TAIL + 3) {
        size_t head = HEAD, tail = size - TAIL;
        while (head > HEAD - 3 && (text[head] & 0xc0) == 0x80) head--;
        while (tail < size - TAIL + 3 && (text[tail] & 0xc0) == 0x80) tail++;
        rea__put_escaped(out, REA__FOR_DOT, text, head);
        rea__put(out, "...");
        text += tail;
        size -= tail;
    }
    rea__put_escaped(out, REA__FOR_DOT, text, size);
}

/* ---- Nodes ---- */

static const char *rea__side_noun(unsigned side) { return side ? "caller" : "callee"; }

static void rea__put_node_facts(rea__picture *picture, const rea__shown *shown) {
    rea__writer *out = picture->out;
    const rea__open_calls *open = &picture->selection->parts->open_calls;
    const rea_function *function = &picture->selection->graph->functions.items[shown->function];
    const char *separator = "\\n";
    if (function->is_inlined) {
        rea__put(out, "\\ninlined");
    } else if (!function->is_import) {
        rea__put(out, "\\n");
        rea__put_number(out, function->frame.size);
        rea__put(out, " B");
        if (function->frame.kind) rea__put_char(out, ' ');
        if (function->frame.kind) rea__put(out, rea__frame_kind_name(function->frame.kind));
        separator = ", ";
    }
    uint32_t open_count = open->first[shown->function + 1] - open->first[shown->function];
    if (open_count) {
        rea__put(out, ", ");
        rea__put_count(out, open_count, "open call");
    }
    for (unsigned side = 0; side < 2; side++) {
        if (!shown->hidden[side] || shown->is_folded[side]) continue;
        rea__put(out, separator);
        rea__put_char(out, '+');
        rea__put_count(out, shown->hidden[side], rea__side_noun(side));
    }
}

static void rea__put_node(rea__picture *picture, uint32_t place) {
    enum { LARGE_FRAME = 4096, LONGEST_SIGNATURE = 40, LONGEST_TOOLTIP = 1000 };
    rea__writer *out = picture->out;
    rea__selection *selection = picture->selection;
    const rea__shown *shown = &selection->shown.items[place];
    const rea_function *function = &selection->graph->functions.items[shown->function];
    const char *label = rea__label_of(&selection->speller, shown->function);
    size_t whole = strlen(label), size = whole;
    if (label != function->name && size > LONGEST_SIGNATURE) size = rea__parameters_start(label);
    rea__put(out, "  f");
    rea__put_number(out, place);
    rea__put(out, " [label=\"");
    rea__put_dot_text(out, label, size);
    if (size < whole) rea__put(out, "(...)");
    rea__put_node_facts(picture, shown);
    if (whole > LONGEST_SIGNATURE) {
        /* Graphviz reads a tooltip's escapes twice, so it gets none. */
        rea__put(out, "\", tooltip=\"");
        rea__put_escaped(out, REA__FOR_DOT, label,
                         REA__MIN(strcspn(label, "\\"), (size_t)LONGEST_TOOLTIP));
    }
    rea__put_char(out, '"');
    if (selection->view.focus && !place)
        rea__put(out, ", fillcolor=\"#ffe58a\", penwidth=2");
    else if (function->is_import)
        rea__put(out, ", style=\"rounded,dashed\", fontcolor=\"#57606a\"");
    else if (function->frame.kind || function->frame.size >= LARGE_FRAME)
        rea__put(out, ", fillcolor=\"#ffd8d3\"");
    rea__put(out, "];\n");
}

static void rea__put_folds(rea__picture *picture, uint32_t place) {
    rea__writer *out = picture->out;
    const rea__shown *shown = &picture->selection->shown.items[place];
    for (unsigned side = 0; side < 2; side++) {
        if (!shown->is_folded[side]) continue;
        const char *fold = side ? "more_callers" : "more_callees";
        rea__put(out, "  ");
        rea__put(out, fold);
        rea__put_number(out, place);
        rea__put(out, " [label=\"and ");
        rea__put_number(out, shown->hidden[side]);
        rea__put(out, " more\", shape=plaintext, style=\"\", fontcolor=\"#57606a\"];\n  ");
        rea__put(out, side ? fold : "f");
        rea__put_number(out, place);
        rea__put(out, " -> ");
        rea__put(out, side ? "f" : fold);
        rea__put_number(out, place);
        rea__put(out, " [color=\"#afb8c1\"];\n");
    }
}

static void rea__put_nodes(rea__picture *picture) {
    rea__writer *out = picture->out;
    const rea__selection *selection = picture->selection;
    const rea_graph *graph = selection->graph;
    size_t count = selection->shown.count;
    uint64_t *order = REA__NEW_RAW(&out->job->scratch, uint64_t, count);
    for (size_t i = 0; i < count; i++)
        order[i] =
            (uint64_t)graph->functions.items[selection->shown.items[i].function].module << 32 | i;
    rea__sort(&out->job->scratch, order, count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        rea_id module = (rea_id)(order[i] >> 32);
        const char *name = graph->modules.count > 1
                               ? rea__module_label(&picture->selection->speller, module)
                               : NULL;
        if (name && (!i || order[i - 1] >> 32 != module)) {
            rea__put(out, "  subgraph cluster_");
            rea__put_number(out, module);
            rea__put(out, " {\n  style=rounded; color=\"#8c959f\"; label=\"");
            rea__put_dot_text(out, name, strlen(name));
            rea__put(out, "\";\n");
        }
        rea__put_node(picture, (uint32_t)order[i]);
        if (name && (i + 1 == count || order[i + 1] >> 32 != module)) rea__put(out, "  }\n");
    }
    for (uint32_t place = 0; place < count; place++) rea__put_folds(picture, place);
}

/* ---- Edges ---- */

/* All calls between two functions become one edge, of the best proven kind. */
static void rea__add_drawn_edge(rea__picture *picture, uint32_t from, rea_id callee,
                                rea_call_kind kind) {
    const rea__shown *shown = picture->selection->shown.items;
    uint32_t to = rea__shown_place(picture->selection, callee);
    if (to == REA_NONE) return;
    uint32_t last = picture->edge_to[to];
    if (last < picture->edges.count && picture->edges.items[last].from == from) {
        picture->edges.items[last].kind = REA__MIN(picture->edges.items[last].kind, kind);
        return;
    }
    bool is_needed = (shown[to].parent == shown[from].function && shown[to].side == REA__CALLEES) ||
                     (shown[from].parent == callee && shown[from].side == REA__CALLERS) ||
                     (picture->selection->view.focus && (!from || !to));
    if (kind >= REA_CALL_POSSIBLE && !is_needed) {
        picture->is_possible_cut |= !picture->possible_budget;
        if (!picture->possible_budget) return;
        picture->possible_budget--;
    }
    rea__drawn_edge edge = {from, to, kind, is_needed};
    picture->edge_to[to] = (uint32_t)picture->edges.count;
    REA__PUSH(&picture->out->job->scratch, picture->edges, edge);
}

/* Many calls share a large target set, so it is intersected with the picture only once. */
static const rea__set *rea__shown_targets(rea__picture *picture, uint32_t number) {
    const rea__selection *selection = picture->selection;
    const rea__targets *targets = selection->targets;
    const rea__set *all = &targets->sets[number];
    if (selection->is_whole || !all->count) return all;
    rea__arena *arena = &picture->out->job->scratch;
    size_t count = selection->shown.count;
    if (!picture->shown_targets) {
        picture->shown_targets = REA__NEW(arena, rea__set, targets->set_count);
        picture->by_id = REA__NEW_RAW(arena, uint64_t, count);
        for (size_t i = 0; i < count; i++) picture->by_id[i] = selection->shown.items[i].function;
        rea__sort(arena, picture->by_id, count, sizeof *picture->by_id);
    }
    rea__set *set = &picture->shown_targets[number];
    if (set->members) return set;
    rea_id *members = REA__NEW_RAW(arena, rea_id, REA__MIN(all->count, count));
    /* Iterate over the shorter of the two lists. */
    for (size_t i = 0; i < REA__MIN(all->count, count); i++) {
        rea_id f = count < all->count ? (rea_id)picture->by_id[i] : all->members[i];
        if (count < all->count ? rea__is_in_set(selection, number, f)
                               : rea__shown_place(selection, f) != REA_NONE)
            members[set->count++] = f;
    }
    set->members = members;
    return set;
}

static void rea__add_edges_from(rea__picture *picture, uint32_t place) {
    const rea__selection *selection = picture->selection;
    const rea__parts *parts = selection->parts;
    rea_id f = selection->shown.items[place].function;
    REA__EACH_CALL (each, selection->graph, f)
        rea__add_drawn_edge(picture, place, each.call.to, each.call.kind);
    if (!selection->targets) return;
    if (selection->view.possible)
        REA__EACH (i, parts->callbacks, f)
            rea__add_drawn_edge(picture, place, parts->callbacks.items[i].to, REA_CALL_CALLBACK);
    REA__EACH (i, parts->open_calls, f) {
        if (picture->is_possible_cut && !selection->view.focus) return;
        const rea__set *set = rea__shown_targets(picture, selection->targets->set_of_call[i]);
        for (size_t m = 0; m < set->count; m++)
            rea__add_drawn_edge(picture, place, set->members[m], REA_CALL_POSSIBLE);
    }
}

static void rea__put_edges(rea__picture *picture, size_t most_edges) {
    static const char *const styles[] = {"",
                                         " [style=dashed]",
                                         " [color=\"#0550ae\", arrowhead=odiamond]",
                                         " [color=\"#1a7f37\", arrowhead=vee, penwidth=1.5]",
                                         " [color=\"#d9730d\", style=dotted, arrowhead=empty]",
                                         " [color=\"#d9730d\", style=dotted, arrowhead=odot]"};
    rea__writer *out = picture->out;
    enum { CROWD = 24 };
    const rea__shown *shown = picture->selection->shown.items;
    bool is_crowded = picture->selection->view.focus && picture->selection->shown.count > CROWD;
    size_t spare = most_edges;
    for (size_t i = 0; i < picture->edges.count; i++)
        spare -= spare && picture->edges.items[i].is_needed;
    for (size_t i = 0; i < picture->edges.count; i++) {
        const rea__drawn_edge *edge = &picture->edges.items[i];
        /* Calls that go past the focus, from its callers to its callees, are the longest lines. */
        bool goes_past = is_crowded && shown[edge->from].levels[REA__CALLEES] == REA_NONE &&
                         shown[edge->to].levels[REA__CALLERS] == REA_NONE;
        if (!edge->is_needed && (!spare || goes_past)) {
            picture->edges_left_out++;
            continue;
        }
        spare -= !edge->is_needed;
        picture->kinds |= 1u << edge->kind;
        rea__put(out, "  f");
        rea__put_number(out, edge->from);
        rea__put(out, " -> f");
        rea__put_number(out, edge->to);
        /* In a crowded picture, the calls by which the functions were found stand out. */
        bool is_faint = !edge->is_needed && is_crowded && edge->kind <= REA_CALL_TAIL;
        rea__put(out, styles[edge->kind]);
        if (is_faint) rea__put(out, " [color=\"#b6bec8\", weight=0]");
        rea__put(out, ";\n");
    }
}

static void rea__put_omission(rea__writer *out, size_t count, const char *noun, const char *why) {
    if (!count) return;
    rea__put(out, "left out: ");
    rea__put_count(out, count, noun);
    rea__put(out, why);
    rea__put(out, "\\l");
}

static void rea__put_caption(rea__picture *picture) {
    static const char *const legend[] = {"",
                                         "dashed: tail call\\l",
                                         "blue: through a pointer, proven\\l",
                                         "green: observed in a run\\l",
                                         "orange, dotted: only possible\\l",
                                         "orange, ringed: possible callback\\l"};
    rea__writer *out = picture->out;
    const rea__selection *selection = picture->selection;
    rea__put(out, "  label=\"");
    for (size_t kind = 0; kind < REA__COUNT(legend); kind++)
        if (picture->kinds >> kind & 1) rea__put(out, legend[kind]);
    rea__put_omission(out, selection->left_out_count, "function",
                      selection->view.focus ? " next to these, and what lies beyond"
                                            : " with fewer calls than these");
    rea__put_omission(out, selection->excluded_count, "function", " by pattern");
    rea__put_omission(out, picture->edges_left_out, "edge", " between the functions shown");
    if (picture->is_possible_cut) rea__put(out, "left out: further possible edges\\l");
    if (!selection->graph->is_complete) rea__put(out, "part of the input could not be read\\l");
    rea__put(out, "\";\n}\n");
}

void rea__put_graph_dot(rea__selection *selection) {
    rea__picture picture;
    REA__ZERO(picture);
    picture.selection = selection;
    picture.out = selection->speller.out;
    size_t count = selection->shown.count;
    picture.edge_to = REA__NEW_RAW(&picture.out->job->scratch, uint32_t, count);
    memset(picture.edge_to, 0xff, count * sizeof *picture.edge_to);
    picture.possible_budget = 1000 + 4 * count;
    for (uint32_t place = 0; place < count; place++) rea__add_edges_from(&picture, place);

    bool has_budget = selection->view.focus || selection->view.max_nodes;
    size_t most_edges = selection->left_out_count ? 2 * count : 200 + 4 * count;
    rea__begin_dot(picture.out);
    rea__put_nodes(&picture);
    rea__put_edges(&picture, has_budget ? most_edges : SIZE_MAX);
    rea__put_caption(&picture);
}
