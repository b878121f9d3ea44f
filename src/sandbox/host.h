/* What a host's settings allow, and the cure where they stand in the way. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

int host_check_kernel(Error *err);

/* Adds the likely cure to a failure to build a sandbox, if this host suggests one. */
void host_add_cure(Error *err, const char *launcher_path);

/* Whether Cloche may read a sandbox's memory, to tell where a connection was going. */
bool host_allows_inspection(bool has_namespaces);

unsigned host_core_count(void);
