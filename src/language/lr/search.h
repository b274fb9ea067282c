/* The search for a parser's tables.
 *
 * One pass over the data finds the tables of rules, which have marks of their own. The other tables
 * are sought around such an anchor by backtracking: each must fit those chosen before it, and a
 * full set must imply a grammar. All three generators pack their rows by displacement: the entry of
 * row `base` for symbol s is table[base + s], provided that check[base + s] is s. */
#ifndef REA__LR_SEARCH_H
#define REA__LR_SEARCH_H

#include "language/lr/lr.h"

#define REA__MAX_RULE_LENGTH 100
#define REA__MAX_CHECK 65536 /* above any state or token in a check table */

#define REA__NAMED_PLACES 64

/* How a table's bytes are read. */
enum { REA__SIGNED_BYTES = 1, REA__UNSIGNED_BYTES = 2, REA__WIDE_CELLS = 4 };

/* Decoded cells, from some place up to the end of a table or of the window. */
typedef struct rea__cells {
    const int32_t *at;
    size_t count;
    uint64_t address;
    uint8_t width, kind, view;
} rea__cells;

typedef REA__ARRAY(rea__cells) rea__cell_list;

typedef enum rea__anchor_kind {
    REA__BISON_LHS,     /* yyr1 */
    REA__BYACC_LHS,     /* yylhs */
    REA__LEMON_LENGTHS, /* yyRuleInfoNRhs, without any zeros at its ends */
    REA__LEMON_RULES,   /* yyRuleInfo, the pairs of left side and length before 2019 */
    REA__TRANSLATE      /* yytranslate, which is no anchor but speaks for one */
} rea__anchor_kind;

typedef struct rea__anchor {
    uint64_t address;
    rea__table table;
    rea__anchor_kind kind;
    uint32_t tokens, nonterminals; /* as far as it tells */
    uint32_t weight;
} rea__anchor;

typedef REA__ARRAY(rea__anchor) rea__anchors;

/* Appends all of an image's, in address order. */
REA__INTERNAL void rea__find_anchors(rea__job *job, const rea__image *image, rea__anchors *anchors);

/* The entries of a check table by row. An entry goes by its index plus 1, and 0 ends a row. */
typedef struct rea__row_index {
    rea__cells check;
    rea__ids heads;         /* by base plus REA__MAX_CHECK */
    rea__ids links, owners; /* by entry; a row's owner is noted at its head, and is 0 at first */
    rea__ids marks;         /* the same, for the second stamp of the search */
    size_t start, end;      /* the part of `check` that is taken for the table */
} rea__row_index;

typedef struct rea__parser_search {
    rea__job *job;
    const rea__image *image;
    rea__anchor anchor;
    const rea__anchor *translate; /* or NULL */
    bool is_vouched_for;          /* by a yytranslate nearby */
    const rea__lr_list *found;    /* whose tables are taken */
    int64_t effort;               /* cells that may still be looked at */
    int64_t unspent;              /* what was left of it when a trial ended the search */
    /* Where nothing marks a table's start, the places that are tried: those with this alignment, or
     * with REA__NAMED_PLACES those that code names. */
    unsigned alignment;
    const bool *is_named; /* by byte of the window */
    uint64_t window_start;
    uint64_t origin; /* of the alignment: 0, or the anchor in a file of unknown format */
    size_t code_size;

    /* The window around the anchor, decoded in each way. */
    rea__cells views[8];
    size_t view_count;
    rea__arena *window_arena;
    rea__row_index rows;
    uint64_t *symbols[2]; /* by state: a stamp << 32 | the symbol that leads there */
    uint32_t stamps[2];

    rea__arena *trial_arena, *best_arena;
    rea__lr best;
    size_t flaws;        /* of the best, or SIZE_MAX */
    uint64_t best_reach; /* of its window */
    unsigned best_alignment;
} rea__parser_search;

/* Takes from the effort, and returns whether the search should go on. */
REA__HOT bool rea__use_effort(rea__parser_search *search, size_t cells) {
    return (search->effort -= (int64_t)cells) > 0;
}

