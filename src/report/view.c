/* Selecting part of a graph. Around a focus the search is breadth first, separately towards callees
 * and callers. When that overruns a picture's budget, it starts again and grows best first: near
 * functions before far ones, and the first few neighbours of each before the rest of a hub's. */
#include "report/view.h"

static void rea__clear_function_map(const rea__selection *selection, rea__function_map *map) {
    size_t count = selection->graph->functions.count;
    REA__ZERO(map->map);
    if (!selection->view.possible) return;
    if (!map->array)
        map->array = REA__NEW_RAW(&selection->speller.out->job->scratch, uint32_t, count);
    memset(map->array, 0xff, count * sizeof *map->array);
}

REA__HOT uint32_t *rea__function_place(rea__arena *arena, rea__function_map *map, rea_id function) {
    return map->array ? &map->array[function] : rea__map_place(arena, &map->map, function);
}

static bool rea__is_excluded(rea__selection *selection, rea_id function) {
    const rea_view *view = &selection->view;
    if (!view->exclude_count) return false;
    uint32_t known = rea__map_get(&selection->is_excluded, function);
    if (known != REA_NONE) return known;
    const char *name = selection->graph->functions.items[function].name;
    const char *label = rea__label_of(&selection->speller, function);
    bool matches = false;
    for (size_t i = 0; i < view->exclude_count && !matches; i++)
        matches = rea__matches_name(view->exclude[i], name, label != name ? label : NULL);
    matches &= !view->focus || view->focus->id != function;
    selection->excluded_count += matches;
    *rea__map_place(&selection->speller.out->job->scratch, &selection->is_excluded, function) =
        matches;
    return matches;
}

static rea__shown *rea__show(rea__selection *selection, rea_id function, rea_id parent,
                             unsigned side) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    uint32_t place = selection->is_whole ? REA_NONE : rea__shown_place(selection, function);
    if (place != REA_NONE) return &selection->shown.items[place];
    rea__shown shown = {function, parent, {REA_NONE, REA_NONE}, {0, 0}, {0, 0}, (uint8_t)side};
    REA__PUSH(arena, selection->shown, shown);
    if (!selection->is_whole)
        *rea__function_place(arena, &selection->places, function) =
            (uint32_t)selection->shown.count - 1;
    return &selection->shown.items[selection->shown.count - 1];
}

REA__HOT void rea__meet(rea__selection *selection, rea_id function, rea__ids *list) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    if (selection->view.exclude_count && rea__is_excluded(selection, function)) return;
    uint32_t *last = rea__function_place(arena, &selection->met, function);
    if (*last == selection->list_count) return;
    *last = selection->list_count;
    REA__PUSH(arena, *list, function);
}

/* Whether neither the current list nor `is_used`, which may be NULL, has taken this target set. */
static bool rea__open_set(rea__selection *selection, uint32_t set, bool *is_used) {
    if (selection->opened[set] == selection->list_count || (is_used && is_used[set])) return false;
    selection->opened[set] = selection->list_count;
    if (is_used) is_used[set] = true;
    return true;
}

static void rea__meet_possible(rea__selection *selection, rea_id f, unsigned side, bool *is_used,
                               rea__ids *list) {
    const rea__parts *parts = selection->parts;
    if (side == REA__CALLEES) {
        if (selection->view.possible)
            REA__EACH (i, parts->callbacks, f)
                rea__meet(selection, parts->callbacks.items[i].to, list);
        REA__EACH (i, parts->open_calls, f) {
            const rea__set *set = &selection->targets->sets[selection->targets->set_of_call[i]];
            if (!rea__open_set(selection, selection->targets->set_of_call[i], is_used)) continue;
            for (size_t m = 0; m < set->count; m++) rea__meet(selection, set->members[m], list);
        }
        return;
    }
    REA__EACH (r, parts->references, f) {
        rea_id from = parts->references.items[r].from;
        if (from == REA_NONE || !selection->view.possible) continue;
        REA__EACH (i, parts->callbacks, from) {
            if (parts->callbacks.items[i].to == f) rea__meet(selection, from, list);
        }
    }
    for (uint32_t set = 0; set < selection->targets->set_count; set++) {
        if ((is_used && is_used[set]) || !rea__is_in_set(selection, set, f)) continue;
        if (is_used) is_used[set] = true;
        REA__EACH (i, selection->targets->users, set)
            rea__meet(selection, selection->targets->users.items[i], list);
    }
}

/* Replaces `list` by the distinct callees or callers of `f`, proven ones first. */
static void rea__list_neighbours(rea__selection *selection, rea_id f, unsigned side, bool *is_used,
                                 rea__ids *list) {
    const rea__caller_ids *callers = &selection->parts->caller_ids;
    list->count = 0;
    selection->list_count++;
    if (side == REA__CALLEES) {
        REA__EACH_CALL (each, selection->graph, f) rea__meet(selection, each.call.to, list);
    } else {
        REA__EACH (i, *callers, f) rea__meet(selection, callers->items[i], list);
    }
    if (selection->targets) rea__meet_possible(selection, f, side, is_used, list);
}

