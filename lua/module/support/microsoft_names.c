/* Demangles the C++ names of Microsoft's compiler, for which Linux has no small library. They are
 * spelled as GCC's are, with no return type, access or calling convention, so one way of naming a
 * function serves both. A recursive descent builds each piece of text in a pool. A name that is
 * malformed, nests too deeply or outgrows the pool stays mangled. */
#include "../binding.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEPTH = 64, REMEMBERED = 10, LONGEST_MANGLED = 4096, POOL_PER_BYTE = 256 };

/* A digit stands for one of the first ten names or parameter types. A template has its own. */
typedef struct memory {
    const char *items[REMEMBERED];
    int count;
} memory;

typedef struct parser {
    const char *at;
    char *pool;
    size_t room;
    int depth;
    memory names, parameters;
    jmp_buf failed;
} parser;

/* A declarator goes between the halves, as in "int (*" and ")[3]". */
typedef struct type {
    const char *left, *right;
} type;

typedef struct signature {
    type result;
    const char *parameters; /* in parentheses, and what follows them */
} signature;

static _Noreturn void fail(parser *p) { longjmp(p->failed, 1); }

__attribute__((format(printf, 2, 3))) static const char *text(parser *p, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(p->pool, p->room, format, arguments);
    va_end(arguments);
    if (size >= p->room) fail(p);
    p->pool += size + 1;
    p->room -= size + 1;
    return p->pool - size - 1;
}

static const char *whole(parser *p, type t) {
    return *t.right ? text(p, "%s%s", t.left, t.right) : t.left;
}

static const char *append(parser *p, const char *list, const char *item) {
    return *list ? text(p, "%s, %s", list, item) : item;
}

static bool take(parser *p, const char *prefix) {
    if (strncmp(p->at, prefix, strlen(prefix)) != 0) return false;
    p->at += strlen(prefix);
    return true;
}

static bool is_next(const parser *p, char first, char last) {
    return *p->at >= first && *p->at <= last;
}

/* Takes a character of a range, and gives its place there. */
static int take_between(parser *p, char first, char last) {
    if (!is_next(p, first, last)) fail(p);
    return *p->at++ - first;
}

static const char *take_number(parser *p) {
    const char *sign = take(p, "?") ? "-" : "";
    uint64_t value = 0;
    if (is_next(p, '0', '9'))
        value = (uint64_t)take_between(p, '0', '9') + 1;
    else
        while (!take(p, "@")) value = value << 4 | (uint64_t)take_between(p, 'A', 'P');
    return text(p, "%s%" PRIu64, sign, value);
}

static const char *const qualifiers[] = {"", " const", " volatile", " const volatile"};

static const char *take_qualifiers(parser *p) { return qualifiers[take_between(p, 'A', 'D')]; }

/* __ptr64, __restrict and __unaligned tell no two functions apart. */
static void skip_pointer_marks(parser *p) { p->at += strspn(p->at, "EIF"); }

static const char *remember(memory *in, const char *item) {
    if (in->count < REMEMBERED) in->items[in->count++] = item;
    return item;
}

static const char *remember_name(parser *p, const char *name) {
    for (int i = 0; i < p->names.count; i++)
        if (!strcmp(p->names.items[i], name)) return name;
    return remember(&p->names, name);
}

static const char *recall(parser *p, const memory *in) {
    return in->items[take_between(p, '0', (char)('0' + in->count - 1))];
}

static const char *take_word(parser *p) {
    size_t size = strcspn(p->at, "@");
    if (!size || !p->at[size]) fail(p);
    p->at += size + 1;
    return text(p, "%.*s", (int)size, p->at - size - 1);
}

static const char *take_symbol(parser *p);
static type take_type(parser *p);

/* ---- names ---- */

/* A constructor's name starts with one of these until its class is known, and so does a
 * conversion's until its type is. */
#define CONSTRUCTOR "\1"
#define DESTRUCTOR "\2"
#define CONVERSION "\3"

