/* The text of a UUID, for sources that store its bytes. */
#ifndef KDTSLUA_VALUES_UUID_H
#define KDTSLUA_VALUES_UUID_H

enum { KDTS_UUID_BYTES = 16, KDTS_UUID_CHARS = 36 };

/* Writes KDTS_UUID_CHARS characters, in lower case and with no terminator. */
static inline void kdts_uuid_text(char *text, const unsigned char *bytes) {
  static const char DIGITS[] = "0123456789abcdef";
  for (int i = 0; i < KDTS_UUID_BYTES; i++) {
    if (i == 4 || i == 6 || i == 8 || i == 10)
      *text++ = '-';
    *text++ = DIGITS[bytes[i] >> 4];
    *text++ = DIGITS[bytes[i] & 0xF];
  }
}

#endif
