/* Import libraries. Their members hold no code of the program, only which DLL has each name, so
 * together they become one module of forwards. Microsoft's and LLVM's members are short records.
 * GNU's are objects: each entry uses a head, which uses a tail, which holds the DLL's name. */
#include "image/pe/coff.h"

static void rea__read_short_import(rea__loader *loader, rea__import_member *member) {
    enum { BY_ORDINAL, BY_NAME, WITHOUT_PREFIX, UNDECORATED, BY_OTHER_NAME };
    rea__reader header = rea__part(loader, 0, 20, "its import header");
    rea__reader names = rea__part(loader, 20, rea__field(&header, 12, 4), "its names");
    member->machine = (unsigned)rea__field(&header, 6, 2);
    rea__coff_set_machine(loader, member->machine);
    unsigned flags = (unsigned)rea__field(&header, 18, 2), naming = flags >> 2 & 7;
    rea__import *target = &member->entry.target;
    *target = rea__undecorate(loader, rea__read_text(&names));
    member->entry.name = target->name;
    target->library = rea__read_text(&names);
    target->is_data = (flags & 3) != 0;
    if (naming == BY_ORDINAL) target->ordinal = (uint32_t)rea__field(&header, 16, 2);
    if (naming == BY_OTHER_NAME) target->name = rea__read_text(&names);
}

/* Whether an object has import tables, and no code but a stub. */
static bool rea__only_imports(const rea__coff *coff) {
    enum { LARGEST_STUB = 16 };
    bool has_tables = false;
    for (size_t i = 0; i < coff->section_count; i++) {
        const rea__coff_section *section = &coff->sections[i];
        if ((section->flags & REA__SCN_CODE) && section->size > LARGEST_STUB) return false;
        has_tables |= rea__has_prefix(section->name, ".idata$");
    }
    return has_tables;
}

static void rea__read_long_import(const rea__coff *coff, rea__import_member *member) {
    rea__loader *loader = coff->loader;
    rea__import *target = &member->entry.target;
    member->machine = coff->machine;
    rea__coff_set_machine(loader, coff->machine);
    for (size_t i = 0; i < coff->symbol_count; i++) {
        rea__coff_symbol symbol = rea__coff_symbol_at(coff, i);
        i += symbol.extra_count;
        if (symbol.storage_class != REA__CLASS_EXTERNAL) continue;
        if (symbol.is_undefined) member->uses = symbol.name;
        if (!symbol.section) continue;
        rea__reader contents = rea__coff_contents(coff, symbol.section);
        if (rea__has_prefix(symbol.name, "__imp_")) {
            *target = rea__undecorate(loader, symbol.name + 6);
            member->entry.name = target->name;
            if (rea__field(&contents, loader->image->pointer_size - 1, 1) & 0x80)
                target->ordinal = (uint32_t)rea__field(&contents, 0, 2);
        } else if (rea__has_prefix(symbol.section->name, ".idata$")) {
            member->defines = symbol.name;
            if (!strcmp(symbol.section->name, ".idata$7"))
                target->library = rea__text_at(&contents, symbol.value);
        }
    }
    if (!member->entry.name || target->ordinal != REA_NONE) return;
    for (size_t i = 0; i < coff->section_count; i++) {
        rea__reader hint_and_name = rea__coff_contents(coff, &coff->sections[i]);
        if (!strcmp(coff->sections[i].name, ".idata$6") && hint_and_name.size > 2)
            target->name = rea__undecorate_export(loader, rea__text_at(&hint_and_name, 2)).name;
    }
}

bool rea__read_import_member(rea__loader *loader, rea__import_member *member) {
    REA__ZERO(*member);
    member->entry.ordinal = REA_NONE;
    if (REA__HAS_MAGIC(loader->file, "\0\0\xff\xff\0\0")) {
        rea__read_short_import(loader, member);
        return true;
    }
    if (!rea__is_coff_object(loader->file) || !loader->file.bytes[0]) return false;
    rea__coff coff;
    rea__coff_open(&coff, loader, 0);
    bool only_imports = rea__only_imports(&coff);
    if (only_imports) rea__read_long_import(&coff, member);
    rea__resize(loader->scratch, coff.sections, coff.section_count * sizeof *coff.sections, 0);
    return only_imports;
}

void rea__load_import_members(rea__loader *loader, const rea__import_member *const *members,
                              size_t count) {
    rea__image *image = loader->image;
    image->format = "imports";
    if (!rea__coff_set_machine(loader, members[0]->machine)) return;
    rea__names defined;
    REA__ZERO(defined);
    const rea__import_member **definers =
        REA__NEW(loader->scratch, const rea__import_member *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = members[i]->defines;
        if (!name) continue;
        rea__spend(loader, strlen(name));
        definers[rea__names_add(loader->scratch, &defined, name, strlen(name))] = members[i];
    }
    for (size_t i = 0; i < count; i++) {
        const rea__import_member *holder = members[i];
        if (!holder->entry.name) continue;
        for (int hop = 0; hop < 2 && holder->uses; hop++) {
            rea__spend(loader, strlen(holder->uses));
            rea_id found = rea__names_find(&defined, holder->uses, strlen(holder->uses));
            if (found != REA_NONE) holder = definers[found];
        }
        rea__forward entry = members[i]->entry;
        entry.target.library = holder->entry.target.library;
        if (entry.target.library) REA__PUSH(loader->keep, image->linkage.forwards, entry);
    }
}
