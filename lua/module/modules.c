/* rea.Module: a file or an archive member. Its key in the root's table is -1 - id. A
 * module of a graph of one's own has a name and nothing else. */
#include "binding.h"

void lrea_push_module(lua_State *L, rea_id module, int owner) {
    lrea_push_numbered(L, &lrea_module_class, module, -(lua_Integer)module - 1, owner);
}

rea_id lrea_check_module(lua_State *L, int index, int owner) {
    if (lua_isnoneornil(L, index)) return 0;
    const rea_id *id = lrea_check(L, index, &lrea_module_class);
    if (lrea_root(L, index) != lrea_root(L, owner))
        luaL_error(L, "the module is of another program");
    return *id;
}

/* NULL in a graph of one's own. */
static const rea_module *self_module(lua_State *L) {
    const lrea_object *root = lrea_root(L, 1);
    size_t count;
    if (root->type != &lrea_program_class) return NULL;
    return rea_modules(root->item, &count) + *(const rea_id *)lrea_self(L);
}

static void push_texts(lua_State *L, const char *const *texts, size_t count) {
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, texts[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static int get_name(lua_State *L) {
    const rea_module *self = self_module(L);
    lua_pushstring(
        L, self ? self->name
                : rea_graph_module_name(lrea_graph_of(L, 1), *(const rea_id *)lrea_self(L)));
    return 1;
}

#define FIELD(name, exists, push)                                                                  \
    LREA_GETTER(name, const rea_module *self = self_module(L), self && (exists), push)

FIELD(get_path, true, lua_pushstring(L, self->path))
FIELD(get_member, true, lua_pushstring(L, self->member))
FIELD(get_format, true, lua_pushstring(L, self->format))
FIELD(get_bits, self->bits, lua_pushinteger(L, self->bits))
FIELD(get_not_x86, true, lua_pushstring(L, self->not_x86))
FIELD(get_soname, true, lua_pushstring(L, self->soname))
FIELD(get_build_id, true, lua_pushstring(L, self->build_id))
FIELD(get_base, true, lua_pushinteger(L, (lua_Integer)self->base))
FIELD(get_entry, self->entry, lua_pushinteger(L, (lua_Integer)self->entry))
FIELD(get_is_object, true, lua_pushboolean(L, self->is_object))
FIELD(get_is_executable, true, lua_pushboolean(L, self->is_executable))
FIELD(get_is_needed, true, lua_pushboolean(L, self->is_needed))
FIELD(get_is_incomplete, true, lua_pushboolean(L, self->is_incomplete))
FIELD(get_needed, true, push_texts(L, self->needed, self->needed_count))
FIELD(get_has_debug_information, true, lua_pushboolean(L, self->has_debug_information))
FIELD(get_warnings, true, push_texts(L, self->warnings, self->warning_count))

static int module_tostring(lua_State *L) {
    get_name(L);
    lrea_make_visible(L);
    return 1;
}

static const luaL_Reg fields[] = {
    {"name", get_name},
    {"path", get_path},
    {"member", get_member},
    {"format", get_format},
    {"bits", get_bits},
    {"not_x86", get_not_x86},
    {"soname", get_soname},
    {"build_id", get_build_id},
    {"base", get_base},
    {"entry", get_entry},
    {"is_object", get_is_object},
    {"is_executable", get_is_executable},
    {"is_needed", get_is_needed},
    {"is_incomplete", get_is_incomplete},
    {"has_debug_information", get_has_debug_information},
    {"needed", get_needed},
    {"warnings", get_warnings},
    {NULL, NULL},
};
static const luaL_Reg methods[] = {{"__tostring", module_tostring}, {NULL, NULL}};
const lrea_class lrea_module_class = {.name = "rea.Module", .fields = fields, .methods = methods};

static int program_modules(lua_State *L) {
    size_t count;
    rea_modules(lrea_check(L, 1, &lrea_program_class), &count);
    lua_createtable(L, (int)count, 0);
    for (rea_id id = 0; id < count; id++) {
        lrea_push_module(L, id, 1);
        lua_rawseti(L, -2, (lua_Integer)id + 1);
    }
    return 1;
}

static int program_input_files(lua_State *L) {
    size_t count;
    const char *const *paths = rea_input_files(lrea_check(L, 1, &lrea_program_class), &count);
    push_texts(L, paths, count);
    return 1;
}

static int program_warnings(lua_State *L) {
    size_t count, listed = 0;
    const rea_program *program = lrea_check(L, 1, &lrea_program_class);
    const rea_module *modules = rea_modules(program, &count);
    lua_newtable(L);
    for (const rea_module *module = modules; module < modules + count; module++) {
        for (size_t i = 0; i < module->warning_count; i++) {
            lua_pushfstring(L, "%s: %s", module->name, module->warnings[i]);
            lua_rawseti(L, -2, (lua_Integer)++listed);
        }
    }
    for (size_t i = 0; rea_debug_warning(program, i); i++) {
        lua_pushstring(L, rea_debug_warning(program, i));
        lua_rawseti(L, -2, (lua_Integer)++listed);
    }
    return 1;
}

void lrea_open_modules(lua_State *L) {
    static const luaL_Reg program_methods[] = {
        {"modules", program_modules},
        {"input_files", program_input_files},
        {"warnings", program_warnings},
        {NULL, NULL},
    };
    lrea_define(L, &lrea_module_class);
    lrea_extend(L, &lrea_program_class, program_methods);
}
