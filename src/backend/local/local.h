/* The back end that runs code on this machine. */
#pragma once

#include "backend/backend.h"
#include "config/config.h"
#include "sandbox/cgroup/memory_budget.h"

/* The config's isolation has been settled. */
int backend_new_local(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                      Error *err);

/* For whatever else takes from the memory of its runs. */
MemoryBudget *local_memory_budget(Backend *backend);
