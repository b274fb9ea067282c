/* What becomes of an address that code takes: at which offsets it is stored, and what is read
 * through it.
 *
 * A leg follows it through one function, along every path, in registers and in slots of the frame.
 * Where it is an argument of a known callee, a leg from that one's entry goes on; the fate of a leg
 * includes those of all legs that it leads to. It is not followed out of other memory. Whatever the
 * trace does not understand loses it. */
#include "graph/study.h"

/* The marks of a node say what may hold the address before it runs: general registers, then any
 * vector register, then slots of the frame. */
#define REA__IN_VECTOR REA__BIT(REA__GENERAL_COUNT)
#define REA__FIRST_SPILL (REA__GENERAL_COUNT + 1)
#define REA__MOST_SPILLS (32 - REA__FIRST_SPILL)

typedef struct rea__leg_link {
    rea_id from, to; /* legs; at first `to` is the callee */
    uint8_t place;
} rea__leg_link;

typedef struct rea__leg {
    rea__sighting sighting;
    uint8_t place; /* the register at the entry, or REA__ABSENT for an instruction */
} rea__leg;

typedef struct rea__fate_search {
    rea__study *study;
    bool seeks_code;
    REA__ARRAY(rea__leg) legs;
    REA__ARRAY(rea__fate) fates; /* by leg */
    rea__addresses order;        /* the legs of this round, each under its function */
    rea__ids groups;             /* where each function starts in that, and then the end */
    REA__ARRAY(rea__leg_link) handovers[REA__MAX_THREADS];
} rea__fate_search;

typedef struct rea__trail {
    rea__fate_search *search;
    rea__job *job;
    rea__student *student;
    bool has_places; /* student->places are those of this function */
    rea_id leg;
    rea__fate fate;
    uint64_t spills[REA__MOST_SPILLS];
    unsigned spill_count;
} rea__trail;

/* The marks of the slots that an operand in the frame overlaps. */
static uint32_t rea__spills_under(const rea__trail *trail, const rea__node *node) {
    const rea__shape *shape = &node->insn.shape;
    uint32_t marks = 0;
    for (unsigned i = 0; i < trail->spill_count && rea__is_in_frame(shape); i++)
        if (trail->spills[i] - rea__frame_place(node) < shape->memory_width ||
            shape->index != REA__ABSENT)
            marks |= REA__BIT(REA__FIRST_SPILL + i);
    return marks;
}

/* A record in the frame starts where the nearest address that the function makes does. Returns the
 * mark of the slot. */
static uint32_t rea__spill(rea__trail *trail, uint64_t place, bool is_sure) {
    const rea__addresses *starts = &trail->student->places;
    if (!trail->has_places) rea__find_frame_addresses(trail->student);
    trail->has_places = true;
    size_t rank = rea__rank(starts->items, starts->count, sizeof place, place);
    uint64_t offset = rank ? place - starts->items[rank - 1] : UINT64_MAX;
    if (offset < 8 * (uint64_t)REA__FAR_WORD) trail->fate.stored_at |= rea__slot_bit(offset, 8);
    unsigned i = 0;
    while (i < trail->spill_count && trail->spills[i] != place) i++;
    if (i == REA__MOST_SPILLS) {
        if (is_sure) trail->fate.flags |= REA__IS_LOST;
        return 0;
    }
    trail->spills[i] = place;
    trail->spill_count = REA__MAX(trail->spill_count, i + 1);
    return REA__BIT(REA__FIRST_SPILL + i);
}

