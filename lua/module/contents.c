/* What a module holds: rea.Segment, rea.Symbol, rea.Import and bytes. Each object is its module's
 * id and an index. The methods are those of a module, and of a program for its first module. */
#include "binding.h"

#include <string.h>

typedef struct element {
    rea_id module, index;
} element;

const rea_program *lrea_check_contents(lua_State *L, rea_id *module) {
    const rea_id *id = lrea_test(L, 1, &lrea_module_class);
    *module = id ? *id : 0;
    if (!id) return lrea_check(L, 1, &lrea_program_class);
    const lrea_object *root = lrea_root(L, 1);
    luaL_argcheck(L, root->type == &lrea_program_class, 1, "the module has no file");
    return root->item;
}

/* Declares `self`, for the object at 1. */
#define SELF(type, fill)                                                                           \
    type self = {0};                                                                               \
    const element *place = lrea_self(L);                                                           \
    fill(lrea_root(L, 1)->item, place->module, place->index, &self)

#define SEGMENT(name, push) LREA_GETTER(name, SELF(rea_segment, rea_module_segment), true, push)
#define SYMBOL(name, push) LREA_GETTER(name, SELF(rea_symbol, rea_module_symbol), true, push)
#define IMPORT(name, exists, push)                                                                 \
    LREA_GETTER(name, SELF(rea_import, rea_module_import), exists, push)

static void push_description(lua_State *L, const char *name, uint64_t address, uint64_t size) {
    const char *label = lrea_push_label(L, name);
    lua_pushfstring(L, "%s (%s, %I bytes)", label, lrea_push_hex(L, address), (lua_Integer)size);
}

SEGMENT(segment_name, lua_pushstring(L, self.name))
SEGMENT(segment_address, lua_pushinteger(L, (lua_Integer)self.address))
SEGMENT(segment_size, lua_pushinteger(L, (lua_Integer)self.size))
SEGMENT(segment_is_code, lua_pushboolean(L, self.is_code))
SEGMENT(segment_is_writable, lua_pushboolean(L, self.is_writable))
SEGMENT(segment_tostring, push_description(L, self.name, self.address, self.size))

static const lrea_class segment_class;

static int segment_bytes(lua_State *L) {
    lrea_check(L, 1, &segment_class);
    SELF(rea_segment, rea_module_segment);
    lua_pushlstring(L, (const char *)self.bytes, self.byte_count);
    return 1;
}

static const luaL_Reg segment_fields[] = {
    {"address", segment_address},         {"size", segment_size}, {"is_code", segment_is_code},
    {"is_writable", segment_is_writable}, {"name", segment_name}, {NULL, NULL},
};
static const luaL_Reg segment_methods[] = {
    {"bytes", segment_bytes}, {"__tostring", segment_tostring}, {NULL, NULL}};
static const lrea_class segment_class = {
    .name = "rea.Segment", .fields = segment_fields, .methods = segment_methods};

static const char *const symbol_kinds[] = {
    [REA_SYMBOL_FUNCTION] = "function",
    [REA_SYMBOL_IFUNC] = "ifunc",
    [REA_SYMBOL_DATA] = "data",
    [REA_SYMBOL_LABEL] = "label",
};
static const char *const bindings[] = {
    [REA_BINDING_LOCAL] = "local",
    [REA_BINDING_WEAK] = "weak",
    [REA_BINDING_GLOBAL] = "global",
};

SYMBOL(symbol_name, lua_pushstring(L, self.name))
SYMBOL(symbol_version, lua_pushstring(L, self.version))
SYMBOL(symbol_address, lua_pushinteger(L, (lua_Integer)self.address))
SYMBOL(symbol_size, lua_pushinteger(L, (lua_Integer)self.size))
SYMBOL(symbol_kind, lua_pushstring(L, symbol_kinds[self.kind]))
SYMBOL(symbol_binding, lua_pushstring(L, bindings[self.binding]))
SYMBOL(symbol_is_exported, lua_pushboolean(L, self.is_exported))
SYMBOL(symbol_tostring, push_description(L, self.name, self.address, self.size))

static const luaL_Reg symbol_fields[] = {
    {"address", symbol_address},
    {"size", symbol_size},
    {"kind", symbol_kind},
    {"binding", symbol_binding},
    {"is_exported", symbol_is_exported},
    {"version", symbol_version},
    {"name", symbol_name},
    {NULL, NULL},
};
static const luaL_Reg symbol_methods[] = {{"__tostring", symbol_tostring}, {NULL, NULL}};
static const lrea_class symbol_class = {
    .name = "rea.Symbol", .fields = symbol_fields, .methods = symbol_methods};

