/*
 * A run as server-sent events. It goes on in a thread of its own, so that a slow reader can't hold
 * it up; what has not been read yet is bounded by the run's output limit.
 */
#pragma once

#include "api/exchange.h"

/* Admits the request and takes it over. Destroying the response cancels the run. */
int stream_start(Exchange *exchange, RunRequest *request, struct MHD_Response **ret_response,
                 Error *err);
