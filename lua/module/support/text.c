/* Names as people read them: demangled by GCC's C++ runtime and libiberty, and made safe for a
 * terminal. */
#include "../binding.h"

#include <inttypes.h>
#include <setjmp.h>
#include <string.h>

/* A short symbol can stand for gigabytes of text; past this size it stays mangled. */
#define LONGEST_NAME 65536

/* What __cxa_demangle is built on. It allocates nothing, so it can be left half way. */
int __gcclibcxx_demangle_callback(const char *name, void (*take)(const char *, size_t, void *),
                                  void *user);

/* libiberty's, for both of Rust's schemes. Its file is under the LGPL with unlimited permission to
 * link. Distributions put its header in different folders. It returns 0 on failure. */
int rust_demangle_callback(const char *name, int options,
                           void (*take)(const char *, size_t, void *), void *user);

typedef struct demangling {
    char *out;
    size_t size, length;
    jmp_buf too_long;
} demangling;

static void take_piece(const char *piece, size_t length, void *user) {
    demangling *state = user;
    if (state->length < state->size) {
        size_t room = state->size - state->length - 1, part = length < room ? length : room;
        memcpy(state->out + state->length, piece, part);
        state->out[state->length + part] = '\0';
    }
    state->length += length;
    if (state->length > LONGEST_NAME) longjmp(state->too_long, 1);
}

/* Rust's older scheme is a form of C++'s that ends in a hash. */
static bool may_be_rust(const char *name) {
    return name[1] == 'R' || (name[2] == 'N' && strstr(name, "17h"));
}

static size_t demangle_itanium_or_rust(const char *name, char *out, size_t size) {
    demangling state = {.out = out, .size = size};
    if (setjmp(state.too_long)) return 0;
    if (may_be_rust(name) && rust_demangle_callback(name, 0, take_piece, &state))
        return state.length;
    state.length = 0;
    return __gcclibcxx_demangle_callback(name, take_piece, &state) == 0 ? state.length : 0;
}

size_t lrea_demangle(void *user, const char *name, char *out, size_t size) {
    (void)user;
    if (*name == '?') return lrea_demangle_microsoft(name, out, size);
    if (strncmp(name, "__Z", 3) == 0 || strncmp(name, "__R", 3) == 0)
        name++; /* 32-bit MinGW adds an underscore to each name */
    /* Without this test it would read `i` as the type int. */
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R')
               ? demangle_itanium_or_rust(name, out, size)
               : 0;
}

void lrea_push_demangled(lua_State *L, const char *name) {
    luaL_Buffer buffer;
    size_t length = lrea_demangle(NULL, name, luaL_buffinitsize(L, &buffer, 512), 512);
    if (length >= 512)
        lrea_demangle(NULL, name, luaL_prepbuffsize(&buffer, length + 1), length + 1);
    if (length == 0) luaL_addstring(&buffer, name);
    luaL_pushresultsize(&buffer, length);
}

static bool add_piece(void *buffer, const char *bytes, size_t size) {
    luaL_addlstring(buffer, bytes, size);
    return true;
}

/* The library allocates nothing here, so a Lua error leaks nothing. */
const char *lrea_make_visible(lua_State *L) {
    size_t size;
    const char *bytes = lua_tolstring(L, -1, &size);
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    rea_write_visible(bytes, size, &(rea_output){add_piece, &buffer}, NULL);
    luaL_pushresult(&buffer);
    lua_replace(L, -2);
    return lua_tostring(L, -1);
}

const char *lrea_push_label(lua_State *L, const char *name) {
    lrea_push_demangled(L, name);
    return lrea_make_visible(L);
}

const char *lrea_push_hex(lua_State *L, uint64_t number) {
    char text[20];
    snprintf(text, sizeof text, "0x%" PRIx64, number);
    return lua_pushstring(L, text);
}

static int text_visible(lua_State *L) {
    luaL_checkstring(L, 1);
    lua_settop(L, 1);
    lrea_make_visible(L);
    return 1;
}

static int text_demangle(lua_State *L) {
    lrea_push_demangled(L, luaL_checkstring(L, 1));
    return 1;
}

void lrea_open_text(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"visible", text_visible},
        {"demangle", text_demangle},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
