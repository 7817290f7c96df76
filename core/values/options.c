#include "kdtslua/driver.h"

#include <stdlib.h>

const char *kdts_option_text(const kdts_options *options, const char *key) {
  for (size_t i = 0; i < options->count; i++)
    if (strcmp(options->items[i].key, key) == 0)
      return options->items[i].value;
  return NULL;
}

int64_t kdts_option_integer(const kdts_options *options, const char *key, int64_t fallback) {
  const char *text = kdts_option_text(options, key);
  return text ? strtoll(text, NULL, 10) : fallback;
}

bool kdts_option_flag(const kdts_options *options, const char *key) {
  const char *text = kdts_option_text(options, key);
  return text && strcmp(text, "true") == 0;
}
