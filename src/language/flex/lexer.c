/* A program's lexers: from tables of any form to one automaton, and matching with it. */
#include "base/parallel.h"
#include "graph/program.h"
#include "language/flex/code.h"

struct rea__lexers {
    rea_lexer *items;
    size_t count;
};

static const char *rea__form_name(const rea__tables *tables) {
    bool has_ec = tables->ec.bytes != NULL;
    if (tables->form == REA__FAST) return has_ec ? "-CFe" : "-CF";
    if (tables->form == REA__FULL) return has_ec ? "-Cfe" : "-Cf";
    /* With no templates, meta changes nothing and clang drops it; the default is then most likely.
     */
    bool has_templates = tables->base.count > tables->states + 2;
    if (has_ec) return tables->meta.bytes || !has_templates ? "-Cem" : "-Ce";
    return tables->meta.bytes ? "-Cm" : "-C";
}

/* Copies the accept lists, and makes the first rule that ends in each state its winner. */
static void rea__keep_accept_lists(rea__job *job, rea__scanner *scanner) {
    const rea__tables *tables = &scanner->tables;
    rea__lists *lists = &scanner->accepted;
    lists->first = REA__NEW(&job->keep, uint32_t, tables->states + 2);
    lists->items = REA__NEW(&job->keep, uint32_t, tables->acclist.count);
    uint32_t count = 0;
    for (uint32_t state = 1; state <= tables->states; state++) {
        size_t end = (size_t)rea__cell(&tables->accept, state + 1);
        for (size_t i = (size_t)rea__cell(&tables->accept, state);
             i < end && state != tables->end_state; i++) {
            uint32_t entry = (uint32_t)rea__cell(&tables->acclist, i);
            bool is_flagged = entry > tables->rules, is_head = is_flagged && entry & REA__HEAD_END;
            uint32_t rule = is_flagged ? entry % REA__TRAIL_END : entry;
            /* A head's end is kept apart from every rule number. */
            lists->items[count++] = is_head ? ~rule : rule;
            if (!is_head && !tables->dfa->accept[state]) tables->dfa->accept[state] = rule;
        }
        lists->first[state + 1] = count;
    }
}

/* 0 when NUL shares its symbol with other bytes, which only the code knows. */
static uint32_t rea__own_nul_symbol(const rea__tables *tables) {
    if (tables->nul_trans.bytes) return tables->dfa->class_count - 1;
    bool is_shared = tables->ec.bytes && rea__table_max(&tables->ec) == tables->symbols;
    return is_shared && tables->symbols > 1 ? 0 : tables->symbols;
}

/* Fills in a lexer whose scanner has its tables. */
static void rea__finish_lexer(rea__job *job, void *context, size_t index) {
    rea_lexer *lexer = (rea_lexer *)context + index;
    rea__scanner *scanner = rea__scanner_of(lexer);
    rea__tables *tables = &scanner->tables;
    lexer->address = tables->nxt.address;
    lexer->form = rea__form_name(tables);
    lexer->rule_count = tables->rules;
    lexer->condition_count = tables->end_state / 2;
    lexer->state_count = tables->states;
    lexer->alphabet = tables->ec.bytes ? (uint32_t)tables->ec.count : (tables->symbols + 1) & ~127u;
    lexer->has_accept_lists = tables->acclist.bytes != NULL;
    if (lexer->has_accept_lists) rea__keep_accept_lists(job, scanner);

    rea__dfa *dfa = tables->dfa;
    for (uint32_t byte = 1; byte < lexer->alphabet; byte++)
        dfa->class_of[byte] = (uint16_t)(tables->ec.bytes ? rea__cell(&tables->ec, byte) : byte);
    dfa->class_of[0] = (uint16_t)REA__MAX(scanner->nul_symbol, 1);
    lexer->is_nul_assumed = !scanner->nul_symbol;
    const rea__byte_set *classes = rea__dfa_class_sets(&job->scratch, dfa);
    for (uint32_t c = 1; c < dfa->class_count; c++)
        if (rea__set_size(&classes[c]) <= 2) rea__set_join(&scanner->lone_bytes, &classes[c]);
    scanner->dfa = rea__dfa_merge_classes(&job->keep, dfa);
    tables->dfa = NULL;
}

