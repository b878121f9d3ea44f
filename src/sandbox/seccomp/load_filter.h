/*
 * Loads the filters that sandbox/seccomp/write_filters.c has written. The caller has no_new_privs
 * set.
 */
#pragma once

#include "sandbox/protocol.h"

/* Loads the filter that the order calls for, and sets confined->is_held_fast. */
int seccomp_apply(const ConfineRequest *request, Confined *confined, int *ret_listener_fd,
                  Error *err);
