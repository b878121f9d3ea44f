/* The remote back end's lease: each call of backend/backend.h, as messages to a worker. */
#pragma once

#include "cluster/client/assignment.h"

/* Fills in the calls that are about a lease. The back end is a RemoteClient. */
void remote_lease_fill_backend(Backend *backend);
