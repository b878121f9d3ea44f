/* The caller's tools, which a run's code may call. */
#pragma once

#include "base/cancel.h"
#include "base/json.h"
#include "base/quantity.h"

#define MAX_TOOLS_BYTES MIB(1)

/* Of the arguments of the calls that are made together, as JSON. */
#define MAX_TOOL_INPUT_BYTES MIB(4)

/* Of all of one run's calls with their results, which its record holds. */
#define MAX_TOOL_CALLS_BYTES MIB(32)

enum {
    MAX_TOOLS = 512,
    MAX_TOOL_NAME_BYTES = 128,
    MAX_TOOL_CALLS_VALUES = 1000000,
};

/* All zeroes is none. */
typedef struct ToolSet {
    Buffer json;     /* [{"name", "description", "parameters"}], as the caller has sent it */
    bool are_global; /* in Python, each is also a global coroutine function; in bash a function */
} ToolSet;

/* A FieldReader. */
int tool_set_read(const char *place, json_t *value, void *tool_set, Error *err);

/* From a set's JSON, an object with each tool's schema under its name. */
json_t *tool_set_schemas(Bytes json);

/* Whoever has the tools. */
typedef struct ToolProvider {
    /*
     * Gives each of [{"id", "name", "input", "input_sha256"}] an "output" or an "error". Returns 0,
     * -ERROR_TIMEOUT or -ERROR_CANCELLED.
     */
    int (*answer)(void *context, json_t *calls, const Cancel *cancel, uint64_t deadline_ms);
    void *context;
} ToolProvider;
