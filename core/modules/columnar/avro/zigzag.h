/* Avro's int and long: seven bits to a byte, with the sign in the lowest bit. */
#ifndef KDTSLUA_AVRO_ZIGZAG_H
#define KDTSLUA_AVRO_ZIGZAG_H

#include "columnar/rows.h"

/* Inline, so that `next_byte` costs no call. */
static inline int64_t kdts_avro_read_long(kdts_rows *rows, unsigned char (*next_byte)(void *from),
                                          void *from) {
  uint64_t zigzag = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    unsigned char byte = next_byte(from);
    zigzag |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80)
      return (int64_t)(zigzag >> 1) ^ -(int64_t)(zigzag & 1);
  }
  kdts_rows_fail(rows, "a length or a number is corrupt");
}

#endif
