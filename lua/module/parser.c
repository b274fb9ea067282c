/* rea.Parser, with its rules and symbols. Their fields ask the library for just what they need. */
#include "binding.h"

#include <string.h>

static const lrea_class parser_class, rule_class, symbol_class, inputs_class, changes_class;

LREA_PART(grammar_of, rea_parser, rea_grammar, rea_parser_grammar)
LREA_PART(actions_of, rea_parser, uint64_t, rea_parser_actions)
LREA_PART(precedence_of, rea_parser, rea_precedence, rea_parser_precedence)

/* A rule or a symbol. */
typedef struct member {
    rea_parser *parser;
    uint32_t number;
} member;

static void push_member(lua_State *L, const lrea_class *type, rea_parser *parser, uint32_t number,
                        int owner) {
    member own = {parser, number};
    lrea_push_copy(L, type, &own, LREA_SIZE_THROUGH(member, number), owner);
}

/* With no `numbers`, they count from `first`. */
static void push_members(lua_State *L, const lrea_class *type, rea_parser *parser,
                         const uint32_t *numbers, uint32_t first, size_t count) {
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_member(L, type, parser, numbers ? numbers[i] : first + (uint32_t)i, 1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static const rea_grammar_rule *rule_of(lua_State *L, const member *self) {
    return &grammar_of(L, self->parser)->rules[self->number];
}
static const rea_grammar_symbol *symbol_of(lua_State *L, const member *self) {
    return &grammar_of(L, self->parser)->symbols[self->number];
}

static uint32_t level_of(lua_State *L, const member *self) {
    return self->number < self->parser->token_count
               ? precedence_of(L, self->parser)->token_levels[self->number]
               : 0;
}

static const char *const kinds[] = {"token", "nonterminal", "midrule", "choice"};
static const char *const associativities[] = {NULL, "left", "right", "nonassoc"};

#define MEMBER_GETTER(name, exists, push)                                                          \
    LREA_GETTER(name, const member *self = lrea_self(L), exists, push)

LREA_FIELD(get_number, member, integer, self->number)
LREA_FIELD(get_length, member, integer, rule_of(L, self)->length)
MEMBER_GETTER(get_lhs, true, push_member(L, &symbol_class, self->parser, rule_of(L, self)->lhs, 1))
MEMBER_GETTER(get_rhs, rule_of(L, self)->rhs,
              push_members(L, &symbol_class, self->parser, rule_of(L, self)->rhs, 0,
                           rule_of(L, self)->length))
MEMBER_GETTER(get_action, actions_of(L, self->parser)[self->number],
              lua_pushinteger(L, (lua_Integer)actions_of(L, self->parser)[self->number]))
MEMBER_GETTER(get_rule_precedence, precedence_of(L, self->parser)->rule_levels[self->number],
              lua_pushinteger(L, precedence_of(L, self->parser)->rule_levels[self->number]))
LREA_FIELD(get_name, member, string, symbol_of(L, self)->name)
LREA_FIELD(get_kind, member, string, kinds[symbol_of(L, self)->kind])
LREA_FIELD(get_associativity, member, string,
           associativities[precedence_of(L, self->parser)->associativities[level_of(L, self)]])
MEMBER_GETTER(get_value, symbol_of(L, self)->value >= 0,
              lua_pushinteger(L, symbol_of(L, self)->value))
MEMBER_GETTER(get_precedence, level_of(L, self), lua_pushinteger(L, level_of(L, self)))
MEMBER_GETTER(get_fallback, symbol_of(L, self)->fallback,
              push_member(L, &symbol_class, self->parser, symbol_of(L, self)->fallback, 1))
MEMBER_GETTER(get_members, true,
              push_members(L, &symbol_class, self->parser, symbol_of(L, self)->members, 0,
                           symbol_of(L, self)->member_count))

static int get_texts(lua_State *L) {
    const rea_grammar_symbol *symbol = symbol_of(L, lrea_self(L));
    lua_createtable(L, (int)symbol->text_count, 0);
    for (size_t i = 0; i < symbol->text_count; i++) {
        lua_pushlstring(L, symbol->texts[i].bytes, symbol->texts[i].size);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int rule_tostring(lua_State *L) {
    const member *self = lrea_self(L);
    const rea_grammar *grammar = grammar_of(L, self->parser);
    const rea_grammar_rule *rule = &grammar->rules[self->number];
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    luaL_addstring(&text, grammar->symbols[rule->lhs].name);
    luaL_addstring(&text, !rule->rhs ? ": (never reduced)" : rule->length ? ":" : ": %empty");
    for (uint32_t i = 0; rule->rhs && i < rule->length; i++) {
        luaL_addchar(&text, ' ');
        luaL_addstring(&text, grammar->symbols[rule->rhs[i]].name);
    }
    luaL_pushresult(&text);
    return 1;
}

LREA_FIELD(get_address, rea_parser, integer, (lua_Integer)self->address)
LREA_FIELD(get_module_name, rea_parser, string, self->module_name)
LREA_FIELD(get_generator, rea_parser, string, self->generator)
LREA_FIELD(get_state_count, rea_parser, integer, self->state_count)
LREA_FIELD(get_rule_count, rea_parser, integer, self->rule_count)
LREA_FIELD(get_token_count, rea_parser, integer, self->token_count)
LREA_FIELD(get_glr, rea_parser, boolean, self->is_glr)
LREA_FIELD(get_exact, rea_parser, boolean, precedence_of(L, (rea_parser *)self)->is_exact)

static int get_lexer(lua_State *L) {
    const rea_lexer *lexer = grammar_of(L, lrea_self(L))->lexer;
    lrea_push_root(L, 1);
    lrea_push(L, &lrea_lexer_class, lexer, lua_gettop(L));
    return 1;
}

static int parser_rules(lua_State *L) {
    rea_parser *parser = lrea_check(L, 1, &parser_class);
    push_members(L, &rule_class, parser, NULL, 1, parser->rule_count - 1);
    push_member(L, &rule_class, parser, 0, 1);
    lua_rawseti(L, -2, 0);
    return 1;
}

static int parser_symbols(lua_State *L) {
    rea_parser *parser = lrea_check(L, 1, &parser_class);
    push_members(L, &symbol_class, parser, NULL, 0, grammar_of(L, parser)->symbol_count);
    return 1;
}

static uint32_t find_symbol(lua_State *L, rea_parser *parser) {
    size_t size;
    const char *text = luaL_checklstring(L, 2, &size);
    return rea_grammar_find(grammar_of(L, parser), text, size);
}

static int parser_symbol(lua_State *L) {
    rea_parser *parser = lrea_check(L, 1, &parser_class);
    uint32_t symbol = find_symbol(L, parser);
    symbol == REA_NONE ? luaL_pushfail(L) : push_member(L, &symbol_class, parser, symbol, 1);
    return 1;
}

static int parser_move(lua_State *L) {
    const rea_parser *parser = lrea_check(L, 1, &parser_class);
    lua_Integer state = luaL_checkinteger(L, 2);
    const member *symbol = lrea_check(L, 3, &symbol_class);
    luaL_argcheck(L, state >= 0 && state < REA_NONE, 2, "no such state");
    luaL_argcheck(L, symbol->parser == parser, 3, "of another parser");
    rea_move move = rea_parser_move(parser, (uint32_t)state, symbol->number);
    lua_pushstring(L, move.kind == REA_MOVE_SHIFT    ? "shift"
                      : move.kind == REA_MOVE_REDUCE ? "reduce"
                                                     : "error");
    lua_pushinteger(L, move.number);
    return move.kind == REA_MOVE_ERROR ? (lua_pop(L, 1), 1) : 2;
}

static void push_input(lua_State *L, rea_parser *parser, const rea_input *input) {
    lua_createtable(L, 0, 4);
    lua_pushlstring(L, input->text.bytes, input->text.size);
    lua_setfield(L, -2, "text");
    LREA_SET(L, "spelled", boolean, input->is_spelled);
    push_members(L, &symbol_class, parser, input->tokens, 0, input->token_count);
    lua_setfield(L, -2, "tokens");
    push_members(L, &rule_class, parser, input->rules, 0, input->rule_count);
    lua_setfield(L, -2, "rules");
}

static int parser_shortest(lua_State *L) {
    rea_parser *parser = lrea_check(L, 1, &parser_class);
    const member *rule = lrea_test(L, 2, &rule_class),
                 *own = rule ? rule : lrea_test(L, 2, &symbol_class);
    bool is_rule = rule || lua_type(L, 2) == LUA_TNUMBER;
    lua_Integer number = own       ? own->number
                         : is_rule ? luaL_checkinteger(L, 2)
                                   : find_symbol(L, parser);
    luaL_argcheck(L, !own || own->parser == parser, 2, "of another parser");
    luaL_argcheck(L, number >= 0 && number < (is_rule ? parser->rule_count : REA_NONE), 2,
                  is_rule ? "no such rule" : "no such symbol");
    rea_bytes text = {NULL, 0};
    if (!is_rule) text.bytes = luaL_optlstring(L, own ? 3 : 2, "", &text.size);
    /* A name is no text. */
    if (!is_rule && !own && !strcmp(text.bytes, grammar_of(L, parser)->symbols[number].name))
        text.size = 0;
    lrea_object *holder = lrea_new(L, &inputs_class, 0);
    lrea_call call;
    lrea_begin(L, &call, 1);
    const rea_inputs *inputs = holder->item =
        is_rule ? rea_parser_input_with_rule(parser, (uint32_t)number, &call.error)
                : rea_parser_input_with_symbol(parser, (uint32_t)number, &text, &call.error);
    lrea_end_or_raise(&call, inputs);
    inputs->count ? push_input(L, parser, inputs->items) : luaL_pushfail(L);
    return 1;
}

static int parser_inputs(lua_State *L) {
    static const char *const names[] = {"seed", "count", NULL};
    rea_parser *parser = lrea_check(L, 1, &parser_class);
    lua_settop(L, 2);
    lrea_check_options(L, 2, names);
    lua_Integer seed = lrea_option_count(L, 2, "seed", 1, LUA_MAXINTEGER),
                least = lrea_option_count(L, 2, "count", 0, INT32_MAX);
    lrea_object *holder = lrea_new(L, &inputs_class, 0);
    lrea_call call;
    lrea_begin(L, &call, 1);
    const rea_inputs *inputs = holder->item =
        rea_parser_random_inputs(parser, (uint64_t)seed, (size_t)least, &call.error);
    lrea_end_or_raise(&call, inputs);
    lua_createtable(L, (int)inputs->count, 0);
    for (size_t i = 0; i < inputs->count; i++) {
        push_input(L, parser, &inputs->items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int parser_accepts(lua_State *L) {
    rea_parser *parser = lrea_check(L, 1, &parser_class);
    size_t size;
    const char *text = luaL_checklstring(L, 2, &size);
    rea_parse parse;
    lrea_call call;
    lrea_begin(L, &call, 1);
    lrea_end_or_raise(&call, rea_parser_parse(parser, text, size, &parse, &call.error));
    lua_pushboolean(L, parse.is_accepted);
    if (parse.is_accepted) return 1;
    lua_newtable(L);
    LREA_SET(L, "position", integer, (lua_Integer)parse.offset + 1);
    LREA_SET(L, "doubt", string, parse.doubt);
    LREA_SET(L, "expected_count", integer, (lua_Integer)parse.expected_count);
    lua_pushlstring(L, text + parse.offset, parse.size);
    lua_setfield(L, -2, "text");
    parse.token == REA_NONE ? lua_pushnil(L)
                            : push_member(L, &symbol_class, parser, parse.token, 1);
    lua_setfield(L, -2, "token");
    push_members(L, &symbol_class, parser, parse.expected, 0,
                 parse.expected_count < REA_MAX_EXPECTED ? parse.expected_count : REA_MAX_EXPECTED);
    lua_setfield(L, -2, "expected");
    return 2;
}

static int parser_changes(lua_State *L) {
    rea_parser *sides[] = {lrea_check(L, 1, &parser_class), lrea_check(L, 2, &parser_class)};
    /* Each program is analysed in a call of its own, which has its progress callback. */
    lrea_call call;
    lrea_begin(L, &call, 2);
    lrea_end_or_raise(&call, rea_parser_grammar(sides[1], &call.error));
    lrea_object *holder = lrea_new(L, &changes_class, 0);
    lrea_begin(L, &call, 1);
    const rea_grammar_changes *changes = holder->item =
        rea_parser_compare(sides[0], sides[1], &call.error);
    lrea_end_or_raise(&call, changes);
    lua_createtable(L, (int)changes->count, 0);
    for (size_t i = 0; i < changes->count; i++) {
        const rea_grammar_change *change = &changes->items[i];
        bool is_rule = change->rule != REA_NONE;
        lua_createtable(L, 0, 3);
        LREA_SET(L, "added", boolean, change->is_added);
        push_member(L, is_rule ? &rule_class : &symbol_class, sides[change->is_added],
                    is_rule ? change->rule : change->token, 1 + change->is_added);
        lua_setfield(L, -2, is_rule ? "rule" : "token");
        is_rule ? lua_pushnil(L) : (void)lua_pushlstring(L, change->text.bytes, change->text.size);
        lua_setfield(L, -2, "text");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int write_parsers(lua_State *L, rea_parser *parsers, size_t count) {
    lrea_call call;
    rea_format format = lrea_begin_plain_report(L, &call);
    return lrea_end_writing(&call,
                            rea_write_parsers(parsers, count, format, &call.output, &call.error));
}

static int parser_write(lua_State *L) {
    return write_parsers(L, lrea_check(L, 1, &parser_class), 1);
}

static int parser_tostring(lua_State *L) {
    const rea_parser *self = lrea_self(L);
    lua_pushfstring(L, "%s parser at %s, %d rules", self->generator,
                    lrea_push_hex(L, self->address), (int)self->rule_count - 1);
    return 1;
}

/* Pushes nil and a message when it returns NULL. */
static rea_parser *find_parsers(lua_State *L, size_t *count) {
    rea_program *program = lrea_check(L, 1, &lrea_program_class);
    lrea_call call;
    lrea_begin(L, &call, 1);
    rea_parser *parsers = rea_parsers(program, count, &call.error);
    lrea_end(&call, parsers);
    return parsers;
}

static int program_parsers(lua_State *L) {
    size_t count;
    const rea_parser *parsers = find_parsers(L, &count);
    if (!parsers) return 2;
    lrea_push_array(L, &parser_class, parsers, count, sizeof *parsers, 1);
    return 1;
}

static int program_write_parsers(lua_State *L) {
    size_t count;
    rea_parser *parsers = find_parsers(L, &count);
    return parsers ? write_parsers(L, parsers, count) : 2;
}

static void release_inputs(void *inputs) { rea_inputs_free(inputs); }
static void release_changes(void *changes) { rea_grammar_changes_free(changes); }

static const luaL_Reg rule_fields[] = {
    {"number", get_number}, {"lhs", get_lhs},       {"rhs", get_rhs},
    {"length", get_length}, {"action", get_action}, {"precedence", get_rule_precedence},
    {NULL, NULL},
};
static const luaL_Reg rule_methods[] = {{"__tostring", rule_tostring}, {NULL, NULL}};
static const luaL_Reg symbol_fields[] = {
    {"number", get_number},
    {"name", get_name},
    {"kind", get_kind},
    {"value", get_value},
    {"texts", get_texts},
    {"precedence", get_precedence},
    {"associativity", get_associativity},
    {"fallback", get_fallback},
    {"members", get_members},
    {NULL, NULL},
};
static const luaL_Reg symbol_methods[] = {{"__tostring", get_name}, {NULL, NULL}};
static const luaL_Reg parser_fields[] = {
    {"address", get_address},
    {"module_name", get_module_name},
    {"generator", get_generator},
    {"state_count", get_state_count},
    {"rule_count", get_rule_count},
    {"token_count", get_token_count},
    {"glr", get_glr},
    {"exact", get_exact},
    {"lexer", get_lexer},
    {NULL, NULL},
};
static const luaL_Reg parser_methods[] = {
    {"rules", parser_rules},
    {"symbols", parser_symbols},
    {"symbol", parser_symbol},
    {"move", parser_move},
    {"shortest", parser_shortest},
    {"inputs", parser_inputs},
    {"accepts", parser_accepts},
    {"changes", parser_changes},
    {"write", parser_write},
    {"__tostring", parser_tostring},
    {NULL, NULL},
};

static const lrea_class rule_class = {
    .name = "rea.GrammarRule", .fields = rule_fields, .methods = rule_methods};
static const lrea_class symbol_class = {
    .name = "rea.GrammarSymbol", .fields = symbol_fields, .methods = symbol_methods};
static const lrea_class parser_class = {
    .name = "rea.Parser", .fields = parser_fields, .methods = parser_methods, .is_interned = true};
static const lrea_class inputs_class = {.name = "rea.Inputs", .release = release_inputs};
static const lrea_class changes_class = {.name = "rea.Changes", .release = release_changes};

void lrea_open_parser(lua_State *L) {
    static const luaL_Reg program_methods[] = {
        {"parsers", program_parsers}, {"write_parsers", program_write_parsers}, {NULL, NULL}};
    const lrea_class *const classes[] = {&rule_class, &symbol_class, &parser_class, &inputs_class,
                                         &changes_class};
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) lrea_define(L, classes[i]);
    lrea_extend(L, &lrea_program_class, program_methods);
}
