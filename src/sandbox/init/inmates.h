/*
 * The processes of init's sandbox, but for init: all of its PID namespace, or all that have its
 * lot's id.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/strlist.h"

/* Their names in /proc. Like a system call, it returns -1 and leaves the cause in errno. */
int inmates_list(StrList *out);

/* No fork can outrun this. */
void inmates_kill_all(void);

/* These two return as the system calls do. A limit of processes leaves init out of the count. */
int inmates_limit(pid_t pid, int resource, uint64_t value);
long inmates_seize(pid_t thread);
