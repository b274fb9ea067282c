/* Linux's own table of names, which is all that a vmlinux unpacked from a distribution's image has.
 *
 * Nothing points to it. Names are strings of tokens, and each digit is its own token, which shows
 * where the tokens are. Before them lie a count, the names, and the offset of every 256th name. The
 * addresses come before all that or, since Linux 6.4, after. */
#include "image/loader.h"

typedef struct rea__kallsyms {
    rea__reader data;
    size_t word;
    size_t tokens, token_index, count_at; /* offsets in `data` */
    uint64_t count;
} rea__kallsyms;

static size_t rea__kallsyms_align(const rea__kallsyms *table, uint64_t offset) {
    return (size_t)((offset + table->word - 1) / table->word * table->word);
}

/* `digits` may be the token for '0'. Then the tokens end in an index that agrees. */
static bool rea__find_kallsyms_tokens(rea__kallsyms *table, size_t digits) {
    enum { LONGEST_TABLE = 4096 };
    rea__reader in = rea__rest(&table->data, digits);
    in.size = REA__MIN(in.size, (size_t)LONGEST_TABLE);
    for (int token = '0'; token < 256; token++) rea__read_text(&in);
    table->token_index = rea__kallsyms_align(table, digits + in.at);
    uint64_t zero = rea__field(&table->data, table->token_index + 2 * '0', 2);
    table->tokens = digits - (size_t)zero;
    return !in.failed && zero && zero <= digits &&
           rea__field(&table->data, table->token_index + 2 * '9', 2) == zero + 18;
}

static rea__reader rea__next_kallsyms_name(rea__reader *names) {
    uint64_t length = rea__leb128(names, false);
    rea__reader name = rea__slice(names, names->at, length);
    rea__take(names, length);
    return name;
}

static bool rea__find_kallsyms_names(rea__loader *loader, rea__kallsyms *table) {
    for (size_t at = table->tokens / table->word * table->word; at; at -= table->word) {
        uint64_t count = rea__field(&table->data, at, table->word), index = 0, marked = 0;
        if (count <= 256 || count > (table->tokens - at) / 2) continue;
        rea__reader names = rea__rest(&table->data, at + table->word);
        for (; index < count && rea__next_kallsyms_name(&names).size; index++)
            if (index == 255) marked = names.at;
        if (index / 8 > loader->budget / 2) return false;
        rea__spend(loader, index / 8);
        size_t markers = rea__kallsyms_align(table, at + table->word + names.at);
        if (index < count || rea__field(&table->data, markers, 8) != marked << 32) continue;
        table->count = count;
        table->count_at = at;
        return true;
    }
    return false;
}

static void rea__add_kallsyms(rea__loader *loader, const rea__kallsyms *table) {
    const rea__reader *data = &table->data;
    size_t offsets_size = rea__kallsyms_align(table, 4 * table->count);
    uint64_t base_at = table->count_at - table->word, offsets = base_at - offsets_size;
    if (!rea__is_code(loader, rea__field(data, base_at, table->word))) {
        offsets = table->token_index + 2 * 256;
        base_at = offsets + offsets_size;
    }
    uint64_t base = rea__field(data, base_at, table->word);
    /* Where per-CPU variables take the positive offsets, the rest count down from -1. */
    bool counts_down = rea__field(data, offsets + 4 * (table->count - 1), 4) >> 31;
    rea__reader names = rea__rest(data, table->count_at + table->word);
    for (uint64_t i = 0; i < table->count && rea__is_code(loader, base); i++) {
        uint32_t offset = (uint32_t)rea__field(data, offsets + 4 * i, 4);
        uint64_t address = base + (counts_down ? (uint32_t)~offset : offset);
        char name[514]; /* a letter for its type, then the name */
        size_t length = 0;
        for (rea__reader in = rea__next_kallsyms_name(&names); rea__remaining(&in);) {
            uint64_t token = rea__field(data, table->token_index + 2 * (size_t)rea__u8(&in), 2);
            for (const char *c = rea__text_at(data, table->tokens + token);
                 *c && length < sizeof name; c++)
                name[length++] = *c;
        }
        rea__spend(loader, length);
        if (length < 2 || !rea__is_code(loader, address)) continue;
        const char *text = rea__copy_text(loader->keep, name + 1, length - 1);
        if (*text != '.' && !rea__has_prefix(text, "__pfx_"))
            rea__add_symbol(loader, text, address, REA__SYMBOL_FUNCTION,
                            *name == 't' ? REA__LOCAL : REA__GLOBAL);
    }
}

void rea__read_kallsyms(rea__loader *loader) {
    static const char digits[] = "0\0001\0002\0003\0004\0005\0006\0007\0008\0009";
    const rea__segment *section = rea__segment_named(loader->image, ".rodata");
    if (!section) return;
    rea__kallsyms table;
    REA__ZERO(table);
    table.data = rea__reader_of(section->bytes, section->size);
    table.word = loader->image->pointer_size;
    for (size_t at = 0; at + sizeof digits <= section->size; at++) {
        if (section->bytes[at] != '0' || memcmp(section->bytes + at, digits, sizeof digits) != 0)
            continue;
        rea__spend(loader, 256);
        if (!rea__find_kallsyms_tokens(&table, at)) continue;
        if (rea__find_kallsyms_names(loader, &table)) rea__add_kallsyms(loader, &table);
        return;
    }
}
