/* From addresses to places in the source, and back. The line table gives the innermost place of an
 * instruction, and the tree of inlined calls in its function gives the rest of the chain. */
#include "debug/dwarf.h"

#ifdef REA_WITH_LIBDW

/* The place that three attributes give. A file's number is one of the unit that holds the
 * attribute, which after LTO or dwz need not be the entry's own. */
static rea_source_place rea__place_in_attributes(rea__dwarf *dwarf, Dwarf_Die *die, unsigned file,
                                                 unsigned line, unsigned column) {
    rea_source_place place = {NULL, NULL, NULL, (uint32_t)rea__die_number(die, line),
                              (uint32_t)rea__die_number(die, column)};
    Dwarf_Attribute value;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    if (!dwarf_attr_integrate(die, file, &value)) return place;
    if (dwarf_formudata(&value, &index) ||
        !dwarf_cu_die(value.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL))
        rea__dwarf_damaged(dwarf);
    if (!index && version < 5) return place;
    place.file = rea__numbered_path(dwarf, &unit, (size_t)index);
    if (!place.file) rea__dwarf_damaged(dwarf);
    return place;
}

rea_source_place rea__declaration_of(rea__dwarf *dwarf, Dwarf_Die *die) {
    return rea__place_in_attributes(dwarf, die, DW_AT_decl_file, DW_AT_decl_line,
                                    DW_AT_decl_column);
}

/* ---- inlined calls ---- */

void rea__list_inlined_calls(rea__dwarf *dwarf, rea__dwarf_function *function) {
    if (function->has_calls) return;
    rea__arena *keep = &dwarf->job->keep;
    uint32_t around[REA__DEEPEST_DIE]; /* by depth: the call that the entry there is, or lies in */
    around[0] = REA_NONE;
    function->calls.count = function->ranges.count = 0;
    rea__die_traversal traversal;
    rea__start_traversal(&traversal, &function->die);
    int tag = 0;
    for (Dwarf_Die *die; (die = rea__next_die(dwarf, &traversal, rea__is_inner_scope(tag)));) {
        uint32_t index = (uint32_t)function->calls.count;
        tag = dwarf_tag(die);
        around[traversal.depth] = around[traversal.depth - 1];
        if (tag != DW_TAG_inlined_subroutine) continue;
        rea__inlined_call call = {*die,
                                  rea__die_symbol(die),
                                  around[traversal.depth],
                                  index + 1,
                                  (uint32_t)function->ranges.count,
                                  0,
                                  NULL};
        for (rea__die_ranges each = {{0, 0}, 0, 0}; rea__next_range(dwarf, die, &each);)
            REA__PUSH(keep, function->ranges, each.range);
        call.end_range = (uint32_t)function->ranges.count;
        REA__PUSH(keep, function->calls, call);
        around[traversal.depth] = index;
    }
    rea__inlined_call *calls = function->calls.items;
    for (size_t i = function->calls.count; i--;)
        if (calls[i].parent != REA_NONE)
            calls[calls[i].parent].end = REA__MAX(calls[calls[i].parent].end, calls[i].end);
    function->has_calls = true;
}

static bool rea__call_holds(const rea__dwarf_function *function, uint32_t index, uint64_t address) {
    const rea__inlined_call *call = &function->calls.items[index];
    for (uint32_t r = call->first_range; r < call->end_range; r++)
        if (address >= function->ranges.items[r].start && address < function->ranges.items[r].end)
            return true;
    return false;
}

/* The innermost call whose code holds an address, or REA_NONE. Calls nest, so it is the one with
 * the nearest start, or one around that. */
static uint32_t rea__inlined_call_at(rea__dwarf *dwarf, rea__dwarf_function *function,
                                     uint64_t address) {
    rea__dwarf_spans *spans = &function->spans;
    if (!spans->items && function->ranges.count) {
        rea__dwarf_spans all = {
            REA__NEW_RAW(&dwarf->job->keep, rea__dwarf_span, function->ranges.count), 0, 0};
        for (uint32_t i = 0; i < function->calls.count; i++)
            for (uint32_t r = function->calls.items[i].first_range;
                 r < function->calls.items[i].end_range; r++) {
                rea__dwarf_span span = {function->ranges.items[r].start,
                                        function->ranges.items[r].end, i};
                if (span.start < span.end) all.items[all.count++] = span;
            }
        rea__sort(&dwarf->job->scratch, all.items, all.count, sizeof *all.items);
        *spans = all;
    }
    size_t rank = rea__rank(spans->items, spans->count, sizeof *spans->items, address);
    uint32_t call = rank ? spans->items[rank - 1].index : REA_NONE;
    while (call != REA_NONE && !rea__call_holds(function, call, address))
        call = function->calls.items[call].parent;
    return call;
}

