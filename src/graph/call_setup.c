/* What the instructions before an open call tell about it, along one path that leads to it.
 *
 * An argument is set on every path, so a register is not one if this path leaves it as a call that
 * surely clobbers it did. To find where the target came from, the path is replayed with a made-up
 * number for each value, so that equal numbers mean equal values. */
#include "flow/walk.h"
#include "graph/targets.h"

#define REA__SETUP_REACH 24

/* ---- What a call leaves ---- */

/* Compilers insert calls to these between a value and its use. */
static bool rea__keeps_registers(const char *name) {
    static const char *const parts[] = {"mcount",    "fentry", "chkstk",   "probestack",
                                        "morestack", "_asan_", "_hwasan_", "tls_get_addr"};
    for (size_t i = 0;
         (name[0] == '_' || name[0] == 'm') && name[1] != 'Z' && i < REA__COUNT(parts); i++)
        if (strstr(name, parts[i])) return true;
    return false;
}

/* A compiler that has seen a callee keeps values in the registers which that leaves alone. It
 * cannot do so when the callee goes on to unseen code: another module, or an open call. */
const bool *rea__find_clobbers(rea__job *job, const rea_graph *graph) {
    const rea__parts *parts = graph->parts;
    const rea_function *functions = graph->functions.items;
    bool *clobbers = REA__NEW(&job->scratch, bool, graph->functions.count);
    rea_id *queue = REA__NEW_RAW(&job->scratch, rea_id, graph->functions.count);
    size_t queued = 0;
    for (rea_id f = 0; f < graph->routine_count; f++) {
        if (rea__keeps_registers(functions[f].name)) continue;
        clobbers[f] = parts->open_calls.first[f] != parts->open_calls.first[f + 1];
        REA__EACH (i, parts->calls, f) {
            const rea_function *callee = &functions[parts->calls.items[i].to];
            clobbers[f] = clobbers[f] || (callee->module != functions[f].module &&
                                          callee->returns && !rea__keeps_registers(callee->name));
        }
        if (clobbers[f]) queue[queued++] = f;
    }
    for (size_t next = 0; next < queued; next++) {
        if (!functions[queue[next]].returns) continue;
        REA__EACH (i, parts->callers, queue[next]) {
            rea_id caller = parts->callers.items[i].from;
            if (clobbers[caller] || rea__keeps_registers(functions[caller].name)) continue;
            queue[queued++] = caller;
            clobbers[caller] = true;
        }
    }
    return clobbers;
}

static bool rea__call_clobbers(const rea__call_context *caller, const rea__node *node) {
    const rea_graph *graph = caller->graph;
    const rea__walker *walker = caller->walker;
    const rea__routine *routine = rea__routine_of(graph, caller->function);
    size_t rank =
        rea__rank(routine->sites, routine->site_count, sizeof(rea__site), node->insn.address);
    if (!rank || routine->sites[rank - 1].address != node->insn.address) return false;
    rea_id to = rea__function_of(graph->program, routine->sites[rank - 1].target);
    if (to == REA_NONE) {
        /* A call through a TLS descriptor or a kernel's hook or Windows' guard may keep every
         * register. */
        const rea__shape *shape = &node->insn.shape;
        bool follows_lea = node->previous != REA_NONE &&
                           walker->nodes.items[node->previous].insn.shape.op == REA__OP_LEA;
        bool is_descriptor = follows_lea && shape->from == REA__MEMORY && shape->base == REA__RAX &&
                             !node->insn.displacement;
        bool is_hook = shape->traits & REA__RIP_RELATIVE &&
                       (!walker->image->needed.count || walker->image->is_windows);
        return !is_descriptor && !is_hook;
    }
    return caller->clobbers[to] || (graph->functions.items[to].module != routine->module &&
                                    !rea__keeps_registers(graph->functions.items[to].name));
}

/* After a call that never returns, the code that follows is entered only from elsewhere. That looks
 * the same as a call at the end of one branch, so it spoils nothing. */
static bool rea__may_not_return(const rea__walker *walker, const rea__node *call) {
    rea_id next = rea__reached_at(walker, rea__insn_end(&call->insn));
    while (next != REA_NONE && !(walker->nodes.items[next].marks & REA__JOIN) &&
           rea__is_filler(&walker->nodes.items[next].insn))
        next = rea__reached_at(walker, rea__insn_end(&walker->nodes.items[next].insn));
    return next != REA_NONE && walker->nodes.items[next].marks & REA__JOIN;
}

static uint8_t rea__find_prepared(const rea__call_context *caller, rea_id id) {
    enum { REACH = 128 };
    const rea__walker *walker = caller->walker;
    /* A result may come back in rdx too. */
    uint32_t written = walker->image->is_windows ? 0 : REA__BIT(REA__RDX);
    for (size_t i = 0; i < REACH && (id = walker->nodes.items[id].previous) != REA_NONE; i++) {
        const rea__node *node = &walker->nodes.items[id];
        if (node->insn.shape.op != REA__OP_CALL)
            written |= node->insn.shape.writes;
        else if (rea__may_not_return(walker, node))
            break;
        else if (rea__call_clobbers(caller, node))
            return rea__argument_mask(walker->image, written);
    }
    return REA__ALL_ARGUMENTS;
}

/* ---- Where the target came from ---- */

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
    /* An address from elsewhere may be that of a vtable's symbol, which lies before its slots. */
    value.has_slot = base->source && value.slot >= 0 && value.slot <= INT32_MAX;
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

void rea__look_behind_call(const rea__call_context *caller, rea_id node,
                           rea__call_arguments *call) {
    const rea__walker *walker = caller->walker;
    /* Code that no edge reaches may bring its own values. */
    if (walker->machine.word == 8 && !walker->adopted &&
        caller->graph->functions.items[caller->function].frame.kind != REA_FRAME_UNKNOWN)
        call->prepared = rea__find_prepared(caller, node);
    rea_id path[REA__SETUP_REACH] = {node};
    size_t length = 1;
    while (length < REA__SETUP_REACH && (node = walker->nodes.items[node].previous) != REA_NONE)
        path[length++] = node;
    if (walker->machine.word == 8) rea__find_passed(walker, path, length, call);
    rea__find_table(walker, path, length, call);
}
