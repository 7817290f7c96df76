#include "drivers/files/decode.h"

#include <errno.h>
#include <stdint.h>
#include <strings.h>

enum { MOST_GROWTH = 4, SPARE_BYTES = 16 };

bool kdts_decoder_open(kdts_decoder *self, const char *encoding) {
  self->unit_bytes = strncasecmp(encoding, "UTF-16", strlen("UTF-16")) == 0   ? 2
                     : strncasecmp(encoding, "UTF-32", strlen("UTF-32")) == 0 ? 4
                                                                              : 1;
  /* A suffix such as //IGNORE would drop characters without a word. */
  if (strchr(encoding, '/'))
    return false;
  self->converter = iconv_open("UTF-8", encoding);
  self->is_open = (intptr_t)self->converter != -1;
  return self->is_open;
}

/* Returns errno, or 0. Without input, it gives what the converter was holding back. */
static int convert(kdts_decoder *self, char **input, size_t *left) {
  size_t room = (left ? *left : 0) * MOST_GROWTH + SPARE_BYTES;
  char *start = kdts_buffer_reserve(&self->text, room), *end = start;
  int fault = iconv(self->converter, input, left, &end, &room) == (size_t)-1 ? errno : 0;
  self->text.size += (size_t)(end - start);
  return fault;
}

void kdts_decode(kdts_decoder *self, const char *bytes, size_t size) {
  kdts_buffer_add(&self->waiting, size ? bytes : "", size);
  char *input = self->waiting.bytes;
  size_t left = self->waiting.size;
  self->text.size = 0;
  while (left > 0) {
    int fault = convert(self, &input, &left);
    if (fault == EINVAL && size > 0)
      break;
    if (fault == EILSEQ || fault == EINVAL) {
      size_t passed = left < self->unit_bytes ? left : self->unit_bytes;
      kdts_buffer_add_char(&self->text, '\xFF');
      input += passed;
      left -= passed;
    }
  }
  if (size == 0)
    convert(self, NULL, NULL);
  memmove(self->waiting.bytes, input, left);
  self->waiting.size = left;
}

void kdts_decoder_close(kdts_decoder *self) {
  if (self->is_open)
    iconv_close(self->converter);
  kdts_buffer_free(&self->waiting);
  kdts_buffer_free(&self->text);
}
