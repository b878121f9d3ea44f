/*
 * cloche-proxy: one run's only way out. It lives in the host's network, accepts on a socket that
 * was made in the sandbox's, and downloads the run's inputs. It parses what hostile code and
 * strange servers send, so it has an empty environment, no privilege and none of Cloche's files.
 */
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "egress/helper/fetch.h"
#include "egress/helper/relay.h"
#include "egress/helper/transfer.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/layout.h"

enum {
    MAX_AT_ONCE = 400, /* the rest wait in the listener's backlog */
    DRAIN_TIMEOUT_MS = 1000,
    TICK_MS = 2,
};

/* What resolving names and checking certificates takes. The last two may be links. */
static const char *const readable[] = {
    "/usr", "/lib", "/lib64", "/etc", "/etc/resolv.conf", "/etc/hosts",
};

typedef struct ProxyProcess {
    EgressPolicy policy;
    int listener_fd;
    atomic_int active;
    Outbox outbox;
    atomic_int downloads;
} ProxyProcess;

typedef struct Job {
    ProxyProcess *proxy;
    int fds[FETCH_FD_COUNT];
} Job;

/* Whoever has the proxy's user must not read keys from its memory, or from a core dump. */
static int read_settings(ProxySettings *settings, Error *err)
{
    AUTO_CLOSE int fd = -1;

    if (message_receive(HELPER_SOCKET_FD, MESSAGE_PROXY_SETTINGS, NULL, &fd, err) < 0 ||
        proxy_settings_read(fd, settings, err) < 0)
        return error_return(err);
    if ((settings->endpoints.count || settings->upstream.header) &&
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_errno(err, "hide the proxy's memory");
    return 0;
}

static int allow_only_reading(int abi, Error *err)
{
    const uint64_t access = ACCESS_READ & ~LANDLOCK_ACCESS_FS_EXECUTE;
    AUTO(landlock_free) Ruleset ruleset;

    if (landlock_begin(abi, GUARD_SCOPES, &ruleset, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(readable); i++)
        if (landlock_allow_if_there(&ruleset, readable[i], access, err) < 0)
            return error_return(err);
    return landlock_enforce(&ruleset, err);
}

static int confine(Error *err)
{
    int abi = landlock_abi();

    if (chdir("/") < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_errno(err, "confine the proxy");
    if (abi && allow_only_reading(abi, err) < 0)
        return error_return(err);

    /* Root of a user namespace with no other user is a plain user outside, and must stay so. */
    if (geteuid() == 0 && setresgid(NOBODY_ID, NOBODY_ID, NOBODY_ID) == 0 &&
        ((setgroups(0, NULL) < 0 && errno != EPERM) ||
         setresuid(NOBODY_ID, NOBODY_ID, NOBODY_ID) < 0))
        return error_errno(err, "become nobody");
    return 0;
}

static void *relay(void *context)
{
    AUTO_FREE Job *job = context;

    relay_serve(&job->proxy->policy, job->fds[0], &job->proxy->outbox);
    close(job->fds[0]);
    job->proxy->active--;
    return NULL;
}

static void *fetch(void *context)
{
    AUTO_FREE Job *job = context;
    AUTO_CLOSE int socket_fd = job->fds[FETCH_SOCKET];
    char url[MAX_URL_BYTES + 1] = { 0 };
    Error err;

    int status = recv(socket_fd, url, MAX_URL_BYTES, 0) <= 0
                     ? error_set(&err, ERROR_PROTOCOL, "there is no URL")
                     : fetch_url(&job->proxy->policy, url, job->fds[FETCH_FILE], &err);
    close(job->fds[FETCH_FILE]);
    job->proxy->downloads--;
    if (status < 0)
        message_send_failure(socket_fd, &err);
    else
        message_send(socket_fd, MESSAGE_READY, NULL, NULL, &err);
    return NULL;
}

static int start_job(void *(*work)(void *), Job job, Error *err)
{
    Job *copy = alloc_zeroed(sizeof(*copy));
    pthread_t thread;

    *copy = job;
    errno = pthread_create(&thread, NULL, work, copy);
    if (errno)
        return error_errno(err, "start a thread in the proxy");
    pthread_detach(thread);
    return 0;
}

static int start_relay(ProxyProcess *proxy, int fd, Error *err)
{
    proxy->active++;
    proxy->outbox.busy++;
    return start_job(relay, (Job){ proxy, { fd } }, err);
}

/* Returns how many it accepted: one, or none if none is waiting or there is no room. */
static int accept_one(ProxyProcess *proxy, Error *err)
{
    int fd =
        proxy->active < MAX_AT_ONCE ? accept4(proxy->listener_fd, NULL, NULL, SOCK_CLOEXEC) : -1;

    if (fd < 0)
        return 0;
    return start_relay(proxy, fd, err) < 0 ? error_return(err) : 1;
}

/* A program may ask for a host or send to it and exit at once. That must still be noted, and sent.
 */
static int finish(ProxyProcess *proxy, Error *err)
{
    for (uint64_t deadline_ms = clock_now_ms() + DRAIN_TIMEOUT_MS; clock_now_ms() < deadline_ms;) {
        int accepted = accept_one(proxy, err);
        if (accepted < 0)
            return accepted;
        if (!accepted && outbox_is_empty(&proxy->outbox) && proxy->active < MAX_AT_ONCE)
            break;
        poll(NULL, 0, accepted ? 0 : TICK_MS);
    }
    fd_close(&proxy->listener_fd);

    /* A download that was given up must not go on in the next step. */
    return policy_end(&proxy->policy, proxy->downloads ? 0 : (uint64_t)proxy->active,
                      HELPER_SOCKET_FD, err);
}

/* The certificates are copied to memory, where they can be opened though their file can't. */
static int begin(ProxyProcess *proxy, Error *err)
{
    AUTO_CLOSE int ca_fd = -1;

    if (message_receive(HELPER_SOCKET_FD, MESSAGE_BEGIN, NULL, &ca_fd, err) < 0)
        return error_return(err);
    if (ca_fd >= 0 && !proxy->policy.ca_path) {
        int copy_fd = memfd_create("certificates", MFD_CLOEXEC);
        if (copy_fd < 0 || file_copy_fd(ca_fd, copy_fd) < 0)
            return error_errno(err, "read the certificates in SSL_CERT_FILE");
        proxy->policy.ca_path = alloc_printf("/proc/self/fd/%d", copy_fd);
    }
    policy_begin(&proxy->policy);
    return message_send(HELPER_SOCKET_FD, MESSAGE_READY, NULL, NULL, err);
}

static int log_refusal(ProxyProcess *proxy, Error *err)
{
    HostRule target;

    if (message_receive(HELPER_SOCKET_FD, MESSAGE_REFUSED, &target, NULL, err) < 0)
        return error_return(err);
    policy_refuse(&proxy->policy, &target, EGRESS_NOT_ALLOWED, &(Attempt){ 0 }, &(Error){ 0 });
    return 0;
}

static int serve_request(ProxyProcess *proxy, Error *err)
{
    MessageType type = message_peek(HELPER_SOCKET_FD);
    Job job = { .proxy = proxy };

    switch (type) {
    case MESSAGE_BEGIN:
        return begin(proxy, err);
    case MESSAGE_LISTEN:
        return message_receive(HELPER_SOCKET_FD, type, NULL, &proxy->listener_fd, err);
    case MESSAGE_CLIENT:
        if (message_receive(HELPER_SOCKET_FD, type, NULL, job.fds, err) < 0)
            return error_return(err);
        if (proxy->active < MAX_AT_ONCE)
            return start_relay(proxy, job.fds[0], err);
        close(job.fds[0]);
        return 0;
    case MESSAGE_REFUSED:
        return log_refusal(proxy, err);
    case MESSAGE_FETCH:
        if (message_receive(HELPER_SOCKET_FD, type, NULL, job.fds, err) < 0)
            return error_return(err);
        proxy->downloads++;
        return start_job(fetch, job, err);
    default:
        if (message_receive(HELPER_SOCKET_FD, MESSAGE_KILL, NULL, NULL, err) < 0)
            return error_return(err);
        return finish(proxy, err);
    }
}

/* Until Cloche kills it, or hangs up. */
static int serve(ProxyProcess *proxy, Error *err)
{
    proxy->outbox.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (proxy->outbox.epoll_fd < 0)
        return error_errno(err, "make the proxy's epoll");
    for (;;) {
        bool has_room = proxy->active < MAX_AT_ONCE;
        struct pollfd fds[] = {
            { HELPER_SOCKET_FD, POLLIN, 0 },
            { has_room ? proxy->listener_fd : -1, POLLIN, 0 },
        };

        poll(fds, ARRAY_SIZE(fds), has_room || proxy->listener_fd < 0 ? -1 : TICK_MS);
        if (fds[0].revents && serve_request(proxy, err) < 0)
            return error_return(err);
        if (fds[1].revents && accept_one(proxy, err) < 0)
            return error_return(err);
    }
}

int main(void)
{
    ProxyProcess *proxy = alloc_zeroed(sizeof(*proxy));
    Error err;

    proxy->listener_fd = -1;
    pthread_mutex_init(&proxy->policy.mutex, NULL);
    pthread_cond_init(&proxy->policy.resumed, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, SIG_IGN); /* a service manager's is for Cloche, which wants to drain */
    syscall(SYS_close_range, HELPER_SOCKET_FD + 1, ~0U, 0);

    /* _exit, because threads may still be at work. */
    if (transfer_init(&err) == 0 && confine(&err) == 0 &&
        read_settings(&proxy->policy.settings, &err) == 0)
        serve(proxy, &err);
    _exit(message_send_failure(HELPER_SOCKET_FD, &err));
}
