/* What the files of the Lua module share. Each kind of object has a file that describes it with an
 * lrea_class, and one line in module.c. Objects form trees: a child keeps its parent alive, and
 * raises an error once it or any ancestor is closed. */
#ifndef LREA_BINDING_H
#define LREA_BINDING_H

#include "rea.h"

#include <lauxlib.h>
#include <lua.h>

/* ---- support/object.c ---- */

typedef struct lrea_class {
    const char *name;            /* as in the types: "rea.Function" */
    const luaL_Reg *fields;      /* each takes the object at 1, leaves its value on top; or NULL */
    const luaL_Reg *methods;     /* metamethods such as __tostring too; or NULL */
    void (*release)(void *item); /* for items that the object owns; adds close, __close and __gc */
    bool is_interned;            /* one Lua value for each item, so that it can key a table */
} lrea_class;

typedef struct lrea_object {
    const lrea_class *type;
    struct lrea_object *parent;
    void *item; /* NULL when closed */
    bool is_busy;
} lrea_object;

/* Makes the class's metatable. */
void lrea_define(lua_State *L, const lrea_class *type);
/* Gives a class that is already defined more methods, as `lexers` is given to a program. */
void lrea_extend(lua_State *L, const lrea_class *type, const luaL_Reg *methods);

/* Pushes an object with no item yet, as a child of the object at `parent`, or of none for 0. For an
 * owned item, push first and then set `item`, so that no error can leak it. */
lrea_object *lrea_new(lua_State *L, const lrea_class *type, int parent);
/* Pushes an item that the object at `parent` owns, or nil for NULL. */
void lrea_push(lua_State *L, const lrea_class *type, const void *item, int parent);
/* Pushes an object that holds a copy of a plain value. Copies with the same bytes are equal. */
void *lrea_push_copy(lua_State *L, const lrea_class *type, const void *item, size_t size,
                     int parent);
/* Pushes a list of such copies, of items that lie `stride` bytes apart. They are children of the
 * root of the object at `owner`, which here and below is an absolute index. */
void lrea_push_copies(lua_State *L, const lrea_class *type, const void *items, size_t count,
                      size_t stride, size_t size, int owner);
/* Pushes the one object that holds `id`, a child of the root of the object at `owner`, or nil for
 * REA_NONE. The root's table keeps it under `key`, which no other class may use. The first form,
 * for a getter, leaves other values under it. */
void lrea_get_numbered(lua_State *L, const lrea_class *type, rea_id id, lua_Integer key, int owner);
void lrea_push_numbered(lua_State *L, const lrea_class *type, rea_id id, lua_Integer key,
                        int owner);
/* Pushes a list of `count` items of the object at `parent` that lie `size` bytes apart. */
void lrea_push_array(lua_State *L, const lrea_class *type, const void *items, size_t count,
                     size_t size, int parent);

/* The item of the object at `index`. Raises when it is of another class or closed. */
void *lrea_check(lua_State *L, int index, const lrea_class *type);
/* The same, but NULL for a value of another class. */
void *lrea_test(lua_State *L, int index, const lrea_class *type);
/* The item of the object at 1, in a field's getter or __tostring, where it has been checked. */
void *lrea_self(lua_State *L);
/* The topmost ancestor of the object at `index`, usually a program. */
const lrea_object *lrea_root(lua_State *L, int index);
/* Pushes it, and returns its item. */
void *lrea_push_root(lua_State *L, int index);
/* Pushes a table that lasts as long as the object at `index`, which has no parent. */
void lrea_push_notes(lua_State *L, int index);

/* Defines the getter `name`. After the declaration `self`, it runs `push` if `exists`, or gives
 * nil. */
#define LREA_GETTER(name, self, exists, push)                                                      \
    static int name(lua_State *L) {                                                                \
        self;                                                                                      \
        (exists) ? (void)(push) : lua_pushnil(L);                                                  \
        return 1;                                                                                  \
    }

/* The usual getter, which pushes `value`, an expression of `const type *self`, with lua_pushKIND:
 * LREA_FIELD(get_size, rea_function, integer, self->size) */
