/* The data of the explorer's page, which is no part of the public Lua API. */
#include "binding.h"

static int write_columns(lua_State *L) {
    const rea_stack *stack = lrea_check(L, 1, &lrea_stack_class);
    lua_settop(L, 2);
    lrea_call call;
    lrea_begin_writing(L, &call, 1, 2);
    return lrea_end_writing(&call, rea_write_explorer_data(stack, &call.output, &call.error));
}

__attribute__((visibility("default"))) int luaopen_rea_columns(lua_State *L) {
    static const luaL_Reg functions[] = {{"write", write_columns}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
