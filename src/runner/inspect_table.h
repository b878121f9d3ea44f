/* What one table file holds, as `cloche inspect`, MCP's inspect_table and the API tell it. */
#pragma once

#include "runner/runner.h"

enum { DEFAULT_SAMPLE_ROWS = 5 };

/* The request has one input, and may say in its expectations how that is to be read. */
int inspect_table_run(Runner *runner, const RunRequest *request, Sample sample,
                      const Cancel *cancel, TableReport *report, Error *err);

/* NULL, and why, if no table could be read. */
json_t *inspect_table_to_json(const TableReport *report, const RunRequest *request, Error *err);