#define LREA_FIELD(name, type, kind, value)                                                        \
    LREA_GETTER(name, const type *self = lrea_self(L), true, lua_push##kind(L, value))

/* The size of a struct without the padding after its last member, for copies that are compared. */
#define LREA_SIZE_THROUGH(type, last) (offsetof(type, last) + sizeof(((type *)0)->last))

/* Sets a field of the table on top: LREA_SET(L, "size", integer, 8) */
#define LREA_SET(L, name, kind, value) (lua_push##kind(L, value), lua_setfield(L, -2, name))

/* ---- support/call.c ---- */

/* One call into the library that can fail or call back. Nothing between lrea_begin and the end may
 * raise a Lua error:
 *
 *     lrea_call call;
 *     lrea_begin(L, &call, 1);
 *     bool ok = rea_analyze(program, &call.error);
 *     lrea_end_or_raise(&call, ok);
 */
typedef struct lrea_call {
    rea_error error;
    rea_output output; /* set by lrea_begin_writing */
    lua_State *L;
    lrea_object *object;
    struct lrea_call **current, *outer;
    int progress, thrown, sink; /* stack indices, or 0 */
    luaL_Stream *stream;
    int stream_error;
    bool has_thrown;
} lrea_call;

/* `object` is the stack index of the object that the call works on, or 0. It pushes values. */
void lrea_begin(lua_State *L, lrea_call *call, int object);
/* Raises what a callback raised. Otherwise drops what lrea_begin pushed and returns `ok`, after
 * pushing nil and the message if not. */
bool lrea_end(lrea_call *call, bool ok);
void lrea_end_or_raise(lrea_call *call, bool ok);

/* A query that stores at most `capacity` answers, and sets `count` to how many there are. */
typedef bool lrea_lister(const void *context, void *items, size_t capacity, size_t *count,
                         rea_error *error);
/* Runs it as a call on the object at 1, or raises. Returns the answers, of `size` bytes each: in
 * `room`, which holds `count` on entry, or else in a userdata that is pushed. */
void *lrea_list(lua_State *L, lrea_lister *ask, const void *context, void *room, size_t size,
                size_t *count);

/* The same as lrea_begin for a call that writes to `call->output`. The value at `sink` is a file, a
 * function that takes each piece, or nil to collect a string. The end returns its count of results:
 * the string or true; or nil, a message and perhaps an errno. */
void lrea_begin_writing(lua_State *L, lrea_call *call, int object, int sink);
int lrea_end_writing(lrea_call *call, bool ok);

/* For a callback during `call`: runs `body`, protected, with the Lua value at `value` or nil, and
 * `context`. Returns false when it raised an error or returned false. */
bool lrea_protect(lrea_call *call, lua_CFunction body, int value, void *context);

/* The callback that runs the `progress` function of a call's root object, and lets Ctrl-C through.
 */
rea_progress lrea_progress(lua_State *L);

/* ---- support/options.c: fields of the optional table at `index`; a value of the wrong type raises
 * ---- */

/* Raises unless the value is nil, or a table with no keys but the NULL-terminated `names`. */
void lrea_check_options(lua_State *L, int index, const char *const *names);
/* Pushes the field and returns true; or pushes nothing, when it is nil. */
bool lrea_option(lua_State *L, int index, const char *name, int type);
bool lrea_option_flag(lua_State *L, int index, const char *name);
/* A whole number from 0 to `most`. */
lua_Integer lrea_option_count(lua_State *L, int index, const char *name, lua_Integer fallback,
                              lua_Integer most);
/* NULL when it is nil. Otherwise the string is left on the stack, which keeps it alive. */
const char *lrea_option_string(lua_State *L, int index, const char *name);
/* The place of the string among the NULL-terminated `choices`; 0 when it is nil. */
int lrea_option_choice(lua_State *L, int index, const char *name, const char *const *choices);
/* The argument at `index`: 32 or, by default, 64. */
unsigned lrea_check_bits(lua_State *L, int index);
/* The list of strings at `index` as an array that ends in NULL, in a userdata that is pushed. */
const char **lrea_push_strings(lua_State *L, int index, size_t *count);

/* The `format` of a writer's options: a table for people unless they say otherwise. */
rea_format lrea_option_format(lua_State *L, int index);
/* lrea_begin_writing, with the `to` of the options at `index` for a sink. */
void lrea_begin_report(lua_State *L, lrea_call *call, int object, int index);
/* All of that for a method `x:write{format = ..., to = ...}` with no other options. */
rea_format lrea_begin_plain_report(lua_State *L, lrea_call *call);
/* A __tostring: the table that such a method writes, without its last newline. */
int lrea_report_as_text(lua_State *L, lua_CFunction write);

/* ---- support/microsoft_names.c ---- */

/* As a rea_demangler does, for a name that starts with a question mark. */
size_t lrea_demangle_microsoft(const char *name, char *out, size_t size);

/* ---- support/text.c ---- */

size_t lrea_demangle(void *user, const char *name, char *out, size_t size);
/* Pushes a symbol demangled if it can be, or else as it is. */
void lrea_push_demangled(lua_State *L, const char *name);
/* Replaces the string on top with one that is safe for a terminal, and returns that. */
const char *lrea_make_visible(lua_State *L);
/* Pushes and returns a symbol, demangled and safe for a terminal. */
const char *lrea_push_label(lua_State *L, const char *name);
const char *lrea_push_hex(lua_State *L, uint64_t number);

/* ---- program.c ---- */

extern const lrea_class lrea_program_class;

/* The options of a new program or graph, from the table at `index`. Pushes the object that is to
 * hold it, and begins the call that makes it. */
lrea_object *lrea_begin_opening(lua_State *L, lrea_call *call, const lrea_class *type, int index,
                                rea_options *options);

/* ---- graph.c ---- */

extern const lrea_class lrea_graph_class;

/* The graph of the program or graph at `index`. It analyses a program, and raises if that fails. */
rea_graph *lrea_check_graph(lua_State *L, int index);
/* The graph of a root, or of the root of the object at `index`, which has one already. */
rea_graph *lrea_graph_in(const lrea_object *root);
rea_graph *lrea_graph_of(lua_State *L, int index);
/* Gives programs and graphs the same methods. */
void lrea_extend_graphs(lua_State *L, const luaL_Reg *methods);

/* ---- function.c: `owner` is the index of a program or graph, or of an object in one ---- */

extern const lrea_class lrea_function_class;
extern const char *const lrea_frame_kinds[];

const rea_function *lrea_function_of(lua_State *L, rea_id id, int owner);
const char *lrea_push_function_label(lua_State *L, rea_id id, int owner);
/* Pushes nil for REA_NONE. */
void lrea_push_function(lua_State *L, rea_id id, int owner);
/* The same for a getter of the object at 1. */
void lrea_get_function(lua_State *L, rea_id id);
void lrea_push_functions(lua_State *L, const rea_id *ids, size_t count, int owner);
/* The function that the value at `index` stands for: one of the owner's, a name or an address. */
const rea_function *lrea_check_function(lua_State *L, int index, int owner);

/* Defines the getter `name`, for the function whose id is `value`. */
#define LREA_FUNCTION_FIELD(name, type, value)                                                     \
    LREA_GETTER(name, const type *self = lrea_self(L), true, lrea_get_function(L, value))

/* ---- edge.c ---- */

extern const char *const lrea_call_kinds[];

void lrea_push_calls(lua_State *L, const rea_call *calls, size_t count, int owner);
void lrea_push_cycle(lua_State *L, const rea_cycle *cycle, int owner);

/* ---- stack.c ---- */

extern const lrea_class lrea_stack_class;

/* To be called after a change to the graph of the program or graph at `root`. */
void lrea_forget_depths(lua_State *L, int root);
/* Reads these options from the table at `index`. It pushes what keeps them alive. */
#define LREA_HINT_OPTIONS                                                                          \
    "hints", "hints_name", "hints_files", "profile", "profile_name", "with_aborts"
void lrea_option_hints(lua_State *L, int index, rea_stack_options *options);

/* ---- source.c: each pushes nil for a place that is not known ---- */

void lrea_push_source(lua_State *L, const rea_source_place *place, int owner);
/* The place of an instruction of a function or, for NULL, of its declaration. */
void lrea_push_source_at(lua_State *L, rea_id function, const uint64_t *address, int owner);

/* The function that the value at `index` stands for or, for a line or a function that is only
 * inlined, all that hold its code. They are in a userdata that is pushed. The owner is at 1. */
const rea_id *lrea_check_hosts(lua_State *L, int index, size_t *count);

/* ---- inspect.c ---- */

/* The method `argument` of the object at 1, which is the call at `site`. */
int lrea_push_argument(lua_State *L, rea_id caller, uint64_t site);

/* ---- lexer.c ---- */

extern const lrea_class lrea_lexer_class;

/* Defines `name`, which gives one part of an owner's results for the object at 1, or raises. */
#define LREA_PART(name, owner_type, type, function)                                                \
    static const type *name(lua_State *L, owner_type *owner) {                                     \
        lrea_call call;                                                                            \
        lrea_begin(L, &call, 1);                                                                   \
        const type *part = function(owner, &call.error);                                           \
        lrea_end_or_raise(&call, part);                                                            \
        return part;                                                                               \
    }

/* ---- modules.c ---- */

extern const lrea_class lrea_module_class;

void lrea_push_module(lua_State *L, rea_id module, int owner);
/* The module that the value at `index` stands for: one of the owner's, or nil for the first. */
rea_id lrea_check_module(lua_State *L, int index, int owner);

/* ---- contents.c ---- */

/* The program and the id of the module at 1. A program stands for its first module. */
const rea_program *lrea_check_contents(lua_State *L, rea_id *module);

#endif
