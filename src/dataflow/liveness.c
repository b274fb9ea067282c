/* Live-variable analysis of the general registers, backward. */
#include "dataflow/liveness.h"

static void rea__transfer_liveness(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn,
                                   void *state) {
    (void)context, (void)cfg;
    const rea__shape *shape = &insn->insn.shape;
    uint32_t *live = (uint32_t *)state;
    if (shape->op == REA__OP_RETURN) *live |= REA__BIT(REA__RAX);
    if (shape->op == REA__OP_CALL)
        *live &= ~REA__BIT(REA__RAX);
    else if (shape->width >= 4 && shape->op != REA__OP_MOVE_IF) /* else part of the value stays */
        *live &= ~shape->writes;
    *live |= shape->reads | REA__BIT(REA__RSP);
}

rea__solution rea__solve_liveness(const rea__cfg *cfg) {
    rea__domain domain = {sizeof(uint32_t), true, rea__transfer_liveness,
                          rea__join_bits,   NULL, NULL};
    uint32_t none = 0;
    return rea__solve(cfg, &domain, &none);
}

uint32_t rea__live_before(const rea__solution *liveness, rea_id insn) {
    uint32_t live = *(const uint32_t *)rea__state_at(liveness, insn);
    rea__transfer_liveness(NULL, liveness->cfg, &liveness->cfg->insns[insn], &live);
    return live;
}
