#include "egress/helper/relay.h"

#include "base/file.h"
#include "egress/helper/request_head.h"

enum {
    CHUNK_BYTES = 32768,
    MAX_HEAD_BYTES = 65536,
    LINGER_SECONDS = 1,
};

typedef struct Direction {
    EgressPolicy *policy;
    Connection *connection;
    int from_fd;
    int to_fd;
    bool outward;
} Direction;

static void head_free(Head *head)
{
    buffer_free(&head->forward);
}

static bool pass_on(const Direction *direction, Bytes bytes)
{
    return policy_charge(direction->policy, direction->connection,
                         direction->outward ? bytes.size : 0, direction->outward ? 0 : bytes.size,
                         &(Error){ 0 }) == 0 &&
           file_write_fd(direction->to_fd, bytes) == 0;
}

static void *pump(void *context)
{
    const Direction *direction = context;
    char chunk[CHUNK_BYTES];
    ssize_t got;

    while ((got = read(direction->from_fd, chunk, sizeof(chunk))) > 0 &&
           pass_on(direction, (Bytes){ chunk, (size_t)got })) {
    }

    /* An end is passed on as an end. Anything else stops the other direction too. */
    shutdown(direction->to_fd, got == 0 ? SHUT_WR : SHUT_RDWR);
    if (got != 0)
        shutdown(direction->from_fd, SHUT_RDWR);
    return NULL;
}

static void answer_error(int client_fd, const char *status, const char *reason)
{
    AUTO(buffer_free) Buffer reply = { 0 };
    char unread[CHUNK_BYTES];

    buffer_printf(&reply,
                  "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                  "Connection: close\r\n\r\nCloche: %s\n",
                  status, strlen("Cloche: \n") + strlen(reason), reason);
    file_write_fd(client_fd, buffer_bytes(&reply));

    /* Closing on a body that has not been read would reset the connection, answer and all. */
    shutdown(client_fd, SHUT_WR);
    setsockopt(client_fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = LINGER_SECONDS },
               sizeof(struct timeval));
    while (read(client_fd, unread, sizeof(unread)) > 0) {
    }
}

/* Returns the size of the head at the front of `received`, or 0 if none came. */
static size_t read_head(int fd, Buffer *received)
{
    size_t size;

    while ((size = head_size(buffer_bytes(received))) == 0 && received->size < MAX_HEAD_BYTES) {
        ssize_t got = read(fd, buffer_reserve(received, CHUNK_BYTES), CHUNK_BYTES);
        if (got <= 0)
            break;
        buffer_commit(received, (size_t)got);
    }
    return size;
}

/* Leaves in `received` whatever came after the head. */
static int admit(EgressPolicy *policy, int client_fd, Buffer *received, Head *head,
                 ResolvedTarget *resolved, Error *err)
{
    size_t size = read_head(client_fd, received);

    if (size == 0 || !head_parse(bytes_head(buffer_bytes(received), size), head))
        return error_set(err, ERROR_PROTOCOL,
                         "the proxy takes CONNECT, or a request for an http:// URL");

    buffer_drop_front(received, size);
    return policy_admit(policy, &head->target, resolved, err);
}

/* Not every server says that it is about to close, and the client would send its next request. */
static void pass_on_reply_head(const Direction *direction)
{
    AUTO(buffer_free) Buffer received = { 0 };
    bool is_interim = true;
    size_t size;

    while (is_interim && (size = read_head(direction->from_fd, &received)) > 0) {
        AUTO(buffer_free) Buffer head = { 0 };
        is_interim = head_rewrite_reply(bytes_head(buffer_bytes(&received), size), &head);
        buffer_drop_front(&received, size);
        if (!pass_on(direction, buffer_bytes(&head)))
            return;
    }
    pass_on(direction, buffer_bytes(&received));
}

/* Once the server has finished, a client that keeps its socket must not keep its place here. */
static void join_soon(pthread_t thread, const Direction *outward)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LINGER_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
        return;
    shutdown(outward->from_fd, SHUT_RD);
    shutdown(outward->to_fd, SHUT_WR);
    pthread_join(thread, NULL);
}

void relay_serve(EgressPolicy *policy, int client_fd, atomic_int *unjudged)
{
    AUTO(buffer_free) Buffer received = { 0 };
    AUTO(head_free) Head head = { 0 };
    AUTO(resolved_target_free) ResolvedTarget resolved = { 0 };
    AUTO_CLOSE int server_fd = -1;
    pthread_t thread;
    Error err;

    int status = admit(policy, client_fd, &received, &head, &resolved, &err);
    --*unjudged;
    if (status == 0)
        status = policy_connect(policy, &resolved, &server_fd, &err);
    if (status < 0) {
        const char *other = status == -ERROR_PROTOCOL ? "400 Bad Request" : "502 Bad Gateway";
        answer_error(client_fd, status == -ERROR_FORBIDDEN ? "403 Forbidden" : other, err.message);
        return;
    }

    Direction outward = { policy, resolved.connection, client_fd, server_fd, true };
    Direction inward = { policy, resolved.connection, server_fd, client_fd, false };
    if (head.is_tunnel)
        file_write_fd(client_fd, bytes_of("HTTP/1.1 200 Connection established\r\n\r\n"));
    if (!pass_on(&outward, buffer_bytes(&head.forward)) ||
        !pass_on(&outward, buffer_bytes(&received)) ||
        pthread_create(&thread, NULL, pump, &outward) != 0)
        return;
    if (!head.is_tunnel)
        pass_on_reply_head(&inward);
    pump(&inward);
    join_soon(thread, &outward);
}
