/* The uses of an address, as plain tables. */
#include "binding.h"

static void release(void *uses) { rea_uses_free(uses); }

/* It holds the library's result while that is turned into Lua values. Scripts never see one. */
static const lrea_class holder_class = {.name = "uses in a rea.Program", .release = release};

static int contents_uses(lua_State *L) {
    rea_id module;
    const rea_program *program = lrea_check_contents(L, &module);
    uint64_t address = (uint64_t)luaL_checkinteger(L, 2);
    lua_Integer size = luaL_optinteger(L, 3, 1);
    luaL_argcheck(L, size >= 0, 3, "negative size");
    lrea_push_root(L, 1);
    lrea_check_graph(L, -1);
    lrea_object *holder = lrea_new(L, &holder_class, 0);
    lua_toclose(L, -1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    const rea_uses *uses = holder->item =
        rea_find_uses(program, module, address, (uint64_t)size, &call.error);
    lrea_end_or_raise(&call, uses);
    lua_createtable(L, (int)uses->count, 0);
    for (size_t i = 0; i < uses->count; i++) {
        lua_createtable(L, 0, 3);
        LREA_SET(L, "address", integer, (lua_Integer)uses->items[i].address);
        LREA_SET(L, "target", integer, (lua_Integer)uses->items[i].target);
        lrea_push_function(L, uses->items[i].function, 1);
        lua_setfield(L, -2, "fn");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void lrea_open_uses(lua_State *L) {
    static const luaL_Reg methods[] = {{"uses", contents_uses}, {NULL, NULL}};
    lrea_define(L, &holder_class);
    lrea_extend(L, &lrea_module_class, methods);
    lrea_extend(L, &lrea_program_class, methods);
}
