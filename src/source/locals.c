/* What fills a frame, as rows that add up to its size. Each variable counts in full. Every later
 * row counts only the bytes that no earlier one covers, which is a union of intervals; and two
 * negative rows take off what variables share, and what lies in the red zone. */
#include "source/source.h"

/* A piece of a variable. Its key puts pieces in the order of their offsets. */
typedef struct rea__local_piece {
    uint64_t key;
    rea__frame_span span;
    uint32_t row;
    /* The variable is there for only some code. It may then be a copy of another's member. */
    bool is_passing;
} rea__local_piece;

typedef struct rea__frame_account {
    rea__arena *scratch;
    rea__frame_layout layout;
    int64_t size;
    REA__ARRAY(rea_local) rows;
    REA__ARRAY(rea__local_piece) pieces;
} rea__frame_account;

static void rea__add_piece(rea__frame_account *account, rea__frame_span span, uint32_t row,
                           bool is_passing) {
    rea__local_piece piece = {(uint64_t)span.start ^ (uint64_t)1 << 63, span, row, is_passing};
    REA__PUSH(account->scratch, account->pieces, piece);
}

/* The bytes from `lowest` up that any piece covers. */
static int64_t rea__covered_bytes(rea__frame_account *account, int64_t lowest) {
    rea__sort(account->scratch, account->pieces.items, account->pieces.count,
              sizeof *account->pieces.items);
    int64_t bytes = 0;
    for (const rea__local_piece *piece = account->pieces.items; piece < REA__END(account->pieces);
         piece++) {
        int64_t end = REA__MIN(piece->span.end, 0);
        if (end <= lowest) continue;
        bytes += end - REA__MAX(piece->span.start, lowest);
        lowest = end;
    }
    return bytes;
}

/* A variable that moves between slots counts once: it keeps the first that together can hold it. */
static void rea__account_for_variable(rea__frame_account *account, const rea__variable *variable) {
    enum { MOST_PIECES = 64 };
    const rea__abi *abi = account->layout.cfg->abi;
    rea_local row = {0,
                     REA_LOCAL_VARIABLE,
                     variable->name ? variable->name : "(unnamed)",
                     variable->type,
                     variable->place,
                     0,
                     REA_NONE,
                     false};
    size_t first = account->pieces.count;
    for (int is_whole = 1; is_whole >= 0; is_whole--)
        for (const rea__variable_slot *slot = variable->slots.items;
             slot < REA__END(variable->slots); slot++) {
            rea__frame_span span;
            if ((slot->size == variable->size) != is_whole ||
                account->pieces.count - first == MOST_PIECES ||
                (first < account->pieces.count &&
                 (!slot->size || (uint64_t)row.bytes + slot->size > variable->size)) ||
                !rea__offset_of_slot(&account->layout, slot, &span.start))
                continue;
            span.end = span.start + (int64_t)slot->size;
            /* An argument on the stack is in the caller's frame. */
            bool is_new = span.start < -abi->word && span.end <= 0 &&
                          span.start >= -account->size - REA_RED_ZONE;
            for (size_t i = first; i < account->pieces.count; i++)
                is_new &= account->pieces.items[i].span.end <= span.start ||
                          account->pieces.items[i].span.start >= span.end;
            if (!is_new) continue;
            row.offset = REA__MIN(row.offset, span.start);
            row.bytes += span.end - span.start;
            rea__add_piece(account, span, (uint32_t)account->rows.count,
                           slot->code.end != UINT64_MAX);
        }
    row.is_estimated = !row.bytes && !variable->is_dynamic;
    if (first < account->pieces.count || variable->is_dynamic)
        REA__PUSH(account->scratch, account->rows, row);
}

static bool rea__is_same_local(const rea_local *a, const rea_local *b) {
    return a->name == b->name && a->place.function == b->place.function &&
           a->place.line == b->place.line && a->offset == b->offset && a->bytes == b->bytes;
}

/* Goes through the pieces by offset. It sizes those of unknown types by the next piece, merges the
 * copies that inlining makes of one variable, and notes which variables share space. */
