/* ELF files with no section headers. What the sections would have told is found from the program
 * headers, or by the look of the tables themselves. */
#include "image/elf/elf.h"

enum { REA__PF_X = 1, REA__PF_W = 2 };

/* _fini is a few instructions and a `ret`, whose byte is also the second of i386's `add ebx`. */
static uint64_t rea__end_of_fini(const rea__elf *elf, uint64_t start) {
    rea__reader code = rea__elf_loaded_at(elf, start);
    for (size_t i = 1; i < 32 && i < code.size; i++)
        if (code.bytes[i] == 0xc3 && code.bytes[i - 1] != 0x81) return start + i + 1;
    return 0;
}

/* Where the code is in a segment that also loads the file's header and its read-only data. GNU's
 * linkers put it between _init and _fini; the index of the unwind table has to agree. */
static rea__range rea__elf_code_in(const rea__elf *elf, const rea__elf_segment *load) {
    enum { INIT = 12, FINI = 13, INDEX_HEADER = 12 };
    rea__range whole = {load->address, load->address + load->file_size}, code = {0, 0};
    const rea__elf_segment *dynamic = rea__elf_segment_of_type(elf, REA__PT_DYNAMIC);
    const rea__elf_segment *unwind = rea__elf_segment_of_type(elf, REA__PT_GNU_EH_FRAME);
    if (!dynamic || !unwind) return whole;
    rea__reader entries = rea__slice(&elf->loader->file, dynamic->offset, dynamic->file_size);
    for (uint64_t tag; (tag = rea__read(&entries, elf->word));) {
        uint64_t value = rea__read(&entries, elf->word);
        rea__spend(elf->loader, tag == FINI ? elf->segment_count : 1);
        if (tag == INIT) code.start = value;
        if (tag == FINI) code.end = rea__end_of_fini(elf, value);
    }
    rea__reader index = rea__slice(&elf->loader->file, unwind->offset, unwind->file_size);
    uint64_t count = rea__field(&index, 8, 4);
    if (!REA__HAS_MAGIC(index, "\x01\x1b\x03\x3b") || !count) return whole;
    uint64_t first = rea__field(&index, INDEX_HEADER, 4),
             last = rea__field(&index, 4 + 8 * count, 4);
    first = unwind->address + (uint64_t)rea__signed(first, 4);
    last = unwind->address + (uint64_t)rea__signed(last, 4);
    bool agrees = whole.start < code.start && code.start <= first && first <= last &&
                  last < code.end && code.end <= whole.end;
    return agrees ? code : whole;
}

void rea__elf_add_bare_segment(const rea__elf *elf, const rea__elf_segment *load) {
    rea__loader *loader = elf->loader;
    rea__reader bytes = rea__slice(&loader->file, load->offset, load->file_size);
    bool is_code = (load->flags & REA__PF_X) != 0;
    uint64_t cuts[] = {0, 0, load->size, load->size};
    if (is_code && !load->offset && load->size == load->file_size) {
        rea__range code = rea__elf_code_in(elf, load);
        cuts[1] = code.start - load->address;
        cuts[2] = code.end - load->address;
    }
    rea__spend(loader, elf->segment_count);
    for (size_t i = 0; i < 3; i++) {
        rea__segment *segment = rea__add_segment(loader, "LOAD", load->address + cuts[i],
                                                 cuts[i + 1] - cuts[i], rea__rest(&bytes, cuts[i]));
        segment->is_code = is_code && i == 1;
        segment->is_writable = (load->flags & REA__PF_W) != 0;
    }
}

uint64_t rea__elf_find_eh_frame(const rea__elf *elf) {
    /* What follows the length of the first record: its id, its version and its augmentation. */
    static const char first_record[] = "\0\0\0\0\1zR";
    const rea__image *image = elf->loader->image;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        for (size_t at = 0; at + 4 + sizeof first_record <= segment->size; at += 4)
            if (!memcmp(segment->bytes + at + 4, first_record, sizeof first_record) &&
                rea__load(segment->bytes + at, 4) - 16 <= 16)
                return segment->start + at;
    }
    return 0;
}

static bool rea__is_ifunc_relocation(const rea__elf *elf, const rea__reader *bytes, size_t at) {
    if (rea__field(bytes, at + elf->word, elf->word) != rea__elf_irelative(elf)) return false;
    uint64_t slot = rea__field(bytes, at, elf->word);
    const rea__segment *segment = rea__segment_at(elf->loader->image, slot);
    return segment && segment->is_writable &&
           rea__is_code(elf->loader, elf->word == 8 ? rea__field(bytes, at + 16, 8)
                                                    : rea__peek(elf->loader, slot, 4));
}

/* Linkers put them in the first page, after the headers and notes. */
rea__reader rea__elf_find_ifunc_relocations(const rea__elf *elf) {
    const rea__reader *file = &elf->loader->file;
    size_t start = 0, stride = elf->word == 8 ? 24 : 8;
    while (start < 4096 && !rea__is_ifunc_relocation(elf, file, start)) start += elf->word;
    size_t end = start;
    while (rea__is_ifunc_relocation(elf, file, end)) end += stride;
    return rea__slice(file, start, end - start);
}
