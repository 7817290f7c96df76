/* Makes one row of the points of several metrics that share their time and tags. Sorting also gives
 * the rows an order that does not depend on the server. */
#include "series.h"
#include "values/number_text.h"

#include <stdlib.h>

/* Texts are offsets into the join's, and each ends with a zero byte. */
typedef struct {
  int64_t time;
  size_t tags;
  size_t tags_size;
  size_t value;
  uint32_t cell;
  series_token token;
} point;

static void add_text(series_join *join, const kdts_buffer *text) {
  if (text->size)
    kdts_buffer_add(&join->texts, text->bytes, strnlen(text->bytes, text->size));
  kdts_buffer_add_char(&join->texts, '\0');
}

void kdts_series_join_start_series(series_join *join, const series_row *row) {
  join->tags = join->texts.size;
  for (size_t i = row->item_count; i < row->cell_count; i++)
    add_text(join, &row->cells[i].text);
  add_text(join, &row->stray_tag);
  join->tags_size = join->texts.size - join->tags;
}

bool kdts_series_join_add(series_join *join, const series_row *row, size_t metric_cell) {
  point added = {.tags = join->tags,
                 .tags_size = join->tags_size,
                 .value = join->texts.size,
                 .cell = (uint32_t)metric_cell,
                 .token = row->cells[1].token};
  if (!kdts_read_integer(row->cells[0].text.bytes, row->cells[0].text.size, &added.time))
    return false;
  if (added.time > row->last_time)
    return true;
  add_text(join, &row->cells[1].text);
  kdts_buffer_add(&join->points, &added, sizeof added);
  return true;
}

static int compare_rows(const point *a, const point *b, const char *texts) {
  if (a->tags_size != b->tags_size)
    return a->tags_size < b->tags_size ? -1 : 1;
  int order = a->tags == b->tags ? 0 : memcmp(texts + a->tags, texts + b->tags, a->tags_size);
  return order ? order : (a->time > b->time) - (a->time < b->time);
}

static int compare_points(const void *left, const void *right, void *texts) {
  const point *a = left, *b = right;
  int order = compare_rows(a, b, texts);
  return order ? order : (a->value > b->value) - (a->value < b->value);
}

void kdts_series_join_sort(series_join *join) {
  if (join->points.size)
    qsort_r(join->points.bytes, join->points.size / sizeof(point), sizeof(point), compare_points,
            join->texts.bytes);
}

static void start_row(series_row *row, const point *first, const char *texts) {
  char time[KDTS_NUMBER_TEXT_BYTES];
  kdts_series_set(&row->cells[0], SERIES_NUMBER, time, kdts_integer_text(time, first->time));
  for (size_t i = 1; i < row->item_count; i++)
    row->cells[i].token = SERIES_NULL;
  const char *tag = texts + first->tags;
  for (size_t i = row->item_count; i < row->cell_count; i++, tag += strlen(tag) + 1)
    kdts_series_set(&row->cells[i], *tag ? SERIES_STRING : SERIES_NULL, tag, strlen(tag));
  row->stray_tag.size = 0;
  kdts_buffer_add_string(&row->stray_tag, tag);
}

bool kdts_series_join_next(series_join *join, series_row *row) {
  const point *points = (const point *)join->points.bytes;
  size_t count = join->points.size / sizeof *points;
  if (join->next == count)
    return false;
  const point *first = &points[join->next];
  start_row(row, first, join->texts.bytes);
  for (; join->next < count; join->next++) {
    const point *each = &points[join->next];
    if (compare_rows(first, each, join->texts.bytes) || row->cells[each->cell].token != SERIES_NULL)
      break;
    const char *value = join->texts.bytes + each->value;
    kdts_series_set(&row->cells[each->cell], each->token, value, strlen(value));
  }
  return true;
}
