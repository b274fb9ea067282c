/* Reading tables of options. A misspelt key or a value of the wrong type is an error. */
#include "../binding.h"

#include <string.h>

void lrea_check_options(lua_State *L, int index, const char *const *names) {
    if (lua_isnoneornil(L, index)) return;
    luaL_checktype(L, index, LUA_TTABLE);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 2)) {
        const char *key = luaL_tolstring(L, -2, NULL), *const *name = names;
        while (*name && strcmp(*name, key) != 0) name++;
        if (!*name) luaL_argerror(L, index, lua_pushfstring(L, "unknown option '%s'", key));
    }
}

bool lrea_option(lua_State *L, int index, const char *name, int type) {
    if (!lua_istable(L, index)) return false;
    int found = lua_getfield(L, index, name);
    if (found == type) return true;
    if (found != LUA_TNIL)
        luaL_error(L, "option '%s' must be a %s, not a %s", name, lua_typename(L, type),
                   lua_typename(L, found));
    lua_pop(L, 1);
    return false;
}

bool lrea_option_flag(lua_State *L, int index, const char *name) {
    if (!lrea_option(L, index, name, LUA_TBOOLEAN)) return false;
    bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

lua_Integer lrea_option_count(lua_State *L, int index, const char *name, lua_Integer fallback,
                              lua_Integer most) {
    if (!lrea_option(L, index, name, LUA_TNUMBER)) return fallback;
    int is_whole;
    lua_Integer count = lua_tointegerx(L, -1, &is_whole);
    if (!is_whole || count < 0 || count > most)
        luaL_error(L, "option '%s' must be a whole number from 0 to %I", name, most);
    lua_pop(L, 1);
    return count;
}

const char *lrea_option_string(lua_State *L, int index, const char *name) {
    return lrea_option(L, index, name, LUA_TSTRING) ? lua_tostring(L, -1) : NULL;
}

const char **lrea_push_strings(lua_State *L, int index, size_t *count) {
    index = lua_absindex(L, index);
    luaL_checktype(L, index, LUA_TTABLE);
    *count = lua_rawlen(L, index);
    const char **strings = lua_newuserdatauv(L, (*count + 1) * sizeof *strings, 1);
    /* A copy of the list holds the strings, as a callback could change the original. */
    lua_createtable(L, (int)*count, 0);
    for (size_t i = 0; i < *count; i++) {
        if (lua_rawgeti(L, index, (lua_Integer)i + 1) != LUA_TSTRING)
            luaL_error(L, "item %d must be a string, not a %s", (int)i + 1, luaL_typename(L, -1));
        strings[i] = lua_tostring(L, -1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setiuservalue(L, -2, 1);
    strings[*count] = NULL;
    return strings;
}

rea_format lrea_option_format(lua_State *L, int index) {
    static const char *const names[] = {
        [REA_FORMAT_TABLE] = "table",
        [REA_FORMAT_JSON] = "json",
        [REA_FORMAT_DOT] = "dot",
        [REA_FORMAT_FLEX] = "flex",
        [REA_FORMAT_DICTIONARY] = "dict",
        [REA_FORMAT_HINTS] = "hints",
        [REA_FORMAT_BISON] = "bison",
        [REA_FORMAT_MUTATOR] = "mutator",
        NULL,
    };
    return (rea_format)lrea_option_choice(L, index, "format", names);
}

void lrea_begin_report(lua_State *L, lrea_call *call, int object, int index) {
    if (!lua_istable(L, index))
        lua_pushnil(L);
    else if (lua_getfield(L, index, "to") > LUA_TNIL && !lua_isfunction(L, -1) &&
             !luaL_testudata(L, -1, LUA_FILEHANDLE))
        luaL_error(L, "option 'to' must be a file or a function, not a %s", luaL_typename(L, -1));
    lrea_begin_writing(L, call, object, lua_gettop(L));
}

unsigned lrea_check_bits(lua_State *L, int index) {
    lua_Integer bits = luaL_optinteger(L, index, 64);
    luaL_argcheck(L, bits == 32 || bits == 64, index, "32 or 64 expected");
    return (unsigned)bits;
}

int lrea_option_choice(lua_State *L, int index, const char *name, const char *const *choices) {
    const char *choice = lrea_option_string(L, index, name);
    for (int i = 0; choice && choices[i]; i++)
        if (strcmp(choice, choices[i]) == 0) return i;
    return choice ? luaL_error(L, "unknown %s '%s'", name, choice) : 0;
}

rea_format lrea_begin_plain_report(lua_State *L, lrea_call *call) {
    static const char *const names[] = {"format", "to", NULL};
    lua_settop(L, 2);
    lrea_check_options(L, 2, names);
    rea_format format = lrea_option_format(L, 2);
    lrea_begin_report(L, call, 1, 2);
    return format;
}

int lrea_report_as_text(lua_State *L, lua_CFunction write) {
    lua_settop(L, 1);
    if (write(L) != 1) return luaL_error(L, "%s", lua_tostring(L, -1));
    size_t length;
    const char *text = lua_tolstring(L, -1, &length);
    lua_pushlstring(L, text, length - (length > 0 && text[length - 1] == '\n'));
    return 1;
}
