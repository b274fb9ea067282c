/* COFF: the headers, sections and symbols that objects and PE images share, and their names. */
#include "image/pe/coff.h"

#include <stdlib.h>

static const char *rea__coff_machine_name(unsigned machine) {
    switch (machine) {
    case REA__MACHINE_I386:
    case REA__MACHINE_AMD64: return "x86";
    case 0x1c0:
    case 0x1c2:
    case 0x1c4: return "ARM";
    case 0xa641: return "ARM64EC";
    case 0xa64e: return "ARM64X";
    case 0xaa64: return "ARM (AArch64)";
    case 0x200: return "Itanium";
    case 0x5064: return "RISC-V";
    default: return NULL;
    }
}

bool rea__is_coff_object(rea__reader file) {
    if (REA__HAS_MAGIC(file, "\0\0\xff\xff"))
        file = rea__rest(&file, 6);
    else if (file.size < 20 || rea__field(&file, 16, 2))
        return false;
    return rea__coff_machine_name((unsigned)rea__field(&file, 0, 2)) != NULL;
}

bool rea__coff_set_machine(rea__loader *loader, unsigned machine) {
    rea__image *image = loader->image;
    image->is_windows = true;
    if (machine == REA__MACHINE_I386 || machine == REA__MACHINE_AMD64) {
        image->bits = machine == REA__MACHINE_I386 ? 32 : 64;
        image->pointer_size = image->bits / 8;
        return true;
    }
    const char *name = rea__coff_machine_name(machine);
    image->not_x86 = rea__format(loader->keep, "a Windows file for %s, not for x86-64 or i386",
                                 name ? name : "another processor");
    return false;
}

/* Eight bytes, which end in a NUL only if the name is shorter. */
static const char *rea__coff_short_name(const rea__coff *coff, const uint8_t *bytes) {
    const char *name = (const char *)bytes;
    return memchr(bytes, 0, 8) ? name : rea__copy_text(coff->loader->keep, name, 8);
}

static const char *rea__coff_section_name(const rea__coff *coff, const uint8_t *bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *name = rea__coff_short_name(coff, bytes);
    if (name[0] != '/') return name;
    uint64_t offset = strtoul(name + 1, NULL, 10);
    for (size_t i = 2; name[1] == '/' && name[i] && strchr(digits, name[i]); i++)
        offset = offset * 64 + (uint64_t)(strchr(digits, name[i]) - digits);
    return offset < coff->names.size ? rea__text_at(&coff->names, offset) : name;
}

void rea__coff_open(rea__coff *coff, rea__loader *loader, uint64_t offset) {
    REA__ZERO(*coff);
    coff->loader = loader;
    bool is_big = REA__HAS_MAGIC(loader->file, "\0\0\xff\xff");
    rea__reader header = rea__part(loader, offset, is_big ? 56 : 20, "its COFF header");
    coff->machine = (unsigned)rea__field(&header, is_big ? 6 : 0, 2);
    coff->timestamp = (uint32_t)rea__field(&header, 4, 4);
    coff->flags = (unsigned)rea__field(&header, 18, 2);
    coff->section_count = (size_t)(is_big ? rea__field(&header, 44, 4) : rea__field(&header, 2, 2));
    coff->optional_header = rea__part(loader, offset + header.size,
                                      is_big ? 0 : rea__field(&header, 16, 2), "its PE header");
    rea__reader table = rea__part(loader, offset + header.size + coff->optional_header.size,
                                  (uint64_t)coff->section_count * 40, "its section headers");

    uint64_t symbols = rea__field(&header, is_big ? 48 : 8, 4);
    coff->symbol_size = is_big ? 20 : 18;
    if (symbols) {
        coff->symbol_count = (size_t)rea__field(&header, is_big ? 52 : 12, 4);
        coff->symbols = rea__part(loader, symbols, (uint64_t)coff->symbol_count * coff->symbol_size,
                                  "its symbols");
        uint64_t names = symbols + coff->symbols.size;
        coff->names = rea__part(loader, names, rea__field(&loader->file, names, 4), "its names");
        coff->names = rea__string_table(coff->names);
    }

    coff->sections = REA__NEW(loader->scratch, rea__coff_section, coff->section_count);
    for (size_t i = 0; i < coff->section_count; i++) {
        rea__coff_section *section = &coff->sections[i];
        section->name = rea__coff_section_name(coff, rea__take(&table, 8));
        section->size = rea__u32(&table);
        section->address = rea__u32(&table);
        section->file_size = rea__u32(&table);
        section->offset = rea__u32(&table);
        section->relocations = rea__u32(&table);
        rea__take(&table, 4);
        section->relocation_count = rea__u32(&table) & 0xffff;
        section->flags = rea__u32(&table);
        if (!section->size || !coff->optional_header.size) section->size = section->file_size;
    }
}

