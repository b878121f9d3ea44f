/* What a model reads of the tools: a fixed description, and what this caller's runs will have. */
#pragma once

#include "base/json.h"
#include "mcp/caller.h"

json_t *mcp_describe_tools(const McpCaller *caller, Error *err);

/* Appends lines that tell a model what a sandbox can reach, and what is installed in it. */
void mcp_describe_contents(Buffer *text, const Tenant *tenant, const StrList *hosts,
                           const Inventory *inventory);
