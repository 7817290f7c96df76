/* Rows that were kept as text, put into a batch with the kinds that they had. */
#include "bind/bind.h"

/* Text that is not the kind's own spelling, as after an edit, is left for the converter. */
static kdts_value restore(kdts_batch *batch, kdts_kind kind, const char *text, size_t size) {
  if (kdts_has_bytes(kind))
    return kdts_batch_copy(batch, kind, text, size);
  kdts_value value;
  if (kdts_parse_value(kind, text, size, &value)) {
    kdts_buffer spelt = {0};
    kdts_format_value(&spelt, &value);
    bool same = spelt.size == size && memcmp(spelt.bytes, text, size) == 0;
    kdts_buffer_free(&spelt);
    if (same)
      return value;
  }
  return kdts_batch_copy(batch, KDTS_TEXT, text, size);
}

static int add_typed_row(lua_State *L) {
  kdts_batch *batch = kdts_check_batch(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  kdts_value *row = kdts_batch_add_row(batch);
  for (size_t slot = 0; slot < batch->width; slot++) {
    if (lua_geti(L, 2, (lua_Integer)slot + 1) == LUA_TTABLE) {
      kdts_kind kind = kdts_field_kind(L, 3, "kind");
      lua_getfield(L, 3, "text");
      size_t size;
      const char *text = luaL_checklstring(L, 4, &size);
      luaL_argcheck(L, kind != KDTS_INVALID || memchr(text, 0, size), 2, "no reason is given");
      row[slot] = restore(batch, kind, text, size);
    }
    lua_settop(L, 2);
  }
  lua_pushboolean(L, kdts_batch_full(batch));
  return 1;
}

void kdts_open_typed_row(lua_State *L) {
  lua_pushcfunction(L, add_typed_row);
  lua_setfield(L, -2, "add_typed_row");
}
