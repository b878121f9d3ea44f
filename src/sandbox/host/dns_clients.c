#include "sandbox/host/dns_clients.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

/* One that is free, or whose asker has gone; or else each in its turn. */
static unsigned choose_place(const DnsClients *clients)
{
    struct pollfd ends[MAX_DNS_CLIENTS];

    for (unsigned i = 0; i < MAX_DNS_CLIENTS; i++) {
        if (clients->fds[i] < 0)
            return i;
        ends[i] = (struct pollfd){ .fd = clients->fds[i] };
    }
    poll(ends, MAX_DNS_CLIENTS, 0);
    for (unsigned i = 0; i < MAX_DNS_CLIENTS; i++)
        if (ends[i].revents & POLLHUP)
            return i;
    return clients->count % MAX_DNS_CLIENTS;
}

int dns_clients_add(DnsClients *clients)
{
    int ends[2];

    if (!clients->count) {
        memset(clients->fds, -1, sizeof(clients->fds));
        if ((clients->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0)
            return -errno;
    }
    clients->count = clients->count == UINT32_MAX ? 1 : clients->count + 1;

    unsigned place = choose_place(clients);
    fd_close(&clients->fds[place]);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;

    AUTO_CLOSE int theirs = ends[1];
    struct epoll_event event = { EPOLLIN | EPOLLRDHUP, { .u32 = place } };
    clients->fds[place] = ends[0];
    return epoll_ctl(clients->epoll_fd, EPOLL_CTL_ADD, ends[0], &event) < 0 ? -errno
                                                                            : TAKE_FD(theirs);
}

int dns_clients_fd(const DnsClients *clients)
{
    return clients->count ? clients->epoll_fd : -1;
}

bool dns_clients_serve(DnsClients *clients, const DnsStub *stub, EventList *events)
{
    struct epoll_event event;

    if (!clients->count || epoll_wait(clients->epoll_fd, &event, 1, 0) != 1)
        return false;

    int *fd = &clients->fds[event.data.u32];
    if (recv(*fd, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT) > 0) {
        dns_stub_serve(stub, *fd, events);
    } else {
        epoll_ctl(clients->epoll_fd, EPOLL_CTL_DEL, *fd, NULL);
        fd_close(fd);
    }
    return true;
}

void dns_clients_free(DnsClients *clients)
{
    for (unsigned i = 0; clients->count && i < MAX_DNS_CLIENTS; i++)
        fd_close(&clients->fds[i]);
    if (clients->count)
        fd_close(&clients->epoll_fd);
}
