---@meta _

---@class rea
local rea = {}

---A scanner from the bytes of a -CF table that another tool dumped. It has no actions.
---@param bytes string
---@param width 2|4 bytes in each of the two numbers of a pair
---@param root? integer the index of the pair at which matching begins; default: 3, as in a whole table
---@param options? rea.Options
---@return rea.TableLexer? lexer
---@return string? message
function rea.lexer_from_table(bytes, width, root, options) end

---@class rea.LexerWriteOptions
---@field format? "table"|"json"|"flex"|"dict" default: a table for people
---@field to? file*|fun(piece: string) default: return a string

---@class rea.Program
local Program = {}

---The flex scanners, in the order in which `rea lexers` prints them. The program is not analysed.
---@return rea.Lexer[]? lexers nil when one is past a limit, or a tables file is malformed
---@return string? message
function Program:lexers() end

---Writes all the scanners, as `rea lexers` does.
---@param options? rea.LexerWriteOptions
---@return string|true|nil result
---@return string? message
function Program:write_lexers(options) end

---A scanner that flex generated. Rules count from 1, the default rule last, and conditions from 0.
---@class rea.Lexer
---@field address integer of its table of transitions
---@field module_name string the file or archive member that holds it
---@field form string the flex option that gives such tables: "-Cem", "-Cf", "-CF"...
---@field rule_count integer with the default rule
---@field condition_count integer with INITIAL
---@field state_count integer
---@field alphabet 128|256
---@field accept_lists boolean it uses REJECT or variable trailing context
---@field nul_assumed boolean no code told which bytes NUL behaves like, so it is taken to be like byte 1
---@field function_address? integer of yylex
---@field actions_reason? string why no action was read
local Lexer = {}

---Every rule, by number.
---@return rea.Rule[]
function Lexer:rules() end

---@class rea.Keyword
---@field text string
---@field rule? integer the one that wins for it; nil for the first word of a longer token

---The words that the rules spell out letter by letter, also in a rule that takes identifiers as well.
---@return rea.Keyword[]
function Lexer:keywords() end

---What the scanner would match first.
---@param text string
---@param condition? integer default: 0
---@param at_line_start? boolean
---@param position? integer where in the text to begin; default: 1
---@return integer? rule nil for no input, or a first byte outside the alphabet
---@return integer? length bytes that the token takes
---@return integer? matched the same with its trailing context
function Lexer:match(text, condition, at_line_start, position) end

---The state in which the automaton starts.
---@param condition? integer default: 0
---@param at_line_start? boolean
---@return integer state
function Lexer:start(condition, at_line_start) end

---The state that a text leads to.
---@param state integer
---@param text string
---@return integer? state nil when nothing can match any more
function Lexer:step(state, text) end

---The rule that wins in a state.
---@param state integer
---@return integer? rule
function Lexer:accepts(state) end

---@class rea.Difference
---@field text string its first 255 bytes
---@field length integer
---@field condition integer
---@field at_line_start boolean
---@field rule? integer what this scanner accepts for the whole text
---@field other_rule? integer what the other does

---A text for which two scanners give different rules, or nil when their automata are equivalent.
---@param other rea.Lexer
---@return rea.Difference?
function Lexer:difference(other) end

---Writes the scanner as a table, JSON, a .l file or a fuzzing dictionary.
---@param options? rea.LexerWriteOptions
---@return string|true|nil result
---@return string? message
function Lexer:write(options) end

---A scanner that belongs to no program.
---@class rea.TableLexer: rea.Lexer
local TableLexer = {}

---Frees it now. A variable with `<close>` does so too.
function TableLexer:close() end

---One rule. Its texts are those for which it wins, with their trailing context.
---@class rea.Rule
---@field number integer
---@field pattern? string in flex's syntax, without conditions
---@field pattern_reason? string why it has no pattern
---@field examples string[] a few texts, the shortest first
---@field matchable boolean it wins for some text
---@field anchored boolean it needs the start of a line
---@field conditions integer[] where it wins for some text
---@field finite boolean it has finitely many texts
---@field text_count? integer nil when they are infinitely many, or too many to count
---@field action? integer the address of its action, which rules may share
---@field tokens integer[] every constant that its action can return
---@field token_names table<integer, string> bison's name for each of `tokens`, where it has one
---@field returns_other boolean the action can return something that is no constant
---@field returns_first_byte boolean that something is always yytext[0]
---@field skips boolean it can go on to the next token without returning
---@field rejects boolean it can pass the text on to the next best rule
---@field more boolean it can call yymore, so that the next token begins with this text
---@field always_more boolean every path through it does
---@field calls boolean it calls functions, which may do more
---@field read boolean it was followed to every end; otherwise more may happen than is listed
---@field value? integer the constant that it always stores to yylval
---@field begins integer[] every condition that it can enter
---@field begins_other boolean it can enter a condition that is no constant
---@field always_begins boolean every path through it enters a condition
---@field kept "all"|"first"|"all_but"|"unknown" how much of the text it keeps, with `kept_bytes`
---@field kept_bytes integer
local Rule = {}

---Iterates over its texts, shorter ones first, and makes each only when it is asked for.
---@param max_length? integer where to stop if they are infinitely many; default: 64
---@return fun(): string?
function Rule:texts(max_length) end

---Writes the automaton of its pattern as DOT.
---@param options? rea.WriteOptions
---@return string|true|nil result
---@return string? message
function Rule:write(options) end
