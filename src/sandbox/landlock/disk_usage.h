/* How much a run has written to its slot, where no file system of its own keeps the count. */
#pragma once

#include "base/strlist.h"
#include "sandbox/protocol.h"

/* With the files that those processes have removed and still hold open. */
DiskSize disk_usage_measure(const Slot *slot, const StrList *processes);