/* It fills in the outermost call first. */
const rea_source_place *rea__inlined_declaration(rea__dwarf *dwarf, rea__dwarf_function *function,
                                                 uint32_t index) {
    rea__list_inlined_calls(dwarf, function);
    rea__inlined_call *calls = function->calls.items;
    while (!calls[index].declaration) {
        rea__inlined_call *call = &calls[index];
        while (call->parent != REA_NONE && !calls[call->parent].declaration)
            call = &calls[call->parent];
        const rea_source_place *caller =
            call->parent == REA_NONE ? NULL : calls[call->parent].declaration;
        rea_source_place *places = REA__NEW(&dwarf->job->keep, rea_source_place, 2);
        places[0] = rea__declaration_of(dwarf, &call->die);
        places[0].function = call->name;
        places[0].inlined_at = &places[1];
        places[1] = rea__place_in_attributes(dwarf, &call->die, DW_AT_call_file, DW_AT_call_line,
                                             DW_AT_call_column);
        places[1].function = caller ? caller->function : rea__die_symbol(&function->die);
        places[1].inlined_at = caller ? caller->inlined_at : NULL;
        call->declaration = places;
    }
    return calls[index].declaration;
}

/* ---- places ---- */

/* Returns how many rows the unit's line table has. */
static size_t rea__lines_of(rea__dwarf *dwarf, rea__dwarf_unit *unit, Dwarf_Lines **lines) {
    size_t count = 0;
    *lines = NULL;
    if (dwarf_hasattr(&unit->skeleton, DW_AT_stmt_list) &&
        dwarf_getsrclines(&unit->skeleton, lines, &count))
        rea__dwarf_damaged(dwarf);
    return count;
}

static rea_source_place rea__line_at(rea__dwarf *dwarf, uint64_t address) {
    rea_source_place place = {NULL, NULL, NULL, 0, 0};
    rea__dwarf_unit *unit = rea__unit_at(dwarf, address);
    Dwarf_Lines *lines;
    Dwarf_Line *row = unit && rea__lines_of(dwarf, unit, &lines)
                          ? dwarf_getsrc_die(&unit->skeleton, address)
                          : NULL;
    int line, column;
    if (!row) return place;
    place.file = rea__source_path(dwarf, &unit->skeleton, dwarf_linesrc(row, NULL, NULL));
    if (!place.file || dwarf_lineno(row, &line) || dwarf_linecol(row, &column))
        rea__dwarf_damaged(dwarf);
    place.line = (uint32_t)line;
    place.column = (uint32_t)column;
    return place;
}

rea_source_place rea__dwarf_code_place(rea__dwarf *dwarf, uint64_t address) {
    rea_source_place place = rea__line_at(dwarf, address);
    rea__dwarf_function *function = place.file ? rea__dwarf_function_at(dwarf, address) : NULL;
    if (!function) return place;
    rea__list_inlined_calls(dwarf, function);
    uint32_t call = rea__inlined_call_at(dwarf, function, address);
    const rea_source_place *inlined =
        call == REA_NONE ? NULL : rea__inlined_declaration(dwarf, function, call);
    place.function = inlined ? inlined->function : rea__die_symbol(&function->die);
    place.inlined_at = inlined ? inlined->inlined_at : NULL;
    return place;
}

rea_source_place rea__dwarf_function_place(rea__dwarf *dwarf, uint64_t address) {
    rea__dwarf_function *function = rea__dwarf_function_at(dwarf, address);
    rea_source_place place = {NULL, NULL, NULL, 0, 0};
    if (function) place = rea__declaration_of(dwarf, &function->die);
    /* Assembly, and what a compiler makes up, has lines but no declaration. */
    if (!place.file || !place.line) place = rea__line_at(dwarf, address);
    if (function) place.function = rea__die_symbol(&function->die);
    return place;
}

/* ---- searches ---- */

static void rea__add_inlined_code(rea__dwarf *dwarf, rea__dwarf_function *function, uint32_t index,
                                  bool names_callee, rea__arena *arena, rea__source_ranges *found) {
    const rea__inlined_call *call = &function->calls.items[index];
    rea__source_range code = {
        0, 0, REA_NONE, names_callee ? rea__inlined_declaration(dwarf, function, index) : NULL};
    for (uint32_t r = call->first_range; r < call->end_range; r++) {
        code.start = function->ranges.items[r].start;
        code.end = function->ranges.items[r].end;
        REA__PUSH(arena, *found, code);
    }
    /* A call of which no instruction is left still runs, somewhere in its function. */
    rea__die_ranges whole = {{0, 0}, 0, 0};
    if (call->first_range < call->end_range || !rea__next_range(dwarf, &function->die, &whole))
        return;
    code.start = code.end = whole.range.start;
    REA__PUSH(arena, *found, code);
}

