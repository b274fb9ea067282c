/* Finding an image's parsers: each anchor gets a share of the effort, and is tried in windows that
 * grow, first at the places where compilers align a table and then at all. */
#include "language/lr/search.h"

#define REA__EFFORT_PER_FILE ((int64_t)1 << 30)
#define REA__EFFORT_FOR_ALL_GUESSES ((int64_t)1 << 24) /* anchors for which nothing else speaks */
#define REA__EFFORT_WHEN_VOUCHED ((int64_t)1 << 26)
#define REA__EFFORT_PER_PASS ((int64_t)1 << 22)

#define REA__LITTLE_CODE ((size_t)64 * 1024)
#define REA__MAX_TRANSLATES 1024
#define REA__MANY_RULES 32
#define REA__FEW_RULES 4 /* tables this small fit by chance unless they fit perfectly */

static bool rea__has_message(const rea__image *image, const char *message) {
    return rea__find_text(image, message, strlen(message), 0) != 0;
}

/* A GLR parser has a message for what it cannot decide. But a compiler drops every message if
 * yyerror does not read them. */
static bool rea__may_have_glr_skeleton(const rea__image *image) {
    return rea__has_message(image, "syntax is ambiguous") ||
           !rea__has_message(image, "syntax error");
}

/* How far from the anchor the tables of such a grammar may reach, with `translate` if not NULL. */
static uint64_t rea__widest_reach(const rea__anchor *anchor, const rea__anchor *translate) {
    uint64_t rules = anchor->table.count;
    uint64_t tokens = anchor->tokens ? anchor->tokens : REA__MIN(rules, 400);
    /* byacc's rows are as wide as the values of its tokens. */
    if (anchor->kind == REA__BYACC_LHS) tokens = 200 * anchor->table.width;
    uint64_t reach = 1024 + rules * (64 + tokens);
    return translate ? 8 * reach + 16384 + translate->table.count * translate->table.width : reach;
}

static bool rea__is_vouched_for(const rea__anchor *anchor, const rea__anchor *translate) {
    uint64_t reach = rea__widest_reach(anchor, translate);
    return translate && translate->address - anchor->table.address + reach <= 2 * reach;
}

/* The nearest yytranslate with as many tokens. */
static const rea__anchor *rea__translate_for(const rea__anchor *anchor,
                                             const rea__anchors *translates) {
    const rea__anchor *best = NULL;
    uint64_t nearest = UINT64_MAX;
    for (size_t i = 0; i < translates->count && anchor->kind == REA__BISON_LHS; i++) {
        const rea__anchor *other = &translates->items[i];
        uint64_t distance =
            REA__MIN(other->address - anchor->address, anchor->address - other->address);
        if (other->tokens != anchor->tokens || distance >= nearest) continue;
        best = other;
        nearest = distance;
    }
    return best;
}

/* How much an anchor looks like a grammar's: 0 for not at all, and otherwise more for a larger one.
 * Some nonterminal has a choice of rules. The rules of each mostly stand together, and are few. */
static size_t rea__weigh_anchor(const rea__anchor *anchor) {
    size_t step = anchor->kind == REA__LEMON_RULES ? 2 : 1, rules = anchor->table.count / step;
    size_t changes = 0, nonterminals = anchor->nonterminals;
    if (anchor->kind == REA__LEMON_LENGTHS) return rules / 2;
    for (size_t i = step; i < anchor->table.count; i += step)
        changes += rea__cell(&anchor->table, i) != rea__cell(&anchor->table, i - step);
    if (changes + 1 >= rules) return 0;
    bool is_grouped = changes <= 3 * nonterminals && nonterminals <= rules - rules / 8 &&
                      (!anchor->tokens || nonterminals <= 4 * (size_t)anchor->tokens);
    return is_grouped ? REA__MIN(rules, 8 * nonterminals) : 1;
}

/* The System V ABI for x86-64 aligns an array of 16 bytes or more to 16. */
static bool rea__aligns_tables(const rea__image *image, const rea__anchor *anchor) {
    return image->bits == 64 && !image->is_windows && anchor->table.count >= REA__MANY_RULES;
}

