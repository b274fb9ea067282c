/* The listing of a function: its instructions, with labels, heights, names and strings. */
#include "inspect/inspect.h"
#include "report/functions.h"

#define REA__LONGEST_QUOTE 120

typedef struct rea__listing {
    const rea_program *program;
    const rea_function *function;
} rea__listing;

typedef struct rea__lister {
    rea__speller speller;
    const rea_program *program;
    const rea_function *function;
    const rea__image *image;
    rea_code code;
} rea__lister;

static bool rea__put_function_at(rea__lister *lister, uint64_t address) {
    rea_id f = rea__function_entered_at(lister->program, lister->function->module, address);
    rea_id import = rea__import_at(lister->image, address);
    if (f != REA_NONE)
        rea__put_visible(lister->speller.out, rea__label_of(&lister->speller, f));
    else if (import != REA_NONE)
        rea__put_visible(lister->speller.out, lister->image->imports.items[import].name);
    return f != REA_NONE || import != REA_NONE;
}

/* The symbol that holds an address, or NULL. */
static const rea__symbol *rea__symbol_holding(const rea__lister *lister, uint64_t address) {
    rea_id index = rea_symbol_before(lister->program, lister->function->module, address);
    const rea__symbol *symbol = index == REA_NONE ? NULL : &lister->image->symbols.items[index];
    return symbol && *symbol->name && *symbol->name != '.' &&
                   address - symbol->address < REA__MAX(symbol->size, 1)
               ? symbol
               : NULL;
}

static bool rea__has_name(const rea__lister *lister, uint64_t address) {
    return rea__function_entered_at(lister->program, lister->function->module, address) !=
               REA_NONE ||
           rea__import_at(lister->image, address) != REA_NONE ||
           (rea__symbol_holding(lister, address) && !rea_code_at(&lister->code, address));
}

static void rea__put_offset_in(rea__writer *out, const char *name, uint64_t offset) {
    rea__put_visible(out, name);
    if (!offset) return;
    rea__put_char(out, '+');
    rea__put_hex(out, offset);
}

static void rea__put_name_at(rea__lister *lister, uint64_t address) {
    rea__writer *out = lister->speller.out;
    if (rea__put_function_at(lister, address)) return;
    const rea__symbol *symbol = rea__symbol_holding(lister, address);
    const char *demangled = rea__demangle(out->job, &lister->speller.buffer, symbol->name);
    rea__put_offset_in(out, demangled ? demangled : symbol->name, address - symbol->address);
}

static bool rea__put_string_at(const rea__lister *lister, uint64_t address) {
    rea__writer *out = lister->speller.out;
    rea_string string;
    if (!rea_string_at(lister->program, lister->function->module, address, &string)) return false;
    char text[REA__LONGEST_QUOTE + 1];
    size_t length = rea_string_text(lister->program, &string, text, sizeof text);
    if (!length) return false;
    rea__put(out, string.unit == 1 ? "  ; \"" : "  ; L\"");
    for (const char *at = text; *at;) {
        static const char special[] = "\n\t\r\"\\";
        size_t plain = strcspn(at, special);
        rea__put_escaped(out, REA__FOR_TERMINAL, at, plain);
        if (!*(at += plain)) break;
        rea__put_char(out, '\\');
        rea__put_char(out, "ntr\"\\"[strchr(special, *at++) - special]);
    }
    rea__put(out, length < sizeof text ? "\"" : "\"...");
    return true;
}

/* An operand that spells an address out shows its name there. Otherwise a comment does. */
static void rea__put_instruction(rea__lister *lister, const rea_instruction *instruction) {
    rea__writer *out = lister->speller.out;
    const rea__image *image = lister->image;
    rea__reader code = rea__reader_at(image, instruction->address);
    rea_text text;
    if (!rea_disassemble(code.bytes, code.size, instruction->address, image->bits, &text)) {
        rea__put(out, "(bad)");
        return;
    }
    uint64_t address = instruction->target ? instruction->target : instruction->reference, held = 0;
    char made_up[REA__MADE_UP_NAME_SIZE];
    rea__make_up_name(made_up, address);
    memcpy(made_up + 2, "0x", 2);
    const char *number = address ? strstr(text.text, made_up + 2) : NULL;
    const char *rest = number ? number + strlen(made_up + 2) : "";
    if (rea__is_word_character(*rest)) number = NULL, rest = "";

    /* A slot of the GOT or the import table goes by what it holds. */
    rea__machine machine = rea__machine_for(image, image->bits);
    bool is_access = instruction->reference && strchr(text.text, '[') &&
                     strncmp(text.text + text.mnemonic_start, "lea", 3) != 0;
    if (!is_access || !rea__read_constant(&machine, address, machine.word, &held)) held = 0;
    /* An object's addresses are made up, so its data goes by section. */
    const rea__segment *section = image->is_object ? rea__segment_at(image, address) : NULL;
    bool is_named = address && rea__has_name(lister, address);
    rea__put_bytes(out, text.text, number ? (size_t)(number - text.text) : strlen(text.text));
    if (number && is_named)
        rea__put_name_at(lister, address);
    else if (number && section && !instruction->target)
        rea__put_offset_in(out, section->name, address - section->start);
    else if (number)
        rea__put_hex(out, instruction->target ? rea__shown_address(image, address) : address);
    rea__put(out, rest);
    if (!instruction->reference ||
        rea__put_string_at(lister, held && rea__segment_at(image, held) ? held : address))
        return;
    if (held && rea__has_name(lister, held))
        address = held;
    else if (number || !is_named)
        return;
    rea__put(out, "  ; ");
    rea__put_name_at(lister, address);
}