/* A vector may have the address in any of its words. Returns the marks of the slots. */
static uint32_t rea__store_address(rea__trail *trail, const rea__node *node) {
    const rea__shape *shape = &node->insn.shape;
    uint32_t marks = 0;
    trail->fate.flags |= REA__IS_STORED;
    if (trail->student->walker->machine.word != 8) trail->fate.flags |= REA__IS_LOST;
    if (shape->index != REA__ABSENT || shape->base >= REA__GENERAL_COUNT) {
        trail->fate.flags |=
            shape->index == REA__ABSENT ? REA__IS_STORED_IN_GLOBAL : REA__IS_STORED_IN_ARRAY;
        /* It may be loaded back from an array in the frame. */
        if (shape->base == REA__RSP) trail->fate.flags |= REA__IS_LOST;
        return 0;
    }
    int64_t part = rea__offset_in(trail->student->walker, node, shape->base);
    for (unsigned at = 0; at < shape->memory_width; at += 8) {
        int64_t offset = node->insn.displacement + at;
        if (part && offset + part >= 0)
            trail->fate.stored_at |= rea__slot_bit((uint64_t)(offset + part), 8);
        if (rea__is_in_frame(shape))
            marks |= rea__spill(trail, rea__frame_place(node) + at, shape->op != REA__OP_OTHER);
        if (shape->base != REA__RSP && offset >= 0)
            trail->fate.stored_at |= rea__slot_bit((uint64_t)offset, 8);
        else if (!rea__is_in_frame(shape))
            trail->fate.flags |= REA__IS_STORED_IN_ARRAY;
    }
    return marks;
}

/* Whether the word that an instruction loads is about to be called. */
static bool rea__loads_target(const rea__walker *walker, const rea__node *node) {
    enum { REACH = 16 };
    uint32_t holders = 0;
    for (unsigned i = 0; i < REACH && node; i++, node = rea__next_in_line(walker, node)) {
        const rea__shape *shape = &node->insn.shape;
        bool has_it = !i || holders & rea__general_bit(shape->from);
        if (shape->op == REA__OP_CALL || shape->op == REA__OP_JUMP) return has_it;
        holders &= ~shape->writes;
        if (has_it && shape->op == REA__OP_MOVE) holders |= rea__general_bit(shape->to);
        if (!holders) break;
    }
    return false;
}

static void rea__use_as_address(rea__trail *trail, const rea__node *node) {
    const rea__insn *insn = &node->insn;
    const rea__shape *shape = &insn->shape;
    bool is_call = shape->op == REA__OP_CALL || shape->op == REA__OP_JUMP;
    if (shape->op != REA__OP_LEA && shape->index == REA__ABSENT && insn->displacement >= 0 &&
        rea__loads_target(trail->student->walker, node))
        trail->fate.called_at |= rea__slot_bit((uint64_t)insn->displacement, 8);
    if (trail->search->seeks_code)
        trail->fate.flags |= REA__IS_LOST;
    else if (shape->op == REA__OP_LEA || shape->index != REA__ABSENT)
        trail->fate.flags |= REA__IS_MOVED;
    else if (shape->traits & REA__LOADS && shape->op != REA__OP_COMPARE &&
             !(is_call && shape->base != REA__ABSENT))
        for (unsigned at = 0; at + 8 <= shape->memory_width; at += 8)
            trail->fate.read_at |= rea__slot_bit(
                at + (shape->base == REA__ABSENT ? 0 : (uint64_t)insn->displacement), 8);
}

static void rea__hand_over(rea__trail *trail, const rea__site *site, uint32_t holders) {
    const rea__student *student = trail->student;
    const rea_graph *graph = student->graph;
    const rea__image *image = student->walker->image;
    if (image->bits != 64 && holders & 7) trail->fate.flags |= REA__IS_LOST;
    if (image->bits != 64 || !rea__argument_mask(image, holders)) return;
    rea_id callee = rea__function_of(graph->program, site->target);
    const char *name = callee == REA_NONE ? "" : graph->functions.items[callee].name;
    if (rea__copies_memory(graph, callee) && rea__argument_mask(image, holders) & 3)
        trail->fate.flags |= REA__IS_LOST;
    if (callee >= graph->routine_count || site->kind != REA__SITE_DIRECT ||
        rea__is_library_name(" atexit cxa_atexit cxa_thread_atexit cxa_throw pthread_create"
                             " pthread_once qsort ",
                             name)) {
        bool is_import = callee != REA_NONE && callee >= graph->routine_count;
        trail->fate.flags |= is_import ? REA__IS_IMPORTED : REA__IS_HANDED_OUT;
        return;
    }
    for (unsigned r = 0; r < REA__GENERAL_COUNT; r++) {
        rea__leg_link handover = {trail->leg, callee, (uint8_t)r};
        if (rea__argument_mask(image, holders & REA__BIT(r)))
            REA__PUSH(&trail->job->scratch, trail->search->handovers[trail->job->worker], handover);
    }
}

