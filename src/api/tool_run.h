/* A run with tools that is not streamed. Each request is answered with its next calls, or its end.
 */
#pragma once

#include "http/request.h"

/* What a protocol keeps with a run from request to request. All zeroes is nothing. */
typedef struct ToolRunData {
    void *data;
    void (*free)(void *data);
    const char *realm; /* see ToolListener. It lasts as long as the data. */
} ToolRunData;

/* All in it lasts until tool_run_reply_free(). */
typedef struct ToolRunReply {
    ToolExchange *exchange;
    Id run_id;
    void *data;
    const RunRequest *request;
    json_t *calls;           /* [{"id", "name", "input"}], if it is waiting for them */
    const RunResult *result; /* if it has ended. If it was streamed, both are NULL. */
} ToolRunReply;

void tool_run_reply_free(ToolRunReply *reply);

/* As http_run(), but it takes the request and the data over. Hanging up cancels the run. */
int tool_run_start(HttpRequest *http, RunRequest *request, ToolRunData data, ToolRunReply *reply,
                   Error *err);

/* Fails as tool_exchanges_submit() does. */
int tool_run_continue(HttpRequest *http, const ToolResults *results, ToolRunReply *reply,
                      Error *err);

/* The reply of /v1 while a run waits. Takes `calls` over. */
json_t *tool_run_calls_to_json(const Id *run_id, json_t *calls);