rea__coff_symbol rea__coff_symbol_at(const rea__coff *coff, size_t index) {
    size_t size = coff->symbol_size;
    const uint8_t *record = coff->symbols.bytes + index * size;
    uint64_t section = rea__load(record + 12, size - 16);
    rea__coff_symbol symbol;
    symbol.name = rea__load(record, 4) ? rea__coff_short_name(coff, record)
                                       : rea__text_at(&coff->names, rea__load(record + 4, 4));
    symbol.value = (uint32_t)rea__load(record + 8, 4);
    symbol.section = section - 1 < coff->section_count ? &coff->sections[section - 1] : NULL;
    symbol.is_undefined = !section;
    symbol.is_function = (record[size - 4] & 0x30) == 0x20;
    symbol.storage_class = record[size - 2];
    symbol.extra_count = record[size - 1];
    symbol.extra = rea__slice(&coff->symbols, (index + 1) * size, symbol.extra_count * size);
    return symbol;
}

rea__reader rea__coff_contents(const rea__coff *coff, const rea__coff_section *section) {
    uint32_t size = section->offset ? REA__MIN(section->size, section->file_size) : 0;
    return rea__part(coff->loader, section->offset, size, "a section");
}

void rea__coff_add_section(const rea__coff *coff, const rea__coff_section *section) {
    static const char *const tables[] = {".pdata", ".xdata",  ".eh_fram", ".gcc_exc",
                                         ".reloc", ".rsrc",   ".edata",   ".idata",
                                         ".gfids", ".sxdata", ".symtab"};
    rea__segment *segment = rea__add_segment(coff->loader, section->name, section->address,
                                             section->size, rea__coff_contents(coff, section));
    segment->is_code = (section->flags & (REA__SCN_CODE | REA__SCN_EXECUTE)) != 0;
    segment->is_writable = (section->flags & REA__SCN_WRITE) != 0;
    for (size_t i = 0; i < REA__COUNT(tables) && !segment->is_code; i++)
        segment->is_metadata |= rea__has_prefix(section->name, tables[i]);
}

/* ---- names ---- */

bool rea__is_coff_label(const char *name) {
    return !*name || *name == '.' || *name == '$' || rea__has_prefix(name, "??_C@");
}

/* The "@12" that ends the name of a stdcall, fastcall or vectorcall function, or NULL. */
static const char *rea__size_suffix(rea__loader *loader, const char *name) {
    size_t length = strlen(name), digits = 0;
    rea__spend(loader, length);
    while (digits < length && name[length - 1 - digits] >= '0' && name[length - 1 - digits] <= '9')
        digits++;
    bool has_suffix = digits && digits <= 5 && length > digits + 1 && *name != '?' &&
                      name[length - 1 - digits] == '@';
    return has_suffix ? name + length - 1 - digits : NULL;
}

rea__import rea__undecorate(rea__loader *loader, const char *symbol) {
    rea__import import = rea__import_named(symbol);
    const char *suffix = rea__size_suffix(loader, symbol);
    /* On x86-64 only vectorcall leaves a mark. */
    if (loader->image->bits != 32 && !(suffix && suffix[-1] == '@')) return import;
    /* Fastcall and vectorcall count the bytes in registers too. */
    bool uses_registers = suffix && (*symbol == '@' || suffix[-1] == '@');
    if (suffix && suffix[-1] == '@')
        suffix--;
    else if ((*symbol == '_' || (suffix && *symbol == '@')) && symbol[1])
        import.name++;
    if (suffix && suffix > import.name) {
        import.name = rea__copy_text(loader->keep, import.name, (size_t)(suffix - import.name));
        if (!uses_registers) import.pops = (int32_t)strtoul(suffix + 1, NULL, 10);
    } else if (*symbol == '_' && symbol[1] != '_') {
        /* Cdecl. Reserved names are left out: they hold C++ and the compiler's own routines. */
        import.pops = 0;
    }
    return import;
}

rea__import rea__undecorate_export(rea__loader *loader, const char *name) {
    return rea__size_suffix(loader, name) ? rea__undecorate(loader, name) : rea__import_named(name);
}

void rea__add_linked_name(rea__loader *loader, const char *symbol, uint64_t address,
                          bool is_function, rea__binding binding) {
    rea__image *image = loader->image;
    if (rea__is_coff_label(symbol) || !rea__segment_at(image, address)) return;
    if (rea__has_prefix(symbol, "__imp_")) {
        /* The slot's symbol tells what the import table does not. */
        rea_id index = rea__import_at(image, rea__peek(loader, address, image->pointer_size));
        if (index != REA_NONE) {
            rea__import *import = &image->imports.items[index];
            rea__import named = rea__undecorate(loader, symbol + 6);
            import->pops = REA__MAX(import->pops, named.pops);
            if (import->ordinal != REA_NONE && *named.name)
                import->name = rea__copy_text(loader->keep, named.name, strlen(named.name));
        }
    }
    rea__symbol_kind kind = is_function ? REA__SYMBOL_FUNCTION : REA__SYMBOL_LABEL;
    rea__add_symbol(loader, rea__undecorate(loader, symbol).name, address,
                    rea__is_code(loader, address) ? kind : REA__SYMBOL_DATA, binding);
}

bool rea__coff_has_dwarf(const rea__coff *coff) {
    for (size_t i = 0; i < coff->section_count; i++)
        if (rea__names_dwarf(coff->sections[i].name)) return true;
    return false;
}