static void rea__relate_variables(rea__frame_account *account) {
    enum { MOST_NEIGHBOURS = 256 };
    rea_local *rows = account->rows.items;
    rea__local_piece *pieces = account->pieces.items;
    size_t count = account->pieces.count;
    int64_t top = -(int64_t)account->layout.cfg->abi->word;
    for (size_t i = 0; i < account->layout.saves.count; i++)
        top = REA__MIN(top, account->layout.saves.items[i].start);
    rea__covered_bytes(account, 0);
    int64_t next = top; /* the lowest start so far, of the pieces that stay */
    for (size_t i = count; i--;) {
        if (next > pieces[i].span.start) top = next;
        if (!pieces[i].is_passing) next = REA__MIN(next, pieces[i].span.start);
        if (!rows[pieces[i].row].is_estimated) continue;
        pieces[i].span.end = REA__MAX(top, pieces[i].span.start);
        rows[pieces[i].row].bytes = pieces[i].span.end - pieces[i].span.start;
    }
    for (int is_merged = 0; is_merged < 2; is_merged++)
        for (size_t i = 0; i < count; i++)
            for (size_t j = i + 1; j < REA__MIN(count, i + MOST_NEIGHBOURS) &&
                                   pieces[j].span.start < pieces[i].span.end;
                 j++) {
                rea_local *a = &rows[pieces[i].row], *b = &rows[pieces[j].row];
                if (!a->name || !b->name || a == b) continue;
                if (!is_merged && rea__is_same_local(a, b)) b->name = NULL;
                if (is_merged && (a->shares == REA_NONE || b->bytes > rows[a->shares].bytes))
                    a->shares = pieces[j].row;
                if (is_merged && (b->shares == REA_NONE || a->bytes > rows[b->shares].bytes))
                    b->shares = pieces[i].row;
            }
}

/* Copies the variables that are left, the largest first. */
static void rea__sort_variables(rea__frame_account *account) {
    size_t count = 0;
    uint64_t(*order)[2] =
        (uint64_t(*)[2])rea__alloc_raw(account->scratch, account->rows.count, sizeof *order);
    for (size_t i = 0; i < account->rows.count; i++) {
        if (!account->rows.items[i].name) continue;
        order[count][0] = ~(uint64_t)account->rows.items[i].bytes;
        order[count++][1] = i;
    }
    rea__sort(account->scratch, order, count, sizeof *order);
    const rea_local *old =
        REA__COPY(account->scratch, rea_local, account->rows.items, account->rows.count);
    rea_id *new_row = REA__NEW_RAW(account->scratch, rea_id, account->rows.count);
    for (size_t i = 0; i < count; i++) new_row[order[i][1]] = (rea_id)i;
    for (size_t i = 0; i < count; i++) {
        rea_local *row = &account->rows.items[i];
        *row = old[order[i][1]];
        if (row->shares != REA_NONE) row->shares = new_row[row->shares];
    }
    REA__FREE(account->scratch, order, account->rows.count);
    REA__FREE(account->scratch, old, account->rows.count);
    REA__FREE(account->scratch, new_row, account->rows.count);
    account->rows.count = count;
}

static void rea__add_account_row(rea__frame_account *account, rea_local_kind kind, const char *name,
                                 int64_t bytes) {
    rea_local row;
    REA__ZERO(row);
    row.bytes = bytes;
    row.kind = kind;
    row.name = name;
    row.shares = REA_NONE;
    if (bytes) REA__PUSH(account->scratch, account->rows, row);
}

static void rea__account_for_spans(rea__frame_account *account, rea_local_kind kind,
                                   const char *name, const rea__frame_span *spans, size_t count) {
    int64_t before = rea__covered_bytes(account, -account->size);
    for (size_t i = 0; i < count; i++) rea__add_piece(account, spans[i], REA_NONE, false);
    rea__add_account_row(account, kind, name, rea__covered_bytes(account, -account->size) - before);
}

