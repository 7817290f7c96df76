/* The HTTP server. lua/meta/server.lua documents it. */
#include "server/server.h"
#include "bind/bind.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#define SERVER_CLASS "kdts.HttpServer"

static int close_server(lua_State *L) {
  kdts_server_stop(luaL_checkudata(L, 1, SERVER_CLASS));
  return 0;
}

static kdts_server *check_server(lua_State *L) {
  kdts_server *server = luaL_checkudata(L, 1, SERVER_CLASS);
  luaL_argcheck(L, server->daemon, 1, "the server is closed");
  return server;
}

static kdts_exchange *check_parked(lua_State *L, kdts_server *server) {
  lua_Integer id = luaL_checkinteger(L, 2);
  luaL_argcheck(
      L, id >= 0 && id < KDTS_SERVER_CONNECTIONS && kdts_server_is_parked(&server->exchanges[id]),
      2, "no such request waits");
  return &server->exchanges[id];
}

/* The values of a repeated name are joined, so that a check sees them all. */
static enum MHD_Result add_value(void *context, enum MHD_ValueKind kind, const char *name,
                                 size_t name_size, const char *value, size_t size) {
  lua_State *L = context;
  luaL_Buffer key;
  luaL_buffinit(L, &key);
  for (size_t i = 0; i < name_size; i++)
    luaL_addchar(&key, kind == MHD_HEADER_KIND ? (char)tolower((unsigned char)name[i]) : name[i]);
  luaL_pushresult(&key);
  lua_pushvalue(L, -1);
  bool repeated = lua_rawget(L, -3) != LUA_TNIL;
  if (repeated)
    lua_pushliteral(L, ", ");
  else
    lua_pop(L, 1);
  lua_pushlstring(L, value, size);
  lua_concat(L, repeated ? 3 : 1);
  lua_rawset(L, -3);
  return MHD_YES;
}

static void set_values(lua_State *L, const char *key, const kdts_exchange *exchange,
                       enum MHD_ValueKind kind) {
  lua_newtable(L);
  MHD_get_connection_values_n(exchange->connection, kind, add_value, L);
  lua_setfield(L, -2, key);
}

static void push_request(lua_State *L, const kdts_exchange *exchange, lua_Integer id) {
  lua_newtable(L);
  kdts_set_integer(L, "id", id);
  bool is_head = exchange->state == KDTS_EXCHANGE_HEAD;
  kdts_set_text(L, "stage", is_head ? "head" : "body");
  kdts_set_text(L, "peer", exchange->peer);
  lua_pushboolean(L, is_head && kdts_server_peer_is_own_user(exchange->socket));
  lua_setfield(L, -2, "from_own_user");
  kdts_set_text(L, "method", exchange->method);
  kdts_set_text(L, "path", exchange->path);
  kdts_set_text(L, "dropped", exchange->dropped);
  set_values(L, "headers", exchange, MHD_HEADER_KIND);
  set_values(L, "query", exchange, MHD_GET_ARGUMENT_KIND);
}

static int poll_server(lua_State *L) {
  kdts_server *server = check_server(L);
  kdts_server_poll(server, (int)(luaL_checknumber(L, 2) * 1000));
  lua_newtable(L);
  lua_Integer count = 0, connections = 0;
  for (lua_Integer id = 0; id < KDTS_SERVER_CONNECTIONS; id++) {
    kdts_exchange *exchange = &server->exchanges[id];
    connections += exchange->state != KDTS_EXCHANGE_UNUSED;
    if (kdts_server_is_parked(exchange) && !exchange->announced) {
      push_request(L, exchange, id);
      lua_rawseti(L, -2, ++count);
      exchange->announced = true;
    }
  }
  lua_pushinteger(L, connections);
  return 2;
}

static int admit(lua_State *L) {
  kdts_server *server = check_server(L);
  kdts_server_admit(server, check_parked(L, server), (size_t)luaL_checkinteger(L, 3));
  return 0;
}

static int read_body(lua_State *L) {
  const kdts_buffer *body = &check_parked(L, luaL_checkudata(L, 1, SERVER_CLASS))->body;
  lua_pushlstring(L, (const char *)body->bytes, body->size);
  return 1;
}

/* The response reads at its own offsets, and closes its own descriptor. */
static struct MHD_Response *file_response(FILE *file) {
  struct stat status;
  int own = fstat(fileno(file), &status) == 0 ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;
  return own < 0 ? NULL : MHD_create_response_from_fd64((uint64_t)status.st_size, own);
}

static int reply(lua_State *L) {
  kdts_server *server = check_server(L);
  kdts_exchange *exchange = check_parked(L, server);
  luaL_checktype(L, 3, LUA_TTABLE);
  exchange->status = (unsigned)kdts_field_integer(L, 3, "status", MHD_HTTP_OK);
  exchange->skips_body = kdts_field_flag(L, 3, "skips_body");
  FILE *file = lua_getfield(L, 3, "file") == LUA_TNIL ? NULL : kdts_check_file(L, -1);
  size_t size;
  lua_getfield(L, 3, "body");
  const char *body = luaL_checklstring(L, -1, &size);
  luaL_argcheck(L, lua_getfield(L, 3, "headers") == LUA_TTABLE, 3, "it has no headers");
  exchange->response =
      file ? file_response(file)
           : MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
  if (!exchange->response)
    return luaL_error(L, "not enough memory");
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    MHD_add_response_header(exchange->response, luaL_checkstring(L, -2), luaL_checkstring(L, -1));
  kdts_server_reply(server, exchange);
  return 0;
}

static int open_server(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  kdts_server_options options = {
      .address = kdts_field_text(L, 1, "address", NULL),
      .port = kdts_field_text(L, 1, "port", NULL),
      .certificate = kdts_field_optional_text(L, 1, "certificate"),
      .key = kdts_field_optional_text(L, 1, "key"),
      .head_seconds = (unsigned)kdts_field_integer(L, 1, "head_seconds", 0),
      .transfer_seconds = (unsigned)kdts_field_integer(L, 1, "transfer_seconds", 0),
      .idle_seconds = (unsigned)kdts_field_integer(L, 1, "idle_seconds", 0),
      .max_held_bytes = (size_t)kdts_field_integer(L, 1, "max_held_bytes", 0)};
  kdts_server *server = kdts_new_object(L, SERVER_CLASS, sizeof *server);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1); /* keeps the options' texts alive */
  kdts_error error = {0};
  if (!kdts_server_start(server, &options, &error))
    return kdts_push_failure(L, &error);
  lua_pushinteger(L, server->port);
  return 2;
}

void kdts_open_server(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"poll", poll_server}, {"admit", admit}, {"body", read_body}, {"reply", reply}, {NULL, NULL}};
  kdts_define_class(L, SERVER_CLASS, methods, close_server);
  lua_pushcfunction(L, open_server);
  lua_setfield(L, -2, "listen");
}
