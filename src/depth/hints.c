/* The hints file. It is data: one hint on a line, with comments after '#'.
 *
 *     calls FUNCTION-OR-SITE -> TARGET, ...      recursion FUNCTION TIMES
 *     alloca FUNCTION-OR-SITE BYTES              import NAME BYTES
 *     depth FUNCTION BYTES
 *
 * Names may hold spaces, as demangled ones do. Every hint must match something, and one that is
 * repeated keeps its larger number, so a slip never makes a bound smaller. */
#include "base/words.h"
#include "depth/stack.h"
#include "graph/names.h"

#include <stdio.h>

#define REA__MOST_HINTS_BYTES ((size_t)16 << 20)
#define REA__LONGEST_HINT ((size_t)64 << 10)
#define REA__MOST_HINTED_CALLS ((size_t)1 << 22)
/* A compiler rounds an alloca up and aligns it, so each moves the stack a little further. */
#define REA__ALLOCA_SLACK 32

typedef struct rea__hint_reader {
    rea__job *job;
    const rea_graph *graph;
    const rea__parts *parts;
    rea__hints hints;
    REA__ARRAY(rea_call) calls;
} rea__hint_reader;

static char *rea__trim(char *text) {
    text += strspn(text, " ");
    size_t size = strlen(text);
    while (size && text[size - 1] == ' ') size--;
    text[size] = '\0';
    return text;
}

static bool rea__is_digit(char c) { return c >= '0' && c <= '9'; }

/* The power of two that a unit stands for, or -1. */
static int rea__shift_of_unit(const char *text) {
    static const char *const units[] = {" b byte bytes times levels calls deep ",
                                        " k kb kib kbytes ", " m mb mib mbytes "};
    char word[8] = "";
    size_t size = strlen(text);
    for (size_t i = 0; i < size && size < sizeof word; i++) word[i] = (char)(text[i] | 0x20);
    for (size_t i = 0; i < REA__COUNT(units); i++)
        if (rea__is_listed(units[i], word)) return 10 * (int)i;
    return size ? -1 : 0;
}

/* Cuts the number off the end of `text`: decimal or hex, with an optional unit. A fraction is
 * rounded up, and needs a unit, since 4.096 may mean thousands. */
static uint64_t rea__take_hint_number(rea__job *job, char *text, uint64_t most) {
    char *word = strrchr(text, ' ');
    if (word && rea__shift_of_unit(word + 1) >= 0) {
        while (word > text && word[-1] == ' ') word--;
        while (word > text && *--word != ' ') continue;
    }
    if (!word || word == text)
        rea__fail(job, REA_ERROR_FORMAT, "expected a function and then a number");
    for (char *end = word++; end > text && strchr(" :=", *end); end--) {
        bool is_operator = *end == '=' && end[-1] != ' ' && strstr(text, "operator");
        if (is_operator) break;
        *end = '\0';
    }
    const char *digits = "0123456789abcdef", *digit;
    bool is_hex = word[0] == '0' && (word[1] | 0x20) == 'x';
    char *first = word + (is_hex ? 2 : 0), *at = first;
    uint64_t value = 0, base = is_hex ? 16 : 10, fraction = 0, scale = 1;
    for (; *at && (digit = (const char *)memchr(digits, *at | 0x20, (size_t)base)) != NULL; at++) {
        value = REA__MIN(value * base + (uint64_t)(digit - digits), most + 1);
        bool ends_group = at[1] && strchr(",_'", at[1]) && strspn(at + 2, "0123456789") == 3;
        at += ends_group;
    }
    bool has_digits = at != first;
    for (at += !is_hex && *at == '.' && rea__is_digit(at[1]); rea__is_digit(*at) && scale < 1000000;
         at++) {
        fraction = fraction * 10 + (uint64_t)(*at - '0');
        scale *= 10;
    }
    int shift = rea__shift_of_unit(at + strspn(at, " "));
    if (!has_digits || shift < 0 || (fraction && !shift))
        rea__fail(job, REA_ERROR_FORMAT, "'%.40s' is not a number such as 4096, 0x1000 or 1.5 KB",
                  word);
    value = (value << shift) + ((fraction << shift) + scale - 1) / scale;
    if (value > most)
        rea__fail(job, REA_ERROR_FORMAT, "%.40s is not between 0 and %llu", word,
                  (unsigned long long)most);
    return value;
}

/* A function, or one instruction of it when the text is an address past its start. */
typedef struct rea__hint_subject {
    const rea_function *function; /* the first of found.functions */
    bool is_site;
    rea__found found;
} rea__hint_subject;

