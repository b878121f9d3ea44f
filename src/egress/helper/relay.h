/* Serves one connection from the sandbox: reads its head, asks the policy, and relays bytes. */
#pragma once

#include <stdatomic.h>

#include "egress/helper/policy.h"

/* Lowers *unjudged as soon as the policy has judged this connection, or never will. */
void relay_serve(EgressPolicy *policy, int client_fd, atomic_int *unjudged);
