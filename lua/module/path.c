/* What reaches what: rea.Path, rea.Violations, and the set of reachable functions. */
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

static rea_path_rules option_rules(lua_State *L, int index, rea_stack_options *hints) {
    rea_path_rules rules = {.hints = hints,
                            .only_proven = lrea_option_flag(L, index, "only_proven")};
    lrea_option_hints(L, index, hints);
    if (lrea_option(L, index, "exclude", LUA_TTABLE))
        rules.exclude = lrea_push_strings(L, -1, &rules.exclude_count);
    return rules;
}

static int graph_path(lua_State *L) {
    static const char *const names[] = {"exclude", "only_proven", LREA_HINT_OPTIONS, NULL};
    const rea_graph *graph = lrea_check_graph(L, 1);
    rea_path_end from = check_end(L, 2), to = check_end(L, 3);
    lua_settop(L, 4);
    lrea_check_options(L, 4, names);
    rea_stack_options hints = {0};
    rea_path_rules rules = option_rules(L, 4, &hints);
    lrea_object *path = lrea_new(L, &path_class, 1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    path->item = lua_isnil(L, 4) ? rea_graph_source_path(graph, from, to, &call.error)
                                 : rea_graph_path_under(graph, from, to, &rules, &call.error);
    lrea_end_or_raise(&call, path->item);
    return 1;
}

static const lrea_class violations_class;

LREA_FIELD(violations_count, rea_violations, integer, (lua_Integer)self->total)

static int violations_list(lua_State *L) {
    const rea_violations *self = lrea_check(L, 1, &violations_class);
    lua_createtable(L, (int)self->count, 0);
    for (size_t i = 0; i < self->count; i++) {
        const rea_path *path = &self->items[i].way.path;
        lua_createtable(L, 0, 4);
        lrea_push_function(L, path->from, 1);
        lua_setfield(L, -2, "from");
        lrea_push_function(L, path->to, 1);
        lua_setfield(L, -2, "to");
        lrea_push_calls(L, path->steps, path->step_count, 1);
        lua_setfield(L, -2, "steps");
        LREA_SET(L, "reach", string, reaches[path->reach]);
        LREA_SET(L, "system_call", string, self->items[i].system_call);
        const rea_source_place *inlined = self->items[i].way.to_inlined;
        LREA_SET(L, "inlined", string, inlined ? inlined->function : NULL);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int violations_write(lua_State *L) {
    const rea_violations *self = lrea_check(L, 1, &violations_class);
    const rea_graph *graph = lrea_graph_of(L, 1);
    lrea_call call;
    rea_format format = lrea_begin_plain_report(L, &call);
    return lrea_end_writing(&call,
                            rea_write_violations(graph, self, format, &call.output, &call.error));
}

static int violations_tostring(lua_State *L) { return lrea_report_as_text(L, violations_write); }

static void release_violations(void *violations) { rea_violations_free(violations); }

static const luaL_Reg violations_fields[] = {{"count", violations_count}, {NULL, NULL}};
static const luaL_Reg violations_methods[] = {{"list", violations_list},
                                              {"write", violations_write},
                                              {"__tostring", violations_tostring},
                                              {NULL, NULL}};
static const lrea_class violations_class = {.name = "rea.Violations",
                                            .fields = violations_fields,
                                            .methods = violations_methods,
                                            .release = release_violations};

/* An option that is one text or a list of them. */
static const char *const *option_texts(lua_State *L, const char *name, size_t *count) {
    if (lua_getfield(L, 2, name) == LUA_TSTRING) {
        lua_createtable(L, 1, 0);
        lua_insert(L, -2);
        lua_rawseti(L, -2, 1);
    }
    luaL_argcheck(L, lua_istable(L, -1), 2, "from and to must each be a text or a list of them");
    return lrea_push_strings(L, -1, count);
}

static int graph_forbid(lua_State *L) {
    static const char *const names[] = {"from", "to", "exclude", "only_proven", LREA_HINT_OPTIONS,
                                        NULL};
    const rea_graph *graph = lrea_check_graph(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_settop(L, 2);
    lrea_check_options(L, 2, names);
    rea_stack_options hints = {0};
    rea_path_rules rules = option_rules(L, 2, &hints);
    size_t from_count, to_count;
    const char *const *from = option_texts(L, "from", &from_count);
    const char *const *to = option_texts(L, "to", &to_count);
    lrea_object *result = lrea_new(L, &violations_class, 1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    result->item = rea_graph_forbid(graph, from, from_count, to, to_count, &rules, &call.error);
    return lrea_end(&call, result->item) ? 1 : 2;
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
    static const luaL_Reg graph_methods[] = {{"path", graph_path},
                                             {"forbid", graph_forbid},
                                             {"reachable", graph_reachable},
                                             {NULL, NULL}};
    lrea_define(L, &path_class);
    lrea_define(L, &violations_class);
    lrea_extend_graphs(L, graph_methods);
}
