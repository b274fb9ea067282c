/* For the explorer: open calls, and the sets of functions that they may reach. */
#include "targets/targets.h"
#include "report/explorer/page.h"

/* A set is a list of ids or, where that is longer, a bitmap over "targetPool": a string with six
 * bits to a character, counted from '?'. */
static void rea__page_set(rea__page *page, const rea__set *set, const rea__ids *pool) {
    enum { BITS = 6, BYTES_OF_AN_ID = 6 };
    if (set->count * BYTES_OF_AN_ID <= pool->count / BITS) {
        rea__page_open(page);
        for (size_t i = 0; i < set->count; i++) rea__page_id(page, set->members[i]);
        rea__page_close(page);
        return;
    }
    rea__page_element(page);
    rea__put_char(page->out, '"');
    for (size_t first = 0, member = 0; member < set->count; first += BITS) {
        char digit = '?';
        for (unsigned bit = 0; bit < BITS && member < set->count; bit++) {
            if (pool->items[first + bit] != set->members[member]) continue;
            digit = (char)(digit + (1 << bit));
            member++;
        }
        rea__put_escaped(page->out, REA__FOR_JSON, &digit, 1);
    }
    rea__put_char(page->out, '"');
}

static void rea__page_sets(rea__page *page, const rea__targets *targets) {
    bool *is_target = REA__NEW(page->arena, bool, page->graph->functions.count);
    for (size_t s = 0; s < targets->set_count; s++)
        for (size_t i = 0; i < targets->sets[s].count; i++)
            is_target[targets->sets[s].members[i]] = true;
    rea__ids pool = {NULL, 0, 0};
    REA__PAGE_COLUMN (page, "targetPool", f) {
        if (!is_target[f]) continue;
        REA__PUSH(page->arena, pool, f);
        rea__page_id(page, f);
    }
    rea__page_member(page, "targetSets");
    for (size_t s = 0; s < targets->set_count; s++) rea__page_set(page, &targets->sets[s], &pool);
    rea__page_close(page);
}

/* An open call is its site, place and set, what that rests on, whether it is closed, and what holds
 * the pointer. */
void rea__page_targets(rea__page *page) {
    const rea__targets *targets = rea__require_targets(page->out->job, page->graph);
    const rea__open_calls *open = &page->graph->parts->open_calls;
    REA__PAGE_COLUMN (page, "openCalls", f) {
        rea__page_open(page);
        REA__EACH (i, *open, f) {
            const rea__pointer_targets *pointer = targets->calls[i].targets;
            rea__page_site(page, f, open->items[i].site);
            rea__page_place_at(page, f, open->items[i].site);
            rea__page_number(page, targets->set_of_call[i]);
            rea__page_shared_text(page, rea_basis_name(pointer->basis));
            rea__page_number(page, pointer->is_closed);
            rea__page_shared_text(page, pointer->through);
        }
        rea__page_close(page);
    }
    rea__page_sets(page, targets);
}
