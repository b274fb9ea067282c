/* rea.Lexer and rea.Rule. A rule's fields ask the library for just the part that they need. */
#include "binding.h"

static const lrea_class table_class, rule_class, texts_class;

/* A lexer of a program, or one from a table. */
static rea_lexer *check_lexer(lua_State *L, int index) {
    rea_lexer *own = lrea_test(L, index, &table_class);
    return own ? own : lrea_check(L, index, &lrea_lexer_class);
}

LREA_PART(rules_of, rea_lexer, rea_rule, rea_lexer_rules)
LREA_PART(patterns_of, rea_lexer, rea_pattern, rea_lexer_patterns)
LREA_PART(actions_of, rea_lexer, rea_actions, rea_lexer_actions)
LREA_PART(keywords_of, rea_lexer, rea_keywords, rea_lexer_keywords)

typedef struct rule {
    rea_lexer *lexer;
    uint32_t number;
} rule;

static const rea_rule *facts(lua_State *L, const rule *self) {
    return &rules_of(L, self->lexer)[self->number];
}
static const rea_pattern *pattern(lua_State *L, const rule *self) {
    return &patterns_of(L, self->lexer)[self->number];
}
static const rea_action *action(lua_State *L, const rule *self) {
    return &actions_of(L, self->lexer)->rules[self->number];
}

static const char *const kept_names[] = {"all", "first", "all_but", "unknown"};

LREA_FIELD(get_number, rule, integer, self->number)
LREA_FIELD(get_matchable, rule, boolean, facts(L, self)->is_matchable)
LREA_FIELD(get_anchored, rule, boolean, facts(L, self)->is_anchored)
LREA_FIELD(get_finite, rule, boolean, facts(L, self)->text_count != REA_INFINITE)
LREA_FIELD(get_pattern, rule, string, pattern(L, self)->text)
LREA_FIELD(get_pattern_reason, rule, string, pattern(L, self)->reason)
LREA_FIELD(get_read, rule, boolean, action(L, self)->is_read)
LREA_FIELD(get_skips, rule, boolean, action(L, self)->can_skip)
LREA_FIELD(get_rejects, rule, boolean, action(L, self)->can_reject)
LREA_FIELD(get_more, rule, boolean, action(L, self)->can_more)
LREA_FIELD(get_always_more, rule, boolean, action(L, self)->always_more)
LREA_FIELD(get_calls, rule, boolean, action(L, self)->has_calls)
LREA_FIELD(get_returns_other, rule, boolean, action(L, self)->returns_other)
LREA_FIELD(get_returns_first_byte, rule, boolean, action(L, self)->returns_first_byte)
LREA_FIELD(get_begins_other, rule, boolean, action(L, self)->begins_other)
LREA_FIELD(get_always_begins, rule, boolean, action(L, self)->always_begins)
LREA_FIELD(get_kept, rule, string, kept_names[action(L, self)->kept])
LREA_FIELD(get_kept_bytes, rule, integer, action(L, self)->kept_bytes)

LREA_GETTER(get_action, const rea_action *own = action(L, lrea_self(L)), own->address,
            lua_pushinteger(L, (lua_Integer)own->address))

static int get_text_count(lua_State *L) {
    uint64_t count = facts(L, lrea_self(L))->text_count;
    count > LUA_MAXINTEGER ? lua_pushnil(L) : lua_pushinteger(L, (lua_Integer)count);
    return 1;
}

static int get_value(lua_State *L) {
    const rea_action *own = action(L, lrea_self(L));
    own->has_value ? lua_pushinteger(L, own->value) : lua_pushnil(L);
    return 1;
}

/* Defines the getter `name`, for a list that `push` fills with each element `i` of `own`. */
#define LIST_FIELD(name, type, part, count, push)                                                  \
    static int name(lua_State *L) {                                                                \
        const type *own = part(L, lrea_self(L));                                                   \
        lua_createtable(L, (int)own->count, 0);                                                    \
        for (size_t i = 0; i < own->count; i++) {                                                  \
            push;                                                                                  \
            lua_rawseti(L, -2, (lua_Integer)i + 1);                                                \
        }                                                                                          \
        return 1;                                                                                  \
    }

LIST_FIELD(get_conditions, rea_rule, facts, condition_count, lua_pushinteger(L, own->conditions[i]))
LIST_FIELD(get_examples, rea_rule, facts, example_count,
           lua_pushlstring(L, own->examples[i].bytes, own->examples[i].size))
