#include "vm/protocol/proxy_tunnel.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define MAX_MESSAGE_BYTES KIB(256)

struct TunnelSocket {
    uint64_t number;
    int fd;
    uint32_t events; /* that it is watched for */
    Buffer unwritten;
    bool awaits_taken;
    bool is_unwritable;
    bool has_sent_end;
    bool has_received_end;
};

void codec_tunnel_settings(Codec *codec, TunnelSettings *settings)
{
    codec_list(codec, &settings->allowed);
    codec_list(codec, &settings->endpoints);
    CODEC_FLAG(codec, settings->is_for_installer);
    CODEC_FLAG(codec, settings->is_for_session);
}

void tunnel_settings_free(TunnelSettings *settings)
{
    strlist_free(&settings->allowed);
    strlist_free(&settings->endpoints);
}

static void codec_message(Codec *codec, TunnelMessage *message)
{
    CODEC_NUMBER(codec, message->kind, TUNNEL_DONE);
    CODEC_NUMBER(codec, message->number, UINT64_MAX);
    message->data = codec_bytes(codec, message->data, MAX_MESSAGE_BYTES);
}

int tunnel_init(Tunnel *tunnel, Channel *channel, bool is_wary, Error *err)
{
    *tunnel = (Tunnel){ channel, is_wary, .epoll_fd = epoll_create1(EPOLL_CLOEXEC) };
    return tunnel->epoll_fd < 0 ? error_errno(err, "make a tunnel to the proxy") : 0;
}

/* A socket that has hung up would be reported even if no event were asked for. */
static void watch_for(const Tunnel *tunnel, TunnelSocket *socket, uint32_t events)
{
    int op = !events ? EPOLL_CTL_DEL : socket->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

    if (events != socket->events)
        epoll_ctl(tunnel->epoll_fd, op, socket->fd,
                  &(struct epoll_event){ events, { .u64 = socket->number } });
    socket->events = events;
}

static void drop(Tunnel *tunnel, TunnelSocket *socket)
{
    watch_for(tunnel, socket, 0);
    close(socket->fd);
    buffer_free(&socket->unwritten);
    *socket = tunnel->sockets[--tunnel->socket_count];
}

void tunnel_free(Tunnel *tunnel)
{
    while (tunnel->socket_count)
        drop(tunnel, tunnel->sockets);
    free(tunnel->sockets);
    codec_free(&tunnel->received);
    fd_close(&tunnel->epoll_fd);
    channel_free(tunnel->channel);
}

void tunnel_send(Tunnel *tunnel, TunnelKind kind, uint64_t number, Bytes data)
{
    AUTO(codec_free) Codec codec = { 0 };

    codec_message(&codec, &(TunnelMessage){ kind, number, data });
    if (tunnel->is_wary)
        channel_send(tunnel->channel, buffer_bytes(&codec.bytes));
    else
        channel_post(tunnel->channel, buffer_bytes(&codec.bytes));
}

void tunnel_send_done(Tunnel *tunnel, uint64_t number, const Error *failure)
{
    AUTO(codec_free) Codec codec = { 0 };

    if (failure) {
        Error copy = *failure;
        codec_error(&codec, &copy);
    }
    tunnel_send(tunnel, TUNNEL_DONE, number, buffer_bytes(&codec.bytes));
}

int tunnel_read_done(const TunnelMessage *message, Error *err)
{
    AUTO(codec_free) Codec codec = codec_reader(message->data);

    if (!message->data.size)
        return 0;
    *err = (Error){ 0 };
    codec_error(&codec, err);
    return error_return(err);
}

static TunnelSocket *find(const Tunnel *tunnel, uint64_t number)
{
    for (size_t i = 0; i < tunnel->socket_count; i++)
        if (tunnel->sockets[i].number == number)
            return &tunnel->sockets[i];
    return NULL;
}

static bool may_read(const TunnelSocket *socket)
{
    return !socket->awaits_taken && !socket->has_sent_end;
}

/* These two return false if the connection has failed. */

static bool write_some(Tunnel *tunnel, TunnelSocket *socket)
{
    Buffer *unwritten = &socket->unwritten;
    ssize_t size = send(socket->fd, unwritten->data, unwritten->size, MSG_DONTWAIT | MSG_NOSIGNAL);

    if (size < 0 && errno == EAGAIN)
        return true;

    /* What the peer wrote before it closed is still to be read, and then its end. */
    if (size < 0) {
        buffer_free(unwritten);
        socket->is_unwritable = true;
        return !socket->has_sent_end;
    }
    buffer_drop_front(unwritten, (size_t)size);
    if (!unwritten->size) {
        buffer_free(unwritten);
        tunnel_send(tunnel, TUNNEL_TAKEN, socket->number, bytes_of(""));
    }
    return true;
}

