/* The lease of the remote back end. Each call is that of backend/backend.h, made by message. */
#pragma once

#include "cluster/client/assignment.h"

/* Fills in the calls that are about a lease. The back end is an Office. */
void remote_lease_fill_backend(Backend *backend);
