/* Stored files, as MCP's resources and as blocks of a tool's result. */
#pragma once

#include "base/json.h"
#include "mcp/caller.h"

#define MCP_FILES "cloche://files/"

/* NULL and ERROR_NOT_FOUND if the caller's tenant has no such file. */
json_t *mcp_read_resource(const McpCaller *caller, const char *uri, Error *err);

/* Adds an image for each chart, and a link to each artifact if the caller's version has those. */
void mcp_add_files(const McpCaller *caller, const Outputs *outputs, json_t *content);
