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

/* The file is copied whole, after a new header, and each debug section gets a section header. */
rea__reader rea__dwarf_as_elf(rea__dwarf *dwarf, rea__reader pe) {
    enum { MOST_SECTIONS = 32, LONGEST_NAME = 32 };
    struct head {
        Elf64_Ehdr header;
        Elf64_Shdr sections[MOST_SECTIONS];
        char names[MOST_SECTIONS][LONGEST_NAME];
    };
    rea__loader loader;
    rea__coff coff;
    rea__start_image(&loader, dwarf->job, pe, dwarf->image->name);
    bool is_object = dwarf->image->is_object;
    rea__coff_open(&coff, &loader, is_object ? 0 : rea__field(&pe, 0x3c, 4) + 4);
    uint8_t *bytes = REA__NEW(&dwarf->job->keep, uint8_t, sizeof(struct head) + pe.size);
    memcpy(bytes + sizeof(struct head), pe.bytes, pe.size);
    struct head *head = (struct head *)(void *)bytes;
    Elf64_Half count = 2;
    head->sections[1].sh_type = SHT_STRTAB;
    head->sections[1].sh_offset = offsetof(struct head, names);
    head->sections[1].sh_size = sizeof head->names;
    for (size_t i = 0; i < coff.section_count && count < MOST_SECTIONS; i++) {
        const rea__coff_section *from = &coff.sections[i];
        if (!strstr(from->name, "debug_") || strlen(from->name) >= LONGEST_NAME) continue;
        memcpy(head->names[count], from->name, strlen(from->name));
        Elf64_Shdr *section = &head->sections[count];
        section->sh_name = (Elf64_Word)count++ * LONGEST_NAME;
        section->sh_type = SHT_PROGBITS;
        section->sh_offset = sizeof(struct head) + from->offset;
        section->sh_size = rea__coff_contents(&coff, from).size;
        if (is_object && section->sh_size)
            rea__relocate_coff_dwarf(dwarf->image, &coff, from, bytes + section->sh_offset,
                                     (size_t)section->sh_size);
    }
    memcpy(head->header.e_ident, "\177ELF\2\1\1", 7);
    head->header.e_version = EV_CURRENT;
    head->header.e_shoff = offsetof(struct head, sections);
    head->header.e_shentsize = sizeof *head->sections;
    head->header.e_shnum = count;
    head->header.e_shstrndx = 1;
    return rea__reader_of(bytes, sizeof(struct head) + pe.size);
}

#endif
