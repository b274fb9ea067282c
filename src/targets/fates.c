/* Following an address along every path of a function, in registers and in slots of the frame.
 * Whatever the trail does not understand loses it. No limit depends on what else is followed. */
#include "targets/fates.h"

/* The marks of a node say what may hold the address before it runs: general registers, then any
 * vector register, then slots of the frame. */
#define REA__IN_VECTOR REA__BIT(REA__GENERAL_COUNT)
#define REA__FIRST_SPILL (REA__GENERAL_COUNT + 1)
#define REA__MOST_SPILLS (32 - REA__FIRST_SPILL)

typedef struct rea__trail {
    rea__student *student;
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
    rea__find_frame_addresses(trail->student);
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
    trail->fate.flags |= REA__ESCAPES;
    if (trail->student->walker->machine.word != 8) trail->fate.flags |= REA__IS_LOST;
    if (shape->index != REA__ABSENT || shape->base >= REA__GENERAL_COUNT) return 0;
    int64_t part = rea__offset_in(trail->student->walker, node, shape->base);
    for (unsigned at = 0; at < shape->memory_width; at += 8) {
        int64_t offset = node->insn.displacement + at;
        if (part && offset + part >= 0)
            trail->fate.stored_at |= rea__slot_bit((uint64_t)(offset + part), 8);
        if (rea__is_in_frame(shape))
            marks |= rea__spill(trail, rea__frame_place(node) + at, shape->op != REA__OP_OTHER);
        if (shape->base != REA__RSP && offset >= 0)
            trail->fate.stored_at |= rea__slot_bit((uint64_t)offset, 8);
    }
    return marks;
}

