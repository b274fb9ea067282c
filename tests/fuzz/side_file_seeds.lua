local helper = require "support.helper"

helper.sh { "tests/fixtures/inputs/build.sh", helper.path("") }
helper.write("ld.so.conf", "# libraries\n/lib\ninclude /etc/*.conf\n")
helper.sh { "strip", helper.path("relr.so"), helper.path("lib32.so") }
helper.sh { "gcc", "-shared", "-s", "-nostdlib", "-fuse-ld=lld", helper.path("one64.o"), helper.path("lib64.so"),
  "-Wl,--no-as-needed,-rpath,$ORIGIN/etc:/${LIB}", "-o", helper.path("needs.so") }

for index, pair in ipairs {
  { "one32.dll", "one32.pdb" }, { "one64.dll", "one64.pdb" }, { "one32.dll", "one32.ms-map" },
  { "lib32.so", "lib32.gnu-map" }, { "relr.so", "relr.lld-map" }, { "linked.so", "linked.debug" },
  { "needs.so", "ld.so.conf" }, { "one64.dll", "one64.dll" },
} do
  local seed <close> = assert(io.open(("%s/%d"):format(arg[1], index), "wb"))
  assert(seed:write(string.pack("<s2", helper.read(helper.path(pair[1]))), helper.read(helper.path(pair[2]))))
end
