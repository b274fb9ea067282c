/* The words of a hints file: its lines, numbers and lists, as people type and save them. Names may
 * hold spaces, commas and arrows, as demangled ones do. */
#include "base/words.h"
#include "depth/hints.h"

char *rea__trim(char *text) {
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

/* Decimal or hex, with an optional unit. A fraction is rounded up, and needs a unit, since 4.096
 * may mean thousands. */
uint64_t rea__take_hint_number(rea__job *job, char *text, uint64_t most) {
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
    if (*word == '?')
        rea__fail(job, REA_ERROR_FORMAT, "this question is open: put a number in place of the '?'");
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

char *rea__cut_at_word(char *text, const char *word) {
    size_t size = strlen(word);
    for (char *at = strstr(text, word); at; at = strstr(at + 1, word)) {
        if (at == text || at[-1] != ' ' || at[size] != ' ') continue;
        *at = '\0';
        rea__trim(text);
        return rea__trim(at + size);
    }
    return NULL;
}

char *rea__cut_after_number(char *text, const char *word) {
    for (char *at = strchr(text, ' '); at; at = strchr(at + 1, ' '))
        if (rea__is_digit(at[1]) || at[1] == '?') return rea__cut_at_word(at + 1, word);
    return NULL;
}

static bool rea__follows_operator(const char *text, const char *at) {
    return at - text >= 8 && !strncmp(at - 8, "operator", 8);
}

char *rea__cut_at_arrow(char *text) {
    char *arrow = strstr(text, "->");
    while (arrow && rea__follows_operator(text, arrow)) arrow = strstr(arrow + 2, "->");
    if (!arrow) return NULL;
    *arrow = '\0';
    return rea__trim(arrow + 2);
}

/* Names are separated by commas, but not by those between brackets. */
char *rea__take_listed_name(char **list) {
    char *text = *list, *end = text;
    if (!*text) return NULL;
    for (size_t depth = 0;; end++) {
        if (rea__follows_operator(text, end)) end += *end == ',' ? 1 : strspn(end, "<>=-");
        if (!*end || (!depth && *end == ',')) break;
        depth += *end == '(' || *end == '<';
        depth -= depth && (*end == ')' || *end == '>');
    }
    if (*end) *end++ = '\0';
    *list = end;
    return rea__trim(text);
}

size_t rea__copy_hint_line(rea__job *job, const rea_hints_file *file, size_t at, char *line) {
    const char *text = file->text;
    size_t used = 0, size = file->size;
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
        bool starts_comment = !is_comment && c == '#' && !is_in_name;
        is_comment |= starts_comment;
        if (used < REA__LONGEST_HINT)
            line[used++] = (char)(starts_comment ? '\0' : c);
        else if (!is_comment)
            rea__fail(job, REA_ERROR_LIMIT, "the line is past the limit of 64 KiB");
    }
    line[used] = line[used + 1] = '\0';
    return at + 1 + (size - at >= 2 && text[at] == '\r' && text[at + 1] == '\n');
}
