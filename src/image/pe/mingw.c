/* The tables that MinGW's start-up code applies in place of the loader: pseudo-relocations, and the
 * delay imports of GNU dlltool. No directory lists them and stripping removes their names, so they
 * are found by a scan in which every field of an entry must make sense. */
#include "image/pe/pe.h"

/* A descriptor holds flags, the DLL's name, its handle, the slots, their names, and three zeros. */
static bool rea__is_delay_descriptor(const rea__pe *pe, rea__reader descriptor) {
    rea__loader *loader = pe->loader;
    size_t word = loader->image->pointer_size;
    if (descriptor.size < 32 || rea__field(&descriptor, 20, 8) || rea__field(&descriptor, 28, 4))
        return false;
    const rea__segment *handle =
        rea__segment_at(loader->image, loader->image->base + rea__field(&descriptor, 8, 4));
    rea__reader slots = rea__pe_at(pe, rea__field(&descriptor, 12, 4));
    rea__reader names = rea__pe_at(pe, rea__field(&descriptor, 16, 4));
    uint64_t first = rea__field(&names, 0, word);
    /* Until it is bound, a slot points to its thunk. */
    return handle && handle->is_writable && rea__is_code(loader, rea__field(&slots, 0, word)) &&
           *rea__pe_text(pe, rea__field(&descriptor, 4, 4)) &&
           (first >> (8 * word - 1) || (first && *rea__pe_text(pe, first + 2)));
}

/* The linker has made each place refer to an import's slot, and it is to refer to the import. An
 * entry holds the slot, the place and its width in bits. Returns whether `entry` is one. */
static bool rea__apply_pseudo_relocation(rea__loader *loader, rea__reader entry) {
    const rea__image *image = loader->image;
    size_t word = image->pointer_size;
    uint64_t slot = image->base + rea__field(&entry, 0, 4),
             at = image->base + rea__field(&entry, 4, 4);
    uint64_t bits = rea__field(&entry, 8, 4), import = rea__peek(loader, slot, word);
    size_t width = (size_t)bits / 8;
    if ((bits != 8 && bits != 16 && bits != 32 && bits != 64) ||
        rea__import_at(image, import) == REA_NONE || !rea__place(loader, at, width))
        return false;
    /* The entry does not say whether the place is absolute or relative: the nearer reading wins. */
    uint64_t value = rea__peek(loader, at, width), absolute = value - slot;
    uint64_t relative = at + width + (uint64_t)rea__signed(value, width) - slot;
    if (width == word && REA__MIN(absolute, 0 - absolute) < REA__MIN(relative, 0 - relative))
        rea__poke_pointer(loader, at, import + (absolute ? REA__INSIDE_IMPORT : 0));
    else
        rea__poke(loader, at, width, import + (relative ? REA__INSIDE_IMPORT : 0) - at - width);
    return true;
}

void rea__pe_read_mingw_tables(rea__pe *pe) {
    enum { ENTRY = 12 };
    rea__loader *loader = pe->loader;
    /* Both tables have a 1 in a fixed place: the descriptor's flags, and the list's version. */
    for (int is_for_relocations = 0; is_for_relocations < 2; is_for_relocations++)
        for (size_t i = 0; i < loader->image->segments.count; i++) {
            const rea__segment *segment = &loader->image->segments.items[i];
            const rea__reader in = rea__reader_of(segment->bytes, segment->size);
            if (segment->is_metadata || (is_for_relocations && segment->is_code)) continue;
            for (size_t at = 0; at + 4 <= in.size; at += 4) {
                if (rea__load(in.bytes + at, 4) != 1) continue;
                if (!is_for_relocations && rea__is_delay_descriptor(pe, rea__rest(&in, at)))
                    rea__pe_bind_delay_imports(pe, rea__rest(&in, at));
                if (!is_for_relocations || at < 8 || rea__field(&in, at - 8, 8)) continue;
                while (rea__apply_pseudo_relocation(loader, rea__slice(&in, at + 4, ENTRY)))
                    at += ENTRY;
            }
        }
}
