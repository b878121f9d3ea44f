/* A tool's inputs: those of a run request, and on stdio also files in the user's own folders. */
#pragma once

#include "base/json.h"
#include "mcp/caller.h"

/* A file that has a name of its own needs no other. Every failure is ERROR_INVALID. */
int mcp_read_inputs(const McpCaller *caller, json_t *inputs, RunRequest *request, Error *err);
