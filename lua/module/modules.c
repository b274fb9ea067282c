/* rea.Module: a file or an archive member. */
#include "binding.h"

static const lrea_class module_class;

void lrea_push_module(lua_State *L, rea_id module, int owner) {
    lrea_push_numbered(L, &module_class, module, -(lua_Integer)module - 1, owner);
}

rea_id lrea_check_module(lua_State *L, int index, int owner) {
    if (lua_isnoneornil(L, index)) return 0;
    const rea_id *id = lrea_check(L, index, &module_class);
    if (lrea_push_root(L, index) != lrea_push_root(L, owner))
        luaL_error(L, "the module is of another program");
    lua_pop(L, 2);
    return *id;
}

LREA_FIELD(get_name, rea_id, string, rea_graph_module_name(lrea_graph_of(L, 1), *self))

static const luaL_Reg fields[] = {{"name", get_name}, {NULL, NULL}};
static const lrea_class module_class = {.name = "rea.Module", .fields = fields};

void lrea_open_modules(lua_State *L) { lrea_define(L, &module_class); }
