/* The JSON reader. Strings are unescaped in a copy of the input, which never makes them longer. */
#include "trace/json.h"

#include <stdlib.h>

typedef struct rea__json_parser {
    rea__job *job;
    char *start, *at, *end; /* a NUL lies at `end` */
    REA__ARRAY(rea__json) values;
} rea__json_parser;

static REA__NORETURN void rea__bad_json(const rea__json_parser *parser) {
    if (parser->at >= parser->end) rea__fail(parser->job, REA_ERROR_FORMAT, "the JSON is cut off");
    rea__fail(parser->job, REA_ERROR_FORMAT, "the JSON is malformed at byte %llu",
              (unsigned long long)(parser->at - parser->start));
}

static bool rea__json_takes(rea__json_parser *parser, char c) {
    parser->at += strspn(parser->at, " \t\r\n");
    if (*parser->at != c) return false;
    parser->at++;
    return true;
}

static uint32_t rea__json_code_unit(rea__json_parser *parser) {
    char digits[5] = {0};
    memcpy(digits, parser->at, (size_t)REA__MIN(4, parser->end - parser->at));
    if (strspn(digits, "0123456789abcdefABCDEF") < 4) rea__bad_json(parser);
    parser->at += 4;
    return (uint32_t)strtoul(digits, NULL, 16);
}

static char *rea__json_code_point(rea__json_parser *parser, char *out) {
    uint32_t point = rea__json_code_unit(parser);
    if (point >> 10 == 0x36 && parser->at[0] == '\\' && parser->at[1] == 'u') {
        parser->at += 2;
        point = 0x10000 + ((point & 0x3ff) << 10 | (rea__json_code_unit(parser) & 0x3ff));
    }
    unsigned more = point >= 0x10000 ? 3 : point >= 0x800 ? 2 : point >= 0x80;
    *out++ = (char)((more ? 0xff80u >> more : 0) | point >> 6 * more);
    while (more--) *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

static const char *rea__json_string(rea__json_parser *parser) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char *text = parser->at, *out = text;
    while (*parser->at != '"') {
        if ((uint8_t)*parser->at < ' ') rea__bad_json(parser);
        char c = *parser->at++;
        if (c != '\\') {
            *out++ = c;
        } else if (*parser->at == 'u') {
            parser->at++;
            out = rea__json_code_point(parser, out);
        } else {
            const char *escape = *parser->at ? strchr(escapes, *parser->at) : NULL;
            if (!escape) rea__bad_json(parser);
            *out++ = meanings[escape - escapes];
            parser->at++;
        }
    }
    parser->at++;
    *out = 0;
    return text;
}

/* Appends a string, a word, or the start of a container, and returns its kind. */
static char rea__json_value(rea__json_parser *parser) {
    rea__json value = {"", 1, 'w'};
    for (const char *kind = "{[\""; value.kind == 'w' && *kind; kind++)
        if (rea__json_takes(parser, *kind)) value.kind = *kind;
    if (value.kind == '"') value.text = rea__json_string(parser);
    if (value.kind == 'w') {
        size_t length = strspn(parser->at, "+-.0123456789Eaeflnrstu");
        if (!length) rea__bad_json(parser);
        value.text = rea__copy_text(&parser->job->scratch, parser->at, length);
        parser->at += length;
    }
    REA__PUSH(&parser->job->scratch, parser->values, value);
    return value.kind;
}

const rea__json *rea__parse_json(rea__job *job, const void *bytes, size_t size) {
    if (size >= UINT32_MAX) rea__fail(job, REA_ERROR_LIMIT, "larger than 4 GiB");
    rea__json_parser parser;
    REA__ZERO(parser);
    parser.job = job;
    parser.start = parser.at = rea__copy_text(&job->scratch, (const char *)bytes, size);
    parser.end = parser.start + size;
    if (!strncmp(parser.at, "\xef\xbb\xbf", 3)) parser.at += 3;
    rea__ids open = {NULL, 0, 0};
    do {
        if (open.count && parser.values.items[open.items[open.count - 1]].kind == '{' &&
            (rea__json_value(&parser) != '"' || !rea__json_takes(&parser, ':')))
            rea__bad_json(&parser);
        char kind = rea__json_value(&parser);
        if ((kind == '{' || kind == '[') && !rea__json_takes(&parser, kind == '{' ? '}' : ']')) {
            REA__PUSH(&job->scratch, open, (uint32_t)parser.values.count - 1);
            continue;
        }
        for (; open.count && !rea__json_takes(&parser, ','); open.count--) {
            rea__json *container = &parser.values.items[open.items[open.count - 1]];
            if (!rea__json_takes(&parser, container->kind == '{' ? '}' : ']'))
                rea__bad_json(&parser);
            container->span = (uint32_t)parser.values.count - open.items[open.count - 1];
        }
    } while (open.count);
    parser.at += strspn(parser.at, " \t\r\n");
    if (parser.at != parser.end) rea__bad_json(&parser);
    return parser.values.items;
}

const rea__json *rea__json_member(const rea__json *object, const char *key, char kind) {
    if (object->kind != '{') return NULL;
    for (const rea__json *at = object + 1; at < object + object->span; at += 1 + at[1].span)
        if (at[1].kind == kind && !strcmp(at->text, key)) return at + 1;
    return NULL;
}
