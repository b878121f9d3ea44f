#include "cluster/worker/job_threads.h"

#include <sys/eventfd.h>

#include "base/lock.h"

struct JobThread {
    JobThreads *threads;
    Channel *channel;
    char *reply; /* of its job; NULL for a session, which no other worker could take over */
    LIST_ENTRY(JobThread) link;
};

static void on_work(void *context, bool is_at_work)
{
    JobThreads *threads = context;

    pthread_mutex_lock(&threads->mutex);
    threads->load.busy += is_at_work ? 1 : UINT64_MAX;
    pthread_mutex_unlock(&threads->mutex);
    if (!is_at_work)
        consumer_pull(threads->consumer);
}

int job_threads_init(JobThreads *threads, Error *err)
{
    *threads = (JobThreads){
        .shared = { .drain_fd = eventfd(0, EFD_CLOEXEC), .on_work = on_work, .context = threads },
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .idle_fd = eventfd(0, EFD_CLOEXEC)
    };
    return threads->shared.drain_fd < 0 || threads->idle_fd < 0
               ? error_errno(err, "make a descriptor")
               : 0;
}

void job_threads_destroy(JobThreads *threads)
{
    if (threads->has_last_thread)
        pthread_join(threads->last_thread, NULL);
    fd_close(&threads->shared.drain_fd);
    fd_close(&threads->idle_fd);
}

/* The next two are called with the lock held. */

static Capacity capacity_of(const JobThreads *threads)
{
    const RunConfig *config = threads->shared.config;
    bool has_room = threads->is_accepting && threads->load.busy < config->workers;

    return (Capacity){ has_room, has_room && threads->load.sessions < config->sessions };
}

static void signal_if_idle(const JobThreads *threads)
{
    if (!threads->thread_count && cancel_wait(CANCEL_NEVER, threads->shared.drain_fd, 0) == 0)
        eventfd_write(threads->idle_fd, 1);
}

static Capacity ask_capacity(void *context)
{
    JobThreads *threads = context;
    LOCK_GUARD(&threads->mutex);

    return capacity_of(threads);
}

static void acknowledge(const JobThreads *threads, const char *reply, const char *verdict)
{
    if (reply)
        broker_send(threads->broker, reply, NULL, bytes_of(verdict));
}

/* Each thread is joined by the next to end, so that none is still on its way out at the exit. */
static void join_previous(JobThreads *threads)
{
    pthread_mutex_lock(&threads->mutex);
    pthread_t previous = threads->last_thread;
    bool has_previous = threads->has_last_thread;

    threads->last_thread = pthread_self();
    threads->has_last_thread = true;
    threads->thread_count--;
    signal_if_idle(threads);
    pthread_mutex_unlock(&threads->mutex);
    if (has_previous)
        pthread_join(previous, NULL);
}

/* Whatever became of the job, it is done with: a service that still wants it places it again. */
static void *run_job(void *context)
{
    AUTO_FREE JobThread *self = context;
    AUTO_FREE char *reply = self->reply;
    JobThreads *threads = self->threads;
    bool had_work = job_handler_run(&threads->shared, self->channel, !reply);

    pthread_mutex_lock(&threads->mutex);
    LIST_REMOVE(self, link);
    --*(reply ? &threads->load.busy : &threads->load.sessions);
    threads->load.jobs += had_work;
    pthread_mutex_unlock(&threads->mutex);

    consumer_pull(threads->consumer);
    acknowledge(threads, reply, JOB_DONE);
    channel_free(self->channel);
    join_previous(threads);
    return NULL;
}

static bool start_job(JobThreads *threads, const Job *job, const char *reply)
{
    bool is_session = job_class_is_of_sessions(&job->job_class);
    AUTO_FREE JobThread *added = alloc_zeroed(sizeof(*added));
    LOCK_GUARD(&threads->mutex);
    Capacity capacity = capacity_of(threads);
    pthread_t thread;

    if (!(is_session ? capacity.for_sessions : capacity.for_runs) ||
        channel_call(threads->mux, &job->service, &job->id, &added->channel, &(Error){ 0 }) < 0)
        return false;

    added->threads = threads;
    added->reply = is_session ? NULL : alloc_string(reply);
    if (pthread_create(&thread, NULL, run_job, added) != 0) {
        channel_free(added->channel);
        free(added->reply);
        return false;
    }
    LIST_INSERT_HEAD(&threads->busy_threads, added, link);
    added = NULL;
    ++*(is_session ? &threads->load.sessions : &threads->load.busy);
    threads->thread_count++;
    return true;
}

/* Each job class pulls for itself, so two jobs may come for one slot. */
static void on_job(void *context, const Job *job, const char *reply)
{
    JobThreads *threads = context;

    if (!start_job(threads, job, reply))
        acknowledge(threads, reply, JOB_DECLINED);
    else if (job_class_is_of_sessions(&job->job_class))
        acknowledge(threads, reply, JOB_DONE);
}

ConsumerHooks job_threads_hooks(JobThreads *threads)
{
    return (ConsumerHooks){ ask_capacity, on_job, threads };
}

WorkerLoad job_threads_load(JobThreads *threads)
{
    LOCK_GUARD(&threads->mutex);

    return threads->load;
}

void job_threads_set_accepting(JobThreads *threads, bool is_accepting)
{
    LOCK_GUARD(&threads->mutex);

    threads->is_accepting = is_accepting;
}

void job_threads_report_progress(JobThreads *threads)
{
    LOCK_GUARD(&threads->mutex);

    for (const JobThread *one = LIST_FIRST(&threads->busy_threads); one; one = LIST_NEXT(one, link))
        acknowledge(threads, one->reply, JOB_IN_PROGRESS);
}

void job_threads_drain(JobThreads *threads)
{
    LOCK_GUARD(&threads->mutex);

    threads->is_accepting = false;
    eventfd_write(threads->shared.drain_fd, 1);
    signal_if_idle(threads);
}

void job_threads_abandon(JobThreads *threads)
{
    LOCK_GUARD(&threads->mutex);

    for (const JobThread *one = LIST_FIRST(&threads->busy_threads); one; one = LIST_NEXT(one, link))
        channel_hang_up(one->channel);
}
