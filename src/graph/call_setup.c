/* What the instructions just before an open call tell about it. They are replayed along one path,
 * with a made-up number for each value, so that equal numbers mean equal values. */
#include "flow/walk.h"
#include "graph/targets.h"

#define REA__SETUP_REACH 24

typedef struct rea__provenance {
    uint64_t number;
    int64_t added;   /* to it since it was loaded or made */
    uint64_t source; /* the address that it was loaded from, or 0 */
    /* If that was an offset from a register: the offset, and where the register was loaded from. */
    int64_t slot;
    uint64_t table_source;
    bool has_slot;
} rea__provenance;

static rea__provenance rea__fresh_value(uint64_t seed) {
    rea__provenance value = {rea__hash(&seed, sizeof seed), 0, 0, 0, 0, false};
    return value;
}

static rea__provenance rea__operand_provenance(const rea__provenance *registers,
                                               const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->from < REA__GENERAL_COUNT) return registers[shape->from];
    if (shape->from != REA__MEMORY || shape->base >= REA__GENERAL_COUNT ||
        shape->index != REA__ABSENT)
        return rea__fresh_value(insn->address);
    const rea__provenance *base = &registers[shape->base];
    uint64_t address = base->number + (uint64_t)insn->displacement;
    rea__provenance value = rea__fresh_value(address);
    value.source = address;
    value.slot = base->added + insn->displacement;
    value.table_source = base->source;
    /* A pointer that is read straight through may point at any slot, or into the frame. */
    value.has_slot = shape->base != REA__RSP && value.slot >= 0 && value.slot <= INT32_MAX &&
                     (base->source || (value.slot && shape->base != REA__RBP));
    return value;
}

static void rea__replay_setup(rea__provenance *registers, const rea__insn *insn, unsigned word) {
    const uint32_t saved = REA__BIT(REA__RBX) | REA__BIT(REA__RSP) | REA__BIT(REA__RBP) | 0xf000;
    const rea__shape *shape = &insn->shape;
    bool is_whole = shape->to < REA__GENERAL_COUNT && shape->width == word;
    bool adds = shape->op == REA__OP_ADD && shape->from == REA__IMMEDIATE;
    bool offsets =
        shape->op == REA__OP_LEA && shape->base < REA__GENERAL_COUNT && shape->index == REA__ABSENT;
    if (is_whole && shape->op == REA__OP_MOVE && shape->from_width == word) {
        registers[shape->to] = rea__operand_provenance(registers, insn);
    } else if (is_whole && (adds || offsets)) {
        int64_t added = adds ? insn->immediate : insn->displacement;
        rea__provenance *value = &registers[shape->to];
        if (offsets) *value = registers[shape->base];
        value->number += (uint64_t)added;
        value->added += added;
    } else {
        uint32_t lost = (shape->op == REA__OP_CALL ? ~saved : shape->writes) & 0xffff;
        for (; lost; lost &= lost - 1)
            registers[rea__lowest_bit(lost)] = rea__fresh_value(insn->address << 4 ^ lost);
    }
}

/* `path` leads back from the call. */
static void rea__find_table(const rea__walker *walker, const rea_id *path, size_t length,
                            rea__call_arguments *call) {
    const rea__node *nodes = walker->nodes.items;
    rea__provenance registers[REA__GENERAL_COUNT];
    for (unsigned i = 0; i < REA__GENERAL_COUNT; i++) registers[i] = rea__fresh_value(~(uint64_t)i);
    unsigned word = walker->machine.word;
    uint64_t top = 0; /* of the stack, where i386 has the first argument */
    for (size_t i = length; i-- > 1;) {
        const rea__insn *insn = &nodes[path[i]].insn;
        bool stores_top = insn->shape.op == REA__OP_MOVE && insn->shape.to == REA__MEMORY &&
                          insn->shape.base == REA__RSP && !insn->displacement;
        if (insn->shape.op == REA__OP_PUSH || stores_top)
            top = rea__operand_provenance(registers, insn).number;
        rea__replay_setup(registers, insn, word);
        /* Another path may bring another target, as with a pointer to a member function. */
        for (unsigned r = 0; nodes[path[i - 1]].marks & REA__JOIN && r < REA__GENERAL_COUNT; r++)
            registers[r].has_slot = false;
    }
    rea__provenance target = rea__operand_provenance(registers, &nodes[path[0]].insn);
    if (!target.has_slot || target.added) return;
    /* The object is second when the first argument is where to put the result. */
    for (unsigned r = 0; word == 8 && r < REA__GENERAL_COUNT; r++)
        call->passes_object |= registers[r].number == target.table_source &&
                               rea__argument_mask(walker->image, REA__BIT(r)) & 3;
    if (word == 4)
        call->passes_object =
            target.table_source &&
            (top == target.table_source ||
             (walker->image->is_windows && registers[REA__RCX].number == target.table_source));
    if (target.slot || call->passes_object) call->slot = (int32_t)target.slot;
}

/* Only the call's own block counts: a value set before a branch may be meant for the other way. */
static void rea__find_passed(const rea__walker *walker, const rea_id *path, size_t length,
                             rea__call_arguments *call) {
    enum { FIRST_PAGE = 4096 };
    const rea__node *nodes = walker->nodes.items;
    uint32_t read = nodes[path[0]].insn.shape.reads, written = 0, passed = 0, numbers = 0;
    for (size_t i = 1; i < length && !(nodes[path[i - 1]].marks & REA__JOIN); i++) {
        const rea__insn *insn = &nodes[path[i]].insn;
        const rea__shape *shape = &insn->shape;
        if (shape->op >= REA__OP_BRANCH) break;
        uint32_t fresh = shape->to < REA__GENERAL_COUNT ? REA__BIT(shape->to) & ~written : 0;
        if (shape->op == REA__OP_MOVE || shape->op == REA__OP_MOVE_SIGNED ||
            shape->op == REA__OP_LEA)
            passed |= fresh & ~read;
        if (shape->op == REA__OP_MOVE && shape->from == REA__IMMEDIATE && shape->width >= 4 &&
            (uint64_t)insn->immediate < FIRST_PAGE)
            numbers |= fresh;
        written |= shape->writes;
        read |= shape->reads;
    }
    call->passed = rea__argument_mask(walker->image, passed);
    call->numbers = rea__argument_mask(walker->image, numbers);
}

void rea__look_behind_call(const rea__walker *walker, rea_id node, rea__call_arguments *call) {
    rea_id path[REA__SETUP_REACH] = {node};
    size_t length = 1;
    while (length < REA__SETUP_REACH && (node = walker->nodes.items[node].previous) != REA_NONE)
        path[length++] = node;
    if (walker->machine.word == 8) rea__find_passed(walker, path, length, call);
    rea__find_table(walker, path, length, call);
}
