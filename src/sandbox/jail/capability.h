/* Capabilities, which here only ever count inside Cloche's own user namespaces. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

#include "base/error.h"

#define CAPABILITY(name) (UINT32_C(1) << (name))

/* Gives up every capability outside `set`. */
int capability_keep(uint32_t set, Error *err);

/* The same, and lets `set` survive an execve(). */
int capability_keep_across_exec(uint32_t set, Error *err);

/* Gives up all of them, and every way of gaining one. Takes CAP_SETPCAP. */
int capability_drop_for_good(Error *err);
