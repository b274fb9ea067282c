/* rea.Instruction and blocks. An instruction holds a copy of its record and its bytes, and is spelt
 * only when its text is asked for. Its parent is its function, if it has one. */
#include "binding.h"

#include <string.h>

/* No padding is left unset, as copies are compared by their bytes. */
typedef struct instruction {
    uint64_t address, target, reference;
    int64_t height, stack_bytes;
    uint8_t bytes[15], length, bits;
    uint8_t height_kind, stack_effect, control;
    bool is_indirect, has_height;
} instruction;

static const char *const effects[] = {
    [REA_EFFECT_NONE] = "none",
    [REA_EFFECT_CONSTANT] = "constant",
    [REA_EFFECT_ALIGN] = "align",
    [REA_EFFECT_DYNAMIC] = "dynamic",
};
static const char *const controls[] = {
    [REA_CONTROL_NEXT] = "next", [REA_CONTROL_BRANCH] = "branch", [REA_CONTROL_JUMP] = "jump",
    [REA_CONTROL_CALL] = "call", [REA_CONTROL_RETURN] = "return", [REA_CONTROL_STOP] = "stop",
};

static rea_text spell(const instruction *self) {
    rea_text text;
    if (rea_disassemble(self->bytes, self->length, self->address, self->bits, &text)) return text;
    return (rea_text){.text = "(bad)"};
}

static void push_operands(lua_State *L, const rea_text *text) {
    lua_createtable(L, text->operand_count, 0);
    for (int i = 0; i < text->operand_count; i++) {
        lua_pushlstring(L, text->text + text->operand_start[i], text->operand_length[i]);
        lua_rawseti(L, -2, i + 1);
    }
}

#define FIELD(name, exists, push)                                                                  \
    LREA_GETTER(name, const instruction *self = lrea_self(L), exists, push)
#define TEXT(name, push) LREA_GETTER(name, rea_text text = spell(lrea_self(L)), true, push)

FIELD(get_address, true, lua_pushinteger(L, (lua_Integer)self->address))
FIELD(get_length, true, lua_pushinteger(L, self->length))
FIELD(get_bytes, true, lua_pushlstring(L, (const char *)self->bytes, self->length))
FIELD(get_control, true, lua_pushstring(L, controls[self->control]))
FIELD(get_is_indirect, true, lua_pushboolean(L, self->is_indirect))
FIELD(get_target, self->target, lua_pushinteger(L, (lua_Integer)self->target))
FIELD(get_reference, self->reference, lua_pushinteger(L, (lua_Integer)self->reference))
FIELD(get_stack_effect, true, lua_pushstring(L, effects[self->stack_effect]))
FIELD(get_stack_bytes, true, lua_pushinteger(L, self->stack_bytes))
FIELD(get_height, self->has_height, lua_pushinteger(L, self->height))
FIELD(get_height_kind, self->has_height, lua_pushstring(L, lrea_frame_kinds[self->height_kind]))
FIELD(get_fn, self->has_height, lua_getiuservalue(L, 1, 1))
TEXT(get_text, lua_pushstring(L, text.text))
TEXT(get_mnemonic, lua_pushlstring(L, text.text + text.mnemonic_start, text.mnemonic_length))
TEXT(get_operands, push_operands(L, &text))

static int instruction_tostring(lua_State *L) {
    const instruction *self = lrea_self(L);
    rea_text text = spell(self);
    lua_pushfstring(L, "%s  %s", lrea_push_hex(L, self->address), text.text);
    return 1;
}

static const luaL_Reg fields[] = {
    {"address", get_address},
    {"length", get_length},
    {"bytes", get_bytes},
    {"text", get_text},
    {"mnemonic", get_mnemonic},
    {"operands", get_operands},
    {"control", get_control},
    {"is_indirect", get_is_indirect},
    {"target", get_target},
    {"reference", get_reference},
    {"stack_effect", get_stack_effect},
    {"stack_bytes", get_stack_bytes},
    {"height", get_height},
    {"height_kind", get_height_kind},
    {"fn", get_fn},
    {NULL, NULL},
};
static const lrea_class instruction_class;

