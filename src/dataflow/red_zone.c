/* A sign analysis of the registers, with a lower bound for each address in the frame. An index that
 * is never negative cannot reach below its base. Memory is not followed. */
#include "dataflow/red_zone.h"

/* Each covers those before it. */
typedef enum rea__sign {
    REA__COUNTER,  /* a small number that is not negative, and has only been counted up */
    REA__UNSIGNED, /* any 32 bits, extended with zeros */
    REA__ANY_DATA, /* a number, or an address outside the frame */
    REA__IN_FRAME, /* an address that is at least `low` from the canonical frame address */
    REA__ANY_FRAME /* worked out from such an address, in some other way */
} rea__sign;

typedef struct rea__bound {
    int64_t low;
    rea__sign sign;
} rea__bound;

static rea__bound rea__bound_of(rea__sign sign, int64_t low) {
    rea__bound bound = {sign == REA__IN_FRAME ? low : 0, sign};
    return bound;
}

static rea__bound rea__bound_in(const rea__bound *bounds, const rea__cfg_insn *at, unsigned place) {
    if (place == REA__RSP)
        return rea__bound_of(at->certainty ? REA__ANY_FRAME : REA__IN_FRAME, -at->height);
    return place < REA__GENERAL_COUNT
               ? bounds[place]
               : rea__bound_of(place == REA__ABSENT ? REA__COUNTER : REA__ANY_DATA, 0);
}

static rea__bound rea__bound_of_sum(rea__bound a, rea__bound b, int64_t constant) {
    rea__sign least = REA__MIN(a.sign, b.sign), most = REA__MAX(a.sign, b.sign);
    if (most >= REA__IN_FRAME)
        return rea__bound_of(least <= REA__UNSIGNED ? most : REA__ANY_FRAME,
                             a.low + b.low + constant);
    return rea__bound_of(
        most == REA__COUNTER && (uint64_t)constant <= UINT16_MAX ? most : REA__ANY_DATA, 0);
}

static rea__bound rea__bound_of_address(const rea__bound *bounds, const rea__cfg_insn *at) {
    const rea__shape *shape = &at->insn.shape;
    return rea__bound_of_sum(rea__bound_in(bounds, at, shape->base),
                             rea__bound_in(bounds, at, shape->index), at->insn.displacement);
}

/* Whether an instruction uses an address in the frame as a value, and not only to reach memory. */
static bool rea__reads_frame_address(const rea__bound *bounds, const rea__cfg_insn *at) {
    const rea__shape *shape = &at->insn.shape;
    uint32_t values =
        shape->reads & ~(shape->op == REA__OP_LEA
                             ? 0
                             : REA__BIT(shape->base) | REA__BIT(shape->index) | REA__BIT(REA__RSP));
    for (values |= REA__BIT(shape->from) & shape->reads; values; values &= values - 1)
        if (rea__bound_in(bounds, at, rea__lowest_bit(values)).sign >= REA__IN_FRAME) return true;
    return false;
}

