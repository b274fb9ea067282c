/* DWARF call frame information in .eh_frame, and the exception tables (LSDA) that it points to.
 *
 * Loading reads each entry's header and first row. The other rows are computed when asked for, by
 * a machine that tracks only the rule for the CFA and the size of pushed arguments. */
#include "image/loader.h"

enum { REA__PE_OMIT = 0xff, REA__PE_PCREL = 0x10, REA__PE_DATAREL = 0x30, REA__PE_INDIRECT = 0x80 };

/* A reader that knows the address of its first byte. */
typedef struct rea__eh_reader {
    rea__reader in;
    uint64_t address;
    const rea__image *image;
} rea__eh_reader;

typedef struct rea__cfa {
    int64_t offset;
    uint64_t column;
    bool is_expression;
} rea__cfa;

typedef struct rea__cie {
    uint64_t address, code_alignment, personality;
    int64_t data_alignment;
    uint8_t pointer_encoding, lsda_encoding;
    bool has_augmentation, is_signal_frame;
    rea__cfa cfa; /* after its initial instructions */
} rea__cie;

typedef struct rea__fde {
    uint64_t start, end, lsda;
    rea__eh_reader program;
} rea__fde;

/* After each step it describes [start, end). */
typedef struct rea__cfa_machine {
    const rea__cie *cie;
    rea__eh_reader program;
    uint64_t start, end, limit, argument_bytes;
    rea__cfa cfa, remembered[16];
    size_t depth;
} rea__cfa_machine;

static rea__eh_reader rea__eh_reader_at(const rea__image *image, uint64_t address) {
    rea__eh_reader reader = {rea__reader_at(image, address), address, image};
    return reader;
}

static uint64_t rea__eh_position(const rea__eh_reader *reader) {
    return reader->address + reader->in.at;
}

static uint64_t rea__eh_number(rea__eh_reader *reader, uint8_t encoding) {
    bool is_signed = (encoding & 8) != 0;
    unsigned form = encoding & 7;
    if (form == 1) return rea__leb128(&reader->in, is_signed);
    reader->in.failed |= form > 4;
    size_t width = form ? (size_t)1 << (REA__MIN(form, 4u) - 1) : reader->image->pointer_size;
    uint64_t value = rea__read(&reader->in, width);
    return is_signed ? (uint64_t)rea__signed(value, width) : value;
}

/* A null pointer stays null in every encoding. */
static uint64_t rea__eh_pointer(rea__eh_reader *reader, uint8_t encoding) {
    if (encoding == REA__PE_OMIT) return 0;
    uint64_t place = rea__eh_position(reader), value = rea__eh_number(reader, encoding);
    if (!value) return 0;
    if ((encoding & 0x70) == REA__PE_PCREL) value += place;
    if ((encoding & 0x70) == REA__PE_DATAREL) value += reader->image->got;
    value = rea__wrap_address(reader->image, value);
    if (!(encoding & REA__PE_INDIRECT)) return value;
    rea__reader slot = rea__reader_at(reader->image, value);
    return rea__read(&slot, reader->image->pointer_size);
}

/* Steps over a record and returns what follows its length. */
static rea__eh_reader rea__eh_record(rea__eh_reader *table) {
    uint64_t length = rea__u32(&table->in);
    if (length == UINT32_MAX) length = rea__u64(&table->in);
    rea__eh_reader record = {rea__slice(&table->in, table->in.at, length), rea__eh_position(table),
                             table->image};
    rea__take(&table->in, length);
    return record;
}

/* ---- rows ---- */

static void rea__cfa_start(rea__cfa_machine *machine, const rea__cie *cie, const rea__fde *fde) {
    machine->cie = cie;
    machine->program = fde->program;
    machine->start = machine->end = fde->start;
    machine->limit = fde->end;
    machine->argument_bytes = machine->depth = 0;
    machine->cfa = cie->cfa;
}

