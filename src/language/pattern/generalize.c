/* Finding a small automaton for one rule by merging the scanner's states.
 *
 * A pattern must match the texts for which its rule wins, and may match those that an earlier rule
 * takes. Flex's automaton is the product of its rules' automata, so the pattern's own is a quotient
 * of it. States are merged greedily from the start outward, as RPNI does to learn a language from
 * samples; a merge forces those of the successors, and is undone if a text then must and must not
 * match. Whatever the order, the result lies between the two bounds.
 *
 * Only live states, which can reach a win of the rule, are merged. An edge to any other state
 * stands for a bound: if the edge is ever given a live target, that must stay within the state's
 * texts. */
#include "language/pattern/generalize.h"

#include "language/pattern/regex.h"

/* Edges that merging may visit for one rule. After that, states stay as they are. */
#define REA__MERGE_EFFORT ((size_t)30 * 1000 * 1000)
#define REA__LONG_WORD_LIST 200 /* states */

/* The first cells are these fields of each state; 0 means as in the scanner. Then come changed rows
 * and pairs of bounds. An edge holds 0, a state, or the index of a pair, which is above any state.
 */
enum { REA__CELL_PARENT, REA__CELL_DEMAND, REA__CELL_ROW, REA__CELL_NUMBER, REA__CELL_FIELDS };

typedef struct rea__change {
    uint32_t cell, old;
} rea__change;

typedef struct rea__checkpoint {
    size_t changes, cells, bounded;
    rea__freedom used;
} rea__checkpoint;

struct rea__generalizer {
    rea__arena *arena;
    const rea_lexer *lexer;
    const rea__dfa *dfa;
    const rea__byte_set *class_sets;
    uint32_t rule, start;
    uint32_t *marks, *live;
    uint32_t *distances;  /* with accept lists, of each live state from the nearest that accepts */
    uint64_t *signatures; /* and a hash that equivalent states share */
    rea__ids cells;
    REA__ARRAY(rea__change) changes;
    rea__addresses pending; /* live state << 32 | edge, still to be made one */
    rea__addresses bounded; /* live state << 32 | other state, already made one */
    rea__map bounded_places;
    rea__addresses outlines; /* of each settled state, see rea__outline */
    rea__ids settled;        /* states that stay, as REA__CELL_NUMBER numbers them from 1 */
    rea__checkpoint fresh, begun;
    rea__freedom freedom, used;
    size_t spent;
};

rea__demand rea__demand_of(const rea__scanner *scanner, uint32_t state, uint32_t rule) {
    uint32_t winner = scanner->dfa->accept[state];
    if (winner == rule || rea__state_lists(scanner, state, rule)) return REA__MUST_MATCH;
    /* Accept lists show shadowed rules too. */
    return winner && winner < rule && !scanner->accepted.first ? REA__EITHER : REA__MUST_NOT_MATCH;
}

REA__HOT uint32_t rea__state_field(const rea__generalizer *g, uint32_t state, unsigned field) {
    return g->cells.items[state * REA__CELL_FIELDS + field];
}

static void rea__change_cell(rea__generalizer *g, uint32_t cell, uint32_t value) {
    rea__change change = {cell, g->cells.items[cell]};
    REA__PUSH(g->arena, g->changes, change);
    g->cells.items[cell] = value;
}

static void rea__set_field(rea__generalizer *g, uint32_t state, unsigned field, uint32_t value) {
    rea__change_cell(g, state * REA__CELL_FIELDS + field, value);
}

static rea__checkpoint rea__checkpoint_now(const rea__generalizer *g) {
    rea__checkpoint now = {g->changes.count, g->cells.count, g->bounded.count, g->used};
    return now;
}

static void rea__roll_back(rea__generalizer *g, rea__checkpoint checkpoint) {
    while (g->changes.count > checkpoint.changes) {
        rea__change change = g->changes.items[--g->changes.count];
        g->cells.items[change.cell] = change.old;
    }
    g->cells.count = checkpoint.cells;
    g->bounded.count = checkpoint.bounded;
    g->used = checkpoint.used;
}

REA__HOT bool rea__is_live(const rea__generalizer *g, uint32_t edge) {
    return edge < g->dfa->state_count && g->marks[edge] == g->rule;
}

REA__HOT uint32_t rea__merged_state(const rea__generalizer *g, uint32_t state) {
    for (uint32_t parent; (parent = rea__state_field(g, state, REA__CELL_PARENT));) state = parent;
    return state;
}

