#include "api/routes.h"

#include <fcntl.h>
#include <sys/param.h>

#include "api/compat/e2b/access.h"
#include "api/compat/e2b/routes.h"
#include "api/compat/librechat/access.h"
#include "api/compat/librechat/routes.h"
#include "api/compat/open_terminal/routes.h"
#include "api/v1/upload.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"

static Reply health(HttpRequest *http)
{
    Error err = { .message = "the service is shutting down" };

    if (!http->draining && runner_check(http->runner, &err) == 0)
        return http_send_json(http, MHD_HTTP_OK, json_pack("{ss}", "status", "ready"));

    json_t *body = http_error(MHD_HTTP_SERVICE_UNAVAILABLE, err.message);
    json_object_set_new(body, "status", json_string(http->draining ? "draining" : "unavailable"));
    return http_send_json(http, MHD_HTTP_SERVICE_UNAVAILABLE, body);
}

static Reply specification(HttpRequest *http)
{
    AUTO_FREE char *path = alloc_printf("%s/openapi.yaml", http->config->install_folder);
    AUTO(buffer_free) Buffer text = { 0 };

    if (file_read(AT_FDCWD, path, MIB(1), &text) < 0)
        return http_refuse(http, MHD_HTTP_INTERNAL_SERVER_ERROR,
                           "openapi.yaml is missing from the installation");
    return http_send_bytes(http, MHD_HTTP_OK, buffer_bytes(&text), "application/yaml");
}

static Reply environments(HttpRequest *http)
{
    return http_send_json(http, MHD_HTTP_OK,
                          runner_describe_environments(http->runner, http->tenant));
}

static Reply metrics(HttpRequest *http)
{
    const RunConfig *config = http->config;
    const char *tenant = http->caller.is_operator ? NULL : http->tenant;
    uint64_t bound = tenant ? tenants_find(&config->tenants, tenant)->share.workers : 0;
    RunnerLoad load = tenant ? runner_load_of(http->runner, tenant) : runner_load(http->runner);

    load.sessions = sessions_count(http->sessions, tenant);
    AUTO_FREE char *text = http->metrics.render(
        http->metrics.context, tenant, load, bound ? MIN(bound, config->workers) : config->workers);

    return http_send_bytes(http, MHD_HTTP_OK, bytes_of(text),
                           "text/plain; version=0.0.4; charset=utf-8");
}

