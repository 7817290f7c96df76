#include "values/hash_counts.h"

#include <stdlib.h>

static kdts_hash_count *place_of(const kdts_hash_counts *counts, kdts_hash hash) {
  size_t mask = counts->capacity - 1, index = hash.low & mask;
  while (counts->entries[index].used && !kdts_same_hash(counts->entries[index].hash, hash))
    index = (index + 1) & mask;
  return &counts->entries[index];
}

static void grow(kdts_hash_counts *counts) {
  kdts_hash_counts old = *counts;
  counts->capacity = old.capacity ? 2 * old.capacity : 256;
  counts->entries = kdts_allocate(counts->capacity, sizeof *counts->entries);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].used)
      *place_of(counts, old.entries[i].hash) = old.entries[i];
  free(old.entries);
}

void kdts_hash_counts_reserve(kdts_hash_counts *counts, size_t size) {
  while (size * 5 > counts->capacity * 4)
    grow(counts);
}

kdts_hash_count *kdts_hash_counts_add(kdts_hash_counts *counts, kdts_hash hash) {
  kdts_hash_counts_reserve(counts, counts->size + 1);
  kdts_hash_count *entry = place_of(counts, hash);
  counts->size += !entry->used;
  entry->used = true;
  entry->hash = hash;
  return entry;
}

kdts_hash_count *kdts_hash_counts_find(const kdts_hash_counts *counts, kdts_hash hash) {
  kdts_hash_count *entry = counts->size ? place_of(counts, hash) : NULL;
  return entry && entry->used ? entry : NULL;
}

void kdts_hash_counts_free(kdts_hash_counts *counts) {
  free(counts->entries);
  *counts = (kdts_hash_counts){0};
}