/* Valid until the cells grow. */
REA__HOT const uint32_t *rea__merged_row(const rea__generalizer *g, uint32_t state) {
    uint32_t row = rea__state_field(g, state, REA__CELL_ROW);
    return row ? g->cells.items + row : rea__dfa_row(g->dfa, state);
}

static rea__demand rea__merged_demand(const rea__generalizer *g, uint32_t state) {
    uint32_t demand = rea__state_field(g, state, REA__CELL_DEMAND);
    return demand ? (rea__demand)demand : rea__demand_of(rea__scanner_of(g->lexer), state, g->rule);
}

/* The cells must have room for a row. */
static void rea__set_edge(rea__generalizer *g, uint32_t state, uint32_t c, uint32_t edge) {
    if (!rea__state_field(g, state, REA__CELL_ROW)) {
        memcpy(g->cells.items + g->cells.count, rea__dfa_row(g->dfa, state),
               g->dfa->class_count * sizeof edge);
        rea__set_field(g, state, REA__CELL_ROW, (uint32_t)g->cells.count);
        g->cells.count += g->dfa->class_count;
    }
    rea__change_cell(g, rea__state_field(g, state, REA__CELL_ROW) + c, edge);
}

static bool rea__take_freedom(rea__generalizer *g, rea__freedom needed) {
    g->used = REA__MAX(g->used, needed);
    return needed <= g->freedom;
}

static void rea__expect_one(rea__generalizer *g, uint32_t state, uint32_t edge) {
    uint64_t pair = (uint64_t)state << 32 | edge;
    if (state != edge && (!g->pending.count || g->pending.items[g->pending.count - 1] != pair))
        REA__PUSH(g->arena, g->pending, pair);
}

/* Puts the demands and edges of `other` on `state`. */
static bool rea__absorb_state(rea__generalizer *g, uint32_t state, uint32_t other) {
    bool is_merge = rea__is_live(g, other);
    rea__demand own = rea__merged_demand(g, state), added = rea__merged_demand(g, other);
    if (own != added) {
        if (own != REA__EITHER && added != REA__EITHER) return false;
        bool adds_end = own == REA__MUST_MATCH || added == REA__MUST_MATCH;
        if (adds_end && is_merge && !rea__take_freedom(g, REA__ADD_ENDS)) return false;
        if (own == REA__EITHER) rea__set_field(g, state, REA__CELL_DEMAND, added);
    }
    uint32_t classes = g->dfa->class_count;
    REA__RESERVE(g->arena, g->cells, g->cells.count + 3 * (size_t)classes);
    const uint32_t *from = rea__merged_row(g, other), *row = rea__merged_row(g, state);
    uint32_t done[2] = {0, 0}; /* the last edges that needed no change to the row */
    g->spent += classes;
    for (uint32_t c = 1; c < classes; c++) {
        uint32_t mine = row[c], theirs = from[c];
        if (mine == theirs || (mine == done[0] && theirs == done[1])) continue;
        bool is_mine_live = rea__is_live(g, mine), is_theirs_live = rea__is_live(g, theirs);
        if (is_mine_live != is_theirs_live) {
            if (!mine || !theirs) return false;
            if (is_merge && !rea__take_freedom(g, REA__ADD_EDGES)) return false;
        }
        if (is_mine_live) {
            done[0] = mine;
            done[1] = theirs;
            mine = rea__merged_state(g, mine);
            rea__expect_one(g, mine, is_theirs_live ? rea__merged_state(g, theirs) : theirs);
        } else if (is_theirs_live) {
            rea__expect_one(g, theirs, mine);
            rea__set_edge(g, state, c, theirs);
        } else if (g->signatures) {
            continue;
        } else if (mine && !theirs) {
            rea__set_edge(g, state, c, 0);
        } else if (mine && (mine < g->dfa->state_count || g->cells.items[mine + 1] != theirs)) {
            g->cells.items[g->cells.count++] = mine;
            g->cells.items[g->cells.count++] = theirs;
            rea__set_edge(g, state, c, (uint32_t)g->cells.count - 2);
        }
    }
    return true;
}

