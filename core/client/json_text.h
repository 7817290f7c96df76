/* Looks into JSON text without rebuilding it, so what is passed on is what the server wrote. */
#ifndef KDTSLUA_CLIENT_JSON_TEXT_H
#define KDTSLUA_CLIENT_JSON_TEXT_H

#include "kdtslua/buffer.h"

#include <stdbool.h>

/* One value. An absent one has the size 0. */
typedef struct {
  const char *text;
  size_t size;
} kdts_json_text;

/* Absent unless `object` is valid JSON, and an object with that key. */
kdts_json_text kdts_json_member(kdts_json_text object, const char *key);

static inline bool kdts_json_starts_with(kdts_json_text value, char first) {
  return value.size > 0 && value.text[0] == first;
}

static inline bool kdts_json_equals(kdts_json_text value, const char *text) {
  return value.size == strlen(text) && memcmp(value.text, text, value.size) == 0;
}

bool kdts_json_is_string_list(kdts_json_text value);

/* For a message: a string's content, or else the JSON itself. The caller frees it. */
char *kdts_json_describe(kdts_json_text value);

void kdts_json_add_string(kdts_buffer *out, const char *text);

#endif
