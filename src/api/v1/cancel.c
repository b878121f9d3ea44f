/* /v1/runs/ID/cancel and /v1/tasks/ID/cancel. */
#include "api/routes.h"
#include "base/alloc.h"
#include "store/runs.h"
#include "store/tasks.h"

/* A run-only key may not read the record. */
static Reply confirm(Exchange *exchange, const char *id_field, const char *status,
                     Reply (*read_record)(Exchange *))
{
    if (!exchange->caller.run_only)
        return read_record(exchange);
    return exchange_send_json(exchange, MHD_HTTP_OK,
                              json_pack("{ss ss}", id_field, exchange->id.text, "status", status));
}

static Reply refuse(Exchange *exchange, const char *noun, bool has_ended)
{
    AUTO_FREE char *message = alloc_printf(
        "the %s %s", noun, has_ended ? "has already ended" : "belongs to another Cloche process");

    return exchange_refuse(exchange, MHD_HTTP_CONFLICT, message);
}

Reply runs_cancel(Exchange *exchange)
{
    Error err;

    if (runner_cancel(exchange->runner, exchange->tenant, &exchange->id))
        return confirm(exchange, "run_id", "finished", runs_read);

    READING_RECORDS(exchange);
    AUTO(stored_run_free) StoredRun row = { 0 };
    if (store_find_run(runner_store(exchange->runner), exchange->tenant, &exchange->id, &row,
                       &err) < 0)
        return exchange_refuse_lookup(exchange, &err);
    return refuse(exchange, "run", row.outcome != NULL);
}

Reply tasks_cancel(Exchange *exchange)
{
    Error err;

    if (desk_cancel(exchange->desk, exchange->tenant, &exchange->id))
        return confirm(exchange, "task_id", "cancelled", tasks_read);

    READING_RECORDS(exchange);
    AUTO(stored_task_free) StoredTask row = { 0 };
    if (store_find_task(runner_store(exchange->runner), exchange->tenant, &exchange->id, &row,
                        &err) < 0)
        return exchange_refuse_lookup(exchange, &err);
    return refuse(exchange, "task", row.status != NULL);
}
