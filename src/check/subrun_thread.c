#include "check/subrun_thread.h"

#include <pthread.h>
#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/lock.h"

struct SubrunThread {
    const ExecSpec *spec;
    Placement placement;
    ExecIO io;
    int stdin_fd; /* this side's end */
    pthread_t thread;
    RunResult result;
    int status;
    Error err;

    pthread_mutex_t mutex;
    pthread_cond_t has_changed;
    Buffer unread;
    bool has_ended;
};

static bool on_output(void *context, Stream stream, Bytes bytes)
{
    SubrunThread *thread = context;
    LOCK_GUARD(&thread->mutex);

    if (stream == STREAM_STDOUT)
        buffer_append(&thread->unread, bytes);
    pthread_cond_signal(&thread->has_changed);
    return true;
}

static void *execute(void *context)
{
    SubrunThread *thread = context;

    thread->status = subrun_execute(thread->spec, &thread->placement, &thread->io, &thread->result,
                                    &thread->err);
    placement_release(&thread->placement);
    fd_close(&thread->io.stdin_fd);

    LOCK_GUARD(&thread->mutex);
    thread->has_ended = true;
    pthread_cond_signal(&thread->has_changed);
    return NULL;
}

static void thread_free(SubrunThread *thread)
{
    placement_release(&thread->placement);
    fd_close(&thread->io.stdin_fd);
    fd_close(&thread->stdin_fd);
    buffer_free(&thread->unread);
    free(thread);
}

SubrunThread *subrun_thread_start(ExecSpec *subrun, const ParentRun *parent)
{
    Backend *backend = backend_of_tenant(parent->backend, subrun->tenant);
    int fds[2];

    if (!backend->overlaps_subruns || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0)
        return NULL;

    SubrunThread *thread = alloc_zeroed(sizeof(*thread));
    *thread = (SubrunThread){
        .spec = subrun,
        .io = { *parent->cancel, fds[0], on_output, .context = thread },
        .stdin_fd = fds[1],
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .has_changed = PTHREAD_COND_INITIALIZER,
    };
    if (execute_reserve(backend, subrun, parent->lease, &thread->placement, &thread->err) == 0 &&
        pthread_create(&thread->thread, NULL, execute, thread) == 0)
        return thread;
    thread_free(thread);
    return NULL;
}

bool subrun_thread_read(SubrunThread *thread, const char *line, Buffer *out)
{
    LOCK_GUARD(&thread->mutex);

    for (size_t start = 0, searched = 0;;) {
        Bytes unread = buffer_bytes(&thread->unread);
        const char *end = memchr(unread.data + searched, '\n', unread.size - searched);

        if (!end && thread->has_ended)
            return false;
        searched = end ? (size_t)(end + 1 - unread.data) : unread.size;
        if (!end) {
            pthread_cond_wait(&thread->has_changed, &thread->mutex);
        } else if (bytes_equal((Bytes){ unread.data + start, searched - start }, line)) {
            buffer_append(out, bytes_head(unread, searched));
            buffer_drop_front(&thread->unread, searched);
            return true;
        } else {
            start = searched;
        }
    }
}

void subrun_thread_write(SubrunThread *thread, Bytes bytes)
{
    while (bytes.size) {
        ssize_t sent = send(thread->stdin_fd, bytes.data, bytes.size, MSG_NOSIGNAL);

        if (sent < 0 && errno != EINTR)
            break;
        bytes = bytes_skip(bytes, sent < 0 ? 0 : (size_t)sent);
    }
    fd_close(&thread->stdin_fd);
}

int subrun_thread_join(SubrunThread *thread, RunResult *result, Error *err)
{
    fd_close(&thread->stdin_fd);
    pthread_join(thread->thread, NULL);

    int status = thread->status;
    *result = thread->result;
    if (status < 0)
        *err = thread->err;
    thread_free(thread);
    return status;
}
