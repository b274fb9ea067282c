/* rea.Graph, which a script fills itself, and what it shares with a program: finding functions,
 * adding calls and writing reports. */
#include "binding.h"

rea_graph *lrea_check_graph(lua_State *L, int index) {
    rea_graph *graph = lrea_test(L, index, &lrea_graph_class);
    if (graph) return graph;
    rea_program *program = lrea_check(L, index, &lrea_program_class);
    lrea_call call;
    lrea_begin(L, &call, index);
    graph = rea_program_graph(program, &call.error);
    lrea_end_or_raise(&call, graph);
    return graph;
}

rea_graph *lrea_graph_in(const lrea_object *root) {
    return root->type == &lrea_graph_class ? root->item : rea_program_graph(root->item, NULL);
}

rea_graph *lrea_graph_of(lua_State *L, int index) { return lrea_graph_in(lrea_root(L, index)); }

void lrea_extend_graphs(lua_State *L, const luaL_Reg *methods) {
    lrea_extend(L, &lrea_program_class, methods);
    lrea_extend(L, &lrea_graph_class, methods);
}

static int graph_new(lua_State *L) {
    lua_settop(L, 1);
    lrea_call call;
    rea_options options;
    lrea_object *object = lrea_begin_opening(L, &call, &lrea_graph_class, 1, &options);
    object->item = rea_graph_new(&options, &call.error);
    lrea_end_or_raise(&call, object->item);
    return 1;
}

static int graph_add_module(lua_State *L) {
    rea_graph *graph = lrea_check(L, 1, &lrea_graph_class);
    const char *name = luaL_checkstring(L, 2);
    lrea_call call;
    lrea_begin(L, &call, 1);
    rea_id id = rea_graph_add_module(graph, name, &call.error);
    lrea_end_or_raise(&call, id != REA_NONE);
    lrea_push_module(L, id, 1);
    return 1;
}

static uint64_t option_address(lua_State *L, int index, const char *name) {
    return lrea_option(L, index, name, LUA_TNUMBER) ? (uint64_t)luaL_checkinteger(L, -1) : 0;
}

static int graph_add_function(lua_State *L) {
    static const char *const names[] = {"name", "module",   "address", "size",      "frame",
                                        "kind", "red_zone", "returns", "is_import", NULL};
    rea_graph *graph = lrea_check(L, 1, &lrea_graph_class);
    luaL_checktype(L, 2, LUA_TTABLE);
    lrea_check_options(L, 2, names);
    rea_function function = {
        .name = lrea_option_string(L, 2, "name"),
        .address = option_address(L, 2, "address"),
        .size = (uint64_t)lrea_option_count(L, 2, "size", 0, LUA_MAXINTEGER),
        .frame.size = (uint64_t)lrea_option_count(L, 2, "frame", 0, LUA_MAXINTEGER),
        .frame.red_zone = (uint32_t)lrea_option_count(L, 2, "red_zone", 0, UINT32_MAX),
        .frame.kind = (rea_frame_kind)lrea_option_choice(L, 2, "kind", lrea_frame_kinds),
        .is_import = lrea_option_flag(L, 2, "is_import"),
    };
    function.returns = !lrea_option(L, 2, "returns", LUA_TBOOLEAN) || lua_toboolean(L, -1);
    bool has_module = lrea_option(L, 2, "module", LUA_TUSERDATA);
    function.module = has_module ? lrea_check_module(L, lua_gettop(L), 1) : REA_NONE;
    lrea_call call;
    lrea_begin(L, &call, 1);
    rea_id id = rea_graph_add_function(graph, &function, &call.error);
    lrea_end_or_raise(&call, id != REA_NONE);
    lrea_forget_depths(L, 1);
    lrea_push_function(L, id, 1);
    return 1;
}

