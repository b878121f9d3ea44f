#include "egress/client.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/install.h"
#include "base/process.h"
#include "sandbox/host/launcher_client.h"

static int spawn(Proxy *proxy, const ProxySpec *spec, Error *err)
{
    AUTO_FREE char *path = alloc_printf("%s/" INSTALL_PROXY, spec->install_folder);
    AUTO_CLOSE int settings_fd = -1;
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    pid_t pid = 0;

    if (launcher_socket_pair(SOCK_SEQPACKET, &ours, &theirs, err) < 0)
        return error_return(err);
    if (spec->stand_in.start) {
        if (spec->stand_in.start(spec->stand_in.context, spec, TAKE_FD(theirs), err) < 0)
            return error_return(err);
    } else if (proxy_settings_write(spec, &settings_fd, err) < 0 ||
               message_send(ours, MESSAGE_PROXY_SETTINGS, NULL, &settings_fd, err) < 0 ||
               process_spawn((char *[]){ path, NULL }, (char *[]){ NULL }, theirs, HELPER_SOCKET_FD,
                             &pid, err) < 0) {
        return error_return(err);
    }
    *proxy = (Proxy){ true, pid, TAKE_FD(ours), spec->is_for_session };
    return 0;
}

/* If the proxy has failed already, its answer says why. */
static int begin(const Proxy *proxy, const char *ca_path, Error *err)
{
    AUTO_CLOSE int ca_fd = ca_path ? open(ca_path, O_RDONLY | O_CLOEXEC) : -1;

    if (ca_path && ca_fd < 0)
        return error_errno(err, "read the certificates in %s", ca_path);
    if (message_send(proxy->socket_fd, MESSAGE_BEGIN, NULL, &ca_fd, err) < 0 &&
        err->kind != ERROR_HUNG_UP)
        return error_return(err);
    return message_receive(proxy->socket_fd, MESSAGE_READY, NULL, NULL, err);
}

int proxy_start(Proxy *proxy, const ProxySpec *spec, Error *err)
{
    if (proxy->is_for_session && begin(proxy, spec->ca_path, err) == 0)
        return 0;
    proxy_stop(proxy);
    if (spawn(proxy, spec, err) < 0)
        return error_return(err);
    if (begin(proxy, spec->ca_path, err) == 0)
        return 0;
    proxy_stop(proxy);
    return error_wrap(err, "start the proxy");
}

void proxy_stop(Proxy *proxy)
{
    if (!proxy->is_started)
        return;
    close(proxy->socket_fd);
    if (proxy->pid) {
        kill(proxy->pid, SIGKILL);
        process_wait(proxy->pid);
    }
    *proxy = (Proxy){ 0 };
}

int proxy_fetch(const Proxy *proxy, const char *url, int out_fd, const Cancel *cancel,
                int timeout_ms, Error *err)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;

    if (ipc_pair(SOCK_SEQPACKET, &ours, &theirs, err) < 0)
        return error_return(err);
    if (send(ours, url, strlen(url), MSG_NOSIGNAL) < 0)
        return error_errno(err, "hand the proxy a URL");
    if (message_send(proxy->socket_fd, MESSAGE_FETCH, NULL,
                     (int[]){ [FETCH_SOCKET] = theirs, [FETCH_FILE] = out_fd }, err) < 0)
        return error_return(err);
    fd_close(&theirs);

    int status = cancel_wait(cancel, ours, timeout_ms);
    if (status == -ERROR_CANCELLED)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    if (status < 0)
        return error_set(err, ERROR_INPUT, "the downloads took longer than wall_ms");

    status = message_receive(ours, MESSAGE_READY, NULL, NULL, err);
    if (status < 0 && status != -ERROR_FORBIDDEN && status != -ERROR_HUNG_UP)
        err->kind = ERROR_INPUT;
    return status < 0 ? error_return(err) : 0;
}

/* The proxy has read hostile bytes, so its messages are checked too. */
static int receive_connection(const Proxy *proxy, ConnectionList *connections, EventList *events,
                              Error *err)
{
    Connection entry;

    if (message_receive(proxy->socket_fd, MESSAGE_CONNECTION, &entry, NULL, err) < 0)
        return error_return(err);
    if ((unsigned)entry.verdict >= EGRESS_COUNT || !memchr(entry.host, '\0', sizeof(entry.host)) ||
        !memchr(entry.address, '\0', sizeof(entry.address)))
        return error_set(err, ERROR_PROTOCOL, "an entry is malformed");

    *ARRAY_PUSH(connections->items, connections->count) = entry;
    if (egress_verdict_reason(entry.verdict))
        event_add(events, EVENT_NETWORK, SOURCE_PROXY, "was refused %s port %u: %s", entry.host,
                  entry.port, egress_verdict_reason(entry.verdict));
    return 0;
}

int proxy_finish(Proxy *proxy, ConnectionList *connections, EventList *events, Error *err)
{
    ConnectionLog log = { 0 };

    if (!proxy->is_started)
        return 0;

    int status = message_send(proxy->socket_fd, MESSAGE_KILL, NULL, NULL, err);
    if (status == 0)
        status = message_receive(proxy->socket_fd, MESSAGE_CONNECTION_LOG, &log, NULL, err);
    for (uint64_t i = 0; status == 0 && i < log.count && i < MAX_CONNECTIONS; i++)
        status = receive_connection(proxy, connections, events, err);

    if (status < 0 || !proxy->is_for_session || !log.open_count || log.count > MAX_CONNECTIONS)
        proxy_stop(proxy);
    return status < 0 ? error_wrap(err, "read the proxy's connection log") : 0;
}
