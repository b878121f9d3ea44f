#include "egress/helper/policy.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/address.h"
#include "base/alloc.h"
#include "base/lock.h"

enum { CONNECT_PATIENCE_MS = 10000 };

static int refuse(Connection *connection, Passage passage, Error *err)
{
    connection->passage = passage;
    return error_set(err, ERROR_FORBIDDEN, "%s port %u: %s", connection->host, connection->port,
                     passage_reason(passage));
}

static int enter(Gate *gate, const HostRule *target, Connection **ret_connection, Error *err)
{
    LOCK_GUARD(&gate->mutex);

    /* The last line of the ledger stands for all that did not fit. */
    bool full = gate->count >= MAX_CONNECTIONS - 1;
    if (gate->count < MAX_CONNECTIONS) {
        Connection *entry = &gate->connections[gate->count++];
        *entry = (Connection){ .port = target->port, .passage = PASSAGE_FAILED };
        snprintf(entry->host, sizeof(entry->host), "%s", target->host);
    }

    Connection *connection = *ret_connection = &gate->connections[gate->count - 1];
    if (full)
        return refuse(connection, PASSAGE_TOO_MANY, err);
    if (*target->host == '*' || !host_rules_cover(&gate->allowed, target))
        return refuse(connection, PASSAGE_NOT_ALLOWED, err);
    return 0;
}

/*
 * Not by a blocking connect(), after which a second one fails. Some versions of libcurl make one,
 * even when told that the socket is connected; this way the kernel takes it for the first's end.
 */
static int connect_to(const struct addrinfo *address)
{
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int failure = ETIMEDOUT;

    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS))
        return -1;
    if (poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, CONNECT_PATIENCE_MS) > 0)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){ sizeof(failure) });
    errno = failure;
    if (failure || fcntl(fd, F_SETFL, 0) < 0)
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    return TAKE_FD(fd);
}

static void note(Gate *gate, Connection *connection, const char *address, Passage passage)
{
    LOCK_GUARD(&gate->mutex);

    snprintf(connection->address, sizeof(connection->address), "%.45s", address);
    connection->passage = passage;
}

static bool is_permitted(const Gate *gate, const struct addrinfo *address, HostRule *numeric)
{
    return getnameinfo(address->ai_addr, address->ai_addrlen, numeric->host, sizeof(numeric->host),
                       NULL, 0, NI_NUMERICHOST) == 0 &&
           (host_address_is_public(address->ai_addr) ||
            host_rules_cover(&gate->operators, numeric));
}

int gate_admit(Gate *gate, const HostRule *target, Pass *pass, Error *err)
{
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    AUTO_FREE char *service = alloc_printf("%u", target->port);
    HostRule numeric = { .port = target->port };

    if (enter(gate, target, &pass->connection, err) < 0)
        return error_return(err);

    int code = getaddrinfo(target->host, service, &hints, &pass->addresses);
    if (code != 0)
        return error_set(err, ERROR_FAILED, "look up %s: %s", target->host, gai_strerror(code));
    for (const struct addrinfo *address = pass->addresses; address; address = address->ai_next)
        if (is_permitted(gate, address, &numeric))
            return 0;

    note(gate, pass->connection, numeric.host, PASSAGE_INNER_ADDRESS);
    LOCK_GUARD(&gate->mutex);
    return refuse(pass->connection, PASSAGE_INNER_ADDRESS, err);
}

int gate_connect(Gate *gate, const Pass *pass, int *ret_fd, Error *err)
{
    Connection *connection = pass->connection;
    HostRule numeric = { .port = connection->port };
    int failure = EHOSTUNREACH;

    for (const struct addrinfo *address = pass->addresses; address; address = address->ai_next) {
        if (!is_permitted(gate, address, &numeric))
            continue;

        note(gate, connection, numeric.host, PASSAGE_FAILED);
        *ret_fd = connect_to(address);
        if (*ret_fd >= 0) {
            note(gate, connection, numeric.host, PASSAGE_CONNECTED);
            return 0;
        }
        failure = errno;
    }
    error_format(err, ERROR_FAILED, failure, "connect to %s port %u", connection->host,
                 connection->port);
    return error_return(err);
}

void pass_free(Pass *pass)
{
    addresses_free(&pass->addresses);
}

int gate_charge(Gate *gate, Connection *connection, size_t sent, size_t received, Error *err)
{
    LOCK_GUARD(&gate->mutex);

    if (connection->passage == PASSAGE_TOO_MUCH || sent + received > gate->max_bytes - gate->bytes)
        return refuse(connection, PASSAGE_TOO_MUCH, err);
    gate->bytes += sent + received;
    connection->sent_bytes += sent;
    connection->received_bytes += received;
    return 0;
}

int gate_close(Gate *gate, int socket_fd, Error *err)
{
    pthread_mutex_lock(&gate->mutex);

    int status = message_send(socket_fd, MESSAGE_LEDGER, &(uint64_t){ gate->count }, NULL, err);
    for (size_t i = 0; status == 0 && i < gate->count; i++)
        status = message_send(socket_fd, MESSAGE_CONNECTION, &gate->connections[i], NULL, err);
    return status;
}
