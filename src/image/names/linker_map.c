/* Names from a linker's map: Microsoft's and lld-link's, GNU ld's and gold's, lld's and mold's, and
 * the output of nm, which System.map is. Lines are read as words, so spacing does not matter. A map
 * is checked against the image by all that it tells: time stamp, extent of .text, exports. */
#include "image/names/names_file.h"
#include "image/pe/coff.h"

#include <stdlib.h>

typedef enum rea__map_dialect {
    REA__MAP_NM, /* until a heading says otherwise */
    REA__MAP_MICROSOFT,
    REA__MAP_GNU,
    REA__MAP_COLUMNS
} rea__map_dialect;

typedef struct rea__linker_map {
    rea__loader *loader;
    rea__name_sources sources;
    bool is_named; /* the user asked for it, so it must be a map */
    rea__map_dialect dialect;
    size_t number_columns;
    uint64_t origin; /* of its addresses */
    bool lists_statics, marks_functions, drops_underscores;
    const char *section_function; /* the one that the GNU input section in hand is named for */
    rea__range text;
    uint64_t text_filled; /* where the last piece of .text ends */
    rea__map exports;     /* from the hash of a name to a symbol */
} rea__linker_map;

static char *rea__skip_word(char *text) {
    text += strcspn(text, " \t");
    return text + strspn(text, " \t");
}

static bool rea__is_word(const char *text, const char *word) {
    return strcspn(text, " \t") == strlen(word) && rea__has_prefix(text, word);
}

/* Steps over a word that is a hexadecimal number. */
static bool rea__take_hex(char **text, uint64_t *number) {
    char *end;
    *number = strtoull(*text, &end, 16);
    if (end == *text || (*end && *end != ' ' && *end != '\t')) return false;
    *text = rea__skip_word(*text);
    return true;
}

static void rea__map_name(rea__linker_map *map, const char *name, uint64_t address,
                          bool is_function, rea__binding binding) {
    rea__loader *loader = map->loader;
    rea__image *image = loader->image;
    const rea__segment *segment = rea__segment_at(image, address);
    if (!segment || segment->is_stubs || rea__is_coff_label(name) || strstr(name, " = ") ||
        !strcmp(name, segment->name))
        return;
    rea_id known = rea__map_get(&map->exports, rea__hash(name, strlen(name)));
    if (known != REA_NONE && binding == REA__GLOBAL &&
        image->symbols.items[known].address != address)
        rea__other_build(loader);
    if (map->drops_underscores && *name != '@' && *name != '?')
        name = rea__format(loader->scratch, "_%s", name);
    rea__symbol_kind kind = is_function ? REA__SYMBOL_FUNCTION : REA__SYMBOL_LABEL;
    if (image->is_windows)
        rea__add_linked_name(loader, name, address, is_function, binding);
    else
        rea__add_symbol(loader, name, address, segment->is_code ? kind : REA__SYMBOL_DATA, binding);
}

/* 0001:00000030 NAME ADDRESS [f] OBJECT */
static void rea__read_microsoft_line(rea__linker_map *map, char *line) {
    map->lists_statics |= rea__has_prefix(line, "Static symbols");
    if (strcspn(line, ":") != 4) return;
    char *name = rea__skip_word(line), *rest = rea__skip_word(name);
    uint64_t address;
    if (!rea__take_hex(&rest, &address)) return;
    bool is_marked = rea__is_word(rest, "f");
    map->marks_functions |= is_marked;
    name[strcspn(name, " \t")] = '\0';
    rea__map_name(map, name, address, is_marked || !map->marks_functions,
                  map->lists_statics ? REA__LOCAL : REA__GLOBAL);
}

