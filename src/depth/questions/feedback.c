/* A small feedback vertex set. The smallest is too hard to find, so this is greedy: from each
 * component it takes the functions that call themselves, or else the one with the most ways in
 * times ways out, and looks again. Then it puts back those that others have made needless. */
#include "depth/questions/questions.h"

/* A cycle that needs more breakers than the first is asked about as a whole. So the search gives it
 * up past the second, of which so many are seldom needless. */
enum { REA__MOST_BREAKERS = 4, REA__MOST_BREAKERS_TRIED = 10 };

typedef struct rea__feedback {
    rea__job *job;
    rea__edges calls; /* among `functions`, which it numbers from 0 */
    rea__ids functions;
    bool *is_chosen; /* by function */
    bool *is_cut;    /* by call */
    bool *grows;     /* by component of those left: whether a round takes stack */
    rea__ids chosen;
    rea__components whole; /* with no call cut */
    uint32_t *tried;       /* by component of those: how many of its members were chosen */
} rea__feedback;

/* Numbers the functions anew, with the calls among them. */
static rea__edges rea__calls_among(rea__arena *arena, const rea__edges *all,
                                   const rea__ids *functions) {
    uint32_t *number = REA__NEW(arena, uint32_t, all->function_count);
    for (uint32_t i = 0; i < functions->count; i++) number[functions->items[i]] = i + 1;
    rea__edges calls;
    REA__ZERO(calls);
    calls.function_count = functions->count;
    calls.first = REA__NEW(arena, uint32_t, functions->count + 1);
    for (uint32_t from = 0; from < functions->count; from++) {
        REA__EACH (i, *all, functions->items[from]) {
            if (!number[all->items[i].to]) continue;
            rea__edge edge = {from, number[all->items[i].to] - 1, 0,
                              (uint32_t)REA__MIN(rea__edge_height(all, i), UINT32_MAX)};
            REA__PUSH(arena, calls, edge);
        }
        calls.first[from + 1] = (uint32_t)calls.count;
    }
    REA__FREE(arena, number, all->function_count);
    return calls;
}

/* Only what lies on a cycle is searched again and again. So this keeps the functions that no hint
 * limits, and that lie on one in the whole graph. */
static rea__ids rea__on_cycles(rea__arena *arena, const rea_stack *stack,
                               const rea__ids *functions) {
    rea__ids kept = {NULL, 0, 0};
    for (const rea_id *f = functions->items; f < REA__END(*functions); f++)
        if (stack->recursion[*f] == REA__RECURSES) REA__PUSH(arena, kept, *f);
    return kept;
}

/* The components without the calls of the chosen. It fills in search->grows. */
static rea__components rea__components_left(rea__feedback *search) {
    const rea__edges *calls = &search->calls;
    for (uint32_t i = 0; i < calls->count; i++)
        search->is_cut[i] = search->is_chosen[calls->items[i].to];
    rea__components left = rea__find_components(search->job, calls, search->is_cut, NULL, 0);
    memset(search->grows, false, left.count);
    for (uint32_t i = 0; i < calls->count; i++)
        if (calls->items[i].height && rea__is_inner_call(&left, i))
            search->grows[left.of[calls->items[i].to]] = true;
    return left;
}

static void rea__choose_breaker(rea__feedback *search, rea_id f) {
    uint32_t c = search->whole.of[f];
    if (search->is_chosen[f]) return;
    search->is_chosen[f] = true;
    REA__PUSH(&search->job->scratch, search->chosen, f);
    if (++search->tried[c] > REA__MOST_BREAKERS_TRIED)
        REA__EACH (i, search->whole, c) search->is_chosen[search->whole.members[i]] = true;
}

/* Takes from each component. Returns false when none needed any. */
static bool rea__choose_breakers(rea__feedback *search) {
    rea__arena *arena = &search->job->scratch;
    const rea__edges *calls = &search->calls;
    rea__components left = rea__components_left(search);
    uint32_t *ways_in = REA__NEW(arena, uint32_t, calls->function_count);
    for (uint32_t i = 0; i < calls->count; i++)
        ways_in[calls->items[i].to] += rea__is_inner_call(&left, i);
    size_t before = search->chosen.count;
    for (uint32_t c = 0; c < left.count; c++) {
        if (!search->grows[c]) continue;
        size_t had = search->chosen.count;
        uint64_t best = 0; /* a score, above the complement of a function */
        REA__EACH (member, left, c) {
            rea_id f = left.members[member];
            uint64_t ways_out = 0;
            REA__EACH (i, *calls, f) {
                ways_out += rea__is_inner_call(&left, i);
                if (calls->items[i].to == f && calls->items[i].height)
                    rea__choose_breaker(search, f);
            }
            best = REA__MAX(best, REA__MIN(ways_out * ways_in[f], UINT32_MAX) << 32 | ~f);
        }
        if (search->chosen.count == had) rea__choose_breaker(search, ~(rea_id)best);
    }
    REA__FREE(arena, ways_in, calls->function_count);
    rea__free_components(search->job, &left);
    return search->chosen.count > before;
}

