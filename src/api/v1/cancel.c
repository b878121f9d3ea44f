/* /v1/runs/ID/cancel and /v1/tasks/ID/cancel. */
#include "api/routes.h"
#include "base/alloc.h"
#include "store/runs.h"
#include "store/tasks.h"

/* A run-only key may not read the record. */
static Reply confirm(HttpRequest *http, const char *id_field, const char *status,
                     Reply (*read_record)(HttpRequest *))
{
    if (!http->caller.run_only)
        return read_record(http);
    return http_send_json(http, MHD_HTTP_OK,
                          json_pack("{ss ss}", id_field, http->id.text, "status", status));
}

static Reply refuse(HttpRequest *http, const char *noun, bool has_ended)
{
    AUTO_FREE char *message = alloc_printf(
        "the %s %s", noun, has_ended ? "has already ended" : "belongs to another Cloche process");

    return http_refuse(http, MHD_HTTP_CONFLICT, message);
}

Reply runs_cancel(HttpRequest *http)
{
    Error err;

    if (runner_cancel(http->runner, http->tenant, &http->id))
        return confirm(http, "run_id", "finished", runs_read);

    READING_RECORDS(http);
    AUTO(stored_run_free) StoredRun row = { 0 };
    if (store_find_run(runner_store(http->runner), http->tenant, &http->id, &row, &err) < 0)
        return http_refuse_lookup(http, &err);
    return refuse(http, "run", row.outcome != NULL);
}

Reply tasks_cancel(HttpRequest *http)
{
    Error err;

    if (task_manager_cancel(http->task_manager, http->tenant, &http->id))
        return confirm(http, "task_id", "cancelled", tasks_read);

    READING_RECORDS(http);
    AUTO(stored_task_free) StoredTask row = { 0 };
    if (store_find_task(runner_store(http->runner), http->tenant, &http->id, &row, &err) < 0)
        return http_refuse_lookup(http, &err);
    return refuse(http, "task", row.status != NULL);
}
