/* Keeps the rows of a batch that lie in a range of time. */
#include "bind/bind.h"

/* NULL for an open end. */
static const kdts_value *check_bound(lua_State *L, int index, kdts_value *bound) {
  size_t size = 0;
  const char *text = luaL_optlstring(L, index, NULL, &size);
  luaL_argcheck(L, !text || kdts_parse_value(KDTS_TIMESTAMP, text, size, bound), index,
                "not a time");
  return text ? bound : NULL;
}

static bool is_before(const kdts_value *a, const kdts_value *b) {
  return a->seconds < b->seconds || (a->seconds == b->seconds && a->nanos < b->nanos);
}

static int keep_between(lua_State *L) {
  kdts_batch *batch = kdts_check_batch(L, 1);
  size_t slot = (size_t)luaL_checkinteger(L, 2) - 1, kept = 0;
  luaL_argcheck(L, slot < batch->width, 2, "no such slot");
  kdts_value bounds[2];
  const kdts_value *from = check_bound(L, 3, &bounds[0]), *to = check_bound(L, 4, &bounds[1]);
  for (size_t row = 0; row < batch->rows; row++) {
    const kdts_value *time = &kdts_batch_row(batch, row)[slot];
    if (time->kind != KDTS_NULL && !(from && is_before(time, from)) && (!to || is_before(time, to)))
      kdts_batch_move_row(batch, row, kept++);
  }
  batch->rows = kept;
  return 0;
}

void kdts_open_window(lua_State *L) {
  lua_pushcfunction(L, keep_between);
  lua_setfield(L, -2, "keep_between");
}
