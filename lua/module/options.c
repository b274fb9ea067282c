/* Reading tables of options. A misspelt key or a value of the wrong type is an error. */
#include "binding.h"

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
