/* Every text value passes through here, and libc's decoders are several times slower on ASCII. */
#include "values/utf8.h"

#include <stdint.h>
#include <string.h>

/* 0 for a stray, cut, over-long or surrogate sequence, or one past U+10FFFF. */
static size_t sequence_size(const unsigned char *at, size_t available) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  if (at[0] < 0x80)
    return 1;
  size_t size = at[0] >= 0xF0 ? 4 : at[0] >= 0xE0 ? 3 : 2;
  if (at[0] < 0xC0 || at[0] > 0xF4 || size > available)
    return 0;
  uint32_t code = at[0] & (0xFFU >> (size + 1));
  for (size_t i = 1; i < size; i++) {
    if ((at[i] & 0xC0) != 0x80)
      return 0;
    code = code << 6 | (at[i] & 0x3FU);
  }
  return code < least[size] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : size;
}

size_t kdts_utf8_prefix(const char *text, size_t size, size_t *characters) {
  size_t done = 0, count = 0;
  while (done < size) {
    uint64_t word;
    if (size - done >= sizeof word) {
      memcpy(&word, text + done, sizeof word);
      if (!(word & 0x8080808080808080U)) {
        done += sizeof word;
        count += sizeof word;
        continue;
      }
    }
    size_t step = sequence_size((const unsigned char *)text + done, size - done);
    if (!step)
      break;
    done += step;
    count++;
  }
  *characters = count;
  return done;
}