/* GNU's maps leave static functions out, but -ffunction-sections names a section for each. */
static const char *rea__function_of_section(rea__linker_map *map, const char *section) {
    if (!rea__has_prefix(section, ".text$") && !rea__has_prefix(section, ".text.")) return NULL;
    const char *name = section + 6;
    static const char *const groups[] = {"startup", "hot", "exit", "unlikely"};
    for (size_t i = 0; i < REA__COUNT(groups); i++) {
        size_t length = strlen(groups[i]);
        if (strcspn(name, ".$ \t") != length || !rea__has_prefix(name, groups[i])) continue;
        /* An unlikely section may hold just the cold part of the function. */
        if (*groups[i] == 'u' || (name[length] != '.' && name[length] != '$')) return NULL;
        name += length + 1;
    }
    return rea__copy_text(map->loader->scratch, name, strcspn(name, " \t"));
}

/* [SECTION] 0xADDRESS 0xSIZE [OBJECT], which a long SECTION splits in two; or 0xADDRESS NAME */
static void rea__read_gnu_line(rea__linker_map *map, char *line) {
    bool is_text = rea__is_word(line, ".text"), has_title = !rea__has_prefix(line, "0x");
    if (has_title) {
        map->section_function = rea__function_of_section(map, line);
        line = rea__skip_word(line);
    }
    uint64_t address, size;
    if (!rea__has_prefix(line, "0x") || !rea__take_hex(&line, &address)) return;
    if (!rea__has_prefix(line, "0x") || !rea__take_hex(&line, &size)) {
        if (!has_title && !rea__has_prefix(line, "PROVIDE") && !rea__has_prefix(line, "ASSERT"))
            rea__map_name(map, line, address, true, REA__GLOBAL);
    } else if (is_text && !map->text.end) {
        map->text.start = address;
        map->text.end = address + size;
    } else if (size && address >= map->text.start && address < map->text.end) {
        map->text_filled = REA__MAX(map->text_filled, address + size);
        if (map->section_function)
            rea__map_name(map, map->section_function, address, true, REA__LOCAL);
        map->section_function = NULL;
    }
}

/* ADDRESS [LMA] SIZE ALIGNMENT, then a section, OBJECT:(SECTION) or a name */
static void rea__read_column_line(rea__linker_map *map, char *line) {
    uint64_t numbers[4] = {0};
    for (size_t i = 0; i < map->number_columns; i++)
        if (!rea__take_hex(&line, &numbers[i])) return;
    uint64_t address = map->origin + numbers[0];
    if (!strcmp(line, ".text") && !map->text.end) {
        map->text.start = address;
        map->text.end = address + numbers[map->number_columns - 2];
    }
    const char *input = strstr(line, ":(");
    if (!input || input[-1] == ':') rea__map_name(map, line, address, true, REA__LOCAL);
}

/* ADDRESS [SIZE] LETTER NAME, and perhaps a tab and its source line or module */
static void rea__read_nm_line(rea__linker_map *map, char *line) {
    uint64_t address, size;
    if (!map->is_named || !rea__take_hex(&line, &address)) return;
    if (strcspn(line, " \t") > 1) rea__take_hex(&line, &size);
    if (strcspn(line, " \t") != 1 || *line == 'A' || *line == 'a') return;
    char *name = rea__skip_word(line);
    name[strcspn(name, "\t")] = '\0';
    /* It follows all other code, so it moves with nearly any change. */
    const rea__segment *last =
        strcmp(name, "_fini") ? NULL : rea__segment_named(map->loader->image, ".fini");
    if (last && last->start != address) rea__other_build(map->loader);
    rea__map_name(map, name, address, false, *line == 'T' ? REA__GLOBAL : REA__LOCAL);
}