LIST_FIELD(get_tokens, rea_action, action, token_count, lua_pushinteger(L, own->tokens[i].value))
LIST_FIELD(get_token_names, rea_action, action, token_count, lua_pushstring(L, own->tokens[i].name))
LIST_FIELD(get_begins, rea_action, action, begin_count, lua_pushinteger(L, own->begins[i]))

static int next_text(lua_State *L) {
    rea_bytes text;
    if (!rea_texts_next(lrea_check(L, lua_upvalueindex(1), &texts_class), &text)) return 0;
    lua_pushlstring(L, text.bytes, text.size);
    return 1;
}

static int rule_texts(lua_State *L) {
    const rule *self = lrea_check(L, 1, &rule_class);
    lua_Integer max_length = luaL_optinteger(L, 2, 0);
    luaL_argcheck(L, max_length > 0 || lua_isnoneornil(L, 2), 2, "not a positive length");
    lrea_object *texts = lrea_new(L, &texts_class, 0);
    lrea_call call;
    lrea_begin(L, &call, 1);
    texts->item = rea_lexer_texts(self->lexer, self->number, (size_t)max_length, &call.error);
    lrea_end_or_raise(&call, texts->item);
    lua_pushcclosure(L, next_text, 1);
    return 1;
}

static int rule_write(lua_State *L) {
    const rule *self = lrea_check(L, 1, &rule_class);
    bool has_format = lua_istable(L, 2) && lua_getfield(L, 2, "format") != LUA_TNIL;
    lua_settop(L, 2);
    luaL_argcheck(L, !has_format || lrea_option_format(L, 2) == REA_FORMAT_DOT, 2,
                  "a rule is written as dot");
    lrea_call call;
    lrea_begin_plain_report(L, &call);
    return lrea_end_writing(&call,
                            rea_write_rule(self->lexer, self->number, &call.output, &call.error));
}

static int rule_tostring(lua_State *L) {
    const rule *self = lrea_self(L);
    const rea_pattern *own = pattern(L, self);
    lua_pushfstring(L, own->text ? "rule %d: %s" : "rule %d (%s)", (int)self->number,
                    own->text ? own->text : own->reason);
    return 1;
}

LREA_FIELD(get_address, rea_lexer, integer, (lua_Integer)self->address)
LREA_FIELD(get_form, rea_lexer, string, self->form)
LREA_FIELD(get_module_name, rea_lexer, string, self->module_name)
LREA_FIELD(get_rule_count, rea_lexer, integer, self->rule_count)
LREA_FIELD(get_condition_count, rea_lexer, integer, self->condition_count)
LREA_FIELD(get_state_count, rea_lexer, integer, self->state_count)
LREA_FIELD(get_alphabet, rea_lexer, integer, self->alphabet)
LREA_FIELD(get_accept_lists, rea_lexer, boolean, self->has_accept_lists)
LREA_FIELD(get_nul_assumed, rea_lexer, boolean, self->is_nul_assumed)
LREA_FIELD(get_actions_reason, rea_lexer, string, actions_of(L, (rea_lexer *)self)->reason)

static int get_function_address(lua_State *L) {
    const rea_actions *actions = actions_of(L, lrea_self(L));
    actions->reason ? lua_pushnil(L) : lua_pushinteger(L, (lua_Integer)actions->function);
    return 1;
}

static int lexer_rules(lua_State *L) {
    rule each = {check_lexer(L, 1), 1};
    lua_createtable(L, (int)each.lexer->rule_count, 0);
    for (; each.number <= each.lexer->rule_count; each.number++) {
        lrea_push_copy(L, &rule_class, &each, LREA_SIZE_THROUGH(rule, number), 1);
        lua_rawseti(L, -2, each.number);
    }
    return 1;
}

