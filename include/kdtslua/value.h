/* One value of one row, and its text. */
#ifndef KDTSLUA_VALUE_H
#define KDTSLUA_VALUE_H

#include "kdtslua/buffer.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  KDTS_NULL,
  KDTS_BOOL,      /* integer: 0 or 1 */
  KDTS_INT,       /* integer; an unsigned value past INT64_MAX is a KDTS_DECIMAL */
  KDTS_FLOAT,     /* real; a 32-bit float is widened */
  KDTS_DECIMAL,   /* bytes, size: digits as text */
  KDTS_TEXT,      /* bytes, size: UTF-8. Also whatever has no kind here, such as 0000-00-00 */
  KDTS_BYTES,     /* bytes, size */
  KDTS_DATE,      /* seconds from 1970-01-01 to its midnight */
  KDTS_TIMESTAMP, /* seconds, nanos: a wall clock with no zone */
  KDTS_INSTANT,   /* seconds, nanos: UTC */
  KDTS_DURATION,  /* seconds, nanos: also a time of day. -0.5 s is seconds -1, nanos 500000000 */
  KDTS_INVALID,   /* bytes, size: why a reader could not read it, a zero byte, then the raw input */
} kdts_kind;

/* Each value carries its kind, since SQLite, documents and hooks mix kinds within a column. */
typedef struct {
  union {
    int64_t integer;
    int64_t seconds;
    double real;
    const char *bytes; /* not terminated; owned by the batch */
  };
  union {
    uint32_t size;
    uint32_t nanos;
  };
  kdts_kind kind;
} kdts_value;

enum { KDTS_SECONDS_PER_DAY = 86400, KDTS_NANOS_PER_SECOND = 1000000000 };

/* The seconds of the date or time `infinity`, and negated, of `-infinity`. Readers give those as
 * text, and only a column's rule turns them into this. */
#define KDTS_ENDLESS_SECONDS INT64_MAX

static inline bool kdts_is_endless(const kdts_value *time) {
  return time->seconds == KDTS_ENDLESS_SECONDS || time->seconds == -KDTS_ENDLESS_SECONDS;
}

static inline bool kdts_has_bytes(kdts_kind kind) {
  return kind == KDTS_DECIMAL || kind == KDTS_TEXT || kind == KDTS_BYTES || kind == KDTS_INVALID;
}

/* The proleptic Gregorian calendar; year 0 is 1 BC. False for a day that is on no calendar. */
bool kdts_date_seconds(int64_t year, int month, int day, int64_t *seconds);

/* A time as a count of 10^-digits seconds. The value must fit, as it does after conversion. */
int64_t kdts_epoch_count(const kdts_value *time, int digits);

void kdts_format_integer(kdts_buffer *out, int64_t integer);
void kdts_format_hex(kdts_buffer *out, const char *bytes, size_t size);

/* Fills `count / 2` bytes. False unless `digits` is pairs of hex digits, in either case. */
bool kdts_parse_hex(char *bytes, const char *digits, size_t count);

/* Appends PostgreSQL's text for the value, unquoted: `true`, the shortest exact float (`-0`,
 * `NaN`, `Infinity`), `\x00ff`, `2024-01-31`, `2024-01-31 08:00:00.25`, the same with `+00:00` for
 * an instant and ` BC` before year 1, `-838:59:59.5`. NULL appends nothing. */
void kdts_format_value(kdts_buffer *out, const kdts_value *value);

/* Reads such text as a BOOL, INT, FLOAT, DATE, TIMESTAMP, INSTANT or DURATION. Asked for any of
 * DATE, TIMESTAMP and INSTANT, it gives the kind that the text spells. False if it is none. */
bool kdts_parse_value(kdts_kind kind, const char *text, size_t size, kdts_value *value);

#endif
