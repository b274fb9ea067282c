---@meta _

---What a module holds. A program answers for its first module.
---@class rea.Contents
local Contents = {}

---The sections, or the segments of a file that has none, by address.
---@return rea.Segment[]
function Contents:segments() end

---The symbols that it defines, by address. Of several names for one address, the best known comes first.
---@return rea.Symbol[]
function Contents:symbols() end

---The symbols that the linker or the loader resolves for it.
---@return rea.Import[]
function Contents:imported_symbols() end

---The segment that holds an address.
---@param address integer
---@return rea.Segment?
function Contents:segment_at(address) end

---The last symbol at or before an address, in the same segment.
---@param address integer
---@return rea.Symbol?
function Contents:symbol_before(address) end

---Reads memory as the loader would leave it. There are fewer bytes where the memory ends.
---@param address integer
---@param size integer
---@return string? bytes nil when the address is in no segment
function Contents:read(address, size) end

---Reads up to the first zero byte.
---@param address integer
---@return string? text nil when the address is in no segment
function Contents:read_string(address) end

---The instructions and the words of data that name an address. It decodes the module again each time.
---@param address integer
---@param size? integer to take in the addresses after it too; default: 1
---@return rea.Use[]
function Contents:uses(address, size) end

---A reference to an address. A plain table.
---@class rea.Use
---@field address integer of the instruction or the pointer
---@field target integer the address that it names
---@field fn? rea.Function that holds the instruction; nil for a pointer in data

---The address that reports show. In an unlinked object, whose addresses rea makes up, it is the offset in the section.
---@param address integer
---@return integer
function Contents:shown_address(address) end

---@class rea.Program
local Program = {}

---Every file and archive member, in link order. Needed libraries come last.
---@return rea.Module[]
function Program:modules() end

---The path of every file that opening read, debug files too.
---@return string[]
function Program:input_files() end

---What went wrong without stopping the load, such as a missing library. Each line names its module.
---@return string[]
function Program:warnings() end

---A file, or a member of an archive. In a graph of your own it has only a name.
---@class rea.Module: rea.Contents
---@field name string as results show it: "a.out", "libz.a(crc32.o)"
---@field path string of the file, or of the archive that holds it
---@field member? string its name in that archive
---@field format string "elf", "pe", "coff" and so on
---@field bits? 32|64 nil when it has no x86 code
---@field not_x86? string then why
---@field soname? string the name that other modules need it by
---@field build_id? string in hex
---@field base integer its lowest address when loaded
---@field entry? integer where the process or DLL starts
---@field is_object boolean not linked yet
---@field is_executable boolean
---@field is_needed boolean the search for libraries found it
---@field has_debug_information boolean DWARF was found for it
---@field is_incomplete boolean it holds code that could not be read
---@field needed string[] the libraries that it asks for
---@field warnings string[]

---A section, or a segment of a file that has no sections.
---@class rea.Segment
---@field name string
---@field address integer
---@field size integer bytes in memory
---@field is_code boolean
---@field is_writable boolean
local Segment = {}

---Its bytes, relocated. The rest of its size is zeros.
---@return string
function Segment:bytes() end

---A name that a module defines.
---@class rea.Symbol
---@field name string
---@field version? string
---@field address integer
---@field size integer bytes; 0 when the file does not say
---@field kind "function"|"ifunc"|"data"|"label"
---@field binding "local"|"weak"|"global"
---@field is_exported boolean other modules can bind to it

---A name that the linker or the loader resolves.
---@class rea.Import
---@field name string
---@field version? string
---@field library? string the DLL that it must come from
---@field ordinal? integer
---@field address integer outside every segment; what the slots that refer to it hold
---@field is_weak boolean
---@field is_own boolean the module has a definition, which another may replace