static const Route routes[] = {
    { "GET", "/", console_page, BODY_NONE, ACCESS_OPEN },
    { "GET", "/console/NAME", console_asset, BODY_NONE, ACCESS_OPEN },
    { "GET", "/health", health, BODY_NONE, ACCESS_OPEN },
    { "GET", "/openapi.yaml", specification, BODY_NONE, ACCESS_OPEN },
    { "GET", "/metrics", metrics, BODY_NONE, ACCESS_KEY },
    { "POST", "/v1/runs", runs_create, BODY_JSON, ACCESS_KEY },
    { "GET", "/v1/runs", runs_list, BODY_NONE, ACCESS_LISTING },
    { "GET", "/v1/runs/ID", runs_read, BODY_NONE, ACCESS_RECORDS },
    { "POST", "/v1/runs/ID/cancel", runs_cancel, BODY_NONE, ACCESS_KEY },
    { "POST", "/v1/runs/ID/tool_results", runs_take_tool_results, BODY_JSON, ACCESS_KEY },
    { "POST", "/v1/sessions", session_routes_create, BODY_JSON, ACCESS_KEY },
    { "GET", "/v1/sessions", session_routes_list, BODY_NONE, ACCESS_LISTING },
    { "GET", "/v1/sessions/ID", session_routes_read, BODY_NONE, ACCESS_KEY },
    { "DELETE", "/v1/sessions/ID", session_routes_delete, BODY_NONE, ACCESS_KEY },
    { "POST", "/v1/sessions/ID/runs", session_routes_step, BODY_JSON, ACCESS_KEY },
    { "POST", "/v1/sessions/ID/pause", session_routes_pause, BODY_NONE, ACCESS_KEY },
    { "POST", "/v1/sessions/ID/fork", session_routes_fork, BODY_JSON, ACCESS_KEY },
    { "GET", "/v1/sessions/ID/files", session_files_list, BODY_NONE, ACCESS_KEY },
    { "GET", "/v1/sessions/ID/files/REST", session_files_read, BODY_NONE, ACCESS_KEY },
    { "PUT", "/v1/sessions/ID/files/REST", session_files_write, BODY_LARGE, ACCESS_KEY },
    { "DELETE", "/v1/sessions/ID/files/REST", session_files_delete, BODY_NONE, ACCESS_KEY },
    { "POST", "/v1/sessions/ID/processes", process_routes_start, BODY_JSON, ACCESS_KEY },
    { "GET", "/v1/sessions/ID/processes", process_routes_list, BODY_NONE, ACCESS_KEY },
    { "GET", "/v1/sessions/ID/processes/NAME", process_routes_read, BODY_NONE, ACCESS_KEY },
    { "DELETE", "/v1/sessions/ID/processes/NAME", process_routes_kill, BODY_NONE, ACCESS_KEY },
    { "POST", "/v1/sessions/ID/processes/NAME/input", process_routes_input, BODY_JSON, ACCESS_KEY },
    { "POST", "/v1/tasks", tasks_create, BODY_JSON, ACCESS_KEY },
    { "GET", "/v1/tasks", tasks_list, BODY_NONE, ACCESS_LISTING },
    { "GET", "/v1/tasks/ID", tasks_read, BODY_NONE, ACCESS_RECORDS },
    { "POST", "/v1/tasks/ID/cancel", tasks_cancel, BODY_NONE, ACCESS_KEY },
    { "POST", "/v1/files", files_upload, BODY_FILE, ACCESS_KEY },
    { "GET", "/v1/files/ID", files_download, BODY_NONE, ACCESS_KEY },
    { "DELETE", "/v1/files/ID", files_delete, BODY_NONE, ACCESS_KEY },
    { "GET", "/v1/files/ID/table", files_inspect, BODY_NONE, ACCESS_KEY },
    { "GET", "/v1/environments", environments, BODY_NONE, ACCESS_KEY },
    { "GET", "/v1/host", host_describe, BODY_NONE, ACCESS_KEY },

    { "POST", "/mcp", mcp_post, BODY_JSON, ACCESS_KEY },
    { "POST", "/execute", echo_execute, BODY_JSON, ACCESS_KEY },
    { "POST", "/v1/execute", flyto_execute, BODY_JSON, ACCESS_KEY },
    { "GET", "/v1/modules", flyto_list_modules, BODY_NONE, ACCESS_KEY },
    { "GET", "/v1/modules/NAME", flyto_describe_module, BODY_NONE, ACCESS_KEY },
    { "POST", "/v1/sandbox/run", dify_run, BODY_JSON, ACCESS_KEY },
    { "GET", "/v1/sandbox/dependencies", dify_list_dependencies, BODY_NONE, ACCESS_KEY },
    { "POST", "/run_code", fusion_run_code, BODY_JSON, ACCESS_KEY },
    { "GET", "/v1/ping", fusion_ping, BODY_NONE, ACCESS_KEY },
};

static const RouteTable *routes_choose(const HttpRequest *http, const char *path)
{
    static const RouteTable own = { routes, ARRAY_SIZE(routes), { http_status_of, http_error } };
    const RouteTable *e2b = e2b_choose_routes(http, path);
    const RouteTable *librechat = librechat_choose_routes(path);

    if (librechat)
        return librechat;
    if (path_is_within(path, OPEN_TERMINAL_ROOT))
        return &open_terminal_routes;
    return e2b ? e2b : &own;
}

static unsigned routes_busy_status(const Route *route)
{
    if (route->handle == fusion_run_code)
        return MHD_HTTP_GATEWAY_TIMEOUT;
    return route->handle == dify_run ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_TOO_MANY_REQUESTS;
}

const Api routes_api = {
    routes_choose, routes_busy_status, e2b_access_check, librechat_access_check,
    upload_begin,  upload_add,         upload_free,
};
