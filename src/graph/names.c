/* The spelling of names, apart from any graph. */
#include "graph/names.h"

size_t rea__make_up_name(char *out, uint64_t address) {
    size_t length = 5;
    for (uint64_t rest = address >> 4; rest; rest >>= 4) length++;
    memcpy(out, "sub_", 4);
    for (size_t i = length; i-- > 4; address >>= 4) out[i] = "0123456789abcdef"[address & 15];
    out[length] = '\0';
    return length + 1;
}

const char *rea__demangle(rea__job *job, rea__name_buffer *buffer, const char *name) {
    const rea_demangler *demangler = &job->options.demangler;
    if (!demangler->demangle || (*name == 's' && !strncmp(name, "sub_", 4))) return NULL;
    size_t length = 1023;
    do {
        REA__RESERVE(&job->scratch, *buffer, length + 1);
        length = demangler->demangle(demangler->user, name, buffer->items, buffer->capacity);
    } while (length >= buffer->capacity && length < SIZE_MAX);
    return length && length < buffer->capacity ? buffer->items : NULL;
}

size_t rea__parameters_start(const char *name) {
    /* They are the last parentheses, unless a name follows, as in "(anonymous namespace)::f". */
    const char *close = strrchr(name, ')');
    if (close && !strchr(close, ':') && !strchr(close, '>') && close[1] != '.') {
        size_t depth = 0;
        for (size_t at = (size_t)(close - name); at; at--) {
            depth += name[at] == ')';
            if (name[at] == '(' && !--depth) return at;
        }
    }
    return strlen(name);
}

bool rea__matches_pattern(const char *pattern, const char *text, size_t size) {
    const char *after_star = NULL;
    size_t at = 0, star_end = 0;
    while (at < size) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = at;
        } else if (*pattern && (*pattern == '?' || *pattern == text[at])) {
            pattern++;
            at++;
        } else if (after_star) {
            pattern = after_star;
            at = ++star_end;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}