/* Returns what holds the address after an instruction. `is_source` says that its source operand
 * spells the address out. */
static uint32_t rea__carry(rea__trail *trail, const rea__node *node, uint32_t holders,
                           bool is_source) {
    const rea__shape *shape = &node->insn.shape;
    const rea__image *image = trail->student->walker->image;
    uint32_t addressing = rea__address_registers(shape);
    uint32_t spills =
        holders >> REA__FIRST_SPILL && addressing ? rea__spills_under(trail, node) : 0;
    uint32_t after = holders & ~(shape->op == REA__OP_MOVE_IF ? 0 : shape->writes & 0xffff);
    bool has_it = is_source || holders & rea__general_bit(shape->from) ||
                  (shape->from == REA__MEMORY && shape->traits & REA__LOADS && holders & spills);
    if (holders & addressing && shape->op != REA__OP_NOP) rea__use_as_address(trail, node);
    switch (shape->op) {
    case REA__OP_COMPARE:
    case REA__OP_TEST:
    case REA__OP_NOP:
    case REA__OP_POP: return after;
    case REA__OP_RETURN:
        if (holders & (REA__BIT(REA__RAX) | REA__BIT(REA__RDX)))
            trail->fate.flags |= REA__IS_RETURNED;
        return 0;
    case REA__OP_BRANCH:
    case REA__OP_JUMP: return after;
    case REA__OP_CALL: {
        uint32_t lost = image->is_windows ? 0x0f07 : 0x0fc7 | REA__IN_VECTOR;
        bool is_kept = after & lost && rea__effect_of_call(trail->student, node) == REA__MAY_KEEP;
        return after & ~(is_kept ? REA__BIT(REA__RAX) : lost);
    }
    case REA__OP_LEA:
    case REA__OP_MOVE:
    case REA__OP_MOVE_IF:
        if (shape->to == REA__MEMORY && !has_it)
            return shape->width >= 8 && shape->index == REA__ABSENT ? after & ~spills : after;
        if (!has_it) return after;
        return after | (shape->to == REA__MEMORY ? rea__store_address(trail, node)
                                                 : rea__general_bit(shape->to));
    case REA__OP_OTHER:
        if (shape->to == REA__UNTRACKED && has_it) return after | REA__IN_VECTOR;
        if (shape->from == REA__UNTRACKED && holders & REA__IN_VECTOR && shape->width >= 8)
            return after | (shape->to == REA__MEMORY ? rea__store_address(trail, node)
                                                     : rea__general_bit(shape->to));
        break;
    default: break;
    }
    if (has_it || holders & shape->reads & ~addressing) trail->fate.flags |= REA__IS_LOST;
    return after;
}

/* The instruction that holds a byte, or REA_NONE. */
static rea_id rea__node_over(const rea__walker *walker, uint64_t address) {
    for (unsigned back = 0; back < 15; back++) {
        rea_id id = rea__reached_at(walker, address - back);
        if (id != REA_NONE) return back < walker->nodes.items[id].insn.shape.length ? id : REA_NONE;
    }
    return REA_NONE;
}

