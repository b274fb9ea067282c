/* Worst-case depth: rea.Stack, which holds the depths of a whole graph, and rea.Depth, which is
 * one function's. */
#include "binding.h"

#include <string.h>

static const lrea_class depth_class;

static const char *const reason_kinds[] = {
    [REA_REASON_RECURSION] = "recursion",
    [REA_REASON_DYNAMIC_FRAME] = "dynamic_frame",
    [REA_REASON_UNKNOWN_FRAME] = "unknown_frame",
    [REA_REASON_OPEN_CALL] = "open_call",
    [REA_REASON_IMPORT] = "import",
    [REA_REASON_INCOMPLETE] = "incomplete",
    [REA_REASON_BINDING] = "binding",
};

static void push_depth(lua_State *L, const rea_depth *depth, int stack) {
    lrea_push_copy(L, &depth_class, depth, LREA_SIZE_THROUGH(rea_depth, entry), stack);
}

/* The stack of the depth at 1. */
static const rea_stack *self_stack(lua_State *L) {
    return ((const lrea_object *)lua_touserdata(L, 1))->parent->item;
}

LREA_FUNCTION_FIELD(depth_fn, rea_depth, self->function)
LREA_FIELD(depth_bytes, rea_depth, integer, (lua_Integer)self->bytes)
LREA_FIELD(depth_bounded, rea_depth, boolean, self->bounded)
LREA_FIELD(depth_fails, rea_depth, boolean, self->fails)
LREA_FIELD(depth_aborting, rea_depth, integer, (lua_Integer)self->aborting)
LREA_FIELD(depth_entry, rea_depth, string, self->entry ? rea_entry_kind_name(self->entry) : NULL)
LREA_GETTER(depth_limit, const rea_depth *self = lrea_self(L), self->has_limit,
            lua_pushinteger(L, (lua_Integer)self->limit))
LREA_GETTER(depth_under_callbacks, const rea_depth *self = lrea_self(L), self->needs_only_callbacks,
            lua_pushinteger(L, (lua_Integer)self->under_callbacks))

static void set_function(lua_State *L, const char *name, rea_id id) {
    lrea_push_function(L, id, 1);
    lua_setfield(L, -2, name);
}

