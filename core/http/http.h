/* Transfers over HTTP(S), FTP(S) and SFTP. The reader pulls, so memory stays bounded.
 *
 * Each transfer has a connection of its own: libcurl silently repeats a request that fails on a
 * reused one, and a forked worker must not share one. `after` is the exception, for listings. */
#ifndef KDTSLUA_HTTP_H
#define KDTSLUA_HTTP_H

#include "kdtslua/buffer.h"
#include "kdtslua/error.h"

#include <stdint.h>

typedef struct kdts_http kdts_http;

/* Only `url` is required. Nothing here is needed once kdts_http_open returns. */
typedef struct {
  const char *url;
  const char *method;         /* default GET, or POST with a body; HEAD asks for no body */
  const char *const *headers; /* "Name: value", up to a NULL */
  const char *body;
  size_t body_size;
  const char *range; /* of bytes: "100-199" or "100-" */
  const char *user;
  const char *password;
  const char *aws_sigv4; /* such as "aws:amz:us-east-1:s3"; signs with user and password */
  const char *ca_file;   /* in place of the system's authorities */
  const char *ssh_key;
  const char *ssh_known_hosts; /* default ~/.ssh/known_hosts */
  bool insecure;               /* trust any certificate or SSH host key */
  bool ftp_tls;                /* require AUTH TLS on ftp:// */
  bool ftp_try_tls;            /* use it if the server has it */
  bool names_only;             /* of an FTP or SFTP folder */
  bool follow_redirects;       /* of a GET or HEAD; another origin gets no header or password */
  int64_t connect_timeout_ms;  /* default 10 s */
  int64_t idle_timeout_ms;     /* the longest silence; default 300 s */
  int64_t timeout_ms;          /* for the whole transfer; default none */
  kdts_http *after; /* a transfer that was read to its end, whose connection this one takes over */
} kdts_http_request;

typedef struct {
  long status; /* HTTP's, or FTP's last; 0 before a reply */
  bool sent;   /* false only if the server cannot have seen the request */
  /* After a failure: "request", "unreachable", "tls", "handshake", "login", "denied", "missing",
   * "timeout", "cut", "too_large", "truncated", "redirect", "protocol" or "interrupted". */
  const char *cause;
  kdts_error error;
} kdts_http_state;

/* Sends the request, and waits for the body to start. An HTTP error status is no failure. The
 * transfer must be closed, whatever the result. */
bool kdts_http_open(kdts_http **transfer, const kdts_http_request *request);
void kdts_http_close(kdts_http *transfer);

const kdts_http_state *kdts_http_state_of(const kdts_http *transfer);

/* The next piece of the body, valid until the next call. `size` is 0 at the end. */
bool kdts_http_read(kdts_http *transfer, const char **bytes, size_t *size);

/* Adds the rest of the body to `body`; fails if that would pass `max_bytes`. */
bool kdts_http_read_all(kdts_http *transfer, kdts_buffer *body, size_t max_bytes);

void kdts_http_each_header(kdts_http *transfer,
                           void (*visit)(void *context, const char *name, const char *value),
                           void *context);

/* What a HEAD request learnt of a file. Each is -1 if the server did not tell. */
int64_t kdts_http_file_size(kdts_http *transfer);
int64_t kdts_http_file_time(kdts_http *transfer); /* in seconds since 1970 */

/* The wait that Retry-After asks for, or -1 without that header. */
int64_t kdts_http_retry_after_s(kdts_http *transfer);

/* Whether the text is one line of the form "Name: value". */
bool kdts_http_is_header(const char *text);

/* Adds `text`, percent-encoded. */
void kdts_http_escape(kdts_buffer *out, const char *text, size_t size);

int64_t kdts_http_now_ms(void);

#endif