/* Notes that `other` bounds `state`; returns false when that is known. */
static bool rea__note_bound(rea__generalizer *g, uint32_t state, uint32_t other) {
    uint64_t pair = (uint64_t)state << 32 | other;
    uint32_t *place = rea__map_place(g->arena, &g->bounded_places, pair);
    if (*place < g->bounded.count && g->bounded.items[*place] == pair) return false;
    *place = (uint32_t)g->bounded.count;
    REA__PUSH(g->arena, g->bounded, pair);
    return true;
}

/* Merges a live state with another, or bounds it by an edge. On failure nothing changes. */
static bool rea__try_merge(rea__generalizer *g, uint32_t first, uint32_t second) {
    rea__checkpoint before = rea__checkpoint_now(g);
    g->pending.count = 0;
    rea__expect_one(g, first, second);
    for (size_t next = 0; next < g->pending.count; next++) {
        uint32_t state = rea__merged_state(g, (uint32_t)(g->pending.items[next] >> 32));
        uint32_t other = (uint32_t)g->pending.items[next];
        if (rea__is_live(g, other)) {
            other = rea__merged_state(g, other);
            if (other == state) continue;
            /* The state that was settled first stands for both. */
            if (rea__state_field(g, other, REA__CELL_NUMBER) - 1 <
                rea__state_field(g, state, REA__CELL_NUMBER) - 1) {
                uint32_t settled = other;
                other = state;
                state = settled;
            }
            rea__set_field(g, other, REA__CELL_PARENT, state);
        } else if (g->signatures) {
            rea__roll_back(g, before);
            return false;
        } else if (!rea__note_bound(g, state, other)) {
            continue;
        } else if (other >= g->dfa->state_count) {
            rea__expect_one(g, state, g->cells.items[other]);
            rea__expect_one(g, state, g->cells.items[other + 1]);
            continue;
        }
        if (!rea__absorb_state(g, state, other)) {
            rea__roll_back(g, before);
            return false;
        }
    }
    return true;
}

rea__generalizer *rea__generalizer_new(rea__arena *arena, const rea_lexer *lexer) {
    rea__generalizer *g = REA__NEW(arena, rea__generalizer, 1);
    g->arena = arena;
    g->lexer = lexer;
    g->dfa = rea__scanner_of(lexer)->dfa;
    g->class_sets = rea__dfa_class_sets(arena, g->dfa);
    g->marks = REA__NEW(arena, uint32_t, g->dfa->state_count);
    g->live = REA__NEW_RAW(arena, uint32_t, g->dfa->state_count);
    if (lexer->has_accept_lists) {
        g->distances = REA__NEW(arena, uint32_t, g->dfa->state_count);
        g->signatures = REA__NEW(arena, uint64_t, g->dfa->state_count);
    }
    g->cells.count = g->cells.capacity = (size_t)g->dfa->state_count * REA__CELL_FIELDS;
    g->cells.items = REA__NEW(arena, uint32_t, g->cells.count);
    g->fresh = rea__checkpoint_now(g);
    return g;
}

/* Accept lists leave no freedom, so only equivalent states merge, and most trials can be spared.
 * The live states come nearest first; a signature covers the edges along all the shortest ways to
 * accept. */
static void rea__sign_states(rea__generalizer *g, size_t live_count) {
    const rea__lists *accepting = &rea__scanner_of(g->lexer)->inversion->accepting;
    size_t accepting_count = accepting->first[g->rule + 1] - accepting->first[g->rule];
    for (size_t i = 0; i < live_count; i++)
        g->distances[g->live[i]] = i < accepting_count ? 0 : UINT32_MAX;
    for (size_t i = 0; i < live_count; i++)
        REA__EACH_IN(source, rea__scanner_of(g->lexer)->inversion->sources, g->live[i]) {
            g->distances[*source] = REA__MIN(g->distances[*source], g->distances[g->live[i]] + 1);
        }
    for (size_t i = 0; i < live_count; i++) {
        uint32_t state = g->live[i], distance = g->distances[state];
        const uint32_t *row = rea__dfa_row(g->dfa, state);
        uint64_t signature = distance;
        for (uint32_t c = 1; c < g->dfa->class_count; c++) {
            if (g->marks[row[c]] != g->rule) continue;
            uint64_t edge =
                g->distances[row[c]] < distance ? g->signatures[row[c]] : g->distances[row[c]];
            edge = (edge + ((uint64_t)c << 40)) * 0x9e3779b97f4a7c15u;
            signature += edge ^ edge >> 29;
        }
        g->signatures[state] = signature;
    }
}

