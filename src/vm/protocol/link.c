#include "vm/protocol/link.h"

#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/lock.h"

#define BACKLOG_BYTES MIB(4)
#define READ_BYTES KIB(64)

enum { MAX_SUBJECT_BYTES = 160 };

typedef struct Header {
    uint32_t subject_bytes;
    uint32_t body_bytes;
} Header;

struct Link {
    int fd;
    int wake_fd;
    bool is_wary;
    LinkHandler handler;
    ChannelMux *mux;
    Buffer inbox;

    pthread_mutex_t mutex;
    Buffer outbox;
    size_t written; /* of that */
};

/* With the lock held. A failure shows at the next read. */
static void write_some(Link *link)
{
    while (link->written < link->outbox.size) {
        ssize_t size =
            write(link->fd, link->outbox.data + link->written, link->outbox.size - link->written);
        if (size <= 0)
            break;
        link->written += (size_t)size;
    }
    if (link->written == link->outbox.size) {
        buffer_free(&link->outbox);
        link->written = 0;
    } else if (link->written > link->outbox.size / 2) {
        buffer_drop_front(&link->outbox, link->written);
        link->written = 0;
    }
}

void link_send(Link *link, const char *subject, Bytes body)
{
    Header header = { (uint32_t)strlen(subject), (uint32_t)body.size };
    LOCK_GUARD(&link->mutex);

    buffer_append(&link->outbox, (Bytes){ (const char *)&header, sizeof(header) });
    buffer_append(&link->outbox, bytes_of(subject));
    buffer_append(&link->outbox, body);
    write_some(link);
    if (link->outbox.size)
        eventfd_write(link->wake_fd, 1);
}

void link_wake(Link *link)
{
    eventfd_write(link->wake_fd, 1);
}

static void send_frame(void *link, const char *subject, const char *bounce, Bytes body)
{
    (void)bounce;
    link_send(link, subject, body);
}

int link_new(int fd, bool is_wary, LinkHandler handler, Link **ret_link, Error *err)
{
    AUTO_CLOSE int own_fd = fd;
    AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (wake_fd < 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0 || fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
        return error_errno(err, "open the link");

    Link *link = *ret_link = alloc_zeroed(sizeof(*link));
    *link = (Link){ TAKE_FD(own_fd), TAKE_FD(wake_fd), is_wary, handler,
                    .mutex = PTHREAD_MUTEX_INITIALIZER };
    link->mux = mux_new(LINK_ADDRESS, (Carrier){ send_frame, .context = link });
    return 0;
}

void link_disconnect(Link *link)
{
    if (link)
        mux_disconnect(link->mux);
}

void link_free(Link *link)
{
    if (!link)
        return;
    link_disconnect(link);
    mux_release(link->mux);
    close(link->fd);
    close(link->wake_fd);
    buffer_free(&link->inbox);
    buffer_free(&link->outbox);
    free(link);
}

ChannelMux *link_mux(const Link *link)
{
    return link->mux;
}

static size_t backlog_bytes(Link *link)
{
    LOCK_GUARD(&link->mutex);

    write_some(link);
    return link->outbox.size - link->written;
}

static bool may_read(Link *link)
{
    return !link->is_wary || backlog_bytes(link) < BACKLOG_BYTES;
}

/* One small frame can ask for a whole window again, so the backlog is looked at for each. */
static int hand_out(Link *link, Error *err)
{
    Bytes rest = buffer_bytes(&link->inbox);
    Header header;

    while (rest.size >= sizeof(header) && may_read(link)) {
        memcpy(&header, rest.data, sizeof(header));
        if (header.subject_bytes > MAX_SUBJECT_BYTES || header.body_bytes > MESSAGE_BYTES)
            return error_set(err, ERROR_PROTOCOL, "it broke the protocol");

        Bytes message = bytes_skip(rest, sizeof(header));
        if (message.size < header.subject_bytes + header.body_bytes)
            break;

        AUTO_FREE char *subject = bytes_to_string(bytes_head(message, header.subject_bytes));
        Bytes body = bytes_head(bytes_skip(message, header.subject_bytes), header.body_bytes);
        if (bytes_starts_with(bytes_of(subject), FRAME_PREFIX))
            mux_receive(link->mux, subject, body);
        else
            link->handler.on_message(link->handler.context, subject, body);
        rest = bytes_skip(message, header.subject_bytes + header.body_bytes);
    }
    buffer_drop_front(&link->inbox, link->inbox.size - rest.size);
    return 0;
}

int link_serve(Link *link, const Cancel *cancel, int timeout_ms, Error *err)
{
    bool has_room = may_read(link) && link->inbox.size < 2 * MESSAGE_BYTES;
    struct pollfd fds[2 + CANCEL_FDS] = {
        { link->fd, (short)((has_room ? POLLIN : 0) | (backlog_bytes(link) ? POLLOUT : 0)), 0 },
        { link->wake_fd, POLLIN, 0 },
    };

    cancel_watch(cancel, fds + 2);
    poll(fds, ARRAY_SIZE(fds), timeout_ms);
    if (fds[1].revents)
        eventfd_read(link->wake_fd, &(eventfd_t){ 0 });
    if (fds[0].revents & ~POLLOUT) {
        ssize_t size = read(link->fd, buffer_reserve(&link->inbox, READ_BYTES), READ_BYTES);
        if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
            return error_set(err, ERROR_HUNG_UP, "it has ended");
        buffer_commit(&link->inbox, size < 0 ? 0 : (size_t)size);
    }
    if (hand_out(link, err) < 0)
        return error_return(err);
    return cancel_fired(fds + 2) ? error_set(err, ERROR_CANCELLED, "cancelled") : 0;
}

bool link_read_id(Bytes body, Id *ret_id)
{
    AUTO_FREE char *text = bytes_to_string(bytes_head(body, sizeof(Id)));

    return id_parse(text, ret_id);
}
