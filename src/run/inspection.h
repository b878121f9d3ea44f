/* What one table file holds, as `cloche inspect` and MCP's inspect_table tell it. */
#pragma once

#include "run/runner.h"

/* The request has one input, and may say in its expectations how that is to be read. */
int inspection_make(Runner *runner, RunRequest *request, const Cancel *cancel, Findings *findings,
                    Error *err);

/* NULL, and why, if no table could be read. */
json_t *inspection_to_json(const Findings *findings, const RunRequest *request, Error *err);
