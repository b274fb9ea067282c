/* Classes and objects. An object is a userdata whose user value is its parent, or for a root, its
 * table of notes. A class's metatable is in the registry under the address of the class. Its
 * `__members` maps a name to a method, or to a field's entry as a light userdata. */
#include "../binding.h"

#include <string.h>

static void check_open(lua_State *L, const lrea_object *object) {
    for (; object; object = object->parent)
        if (!object->item) luaL_error(L, "attempt to use a closed %s", object->type->name);
}

static lrea_object *test_object(lua_State *L, int index, const lrea_class *type) {
    lrea_object *object = lua_touserdata(L, index);
    return object && lua_rawlen(L, index) >= sizeof *object && object->type == type ? object : NULL;
}

void *lrea_test(lua_State *L, int index, const lrea_class *type) {
    lrea_object *object = test_object(L, index, type);
    check_open(L, object);
    return object ? object->item : NULL;
}

void *lrea_check(lua_State *L, int index, const lrea_class *type) {
    void *item = lrea_test(L, index, type);
    if (!item) luaL_typeerror(L, index, type->name);
    return item;
}

void *lrea_self(lua_State *L) { return ((lrea_object *)lua_touserdata(L, 1))->item; }

/* The object at 1 in a metamethod, whose first upvalue is the class. */
static lrea_object *receiver(lua_State *L) {
    const lrea_class *type = lua_touserdata(L, lua_upvalueindex(1));
    lrea_object *object = test_object(L, 1, type);
    if (!object) luaL_typeerror(L, 1, type->name);
    return object;
}

/* This runs for each field that is read, so it does not check the class. No script can give it
 * another kind of value, as `getmetatable` shows only a stand-in. */
static int object_index(lua_State *L) {
    if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TLIGHTUSERDATA) return 1;
    check_open(L, lua_touserdata(L, 1));
    return ((const luaL_Reg *)lua_touserdata(L, -1))->func(L);
}

static int next_field(lua_State *L) {
    lrea_object *object = receiver(L);
    check_open(L, object);
    const luaL_Reg *field = object->type->fields;
    const char *last = luaL_optstring(L, 2, NULL);
    if (!field) return 0;
    while (last && field->name)
        if (strcmp(field++->name, last) == 0) break;
    for (; field->name; field++) {
        lua_settop(L, 1);
        field->func(L);
        if (lua_isnil(L, -1)) continue;
        lua_pushstring(L, field->name);
        lua_insert(L, -2);
        return 2;
    }
    return 0;
}

static int object_pairs(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushcclosure(L, next_field, 1);
    lua_pushvalue(L, 1);
    return 2;
}

static int object_equal(lua_State *L) {
    const lrea_class *type = lua_touserdata(L, lua_upvalueindex(1));
    const lrea_object *a = test_object(L, 1, type), *b = test_object(L, 2, type);
    size_t size = lua_rawlen(L, 1);
    bool is_equal = a && b && a->parent == b->parent && size == lua_rawlen(L, 2);
    if (is_equal && size > sizeof *a)
        is_equal = memcmp(a + 1, b + 1, size - sizeof *a) == 0;
    else if (is_equal)
        is_equal = a->item && a->item == b->item;
    lua_pushboolean(L, is_equal);
    return 1;
}

/* Wraps the class's own __tostring, its second upvalue, which need not think of closed objects. */
static int object_tostring(lua_State *L) {
    const lrea_object *object = receiver(L), *link = object;
    while (link && link->item) link = link->parent;
    if (!link) return lua_tocfunction(L, lua_upvalueindex(2))(L);
    lua_pushfstring(L, "%s (closed)", object->type->name);
    return 1;
}

static void release(lrea_object *object) {
    if (object->item) object->type->release(object->item);
    object->item = NULL;
}

/* Pushes the set of a root's descendants that own something. It does not keep them alive. */
static void push_dependents(lua_State *L, int root) {
    lrea_push_notes(L, root);
    if (!luaL_getsubtable(L, -1, "dependents")) {
        LREA_SET(L, "__mode", string, "k");
        lua_pushvalue(L, -1);
        lua_setmetatable(L, -2);
    }
    lua_replace(L, -2);
}

static int object_close(lua_State *L) {
    lrea_object *object = receiver(L);
    if (object->is_busy) return luaL_error(L, "attempt to close a busy %s", object->type->name);
    if (!object->parent) {
        push_dependents(L, 1);
        for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
            if (lua_isuserdata(L, -2)) release(lua_touserdata(L, -2));
    }
    release(object);
    return 0;
}

/* With the metatable on top: sets a metamethod whose upvalues are the class and the metatable's
 * field `extra`. */
static void set_metamethod(lua_State *L, const lrea_class *type, const char *name,
                           lua_CFunction function, const char *extra) {
    lua_pushlightuserdata(L, (void *)type);
    if (extra) lua_getfield(L, -2, extra);
    lua_pushcclosure(L, function, extra ? 2 : 1);
    lua_setfield(L, -2, name);
}

void lrea_extend(lua_State *L, const lrea_class *type, const luaL_Reg *methods) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, type);
    lua_getfield(L, -1, "__members");
    for (; methods && methods->name; methods++) {
        lua_pushcfunction(L, methods->func);
        lua_setfield(L, strncmp(methods->name, "__", 2) == 0 ? -3 : -2, methods->name);
    }
    lua_pop(L, 2);
}

