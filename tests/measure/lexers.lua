-- The scanners of 20 Debian 12 packages against what flex makes of their sources, and each through flex again.
-- ./dev measure lexers [PACKAGE...]     Packages are unpacked in $REA_CORPUS, or build/corpus.
local helper = require "support.helper"
local lexers = require "support.lexers"
local rea = require "rea"

local packages = { ... }
if #packages == 0 then
  for name in helper.sh("ls tests/cases/lexers"):gmatch("([^\n]+)%.json") do packages[#packages + 1] = name end
end

local total = { scanners = 0, found = 0, trips = 0, rules = 0, patterns = 0, read = 0, tokens = 0, named = 0,
  short = 0 }
local function count(key, yes) total[key] = total[key] + (yes and 1 or 0) end

local function measure(lexer)
  local missing = {}
  for _, rule in ipairs(lexer:rules()) do
    if rule.matchable then
      count("rules", true)
      count("patterns", rule.pattern)
      count("short", rule.pattern and #rule.pattern <= 80)
      count("read", rule.read)
      count("tokens", rule.tokens[1])
      count("named", next(rule.token_names))
      if not rule.pattern then missing[#missing + 1] = rule.number end
    end
  end
  local is_built, again = pcall(lexers.rebuild, lexer)
  local problem = not is_built and again or lexers.disagreement(lexer, again)
  count("trips", not problem)
  return table.concat({ problem or "equivalent", #missing > 0 and "; no pattern: " .. table.concat(missing, " ") or "",
    lexer.actions_reason and "; " .. lexer.actions_reason or "", lexer.nul_assumed and "; NUL assumed" or "" })
end

local strays = 0
for _, name in ipairs(packages) do
  local folder, files, unexplained = lexers.unpack_package(name), {}, {}
  for _, scanner in ipairs(lexers.expected(name).scanners) do
    local path = lexers.file_in(folder, scanner.file)
    if path and not files[path] then
      files[path] = assert(assert(rea.open(path)):lexers())
      for _, lexer in ipairs(files[path]) do unexplained[lexer] = scanner.file end
    end
    local lexer = lexers.identify(files[path] or {}, scanner)
    count("scanners", true)
    count("found", lexer and lexer.form == scanner.form)
    if lexer then unexplained[lexer] = nil end
    print(("%-26s %-34s %s"):format(scanner.file, scanner.source,
      lexer and lexer.form .. " " .. measure(lexer) or "NOT FOUND"))
  end
  for lexer, file in pairs(unexplained) do
    print(("%-26s also has the %s"):format(file, lexer))
    strays = strays + 1
  end
end

print(("\n%d of %d scanners found, and %d more; %d equivalent after flex")
  :format(total.found, total.scanners, strays, total.trips))
for _, row in ipairs {
  { "patterns", "have an exact pattern" }, { "short", "have one of at most 80 characters" },
  { "read", "have an action that was followed to every end" }, { "tokens", "return constants" },
  { "named", "have named tokens" },
} do
  print(("%6d of %d rules that can match (%.2f%%) %s")
    :format(total[row[1]], total.rules, 100 * total[row[1]] / total.rules, row[2]))
end
os.exit(total.found == total.scanners and total.trips == total.scanners)
