/* cloche serve: starts the HTTP service, and drains it at a signal. */
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#include "api/routes.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/heap.h"
#include "cli/commands.h"
#include "cluster/client/remote_backend.h"
#include "http/listener.h"
#include "sandbox/isolation.h"
#include "service/gc_thread.h"
#include "service/telemetry.h"
#include "session/expiry.h"
#include "store/keys.h"

static void print_address(const OriginPolicy *policy, const Settings *settings)
{
    bool ipv6 = strchr(policy->host, ':') != NULL;
    AUTO_FREE char *url =
        alloc_printf("%s://%s%s%s:%u", policy->has_tls ? "https" : "http", ipv6 ? "[" : "",
                     policy->host, ipv6 ? "]" : "", policy->port);

    const RunConfig *engine = &settings->engine;
    const char *mode = engine->broker.url || engine->tenants.defaults.has_vm
                           ? engine->isolation
                           : isolation_name(engine->runtime_dir.mode);

    if (strcmp(engine->isolation, mode) != 0)
        fprintf(stderr, "cloche: isolation auto chose %s\n", mode);
    fprintf(stderr, "cloche: listening on %s\n", url);
    if (settings->json)
        json_print_line(json_pack("{so ss}", "url", json_from_text(url), "isolation", mode));
}

static void drain(Server *server, TaskManager *task_manager, Telemetry *telemetry, int signal_fd)
{
    int drained_fd = server_drain(server);

    telemetry_log(
        telemetry, "info", "drain",
        json_pack("{ss}", "message", "finishing the admitted runs; a second signal cancels them"));
    if (cancel_wait(&(Cancel){ signal_fd, -1 }, drained_fd, -1) == 0)
        return;

    /* Their callers still get an answer, unless a third signal says not to wait even for that. */
    command_await_signal(signal_fd);
    task_manager_cancel_all(task_manager);
    runner_cancel_all(task_manager->runner);
    cancel_wait(&(Cancel){ signal_fd, -1 }, drained_fd, -1);
}

/* One file may hold both the chain and its key. */
static int read_certificate(const RunConfig *config, Buffer *certificate, Buffer *key, Error *err)
{
    const char *key_path = config->tls_key ? config->tls_key : config->tls_cert;

    if (!config->tls_cert)
        return config->tls_key ? error_set(err, ERROR_INVALID, "--tls-key needs --tls-cert") : 0;
    if (file_read(AT_FDCWD, config->tls_cert, MIB(1), certificate) < 0)
        return error_errno(err, "read the certificate %s", config->tls_cert);
    if (file_read(AT_FDCWD, key_path, MIB(1), key) < 0)
        return error_errno(err, "read the private key %s", key_path);
    return server_check_certificate(certificate->data, key->data, err) < 0
               ? error_wrap(err, "%s", config->tls_cert)
               : 0;
}

/* Those outside any section are the default tenant's alone. */
static int read_jwt_keys(Settings *settings, JwtKeys *keys, Error *err)
{
    StrList *tenants = &settings->engine.tenants.with_jwt_keys;

    for (size_t i = 0; i <= settings->section_count; i++) {
        const Settings *own = i ? &settings->sections[i - 1] : settings;
        const char *tenant = i ? own->tenant : DEFAULT_TENANT;

        for (char **path = own->librechat_keys.items; path && *path; path++) {
            AUTO(buffer_free) Buffer pem = { 0 };

            if (!**path)
                continue;
            if (file_read(AT_FDCWD, *path, KIB(64), &pem) < 0)
                return error_errno(err, "read the librechat-key %s", *path);
            if (jwt_keys_add(keys, tenant, buffer_bytes(&pem), err) < 0)
                return error_wrap(err, "the librechat-key %s", *path);
            if (!strlist_has(tenants, tenant))
                strlist_add(tenants, tenant);
        }
    }
    return 0;
}

