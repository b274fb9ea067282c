-- Scanners as they are really built: inlined, sanitized or with %array; and the words that come out of them.
local helper = require "support.helper"
local lexers = require "support.lexers"

local HEAD = "%option noyywrap nounput noinput\n"
local RULES = '%%\n"on" return 300;\n"off" return 301;\n[0-9]+ return 302;\n[ \\n] ;\n%%\n'

describe("an inlined scanner", function()
  for name, body in pairs {
    prints = 'int t; while ((t = yylex())) printf("%d ", t); return 0;',
    ["switches on"] = 'int t; while ((t = yylex())) t == 300 ? puts("a") : t == 301 ? puts("b") : putchar(t);',
    compares = "return yylex() == 300;",
    ["stops at"] = "static int c[400]; for (int t; (t = yylex()) && t != 301;) c[t]++; return c[argc];",
  } do
    for _, compiler in ipairs { "gcc -O2 -flto -s", "clang -O2 -flto -fuse-ld=lld -s" } do
      it(("whose caller %s a token has the right ones or none, under %s"):format(name, compiler), function()
        local source = HEAD .. RULES .. "int main(int argc, char **argv) { " .. body .. " }\n"
        local rules = lexers.only(lexers.build(source, "", compiler)):rules()
        for number = 1, 3 do
          local rule = rules[number]
          assert.same(rule.read and { 299 + number } or {}, rule.tokens)
          assert.same({ false, false, {} }, { rule.skips, rule.returns_other, rule.begins })
          assert.is_true(rule.read or name ~= "prints")
        end
      end)
    end
  end
end)

describe("a scanner built with ASan", function()
  for _, form in ipairs { "-Cf", "-Cfe", "-CF", "-Cem" } do
    it("has its own rules under " .. form, function()
      local generated = lexers.generate(HEAD .. RULES, form)
      -- The file's name lies among the tables, and once passed for one.
      helper.sh(("cd %s && cp %s s.c && gcc -O1 -fsanitize=address -w -shared -fPIC s.c -o s.so")
        :format(helper.path(""), generated))
      local lexer = lexers.only(helper.path("s.so"))
      assert.same({ 5, "off" }, { lexer.rule_count, lexer:rules()[2].pattern })
    end)
  end
end)

describe("under %array", function()
  for _, compiler in ipairs { "gcc -O0", "gcc -O2", "clang -O2" } do
    it("yymore is seen, with " .. compiler, function()
      local source = HEAD .. "%array\n%%\na yymore();\ncd { yyless(1); return 5; }\ne { yymore(); return 7; }\n"
        .. "f return 8;\n%%\n"
      local more = {}
      for i, rule in ipairs(lexers.only(lexers.build(source, "", compiler .. " -shared -fPIC")):rules()) do
        more[i] = rule.more
      end
      assert.same({ true, false, true, false, false }, more)
    end)
  end
end)

describe("keywords", function()
  local binary
  setup(function()
    binary = lexers.build(HEAD .. [[
%%
(?i:select) return 300;
"trace.mark"|"bar.cta"|"bar.cta.red"|"v."[a-f]|[a-z_][a-z0-9_]* return 301;
0[bB][01]+U? return 302;
0[0-7]*(UL|LL)? return 303;
\\. return 304;
[\xc2-\xc5][\x80-\xbf] return 305;
"\xe2\x89\xa4"|"\xe2\x89\xa5" return 306;
[\x01-\x08] return 307;
%%
]], "", "gcc -O1 -shared -fPIC -s")
  end)
  local words = { "select", "v.a", "v.b", "v.c", "v.d", "v.e", "v.f", "bar.cta", "trace.mark", "bar.cta.red" }

  it("are found in a rule that takes identifiers too", function()
    local found = {}
    for _, keyword in ipairs(lexers.only(binary):keywords()) do
      if #keyword.text > 1 then found[#found + 1] = keyword.text end
    end
    assert.same(words, found)
    local rows = helper.rea("run", "scripts/recover_ptxas.lua", binary)
    assert.matches("\n12d\t2\ttrace.mark\n", rows)
  end)

  it("fill a dictionary, and classes of bytes do not", function()
    local dictionary = helper.rea("lexers", binary, "--format", "dict")
    for _, word in ipairs(words) do assert.matches('="' .. word .. '"\n', dictionary, 1, true) end
    local escaped = {}
    for entry in dictionary:gmatch('="([^\n]*\\x[^\n]*)"\n') do escaped[#escaped + 1] = entry:sub(1, 3) end
    assert.same({ "\\xc", "\\xe", "\\xe" }, escaped)
  end)

  it("are in a dictionary even when their rule takes them as identifiers", function()
    for _, options in ipairs { "", "-Cf", "-i" } do
      local hiding = lexers.build(HEAD .. '%%\n"word"|"if"|"x86"|[a-z][a-z0-9]* return 300;\n%%\n', options,
        "gcc -O1 -shared -fPIC -s")
      local dictionary = helper.rea("lexers", hiding, "--format", "dict")
      for _, word in ipairs { "word", "if", "x86" } do assert.matches('="' .. word .. '"\n', dictionary, 1, true) end
    end
  end)

  it("that a manual lacks are no numbers", function()
    local manual = helper.write("manual.txt", "v.a v.b v.c v.d v.e v.f bar.cta")
    assert.equal("bar.cta.red\nselect\ntrace.mark\n",
      (helper.rea("run", "scripts/undocumented_keywords.lua", binary, manual)))
  end)
end)
