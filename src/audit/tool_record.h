/* A run's tool calls in its record, and a replay's answers from there. */
#pragma once

#include "audit/redact.h"
#include "model/tool_set.h"

/* Adds `tool_calls` to both parts of a record. For `log`, see runner/tool_calls.h. */
void tool_record_add(const Redactor *secrets, Bytes log, json_t *facts, json_t *content);

/* Leaves their facts. */
void tool_record_shorten(json_t *calls);

/* Gives each call what the first like it got, and takes that off `recorded`. */
ToolProvider tool_record_provider(json_t *recorded);
