#include "drivers/files/names.h"

#include <stdlib.h>
#include <xxhash.h>

enum { BUCKETS = 2 * KDTS_MOST_NAMES };

static kdts_name **bucket_of(const kdts_names *names, const char *name, size_t size) {
  for (size_t at = XXH3_64bits(name, size);; at++) {
    kdts_name **bucket = &names->buckets[at % BUCKETS];
    if (!*bucket || ((*bucket)->size == size && memcmp((*bucket)->name, name, size) == 0))
      return bucket;
  }
}

kdts_name *kdts_names_find(const kdts_names *names, const char *name, size_t size) {
  return names->buckets ? *bucket_of(names, name, size) : NULL;
}

kdts_name *kdts_names_add(kdts_names *names, const char *name, size_t size) {
  if (!names->buckets) {
    names->buckets = (kdts_name **)kdts_allocate(BUCKETS, sizeof(kdts_name *));
    names->items = (kdts_name **)kdts_allocate(KDTS_MOST_NAMES, sizeof(kdts_name *));
  }
  kdts_name **bucket = bucket_of(names, name, size);
  if (*bucket || names->count == KDTS_MOST_NAMES)
    return *bucket;
  kdts_name *added = kdts_allocate(1, sizeof *added);
  *added = (kdts_name){.size = size, .form = KDTS_FORM_TEXT, .fits = (1U << KDTS_FORM_TEXT) - 1};
  added->name = memcpy(kdts_allocate(size + 1, 1), name, size);
  return *bucket = names->items[names->count++] = added;
}

void kdts_names_free(kdts_names *names) {
  for (size_t i = 0; i < names->count; i++) {
    free(names->items[i]->name);
    free(names->items[i]->pattern);
    free(names->items[i]);
  }
  free((void *)names->items);
  free((void *)names->buckets);
}
