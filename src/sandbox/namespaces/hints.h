/* The hint where a host's settings stand in the way of namespaces. */
#pragma once

#include "base/error.h"

/* Adds it to a failure to build a sandbox, if this host suggests one. */
void hints_add(Error *err, const char *launcher_path);
