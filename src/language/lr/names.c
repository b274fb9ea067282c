/* The names of a parser's symbols, where its file has them: bison's yytname, byacc's yyname and
 * lemon's yyTokenName. Each is a list of texts with one that is always there. A compiler may have
 * turned its pointers into 32-bit offsets from its start. */
#include "language/lr/search.h"

#define REA__MAX_NAME_LISTS 256
#define REA__MAX_NAME_BYTES 200

typedef struct rea__name_list {
    uint64_t address;
    bool is_relative;
} rea__name_list;

typedef REA__ARRAY(rea__name_list) rea__name_lists;

/* NULL for a null pointer, and "" for anything else that is no name. */
static const char *rea__listed_name(const rea__image *image, rea__name_list list, size_t index) {
    size_t width = list.is_relative ? 4 : image->pointer_size;
    rea__reader slot = rea__reader_at(image, list.address + index * width);
    uint64_t pointer = rea__read(&slot, width);
    if (!pointer) return slot.failed ? "" : NULL;
    if (list.is_relative) pointer = list.address + (uint64_t)rea__signed(pointer, 4);
    rea__reader text = rea__reader_at(image, pointer);
    text.size = REA__MIN(text.size, REA__MAX_NAME_BYTES);
    return rea__read_text(&text);
}

static bool rea__is_named(const char *name, const char *expected) {
    return name && strcmp(name, expected) == 0;
}

/* Appends the lists that have `text` at `index`. */
static void rea__find_name_lists(rea__arena *arena, const rea__image *image, const rea__lr *lr,
                                 const char *text, size_t index, rea__name_lists *lists) {
    const rea__segment *home = rea__segment_at(image, lr->tables.actions.address);
    rea__addresses copies = {NULL, 0, 0};
    for (uint64_t address = 0;
         copies.count < REA__MAX_NAME_LISTS &&
         (address = rea__find_text(image, text, strlen(text) + 1, address + 1));)
        REA__PUSH(arena, copies, address);
    size_t count = lists->count;
    for (uint64_t slot = 0;
         lists->count < REA__MAX_NAME_LISTS &&
         (slot = rea__find_pointer(image, copies.items, copies.count, slot + 1));) {
        rea__name_list list = {slot - index * image->pointer_size, false};
        REA__PUSH(arena, *lists, list);
    }
    bool has_pointers = lists->count > count && copies.count == 1;
    for (size_t i = 0; !has_pointers && image->bits == 64 && i < REA__MIN(copies.count, 4); i++) {
        size_t end = home->size - REA__MIN(home->size, 3);
        uint32_t offset = (uint32_t)(copies.items[i] - home->start + 4 * index);
        for (size_t at = 0; lists->count < 2 * REA__MAX_NAME_LISTS &&
                            (at = rea__find_word(home->bytes, at, end, offset, 1)) < end;
             at++) {
            rea__name_list list = {home->start + at - 4 * index, true};
            if (list.address % 4 == 0) REA__PUSH(arena, *lists, list);
        }
    }
}

/* Where a symbol's name is in its generator's list, or SIZE_MAX. */
static size_t rea__place_of_name(const rea__lr *lr, uint32_t symbol) {
    if (lr->generator == REA__BISON) return symbol;
    if (symbol == lr->token_count || (lr->generator == REA__BYACC && symbol > lr->token_count))
        return SIZE_MAX;
    return lr->values[symbol] < 0 ? SIZE_MAX : (size_t)lr->values[symbol];
}

/* Reads a list's names into `names`. Returns false unless they fit the parser. */
static bool rea__read_names(const rea__image *image, const rea__lr *lr, rea__name_list list,
                            const char **names) {
    for (uint32_t symbol = 0; symbol < lr->symbol_count; symbol++) {
        size_t index = rea__place_of_name(lr, symbol);
        const char *name = names[symbol] =
            index == SIZE_MAX ? NULL : rea__listed_name(image, list, index);
        if (index == SIZE_MAX || (symbol == REA__ERROR_TOKEN && lr->generator == REA__BYACC))
            continue;
        if (!name || !*name) return false;
        /* A character is its own token, and lemon tells tokens by their capital. */
        bool is_token = symbol < lr->token_count;
        if (lr->generator == REA__LEMON
                ? symbol && is_token != ((unsigned)*name - 'A' < 26)
                : name[0] == '\'' && name[1] != '\\' && name[1] && name[2] == '\'' && !name[3] &&
                      lr->tables.translate && is_token && lr->values[symbol] < 256 &&
                      lr->values[symbol] != name[1])
            return false;
    }
    if (lr->generator == REA__BISON) {
        const char *next = rea__listed_name(image, list, lr->symbol_count);
        return (rea__is_named(names[1], "error") || rea__is_named(names[1], "YYerror")) &&
               (!next || list.is_relative || !*next);
    }
    /* A recent byacc lists the nonterminals after the tokens. */
    size_t index = (size_t)lr->values[lr->token_count - 1], end = index + lr->token_count + 1024;
    while (lr->generator == REA__BYACC && index < end &&
           !rea__is_named(rea__listed_name(image, list, index), "$accept"))
        index++;
    for (uint32_t symbol = lr->token_count;
         lr->generator == REA__BYACC && index < end && symbol < lr->symbol_count; symbol++)
        names[symbol] = rea__listed_name(image, list, index++);
    return true;
}

void rea__find_symbol_names(rea__job *job, const rea__image *image, rea__lr *parsers,
                            size_t count) {
    rea__map taken;
    REA__ZERO(taken);
    for (rea__lr *lr = parsers; image->pointer_size && lr != parsers + count; lr++) {
        rea__name_lists lists = {NULL, 0, 0};
        if (lr->generator == REA__BISON)
            rea__find_name_lists(&job->scratch, image, lr, "$accept", lr->token_count, &lists);
        if (lr->generator == REA__LEMON)
            rea__find_name_lists(&job->scratch, image, lr, "$", 0, &lists);
        if (lr->generator == REA__BYACC) {
            rea__find_name_lists(&job->scratch, image, lr, "end-of-file", 0, &lists);
            rea__find_name_lists(&job->scratch, image, lr, "$end", 0, &lists);
        }
        /* Parsers of one shape have their lists in the order of their tables. */
        rea__sort(&job->scratch, lists.items, lists.count, sizeof *lists.items);
        const char **names = REA__NEW(&job->scratch, const char *, lr->symbol_count);
        for (size_t i = 0; i < lists.count && !lr->names; i++) {
            if (rea__map_get(&taken, lists.items[i].address) != REA_NONE ||
                !rea__read_names(image, lr, lists.items[i], names))
                continue;
            *rea__map_place(&job->scratch, &taken, lists.items[i].address) = 1;
            lr->names = REA__COPY(&job->keep, const char *, names, lr->symbol_count);
        }
    }
}