/* Lays out lexers and their scanners as rea__scanner_of expects them. */
static rea_lexer *rea__new_lexers(rea__job *job, const rea__scanner *scanners, size_t count) {
    rea__scanner *kept =
        (rea__scanner *)rea__alloc(&job->keep, count, sizeof(rea__scanner) + sizeof(rea_lexer));
    rea_lexer *lexers = (rea_lexer *)(kept + count);
    for (size_t i = 0; i < count; i++) {
        lexers[i].number = (uint32_t)i + 1;
        kept[count - 1 - i] = scanners[i];
    }
    return lexers;
}

static rea__scanner rea__begin_scanner(const rea__tables *tables, const rea_options *options) {
    rea__scanner scanner;
    REA__ZERO(scanner);
    scanner.tables = *tables;
    scanner.nul_symbol = rea__own_nul_symbol(tables);
    if (options) scanner.options = *options;
    return scanner;
}

static void rea__find_lexers(rea__job *job, void *context) {
    rea_program *program = (rea_program *)context;
    REA__ARRAY(rea__scanner) scanners = {NULL, 0, 0};
    rea__ids modules = {NULL, 0, 0};
    for (size_t module = 0; module < program->images.count; module++) {
        const rea__image *image = program->images.items[module];
        job->subject = image->name;
        rea__tables_list found = {NULL, 0, 0};
        rea__lone_image *lone = NULL;
        bool is_serialized = rea__read_serialized(job, image, &found);
        if (!is_serialized) rea__find_tables(job, image, &found);
        for (size_t i = 0; i < found.count; i++) {
            rea__scanner scanner = rea__begin_scanner(&found.items[i], &program->options);
            scanner.store = &program->store;
            scanner.program = program;
            scanner.image = is_serialized ? NULL : image;
            if (!is_serialized && !scanner.nul_symbol && image->bits) {
                if (!lone) lone = rea__lone_image_new(job, program->images.items[module]);
                scanner.nul_symbol = rea__read_nul_symbol(lone, &scanner.tables);
            }
            REA__PUSH(&job->scratch, scanners, scanner);
            REA__PUSH(&job->scratch, modules, (rea_id)module);
        }
    }
    if (program->images.count > 1) job->subject = NULL;
    struct rea__lexers *result = REA__NEW(&job->keep, struct rea__lexers, 1);
    result->items = rea__new_lexers(job, scanners.items, scanners.count);
    result->count = scanners.count;
    for (size_t i = 0; i < modules.count; i++) {
        result->items[i].module = modules.items[i];
        result->items[i].module_name = program->images.items[modules.items[i]]->name;
    }
    rea__parallel(job, "reading scanners", result->count, 1, rea__finish_lexer, result->items);
    program->lexers = result;
}

rea_lexer *rea_lexers(rea_program *program, size_t *count, rea_error *error) {
    if (error) REA__ZERO(*error);
    *count = 0;
    if (!program->lexers &&
        !rea__run(&program->options, &program->store, rea__find_lexers, program, error))
        return NULL;
    *count = program->lexers->count;
    return program->lexers->items;
}

typedef struct rea__given_table {
    rea__table pairs;
    size_t size, root;
    const rea_options *options;
    rea_lexer *lexer;
} rea__given_table;

static void rea__read_given_table(rea__job *job, void *context) {
    rea__given_table *given = (rea__given_table *)context;
    unsigned width = given->pairs.width;
    if (width != 2 && width != 4)
        rea__fail(job, REA_ERROR_ARGUMENT, "each number of a pair has 2 or 4 bytes, not %u", width);
    given->pairs.count = given->size / (2 * width) * 2;
    if (given->root >= given->pairs.count / 2 || given->pairs.count > INT32_MAX)
        rea__fail(job, REA_ERROR_ARGUMENT, "the table has %zu pairs, so %zu is not its root",
                  given->pairs.count / 2, given->root);
    rea__tables tables;
    REA__ZERO(tables);
    rea__table_search search = {job, NULL, &tables, NULL};
    if (!rea__read_fast_from(&search, given->pairs, given->root))
        rea__fail(job, REA_ERROR_FORMAT, "no -CF table of %u-byte numbers has its root at pair %zu",
                  width, given->root);
    rea__scanner scanner = rea__begin_scanner(&tables, given->options);
    given->lexer = rea__new_lexers(job, &scanner, 1);
    given->lexer->module_name = "table";
    rea__finish_lexer(job, given->lexer, 0);
}