rea_locals rea__account_for_frame(rea__arena *arena, const rea_graph *graph, rea_id id,
                                  rea__variables variables, rea__builder **builder) {
    rea__job *job = arena->job;
    const rea_function *function = &graph->functions.items[id];
    rea_locals locals = {NULL, 0, id, true};
    bool needs_values = false;
    for (const rea__variable *variable = variables.items; variable < REA__END(variables);
         variable++)
        for (const rea__variable_slot *slot = variable->slots.items;
             slot < REA__END(variable->slots); slot++)
            needs_values |= slot->base != REA__FROM_FRAME_ADDRESS && slot->base != REA__RSP &&
                            !slot->is_frame_base;
    if (!*builder) *builder = rea__builder_new(job, graph->program->discovery->facts);
    const rea__cfg *cfg = rea__build_cfg(*builder, function->module, function->address,
                                         needs_values ? REA__WITH_VALUES : REA__WITH_HEIGHTS);
    rea__frame_account account;
    REA__ZERO(account);
    account.scratch = &job->scratch;
    account.layout = rea__lay_out_frame(cfg, &variables);
    account.size = (int64_t)REA__MIN(function->frame.size, (uint64_t)1 << 60);
    for (size_t i = 0; i < variables.count; i++)
        rea__account_for_variable(&account, &variables.items[i]);
    rea__relate_variables(&account);
    rea__sort_variables(&account);

    int64_t listed = 0, used = rea__covered_bytes(&account, INT64_MIN),
            in_frame = rea__covered_bytes(&account, -account.size);
    for (size_t i = 0; i < account.rows.count; i++) listed += account.rows.items[i].bytes;
    const rea__frame_layout *layout = &account.layout;
    rea__frame_span top = {-(int64_t)cfg->abi->word, 0};
    rea__account_for_spans(&account, REA_LOCAL_RETURN_ADDRESS, "return address", &top, 1);
    rea__account_for_spans(&account, REA_LOCAL_SAVED_REGISTERS, "saved registers",
                           layout->saves.items, layout->saves.count);
    rea__account_for_spans(&account, REA_LOCAL_ARGUMENTS, "outgoing arguments",
                           layout->arguments.items, layout->arguments.count);
    rea__add_account_row(&account, REA_LOCAL_REST,
                         variables.count ? "spills, temporaries and padding"
                                         : "variables, spills and padding",
                         account.size - rea__covered_bytes(&account, -account.size));
    rea__add_account_row(&account, REA_LOCAL_SHARED, "space that variables share", used - listed);
    rea__add_account_row(&account, REA_LOCAL_RED_ZONE, "in the red zone", in_frame - used);
    REA__RELEASE(cfg->arena, account.layout.saves);
    REA__RELEASE(cfg->arena, account.layout.arguments);
    rea__cfg_free(cfg);
    locals.count = account.rows.count;
    locals.rows = REA__COPY(arena, rea_local, account.rows.items, locals.count);
    REA__RELEASE(account.scratch, account.rows);
    REA__RELEASE(account.scratch, account.pieces);
    return locals;
}

rea_locals rea__find_locals(rea__arena *arena, const rea_graph *graph, rea_id id,
                            rea__builder **builder) {
    const rea_function *function = &graph->functions.items[id];
    rea__variables variables;
    bool is_described = rea__find_variables(arena->job, graph->program->debug, function->module,
                                            function->address, &variables);
    rea_locals locals = rea__account_for_frame(arena, graph, id, variables, builder);
    locals.has_variables = is_described;
    return locals;
}

typedef struct rea__owned_locals {
    rea_locals locals;
    rea__store store;
} rea__owned_locals;

typedef struct rea__locals_request {
    const rea_graph *graph;
    rea_id function;
    rea__owned_locals *result;
} rea__locals_request;

static void rea__locals_task(rea__job *job, void *context) {
    rea__locals_request *request = (rea__locals_request *)context;
    rea__check_id(job, request->graph, request->function);
    if (!rea__summary_of(request->graph, request->function))
        rea__fail(job, REA_ERROR_ARGUMENT, "no file holds the code of %.200s",
                  request->graph->functions.items[request->function].name);
    rea__builder *builder = NULL;
    request->result = REA__NEW(&job->keep, rea__owned_locals, 1);
    request->result->locals =
        rea__find_locals(&job->keep, request->graph, request->function, &builder);
}

rea_locals *rea_function_locals(const rea_graph *graph, rea_id function, rea_error *error) {
    rea__locals_request request = {graph, function, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(&graph->options, &store, rea__locals_task, &request, error)) return NULL;
    request.result->store = store;
    return &request.result->locals;
}

void rea_locals_free(rea_locals *locals) {
    if (locals) rea__store_free(&((rea__owned_locals *)(void *)locals)->store);
}