/* Whether a rule with finitely many texts is a long list of words, with few bytes to a state. Such
 * states would all be tried against each other, and none would gain by it. */
static bool rea__is_word_list(const rea__generalizer *g, size_t live_count) {
    if (live_count < REA__LONG_WORD_LIST) return false;
    size_t bytes = 0;
    for (size_t i = 0; i < live_count && bytes <= 4 * live_count; i++) {
        const uint32_t *row = rea__dfa_row(g->dfa, g->live[i]);
        for (uint32_t c = 1; c < g->dfa->class_count; c++)
            if (rea__is_live(g, row[c])) bytes += rea__set_size(&g->class_sets[c]);
    }
    return bytes <= 4 * live_count;
}

bool rea__generalizer_begin(rea__generalizer *g, uint32_t rule) {
    const rea__inversion *inversion = rea__scanner_of(g->lexer)->inversion;
    const rea_rule *facts = &inversion->rules[rule];
    rea__roll_back(g, g->fresh);
    REA__RELEASE(g->arena, g->pending);
    g->rule = rule;
    g->spent = 0;
    g->freedom = REA__ADD_EDGES;
    if (!facts->condition_count) return false;
    size_t live_count = rea__mark_live(inversion, rule, g->marks, g->live);
    if (g->signatures) rea__sign_states(g, live_count);
    g->start = rea_lexer_start(g->lexer, facts->conditions[0], facts->is_anchored);
    if (!rea__is_live(g, g->start)) g->start++;
    for (size_t i = 0; i < 2 * facts->condition_count; i++) {
        uint32_t start = rea_lexer_start(g->lexer, facts->conditions[i / 2], i % 2);
        if ((i % 2 || !facts->is_anchored) && !rea__try_merge(g, g->start, start)) return false;
    }
    if (!g->signatures && facts->text_count != REA_INFINITE && rea__is_word_list(g, live_count))
        g->spent = REA__MERGE_EFFORT;
    g->used = REA__ADD_NOTHING;
    g->begun = rea__checkpoint_now(g);
    return true;
}

/* Among the first 32 classes, those on which a state has a live edge; above, those on which it must
 * have none. Merges only add to both. With accept lists it is the state's signature. */
static uint64_t rea__outline(const rea__generalizer *g, uint32_t state) {
    if (g->signatures) return g->signatures[state];
    const uint32_t *row = rea__merged_row(g, state);
    uint64_t outline = 0;
    for (uint32_t c = 1; c < REA__MIN(g->dfa->class_count, 33); c++)
        outline |= (uint64_t)rea__is_live(g, row[c]) << (c - 1) | (uint64_t)!row[c] << (c + 31);
    return outline;
}

static void rea__settle_state(rea__generalizer *g, uint32_t state) {
    g->outlines.count = g->settled.count;
    REA__PUSH(g->arena, g->outlines, rea__outline(g, state));
    REA__PUSH(g->arena, g->settled, state);
    rea__set_field(g, state, REA__CELL_NUMBER, (uint32_t)g->settled.count);
}

/* Whether one state has an edge that the other must not have, or a demand against the other's; most
 * trials would end so at once. */
static bool rea__plainly_differ(const rea__generalizer *g, uint32_t first, uint32_t second) {
    if (rea__merged_demand(g, first) + rea__merged_demand(g, second) ==
        REA__MUST_MATCH + REA__MUST_NOT_MATCH)
        return true;
    const uint32_t *mine = rea__merged_row(g, first), *theirs = rea__merged_row(g, second);
    for (uint32_t c = g->dfa->class_count; --c;)
        if (!mine[c] != !theirs[c] && rea__is_live(g, mine[c] | theirs[c])) return true;
    return false;
}

/* Merges a new state into a settled one if it can. A loop is likeliest, and the start least likely.
 */
static void rea__place_state(rea__generalizer *g, uint32_t state, size_t parent) {
    size_t count = g->spent < REA__MERGE_EFFORT ? g->settled.count : 0;
    uint64_t outline = rea__outline(g, state), opposite = outline << 32 | outline >> 32;
    g->spent += count;
    for (size_t i = !parent; count && i <= count; i++) {
        size_t index = !i ? parent : i < count ? i : 0;
        if (g->signatures ? g->outlines.items[index] != outline
                          : (g->outlines.items[index] & opposite) != 0)
            continue;
        uint32_t settled = g->settled.items[index];
        if ((i && i == parent) || rea__state_field(g, settled, REA__CELL_PARENT)) continue;
        if (!rea__plainly_differ(g, settled, state) && rea__try_merge(g, settled, state)) return;
    }
    rea__settle_state(g, state);
}

