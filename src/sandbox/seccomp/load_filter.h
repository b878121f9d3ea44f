/* Loads a filter that write_filters.c has written. The caller has no_new_privs set. */
#pragma once

#include "sandbox/protocol.h"

/* Loads the filter that the request calls for, and sets confined->waits_killably. */
int seccomp_apply(const ConfineRequest *request, Confined *confined, int *ret_listener_fd,
                  Error *err);
