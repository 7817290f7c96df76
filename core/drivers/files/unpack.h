/* A file's bytes, decompressed. Options: those of a stream, `label`, `compression` (gzip, bzip2,
 * zstd or zip), `member` (of a zip, from 1) and `max_expansion`. */
#ifndef KDTSLUA_FILES_UNPACK_H
#define KDTSLUA_FILES_UNPACK_H

#include "kdtslua/driver.h"

typedef struct kdts_unpacker kdts_unpacker;

kdts_unpacker *kdts_unpack_open(const kdts_options *options, kdts_error *error);

/* Goes to a zip's next member. `name` is NULL after the last. */
bool kdts_unpack_next_member(kdts_unpacker *self, const char **name, kdts_error *error);

/* The next piece, valid until the next call. `size` is 0 only at the true end. */
bool kdts_unpack_read(kdts_unpacker *self, const char **bytes, size_t *size, kdts_error *error);

void kdts_unpack_close(kdts_unpacker *self); /* takes NULL */

#endif
