#include "sandbox/proxy/gate.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "base/address.h"
#include "base/alloc.h"
#include "base/lock.h"

enum { CONNECT_PATIENCE_SECONDS = 10 };

static int refuse(Connection *connection, Passage passage, Error *err)
{
    connection->passage = passage;
    return error_set(err, EPERM, "%s port %u: %s", connection->host, connection->port,
                     passage_reason(passage));
}

int gate_admit(Gate *gate, const HostRule *target, Connection **ret_connection, Error *err)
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

static int connect_to(const struct addrinfo *address)
{
    struct timeval patience = { .tv_sec = CONNECT_PATIENCE_SECONDS };
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0)
        return -1;
    if (connect(fd, address->ai_addr, address->ai_addrlen) < 0) {
        errno = errno == EINPROGRESS ? ETIMEDOUT : errno;
        return -1;
    }
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ 0 }, sizeof(struct timeval));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    return TAKE_FD(fd);
}

static void note(Gate *gate, Connection *connection, const char *address, Passage passage)
{
    LOCK_GUARD(&gate->mutex);

    snprintf(connection->address, sizeof(connection->address), "%.45s", address);
    connection->passage = passage;
}

int gate_connect(Gate *gate, Connection *connection, int *ret_fd, Error *err)
{
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    AUTO_FREE char *service = alloc_printf("%u", connection->port);
    AUTO(addresses_free) struct addrinfo *found = NULL;
    HostRule numeric = { .port = connection->port };
    int failure = 0;

    int code = getaddrinfo(connection->host, service, &hints, &found);
    if (code != 0)
        return error_set(err, EHOSTUNREACH, "look up %s: %s", connection->host, gai_strerror(code));

    for (const struct addrinfo *address = found; address; address = address->ai_next) {
        if (getnameinfo(address->ai_addr, address->ai_addrlen, numeric.host, sizeof(numeric.host),
                        NULL, 0, NI_NUMERICHOST) != 0 ||
            (!host_address_is_public(address->ai_addr) &&
             !host_rules_cover(&gate->operators, &numeric)))
            continue;

        note(gate, connection, numeric.host, PASSAGE_FAILED);
        *ret_fd = connect_to(address);
        if (*ret_fd >= 0) {
            note(gate, connection, numeric.host, PASSAGE_CONNECTED);
            return 0;
        }
        failure = errno;
    }
    if (failure) {
        error_format(err, EHOSTUNREACH, failure, "connect to %s port %s", connection->host,
                     service);
        return error_return(err);
    }

    note(gate, connection, numeric.host, PASSAGE_INNER_ADDRESS);
    LOCK_GUARD(&gate->mutex);
    return refuse(connection, PASSAGE_INNER_ADDRESS, err);
}

int gate_charge(Gate *gate, Connection *connection, size_t sent, size_t received, Error *err)
{
    LOCK_GUARD(&gate->mutex);

    if (sent + received > gate->max_bytes - gate->bytes)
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
