/* PE executables, DLLs and drivers, at their preferred base. */
#include "image/pe/pe.h"

#include <stdlib.h>

/* From a directory's start to the end of its section; the loader ignores most of their sizes. */
static rea__reader rea__pe_directory(const rea__pe *pe, int index) {
    return rea__pe_at(pe, pe->directories[index].start);
}

static rea__reader rea__pe_sized_directory(const rea__pe *pe, int index) {
    rea__reader in = rea__pe_directory(pe, index);
    in.size = (size_t)REA__MIN(in.size, pe->directories[index].end - pe->directories[index].start);
    return in;
}

static void rea__pe_read_header(rea__pe *pe) {
    enum { IS_DLL = 0x2000, NO_RELOCATIONS = 1, PE32 = 0x10b, PE32_PLUS = 0x20b };
    rea__image *image = pe->loader->image;
    rea__reader header = pe->coff.optional_header;
    uint64_t magic = rea__field(&header, 0, 2);
    size_t word = magic == PE32_PLUS ? 8 : 4;
    if ((magic != PE32 && magic != PE32_PLUS) || (image->bits && word != image->pointer_size))
        rea__malformed(pe->loader, "its PE header does not fit its processor");
    image->pointer_size = (unsigned)word;
    image->base = rea__field(&header, 32 - word, word);
    if (image->base > UINT64_MAX - 2 * (uint64_t)UINT32_MAX)
        rea__malformed(pe->loader, "its image base is at the end of the address space");
    uint64_t entry = rea__field(&header, 16, 4);
    image->entry = entry ? image->base + entry : 0;
    image->is_executable = !(pe->coff.flags & IS_DLL);
    image->is_fixed = word == 4 || (pe->coff.flags & NO_RELOCATIONS);
    rea__seek(&header, 76 + 4 * word);
    uint64_t count = rea__u32(&header);
    for (size_t i = 0; i < count && i < REA__PE_DIRECTORIES; i++) {
        pe->directories[i].start = rea__u32(&header);
        pe->directories[i].end = pe->directories[i].start + rea__u32(&header);
    }
}

static rea__reader rea__pe_configuration(const rea__pe *pe) {
    rea__reader configuration = rea__pe_directory(pe, REA__PE_CONFIGURATION);
    return rea__slice(&configuration, 0, rea__field(&configuration, 0, 4));
}

/* An incremental link opens the code with five int3 and a jump for each function, and uses the
 * jump wherever the function is meant. The table becomes a segment of stubs. */
static void rea__pe_split_off_thunks(rea__pe *pe) {
    enum { SIZE = 5 };
    rea__image *image = pe->loader->image;
    rea__segment *code = &image->segments.items[image->segments.count - 1];
    rea__reader in = rea__reader_of(code->bytes, code->size);
    if (!code->is_code || !REA__HAS_MAGIC(in, "\xcc\xcc\xcc\xcc\xcc\xe9")) return;
    size_t end = SIZE;
    while (rea__field(&in, end, 1) == 0xe9 && end + SIZE + rea__field(&in, end + 1, 4) < in.size)
        end += SIZE;
    if (end == SIZE) return;
    rea__segment rest = *code;
    code->is_stubs = true;
    code->size = end;
    code->end = rest.start += end;
    rest.bytes += end;
    rest.size -= end;
    pe->thunks.start = code->start;
    pe->thunks.end = code->end;
    REA__PUSH(pe->loader->keep, image->segments, rest);
}

/* The function that `address` stands for, if that is a thunk of an incremental link. */
static uint64_t rea__pe_skip_thunk(const rea__pe *pe, uint64_t address) {
    if (address < pe->thunks.start || address >= pe->thunks.end ||
        rea__peek(pe->loader, address, 1) != 0xe9)
        return address;
    return address + 5 + rea__peek(pe->loader, address + 1, 4);
}

