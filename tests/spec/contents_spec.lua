-- The raw material of new analyses, held to binutils.
local helper = require "support.helper"
local rea = require "rea"
local sample = require "support.sample"

describe("a program's contents", function()
  local program = assert(rea.open(sample.path))
  local module = program:modules()[1]

  it("have modules that are the functions' own", function()
    local entry = helper.sh({ "readelf", "-h", sample.path }):match("Entry point address: +(0x%x+)")
    assert.same({ "elf", 64, tonumber(entry), { "libc.so.6" } },
      { module.format, module.bits, module.entry, module.needed })
    assert.is_true(rawequal(module, program:find("main").module))
    assert.same({ sample.path }, program:input_files())
  end)

  it("have segments, symbols and imports", function()
    local size, address = helper.sh({ "objdump", "-h", sample.path }):match("%.text +(%x+) +(%x+)")
    local text = helper.by("name", module:segments())[".text"]
    assert.same({ tonumber(address, 16), tonumber(size, 16), true }, { text.address, #text:bytes(), text.is_code })
    assert.is_true(text == program:segment_at(sample.address("main")))
    local main = helper.by("name", program:symbols()).main
    assert.same({ sample.address("main"), "function", "global" }, { main.address, main.kind, main.binding })
    assert.is_true(main == module:symbol_before(main.address + 1))
    assert.matches("^GLIBC", helper.by("name", module:imported_symbols()).puts.version)
    assert.is_nil(program:segment_at(-1))
  end)

  it("can be read, as far as they go", function()
    local greeting = sample.address("greeting")
    assert.same({ "hell", "hello", "" },
      { program:read(greeting, 4), module:read_string(greeting), module:read(greeting, 0) })
    assert.equal(sample.address("on_event"), string.unpack("<I8", program:read(sample.address("handler"), 8)))
    assert.is_true(#program:read(greeting, math.maxinteger) < 4096)
    assert.is_nil(program:read(1 << 40, 1))
  end)

  it("have instructions with text, operands and heights", function()
    local report = program:find("report")
    local seen = {}
    for i, instruction in ipairs(report:instructions()) do
      seen[i] = instruction.mnemonic .. " " .. instruction.height
    end
    assert.same({ "sub 8", "lea 16", "call 16", "add 16", "ret 8" }, seen)
    local lea = report:instructions()[2]
    assert.same({ "rdi", sample.address("greeting") }, { lea.operands[1], lea.reference })
    assert.is_true(lea == report:instruction_at(lea.address + 1) and lea.fn == report)
    assert.same({}, program:find("puts"):instructions())
  end)

  it("have blocks that lead to each other", function()
    local blocks = program:find("walk"):blocks()
    assert.same({ 3, 2, 0 }, { #blocks, #blocks[1].successors, #blocks[3].successors })
    assert.equal(blocks[3], blocks[2].successors[1])
    assert.same({ true, false }, { blocks[2] == program:find("walk"):blocks()[2], blocks[1] == blocks[2] })
    assert.matches(("^block at 0x%x "):format(blocks[2].address), tostring(blocks[2]))
    assert.is_nil(getmetatable(blocks[1].instructions[1]).__index) -- it trusts its argument
    assert.equal("branch", blocks[1].instructions[3].control)
  end)

  it("have the uses of an address, in code and in data", function()
    local function uses(name, size)
      local found = {}
      for i, use in ipairs(module:uses(sample.address(name), size)) do
        found[i] = use.fn and use.fn.name or use.address
      end
      return found
    end
    assert.same({ "report" }, uses("greeting"))
    assert.same({ "parse", "parse" }, uses("buffer"))
    assert.same({ sample.address("handler") }, uses("on_event"))
    assert.same({ "walk", "dispatch" }, uses("handler", 12))
    assert.same({}, uses("unused"))
  end)

  it("have every use of data that objdump shows in a real program", function()
    local path = helper.which("lua5.4")
    local lua <close> = assert(rea.open(path))
    local data = helper.by("name", lua:segments())[".rodata"]
    local found, expected, missed = helper.by("address", lua:uses(data.address, data.size)), 0, {}
    for address, target in helper.sh({ "objdump", "-d", "-j", ".text", path }):gmatch("\n *(%x+):[^\n#]*# (%x+)") do
      address, target = tonumber(address, 16), tonumber(target, 16)
      if target >= data.address and target < data.address + data.size then
        expected = expected + 1
        if (found[address] or {}).target ~= target then missed[#missed + 1] = address end
      end
    end
    assert.is_true(expected > 500)
    assert.same({}, missed)
  end)

  it("are not needed to decode one instruction", function()
    local add = rea.decode("\x48\x83\xc4\x80", 0x400000)
    assert.same({ "add", "constant", 128, 4 }, { add.mnemonic, add.stack_effect, add.stack_bytes, add.length })
    assert.equal(4, rea.decode("\x55", 0, 32).stack_bytes)
    assert.is_nil(rea.decode("\x48"))
  end)
end)

describe("rea check", function()
  it("agrees with right tables, and lists where a table is wrong", function()
    assert.equal(0, select(2, helper.json("check", sample.path)))
    local source = sample.source:gsub("call puts@PLT", ".cfi_adjust_cfa_offset 16\nnop\n.cfi_adjust_cfa_offset -16\n%0")
    local wrong = helper.compile("wrong.s", source, "gcc")
    local check, status = helper.json("check", wrong)
    local found = check.disagreements[1]
    assert.same({ 1, "report", 16, 32, 1 },
      { status, found["function"], found.height, found.table_height, found.instructions })
    assert.matches("1 +16 +32 .* report\n", (helper.rea("check", wrong)))
  end)
end)
