/* Capabilities. With namespaces they count only inside Cloche's own; without, on the host. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

#include "base/error.h"

#define CAPABILITY(name) (UINT32_C(1) << (name))

/* Those of the first 32 that this process may use. If it can't tell, all. */
uint32_t capability_permitted(void);

/* Gives up every capability outside `set`. */
int capability_keep(uint32_t set, Error *err);

/* The same, and lets `set` survive an execve(). */
int capability_keep_across_exec(uint32_t set, Error *err);

/* Leaves only `set` in the bounding set. Takes CAP_SETPCAP. */
int capability_bound(uint32_t set, Error *err);

/* Sets no_new_privs. */
int capability_gain_no_more(Error *err);

/* Gives up all of them, and every way of gaining one. Takes CAP_SETPCAP. */
int capability_drop_for_good(Error *err);
