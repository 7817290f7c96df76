/* Starts the download of a file over FTP, SFTP, WebHDFS or S3. */
#ifndef KDTSLUA_STREAMS_REMOTE_H
#define KDTSLUA_STREAMS_REMOTE_H

#include "http/http.h"
#include "kdtslua/driver.h"

/* The transfer must be closed, whatever the result. */
bool kdts_remote_open(kdts_http **transfer, const kdts_options *options, int64_t offset,
                      kdts_error *error);

#endif
