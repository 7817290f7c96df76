/* Numbers to and from their shortest exact text. C has no such call; C++17 does. */
#ifndef KDTSLUA_NUMBER_TEXT_H
#define KDTSLUA_NUMBER_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { KDTS_NUMBER_TEXT_BYTES = 32 };

/* These write at most KDTS_NUMBER_TEXT_BYTES, and return how many. */
size_t kdts_integer_text(char *out, int64_t number);
size_t kdts_double_text(char *out, double number);
size_t kdts_single_text(char *out, float number);

/* False unless all of the text is a number in range. */
bool kdts_read_integer(const char *text, size_t size, int64_t *number);
bool kdts_read_double(const char *text, size_t size, double *number);

#ifdef __cplusplus
}
#endif

#endif
