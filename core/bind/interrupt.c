/* Lets Ctrl-C stop the Lua code that was typed at the prompt, and nothing more. */
#include "bind/bind.h"

#include <signal.h>

#define RUNTIME_SOURCE "@lua/kdts/"

enum { WATCH_INSTRUCTIONS = 1000 };

static lua_State *volatile running;
static volatile sig_atomic_t breaking, breaking_runtime;

static bool in_runtime(lua_State *L, lua_Debug *frame) {
  lua_getinfo(L, "S", frame);
  return strncmp(frame->source, RUNTIME_SOURCE, strlen(RUNTIME_SOURCE)) == 0;
}

/* Raises again and again in the user's code, so that a pcall in a loop cannot hold out, but only
 * once in the runtime's, which must clean up. */
static void on_instruction(lua_State *L, lua_Debug *frame) {
  if (!breaking || (!breaking_runtime && in_runtime(L, frame)))
    return;
  breaking_runtime = 0;
  lua_sethook(L, on_instruction, LUA_MASKCOUNT, 1);
  kdts_push_failure(L, &(kdts_error){.kind = KDTS_ERROR_INTERRUPTED});
  lua_error(L);
}

void kdts_break_lua(bool runtime_too) {
  if (running) {
    breaking = 1;
    breaking_runtime = runtime_too;
    lua_sethook(running, on_instruction, LUA_MASKCOUNT, 1); /* safe in a signal handler */
  }
}

static int call(lua_State *L) {
  luaL_checktype(L, 2, LUA_TFUNCTION);
  lua_settop(L, 2);
  lua_rotate(L, 1, 1);
  running = L;
  int status = lua_pcall(L, 0, LUA_MULTRET, 1);
  running = NULL;
  breaking = 0;
  lua_sethook(L, NULL, 0, 0);
  luaL_checkstack(L, 1, NULL);
  lua_pushboolean(L, status == LUA_OK);
  lua_replace(L, 1);
  return lua_gettop(L);
}

static int watch_coroutine(lua_State *L) {
  lua_sethook(L, on_instruction, LUA_MASKCOUNT, WATCH_INSTRUCTIONS);
  return 0;
}

static int arm(lua_State *L) {
  (void)L;
  kdts_survive_interrupts();
  return 0;
}

void kdts_open_interrupt(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"arm", arm}, {"call", call}, {"watch_coroutine", watch_coroutine}, {NULL, NULL}};
  luaL_newlib(L, functions);
  lua_setfield(L, -2, "interrupt");
}