/* Marks the nodes after the instruction that takes the address. */
static void rea__start_at_sighting(rea__trail *trail, const rea__sighting *sighting) {
    rea_id id = rea__node_over(trail->student->walker, sighting->address);
    if (id == REA_NONE) {
        trail->fate.flags |= REA__IS_LOST;
        return;
    }
    const rea__node *node = &trail->student->walker->nodes.items[id];
    const rea__insn *insn = &node->insn;
    const rea__shape *shape = &insn->shape;
    bool is_immediate =
        shape->from == REA__IMMEDIATE && (uint64_t)insn->immediate == sighting->value;
    if (sighting->value && !is_immediate) {
        if ((uint64_t)insn->displacement != sighting->value) return;
        if (shape->base != REA__ABSENT || shape->index != REA__ABSENT) {
            trail->fate.flags |= REA__IS_LOST;
            return;
        }
        if (shape->op != REA__OP_LEA) {
            rea__use_as_address(trail, node);
            return;
        }
    }
    if (sighting->may_be_guess && shape->op == REA__OP_COMPARE) return;
    if (!sighting->may_be_guess) trail->fate.flags |= REA__IS_KEPT;
    bool makes_it = !sighting->value && (shape->op == REA__OP_ADD || shape->op == REA__OP_SUB);
    uint32_t holders = shape->op == REA__OP_CALL && trail->search->seeks_code ? REA__BIT(REA__RAX)
                       : makes_it ? rea__general_bit(shape->to)
                                  : 0;
    rea__mark_successors(trail->student, id, holders ? holders : rea__carry(trail, node, 0, true));
}

static void rea__follow_leg(rea__trail *trail, const rea__leg *leg) {
    rea__student *student = trail->student;
    const rea__walker *walker = student->walker;
    rea__clear_marks(student);
    if (leg->place == REA__ABSENT)
        rea__start_at_sighting(trail, &leg->sighting);
    else
        rea__mark_node(student, 0, REA__BIT(leg->place));
    /* The budget of a leg does not depend on the others, nor so on what else is asked. */
    enum { MOST_STEPS = 1 << 14 };
    for (size_t steps = 0; student->queue.count && !(trail->fate.flags & REA__IS_LOST); steps++) {
        rea_id id = student->queue.items[--student->queue.count];
        const rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        uint32_t holders = student->marks.items[id];
        if (leg->sighting.may_be_guess && shape->op == REA__OP_COMPARE && shape->reads & holders)
            continue;
        if (steps == MOST_STEPS) trail->fate.flags |= REA__IS_LOST;
        uint32_t after = rea__carry(trail, node, holders, false);
        bool may_leave = shape->op >= REA__OP_BRANCH ? !(node->marks & REA__BRANCHES) : !(node->marks & REA__GOES_ON);
        const rea__site *site =
            may_leave && holders & 0x3c7 ? rea__site_at(student, node->insn.address) : NULL;
        if (site) rea__hand_over(trail, site, holders);
        if (shape->op >= REA__OP_JUMP && rea__general_bit(shape->from) & holders)
            trail->fate.flags |= REA__IS_KEPT;
        if (after) rea__mark_successors(student, id, after);
    }
}

static void rea__follow_legs(rea__job *job, void *context, size_t group) {
    rea__fate_search *search = (rea__fate_search *)context;
    const rea_graph *graph = search->study->graph;
    const uint64_t *next = search->order.items + search->groups.items[group];
    const uint64_t *end = search->order.items + search->groups.items[group + 1];
    rea_id f = (rea_id)(*next >> 32);
    rea__trail trail;
    REA__ZERO(trail);
    trail.search = search;
    trail.job = job;
    if (f != REA_NONE && graph->functions.items[f].frame.kind != REA_FRAME_UNKNOWN &&
        !rea__image_of(graph, graph->functions.items[f].module)->is_go)
        trail.student = rea__study_function(search->study, job, f);
    /* va_arg reads an argument back through a pointer. A round has only one kind of leg. */
    bool is_opaque = !trail.student || (search->legs.items[(rea_id)*next].place != REA__ABSENT &&
                                        rea__takes_any_number(trail.student));
    for (; next < end; next++) {
        trail.leg = (rea_id)*next;
        trail.spill_count = 0;
        REA__ZERO(trail.fate);
        if (trail.student) rea__follow_leg(&trail, &search->legs.items[trail.leg]);
        if (!trail.student || (is_opaque && trail.spill_count)) trail.fate.flags |= REA__IS_LOST;
        search->fates.items[trail.leg] = trail.fate;
    }
}

