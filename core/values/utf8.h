#ifndef KDTSLUA_UTF8_H
#define KDTSLUA_UTF8_H

#include <stddef.h>

/* The size of the longest prefix that is valid UTF-8. `characters` gets how many it holds. */
size_t kdts_utf8_prefix(const char *text, size_t size, size_t *characters);

#endif
