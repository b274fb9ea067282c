/* rea.Program: opening files, and what belongs to no other kind of object. */
#include "binding.h"

const lrea_class lrea_program_class = {.name = "rea.Program"};

void lrea_open_program(lua_State *L) { lrea_define(L, &lrea_program_class); }