static void rea__transfer_bounds(void *context, const rea__cfg *cfg, const rea__cfg_insn *at,
                                 void *state) {
    (void)context;
    const rea__shape *shape = &at->insn.shape;
    rea__bound *bounds = (rea__bound *)state, to = rea__bound_in(bounds, at, shape->to),
               from = rea__bound_in(bounds, at, shape->from), zero = rea__bound_of(REA__COUNTER, 0);
    bool is_tainted = rea__reads_frame_address(bounds, at) ||
                      (to.sign >= REA__IN_FRAME && shape->reads >> shape->to & 1);
    rea__bound other = rea__bound_of(is_tainted ? REA__ANY_FRAME : REA__ANY_DATA, 0),
               result = other;
    int64_t constant = shape->from == REA__IMMEDIATE ? at->insn.immediate : 0;
    if (shape->from == REA__IMMEDIATE) from = zero;
    if (shape->op == REA__OP_MOVE)
        result = shape->from_width < 4 ? zero : rea__bound_of_sum(from, zero, constant);
    if (shape->op == REA__OP_MOVE && shape->from < REA__GENERAL_COUNT && shape->from_width >= 4)
        result = from;
    if (shape->op == REA__OP_MOVE_SIGNED && shape->from_width == 4 && from.sign == REA__COUNTER)
        result = zero;
    if (shape->op == REA__OP_LEA) result = rea__bound_of_address(bounds, at);
    if (shape->op == REA__OP_ADD) result = rea__bound_of_sum(to, from, constant);
    if (shape->op == REA__OP_SUB && shape->from == REA__IMMEDIATE)
        result = rea__bound_of_sum(to, zero, -constant);
    if (shape->op == REA__OP_AND && constant > 0 && constant <= UINT16_MAX) result = zero;
    if (shape->width == 4 && result.sign > REA__UNSIGNED)
        result = is_tainted ? other : rea__bound_of(REA__UNSIGNED, 0);

    uint32_t written = shape->op == REA__OP_CALL ? cfg->abi->results : shape->writes & ~REA__FLAGS;
    for (; written; written &= written - 1) {
        unsigned place = rea__lowest_bit(written);
        bounds[place] =
            place == shape->to && shape->width >= 4 && shape->op != REA__OP_OTHER ? result : other;
    }
}

/* A bound that falls is given up at once, so that loops end. */
static bool rea__join_bounds(void *context, void *into, const void *from) {
    (void)context;
    bool has_changed = false;
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
        rea__bound *stored = (rea__bound *)into + place,
                   arriving = ((const rea__bound *)from)[place];
        if (arriving.sign == stored->sign && arriving.low < stored->low)
            arriving = rea__bound_of(REA__ANY_FRAME, 0);
        if (arriving.sign <= stored->sign) continue;
        *stored = arriving;
        has_changed = true;
    }
    return has_changed;
}

static void rea__note_reach(void *context, const rea__cfg *cfg, const rea__cfg_insn *at,
                            const void *state) {
    (void)cfg;
    const rea__shape *shape = &at->insn.shape;
    const rea__bound *bounds = (const rea__bound *)state;
    int64_t *reach = (int64_t *)context;
    bool goes_unseen =
        shape->traits & REA__STORES || shape->op == REA__OP_PUSH || shape->to == REA__UNTRACKED;
    rea__bound address = shape->traits & (REA__LOADS | REA__STORES)
                             ? rea__bound_of_address(bounds, at)
                             : rea__bound_of(REA__ANY_DATA, 0);
    /* A string instruction goes up from the addresses in its registers. */
    bool is_string = shape->base == REA__UNTRACKED && shape->op == REA__OP_OTHER;
    for (uint32_t rest = is_string ? shape->reads : 0; rest; rest &= rest - 1) {
        rea__bound each = rea__bound_in(bounds, at, rea__lowest_bit(rest));
        if (each.sign > address.sign || (each.sign == address.sign && each.low < address.low))
            address = each;
    }
    if (address.sign == REA__ANY_FRAME ||
        (goes_unseen && !is_string && rea__reads_frame_address(bounds, at)))
        *reach = INT64_MAX;
    if (address.sign == REA__IN_FRAME) *reach = REA__MAX(*reach, -address.low - at->height);
}

int64_t rea__red_zone_reach(const rea__cfg *cfg) {
    rea__bound at_entry[REA__GENERAL_COUNT];
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++)
        at_entry[place] = rea__bound_of(REA__ANY_DATA, 0);
    rea__domain domain = {sizeof at_entry,  false, rea__transfer_bounds,
                          rea__join_bounds, NULL,  NULL};
    rea__solution solution = rea__solve(cfg, &domain, at_entry);
    int64_t reach = 0;
    rea__visit_states(&solution, rea__note_reach, &reach);
    rea__solution_free(&solution);
    return cfg->is_complete && reach <= cfg->abi->red_zone ? reach : -1;
}