/* Runs one instruction, and returns how far it advances. */
static uint64_t rea__cfa_execute(rea__cfa_machine *machine) {
    rea__reader *in = &machine->program.in;
    rea__cfa *cfa = &machine->cfa;
    uint64_t code_unit = machine->cie->code_alignment;
    uint64_t data_unit = (uint64_t)machine->cie->data_alignment;
    uint8_t opcode = rea__u8(in);
    if (opcode >> 6 == 1) return (opcode & 63) * code_unit; /* advance_loc */
    if (opcode >> 6 == 2) rea__leb128(in, false);           /* offset */
    if (opcode >> 6) return 0;
    switch (opcode) {
    case 0x00: break;
    case 0x01: /* set_loc */
        return rea__eh_pointer(&machine->program, machine->cie->pointer_encoding) - machine->start;
    case 0x02: /* advance_loc1, 2 and 4 */
    case 0x03:
    case 0x04: return rea__read(in, (size_t)1 << (opcode - 2)) * code_unit;
    case 0x05: /* rules for other registers, with two operands */
    case 0x09:
    case 0x11:
    case 0x14:
    case 0x15:
    case 0x2f: rea__leb128(in, false); /* fall through */
    case 0x06:                         /* and with one */
    case 0x07:
    case 0x08: rea__leb128(in, false); break;
    case 0x0a: /* remember_state */
        in->failed |= machine->depth == REA__COUNT(machine->remembered);
        if (!in->failed) machine->remembered[machine->depth++] = *cfa;
        break;
    case 0x0b: /* restore_state */
        in->failed |= !machine->depth;
        if (!in->failed) *cfa = machine->remembered[--machine->depth];
        break;
    case 0x0c: /* def_cfa, def_cfa_register and def_cfa_sf */
    case 0x0d:
    case 0x12:
        cfa->column = rea__leb128(in, false);
        cfa->is_expression = false;
        if (opcode == 0x0c) cfa->offset = (int64_t)rea__leb128(in, false);
        if (opcode == 0x12) cfa->offset = (int64_t)(rea__leb128(in, true) * data_unit);
        break;
    case 0x0e: cfa->offset = (int64_t)rea__leb128(in, false); break; /* def_cfa_offset */
    case 0x13: cfa->offset = (int64_t)(rea__leb128(in, true) * data_unit); break;
    case 0x0f: /* def_cfa_expression */
        cfa->is_expression = true;
        rea__take(in, rea__leb128(in, false));
        break;
    case 0x10: /* expression and val_expression */
    case 0x16:
        rea__leb128(in, false);
        rea__take(in, rea__leb128(in, false));
        break;
    case 0x2e: machine->argument_bytes = rea__leb128(in, false); break; /* GNU_args_size */
    default: in->failed = true;
    }
    return 0;
}

/* Moves to the next row. Returns false after the last. */
static bool rea__cfa_step(rea__cfa_machine *machine) {
    rea__reader *in = &machine->program.in;
    machine->start = machine->end;
    if (machine->start >= machine->limit) return false;
    uint64_t advance = 0;
    while (!advance && rea__remaining(in) && !in->failed) advance = rea__cfa_execute(machine);
    machine->cfa.is_expression |= in->failed;
    bool is_last = !advance || advance > machine->limit - machine->start;
    machine->end = is_last ? machine->limit : machine->start + advance;
    return true;
}

/* The CFA's register in x86's numbering, or -1. */
static int rea__cfa_base(const rea__image *image, const rea__cfa *cfa) {
    static const int8_t from_dwarf64[] = {0, 2, 1, 3, 6, 7, 5, 4};
    if (cfa->is_expression || cfa->column >= image->bits / 4) return -1;
    return image->bits == 64 && cfa->column < 8 ? from_dwarf64[cfa->column] : (int)cfa->column;
}

/* ---- entries ---- */

