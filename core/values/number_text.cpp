#include "values/number_text.h"

#include <charconv>
#include <cmath>

namespace {

template <typename Number, typename... Format>
size_t write(char *out, Number number, Format... format) {
  return std::to_chars(out, out + KDTS_NUMBER_TEXT_BYTES, number, format...).ptr - out;
}

// Without an exponent, a large float would pass for an integer, and be read as one.
template <typename Real> size_t write_real(char *out, Real number) {
  return std::fabs(number) < 1e15 ? write(out, number)
                                  : write(out, number, std::chars_format::scientific);
}

template <typename Number> bool read(const char *text, size_t size, Number *number) {
  const char *end = text + size;
  if (size > 1 && text[0] == '+' && text[1] != '-')
    text++;
  auto result = std::from_chars(text, end, *number);
  return result.ec == std::errc() && result.ptr == end;
}

} // namespace

size_t kdts_integer_text(char *out, int64_t number) {
  return write(out, number);
}

size_t kdts_double_text(char *out, double number) {
  return write_real(out, number);
}

size_t kdts_single_text(char *out, float number) {
  return write(out, number, std::chars_format::scientific);
}

bool kdts_read_integer(const char *text, size_t size, int64_t *number) {
  return read(text, size, number);
}

bool kdts_read_double(const char *text, size_t size, double *number) {
  return read(text, size, number);
}
