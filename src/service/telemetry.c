#include "service/telemetry.h"

#include <inttypes.h>
#include <poll.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"

static const uint64_t bounds_ms[TELEMETRY_BUCKETS - 1] = {
    2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000, 300000,
};

static const char *const phase_names[PHASE_COUNT] = {
    [PHASE_ADMIT] = "admit",   [PHASE_QUEUE] = "queue",     [PHASE_OPEN] = "open",
    [PHASE_STAGE] = "stage",   [PHASE_EXECUTE] = "execute", [PHASE_COLLECT] = "collect",
    [PHASE_VERIFY] = "verify", [PHASE_RECORD] = "record",
};

/* Lines are short, so that one write to a pipe is whole and, after the poll, does not wait. */
void telemetry_log(Telemetry *telemetry, const char *level, const char *event, json_t *fields)
{
    json_t *entry = json_pack("{so ss ss}", "time", json_from_time(clock_unix_ms()), "level", level,
                              "event", event);
    struct pollfd log = { STDERR_FILENO, POLLOUT, 0 };

    json_object_update_new(entry, fields);

    AUTO_FREE char *text = json_to_line(entry);
    AUTO_FREE char *line = alloc_printf("%s\n", text);
    LOCK_GUARD(&telemetry->log_mutex);
    if (poll(&log, 1, 0) != 1 || write(STDERR_FILENO, line, strlen(line)) < 0)
        telemetry->dropped_lines++;
}

static void counters_free(void *counters)
{
    free(((Counters *)counters)->statuses);
    free(counters);
}

void telemetry_free(Telemetry *telemetry)
{
    free(telemetry->total.statuses);
    tdestroy(telemetry->tenants, counters_free);
}

static int compare_tenants(const void *a, const void *b)
{
    return strcmp(((const Counters *)a)->tenant, ((const Counters *)b)->tenant);
}

/* Called with the lock held. */
static Counters *counters_of(Telemetry *telemetry, const char *tenant)
{
    Counters *fresh = alloc_zeroed(sizeof(*fresh));

    snprintf(fresh->tenant, sizeof(fresh->tenant), "%s", tenant);
    Counters **found = tsearch(fresh, &telemetry->tenants, compare_tenants);
    if (!found)
        abort();
    if (*found != fresh)
        free(fresh);
    return *found;
}

static void observe(Histogram *histogram, uint64_t ms)
{
    size_t bucket = 0;

    while (bucket < ARRAY_SIZE(bounds_ms) && ms > bounds_ms[bucket])
        bucket++;
    histogram->buckets[bucket]++;
    histogram->sum_ms += ms;
}

static void count_run(Counters *counters, const RunResult *result, uint64_t total_ms)
{
    counters->outcomes[result->outcome]++;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        counters->phase_us[phase] += result->phase_us[phase];
    observe(&counters->latency, total_ms);
    observe(&counters->wait, result->queued_ms);
}

static void on_run(void *context, const ExecSpec *request, const RunResult *result,
                   uint64_t total_ms)
{
    Telemetry *telemetry = context;
    bool failed = result->outcome == OUTCOME_SYSTEM_ERROR;

    pthread_mutex_lock(&telemetry->counters_mutex);
    count_run(&telemetry->total, result, total_ms);
    count_run(counters_of(telemetry, request->tenant), result, total_ms);
    pthread_mutex_unlock(&telemetry->counters_mutex);

    telemetry_log(telemetry,
                  failed                        ? "error"
                  : result->report.events.count ? "warning"
                                                : "info",
                  "run",
                  json_pack("{ss ss ss ss sI sI sI}", "run_id", result->id.text, "tenant",
                            request->tenant, "language", language_spec(request->language)->name,
                            "outcome", outcome_name(result->outcome), "total_ms",
                            (json_int_t)total_ms, "queued_ms", (json_int_t)result->queued_ms,
                            "security_events", (json_int_t)result->report.events.count));
}

static void on_notice(void *telemetry, const char *message)
{
    telemetry_log(telemetry, "warning", "notice",
                  json_pack("{so}", "message", json_from_text(message)));
}

Observer telemetry_observer(Telemetry *telemetry)
{
    return (Observer){ on_run, on_notice, telemetry };
}

void telemetry_note_task(void *context, const Task *task)
{
    Telemetry *telemetry = context;

    pthread_mutex_lock(&telemetry->counters_mutex);
    telemetry->total.tasks[task->status]++;
    counters_of(telemetry, task->queue_entry.tenant)->tasks[task->status]++;
    pthread_mutex_unlock(&telemetry->counters_mutex);

    telemetry_log(telemetry, task->error_code ? "error" : "info", "task",
                  json_pack("{ss ss ss sI sI ss*}", "task_id", task->queue_entry.id.text, "tenant",
                            task->queue_entry.tenant, "status", task_status_names[task->status],
                            "rounds", (json_int_t)task->round_count, "model_calls",
                            (json_int_t)task->call_count, "error", task->error_code));
}

static void count_reply(Counters *counters, unsigned status)
{
    size_t i = 0;

    while (i < counters->status_count && counters->statuses[i].status != status)
        i++;
    if (i == counters->status_count)
        ARRAY_PUSH(counters->statuses, counters->status_count)->status = status;
    counters->statuses[i].replies++;
}

static void on_reply(void *context, const char *tenant, unsigned status)
{
    Telemetry *telemetry = context;
    LOCK_GUARD(&telemetry->counters_mutex);

    count_reply(&telemetry->total, status);
    if (*tenant)
        count_reply(counters_of(telemetry, tenant), status);
}

static void add_header(Buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP cloche_%s %s\n# TYPE cloche_%s %s\n", name, help, name, type);
}