static const char *take_operator(parser *p) {
    static const char *const names[][2] = {{"0", CONSTRUCTOR},
                                           {"1", DESTRUCTOR},
                                           {"B", CONVERSION},
                                           {"_7", "`vftable'"},
                                           {"_8", "`vbtable'"},
                                           {"_9", "`vcall'"},
                                           {"_D", "`vbase dtor'"},
                                           {"_E", "`vector deleting dtor'"},
                                           {"_F", "`default ctor closure'"},
                                           {"_G", "`scalar deleting dtor'"},
                                           {"_H", "`vector ctor iterator'"},
                                           {"_I", "`vector dtor iterator'"},
                                           {"_L", "`eh vector ctor iterator'"},
                                           {"_M", "`eh vector dtor iterator'"},
                                           {"_O", "`copy ctor closure'"}};
    static const char *const operators[][2] = {
        {"2", " new"},    {"3", " delete"},    {"4", "="},           {"5", ">>"},   {"6", "<<"},
        {"7", "!"},       {"8", "=="},         {"9", "!="},          {"A", "[]"},   {"C", "->"},
        {"D", "*"},       {"E", "++"},         {"F", "--"},          {"G", "-"},    {"H", "+"},
        {"I", "&"},       {"J", "->*"},        {"K", "/"},           {"L", "%"},    {"M", "<"},
        {"N", "<="},      {"O", ">"},          {"P", ">="},          {"Q", ","},    {"R", "()"},
        {"S", "~"},       {"T", "^"},          {"U", "|"},           {"V", "&&"},   {"W", "||"},
        {"X", "*="},      {"Y", "+="},         {"Z", "-="},          {"_0", "/="},  {"_1", "%="},
        {"_2", ">>="},    {"_3", "<<="},       {"_4", "&="},         {"_5", "|="},  {"_6", "^="},
        {"_U", " new[]"}, {"_V", " delete[]"}, {"__L", " co_await"}, {"__M", "<=>"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (take(p, names[i][0])) return names[i][1];
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
        if (take(p, operators[i][0])) return text(p, "operator%s", operators[i][1]);
    if (!take(p, "__K")) fail(p);
    return text(p, "operator\"\" %s", take_word(p));
}

static const char *take_plain_name(parser *p) {
    if (is_next(p, '0', '9')) return recall(p, &p->names);
    return take(p, "?") ? take_operator(p) : remember_name(p, take_word(p));
}

static const char *take_type_name(parser *p);

static const char *take_template_argument(parser *p) {
    if (take(p, "$$Y")) return take_type_name(p);
    if (take(p, "$M")) /* the type of an `auto` value */
        take_type(p);
    else if (p->at[0] != '$' || p->at[1] == '$' || !take(p, "$"))
        return whole(p, take_type(p));
    if (take(p, "0")) return take_number(p);
    if (take(p, "E")) return take_symbol(p);
    int offsets = take(p, "1") ? 0 : 1 + take_between(p, 'H', 'J');
    const char *target = take_symbol(p);
    while (offsets--) take_number(p);
    return text(p, "&%s", target);
}

static void go_deeper(parser *p) {
    if (++p->depth > MOST_DEPTH) fail(p);
}

static const char *take_template(parser *p) {
    go_deeper(p);
    memory names = p->names, parameters = p->parameters;
    p->names.count = p->parameters.count = 0;
    const char *name = take_plain_name(p), *list = "";
    while (!take(p, "@")) {
        bool is_empty_pack = take(p, "$S") || take(p, "$$V") || take(p, "$$$V") || take(p, "$$Z");
        if (!is_empty_pack) list = append(p, list, take_template_argument(p));
    }
    p->names = names;
    p->parameters = parameters;
    p->depth--;
    return text(p, "%s%s<%s>", name, name[strlen(name) - 1] == '<' ? " " : "", list);
}

static const char *take_scope(parser *p) {
    if (take(p, "?$")) return remember_name(p, take_template(p));
    if (take(p, "?A0x")) {
        take_word(p);
        return remember(&p->names, "(anonymous namespace)");
    }
    if (!take(p, "?")) return take_plain_name(p);
    take_number(p); /* of the block in a function */
    if (!take(p, "?")) fail(p);
    return take_symbol(p);
}

/* Scopes follow a name, the innermost first. */
static const char *in_scopes(parser *p, const char *name) {
    while (!take(p, "@")) name = text(p, "%s::%s", take_scope(p), name);
    return name;
}

static const char *take_type_name(parser *p) { return in_scopes(p, take_scope(p)); }

/* ---- types ---- */

static type take_qualified_type(parser *p, const char *constness) {
    if (!*constness || is_next(p, 'P', 'S')) return take_type(p); /* a pointer repeats its own */
    type inner = take_type(p);
    return (type){text(p, "%s%s", inner.left, constness), inner.right};
}

static signature take_signature(parser *p, bool has_this) {
    const char *reference = "", *constness = "", *list = "";
    if (has_this) {
        skip_pointer_marks(p);
        reference = take(p, "G") ? " &" : take(p, "H") ? " &&" : "";
        constness = take_qualifiers(p);
    }
    take_between(p, 'A', 'z'); /* the calling convention */
    signature function = {{"", ""}, ""};
    if (!take(p, "@"))
        function.result = take_qualified_type(p, take(p, "?") ? take_qualifiers(p) : "");
    for (bool ended = take(p, "X"); !ended && !take(p, "@");) {
        const char *start = p->at, *parameter;
        if ((ended = take(p, "Z")))
            parameter = "...";
        else
            parameter = is_next(p, '0', '9') ? recall(p, &p->parameters) : whole(p, take_type(p));
        if (p->at - start > 1) remember(&p->parameters, parameter);
        list = append(p, list, parameter);
    }
    bool is_noexcept = take(p, "_E");
    if (!is_noexcept && !take(p, "Z")) fail(p);
    function.parameters =
        text(p, "(%s)%s%s%s", list, constness, reference, is_noexcept ? " noexcept" : "");
    return function;
}

static type take_function_type(parser *p, bool has_this) {
    signature function = take_signature(p, has_this);
    return (type){function.result.left,
                  text(p, "%s%s", function.parameters, function.result.right)};
}

static type take_pointer(parser *p, const char *mark, const char *constness) {
    const char *owner = NULL;
    type target;
    if (take(p, "6")) {
        target = take_function_type(p, false);
    } else if (take(p, "8")) {
        owner = take_type_name(p);
        target = take_function_type(p, true);
    } else {
        skip_pointer_marks(p);
        bool is_member = is_next(p, 'Q', 'T');
        const char *inner = is_member ? qualifiers[take_between(p, 'Q', 'T')] : take_qualifiers(p);
        if (is_member) owner = take_type_name(p);
        target = take_qualified_type(p, inner);
    }
    bool binds_tighter = *target.right == '(' || *target.right == '[';
    const char *gap = binds_tighter ? " (" : owner ? " " : "";
    return (type){text(p, "%s%s%s%s%s%s", target.left, gap, owner ? owner : "", owner ? "::" : "",
                       mark, constness),
                  binds_tighter ? text(p, ")%s", target.right) : target.right};
}

static type take_array(parser *p) {
    const char *sizes = "";
    for (long count = strtol(take_number(p), NULL, 10); count > 0; count--) {
        const char *size = take_number(p);
        sizes = text(p, "%s[%s]", sizes, *size == '0' ? "" : size);
    }
    type element = take_type(p);
    return (type){element.left, text(p, "%s%s", sizes, element.right)};
}

static const char *take_named_type(parser *p) {
    static const char *const basic[][2] = {{"X", "void"},
                                           {"C", "signed char"},
                                           {"D", "char"},
                                           {"E", "unsigned char"},
                                           {"F", "short"},
                                           {"G", "unsigned short"},
                                           {"H", "int"},
                                           {"I", "unsigned int"},
                                           {"J", "long"},
                                           {"K", "unsigned long"},
                                           {"M", "float"},
                                           {"N", "double"},
                                           {"O", "long double"},
                                           {"_J", "long long"},
                                           {"_K", "unsigned long long"},
                                           {"_L", "__int128"},
                                           {"_M", "unsigned __int128"},
                                           {"_N", "bool"},
                                           {"_P", "auto"},
                                           {"_Q", "char8_t"},
                                           {"_S", "char16_t"},
                                           {"_T", "decltype(auto)"},
                                           {"_U", "char32_t"},
                                           {"_W", "wchar_t"},
                                           {"$$T", "std::nullptr_t"}};
    for (size_t i = 0; i < sizeof basic / sizeof *basic; i++)
        if (take(p, basic[i][0])) return basic[i][1];
    if (!take(p, "W4") && !take(p, "?")) take_between(p, 'T', 'V');
    return take_type_name(p);
}

static type take_type(parser *p) {
    go_deeper(p);
    type taken;
    if (is_next(p, 'P', 'S'))
        taken = take_pointer(p, "*", qualifiers[take_between(p, 'P', 'S')]);
    else if (take(p, "A"))
        taken = take_pointer(p, "&", "");
    else if (take(p, "$$Q"))
        taken = take_pointer(p, "&&", "");
    else if (take(p, "$$C"))
        taken = take_qualified_type(p, take_qualifiers(p));
    else if (take(p, "Y") || take(p, "$$BY"))
        taken = take_array(p);
    else if (take(p, "$$A6") || take(p, "$$A8@@"))
        taken = take_function_type(p, p->at[-1] == '@');
    else
        taken = (type){take_named_type(p), ""};
    p->depth--;
    return taken;
}

/* ---- symbols ---- */

/* Takes what follows a function's name. A thunk adjusts `this` by some numbers. */
static const char *take_function(parser *p, const char *scope, const char *name) {
    enum { STATIC = 1, THUNK = 3 };
    bool has_this = true;
    int offsets = 0;
    take(p, "$$J0");
    if (take(p, "$")) {
        offsets = take(p, "R") ? 4 : 2;
        take_between(p, '0', '5');
    } else {
        int kind = take_between(p, 'A', 'Z') / 2;
        has_this = kind < 12 && kind % 4 != STATIC;
        offsets = kind % 4 == THUNK;
    }
    const char *thunk = offsets ? "thunk to " : "";
    while (offsets--) take_number(p);
    signature function = take_signature(p, has_this);
    if (*name == *CONVERSION) name = text(p, "operator %s", whole(p, function.result));
    return text(p, "%s%s%s%s", thunk, scope, name, function.parameters);
}

/* Takes what follows a name, and spells the symbol. */
static const char *take_entity(parser *p, const char *scope, const char *name) {
    if (take(p, "$B")) {
        name = text(p, "%s{%s}", name, take_number(p));
        for (int i = 0; i < 2; i++) take_between(p, 'A', 'Z');
    } else if (is_next(p, '0', '4')) {
        p->at++;
        take_type(p);
        skip_pointer_marks(p);
        if (take_between(p, 'A', 'T') > 3) take_type_name(p);
    } else if (take(p, "6B") || take(p, "7B")) {
        while (!take(p, "@")) name = text(p, "%s{for %s}", name, take_type_name(p));
    } else if (!take(p, "9")) {
        return take_function(p, scope, name);
    }
    return text(p, "%s%s", scope, name);
}

static const char *take_symbol(parser *p) {
    go_deeper(p);
    const char *name, *scope = "";
    if (take(p, "??__E") || take(p, "??__F")) {
        const char *role = p->at[-1] == 'E' ? "initializer" : "atexit destructor";
        bool is_symbol = p->at[0] == '?' && p->at[1] != '$';
        const char *variable = is_symbol ? take_symbol(p) : take_type_name(p);
        if (is_symbol && !take(p, "@@")) fail(p);
        name = text(p, "`dynamic %s for '%s''", role, variable);
    } else {
        if (!take(p, "?")) fail(p);
        name = take(p, "?$") ? take_template(p) : take_plain_name(p);
        const char *owner = take(p, "@") ? NULL : take_scope(p);
        if (owner) scope = text(p, "%s::", in_scopes(p, owner));
        if (*name == *CONSTRUCTOR || *name == *DESTRUCTOR) {
            if (!owner) fail(p);
            int length = (int)strcspn(owner + 1, "<") + 1;
            name = text(p, "%s%.*s%s", *name == *DESTRUCTOR ? "~" : "", length, owner, name + 1);
        }
    }
    const char *symbol = take_entity(p, scope, name);
    p->depth--;
    return symbol;
}

static size_t parse(parser *p, char *out, size_t size) {
    if (setjmp(p->failed)) return 0;
    const char *symbol = take_symbol(p);
    if (*p->at || strpbrk(symbol, CONSTRUCTOR DESTRUCTOR CONVERSION)) return 0;
    return (size_t)snprintf(out, size, "%s", symbol);
}

size_t lrea_demangle_microsoft(const char *name, char *out, size_t size) {
    if (strlen(name) > LONGEST_MANGLED) return 0; /* the compiler hashes a longer one */
    size_t room = strlen(name) * POOL_PER_BYTE;
    char *pool = malloc(room);
    size_t length = pool ? parse(&(parser){.at = name, .pool = pool, .room = room}, out, size) : 0;
    free(pool);
    return length;
}
