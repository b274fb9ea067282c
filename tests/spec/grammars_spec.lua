local grammars = require "support.grammars"
local helper = require "support.helper"
local lexers = require "support.lexers"
local rea = require "rea"

local PROLOGUE = "%{\nint yylex(void); void yyerror(const char *); void act(int);\n%}\n"
local RULES = [[
%token NUM ID PRINT IF THEN ELSE
%nonassoc '<'
%left '+' '-'
%left '*'
%precedence NEG
%right '^'
%%
program: | program statement ';' | program error ';';
statement: PRINT list { act(1); } | IF e THEN { act(2); } statement opt_else;
opt_else: | ELSE statement;
list: e | list ',' e;
e: NUM | ID | e '<' e | e '+' e | e '-' e | e '*' e | e '^' e | '-' e %prec NEG | '(' e ')';
%%
]]
local SCANNER = [[
%option noyywrap
%%
[0-9]+ return 258;
print return 260;
if return 261;
then return 262;
else return 263;
[a-z]+ return 259;
[ \n] ;
. return yytext[0];
]]
local REST = "void act(int n) {}\n#include <stdio.h>\nvoid yyerror(const char *text) { puts(text); }\n"
  .. "\nint main(void) { return yyparse(); }\n"

local function calculator(rules, scanner)
  local others = lexers.generate(scanner or SCANNER) .. " " .. helper.write("rest.c", REST)
  return grammars.build(PROLOGUE .. (rules or RULES), "bison -Wnone", "gcc -O2 -s", others)
end

local function spelled(parser)
  local lines = {}
  for i, rule in ipairs(parser:rules()) do lines[i] = tostring(rule) end
  return lines
end

