/* What the instructions around an open call tell about it.
 *
 * A register is no argument if every path leaves it as a call that surely clobbers it did. One path
 * is not enough: half of a pair, such as the value of Rust's None, is left unset where its tag says
 * so. To find where the target came from, one path is replayed with a made-up number for each
 * value, so that equal numbers mean equal values. */
#include "targets/study.h"

#define REA__SETUP_REACH 24

/* ---- What is prepared ---- */

/* The argument registers that may hold a value because of an instruction. A constant may be the tag
 * of a pair, so it counts for its neighbours too. */
static uint32_t rea__arguments_set(rea__student *student, const rea__node *node) {
    const rea__image *image = student->walker->image;
    const rea__shape *shape = &node->insn.shape;
    uint32_t all = rea__argument_registers(image), set = shape->writes & all;
    if (shape->op == REA__OP_CALL) {
        if (rea__effect_of_call(student, node) != REA__CLOBBERS) return all;
        return image->is_windows ? 0 : REA__BIT(REA__RDX); /* a result may come back in it */
    }
    if (!set || shape->op != REA__OP_MOVE || shape->from != REA__IMMEDIATE) return set;
    unsigned own = rea__argument_mask(image, set);
    for (; all; all &= all - 1)
        if (rea__argument_mask(image, all & (0 - all)) & (own << 1 | own >> 1))
            set |= all & (0 - all);
    return set;
}

/* Marks each instruction with the argument registers that some path brings a value in. Returns
 * false if that is not known. */
static bool rea__flow_prepared(rea__student *student) {
    const rea__walker *walker = student->walker;
    const rea__routine *routine = rea__routine_of(student->graph, student->function);
    /* Code that no edge reaches may bring its own values. */
    if (walker->machine.word != 8 || walker->adopted || routine->frame.kind == REA_FRAME_UNKNOWN)
        return false;
    rea__clear_marks(student);
    rea__mark_node(student, 0, rea__argument_registers(walker->image));
    for (rea_id id = 0; id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        if (!(node->marks & REA__REACHED)) continue;
        /* Most edges lead to a later node, so this order visits few nodes twice. */
        uint32_t after = rea__arguments_set(student, node);
        if (node->insn.shape.op != REA__OP_CALL) after |= student->marks.items[id];
        size_t queued = student->queue.count;
        if (after) rea__mark_successors(student, id, after);
        while (student->queue.count > queued && student->queue.items[student->queue.count - 1] > id)
            student->queue.count--;
    }
    while (student->queue.count) {
        rea_id id = student->queue.items[--student->queue.count];
        if (walker->nodes.items[id].insn.shape.op != REA__OP_CALL)
            rea__mark_successors(student, id, student->marks.items[id]);
    }
    return true;
}

/* ---- Where the target came from ---- */

typedef struct rea__provenance {
    uint64_t number;
    int64_t added;   /* to it since it was loaded or made */
    uint64_t source; /* the address that it was loaded from, or 0 */
    /* If that was an offset from a register: the offset, and where the register was loaded from. */
    int64_t slot;
    uint64_t table_source;
    bool has_slot, is_global;
    bool is_computed; /* it may point into the frame, or into an array */
} rea__provenance;

static rea__provenance rea__fresh_value(uint64_t seed) {
    rea__provenance value;
    REA__ZERO(value);
    value.number = (seed ^ seed >> 29) * 0x9e3779b97f4a7c15u;
    value.number = (value.number ^ value.number >> 32) * 0xbf58476d1ce4e5b9u + 1;
    return value;
}

static rea__provenance rea__operand_provenance(const rea__provenance *registers,
                                               const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->from < REA__GENERAL_COUNT) return registers[shape->from];
    if (shape->from != REA__MEMORY || shape->base >= REA__GENERAL_COUNT ||
        shape->index != REA__ABSENT) {
        rea__provenance value = rea__fresh_value(insn->address);
        value.is_global = shape->from == REA__MEMORY && shape->traits & REA__RIP_RELATIVE;
        value.source = value.is_global;
        return value;
    }
    const rea__provenance *base = &registers[shape->base];
    uint64_t address = base->number + (uint64_t)insn->displacement;
    rea__provenance value = rea__fresh_value(address);
    value.source = address;
    value.slot = base->added + insn->displacement;
    value.table_source = base->source;
    value.has_slot = !base->is_computed && value.slot >= 0 && value.slot <= INT32_MAX;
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
        for (; lost; lost &= lost - 1) {
            rea__provenance *value = &registers[rea__lowest_bit(lost)];
            *value = rea__fresh_value(insn->address << 16 ^ lost);
            value->is_computed = shape->op != REA__OP_CALL || value == &registers[REA__RSP];
        }
    }
}

/* `path` leads back from the call. */
static void rea__find_table(const rea__walker *walker, const rea_id *path, size_t length,
                            rea__call_setup *call) {
    const rea__node *nodes = walker->nodes.items;
    rea__provenance registers[REA__GENERAL_COUNT];
    for (unsigned i = 0; i < REA__GENERAL_COUNT; i++) registers[i] = rea__fresh_value(~(uint64_t)i);
    registers[REA__RSP].is_computed = true;
    registers[REA__RBP].is_computed =
        walker->level != REA__HEIGHTS ||
        nodes[path[length - 1]].frame_pointer != REA__NO_FRAME_POINTER;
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
        for (unsigned r = 0; nodes[path[i - 1]].marks & REA__JOIN && r < REA__GENERAL_COUNT; r++) {
            registers[r].has_slot = registers[r].is_global = false;
            registers[r].is_computed |= registers[r].added != 0;
        }
    }
    rea__provenance target = rea__operand_provenance(registers, &nodes[path[0]].insn);
    if (call->slot == REA__NO_SLOT && target.is_global) call->source = REA__FROM_FIELD;
    if (!target.has_slot || target.added || target.slot % word) return;
    /* The object is second when the first argument is where to put the result. */
    bool is_virtual = false;
    for (unsigned r = 0; word == 8 && r < REA__GENERAL_COUNT; r++)
        is_virtual |= rea__argument_mask(walker->image, REA__BIT(r)) & 3 &&
                      registers[r].number == target.table_source;
    if (word == 4)
        is_virtual =
            target.table_source &&
            (top == target.table_source ||
             (walker->image->is_windows && registers[REA__RCX].number == target.table_source));
    if (!target.slot && !is_virtual) return;
    if (!target.table_source && call->slot != REA__NO_SLOT) return;
    call->slot = (int32_t)target.slot;
    /* An address from elsewhere may be that of a vtable's symbol, which lies before its slots. */
    call->source = is_virtual            ? REA__FROM_VTABLE
                   : target.table_source ? REA__FROM_TABLE
                                         : REA__FROM_FIELD;
}

