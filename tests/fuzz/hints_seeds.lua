-- Hints for the program in hints_fuzzer.c.
local seeds = {
  "calls sub_1000 -> sub_1010, puts\nrecursion sub_1010 10\nalloca 0x1004 4K\nimport puts 0x100\n",
  "\239\187\191# comment\r\ncalls code:0x1007 -> ns::f<int, char>(int, char) const, f\r\nalloca sub_1000 12\r\n",
  "calls puts -> none\ncalls 0x1007 -> operator<<(a, b)\n_int (anonymous)::g[abi:x](int)",
}
for i, seed in ipairs(seeds) do
  local file <close> = assert(io.open(("%s/%d"):format(arg[1], i), "wb"))
  assert(file:write(seed))
end