describe("a parser with a scanner", function()
  local binary, parser
  setup(function()
    binary = calculator()
    parser = grammars.only(binary)
  end)

  it("has its rules, with names from its texts and shapes", function()
    assert.same({
      "start: %empty", "start: start n2 ';'", "start: start error ';'", 'n2: "print" n6_list', "$@1: %empty",
    }, { table.unpack(spelled(parser), 1, 5) })
    assert.equal('opt_else: "else" n2', spelled(parser)[8])
    assert.same({ "midrule", "T258_NUMBER" }, { parser:symbol("$@1").kind, parser:symbol("0").name })
    assert.equal(parser.lexer.address, lexers.only(binary).address)
  end)

  it("names a keyword that has endless texts by its word", function()
    local other = grammars.only(calculator(nil, (SCANNER:gsub("\nprint ", "\n@print_* "))))
    assert.equal("T260_PRINT", other:rules()[4].rhs[1].name)
  end)

  it("has its precedence", function()
    local function level(text) return parser:symbol(text).precedence end
    assert.is_true(level("<") < level("+") and level("+") == level("-") and level("-") < level("*"))
    assert.is_true(level("*") < parser:rules()[18].precedence and parser:rules()[18].precedence <= level("^"))
    assert.same({ "nonassoc", "left", "right" },
      { parser:symbol("<").associativity, parser:symbol("-").associativity, parser:symbol("^").associativity })
    assert.is_true(parser.exact)
    assert.is_nil(grammars.round_trip(parser))
  end)

  it("tells whether it accepts a text, and where not", function()
    assert.is_true(parser:accepts("if a < 2 then print -b, 3 else print c;\n"))
    local accepted, rejection = parser:accepts("print 1 < 2 < 3;")
    assert.same({ false, 13, "<" }, { accepted, rejection.position, rejection.text })
    assert.is_nil(rejection.doubt)
    local text = helper.write("text", "print 1;\nif 2 print")
    assert.same({ text .. [[:2:6: unexpected print; expected "then" '<' '+' '-' '*' '^']] .. "\n", "", 1 },
      { helper.rea("grammars", binary, "--accepts", text) })
    local piped = ("echo 'print 1;' | %s grammars %s --accepts -"):format(helper.command, binary)
    assert.equal("accepted\n", helper.sh(piped))
  end)

  it("gives the shortest input for a token or a rule", function()
    assert.equal("if 0 then print 0 else print 0 ;", parser:shortest("else").text)
    assert.equal("print 0 , 0 ;\n", (helper.rea("grammars", binary, "--rule", "10")))
    assert.is_nil(parser:shortest(3))
    assert.same({ "", "rea: rule 3 recovers from an error, so no valid input uses it\n", 1 },
      { helper.rea("grammars", binary, "--rule", "3") })
    assert.same({ "", "rea: no symbol or token while\n", 2 }, { helper.rea("grammars", binary, "--use", "while") })
  end)

  it("gives random inputs that cover its rules, and that it and its recovered source accept", function()
    local again = grammars.build(parser:write { format = "bison" }, "bison -Werror -Wno-precedence", "gcc",
      (lexers.generate(parser.lexer:write { format = "flex" })))
    local covered, inputs = {}, parser:inputs { seed = 5, count = 12 }
    for _, input in ipairs(inputs) do
      for _, rule in ipairs(input.rules) do covered[rule.number] = true end
      for _, program in ipairs { binary, again } do
        assert.same({ "", "", 0 }, { helper.run(program .. " < " .. helper.write("input", input.text)) })
      end
    end
    for number = 0, parser.rule_count - 1 do assert.equal(number ~= 3, covered[number] or false) end
    assert.equal(inputs[12].text, parser:inputs { seed = 5, count = 12 }[12].text)
    assert.equal("syntax error\n", select(2, helper.run(again .. " < " .. helper.write("input", "print 1 < 2 < 3;"))))
  end)

  it("leaves out of random inputs a text whose action may compute another token", function()
    local scanner = SCANNER:gsub("print return", 'say if (getenv("SAY")) return 260; return rand();\n%0')
    local other = grammars.only(calculator(RULES, scanner))
    for _, input in ipairs(other:inputs { count = 40 }) do assert.falsy(input.text:find("say")) end
    assert.matches("^say ", other:shortest("say").text)
  end)

  it("is written as JSON, and for fuzzers", function()
    local found = helper.json("grammars", binary).parsers[1]
    assert.same({ "bison", 20, true, true },
      { found.generator, #found.rules, found.rules[4].error, found.rules[6].midrule })
    assert.same({ "start", "$end" }, found.rules[1].rhs)
    assert.matches("^0x%x+$", found.rules[5].action)
    local fuzzer = helper.decode(parser:write { format = "mutator" })
    local function expand(key, depth)
      if not fuzzer[key] then return key end
      local parts = {}
      for i, part in ipairs(fuzzer[key][depth > 6 and 1 or math.random(#fuzzer[key])]) do
        parts[i] = expand(part, depth + 1)
      end
      return table.concat(parts)
    end
    math.randomseed(1)
    for _ = 1, 30 do assert.is_true(parser:accepts((expand("<start>", 0):gsub("<", "+")))) end
    assert.matches('\ntoken_262="then"\n', parser:write { format = "dict" })
  end)

  it("shows what changed, whatever the numbering", function()
    local rules = RULES:gsub("%%token NUM", "%%token LOOP NUM"):gsub("(opt_else:.-\n)(list:.-\n)", "%2%1")
      :gsub("statement: PRINT", "statement: LOOP statement | PRINT"):gsub(" | e '%*' e", "")
    local scanner = SCANNER:gsub("%d%d%d", function(token) return token + 1 end)
      :gsub("print return", "loop return 258;\n%0")
    local output, _, status = helper.rea("run", "scripts/compare_grammars.lua", binary, calculator(rules, scanner))
    assert.matches("^%- rule 16  n%d: n%d '%*' n%d\n" .. '%+ rule 4  n2: "loop" n2\n%+ text loop  "loop"\n$', output)
    assert.equal(1, status)
    assert.same({}, parser:changes(parser))
  end)

  it("shows each keyword in use", function()
    assert.matches("\nthen\tif 0 then print 0 ;\n", (helper.rea("run", "scripts/ptxas_examples.lua", binary)))
  end)
end)

describe("a parser is found", function()
  local expected
  setup(function()
    local report = grammars.report(RULES)
    expected = grammars.renumber(table.move(report.rules, 1, #report.rules, 1, {}))
  end)
  local cxx = "%{\nint yylex(void *); void act(int);\n%}\n"
  for _, case in ipairs {
    { "in C++", cxx .. '%skeleton "lalr1.cc"\n', "g++ -x c++ -O2 -shared -fPIC -s" },
    { "in C++ with GLR", cxx .. '%skeleton "glr.cc"\n', "g++ -x c++ -O1 -shared -fPIC -s" },
    { "as a pure push parser", "%define api.pure full\n%define api.push-pull push\n" },
    { "with canonical tables", "%define lr.type canonical-lr\n" },
    { "with its names", "%define parse.error detailed\n", "clang -O2 -shared -fPIC -s" },
    { "in an object with a section for each table", "", "gcc -O2 -c -fdata-sections" },
    { "in a Windows DLL", PROLOGUE, "x86_64-w64-mingw32-gcc -O2 -shared -s", "stubs" },
    { "in code for another processor", "%{\n#define YYMALLOC(n) 0\n#define YYFREE(p)\n#define YYSTACK_USE_ALLOCA 0\n"
      .. "#define EXIT_SUCCESS 0\n%}\n", "clang --target=aarch64-linux-gnu -ffreestanding -O2 -c" },
  } do
    it(case[1], function()
      local stubs = case[4] and helper.write("stubs.c", "int yylex(void) {} void yyerror() {} void act() {}")
      local binary = grammars.build(case[2] .. RULES, "bison -Wnone", case[3] or "gcc -O2 -shared -fPIC -s", stubs)
      local parser = assert(grammars.identify(rea.open(binary):parsers(), expected))
      assert.is_nil(grammars.round_trip(parser))
      assert.equal(not case[1]:find("processor"), parser:rules()[4].action ~= nil)
      if case[1]:find("names") then assert.equal("statement: PRINT list", spelled(parser)[4]) end
    end)
  end

  it("with raw tokens, and in bare data at any offset", function()
    local rules = RULES:gsub("'(.)'", function(character) return "C" .. character:byte() end)
      :gsub("%%token", "%%define api.token.raw\n%%token C59 C44 C40 C41")
    local object = grammars.build(rules, "bison -Wnone", "gcc -O2 -c")
    helper.sh { "objcopy", "-O", "binary", "-j", ".rodata", object, helper.path("data") }
    local odd = helper.write("odd", "x" .. helper.read(helper.path("data")))
    assert.truthy(grammars.identify(rea.open(odd):parsers(), expected))
  end)

  it("in a table with no hole, whose first entry for the end of the input reduces", function()
    local source = "%token A B C D\n%%\ns: | e | e error;\ne: m | m r e;\nm: n A '(' l ')' | n '(' e ')';\n"
      .. "l: A | A l;\nr: B | C;\nn: | D;\n"
    assert.equal(13, #grammars.only(grammars.build(source, "bison -Wnone", "gcc -O2 -shared -fPIC -s")):rules())
  end)

  it("and --inputs tells when it leaves rules out", function()
    assert.matches("the inputs use %d+ of %d+ rules", (select(2, helper.rea("grammars", "/usr/bin/flex", "--inputs"))))
  end)

  it("with a token of value 255", function()
    local source = "%token A B\n%%\ns: l | 'x' 'y';\nl: A | l B | l '+' | '\\377';\n"
    assert.equal(43, grammars.only(grammars.build(source, "bison", "gcc -O2 -shared -fPIC -s")):symbol("'+'").value)
  end)

  for _, value in ipairs { 256, 70000 } do
    it("with the values of its tokens, when one is " .. value, function()
      local source = "%token A " .. value .. " B 300\n%%\ns: l | 'x' 'y'; l: A | l B | l '+';\n%%\n"
        .. "int yylex(void) { return getchar(); }\n"
      for _, compiler in ipairs { "gcc -O0 -s", "clang -O2 -s" } do
        local rules = grammars.only(grammars.build(PROLOGUE .. source .. REST, "bison -Wnone", compiler)):rules()
        assert.same({ value, 300, 43 }, { rules[3].rhs[1].value, rules[4].rhs[2].value, rules[5].rhs[2].value })
      end
    end)
  end

  it("nowhere else", function()
    assert.same({ "", "rea: /bin/true: no parser of bison, byacc or lemon found\n", 1 },
      { helper.rea("grammars", "/bin/true") })
  end)
end)

describe("a GLR parser", function()
  it("has the rules that only its conflicts reduce, and goes both ways", function()
    local parser = grammars.only(grammars.build(
      "%glr-parser\n%%\ns: a 'x' 'y' | b 'x' 'z' | s ';' s;\na: 'w';\nb: 'w';\n",
      "bison -Wnone", "gcc -O2 -shared -fPIC -s"))
    assert.same({ true, true, "'w'" }, { parser.glr, parser.exact, parser:rules()[5].rhs[1].name })
    assert.same({ true, "w x z" }, { parser:accepts("w x z ; w x y"), parser:shortest(5).text })
  end)
end)

describe("lemon's parser", function()
  it("has its choices, its fallbacks and the unit rules that it optimizes out", function()
    local parser = grammars.only(grammars.build([[
%left PLUS MINUS.
%fallback ID KEY.
top ::= list. { act(1); }
list ::= list item SEMI. { act(2); }
list ::= .
item ::= KEY LP e RP. { act(3); }
item ::= SET e. { act(4); }
e ::= e PLUS|MINUS e. { act(5); }
e ::= term.
term ::= ID. { act(6); }
term ::= LP e RP. { act(7); }
]], "lemon", "gcc -O2 -shared -fPIC -s"))
    assert.same({ "e: e PLUS|MINUS e", "e: term" }, { spelled(parser)[5], spelled(parser)[9] })
    assert.same({ "ID", "left" }, { parser:symbol("KEY").fallback.name, parser:symbol("MINUS").associativity })
    assert.is_true(parser:accepts("SET KEY MINUS ID SEMI"))
    assert.is_nil(grammars.round_trip(parser))
  end)
end)

describe("keywords", function()
  local words = { "abort", "begin", "commit", "delete", "from", "insert", "select", "update", "where" }
  local function each(format)
    local parts, offset = {}, 0
    for i, word in ipairs(words) do
      parts[i], offset = format:gsub("%u+", { WORD = word, TOKEN = 258 + i, OFFSET = offset }), offset + #word + 1
    end
    return table.concat(parts)
  end
  local function gperf(option)
    return helper.sh("gperf -t " .. helper.write("words.gperf", option .. "struct word { "
      .. (option == "" and "const char *" or "int ") .. "name; int token; };\n%%\n" .. each("WORD, TOKEN\n")))
  end
  local grammar = "%token ID " .. each("k_WORD ") .. "\n%%\ns: ID " .. each("| s k_WORD ID ") .. ";\n"
  local scanner = "%option noyywrap\n%%\n[a-z]+ return look_up(yytext);\n[ ] ;\n"
  for name, make in pairs {
    ["an array of text and token"] = function()
      return "struct { char *a; short b, c; } w[] = {" .. each('{"WORD", 1, TOKEN},') .. "{0}};"
    end,
    ["an array of token and text that ends in a phrase"] = function()
      return "struct { int a; char *b; } w[] = {" .. each('{TOKEN, "WORD"},') .. '{258, "a name"}, {0}};'
    end,
    ["an array of token and text"] = function()
      return "struct { int a; char *b; } w[] = {" .. each('{TOKEN, "WORD"},') .. "};"
    end,
    ["gperf's table"] = function() return "#include <string.h>\n" .. gperf("") end,
    ["gperf's table with %pic"] = function() return "#include <string.h>\n" .. gperf("%pic\n") end,
    ["a packed list"] = function()
      return ('const char a[] = "%s"; const short b[] = {%s}, c[] = {%s};')
        :format(each("WORD\\0"), each("OFFSET,"), each("TOKEN,"))
    end,
  } do
    it("come from " .. name, function()
      local others = helper.write("words.c", make()) .. " " .. lexers.generate(scanner)
      local binary = grammars.build(grammar, "bison", "gcc -O2 -shared -fPIC -s", others)
      local parser = grammars.only(binary)
      for i, word in ipairs(words) do assert.equal(258 + i, parser:symbol(word).value) end
      assert.matches('="select"\n', (helper.rea("lexers", binary, "--format", "dict")))
    end)
  end

  it("do not come from a few rows of an array that numbers other texts", function()
    local array = 'struct { char *a; long b; } w[] = {{"a name", 258}, {"Mail", 259}, {"Domain", 260}, '
      .. '{"Directory", 261}, {"another name", 262}};'
    local large = grammar:gsub("\n%%%%\n", " A B C D E F G H I J%0"):gsub(";\n$", " | A B C D E F G H I J;\n")
    local parser = grammars.only(grammars.build(large, "bison", "gcc -O2 -shared -fPIC -s",
      helper.write("words.c", array)))
    assert.is_nil(parser:symbol("Mail"))
  end)
end)

describe("a name from a binary", function()
  it("stays text in bison's source", function()
    local source = '%define parse.error verbose\n%token A "*/ ]] @{ $$" B "\\"%}" C "\\x1b[2J"\n%%\ns: A | s B C;\n'
    local parser = grammars.only(grammars.build(source, "bison", "gcc -O2 -shared -fPIC -s"))
    grammars.build(parser:write { format = "bison" }, "bison", "gcc -c")
    assert.is_nil(grammars.round_trip(parser))
    assert.not_matches("\27", parser:write())
  end)
end)
