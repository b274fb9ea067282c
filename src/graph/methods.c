/* Tables of methods, as C programs have them.
 *
 * Such a table lies in a run of three or more pointers to code with only null words between them.
 * Its address is stored or handed about, and never indexed or moved. It is no plain array: another
 * field comes first, or its functions have several types. A slot that is loaded through that very
 * address has left the table. */
#include "graph/methods.h"

#define REA__FEWEST_METHODS 3
#define REA__MOST_MENTIONS 48

/* Whether the pointer with this index belongs to the same run as the one before it. */
static bool rea__continues_run(const rea__pointer_tables *tables, size_t index) {
    const uint64_t *places = tables->image->pointers.items;
    if (!index || index >= tables->image->pointers.count || tables->slots[index] != REA__NO_SLOT ||
        tables->slots[index - 1] != REA__NO_SLOT ||
        places[index] - places[index - 1] > REA__LONGEST_HOLE)
        return false;
    for (uint64_t at = places[index - 1] + 8; at < places[index]; at += 8)
        if (rea__number_at(tables->image, at, 8)) return false;
    return true;
}

/* Other modules may do anything with a table that has a public name. */
static bool rea__has_public_name(const rea__image *image, uint64_t first, uint64_t last) {
    const rea__symbol *symbols = image->symbols.items;
    for (size_t i = rea__rank(symbols, image->symbols.count, sizeof *symbols, last);
         i-- && symbols[i].address >= first;)
        if (symbols[i].is_exported || (image->is_object && symbols[i].binding != REA__LOCAL))
            return true;
    return false;
}

/* The function whose main part holds an address, or REA_NONE. */
static rea_id rea__function_over(const rea_graph *graph, rea_id module, uint64_t address) {
    const rea__routine *routines = graph->program->flow->functions;
    size_t low = 0, high = graph->routine_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (routines[middle].module < module ||
            (routines[middle].module == module && routines[middle].address <= address))
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || routines[low - 1].module != module) return REA_NONE;
    const rea__routine *routine = &routines[low - 1];
    return rea__range_at(routine->ranges, routine->range_count, sizeof(rea__range), address)
               ? (rea_id)low - 1
               : REA_NONE;
}

/* Lists the code that mentions a run. Returns false if the run holds no table of methods. */
static bool rea__list_mentions(rea__method_search *search, rea__run_of_pointers *run) {
    const rea__pointer_tables *tables = &search->tables[run->module];
    const rea__image *image = tables->image;
    const rea__mention *mentions = tables->mentions.items;
    uint64_t last = image->pointers.items[run->end_pointer - 1];
    if (rea__has_public_name(image, run->low, last)) return false;
    size_t end = rea__rank(mentions, tables->mentions.count, sizeof *mentions, last);
    for (size_t i = end; i-- && mentions[i].target >= run->low;) {
        rea__leg sighting = rea__leg_from(REA_NONE, mentions[i].place, REA__AN_ADDRESS);
        sighting.table = mentions[i].target;
        if (rea__is_in_got(image, sighting.address)) return false;
        if (rea__segment_at(image, sighting.address)->is_code) {
            if (search->sightings.count - run->first_sighting == REA__MOST_MENTIONS) return false;
            sighting.function =
                rea__function_over(search->study->graph, run->module, sighting.address);
            REA__PUSH(&search->study->job->scratch, search->sightings, sighting);
        } else if (sighting.address != sighting.table) {
            run->starts |= rea__slot_bit(sighting.table - run->low, 8);
        }
    }
    return true;
}

static rea_id rea__member_of(const rea__method_search *search, rea_id module, size_t index) {
    const rea_program *program = search->study->graph->program;
    uint64_t place = search->tables[module].image->pointers.items[index];
    return rea__function_of(program, rea__pointed_at(program, module, place));
}

static bool rea__add_run(rea__method_search *search, rea_id module, size_t first, size_t end) {
    rea__arena *arena = &search->study->job->scratch;
    const uint64_t *places = search->tables[module].image->pointers.items;
    rea__run_of_pointers run;
    REA__ZERO(run);
    run.module = module;
    run.first_pointer = first;
    run.end_pointer = end;
    run.first_sighting = search->sightings.count;
    run.low = first ? places[first - 1] + 8 : 0;
    if (places[first] - run.low > REA__LONGEST_HEADER)
        run.low = places[first] - REA__LONGEST_HEADER;
    if (end - first < REA__FEWEST_METHODS || !rea__list_mentions(search, &run)) {
        search->sightings.count = run.first_sighting;
        return false;
    }
    run.end_sighting = search->sightings.count;
    REA__PUSH(arena, search->runs, run);
    for (size_t i = first; i < end; i++)
        if (rea__member_of(search, module, i) != REA_NONE)
            REA__PUSH(arena, search->members, rea__member_of(search, module, i));
    return true;
}

