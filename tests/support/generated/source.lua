-- Writes a random program from the templates in forms.lua. Every call goes to a fresh function with a frame of its
-- own, so a call that an analysis loses shows as a function with no path, or as a depth that is too small.

local builds = require "support.generated.builds"
local dice = require "support.generated.dice"
local forms = require "support.generated.forms"
local chance, pick = dice.chance, dice.pick

local source = {}

local ROOTS, LEVELS, FUNCTIONS_PER_ROOT = 5, 3, 5

-- No header is included, since parsing one would take longer than all the rest.
local PRELUDE = [[
#ifdef __cplusplus
#define C_NAME extern "C"
#define C_BEGIN extern "C" {
#define C_END }
#else
#define C_NAME extern
#define C_BEGIN
#define C_END
#endif
#define NI __attribute__((noinline))
#ifdef __clang__
#define OPAQUE __attribute__((noinline, weak)) HIDDEN
#else
#define OPAQUE __attribute__((noipa)) static
#endif
#define API __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define FENCE __asm__ volatile("" ::: "memory")
#define ESCAPE(p) __asm__ volatile("" : : "r"(p) : "memory")
typedef __SIZE_TYPE__ size_t;
typedef long jump_buffer[64];
struct item { long n; };
C_BEGIN
int _setjmp(long *) __attribute__((returns_twice));
void _longjmp(long *, int) __attribute__((noreturn));
void exit(int) __attribute__((noreturn));
void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
int atexit(void (*)(void)), pthread_once(int *, void (*)(void)), abs(int), getppid(void);
int sscanf(const char *, const char *, ...);
long strtol(const char *, char **, int);
C_END
static volatile int sink;
static volatile size_t zero;
static NI int use(char *b) { ESCAPE(b); return b[0] & 1; }
]]

-- The result, the parameters and the arguments. Some calling conventions exist on one processor only.
local SIGNATURES = {
  { "int", "int x", "x" },
  { "int", "int x", "x + 1" },
  { "int", "void *p, int x", "(void *)&sink, x" },
  { "long", "void *p, long x, int y", "0, x ^ 1, 3" },
  { "int", "double d, int x", "0.5, x" },
  { "char", "const char *s, unsigned x", '"s", x' },
  { "int", "long j, long k, long l, long m, long n, void *p, int x, long o", "1, 2, 3, 4, 5, 0, x, 6" },
  { "int", "void *p, int x", "0, x", [32] = "__attribute__((stdcall))", [64] = "__attribute__((ms_abi))" },
  { "int", "int x, int y, int z", "x, 1, 2", [32] = "__attribute__((fastcall))" },
  { "int", "int x, int y", "x, 2", [32] = "__attribute__((regparm(2)))" },
}

local function size()
  return chance(0.03) and math.random(4000, 20000) or chance(0.3) and math.random(130, 3000) or math.random(1, 128)
end

local Writer = {}
Writer.__index = Writer

function Writer:fresh(stem)
  self.names = self.names + 1
  return stem .. "_" .. self.names
end

function Writer:add(part, text) table.insert(self.parts[part], text) end

function Writer:choose(list)
  while true do
    local form = pick(list)
    local fits = (self.build.is_cpp or not form.cpp) and (form.compiler or self.build.compiler) == self.build.compiler
    -- C++ programs lean to their own forms.
    local is_wanted = form.cpp or not self.build.is_cpp or chance(0.5)
    if fits and is_wanted and (self.build.second_unit or not form.needs_unit) then return form end
  end
end

-- A template's names and functions. `place` is the function that it goes into: its `unit`, `level` and `style`.
local function new_scope(place) return { place = place, names = {}, values = {}, signature = pick(SIGNATURES) } end

function Writer:convention(signature) return signature[self.build.bits] or "" end

function Writer:value(scope, key)
  local signature = scope.signature
  if key == "C" then return pick { "x & 1", "x & 2", "x > 3", "x != 3", "x == 6", "!(x & 4)" } end
  if key == "N" then return size() end
  if key == "A" then return signature[3] end
  if key == "I" then return self:callee(scope.place, SIGNATURES[1]) .. pick { "(x)", "(x)", "(x ^ 3)", "(x + 1)" } end
  if scope.values[key] then return scope.values[key] end
  if key == "P" then
    scope.values.P = self:fresh("pointer")
    local pointer = ("(%s *%s)"):format(self:convention(signature), scope.values.P)
    self:add("types", ("typedef %s %s(%s);"):format(signature[1], pointer, signature[2]))
  else
    scope.values[key] = self:callee(scope.place, signature, key == "G")
  end
  return scope.values[key]
end

function Writer:expand(scope, template)
  return (template:gsub("%$(%a+)", function(stem)
    scope.names[stem] = scope.names[stem] or self:fresh(stem)
    return scope.names[stem]
  end):gsub("@(%w)", function(key) return self:value(scope, key) end))
