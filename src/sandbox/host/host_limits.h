/* What this host's kernel is and allows. */
#pragma once

#include "base/error.h"

int host_check_kernel(Error *err);

/* Yama's, or 0. See max_ptrace_scope in sandbox/isolation.h. */
int host_ptrace_scope(void);

unsigned host_core_count(void);
