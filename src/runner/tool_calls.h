/*
 * A run's calls of its caller's tools. They come from the sandbox, and are hostile: each is
 * counted, checked against its tool's schema and logged here, and only then goes to whoever
 * provides the tools.
 */
#pragma once

#include "engine/queue.h"
#include "model/exec_spec.h"
#include "model/report.h"
#include "model/tool_set.h"

typedef struct ToolCalls {
    const ExecSpec *spec;
    ToolProvider provider;
    QueueEntry *queue_entry; /* which gives its slot up while the provider is asked */
    const Cancel *cancel;
    uint64_t max_bytes;

    json_t *schemas; /* from the first call on */
    uint64_t count;
    uint64_t values;
    uint64_t validation_steps;
    uint64_t waited_us;
    bool has_timed_out;
    Buffer log; /* a JSON array for the record, without its closing bracket */
} ToolCalls;

/* For a ToolHandler. */
ToolAnswer tool_calls_answer(void *context, Bytes text, Buffer *ret_results);

void tool_calls_free(ToolCalls *tool_calls);