static void rea__drop_needless_breakers(rea__feedback *search) {
    size_t most = ((size_t)1 << 20) / (search->calls.function_count + search->calls.count + 1);
    for (size_t i = search->chosen.count; i-- && most;) {
        if (search->tried[search->whole.of[search->chosen.items[i]]] > REA__MOST_BREAKERS_TRIED)
            continue;
        most--;
        search->is_chosen[search->chosen.items[i]] = false;
        rea__components left = rea__components_left(search);
        search->is_chosen[search->chosen.items[i]] =
            memchr(search->grows, true, left.count) != NULL;
        rea__free_components(search->job, &left);
    }
}

/* The longest path from each function to a call of a chosen one in its cycle. */
static const uint64_t *rea__measure_rounds(rea__feedback *search, const rea__components *whole) {
    const rea__edges *calls = &search->calls;
    rea__components left = rea__components_left(search);
    uint64_t *rounds = REA__NEW(&search->job->scratch, uint64_t, calls->function_count);
    for (size_t member = 0; member < calls->function_count; member++) {
        rea_id f = left.members[member];
        REA__EACH (i, *calls, f) {
            uint64_t bytes =
                calls->items[i].height + (search->is_cut[i] ? 0 : rounds[calls->items[i].to]);
            if (rea__is_inner_call(whole, i)) rounds[f] = REA__MAX(rounds[f], bytes);
        }
    }
    return rounds;
}

static rea__cycle_breakers rea__list_breakers(rea__feedback *search, const rea__components *whole,
                                              const uint64_t *rounds) {
    rea__arena *arena = &search->job->scratch;
    uint32_t *needed = REA__NEW(arena, uint32_t, whole->count);
    for (rea_id f = 0; f < search->functions.count; f++)
        needed[whole->of[f]] += search->is_chosen[f];
    rea__cycle_breakers breakers = {NULL, 0, 0};
    for (const rea_id *f = search->chosen.items; f < REA__END(search->chosen); f++) {
        uint32_t c = whole->of[*f];
        if (!search->is_chosen[*f] || !needed[c]) continue;
        rea__cycle_breaker breaker = {rounds[*f], search->functions.items[*f], 0};
        if (needed[c] > REA__MOST_BREAKERS) {
            needed[c] = 0;
            breaker.round = 0;
            breaker.cycle_size = whole->first[c + 1] - whole->first[c];
            REA__EACH (member, *whole, c)
                REA__EACH (i, search->calls, whole->members[member])
                    if (rea__is_inner_call(whole, i))
                        breaker.round = REA__MAX(breaker.round, search->calls.items[i].height);
        }
        REA__PUSH(arena, breakers, breaker);
    }
    return breakers;
}

rea__cycle_breakers rea__break_cycles(rea__job *job, const rea_stack *stack,
                                      const rea__ids *functions) {
    rea__arena *arena = &job->scratch;
    rea__feedback search;
    REA__ZERO(search);
    search.job = job;
    search.functions = rea__on_cycles(arena, stack, functions);
    search.calls = rea__calls_among(arena, &stack->calls, &search.functions);
    search.whole = rea__find_components(job, &search.calls, NULL, NULL, 0);
    search.tried = REA__NEW(arena, uint32_t, search.whole.count);
    search.grows = REA__NEW_RAW(arena, bool, search.functions.count);
    search.is_chosen = REA__NEW(arena, bool, search.functions.count);
    search.is_cut = REA__NEW_RAW(arena, bool, search.calls.count);

    while (rea__choose_breakers(&search)) continue;
    rea__drop_needless_breakers(&search);
    const uint64_t *rounds = rea__measure_rounds(&search, &search.whole);
    return rea__list_breakers(&search, &search.whole, rounds);
}
