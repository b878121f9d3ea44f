/* The JSON form of a result. */
#pragma once

#include "run/json.h"
#include "run/result.h"

json_t *result_to_json(const RunResult *result);
