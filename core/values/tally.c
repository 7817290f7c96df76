#include "values/tally.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BUCKETS = 256, BLOCK_RECORDS = 512, GROUPS_AT_ONCE = 1 << 17 };

typedef struct {
  kdts_hash key;
  uint64_t value_and_side;
} record;

typedef struct {
  uint64_t earlier; /* the number in the file, from 1, of the bucket's block before this one */
  uint64_t count;
  record records[BLOCK_RECORDS];
} block;

struct kdts_tally {
  int file; /* -1 until a block is full */
  uint64_t stored_blocks;
  block *latest[BUCKETS];
  uint64_t sizes[BUCKETS];
};

typedef struct {
  kdts_group *items;
  size_t capacity;
  size_t size;
} group_table;

kdts_tally *kdts_tally_new(void) {
  kdts_tally *tally = kdts_allocate(1, sizeof *tally);
  tally->file = -1;
  return tally;
}

void kdts_tally_free(kdts_tally *tally) {
  if (!tally)
    return;
  if (tally->file >= 0)
    close(tally->file);
  for (size_t i = 0; i < BUCKETS; i++)
    free(tally->latest[i]);
  free(tally);
}

static int open_temporary_file(void) {
  char path[PATH_MAX];
  const char *folder = getenv("TMPDIR");
  (void)snprintf(path, sizeof path, "%s/kdtslua-XXXXXX", folder && *folder ? folder : "/var/tmp");
  int file = mkostemp(path, O_CLOEXEC);
  if (file >= 0)
    unlink(path);
  return file;
}

static bool store(kdts_tally *tally, block *full) {
  if (tally->file < 0 && (tally->file = open_temporary_file()) < 0)
    return false;
  errno = ENOSPC; /* a short write sets none */
  if (write(tally->file, full, sizeof *full) != sizeof *full)
    return false;
  full->earlier = ++tally->stored_blocks;
  full->count = 0;
  return true;
}

bool kdts_tally_add(kdts_tally *tally, kdts_hash key, uint64_t value, int side) {
  size_t bucket = key.high % BUCKETS;
  block *latest = tally->latest[bucket];
  if (!latest) {
    latest = tally->latest[bucket] = kdts_reallocate(NULL, 1, sizeof *latest);
    latest->earlier = latest->count = 0;
  }
  if (latest->count == BLOCK_RECORDS && !store(tally, latest))
    return false;
  latest->records[latest->count++] = (record){key, value << 1 | (uint64_t)side};
  tally->sizes[bucket]++;
  return true;
}

static bool is_used(const kdts_group *group) {
  return group->count[0] || group->count[1];
}

static kdts_group *place_of(const group_table *groups, kdts_hash key) {
  size_t mask = groups->capacity - 1, index = key.low & mask;
  while (is_used(&groups->items[index]) && !kdts_same_hash(groups->items[index].key, key))
    index = (index + 1) & mask;
  return &groups->items[index];
}

static void grow(group_table *groups) {
  group_table old = *groups;
  groups->capacity = old.capacity ? 2 * old.capacity : 16;
  groups->items = kdts_allocate(groups->capacity, sizeof *groups->items);
  for (size_t i = 0; i < old.capacity; i++)
    if (is_used(&old.items[i]))
      *place_of(groups, old.items[i].key) = old.items[i];
  free(old.items);
}

static void add_to_group(group_table *groups, const record *row) {
  if (4 * groups->size >= 3 * groups->capacity)
    grow(groups);
  kdts_group *group = place_of(groups, row->key);
  uint64_t value = row->value_and_side >> 1, side = row->value_and_side & 1;
  if (!is_used(group)) {
    *group = (kdts_group){.key = row->key, .first_value = value};
    groups->size++;
  }
  group->count[side]++;
  group->sum[side] += value;
  group->varies |= value != group->first_value;
}

/* A bucket too large for memory is read once for each of its `shares`. */
static bool gather(const kdts_tally *tally, size_t bucket, uint64_t share, uint64_t shares,
                   group_table *groups) {
  block stored;
  for (const block *each = tally->latest[bucket];; each = &stored) {
    for (size_t i = 0; i < each->count; i++)
      if (shares == 1 || each->records[i].key.high / BUCKETS % shares == share)
        add_to_group(groups, &each->records[i]);
    if (!each->earlier)
      return true;
    off_t offset = (off_t)((each->earlier - 1) * sizeof stored);
    if (pread(tally->file, &stored, sizeof stored, offset) != sizeof stored)
      return false;
  }
}

bool kdts_tally_visit(kdts_tally *tally, void (*visit)(void *context, const kdts_group *group),
                      void *context) {
  group_table groups = {0};
  bool intact = true;
  for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
    uint64_t shares = (tally->sizes[bucket] + GROUPS_AT_ONCE - 1) / GROUPS_AT_ONCE;
    for (uint64_t share = 0; intact && share < shares; share++) {
      intact = gather(tally, bucket, share, shares, &groups);
      for (size_t i = 0; i < groups.capacity; i++) {
        if (is_used(&groups.items[i]))
          visit(context, &groups.items[i]);
        groups.items[i].count[0] = groups.items[i].count[1] = 0;
      }
      groups.size = 0;
    }
  }
  free(groups.items);
  return intact;
}
