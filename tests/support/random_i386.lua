-- Seeded C++ functions for i386 that call imports of every convention, some of which never return.
-- Nothing in the binary says what such a callee removes.

local random_i386 = {}

local prelude = [[
struct big { int a[3]; };
struct guard { int *p; guard(); ~guard(); };
extern "C" {
#define STD __attribute__((stdcall))
int c0(void), c1(int), c3(int, int, int), c5(int, int, int, int, int);
int STD s1(int), STD s2(int, int), STD s3(int, int, int), STD s4(int, int, int, int);
int STD s6(int, int, int, int, int, int);
big b0(void), b2(int, int);
void die1(int) __attribute__((noreturn)), die3(int, int, int) __attribute__((noreturn));
void keep(void *);
]]

local arities = { c0 = 0, c1 = 1, c3 = 3, c5 = 5, s1 = 1, s2 = 2, s3 = 3, s4 = 4, s6 = 6, b0 = 0, b2 = 2 }
local callees = { "c0", "c1", "c3", "c5", "b0", "b2", "s1", "s2", "s3", "s4", "s6" }

local function call(kinds)
  local name, arguments = callees[math.random(kinds)], {}
  for i = 1, arities[name] do arguments[i] = ({ "x", "r", "7", "y" })[math.random(4)] end
  return ("%s(%s)%s"):format(name, table.concat(arguments, ", "), name:match("^b") and ".a[1]" or "")
end

local function block(depth, kinds)
  local lines = {}
  for i = 1, math.random(3) do
    local form = depth == 0 and 1 or math.random(10)
    local function inner() return block(depth - 1, kinds) end
    lines[i] = form <= 3 and ("r += %s;"):format(call(kinds))
      or form == 4 and ("if (r & %d) { %s }"):format(math.random(9), inner())
      or form == 5 and ("if (%s) { %s } else { %s }"):format(call(kinds), inner(), inner())
      or form == 6 and ("for (int i = 0; i < y; i++) { %s }"):format(inner())
      or form == 7 and ("if (r == %d) %s;"):format(math.random(99),
        ({ "die1(r)", "die3(r, x, y)" })[math.random(2)])
      or form == 8 and ("if (r == %d) return %s;"):format(math.random(99), call(kinds))
      or form == 9 and ("{ guard g; %s }"):format(inner())
      or ("{ char b[%d]; keep(b); }"):format(math.random(60))
  end
  return table.concat(lines, " ")
end

-- The source of `count` functions.
function random_i386.source(seed, count)
  math.randomseed(seed)
  local functions = { prelude }
  for i = 1, count do
    local body = block(3, math.random(2) == 1 and 6 or #callees)
    functions[i + 1] = ("int f%d(int x, int y) { int r = x; %s return r; }\n"):format(i, body)
  end
  return table.concat(functions) .. "}\n"
end

return random_i386
