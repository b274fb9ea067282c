/* Tables of methods that are only lent to a library which is not loaded.
 *
 * A table is three or more pointers to code with only nulls between them, shortly after an address
 * that something refers to. It is lent if all that the program does with its address is to hand it
 * to such a library, and if no code loads one of its methods. */
#include "graph/fates.h"

/* How far before its first method a table, or a record around it, may start. */
#define REA__LONGEST_HEADER 120

/* Whether the pointer with this index belongs to the same table as the one before it. */
static bool rea__continues_table(const rea__pointer_tables *tables, size_t index) {
    enum { LONGEST_GAP = 128 };
    const uint64_t *places = tables->image->pointers.items;
    if (index == tables->image->pointers.count || places[index] - places[index - 1] > LONGEST_GAP)
        return false;
    for (uint64_t at = places[index - 1] + 8; at < places[index]; at += 8)
        if (rea__number_at(tables->image, at, 8)) return false;
    return true;
}

static bool rea__has_start(const rea__pointer_tables *tables, uint64_t low, uint64_t high) {
    for (uint64_t count = (high - low) / 8 + 1; low <= high && count; count--, high -= 8)
        if (rea__may_start_table(tables, high)) return true;
    return false;
}

/* Other modules may do anything with what they can name. */
static bool rea__has_export(const rea__image *image, uint64_t low, uint64_t high) {
    const rea__symbol *symbols = image->symbols.items;
    for (size_t i = rea__rank(symbols, image->symbols.count, sizeof *symbols, high);
         i-- && symbols[i].address + REA__MAX(symbols[i].size, (uint64_t)1) > low;)
        if (symbols[i].is_exported) return true;
    return false;
}

/* The pointers of one module from `first` up to `end`, and the legs of its address. */
typedef struct rea__method_table {
    uint64_t low; /* where it starts at the earliest */
    size_t first, end, first_leg, end_leg;
} rea__method_table;

/* Where more pointers come before the next start, it is an element of an array. */
static bool rea__is_table(const rea__pointer_tables *tables, const rea__method_table *table) {
    enum { FEWEST_METHODS = 3, LONGEST_TRAILER = 512 };
    const rea__image *image = tables->image;
    const uint64_t *places = image->pointers.items, last = places[table->end - 1];
    bool has_next =
        table->end < image->pointers.count && places[table->end] - last < LONGEST_TRAILER;
    return table->end - table->first >= FEWEST_METHODS &&
           tables->slots[table->first] == REA__NO_SLOT &&
           rea__has_start(tables, table->low, places[table->first]) &&
           (!has_next || rea__has_start(tables, last + 8, places[table->end])) &&
           !rea__has_export(image, table->low, last);
}

/* Adds a leg for each place that seems to refer to a table. Returns false unless all are code. */
static bool rea__list_mentions(rea__study *study, const rea__pointer_tables *tables, rea_id module,
                               const rea__method_table *table, rea__legs *legs) {
    enum { MOST_MENTIONS = 64 };
    const rea__mention *mentions = tables->mentions.items;
    size_t first = rea__rank_below(mentions, tables->mentions.count, sizeof *mentions, table->low);
    size_t end = rea__rank(mentions, tables->mentions.count, sizeof *mentions,
                           tables->image->pointers.items[table->end - 1]);
    if (end - first > MOST_MENTIONS) return false;
    for (size_t i = first; i < end; i++) {
        if (mentions[i].place == mentions[i].target) continue; /* __dso_handle */
        rea__leg leg = rea__leg_from(rea__function_over(study->graph, module, mentions[i].place),
                                     mentions[i].place);
        if (leg.function == REA_NONE) return false;
        leg.table = mentions[i].target;
        REA__PUSH(&study->job->scratch, *legs, leg);
    }
    return true;
}

static bool rea__is_lent(const rea__method_table *table, const rea__leg *legs) {
    unsigned flags = 0;
    for (size_t i = table->first_leg; i < table->end_leg; i++) flags |= legs[i].fate.flags;
    return (flags & ~(unsigned)REA__IS_KEPT) == REA__IS_LENT;
}

static bool rea__lacks_a_library(const rea__image *image) {
    for (size_t i = 0; i < image->imports.count; i++)
        if (rea__is_foreign(image, &image->imports.items[i])) return true;
    return false;
}

const uint64_t *rea__find_lent_tables(rea__study *study, const rea__pointer_tables *tables,
                                      rea_id module) {
    rea__arena *arena = &study->job->scratch;
    const rea__addresses *pointers = &tables->image->pointers;
    if (tables->word != 8 || !tables->referred || !rea__lacks_a_library(tables->image)) return NULL;
    REA__ARRAY(rea__method_table) found = {NULL, 0, 0};
    rea__legs legs = {NULL, 0, 0};
    for (size_t first = 0, end; first < pointers->count; first = end) {
        for (end = first + 1; rea__continues_table(tables, end);) end++;
        uint64_t place = pointers->items[first];
        uint64_t room = place - rea__segment_at(tables->image, place)->start;
        if (first) room = REA__MIN(room, place - pointers->items[first - 1] - 1);
        rea__method_table table = {place - REA__MIN(room, (uint64_t)REA__LONGEST_HEADER) / 8 * 8,
                                   first, end, legs.count, 0};
        if (rea__is_table(tables, &table) &&
            rea__list_mentions(study, tables, module, &table, &legs)) {
            table.end_leg = legs.count;
            REA__PUSH(arena, found, table);
        } else {
            legs.count = table.first_leg;
        }
    }
    rea__find_fates(study, legs.items, legs.count);
    uint64_t *homes = NULL;
    for (const rea__method_table *table = found.items; table < REA__END(found); table++) {
        if (!rea__is_lent(table, legs.items)) continue;
        if (!homes) homes = REA__NEW(&study->job->keep, uint64_t, pointers->count);
        for (size_t i = table->first; i < table->end; i++)
            for (const rea__leg *leg = legs.items + table->first_leg;
                 leg < legs.items + table->end_leg; leg++)
                if (leg->fate.flags & REA__IS_LENT)
                    homes[i] |= rea__slot_bit(pointers->items[i] - leg->table, 8);
    }
    return homes;
}
