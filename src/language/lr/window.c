/* The data around an anchor as arrays of numbers, the rows of a check table, and trial automata. */
#include "language/lr/search.h"
#include "language/tables/code.h"

static void rea__add_view(rea__parser_search *search, const uint8_t *bytes, size_t size,
                          uint64_t address, unsigned width, unsigned kind) {
    size_t count = size / width;
    int32_t *at = REA__NEW_RAW(search->window_arena, int32_t, count);
    if (kind == REA__UNSIGNED_BYTES)
        for (size_t i = 0; i < count; i++) at[i] = bytes[i];
    else if (width == 1)
        for (size_t i = 0; i < count; i++) at[i] = (bytes[i] ^ 128) - 128;
    else if (width == 2)
        for (size_t i = 0; i < count; i++) at[i] = (int16_t)rea__load(bytes + 2 * i, 2);
    else /* No cell is this large, and sums of these cannot overflow. */
        for (size_t i = 0; i < count; i++) {
            int32_t cell = (int32_t)rea__load(bytes + 4 * i, 4);
            at[i] = REA__MAX(REA__MIN(cell, 1 << 28), -(1 << 28));
        }
    rea__cells view = {
        at, count, address, (uint8_t)width, (uint8_t)kind, (uint8_t)search->view_count};
    if (count) search->views[search->view_count++] = view;
}

static void rea__add_byte_views(rea__parser_search *search, const uint8_t *bytes, size_t size,
                                uint64_t address) {
    rea__add_view(search, bytes, size, address, 1, REA__SIGNED_BYTES);
    rea__add_view(search, bytes, size, address, 1, REA__UNSIGNED_BYTES);
}

bool rea__open_window(rea__parser_search *search, uint64_t reach) {
    const rea__image *image = search->image;
    const rea__table *anchor = &search->anchor.table;
    uint64_t anchor_end = anchor->address + anchor->count * anchor->width;
    rea__range wanted = {anchor->address - REA__MIN(reach, anchor->address),
                         anchor_end + REA__MIN(reach, UINT64_MAX - anchor_end)};
    rea__range held = {anchor->address, anchor_end};
    size_t rank = rea__rank(image->segments.items, image->segments.count, sizeof(rea__segment),
                            anchor->address);
    const rea__segment *home = &image->segments.items[rank - 1], *first = home, *last = home;
    /* Only in an object can each table have a section of its own. */
    while (image->is_object && first > image->segments.items && first[-1].end > wanted.start)
        first--;
    while (image->is_object && last + 1 < REA__END(image->segments) && last[1].start < wanted.end)
        last++;
    held.start = REA__MAX(wanted.start, first->start);
    held.end = REA__MIN(wanted.end, last->start + last->size);

    rea__index_rows(search, rea__cells_from(search->rows.check, 0, 0), 0);
    rea__temporary_arena_clear(search->window_arena);
    size_t size = (size_t)(held.end - held.start);
    uint8_t *bytes = REA__NEW(search->window_arena, uint8_t, size);
    for (const rea__segment *segment = first; segment <= last; segment++) {
        uint64_t start = REA__MAX(held.start, segment->start);
        uint64_t end = REA__MIN(held.end, segment->start + segment->size);
        if (start < end && (segment == home || rea__may_hold_tables(image, segment)))
            memcpy(bytes + (start - held.start), segment->bytes + (start - segment->start),
                   (size_t)(end - start));
    }
    search->window_start = held.start;
    search->origin = image->pointer_size ? 0 : anchor->address;
    search->is_named = NULL;
    if (search->alignment == REA__NAMED_PLACES) {
        bool *is_named = REA__NEW(search->window_arena, bool, size + 1);
        rea__mark_named_places(image, held.start, size, is_named);
        search->is_named = is_named;
        rea__use_effort(search, search->code_size);
    }
    search->view_count = 0;
    /* The likelier widths are tried first. */
    bool is_small = anchor->width == 1 && anchor->count < 100;
    if (is_small) rea__add_byte_views(search, bytes, size, held.start);

    for (unsigned width = 2; width <= 4; width *= 2)
        for (size_t phase = 0; phase < REA__MIN(width, size); phase++)
            if (rea__may_align_so(image, held.start + phase, width))
                rea__add_view(search, bytes + phase, size - phase, held.start + phase, width,
                              REA__WIDE_CELLS);
    if (!is_small) rea__add_byte_views(search, bytes, size, held.start);
    rea__use_effort(search, 2 * size);
    return held.start == wanted.start || held.end == wanted.end ||
           (image->is_object && (size_t)(last - first) + 1 < image->segments.count);
}

rea__cells rea__next_view(rea__parser_search *search, size_t view, unsigned kinds) {
    rea__cells none = {NULL, 0, 0, 1, 0, 0};
    for (; view < search->view_count; view++)
        if (search->views[view].kind & kinds)
            return rea__use_effort(search, search->views[view].count) ? search->views[view] : none;
    return none;
}

