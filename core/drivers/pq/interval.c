/* An interval's months and days are no count of seconds, so one that has them is text. It is spelt
 * as PostgreSQL does, whichever server and format it came from, so that equal ones compare equal.
 */
#include "pq.h"

#include <stdlib.h>

enum { MONTHS_PER_YEAR = 12 };

static bool add_units(pq_interval *interval, int64_t count, const char *unit) {
  if (count < INT32_MIN || count > INT32_MAX)
    return false;
  if (*unit == 'd')
    interval->days += count;
  else
    interval->months += *unit == 'y' ? count * MONTHS_PER_YEAR : count;
  return *unit == 'd' || *unit == 'm' || *unit == 'y';
}

/* Reads "1 year -2 mons +3 days 04:05:06.7", of which any part may be missing. */
bool kdts_pq_parse_interval(const char *text, pq_interval *interval) {
  *interval = (pq_interval){.time = {.kind = KDTS_DURATION}};
  while (*text) {
    char *end = NULL;
    int64_t count = strtoll(text, &end, 10);
    if (*end != ' ') {
      text += *text == '+';
      return kdts_parse_value(KDTS_DURATION, text, strlen(text), &interval->time);
    }
    if (!add_units(interval, count, end + 1))
      return false;
    text = end + 1 + strcspn(end + 1, " ");
    text += *text == ' ';
  }
  return true;
}

/* After a negative part, a positive one shows its sign. */
static void start_part(kdts_buffer *out, bool negative, bool *after_negative) {
  if (out->size > 0)
    kdts_buffer_add_string(out, *after_negative && !negative ? " +" : " ");
  *after_negative = negative;
}

static void add_part(kdts_buffer *out, int64_t count, const char *unit, bool *after_negative) {
  if (count == 0)
    return;
  start_part(out, count < 0, after_negative);
  kdts_format_integer(out, count);
  kdts_buffer_add_string(out, unit);
  if (count != 1)
    kdts_buffer_add_char(out, 's');
}

kdts_value kdts_pq_interval_value(const pq_interval *interval, kdts_batch *batch,
                                  kdts_buffer *scratch) {
  if (interval->months == 0 && interval->days == 0)
    return interval->time;
  bool after_negative = false;
  scratch->size = 0;
  add_part(scratch, interval->months / MONTHS_PER_YEAR, " year", &after_negative);
  add_part(scratch, interval->months % MONTHS_PER_YEAR, " mon", &after_negative);
  add_part(scratch, interval->days, " day", &after_negative);
  if (interval->time.seconds != 0 || interval->time.nanos != 0) {
    start_part(scratch, interval->time.seconds < 0, &after_negative);
    kdts_format_value(scratch, &interval->time);
  }
  return kdts_batch_copy(batch, KDTS_TEXT, scratch->bytes, scratch->size);
}
