/*
 * Answers the system calls that the filter stops and reports.
 *
 * A forbidden call is refused. A connection or a send is noted, and the isolation mode answers it.
 * But a TCP connection to an allowed host is made to the proxy instead, which is told the host and
 * judges it. So a program that changes the address meanwhile gets no more than by asking the proxy.
 */
#pragma once

#include <linux/seccomp.h>
#include <sys/socket.h>

#include "model/security_event.h"
#include "sandbox/host/dns_clients.h"
#include "sandbox/isolation.h"

/* See sandbox/host/fast_exit.h. */
typedef struct FastExit {
    uint64_t call_id;
    int status;
    bool asks_for_colder_start; /* in place of ending */
} FastExit;

typedef struct ProxyRoute {
    DnsStub dns_stub;
    int proxy_fd; /* Cloche's socket to the proxy, or -1 */
} ProxyRoute;

/* What Cloche keeps in place of a network namespace. All zeroes is a new one. */
typedef struct EmulatedNetwork {
    DnsClients dns_clients;
    uint16_t last_port;
} EmulatedNetwork;

/* The sandbox that a call comes from. */
typedef struct CallOrigin {
    const IsolationMode *mode;
    uid_t run_uid; /* for these two, see Slot */
    const char *slot_root;
    EmulatedNetwork *network;
} CallOrigin;

/* A call that the filter has stopped. */
struct StoppedCall {
    struct seccomp_notif notif;
    int listener_fd;
    CallOrigin origin;
    const ProxyRoute *route;
    EventList *events;

    /* Of several, an IP address if there is one. All zeroes if none can be read. It ends with a
     * NUL. */
    struct sockaddr_storage address;
};

/* Answers one call, unless it is a fast exit: then it returns true. `listener_fd` must be readable.
 */
bool seccomp_notify_serve(CallOrigin origin, int listener_fd, const ProxyRoute *route,
                          EventList *events, FastExit *ret_fast_exit);

/* Gives the caller a copy of `fd`. A `place` of -1 is the lowest that is free. Returns the place.
 */
int seccomp_notify_hand_over(const StoppedCall *call, int fd, int place, bool close_on_exec);

void seccomp_notify_refuse(int listener_fd, uint64_t call_id);

/* Whether a call is still waiting for its answer. */
bool seccomp_notify_is_pending(int listener_fd, uint64_t call_id);

/* Whether an address is an IP address other than the sandbox's own. */
bool seccomp_notify_is_outside(const struct sockaddr_storage *address);

static inline bool seccomp_notify_is_ip(const struct sockaddr_storage *address)
{
    return address->ss_family == AF_INET || address->ss_family == AF_INET6;
}
