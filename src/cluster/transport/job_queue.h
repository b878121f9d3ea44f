/*
 * The JetStream work queue. A job only says which service has work, and of what kind. The work
 * itself goes over a channel, once a worker has pulled the job and called.
 */
#pragma once

#include "cluster/transport/broker.h"

/* Jobs that the same workers can take. Each has one durable consumer, of this name. */
typedef struct JobClass {
    char name[48];
} JobClass;

typedef struct Job {
    JobClass job_class;
    Id service;
    Id id;
} Job;

/* `mount_set` is as mount_set_of() gives it. */
JobClass job_class_of(const char *isolation, bool is_session, const char *environment,
                      const char *mount_set);
bool job_class_is_of_sessions(const JobClass *job_class);

/* Makes the stream and the job class's consumer, unless they are there. */
int job_class_establish(Broker *broker, const JobClass *job_class, Error *err);

/* Asks for one job. If none has come within `timeout_ms`, the broker sends status 408. */
void job_class_pull(Broker *broker, const JobClass *job_class, const char *inbox,
                    unsigned timeout_ms);

/* Does nothing if it is there already, so a service repeats this until a worker calls. */
void job_place(Broker *broker, const Job *job);
void job_withdraw(Broker *broker, const Job *job);

bool job_parse(const char *subject, Job *ret_job);

/* What a worker sends to a job's reply subject. Without the first, it goes to another in 3 s. */
#define JOB_IN_PROGRESS "+WPI"
#define JOB_DONE "+ACK"
#define JOB_DECLINED "-NAK"
