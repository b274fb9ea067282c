/* Laying out an object as a linker would. From the bottom: the image base, the imports, a made-up
 * GOT, the sections. All lie under 2 GiB, where each kind of relocation reaches them, at addresses
 * that no ordinary constant has. */
#include "image/object.h"

#define REA__OBJECT_BASE 0x39a00000u
#define REA__OBJECT_GOT 0x3ea10000u
/* The first slots stand for thread-local storage, and are not constant. */
#define REA__RESERVED_SLOTS 2

void rea__object_start(rea__object *object, rea__loader *loader, size_t symbol_count) {
    rea__image *image = loader->image;
    image->is_object = image->is_fixed = true;
    image->base = REA__OBJECT_BASE;
    image->import_address = REA__OBJECT_BASE + 0xa5a0;
    object->loader = loader;
    object->symbol_count = symbol_count;
    object->symbols = REA__NEW(loader->scratch, rea__object_symbol, symbol_count);
    for (size_t i = 0; i < symbol_count; i++) object->symbols[i].import = rea__import_named("");
    object->next_section = REA__OBJECT_GOT;

    size_t size = (symbol_count + REA__RESERVED_SLOTS) * image->pointer_size;
    rea__reader slots = rea__reader_of(REA__NEW(loader->keep, uint8_t, size), size);
    image->got = rea__object_room(object, size);
    rea__segment *got = rea__add_segment(loader, ".got", image->got, size, slots);
    got->is_writable = got->is_metadata = true;
    object->next_slot = image->got + REA__RESERVED_SLOTS * image->pointer_size;
}

void rea__object_finish(rea__object *object) {
    rea__segment *got = object->loader->image->segments.items;
    got->end = object->next_slot;
    got->size = (size_t)(got->end - got->start);
    rea__resize(object->loader->scratch, object->symbols,
                object->symbol_count * sizeof *object->symbols, 0);
}

uint64_t rea__object_room(rea__object *object, uint64_t size) {
    uint64_t start = object->next_section;
    if (size >> 44 || start >> 60) rea__malformed(object->loader, "a section is impossibly large");
    object->next_section = (start + size + 64) / 64 * 64;
    return start;
}

const rea__segment *rea__object_section_to_relocate(rea__object *object, uint64_t address) {
    rea__loader *loader = object->loader;
    rea__segment *segment = (rea__segment *)rea__segment_at(loader->image, address);
    /* The first write to a page of a mapped file interrupts the threads that load other members. */
    if (segment && loader->is_member && loader->job->options.no_copy &&
        (uintptr_t)segment->bytes - (uintptr_t)loader->file.bytes < loader->file.size)
        segment->bytes = (const uint8_t *)rea__copy_text(loader->keep, (const char *)segment->bytes,
                                                         segment->size);
    return segment;
}

rea__object_symbol *rea__object_symbol_at(rea__object *object, uint64_t index) {
    if (index >= object->symbol_count)
        rea__malformed(object->loader, "a relocation names a symbol that does not exist");
    return &object->symbols[index];
}

static uint64_t rea__object_address(rea__object *object, rea__object_symbol *symbol) {
    if (!symbol->is_imported) return symbol->import.address;
    if (!symbol->import_address)
        symbol->import_address = rea__add_import(object->loader, &symbol->import);
    return symbol->import_address;
}

uint64_t rea__object_target(rea__object *object, const rea__segment *from,
                            rea__object_symbol *symbol, uint64_t offset) {
    if (symbol->is_slot) return rea__object_slot(object, symbol) + offset;
    /* Unwind tables, and labels inside a function, belong to this very copy of it. */
    bool is_own = symbol->import.module == REA__THIS_MODULE;
    if (!symbol->is_imported || (is_own && (offset || from->is_metadata)))
        return symbol->import.address + offset;
    return rea__object_address(object, symbol) + (offset ? REA__INSIDE_IMPORT : 0);
}

uint64_t rea__object_slot(rea__object *object, rea__object_symbol *symbol) {
    if (!symbol->slot) {
        size_t word = object->loader->image->pointer_size;
        symbol->slot = object->next_slot;
        object->next_slot += word;
        rea__poke(object->loader, symbol->slot, word, rea__object_address(object, symbol));
        rea__add_constant(object->loader, symbol->slot, word);
    }
    return symbol->slot;
}