static void rea__show_only_focus(rea__selection *selection) {
    selection->shown.count = 0;
    rea__clear_function_map(selection, &selection->places);
    rea__shown *focus = rea__show(selection, selection->view.focus->id, REA_NONE, 0);
    focus->levels[REA__CALLEES] = focus->levels[REA__CALLERS] = 0;
}

/* Returns false as soon as there are too many. */
static bool rea__select_levels(rea__selection *selection, unsigned side, size_t most_nodes) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    bool *is_used =
        selection->targets ? REA__NEW(arena, bool, selection->targets->set_count) : NULL;
    rea__ids queue, list;
    REA__ZERO(queue);
    REA__ZERO(list);
    REA__PUSH(arena, queue, selection->view.focus->id);
    for (size_t next = 0; next < queue.count; next++) {
        rea_id f = queue.items[next];
        uint32_t level = selection->shown.items[rea__shown_place(selection, f)].levels[side];
        if (level >= selection->most_levels[side]) break;
        rea__list_neighbours(selection, f, side, is_used, &list);
        for (size_t i = 0; i < list.count; i++) {
            rea__shown *shown = rea__show(selection, list.items[i], f, side);
            if (selection->shown.count > most_nodes) return false;
            if (shown->levels[side] != REA_NONE) continue;
            shown->levels[side] = level + 1;
            REA__PUSH(arena, queue, list.items[i]);
        }
    }
    return true;
}

/* ---- Within a budget ---- */

/* The callers or the callees of a shown function, and how many of them are shown so far. */
typedef struct rea__fan {
    rea__ids neighbours;
    size_t next, taken;
    uint64_t cost; /* of its own function */
    uint32_t place, level;
    unsigned side;
} rea__fan;

typedef REA__ARRAY(rea__fan) rea__fans;

/* Neighbours that lead somewhere come first, then those with a name, then the large frames. */
static void rea__order_neighbours(rea__selection *selection, unsigned side, rea__ids *list) {
    enum { LARGEST_FRAME = (1 << 30) - 1 };
    rea__arena *arena = &selection->speller.out->job->scratch;
    const uint32_t *first =
        side ? selection->parts->caller_ids.first : selection->parts->first_call;
    if (selection->view.possible) return; /* the proven ones stay first */
    uint64_t *keys = REA__NEW_RAW(arena, uint64_t, list->count);
    for (size_t i = 0; i < list->count; i++) {
        rea_id f = list->items[i];
        const rea_function *function = &selection->graph->functions.items[f];
        uint64_t smallness =
            LARGEST_FRAME - REA__MIN(function->frame.size, (uint64_t)LARGEST_FRAME);
        keys[i] = (uint64_t)(first[f] == first[f + 1]) << 63 |
                  (uint64_t)!strncmp(function->name, "sub_", 4) << 62 | smallness << 32 | f;
    }
    rea__sort(arena, keys, list->count, sizeof *keys);
    for (size_t i = 0; i < list->count; i++) list->items[i] = (rea_id)keys[i];
    rea__resize(arena, keys, list->count * sizeof *keys, 0);
}

static void rea__open_fan(rea__selection *selection, rea__fans *fans, uint32_t place, unsigned side,
                          uint32_t level, uint64_t cost) {
    selection->shown.items[place].levels[side] = level;
    if (level >= selection->most_levels[side]) return;
    rea__fan fan = {{NULL, 0, 0}, 0, 0, cost, place, level, side};
    rea__list_neighbours(selection, selection->shown.items[place].function, side, NULL,
                         &fan.neighbours);
    rea__order_neighbours(selection, side, &fan.neighbours);
    REA__PUSH(&selection->speller.out->job->scratch, *fans, fan);
}

/* Steps over the neighbours that are shown already, and returns whether any is left. */
static bool rea__fan_has_more(const rea__selection *selection, rea__fan *fan) {
    while (fan->next < fan->neighbours.count &&
           rea__shown_place(selection, fan->neighbours.items[fan->next]) != REA_NONE)
        fan->next++;
    return fan->next < fan->neighbours.count;
}

/* Whether hidden neighbours get a summary node, as those of the focus and of hubs do. Others are
 * only counted in their function's label. */
static bool rea__fan_folds(const rea__fan *fan) {
    enum { HUB = 8 };
    return !fan->level || (fan->taken && fan->neighbours.count >= HUB);
}

static uint64_t rea__next_cost(const rea__fan *fan) {
    enum { COST_OF_A_LEVEL = 3 };
    return fan->cost + COST_OF_A_LEVEL + fan->taken * (fan->level ? 4 : 1);
}

