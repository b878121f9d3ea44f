/* Audit records for a person to read. */
#pragma once

#include "base/json.h"

void show_record(const json_t *record);
void show_record_line(const json_t *record);
void show_differences(const json_t *differences);