static int graph_add_call(lua_State *L) {
    static const char *const names[] = {"kind", "site", "height", "is_tail", "is_dynamic", NULL};
    rea_graph *graph = lrea_check_graph(L, 1);
    lua_settop(L, 4);
    lrea_check_options(L, 4, names);
    const rea_function *from = lrea_check_function(L, 2, 1);
    rea_call edge = {
        .from = from->id,
        .to = lrea_check_function(L, 3, 1)->id,
        .kind = (rea_call_kind)lrea_option_choice(L, 4, "kind", lrea_call_kinds),
        .site = option_address(L, 4, "site"),
        .is_dynamic = lrea_option_flag(L, 4, "is_dynamic"),
    };
    edge.is_tail = edge.kind == REA_CALL_TAIL || lrea_option_flag(L, 4, "is_tail");
    lua_Integer usual_height = edge.is_tail ? 0 : (lua_Integer)from->frame.size;
    edge.height = (uint64_t)lrea_option_count(L, 4, "height", usual_height, LUA_MAXINTEGER);
    lrea_call call;
    lrea_begin(L, &call, 1);
    lrea_end_or_raise(&call, rea_graph_add_call(graph, &edge, &call.error));
    lrea_forget_depths(L, 1);
    return 0;
}

static int push_functions_where(lua_State *L, bool is_import) {
    size_t count;
    const rea_function *functions = rea_graph_functions(lrea_check_graph(L, 1), &count);
    lua_createtable(L, is_import ? 0 : (int)count, 0);
    for (size_t i = 0, listed = 0; i < count; i++) {
        if (functions[i].is_import != is_import) continue;
        lrea_push_function(L, (rea_id)i, 1);
        lua_rawseti(L, -2, (lua_Integer)++listed);
    }
    return 1;
}

static int graph_functions(lua_State *L) { return push_functions_where(L, false); }
static int graph_imports(lua_State *L) { return push_functions_where(L, true); }

static int graph_is_complete(lua_State *L) {
    lua_pushboolean(L, rea_graph_is_complete(lrea_check_graph(L, 1)));
    return 1;
}

static const char *check_name(lua_State *L, int index) {
    if (lua_type(L, index) != LUA_TNUMBER) return luaL_checkstring(L, index);
    return lrea_push_hex(L, (uint64_t)luaL_checkinteger(L, index));
}

/* Pushes nil and a message when there is no such function. */
static const rea_function *find(lua_State *L, int index, int owner) {
    const char *text = check_name(L, index);
    const rea_graph *graph = lrea_graph_of(L, owner);
    lrea_call call;
    lrea_begin(L, &call, owner);
    const rea_function *function = rea_graph_find(graph, text, &call.error);
    if (!lrea_end(&call, function) && call.error.status != REA_ERROR_ARGUMENT) lua_error(L);
    return function;
}

const rea_function *lrea_check_function(lua_State *L, int index, int owner) {
    const rea_id *id = lrea_test(L, index, &lrea_function_class);
    if (id && lrea_graph_of(L, index) != lrea_graph_of(L, owner))
        luaL_error(L, "the function is of another program");
    if (id) return lrea_function_of(L, *id, owner);
    int top = lua_gettop(L);
    if (!lua_isstring(L, index))
        luaL_error(L, "a function, name or address expected, got %s", luaL_typename(L, index));
    const rea_function *function = find(L, index, owner);
    if (!function) lua_error(L);
    lua_settop(L, top);
    return function;
}

static int graph_find(lua_State *L) {
    lrea_check_graph(L, 1);
    const rea_function *function = find(L, 2, 1);
    if (function) lrea_push_function(L, function->id, 1);
    return function ? 1 : 2;
}

typedef struct search {
    const rea_graph *graph;
    const char *text;
} search;

static bool list_found(const void *context, void *ids, size_t capacity, size_t *count,
                       rea_error *error) {
    const search *wanted = context;
    return rea_graph_find_all(wanted->graph, wanted->text, ids, capacity, count, error);
}

static int graph_find_all(lua_State *L) {
    search wanted = {.graph = lrea_check_graph(L, 1)};
    wanted.text = check_name(L, 2);
    rea_id room[64];
    size_t count = sizeof room / sizeof *room;
    const rea_id *ids = lrea_list(L, list_found, &wanted, room, sizeof *ids, &count);
    lrea_push_functions(L, ids, count, 1);
    return 1;
}