void rea__dwarf_find_inlined(rea__dwarf *dwarf, rea__name_test *test, void *context,
                             rea__arena *arena, rea__source_ranges *found) {
    rea__map verdicts = {NULL, 0, 0}; /* by the address of a name */
    for (rea__dwarf_unit *unit = dwarf->units.items; unit < REA__END(dwarf->units); unit++) {
        rea__progress(arena->job, "reading debug information", (size_t)(unit - dwarf->units.items),
                      dwarf->units.count);
        rea__list_functions(dwarf, unit);
        bool has_scopes = !rea__is_written_in_c(&unit->die);
        for (size_t f = 0; f < unit->functions.count; f++) {
            rea__dwarf_function *function = unit->functions.items[f];
            rea__list_inlined_calls(dwarf, function);
            for (uint32_t i = 0; i <= function->calls.count; i++) {
                Dwarf_Die *die = i ? &function->calls.items[i - 1].die : &function->die;
                const char *plain = i ? function->calls.items[i - 1].name : rea__die_symbol(die),
                           *name = plain && has_scopes && strncmp(plain, "_Z", 2) != 0
                                       ? rea__qualified_name(dwarf, die)
                                       : NULL;
                if (!name) name = plain;
                uint32_t *verdict = name ? rea__map_place(arena, &verdicts, (uintptr_t)name) : NULL;
                if (verdict && *verdict == REA_NONE)
                    *verdict = test(context, name) || (name != plain && test(context, plain));
                if (!verdict || !*verdict) continue;
                if (i) rea__add_inlined_code(dwarf, function, i - 1, true, arena, found);
                for (rea__die_ranges each = {{0, 0}, 0, 0};
                     !i && rea__next_range(dwarf, &function->die, &each);) {
                    rea__source_range code = {each.range.start, each.range.end, REA_NONE, NULL};
                    REA__PUSH(arena, *found, code);
                }
            }
        }
    }
    rea__map_release(arena, &verdicts);
}

/* Whether `wanted` is the end of a path, from a slash. Either may have "./" or "../" where the
 * other has not, so only the parts after the last of those count. */
static bool rea__names_source_file(const char *path, const char *wanted) {
    for (const char *dots; (dots = strstr(wanted, "./"));) wanted = dots + 2;
    size_t left = path ? strlen(path) : 0, wanted_left = strlen(wanted);
    for (; left && wanted_left; left--, wanted_left--) {
        if (left > 1 && path[left] == '/' && path[left - 1] == '.' && strchr("./", path[left - 2]))
            return true;
        if (path[left - 1] != wanted[wanted_left - 1]) return false;
    }
    return path && !wanted_left && (!left || *wanted == '/' || strchr("/\\", path[left - 1]));
}

static bool rea__unit_has_file(rea__dwarf *dwarf, rea__dwarf_unit *unit, const char *file) {
    if (!dwarf_hasattr(&unit->skeleton, DW_AT_stmt_list)) return false;
    for (size_t i = 0, count = rea__file_count(dwarf, &unit->skeleton); i < count; i++)
        if (rea__names_source_file(rea__numbered_path(dwarf, &unit->skeleton, i), file))
            return true;
    return false;
}

static void rea__find_line_in_table(rea__dwarf *dwarf, rea__dwarf_unit *unit, const char *file,
                                    uint32_t line, rea__arena *arena, rea__source_ranges *found) {
    Dwarf_Lines *lines;
    for (size_t i = 1, count = rea__lines_of(dwarf, unit, &lines); i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(lines, i - 1);
        Dwarf_Addr start, end;
        int number;
        bool is_last;
        if (dwarf_lineno(row, &number) || (uint32_t)number != line ||
            dwarf_lineendsequence(row, &is_last) || is_last || dwarf_lineaddr(row, &start) ||
            dwarf_lineaddr(dwarf_onesrcline(lines, i), &end) || start >= end ||
            rea__unit_at(dwarf, start) != unit)
            continue;
        rea__source_range code = {start, end, REA_NONE, NULL};
        if (rea__names_source_file(
                rea__source_path(dwarf, &unit->skeleton, dwarf_linesrc(row, NULL, NULL)), file))
            REA__PUSH(arena, *found, code);
    }
}

void rea__dwarf_find_line(rea__dwarf *dwarf, const char *file, uint32_t line, rea__arena *arena,
                          rea__source_ranges *found) {
    for (rea__dwarf_unit *unit = dwarf->units.items; unit < REA__END(dwarf->units); unit++) {
        if (!rea__unit_has_file(dwarf, unit, file)) continue;
        rea__find_line_in_table(dwarf, unit, file, line, arena, found);
        rea__list_functions(dwarf, unit);
        for (size_t f = 0; f < unit->functions.count; f++) {
            rea__dwarf_function *function = unit->functions.items[f];
            rea__list_inlined_calls(dwarf, function);
            for (uint32_t i = 0; i < function->calls.count; i++) {
                const rea__inlined_call *call = &function->calls.items[i];
                if (call->first_range < call->end_range &&
                    rea__die_number(&function->calls.items[i].die, DW_AT_call_line) == line &&
                    rea__names_source_file(
                        rea__inlined_declaration(dwarf, function, i)->inlined_at->file, file))
                    rea__add_inlined_code(dwarf, function, i, false, arena, found);
            }
        }
    }
}

#endif
