/* The source files of a unit. They are listed in the header of its line table, but libdw gives them
 * only once it has parsed and sorted all the rows, and it keeps those. So it is shown a table that
 * ends with its header. */
#include "debug/dwarf.h"
#include "image/loader.h"

#ifdef REA_WITH_LIBDW
#include <gelf.h>

static bool rea__is_absolute_path(const char *path) {
    return *path == '/' || (*path && path[1] == ':');
}

/* libdw has put a file's own folder before its name, but not always the compiler's before that. */
const char *rea__source_path(rea__dwarf *dwarf, Dwarf_Die *unit, const char *name) {
    if (!name || rea__is_absolute_path(name)) return name;
    rea__arena *keep = &dwarf->job->keep;
    const uintptr_t both[] = {(uintptr_t)name, (uintptr_t)unit->addr};
    uint64_t key = rea__hash(both, sizeof both);
    uint32_t number = rea__map_get(&dwarf->path_numbers, key);
    if (number != REA_NONE) return dwarf->paths.items[number];
    const char *folder = rea__die_text(unit, DW_AT_comp_dir), *path = name;
    if (folder && *folder && !(rea__has_prefix(name, folder) && name[strlen(folder)] == '/'))
        path = rea__format(keep, "%s/%s", folder, name);
    REA__PUSH(keep, dwarf->paths, path);
    *rea__map_place(keep, &dwarf->path_numbers, key) = (uint32_t)dwarf->paths.count - 1;
    return path;
}

void rea__find_line_sections(rea__dwarf *dwarf) {
    static const char *const wanted[] = {".debug_line", ".debug_line_str", ".debug_str"};
    Elf *elf = dwarf_getelf(dwarf->handle);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        for (size_t i = 0; name && i < REA__COUNT(wanted); i++) {
            rea__dwarf_section *found = &dwarf->line_sections[i];
            found->name = wanted[i];
            if (found->contents.size || header.sh_flags & SHF_GROUP || strcmp(name, wanted[i]) != 0)
                continue;
            const Elf_Data *data = elf_getdata(section, NULL);
            if (data && data->d_buf)
                found->contents = rea__reader_of((const uint8_t *)data->d_buf, data->d_size);
        }
    }
}

/* The size of the header of the line table at an offset, or 0. Only 32-bit DWARF is cut. */
static size_t rea__line_header_size(const rea__reader *lines, uint64_t offset) {
    uint64_t length = rea__field(lines, offset, 4),
             at = rea__field(lines, offset + 4, 2) < 5 ? 6 : 8;
    uint64_t size = at + 4 + rea__field(lines, offset + at, 4);
    return offset < lines->size && length < 0xfffffff0 && size <= length + 4 &&
                   length + 4 <= lines->size - offset
               ? (size_t)size
               : 0;
}

typedef struct rea__file_listing {
    rea__dwarf *dwarf;
    Dwarf *handle; /* of a table that was cut */
    Dwarf_Files *files;
    size_t count;
} rea__file_listing;

static void rea__keep_file_names(const rea__file_listing *listing) {
    rea__dwarf *dwarf = listing->dwarf;
    rea__job *job = dwarf->job;
    REA__PUSH(&job->keep, dwarf->files, (uint32_t)listing->count);
    for (size_t i = 0; i < listing->count; i++) {
        const char *name = dwarf_filesrc(listing->files, i, NULL, NULL);
        uint32_t number = rea__intern_copy(&job->keep, &dwarf->file_names, name, strlen(name) + 1);
        REA__PUSH(&job->keep, dwarf->files, number);
    }
}

static void rea__read_cut_table(rea__job *job, void *context) {
    (void)job;
    rea__file_listing *listing = (rea__file_listing *)context;
    Dwarf_Off next;
    Dwarf_CU *unit = NULL;
    dwarf_new_oom_handler(listing->handle, rea__dwarf_out_of_memory);
    if (dwarf_next_lines(listing->handle, 0, &next, &unit, &listing->files, &listing->count, NULL,
                         NULL))
        listing->files = NULL;
    else
        rea__keep_file_names(listing);
}

/* Returns whether that way has worked. */
static bool rea__list_files_of_header(rea__dwarf *dwarf, Dwarf_Die *unit) {
    rea__dwarf_section sections[REA__COUNT(dwarf->line_sections)];
    Dwarf_Attribute value;
    Dwarf_Word offset;
    if (dwarf_cu_getdwarf(unit->cu) != dwarf->handle ||
        !dwarf_attr(unit, DW_AT_stmt_list, &value) || dwarf_formudata(&value, &offset))
        return false;
    memcpy(sections, dwarf->line_sections, sizeof sections);
    size_t size = rea__line_header_size(&sections->contents, offset);
    if (!size) return false;
    rea__job *job = dwarf->job;
    uint8_t *header = REA__COPY(&job->scratch, uint8_t, sections->contents.bytes + offset, size);
    rea__store_number(header, 4, size - 4);
    sections->contents = rea__reader_of(header, size);
    rea__made_elf made;
    Elf *elf = rea__elf_of_sections(&made, sections, REA__COUNT(sections));
    Dwarf *handle = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    rea__file_listing listing = {dwarf, handle, NULL, 0};
    bool succeeded = !handle || rea__try(job, rea__read_cut_table, &listing);
    dwarf_end(handle);
    elf_end(elf);
    if (!succeeded) rea__rethrow(job);
    REA__FREE(&job->scratch, header, size);
    return listing.files != NULL;
}

/* The place of the unit's list in dwarf->files. */
static uint32_t rea__file_list_of(rea__dwarf *dwarf, Dwarf_Die *unit) {
    uint32_t place = rea__map_get(&dwarf->file_lists, (uintptr_t)unit->addr);
    if (place != REA_NONE) return place;
    place = (uint32_t)dwarf->files.count;
    rea__file_listing listing = {dwarf, NULL, NULL, 0};
    if (!rea__list_files_of_header(dwarf, unit)) {
        if (dwarf_getsrcfiles(unit, &listing.files, &listing.count)) rea__dwarf_damaged(dwarf);
        rea__keep_file_names(&listing);
    }
    return *rea__map_place(&dwarf->job->keep, &dwarf->file_lists, (uintptr_t)unit->addr) = place;
}

size_t rea__file_count(rea__dwarf *dwarf, Dwarf_Die *unit) {
    uint32_t place = rea__file_list_of(dwarf, unit);
    return dwarf->files.items[place];
}

const char *rea__numbered_path(rea__dwarf *dwarf, Dwarf_Die *unit, size_t number) {
    uint32_t place = rea__file_list_of(dwarf, unit);
    const uint32_t *list = dwarf->files.items + place;
    return number < *list
               ? rea__source_path(dwarf, unit, dwarf->file_names.items[list[number + 1]].bytes)
               : NULL;
}

#endif
