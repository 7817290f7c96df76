/* Arithmetic that never rounds. Each appends the result's text, for kdts_decimal_read. */
#ifndef KDTSLUA_DECIMAL_MATH_H
#define KDTSLUA_DECIMAL_MATH_H

#include "values/decimal.h"

/* Below, at or above 0, as `a` is to `b`. */
int kdts_decimal_compare(const kdts_decimal *a, const kdts_decimal *b);

void kdts_decimal_add(kdts_buffer *out, const kdts_decimal *a, const kdts_decimal *b);
void kdts_decimal_multiply(kdts_buffer *out, const kdts_decimal *a, const kdts_decimal *b);

#endif
