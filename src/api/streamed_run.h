/* A run whose output goes to its caller as it comes. */
#pragma once

#include "http/event_stream.h"

/* Gives the data of the last event, or NULL to break the connection off. */
typedef json_t *(*Renderer)(Store *store, const RunResult *result);

typedef struct StreamedRun {
    Runner *runner;
    RunRequest request;
    Run *run;
    ToolExchange *tool_exchange; /* if it has tools */
    Id id;
    uint64_t step;
    Renderer render;
    EventStream *stream;
    bool joins_lines; /* see event_stream_join_lines() */
} StreamedRun;

/* As http_admit(), but it takes the request over. If it succeeds, the next must follow. */
int streamed_run_admit(HttpRequest *http, RunRequest *request, StreamedRun **ret_job, Error *err);
Reply streamed_run_answer(HttpRequest *http, StreamedRun *job, const Framing *framing,
                          Renderer render, json_t *start);