static int instruction_operand(lua_State *L) {
    static const char *const kinds[] = {[REA_OPERAND_REGISTER] = "register",
                                        [REA_OPERAND_IMMEDIATE] = "immediate",
                                        [REA_OPERAND_MEMORY] = "memory"};
    const instruction *self = lrea_check(L, 1, &instruction_class);
    lua_Integer n = luaL_checkinteger(L, 2);
    rea_operand operand;
    if (n < 1 || n > 16 ||
        !rea_decode_operand(self->bytes, self->length, self->address, self->bits, (unsigned)n - 1,
                            &operand))
        return lua_pushnil(L), 1;
    lua_createtable(L, 0, 4);
    LREA_SET(L, "kind", string, kinds[operand.kind]);
    LREA_SET(L, "size", integer, operand.size);
    LREA_SET(L, "name", string, operand.name);
    LREA_SET(L, "base", string, operand.base);
    LREA_SET(L, "index", string, operand.index);
    LREA_SET(L, "segment", string, operand.segment);
    if (operand.index) LREA_SET(L, "scale", integer, operand.scale);
    if (!operand.name) LREA_SET(L, "value", integer, operand.value);
    return 1;
}

static const luaL_Reg methods[] = {
    {"operand", instruction_operand}, {"__tostring", instruction_tostring}, {NULL, NULL}};
static const lrea_class instruction_class = {
    .name = "rea.Instruction", .fields = fields, .methods = methods};

/* Pushes an instruction whose bytes are still to be filled in. `function` is a stack index, or 0.
 */
static instruction *push_instruction(lua_State *L, const rea_instruction *record, unsigned bits,
                                     int function) {
    instruction copy = {
        .address = record->address,
        .target = record->target,
        .reference = record->reference,
        .height = record->height,
        .stack_bytes = record->effect.bytes,
        .length = record->effect.length,
        .bits = (uint8_t)bits,
        .height_kind = (uint8_t)record->height_kind,
        .stack_effect = (uint8_t)record->effect.kind,
        .control = (uint8_t)record->effect.control,
        .is_indirect = record->effect.is_indirect,
        .has_height = function != 0,
    };
    return lrea_push_copy(L, &instruction_class, &copy, LREA_SIZE_THROUGH(instruction, has_height),
                          function);
}

static int decode(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    rea_instruction record = {.address = (uint64_t)luaL_optinteger(L, 2, 0)};
    unsigned bits = lrea_check_bits(L, 3);
    if (!rea_stack_effect(bytes, size, bits, &record.effect)) return lua_pushnil(L), 1;
    memcpy(push_instruction(L, &record, bits, 0)->bytes, bytes, record.effect.length);
    return 1;
}

static void release_code(void *code) { rea_code_free(code); }

/* It holds a function's code while that is turned into Lua values. Scripts never see one. */
static const lrea_class code_class = {.name = "code of a rea.Function", .release = release_code};

typedef struct listing {
    const rea_program *program;
    const rea_module *module;
    const rea_code *code;
} listing;

/* Decodes the function at 1. Its code is freed when the calling C function ends. */
static listing begin_listing(lua_State *L) {
    static const rea_code no_code = {0};
    const rea_function *function =
        lrea_function_of(L, *(rea_id *)lrea_check(L, 1, &lrea_function_class), 1);
    const lrea_object *root = lrea_root(L, 1);
    if (function->is_import || root->type != &lrea_program_class)
        return (listing){.code = &no_code};
    lrea_object *holder = lrea_new(L, &code_class, 0);
    lua_toclose(L, -1);
    lrea_call call;
    lrea_begin(L, &call, 1);
    holder->item = rea_function_code(root->item, function, &call.error);
    lrea_end_or_raise(&call, holder->item);
    size_t count;
    return (listing){root->item, rea_modules(root->item, &count) + function->module, holder->item};
}

static void push_listed(lua_State *L, const listing *from, const rea_instruction *record) {
    instruction *pushed = push_instruction(L, record, from->module->bits, 1);
    rea_read(from->program, from->module->id, record->address, pushed->bytes, pushed->length);
}

