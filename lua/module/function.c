/* rea.Function. It holds an id, as a graph that grows may move its functions. There is one Lua
 * value for each function, in its root's notes under the id plus one, so that it can key a table.
 */
#include "binding.h"

const char *const lrea_frame_kinds[] = {
    [REA_FRAME_STATIC] = "static",
    [REA_FRAME_DYNAMIC] = "dynamic",
    [REA_FRAME_UNKNOWN] = "unknown",
    NULL,
};

void lrea_push_function(lua_State *L, rea_id id, int owner) {
    lrea_push_numbered(L, &lrea_function_class, id, (lua_Integer)id + 1, owner);
}

void lrea_get_function(lua_State *L, rea_id id) {
    lrea_get_numbered(L, &lrea_function_class, id, (lua_Integer)id + 1, 1);
}

void lrea_push_functions(lua_State *L, const rea_id *ids, size_t count, int owner) {
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lrea_push_function(L, ids[i], owner);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

const rea_function *lrea_function_of(lua_State *L, rea_id id, int owner) {
    size_t count;
    return rea_graph_functions(lrea_graph_of(L, owner), &count) + id;
}

const char *lrea_push_function_label(lua_State *L, rea_id id, int owner) {
    return lrea_push_label(L, lrea_function_of(L, id, owner)->name);
}

static const rea_function *self_function(lua_State *L) {
    const lrea_object *self = lua_touserdata(L, 1);
    size_t count;
    return rea_graph_functions(lrea_graph_in(self->parent), &count) + *(const rea_id *)self->item;
}

#define FIELD(name, exists, push)                                                                  \
    LREA_GETTER(name, const rea_function *self = self_function(L), exists, push)

FIELD(get_id, true, lua_pushinteger(L, self->id))
FIELD(get_name, true, lua_pushstring(L, self->name))
FIELD(get_demangled, true, lrea_push_demangled(L, self->name))
FIELD(get_module, true, lrea_push_module(L, self->module, 1))
FIELD(get_address, !self->is_import, lua_pushinteger(L, (lua_Integer)self->address))
FIELD(get_size, true, lua_pushinteger(L, (lua_Integer)self->size))
FIELD(get_frame, true, lua_pushinteger(L, (lua_Integer)self->frame.size))
FIELD(get_kind, true, lua_pushstring(L, lrea_frame_kinds[self->frame.kind]))
FIELD(get_red_zone, true, lua_pushinteger(L, self->frame.red_zone))
FIELD(get_reason, true, lua_pushstring(L, self->frame.reason))
FIELD(get_reason_address, self->frame.reason,
      lua_pushinteger(L, (lua_Integer)self->frame.reason_address))
FIELD(get_returns, true, lua_pushboolean(L, self->returns))
FIELD(get_is_import, true, lua_pushboolean(L, self->is_import))
FIELD(get_is_inlined, true, lua_pushboolean(L, self->is_inlined))
FIELD(get_is_replaced, true, lua_pushboolean(L, self->is_replaced))

static int function_file_name(lua_State *L) {
    lrea_check(L, 1, &lrea_function_class);
    rea_file_name name = rea_function_file_name(self_function(L));
    lua_pushstring(L, name.text);
    return 1;
}

static int function_tostring(lua_State *L) {
    const rea_function *self = self_function(L);
    const char *label = lrea_push_label(L, self->name);
    if (self->is_import)
        lua_pushfstring(L, "%s (import)", label);
    else
        lua_pushfstring(L, "%s (%s, frame %I%s)", label, lrea_push_hex(L, self->address),
                        (lua_Integer)self->frame.size,
                        self->frame.kind == REA_FRAME_STATIC ? "" : "+");
    return 1;
}

static const luaL_Reg fields[] = {
    {"id", get_id},
    {"name", get_name},
    {"demangled", get_demangled},
    {"module", get_module},
    {"address", get_address},
    {"size", get_size},
    {"frame", get_frame},
    {"kind", get_kind},
    {"red_zone", get_red_zone},
    {"reason", get_reason},
    {"reason_address", get_reason_address},
    {"returns", get_returns},
    {"is_import", get_is_import},
    {"is_inlined", get_is_inlined},
    {"is_replaced", get_is_replaced},
    {NULL, NULL},
};

static const luaL_Reg methods[] = {
    {"file_name", function_file_name},
    {"__tostring", function_tostring},
    {NULL, NULL},
};

const lrea_class lrea_function_class = {
    .name = "rea.Function", .fields = fields, .methods = methods};

void lrea_open_function(lua_State *L) { lrea_define(L, &lrea_function_class); }