/* Returns false, with the cause set, when the file's real code is not x86 code that rea can see. */
static bool rea__pe_lay_out(rea__pe *pe) {
    enum { CLR_FLAGS = 16, ONLY_IL = 1, HYBRID_METADATA = 200 };
    rea__loader *loader = pe->loader;
    rea__image *image = loader->image;
    for (size_t i = 0; i < pe->coff.section_count; i++) {
        rea__coff_section *section = &pe->coff.sections[i];
        section->address += image->base;
        if (!strcmp(section->name, "UPX0")) image->not_x86 = REA__PACKED_WITH_UPX;
        if (rea__has_prefix(section->name, ".debug") || rea__has_prefix(section->name, ".zdebug"))
            continue;
        rea__coff_add_section(&pe->coff, section);
        if (!pe->thunks.end) rea__pe_split_off_thunks(pe);
    }
    rea__seal_segments(loader);
    rea__reader runtime = rea__pe_directory(pe, REA__PE_CLR);
    rea__reader configuration = rea__pe_configuration(pe);
    if (image->bits == 64 && rea__field(&configuration, HYBRID_METADATA, 8)) {
        /* Its header says x86-64, but its code is ARM's. */
        image->not_x86 = "a Windows file for ARM64EC, not for x86-64 or i386";
    } else if (rea__field(&runtime, CLR_FLAGS, 4) & ONLY_IL) {
        image->not_x86 = "a .NET assembly, which holds bytecode and no x86 code";
    } else if (runtime.size) {
        image->is_incomplete = true;
        rea__warn(loader->job, image, "a part of it is .NET bytecode, which rea does not analyse");
    }
    if (image->not_x86) image->bits = 0;
    return !image->not_x86;
}

/* ---- imports and exports ---- */

static void rea__pe_need(rea__pe *pe, const char *library) {
    rea__loader *loader = pe->loader;
    if (rea__names_add(loader->scratch, &pe->libraries, library, strlen(library)) ==
        loader->image->linkage.needed.count)
        REA__PUSH(loader->keep, loader->image->linkage.needed, library);
}

static rea__import rea__pe_import_by_ordinal(rea__pe *pe, const char *library, uint32_t ordinal) {
    rea__spend(pe->loader, strlen(library));
    rea__import import =
        rea__import_named(rea__format(pe->loader->keep, "%s#%u", library, (unsigned)ordinal));
    import.ordinal = ordinal;
    return import;
}

/* Old delay imports hold whole addresses; `bias` makes them relative. */
static void rea__pe_bind_slots(rea__pe *pe, uint64_t name, uint64_t names, uint64_t slots,
                               uint64_t bias, bool is_delayed) {
    rea__loader *loader = pe->loader;
    size_t word = loader->image->pointer_size;
    const char *library = rea__pe_text(pe, name - bias);
    if (!*library) rea__malformed(loader, "an import has no library");
    rea__pe_need(pe, library);
    rea__reader in = rea__pe_at(pe, names - bias);
    uint64_t slot = loader->image->base + slots - bias;
    for (uint64_t entry; (entry = rea__read(&in, word)); slot += word) {
        rea__spend(loader, 64);
        rea__import import =
            entry >> (8 * word - 1)
                ? rea__pe_import_by_ordinal(pe, library, (uint16_t)entry)
                : rea__undecorate_export(loader, rea__pe_text(pe, entry - bias + 2));
        if (!*import.name) rea__malformed(loader, "an import has no name");
        import.library = library;
        if (is_delayed) {
            import.delay_thunk = rea__pe_skip_thunk(pe, rea__peek(loader, slot, word));
            rea__add_start(loader, import.delay_thunk);
        }
        rea__poke(loader, slot, word, rea__add_import(loader, &import));
        rea__add_constant(loader, slot, word);
    }
}

void rea__pe_bind_delay_imports(rea__pe *pe, rea__reader descriptor) {
    bool is_relative = rea__field(&descriptor, 0, 4) & 1;
    rea__pe_bind_slots(pe, rea__field(&descriptor, 4, 4), rea__field(&descriptor, 16, 4),
                       rea__field(&descriptor, 12, 4), is_relative ? 0 : pe->loader->image->base,
                       true);
}

