/* A count for each of a set of row hashes. All zeros is an empty set. */
#ifndef KDTSLUA_HASH_COUNTS_H
#define KDTSLUA_HASH_COUNTS_H

#include "values/row_hash.h"

typedef struct {
  kdts_hash hash;
  uint32_t count;
  bool used;
} kdts_hash_count;

typedef struct {
  kdts_hash_count *entries;
  size_t capacity;
  size_t size;
} kdts_hash_counts;

/* Hashes that come in another set's order would pile up in one that is still growing. */
void kdts_hash_counts_reserve(kdts_hash_counts *counts, size_t size);

/* Both pointers hold until the next hash is added. */
kdts_hash_count *kdts_hash_counts_add(kdts_hash_counts *counts, kdts_hash hash);
kdts_hash_count *kdts_hash_counts_find(const kdts_hash_counts *counts, kdts_hash hash);

void kdts_hash_counts_free(kdts_hash_counts *counts);

#endif
