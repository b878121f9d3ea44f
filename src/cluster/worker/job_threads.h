/* A worker's job handlers: a thread for each job that it has taken, and the room that is left. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "cluster/transport/broker_mux.h"
#include "cluster/worker/consumer.h"
#include "cluster/worker/job_handler.h"

typedef struct JobThread JobThread;

typedef struct WorkerLoad {
    uint64_t busy;
    uint64_t sessions;
    uint64_t jobs; /* so far */
} WorkerLoad;

/* The first four are to be filled in before any job comes. */
typedef struct JobThreads {
    WorkerContext shared;
    Broker *broker;
    ChannelMux *mux;
    Consumer *consumer;

    pthread_mutex_t mutex;
    bool is_accepting;
    WorkerLoad load;
    LIST_HEAD(, JobThread) busy_threads;
    uint64_t thread_count; /* a thread outlasts its entry in that list */
    int idle_fd;           /* readable once the last thread has ended, after a drain */
    pthread_t last_thread;
    bool has_last_thread;
} JobThreads;

int job_threads_init(JobThreads *threads, Error *err);
void job_threads_destroy(JobThreads *threads);

ConsumerHooks job_threads_hooks(JobThreads *threads);
WorkerLoad job_threads_load(JobThreads *threads);

/* Whether it takes jobs. At first it does not. */
void job_threads_set_accepting(JobThreads *threads, bool is_accepting);

/* Tells the broker which jobs are still being worked on. */
void job_threads_report_progress(JobThreads *threads);

/* Takes no more jobs, and ends each session once its step is over. */
void job_threads_drain(JobThreads *threads);

/* Gives up the runs too, which their services then treat as lost. */
void job_threads_abandon(JobThreads *threads);
