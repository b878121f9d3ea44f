/* The tools: run_code and inspect_table. runtime/prompts/tools.json describes them to a model. */
#pragma once

#include "base/json.h"
#include "mcp/caller.h"

/*
 * Whatever a model could put right is a result with isError, wrong arguments among it. Only a tool
 * that does not exist is NULL and ERROR_INVALID.
 */
json_t *mcp_call_tool(const McpCaller *caller, const char *name, json_t *arguments, Error *err);

/* For a call whose reply is not sent: ends the session that it started, of which no one knows. */
void mcp_abandon_call(const McpCaller *caller);

/* A request as every call begins it. */
RunRequest mcp_new_request(const McpCaller *caller);