/* Only lemon's anchors can have taken in cells before their table. */
static bool rea__is_misaligned(const rea__image *image, const rea__anchor *anchor) {
    uint64_t slack = anchor->kind == REA__LEMON_RULES ? 4 * anchor->table.width : 0;
    return rea__aligns_tables(image, anchor) && anchor->kind != REA__LEMON_LENGTHS &&
           (0 - anchor->table.address) % 16 > slack;
}

static bool rea__is_taken(const rea__lr_list *found, uint64_t address) {
    for (const rea__lr *lr = found->items; lr != REA__END(*found); lr++) {
        const rea__table *all[] = {&lr->tables.actions, &lr->tables.check, &lr->tables.defaults,
                                   &lr->tables.lhs, &lr->tables.lengths};
        for (size_t i = 0; i < REA__COUNT(all); i++)
            if (rea__table_holds(all[i], address)) return true;
    }
    return false;
}

/* Conflicts can leave much of a grammar unused, but tables that fit by chance leave more. */
static bool rea__is_convincing(const rea__parser_search *search) {
    const rea__lr *lr = &search->best;
    if (search->flaws == SIZE_MAX) return false;
    size_t lost = 0;
    for (uint32_t rule = 0; rule < lr->rule_count; rule++) lost += lr->is_lost[rule];
    if (lr->rule_count <= REA__FEW_RULES && (lost || search->flaws)) return false;
    if (search->is_vouched_for && 2 * lost <= lr->rule_count) return true;
    /* In little code, few places are named by chance. */
    if (!search->flaws && !lost && lr->own_state_count >= 3 &&
        search->best_alignment == REA__NAMED_PLACES && search->code_size <= REA__LITTLE_CODE)
        return true;
    return lr->own_state_count >= 4 && 2 * lost < lr->rule_count &&
           search->flaws + 6 <= lr->own_state_count + lr->rule_count / 2;
}

/* Returns the effort that it took. */
static int64_t rea__try_anchor(rea__parser_search *search, int64_t share) {
    /* What code names is the best guide, but costs a pass over the code. */
    bool is_cheap = search->code_size <= REA__LITTLE_CODE;
    const unsigned alignments[] = {is_cheap ? REA__NAMED_PLACES : 16u,
                                   is_cheap ? 16u : REA__NAMED_PLACES, 4, 1};
    size_t rules = search->anchor.table.count / (search->anchor.kind == REA__LEMON_RULES ? 2 : 1);
    uint64_t widest =
        rea__widest_reach(&search->anchor, search->is_vouched_for ? search->translate : NULL);
    int64_t spent = 0;
    search->flaws = SIZE_MAX;
    /* Where the ABI aligns tables, other places are worth a look only with a yytranslate or in
     * little code. */
    bool is_aligned =
        rea__aligns_tables(search->image, &search->anchor) && !is_cheap && !search->is_vouched_for;
    for (size_t i = 0; i < (is_aligned ? 2 : REA__COUNT(alignments)) && search->flaws; i++) {
        bool has_more = true;
        for (uint64_t reach = 256 + 48 * rules; has_more; reach *= 4) {
            /* A large grammar needs a few looks at each cell of the window. */
            int64_t allowed = REA__EFFORT_PER_PASS + 512 * (int64_t)reach;
            if (alignments[i] == REA__NAMED_PLACES) allowed += (int64_t)search->code_size;
            /* A window that is too small must leave some for the next. */
            allowed = REA__MIN(allowed, (share - spent) / (reach < widest ? 2 : 1));
            if (allowed < (int64_t)reach ||
                (alignments[i] == REA__NAMED_PLACES &&
                 (!search->code_size || allowed < 2 * (int64_t)search->code_size)))
                break;
            size_t flaws = search->flaws;
            search->effort = allowed;
            search->unspent = 0;
            search->alignment = alignments[i];
            has_more = rea__open_window(search, reach) && reach < widest;
            if (search->anchor.kind >= REA__LEMON_LENGTHS)
                rea__seek_lemon(search);
            else
                rea__seek_yacc(search);
            spent += allowed - REA__MAX(search->effort, search->unspent);
            if (search->flaws != flaws) search->best_reach = reach;
            if (search->flaws < (rules + 7) / 8) return spent;
            if (search->flaws != flaws && rea__is_convincing(search)) break;
        }
    }
    return spent;
}

