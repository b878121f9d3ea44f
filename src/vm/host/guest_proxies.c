#include "vm/host/guest_proxies.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>

#include "backend/local/lease_sandbox.h"
#include "backend/local/package_resolve.h"
#include "base/file.h"
#include "egress/client.h"
#include "model/packages.h"
#include "sandbox/protocol.h"
#include "vm/protocol/proxy_tunnel.h"

/* Of one guest. They bound what it can make the service hold. */
enum {
    MAX_PROXIES = 64,
    MAX_SOCKETS = 1024,
    MAX_PORT = 0xffff,
};

struct GuestProxy {
    GuestProxies *all;
    Tunnel tunnel;
    size_t counted_sockets;
    TunnelSettings asked;
    Proxy proxy;
    bool has_begun;
    bool was_for_installer; /* whose far larger allowance is not for downloads to the disk */
    bool has_given_up;      /* a download, which the proxy may still be at */
    pthread_t thread;
    atomic_bool has_ended;
    LIST_ENTRY(GuestProxy) link;
};

static int refuse(Error *err)
{
    return error_set(err, ERROR_FORBIDDEN, "the guest asked for more than its tenant may reach");
}

/* Fills in the network of a spec. */
static int settle(const GuestProxy *self, ExecSpec *spec, Error *err)
{
    const RunConfig *config = self->all->config;
    const Tenant *tenant = self->all->tenant;
    const TunnelSettings *asked = &self->asked;

    if (asked->is_for_installer) {
        if (!tenant->allowed_packages.count)
            return refuse(err);
        package_allow_sources(&config->packages, packages_have_npm(&tenant->allowed_packages),
                              spec);
        return 0;
    }
    for (size_t i = 0; i < asked->endpoints.count; i++)
        if (!strlist_has(&tenant->endpoints, asked->endpoints.items[i]) ||
            i >= tenant->endpoints.count)
            return refuse(err);
    strlist_extend(&spec->endpoints, &asked->endpoints);
    strlist_extend(&spec->allowed_hosts, &asked->allowed);
    strlist_extend(&spec->network.hosts, &tenant->allowed_hosts);
    spec->network.bytes = config->network_bytes;
    return request_check_hosts("network.allow", &spec->allowed_hosts, &tenant->allowed_hosts, err);
}

static int begin(GuestProxy *self, Error *err)
{
    AUTO(spec_free) ExecSpec spec = { .kind = self->asked.is_for_session ? EXEC_STEP : EXEC_RUN };

    if (settle(self, &spec, err) < 0)
        return error_return(err);

    if (self->has_given_up)
        proxy_stop(&self->proxy);
    self->has_given_up = false;
    self->was_for_installer |= self->asked.is_for_installer;

    ProxySpec proxy = lease_proxy_spec(self->all->config, &spec, true);
    int status = proxy_start(&self->proxy, &proxy, err);
    self->has_begun = status == 0;
    return status;
}

/* The download waits on the disk, where it takes no memory however slowly the guest reads. */
static int fetch(GuestProxy *self, Bytes url, Error *err)
{
    const Cancel cancel = { channel_interrupt_fd(self->tunnel.channel), -1 };
    AUTO_FREE char *text = bytes_to_string(bytes_head(url, MAX_URL_BYTES));
    AUTO_CLOSE int fd = file_create_nameless(self->all->config->state);
    char piece[TUNNEL_PIECE_BYTES];
    ssize_t size;

    if (fd < 0)
        return error_errno(err, "make a file for a download");
    if (self->has_given_up)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    if (proxy_fetch(&self->proxy, text, fd, &cancel, -1, err) < 0) {
        self->has_given_up = err->kind == ERROR_CANCELLED;
        return error_return(err);
    }
    for (off_t offset = 0; (size = pread(fd, piece, sizeof(piece), offset)) > 0; offset += size) {
        if (cancel_wait(CANCEL_NEVER, cancel.request_fd, 0) == 0)
            return error_set(err, ERROR_CANCELLED, "cancelled");
        tunnel_send(&self->tunnel, TUNNEL_CHUNK, 0, (Bytes){ piece, (size_t)size });
    }
    return size < 0 ? error_errno(err, "read a download") : 0;
}

static int finish(GuestProxy *self, Error *err)
{
    AUTO(report_free) Report report = { 0 };
    const ConnectionList *log = &report.connections;
    int status = proxy_finish(&self->proxy, &report.connections, &report.events, err);

    self->has_begun = false;
    for (size_t i = 0; i < log->count; i++) {
        AUTO(codec_free) Codec codec = { 0 };

        codec_connection(&codec, &log->items[i]);
        tunnel_send(&self->tunnel, TUNNEL_CONNECTION, 0, buffer_bytes(&codec.bytes));
    }
    return status;
}

/*
 * The proxy tells of a failure by a reset, which only TCP has. Any process could reach the listener
 * meanwhile, so the pair is good only if its two ends are each other's.
 */