static void rea__count_hidden(rea__selection *selection, const rea__fans *fans, size_t most_nodes) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    size_t nodes = selection->shown.count;
    selection->list_count++;
    rea__ids all;
    REA__ZERO(all);
    for (size_t i = 0; i < fans->count; i++) {
        const rea__fan *fan = &fans->items[i];
        rea__shown *shown = &selection->shown.items[fan->place];
        for (size_t n = fan->next; n < fan->neighbours.count; n++) {
            if (rea__shown_place(selection, fan->neighbours.items[n]) != REA_NONE) continue;
            shown->hidden[fan->side]++;
            rea__meet(selection, fan->neighbours.items[n], &all);
        }
        shown->is_folded[fan->side] =
            shown->hidden[fan->side] && rea__fan_folds(fan) && nodes < most_nodes;
        nodes += shown->is_folded[fan->side];
    }
    selection->left_out_count = all.count;
    REA__RELEASE(arena, all);
}

static void rea__select_best(rea__selection *selection, size_t most_nodes) {
    rea__fans fans;
    REA__ZERO(fans);
    rea__show_only_focus(selection);
    rea__open_fan(selection, &fans, 0, REA__CALLEES, 0, 0);
    rea__open_fan(selection, &fans, 0, REA__CALLERS, 0, 0);
    for (;;) {
        rea__fan *best = NULL;
        size_t nodes = selection->shown.count;
        for (rea__fan *fan = fans.items; fan && fan < fans.items + fans.count; fan++) {
            if (!rea__fan_has_more(selection, fan)) continue;
            nodes += rea__fan_folds(fan);
            if (!best || rea__next_cost(fan) < rea__next_cost(best)) best = fan;
        }
        if (!best || nodes >= most_nodes) break;
        uint64_t cost = rea__next_cost(best);
        nodes -= rea__fan_folds(best);
        best->taken++;
        if (nodes + rea__fan_folds(best) >= most_nodes) {
            best->taken--;
            break;
        }
        rea__show(selection, best->neighbours.items[best->next],
                  selection->shown.items[best->place].function, best->side);
        rea__open_fan(selection, &fans, (uint32_t)selection->shown.count - 1, best->side,
                      best->level + 1, cost);
    }
    rea__count_hidden(selection, &fans, most_nodes);
}

/* With no focus, a budget keeps the functions that have the most calls. */
static void rea__select_all(rea__selection *selection, size_t most_nodes) {
    rea__job *job = selection->speller.out->job;
    size_t count = selection->graph->functions.count;
    selection->is_whole = !selection->view.exclude_count && count <= most_nodes;
    if (count <= most_nodes) {
        for (rea_id f = 0; f < count; f++)
            if (!rea__is_excluded(selection, f)) rea__show(selection, f, REA_NONE, 0);
        return;
    }
    const rea__parts *parts = rea__require(job, selection->graph, REA__PART_CALLER_IDS);
    rea__addresses keys;
    REA__ZERO(keys);
    for (rea_id f = 0; f < count; f++) {
        uint32_t calls = parts->first_call[f + 1] - parts->first_call[f] +
                         parts->caller_ids.first[f + 1] - parts->caller_ids.first[f];
        if (!rea__is_excluded(selection, f))
            REA__PUSH(&job->scratch, keys, (uint64_t)~calls << 32 | f);
    }
    rea__sort(&job->scratch, keys.items, keys.count, sizeof *keys.items);
    for (size_t i = 0; i < keys.count && i < most_nodes; i++)
        rea__show(selection, (rea_id)keys.items[i], REA_NONE, 0);
    selection->left_out_count = keys.count - selection->shown.count;
}

void rea__select(rea__selection *selection, rea__writer *out, const rea_graph *graph,
                 const rea_view *view, size_t most_nodes, bool is_picture) {
    enum { DEFAULT_LEVELS = 4 };
    REA__ZERO(*selection);
    selection->speller = rea__speller_of(out, graph);
    selection->graph = graph;
    selection->view = *view;
    unsigned parts = view->focus ? REA__PART_CALLER_IDS : REA__PART_SITES;
    if (view->possible) parts |= REA__PART_CALLBACKS;
    if (view->possible && view->focus) parts |= REA__PART_REFERENCES;
    selection->parts = rea__require(out->job, graph, parts);
    if (view->possible)
        selection->targets = rea__require_targets(out->job, graph);
    else if (is_picture && !view->modules && rea__may_have_small_sets(out->job, graph))
        selection->targets = rea__small_targets(out->job, graph);
    if (!view->focus) {
        rea__select_all(selection, most_nodes);
        return;
    }
    rea__check_id(out->job, graph, view->focus->id);
    const int levels[] = {view->callees, view->callers};
    for (size_t side = 0; side < 2; side++)
        selection->most_levels[side] =
            levels[side] ? (uint32_t)REA__MAX(levels[side], 0) : (uint32_t)DEFAULT_LEVELS;
    rea__clear_function_map(selection, &selection->met);
    if (selection->targets)
        selection->opened = REA__NEW(&out->job->scratch, uint32_t, selection->targets->set_count);
    rea__show_only_focus(selection);
    if (!rea__select_levels(selection, REA__CALLEES, most_nodes) ||
        !rea__select_levels(selection, REA__CALLERS, most_nodes))
        rea__select_best(selection, most_nodes);
}