/* Only a line, or a function that is only inlined, can lie in several functions. */
static rea__hint_subject rea__read_sites(rea__hint_reader *reader, char *text) {
    rea__found found = rea__find_one_subject(reader->job, reader->graph, rea__trim(text));
    const rea_function *function = &reader->graph->functions.items[found.functions.items[0]];
    uint64_t start = rea__shown_in(reader->graph, function->id, function->address);
    rea__hint_subject subject = {
        function, found.code.count || (found.is_address && found.address != start), found};
    return subject;
}

static rea__hint_subject rea__read_subject(rea__hint_reader *reader, char *text) {
    rea__hint_subject subject = rea__read_sites(reader, text);
    if (subject.found.code.count)
        rea__fail(reader->job, REA_ERROR_ARGUMENT,
                  "%.200s is only a part of %.200s, and this hint needs a whole function",
                  rea__trim(text), subject.function->name);
    return subject;
}

static bool rea__subject_covers(const rea__hint_reader *reader, const rea__hint_subject *subject,
                                rea_id function, uint64_t address) {
    if (subject->found.code.count)
        return rea__found_code_at(&subject->found, reader->graph->functions.items[function].module,
                                  address) != NULL;
    return !subject->is_site ||
           rea__shown_in(reader->graph, function, address) == subject->found.address;
}

static REA__NORETURN void rea__fail_to_match(rea__job *job, const rea__hint_subject *subject,
                                             const char *what) {
    if (!subject->is_site || subject->found.code.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "%.200s has no %s%s", subject->function->name, what,
                  subject->is_site ? " there" : "");
    rea__fail(job, REA_ERROR_ARGUMENT, "%.200s has no %s at 0x%llx", subject->function->name, what,
              (unsigned long long)subject->found.address);
}

/* Names are separated by commas, but not by those between brackets. */
static rea__ids rea__read_targets(rea__hint_reader *reader, char *text) {
    rea__ids targets;
    REA__ZERO(targets);
    if (!strcmp(text, "none")) return targets;
    if (!*text) rea__fail(reader->job, REA_ERROR_FORMAT, "expected targets, or 'none', after '->'");
    while (*text) {
        char *end = text;
        for (size_t depth = 0;; end++) {
            bool is_operator = end - text >= 8 && !strncmp(end - 8, "operator", 8);
            if (is_operator) end += *end == ',' ? 1 : strspn(end, "<>=-");
            if (!*end || (!depth && *end == ',')) break;
            depth += *end == '(' || *end == '<';
            depth -= depth && (*end == ')' || *end == '>');
        }
        if (*end) *end++ = '\0';
        rea__hint_subject target = rea__read_subject(reader, text);
        if (target.is_site) rea__fail_to_match(reader->job, &target, "entry");
        REA__PUSH(&reader->job->scratch, targets, target.function->id);
        text = end;
    }
    return targets;
}

static void rea__add_hinted_calls(rea__hint_reader *reader, const rea_open_call *open,
                                  const rea__ids *targets) {
    if (reader->calls.count + targets->count > REA__MOST_HINTED_CALLS)
        rea__fail(reader->job, REA_ERROR_LIMIT, "the hints are past the limit of 4194304 calls");
    for (size_t i = 0; i < targets->count; i++) {
        rea_call call = {open->site,       open->height,  open->from,      targets->items[i],
                         REA__CALL_HINTED, open->is_tail, open->is_dynamic};
        REA__PUSH(&reader->job->scratch, reader->calls, call);
    }
}

static void rea__read_calls_hint(rea__hint_reader *reader, char *text) {
    char *arrow = strstr(text, "->");
    while (arrow && arrow - text >= 8 && !strncmp(arrow - 8, "operator", 8))
        arrow = strstr(arrow + 2, "->");
    if (!arrow)
        rea__fail(reader->job, REA_ERROR_FORMAT, "expected 'calls FUNCTION -> TARGET, ...'");
    *arrow = '\0';
    rea__hint_subject subject = rea__read_sites(reader, text);
    rea__ids targets = rea__read_targets(reader, rea__trim(arrow + 2));
    bool matches = subject.function->is_import;
    rea_open_call from_import = {0, 0, subject.function->id, -1, false, false};
    reader->hints.functions[subject.function->id].has_callbacks = matches;
    if (matches) rea__add_hinted_calls(reader, &from_import, &targets);
    for (const rea_id *f = subject.found.functions.items; f < REA__END(subject.found.functions);
         f++) {
        REA__EACH (i, reader->parts->open_calls, *f) {
            const rea_open_call *open = &reader->parts->open_calls.items[i];
            if (!rea__subject_covers(reader, &subject, *f, open->site)) continue;
            matches = reader->hints.is_closed[i] = true;
            rea__add_hinted_calls(reader, open, &targets);
        }
    }
    if (!matches) rea__fail_to_match(reader->job, &subject, "open call");
}