REA__HOT rea__cells rea__cells_from(rea__cells cells, size_t first, size_t count) {
    cells.at += first;
    cells.address += first * cells.width;
    cells.count = count;
    return cells;
}

/* The first view of one of these kinds from `view` on. Its count is 0 past the last. */
REA__INTERNAL rea__cells rea__next_view(rea__parser_search *search, size_t view, unsigned kinds);

#define REA__EACH_VIEW(cells, search, kinds)                                                       \
    for (rea__cells cells = rea__next_view(search, 0, kinds); cells.count;                         \
         cells = rea__next_view(search, cells.view + 1u, kinds))

/* Whether a table may begin at a cell, when nothing else says so. */
REA__HOT bool rea__is_likely_start(const rea__parser_search *search, rea__cells cells, size_t i) {
    uint64_t address = cells.address + i * cells.width;
    return search->is_named ? search->is_named[address - search->window_start]
                            : !((address - search->origin) & (search->alignment - 1));
}

/* The same for a table of known length. No compiler aligns one of under 16 bytes. */
REA__HOT bool rea__may_hold_table(const rea__parser_search *search, rea__cells cells, size_t i,
                                  size_t count) {
    return (count * cells.width < 16 && !search->is_named) ||
           rea__is_likely_start(search, cells, i);
}

/* The same for one whose index has a constant taken off, which code may take off its address. */
REA__HOT bool rea__may_hold_biased_table(const rea__parser_search *search, rea__cells cells,
                                         size_t i, size_t count) {
    return search->is_named || rea__may_hold_table(search, cells, i, count);
}

/* Cuts a table short where another begins. */
REA__INLINE void rea__end_before(rea__cells *cells, const rea__cells *other) {
    if (other->address >= cells->address)
        cells->count =
            (size_t)REA__MIN(cells->count, (other->address - cells->address) / cells->width);
}

/* Decodes the data within `reach` bytes of the anchor. Returns whether there is more beyond. */
REA__INTERNAL bool rea__open_window(rea__parser_search *search, uint64_t reach);

/* The cells of a table that lies in the window. */
REA__INTERNAL rea__cells rea__cells_of(rea__parser_search *search, const rea__table *table,
                                       unsigned kinds);
REA__INTERNAL rea__table rea__table_of(const rea__parser_search *search, rea__cells cells);

/* Indexes the entries that are from 0 up to below `limit`. */
REA__INTERNAL void rea__index_rows(rea__parser_search *search, rea__cells check, int32_t limit);

/* Takes a part of the indexed cells for the table, with no row owned. */
REA__INTERNAL void rea__choose_rows(rea__parser_search *search, size_t start, size_t end);

/* The head of a row, or 0. */
REA__HOT uint32_t rea__row_head(const rea__row_index *rows, int64_t base) {
    uint64_t place = (uint64_t)(base + (int64_t)rows->start + REA__MAX_CHECK);
    return place < rows->check.count + REA__MAX_CHECK ? rows->heads.items[place] : 0;
}

/* The head of the row that holds the cell with this index. */
REA__HOT uint32_t rea__row_holding(const rea__row_index *rows, size_t i) {
    return rows->heads.items[i + REA__MAX_CHECK - (size_t)rows->check.at[i]];
}

/* Goes through the indices of a row's cells. */
#define REA__EACH_ENTRY(i, rows, head)                                                             \
    for (size_t i = (size_t)(head)-1; i != SIZE_MAX; i = (size_t)(rows)->links.items[i + 1] - 1)   \
        if (i >= (rows)->start && i < (rows)->end)

/* The symbol that leads to a state, in one of two sets of claims; or REA_NONE. */
REA__HOT uint32_t rea__claim_on(const rea__parser_search *search, size_t set, int32_t state) {
    uint64_t claim = search->symbols[set][state];
    return claim >> 32 == search->stamps[set] ? (uint32_t)claim : REA_NONE;
}

