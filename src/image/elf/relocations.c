/* Decodes the packed formats of relocation tables: RELR's bitmaps, LLVM's delta-coded CREL, and
 * Android's run-length groups (APS2). Plain REL and RELA records are read inline, in elf.h. */
#include "image/elf/elf.h"

rea__relocation_format rea__elf_relocation_format(const rea__elf_section *section) {
    switch (section->type) {
    case REA__SHT_REL: return REA__FORMAT_REL;
    case REA__SHT_RELA: return REA__FORMAT_RELA;
    case REA__SHT_RELR:
    case REA__SHT_ANDROID_RELR: return REA__FORMAT_RELR;
    case REA__SHT_CREL: return REA__FORMAT_CREL;
    case REA__SHT_ANDROID_REL: return REA__FORMAT_ANDROID_REL;
    case REA__SHT_ANDROID_RELA: return REA__FORMAT_ANDROID_RELA;
    default: return REA__NOT_RELOCATIONS;
    }
}

rea__elf_relocations rea__elf_relocations_in(const rea__elf *elf, rea__reader table,
                                             rea__relocation_format format) {
    rea__elf_relocations all;
    REA__ZERO(all);
    rea__spend(elf->loader, table.size);
    all.format = table.size ? format : REA__FORMAT_REL;
    all.has_addend = format == REA__FORMAT_RELA || format == REA__FORMAT_ANDROID_RELA;
    if (all.format == REA__FORMAT_CREL) {
        uint64_t header = rea__leb128(&table, false);
        all.left = header >> 3;
        all.has_addend = (header & 4) != 0;
        all.shift = header & 3;
    } else if (all.format >= REA__FORMAT_ANDROID_REL) {
        if (!REA__HAS_MAGIC(table, "APS2")) {
            rea__doubt_image(elf->loader->job, elf->loader->image,
                             "its relocations are packed in a format that rea does not know");
            return all;
        }
        rea__take(&table, 4);
        all.left = rea__leb128(&table, true);
        all.current.offset = rea__leb128(&table, true);
    }
    all.in = table;
    return all;
}

/* An even word is a place; an odd one is a bitmap of the places that follow. */
static bool rea__next_relr(rea__elf_relocations *table, size_t word) {
    while (!table->bitmap) {
        if (rea__remaining(&table->in) < word) return false;
        uint64_t entry = rea__read(&table->in, word);
        table->bitmap = entry & 1 ? entry >> 1 : 1;
        table->bitmap_start = entry & 1 ? table->bitmap_end : entry;
        table->bitmap_end = table->bitmap_start + (entry & 1 ? 8 * word - 1 : 1) * word;
    }
    table->current.type = REA__R_RELATIVE;
    table->current.offset = table->bitmap_start + rea__lowest_bit(table->bitmap) * word;
    table->bitmap &= table->bitmap - 1;
    return true;
}

/* The first byte says which fields change, and holds the low bits of the step to the place. */
static void rea__next_crel(rea__elf_relocations *table) {
    enum { NEW_SYMBOL = 1, NEW_TYPE = 2, NEW_ADDEND = 4 };
    rea__elf_relocation *current = &table->current;
    unsigned first = rea__u8(&table->in), flag_bits = table->has_addend ? 3 : 2;
    uint64_t step = (first & 0x7f) >> flag_bits;
    if (first & 0x80) step |= rea__leb128(&table->in, false) << (7 - flag_bits);
    current->offset += step << table->shift;
    if (first & NEW_SYMBOL) current->symbol += (uint32_t)rea__leb128(&table->in, true);
    if (first & NEW_TYPE) current->type += (uint32_t)rea__leb128(&table->in, true);
    if (table->has_addend && (first & NEW_ADDEND)) current->addend += rea__leb128(&table->in, true);
}

/* A group's header holds the fields that its members share; each member holds the rest. */
static void rea__next_android(rea__elf_relocations *table, size_t word) {
    enum { SHARES_INFO = 1, SHARES_STRIDE = 2, SHARES_ADDEND = 4, HAS_ADDEND = 8 };
    rea__elf_relocation *current = &table->current;
    rea__reader *in = &table->in;
    for (bool is_header = true; is_header && !in->failed;) {
        is_header = !table->group_left;
        table->group_left = is_header ? rea__leb128(in, true) : table->group_left - 1;
        if (is_header) table->group_flags = rea__leb128(in, true);
        uint64_t present = is_header ? table->group_flags : ~table->group_flags;
        if (present & SHARES_STRIDE) table->stride = rea__leb128(in, true);
        if (present & SHARES_INFO) rea__elf_split_info(current, rea__leb128(in, true), word);
        if (!(table->group_flags & HAS_ADDEND))
            current->addend = 0;
        else if (present & SHARES_ADDEND)
            current->addend += rea__leb128(in, true);
    }
    current->offset += table->stride;
}

bool rea__elf_unpack_relocation(const rea__elf *elf, rea__elf_relocations *table) {
    /* A packed entry may take no byte of its own, but the place that it changes does. */
    rea__spend(elf->loader, REA__STEPS_PER_BYTE);
    if (table->format == REA__FORMAT_RELR) return rea__next_relr(table, elf->word);
    if (!table->left) return false;
    table->left--;
    if (table->format == REA__FORMAT_CREL)
        rea__next_crel(table);
    else
        rea__next_android(table, elf->word);
    if (table->in.failed) rea__malformed(elf->loader, "its packed relocations are cut off");
    table->current.offset = rea__wrap_address(elf->loader->image, table->current.offset);
    return true;
}

void rea__elf_unknown_relocation(const rea__elf *elf, uint32_t type) {
    rea__loader *loader = elf->loader;
    if (loader->image->doubt) return;
    rea__doubt_image(loader->job, loader->image,
                     rea__format(loader->scratch,
                                 "it has relocations of type %u, which rea does not know",
                                 (unsigned)type));
}
