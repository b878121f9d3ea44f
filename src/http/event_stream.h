/*
 * A run or a task as a stream of events. It goes on in a thread of its own, so that a slow reader
 * can't hold it up; what has not been read yet is bounded by its own limits.
 */
#pragma once

#include "http/request.h"

typedef struct EventStream EventStream;

/*
 * How events go on the wire. They are start, stdout and stderr with {"text"}, any that are emitted,
 * and result; and after a long silence quiet, whose data is the progress if any. It may add
 * nothing.
 */
typedef struct Framing {
    const char *media_type;
    void (*add_event)(Buffer *wire, const char *name, json_t *data); /* takes `data` over */
    bool closes_connection;
} Framing;

extern const Framing event_stream_sse;

/* What is done with a job that has been admitted. Either of the first and third comes once. */
typedef struct Producer {
    /* Gives the result, or NULL to break the connection off. */
    json_t *(*perform)(void *job, EventStream *stream, int caller_fd);
    void (*cancel)(void *job); /* optional; from another thread, perhaps after the end */
    void (*abandon)(void *job);
    void (*free)(void *job);
    json_t *(*progress)(void *job); /* optional; from another thread, after two quiet seconds */
} Producer;

/* Takes over the job, and the data of its first event. If the connection ends first, so does it. */
Reply event_stream_answer(HttpRequest *http, const Framing *framing, const Producer *producer,
                          void *job, json_t *start);

/* Takes `data` over. */
void event_stream_emit(EventStream *stream, const char *name, json_t *data);

/* From now on, output that stops within a line waits a moment for the rest of it. */
void event_stream_join_lines(EventStream *stream);

/* For an ExecIO. */
bool event_stream_add_output(void *stream, Stream which, Bytes bytes);
