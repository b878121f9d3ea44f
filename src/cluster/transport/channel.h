/*
 * A conversation about one order, between its service and the worker that has taken it. Letters of
 * any size arrive whole, once and in order, though the broker restarts. The broker stores none of
 * them: the sender keeps what has not been read, and sends it again if asked.
 *
 * One thread at a time uses a line.
 */
#pragma once

#include "base/cancel.h"
#include "cluster/transport/channel_mux.h"

typedef struct Line Line;

#define NO_DEADLINE UINT64_MAX

/* A service's end, which a worker is yet to call. */
int line_expect(Hub *hub, const Id *order, Line **ret_line, Error *err);

/* Returns 0, -ERROR_CANCELLED or -ERROR_TIMEOUT. A line that has ended begins afresh, with the next
 * caller.
 */
int line_await_call(Line *line, const Cancel *cancel, uint64_t deadline_ms);

/* A worker's end. It ends at once if the order is not to be had. */
int line_call(Hub *hub, const Id *service, const Id *order, Line **ret_line, Error *err);

/*
 * Small letters leave together, when this end next waits. It waits here if the other is far behind.
 * Returns false if the line has ended.
 */
bool line_send(Line *line, Bytes letter);

/* The same for one that is to leave at once, and without waiting. */
void line_post(Line *line, Bytes letter);

/*
 * Gives the next letter, even if the line has ended since that came. Returns 0, -ERROR_INTERRUPTED,
 * or -ERROR_TOO_LARGE, or -ERROR_CANCELLED or -ERROR_TIMEOUT, after which it may be called again.
 */
int line_receive(Line *line, const Cancel *cancel, uint64_t deadline_ms, uint64_t max_bytes,
                 Buffer *ret_letter);

/* Asks the other end to stop whatever the letters so far have asked for. */
void line_interrupt(Line *line);

/*
 * From now on, whenever this end waits, a cancel interrupts the other. If that does not soon come
 * to an end, the line is hung up. The descriptors must stay open for as long as anyone waits.
 */
void line_heed(Line *line, const Cancel *cancel);

/* At a worker's end, readable while the last letter is interrupted, or once the line has ended. */
int line_interrupt_fd(const Line *line);

/* Any thread may call this one. Returns whether the line was still up. */
bool line_hang_up(Line *line);
void line_free(Line *line);
