/* Every method that Cloche answers as an MCP server. */
#pragma once

#include "mcp/caller.h"
#include "mcp/message.h"

/* The reply to a request. For a tool's call, that is when its run has ended. */
json_t *mcp_answer(const McpCaller *caller, const McpMessage *request);
