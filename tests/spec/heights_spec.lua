-- Seeded assembly in which heights differ where paths meet, the stack is realigned and taken back, and loops push.
-- No static frame is smaller than what a run on a painted stack uses.

local helper = require "support.helper"
local rea = require "rea"

if helper.instrumented then return end

local COUNT = 400

-- Each conditional tests a bit of the argument, in rbx. Half of the arms lie out of line, after the function's end.
local function random_function(name)
  local labels, far = 0, {}
  local function label()
    labels = labels + 1
    return (".L%s_%d"):format(name, labels)
  end
  local function block(depth, may_push)
    local lines = {}
    for i = 1, math.random(3) do
      local form = math.random(depth == 0 and 2 or 7)
      local function inner() return block(depth - 1, may_push) end
      local a, b, bit = label(), label(), 1 << math.random(0, 5)
      if form == 1 or not may_push and form > 5 then
        lines[i] = "call leaf"
      elseif form == 2 then
        lines[i] = may_push and ("push %rax;"):rep(math.random(5)) or "nop"
      elseif form == 3 then
        lines[i] = ("test $%d, %%ebx; jz %s; %s; jmp %s; %s: %s; %s:"):format(bit, a, inner(), b, a, inner(), b)
      elseif form <= 5 then
        lines[i] = ("test $%d, %%ebx; jnz %s; %s:"):format(bit, a, b)
        local arm = inner()
        far[#far + 1] = ("%s: %s; jmp %s"):format(a, arm, b)
      elseif form == 6 or math.random(6) > 1 then
        local within = math.random(4) == 1 and block(1, false) or "call leaf"
        lines[i] = ("mov %%rsp, %%r10; sub $8, %%rsp; and $-%d, %%rsp; mov %%r10, (%%rsp); %s; mov (%%rsp), %%rsp")
          :format(8 << math.random(3), within)
      else
        lines[i] = ("mov $3, %%r12d; %s: %s; dec %%r12d; jg %s"):format(a, block(0, true), a)
      end
    end
    return table.concat(lines, "\n")
  end
  local body = block(3, true)
  return ([[
    .globl NAME; .type NAME, @function
    NAME: push %%rbp; mov %%rsp, %%rbp; push %%rbx; push %%r12; mov %%edi, %%ebx; xor %%eax, %%eax
    %s
    sub $256, %%rsp; call leaf; mov -8(%%rbp), %%rbx; mov -16(%%rbp), %%r12; leave; ret
    %s
    .size NAME, . - NAME
  ]]):format(body, table.concat(far, "\n")):gsub("NAME", name)
end

local runner = [[
  #include <stdio.h>
  #include <string.h>
  extern void (*const functions[])(int);
  static _Alignas(64) char stack[8192];
  int main(void) {
    for (int f = 0; functions[f]; f++) {
      long most = 0;
      for (int run = 0; run < 256; run++) {
        char *top = stack + sizeof stack - 16 * (run & 3), *lowest = stack;
        int argument = run / 4;
        memset(stack, 0xa5, sizeof stack);
        __asm__ volatile("mov %%rsp, %%r13; mov %1, %%rsp; call *%2; mov %%r13, %%rsp"
                         : "+D"(argument) : "r"(top), "r"(functions[f]) : "r13", "rax", "r10", "memory", "cc");
        while (*(long *)lowest == (long)0xa5a5a5a5a5a5a5a5) lowest += 8;
        if (top - lowest > most) most = top - lowest;
      }
      printf("%ld\n", most);
    }
  }
]]

it("no bound of a random function is below its run", function()
  math.randomseed(1)
  local text, names = { ".text; .type leaf, @function; leaf: ret; .size leaf, 1" }, {}
  for i = 1, COUNT do
    names[i] = "f" .. i
    text[i + 1] = random_function(names[i])
  end
  text[#text + 1] = (".data; .globl functions; functions: .quad %s, 0"):format(table.concat(names, ", "))
  text[#text + 1] = '.section .note.GNU-stack, "", @progbits\n'
  local assembly = helper.write("f.s", table.concat(text, "\n"))
  local path = helper.compile("run.c", runner, "gcc -O2 " .. helper.quote(assembly))
  local program <close> = assert(rea.open(path))
  local next_use, bounded, equal = helper.sh({ path }):gmatch("%d+"), 0, 0
  for _, name in ipairs(names) do
    local depth, used = program:find(name):depth(), tonumber(next_use())
    assert(not depth.bounded or depth.bytes >= used, ("%s: %d, against %d"):format(name, depth.bytes, used))
    if depth.bounded then bounded = bounded + 1 end
    if depth.bounded and depth.bytes == used then equal = equal + 1 end
  end
  assert.is_true(bounded > 0.8 * COUNT and equal > 0.5 * COUNT)
end)