static void rea__translate_tokens(rea__lr *lr, const rea__table *translate) {
    lr->tables.translate = translate->address;
    for (size_t value = translate->count; value--;)
        lr->values[rea__cell(translate, value)] = (int32_t)value;
    lr->values[REA__UNDEFINED_TOKEN] = -1;
}

static rea__lr rea__keep_parser(rea__arena *keep, const rea__lr *trial) {
    rea__lr lr = *trial;
    lr.values = REA__COPY(keep, int32_t, lr.values, lr.symbol_count);
    lr.lhs = REA__COPY(keep, uint32_t, lr.lhs, lr.rule_count);
    lr.lengths = REA__COPY(keep, uint32_t, lr.lengths, lr.rule_count);
    lr.moves.items = REA__COPY(keep, rea__move, lr.moves.items, lr.moves.count);
    lr.row_starts = REA__COPY(keep, uint32_t, lr.row_starts, lr.row_count + 1);
    lr.rows = REA__COPY(keep, uint32_t, lr.rows, lr.state_count);
    lr.defaults = REA__COPY(keep, int32_t, lr.defaults, lr.state_count);
    lr.default_gotos =
        REA__COPY(keep, uint32_t, lr.default_gotos, lr.symbol_count - lr.token_count);
    lr.conflicts.items = REA__COPY(keep, rea__move, lr.conflicts.items, lr.conflicts.count);
    if (lr.fallbacks) lr.fallbacks = REA__COPY(keep, uint32_t, lr.fallbacks, lr.token_count);
    lr.rhs = REA__COPY(keep, uint32_t, lr.rhs, lr.rhs_starts[lr.rule_count]);
    lr.rhs_starts = REA__COPY(keep, uint32_t, lr.rhs_starts, lr.rule_count + 1);
    lr.is_lost = REA__COPY(keep, bool, lr.is_lost, lr.rule_count);
    lr.is_optimized_out = REA__COPY(keep, bool, lr.is_optimized_out, lr.rule_count);
    lr.classes.items =
        REA__COPY(keep, uint32_t, lr.classes.items, lr.classes.first[lr.class_count]);
    lr.classes.first = REA__COPY(keep, uint32_t, lr.classes.first, lr.class_count + 1);
    return lr;
}

