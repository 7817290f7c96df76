/* A profile of each slot of the rows that it is shown. */
#include "bind/bind.h"

#include "values/profile.h"

#define PROFILE_CLASS "kdts.Profile"

enum { MOST_SLOTS = 1 << 20 };

typedef struct {
  size_t width;
  int64_t rows;
  kdts_profile slots[];
} row_profile;

static int new_profile(lua_State *L) {
  lua_Integer width = luaL_checkinteger(L, 1);
  luaL_argcheck(L, width >= 0 && width <= MOST_SLOTS, 1, "no row has that many slots");
  row_profile *self =
      kdts_new_object(L, PROFILE_CLASS, sizeof *self + (size_t)width * sizeof *self->slots);
  self->width = (size_t)width;
  return 1;
}

static int profile_add(lua_State *L) {
  row_profile *self = luaL_checkudata(L, 1, PROFILE_CLASS);
  const kdts_batch *batch = kdts_check_batch(L, 2);
  size_t width = batch->width < self->width ? batch->width : self->width;
  for (size_t row = 0; row < batch->rows; row++)
    for (size_t slot = 0; slot < width; slot++)
      kdts_profile_add(&self->slots[slot], &kdts_batch_row(batch, row)[slot]);
  self->rows += (int64_t)batch->rows;
  return 0;
}

static void set_counts(lua_State *L, const char *key, const int64_t *counts) {
  lua_newtable(L);
  for (kdts_kind kind = KDTS_BOOL; kind < KDTS_INVALID; kind++) {
    if (counts[kind]) {
      lua_pushinteger(L, counts[kind]);
      lua_setfield(L, -2, kdts_kind_name(kind));
    }
  }
  lua_setfield(L, -2, key);
}

static int profile_slots(lua_State *L) {
  const row_profile *self = luaL_checkudata(L, 1, PROFILE_CLASS);
  lua_createtable(L, (int)self->width, 0);
  for (size_t slot = 0; slot < self->width; slot++) {
    const kdts_profile *profile = &self->slots[slot];
    lua_newtable(L);
    set_counts(L, "kinds", profile->kinds);
    set_counts(L, "spelt", profile->spelt);
    lua_pushboolean(L, profile->past_float);
    lua_setfield(L, -2, "past_float");
    lua_pushboolean(L, profile->past_microseconds);
    lua_setfield(L, -2, "past_microseconds");
    lua_rawseti(L, -2, (lua_Integer)slot + 1);
  }
  lua_pushinteger(L, self->rows);
  return 2;
}

static int profile_close(lua_State *L) {
  row_profile *self = luaL_checkudata(L, 1, PROFILE_CLASS);
  self->width = 0;
  return 0;
}

void kdts_open_profile(lua_State *L) {
  static const luaL_Reg methods[] = {{"add", profile_add}, {"slots", profile_slots}, {NULL, NULL}};
  kdts_define_class(L, PROFILE_CLASS, methods, profile_close);
  lua_pushcfunction(L, new_profile);
  lua_setfield(L, -2, "profile");
}
