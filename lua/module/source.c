/* The source behind the code: rea.Source, inlined calls, and what fills a frame. */
#include "binding.h"

static const lrea_class source_class;

void lrea_push_source(lua_State *L, const rea_source_place *place, int owner) {
    if (!place || (!place->file && !place->inlined_at)) {
        lua_pushnil(L);
        return;
    }
    lrea_push_root(L, owner);
    lrea_push_copy(L, &source_class, place, sizeof *place, lua_gettop(L));
    lua_replace(L, -2);
}

void lrea_push_source_at(lua_State *L, rea_id function, const uint64_t *address, int owner) {
    const rea_graph *graph = lrea_graph_of(L, owner);
    rea_id module = lrea_function_of(L, function, owner)->module;
    rea_source_place place;
    lrea_call call;
    lrea_begin(L, &call, owner);
    lrea_end_or_raise(&call, address ? rea_code_place(graph, module, *address, &place, &call.error)
                                     : rea_function_place(graph, function, &place, &call.error));
    lrea_push_source(L, &place, owner);
}

LREA_FIELD(get_file, rea_source_place, string, self->file)
LREA_FIELD(get_line, rea_source_place, integer, self->line)
LREA_FIELD(get_column, rea_source_place, integer, self->column)
LREA_FIELD(get_name, rea_source_place, string, self->function)
LREA_GETTER(get_inlined_at, const rea_source_place *self = lrea_self(L), true,
            lrea_push_source(L, self->inlined_at, 1))

static int source_write(lua_State *L) {
    const rea_source_place *place = lrea_check(L, 1, &source_class);
    const rea_graph *graph = lrea_graph_of(L, 1);
    lrea_call call;
    lrea_begin_plain_report(L, &call);
    return lrea_end_writing(&call, rea_write_source_place(graph, place, &call.output, &call.error));
}

static int source_tostring(lua_State *L) { return lrea_report_as_text(L, source_write); }

static const luaL_Reg fields[] = {
    {"file", get_file},
    {"line", get_line},
    {"column", get_column},
    {"name", get_name},
    {"inlined_at", get_inlined_at},
    {NULL, NULL},
};
static const luaL_Reg methods[] = {{"__tostring", source_tostring}, {NULL, NULL}};
static const lrea_class source_class = {.name = "rea.Source", .fields = fields, .methods = methods};

static int function_source(lua_State *L) {
    const rea_id *id = lrea_check(L, 1, &lrea_function_class);
    uint64_t address = (uint64_t)luaL_optinteger(L, 2, 0);
    lrea_push_source_at(L, *id, lua_isnoneornil(L, 2) ? NULL : &address, 1);
    return 1;
}

/* ---- Inlined calls ---- */

typedef struct search {
    const rea_graph *graph;
    const char *text;
} search;

static bool list_inlined(const void *context, void *calls, size_t capacity, size_t *count,
                         rea_error *error) {
    const search *wanted = context;
    return rea_graph_inlined(wanted->graph, wanted->text, calls, capacity, count, error);
}