static void rea__pe_read_imports(rea__pe *pe) {
    for (rea__reader in = rea__pe_directory(pe, REA__PE_IMPORTS); rea__field(&in, 12, 4);
         in = rea__rest(&in, 20)) {
        uint64_t names = rea__field(&in, 0, 4), slots = rea__field(&in, 16, 4);
        rea__pe_bind_slots(pe, rea__field(&in, 12, 4), names ? names : slots, slots, 0, false);
    }
    for (rea__reader in = rea__pe_directory(pe, REA__PE_DELAY_IMPORTS); rea__field(&in, 4, 4);
         in = rea__rest(&in, 32))
        rea__pe_bind_delay_imports(pe, in);
}

/* A forwarder is "DLL.name" or "DLL.#ordinal". */
static void rea__pe_add_forwarder(rea__pe *pe, const char *name, uint32_t ordinal,
                                  const char *text) {
    rea__loader *loader = pe->loader;
    const char *dot = strrchr(text, '.');
    if (!dot) return;
    size_t length = (size_t)(dot - text);
    const char *library = rea__format(loader->keep, "%.*s%s", (int)length, text,
                                      memchr(text, '.', length) ? "" : ".dll");
    rea__forward forward = {
        name, ordinal,
        dot[1] == '#' ? rea__pe_import_by_ordinal(pe, library, (uint32_t)strtoul(dot + 2, NULL, 10))
                      : rea__undecorate_export(loader, dot + 1)};
    forward.target.library = library;
    rea__pe_need(pe, library);
    REA__PUSH(loader->keep, loader->image->linkage.forwards, forward);
}

static void rea__pe_add_export(rea__pe *pe, const char *name, uint32_t ordinal, uint64_t relative) {
    rea__loader *loader = pe->loader;
    const rea__range *directory = &pe->directories[REA__PE_EXPORTS];
    uint64_t address = rea__pe_skip_thunk(pe, loader->image->base + relative);
    rea__spend(loader, 32);
    if (relative >= directory->start && relative < directory->end) {
        rea__pe_add_forwarder(pe, name, ordinal, rea__pe_text(pe, relative));
    } else if (*name && rea__segment_at(loader->image, address)) {
        rea__add_symbol(loader, name, address,
                        rea__is_code(loader, address) ? REA__SYMBOL_FUNCTION : REA__SYMBOL_DATA,
                        REA__GLOBAL)
            ->is_exported = true;
    } else if (relative && !*name) {
        rea__ordinal numbered = {ordinal, address};
        REA__PUSH(loader->keep, loader->image->linkage.ordinals, numbered);
        rea__add_start(loader, address);
    }
}

static void rea__pe_read_exports(rea__pe *pe) {
    rea__reader header = rea__pe_directory(pe, REA__PE_EXPORTS);
    if (!header.size) return;
    const char *own_name = rea__pe_text(pe, rea__field(&header, 12, 4));
    if (*own_name && !pe->loader->is_on_disk) pe->loader->image->soname = own_name;
    uint32_t first = (uint32_t)rea__field(&header, 16, 4);
    uint64_t count = rea__field(&header, 20, 4), name_count = rea__field(&header, 24, 4);
    rea__reader addresses = rea__pe_at(pe, rea__field(&header, 28, 4));
    rea__reader names = rea__pe_at(pe, rea__field(&header, 32, 4));
    rea__reader indices = rea__pe_at(pe, rea__field(&header, 36, 4));
    if (count > addresses.size / 4 || name_count > names.size / 4)
        rea__malformed(pe->loader, "its export table lies outside its section");
    for (uint32_t i = 0; i < count; i++)
        rea__pe_add_export(pe, "", first + i, rea__field(&addresses, (uint64_t)i * 4, 4));
    while (name_count--) {
        const char *name = rea__pe_text(pe, rea__u32(&names));
        uint64_t index = rea__u16(&indices);
        if (index < count && *name)
            rea__pe_add_export(pe, rea__undecorate_export(pe->loader, name).name, REA_NONE,
                               rea__field(&addresses, index * 4, 4));
    }
}

/* ---- pointers and starts ---- */