static int graph_function_at(lua_State *L) {
    const rea_graph *graph = lrea_check_graph(L, 1);
    uint64_t address = (uint64_t)luaL_checkinteger(L, 2);
    rea_id module = lrea_check_module(L, 3, 1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    const rea_function *function = rea_graph_function_at(graph, module, address, &call.error);
    lrea_end_or_raise(&call, call.error.status == REA_OK);
    lrea_push_function(L, function ? function->id : REA_NONE, 1);
    return 1;
}

static int graph_write_frames(lua_State *L) {
    const rea_graph *graph = lrea_check_graph(L, 1);
    static const char *const names[] = {"format", "to", "source", NULL};
    lua_settop(L, 2);
    lrea_check_options(L, 2, names);
    rea_format format = lrea_option_format(L, 2);
    bool with_source = lrea_option_flag(L, 2, "source");
    lrea_call call;
    lrea_begin_report(L, &call, 1, 2);
    return lrea_end_writing(&call, (with_source ? rea_write_frames_with_source : rea_write_frames)(
                                       graph, format, &call.output, &call.error));
}

static int option_levels(lua_State *L, const char *name) {
    lua_Integer levels = lrea_option_count(L, 2, name, -1, INT32_MAX);
    return levels == 0 ? REA_NO_LEVELS : levels < 0 ? 0 : (int)levels;
}

static int graph_write_graph(lua_State *L) {
    static const char *const names[] = {"format",  "to",        "focus",     "callers",
                                        "callees", "exclude",   "max_nodes", "possible",
                                        "modules", "cuts_text", NULL};
    const rea_graph *graph = lrea_check_graph(L, 1);
    lua_settop(L, 2);
    lrea_check_options(L, 2, names);
    rea_view view = {
        .callers = option_levels(L, "callers"),
        .callees = option_levels(L, "callees"),
        .max_nodes = (size_t)lrea_option_count(L, 2, "max_nodes", 0, INT32_MAX),
        .possible = lrea_option_flag(L, 2, "possible"),
        .modules = lrea_option_flag(L, 2, "modules"),
        .cuts_text = lrea_option_flag(L, 2, "cuts_text"),
    };
    if (lua_istable(L, 2) && lua_getfield(L, 2, "focus") != LUA_TNIL)
        view.focus = lrea_check_function(L, lua_gettop(L), 1);
    if (lrea_option(L, 2, "exclude", LUA_TTABLE))
        view.exclude = lrea_push_strings(L, -1, &view.exclude_count);
    rea_format format = lrea_option_format(L, 2);
    lrea_call call;
    lrea_begin_report(L, &call, 1, 2);
    return lrea_end_writing(&call,
                            rea_write_graph(graph, &view, format, &call.output, &call.error));
}

static int graph_tostring(lua_State *L) {
    size_t count;
    rea_graph_functions(lrea_self(L), &count);
    lua_pushfstring(L, "graph: %I functions", (lua_Integer)count);
    return 1;
}

static void release(void *graph) { rea_graph_free(graph); }

static const luaL_Reg own_methods[] = {
    {"add_module", graph_add_module},
    {"add_function", graph_add_function},
    {"__tostring", graph_tostring},
    {NULL, NULL},
};

const lrea_class lrea_graph_class = {
    .name = "rea.Graph", .methods = own_methods, .release = release};

void lrea_open_graph(lua_State *L) {
    static const luaL_Reg shared_methods[] = {
        {"functions", graph_functions},     {"imports", graph_imports},
        {"is_complete", graph_is_complete}, {"find", graph_find},
        {"find_all", graph_find_all},       {"function_at", graph_function_at},
        {"add_call", graph_add_call},       {"write_frames", graph_write_frames},
        {"write_graph", graph_write_graph}, {NULL, NULL},
    };
    lrea_define(L, &lrea_graph_class);
    lrea_extend_graphs(L, shared_methods);
    LREA_SET(L, "new_graph", cfunction, graph_new);
}
