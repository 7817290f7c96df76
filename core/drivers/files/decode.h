/* Text in any encoding to UTF-8. A byte that cannot be decoded becomes 0xFF, which no UTF-8 holds,
 * so whoever checks the text can name its line. */
#ifndef KDTSLUA_FILES_DECODE_H
#define KDTSLUA_FILES_DECODE_H

#include "kdtslua/buffer.h"

#include <iconv.h>
#include <stdbool.h>

typedef struct {
  iconv_t converter;
  bool is_open;
  size_t unit_bytes; /* what to pass over after a fault */
  kdts_buffer waiting;
  kdts_buffer text;
} kdts_decoder;

/* False if the encoding is unknown. */
bool kdts_decoder_open(kdts_decoder *self, const char *encoding);

/* Replaces `text` with what these bytes complete. A size of 0 ends the input. */
void kdts_decode(kdts_decoder *self, const char *bytes, size_t size);

void kdts_decoder_close(kdts_decoder *self);

#endif
