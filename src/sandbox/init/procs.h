/* The processes of init's sandbox, but for init. */
#pragma once

#include <sys/types.h>

#include "base/strlist.h"
#include "sandbox/isolation.h"

/* Their names in /proc. Like a system call, it returns -1 and leaves the cause in errno. */
int procs_list(const Slot *slot, StrList *out);

/* These two return as the system calls do. A limit of processes leaves init out of the count. */
int procs_limit(pid_t pid, int resource, uint64_t value);
long procs_seize(pid_t thread);
