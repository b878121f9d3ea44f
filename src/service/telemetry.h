/* What the service tells its operator: JSON log lines and Prometheus metrics. No user's data. */
#pragma once

#include <stdatomic.h>

#include "http/request.h"

enum { TELEMETRY_BUCKETS = 16 };

typedef struct Histogram {
    uint64_t buckets[TELEMETRY_BUCKETS]; /* the last has no bound */
    uint64_t sum_ms;
} Histogram;

typedef struct StatusCount {
    unsigned status;
    uint64_t replies;
} StatusCount;

/* What the whole service, or one tenant, has done. */
typedef struct Counters {
    char tenant[MAX_TENANT_BYTES + 1];
    uint64_t outcomes[OUTCOME_COUNT];
    uint64_t tasks[TASK_CANCELLED + 1];
    uint64_t phase_us[PHASE_COUNT];
    Histogram latency;
    Histogram wait;
    StatusCount *statuses;
    size_t status_count;
} Counters;

typedef struct Telemetry {
    pthread_mutex_t log_mutex;
    atomic_uint_fast64_t dropped_lines;

    pthread_mutex_t counters_mutex;
    Counters total;
    void *tenants; /* a tsearch() tree of Counters */
} Telemetry;

#define TELEMETRY_INITIALIZER                                                                      \
    {                                                                                              \
        .log_mutex = PTHREAD_MUTEX_INITIALIZER, .counters_mutex = PTHREAD_MUTEX_INITIALIZER        \
    }

void telemetry_free(Telemetry *telemetry);

/* Takes `fields` over. If stderr has no room, the line is dropped rather than hold a run up. */
void telemetry_log(Telemetry *telemetry, const char *level, const char *event, json_t *fields);

Observer telemetry_observer(Telemetry *telemetry);
Metrics telemetry_as_metrics(Telemetry *telemetry);

/* For a TaskManager's on_end. */
void telemetry_note_task(void *context, const Task *task);
