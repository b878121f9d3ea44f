/* Makes a recorded run's request again, and says how the new run differs. */
#pragma once

#include "base/json.h"
#include "model/request.h"
#include "store/files.h"

/*
 * `request` starts with the variables and the files that the user gave anew. Fails, with
 * ERROR_INVALID and what is missing, unless the code, the stdin and every input are provably those
 * of the record. `passed` names the host's variables that every run is given.
 */
int replay_compose(Store *store, const json_t *record, const StrList *passed, RunRequest *request,
                   json_t **ret_tool_calls, Error *err);

/* A list of {"field", "was", "now"}, for two records. */
json_t *replay_compare(const json_t *before, const json_t *after);
