/* cloche-guest: the worker in a virtual machine. It takes its jobs from the link, until that ends.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/heap.h"
#include "cluster/worker/job_handler.h"
#include "config/resource_budget.h"
#include "sandbox/cgroup/host_memory.h"
#include "sandbox/cgroup/journal.h"
#include "vm/guest/proxy_stand_in.h"
#include "vm/protocol/guest_config.h"
#include "vm/protocol/layout.h"
#include "vm/protocol/link.h"

enum {
    MAX_FILES = 1 << 20,
    MAX_CLOCK_ERROR_US = 250000,
};

typedef struct GuestWorker {
    GuestConfig config;
    WorkerContext shared;
    Store *store;
    Link *link;
} GuestWorker;

typedef struct GuestJob {
    const WorkerContext *shared;
    Channel *channel;
    bool is_session;
} GuestJob;

static void *run_job(void *context)
{
    AUTO_FREE GuestJob *job = context;

    job_handler_run(job->shared, job->channel, job->is_session);
    channel_free(job->channel);
    return NULL;
}

/* The service's queue has let it through, so there is always room. */
static void start_job(GuestWorker *worker, const Id *id, bool is_session)
{
    GuestJob *job = alloc_zeroed(sizeof(*job));
    pthread_t thread;

    *job = (GuestJob){ &worker->shared, .is_session = is_session };
    if (channel_call(link_mux(worker->link), LINK_ADDRESS, id, &job->channel, &(Error){ 0 }) == 0 &&
        pthread_create(&thread, NULL, run_job, job) == 0) {
        pthread_detach(thread);
        return;
    }
    channel_free(job->channel);
    free(job);
}

/* An emulated clock falls behind while the guest is busy. It is never set back. */
static void follow_clock(Bytes body)
{
    uint64_t now_us = 0;

    memcpy(&now_us, body.data, MIN(body.size, sizeof(now_us)));
    if (now_us > clock_read_us(CLOCK_REALTIME) + MAX_CLOCK_ERROR_US)
        clock_settime(CLOCK_REALTIME, &(struct timespec){ (time_t)(now_us / 1000000),
                                                          (long)(now_us % 1000000) * 1000 });
}

static void on_message(void *context, const char *subject, Bytes body)
{
    GuestWorker *worker = context;
    Id id;

    if (strcmp(subject, LINK_PING) == 0) {
        follow_clock(body);
        link_send(worker->link, LINK_PING, bytes_of(""));
        cache_expire(worker->shared.cache);
    } else if (link_read_id(body, &id)) {
        start_job(worker, &id, strcmp(subject, LINK_SESSION) == 0);
    }
}

static void on_work(void *context, bool is_at_work)
{
    (void)context;
    (void)is_at_work;
}

/* Neither the host's disk nor its budget is what a guest runs short of. */
static void explain(Error *err)
{
    if (err->kind == ERROR_NO_MEMORY)
        error_format(err, ERROR_NO_MEMORY, 0,
                     "the tenant's VM is short of memory (the setting vm-memory)");
    else if (err->kind == ERROR_FAILED && err->cause == ENOSPC)
        error_format(err, ERROR_INPUT, 0,
                     "fit the files into the tenant's VM, which keeps them in its memory (the "
                     "setting vm-memory)");
}

static void on_notice(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "%s\n", message);
}

static int read_config(GuestConfig *config, Error *err)
{
    AUTO(codec_free) Codec codec = { .is_reading = true };
    AUTO_CLOSE int fd = GUEST_CONFIG_FD;
    AUTO_CLOSE int lock_fd = -1;

    if (file_read_fd(fd, INT32_MAX, &codec.bytes) < 0)
        return error_errno(err, "read the settings");
    codec_guest_config(&codec, config);
    if (!codec_is_whole(&codec))
        return error_set(err, ERROR_PROTOCOL, "the service is of another version: restart it");

    for (size_t i = 0; i < config->variables.count; i++)
        putenv(config->variables.items[i]);
    if (catalog_lock(GUEST_STATE, &lock_fd, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < config->manifest_count; i++)
        if (catalog_write(GUEST_STATE, &config->manifests[i], err) < 0)
            return error_return(err);
    return 0;
}

/*
 * The state folder is a quarter of the memory, so little is kept there for later runs. The budget
 * is the rest: with no swap, a guest that is overfull reads its programs in again without end.
 */
static int complete_config(RunConfig *run, Link *link, Error *err)
{
    uint64_t memory_bytes = host_memory_bytes();

    run->state = GUEST_STATE;
    run->isolation = alloc_string(isolation_name(ISOLATION_DEFAULT));
    run->cgroup = "auto";
    run->total_memory = memory_bytes / 4 * 3;
    run->warm_bytes = memory_bytes / 10;
    run->store = (StoreConfig){ cgroup_journal_clear,
                                .retention = { PERIOD_UNSET, PERIOD_UNSET, PERIOD_UNSET } };
    run->observer.on_notice = on_notice;
    run->guest.proxy = (ProxyStandIn){ proxy_stand_in_start, link };
    if (resource_budget_settle(run, true, err) < 0)
        return error_return(err);

    /* A default may be above this tenant's ceiling, and then gives way to it. */
    Limits defaults = limits_unset();
    if (limits_resolve(&defaults, &run->limits, err) < 0)
        return error_return(err);
    run->limits.defaults = defaults;
    run->cache_bytes = run->total_memory / 32;
    run->packages.bytes = MIN(run->packages.bytes, run->total_memory / 4);
    return 0;
}

static int serve(GuestWorker *worker, Error *err)
{
    RunConfig *run = &worker->config.run;

    worker->shared = (WorkerContext){ .drain_fd = -1, .on_work = on_work, .explain = explain };
    if (link_new(GUEST_LINK_FD, false, (LinkHandler){ on_message, worker }, &worker->link, err) <
            0 ||
        read_config(&worker->config, err) < 0 || complete_config(run, worker->link, err) < 0 ||
        worker_context_open(&worker->shared, run, &worker->store, err) < 0)
        return error_return(err);

    link_send(worker->link, LINK_READY, bytes_of(""));
    while (link_serve(worker->link, CANCEL_NEVER, -1, err) == 0) {
    }
    return error_return(err);
}

int main(void)
{
    Error err;

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MAX_FILES, MAX_FILES });
    heap_stay_compact();
    serve(alloc_zeroed(sizeof(GuestWorker)), &err);
    fprintf(stderr, "%s\n", err.message);
    _exit(EXIT_FAILURE); /* threads may still be at work */
}