rea__cells rea__cells_of(rea__parser_search *search, const rea__table *table, unsigned kinds) {
    rea__cells none = {NULL, 0, 0, 1, 0, 0};
    for (const rea__cells *view = search->views; view < search->views + search->view_count;
         view++) {
        uint64_t offset = table->address - view->address, first = offset / view->width;
        if (view->kind & kinds && view->width == table->width && offset % view->width == 0 &&
            first < view->count && table->count <= view->count - first)
            return rea__cells_from(*view, (size_t)first, table->count);
    }
    return none;
}

rea__table rea__table_of(const rea__parser_search *search, rea__cells cells) {
    rea__reader reader = rea__reader_at(search->image, cells.address);
    rea__table table = {reader.bytes, REA__MIN(cells.count, reader.size / cells.width), cells.width,
                        cells.address};
    return table;
}

static void rea__extend_zeroed(rea__arena *arena, rea__ids *ids, size_t count) {
    if (count <= ids->count) return;
    REA__RESERVE(arena, *ids, count);
    memset(ids->items + ids->count, 0, (count - ids->count) * sizeof(uint32_t));
    ids->count = count;
}

void rea__index_rows(rea__parser_search *search, rea__cells check, int32_t limit) {
    rea__row_index *rows = &search->rows;
    for (size_t i = 0; i < rows->check.count; i++)
        if ((uint32_t)rows->check.at[i] < REA__MAX_CHECK)
            rows->heads.items[i + REA__MAX_CHECK - (size_t)rows->check.at[i]] = 0;
    rows->check = check;
    if (!check.count) return;
    rea__extend_zeroed(&search->job->scratch, &rows->heads, check.count + REA__MAX_CHECK);
    rea__extend_zeroed(&search->job->scratch, &rows->links, check.count + 1);
    rea__extend_zeroed(&search->job->scratch, &rows->owners, check.count + 1);
    rea__extend_zeroed(&search->job->scratch, &rows->marks, check.count + 1);
    for (size_t i = check.count; i--;) {
        if (check.at[i] < 0 || check.at[i] >= REA__MIN(limit, REA__MAX_CHECK)) continue;
        uint32_t *head = &rows->heads.items[i + REA__MAX_CHECK - (size_t)check.at[i]];
        rows->links.items[i + 1] = *head;
        *head = (uint32_t)i + 1;
    }
    rea__use_effort(search, 2 * check.count);
}

void rea__choose_rows(rea__parser_search *search, size_t start, size_t end) {
    rea__row_index *rows = &search->rows;
    rows->start = start;
    rows->end = end;
    memset(rows->owners.items, 0, (rows->check.count + 1) * sizeof(uint32_t));
    rea__use_effort(search, 1 + rows->check.count / 8);
}

void rea__begin_trial(rea__parser_search *search, rea__lr *lr) {
    rea__arena *arena = search->trial_arena;
    rea__temporary_arena_clear(arena);
    lr->values = REA__NEW(arena, int32_t, lr->symbol_count);
    lr->lhs = REA__NEW(arena, uint32_t, lr->rule_count);
    lr->lengths = REA__NEW(arena, uint32_t, lr->rule_count);
    lr->rows = REA__NEW(arena, uint32_t, lr->state_count);
    lr->defaults = REA__NEW(arena, int32_t, lr->state_count);
    lr->row_count = lr->symbol_count - lr->token_count;
    lr->default_gotos = REA__NEW(arena, uint32_t, lr->row_count);
    lr->lhs[0] = lr->token_count;
    lr->lengths[0] = 2;
}

void rea__end_trial(rea__parser_search *search, rea__lr *lr) {
    rea__arena *arena = search->trial_arena;
    REA__RESERVE(arena, lr->moves, 1);
    rea__sort(arena, lr->moves.items, lr->moves.count, sizeof(rea__move));
    lr->row_starts = REA__NEW(arena, uint32_t, lr->row_count + 1);
    for (size_t i = 0; i < lr->moves.count; i++)
        lr->row_starts[(lr->moves.items[i].key >> 32) + 1]++;
    for (size_t row = 0; row < lr->row_count; row++) lr->row_starts[row + 1] += lr->row_starts[row];
    rea__use_effort(search, 500 + 8 * (lr->moves.count + lr->state_count + lr->rule_count));
    size_t flaws = rea__rebuild_rules(arena, lr, &search->effort);
    /* Small tables that fit by chance have few flaws, but many for their size. */
    uint64_t size = lr->own_state_count + lr->rule_count;
    uint64_t best_size = search->best.own_state_count + search->best.rule_count;
    /* Tables at less likely places than the best must be clearly better. */
    uint64_t quarters = search->alignment < search->best_alignment ? 3 : 4;
    if (flaws == SIZE_MAX ||
        (search->flaws != SIZE_MAX && 4 * best_size * flaws >= quarters * size * search->flaws))
        return;
    search->best_alignment = search->alignment;
    search->flaws = flaws;
    search->best = *lr;
    search->trial_arena = search->best_arena;
    search->best_arena = arena;
    if (flaws * 64 >= lr->rule_count) return;
    search->unspent = search->effort;
    search->effort = 0;
}
