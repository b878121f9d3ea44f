/* A worker's part in one order: it does what the service's letters ask, with the local back end. */
#pragma once

#include "cluster/worker/worker_context.h"

/* Returns once the line is of no more use, and says whether the service had any work. */
bool shift_work(const Workshop *workshop, Line *line, bool is_session);
