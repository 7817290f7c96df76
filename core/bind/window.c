/* Ranges of a batch's values: the one that they span, and the rows that lie in one. */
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

static bool is_less(const kdts_value *a, const kdts_value *b) {
  return a->kind == KDTS_INT ? a->integer < b->integer : is_before(a, b);
}

static int extremes(lua_State *L) {
  const kdts_batch *batch = kdts_check_batch(L, 1);
  size_t slot = (size_t)luaL_checkinteger(L, 2) - 1, chosen = kdts_count_chosen(L, 3, batch);
  luaL_argcheck(L, slot < batch->width, 2, "no such slot");
  if (chosen == 0)
    return 0;
  size_t least = kdts_chosen_row(L, 3, batch, 0), most = least;
  kdts_kind kind = kdts_batch_row(batch, least)[slot].kind;
  if (kind != KDTS_INT && (kind < KDTS_DATE || kind > KDTS_INSTANT))
    return 0;
  for (size_t i = 1; i < chosen; i++) {
    size_t row = kdts_chosen_row(L, 3, batch, i);
    const kdts_value *value = &kdts_batch_row(batch, row)[slot];
    if (value->kind != kind)
      return 0;
    least = is_less(value, &kdts_batch_row(batch, least)[slot]) ? row : least;
    most = is_less(&kdts_batch_row(batch, most)[slot], value) ? row : most;
  }
  lua_pushinteger(L, (lua_Integer)least + 1);
  lua_pushinteger(L, (lua_Integer)most + 1);
  return 2;
}

void kdts_open_window(lua_State *L) {
  lua_pushcfunction(L, extremes);
  lua_setfield(L, -2, "extremes");
  lua_pushcfunction(L, keep_between);
  lua_setfield(L, -2, "keep_between");
}