void lrea_define(lua_State *L, const lrea_class *type) {
    luaL_newmetatable(L, type->name);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, type);
    if (type->release) {
        set_metamethod(L, type, "__gc", object_close, NULL);
        set_metamethod(L, type, "__close", object_close, NULL);
    }
    lua_newtable(L);
    LREA_SET(L, "__name", string, type->name);
    lua_setfield(L, -2, "__metatable");
    lua_createtable(L, 0, 64); /* roomy, so that few names collide */
    for (const luaL_Reg *field = type->fields; field && field->name; field++) {
        lua_pushlightuserdata(L, (void *)field);
        lua_setfield(L, -2, field->name);
    }
    lua_getfield(L, -2, "__close");
    lua_setfield(L, -2, "close");
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "__members");
    lua_pushcclosure(L, object_index, 1);
    lua_setfield(L, -2, "__index");
    set_metamethod(L, type, "__pairs", object_pairs, NULL);
    set_metamethod(L, type, "__eq", object_equal, NULL);
    lrea_extend(L, type, type->methods);
    bool has_tostring = lua_getfield(L, -1, "__tostring") != LUA_TNIL;
    lua_pop(L, 1);
    if (has_tostring) set_metamethod(L, type, "__tostring", object_tostring, "__tostring");
    lua_pop(L, 1);
}

static lrea_object *new_object(lua_State *L, const lrea_class *type, size_t extra, int parent) {
    if (parent < 0) parent = lua_absindex(L, parent);
    lrea_object *object = lua_newuserdatauv(L, sizeof *object + extra, 1);
    *object = (lrea_object){.type = type, .parent = parent ? lua_touserdata(L, parent) : NULL};
    if (parent) lua_pushvalue(L, parent);
    if (!parent) lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
    lua_rawgetp(L, LUA_REGISTRYINDEX, type);
    lua_setmetatable(L, -2);
    return object;
}

lrea_object *lrea_new(lua_State *L, const lrea_class *type, int parent) {
    lrea_object *object = new_object(L, type, 0, parent);
    if (parent && type->release) {
        lrea_push_root(L, -1);
        push_dependents(L, -1);
        lua_pushvalue(L, -3);
        lua_pushboolean(L, true);
        lua_rawset(L, -3);
        lua_pop(L, 2);
    }
    return object;
}

void *lrea_push_copy(lua_State *L, const lrea_class *type, const void *item, size_t size,
                     int parent) {
    lrea_object *object = new_object(L, type, size, parent);
    return object->item = memcpy(object + 1, item, size);
}

const lrea_object *lrea_root(lua_State *L, int index) {
    const lrea_object *object = lua_touserdata(L, index);
    while (object->parent) object = object->parent;
    return object;
}

void *lrea_push_root(lua_State *L, int index) {
    const lrea_object *object = lua_touserdata(L, index);
    lua_pushvalue(L, index);
    for (; object->parent; object = object->parent) {
        lua_getiuservalue(L, -1, 1);
        lua_replace(L, -2);
    }
    return object->item;
}

void lrea_push_notes(lua_State *L, int index) { lua_getiuservalue(L, index, 1); }

/* Interned objects are notes of the root, under the addresses of their items. */
void lrea_push(lua_State *L, const lrea_class *type, const void *item, int parent) {
    if (!item) {
        lua_pushnil(L);
    } else if (!type->is_interned) {
        lrea_new(L, type, parent)->item = (void *)item;
    } else {
        parent = lua_absindex(L, parent);
        int result = lua_gettop(L) + 1;
        lrea_push_root(L, parent);
        lrea_push_notes(L, -1);
        lua_rawgetp(L, -1, item);
        const lrea_object *known = test_object(L, -1, type);
        if (!known || known->parent != lua_touserdata(L, parent)) {
            lrea_new(L, type, parent)->item = (void *)item;
            lua_pushvalue(L, -1);
            lua_rawsetp(L, result + 1, item);
        }
        lua_copy(L, -1, result);
        lua_settop(L, result);
    }
}

void lrea_push_array(lua_State *L, const lrea_class *type, const void *items, size_t count,
                     size_t size, int parent) {
    parent = lua_absindex(L, parent);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lrea_push(L, type, (const char *)items + i * size, parent);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

void lrea_push_copies(lua_State *L, const lrea_class *type, const void *items, size_t count,
                      size_t stride, size_t size, int owner) {
    lrea_object *root = (lrea_object *)lrea_root(L, owner);
    lua_createtable(L, (int)count, 0);
    if (count == 0) return;
    lrea_push_root(L, owner);
    lua_rawgetp(L, LUA_REGISTRYINDEX, type);
    int list = lua_gettop(L) - 2;
    for (size_t i = 0; i < count; i++) {
        lrea_object *object = lua_newuserdatauv(L, sizeof *object + size, 1);
        *object = (lrea_object){type, root,
                                memcpy(object + 1, (const char *)items + i * stride, size), false};
        lua_pushvalue(L, list + 1);
        lua_setiuservalue(L, -2, 1);
        lua_pushvalue(L, list + 2);
        lua_setmetatable(L, -2);
        lua_rawseti(L, list, (lua_Integer)i + 1);
    }
    lua_settop(L, list);
}

void lrea_get_numbered(lua_State *L, const lrea_class *type, rea_id id, lua_Integer key,
                       int owner) {
    if (id == REA_NONE) {
        lua_pushnil(L);
        return;
    }
    /* The user values lead through the ancestors to the root's notes. */
    int link = owner;
    while (lua_getiuservalue(L, link, 1) != LUA_TTABLE) link = -1;
    if (lua_rawgeti(L, -1, key) != LUA_TNIL) return;
    lua_pop(L, 1);
    lrea_push_copy(L, type, &id, sizeof id, link == owner ? owner : -2);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, key);
}

void lrea_push_numbered(lua_State *L, const lrea_class *type, rea_id id, lua_Integer key,
                        int owner) {
    int result = lua_gettop(L) + 1;
    lrea_get_numbered(L, type, id, key, owner);
    lua_copy(L, -1, result);
    lua_settop(L, result);
}
