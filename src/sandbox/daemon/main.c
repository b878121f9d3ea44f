/*
 * cloche-daemon: answers the calls into one session, from inside its sandbox. It is confined as
 * the session's code is, and runs only while Cloche is watching. Its argument is the SlotRoot.
 *
 * It starts with the session, since the first call may come during a step, when init is busy.
 */
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "sandbox/daemon/files.h"
#include "sandbox/daemon/labels.h"
#include "sandbox/daemon/processes.h"
#include "sandbox/daemon/scan.h"
#include "sandbox/daemon/unpack.h"
#include "sandbox/daemon/watch.h"
#include "sandbox/daemon_protocol.h"
#include "sandbox/slot_path.h"

enum { HELD_POLL_MS = 10 }; /* Cloche can only let a process go on with its next poll */

typedef struct Daemon {
    Tree tree;
    Children children;
    Watches watches;
    int signals_fd;
    uint64_t poll_end_ms; /* 0 unless a CALL_POLL is waiting */
    bool must_end_poll;
} Daemon;

/* Without Cloche there is nothing left to do. */
static void receive(Lane lane, void *room, size_t size)
{
    for (ssize_t got; size; size -= (size_t)got, room = (char *)room + got)
        if ((got = TEMP_FAILURE_RETRY(read((int)lane, room, size))) <= 0)
            _exit(EXIT_SUCCESS);
}

static Bytes receive_bytes(Lane lane, size_t size, Buffer *room)
{
    receive(lane, buffer_reserve(room, size), size);
    buffer_commit(room, size);
    return buffer_bytes(room);
}

static void send_reply(Lane lane, const CallReply *reply)
{
    ReplyHead head = { reply->cause, reply->value, reply->cause ? 0 : reply->data.size };

    if (file_write_fd((int)lane, (Bytes){ (const char *)&head, sizeof(head) }) < 0 ||
        file_write_fd((int)lane, bytes_head(buffer_bytes(&reply->data), head.data_bytes)) < 0)
        _exit(EXIT_SUCCESS);
}

static int perform(Daemon *daemon, const SessionCall *call, CallReply *reply)
{
    AUTO_FREE char *path = slot_path_of(daemon->tree.slot_root, call->path.data);

    switch (call->op) {
    case CALL_READ:
        return files_read(path, call->numbers.offset, reply);
    case CALL_WRITE:
        return files_write(path, call);
    case CALL_LIST:
        return files_list(path, call->numbers.count, call->numbers.flags & LIST_WITH_LABELS,
                          &reply->data);
    case CALL_MAKE_FOLDER:
        return files_make_folder(path);
    case CALL_MOVE: {
        AUTO_FREE char *new_path = slot_path_of(daemon->tree.slot_root, call->data.data);
        return files_move(path, new_path);
    }
    case CALL_REMOVE:
        return files_remove(path);
    case CALL_LABEL:
        return labels_replace(path, call->data);
    case CALL_WATCH:
        return watch_add(&daemon->watches, path, call);
    case CALL_UNWATCH:
        return watch_remove(&daemon->watches, call->numbers.count);
    case CALL_READ_WATCH:
        return watch_read(&daemon->watches, call->numbers.count, &reply->data);
    case CALL_START:
        return processes_start(&daemon->children, call, reply);
    case CALL_INPUT:
    case CALL_SIGNAL:
    case CALL_RESIZE:
        return processes_control(&daemon->children, call);
    case CALL_END_POLL:
        daemon->must_end_poll = true;
        return 0;
    case CALL_SCAN:
        return scan_files(&daemon->tree, call, &reply->data);
    case CALL_READ_CHUNKS:
        return scan_read_chunks(&daemon->tree, call->data, &reply->data);
    case CALL_UNPACK:
        return unpack_files(&daemon->tree, call, reply);
    default:
        errno = ENOSYS;
        return -1;
    }
}

static void take_call(Daemon *daemon, Lane lane)
{
    AUTO(buffer_free) Buffer path = { 0 };
    AUTO(buffer_free) Buffer data = { 0 };
    CallReply reply = { 0 };
    CallHead head;

    receive(lane, &head, sizeof(head));

    SessionCall call = { (CallOp)head.op, head.numbers,
                         .path = receive_bytes(lane, head.path_bytes, &path) };
    call.data = receive_bytes(lane, head.data_bytes, &data);
    if (lane == LANE_POLL) {
        processes_hold(&daemon->children, call.data);
        daemon->poll_end_ms = clock_now_ms() + (call.data.size ? HELD_POLL_MS : POLL_TIMEOUT_MS);
        return;
    }
    reply.cause = perform(daemon, &call, &reply) < 0 ? errno : 0;
    send_reply(lane, &reply);
    buffer_free(&reply.data);
}

static void serve_processes(Daemon *daemon)
{
    struct signalfd_siginfo ignored;
    CallReply reply = { 0 };

    while (read(daemon->signals_fd, &ignored, sizeof(ignored)) > 0) {
    }
    processes_serve(&daemon->children);
    if (!daemon->poll_end_ms)
        return;

    processes_take_events(&daemon->children, &reply.data);
    reply.value = processes_serve(&daemon->children);
    if (reply.data.size || !reply.value || daemon->must_end_poll ||
        clock_now_ms() >= daemon->poll_end_ms) {
        send_reply(LANE_POLL, &reply);
        daemon->poll_end_ms = 0;
        daemon->must_end_poll = false;
    }
    buffer_free(&reply.data);
}

static void serve(Daemon *daemon)
{
    enum { SIGNALS = LANE_COUNT, WATCHES, OWN_FDS };
    struct pollfd fds[OWN_FDS + MAX_CHILDREN * FDS_PER_CHILD];
    bool is_polled = daemon->poll_end_ms != 0;
    uint64_t wake_ms = processes_watch(&daemon->children, is_polled, fds + OWN_FDS);

    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        fds[lane] = (struct pollfd){ (int)lane, POLLIN, 0 };
    fds[SIGNALS] = (struct pollfd){ daemon->signals_fd, POLLIN, 0 };
    fds[WATCHES] = (struct pollfd){ daemon->watches.inotify_fd, POLLIN, 0 };
    poll(fds, OWN_FDS + daemon->children.count * FDS_PER_CHILD,
         clock_left_ms(is_polled ? MIN(wake_ms, daemon->poll_end_ms) : wake_ms));
    if (fds[WATCHES].revents)
        watch_collect(&daemon->watches);
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        if (fds[lane].revents)
            take_call(daemon, lane);
    serve_processes(daemon);
}

/* Only SIGKILL ends it, so that it outlasts a careless `pkill` or `kill -1`. */
int main(int argc, char **argv)
{
    static Daemon daemon = { .tree = { .folder_fd = -1, .file_fd = -1 }, .watches.inotify_fd = -1 };
    sigset_t all;

    daemon.tree.slot_root = argc > 1 ? argv[1] : "";
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    daemon.signals_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    if (daemon.signals_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0 ||
        file_write_fd(LANE_CALLS, bytes_of("!")) < 0)
        return EXIT_FAILURE;
    for (;;)
        serve(&daemon);
}