static void rea__hand_over(rea__trail *trail, const rea__site *site, uint32_t holders) {
    rea__student *student = trail->student;
    const rea_graph *graph = student->graph;
    const rea__image *image = student->walker->image;
    if (image->bits != 64 && holders & 7) trail->fate.flags |= REA__IS_LOST;
    if (image->bits != 64 || !rea__argument_mask(image, holders)) return;
    rea_id callee = rea__function_of(graph->program, site->target);
    const char *name = callee == REA_NONE ? "" : graph->functions.items[callee].name;
    bool is_thread = rea__is_library_name(" pthread_create ", name);
    bool lodges = is_thread || rea__is_library_name(" atexit cxa_atexit cxa_thread_atexit cxa_throw"
                                                    " pthread_once qsort ",
                                                    name);
    if (lodges || callee >= graph->routine_count) {
        /* A thread gets the fourth argument back. */
        bool comes_back = is_thread && rea__argument_mask(image, holders) & 8;
        trail->fate.flags |= lodges && !comes_back ? REA__IS_LODGED : REA__ESCAPES;
        return;
    }
    for (holders &= rea__argument_registers(image); holders; holders &= holders - 1)
        REA__PUSH(student->walker->arena, student->links,
                  (uint64_t)callee << 32 | rea__lowest_bit(holders));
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
    if (holders & addressing && shape->op == REA__OP_LEA) trail->fate.flags |= REA__ESCAPES;
    switch (shape->op) {
    case REA__OP_COMPARE:
    case REA__OP_TEST:
    case REA__OP_NOP:
    case REA__OP_POP: return after;
    case REA__OP_RETURN:
        if (holders & (REA__BIT(REA__RAX) | REA__BIT(REA__RDX))) trail->fate.flags |= REA__ESCAPES;
        return 0;
    case REA__OP_PUSH:
        if (has_it) trail->fate.flags |= REA__ESCAPES;
        return after;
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

/* Marks the nodes after the instruction that takes the address. */
static void rea__start_trail(rea__trail *trail, const rea__leg *leg) {
    rea_id id = rea__reached_at(trail->student->walker, leg->address);
    if (id == REA_NONE) {
        trail->fate.flags |= REA__IS_LOST;
        return;
    }
    const rea__node *node = &trail->student->walker->nodes.items[id];
    const rea__shape *shape = &node->insn.shape;
    if (leg->is_guess && shape->op == REA__OP_COMPARE) return;
    if (!leg->is_guess) trail->fate.flags |= REA__IS_KEPT;
    bool makes_it = shape->op == REA__OP_ADD || shape->op == REA__OP_SUB;
    uint32_t holders = makes_it ? rea__general_bit(shape->to) : 0;
    rea__mark_successors(trail->student, id, holders ? holders : rea__carry(trail, node, 0, true));
}

/* Most instructions have nothing to do with what holds an address. */
static rea_id rea__skip_bystanders(const rea__walker *walker, rea_id id, uint32_t holders,
                                   size_t *steps) {
    if (holders & REA__IN_VECTOR) return id;
    uint32_t watched = holders & 0xffff;
    if (holders >> REA__FIRST_SPILL) watched |= REA__BIT(REA__RSP) | REA__BIT(REA__RBP);
    for (rea_id next; *steps > 1; id = next, --*steps) {
        const rea__shape *shape = &walker->nodes.items[id].insn.shape;
        if ((shape->reads | shape->writes) & watched) break;
        next = rea__only_successor(walker, id);
        if (next == REA_NONE || walker->nodes.items[next].marks & REA__JOIN) break;
    }
    return id;
}

static void rea__follow_trail(rea__trail *trail, const rea__leg *leg) {
    rea__student *student = trail->student;
    const rea__walker *walker = student->walker;
    const rea__routine *routine = rea__routine_of(student->graph, student->function);
    const rea__site *sites_end = routine->site_count ? routine->sites + routine->site_count : NULL;
    /* A function may have a leg for each instruction. */
    size_t steps = 256 + ((size_t)1 << 23) / (walker->nodes.count + 512);
    while (student->queue.count && steps && !(trail->fate.flags & REA__IS_LOST)) {
        rea_id id = student->queue.items[--student->queue.count];
        uint32_t holders = student->marks.items[id];
        id = rea__skip_bystanders(walker, id, holders, &steps);
        const rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        if (leg->is_guess && shape->op == REA__OP_COMPARE && shape->reads & holders) continue;
        if (!--steps) trail->fate.flags |= REA__IS_LOST;
        uint32_t after = rea__carry(trail, node, holders, false);
        bool may_leave =
            !(node->marks & (shape->op >= REA__OP_BRANCH ? REA__BRANCHES : REA__GOES_ON));
        const rea__site *site =
            may_leave && holders & (rea__argument_registers(walker->image) | REA__BIT(REA__RAX))
                ? rea__site_at(student, node->insn.address)
                : NULL;
        for (; site && site < sites_end && site->address == node->insn.address; site++)
            rea__hand_over(trail, site, holders);
        if (shape->op >= REA__OP_JUMP && rea__general_bit(shape->from) & holders)
            trail->fate.flags |= REA__IS_KEPT;
        if (after) rea__mark_successors(student, id, after);
    }
}

/* Through the function in hand. It uses the marks. */
static void rea__follow_leg(rea__student *student, rea__leg *leg) {
    rea__arena *arena = student->walker->arena;
    rea__trail trail;
    REA__ZERO(trail);
    trail.student = student;
    student->links.count = 0;
    rea__clear_marks(student);
    if (rea__routine_of(student->graph, student->function)->frame.kind == REA_FRAME_UNKNOWN)
        trail.fate.flags = REA__IS_LOST;
    else if (leg->place == REA__ABSENT)
        rea__start_trail(&trail, leg);
    else
        rea__mark_node(student, 0, REA__BIT(leg->place));
    rea__follow_trail(&trail, leg);
    leg->fate = trail.fate;
    if (trail.fate.flags & REA__IS_LOST || !student->links.count) return;
    leg->link_count = (uint32_t)rea__sort_unique(arena, student->links.items, student->links.count);
    leg->links = REA__COPY(arena, uint64_t, student->links.items, leg->link_count);
}

/* ---- Many legs ---- */

typedef struct rea__leg_round {
    rea__study *study;
    rea__leg *legs;
    rea__addresses order; /* each leg's place, under its function */
    rea__ids groups;      /* where each function starts in that, and then the end */
} rea__leg_round;

static void rea__follow_group(rea__job *job, void *context, size_t group) {
    const rea__leg_round *round = (const rea__leg_round *)context;
    const rea_graph *graph = round->study->graph;
    const uint64_t *next = round->order.items + round->groups.items[group];
    rea_id f = (rea_id)(*next >> 32);
    bool is_known = !rea__image_of(graph, graph->functions.items[f].module)->is_go;
    rea__student *student = is_known ? rea__study_function(round->study, job, f) : NULL;
    for (; next < round->order.items + round->groups.items[group + 1]; next++) {
        rea__leg *leg = &round->legs[(uint32_t)*next];
        leg->fate.flags = REA__IS_LOST;
        if (student) rea__follow_leg(student, leg);
    }
}

static void rea__follow_legs(rea__study *study, rea__leg *legs, size_t count) {
    rea__arena *arena = &study->job->scratch;
    rea__leg_round round = {study, legs, {NULL, 0, 0}, {NULL, 0, 0}};
    for (size_t i = 0; i < count; i++)
        REA__PUSH(arena, round.order, (uint64_t)legs[i].function << 32 | i);
    rea__sort(arena, round.order.items, count, sizeof *round.order.items);
    for (size_t i = 0; i <= count; i++)
        if (!i || i == count || (round.order.items[i] ^ round.order.items[i - 1]) >> 32)
            REA__PUSH(arena, round.groups, (uint32_t)i);
    rea__parallel(study->job, "narrowing targets", round.groups.count - 1, 32, rea__follow_group,
                  &round);
    REA__RELEASE(arena, round.order);
}

#define REA__CALLS_FOLLOWED 4

/* The legs that start at an entry. */
typedef struct rea__later_legs {
    rea__legs legs;
    rea__map ids; /* by key */
} rea__later_legs;

static void rea__add_later_legs(rea__arena *arena, rea__later_legs *later, rea__leg leg) {
    for (uint32_t i = 0; i < leg.link_count; i++) {
        uint32_t *id = rea__map_place(arena, &later->ids, leg.links[i]);
        if (*id != REA_NONE) continue;
        *id = (uint32_t)later->legs.count;
        rea__leg next = rea__leg_from((rea_id)(leg.links[i] >> 32), 0);
        next.place = (uint8_t)leg.links[i];
        REA__PUSH(arena, later->legs, next);
    }
}

/* Breadth first. `number` is above 0, and differs for each first leg. */
static rea__fate rea__gather_fates(rea__later_legs *later, const rea__leg *first, size_t number) {
    enum { MOST_LINKS = 512 };
    const rea__fate lost = {0, REA__IS_LOST};
    const rea__leg *queue[MOST_LINKS + 1];
    queue[0] = first;
    rea__fate fate = first->fate;
    for (size_t next = 0, count = 1, depth = 0, depth_end = 1, links = 0; next < count; next++) {
        if (next == depth_end) depth++, depth_end = count;
        if ((links += queue[next]->link_count) > MOST_LINKS) return lost;
        for (uint32_t i = 0; i < queue[next]->link_count; i++) {
            uint32_t id = rea__map_get(&later->ids, queue[next]->links[i]);
            if (id != REA_NONE && later->legs.items[id].last_visitor == number) continue;
            if (depth == REA__CALLS_FOLLOWED) {
                fate.flags |= REA__ESCAPES;
                break;
            }
            rea__leg *leg = &later->legs.items[id];
            leg->last_visitor = number;
            queue[count++] = leg;
            fate.stored_at |= leg->fate.stored_at;
            fate.flags |= leg->fate.flags;
        }
    }
    return fate;
}

void rea__find_fates(rea__study *study, rea__leg *legs, size_t count) {
    rea__arena *arena = &study->job->scratch;
    rea__later_legs later;
    REA__ZERO(later);
    rea__follow_legs(study, legs, count);
    for (size_t i = 0; i < count; i++) rea__add_later_legs(arena, &later, legs[i]);
    for (size_t depth = 1, done = 0; done < later.legs.count; depth++) {
        size_t end = later.legs.count;
        rea__follow_legs(study, later.legs.items + done, end - done);
        for (; done < end; done++)
            if (depth < REA__CALLS_FOLLOWED)
                rea__add_later_legs(arena, &later, later.legs.items[done]);
    }
    for (size_t i = 0; i < count; i++) legs[i].fate = rea__gather_fates(&later, &legs[i], i + 1);
    REA__RELEASE(arena, later.legs);
    rea__map_release(arena, &later.ids);
}
