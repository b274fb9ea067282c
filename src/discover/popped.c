/* A first guess at the arguments that each i386 function removes, from the first return in its
 * code. Its build puts that right. With no guess, the heights of callers that are built before it
 * would not add up, and each would be repaired at length and in vain. */
#include "discover/analysis.h"

#define REA__FURTHEST_FIRST_RETURN ((uint64_t)1 << 16)

static bool rea__may_hold_popping_return(const uint8_t *code, size_t size) {
    for (const uint8_t *end = code + size;
         (code = (const uint8_t *)memchr(code, 0xc2, (size_t)(end - code))) != NULL; code++)
        if (end - code > 2 && code[1] % 4 == 0 && code[1] && !code[2]) return true;
    return false;
}

static void rea__guess_popped_by(rea__job *worker, void *context, size_t index) {
    rea__analysis *analysis = (rea__analysis *)context;
    rea__entry *entry = &analysis->facts->entries.items[analysis->queue.items[index]];
    const rea__module_facts *module = &analysis->facts->modules[entry->module];
    if (module->image->bits != 32 || !entry->returns || !(entry->end || entry->flags & REA__SURE))
        return;
    uint64_t end = entry->end ? entry->end : rea__region_at(module, entry->address).end;
    /* The starts that the sweep has just found are not in `bounds` yet, but the queue has them by
     * address. */
    const rea__entry *next = index + 1 < analysis->queue.count
                                 ? &analysis->facts->entries.items[analysis->queue.items[index + 1]]
                                 : entry;
    if (!entry->end && next->address > entry->address && next->module == entry->module)
        end = REA__MIN(end, next->address);
    rea__reader code = rea__reader_at(module->image, entry->address);
    size_t size =
        (size_t)REA__MIN(REA__MIN(end - entry->address, REA__FURTHEST_FIRST_RETURN), code.size);
    if (!size || !rea__may_hold_popping_return(code.bytes, size)) return;
    rea__decoder *decoder = rea__enter_module(rea__builder_of(analysis, worker), entry->module);
    rea__insn insn;
    for (size_t at = 0; at < size; at += insn.shape.length) {
        rea__decode(decoder, code.bytes + at, code.size - at, entry->address + at, &insn);
        if (insn.shape.op != REA__OP_RETURN) continue;
        entry->popped = (uint16_t)rea__return_pops(&insn);
        return;
    }
}

void rea__guess_popped_bytes(rea__analysis *analysis) {
    bool has_i386 = false;
    for (size_t i = 0; i < analysis->facts->module_count; i++)
        has_i386 |= analysis->facts->modules[i].image->bits == 32;
    if (has_i386)
        rea__share_out(analysis, NULL, analysis->queue.count, 512, rea__guess_popped_by, analysis);
}
