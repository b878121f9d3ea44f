#include "vm/guest/proxy_stand_in.h"

#include <sys/epoll.h>

#include "base/clock.h"
#include "base/file.h"
#include "sandbox/protocol.h"
#include "vm/protocol/link.h"
#include "vm/protocol/proxy_tunnel.h"

enum { DRAIN_TIMEOUT_MS = 1000 };

typedef struct StandIn {
    Tunnel tunnel;
    int socket_fd;
    int listener_fd;
    int epoll_fd; /* of those two */
    bool is_accepting;
    uint64_t connections; /* so far */
} StandIn;

/* The rest wait in the listener's backlog. Returns whether it took one. */
static bool accept_one(StandIn *self)
{
    bool has_room = self->listener_fd >= 0 && self->tunnel.socket_count < MAX_TUNNEL_SOCKETS;

    if (has_room != self->is_accepting)
        epoll_ctl(self->epoll_fd, has_room ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, self->listener_fd,
                  &(struct epoll_event){ .events = EPOLLIN });
    self->is_accepting = has_room;

    int fd = has_room ? accept4(self->listener_fd, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    tunnel_send(&self->tunnel, TUNNEL_OPEN, ++self->connections, bytes_of(""));
    tunnel_add(&self->tunnel, self->connections, fd);
    return true;
}

static int await_message(StandIn *self, TunnelMessage *ret_message, Error *err)
{
    int status;

    while ((status = tunnel_serve(&self->tunnel, -1, NO_DEADLINE, ret_message, err)) == 0) {
    }
    return status < 0 ? status : 0;
}

static int begin(StandIn *self, Error *err)
{
    AUTO_CLOSE int ca_fd = -1;
    TunnelMessage done;

    if (message_receive(self->socket_fd, MESSAGE_BEGIN, NULL, &ca_fd, err) < 0)
        return error_return(err);
    tunnel_send(&self->tunnel, TUNNEL_BEGIN, 0, bytes_of(""));
    if (await_message(self, &done, err) < 0 || tunnel_read_done(&done, err) < 0)
        return error_return(err);
    return message_send(self->socket_fd, MESSAGE_READY, NULL, NULL, err);
}

/* Whoever gives a download up closes its socket. */
static int fetch(StandIn *self, Error *err)
{
    int fds[FETCH_FD_COUNT];
    char url[MAX_URL_BYTES + 1] = { 0 };
    TunnelMessage message;
    Error failure = { 0 };

    if (message_receive(self->socket_fd, MESSAGE_FETCH, NULL, fds, err) < 0)
        return error_return(err);

    AUTO_CLOSE int socket_fd = fds[FETCH_SOCKET];
    AUTO_CLOSE int file_fd = fds[FETCH_FILE];
    recv(socket_fd, url, MAX_URL_BYTES, 0);
    tunnel_send(&self->tunnel, TUNNEL_FETCH, 0, bytes_of(url));
    for (;;) {
        int status =
            tunnel_serve(&self->tunnel, failure.kind ? -1 : socket_fd, NO_DEADLINE, &message, err);
        if (status < 0)
            return status;
        if (status && message.kind == TUNNEL_DONE)
            break;
        if (!failure.kind && status && file_write_fd(file_fd, message.data) < 0)
            error_format(&failure, ERROR_INPUT, errno, "keep the download");
        if (!failure.kind && cancel_wait(CANCEL_NEVER, socket_fd, 0) == 0)
            error_format(&failure, ERROR_CANCELLED, 0, "cancelled");
        if (failure.kind)
            channel_interrupt(self->tunnel.channel);
    }

    fd_close(&file_fd);
    if (failure.kind || tunnel_read_done(&message, &failure) < 0)
        message_send_failure(socket_fd, &failure);
    else
        message_send(socket_fd, MESSAGE_READY, NULL, NULL, &failure);
    return 0;
}

static int pass_refusal(StandIn *self, Error *err)
{
    HostRule target;

    if (message_receive(self->socket_fd, MESSAGE_REFUSED, &target, NULL, err) < 0)
        return error_return(err);
    tunnel_send(&self->tunnel, TUNNEL_REFUSED, target.port, bytes_of(target.host));
    return 0;
}

/* A program may send and exit at once. That must still reach the proxy before its end does. */
static int drain(StandIn *self, Error *err)
{
    uint64_t deadline_ms = clock_now_ms() + DRAIN_TIMEOUT_MS;

    while (clock_now_ms() < deadline_ms) {
        if (accept_one(self))
            continue;
        if (tunnel_is_drained(&self->tunnel))
            break;
        if (tunnel_serve(&self->tunnel, -1, deadline_ms, &(TunnelMessage){ 0 }, err) < 0)
            return error_return(err);
    }
    epoll_ctl(self->epoll_fd, EPOLL_CTL_DEL, self->listener_fd, NULL);
    fd_close(&self->listener_fd);
    self->is_accepting = false;
    return 0;
}

static int finish(StandIn *self, Error *err)
{
    AUTO_FREE Connection *entries = NULL;
    ConnectionLog log = { 0 };
    TunnelMessage message;

    if (message_receive(self->socket_fd, MESSAGE_KILL, NULL, NULL, err) < 0 || drain(self, err) < 0)
        return error_return(err);
    tunnel_send(&self->tunnel, TUNNEL_FINISH, 0, bytes_of(""));
    do {
        if (await_message(self, &message, err) < 0)
            return error_return(err);

        AUTO(codec_free) Codec codec = codec_reader(message.data);
        if (message.kind == TUNNEL_CONNECTION)
            codec_connection(&codec, ARRAY_PUSH(entries, log.count));
    } while (message.kind != TUNNEL_DONE);

    log.open_count = message.number;
    if (tunnel_read_done(&message, err) < 0 ||
        message_send(self->socket_fd, MESSAGE_CONNECTION_LOG, &log, NULL, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < log.count; i++)
        if (message_send(self->socket_fd, MESSAGE_CONNECTION, &entries[i], NULL, err) < 0)
            return error_return(err);
    return 0;
}

static int serve_request(StandIn *self, Error *err)
{
    switch (message_peek(self->socket_fd)) {
    case MESSAGE_BEGIN:
        return begin(self, err);
    case MESSAGE_LISTEN:
        return message_receive(self->socket_fd, MESSAGE_LISTEN, NULL, &self->listener_fd, err);
    case MESSAGE_REFUSED:
        return pass_refusal(self, err);
    case MESSAGE_FETCH:
        return fetch(self, err);
    default:
        return finish(self, err);
    }
}

static void stand_in_free(StandIn *self)
{
    tunnel_free(&self->tunnel);
    fd_close(&self->socket_fd);
    fd_close(&self->listener_fd);
    fd_close(&self->epoll_fd);
    free(self);
}

/* Until its socket is closed. */
static void *serve(void *context)
{
    StandIn *self = context;
    Error err;

    do
        accept_one(self);
    while (tunnel_serve(&self->tunnel, self->epoll_fd, NO_DEADLINE, &(TunnelMessage){ 0 }, &err) >=
               0 &&
           (cancel_wait(CANCEL_NEVER, self->socket_fd, 0) < 0 || serve_request(self, &err) == 0));
    message_send_failure(self->socket_fd, &err);
    stand_in_free(self);
    return NULL;
}

int proxy_stand_in_start(void *link, const ProxySpec *spec, int socket_fd, Error *err)
{
    AUTO_CLOSE int own_fd = socket_fd;
    AUTO(codec_free) Codec settings = { 0 };
    Id id = id_new();
    Channel *channel;
    pthread_t thread;

    if (channel_join(link_mux(link), &id, &channel, err) < 0)
        return error_return(err);

    StandIn *self = alloc_zeroed(sizeof(*self));
    *self = (StandIn){ .socket_fd = TAKE_FD(own_fd),
                       .listener_fd = -1,
                       .epoll_fd = epoll_create1(EPOLL_CLOEXEC) };
    if (tunnel_init(&self->tunnel, channel, false, err) == 0 &&
        epoll_ctl(self->epoll_fd, EPOLL_CTL_ADD, socket_fd,
                  &(struct epoll_event){ .events = EPOLLIN }) == 0) {
        codec_tunnel_settings(&settings,
                              &(TunnelSettings){ *spec->allowed, *spec->endpoint_names,
                                                 spec->has_any_public_host, spec->is_for_session });
        link_send(link, LINK_PROXY, bytes_of(id.text));
        tunnel_send(&self->tunnel, TUNNEL_SETTINGS, 0, buffer_bytes(&settings.bytes));
        if ((errno = pthread_create(&thread, NULL, serve, self)) == 0) {
            pthread_detach(thread);
            return 0;
        }
    }
    error_format(err, ERROR_FAILED, errno, "reach the proxy");
    stand_in_free(self);
    return error_return(err);
}
