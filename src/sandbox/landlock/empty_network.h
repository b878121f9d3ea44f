/*
 * A container may allow namespaces and still mask /proc, without which no sandbox can have a set of
 * its own. The launcher can then at least take all that it starts off the container's network.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * Moves this process, which must have one thread, into a network namespace with no interface. Where
 * the host does not allow that, it stays. Ids mean what they did, and `capabilities` bounds those
 * that it and its children have there.
 */
int empty_network_enter_if_allowed(uint32_t capabilities, Error *err);
