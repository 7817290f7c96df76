/* An upsert may not meet one key twice in a statement, so only a key's last row is sent. */
#include "pq.h"

#include <stdlib.h>

typedef struct {
  kdts_buffer text; /* each row's key, as text */
  size_t *starts;   /* one more than there are rows */
} keys;

static void add_key(kdts_buffer *out, const kdts_write_request *request, const kdts_value *row) {
  for (size_t i = 0; i < request->options.count; i++) {
    const kdts_option *option = &request->options.items[i];
    if (strcmp(option->key, "key") != 0)
      continue;
    const kdts_value *value = &row[request->columns[strtoul(option->value, NULL, 10) - 1].slot];
    size_t start = out->size;
    kdts_format_value(out, value);
    /* The size keeps ('a', 'bc') apart from ('ab', 'c'), and NULL from ''. */
    pq_add_integer(out, value->kind == KDTS_NULL ? -1 : (int64_t)(out->size - start), 4);
  }
}

static int compare_keys(const keys *all, size_t left, size_t right) {
  size_t left_size = all->starts[left + 1] - all->starts[left];
  size_t right_size = all->starts[right + 1] - all->starts[right];
  if (left_size != right_size)
    return left_size < right_size ? -1 : 1;
  return memcmp(all->text.bytes + all->starts[left], all->text.bytes + all->starts[right],
                left_size);
}

static int by_key_then_position(const void *left, const void *right, void *all) {
  size_t left_row = *(const size_t *)left;
  size_t right_row = *(const size_t *)right;
  int order = compare_keys(all, left_row, right_row);
  return order != 0 ? order : (left_row > right_row) - (left_row < right_row);
}

bool *kdts_pq_find_superseded(const pq_rows *rows) {
  bool *superseded = kdts_allocate(rows->count, sizeof *superseded);
  if (!kdts_option_text(&rows->request->options, "key"))
    return superseded;
  keys all = {.starts = kdts_allocate(rows->count + 1, sizeof *all.starts)};
  size_t *order = kdts_allocate(rows->count, sizeof *order);
  for (size_t i = 0; i < rows->count; i++) {
    add_key(&all.text, rows->request, kdts_batch_row(rows->batch, rows->first + i));
    all.starts[i + 1] = all.text.size;
    order[i] = i;
  }
  qsort_r(order, rows->count, sizeof *order, by_key_then_position, &all);
  for (size_t i = 0; i + 1 < rows->count; i++)
    superseded[order[i]] = compare_keys(&all, order[i], order[i + 1]) == 0;
  free(order);
  free(all.starts);
  kdts_buffer_free(&all.text);
  return superseded;
}
