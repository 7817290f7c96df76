/* NUMERIC's binary form: four 16-bit words (count, weight, sign, scale), then `count` groups of
 * four decimal digits. The first group stands for multiples of 10000^weight. */
#include "pq.h"

enum { WORD = 2, HEADER_SIZE = 4 * WORD, GROUP_DIGITS = 4 };
enum { POSITIVE = 0, NEGATIVE = 0x4000 };

static const struct {
  const char *text;
  int sign;
} SPECIALS[] = {{"NaN", 0xC000}, {"Infinity", 0xD000}, {"-Infinity", 0xF000}};

enum { SPECIAL_COUNT = sizeof SPECIALS / sizeof *SPECIALS };

static void add_header(kdts_buffer *out, int64_t count, int64_t weight, int sign, int64_t scale) {
  pq_add_integer(out, count, WORD);
  pq_add_integer(out, weight, WORD);
  pq_add_integer(out, sign, WORD);
  pq_add_integer(out, scale, WORD);
}

static bool encode_special(kdts_buffer *out, const char *text, size_t size) {
  for (size_t i = 0; i < SPECIAL_COUNT; i++)
    if (strlen(SPECIALS[i].text) == size && memcmp(SPECIALS[i].text, text, size) == 0) {
      add_header(out, 0, 0, SPECIALS[i].sign, 0);
      return true;
    }
  return false;
}

/* The text is a converter's: digits with no exponent. The server strips groups of zeros. False if
 * there are more digits than the header can count. */
bool kdts_pq_encode_numeric(kdts_buffer *out, const char *text, size_t size) {
  if (encode_special(out, text, size))
    return true;
  const char *end = text + size;
  int sign = *text == '-' ? NEGATIVE : POSITIVE;
  text += sign == NEGATIVE;
  const char *point = memchr(text, '.', (size_t)(end - text));
  int64_t whole = (point ? point : end) - text;
  int64_t scale = point ? end - point - 1 : 0;
  int64_t whole_groups = (whole + GROUP_DIGITS - 1) / GROUP_DIGITS;
  int64_t groups = whole_groups + (scale + GROUP_DIGITS - 1) / GROUP_DIGITS;
  if (whole_groups - 1 > INT16_MAX || scale >= NEGATIVE)
    return false;
  add_header(out, groups, whole_groups - 1, sign, scale);

  int64_t position = whole - whole_groups * GROUP_DIGITS; /* among the digits; may start before */
  for (; groups > 0; groups--) {
    int group = 0;
    for (int i = 0; i < GROUP_DIGITS; i++, position++) {
      bool written = position >= 0 && position < whole + scale;
      group = group * 10 + (written ? text[position + (position >= whole)] - '0' : 0);
    }
    pq_add_integer(out, group, WORD);
  }
  return true;
}

static int64_t word_at(const char *bytes, int64_t index) {
  return (uint16_t)pq_load_integer(bytes + index * WORD, WORD);
}

static int64_t group_at(const char *bytes, int64_t index) {
  return index >= 0 && index < word_at(bytes, 0) ? word_at(bytes + HEADER_SIZE, index) : 0;
}

static void add_group(kdts_buffer *out, int64_t group) {
  char digits[GROUP_DIGITS];
  for (int i = GROUP_DIGITS - 1; i >= 0; i--, group /= 10)
    digits[i] = (char)('0' + group % 10);
  kdts_buffer_add(out, digits, sizeof digits);
}

bool kdts_pq_decode_numeric(kdts_buffer *out, const char *bytes, size_t size) {
  if (size < HEADER_SIZE || (int64_t)size != HEADER_SIZE + WORD * word_at(bytes, 0))
    return false;
  int64_t weight = (int16_t)word_at(bytes, 1);
  int64_t sign = word_at(bytes, 2);
  int64_t scale = word_at(bytes, 3);
  for (size_t i = 0; i < SPECIAL_COUNT; i++)
    if (SPECIALS[i].sign == sign) {
      kdts_buffer_add_string(out, SPECIALS[i].text);
      return true;
    }
  if (sign == NEGATIVE)
    kdts_buffer_add_char(out, '-');
  kdts_format_integer(out, weight >= 0 ? group_at(bytes, 0) : 0);
  for (int64_t index = 1; index <= weight; index++)
    add_group(out, group_at(bytes, index));
  if (scale > 0)
    kdts_buffer_add_char(out, '.');
  size_t end = out->size + (size_t)scale;
  for (int64_t index = weight + 1; out->size < end; index++)
    add_group(out, group_at(bytes, index));
  out->size = end;
  return true;
}
