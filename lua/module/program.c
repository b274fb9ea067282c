/* rea.Program: opening, analysing and closing. Its questions come from the other files. */
#include "binding.h"

#include <string.h>

lrea_object *lrea_begin_opening(lua_State *L, lrea_call *call, const lrea_class *type, int index,
                                rea_options *options) {
    static const char *const names[] = {"threads",       "no_unwind", "libs",     "root", "map",
                                        "no_side_files", "no_copy",   "progress", NULL};
    lrea_check_options(L, index, names);
    *options = (rea_options){
        .demangler = {lrea_demangle, NULL, true},
        .progress = lrea_progress(L),
        .threads = (unsigned)lrea_option_count(L, index, "threads", 0, INT32_MAX),
        .no_unwind = lrea_option_flag(L, index, "no_unwind"),
        .no_side_files = lrea_option_flag(L, index, "no_side_files"),
        .no_copy = lrea_option_flag(L, index, "no_copy"),
        .linker_map = lrea_option_string(L, index, "map"),
        .root = lrea_option_string(L, index, "root"),
    };
    options->libraries = lrea_option_flag(L, index, "libs") || options->root;
    lrea_object *object = lrea_new(L, type, 0);
    lrea_push_notes(L, -1);
    if (lrea_option(L, index, "progress", LUA_TFUNCTION)) lua_setfield(L, -2, "progress");
    lua_pop(L, 1);
    lrea_begin(L, call, -1);
    return object;
}

/* The library loads files of unknown formats, since they may hold scanners or parsers. One that
 * holds neither is an error. */
static bool is_of_use(rea_program *program, rea_error *error) {
    size_t module_count, lexer_count;
    const rea_module *module = rea_modules(program, &module_count), *end = module + module_count;
    while (module < end && (module->member || strcmp(module->format, "unknown") != 0)) module++;
    if (module == end) return true;
    if (!rea_lexers(program, &lexer_count, error)) return false;
    size_t parser_count = 0;
    if (!lexer_count && !rea_parsers(program, &parser_count, error)) return false;
    snprintf(error->message, sizeof error->message, "%s: %s", module->name, module->not_x86);
    return lexer_count || parser_count;
}

static int end_opening(lrea_call *call, lrea_object *object) {
    if (object->item && !is_of_use(object->item, &call->error)) {
        rea_close(object->item);
        object->item = NULL;
    }
    return lrea_end(call, object->item) ? 1 : 2;
}

static int open_paths(lua_State *L) {
    lua_settop(L, 2);
    size_t count = 0;
    const char *path = lua_istable(L, 1) ? NULL : luaL_checklstring(L, 1, &count);
    luaL_argcheck(L, !path || strlen(path) == count, 1, "path holds a zero byte");
    const char **paths = path ? NULL : lrea_push_strings(L, 1, &count);
    lrea_call call;
    rea_options options;
    lrea_object *object = lrea_begin_opening(L, &call, &lrea_program_class, 2, &options);
    object->item = path ? rea_open(path, &options, &call.error)
                        : rea_open_files(paths, count, &options, &call.error);
    return end_opening(&call, object);
}

static int open_memory(lua_State *L) {
    lua_settop(L, 3);
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size), *name = luaL_optstring(L, 2, "memory");
    lrea_call call;
    rea_options options;
    lrea_object *object = lrea_begin_opening(L, &call, &lrea_program_class, 3, &options);
    object->item = rea_open_memory(bytes, size, name, &options, &call.error);
    return end_opening(&call, object);
}

static int open_code(lua_State *L) {
    lua_settop(L, 4);
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    uint64_t address = (uint64_t)luaL_optinteger(L, 2, 0);
    unsigned bits = lrea_check_bits(L, 3);
    lrea_call call;
    rea_options options;
    lrea_object *object = lrea_begin_opening(L, &call, &lrea_program_class, 4, &options);
    object->item = rea_open_code(bytes, size, address, bits, &options, &call.error);
    return end_opening(&call, object);
}

/* The option `entries` of the table at 3, in a userdata that is pushed. */
static const rea_raw_entry *option_entries(lua_State *L, size_t *count) {
    if (!lrea_option(L, 3, "entries", LUA_TTABLE)) return NULL;
    int list = lua_gettop(L);
    *count = lua_rawlen(L, list);
    rea_raw_entry *entries = lua_newuserdatauv(L, *count * sizeof *entries, 0);
    for (size_t i = 0; i < *count; i++) {
        bool is_entry = lua_rawgeti(L, list, (lua_Integer)i + 1) == LUA_TTABLE &&
                        lua_getfield(L, -1, "address") == LUA_TNUMBER &&
                        (lua_getfield(L, -2, "name") == LUA_TNIL || lua_type(L, -1) == LUA_TSTRING);
        luaL_argcheck(L, is_entry, 3, "each of entries needs an address, and may have a name");
        entries[i] = (rea_raw_entry){(uint64_t)lua_tointeger(L, -2), lua_tostring(L, -1)};
        lua_pop(L, 3);
    }
    return entries;
}

