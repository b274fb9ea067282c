/* A scanner's code: finding it from its tables, and running pieces of it in the evaluator.
 *
 * The evaluator knows an address on the stack as an unknown base plus an offset. Runs here give
 * that form to every unknown pointer too, each with a base of its own, so that it can tell the
 * scanner's cursor less 2, or a field of its state, from any other place. */
#ifndef REA__LEXER_CODE_H
#define REA__LEXER_CODE_H

#include "flow/walk.h"
#include "language/flex/scanner.h"

/* Goes through the functions whose code may spell out one address. Zero the rest at first. */
typedef struct rea__referrers {
    rea__job *job;
    const rea__image *image;
    uint64_t target;
    rea__walker *walker; /* kept for the next search in the same image */
    uint64_t next;       /* where the search goes on */
    size_t walks;
} rea__referrers;

/* Walks the next such function, in referrers->walker. Returns false when there is none. */
REA__INTERNAL bool rea__next_referrer(rea__referrers *referrers);

/* The first address from `from` on, in data, that holds a pointer to `target`; or 0. */
REA__INTERNAL uint64_t rea__find_pointer(const rea__image *image, uint64_t target, uint64_t from);

/* Whether a function is the program's main: by its symbol, or since the entry point names it. */
REA__INTERNAL bool rea__is_main(const rea__image *image, uint64_t function);

/* Whether an instruction loads an entry of a table. */
REA__INTERNAL rea__verdict rea__loads_from(rea__walker *walker, rea_id node,
                                           const rea__table *table);

/* The symbol that the code gives NUL, or 0. `walker` is as in rea__referrers. */
REA__INTERNAL uint32_t rea__read_nul_symbol(rea__job *job, const rea__scanner *scanner,
                                            rea__walker **walker);

/* A state in a run, and the frame addresses that other code may know. */
typedef struct rea__run_state {
    rea__state values;
    int64_t lowest_escaped; /* an offset in the frame */
} rea__run_state;

/* The memory that one step touched. */
typedef struct rea__access {
    rea__location place;
    rea__value stored;
    unsigned width;
    bool is_load, is_store;
    bool is_in_frame;
} rea__access;

REA__INLINE bool rea__same_place(rea__location a, rea__location b) {
    return a.is_known && b.is_known && a.region == b.region && a.offset == b.offset;
}

/* The pointer that a place holds if no run has stored to it. */
REA__INTERNAL rea__value rea__pointer_at(rea__location place);
/* Whether a place is one of the scanner's variables, which is a global or a field of its structure.
 */
REA__INTERNAL bool rea__is_field(rea__location place, rea__location field);

REA__INTERNAL bool rea__is_named_pointer(const rea__value *value);

/* The state before a node, with a name for each unknown register. */
REA__INTERNAL void rea__begin_run(rea__walker *walker, rea_id node, rea__run_state *state);
REA__INTERNAL rea__access rea__run_step(rea__walker *walker, rea__run_state *state, rea_id node);

/* Where a branch or jump must go: a node, or REA_NONE when the state does not tell. */
REA__INTERNAL rea_id rea__decided_successor(rea__walker *walker, const rea__state *state,
                                            rea_id node);

enum {
    REA__LEADS_TO_MATCH = 1, /* control that comes here from an action goes on to the next token */
    REA__LEADS_TO_RULE = 2,  /* or to the next best rule */
    REA__LEADS_TO_ENTRY = 3, /* or has left the scanner, which was inlined, and enters it anew */
    REA__LEADS = 3,
    REA__LOOP_HEAD = 4
};

/* The function that holds the actions, and the way into them. */
typedef struct rea__dispatch {
    rea__walker *walker;
    rea__lists successors;
    uint8_t *roles; /* of each node */
    uint16_t *live; /* the registers that may be read from each node on */
    rea__ids
        prelude; /* the nodes from just before the rule is loaded to the first that depends on it */
    rea_id rule_load;
    rea_id entry_test;     /* the load of yy_init, or REA_NONE */
    rea_id *toward;        /* of each node that leads somewhere, the next on the way to that load */
    rea__run_state before; /* the first of those */
    rea__value cursor;     /* yy_cp, at the end of the match */
    rea__location own[8];  /* where the prelude stores: yytext, yyleng and so on */
    size_t own_count;
    rea__location saved_cursor, start, init; /* yy_c_buf_p, yy_start and yy_init */
    rea__value own_values[8];                /* what the prelude stores */
    rea__location more_flag, more_length;    /* known only in a scanner that uses yymore */
} rea__dispatch;

/* Returns false when no function both uses the tables and switches on the rule. */
REA__INTERNAL bool rea__find_dispatch(rea__job *job, const rea_lexer *lexer,
                                      rea__dispatch *dispatch);

/* Runs the prelude for a rule, and returns the node at which it leaves it. */
REA__INTERNAL rea_id rea__enter_action(const rea__dispatch *dispatch, uint32_t rule,
                                       rea__run_state *state);

/* Looks for yymore's variables on the way into a match, which is given backward. */
REA__INTERNAL void rea__find_more(rea__dispatch *dispatch, const rea_id *way, size_t count);
/* `more` is what a path has done to those variables, and 0 at first. */
REA__INTERNAL uint8_t rea__note_more(const rea__dispatch *dispatch, uint8_t more,
                                     const rea__access *access);
REA__INTERNAL uint8_t rea__join_more(uint8_t a, uint8_t b);
REA__INTERNAL rea__verdict rea__asks_for_more(uint8_t more);

typedef struct rea__helper_path {
    rea__run_state state;
    rea__value start; /* what it has stored to yy_start */
    rea_id node;
    bool has_stored;
} rea__helper_path;

/* What is kept between looks into the functions that actions call. Zero it at first. */
typedef struct rea__helpers {
    rea__walker *walker;
    rea__map harmless; /* by address, those that leave yy_start alone */
    REA__ARRAY(rea__helper_path) paths;
} rea__helpers;

/* Whether a call stores to yy_start, and what. */
typedef struct rea__helper_begin {
    bool is_possible, is_always;
    rea__value start;
} rea__helper_begin;

/* `state` is that just before the node `call`. */
REA__INTERNAL rea__helper_begin rea__begin_of_call(rea__helpers *helpers,
                                                   const rea__dispatch *dispatch,
                                                   const rea__run_state *state, rea_id call);

/* Gives the tokens their names in the parser that reads this scanner, if the file has it. */
REA__INTERNAL void rea__name_tokens(rea__job *job, const rea_lexer *lexer, rea__walker *walker,
                                    const rea_actions *actions);

#endif