static void rea__follow_round(rea__fate_search *search) {
    rea__job *job = search->study->job;
    rea__addresses *order = &search->order;
    order->count = search->groups.count = 0;
    for (size_t i = search->fates.count; i < search->legs.count; i++)
        REA__PUSH(&job->scratch, *order,
                  (uint64_t)search->legs.items[i].sighting.function << 32 | i);
    REA__RESERVE(&job->scratch, search->fates, search->legs.count);
    search->fates.count = search->legs.count;
    rea__sort(&job->scratch, order->items, order->count, sizeof *order->items);
    for (size_t i = 0; i <= order->count; i++)
        if (!i || i == order->count || (order->items[i] ^ order->items[i - 1]) >> 32)
            REA__PUSH(&job->scratch, search->groups, (uint32_t)i);
    rea__parallel(job, "narrowing targets", search->groups.count - 1, 32, rea__follow_legs, search);
}

/* Adds each leg's fate to those that lead to it. What a callee returns may only be left in rax. */
static void rea__spread_fates(rea__arena *arena, rea__fate *fates, size_t count,
                              const rea__leg_link *all, size_t handover_count) {
    const uint32_t *first;
    const rea__leg_link *handovers =
        REA__GROUP_BY(arena, rea__leg_link, to, all, handover_count, count, &first);
    rea__ids queue;
    REA__ZERO(queue);
    for (rea_id leg = 0; leg < count; leg++) REA__PUSH(arena, queue, leg);
    while (queue.count) {
        rea_id leg = queue.items[--queue.count];
        rea__fate added = fates[leg];
        for (uint32_t i = first[leg]; i < first[leg + 1]; i++) {
            rea__fate *fate = &fates[handovers[i].from];
            if (!((added.stored_at & ~fate->stored_at) | (added.read_at & ~fate->read_at) |
                  (added.called_at & ~fate->called_at) | (added.flags & ~fate->flags)))
                continue;
            fate->stored_at |= added.stored_at;
            fate->read_at |= added.read_at;
            fate->called_at |= added.called_at;
            fate->flags |= added.flags;
            REA__PUSH(arena, queue, handovers[i].from);
        }
    }
}

const rea__fate *rea__find_fates(rea__study *study, const rea__sightings *sightings,
                                 bool seeks_code) {
    rea__arena *arena = &study->job->scratch;
    rea__fate_search *search = REA__NEW(arena, rea__fate_search, 1);
    search->study = study;
    search->seeks_code = seeks_code;
    for (size_t i = 0; i < sightings->count; i++) {
        rea__leg leg = {sightings->items[i], REA__ABSENT};
        REA__PUSH(arena, search->legs, leg);
    }
    REA__ARRAY(rea__leg_link) all;
    rea__map leg_of; /* by callee and register */
    REA__ZERO(all);
    REA__ZERO(leg_of);
    while (search->fates.count < search->legs.count) {
        rea__follow_round(search);
        for (size_t w = 0; w < REA__MAX_THREADS; w++) {
            for (size_t i = 0; i < search->handovers[w].count; i++) {
                rea__leg_link handover = search->handovers[w].items[i];
                rea__leg leg = {{0, 0, handover.to, false}, handover.place};
                uint32_t *id =
                    rea__map_place(arena, &leg_of, (uint64_t)handover.to << 8 | leg.place);
                if (*id == REA_NONE) {
                    *id = (uint32_t)search->legs.count;
                    REA__PUSH(arena, search->legs, leg);
                }
                handover.to = *id;
                REA__PUSH(arena, all, handover);
            }
            search->handovers[w].count = 0;
        }
    }
    rea__spread_fates(arena, search->fates.items, search->fates.count, all.items, all.count);
    return search->fates.items;
}