static int depth_path(lua_State *L) {
    const rea_depth *self = lrea_check(L, 1, &depth_class);
    size_t count = rea_stack_path(self_stack(L), self->function, NULL, 0);
    size_t most = (size_t)luaL_optinteger(L, 2, LUA_MAXINTEGER);
    if (count > most) count = most;
    rea_step *steps = lua_newuserdatauv(L, count * sizeof *steps, 0);
    rea_stack_path(self_stack(L), self->function, steps, count);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_createtable(L, 0, 4);
        set_function(L, "fn", steps[i].function);
        LREA_SET(L, "bytes", integer, (lua_Integer)steps[i].bytes);
        if (steps[i].site) LREA_SET(L, "site", integer, (lua_Integer)steps[i].site);
        if (steps[i].rounds) LREA_SET(L, "rounds", integer, (lua_Integer)steps[i].rounds);
        if (steps[i].is_tail) LREA_SET(L, "is_tail", boolean, true);
        if (steps[i].is_observed) LREA_SET(L, "is_observed", boolean, true);
        if (steps[i].is_hinted) LREA_SET(L, "is_hinted", boolean, true);
        if (steps[i].is_possible) LREA_SET(L, "is_possible", boolean, true);
        if (steps[i].is_lazy) LREA_SET(L, "is_lazy", boolean, true);
        if (steps[i].is_outside) LREA_SET(L, "is_outside", boolean, true);
        if (steps[i].is_pushed) LREA_SET(L, "is_pushed", boolean, true);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static bool list_reasons(const void *context, void *reasons, size_t capacity, size_t *count,
                         rea_error *error) {
    const lrea_object *depth = context;
    return rea_stack_reasons(depth->parent->item, ((const rea_depth *)depth->item)->function,
                             reasons, capacity, count, error);
}

static int depth_reasons(lua_State *L) {
    lrea_check(L, 1, &depth_class);
    rea_reason room[256];
    size_t count = sizeof room / sizeof *room;
    const rea_reason *reasons =
        lrea_list(L, list_reasons, lua_touserdata(L, 1), room, sizeof *reasons, &count);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_createtable(L, 0, 4);
        LREA_SET(L, "kind", string, reason_kinds[reasons[i].kind]);
        if (reasons[i].function != REA_NONE)
            LREA_SET(L, "address", integer, (lua_Integer)reasons[i].address);
        set_function(L, "fn", reasons[i].function);
        set_function(L, "import", reasons[i].import);
        LREA_SET(L, "through", string, reasons[i].through);
        if (reasons[i].is_callback) LREA_SET(L, "is_callback", boolean, true);
        if (reasons[i].cycle) {
            lrea_push_cycle(L, reasons[i].cycle, 1);
            lua_setfield(L, -2, "cycle");
        }
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static bool list_assumptions(const void *context, void *assumptions, size_t capacity, size_t *count,
                             rea_error *error) {
    const lrea_object *depth = context;
    return rea_stack_assumptions(depth->parent->item, ((const rea_depth *)depth->item)->function,
                                 assumptions, capacity, count, error);
}

static int depth_assumptions(lua_State *L) {
    lrea_check(L, 1, &depth_class);
    rea_assumption room[64];
    size_t count = sizeof room / sizeof *room;
    const rea_assumption *list =
        lrea_list(L, list_assumptions, lua_touserdata(L, 1), room, sizeof *list, &count);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_createtable(L, 0, 4);
        LREA_SET(L, "kind", string, rea_assumption_kind_name(list[i].kind));
        LREA_SET(L, "text", string, list[i].text);
        LREA_SET(L, "place", string, list[i].place);
        LREA_SET(L, "comment", string, list[i].comment);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int depth_tostring(lua_State *L) {
    const rea_depth *self = lrea_self(L);
    lua_pushfstring(L, "%s: %I bytes%s", lrea_push_function_label(L, self->function, 1),
                    (lua_Integer)self->bytes, self->bounded ? "" : ", with no bound");
    return 1;
}

static const luaL_Reg depth_fields[] = {
    {"fn", depth_fn},
    {"bytes", depth_bytes},
    {"bounded", depth_bounded},
    {"fails", depth_fails},
    {"aborting", depth_aborting},
    {"entry", depth_entry},
    {"limit", depth_limit},
    {"under_callbacks", depth_under_callbacks},
    {NULL, NULL},
};
static const luaL_Reg depth_methods[] = {
    {"path", depth_path},
    {"reasons", depth_reasons},
    {"assumptions", depth_assumptions},
    {"__tostring", depth_tostring},
    {NULL, NULL},
};
static const lrea_class depth_class = {
    .name = "rea.Depth", .fields = depth_fields, .methods = depth_methods};

static int stack_roots(lua_State *L) {
    size_t count;
    const rea_depth *roots = rea_stack_roots(lrea_check(L, 1, &lrea_stack_class), &count);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_depth(L, &roots[i], 1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int stack_depth(lua_State *L) {
    const rea_stack *stack = lrea_check(L, 1, &lrea_stack_class);
    rea_depth depth = rea_stack_depth(stack, lrea_check_function(L, 2, 1)->id);
    luaL_argcheck(L, depth.function != REA_NONE, 2, "the function is newer than the stack");
    push_depth(L, &depth, 1);
    return 1;
}

static int stack_fails(lua_State *L) {
    size_t count, failures = 0;
    const rea_depth *roots = rea_stack_roots(lrea_self(L), &count);
    for (size_t i = 0; i < count; i++) failures += roots[i].fails;
    lua_pushboolean(L, failures > 0);
    return 1;
}

static int stack_write(lua_State *L) {
    const rea_stack *stack = lrea_check(L, 1, &lrea_stack_class);
    lrea_call call;
    rea_format format = lrea_begin_plain_report(L, &call);
    return lrea_end_writing(&call, rea_write_stack(stack, format, &call.output, &call.error));
}

static int stack_tostring(lua_State *L) { return lrea_report_as_text(L, stack_write); }

static void release(void *stack) { rea_stack_free(stack); }

static const luaL_Reg stack_fields[] = {{"fails", stack_fails}, {NULL, NULL}};
static const luaL_Reg stack_methods[] = {
    {"roots", stack_roots},         {"depth", stack_depth}, {"write", stack_write},
    {"__tostring", stack_tostring}, {NULL, NULL},
};
const lrea_class lrea_stack_class = {
    .name = "rea.Stack", .fields = stack_fields, .methods = stack_methods, .release = release};

/* The ids of the option `from`, one function or a list, in a userdata that is pushed. */
static const rea_id *option_roots(lua_State *L, size_t *count, bool *are_found) {
    if (!lua_istable(L, 2) || lua_getfield(L, 2, "from") == LUA_TNIL) return NULL;
    int from = lua_gettop(L);
    size_t names = lua_istable(L, from) ? lua_rawlen(L, from) : 1;
    luaL_Buffer roots;
    luaL_buffinit(L, &roots);
    for (size_t i = 0; i < names; i++) {
        int top = lua_gettop(L);
        lua_istable(L, from) ? (void)lua_rawgeti(L, from, (lua_Integer)i + 1)
                             : lua_pushvalue(L, from);
        size_t host_count;
        const rea_id *hosts = lrea_check_hosts(L, lua_gettop(L), &host_count);
        lua_pushlstring(L, (const char *)hosts, host_count * sizeof *hosts);
        lua_replace(L, top + 1);
        lua_settop(L, top + 1);
        luaL_addvalue(&roots);
    }
    luaL_pushresult(&roots);
    *count = lua_rawlen(L, -1) / sizeof(rea_id);
    *are_found = *count > 2 * names;
    const char *ids = lua_tostring(L, -1);
    return memcpy(lua_newuserdatauv(L, *count * sizeof(rea_id), 0), ids, *count * sizeof(rea_id));
}

/* The option `hints_files`, in a userdata that is pushed. The options keep the strings alive. */
static const rea_hints_file *option_hints_files(lua_State *L, int index, size_t *count) {
    if (!lrea_option(L, index, "hints_files", LUA_TTABLE)) return NULL;
    int list = lua_gettop(L);
    *count = lua_rawlen(L, list);
    rea_hints_file *files = lua_newuserdatauv(L, *count * sizeof *files, 0);
    for (size_t i = 0; i < *count; i++) {
        bool is_file = lua_rawgeti(L, list, (lua_Integer)i + 1) == LUA_TTABLE &&
                       lua_getfield(L, -1, "text") == LUA_TSTRING &&
                       lua_getfield(L, -2, "name") == LUA_TSTRING;
        luaL_argcheck(L, is_file, index, "each of hints_files needs a text and a name");
        files[i].text = lua_tolstring(L, -2, &files[i].size);
        files[i].name = lua_tostring(L, -1);
        lua_pop(L, 3);
    }
    return files;
}

void lrea_option_hints(lua_State *L, int index, rea_stack_options *options) {
    options->hints_name = lrea_option_string(L, index, "hints_name");
    options->with_aborts = lrea_option_flag(L, index, "with_aborts");
    if (lrea_option(L, index, "hints", LUA_TSTRING))
        options->hints = lua_tolstring(L, -1, &options->hints_size);
    options->hints_files = option_hints_files(L, index, &options->hints_file_count);
    rea_hints_file profile = {.name = lrea_option_string(L, index, "profile_name")};
    if (!lrea_option(L, index, "profile", LUA_TSTRING)) return;
    profile.text = lua_tolstring(L, -1, &profile.size);
    options->profile = memcpy(lua_newuserdatauv(L, sizeof profile, 0), &profile, sizeof profile);
}

static int graph_stack(lua_State *L) {
    static const char *const names[] = {
        "from", "limit", "allow_unbounded", "only_roots", "all_reasons", LREA_HINT_OPTIONS, NULL};
    const rea_graph *graph = lrea_check_graph(L, 1);
    lua_settop(L, 2);
    lrea_check_options(L, 2, names);
    lua_Integer limit = lrea_option_count(L, 2, "limit", -1, LUA_MAXINTEGER);
    rea_stack_options options = {
        .has_limit = limit >= 0,
        .limit = (uint64_t)limit,
        .allow_unbounded = lrea_option_flag(L, 2, "allow_unbounded"),
        .only_roots = lrea_option_flag(L, 2, "only_roots"),
        .all_reasons = lrea_option_flag(L, 2, "all_reasons"),
    };
    lrea_option_hints(L, 2, &options);
    options.roots = option_roots(L, &options.root_count, &options.roots_are_found);
    lrea_object *stack = lrea_new(L, &lrea_stack_class, 1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    stack->item = rea_graph_stack(graph, &options, &call.error);
    return lrea_end(&call, stack->item) ? 1 : 2;
}

/* Functions share one stack with no hints, which their root notes until the graph changes. */
static int function_depth(lua_State *L) {
    lrea_check(L, 1, &lrea_function_class);
    lua_settop(L, 1);
    lrea_push_root(L, 1);
    lrea_push_notes(L, 2);
    if (lua_getfield(L, 3, "stack") == LUA_TNIL) {
        lua_pushcfunction(L, graph_stack);
        lua_pushvalue(L, 2);
        lua_call(L, 1, 2);
        if (lua_isnil(L, -2)) return lua_error(L);
        lua_copy(L, -2, 4);
        lua_pop(L, 1);
        lua_setfield(L, 3, "stack");
    }
    lua_copy(L, 1, 2);
    lua_copy(L, 4, 1);
    return stack_depth(L);
}

void lrea_forget_depths(lua_State *L, int root) {
    lrea_push_notes(L, root);
    lua_pushnil(L);
    lua_setfield(L, -2, "stack");
    lua_pop(L, 1);
}

void lrea_open_stack(lua_State *L) {
    static const luaL_Reg graph_methods[] = {{"stack", graph_stack}, {NULL, NULL}};
    static const luaL_Reg function_methods[] = {{"depth", function_depth}, {NULL, NULL}};
    rea_hints_file profile = rea_default_profile();
    lua_pushlstring(L, profile.text, profile.size);
    lua_setfield(L, -2, "profile");
    lrea_define(L, &lrea_stack_class);
    lrea_define(L, &depth_class);
    lrea_extend_graphs(L, graph_methods);
    lrea_extend(L, &lrea_function_class, function_methods);
}