static void rea__read_recursion_hint(rea__hint_reader *reader, char *text) {
    uint32_t times = (uint32_t)rea__take_hint_number(reader->job, text, UINT32_MAX);
    rea__function_hint *hint =
        &reader->hints.functions[rea__read_subject(reader, text).function->id];
    hint->times = REA__MAX(hint->times, REA__MAX(times, 1u));
    hint->place = rea__format(&reader->job->scratch, "%s", reader->job->subject);
}

/* Returns whether the subject covers any alloca of the function. */
static bool rea__hint_alloca_sites(rea__hint_reader *reader, const rea__hint_subject *subject,
                                   rea_id function, uint64_t bytes) {
    rea__function_hint *hint = &reader->hints.functions[function];
    const rea__routine *routine = rea__routine_of(reader->graph, function);
    bool matches = false;
    for (uint32_t i = 0; routine && i < routine->alloca_count; i++) {
        if (!rea__subject_covers(reader, subject, function, routine->allocas[i])) continue;
        if (!hint->is_alloca_set)
            hint->is_alloca_set = REA__NEW(&reader->job->scratch, bool, routine->alloca_count);
        if (hint->is_alloca_set[i])
            rea__fail(reader->job, REA_ERROR_FORMAT, "this alloca has a hint already");
        matches = hint->is_alloca_set[i] = true;
        hint->bytes += bytes + REA__ALLOCA_SLACK;
    }
    return matches;
}

static void rea__read_alloca_hint(rea__hint_reader *reader, char *text) {
    uint64_t bytes = rea__take_hint_number(reader->job, text, (uint64_t)1 << 40);
    rea__hint_subject subject = rea__read_sites(reader, text);
    rea__function_hint *hint = &reader->hints.functions[subject.function->id];
    const rea__routine *routine = rea__routine_of(reader->graph, subject.function->id);
    uint32_t count = routine ? routine->alloca_count : 0;
    if (!subject.is_site && (count || subject.function->frame.kind == REA_FRAME_DYNAMIC)) {
        bytes += (uint64_t)REA__MAX(count, 1u) * REA__ALLOCA_SLACK;
        hint->bytes = REA__MAX(hint->bytes, bytes);
        hint->has_bytes = true;
        return;
    }
    bool matches = false;
    for (const rea_id *f = subject.found.functions.items; f < REA__END(subject.found.functions);
         f++)
        matches |= rea__hint_alloca_sites(reader, &subject, *f, bytes);
    if (!matches) rea__fail_to_match(reader->job, &subject, "alloca");
}

static void rea__read_import_hint(rea__hint_reader *reader, char *text) {
    uint64_t bytes = rea__take_hint_number(reader->job, text, (uint64_t)1 << 40);
    const rea_function *function = rea__read_subject(reader, text).function;
    if (!function->is_import)
        rea__fail(reader->job, REA_ERROR_ARGUMENT,
                  "%.200s is no import: a file defines it, so hint its depth", function->name);
    rea__function_hint *hint = &reader->hints.functions[function->id];
    /* Even an import that does nothing has its return address. */
    bytes = REA__MAX(bytes, function->frame.size);
    hint->bytes = REA__MAX(hint->bytes, bytes);
    hint->has_bytes = true;
}

static void rea__read_depth_hint(rea__hint_reader *reader, char *text) {
    uint64_t bytes = rea__take_hint_number(reader->job, text, (uint64_t)1 << 40);
    rea__hint_subject subject = rea__read_subject(reader, text);
    const rea_function *function = subject.function;
    if (subject.is_site) rea__fail_to_match(reader->job, &subject, "entry");
    if (function->is_import)
        rea__fail(reader->job, REA_ERROR_ARGUMENT,
                  "no file defines %.200s, so hint it as an import", function->name);
    uint64_t own = rea__add_saturating(function->frame.size, function->frame.red_zone);
    if (bytes && bytes < own)
        rea__fail(reader->job, REA_ERROR_ARGUMENT, "%.200s alone takes %llu bytes", function->name,
                  (unsigned long long)own);
    rea__function_hint *hint = &reader->hints.functions[function->id];
    /* A depth of 0 leaves the function out, but for its return address. */
    const rea__image *image = rea__image_of(reader->graph, function->module);
    if (!bytes) bytes = image ? image->pointer_size : 1;
    hint->depth = REA__MAX(hint->depth, bytes);
}