const rea__run_of_pointers *rea__run_over(rea__method_search *search, rea_id module, size_t index) {
    const rea__pointer_tables *tables = &search->tables[module];
    if (tables->word != 8 || !tables->referred || tables->image->is_go) return NULL;
    if (!search->run_of[module])
        search->run_of[module] =
            REA__NEW(&search->study->job->scratch, uint32_t, tables->image->pointers.count);
    uint32_t *run_of = search->run_of[module];
    if (!run_of[index]) {
        size_t first = index, end = index + 1;
        while (rea__continues_run(tables, first)) first--;
        while (rea__continues_run(tables, end)) end++;
        uint32_t run = rea__add_run(search, module, first, end) ? (uint32_t)search->runs.count : 0;
        while (first < end) run_of[first++] = run + 1;
    }
    return run_of[index] == 1 ? NULL : &search->runs.items[run_of[index] - 2];
}

/* The bit of the last start at or before a place, or 0. */
static uint64_t rea__start_before(const rea__run_of_pointers *run, uint64_t place) {
    uint64_t bit = rea__slot_bit(place - run->low, 8);
    while (bit && !(run->starts & bit)) bit >>= 1;
    return bit;
}

/* Two functions differ in type when one takes for a pointer what the other takes for a number. */
static void rea__find_records(const rea__method_search *search, rea__run_of_pointers *run,
                              const rea__function_arguments *arguments) {
    const uint64_t *places = search->tables[run->module].image->pointers.items;
    uint64_t start = 0;
    unsigned pointers = 0, integers = 0;
    for (size_t i = run->first_pointer; i < run->end_pointer && places[i] < run->high; i++) {
        if (rea__start_before(run, places[i]) != start) {
            start = rea__start_before(run, places[i]);
            pointers = integers = 0;
            if (start != rea__slot_bit(places[i] - run->low, 8)) run->headed |= start;
        }
        rea_id f = rea__member_of(search, run->module, i);
        if (f == REA_NONE) continue;
        pointers |= arguments[f].pointers & ~arguments[f].integers;
        integers |= arguments[f].integers & ~arguments[f].pointers;
        if (pointers & integers) run->mixed |= start;
    }
}

void rea__judge_runs(rea__method_search *search, const rea__function_arguments *arguments) {
    const unsigned handed_about = REA__IS_STORED | REA__IS_IMPORTED | REA__IS_HANDED_OUT |
                                  REA__IS_HANDED_FAR | REA__IS_RETURNED;
    const rea__leg *sightings = search->sightings.items;
    for (size_t r = 0; r < search->runs.count; r++) {
        rea__run_of_pointers *run = &search->runs.items[r];
        uint64_t first = search->tables[run->module].image->pointers.items[run->first_pointer];
        for (size_t i = run->first_sighting; i < run->end_sighting; i++)
            if (sightings[i].fate.flags & handed_about)
                run->starts |= rea__slot_bit(sightings[i].table - run->low, 8);
        run->high =
            run->starts >> REA__FAR_WORD ? run->low + 8 * (uint64_t)REA__FAR_WORD : UINT64_MAX;
        for (size_t i = run->first_sighting; i < run->end_sighting; i++) {
            uint64_t value = sightings[i].table;
            bool is_variable =
                value >= first && !sightings[i].fate.flags && sightings[i].fate.read_at;
            if (is_variable) run->high = 0;
            /* What lies before the first start is another object. */
            if (sightings[i].fate.flags & (REA__IS_LOST | REA__IS_MOVED) &&
                rea__start_before(run, value))
                run->high = REA__MIN(run->high, value);
        }
        rea__find_records(search, run, arguments);
    }
}

unsigned rea__ways_of_method(const rea__method_search *search, const rea__run_of_pointers *run,
                             uint64_t place) {
    uint64_t start = rea__start_before(run, place);
    if (place >= run->high || !(start & (run->mixed | run->headed))) return 0;
    for (size_t i = run->first_sighting; i < run->end_sighting; i++) {
        uint64_t value = search->sightings.items[i].table;
        if (value <= place &&
            search->sightings.items[i].fate.read_at & rea__slot_bit(place - value, 8))
            return 0;
    }
    return start & run->mixed ? REA__TO_METHODS : REA__TO_METHODS | REA__TO_ARRAY;
}