static void rea__pe_list_pointers(rea__pe *pe) {
    enum { HIGHLOW = 3, DIR64 = 10 };
    rea__loader *loader = pe->loader;
    size_t word = loader->image->pointer_size;
    rea__reader in = rea__pe_sized_directory(pe, REA__PE_RELOCATIONS);
    loader->scans_for_pointers = !in.size;
    for (uint64_t size; (size = rea__field(&in, 4, 4)) >= 8; in = rea__rest(&in, size)) {
        uint64_t page = loader->image->base + rea__field(&in, 0, 4);
        for (uint64_t at = 8; at < REA__MIN(size, in.size); at += 2) {
            uint64_t entry = rea__field(&in, at, 2), place = page + (entry & 0xfff);
            if (entry >> 12 != (word == 8 ? DIR64 : HIGHLOW)) {
                if (entry >> 12 && entry >> 12 != HIGHLOW && loader->image->bits)
                    rea__doubt_image(loader->job, loader->image,
                                     "it has base relocations of a type that rea does not know");
                continue;
            }
            uint64_t value = rea__pe_skip_thunk(pe, rea__peek(loader, place, word));
            if (rea__is_code(loader, value)) rea__poke_pointer(loader, place, value);
        }
    }
}

static void rea__pe_add_listed_starts(rea__pe *pe, rea__reader configuration, size_t field,
                                      size_t stride) {
    rea__image *image = pe->loader->image;
    size_t word = image->pointer_size;
    rea__reader table = rea__reader_at(image, rea__field(&configuration, field, word));
    uint64_t count = rea__field(&configuration, field + word, word);
    for (uint64_t i = 0; i < count && i < table.size / stride; i++)
        rea__add_start(pe->loader,
                       rea__pe_skip_thunk(pe, image->base + rea__field(&table, i * stride, 4)));
}

/* TLS callbacks, i386's exception handlers, and the targets that Control Flow Guard allows. */
static void rea__pe_add_starts(rea__pe *pe) {
    rea__image *image = pe->loader->image;
    size_t word = image->pointer_size;
    rea__reader tls = rea__pe_directory(pe, REA__PE_TLS);
    rea__reader callbacks = rea__reader_at(image, rea__field(&tls, 3 * word, word));
    for (uint64_t callback; (callback = rea__read(&callbacks, word));)
        rea__add_start(pe->loader, rea__pe_skip_thunk(pe, callback));

    rea__reader configuration = rea__pe_configuration(pe);
    size_t guard_table = word == 8 ? 128 : 80;
    uint64_t guard_flags = rea__field(&configuration, guard_table + 2 * word, 4);
    if (word == 4) rea__pe_add_listed_starts(pe, configuration, 64, 4);
    rea__pe_add_listed_starts(pe, configuration, guard_table, 4 + (size_t)(guard_flags >> 28));
}

/* ---- names ---- */

static void rea__pe_add_symbol_table(rea__loader *loader, const rea__coff *from) {
    for (size_t i = 0; i < from->symbol_count; i++) {
        rea__coff_symbol symbol = rea__coff_symbol_at(from, i);
        i += symbol.extra_count;
        bool is_external = symbol.storage_class == REA__CLASS_EXTERNAL;
        if (symbol.section && (is_external || symbol.storage_class == REA__CLASS_STATIC))
            rea__add_linked_name(loader, symbol.name, symbol.section->address + symbol.value,
                                 symbol.is_function, is_external ? REA__GLOBAL : REA__LOCAL);
    }
}

static void rea__pe_read_pdb(rea__loader *loader, void *context) {
    const rea__pe *pe = (const rea__pe *)context;
    if (!pe->pdb_identity) rea__other_build(loader);
    rea__read_pdb(loader, &pe->coff, pe->pdb_identity);
}

/* The path that the linker recorded is only trusted for its last part. */
static bool rea__pe_find_pdb(rea__pe *pe) {
    enum { ENTRY = 28, CODEVIEW = 2, IDENTITY = 20 };
    rea__loader *loader = pe->loader;
    for (rea__reader in = rea__pe_sized_directory(pe, REA__PE_DEBUG); in.size >= ENTRY;
         in = rea__rest(&in, ENTRY)) {
        rea__reader record =
            rea__slice(&loader->file, rea__field(&in, 24, 4), rea__field(&in, 16, 4));
        if (rea__field(&in, 12, 4) != CODEVIEW || !REA__HAS_MAGIC(record, "RSDS")) continue;
        rea__take(&record, 4);
        pe->pdb_identity = rea__take(&record, IDENTITY);
        if (!pe->pdb_identity) return false;
        loader->image->build_id = rea__hex_text(loader->keep, pe->pdb_identity, IDENTITY);
        const char *path = loader->image->path;
        const char *recorded =
            rea__path_beside(loader->scratch, path, rea__file_name(rea__read_text(&record)));
        const char *renamed = rea__with_extension(loader->scratch, path, ".pdb");
        return rea__read_side_file(loader, recorded, rea__pe_read_pdb, pe) ||
               (strcmp(recorded, renamed) != 0 &&
                rea__read_side_file(loader, renamed, rea__pe_read_pdb, pe));
    }
    return false;
}