rea_lexer *rea_lexer_from_table(const void *bytes, size_t size, unsigned width, size_t root,
                                const rea_options *options, rea_error *error) {
    rea__given_table given = {{(const uint8_t *)bytes, 0, width, 0}, size, root, options, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(options, &store, rea__read_given_table, &given, error)) return NULL;
    rea__scanner *scanner = rea__scanner_of(given.lexer);
    scanner->own_store = store;
    scanner->store = &scanner->own_store;
    return given.lexer;
}

void rea_lexer_free(rea_lexer *lexer) {
    if (lexer && rea__scanner_of(lexer)->store == &rea__scanner_of(lexer)->own_store)
        rea__store_free(rea__scanner_of(lexer)->store);
}

bool rea__lexer_run(rea_lexer *lexer, rea__task *task, rea_error *error) {
    return rea__run(&rea__scanner_of(lexer)->options, rea__scanner_of(lexer)->store, task, lexer,
                    error);
}

void rea__check_rule(rea__job *job, const rea_lexer *lexer, uint32_t rule) {
    job->subject = lexer->module_name;
    if (rule < 1 || rule > lexer->rule_count)
        rea__fail(job, REA_ERROR_ARGUMENT, "no rule %u: the scanner has rules 1 to %u",
                  (unsigned)rule, (unsigned)lexer->rule_count);
}

bool rea__state_lists(const rea__scanner *scanner, uint32_t state, uint32_t entry) {
    if (!scanner->accepted.first) return false;
    REA__EACH_IN(listed, scanner->accepted, state)
    if (*listed == entry) return true;
    return false;
}

uint32_t rea_lexer_start(const rea_lexer *lexer, uint32_t condition, bool at_line_start) {
    return condition < lexer->condition_count ? 2 * condition + 1 + at_line_start : 0;
}

uint32_t rea_lexer_step(const rea_lexer *lexer, uint32_t state, uint8_t byte) {
    return state <= lexer->state_count ? rea__dfa_step(rea__scanner_of(lexer)->dfa, state, byte)
                                       : 0;
}

uint32_t rea_lexer_accepts(const rea_lexer *lexer, uint32_t state) {
    return state <= lexer->state_count ? rea__scanner_of(lexer)->dfa->accept[state] : 0;
}

static void rea__refuse_condition(rea__job *job, void *context) {
    const rea_lexer *lexer = (const rea_lexer *)context;
    job->subject = lexer->module_name;
    rea__fail(job, REA_ERROR_ARGUMENT, "no such condition: the scanner has conditions 0 to %u",
              (unsigned)lexer->condition_count - 1);
}

rea_match rea__match(const rea_lexer *lexer, rea_bytes text, uint32_t condition,
                     bool at_line_start) {
    const rea__scanner *scanner = rea__scanner_of(lexer);
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    rea_match match = {0, 0, 0};
    uint32_t start = rea_lexer_start(lexer, condition, at_line_start), state = start;
    for (size_t i = 0; i < text.size && (state = rea__dfa_step(scanner->dfa, state, bytes[i]));
         i++) {
        if (!scanner->dfa->accept[state]) continue;
        match.rule = scanner->dfa->accept[state];
        match.length = match.matched = i + 1;
    }
    if (!match.rule) return match;

    /* Under variable trailing context, the token ends at the last place where the head can. */
    state = start;
    for (size_t i = 0; lexer->has_accept_lists && i <= match.matched; i++) {
        if (rea__state_lists(scanner, state, ~match.rule)) match.length = i;
        if (i < match.matched) state = rea__dfa_step(scanner->dfa, state, bytes[i]);
    }
    const rea_action *action = &scanner->actions->rules[match.rule];
    size_t count = REA__MIN(action->kept_bytes, match.length);
    if (action->kept == REA_KEPT_FIRST) match.length = count;
    if (action->kept == REA_KEPT_ALL_BUT) match.length -= count;
    return match;
}

bool rea_lexer_match(rea_lexer *lexer, const void *text, size_t size, uint32_t condition,
                     bool at_line_start, rea_match *match, rea_error *error) {
    REA__ZERO(*match);
    if (condition >= lexer->condition_count)
        return rea__lexer_run(lexer, rea__refuse_condition, error);
    if (!rea__lexer_actions(lexer, error)) return false;
    rea_bytes bytes = {(const char *)text, size};
    *match = rea__match(lexer, bytes, condition, at_line_start);
    return true;
}