static bool rea__read_cie(const rea__image *image, uint64_t address, rea__cie *cie) {
    enum { LONGEST_CIE = 512 };
    rea__eh_reader table = rea__eh_reader_at(image, address), record = rea__eh_record(&table);
    rea__reader *in = &record.in;
    REA__ZERO(*cie);
    if (in->size > LONGEST_CIE || rea__u32(in)) return false;
    uint8_t version = rea__u8(in);
    const char *augmentation = rea__read_text(in);
    if (version >= 4) rea__take(in, 2);
    cie->code_alignment = rea__leb128(in, false);
    cie->data_alignment = (int64_t)rea__leb128(in, true);
    version == 1 ? rea__u8(in) : rea__leb128(in, false);
    cie->lsda_encoding = REA__PE_OMIT;
    cie->has_augmentation = *augmentation == 'z';
    if (cie->has_augmentation) {
        uint64_t size = rea__leb128(in, false), end = in->at + size;
        while (*++augmentation) {
            if (*augmentation == 'L') cie->lsda_encoding = rea__u8(in);
            if (*augmentation == 'R') cie->pointer_encoding = rea__u8(in);
            if (*augmentation == 'P') cie->personality = rea__eh_pointer(&record, rea__u8(in));
            if (*augmentation == 'S') cie->is_signal_frame = true;
        }
        rea__seek(in, end);
    }
    if (in->failed || *augmentation) return false;

    rea__fde initial = {0, 1, 0, record};
    rea__cfa_machine machine;
    cie->cfa.is_expression = true;
    rea__cfa_start(&machine, cie, &initial);
    rea__cfa_step(&machine);
    cie->cfa = machine.cfa;
    cie->address = address;
    return true;
}

/* Reads a record if it is an FDE. `cie` is the last one read, which most entries share. */
static bool rea__read_fde(rea__eh_reader record, rea__cie *cie, rea__fde *fde) {
    uint64_t distance = rea__u32(&record.in), parent = record.address - distance;
    if (!distance || !parent) return false;
    if (parent != cie->address && !rea__read_cie(record.image, parent, cie)) return false;
    fde->start = rea__eh_pointer(&record, cie->pointer_encoding);
    fde->end = fde->start + rea__eh_number(&record, cie->pointer_encoding);
    fde->lsda = 0;
    if (cie->has_augmentation) {
        uint64_t size = rea__leb128(&record.in, false), end = record.in.at + size;
        if (size) fde->lsda = rea__eh_pointer(&record, cie->lsda_encoding);
        rea__seek(&record.in, end);
    }
    fde->program = record;
    return !record.in.failed && fde->start < fde->end;
}

/* Adds the call sites of an LSDA, cut wherever the size of the pushed arguments changes. */
static void rea__read_call_sites(rea__loader *loader, const rea__cie *cie, const rea__fde *fde) {
    rea__eh_reader table = rea__eh_reader_at(loader->image, fde->lsda);
    uint8_t encoding = rea__u8(&table.in);
    uint64_t pads = encoding == REA__PE_OMIT ? fde->start : rea__eh_pointer(&table, encoding);
    if (rea__u8(&table.in) != REA__PE_OMIT) rea__leb128(&table.in, false);
    encoding = rea__u8(&table.in);
    uint64_t size = rea__leb128(&table.in, false);
    table.in = rea__slice(&table.in, table.in.at, size);

    rea__cfa_machine machine;
    rea__cfa_start(&machine, cie, fde);
    const rea__reader *program = &fde->program.in;
    if (!rea__remaining(program) ||
        !memchr(program->bytes + program->at, 0x2e, rea__remaining(program)))
        machine.end = fde->end;
    for (uint64_t covered = fde->start; rea__remaining(&table.in);) {
        uint64_t start = fde->start + rea__eh_number(&table, encoding);
        uint64_t end = start + rea__eh_number(&table, encoding);
        uint64_t pad = rea__eh_number(&table, encoding);
        rea__leb128(&table.in, false);
        /* With basic-block sections, a table runs on into that of the next section. */
        if (table.in.failed || start < covered || end < start || end > fde->end) return;
        covered = end;
        rea__spend(loader, 32);
        if (!pad || !rea__is_code(loader, pads + pad)) continue;
        for (uint64_t site = start; start < end; start = machine.end) {
            while (machine.end <= start) rea__cfa_step(&machine);
            rea__landing landing = {start, REA__MIN(end, machine.end), pads + pad,
                                    (uint32_t)machine.argument_bytes};
            rea__image *image = loader->image;
            rea__landing *last =
                start > site ? &image->landings.items[image->landings.count - 1] : NULL;
            if (last && last->argument_bytes == landing.argument_bytes)
                last->end = landing.end;
            else
                REA__PUSH(loader->keep, image->landings, landing);
        }
    }
}

