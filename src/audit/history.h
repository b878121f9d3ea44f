/* Reads audit records back, as callers see them. */
#pragma once

#include "base/json.h"
#include "store/runs.h"

enum {
    HISTORY_DEFAULT_PAGE = 50,
    HISTORY_LARGEST_PAGE = 1000,
};

/* With its environment's packages. ERROR_NOT_FOUND if the tenant has no such run. */
int history_read(Store *store, const char *tenant, const Id *id, json_t **ret_record, Error *err);

/* {"runs", "next_cursor"}; the cursor is the filter's before_id. ERROR_INVALID if that is bad. */
int history_list(Store *store, const RunFilter *filter, json_t **ret_page, Error *err);
