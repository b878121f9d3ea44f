/*
 * The launcher, where there are no namespaces. An init clears its own lot away. The warden is there
 * for one that is killed or stopped first, which leaves a program with nothing to watch it.
 */
#pragma once

#include "sandbox/namespaces/rootfs.h"

/* Returns when all its sandboxes are gone: true if that is because Cloche is. */
bool warden_serve(const RootSpec *spec, const char *own);
