/* What Cloche and its helpers say to each other. */
#include <fcntl.h>
#include <sys/socket.h>

#include "fuzz.h"
#include "model/check_result.h"
#include "model/table_summary.h"
#include "sandbox/protocol.h"

enum { MOST_FDS = INIT_FD_COUNT + 2 };

static void send_raw(int socket_fd, Bytes packet, size_t fd_count)
{
    AUTO_CLOSE int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(MOST_FDS * sizeof(int))];
    } control = { .header = { CMSG_LEN(fd_count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
    struct msghdr header = {
        .msg_iov = &(struct iovec){ (void *)packet.data, packet.size },
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = fd_count ? CMSG_SPACE(fd_count * sizeof(int)) : 0,
    };

    for (size_t i = 0; i < fd_count; i++)
        memcpy(control.space + CMSG_LEN(i * sizeof(int)), &fd, sizeof(int));
    assert(sendmsg(socket_fd, &header, 0) == (ssize_t)packet.size);
}

/* A bit for each descriptor that is open, of the few that a message could have become. */
static uint32_t open_fds(void)
{
    uint32_t bits = 0;

    for (int fd = 0; fd < 32; fd++)
        bits |= (uint32_t)(fcntl(fd, F_GETFD) >= 0) << fd;
    return bits;
}

/* The type that is awaited, the number of descriptors attached, and then the packet. */
static void message(Bytes input)
{
    MessageType type = (MessageType)fuzz_choose(&input, MESSAGE_TYPE_COUNT);
    size_t fd_count = fuzz_choose(&input, MOST_FDS + 1);
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    int fds[INIT_FD_COUNT];
    char body[sizeof(Error)];
    Error err;

    memset(fds, -1, sizeof(fds));
    assert(ipc_pair(SOCK_SEQPACKET, &ours, &theirs, &err) == 0);
    send_raw(theirs, input, fd_count);

    uint32_t open_before = open_fds();
    MessageType waiting = message_peek(ours);
    if (message_receive(ours, type, body, fds, &err) == 0)
        assert(waiting == type);
    else
        assert(memchr(err.message, '\0', sizeof(err.message)));
    message_close_fds(fds, ARRAY_SIZE(fds));
    assert(open_fds() == open_before);
}

static void list(Bytes input)
{
    AUTO(strlist_free) StrList first = { 0 };
    AUTO(strlist_free) StrList second = { 0 };
    AUTO(buffer_free) Buffer wire = { 0 };

    if (!strlist_unpack(&input, &first))
        return;
    strlist_pack(&first, &wire);

    Bytes rest = buffer_bytes(&wire);
    assert(strlist_unpack(&rest, &second) && rest.size == 0 && second.count == first.count);
    for (size_t i = 0; i < first.count; i++)
        assert(strcmp(first.items[i], second.items[i]) == 0);
}

static void check(Bytes input)
{
    json_auto_t *value = json_loadb(input.data, input.size, JSON_ALLOW_NUL, NULL);
    AUTO(checks_free) Checks checks = { 0 };
    Error err;

    if (check_read("check", value, &checks, &err) < 0)
        return;

    json_auto_t *wire = check_to_wire(&checks.items[0]);
    assert(check_read("check", wire, &checks, &err) == 0);

    json_auto_t *shown = checks_to_json(&checks);
    assert(json_equal(json_array_get(shown, 0), json_array_get(shown, 1)));
}

static void summary(Bytes input)
{
    json_auto_t *value = json_loadb(input.data, input.size, JSON_ALLOW_NUL, NULL);
    AUTO(summaries_free) Summaries files = { 0 };
    Error err;

    if (summary_read("file", value, &files, &err) < 0)
        return;

    json_auto_t *first = summary_to_json(&files.items[0]);
    assert(summary_read("file", first, &files, &err) == 0);

    json_auto_t *second = summary_to_json(&files.items[1]);
    assert(json_equal(first, second));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { message, list, check, summary };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
