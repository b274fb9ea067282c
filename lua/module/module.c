/* The entry point of the Lua module `rea`. */
#include "binding.h"

/* Each file's opener takes the module's table on top of the stack, and leaves it there. */
#define OPEN(name)                                                                                 \
    void lrea_open_##name(lua_State *L);                                                           \
    lrea_open_##name(L)

__attribute__((visibility("default"))) int luaopen_rea(lua_State *L) {
    luaL_checkversion(L);
    lua_newtable(L);
    lua_pushliteral(L, REA_VERSION);
    lua_setfield(L, -2, "version");
    OPEN(text);
    OPEN(program);
    OPEN(graph);
    OPEN(function);
    OPEN(edge);
    OPEN(path);
    OPEN(stack);
    OPEN(source);
    OPEN(modules);
    OPEN(lexer);
    OPEN(parser);
    OPEN(contents);
    OPEN(code);
    OPEN(check);
    OPEN(uses);
    OPEN(inspect);
    OPEN(trace);
    return 1;
}
