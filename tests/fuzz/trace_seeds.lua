local seed <close> = assert(io.open(arg[1] .. "/1", "wb"))
assert(seed:write [[
{"format": "rea-trace", "version": 1, "peak": -1.5e3, "warnings": ["\ud83d\ude00\u00e9\n", [], {}],
 "modules": [{"name": "code", "build_id": null, "fingerprint": "0xFINGERPRINT_HERE", "traced": true},
             {"name": "libc.so.6", "build_id": "ab", "fingerprint": "0x1", "traced": false}],
 "calls": [{"site": "0x1000", "module_id": 0, "target": "0x1008", "target_module_id": 0},
           {"site": "0x1009", "module_id": 0, "target": "0x1000", "target_module_id": 0},
           {"site": "0x1000", "module_id": 0, "target": "0x10", "target_module_id": 1, "target_function": "abs"},
           {"site": "0x1000", "module_id": 0, "target": "0x7f00", "target_module_id": null}]}
]])