static bool rea__merge_states(rea__generalizer *g, size_t max_states) {
    g->settled.count = 0;
    rea__settle_state(g, rea__merged_state(g, g->start));
    /* A merge can give a new edge to a state that has had its turn. */
    for (bool is_changed = true; is_changed;) {
        is_changed = false;
        for (size_t i = 0; i < g->settled.count; i++)
            for (uint32_t c = 1; c < g->dfa->class_count; c++) {
                uint32_t edge = rea__merged_row(g, rea__merged_state(g, g->settled.items[i]))[c];
                if (!rea__is_live(g, edge)) continue;
                edge = rea__merged_state(g, edge);
                if (rea__state_field(g, edge, REA__CELL_NUMBER)) continue;
                rea__place_state(g, edge, i);
                if (g->settled.count > max_states) return false;
                is_changed = true;
            }
    }
    return true;
}

static rea__byte_set rea__bytes_between(const rea__generalizer *g, uint32_t state,
                                        uint32_t target) {
    rea__byte_set set = {{0}};
    const uint32_t *row = rea__merged_row(g, state);
    for (uint32_t c = 1; c < g->dfa->class_count; c++)
        if (rea__is_live(g, row[c]) && rea__merged_state(g, row[c]) == target)
            rea__set_join(&set, &g->class_sets[c]);
    return set;
}

/* The classes that lie wholly inside a set. */
static rea__byte_set rea__whole_classes(const rea__generalizer *g, const rea__byte_set *set) {
    rea__byte_set whole = {{0}};
    for (uint32_t c = 1; c < g->dfa->class_count; c++)
        if (rea__set_within(&g->class_sets[c], set)) rea__set_join(&whole, &g->class_sets[c]);
    return whole;
}

/* The class that a person would more likely have written, between two bounds. `loop` is the class
 * of the target's own loop, which x+ shares with the edge into it. */
static rea__byte_set rea__likely_class(const rea__generalizer *g, rea__byte_set least,
                                       rea__byte_set most, rea__byte_set loop) {
    static const uint8_t ranges[][2] = {{'0', '9'}, {'a', 'f'}, {'A', 'F'},
                                        {'a', 'z'}, {'A', 'Z'}, {128, 255}};
    rea__byte_set filled = least, newline = rea__set_range('\n', '\n'), dot = most;
    for (size_t i = 0; i < REA__COUNT(ranges); i++) {
        rea__byte_set range = rea__set_range(ranges[i][0], ranges[i][1]), gaps = range;
        rea__set_remove(&gaps, &filled);
        if (rea__set_within(&range, &most) && 2 * rea__set_size(&gaps) <= rea__set_size(&range))
            rea__set_join(&filled, &range);
    }
    rea__set_remove(&dot, &newline);
    /* A class that was not negated has no control bytes, and does not become so. */
    const rea__byte_set choices[] = {loop, filled, dot, most};
    size_t count = rea__has_byte(&least, 1) || rea__has_byte(&least, 127) ? 4 : 2;
    rea__byte_set best = least;
    size_t shortest = rea__set_spelling_length(&least, g->lexer->alphabet);
    for (size_t i = 0; i < count; i++) {
        rea__byte_set choice = rea__whole_classes(g, &choices[i]);
        if (!rea__set_within(&least, &choice) || !rea__set_within(&choice, &most)) continue;
        if (!i) return choice;
        size_t length = rea__set_spelling_length(&choice, g->lexer->alphabet);
        if (length >= shortest) continue;
        best = choice;
        shortest = length;
    }
    return best;
}

