-- A small file of each format, and some with vtables and tables of handlers.

local helper = require "support.helper"

dofile("tests/fuzz/image_seeds.lua")
local source = [[
  struct A { virtual int f(int) = 0; virtual ~A() {} };
  struct B : A { int f(int) override; } b;
  int B::f(int n) { return n; }
  template <int N> int handle(A *a) { return a->f(N) + N; }
  struct { long key; int (*run)(A *); } table[] = { { 1, handle<1> }, { 2, handle<2> }, { 3, handle<3> },
    { 4, handle<4> }, { 5, handle<5> }, { 6, handle<6> } };
  int main(int n, char **) { return table[n].run(&b); }
]]
for i, compiler in ipairs { "g++ -O1 -c", "g++ -O2 -m32 -c", "g++ -O2 -fPIC -shared -s -Wl,-z,noseparate-code" } do
  helper.sh { "cp", helper.compile("tables.cc", source, compiler), ("%s/tables%d"):format(arg[1], i) }
end
