#include "values/wide_integer.h"

#include <stdint.h>

/* A group is the most decimal digits that fit a word. */
enum { WORD_BYTES = sizeof(uint32_t), GROUP = 1000000000, GROUP_DIGITS = 9 };

typedef struct {
  uint32_t words[KDTS_WIDE_MAX_BYTES / WORD_BYTES]; /* the lowest first */
  size_t count;
} magnitude;

/* Counts from the lowest byte. */
static unsigned byte_at(const kdts_wide_integer *number, size_t index) {
  return number->bytes[number->big_endian ? number->size - 1 - index : index];
}

static void read_magnitude(magnitude *out, const kdts_wide_integer *number, bool negative) {
  uint32_t sign = negative ? UINT32_MAX : 0;
  uint64_t carry = negative;
  out->count = 0;
  for (size_t first = 0; first < number->size; first += WORD_BYTES, carry >>= 32) {
    uint32_t word = sign;
    for (size_t i = number->size - first < WORD_BYTES ? number->size : first + WORD_BYTES;
         i > first;)
      word = word << 8 | byte_at(number, --i);
    carry += word ^ sign;
    out->words[out->count++] = (uint32_t)carry;
  }
}

/* Divides by GROUP, and returns the remainder. */
static uint32_t take_group(magnitude *rest) {
  uint64_t remainder = 0;
  for (size_t i = rest->count; i-- > 0; remainder %= GROUP) {
    remainder = remainder << 32 | rest->words[i];
    rest->words[i] = (uint32_t)(remainder / GROUP);
  }
  while (rest->count > 0 && rest->words[rest->count - 1] == 0)
    rest->count--;
  return (uint32_t)remainder;
}

char *kdts_wide_integer_text(char *end, const kdts_wide_integer *number, int scale) {
  bool negative = number->is_signed && byte_at(number, number->size - 1) >= 0x80;
  magnitude rest;
  read_magnitude(&rest, number, negative);
  char *start = end;
  uint32_t group = 0;
  for (int digits = 0; rest.count > 0 || group > 0 || digits <= scale; digits++, group /= 10) {
    if (digits % GROUP_DIGITS == 0)
      group = take_group(&rest);
    if (digits > 0 && digits == scale)
      *--start = '.';
    *--start = (char)('0' + group % 10);
  }
  if (negative)
    *--start = '-';
  return start;
}
