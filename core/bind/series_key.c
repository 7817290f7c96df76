/* One short text that stands for all of a row's tags. Targets store it, so what is hashed must
 * never change: each tag that is present, as its name and its text, each after its size. */
#include "bind/bind.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BATCH = 1, SLOT, TAGS };

typedef struct {
  size_t slot;
  const char *name;
} tag;

static size_t check_slot(lua_State *L, const kdts_batch *batch, int64_t slot) {
  luaL_argcheck(L, slot >= 1 && (size_t)slot <= batch->width, BATCH, "no such slot");
  return (size_t)slot - 1;
}

static void add_sized(kdts_buffer *out, const char *bytes, size_t size) {
  kdts_format_integer(out, (int64_t)size);
  kdts_buffer_add_char(out, ':');
  if (size)
    kdts_buffer_add(out, bytes, size);
}

static void add_tag(kdts_buffer *out, kdts_buffer *text, const char *name,
                    const kdts_value *value) {
  text->size = 0;
  kdts_format_value(text, value);
  add_sized(out, name, strlen(name));
  add_sized(out, text->bytes, text->size);
}

static int derive_series_keys(lua_State *L) {
  kdts_batch *batch = kdts_check_batch(L, BATCH);
  size_t key_slot = check_slot(L, batch, luaL_checkinteger(L, SLOT));
  luaL_checktype(L, TAGS, LUA_TTABLE);
  size_t count = lua_rawlen(L, TAGS);
  tag *tags = lua_newuserdatauv(L, count * sizeof *tags, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, TAGS, (lua_Integer)i + 1);
    tags[i] = (tag){check_slot(L, batch, kdts_field_integer(L, -1, "slot", 0)),
                    kdts_field_text(L, -1, "name", NULL)};
    lua_pop(L, 1);
  }
  kdts_buffer *hashed = kdts_push_buffer(L), *text = kdts_push_buffer(L);
  for (size_t index = 0; index < batch->rows; index++) {
    kdts_value *row = kdts_batch_row(batch, index);
    hashed->size = 0;
    for (size_t i = 0; i < count; i++)
      if (row[tags[i].slot].kind != KDTS_NULL)
        add_tag(hashed, text, tags[i].name, &row[tags[i].slot]);
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(hashed->size ? hashed->bytes : "", hashed->size));
    text->size = 0;
    kdts_format_hex(text, (const char *)hash.digest, sizeof hash.digest);
    row[key_slot] = kdts_batch_copy(batch, KDTS_TEXT, text->bytes, text->size);
  }
  kdts_buffer_free(hashed);
  kdts_buffer_free(text);
  return 0;
}

void kdts_open_series_key(lua_State *L) {
  lua_pushcfunction(L, derive_series_keys);
  lua_setfield(L, -2, "derive_series_keys");
}