static void rea__pe_read_debug_file(rea__loader *loader, void *context) {
    rea__check_debug_link(loader, *(const rea__reader *)context);
    rea__coff debug;
    rea__coff_open(&debug, loader, rea__field(&loader->file, 0x3c, 4) + 4);
    for (size_t i = 0; i < debug.section_count; i++)
        debug.sections[i].address += loader->image->base;
    rea__pe_add_symbol_table(loader, &debug);
    if (rea__coff_has_dwarf(&debug)) rea__note_dwarf(loader, true);
}

static void rea__pe_add_names(rea__pe *pe) {
    rea__loader *loader = pe->loader;
    rea__pe_add_symbol_table(loader, &pe->coff);
    bool has_names = rea__pe_find_pdb(pe) || pe->coff.symbol_count;
    const rea__segment *section = rea__segment_named(loader->image, ".gnu_debuglink");
    if (rea__coff_has_dwarf(&pe->coff)) rea__note_dwarf(loader, false);
    if (section && (!has_names || !loader->image->debug)) {
        rea__reader link = rea__reader_at(loader->image, section->start);
        has_names |= rea__follow_debug_link(loader, link, rea__pe_read_debug_file, &link);
    }
    rea__read_go_table(loader, !has_names);
    rea__name_sources sources = {has_names, pe->coff.timestamp, rea__pe_read_pdb, pe};
    rea__find_linker_map(loader, sources);
}

void rea__load_pe(rea__loader *loader) {
    rea__image *image = loader->image;
    uint64_t offset = rea__field(&loader->file, 0x3c, 4);
    rea__part(loader, 0, 0x40, "its DOS header");
    rea__reader signature = rea__rest(&loader->file, offset);
    if (!REA__HAS_MAGIC(signature, "PE\0\0")) {
        if (offset % 8 == 0 && offset < 0x1000) rea__part(loader, offset, 4, "its PE header");
        image->not_x86 = "a DOS or 16-bit Windows program, not a PE file";
        return;
    }
    rea__pe pe;
    REA__ZERO(pe);
    pe.loader = loader;
    image->format = "pe";
    rea__coff_open(&pe.coff, loader, offset + 4);
    rea__coff_set_machine(loader, pe.coff.machine);
    rea__pe_read_header(&pe);
    if (!rea__pe_lay_out(&pe)) return;
    /* The loader knows a DLL by its file's name, whatever its export table says. */
    image->soname = rea__file_name(image->path);
    rea__pe_read_imports(&pe);
    /* Only Microsoft's linker signs the DOS stub so. */
    if (image->bits && !rea__holds_bytes(rea__slice(&loader->file, 0, offset), "Rich", 4))
        rea__pe_read_mingw_tables(&pe);
    image->entry = rea__pe_skip_thunk(&pe, image->entry);
    rea__pe_read_exports(&pe);
    rea__pe_list_pointers(&pe);
    rea__pe_add_starts(&pe);
    rea__pe_add_names(&pe);

    if (loader->job->options.no_unwind) return;
    const rea__range *table = &pe.directories[REA__PE_EXCEPTIONS];
    if (image->bits == 64 && table->start)
        rea__read_pdata(loader, image->base + table->start, table->end - table->start);
    const rea__segment *dwarf = rea__segment_named(image, ".eh_frame");
    if (!dwarf) dwarf = rea__segment_named(image, ".eh_fram");
    if (dwarf) rea__read_eh_frame(loader, dwarf->start);
}
