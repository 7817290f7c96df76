/* TCP carries no credentials, but Linux knows the owner of each socket on this machine. */
#include "server/server.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <unistd.h>

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} address;

static uint16_t split(const address *from, void *host) {
  if (from->any.sa_family == AF_INET) {
    memcpy(host, &from->v4.sin_addr, sizeof from->v4.sin_addr);
    return from->v4.sin_port;
  }
  memcpy(host, &from->v6.sin6_addr, sizeof from->v6.sin6_addr);
  return from->v6.sin6_port;
}

bool kdts_server_peer_is_own_user(int connection) {
  address peer = {0}, own = {0};
  socklen_t peer_size = sizeof peer, own_size = sizeof own;
  if (getpeername(connection, &peer.any, &peer_size) != 0 ||
      getsockname(connection, &own.any, &own_size) != 0)
    return false;
  struct {
    struct nlmsghdr header;
    struct inet_diag_req_v2 body;
  } question = {
      {.nlmsg_len = sizeof question,
       .nlmsg_type = SOCK_DIAG_BY_FAMILY,
       .nlmsg_flags = NLM_F_REQUEST},
      {.sdiag_family = (uint8_t)peer.any.sa_family,
       .sdiag_protocol = IPPROTO_TCP,
       .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
  };
  struct inet_diag_sockid *id = &question.body.id;
  id->idiag_sport = split(&peer, id->idiag_src);
  id->idiag_dport = split(&own, id->idiag_dst);

  struct {
    struct nlmsghdr header;
    struct inet_diag_msg body;
  } answer = {0};
  int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (kernel < 0)
    return false;
  bool found = send(kernel, &question, sizeof question, 0) == sizeof question &&
               recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
               answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
  close(kernel);
  /* A listener on that port may answer in its place, and a closed socket shows as root's. */
  return found && answer.body.id.idiag_dport == id->idiag_dport && answer.body.idiag_inode != 0 &&
         answer.body.idiag_uid == geteuid();
}
