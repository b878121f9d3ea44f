/* Answers in a guest as cloche-proxy would, by passing everything to the real one outside. */
#pragma once

#include "egress/proxy_settings.h"

/* A ProxyStandIn, whose context is the Link. */
int proxy_stand_in_start(void *link, const ProxySpec *spec, int socket_fd, Error *err);
