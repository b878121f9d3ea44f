/* Fits the settings of a long-running command to the host's memory and descriptor limit. */
#pragma once

#include "config/config.h"

/*
 * Divides total_memory, which it chooses if that is 0, and lowers whatever would not fit: the
 * ceilings of memory, the warm pool, and the number of sessions, waiting runs and connections.
 */
int resource_budget_settle(RunConfig *config, bool has_sandboxes, Error *err);

/* After that: chooses the size of a virtual machine, and lowers its tenant's ceiling to fit. */
void resource_budget_settle_vms(RunConfig *config);
