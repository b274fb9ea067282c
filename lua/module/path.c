/* What reaches what: rea.Path, and the set of reachable functions. */
#include "binding.h"

static const char *const reaches[] = {
    [REA_REACH_NONE] = NULL,
    [REA_REACH_POSSIBLE] = "possible",
    [REA_REACH_PROVEN] = "proven",
};

static const lrea_class path_class;

LREA_FUNCTION_FIELD(get_from, rea_path, self->from)
LREA_FUNCTION_FIELD(get_to, rea_path, self->to)
LREA_FIELD(get_reach, rea_path, string, reaches[self->reach])
LREA_FIELD(get_may_be_inlined, rea_source_path, boolean, self->may_be_inlined)
LREA_GETTER(get_from_inlined, const rea_source_path *self = lrea_self(L), true,
            lrea_push_source(L, self->from_inlined, 1))
LREA_GETTER(get_to_inlined, const rea_source_path *self = lrea_self(L), true,
            lrea_push_source(L, self->to_inlined, 1))

static int get_steps(lua_State *L) {
    const rea_path *self = lrea_self(L);
    lrea_push_calls(L, self->steps, self->step_count, 1);
    return 1;
}

static int path_write(lua_State *L) {
    const rea_source_path *path = lrea_check(L, 1, &path_class);
    const rea_graph *graph = lrea_graph_of(L, 1);
    lrea_call call;
    rea_format format = lrea_begin_plain_report(L, &call);
    return lrea_end_writing(&call,
                            rea_write_source_path(graph, path, format, &call.output, &call.error));
}

static int path_tostring(lua_State *L) { return lrea_report_as_text(L, path_write); }

static void release(void *path) { rea_path_free(path); }

static const luaL_Reg fields[] = {
    {"from", get_from},
    {"to", get_to},
    {"reach", get_reach},
    {"steps", get_steps},
    {"from_inlined", get_from_inlined},
    {"to_inlined", get_to_inlined},
    {"may_be_inlined", get_may_be_inlined},
    {NULL, NULL},
};
static const luaL_Reg methods[] = {
    {"write", path_write}, {"__tostring", path_tostring}, {NULL, NULL}};
static const lrea_class path_class = {
    .name = "rea.Path", .fields = fields, .methods = methods, .release = release};

/* Only a text can name a function that is only inlined. */
static rea_path_end check_end(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TSTRING) return (rea_path_end){lua_tostring(L, index), REA_NONE};
    return (rea_path_end){NULL, lrea_check_function(L, index, 1)->id};
}

static int graph_path(lua_State *L) {
    const rea_graph *graph = lrea_check_graph(L, 1);
    rea_path_end from = check_end(L, 2), to = check_end(L, 3);
    lrea_object *path = lrea_new(L, &path_class, 1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    path->item = rea_graph_source_path(graph, from, to, &call.error);
    lrea_end_or_raise(&call, path->item);
    return 1;
}

static int graph_reachable(lua_State *L) {
    const rea_graph *graph = lrea_check_graph(L, 1);
    rea_id from = lua_isnoneornil(L, 2) ? REA_NONE : lrea_check_function(L, 2, 1)->id;
    size_t count;
    rea_graph_functions(graph, &count);
    uint8_t *reach = lua_newuserdatauv(L, count, 0);
    lrea_call call;
    lrea_begin(L, &call, 1);
    lrea_end_or_raise(&call, rea_graph_reach(graph, from, reach, &call.error));
    int reached = 0;
    for (rea_id id = 0; id < count; id++) reached += reach[id] != REA_REACH_NONE;
    lua_createtable(L, 0, reached);
    for (rea_id id = 0; id < count; id++) {
        if (reach[id] == REA_REACH_NONE) continue;
        lrea_push_function(L, id, 1);
        lua_pushstring(L, reaches[reach[id]]);
        lua_rawset(L, -3);
    }
    return 1;
}

void lrea_open_path(lua_State *L) {
    static const luaL_Reg graph_methods[] = {
        {"path", graph_path}, {"reachable", graph_reachable}, {NULL, NULL}};
    lrea_define(L, &path_class);
    lrea_extend_graphs(L, graph_methods);
}
