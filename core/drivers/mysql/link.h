/* A connection to a MySQL or MariaDB server: reaching it, waiting for it, and its errors. */
#ifndef KDTSLUA_MYSQL_LINK_H
#define KDTSLUA_MYSQL_LINK_H

#include "kdtslua/driver.h"

#include <mysql.h>

typedef struct kdts_mysql_link kdts_mysql_link;

/* Options: host, port, user, password, database, tls, ca_file, timeout_s (of silence), and
 * impatient (give up after timeout_s even on a server that is at work). */
kdts_mysql_link *kdts_mysql_open(const kdts_options *options, kdts_error *error);

/* The handle for the calls that follow. Their waits obey this link's time limit and Ctrl-C. */
MYSQL *kdts_mysql_use(kdts_mysql_link *link);

/* Reports the last call's failure, and returns false. `statement` may be NULL. */
bool kdts_mysql_fail(kdts_mysql_link *link, MYSQL_STMT *statement, kdts_error *error);

void kdts_mysql_close(kdts_mysql_link *link);

#endif
