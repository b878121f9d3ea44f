/* cloche worker and cloche workers. */
#include "cluster/worker/worker.h"

#include <inttypes.h>
#include <sys/prctl.h>

#include "base/heap.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "cluster/client/worker_registry.h"
#include "service/telemetry.h"

enum { DISCOVERY_MS = 500 };

int command_worker(Settings *settings, Error *err)
{
    AUTO(telemetry_free) Telemetry telemetry = TELEMETRY_INITIALIZER;
    AUTO_CLOSE int signal_fd = -1;
    Worker *worker;

    prctl(PR_SET_NAME, "cloche", 0, 0, 0);
    heap_stay_compact();
    settings->engine.observer = telemetry_observer(&telemetry);
    if (command_catch_signals(&signal_fd, err) < 0 ||
        worker_new(&settings->engine, &worker, err) < 0)
        return error_return(err);

    Heartbeat heartbeat = worker_heartbeat(worker);
    fprintf(stderr, "cloche: worker %.8s takes %" PRIu64 " runs at once, with %s\n",
            heartbeat.id.text, heartbeat.slots, heartbeat.isolation);
    if (settings->json)
        json_print_line(heartbeat_to_json(&heartbeat));

    int status = worker_serve(worker, signal_fd, err);
    if (status == 0) {
        command_await_signal(signal_fd);
        telemetry_log(
            &telemetry, "info", "drain",
            json_pack("{ss}", "message", "finishing its runs; a second signal gives them up"));
    }
    worker_drain(worker, signal_fd);
    worker_free(worker);
    return status;
}

static long long count_at(const json_t *worker, const char *key)
{
    return json_integer_value(json_object_get(worker, key));
}

static void print_worker(const json_t *worker)
{
    AUTO(strlist_free) StrList names = { 0 };
    const json_t *environment;
    size_t i;

    json_array_foreach (json_object_get(worker, "environments"), i, environment)
        strlist_add(&names, json_text_at(environment, "name"));

    AUTO_FREE char *environments = strlist_join(&names, ",");
    AUTO_FREE char *runs =
        alloc_printf("%lld/%lld", count_at(worker, "busy"), count_at(worker, "slots"));
    printf("%.8s  %-16s  %-10s  ", json_text_at(worker, "id"), json_text_at(worker, "host"),
           json_text_at(worker, "state"));
    if (json_text_at(worker, "isolation"))
        terminal_print(stdout, "%-10s  %7s  %8lld  %s", json_text_at(worker, "isolation"), runs,
                       count_at(worker, "sessions"), environments);
    else
        terminal_print(stdout, "Cloche %s with protocol %s; this is protocol " PROTOCOL,
                       json_text_at(worker, "version"), json_text_at(worker, "protocol"));
    if (json_text_at(worker, "problem"))
        terminal_print(stdout, "          %s", json_text_at(worker, "problem"));
}

static void print_workers(const json_t *workers)
{
    if (json_array_size(workers) == 0)
        puts("No worker is alive.");
    else
        printf("%-8s  %-16s  %-10s  %-10s  %7s  %8s  %s\n", "ID", "HOST", "STATE", "ISOLATION",
               "RUNS", "SESSIONS", "ENVIRONMENTS");
    for (size_t i = 0; i < json_array_size(workers); i++)
        print_worker(json_array_get(workers, i));
}

int command_workers(Settings *settings, Error *err)
{
    WorkerRegistry *registry = NULL;
    Broker *broker;

    if (broker_connect(&settings->engine, "cloche workers", &broker, err) < 0)
        return error_return(err);

    int status = worker_registry_new(broker, "auto", DISCOVERY_MS, NULL, NULL, &registry, err);
    broker_close(broker);

    json_auto_t *description = worker_registry_describe_workers(registry);
    if (status == 0 && settings->json)
        json_print_line(json_incref(description));
    else if (status == 0)
        print_workers(json_object_get(description, "workers"));
    worker_registry_free(registry);
    broker_free(broker);
    return status;
}
