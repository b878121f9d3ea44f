/*
 * A run as server-sent events. It goes on in a thread of its own, so that a slow reader can't hold
 * it up; what has not been read yet is bounded by the run's output limit.
 */
#pragma once

#include "api/exchange.h"

/* Takes the request over. If the connection ends first, so does the run. */
Reply stream_answer(Exchange *exchange, RunRequest *request);
