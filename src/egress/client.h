/* Cloche's side of cloche-proxy, of which each run that may use the network has its own. */
#pragma once

#include <sys/types.h>

#include "base/cancel.h"
#include "egress/proxy_settings.h"
#include "model/connection_log.h"
#include "model/security_event.h"

/* All zeroes is one that was never started. */
typedef struct Proxy {
    bool is_started;
    pid_t pid; /* 0 for a stand-in */
    int socket_fd;
    bool is_for_session;
} Proxy;

/* One that is still there from a session's last step goes on, with an empty log and new caps. */
int proxy_start(Proxy *proxy, const ProxySpec *spec, Error *err);
void proxy_stop(Proxy *proxy);

/* Downloads into `out_fd`. A refusal is ERROR_FORBIDDEN, and a failed download ERROR_INPUT. */
int proxy_fetch(const Proxy *proxy, const char *url, int out_fd, const Cancel *cancel,
                int timeout_ms, Error *err);

/*
 * Takes its connection log and stops it. Each refusal is an event as well. A session's stays if it
 * has open connections, and moves no byte until it is started again.
 */
int proxy_finish(Proxy *proxy, ConnectionList *connections, EventList *events, Error *err);
