/* Audit records for a person to read. */
#pragma once

#include "base/json.h"

void print_record(const json_t *record);
void print_record_line(const json_t *record);
void print_differences(const json_t *differences);