static void rea__read_hint(rea__hint_reader *reader, char *text) {
    static const struct {
        const char *word;
        void (*read)(rea__hint_reader *reader, char *text);
    } kinds[] = {{"calls", rea__read_calls_hint},
                 {"recursion", rea__read_recursion_hint},
                 {"alloca", rea__read_alloca_hint},
                 {"import", rea__read_import_hint},
                 {"depth", rea__read_depth_hint}};
    size_t size = strcspn(text, " ");
    for (size_t i = 0; i < REA__COUNT(kinds); i++) {
        size_t same = 0;
        while (same < size && (text[same] | 0x20) == kinds[i].word[same]) same++;
        if (same < size || kinds[i].word[size]) continue;
        kinds[i].read(reader, rea__trim(text + size));
        return;
    }
    rea__fail(reader->job, REA_ERROR_FORMAT,
              "'%.*s' is no hint; expected calls, recursion, alloca, import or depth",
              (int)REA__MIN(size, (size_t)40), text);
}

/* Copies the next line without its comment, and with plain spaces for tabs, no-break spaces and
 * byte-order marks. Returns where the following one starts. */
static size_t rea__copy_hint_line(rea__job *job, const char *text, size_t size, size_t at,
                                  char *line) {
    size_t used = 0;
    bool is_comment = false;
    for (; at < size && text[at] != '\n' && text[at] != '\r'; at++) {
        char c = text[at];
        size_t blank = c == '\t' || c == '\f' || c == '\v';
        if (size - at >= 2 && !memcmp(text + at, "\xc2\xa0", 2)) blank = 2;
        if (size - at >= 3 && !memcmp(text + at, "\xef\xbb\xbf", 3)) blank = 3;
        if (blank) at += blank - 1;
        if (blank) c = ' ';
        if ((uint8_t)c < ' ')
            rea__fail(job, REA_ERROR_FORMAT, "this is not UTF-8 text; save the hints as UTF-8");
        /* A name may hold '#' before a number, as a lambda's and an ordinal's do. */
        bool is_in_name =
            used && line[used - 1] != ' ' && at + 1 < size && rea__is_digit(text[at + 1]);
        is_comment |= c == '#' && !is_in_name;
        if (is_comment) continue;
        if (used == REA__LONGEST_HINT)
            rea__fail(job, REA_ERROR_LIMIT, "the line is past the limit of 64 KiB");
        line[used++] = c;
    }
    line[used] = '\0';
    return at + 1 + (size - at >= 2 && text[at] == '\r' && text[at + 1] == '\n');
}

static void rea__read_hints_file(rea__hint_reader *reader, const rea_hints_file *file, char *line) {
    rea__job *job = reader->job;
    const char *name = job->subject = file->name ? file->name : "hints";
    if (file->size > REA__MOST_HINTS_BYTES)
        rea__fail(job, REA_ERROR_LIMIT, "the hints are past the limit of 16 MiB");
    size_t place_size = strlen(name) + 16;
    char *place = REA__NEW_RAW(&job->scratch, char, place_size);
    job->subject = place;
    unsigned number = 0;
    for (size_t at = 0; at < file->size;) {
        snprintf(place, place_size, "%s:%u", name, ++number);
        at = rea__copy_hint_line(job, file->text, file->size, at, line);
        char *text = rea__trim(line);
        if (*text) rea__read_hint(reader, text);
    }
    job->subject = NULL;
}

rea__hints rea__read_hints(rea__job *job, const rea_graph *graph,
                           const rea_stack_options *options) {
    rea__hint_reader reader;
    REA__ZERO(reader);
    if (!options->hints && !options->hints_file_count) return reader.hints;
    rea__arena *arena = &job->scratch;
    size_t count = graph->functions.count;
    reader.job = job;
    reader.graph = graph;
    reader.parts = rea__require(job, graph, REA__PART_SITES);
    reader.hints.functions = REA__NEW(arena, rea__function_hint, count);
    reader.hints.is_closed = REA__NEW(arena, bool, reader.parts->open_calls.first[count]);

    char *line = REA__NEW_RAW(arena, char, REA__LONGEST_HINT + 1);
    rea_hints_file first = {options->hints, options->hints_size, options->hints_name};
    if (first.text) rea__read_hints_file(&reader, &first, line);
    for (size_t i = 0; i < options->hints_file_count; i++)
        rea__read_hints_file(&reader, &options->hints_files[i], line);
    reader.hints.calls.function_count = count;
    reader.hints.calls.items = REA__GROUP_BY(arena, rea_call, from, reader.calls.items,
                                             reader.calls.count, count, &reader.hints.calls.first);
    return reader.hints;
}
