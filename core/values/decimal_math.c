#include "values/decimal_math.h"

static int64_t larger(int64_t a, int64_t b) {
  return a > b ? a : b;
}

/* The digit that counts 10^power. */
static int digit_of(const kdts_decimal *number, int64_t power) {
  int64_t index = number->point - 1 - power;
  if (index < 0 || index >= number->count)
    return 0;
  return number->digits[index + (index >= number->dot)] - '0';
}

static int compare_magnitudes(const kdts_decimal *a, const kdts_decimal *b) {
  int64_t lowest = -larger(a->scale, b->scale);
  for (int64_t power = larger(a->point, b->point); power >= lowest; power--) {
    int difference = digit_of(a, power) - digit_of(b, power);
    if (difference)
      return difference;
  }
  return 0;
}

int kdts_decimal_compare(const kdts_decimal *a, const kdts_decimal *b) {
  if (a->negative != b->negative)
    return a->negative ? -1 : 1;
  return a->negative ? compare_magnitudes(b, a) : compare_magnitudes(a, b);
}

/* Appends a number of `count` digits, `scale` of them after the point, and gives them to fill. */
static char *add_digits(kdts_buffer *out, bool negative, int64_t count, int64_t scale) {
  kdts_buffer_add_char(out, negative ? '-' : '+');
  size_t start = out->size;
  kdts_buffer_reserve(out, (size_t)count);
  out->size += (size_t)count;
  kdts_buffer_add_char(out, 'e');
  kdts_format_integer(out, -scale);
  return out->bytes + start;
}

void kdts_decimal_add(kdts_buffer *out, const kdts_decimal *a, const kdts_decimal *b) {
  const kdts_decimal *large = compare_magnitudes(a, b) >= 0 ? a : b, *small = large == a ? b : a;
  int64_t scale = larger(a->scale, b->scale), count = larger(large->point, 0) + 1 + scale;
  char *digits = add_digits(out, large->negative, count, scale);
  int sign = a->negative == b->negative ? 1 : -1, carry = 0;
  for (int64_t i = 0; i < count; i++) {
    int sum = digit_of(large, i - scale) + sign * digit_of(small, i - scale) + carry;
    carry = sum < 0 ? -1 : sum / 10;
    digits[count - 1 - i] = (char)('0' + sum - 10 * carry);
  }
}

void kdts_decimal_multiply(kdts_buffer *out, const kdts_decimal *a, const kdts_decimal *b) {
  int64_t scale = a->scale + b->scale, count = larger(a->point + b->point + scale, 1), sum = 0;
  char *digits = add_digits(out, a->negative != b->negative, count, scale);
  for (int64_t i = 0; i < count; i++, sum /= 10) {
    for (int64_t power = a->point - a->count; power < a->point; power++)
      sum += (int64_t)digit_of(a, power) * digit_of(b, i - scale - power);
    digits[count - 1 - i] = (char)('0' + sum % 10);
  }
}
