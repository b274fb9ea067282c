-- What the tests of lexers share: building scanners, the round trip through flex, and Debian's scanners.

local helper = require "support.helper"
local rea = require "rea"

local lexers = {}

local built = 0

-- Runs flex on `source` and returns the path of the C file, or nil and flex's messages.
function lexers.generate(source, options, flex)
  built = built + 1
  local input, output = helper.write(("scanner%d.l"):format(built), source), helper.path(("scanner%d.c"):format(built))
  local _, messages, status = helper.run(("%s %s -o%s %s"):format(flex or "flex", options or "", output, input))
  if status ~= 0 then return nil, messages end
  return output, messages
end

-- Builds a scanner and returns the binary's path.
function lexers.build(source, options, compiler, flex)
  local generated = assert(lexers.generate(source, options, flex))
  helper.sh(("%s -w %s -o %s.bin"):format(compiler or "gcc -O2 -s", generated, generated))
  return generated .. ".bin"
end

-- The only lexer of a file.
function lexers.only(path)
  local found = assert(assert(rea.open(path)):lexers())
  assert(#found == 1, ("%s has %d scanners"):format(path, #found))
  return found[1]
end

-- Puts the recovered source through flex and the compiler. Returns the lexer of the result.
function lexers.rebuild(lexer)
  return lexers.only(lexers.build(lexer:write { format = "flex" }, "-w", "gcc -O0 -shared -fPIC"))
end

-- Nil when two lexers have the same rules and equivalent automata; else what differs.
function lexers.disagreement(lexer, other)
  if lexer.rule_count ~= other.rule_count or lexer.condition_count ~= other.condition_count then
    return ("%d rules and %d conditions, against %d and %d")
      :format(lexer.rule_count, lexer.condition_count, other.rule_count, other.condition_count)
  end
  local difference = lexer:difference(other)
  return difference and ("%q in condition %d is rule %s, against %s")
    :format(difference.text, difference.condition, difference.rule, difference.other_rule)
end

-- The expected scanners of a Debian package.
function lexers.expected(package) return helper.decode(helper.read("tests/cases/lexers/" .. package .. ".json")) end

local function bytes_of(text)
  return (text:gsub(utf8.charpattern, function(c) return string.char(utf8.codepoint(c)) end))
end

-- The lexer among `found` that has the counts of an expected scanner and gives each sample its rule.
function lexers.identify(found, scanner)
  for _, lexer in ipairs(found) do
    local fits = lexer.rule_count == scanner.rules and lexer.condition_count == scanner.conditions
    for _, sample in ipairs(fits and scanner.samples or {}) do
      local condition, text, rule = table.unpack(sample)
      fits = fits and lexer:match(bytes_of(text), condition) == rule
    end
    if fits then return lexer end
  end
end

-- The folder in $REA_CORPUS, or build/corpus, into which a Debian package has been unpacked.
function lexers.unpack_package(name)
  local corpus = os.getenv("REA_CORPUS") or "build/corpus"
  local folder = corpus .. "/" .. name
  helper.sh(("test -d %s || { (cd %s && apt-get download %s) && mkdir -p %s && dpkg -x %s %s; }"):format(
    helper.quote(folder), helper.path(""), name, helper.quote(corpus), helper.path(name .. "_*.deb"),
      helper.quote(folder)))
  return folder
end

-- The program or library with this name in such a folder.
function lexers.file_in(folder, name)
  return helper.sh { "find", folder, "-type", "f", "-name", name, "-size", "+16", "!", "-path", "*/share/*" }
    :match("[^\n]+")
end

return lexers
