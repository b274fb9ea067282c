/* Debug sections that libdw cannot take as they are: an object's, which are not relocated yet, and
 * those that MinGW puts in a PE or COFF file. */
#include "debug/dwarf.h"
#include "image/elf/elf.h"
#include "image/pe/coff.h"

#ifdef REA_WITH_LIBDW
#include <gelf.h>

/* Where rea has put a section of an object, or 0. */
static uint64_t rea__section_address(const rea__image *image, uint64_t index) {
    const rea__addresses *addresses = &image->debug->section_addresses;
    return index < addresses->count ? addresses->items[index] : 0;
}

/* The unpacked bytes of a debug section, which may be changed; or NULL for any other section. */
static Elf_Data *rea__debug_section_data(Elf *elf, const rea__elf *own, size_t index) {
    Elf_Scn *section = index < own->section_count ? elf_getscn(elf, index) : NULL;
    const rea__elf_section *header = section ? &own->sections[index] : NULL;
    if (!header || header->type != REA__SHT_PROGBITS) return NULL;
    if (rea__has_prefix(header->name, ".zdebug_"))
        elf_compress_gnu(section, 0, 0);
    else if (!rea__has_prefix(header->name, ".debug_") ||
             ((header->flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

void rea__relocate_dwarf(rea__dwarf *dwarf, Elf *elf) {
    enum { X86_64_32 = 10, X86_64_32S };
    const rea__image *image = dwarf->image;
    rea__loader loader;
    rea__elf own;
    rea__start_image(&loader, dwarf->job, rea__reader_of(image->file, image->file_size),
                     image->name);
    rea__elf_open(&own, &loader);
    rea__elf_symbols symbols =
        rea__elf_symbols_of(&own, rea__elf_section_of_type(&own, REA__SHT_SYMTAB));
    for (size_t i = 0; i < own.section_count; i++) {
        const rea__elf_section *table = &own.sections[i];
        rea__relocation_format format = rea__elf_relocation_format(table);
        Elf_Data *data =
            format == REA__NOT_RELOCATIONS ? NULL : rea__debug_section_data(elf, &own, table->info);
        if (!data) continue;
        rea__elf_relocations all =
            rea__elf_relocations_in(&own, rea__elf_contents(&own, table), format);
        while (rea__elf_next_relocation(&own, &all)) {
            uint32_t type = all.current.type;
            uint64_t at = all.current.offset;
            /* The other types locate thread-local variables. */
            if (type != REA__R_WORD && (own.word == 4 || (type != X86_64_32 && type != X86_64_32S)))
                continue;
            size_t width = type == REA__R_WORD ? own.word : 4;
            if (all.current.symbol >= symbols.count || at > data->d_size ||
                width > data->d_size - at)
                rea__malformed(&loader, "a relocation of its debug information is out of range");
            uint8_t *place = (uint8_t *)data->d_buf + at;
            uint64_t value = rea__elf_symbol_at(&own, &symbols, all.current.symbol).value;
            value += rea__section_address(
                image, rea__elf_section_of_symbol(&own, &symbols, all.current.symbol));
            rea__store_number(place, width,
                              value +
                                  (all.has_addend ? all.current.addend : rea__load(place, width)));
        }
    }
}

/* Relocates the copy of one debug section of a COFF object. */
static void rea__relocate_coff_dwarf(const rea__image *image, const rea__coff *coff,
                                     const rea__coff_section *section, uint8_t *bytes,
                                     size_t size) {
    enum { ADDR64 = 1, ADDR32, DIR32 = 6, SECREL = 11 };
    for (rea__reader table = rea__coff_relocations(coff, section); rea__remaining(&table);) {
        uint64_t at = rea__u32(&table), index = rea__u32(&table), type = rea__u16(&table);
        bool is_address = image->bits == 64 ? type == ADDR64 || type == ADDR32 : type == DIR32;
        if (!is_address && type != SECREL) continue;
        size_t width = type == ADDR64 ? 8 : 4;
        if (index >= coff->symbol_count || at + width > size)
            rea__malformed(coff->loader, "a relocation of its debug information is out of range");
        rea__coff_symbol symbol = rea__coff_symbol_at(coff, (size_t)index);
        uint64_t value = rea__load(bytes + at, width) + symbol.value;
        if (is_address && symbol.section)
            value += rea__section_address(image, (uint64_t)(symbol.section - coff->sections));
        rea__store_number(bytes + at, width, value);
    }
}

/* libelf lets the data of a section be replaced, so the file itself is only headers. */
Elf *rea__elf_of_sections(rea__made_elf *made, const rea__dwarf_section *sections, size_t count) {
    REA__ZERO(*made);
    made->sections[1].sh_type = SHT_STRTAB;
    made->sections[1].sh_offset = offsetof(rea__made_elf, names);
    made->sections[1].sh_size = sizeof made->names;
    for (size_t i = 2; i < count + 2; i++) {
        memcpy(made->names[i], sections[i - 2].name, strlen(sections[i - 2].name));
        made->sections[i].sh_name = (Elf64_Word)(i * sizeof *made->names);
        made->sections[i].sh_type = SHT_PROGBITS;
        made->sections[i].sh_size = 1;
    }
    memcpy(made->header.e_ident, "\177ELF\2\1\1", 7);
    made->header.e_version = EV_CURRENT;
    made->header.e_shoff = offsetof(rea__made_elf, sections);
    made->header.e_shentsize = sizeof *made->sections;
    made->header.e_shnum = (Elf64_Half)(count + 2);
    made->header.e_shstrndx = 1;
    Elf *elf = elf_memory((char *)made, sizeof *made);
    for (size_t i = 0; elf && i < count; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(elf, i + 2), NULL);
        if (!data) {
            elf_end(elf);
            return NULL;
        }
        data->d_buf = (void *)sections[i].contents.bytes;
        data->d_size = sections[i].contents.size;
    }
    return elf;
}

Elf *rea__dwarf_as_elf(rea__dwarf *dwarf, rea__reader pe) {
    rea__loader loader;
    rea__coff coff;
    rea__dwarf_section sections[REA__MOST_MADE_SECTIONS];
    rea__made_elf *made = REA__NEW_RAW(&dwarf->job->keep, rea__made_elf, 1);
    rea__start_image(&loader, dwarf->job, pe, dwarf->image->name);
    bool is_object = dwarf->image->is_object;
    rea__coff_open(&coff, &loader, is_object ? 0 : rea__field(&pe, 0x3c, 4) + 4);
    size_t count = 0;
    for (size_t i = 0; i < coff.section_count && count < REA__COUNT(sections); i++) {
        const rea__coff_section *from = &coff.sections[i];
        if (!strstr(from->name, "debug_") || strlen(from->name) >= sizeof *made->names) continue;
        rea__reader contents = rea__coff_contents(&coff, from);
        if (is_object && contents.size) {
            uint8_t *copy = REA__COPY(&dwarf->job->keep, uint8_t, contents.bytes, contents.size);
            rea__relocate_coff_dwarf(dwarf->image, &coff, from, copy, contents.size);
            contents.bytes = copy;
        }
        sections[count].name = from->name;
        sections[count++].contents = contents;
    }
    return rea__elf_of_sections(made, sections, count);
}

#endif
