/* What the service tells its operator: a log of JSON lines, and Prometheus metrics. No user's data.
 */
#pragma once

#include <stdatomic.h>

#include "base/json.h"
#include "task/task.h"

enum {
    TELEMETRY_BUCKETS = 16,
    TELEMETRY_STATUSES = 600,
};

typedef struct Histogram {
    atomic_uint_fast64_t buckets[TELEMETRY_BUCKETS]; /* the last has no bound */
    atomic_uint_fast64_t sum_ms;
} Histogram;

/* All zeroes, with the mutex initialized, is a service that has done nothing. */
typedef struct Telemetry {
    atomic_uint_fast64_t outcomes[OUTCOME_COUNT];
    atomic_uint_fast64_t tasks[TASK_CANCELLED + 1];
    atomic_uint_fast64_t statuses[TELEMETRY_STATUSES];
    atomic_uint_fast64_t phase_us[PHASE_COUNT];
    atomic_uint_fast64_t dropped_lines;
    Histogram latency;
    Histogram wait;
    pthread_mutex_t log_mutex;
} Telemetry;

/* Takes `fields` over. A line for which stderr has no room is dropped, rather than hold a run up.
 */
void telemetry_log(Telemetry *telemetry, const char *level, const char *event, json_t *fields);

Observer telemetry_observer(Telemetry *telemetry);
void telemetry_note_task(Telemetry *telemetry, const Task *task);
void telemetry_note_reply(Telemetry *telemetry, unsigned status);

/* In Prometheus's text format, in a new string. */
char *telemetry_metrics(Telemetry *telemetry, RunnerLoad load, uint64_t workers);
