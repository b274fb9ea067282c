/* The self-check, whose result is a plain table. */
#include "binding.h"

static void release(void *check) { rea_check_free(check); }

/* It holds the library's result while that is turned into Lua values. Scripts never see one. */
static const lrea_class holder_class = {.name = "check of a rea.Program", .release = release};

static void push_disagreement(lua_State *L, const rea_disagreement *found) {
    lua_createtable(L, 0, 6);
    lrea_push_module(L, found->module, 1);
    lua_setfield(L, -2, "module");
    LREA_SET(L, "address", integer, (lua_Integer)found->address);
    LREA_SET(L, "function_address", integer, (lua_Integer)found->function);
    LREA_SET(L, "instructions", integer, found->instruction_count);
    LREA_SET(L, "height", integer, found->height);
    LREA_SET(L, "table_height", integer, found->table_height);
}

static int program_check(lua_State *L) {
    const rea_program *program = lrea_check(L, 1, &lrea_program_class);
    lrea_object *holder = lrea_new(L, &holder_class, 0);
    lua_toclose(L, -1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    const rea_check *check = holder->item = rea_self_check(program, &call.error);
    if (!lrea_end(&call, check)) return 2;
    lua_createtable(L, 0, 6);
    LREA_SET(L, "compared", integer, (lua_Integer)check->compared);
    LREA_SET(L, "agreed", integer, (lua_Integer)check->agreed);
    LREA_SET(L, "skipped", integer, (lua_Integer)check->skipped);
    LREA_SET(L, "functions", integer, (lua_Integer)check->functions);
    LREA_SET(L, "unknown_functions", integer, (lua_Integer)check->unknown_functions);
    lua_createtable(L, (int)check->disagreement_count, 0);
    for (size_t i = 0; i < check->disagreement_count; i++) {
        push_disagreement(L, &check->disagreements[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "disagreements");
    return 1;
}

void lrea_open_check(lua_State *L) {
    static const luaL_Reg methods[] = {{"check", program_check}, {NULL, NULL}};
    lrea_define(L, &holder_class);
    lrea_extend(L, &lrea_program_class, methods);
}
