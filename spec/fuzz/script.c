/* Gives each input to the function that the Lua file FUZZ_SCRIPT returns. An error is a finding. */
#include "fuzz.h"

#include "bind/bind.h"

#include <lualib.h>

/* Through these, libFuzzer sees which lines of Lua an input reached. */
__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t counters[1 << 14];

static void count_line(lua_State *L, lua_Debug *where) {
  lua_getinfo(L, "S", where);
  size_t function = where->srclen * 31 + (size_t)where->lastlinedefined;
  counters[(function * 127 + (size_t)where->currentline) % sizeof counters]++;
}

static void check(lua_State *L, int status) {
  if (status != LUA_OK) {
    (void)fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
    abort();
  }
}

static lua_State *load_script(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "kdts.core", luaopen_kdts_core, false);
  check(L, luaL_dostring(L, "package.path = 'lua/?.lua;lua/?/init.lua;' .. package.path"));
  check(L, luaL_dofile(L, getenv("FUZZ_SCRIPT")));
  lua_sethook(L, count_line, LUA_MASKLINE, 0);
  return L;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
  static lua_State *L;
  L = L ? L : load_script();
  lua_pushvalue(L, -1);
  lua_pushlstring(L, bytes, size);
  check(L, lua_pcall(L, 1, 0, 0));
  return 0;
}