static uint64_t option_address(lua_State *L, const char *name) {
    return lrea_option(L, 3, name, LUA_TNUMBER) ? (uint64_t)luaL_checkinteger(L, -1) : 0;
}

static int open_raw(lua_State *L) {
    static const char *const names[] = {"address", "data", "bits", "entries", NULL};
    lua_settop(L, 4);
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size), *name = luaL_checkstring(L, 2);
    lrea_check_options(L, 3, names);
    rea_raw_layout layout = {.bits = (unsigned)lrea_option_count(L, 3, "bits", 64, 64)};
    layout.address = option_address(L, "address");
    layout.data = option_address(L, "data");
    layout.entries = option_entries(L, &layout.entry_count);
    lrea_call call;
    rea_options options;
    lrea_object *object = lrea_begin_opening(L, &call, &lrea_program_class, 4, &options);
    object->item = rea_open_raw(bytes, size, name, &layout, &options, &call.error);
    return end_opening(&call, object);
}

static int program_analyze(lua_State *L) {
    rea_program *program = lrea_check(L, 1, &lrea_program_class);
    lua_settop(L, 1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    return lrea_end(&call, rea_analyze(program, &call.error)) ? 1 : 2;
}

typedef struct question {
    lrea_call call;
    const rea_graph *graph;
    bool is_answered;
} question;

/* The graph is closed afterwards, and with it all that the function made of it. An error means that
 * the question needs more, unless it is the interpreter's for Ctrl-C. */
static int run_question(lua_State *L) {
    question *asked = lua_touserdata(L, 2);
    lrea_object *graph = lrea_new(L, &lrea_graph_class, 0);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, -2);
    graph->item = (void *)asked->graph;
    bool has_raised = lua_pcall(L, 1, 1, 0) != LUA_OK;
    graph->item = NULL;
    if (has_raised && lua_type(L, -1) == LUA_TSTRING && strstr(lua_tostring(L, -1), "interrupted!"))
        return lua_error(L);
    asked->is_answered = !has_raised && lua_toboolean(L, -1);
    return 0;
}

static bool ask(void *user, const rea_graph *graph) {
    question *asked = user;
    asked->graph = graph;
    return !lrea_protect(&asked->call, run_question, 2, asked) || asked->is_answered;
}

static int program_analyze_for(lua_State *L) {
    rea_program *program = lrea_check(L, 1, &lrea_program_class);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_settop(L, 2);
    question asked = {0};
    lrea_begin(L, &asked.call, 1);
    if (!lrea_end(&asked.call, rea_analyze_for(program, ask, &asked, &asked.call.error))) return 2;
    lua_settop(L, 1);
    return 1;
}

/* Printing a program must not start its analysis. */
static int program_tostring(lua_State *L) {
    size_t module_count, function_count;
    const rea_module *modules = rea_modules(lrea_self(L), &module_count);
    const rea_function *functions = rea_functions(lrea_self(L), &function_count);
    while (function_count && functions[function_count - 1].is_import) function_count--;
    lua_settop(L, 1);
    lua_pushfstring(L, "program %s", module_count ? modules[0].name : "");
    lrea_make_visible(L);
    if (module_count > 1) lua_pushfstring(L, " and %I more modules", (lua_Integer)module_count - 1);
    if (function_count) lua_pushfstring(L, " (%I functions)", (lua_Integer)function_count);
    lua_concat(L, lua_gettop(L) - 1);
    return 1;
}

static void release(void *program) { rea_close(program); }

static const luaL_Reg methods[] = {
    {"analyze", program_analyze},
    {"analyze_for", program_analyze_for},
    {"__tostring", program_tostring},
    {NULL, NULL},
};

const lrea_class lrea_program_class = {
    .name = "rea.Program", .methods = methods, .release = release};

void lrea_open_program(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"open", open_paths},
        {"open_memory", open_memory},
        {"open_code", open_code},
        {"open_raw", open_raw},
        {NULL, NULL},
    };
    lrea_define(L, &lrea_program_class);
    luaL_setfuncs(L, functions, 0);
}