/* Adds bytes that earlier rules took to the edge between two states, where that reads better. */
static void rea__widen_edge(rea__generalizer *g, uint32_t state, uint32_t target) {
    rea__byte_set least = rea__bytes_between(g, state, target), most = least, loop = {{0}};
    if (rea__set_size(&least) < 3) return;
    uint32_t tried = 0;
    bool fits = false;
    for (uint32_t c = 1; c < g->dfa->class_count && g->spent < 2 * REA__MERGE_EFFORT; c++) {
        uint32_t edge = rea__merged_row(g, state)[c];
        if (!edge || rea__is_live(g, edge)) continue;
        rea__checkpoint before = rea__checkpoint_now(g);
        if (edge != tried) fits = rea__try_merge(g, target, tried = edge);
        rea__roll_back(g, before);
        if (fits) rea__set_join(&most, &g->class_sets[c]);
    }
    if (rea__set_within(&most, &least)) return;
    if (state != target) loop = rea__bytes_between(g, target, target);
    rea__byte_set chosen = rea__likely_class(g, least, most, loop);
    rea__checkpoint before = rea__checkpoint_now(g);
    for (uint32_t c = 1; c < g->dfa->class_count; c++) {
        uint32_t edge = rea__merged_row(g, state)[c];
        if (rea__is_live(g, edge) || !rea__set_within(&g->class_sets[c], &chosen)) continue;
        REA__RESERVE(g->arena, g->cells, g->cells.count + g->dfa->class_count);
        rea__set_edge(g, state, c, target);
        /* Bytes that fit alone may not fit together, or around a loop. */
        if (edge && rea__try_merge(g, target, edge)) continue;
        rea__roll_back(g, before);
        return;
    }
}

/* From the last state back, so that a loop is widened before the edge into it. */
static void rea__widen_edges(rea__generalizer *g, rea__arena *arena) {
    uint32_t *last_source = REA__NEW(arena, uint32_t, g->settled.count + 1);
    for (size_t i = g->settled.count; i--;) {
        uint32_t state = g->settled.items[i];
        if (rea__state_field(g, state, REA__CELL_PARENT)) continue;
        for (uint32_t c = 1; c < g->dfa->class_count; c++) {
            uint32_t edge = rea__merged_row(g, state)[c];
            if (!rea__is_live(g, edge)) continue;
            uint32_t target = rea__merged_state(g, edge);
            uint32_t *last = &last_source[rea__state_field(g, target, REA__CELL_NUMBER)];
            if (*last != state) rea__widen_edge(g, state, target);
            *last = state;
        }
    }
}

/* Texts that end in such a state all go to earlier rules. They are likely the rule's too if it
 * accepts after many of the bytes that can follow, as after a keyword that begins longer names. */
static bool rea__likely_accepts(const rea__generalizer *g, uint32_t state) {
    const uint32_t *row = rea__merged_row(g, state);
    rea__byte_set set = {{0}};
    for (uint32_t c = 1; c < g->dfa->class_count; c++)
        if (rea__is_live(g, row[c]) &&
            rea__merged_demand(g, rea__merged_state(g, row[c])) == REA__MUST_MATCH)
            rea__set_join(&set, &g->class_sets[c]);
    return rea__set_size(&set) >= 26;
}

const rea__dfa *rea__generalize(rea__generalizer *g, rea__arena *arena, rea__freedom freedom,
                                size_t max_states, rea__freedom *used) {
    rea__roll_back(g, g->begun);
    g->freedom = freedom;
    if (!rea__merge_states(g, max_states)) return NULL;
    *used = g->used;
    if (!g->signatures) rea__widen_edges(g, arena);
    rea__dfa *dfa = rea__dfa_new(arena, g->dfa, g->settled.count + 1);
    for (uint32_t number = 1; number < dfa->state_count; number++) {
        uint32_t state = rea__merged_state(g, g->settled.items[number - 1]);
        const uint32_t *row = rea__merged_row(g, state);
        rea__demand demand = rea__merged_demand(g, state);
        bool is_added = demand == REA__EITHER && number > 1 && freedom == REA__ADD_EDGES &&
                        rea__likely_accepts(g, state);
        if (is_added) *used = REA__ADD_EDGES;
        dfa->accept[number] = is_added || demand == REA__MUST_MATCH;
        for (uint32_t c = 1; c < dfa->class_count; c++)
            if (rea__is_live(g, row[c]))
                rea__dfa_row(dfa, number)[c] =
                    rea__state_field(g, rea__merged_state(g, row[c]), REA__CELL_NUMBER);
    }
    /* With accept lists, merging has joined all equivalent states, in breadth-first order. */
    if (g->signatures && g->spent < REA__MERGE_EFFORT) return rea__dfa_merge_classes(arena, dfa);
    return rea__dfa_minimize(arena, dfa);
}
