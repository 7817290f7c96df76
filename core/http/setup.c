#include "http/setup.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { DEFAULT_CONNECT_TIMEOUT_MS = 10000, RECEIVE_BYTES = 64 << 10, PATH_BYTES = 4096 };

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define TOKEN ALPHANUMERIC "!#$%&'*+-.^_`|~"

typedef struct {
  char scheme[16], host[256], port[8];
} origin;

static void copy_part(CURLU *url, CURLUPart part, char *out, size_t size) {
  char *text = NULL;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) == CURLUE_OK)
    (void)snprintf(out, size, "%s", text);
  curl_free(text);
}

static CURLUcode read_origin(const char *text, origin *out) {
  *out = (origin){0};
  CURLU *url = curl_url();
  CURLUcode code = curl_url_set(url, CURLUPART_URL, text, 0);
  copy_part(url, CURLUPART_SCHEME, out->scheme, sizeof out->scheme);
  copy_part(url, CURLUPART_HOST, out->host, sizeof out->host);
  copy_part(url, CURLUPART_PORT, out->port, sizeof out->port);
  curl_url_cleanup(url);
  return code;
}

static bool is_loopback(const char *host) {
  struct in_addr address;
  if (inet_pton(AF_INET, host, &address) == 1)
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

bool kdts_http_redirect(kdts_http_request *request, const char *location) {
  origin from, to;
  if (read_origin(request->url, &from) || read_origin(location, &to))
    return false;
  bool same_scheme = strcmp(from.scheme, to.scheme) == 0;
  if (!same_scheme && strcmp(to.scheme, "https") != 0)
    return false;
  if (!same_scheme || strcasecmp(from.host, to.host) != 0 || strcmp(from.port, to.port) != 0) {
    request->headers = NULL;
    request->user = request->password = request->aws_sigv4 = NULL;
  }
  request->url = location;
  return true;
}

bool kdts_http_is_header(const char *text) {
  size_t name = strspn(text, TOKEN);
  return name > 0 && text[name] == ':' && !strpbrk(text, "\r\n");
}

void kdts_http_escape(kdts_buffer *out, const char *text, size_t size) {
  char *escaped = size ? curl_easy_escape(NULL, text, (int)size) : NULL;
  kdts_buffer_add_string(out, escaped ? escaped : "");
  curl_free(escaped);
}

static bool set_message(CURL *curl, const kdts_http_request *request, struct curl_slist **headers,
                        kdts_error *error) {
  /* libcurl would sign this header, although it only keeps one from being sent. */
  *headers = request->aws_sigv4 ? NULL : curl_slist_append(NULL, "Expect:");
  for (const char *const *header = request->headers; header && *header; header++) {
    if (!kdts_http_is_header(*header))
      return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "a header must be one line, Name: value");
    *headers = curl_slist_append(*headers, *header);
  }
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, *headers);
  if (request->body) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
    curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, request->body);
  }
  const char *method = request->method;
  if (method && method[strspn(method, TOKEN)])
    return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "a method must be one word");
  if (method && strcmp(method, "HEAD") == 0) {
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(curl, CURLOPT_FILETIME, 1L);
  } else if (method && (request->body || strcmp(method, "GET") != 0)) {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
  }
  curl_easy_setopt(curl, CURLOPT_RANGE, request->range);
  curl_easy_setopt(curl, CURLOPT_DIRLISTONLY, (long)request->names_only);
  return true;
}

/* Without a file of known hosts, libcurl accepts any SSH server. */
static void set_known_hosts(CURL *curl, const char *path) {
  char usual[PATH_BYTES];
  const char *home = getenv("HOME");
  (void)snprintf(usual, sizeof usual, "%s/.ssh/known_hosts", home ? home : "");
  curl_easy_setopt(curl, CURLOPT_SSH_KNOWNHOSTS, path ? path : usual);
}

static void set_trust(CURL *curl, const kdts_http_request *request) {
  if (request->insecure) {
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
  } else {
    set_known_hosts(curl, request->ssh_known_hosts);
  }
  if (request->ca_file) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, request->ca_file);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
  }
  if (request->ftp_tls)
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)CURLUSESSL_ALL);
  else if (request->ftp_try_tls)
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)CURLUSESSL_TRY);
}

static void set_login(CURL *curl, const kdts_http_request *request) {
  curl_easy_setopt(curl, CURLOPT_USERNAME, request->user);
  curl_easy_setopt(curl, CURLOPT_PASSWORD, request->password);
  curl_easy_setopt(curl, CURLOPT_SSH_PRIVATE_KEYFILE, request->ssh_key);
  if (request->ssh_key && !*request->ssh_key)
    curl_easy_setopt(curl, CURLOPT_SSH_AUTH_TYPES,
                     (long)(CURLSSH_AUTH_PASSWORD | CURLSSH_AUTH_KEYBOARD));
  else if (request->ssh_key)
    curl_easy_setopt(curl, CURLOPT_KEYPASSWD, request->password);
  if (request->aws_sigv4)
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, request->aws_sigv4);
}

bool kdts_http_configure(CURL *curl, const kdts_http_request *request, struct curl_slist **headers,
                         kdts_error *error) {
  origin server;
  CURLUcode fault = read_origin(request->url, &server);
  if (fault)
    return kdts_fail(error, KDTS_ERROR_FAILED, NULL, "bad URL: %s", curl_url_strerror(fault));
  curl_easy_setopt(curl, CURLOPT_URL, request->url);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https,ftp,ftps,sftp");
  if (is_loopback(server.host))
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
  /* Otherwise an HTTP proxy is asked to fetch the file itself: with the password, without TLS. */
  if (strcmp(server.scheme, "ftp") == 0)
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
  /* HTTP/2 and compression would let one read bring in far more than was asked for. */
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L); /* an S3 key may hold "/../" */
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "kdtslua");
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L); /* do not wait for a slow name lookup */
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
  int64_t connect_ms = request->connect_timeout_ms;
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
                   (long)(connect_ms ? connect_ms : DEFAULT_CONNECT_TIMEOUT_MS));
  set_trust(curl, request);
  set_login(curl, request);
  return set_message(curl, request, headers, error);
}
