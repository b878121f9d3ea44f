/* The berth of the remote back end. Each call is that of backend/backend.h, made by letter. */
#pragma once

#include "cluster/client/assignment.h"

/* Fills in the calls that are about a berth. The back end is an Office. */
void seat_fill_backend(Backend *backend);
