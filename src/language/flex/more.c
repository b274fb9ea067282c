/* yymore(). A scanner that uses it begins each match with
 *
 *     yy_more_len = 0;
 *     if (yy_more_flag) { yy_more_len = yy_c_buf_p - yytext; yy_more_flag = 0; }
 *
 * An action sets the flag, or the compiler has sent it straight to the length. Under %array there
 * is only yy_more_offset, which each match clears and an action sets. */
#include "language/flex/code.h"

#define REA__MAX_MORE_STEPS 64

enum { REA__SET_FLAG = 1, REA__SET_LENGTH = 2, REA__TESTED_FLAG = 4, REA__MAY_HAVE_SET = 8 };

/* It is a global like the cursor, or an int after the cursor in their structure. The end of a match
 * looks much the same, with a byte of the text for the flag and yyleng for the length. */
static bool rea__may_be_flag(const rea__dispatch *dispatch, const rea__access *access) {
    const rea__location *place = &access->place, *cursor = &dispatch->saved_cursor;
    if (!rea__is_behind_pointer(*cursor)) return rea__is_global(*place);
    return rea__is_behind_pointer(*place) &&
           (access->width == 4 && (int64_t)place->offset > (int64_t)cursor->offset);
}

/* Whether the code from a load on tests it as the flag, when its first branch is or is not taken.
 */
static bool rea__tests_more_flag(rea__dispatch *dispatch, rea_id id, bool takes_branch) {
    rea__runner *runner = &dispatch->choice.runner;
    rea__run_state state;
    rea__begin_run(runner, id, &state);
    rea__location flag, length;
    REA__ZERO(flag);
    REA__ZERO(length);
    bool has_branched = false, has_subtracted = false, has_cleared = false;
    for (unsigned step = 0; step < REA__MAX_MORE_STEPS && id != REA_NONE; step++) {
        const rea__insn *insn = rea__insn_in(runner, id);
        unsigned op = insn->shape.op;
        if (op == REA__OP_CALL || (op == REA__OP_BRANCH && has_branched)) break;
        rea__access access = rea__run_step(runner, &state, id);
        if (!step) flag = access.place;
        if (!step && !rea__may_be_flag(dispatch, &access)) return false;
        has_subtracted |= has_branched && op == REA__OP_SUB;
        if (access.is_store && !access.place.is_on_stack) {
            if (rea__is_field(access.place, flag))
                has_cleared = rea__is_constant(&access.stored) && !access.stored.low;
            else if (has_subtracted && access.width == 4 && !length.is_known)
                length = access.place;
        }
        bool jumps = op == REA__OP_JUMP || (op == REA__OP_BRANCH && takes_branch);
        has_branched |= op == REA__OP_BRANCH;
        id = rea__cfg_insn_at(runner->cfg, jumps ? (uint64_t)insn->immediate : rea__insn_end(insn));
    }
    if (!has_cleared || !length.is_known) return false;
    dispatch->more_flag = flag;
    dispatch->more_length = length;
    return true;
}

void rea__find_more(rea__dispatch *dispatch, const rea_id *path, size_t count) {
    while (count--) {
        const rea__shape *shape = &rea__insn_in(&dispatch->choice.runner, path[count])->shape;
        if (shape->traits & REA__LOADS && shape->memory_width <= 4 &&
            (rea__tests_more_flag(dispatch, path[count], true) ||
             rea__tests_more_flag(dispatch, path[count], false)))
            return;
    }
    for (size_t i = 0; i < dispatch->own_count; i++)
        if (rea__is_constant(&dispatch->own_values[i]) && !dispatch->own_values[i].low)
            dispatch->more_length = dispatch->own[i];
}

uint8_t rea__note_more(const rea__dispatch *dispatch, uint8_t more, const rea__access *access) {
    bool is_flag = rea__is_field(access->place, dispatch->more_flag);
    if (!access->is_store) return is_flag ? more | REA__TESTED_FLAG : more;
    /* After the test, it has run on into a copy of the next match. */
    if (more & REA__TESTED_FLAG) return more;
    if (!is_flag && !rea__is_field(access->place, dispatch->more_length)) return more;
    unsigned bit = is_flag ? REA__SET_FLAG : REA__SET_LENGTH;
    bool is_zero = rea__is_constant(&access->stored) && !access->stored.low;
    if (is_zero && !dispatch->more_flag.is_known) return 0;
    return (uint8_t)(is_zero ? more & ~bit : more | bit);
}

rea__verdict rea__asks_for_more(uint8_t more) {
    if (more & (REA__SET_FLAG | REA__SET_LENGTH)) return REA__YES;
    return more & REA__MAY_HAVE_SET ? REA__MAYBE : REA__NO;
}

uint8_t rea__join_more(uint8_t a, uint8_t b) {
    rea__verdict verdict = rea__asks_for_more(a);
    if (verdict != rea__asks_for_more(b)) verdict = REA__MAYBE;
    return (uint8_t)(((a | b) & REA__TESTED_FLAG) | (verdict == REA__YES     ? REA__SET_FLAG
                                                     : verdict == REA__MAYBE ? REA__MAY_HAVE_SET
                                                                             : 0));
}