end

-- Adds a form's declarations, and returns its statements.
function Writer:apply(scope, form)
  local unit = scope.place.unit
  local other = not self.build.second_unit and unit or unit == "main" and "second" or "main"
  if form.types then self:add("types", self:expand(scope, form.types)) end
  if form.top then self:add(unit, self:expand(scope, form.top)) end
  if form.other then self:add(other, self:expand(scope, form.other)) end
  return self:expand(scope, form.body or "")
end

-- A value that changes in one of the ways, and is then used in one of the ways.
function Writer:changed_value(place)
  local scope, use = new_scope(place), self:choose(forms.uses)
  local statements = self:apply(scope, use)
  local type = self:fresh("type")
  self:add("types", ("typedef %s %s;"):format(self:expand(scope, use.type), type))
  local change = new_scope(place)
  change.names.v, change.values.T = scope.names.v, type
  for key, value in ipairs { use.first, use.second } do
    change.values[tostring(key)] = ("(%s)(%s)"):format(type, self:expand(scope, value))
  end
  return self:apply(change, self:choose(forms.changes)) .. " " .. statements, use.is_last
end

-- The lists from which a style draws. Plain code is there to get bounds, so that a wrong one can show.
local STYLES = {
  plain = { "plain" },
  values = { "changes", "changes", "changes", "plain" },
  routes = { "routes", "routes", "plain" },
  mixed = { "changes", "routes", "plain", "wild", "wild" },
}

function Writer:statement(place)
  local kind = pick(STYLES[place.style])
  if kind == "changes" then return self:changed_value(place) end
  local form = self:choose(forms[kind])
  return self:apply(new_scope(place), form), form.is_last
end

local function leaf_body()
  if chance(0.15) then return ("return %d;"):format(math.random(100)) end
  return ("volatile char b[%d]; b[0] = x; return b[0] & 1;"):format(size())
end

function Writer:body(place)
  local lines = { "int r = 0;" }
  if chance(0.3) then lines[2] = ("volatile char pad[%d]; pad[0] = x;"):format(size()) end
  for _ = 1, math.random(2) do
    local statement, is_last = self:statement(place)
    lines[#lines + 1] = "{ " .. statement .. " }"
    -- Compilers refuse a computed goto in a function that has a scope with a clean-up.
    if is_last or statement:find("goto *", 1, true) or statement:find("cleanup") then break end
  end
  return "\n    " .. table.concat(lines, "\n    ") .. "\n    return r & 255;\n"
end

-- Defines a function for the code at `from` to call, and returns its name.
function Writer:callee(from, signature, is_specific)
  local name, unit = self:fresh("f"), from.unit
  if self.build.second_unit and chance(0.2) then unit = unit == "main" and "second" or "main" end
  local is_leaf = from.level == LEVELS or self.budget <= 0 or chance(0.4)
  self.budget = self.budget - 1
  local parameters = is_specific and signature[2]:gsub("void %*p", "struct item *p") or signature[2]
  local head = ("%s %s %s(%s)"):format(self:convention(signature), signature[1], name, parameters)
  local body = is_leaf and leaf_body() or self:body { unit = unit, level = from.level + 1, style = from.style }
  if unit ~= from.unit then self:add("types", "API " .. head .. ";") end
  local linkage = unit ~= from.unit and "NI" or pick { "static NI", "static NI", "NI", "OPAQUE", "static" }
  self:add(unit, ("%s %s { %s }"):format(linkage, head, body))
  return name
end

-- Returns the text of the program for a seed, with its `build:` line, and the suffix of its file.
function source.write(seed)
  math.randomseed(seed)
  local parts = { types = {}, main = {}, second = {} }
  local writer = setmetatable({ build = builds.choose(), names = 0, parts = parts }, Writer)
  local calls = {}
  for i = 1, ROOTS do
    writer.budget = FUNCTIONS_PER_ROOT
    local style = pick { "plain", "values", "values", "routes", "routes", "mixed" }
    local body = writer:body { unit = "main", level = 1, style = style }
    writer:add("main", ("OPAQUE int root%d(int x) {%s}"):format(i, body))
    calls[i] = ("sink = root%d(x);"):format(i)
  end
  writer:add("main", ([[
OPAQUE void finish(void) { exit(0); }
int main(void) {
    for (int i = zero; i < 4; i++) {
        int x = "\0\3\5\6"[i];
        %s
    }
    %s
}]]):format(table.concat(calls, " "), pick { "finish();", "return 0;" }))
  local function part(name) return table.concat(parts[name], "\n") end
  local text = ("// build: %s\n// expect: sound run\n%s%s\n#ifdef LIBRARY\n%s\n#else\n%s\n#endif\n"):format(
    writer.build.line, PRELUDE, part("types"), part("second"), part("main"))
  return text, writer.build.is_cpp and "cc" or "c"
end

return source