void rea__read_lsda(rea__loader *loader, uint64_t start, uint64_t end, uint64_t lsda) {
    rea__cie cie;
    REA__ZERO(cie);
    rea__fde fde = {start, end, lsda, rea__eh_reader_at(loader->image, lsda)};
    fde.program.in.size = 0;
    rea__read_call_sites(loader, &cie, &fde);
}

/* Reads a record if it is an FDE for code. */
static bool rea__read_code_fde(rea__loader *loader, rea__eh_reader record, rea__cie *cie,
                               rea__fde *fde) {
    uint64_t last_cie = cie->address;
    bool is_entry = rea__read_fde(record, cie, fde);
    if (cie->address != last_cie) rea__spend(loader, 32);
    if (!is_entry || !rea__is_code(loader, fde->start)) return false;
    fde->end = REA__MIN(fde->end, loader->code.end);
    return true;
}

/* An FDE that has an LSDA. */
typedef struct rea__handled {
    uint64_t start, record;
} rea__handled;

/* In the order of their code, which leaves the far more numerous landings sorted. */
static void rea__read_handlers(rea__loader *loader, rea__eh_reader table, rea__handled *entries,
                               size_t count) {
    rea__sort(loader->scratch, entries, count, sizeof *entries);
    rea__cie cie;
    REA__ZERO(cie);
    for (size_t i = 0; i < count; i++) {
        rea__fde fde;
        rea__seek(&table.in, entries[i].record - table.address);
        if (rea__read_code_fde(loader, rea__eh_record(&table), &cie, &fde))
            rea__read_call_sites(loader, &cie, &fde);
    }
}

void rea__read_eh_frame(rea__loader *loader, uint64_t address) {
    rea__image *image = loader->image;
    rea__eh_reader table = rea__eh_reader_at(image, address);
    const rea__segment *segment = rea__segment_at(image, address);
    bool fills_section = segment && segment->start == address && segment->is_metadata;
    rea__cie cie;
    REA__ZERO(cie);
    REA__ARRAY(rea__handled) handled = {NULL, 0, 0};
    uint64_t personality = 0;
    while (rea__remaining(&table.in)) {
        uint64_t place = rea__eh_position(&table);
        rea__eh_reader record = rea__eh_record(&table);
        if (!record.in.size && !fills_section) break;
        rea__fde fde;
        if (!rea__read_code_fde(loader, record, &cie, &fde)) continue;

        rea__cfa_machine machine;
        rea__cfa_start(&machine, &cie, &fde);
        rea__cfa_step(&machine);
        bool is_fresh = rea__cfa_base(image, &machine.cfa) == 4 &&
                        machine.cfa.offset == image->pointer_size && !cie.is_signal_frame;
        rea__unwind_range range = {fde.start, fde.end,           place, 0,
                                   !is_fresh, REA__UNWIND_DWARF, false, false};
        REA__PUSH(loader->keep, image->unwind, range);
        if (cie.personality && cie.personality != personality)
            REA__PUSH(loader->keep, image->personalities, personality = cie.personality);
        rea__handled entry = {fde.start, place};
        if (fde.lsda) REA__PUSH(loader->scratch, handled, entry);
    }
    rea__read_handlers(loader, rea__eh_reader_at(image, address), handled.items, handled.count);
    REA__RELEASE(loader->scratch, handled);
}

uint64_t rea__eh_frame_of_header(const rea__image *image, uint64_t header) {
    rea__eh_reader reader = rea__eh_reader_at(image, header);
    uint8_t version = rea__u8(&reader.in), encoding = rea__u8(&reader.in);
    rea__take(&reader.in, 2);
    return version == 1 ? rea__eh_pointer(&reader, encoding) : 0;
}

void rea__dwarf_rows(rea__arena *arena, const rea__image *image, const rea__unwind_range *range,
                     rea__unwind_rows *rows) {
    rea__eh_reader table = rea__eh_reader_at(image, range->record);
    rea__cie cie;
    rea__fde fde;
    REA__ZERO(cie);
    if (!rea__read_fde(rea__eh_record(&table), &cie, &fde)) return;
    fde.end = range->end;
    rea__cfa_machine machine;
    rea__cfa_start(&machine, &cie, &fde);
    while (rea__cfa_step(&machine))
        rea__add_row(arena, rows, machine.start, machine.end, rea__cfa_base(image, &machine.cfa),
                     machine.cfa.offset);
}
