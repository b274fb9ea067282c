local helper = require "support.helper"
local lexers = require "support.lexers"
local rea = require "rea"

local MAIN = "int main(void) { while (yylex()) continue; return 0; }\n"

-- A .l file with these rules, which returns each one's number from 301 unless it has an action of its own.
local function source_of(rules, head)
  local lines = {}
  for i, rule in ipairs(rules) do lines[i] = rule:find(" {") and rule or ("%s return %d;"):format(rule, 300 + i) end
  return ("%%option noyywrap\n%s\n%%%%\n%s\n%%%%\n"):format(head or "", table.concat(lines, "\n"))
end

local function scanner_of(rules, head, options)
  return lexers.only(lexers.build(source_of(rules, head), options, "gcc -O1 -shared -fPIC -s"))
end

local function field(lexer, name)
  local values = {}
  for i, rule in ipairs(lexer:rules()) do values[i] = rule[name] or false end
  return values
end

local function texts_of(rule, ...)
  local texts = {}
  for text in rule:texts(...) do texts[#texts + 1] = text end
  return texts
end

local small_rules = { "if", "(?i:select)", "[a-z]+", "[0-9]+/px", "^#.*", "<C1>x[yz]", "[ \\t\\n]+ { }" }
local small_source = source_of(small_rules, "%x C1")

describe("patterns", function()
  it("come back as they were written", function()
    local patterns = {
      "if", "(?i:select)", '"<<="', "case|else|while", "[A-Za-z_][A-Za-z0-9_]*", "0[Xx][0-9A-Fa-f]+",
      '[0-9]+"."[0-9]*([Ee][-+]?[0-9]+)?', "[0-9]+/px", "[0-9]+", '"//".*', '\\"([^\\n"\\\\]|\\\\.)*\\"',
      "\\\\[0-7]{1,3}", '"\\\\u"[0-9A-Fa-f]{4}', '^[ \\t]*"#"[ \\t]*include', '"@".*foo', '"%"[a-z]+$',
      '"$"[a-z]+/[ \\t]*"("', "[ \\t\\r]+", "\\n", ".",
    }
    local found = field(scanner_of(patterns), "pattern")
    assert.equal(".|\\n", table.remove(found))
    assert.same(patterns, found)
  end)

  it("keep a number's fraction and exponent apart, and a long range whole", function()
    local patterns = { '[0-9]+("."[0-9]+)?([Ee][-+]?[0-9]+)?', 'x[#-\\[\\]-~]', "y[[:punct:]]", ".|\\n" }
    assert.same(patterns, field(scanner_of { table.unpack(patterns, 1, 3) }, "pattern"))
  end)

  it("cover what earlier rules shadow, in every condition", function()
    local rules = { "<A>ab", "<B>cd+", "<B>.*z", "<A,B>[a-z]+", "<A,B>[^\\n;]+\\n" }
    assert.same({ "ab", "cd+", ".*z", "[a-z]+", "[^\\n;]+\\n", ".|\\n" }, field(scanner_of(rules, "%x A B"), "pattern"))
  end)

  it("say when nothing matches a rule, or its pattern would explode", function()
    local lexer = scanner_of { "[a-z]+q", "abq", "((b*a){9})*(b*a){1,8}b*" }
    local rules = lexer:rules()
    assert.same({ true, false, true, true }, field(lexer, "matchable"))
    assert.equal("nothing matches it", rules[2].pattern_reason)
    assert.is_nil(lexers.disagreement(lexer, lexers.rebuild(lexer)))
    local tangled = scanner_of({ "([ab]*a[ab]{8}c?[abc]{6}b)+" }):rules()[1]
    assert.equal("its pattern would be too long", tangled.pattern_reason)
    assert.is_string(tangled.examples[1])
    assert.matches("doublecircle", tangled:write())
  end)
end)

describe("a lexer", function()
  local binary, lexer, rules
  lazy_setup(function()
    binary = lexers.build(small_source .. MAIN)
    lexer = lexers.only(binary)
    rules = lexer:rules()
  end)

  it("matches as flex does", function()
    assert.same({ 1, 2, 2 }, { lexer:match("if(") })
    assert.same({ 3, 3, 3 }, { lexer:match("ifs") })
    assert.same({ 4, 2, 4 }, { lexer:match("12px") })
    assert.same({ 8, 1, 1 }, { lexer:match("#x") })
    assert.same({ 5, 3, 3 }, { lexer:match("#\0x\n", 0, true) })
    assert.same({ 6, 2, 2 }, { lexer:match("..xz", 1, false, 3) })
    assert.is_nil(lexer:match(""))
    assert.equal(2, lexer:accepts(lexer:step(lexer:start(), "SeLeCt")))
    assert.is_nil(lexer:step(lexer:start(), "a1"))
    assert.error_matches(function() lexer:match("a", 2) end, "no such condition")
  end)

  it("lists each rule's conditions and texts", function()
    assert.same({ { 0 }, { 0 }, { 0 }, { 0 }, { 0 }, { 1 }, { 0 }, { 0, 1 } }, field(lexer, "conditions"))
    assert.same({ 1, 64, false, false, false, 2, false, 256 }, field(lexer, "text_count"))
    assert.same({ "xy", "xz" }, rules[6].examples)
    assert.equal(64, #texts_of(rules[2]))
    assert.equal(26 + 26 * 26 - 1, #texts_of(rules[3], 2))
    assert.equal("a", rules[3]:texts()())
    assert.is_true(rules[5].anchored)
  end)

  it("names a text on which another differs", function()
    local difference = lexer:difference(scanner_of({ "iff", table.unpack(small_rules, 2) }, "%x C1"))
    assert.same({ text = "if", length = 2, condition = 0, at_line_start = false, rule = 1, other_rule = 3 }, difference)
  end)

  it("is written in every format", function()
    assert.matches('\n +4  304 +%[0%-9%]%+/px\n', (helper.rea("lexers", binary)))
    local scanner = helper.json("lexers", binary).scanners[1]
    assert.same({ "-Cem", 2, 8 }, { scanner.form, scanner.conditions, #scanner.rules })
    assert.same({ 1, { 301 }, "if", { "if" } },
      { scanner.rules[1].rule, scanner.rules[1].tokens, scanner.rules[1].pattern, scanner.rules[1].examples })
    local dictionary = helper.rea("lexers", binary, "--format", "dict")
    assert.matches('^rule_1="if"\nrule_2="select"\nrule_3="a"\n', dictionary)
    helper.sh(("%s lexers %s --rule 4 | dot -Tsvg"):format(helper.command, binary))
    helper.rea("lexers", binary, "-o", helper.path("out.l"))
    assert.matches("\n<C1>x%[yz%]  { return 306; }\n", helper.read(helper.path("out.l")))
  end)

  it("is refused with a clear message when the request is wrong", function()
    assert.same({ "", "rea: " .. binary .. ": no scanner 2; there are 1\n", 2 },
      { helper.rea("lexers", binary, "--scanner", "2") })
    assert.same({ "", "rea: no rule 9; there are 8\n", 2 }, { helper.rea("lexers", binary, "--rule", "9") })
    assert.same({ "", "rea: /bin/true: no flex scanner found\n", 1 }, { helper.rea("lexers", "/bin/true") })
  end)

  for _, case in ipairs {
    { "C++", "-+", "g++ -x c++ -O2 -shared -fPIC -s" },
    { "an object", "", "gcc -O2 -c" },
    { "a Windows DLL", "-CF", "x86_64-w64-mingw32-gcc -O2 -shared -s" },
    { "a 32-bit Windows DLL", "-Cfe", "i686-w64-mingw32-gcc -O2 -shared -s" },
    { "a library linked by lld", "-CF", "clang -O2 -fuse-ld=lld -shared -fPIC -s" },
    { "a reentrant scanner that counts lines", "-CF -R --yylineno", "gcc -O2 -fno-toplevel-reorder -shared -fPIC -s" },
    { "a debugging build", "-d", "gcc -O2 -shared -fPIC -s" },
    { "code with no unwind tables", "", "gcc -O2 -shared -fPIC -s -fno-asynchronous-unwind-tables" },
  } do
    it("is the same in " .. case[1], function()
      local other = lexers.only(lexers.build(small_source, "-8 " .. case[2], case[3]))
      assert.is_nil(lexers.disagreement(lexer, other))
      assert.same(field(lexer, "tokens"), field(other, "tokens"))
      assert.same(field(lexer, "pattern"), field(other, "pattern"))
    end)
  end

  it("is told from a neighbour with tables of the same shape", function()
    local first = assert(lexers.generate(small_source, "-Pone"))
    local second = assert(lexers.generate(small_source:gsub("#", "!"), "-Ptwo"))
    for _, compiler in ipairs { "gcc -O0", "gcc -O2", "clang -O2" } do
      helper.sh(("%s -w -shared -fPIC -s %s %s -o %s"):format(compiler, first, second, helper.path("twins.so")))
      local found = rea.open(helper.path("twins.so")):lexers()
      assert.same({ '^"#".*', '^"!".*' }, { found[1]:rules()[5].pattern, found[2]:rules()[5].pattern })
    end
  end)

  it("is the same in a tables file of each form", function()
    for _, form in ipairs { "-Cem", "-C", "-Cf", "-Cfe", "-CF", "-CFe" } do
      assert(lexers.generate(small_source, ("-8 %s --tables-file=%s"):format(form, helper.path("tables"))))
      local other = lexers.only(helper.path("tables"))
      assert.same({ form, "tokens need x86 code" }, { other.form, other.actions_reason })
      assert.is_nil(lexers.disagreement(lexer, other))
    end
    local cut = helper.write("cut", helper.read(helper.path("tables")):sub(1, -100))
    assert.same({ "", "rea: " .. cut .. ": the flex tables are cut off or malformed\n", 2 },
      { helper.rea("lexers", cut) })
  end)

  it("is the same at any offset in a file of unknown format", function()
    local other = lexers.only(helper.write("firmware", "odd" .. helper.read(binary)))
    assert.is_nil(lexers.disagreement(lexer, other))
    assert.matches("not understood: tokens need x86 code", other:write { format = "flex" })
  end)

  it("is the same in a table that is given by hand", function()
    local path = lexers.build(small_source .. MAIN, "-8 -CF", "gcc -O2 -fPIE -pie")
    local bytes = helper.read(path):sub(lexers.only(path).address + 1)
    local whole <close> = assert(rea.lexer_from_table(bytes, 2))
    assert.is_nil(lexers.disagreement(lexer, whole))
    local without_head <close> = assert(rea.lexer_from_table(bytes:sub(2 * 4 + 1), 2, 1))
    assert.same({ "if" }, without_head:rules()[1].examples)
    assert.same({ nil, "no -CF table of 4-byte numbers has its root at pair 3" }, { rea.lexer_from_table(bytes, 4) })
    assert.matches("%(%?i:select%)", (helper.rea("lexers", "--table", "2", helper.write("dump", bytes))))
  end)
end)

describe("actions", function()
  local rules = {
    "a { return *yytext; }",
    "b { if (mode) REJECT; return 300; }",
    "cde { yyless(1); BEGIN(C1); }",
    "f { return compute(); }",
    "g { switch (mode) { case 1: return 311; case 2: return -1; case 5: return 320; } }",
    "h { int token = 7; fill(&token); return token; }",
    "i { BEGIN(mode); }",
    "j { yylval = mode; note(); return 330; }",
    "k { yylval = 5; return last = 331; }",
  }
  local head = "%x C1\n%{\nextern int mode, yylval, compute(), fill(), note(); static int last;\n%}"
  for _, compiler in ipairs { "gcc -O0", "gcc -O2", "clang -O2", "clang -O1 -m32" } do
    it("are read from " .. compiler, function()
      local lexer = lexers.only(lexers.build(source_of(rules, head), "", compiler .. " -shared -fPIC -s"))
      local found = lexer:rules()
      assert.same({ {}, { 300 }, {}, {}, { -1, 311, 320 }, {}, {}, { 330 }, { 331 }, {} }, field(lexer, "tokens"))
      assert.same({ true, false, false, true, false, true, false, false, false, false }, field(lexer, "returns_other"))
      assert.same({ false, false, true, false, true, false, true, false, false, true }, field(lexer, "skips"))
      assert.same({ true, true, true }, { found[1].returns_first_byte, found[2].rejects, found[7].begins_other })
      assert.same({ "first", 1, { 1 } }, { found[3].kept, found[3].kept_bytes, found[3].begins })
      assert.same({ false, 5 }, { found[8].value or false, found[9].value })
      assert.matches("\nf  { /%* not understood: may return a computed value; %*/ }", lexer:write { format = "flex" })
    end)
  end

  local more_rules = {
    "a { yymore(); }",
    "b { yymore(); return 300; }",
    "c { if (mode) yymore(); }",
    "d { mode = 1; }",
    "e { return yytext[0]; }",
  }
  for _, compiler in ipairs { "gcc -O0", "gcc -O2", "gcc -O2 -m32", "clang -O2" } do
    for _, flags in ipairs { "", "--reentrant" } do
      it(("show yymore from %s %s"):format(compiler, flags), function()
        local source = source_of(more_rules, "%{\nextern int mode;\n%}")
        local lexer = lexers.only(lexers.build(source, flags, compiler .. " -shared -fPIC -s"))
        assert.same({ true, true, true, false, false, false }, field(lexer, "more"))
        assert.same({ true, true, false, false, false, false }, field(lexer, "always_more"))
        local written = lexer:write { format = "flex" }
        assert.matches("\nb  { yymore(); return 300; }", written, 1, true)
        assert.matches("\nc  { /* not understood: may skip; may keep its text", written, 1, true)
        assert.matches("\ne  { return yytext[0]; }", written, 1, true)
      end)
    end
  end

  for _, compiler in ipairs { "gcc", "clang -fuse-ld=lld" } do
    it("are read where " .. compiler .. " has inlined the scanner", function()
      local main = helper.write("main.c", '#include <stdio.h>\nint yylex(void);\n'
        .. 'int main(void) { for (int token; (token = yylex());) printf("%d", token); }')
      local lexer = lexers.only(lexers.build(small_source, "", compiler .. " -O2 -flto -s " .. main))
      assert.same({ { 301 }, { 302 }, { 303 }, { 304 }, { 305 }, { 306 }, {}, {} }, field(lexer, "tokens"))
    end)
  end

  local parser_source = "%debug\n%{\n#include <stdio.h>\n%}\n%token IF NAME NUMBER OPEN\n%%\n"
    .. "s: | s IF NAME NUMBER { puts(\"if\"); } | s OPEN s NAME;\n%%\n"
    .. "int yyerror(const char *text) { return puts(text); }\nint main(void) { return yyparse(); }"
  local parsed = source_of { "when { return 258; }", "[a-z]+ { return 259; }", "[0-9]+ { return 260; }",
    '^"(" { return 261; }', "[ \\n]+ { }" }
  local function parser()
    helper.sh { "bison", "-o", helper.path("parser.c"), helper.write("parser.y", parser_source) }
    return helper.path("parser.c")
  end

  for _, compiler in ipairs { "gcc", "clang -fuse-ld=lld" } do
    it("are read where " .. compiler .. " has inlined a scanner that counts lines into its parser", function()
      local lexer = lexers.only(lexers.build(parsed, "--yylineno", compiler .. " -O2 -flto -s " .. parser()))
      assert.same({ { 258 }, { 259 }, { 260 }, { 261 }, {}, {} }, field(lexer, "tokens"))
    end)
  end

  it("get their names from a parser in another object, where addresses are offsets", function()
    local object = lexers.build(parsed, "", "gcc -O2 -c")
    helper.sh { "gcc", "-w", "-O2", "-c", parser(), "-o", helper.path("parser.o") }
    local scanner = helper.json("lexers", object, helper.path("parser.o")).scanners[1]
    assert.same({ "NUMBER" }, scanner.rules[3].token_names)
    local symbols = helper.sh { "nm", object }
    assert.equal(tonumber(symbols:match("(%x+) r yy_nxt"), 16), tonumber(scanner.address))
    assert.equal(tonumber(symbols:match("(%x+) T yylex\n"), 16), tonumber(scanner["function"]))
  end)

  for _, case in ipairs { { "", "gcc -O0" }, { "-R", "clang -O0" }, { "", "gcc -O2 -m32 -fno-inline" } } do
    it("enter conditions through yy_push_state and yy_pop_state, from " .. case[2], function()
      local handle = case[1] == "-R" and "yyscanner" or ""
      local push = ("a { yy_push_state(%s); }"):format(handle == "" and "C1" or "C1, " .. handle)
      local pop = ("{ yy_pop_state(%s);"):format(handle)
      local source = source_of({ push, "<C1>b " .. pop .. " }", "c " .. pop .. " BEGIN(C1); }" },
        "%option stack\n%x C1")
      local lexer = lexers.only(lexers.build(source, case[1], case[2] .. " -shared -fPIC -s"))
      assert.same({ { 1 }, {}, { 1 }, {} }, field(lexer, "begins"))
      assert.same({ false, true, false, false }, field(lexer, "begins_other"))
      assert.same({ true, true, true, false }, field(lexer, "always_begins"))
    end)
  end

  it("do not take yylloc for yylval", function()
    local located = "%option reentrant bison-bridge bison-locations\n%{\ntypedef int YYSTYPE;\n"
      .. "typedef struct { int first, last; } YYLTYPE;\n"
      .. "#define YY_USER_ACTION yylloc->first = yylloc->last; yylloc->last += yyleng;\n%}"
    local lexer = scanner_of({ "a { *yylval = 4; return 300; }", "b", "c", "d", "e" }, located)
    assert.equal(4, lexer:rules()[1].value)
  end)

  it("get their names from the parser that calls their scanner, among several", function()
    local files = {}
    for _, name in ipairs { "one", "two" } do
      local grammar = "%debug\n%define api.prefix {NAME}\n%token NAME_a NAME_b\n%%\ns: NAME_a | s NAME_b;"
      helper.sh { "bison", "-o", helper.path(name .. ".c"), helper.write(name .. ".y", (grammar:gsub("NAME", name))) }
      local rules_of = { name:sub(1, 1) .. "+ { return 258; }", "[0-9] { return 259; }" }
      files[#files + 1] = helper.path(name .. ".c") .. " " .. assert(lexers.generate(source_of(rules_of), "-P" .. name))
    end
    local library = helper.path("parsers.so")
    helper.sh(("gcc -w -O2 -shared -fPIC -s %s -o %s"):format(table.concat(files, " "), library))
    local names = {}
    for _, lexer in ipairs(rea.open(library):lexers()) do
      names[lexer:rules()[1].pattern] = lexer:rules()[2].token_names[1]
    end
    assert.same({ ["o+"] = "one_b", ["t+"] = "two_b" }, names)
  end)
end)

describe("the scripts", function()
  it("compare two scanners, and a scanner with its manual", function()
    local old = lexers.build(source_of { "begin", "(?i:goto)", "end|stop", "[a-z]+" } .. MAIN)
    local new = lexers.build(source_of { "begin", "(?i:goto)", '"while"|end|"do.it"|[A-Z]+', "[a-z]+" } .. MAIN)
    assert.same({ "- stop\n+ do.it\n+ while\n", "", 1 }, { helper.rea("run", "scripts/compare_lexers.lua", old, new) })
    local manual = helper.write("manual.txt", "Say BEGIN, or goto. It is unstoppable at the end.")
    assert.same({ "stop\n", "", 0 }, { helper.rea("run", "scripts/undocumented_keywords.lua", old, manual) })
  end)

  it("recover the published tokens of ptxas 13.1", function()
    local ptxas = helper.which("ptxas")
    if not (ptxas and helper.sh { ptxas, "--version" }:find("V13.1.115", 1, true)) then
      return pending("ptxas 13.1.115 is not on PATH")
    end
    local rows, count = "\n" .. helper.rea("run", "scripts/recover_ptxas.lua"), 0
    for row in helper.read("tests/cases/ptxas-13.1-tokens.tsv"):gmatch("\n(%x+\t%d+\t[^\n]+)") do
      assert.is_truthy(rows:find("\n" .. row .. (row:find(".version") and " " or "\n"), 1, true), row)
      count = count + 1
    end
    assert.equal(71, count)
  end)
end)
