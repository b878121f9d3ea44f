#include <fcntl.h>
#include <sys/socket.h>

#include "sandbox/protocol.h"
#include "unit.h"

typedef struct Pair {
    int ours;
    int theirs;
} Pair;

/* Not blocking, so that a message that was lost fails the test instead of hanging it. */
static Pair pair_new(void)
{
    Pair pair;
    Error err;

    assert_int_equal(ipc_pair(SOCK_SEQPACKET | SOCK_NONBLOCK, &pair.ours, &pair.theirs, &err), 0);
    return pair;
}

static void pair_free(Pair *pair)
{
    fd_close(&pair->ours);
    fd_close(&pair->theirs);
}

static void body_and_descriptors_keep_their_places(void **state UNUSED)
{
    AUTO(pair_free) Pair pair = pair_new();
    AUTO_CLOSE int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int sent[CONFINE_FD_COUNT];
    int received[CONFINE_FD_COUNT];
    ConfineRequest request = { 0 };
    Error err;

    for (int i = 0; i < CONFINE_FD_COUNT; i++)
        sent[i] = i <= CONFINE_EXEC_PIPE || i == CONFINE_CGROUPS + 1 ? fd : -1;
    assert_int_equal(
        message_send(pair.theirs, MESSAGE_CONFINE, &(ConfineRequest){ .strict = true }, sent, &err),
        0);
    assert_int_equal(message_receive(pair.ours, MESSAGE_CONFINE, &request, received, &err), 0);

    assert_true(request.strict);
    for (int i = 0; i < CONFINE_FD_COUNT; i++)
        assert_row(i, sent[i] < 0 ? received[i] == -1 : fcntl(received[i], F_GETFD) == FD_CLOEXEC);
    message_close_fds(received, CONFINE_FD_COUNT);
}

static void malformed_packets_are_refused(void **state UNUSED)
{
    static const struct {
        uint32_t type;
        uint32_t fd_places;
        size_t size;
        MessageType awaited;
        int status;
    } rows[] = {
        { MESSAGE_READY, 0, 8, MESSAGE_READY, 0 },
        { MESSAGE_READY, 0, 7, MESSAGE_READY, -ERROR_PROTOCOL },
        { MESSAGE_READY, 0, 9, MESSAGE_READY, -ERROR_PROTOCOL },
        { MESSAGE_READY, 0, 4096, MESSAGE_READY, -ERROR_PROTOCOL },
        { MESSAGE_READY, 1, 8, MESSAGE_READY, -ERROR_PROTOCOL },
        { MESSAGE_KILL, 0, 8, MESSAGE_READY, -ERROR_PROTOCOL },
        { UINT32_MAX, 0, 8, MESSAGE_READY, -ERROR_PROTOCOL },
        { MESSAGE_FAILED, 0, 8, MESSAGE_READY, -ERROR_PROTOCOL },
        { MESSAGE_FORK, 0, 8, MESSAGE_FORK, -ERROR_PROTOCOL },
        { MESSAGE_FORK, 3, 8, MESSAGE_FORK, -ERROR_PROTOCOL },
        { MESSAGE_ENDED, 0, 8, MESSAGE_ENDED, -ERROR_PROTOCOL },
    };
    AUTO(pair_free) Pair pair = pair_new();
    Error err;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        uint32_t packet[1024] = { rows[i].type, rows[i].fd_places };
        assert_int_equal(send(pair.theirs, packet, rows[i].size, 0), rows[i].size);
        assert_row(i,
                   message_receive(pair.ours, rows[i].awaited, NULL, NULL, &err) == rows[i].status);
    }
}

static void descriptors_of_a_refused_message_are_closed(void **state UNUSED)
{
    AUTO(pair_free) Pair pair = pair_new();
    AUTO(pair_free) Pair cargo = pair_new();
    Error err;

    assert_int_equal(
        message_send(pair.theirs, MESSAGE_CONFINED, &(Confined){ 0 }, &cargo.theirs, &err), 0);
    fd_close(&cargo.theirs);
    assert_int_equal(message_receive(cargo.ours, MESSAGE_READY, NULL, NULL, &err), -ERROR_FAILED);
    assert_int_equal(message_receive(pair.ours, MESSAGE_READY, NULL, NULL, &err), -ERROR_PROTOCOL);
    assert_int_equal(message_receive(cargo.ours, MESSAGE_READY, NULL, NULL, &err), -ERROR_HUNG_UP);
}

static void descriptors_of_an_empty_packet_are_closed(void **state UNUSED)
{
    AUTO(pair_free) Pair pair = pair_new();
    AUTO(pair_free) Pair cargo = pair_new();
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
    struct msghdr header = { .msg_control = &control, .msg_controllen = sizeof(control) };
    Error err;

    memcpy(control.space + CMSG_LEN(0), &cargo.theirs, sizeof(int));
    assert_int_equal(sendmsg(pair.theirs, &header, 0), 0);
    fd_close(&cargo.theirs);
    assert_int_equal(message_receive(pair.ours, MESSAGE_READY, NULL, NULL, &err), -ERROR_PROTOCOL);
    assert_int_equal(message_receive(cargo.ours, MESSAGE_READY, NULL, NULL, &err), -ERROR_HUNG_UP);
}

static void failure_arrives_as_a_string_from_a_peer_that_left_messages_unread(void **state UNUSED)
{
    AUTO(pair_free) Pair pair = pair_new();
    Error failure = { .kind = ERROR_DISK_FULL };
    Error err;

    memset(failure.message, 'x', sizeof(failure.message));
    assert_int_equal(message_send(pair.ours, MESSAGE_KILL, NULL, NULL, &err), 0);
    message_send_failure(pair.theirs, &failure);
    fd_close(&pair.theirs);

    assert_int_equal(message_receive(pair.ours, MESSAGE_READY, NULL, NULL, &err), -ERROR_DISK_FULL);
    assert_int_equal(strnlen(err.message, sizeof(err.message)), sizeof(err.message) - 1);
}

static void failure_cannot_pass_for_success(void **state UNUSED)
{
    AUTO(pair_free) Pair pair = pair_new();
    Error err;

    for (int kind = -1; kind <= 0; kind++) {
        message_send_failure(pair.theirs, &(Error){ .kind = (ErrorKind)kind });
        assert_true(message_receive(pair.ours, MESSAGE_READY, NULL, NULL, &err) < 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(body_and_descriptors_keep_their_places),
        cmocka_unit_test(malformed_packets_are_refused),
        cmocka_unit_test(descriptors_of_a_refused_message_are_closed),
        cmocka_unit_test(descriptors_of_an_empty_packet_are_closed),
        cmocka_unit_test(failure_arrives_as_a_string_from_a_peer_that_left_messages_unread),
        cmocka_unit_test(failure_cannot_pass_for_success),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
