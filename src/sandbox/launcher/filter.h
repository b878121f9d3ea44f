/* The seccomp allow-list. It is compiled once, and each program loads the result. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Writes the filter as BPF to a new file. A `strict` one is for runs with no memory cgroup. */
int filter_write(const char *path, bool strict, Error *err);