static bool make_tcp_pair(int *ret_ours, int *ret_theirs)
{
    AUTO_CLOSE int listener_fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    struct sockaddr_in caller = { 0 };
    socklen_t size = sizeof(address);

    *ret_ours = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener_fd < 0 || *ret_ours < 0 ||
        bind(listener_fd, (struct sockaddr *)&address, size) < 0 ||
        listen(listener_fd, SOMAXCONN) < 0 ||
        getsockname(listener_fd, (struct sockaddr *)&address, &size) < 0 ||
        connect(*ret_ours, (struct sockaddr *)&address, size) < 0 ||
        getsockname(*ret_ours, (struct sockaddr *)&address, &size) < 0)
        return false;
    *ret_theirs = accept4(listener_fd, (struct sockaddr *)&caller, &size, SOCK_CLOEXEC);
    return *ret_theirs >= 0 && memcmp(&caller, &address, sizeof(address)) == 0;
}

static void open_connection(GuestProxy *self, uint64_t number)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    Error err;

    if (self->all->socket_count < MAX_SOCKETS && make_tcp_pair(&ours, &theirs) &&
        message_send(self->proxy.socket_fd, MESSAGE_CLIENT, NULL, &theirs, &err) == 0)
        tunnel_add(&self->tunnel, number, TAKE_FD(ours));
    else
        tunnel_send(&self->tunnel, TUNNEL_RESET, number, bytes_of(""));
}

static bool log_refusal(const GuestProxy *self, const TunnelMessage *message)
{
    HostRule target = { .port = (unsigned)message->number };

    if (message->number > MAX_PORT || message->data.size >= sizeof(target.host))
        return false;
    memcpy(target.host, message->data.data, message->data.size);
    return message_send(self->proxy.socket_fd, MESSAGE_REFUSED, &target, NULL, &(Error){ 0 }) == 0;
}

static bool read_settings(GuestProxy *self, Bytes data)
{
    AUTO(codec_free) Codec codec = codec_reader(data);

    tunnel_settings_free(&self->asked);
    codec_tunnel_settings(&codec, &self->asked);
    return codec_is_whole(&codec);
}

/* Returns false if the message is out of turn or malformed. */
static bool answer(GuestProxy *self, const TunnelMessage *message)
{
    Error err;
    int status;

    if (!self->has_begun && message->kind != TUNNEL_SETTINGS && message->kind != TUNNEL_BEGIN)
        return false;
    switch (message->kind) {
    case TUNNEL_SETTINGS:
        return read_settings(self, message->data);
    case TUNNEL_OPEN:
        open_connection(self, message->number);
        return true;
    case TUNNEL_REFUSED:
        return log_refusal(self, message);
    case TUNNEL_BEGIN:
        status = begin(self, &err);
        break;
    case TUNNEL_FETCH:
        status = self->was_for_installer ? refuse(&err) : fetch(self, message->data, &err);
        break;
    case TUNNEL_FINISH:
        status = finish(self, &err);
        break;
    default:
        return false;
    }
    tunnel_send_done(&self->tunnel, self->proxy.is_started, status < 0 ? &err : NULL);
    return true;
}

static void count_sockets(GuestProxy *self, size_t count)
{
    self->all->socket_count += count - self->counted_sockets;
    self->counted_sockets = count;
}

static void *serve(void *context)
{
    GuestProxy *self = context;
    TunnelMessage message;
    int status;

    while ((status = tunnel_serve(&self->tunnel, -1, NO_DEADLINE, &message, &(Error){ 0 })) >= 0 &&
           (status == 0 || answer(self, &message)))
        count_sockets(self, self->tunnel.socket_count);
    proxy_stop(&self->proxy);
    tunnel_free(&self->tunnel);
    tunnel_settings_free(&self->asked);
    count_sockets(self, 0);
    self->has_ended = true;
    return NULL;
}

/* Returns how many are left. */
static size_t join(GuestProxies *proxies, bool waits)
{
    size_t left = 0;

    for (GuestProxy *next, *one = LIST_FIRST(&proxies->list); one; one = next) {
        next = LIST_NEXT(one, link);
        if (!waits && !one->has_ended) {
            left++;
            continue;
        }
        pthread_join(one->thread, NULL);
        LIST_REMOVE(one, link);
        free(one);
    }
    return left;
}

void guest_proxies_open(GuestProxies *proxies, ChannelMux *mux, const Id *id)
{
    Channel *channel;
    Error err;

    if (join(proxies, false) >= MAX_PROXIES || channel_join(mux, id, &channel, &err) < 0)
        return;

    GuestProxy *self = alloc_zeroed(sizeof(*self));
    self->all = proxies;
    if (tunnel_init(&self->tunnel, channel, true, &err) == 0 &&
        pthread_create(&self->thread, NULL, serve, self) == 0) {
        LIST_INSERT_HEAD(&proxies->list, self, link);
        return;
    }
    tunnel_free(&self->tunnel);
    free(self);
}

void guest_proxies_join(GuestProxies *proxies)
{
    join(proxies, true);
}