typedef struct rea__case_label {
    uint64_t target;
    const rea_case *found;
} rea__case_label;

static void rea__put_case_value(rea__writer *out, const rea_case *found) {
    rea__put_signed(out, found->value);
    if (found->signed_value == found->value) return;
    rea__put(out, " (or ");
    rea__put_signed(out, found->signed_value);
    rea__put_char(out, ')');
}

/* "case 1 ... 3, 7" for the cases that start at one address. Returns the next label. */
static const rea__case_label *rea__put_cases(rea__writer *out, const rea__case_label *label,
                                             const rea__case_label *end) {
    const rea_case *first = label->found;
    rea__put(out, first->is_default ? "default" : "case ");
    for (const char *comma = "";
         label < end && label->target == first->target && label->found->jump == first->jump;
         comma = ", ") {
        const rea_case *low = label++->found, *high = low;
        if (low->is_default) continue;
        for (; label < end && label->found == high + 1 && high[1].target == low->target &&
               high[1].jump == low->jump && (uint64_t)high[1].value == (uint64_t)high->value + 1;
             label++)
            high++;
        rea__put(out, comma);
        rea__put_case_value(out, low);
        if (high == low) continue;
        rea__put(out, high == low + 1 ? ", " : " ... ");
        rea__put_case_value(out, high);
    }
    rea__put(out, ":\n");
    return label;
}

static void rea__listing_report(rea__writer *out, const void *context) {
    const rea__listing *listing = (const rea__listing *)context;
    rea__arena *scratch = &out->job->scratch;
    rea_code code = rea__code_of(out->job, scratch, listing->program, listing->function);
    const rea_graph *graph = listing->program->graph;
    rea__lister lister = {rea__speller_of(out, graph), listing->program, listing->function,
                          rea__image_of(graph, listing->function->module), code};
    rea__case_label *labels = REA__NEW(scratch, rea__case_label, code.case_count + 1);
    for (size_t i = 0; i < code.case_count; i++) {
        labels[i].target = code.cases[i].target;
        labels[i].found = &code.cases[i];
    }
    rea__sort(scratch, labels, code.case_count, sizeof *labels);
    const rea__case_label *label = labels, *end = labels + code.case_count;

    rea__put_label(&lister.speller, listing->function->id);
    rea__put(out, ":\n");
    for (size_t b = 0; b < code.block_count; b++) {
        const rea_block *block = &code.blocks[b];
        if (b) rea__put_char(out, '\n');
        if (b && block->address == listing->function->address) rea__put(out, "entry:\n");
        while (label < end && label->target <= block->address)
            label = label->target == block->address ? rea__put_cases(out, label, end) : label + 1;
        for (size_t i = block->first; i < block->first + block->count; i++) {
            const rea_instruction *instruction = &code.instructions[i];
            rea__put_hex_column(out, rea__shown_address(lister.image, instruction->address), 10);
            if (instruction->height_kind == REA_FRAME_UNKNOWN || instruction->height < 0)
                rea__put(out, "      ?");
            else
                rea__put_number_column(out, (uint64_t)instruction->height, 7);
            rea__put(out, instruction->height_kind == REA_FRAME_DYNAMIC ? "+ " : "  ");
            rea__put_instruction(&lister, instruction);
            rea__put_char(out, '\n');
        }
    }
}

bool rea_write_listing(const rea_program *program, const rea_function *function,
                       const rea_output *output, rea_error *error) {
    rea__listing listing = {program, function};
    return rea__write(&program->options, output, rea__listing_report, &listing, error);
}
