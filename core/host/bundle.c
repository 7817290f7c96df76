#include "host/bundle.h"

#include <lauxlib.h>

int luaopen_kdts_core(lua_State *L);

static int load_module(lua_State *L) {
  const kdts_bundled_file *module = &kdts_bundled_modules[lua_tointeger(L, lua_upvalueindex(1))];
  if (luaL_loadbufferx(L, module->bytes, module->size, module->name, "b") != LUA_OK)
    return lua_error(L);
  lua_pushstring(L, module->name);
  lua_call(L, 1, 1);
  return 1;
}

/* Returns { recipes = { name = source_text } }. */
static int open_bundle(lua_State *L) {
  lua_newtable(L);
  lua_newtable(L);
  for (const kdts_bundled_file *recipe = kdts_bundled_recipes; recipe->name; recipe++) {
    lua_pushlstring(L, recipe->bytes, recipe->size);
    lua_setfield(L, -2, recipe->name);
  }
  lua_setfield(L, -2, "recipes");
  return 1;
}

void kdts_bundle_preload(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  for (int index = 0; kdts_bundled_modules[index].name; index++) {
    lua_pushinteger(L, index);
    lua_pushcclosure(L, load_module, 1);
    lua_setfield(L, -2, kdts_bundled_modules[index].name);
  }
  lua_pushcfunction(L, luaopen_kdts_core);
  lua_setfield(L, -2, "kdts.core");
  lua_pushcfunction(L, open_bundle);
  lua_setfield(L, -2, "kdts.bundle");
  lua_pop(L, 1);
}
