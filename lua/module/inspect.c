/* Strings, the arguments of calls, system calls, listings and names. */
#include "binding.h"

#include <string.h>

/* ---- rea.String: a copy of the record, whose text is read when it is asked for ---- */

static const char *push_text(lua_State *L, const rea_program *program, const rea_string *string) {
    luaL_Buffer buffer;
    size_t room = 2 * (size_t)string->size + 1;
    size_t length = rea_string_text(program, string, luaL_buffinitsize(L, &buffer, room), room);
    luaL_pushresultsize(&buffer, length);
    return lua_tostring(L, -1);
}

static const lrea_class string_class;

#define FIELD(name, push) LREA_GETTER(name, const rea_string *self = lrea_self(L), true, push)

FIELD(get_address, lua_pushinteger(L, (lua_Integer)self->address))
FIELD(get_size, lua_pushinteger(L, (lua_Integer)self->size))
FIELD(get_text, push_text(L, lrea_root(L, 1)->item, self))
FIELD(get_module, lrea_push_module(L, self->module, 1))
FIELD(get_encoding, lua_pushfstring(L, "utf-%d", 8 * (int)self->unit))

/* Pushes module:uses(address, size) for the module of the string at 1. */
static void push_uses(lua_State *L, const rea_string *self, lua_Integer address, lua_Integer size) {
    lrea_push_module(L, self->module, 1);
    lua_getfield(L, -1, "uses");
    lua_insert(L, -2);
    lua_pushinteger(L, address);
    lua_pushinteger(L, size);
    lua_call(L, 3, 1);
}

static int string_uses(lua_State *L) {
    const rea_string *self = lrea_check(L, 1, &string_class);
    push_uses(L, self, (lua_Integer)self->address, (lua_Integer)self->size);
    return 1;
}

/* Appends the function of the use on top to the list at 2, unless the set at 3 has it. Returns
 * whether the use has a function. */
static bool add_user(lua_State *L) {
    bool is_code = lua_getfield(L, -1, "fn") != LUA_TNIL;
    lua_pushvalue(L, -1);
    if (lua_rawget(L, 3) == LUA_TNIL && is_code) {
        lua_pushvalue(L, -2);
        lua_rawseti(L, 2, (lua_Integer)lua_rawlen(L, 2) + 1);
        lua_pushvalue(L, -2);
        lua_pushboolean(L, true);
        lua_rawset(L, 3);
    }
    lua_pop(L, 2);
    return is_code;
}

/* The nearest address that anything names, from `address` back to `lowest`; or else `address`. */
static uint64_t named_before(lua_State *L, const rea_string *self, uint64_t address,
                             uint64_t lowest) {
    uint64_t nearest = 0;
    for (uint64_t size = 1, start = address + 1; !nearest && start > lowest; size *= 8) {
        size = size < start - lowest ? size : start - lowest;
        start -= size;
        push_uses(L, self, (lua_Integer)start, (lua_Integer)size);
        for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++, lua_pop(L, 2)) {
            lua_getfield(L, -1, "target");
            if ((uint64_t)lua_tointeger(L, -1) > nearest) nearest = (uint64_t)lua_tointeger(L, -1);
        }
        lua_pop(L, 2);
    }
    return nearest ? nearest : address;
}

/* Where the string starts for the code that uses it. A byte of another encoding, or a control, may
 * have cut the printable part off from its beginning. */
static uint64_t used_start(lua_State *L, const rea_string *self) {
    enum { LONGEST_BEGINNING = 256 };
    uint64_t start = self->address;
    uint8_t byte;
    while (self->address - start < LONGEST_BEGINNING &&
           rea_read(lrea_root(L, 1)->item, self->module, start - 1, &byte, 1) && byte)
        start--;
    return named_before(L, self, self->address, start) == start ? start : self->address;
}

/* The variable that holds a pointer. With no symbol, it starts at the nearest named address. */
static rea_symbol variable_holding(lua_State *L, const rea_string *self, uint64_t pointer) {
    const rea_program *program = lrea_root(L, 1)->item;
    rea_symbol variable;
    if (rea_module_symbol(program, self->module, rea_symbol_before(program, self->module, pointer),
                          &variable) &&
        pointer - variable.address < variable.size)
        return variable;
    rea_segment segment = {.address = pointer};
    rea_module_segment(program, self->module, rea_segment_at(program, self->module, pointer),
                       &segment);
    return (rea_symbol){.address = named_before(L, self, pointer, segment.address), .size = 1};
}