static int graph_inlined(lua_State *L) {
    search wanted = {lrea_check_graph(L, 1), luaL_optstring(L, 2, NULL)};
    rea_inlined_call room[64];
    size_t count = sizeof room / sizeof *room;
    const rea_inlined_call *calls = lrea_list(L, list_inlined, &wanted, room, sizeof *room, &count);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_createtable(L, 0, 4);
        LREA_SET(L, "name", string, calls[i].declaration->function);
        LREA_SET(L, "address", integer, (lua_Integer)calls[i].address);
        lrea_push_function(L, calls[i].host, 1);
        lua_setfield(L, -2, "host");
        lrea_push_source(L, calls[i].declaration->inlined_at, 1);
        lua_setfield(L, -2, "source");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static bool list_hosts(const void *context, void *ids, size_t capacity, size_t *count,
                       rea_error *error) {
    const search *wanted = context;
    return rea_graph_find_hosts(wanted->graph, wanted->text, ids, capacity, count, error);
}

const rea_id *lrea_check_hosts(lua_State *L, int index, size_t *count) {
    rea_id *room = lua_newuserdatauv(L, sizeof *room, 0);
    *count = 1;
    if (lua_type(L, index) != LUA_TSTRING) {
        *room = lrea_check_function(L, index, 1)->id;
        return room;
    }
    search wanted = {lrea_graph_of(L, 1), lua_tostring(L, index)};
    return lrea_list(L, list_hosts, &wanted, room, sizeof *room, count);
}

static int graph_hosts(lua_State *L) {
    lrea_check_graph(L, 1);
    lua_settop(L, 2);
    size_t count;
    const rea_id *hosts = lrea_check_hosts(L, 2, &count);
    lrea_push_functions(L, hosts, count, 1);
    return 1;
}

static int graph_add_inlined(lua_State *L) {
    rea_graph *graph = lrea_check_graph(L, 1);
    const char *text = luaL_checkstring(L, 2);
    lrea_call call;
    lrea_begin(L, &call, 1);
    rea_id id = rea_graph_add_inlined(graph, text, &call.error);
    if (!lrea_end(&call, id != REA_NONE)) return 2;
    lrea_forget_depths(L, 1);
    lrea_push_function(L, id, 1);
    return 1;
}

/* ---- Locals ---- */

static void release(void *locals) { rea_locals_free(locals); }

/* It only keeps the rows from leaking while a method uses them. */
static const lrea_class locals_class = {.name = "rea.Locals", .release = release};

/* Pushes the locals of the function at 1, or raises. */
static const rea_locals *push_locals(lua_State *L) {
    rea_id id = *(const rea_id *)lrea_check(L, 1, &lrea_function_class);
    const rea_graph *graph = lrea_graph_of(L, 1);
    lrea_object *locals = lrea_new(L, &locals_class, 1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    locals->item = rea_function_locals(graph, id, &call.error);
    lrea_end_or_raise(&call, locals->item);
    return locals->item;
}

static int function_locals(lua_State *L) {
    static const char *const kinds[] = {
        [REA_LOCAL_VARIABLE] = "variable",
        [REA_LOCAL_RETURN_ADDRESS] = "return_address",
        [REA_LOCAL_SAVED_REGISTERS] = "saved_registers",
        [REA_LOCAL_ARGUMENTS] = "arguments",
        [REA_LOCAL_REST] = "rest",
        [REA_LOCAL_SHARED] = "shared",
        [REA_LOCAL_RED_ZONE] = "red_zone",
    };
    const rea_locals *locals = push_locals(L);
    lua_createtable(L, (int)locals->count, 0);
    for (size_t i = 0; i < locals->count; i++) {
        const rea_local *row = &locals->rows[i];
        lua_createtable(L, 0, 8);
        LREA_SET(L, "name", string, row->name);
        LREA_SET(L, "bytes", integer, row->bytes);
        LREA_SET(L, "kind", string, kinds[row->kind]);
        LREA_SET(L, "type", string, row->type);
        LREA_SET(L, "declared_in", string, row->place.function);
        if (row->offset) LREA_SET(L, "offset", integer, row->offset);
        if (row->shares != REA_NONE) LREA_SET(L, "shares", integer, (lua_Integer)row->shares + 1);
        if (row->is_estimated) LREA_SET(L, "is_estimated", boolean, true);
        lrea_push_source(L, &row->place, 1);
        lua_setfield(L, -2, "source");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int function_write_locals(lua_State *L) {
    static const char *const names[] = {"format", "to", NULL};
    lua_settop(L, 2);
    lrea_check_options(L, 2, names);
    rea_format format = lrea_option_format(L, 2);
    const rea_locals *locals = push_locals(L);
    const rea_graph *graph = lrea_graph_of(L, 1);
    lrea_call call;
    lrea_begin_report(L, &call, 1, 2);
    return lrea_end_writing(&call,
                            rea_write_locals(graph, locals, format, &call.output, &call.error));
}

void lrea_open_source(lua_State *L) {
    static const luaL_Reg function_methods[] = {{"source", function_source},
                                                {"locals", function_locals},
                                                {"write_locals", function_write_locals},
                                                {NULL, NULL}};
    static const luaL_Reg graph_methods[] = {{"inlined", graph_inlined},
                                             {"hosts", graph_hosts},
                                             {"add_inlined", graph_add_inlined},
                                             {NULL, NULL}};
    lrea_define(L, &source_class);
    lrea_define(L, &locals_class);
    lrea_extend(L, &lrea_function_class, function_methods);
    lrea_extend_graphs(L, graph_methods);
}