static void add_plain(Buffer *out, const char *name, const char *type, const char *help,
                      uint64_t value)
{
    add_header(out, name, type, help);
    buffer_printf(out, "cloche_%s %" PRIu64 "\n", name, value);
}

static void add_histogram(Buffer *out, const char *name, const char *help,
                          const Histogram *histogram)
{
    uint64_t count = 0;

    add_header(out, name, "histogram", help);
    for (size_t i = 0; i < ARRAY_SIZE(bounds_ms); i++) {
        count += histogram->buckets[i];
        buffer_printf(out, "cloche_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
                      (double)bounds_ms[i] / 1000, count);
    }
    count += histogram->buckets[ARRAY_SIZE(bounds_ms)];
    buffer_printf(out, "cloche_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    buffer_printf(out, "cloche_%s_sum %.3f\n", name, (double)histogram->sum_ms / 1000);
    buffer_printf(out, "cloche_%s_count %" PRIu64 "\n", name, count);
}

static void add_worker_stats(Buffer *out, const WorkerStats *stats)
{
    add_header(out, "fleet_workers", "gauge", "Worker processes that are alive, by state.");
    buffer_printf(out, "cloche_fleet_workers{state=\"ready\"} %" PRIu64 "\n", stats->ready);
    buffer_printf(out, "cloche_fleet_workers{state=\"unready\"} %" PRIu64 "\n", stats->unready);
    buffer_printf(out, "cloche_fleet_workers{state=\"mismatched\"} %" PRIu64 "\n",
                  stats->mismatched);
    add_plain(out, "fleet_slots", "gauge", "Runs that the ready ones have room for.", stats->slots);
    add_plain(out, "fleet_busy", "gauge", "Runs that they have, from any service.", stats->busy);
    add_plain(out, "fleet_losses_total", "counter", "Times that a run lost its worker.",
              stats->losses);
    add_plain(out, "broker_connected", "gauge", "Whether the broker answers.", stats->has_broker);
}

static void add_counters(Buffer *out, Telemetry *telemetry, const char *tenant)
{
    LOCK_GUARD(&telemetry->counters_mutex);
    const Counters *counters = tenant ? counters_of(telemetry, tenant) : &telemetry->total;

    add_header(out, "runs_total", "counter", "Runs that have ended, by outcome.");
    for (Outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        buffer_printf(out, "cloche_runs_total{outcome=\"%s\"} %" PRIu64 "\n", outcome_name(outcome),
                      counters->outcomes[outcome]);
    add_header(out, "tasks_total", "counter", "Tasks that have ended, by status.");
    for (TaskStatus status = TASK_DELIVERED; status <= TASK_CANCELLED; status++)
        buffer_printf(out, "cloche_tasks_total{status=\"%s\"} %" PRIu64 "\n",
                      task_status_names[status], counters->tasks[status]);
    add_header(out, "http_responses_total", "counter", "Replies, by status code.");
    for (size_t i = 0; i < counters->status_count; i++)
        buffer_printf(out, "cloche_http_responses_total{code=\"%u\"} %" PRIu64 "\n",
                      counters->statuses[i].status, counters->statuses[i].replies);

    add_header(out, "run_phase_seconds_total", "counter", "The time that runs took, by step.");
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        buffer_printf(out, "cloche_run_phase_seconds_total{phase=\"%s\"} %.6f\n",
                      phase_names[phase], (double)counters->phase_us[phase] / 1e6);
    add_histogram(out, "run_duration_seconds", "From a run's admission to its record.",
                  &counters->latency);
    add_histogram(out, "queue_wait_seconds", "From a run's admission to its sandbox.",
                  &counters->wait);
}

static char *render_metrics(void *context, const char *tenant, RunnerLoad load, uint64_t workers)
{
    Telemetry *telemetry = context;
    Buffer out = { 0 };

    add_counters(&out, telemetry, tenant);
    add_plain(&out, "runs_active", "gauge", "Runs that are at work.", load.queue.at_work);
    add_plain(&out, "queue_length", "gauge", "Runs that are waiting.", load.queue.waiting);
    add_plain(&out, "runs_waiting_for_tools", "gauge", "Runs that wait for their callers.",
              load.queue.parked);
    add_plain(&out, "workers", "gauge", "Runs that may be at work at once.", workers);
    add_plain(&out, "sessions", "gauge", "Sessions that are alive.", load.sessions);
    if (tenant)
        return buffer_take(&out);

    /* All tenants share these, and so they tell what the others are doing. */
    add_plain(&out, "spares", "gauge", "Sandboxes that have been built ahead.",
              load.pool_stats.spares);
    add_plain(&out, "rehearsals_due", "gauge", "Python spares that are yet to be pre-warmed.",
              load.pool_stats.not_prewarmed);
    add_plain(&out, "zygotes", "gauge", "Interpreters that keep libraries loaded.",
              load.pool_stats.zygotes);
    add_plain(&out, "zygotes_loading", "gauge", "Zygotes that are loading, or are about to.",
              load.pool_stats.loading_zygotes);
    add_plain(&out, "warm_bytes", "gauge", "The memory of zygotes and spares.",
              load.pool_stats.bytes);
    if (load.pool_stats.worker_stats.exists)
        add_worker_stats(&out, &load.pool_stats.worker_stats);
    add_plain(&out, "log_lines_dropped_total", "counter", "Lines for which the log had no room.",
              telemetry->dropped_lines);
    return buffer_take(&out);
}

Metrics telemetry_as_metrics(Telemetry *telemetry)
{
    return (Metrics){ on_reply, render_metrics, telemetry };
}
