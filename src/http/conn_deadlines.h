/*
 * Drops clients that are too slow. An idle timeout is not enough: one byte now and then resets
 * it. Here each part of a request has a deadline, which only real progress extends.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct ConnDeadlines ConnDeadlines;
typedef struct Conn Conn;

/* Beyond `max_conns`, the oldest connection that is not authorized is dropped. */
int conn_deadlines_new(uint64_t timeout_ms, uint64_t max_conns, ConnDeadlines **ret_deadlines,
                       Error *err);
void conn_deadlines_free(ConnDeadlines *deadlines); /* once every connection is removed */

/* From now on, a client that stays behind with its reply is dropped, whatever its progress. */
void conn_deadlines_drain(ConnDeadlines *deadlines);

/* If descriptors have run out, the connection is dropped at once. */
Conn *conn_deadlines_add(ConnDeadlines *deadlines, int socket_fd);
void conn_remove(Conn *conn);

/* It is to send the head of its next request. */
void conn_await_request(Conn *conn);

/* It is to send a body, and then has sent so many more bytes of it. */
void conn_await_body(Conn *conn, bool is_authorized);
void conn_extend_deadline(Conn *conn, uint64_t bytes);

/* It is to take its reply, as fast as that comes. */
void conn_begin_reply(Conn *conn);

/* It is waiting for us. */
void conn_pause_deadline(Conn *conn);