static void rea__read_map_heading(rea__linker_map *map, char *line) {
    const rea__image *image = map->loader->image;
    if (rea__has_prefix(line, "Timestamp is ") && map->sources.timestamp &&
        strtoull(line + 13, NULL, 16) != map->sources.timestamp)
        rea__other_build(map->loader);
    if (strstr(line, "Publics by Value")) {
        map->dialect = REA__MAP_MICROSOFT;
    } else if (!strcmp(line, "Linker script and memory map") || !strcmp(line, "Memory map")) {
        map->dialect = REA__MAP_GNU;
        /* Unless it is told not to demangle. */
        map->drops_underscores =
            image->is_windows && image->bits == 32 && !strstr(line + strlen(line) + 1, " __imp__");
    } else if (strstr(line, "Align") && strstr(line, "Symbol")) {
        map->dialect = REA__MAP_COLUMNS;
        map->number_columns = strstr(line, "LMA") ? 4 : 3;
        map->origin = image->is_windows ? image->base : 0;
    } else {
        rea__read_nm_line(map, line);
    }
}

static void rea__read_linker_map(rea__loader *loader, void *context) {
    rea__linker_map *map = (rea__linker_map *)context;
    const rea__image *image = loader->image;
    if (map->is_named && (image->is_windows ? REA__HAS_MAGIC(loader->file, "Microsoft C/C++ MSF")
                                            : REA__HAS_MAGIC(loader->file, "\177ELF"))) {
        map->sources.read_debug_file(loader, map->sources.context);
        return;
    }
    rea__inputs *inputs = rea__job_inputs(loader->job);
    if (map->is_named &&
        (inputs->names = rea__read_names_file(loader->job, (const char *)loader->file.bytes)))
        return;
    size_t known = image->symbols.count;
    for (size_t i = 0; i < known && !image->is_windows; i++) {
        const rea__symbol *symbol = &image->symbols.items[i];
        if (!symbol->is_exported || symbol->version) continue;
        size_t length = strlen(symbol->name);
        rea__spend(loader, length);
        *rea__map_place(loader->scratch, &map->exports, rea__hash(symbol->name, length)) =
            (rea_id)i;
    }
    char *next =
        (char *)loader->file.bytes + (REA__HAS_MAGIC(loader->file, "\xef\xbb\xbf") ? 3 : 0);
    while (*(next += strspn(next, " \t\r\n"))) {
        char *line = next, *end = next += strcspn(next, "\r\n");
        if (*next) next++;
        while (end[-1] == ' ' || end[-1] == '\t') end--;
        memset(end, ' ', (size_t)(next - end));
        *end = '\0';
        switch (map->dialect) {
        case REA__MAP_NM: rea__read_map_heading(map, line); break;
        case REA__MAP_MICROSOFT: rea__read_microsoft_line(map, line); break;
        case REA__MAP_GNU: rea__read_gnu_line(map, line); break;
        case REA__MAP_COLUMNS: rea__read_column_line(map, line); break;
        }
    }
    const rea__segment *text = rea__segment_named(image, ".text");
    if (text && map->text.end &&
        (map->text.start != text->start ||
         (map->text.end != text->end && map->text_filled != text->end)))
        rea__other_build(loader);
    if (map->is_named && image->symbols.count == known)
        rea__fail(loader->job, REA_ERROR_FORMAT, "not a linker map of %s in UTF-8", image->name);
}

void rea__find_linker_map(rea__loader *loader, rea__name_sources sources) {
    rea__job *job = loader->job;
    const char *named = job->options.linker_map, *path = loader->image->path;
    rea__linker_map map;
    REA__ZERO(map);
    map.loader = loader;
    map.sources = sources;
    map.is_named = named != NULL;
    if (named && !loader->is_member) {
        job->options.linker_map = NULL;
        if (!rea__read_named_side_file(loader, named, rea__read_linker_map, &map))
            rea__rethrow(job);
    } else if (!sources.has_names && rea__wants_side_files(loader)) {
        const char *longer = rea__format(loader->scratch, "%s.map", path);
        if (!rea__file_identity(longer))
            longer = rea__with_extension(loader->scratch, path, ".map");
        rea__read_side_file(loader, longer, rea__read_linker_map, &map);
    }
}