IMPORT(import_name, true, lua_pushstring(L, self.name))
IMPORT(import_version, true, lua_pushstring(L, self.version))
IMPORT(import_library, true, lua_pushstring(L, self.library))
IMPORT(import_ordinal, self.ordinal != REA_NONE, lua_pushinteger(L, self.ordinal))
IMPORT(import_address, true, lua_pushinteger(L, (lua_Integer)self.address))
IMPORT(import_is_weak, true, lua_pushboolean(L, self.is_weak))
IMPORT(import_is_own, true, lua_pushboolean(L, self.is_own))
IMPORT(import_tostring, true,
       lua_pushfstring(L, "%s (imported symbol)", lrea_push_label(L, self.name)))

static const luaL_Reg import_fields[] = {
    {"address", import_address}, {"is_weak", import_is_weak},
    {"is_own", import_is_own},   {"library", import_library},
    {"ordinal", import_ordinal}, {"version", import_version},
    {"name", import_name},       {NULL, NULL},
};
static const luaL_Reg import_methods[] = {{"__tostring", import_tostring}, {NULL, NULL}};
static const lrea_class import_class = {
    .name = "rea.Import", .fields = import_fields, .methods = import_methods};

static int push_element(lua_State *L, const lrea_class *type, rea_id module, rea_id index) {
    if (index == REA_NONE) return lua_pushnil(L), 1;
    lrea_push_root(L, 1);
    lrea_push_copy(L, type, &(element){module, index}, sizeof(element), -1);
    lua_replace(L, -2);
    return 1;
}

static int push_elements(lua_State *L, const lrea_class *type) {
    rea_id id;
    size_t count;
    const rea_module *module = rea_modules(lrea_check_contents(L, &id), &count);
    module += id;
    count = id >= count              ? 0
            : type == &segment_class ? module->segment_count
            : type == &symbol_class  ? module->symbol_count
                                     : module->import_count;
    lua_createtable(L, (int)count, 0);
    for (rea_id i = 0; i < count; i++) {
        push_element(L, type, id, i);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int contents_segments(lua_State *L) { return push_elements(L, &segment_class); }
static int contents_symbols(lua_State *L) { return push_elements(L, &symbol_class); }
static int contents_imported_symbols(lua_State *L) { return push_elements(L, &import_class); }

static uint64_t check_address(lua_State *L) { return (uint64_t)luaL_checkinteger(L, 2); }

static int contents_segment_at(lua_State *L) {
    rea_id module;
    const rea_program *program = lrea_check_contents(L, &module);
    return push_element(L, &segment_class, module,
                        rea_segment_at(program, module, check_address(L)));
}

static int contents_symbol_before(lua_State *L) {
    rea_id module;
    const rea_program *program = lrea_check_contents(L, &module);
    return push_element(L, &symbol_class, module,
                        rea_symbol_before(program, module, check_address(L)));
}

static int contents_shown_address(lua_State *L) {
    rea_id module;
    const rea_program *program = lrea_check_contents(L, &module);
    lua_pushinteger(L, (lua_Integer)rea_shown_address(program, module, check_address(L)));
    return 1;
}

/* Reads piece by piece, so that a size past the end of the memory costs nothing. */
static int read_bytes(lua_State *L, size_t size, bool ends_at_zero) {
    rea_id module;
    const rea_program *program = lrea_check_contents(L, &module);
    uint64_t address = check_address(L);
    if (rea_segment_at(program, module, address) == REA_NONE) return lua_pushnil(L), 1;
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    size_t length;
    do {
        char *piece = luaL_prepbuffer(&buffer);
        size_t done = luaL_bufflen(&buffer), left = size - done;
        length = rea_read(program, module, address + done, piece,
                          left < LUAL_BUFFERSIZE ? left : LUAL_BUFFERSIZE);
        const char *zero = ends_at_zero ? memchr(piece, 0, length) : NULL;
        if (zero) length = (size_t)(zero - piece);
        luaL_addsize(&buffer, length);
    } while (length == LUAL_BUFFERSIZE);
    luaL_pushresult(&buffer);
    return 1;
}

static int contents_read(lua_State *L) {
    lua_Integer size = luaL_checkinteger(L, 3);
    luaL_argcheck(L, size >= 0, 3, "negative size");
    return read_bytes(L, (size_t)size, false);
}

static int contents_read_string(lua_State *L) { return read_bytes(L, SIZE_MAX, true); }

void lrea_open_contents(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"segments", contents_segments},
        {"symbols", contents_symbols},
        {"imported_symbols", contents_imported_symbols},
        {"segment_at", contents_segment_at},
        {"symbol_before", contents_symbol_before},
        {"shown_address", contents_shown_address},
        {"read", contents_read},
        {"read_string", contents_read_string},
        {NULL, NULL},
    };
    lrea_define(L, &segment_class);
    lrea_define(L, &symbol_class);
    lrea_define(L, &import_class);
    lrea_extend(L, &lrea_module_class, methods);
    lrea_extend(L, &lrea_program_class, methods);
}
