#include "values/json_strict.h"

#include <string.h>
#include <strings.h>

enum { ESCAPE_BYTES = 6, PAIR_BYTES = 2 * ESCAPE_BYTES };

static bool is_escape(const char *at, const char *end, const char *least, const char *most) {
  return end - at >= ESCAPE_BYTES && at[0] == '\\' && at[1] == 'u' &&
         strncasecmp(at + 2, least, 2) >= 0 && strncasecmp(at + 2, most, 2) <= 0;
}

const char *kdts_json_find_half_pair(const char *text, size_t size) {
  const char *at = text, *end = text + size;
  while (at < end && (at = memchr(at, '\\', (size_t)(end - at - 1)))) {
    if (is_escape(at, end, "d8", "db") && is_escape(at + ESCAPE_BYTES, end, "dc", "df"))
      at += PAIR_BYTES;
    else if (is_escape(at, end, "d8", "df"))
      return at;
    else
      at += 2;
  }
  return NULL;
}