void rea__find_parsers(rea__job *job, const rea__image *image, rea__lr_list *found) {
    rea__anchors all = {NULL, 0, 0}, translates = {NULL, 0, 0}, anchors = {NULL, 0, 0};
    int has_byacc = -1, may_be_glr = -1;
    rea__find_anchors(job, image, &all);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].kind == REA__TRANSLATE && translates.count < REA__MAX_TRANSLATES)
            REA__PUSH(&job->scratch, translates, all.items[i]);
    for (size_t i = 0; i < all.count; i++) {
        rea__anchor anchor = all.items[i];
        if (anchor.kind == REA__TRANSLATE) continue;
        bool has_translate = rea__is_vouched_for(&anchor, rea__translate_for(&anchor, &translates));
        anchor.weight = (uint32_t)rea__weigh_anchor(&anchor);
        if (!has_translate && !anchor.weight) continue;
        if (!has_translate && rea__is_misaligned(image, &anchor)) anchor.weight = 1;
        /* byacc's skeleton has a message of its own. Without it, only a large anchor is worth a
         * look. */
        if (anchor.kind == REA__BYACC_LHS) {
            if (has_byacc < 0) has_byacc = rea__has_message(image, "yacc stack overflow");
            if (anchor.nonterminals < 2 && !has_byacc) continue;
            anchor.weight = has_byacc ? 4 * anchor.weight + (anchor.nonterminals > 1 ? 200 : 0)
                                      : anchor.weight / 4;
        }
        /* The likeliest come first, and take their tables away from the rest. */
        anchor.address = (uint64_t)!has_translate << 32 | ~anchor.weight;
        REA__PUSH(&job->scratch, anchors, anchor);
    }
    if (!anchors.count) return;
    rea__sort(&job->scratch, anchors.items, anchors.count, sizeof(rea__anchor));

    rea__lr_list own = {NULL, 0, 0};
    rea__parser_search *search = REA__NEW(&job->scratch, rea__parser_search, 1);
    search->job = job;
    search->image = image;
    search->found = &own;
    for (const rea__segment *code = image->segments.items;
         image->bits && code != REA__END(image->segments); code++)
        search->code_size += code->is_code ? code->size : 0;
    search->window_arena = rea__temporary_arena(job);
    search->trial_arena = rea__temporary_arena(job);
    search->best_arena = rea__temporary_arena(job);
    for (size_t i = 0; i < 2; i++)
        search->symbols[i] = REA__NEW(&job->scratch, uint64_t, REA_PARSER_MAX_STATES);
    int64_t left = REA__EFFORT_PER_FILE, for_guesses = REA__EFFORT_FOR_ALL_GUESSES;
    for (size_t i = 0; i < anchors.count && left > 0; i++) {
        rea__progress(job, "reading parsers", i, anchors.count);
        search->anchor = anchors.items[i];
        search->anchor.address = search->anchor.table.address;
        if (rea__is_taken(&own, search->anchor.address)) continue;
        search->translate = rea__translate_for(&search->anchor, &translates);
        search->is_vouched_for = rea__is_vouched_for(&search->anchor, search->translate);
        for (size_t j = 0; search->translate && j < own.count; j++)
            if (own.items[j].tables.translate == search->translate->address &&
                search->anchor.table.count < own.items[j].rule_count / 2)
                search->is_vouched_for = false;
        /* A heavy anchor is seldom there by chance. */
        int64_t weight = search->anchor.weight;
        int64_t share =
            for_guesses / (int64_t)REA__MIN(anchors.count - i, 8) + 200 * weight * weight;
        if (search->is_vouched_for)
            share = REA__EFFORT_WHEN_VOUCHED +
                    4096 * (int64_t)(search->anchor.table.count * search->anchor.table.count);
        int64_t spent = rea__try_anchor(search, REA__MIN(share, left / 4));
        left -= spent;
        if (!rea__is_convincing(search)) {
            for_guesses -= search->is_vouched_for ? 0 : REA__MIN(spent, for_guesses);
            continue;
        }
        left += spent - spent / 16;
        search->effort = 16 * REA__EFFORT_PER_PASS;
        bool is_bison = search->best.generator == REA__BISON;
        if (is_bison && may_be_glr < 0) may_be_glr = rea__may_have_glr_skeleton(image);
        search->best.may_be_glr = is_bison && may_be_glr;
        if (search->best.generator == REA__LEMON || search->best.may_be_glr) {
            search->alignment = 1;
            rea__open_window(search, 2 * search->best_reach);
            (search->best.generator == REA__LEMON ? rea__seek_fallbacks
                                                  : rea__seek_conflicts)(search);
        }
        if (search->translate) rea__translate_tokens(&search->best, &search->translate->table);
        rea__lr lr = rea__keep_parser(&job->keep, &search->best);
        rea__lr *place = REA__APPEND(&job->scratch, own);
        for (; place > own.items && place[-1].tables.actions.address > lr.tables.actions.address;
             place--)
            *place = place[-1];
        *place = lr;
    }
    rea__temporary_arena_clear(search->window_arena);
    rea__temporary_arena_clear(search->trial_arena);
    rea__temporary_arena_clear(search->best_arena);
    for (size_t i = 0; i < 2; i++)
        REA__FREE(&job->scratch, search->symbols[i], REA_PARSER_MAX_STATES);
    rea__find_symbol_names(job, image, own.items, own.count);
    for (size_t i = 0; i < own.count; i++) REA__PUSH(&job->scratch, *found, own.items[i]);
}
