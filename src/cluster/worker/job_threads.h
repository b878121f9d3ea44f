/* A worker's shifts: a thread for each order that it has taken, and the room that is left. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "cluster/worker/consumer.h"
#include "cluster/worker/job_handler.h"

typedef struct Hand Hand;

typedef struct CrewLoad {
    uint64_t busy;
    uint64_t sessions;
    uint64_t orders; /* so far */
} CrewLoad;

/* The first four are to be filled in before any order comes. */
typedef struct Crew {
    Workshop workshop;
    Broker *broker;
    Hub *hub;
    Intake *intake;

    pthread_mutex_t mutex;
    bool is_hiring;
    CrewLoad load;
    LIST_HEAD(, Hand) hands;
    uint64_t threads; /* a thread outlasts its place in that list */
    int idle_fd;      /* readable once the last thread has ended, after a drain */
    pthread_t last_thread;
    bool has_last_thread;
} Crew;

int crew_init(Crew *crew, Error *err);
void crew_destroy(Crew *crew);

IntakeHooks crew_hooks(Crew *crew);
CrewLoad crew_load(Crew *crew);

/* Whether it takes orders. At first it does not. */
void crew_set_hiring(Crew *crew, bool is_hiring);

/* Tells the broker which orders are still being worked on. */
void crew_report_progress(Crew *crew);

/* Takes no more orders, and ends each session once its step is over. */
void crew_drain(Crew *crew);

/* Gives up the runs too, which their services then treat as lost. */
void crew_abandon(Crew *crew);
