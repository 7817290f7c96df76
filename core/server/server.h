/* An HTTP server on libmicrohttpd that has no thread and calls nothing back. Each connection
 * carries one request, which is parked twice for its owner to decide: after its head, and after its
 * body. A process has one server at most, and a forked child holds none of its sockets. */
#ifndef KDTSLUA_SERVER_H
#define KDTSLUA_SERVER_H

#include "kdtslua/buffer.h"
#include "kdtslua/error.h"

#include <microhttpd.h>
#include <netinet/in.h>

enum { KDTS_SERVER_CONNECTIONS = 256 };

typedef enum {
  KDTS_EXCHANGE_UNUSED,
  KDTS_EXCHANGE_OPENED,
  KDTS_EXCHANGE_HEAD, /* parked */
  KDTS_EXCHANGE_DECIDED,
  KDTS_EXCHANGE_READING,
  KDTS_EXCHANGE_BODY, /* parked */
  KDTS_EXCHANGE_REPLYING
} kdts_exchange_state;

typedef struct {
  kdts_exchange_state state;
  bool announced; /* the owner knows that it is parked */
  struct MHD_Connection *connection;
  int socket;
  time_t deadline; /* of the client's present step; 0 for none */
  char peer[INET6_ADDRSTRLEN];
  const char *method, *path;
  kdts_buffer body;
  size_t max_body_bytes;
  const char *dropped; /* why the body was not kept: "size" or "memory" */
  struct MHD_Response *response;
  unsigned status;
  bool skips_body;
} kdts_exchange;

typedef struct {
  const char *address, *port;    /* both numeric */
  const char *certificate, *key; /* PEM texts, or NULL */
  unsigned head_seconds, transfer_seconds, idle_seconds;
  size_t max_held_bytes; /* of all bodies together */
} kdts_server_options;

typedef struct {
  kdts_server_options options;
  struct MHD_Daemon *daemon;
  int listener, port;
  size_t held_bytes;
  kdts_exchange exchanges[KDTS_SERVER_CONNECTIONS];
} kdts_server;

/* `server` is zeroed, and stays where it is. */
bool kdts_server_start(kdts_server *server, const kdts_server_options *options, kdts_error *error);

/* Moves what bytes it can, and drops the clients that are past their time. */
void kdts_server_poll(kdts_server *server, int timeout_ms);

bool kdts_server_is_parked(const kdts_exchange *exchange);

/* Lets an exchange that is parked at its head go on to its body. */
void kdts_server_admit(kdts_server *server, kdts_exchange *exchange, size_t max_body_bytes);

/* Sends the `response` and `status` of a parked exchange. */
void kdts_server_reply(kdts_server *server, kdts_exchange *exchange);

/* Safe to repeat. */
void kdts_server_stop(kdts_server *server);

/* Whether the other end of the connection is a socket of the user who runs this process. */
bool kdts_server_peer_is_own_user(int connection);

#endif