static void push_instructions(lua_State *L, const listing *from, size_t first, size_t count) {
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_listed(L, from, &from->code->instructions[first + i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static int function_instructions(lua_State *L) {
    listing from = begin_listing(L);
    push_instructions(L, &from, 0, from.code->instruction_count);
    return 1;
}

static int function_instruction_at(lua_State *L) {
    uint64_t address = (uint64_t)luaL_checkinteger(L, 2);
    listing from = begin_listing(L);
    const rea_instruction *record = rea_code_at(from.code, address);
    record ? push_listed(L, &from, record) : lua_pushnil(L);
    return 1;
}

static int function_switches(lua_State *L) {
    const rea_code *code = begin_listing(L).code;
    lua_newtable(L);
    lua_Integer switches = 0;
    for (size_t i = 0; i < code->case_count;) {
        uint64_t jump = code->cases[i].jump;
        lua_createtable(L, 0, 3);
        LREA_SET(L, "address", integer, (lua_Integer)jump);
        lua_newtable(L);
        for (lua_Integer count = 0; i < code->case_count && code->cases[i].jump == jump; i++) {
            const rea_case *found = &code->cases[i];
            if (found->is_default) {
                lua_pushinteger(L, (lua_Integer)found->target);
                lua_setfield(L, -3, "default");
                continue;
            }
            lua_createtable(L, 0, 2);
            LREA_SET(L, "value", integer, found->value);
            if (found->signed_value != found->value)
                LREA_SET(L, "signed_value", integer, found->signed_value);
            LREA_SET(L, "target", integer, (lua_Integer)found->target);
            lua_rawseti(L, -2, ++count);
        }
        lua_setfield(L, -2, "cases");
        lua_rawseti(L, -2, ++switches);
    }
    return 1;
}

/* A block is a table, so that it can hold its successors. Its first instruction stands for it. */
#define BLOCK "block of a rea.Function"

static void push_leader(lua_State *L, int block) {
    if (lua_istable(L, block) && lua_getfield(L, block, "instructions") == LUA_TTABLE)
        lua_geti(L, -1, 1);
    else
        lua_pushnil(L);
}

static int block_equal(lua_State *L) {
    push_leader(L, 1);
    int first = lua_gettop(L);
    push_leader(L, 2);
    lua_pushboolean(L, !lua_isnil(L, first) && lua_compare(L, first, -1, LUA_OPEQ));
    return 1;
}

static int block_tostring(lua_State *L) {
    push_leader(L, 1);
    lua_pushfstring(L, "block at %s", luaL_tolstring(L, -1, NULL));
    return 1;
}

static int function_blocks(lua_State *L) {
    listing from = begin_listing(L);
    const rea_block *blocks = from.code->blocks;
    lua_createtable(L, (int)from.code->block_count, 0);
    int list = lua_gettop(L);
    for (size_t i = 0; i < from.code->block_count; i++) {
        lua_createtable(L, 0, 3);
        luaL_setmetatable(L, BLOCK);
        LREA_SET(L, "address", integer, (lua_Integer)blocks[i].address);
        push_instructions(L, &from, blocks[i].first, blocks[i].count);
        lua_setfield(L, -2, "instructions");
        lua_rawseti(L, list, (lua_Integer)i + 1);
    }
    for (size_t i = 0; i < from.code->block_count; i++) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        lua_createtable(L, (int)blocks[i].successor_count, 0);
        for (size_t j = 0; j < blocks[i].successor_count; j++) {
            lua_rawgeti(L, list, (lua_Integer)blocks[i].successors[j] + 1);
            lua_rawseti(L, -2, (lua_Integer)j + 1);
        }
        lua_setfield(L, -2, "successors");
        lua_pop(L, 1);
    }
    return 1;
}

void lrea_open_code(lua_State *L) {
    static const luaL_Reg function_methods[] = {
        {"instructions", function_instructions},
        {"instruction_at", function_instruction_at},
        {"blocks", function_blocks},
        {"switches", function_switches},
        {NULL, NULL},
    };
    luaL_newmetatable(L, BLOCK);
    LREA_SET(L, "__eq", cfunction, block_equal);
    LREA_SET(L, "__tostring", cfunction, block_tostring);
    LREA_SET(L, "__is_record", boolean, true);
    lua_pop(L, 1);
    lrea_define(L, &instruction_class);
    lrea_define(L, &code_class);
    lrea_extend(L, &lrea_function_class, function_methods);
    LREA_SET(L, "decode", cfunction, decode);
}
