/* Binary integers of any width, as ClickHouse and Avro store decimals. */
#ifndef KDTSLUA_WIDE_INTEGER_H
#define KDTSLUA_WIDE_INTEGER_H

#include <stdbool.h>
#include <stddef.h>

enum { KDTS_WIDE_MAX_BYTES = 512 };

typedef struct {
  const unsigned char *bytes;
  size_t size;    /* from 1 to KDTS_WIDE_MAX_BYTES */
  bool is_signed; /* two's complement */
  bool big_endian;
} kdts_wide_integer;

/* Writes it with `scale` digits after the point, so that the text stops at `end`, and returns its
 * start. The text has a sign, a point and at most 3 digits for each byte, or `scale` + 1 digits. */
char *kdts_wide_integer_text(char *end, const kdts_wide_integer *number, int scale);

#endif