static bool read_some(Tunnel *tunnel, TunnelSocket *socket)
{
    char piece[TUNNEL_PIECE_BYTES];
    ssize_t size = recv(socket->fd, piece, sizeof(piece), MSG_DONTWAIT);

    if (size < 0)
        return errno == EAGAIN;
    if (size == 0 && socket->is_unwritable)
        return false;
    tunnel_send(tunnel, size ? TUNNEL_DATA : TUNNEL_END, socket->number,
                (Bytes){ piece, (size_t)size });
    socket->awaits_taken = size > 0;
    socket->has_sent_end = size == 0;
    return true;
}

static void relay(Tunnel *tunnel, TunnelSocket *socket)
{
    if ((socket->unwritten.size && !write_some(tunnel, socket)) ||
        (may_read(socket) && !read_some(tunnel, socket))) {
        tunnel_send(tunnel, TUNNEL_RESET, socket->number, bytes_of(""));
        drop(tunnel, socket);
    } else if (socket->has_sent_end && socket->has_received_end) {
        drop(tunnel, socket);
    } else {
        watch_for(tunnel, socket,
                  (may_read(socket) ? EPOLLIN : 0) | (socket->unwritten.size ? EPOLLOUT : 0));
    }
}

void tunnel_add(Tunnel *tunnel, uint64_t number, int fd)
{
    tunnel->sockets =
        alloc_resize(tunnel->sockets, (tunnel->socket_count + 1) * sizeof(TunnelSocket));

    TunnelSocket *socket = &tunnel->sockets[tunnel->socket_count++];
    *socket = (TunnelSocket){ number, .fd = fd };
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    relay(tunnel, socket);
}

bool tunnel_is_drained(const Tunnel *tunnel)
{
    for (size_t i = 0; i < tunnel->socket_count; i++) {
        int bytes = 0;

        ioctl(tunnel->sockets[i].fd, FIONREAD, &bytes);
        if (bytes || tunnel->sockets[i].awaits_taken)
            return false;
    }
    return true;
}

/* Returns false if it breaks the protocol. A message may cross its connection's RESET. */
static bool take_message(Tunnel *tunnel, const TunnelMessage *message)
{
    TunnelSocket *socket = find(tunnel, message->number);

    if (!socket)
        return true;
    switch (message->kind) {
    case TUNNEL_DATA:
        if (socket->unwritten.size || message->data.size > TUNNEL_PIECE_BYTES)
            return false;
        buffer_append(&socket->unwritten, message->data);
        break;
    case TUNNEL_TAKEN:
        socket->awaits_taken = false;
        break;
    case TUNNEL_END:
        shutdown(socket->fd, SHUT_WR);
        socket->has_received_end = true;
        break;
    default:
        setsockopt(socket->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
                   sizeof(struct linger));
        drop(tunnel, socket);
        return true;
    }
    relay(tunnel, socket);
    return true;
}

static void relay_those_ready(Tunnel *tunnel)
{
    struct epoll_event events[64];
    int count = epoll_wait(tunnel->epoll_fd, events, ARRAY_SIZE(events), 0);

    for (int i = 0; i < count; i++) {
        TunnelSocket *socket = find(tunnel, events[i].data.u64);
        if (socket)
            relay(tunnel, socket);
    }
}

int tunnel_serve(Tunnel *tunnel, int fd, uint64_t deadline_ms, TunnelMessage *ret_message,
                 Error *err)
{
    Codec *codec = &tunnel->received;

    codec_free(codec);
    codec->is_reading = true;
    if (fd >= 0)
        epoll_ctl(tunnel->epoll_fd, EPOLL_CTL_ADD, fd,
                  &(struct epoll_event){ EPOLLIN, { .u64 = UINT64_MAX } });

    int status = channel_receive(tunnel->channel, &(Cancel){ tunnel->epoll_fd, -1 }, deadline_ms,
                                 MAX_MESSAGE_BYTES, &codec->bytes);
    if (fd >= 0)
        epoll_ctl(tunnel->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
    relay_those_ready(tunnel);
    if (status == -ERROR_CANCELLED || status == -ERROR_TIMEOUT)
        return 0;
    if (status < 0)
        return error_set(err, ERROR_HUNG_UP, "the tunnel to the proxy has ended");

    *ret_message = (TunnelMessage){ 0 };
    codec_message(codec, ret_message);
    if (!codec_is_whole(codec) ||
        (ret_message->kind <= TUNNEL_RESET && !take_message(tunnel, ret_message)))
        return error_set(err, ERROR_PROTOCOL, "the tunnel's other end broke the protocol");
    return ret_message->kind > TUNNEL_RESET;
}