/* A value that is set before a branch may be meant for the other way, so it shows no argument. But
 * if it is one, it still shows its kind. */
static void rea__find_passed(const rea__walker *walker, const rea_id *path, size_t length,
                             rea__call_setup *call) {
    enum { FIRST_PAGE = 4096 };
    const rea__node *nodes = walker->nodes.items;
    /* A compiler knows that such an image lies in the first 4 GiB. */
    bool has_short_addresses = walker->image->is_fixed || walker->image->is_object;
    bool has_branched = false;
    uint32_t read = nodes[path[0]].insn.shape.reads, written = 0, passed = 0, nulls = 0;
    uint32_t integers = rea__general_bit(nodes[path[0]].insn.shape.from); /* code is no data */
    for (size_t i = 1; i < length && !(nodes[path[i - 1]].marks & REA__JOIN); i++) {
        const rea__insn *insn = &nodes[path[i]].insn;
        const rea__shape *shape = &insn->shape;
        if (shape->op > REA__OP_JUMP) break;
        has_branched |= shape->op >= REA__OP_BRANCH;
        uint32_t fresh = rea__general_bit(shape->to) & shape->writes & ~written;
        bool sets = shape->op == REA__OP_MOVE || shape->op == REA__OP_MOVE_SIGNED ||
                    shape->op == REA__OP_LEA;
        if (sets && !has_branched) passed |= fresh & ~read;
        if (shape->op != REA__OP_MOVE || shape->from != REA__IMMEDIATE)
            integers |= shape->width == 4 && !has_short_addresses ? fresh : 0;
        else if (shape->width >= 4 && (uint64_t)insn->immediate < FIRST_PAGE)
            *(insn->immediate ? &integers : &nulls) |= fresh;
        written |= shape->writes;
        read |= shape->reads;
    }
    call->passed = rea__argument_mask(walker->image, passed);
    call->integers = rea__argument_mask(walker->image, integers);
    call->nulls = rea__argument_mask(walker->image, nulls);
}

/* After a call that never returns, the code that follows is entered only from elsewhere. That looks
 * the same as a call at the end of one branch, so nothing there is its result. */
static bool rea__may_not_return(const rea__walker *walker, const rea__node *call) {
    rea_id next = rea__reached_at(walker, rea__insn_end(&call->insn));
    while (next != REA_NONE && !(walker->nodes.items[next].marks & REA__JOIN) &&
           rea__is_filler(&walker->nodes.items[next].insn))
        next = rea__reached_at(walker, rea__insn_end(&walker->nodes.items[next].insn));
    return next != REA_NONE && walker->nodes.items[next].marks & REA__JOIN;
}

/* Sloppy code calls a function that has no result as if it had one, but then only keeps it. */
static bool rea__tests_result(const rea__walker *walker, rea_id id) {
    enum { REACH = 8 };
    const rea__node *node = &walker->nodes.items[id];
    if (node->insn.shape.op != REA__OP_CALL || rea__may_not_return(walker, node)) return false;
    for (unsigned i = 0; i < REACH && node->marks & REA__GOES_ON; i++) {
        id = rea__reached_at(walker, rea__insn_end(&node->insn));
        if (id == REA_NONE) break;
        node = &walker->nodes.items[id];
        bool tests = node->insn.shape.op == REA__OP_TEST || node->insn.shape.op == REA__OP_COMPARE;
        if (tests && node->insn.shape.reads & REA__BIT(REA__RAX)) return true;
        if (node->insn.shape.op >= REA__OP_BRANCH || node->insn.shape.writes & REA__BIT(REA__RAX))
            break;
    }
    return false;
}

static void rea__look_around_call(rea__student *student, rea_id node, rea__call_setup *call) {
    const rea__walker *walker = student->walker;
    call->tests_result = walker->machine.word == 8 && rea__tests_result(walker, node);
    rea_id path[REA__SETUP_REACH] = {node};
    size_t length = 1;
    while (length < REA__SETUP_REACH && (node = walker->nodes.items[node].previous) != REA_NONE)
        path[length++] = node;
    if (walker->machine.word == 8) rea__find_passed(walker, path, length, call);
    rea__find_table(walker, path, length, call);
}

void rea__find_setups(rea__student *student) {
    const rea__parts *parts = student->graph->parts;
    bool knows_prepared = rea__flow_prepared(student);
    REA__EACH (i, parts->open_calls, student->function) {
        rea_id node = rea__reached_at(student->walker, parts->open_calls.items[i].site);
        if (node == REA_NONE) continue;
        rea__call_setup *call = &parts->narrowing->setups[i];
        if (knows_prepared)
            call->prepared = rea__argument_mask(student->walker->image, student->marks.items[node]);
        rea__look_around_call(student, node, call);
    }
}