static int string_functions(lua_State *L) {
    const rea_string *self = lrea_check(L, 1, &string_class);
    lua_settop(L, 1);
    lua_newtable(L);
    lua_newtable(L);
    uint64_t start = used_start(L, self);
    push_uses(L, self, (lua_Integer)start, (lua_Integer)(self->address + self->size - start));
    for (lua_Integer i = 1; lua_rawgeti(L, 4, i) != LUA_TNIL; i++, lua_settop(L, 4)) {
        if (add_user(L)) continue;
        lua_getfield(L, 5, "address");
        rea_symbol variable = variable_holding(L, self, (uint64_t)lua_tointeger(L, 6));
        push_uses(L, self, (lua_Integer)variable.address, (lua_Integer)variable.size);
        for (lua_Integer j = 1; lua_rawgeti(L, 7, j) != LUA_TNIL; j++, lua_pop(L, 1)) add_user(L);
    }
    lua_settop(L, 2);
    return 1;
}

static int string_tostring(lua_State *L) {
    const rea_string *self = lrea_self(L);
    const char *address = lrea_push_hex(L, self->address);
    push_text(L, lrea_root(L, 1)->item, self);
    lua_pushfstring(L, "%s \"%s\"", address, lrea_make_visible(L));
    return 1;
}

static const luaL_Reg string_fields[] = {
    {"address", get_address},   {"size", get_size},     {"text", get_text},
    {"encoding", get_encoding}, {"module", get_module}, {NULL, NULL},
};
static const luaL_Reg string_methods[] = {{"uses", string_uses},
                                          {"functions", string_functions},
                                          {"__tostring", string_tostring},
                                          {NULL, NULL}};
static const lrea_class string_class = {
    .name = "rea.String", .fields = string_fields, .methods = string_methods};

/* Most texts are short, and need not become Lua strings to be searched. */
static bool has_part(lua_State *L, const rea_program *program, const rea_string *string,
                     const char *part) {
    char text[256];
    bool fits = rea_string_text(program, string, text, sizeof text) < sizeof text;
    return strstr(fits ? text : push_text(L, program, string), part) != NULL;
}

static int contents_strings(lua_State *L) {
    rea_id module;
    const rea_program *program = lrea_check_contents(L, &module);
    const char *part = luaL_optstring(L, 2, NULL);
    lua_Integer least = luaL_optinteger(L, 3, 4);
    luaL_argcheck(L, least > 0, 3, "not positive");
    size_t end = module + (size_t)1;
    if (lrea_test(L, 1, &lrea_program_class)) rea_modules(program, &end);
    lua_settop(L, 2);
    lrea_push_root(L, 1);
    lua_newtable(L);
    for (lua_Integer count = 0; module < end; module++) {
        rea_string string = {0};
        while (rea_next_string(program, module, string.address + string.size, (size_t)least,
                               &string)) {
            if (!part || has_part(L, program, &string, part)) {
                lrea_push_copy(L, &string_class, &string, sizeof string, 3);
                lua_rawseti(L, 4, ++count);
            }
            lua_settop(L, 4);
        }
    }
    return 1;
}

/* ---- Arguments ---- */

static void release_arguments(void *arguments) { rea_arguments_free(arguments); }

static const lrea_class arguments_class = {.name = "arguments in a rea.Function",
                                           .release = release_arguments};

/* Scripts go through one function's calls in a row, so the root keeps the last answer. */
static const rea_arguments *arguments_in(lua_State *L, const rea_function *function) {
    const rea_program *program = lrea_push_root(L, 1);
    int root = lua_gettop(L);
    lrea_push_notes(L, root);
    lua_getfield(L, root + 1, "arguments");
    lrea_object *holder = lua_touserdata(L, -1);
    lua_getfield(L, root + 1, "arguments of");
    if (holder && holder->item && lua_tointeger(L, -1) == function->id) return holder->item;
    if (!holder) {
        holder = lrea_new(L, &arguments_class, root);
        lua_setfield(L, root + 1, "arguments");
    }
    rea_arguments_free(holder->item);
    holder->item = NULL;
    lua_pushinteger(L, function->id);
    lua_setfield(L, root + 1, "arguments of");
    lrea_call call;
    lrea_begin(L, &call, 1);
    holder->item = rea_function_arguments(program, function, &call.error);
    lrea_end_or_raise(&call, holder->item);
    return holder->item;
}

/* Whether a function is one of a program's own, and so has instructions. */
static bool has_code(lua_State *L, const rea_function *function) {
    size_t count = 0;
    if (lrea_root(L, 1)->type == &lrea_program_class) rea_functions(lrea_root(L, 1)->item, &count);
    return function->id < count && !function->is_import;
}

