/* Memory. Running out of it ends the process with exit 1: a run is resumable after any crash, so
 * no caller needs a second way to stop. */
#ifndef KDTSLUA_BUFFER_H
#define KDTSLUA_BUFFER_H

#include <stddef.h>
#include <string.h>

void *kdts_allocate(size_t count, size_t size); /* zeroed */
void *kdts_reallocate(void *memory, size_t count, size_t size);
char *kdts_copy_string(const char *text);

/* A growing run of bytes. All zeros is an empty buffer. */
typedef struct {
  char *bytes;
  size_t size;
  size_t capacity;
} kdts_buffer;

void kdts_buffer_grow(kdts_buffer *buffer, size_t extra);
void kdts_buffer_free(kdts_buffer *buffer);

/* Returns room for `extra` more bytes. The caller adds what it used to `size`. */
static inline char *kdts_buffer_reserve(kdts_buffer *buffer, size_t extra) {
  if (buffer->capacity - buffer->size <= extra)
    kdts_buffer_grow(buffer, extra);
  return buffer->bytes + buffer->size;
}

static inline void kdts_buffer_add(kdts_buffer *buffer, const void *bytes, size_t size) {
  memcpy(kdts_buffer_reserve(buffer, size), bytes, size);
  buffer->size += size;
}

static inline void kdts_buffer_add_char(kdts_buffer *buffer, char byte) {
  kdts_buffer_add(buffer, &byte, 1);
}

static inline void kdts_buffer_add_string(kdts_buffer *buffer, const char *text) {
  kdts_buffer_add(buffer, text, strlen(text));
}

#endif