static void log_sweep(void *telemetry, const Sweep *sweep, const Error *failure)
{
    if (failure)
        telemetry_log(telemetry, "error", "sweep",
                      json_pack("{so}", "message", json_from_text(failure->message)));
    else if (sweep->files || sweep->contents || sweep->records || sweep->sessions ||
             sweep->leftovers)
        telemetry_log(telemetry, "info", "sweep", sweep_to_json(sweep));
}

static int serve(const Settings *settings, ServerConfig *config, Telemetry *telemetry,
                 int signal_fd, Error *err)
{
    Runner *runner = config->task_manager->runner;
    int keys = store_needs_keys(runner_store(runner), err);
    AUTO_CLOSE int listener_fd = -1;
    GcThread *gc_thread = NULL;
    Server *server = NULL;
    Error disk;

    config->origin_policy = (OriginPolicy){ .any_host = settings->no_auth,
                                            .was_keyed = keys > 0 || config->jwt_keys->count > 0,
                                            .has_tls = settings->engine.tls_cert != NULL };
    if (keys < 0 || listener_open(settings->listen, &config->origin_policy, &listener_fd, err) < 0)
        return error_return(err);

    /* With a full disk it still answers look-ups, and may make room. Workers may come later. */
    int status = store_check(runner_store(runner), &disk) == -ERROR_DISK_FULL
                     ? 0
                     : runner_check(runner, err);
    if (settings->engine.broker.url && (status == -ERROR_NO_WORKER || status == -ERROR_INVALID))
        status = 0;
    if (status == 0)
        status = gc_thread_start(runner_store(runner), (SweepReporter){ log_sweep, telemetry },
                                 &gc_thread, err);
    config->on_request_end = gc_thread_note_request;
    config->context = gc_thread;
    if (status == 0)
        status = server_start(config, &listener_fd, &server, err);
    if (status == 0) {
        print_address(&config->origin_policy, settings);
        command_await_signal(signal_fd);
        drain(server, config->task_manager, telemetry, signal_fd);
    }
    server_free(server);
    gc_thread_stop(gc_thread);
    return status;
}

int command_serve(Settings *settings, Error *err)
{
    AUTO(telemetry_free) Telemetry telemetry = TELEMETRY_INITIALIZER;
    AUTO(buffer_free) Buffer certificate = { 0 };
    AUTO(buffer_free) Buffer key = { 0 };
    AUTO(jwt_keys_free) JwtKeys jwt_keys = { 0 };
    AUTO_CLOSE int signal_fd = -1;
    Runner *runner;
    Sessions sessions;
    TaskManager task_manager;

    prctl(PR_SET_NAME, "cloche", 0, 0, 0);
    heap_stay_compact();

    /* Signals are blocked before there is any other thread, so that all inherit that. */
    settings->engine.observer = telemetry_observer(&telemetry);
    if (read_certificate(&settings->engine, &certificate, &key, err) < 0 ||
        read_jwt_keys(settings, &jwt_keys, err) < 0 || command_catch_signals(&signal_fd, err) < 0 ||
        (settings->engine.broker.url
             ? runner_new(&settings->engine, backend_new_remote, &runner, err)
             : command_new_runner(&settings->engine, &runner, err)) < 0)
        return error_return(err);

    ServerConfig config = { &routes_api,
                            &task_manager,
                            &sessions,
                            telemetry_as_metrics(&telemetry),
                            settings->client_timeout_ms,
                            certificate.data,
                            .private_key = key.data,
                            .jwt_keys = &jwt_keys };
    sessions_init(&sessions, runner);
    task_manager_open(&task_manager, runner, &settings->engine, &settings->model);
    task_manager.on_end = telemetry_note_task;
    task_manager.context = &telemetry;
    int status = expiry_start(&sessions, err) < 0
                     ? error_return(err)
                     : serve(settings, &config, &telemetry, signal_fd, err);
    task_manager_close(&task_manager);
    expiry_stop(&sessions, true);
    runner_free(runner);
    return status;
}