/* Notes that a symbol leads to a state. False when there is no such state, or another symbol does.
 */
REA__HOT bool rea__claim_state(rea__parser_search *search, size_t set, int32_t state,
                               uint32_t symbol) {
    if (state < 1 || state >= REA_PARSER_MAX_STATES) return false;
    uint32_t old = rea__claim_on(search, set, state);
    search->symbols[set][state] = (uint64_t)search->stamps[set] << 32 | symbol;
    return old == REA_NONE || old == symbol;
}

/* Allocates the arrays of an automaton whose counts are set, in the emptied trial arena. */
REA__INTERNAL void rea__begin_trial(rea__parser_search *search, rea__lr *lr);

REA__INLINE void rea__add_move(rea__arena *arena, rea__moves *moves, size_t row, size_t symbol,
                               int32_t action) {
    rea__move move = {(uint64_t)row << 32 | symbol, action, 0};
    REA__PUSH(arena, *moves, move);
}

/* Rebuilds the rules of an automaton that has its moves, and keeps it if it is the best so far.
 * One with hardly any flaw ends the search. */
REA__INTERNAL void rea__end_trial(rea__parser_search *search, rea__lr *lr);

/* Fills in the right sides. Returns the number of rules, states and gotos that no input could use,
 * or SIZE_MAX when the automaton is not that of a grammar. */
REA__INTERNAL size_t rea__rebuild_rules(rea__arena *arena, rea__lr *lr, int64_t *effort);

/* Of lemon's nonterminals that lead to one state, the one with the lowest rank derives the rest. */
REA__INTERNAL uint64_t rea__unit_rank(const rea__lr *lr, uint32_t nonterminal);

/* Fills in the rules `A: B` that lemon has optimized out, and returns their number. */
REA__INTERNAL size_t rea__restore_unit_rules(rea__arena *arena, rea__lr *lr, int64_t *effort);

/* The state of the search for bison's or byacc's tables. */
typedef struct rea__yacc_search {
    rea__parser_search *search;
    rea__cells lhs, table;
    rea__cell_list lengths, goto_bases, default_gotos; /* the candidates for each */
    rea__map offered;
    int32_t most_rules;          /* byacc's anchor may have been cut short */
    int32_t rules, nonterminals; /* entries in the tables */
} rea__yacc_search;

/* Each tries the window's tables. The last two are called with the rows of a table and its check.
 */
REA__INTERNAL void rea__seek_lemon(rea__parser_search *search);
REA__INTERNAL void rea__seek_yacc(rea__parser_search *search);
REA__INTERNAL void rea__seek_bison_indexes(rea__yacc_search *yacc);
REA__INTERNAL void rea__seek_byacc_indexes(rea__yacc_search *yacc);

/* Makes nonterminal i, plus 1 for byacc, the owner of the row at bases[i], and no other row owned.
 * Returns false when some row is not there. */
REA__INTERNAL bool rea__own_goto_rows(const rea__yacc_search *yacc, rea__cells bases, int32_t none);

/* Adds the rows of gotos to a trial. `none` is the base of a nonterminal that has none. */
REA__INTERNAL void rea__add_gotos(const rea__yacc_search *yacc, rea__lr *lr, rea__cells bases,
                                  rea__cells defaults, int32_t none);

/* Notes the tables that bison and byacc have alike. Returns false when they overlap. */
REA__INTERNAL bool rea__note_yacc_tables(const rea__yacc_search *yacc, rea__lr *lr,
                                         rea__cells defaults, rea__cells lengths);

/* Each adds what only some parsers have to the best automaton, with the window still open. */
REA__INTERNAL void rea__seek_conflicts(rea__parser_search *search);
REA__INTERNAL void rea__seek_fallbacks(rea__parser_search *search);

/* Gives the parsers of an image the names that it holds for their symbols. */
REA__INTERNAL void rea__find_symbol_names(rea__job *job, const rea__image *image, rea__lr *parsers,
                                          size_t count);

#endif
