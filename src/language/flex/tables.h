/* Flex's tables as they lie in a file, and the search for them.
 *
 * One pass over the data finds the table of transitions, by a mark that each form has. Its siblings
 * are then sought around it, each by what the tables already found say of it. */
#ifndef REA__TABLES_H
#define REA__TABLES_H

#include "api/lexer.h"
#include "language/flex/dfa.h"
#include "language/tables/table.h"

/* In an accept list: the rule's trailing context may end here, and its head may. */
#define REA__TRAIL_END 0x2000u
#define REA__HEAD_END 0x4000u

typedef enum rea__table_form { REA__COMPRESSED, REA__FULL, REA__FAST } rea__table_form;

typedef struct rea__tables {
    rea__table_form form;
    rea__table nxt; /* in the fast form, yy_transition, with each number of a pair an entry */
    rea__table chk, base, def, meta, ec, accept, acclist, nul_trans;
    uint32_t symbols;   /* K: the symbols that the transitions have, without the sentinel 0 */
    uint32_t end_state; /* E: the end-of-buffer state, which follows the start states */
    uint32_t states;    /* S: the last real state */
    uint32_t rules;     /* R */
    rea__dfa *dfa;      /* with flex's symbols as classes, and its state numbers */
} rea__tables;

typedef REA__ARRAY(rea__tables) rea__tables_list;

/* Where the siblings of one table are sought. */
typedef struct rea__table_search {
    rea__job *job;
    const rea__image *image; /* NULL when the tables are given, as in a tables file */
    rea__tables *tables;
    size_t *effort; /* places that may still be tried far from any table */
} rea__table_search;

/* Whether a candidate is the table in question. It comes with the count of entries up to the end of
 * its segment, at least the least one asked for, and leaves with its true count. */
typedef bool rea__table_test(const rea__tables *tables, rea__table *candidate);

typedef struct rea__wanted {
    rea__table_test *test;
    unsigned widths; /* the sum of the widths that it can have */
    size_t least;    /* entries */
    int64_t key;     /* a quick test, unless `key_index` is 0: the value of that entry */
    size_t key_index;
    bool is_near; /* it is told by too little to be taken from far away */
} rea__wanted;

/* Finds the nearest table that passes, or checks the one that is given. All begin with a 0. */
REA__INTERNAL bool rea__seek_table(const rea__table_search *search, rea__table *table,
                                   rea__wanted wanted);

/* The siblings that several forms have. accept needs tables->dfa, and NUL_trans needs accept. */
REA__INTERNAL bool rea__seek_ec(const rea__table_search *search, bool is_near);
REA__INTERNAL bool rea__seek_nul_trans(const rea__table_search *search);
REA__INTERNAL bool rea__seek_accept(const rea__table_search *search);

/* The largest entry. */
REA__INTERNAL int64_t rea__table_max(const rea__table *table);

/* Fails the job when the tables are past a limit. */
REA__INTERNAL void rea__check_limits(const rea__table_search *search);

/* Makes tables->dfa, with no edges, and with a class for NUL_trans if there are 256 or fewer. */
REA__INTERNAL void rea__begin_dfa(const rea__table_search *search);

/* Each takes the entries of a segment and the index of its form's mark among them, and says whether
 * a whole scanner is there. The marks are E in the tail of nxt, the first entry after the row of
 * -E, and the offset of the second pair. */
REA__INTERNAL bool rea__read_compressed(const rea__table_search *search, rea__table area,
                                        size_t mark);
REA__INTERNAL bool rea__read_full(const rea__table_search *search, rea__table area, size_t mark);
REA__INTERNAL bool rea__read_fast(const rea__table_search *search, rea__table area, size_t mark);

/* The same for a -CF table of which only the pairs reachable from `root` need be there. */
REA__INTERNAL bool rea__read_fast_from(const rea__table_search *search, rea__table pairs,
                                       size_t root);

/* Each appends the scanners that it finds, in job->scratch and in address order. The first returns
 * false when the image is no tables file. */
REA__INTERNAL bool rea__read_serialized(rea__job *job, const rea__image *image,
                                        rea__tables_list *found);
REA__INTERNAL void rea__find_tables(rea__job *job, const rea__image *image,
                                    rea__tables_list *found);

#endif
