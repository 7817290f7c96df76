/* What the parts of the hook binding share. */
#ifndef KDTSLUA_HOOKS_H
#define KDTSLUA_HOOKS_H

#include "bind/bind.h"

/* Adds `decimal` and `time` to the module table on top of the stack. */
void kdts_open_exact(lua_State *L);

/* Like kdts_push_value, but a decimal or a time becomes a kdts.Exact. */
void kdts_push_exact(lua_State *L, const kdts_value *value);

/* The value of the kdts.Exact at `index`, which owns its bytes; NULL if it is none. */
const kdts_value *kdts_test_exact(lua_State *L, int index);

#endif
