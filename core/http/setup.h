/* From a request to libcurl's options. */
#ifndef KDTSLUA_HTTP_SETUP_H
#define KDTSLUA_HTTP_SETUP_H

#include "http/http.h"

#include <curl/curl.h>

/* The caller frees `headers` after the transfer. */
bool kdts_http_configure(CURL *curl, const kdts_http_request *request, struct curl_slist **headers,
                         kdts_error *error);

/* Points the request at `location`, less what that server must not see. False if it is unsafe. */
bool kdts_http_redirect(kdts_http_request *request, const char *location);

#endif
