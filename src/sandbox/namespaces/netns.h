/* A sandbox's whole network: its own loopback, and a DNS stub there that Cloche answers. */
#pragma once

#include "sandbox/isolation.h"

int netns_set_up(int *ret_dns_fd, Error *err);

/* A socket stays in the network where it was made, whoever accepts on it. */
int netns_listen_for_proxy(const Slot *slot, int *ret_listener_fd, Error *err);