int lrea_push_argument(lua_State *L, rea_id caller, uint64_t site) {
    lua_Integer n = luaL_checkinteger(L, 2);
    luaL_argcheck(L, n > 0, 2, "arguments count from 1");
    const rea_function *function = lrea_function_of(L, caller, 1);
    size_t count = 0;
    const rea_constant *constants =
        has_code(L, function) && n <= REA_MOST_ARGUMENTS
            ? rea_argument(arguments_in(L, function), site, (unsigned)n - 1, &count)
            : NULL;
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        const rea_program *program = lrea_root(L, 1)->item;
        lua_createtable(L, 0, 2);
        LREA_SET(L, "value", integer, (lua_Integer)constants[i].value);
        rea_string string;
        if (constants[i].is_address &&
            rea_string_at(program, function->module, constants[i].value, &string)) {
            push_text(L, program, &string);
            lua_setfield(L, -2, "text");
        }
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* ---- System calls ---- */

static void release_system_calls(void *calls) { rea_system_calls_free(calls); }

static const lrea_class system_calls_class = {.name = "system calls of a rea.Program",
                                              .release = release_system_calls};

static int program_system_calls(lua_State *L) {
    const rea_program *program = lrea_check(L, 1, &lrea_program_class);
    lrea_check_graph(L, 1);
    lrea_object *holder = lrea_new(L, &system_calls_class, 0);
    lua_toclose(L, -1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    const rea_system_calls *calls = holder->item = rea_find_system_calls(program, &call.error);
    lrea_end_or_raise(&call, calls);
    lua_createtable(L, (int)calls->count, 0);
    for (size_t i = 0; i < calls->count; i++) {
        const rea_system_call *item = &calls->items[i];
        lua_createtable(L, 0, 5);
        LREA_SET(L, "site", integer, (lua_Integer)item->site);
        if (item->number >= 0) LREA_SET(L, "number", integer, item->number);
        LREA_SET(L, "name", string, item->name);
        LREA_SET(L, "is_forwarded", boolean, item->is_forwarded);
        lrea_push_function(L, item->function, 1);
        lua_setfield(L, -2, "fn");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

/* ---- Listings and names ---- */

static const rea_function *check_function(lua_State *L) {
    return lrea_function_of(L, *(rea_id *)lrea_check(L, 1, &lrea_function_class), 1);
}

static int function_listing(lua_State *L) {
    const rea_function *function = check_function(L);
    if (!has_code(L, function)) return lua_pushliteral(L, ""), 1;
    lua_settop(L, 1);
    lrea_call call;
    lrea_begin_report(L, &call, 1, 2);
    return lrea_end_writing(
        &call, rea_write_listing(lrea_root(L, 1)->item, function, &call.output, &call.error));
}

static int function_assign(lua_State *L) {
    const rea_function *function = check_function(L);
    if (strcmp(luaL_checkstring(L, 2), "name") != 0)
        return luaL_error(L, "only the name of a function can be set");
    size_t length;
    luaL_checktype(L, 3, LUA_TSTRING);
    const char *name = lua_tolstring(L, 3, &length);
    rea_graph *graph = lrea_graph_of(L, 1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    lrea_end_or_raise(&call, rea_graph_rename(graph, function->id,
                                              strlen(name) == length ? name : NULL, &call.error));
    return 0;
}

static int program_write_names(lua_State *L) {
    static const char *const names[] = {"to", NULL};
    const rea_program *program = lrea_check(L, 1, &lrea_program_class);
    lrea_check_graph(L, 1);
    lua_settop(L, 2);
    lrea_check_options(L, 2, names);
    lrea_call call;
    lrea_begin_report(L, &call, 1, 2);
    return lrea_end_writing(&call, rea_write_names(program, &call.output, &call.error));
}

void lrea_open_inspect(lua_State *L) {
    static const luaL_Reg module_methods[] = {{"strings", contents_strings}, {NULL, NULL}};
    static const luaL_Reg program_methods[] = {{"strings", contents_strings},
                                               {"system_calls", program_system_calls},
                                               {"write_names", program_write_names},
                                               {NULL, NULL}};
    static const luaL_Reg function_methods[] = {
        {"listing", function_listing}, {"__newindex", function_assign}, {NULL, NULL}};
    lrea_define(L, &string_class);
    lrea_define(L, &arguments_class);
    lrea_define(L, &system_calls_class);
    lrea_extend(L, &lrea_module_class, module_methods);
    lrea_extend(L, &lrea_program_class, program_methods);
    lrea_extend(L, &lrea_function_class, function_methods);
}
