---@meta _

---@class rea.ParserWriteOptions
---@field format? "table"|"json"|"bison"|"mutator"|"dict" default: a table for people
---@field to? file*|fun(piece: string) default: return a string

---@class rea.Program
local Program = {}

---The parsers of bison, byacc and lemon, in the order in which `rea grammars` prints them. The program is not analysed.
---@return rea.Parser[]? parsers
---@return string? message
function Program:parsers() end

---Writes all the parsers, as `rea grammars` does.
---@param options? rea.ParserWriteOptions
---@return string|true|nil result
---@return string? message
function Program:write_parsers(options) end

---A parser's tables, and the grammar that they were made from.
---@class rea.Parser
---@field address integer of its table of actions
---@field module_name string the file or archive member that holds it
---@field generator "bison"|"byacc"|"lemon"
---@field state_count integer
---@field rule_count integer with rule 0
---@field token_count integer with $end, error and $undefined
---@field glr boolean it has conflicts, at which it goes both ways
---@field exact boolean bison makes an automaton that acts the same of the format "bison"
---@field lexer? rea.Lexer the scanner that feeds it
local Parser = {}

---Every rule, by number. Rule 0, `$accept`, is at index 0.
---@return rea.GrammarRule[]
function Parser:rules() end

---Every symbol, the tokens first.
---@return rea.GrammarSymbol[]
function Parser:symbols() end

---The symbol with this name, or else the first token with this text.
---@param name string
---@return rea.GrammarSymbol?
function Parser:symbol(name) end

---What the tables do in a state on a symbol. A goto is a shift, and they accept by reducing rule 0.
---@param state integer from 0
---@param symbol rea.GrammarSymbol
---@return "shift"|"reduce"|"error" kind
---@return integer? number of the next state, or of the rule
function Parser:move(state, symbol) end

---@class rea.Input
---@field text string
---@field spelled boolean otherwise some token has no known text, and stands there by its name
---@field tokens rea.GrammarSymbol[]
---@field rules rea.GrammarRule[] those that parsing it reduces

---The shortest input that uses a symbol or a rule, or nil when none was found.
---@param what rea.GrammarSymbol|rea.GrammarRule|string|integer or a name, a token's text or a rule's number
---@param text? string how to write the token that is given as a symbol
---@return rea.Input?
function Parser:shortest(what, text) end

---@class rea.InputOptions
---@field seed? integer default: 1
---@field count? integer make at least this many

---Random inputs that together use every rule that one can.
---@param options? rea.InputOptions
---@return rea.Input[]
function Parser:inputs(options) end

---@class rea.Rejection
---@field position integer where in the text the parse stops, from 1
---@field text string what stands there; empty at the end
---@field token? rea.GrammarSymbol nil when that is no token
---@field expected rea.GrammarSymbol[] the first 16 of the tokens that could stand there
---@field expected_count integer
---@field doubt? string why the program may yet accept the text

---Whether the scanner's and the parser's tables accept a text, and where not.
---@param text string
---@return boolean accepted
---@return rea.Rejection? rejection
function Parser:accepts(text) end

---@class rea.GrammarChange
---@field added boolean it is the other grammar's; otherwise only this one has it
---@field rule? rea.GrammarRule
---@field token? rea.GrammarSymbol for a change of a token's text
---@field text? string

---The rules and texts that went and came from this grammar to another, however they are numbered.
---@param other rea.Parser
---@return rea.GrammarChange[]
function Parser:changes(other) end

---Writes the grammar as a table, JSON, a .y file, a grammar for AFL++'s Grammar-Mutator or a dictionary.
---@param options? rea.ParserWriteOptions
---@return string|true|nil result
---@return string? message
function Parser:write(options) end

---@class rea.GrammarRule
---@field number integer as in bison's report
---@field lhs rea.GrammarSymbol
---@field rhs? rea.GrammarSymbol[] nil when the tables never reduce it
---@field length integer
---@field action? integer the address of its action
---@field precedence? integer its level, from 1 for the loosest, if it is in a conflict

---@class rea.GrammarSymbol
---@field number integer from 0, as in bison's report
---@field name string no other symbol has it
---@field kind "token"|"nonterminal"|"midrule"|"choice"
---@field value? integer what a scanner returns for a token
---@field texts string[] some that give a token, the plainest first
---@field precedence? integer a token's level, from 1 for the loosest, if it is in a conflict
---@field associativity? "left"|"right"|"nonassoc"
---@field fallback? rea.GrammarSymbol the token that lemon takes this one for where it does not fit
---@field members rea.GrammarSymbol[] the tokens of a choice
