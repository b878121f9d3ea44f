#include "cluster/worker/job_threads.h"

#include <sys/eventfd.h>

#include "base/lock.h"

struct JobThread {
    JobThreads *job_threads;
    Channel *channel;
    char *reply; /* of its job; NULL for a session, which no other worker could take over */
    LIST_ENTRY(JobThread) link;
};

static void on_session_work(void *context, bool is_at_work)
{
    JobThreads *job_threads = context;

    pthread_mutex_lock(&job_threads->mutex);
    job_threads->load.busy += is_at_work ? 1 : UINT64_MAX;
    pthread_mutex_unlock(&job_threads->mutex);
    if (!is_at_work)
        consumer_pull(job_threads->consumer);
}

int job_threads_init(JobThreads *job_threads, Error *err)
{
    *job_threads = (JobThreads){ .worker_context = { .drain_fd = eventfd(0, EFD_CLOEXEC),
                                                     .on_session_work = on_session_work,
                                                     .context = job_threads },
                                 .mutex = PTHREAD_MUTEX_INITIALIZER,
                                 .idle_fd = eventfd(0, EFD_CLOEXEC) };
    return job_threads->worker_context.drain_fd < 0 || job_threads->idle_fd < 0
               ? error_errno(err, "make a descriptor")
               : 0;
}

void job_threads_destroy(JobThreads *job_threads)
{
    if (job_threads->has_last_thread)
        pthread_join(job_threads->last_thread, NULL);
    fd_close(&job_threads->worker_context.drain_fd);
    fd_close(&job_threads->idle_fd);
}

/* The next two are called with the lock held. */

static Capacity capacity_of(const JobThreads *job_threads)
{
    const RunConfig *config = job_threads->worker_context.config;
    bool has_room = job_threads->is_accepting && job_threads->load.busy < config->workers;

    return (Capacity){ has_room, has_room && job_threads->load.sessions < config->sessions };
}

static void tell_if_idle(const JobThreads *job_threads)
{
    if (!job_threads->threads &&
        cancel_wait(CANCEL_NEVER, job_threads->worker_context.drain_fd, 0) == 0)
        eventfd_write(job_threads->idle_fd, 1);
}

static Capacity ask_capacity(void *context)
{
    JobThreads *job_threads = context;
    LOCK_GUARD(&job_threads->mutex);

    return capacity_of(job_threads);
}

static void tell(const JobThreads *job_threads, const char *reply, const char *word)
{
    if (reply)
        broker_send(job_threads->broker, reply, NULL, bytes_of(word));
}

/* Each thread is joined by the next to end, so that none is still on its way out at the exit. */
static void leave(JobThreads *job_threads)
{
    pthread_mutex_lock(&job_threads->mutex);
    pthread_t previous = job_threads->last_thread;
    bool has_previous = job_threads->has_last_thread;

    job_threads->last_thread = pthread_self();
    job_threads->has_last_thread = true;
    job_threads->threads--;
    tell_if_idle(job_threads);
    pthread_mutex_unlock(&job_threads->mutex);
    if (has_previous)
        pthread_join(previous, NULL);
}

/* Whatever became of the job, it is done with: a service that still wants it places it again. */
static void *work(void *context)
{
    AUTO_FREE JobThread *job_thread = context;
    AUTO_FREE char *reply = job_thread->reply;
    JobThreads *job_threads = job_thread->job_threads;
    bool had_work = job_handler_run(&job_threads->worker_context, job_thread->channel, !reply);

    pthread_mutex_lock(&job_threads->mutex);
    LIST_REMOVE(job_thread, link);
    --*(reply ? &job_threads->load.busy : &job_threads->load.sessions);
    job_threads->load.jobs += had_work;
    pthread_mutex_unlock(&job_threads->mutex);

    consumer_pull(job_threads->consumer);
    tell(job_threads, reply, JOB_DONE);
    channel_free(job_thread->channel);
    leave(job_threads);
    return NULL;
}

static bool hire(JobThreads *job_threads, const Job *job, const char *reply)
{
    bool is_session = job_class_is_of_sessions(&job->job_class);
    AUTO_FREE JobThread *job_thread = alloc_zeroed(sizeof(*job_thread));
    LOCK_GUARD(&job_threads->mutex);
    Capacity capacity = capacity_of(job_threads);
    pthread_t thread;

    if (!(is_session ? capacity.for_sessions : capacity.for_runs) ||
        channel_call(job_threads->mux, &job->service, &job->id, &job_thread->channel,
                     &(Error){ 0 }) < 0)
        return false;

    job_thread->job_threads = job_threads;
    job_thread->reply = is_session ? NULL : alloc_string(reply);
    if (pthread_create(&thread, NULL, work, job_thread) != 0) {
        channel_free(job_thread->channel);
        free(job_thread->reply);
        return false;
    }
    LIST_INSERT_HEAD(&job_threads->busy_threads, job_thread, link);
    job_thread = NULL;
    ++*(is_session ? &job_threads->load.sessions : &job_threads->load.busy);
    job_threads->threads++;
    return true;
}

/* Each job class pulls for itself, so two jobs may come for one slot. */
static void on_job(void *context, const Job *job, const char *reply)
{
    JobThreads *job_threads = context;

    if (!hire(job_threads, job, reply))
        tell(job_threads, reply, JOB_DECLINED);
    else if (job_class_is_of_sessions(&job->job_class))
        tell(job_threads, reply, JOB_DONE);
}

ConsumerHooks job_threads_hooks(JobThreads *job_threads)
{
    return (ConsumerHooks){ ask_capacity, on_job, job_threads };
}

WorkerLoad job_threads_load(JobThreads *job_threads)
{
    LOCK_GUARD(&job_threads->mutex);

    return job_threads->load;
}

void job_threads_set_accepting(JobThreads *job_threads, bool is_accepting)
{
    LOCK_GUARD(&job_threads->mutex);

    job_threads->is_accepting = is_accepting;
}

void job_threads_report_progress(JobThreads *job_threads)
{
    LOCK_GUARD(&job_threads->mutex);

    for (const JobThread *job_thread = LIST_FIRST(&job_threads->busy_threads); job_thread;
         job_thread = LIST_NEXT(job_thread, link))
        tell(job_threads, job_thread->reply, JOB_IN_PROGRESS);
}

void job_threads_drain(JobThreads *job_threads)
{
    LOCK_GUARD(&job_threads->mutex);

    job_threads->is_accepting = false;
    eventfd_write(job_threads->worker_context.drain_fd, 1);
    tell_if_idle(job_threads);
}

void job_threads_abandon(JobThreads *job_threads)
{
    LOCK_GUARD(&job_threads->mutex);

    for (const JobThread *job_thread = LIST_FIRST(&job_threads->busy_threads); job_thread;
         job_thread = LIST_NEXT(job_thread, link))
        channel_hang_up(job_thread->channel);
}