static int lexer_keywords(lua_State *L) {
    const rea_keywords *keywords = keywords_of(L, check_lexer(L, 1));
    lua_createtable(L, (int)keywords->count, 0);
    for (size_t i = 0; i < keywords->count; i++) {
        const rea_keyword *keyword = &keywords->items[i];
        lua_createtable(L, 0, 2);
        lua_pushlstring(L, keyword->text.bytes, keyword->text.size);
        lua_setfield(L, -2, "text");
        if (keyword->rule) LREA_SET(L, "rule", integer, keyword->rule);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static uint32_t check_below(lua_State *L, int index, lua_Integer number, uint32_t limit,
                            const char *problem) {
    luaL_argcheck(L, number >= 0 && number < limit, index, problem);
    return (uint32_t)number;
}

static uint32_t check_condition(lua_State *L, int index, const rea_lexer *lexer) {
    return check_below(L, index, luaL_optinteger(L, index, 0), lexer->condition_count,
                       "no such condition");
}

static uint32_t check_state(lua_State *L, int index, const rea_lexer *lexer) {
    return check_below(L, index, luaL_checkinteger(L, index), lexer->state_count + 1,
                       "no such state");
}

static int push_unless_zero(lua_State *L, uint32_t number) {
    number ? lua_pushinteger(L, number) : luaL_pushfail(L);
    return 1;
}

static int lexer_match(lua_State *L) {
    rea_lexer *lexer = check_lexer(L, 1);
    size_t size;
    const char *text = luaL_checklstring(L, 2, &size);
    uint32_t condition = check_condition(L, 3, lexer);
    bool at_line_start = lua_toboolean(L, 4);
    lua_Integer first = luaL_optinteger(L, 5, 1);
    luaL_argcheck(L, first >= 1 && (lua_Unsigned)first <= size + 1, 5, "position out of range");
    rea_match match;
    lrea_call call;
    lrea_begin(L, &call, 1);
    lrea_end_or_raise(&call, rea_lexer_match(lexer, text + first - 1, size - (size_t)first + 1,
                                             condition, at_line_start, &match, &call.error));
    push_unless_zero(L, match.rule);
    if (!match.rule) return 1;
    lua_pushinteger(L, (lua_Integer)match.length);
    lua_pushinteger(L, (lua_Integer)match.matched);
    return 3;
}

static int lexer_start(lua_State *L) {
    const rea_lexer *lexer = check_lexer(L, 1);
    return push_unless_zero(
        L, rea_lexer_start(lexer, check_condition(L, 2, lexer), lua_toboolean(L, 3)));
}

static int lexer_step(lua_State *L) {
    const rea_lexer *lexer = check_lexer(L, 1);
    uint32_t state = check_state(L, 2, lexer);
    size_t size;
    const char *text = luaL_checklstring(L, 3, &size);
    for (size_t i = 0; i < size && state; i++)
        state = rea_lexer_step(lexer, state, (uint8_t)text[i]);
    return push_unless_zero(L, state);
}

static int lexer_accepts(lua_State *L) {
    const rea_lexer *lexer = check_lexer(L, 1);
    return push_unless_zero(L, rea_lexer_accepts(lexer, check_state(L, 2, lexer)));
}

static int lexer_difference(lua_State *L) {
    const rea_lexer *lexer = check_lexer(L, 1), *other = check_lexer(L, 2);
    rea_difference difference;
    lrea_call call;
    lrea_begin(L, &call, 1);
    lrea_end_or_raise(&call, rea_lexer_compare(lexer, other, &difference, &call.error));
    if (!difference.differs) return push_unless_zero(L, 0);
    lua_newtable(L);
    lua_pushlstring(L, difference.text,
                    difference.size < sizeof difference.text ? difference.size
                                                             : sizeof difference.text - 1);
    lua_setfield(L, -2, "text");
    LREA_SET(L, "length", integer, (lua_Integer)difference.size);
    LREA_SET(L, "condition", integer, difference.condition);
    LREA_SET(L, "at_line_start", boolean, difference.at_line_start);
    push_unless_zero(L, difference.rules[0]);
    lua_setfield(L, -2, "rule");
    push_unless_zero(L, difference.rules[1]);
    lua_setfield(L, -2, "other_rule");
    return 1;
}

static int write_lexers(lua_State *L, rea_lexer *lexers, size_t count) {
    lrea_call call;
    rea_format format = lrea_begin_plain_report(L, &call);
    return lrea_end_writing(&call,
                            rea_write_lexers(lexers, count, format, &call.output, &call.error));
}

static int lexer_write(lua_State *L) { return write_lexers(L, check_lexer(L, 1), 1); }

static int lexer_tostring(lua_State *L) {
    const rea_lexer *self = lrea_self(L);
    lua_pushfstring(L, "flex %s scanner at %s, %d rules", self->form,
                    lrea_push_hex(L, self->address), (int)self->rule_count);
    return 1;
}

/* Pushes nil and a message when it returns NULL. */
static rea_lexer *find_lexers(lua_State *L, size_t *count) {
    rea_program *program = lrea_check(L, 1, &lrea_program_class);
    lrea_call call;
    lrea_begin(L, &call, 1);
    rea_lexer *lexers = rea_lexers(program, count, &call.error);
    lrea_end(&call, lexers);
    return lexers;
}

static int program_lexers(lua_State *L) {
    size_t count;
    const rea_lexer *lexers = find_lexers(L, &count);
    if (!lexers) return 2;
    lrea_push_array(L, &lrea_lexer_class, lexers, count, sizeof *lexers, 1);
    return 1;
}

static int program_write_lexers(lua_State *L) {
    size_t count;
    rea_lexer *lexers = find_lexers(L, &count);
    return lexers ? write_lexers(L, lexers, count) : 2;
}

static int lexer_from_table(lua_State *L) {
    lua_settop(L, 4);
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    uint32_t width = check_below(L, 2, luaL_checkinteger(L, 2), INT32_MAX, "not a width");
    uint32_t root = check_below(L, 3, luaL_optinteger(L, 3, 3), INT32_MAX, "not an index");
    lrea_call call;
    rea_options options;
    lrea_object *object = lrea_begin_opening(L, &call, &table_class, 4, &options);
    object->item = rea_lexer_from_table(bytes, size, width, root, &options, &call.error);
    return lrea_end(&call, object->item) ? 1 : 2;
}

static void release_lexer(void *lexer) { rea_lexer_free(lexer); }
static void release_texts(void *texts) { rea_texts_free(texts); }

static const luaL_Reg rule_fields[] = {
    {"number", get_number},
    {"pattern", get_pattern},
    {"pattern_reason", get_pattern_reason},
    {"examples", get_examples},
    {"finite", get_finite},
    {"text_count", get_text_count},
    {"matchable", get_matchable},
    {"anchored", get_anchored},
    {"conditions", get_conditions},
    {"action", get_action},
    {"tokens", get_tokens},
    {"token_names", get_token_names},
    {"read", get_read},
    {"returns_other", get_returns_other},
    {"returns_first_byte", get_returns_first_byte},
    {"skips", get_skips},
    {"rejects", get_rejects},
    {"more", get_more},
    {"always_more", get_always_more},
    {"calls", get_calls},
    {"value", get_value},
    {"begins", get_begins},
    {"begins_other", get_begins_other},
    {"always_begins", get_always_begins},
    {"kept", get_kept},
    {"kept_bytes", get_kept_bytes},
    {NULL, NULL},
};
static const luaL_Reg rule_methods[] = {
    {"texts", rule_texts}, {"write", rule_write}, {"__tostring", rule_tostring}, {NULL, NULL}};
static const luaL_Reg lexer_fields[] = {
    {"address", get_address},
    {"form", get_form},
    {"module_name", get_module_name},
    {"rule_count", get_rule_count},
    {"condition_count", get_condition_count},
    {"state_count", get_state_count},
    {"alphabet", get_alphabet},
    {"accept_lists", get_accept_lists},
    {"nul_assumed", get_nul_assumed},
    {"function_address", get_function_address},
    {"actions_reason", get_actions_reason},
    {NULL, NULL},
};
static const luaL_Reg lexer_methods[] = {
    {"rules", lexer_rules},         {"match", lexer_match},
    {"start", lexer_start},         {"step", lexer_step},
    {"accepts", lexer_accepts},     {"difference", lexer_difference},
    {"keywords", lexer_keywords},   {"write", lexer_write},
    {"__tostring", lexer_tostring}, {NULL, NULL},
};

static const lrea_class rule_class = {
    .name = "rea.Rule", .fields = rule_fields, .methods = rule_methods};
const lrea_class lrea_lexer_class = {
    .name = "rea.Lexer", .fields = lexer_fields, .methods = lexer_methods, .is_interned = true};
static const lrea_class table_class = {.name = "rea.TableLexer",
                                       .fields = lexer_fields,
                                       .methods = lexer_methods,
                                       .release = release_lexer};
static const lrea_class texts_class = {.name = "rea.Texts", .release = release_texts};

void lrea_open_lexer(lua_State *L) {
    static const luaL_Reg program_methods[] = {
        {"lexers", program_lexers}, {"write_lexers", program_write_lexers}, {NULL, NULL}};
    lrea_define(L, &rule_class);
    lrea_define(L, &lrea_lexer_class);
    lrea_define(L, &table_class);
    lrea_define(L, &texts_class);
    lrea_extend(L, &lrea_program_class, program_methods);
    LREA_SET(L, "lexer_from_table", cfunction, lexer_from_table);
}
