/* What the parts of the client share. */
#ifndef KDTSLUA_CLIENT_CALL_H
#define KDTSLUA_CLIENT_CALL_H

#include "client/json_text.h"
#include "kdtslua/client.h"

typedef struct {
  const char *path;
  const char *body; /* NULL for a GET */
  bool once;        /* doing it twice would do harm */
  /* Checks the `data` of a reply with code 0, and may narrow it. */
  bool (*accept)(kdts_json_text *data, kdts_reply *reply);
} kdts_call;

/* Sends the call, as often as is safe and of use. */
bool kdts_client_send(const kdts_client *client, kdts_call call, kdts_reply *reply);

/* Fills `reply` from a whole response, whose `http_status` it already has. */
bool kdts_read_envelope(const kdts_call *call, kdts_json_text response, kdts_reply *reply);

/* Both return false. The first gives the server's words, the second what it should have sent. */
bool kdts_reply_refused(kdts_reply *reply, const char *code, const char *lead,
                        kdts_json_text words);
bool kdts_reply_unexpected(kdts_reply *reply, const char *expected);

#endif
