/* The raw bytes of one local or remote file, in bounded memory.
 *
 * kdts.connectors.files.locations makes the options. A reader may add these to take a part:
 *   stream_offset   the first byte, from 0
 *   stream_length   at most so many bytes; default all the rest
 *
 * A file that ends before its listed size, or goes on after it, is an error. Every message names
 * the file. Only a failure that a new connection may cure is KDTS_ERROR_CONNECTION. */
#ifndef KDTSLUA_STREAM_H
#define KDTSLUA_STREAM_H

#include "kdtslua/driver.h"

typedef struct kdts_stream kdts_stream;

/* The options are not needed once this returns. */
kdts_stream *kdts_stream_open(const kdts_options *options, kdts_error *error);

/* The next piece, valid until the next call. `size` is 0 only at the true end. */
bool kdts_stream_read(kdts_stream *stream, const char **bytes, size_t *size, kdts_error *error);

void kdts_stream_close(kdts_stream *stream); /* takes NULL */

#endif
