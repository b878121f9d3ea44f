#include "audit/history.h"

#include <string.h>

#include "audit/tool_record.h"
#include "model/result_json.h"

/* Every field of a result, for a record that lacks some: one that never ended, or has expired. */
static json_t *blank_result(const StoredRun *row)
{
    AUTO(result_free) RunResult blank = { .id = row->id };

    if (!row->outcome)
        return json_pack("{ss sn sn}", "run_id", row->id.text, "outcome", "next");
    result_set_outcome(&blank, OUTCOME_INTERRUPTED, "%s",
                       strcmp(row->outcome, outcome_name(OUTCOME_INTERRUPTED)) == 0
                           ? "Cloche died before the run had ended."
                           : "The run's code and output are no longer kept.");
    return result_to_json(&blank);
}

static bool merge_into(json_t *record, const char *text)
{
    json_auto_t *layer = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : json_object();

    return json_object_update(record, layer) == 0;
}

static int to_json(const StoredRun *row, json_t **ret_record, Error *err)
{
    json_auto_t *record = blank_result(row);

    /* Where they were not kept, an empty list would say that all was checked. */
    json_object_del(record, "assumptions");
    json_object_del(record, "unchecked");
    json_object_update_new(record, json_pack("{s[] ss sn}", "args", "stdin", "", "expect"));
    if (!merge_into(record, row->facts) || !merge_into(record, row->setup) ||
        !merge_into(record, row->result))
        return error_set(err, ERROR_MALFORMED, "the record of run %s is damaged", row->id.text);

    json_object_del(record, INVENTORY_FACT);
    json_object_update_new(
        record,
        json_pack("{ss so so so so sb so so ss?}", "status", row->outcome ? "finished" : "running",
                  "tenant", json_from_text(row->tenant), "user", json_from_text(row->user),
                  "task_id", json_from_text(row->task_id), "code",
                  row->code ? json_from_text(row->code) : json_null(), "content_expired",
                  !row->setup, "created_at", json_from_time(row->created_ms), "finished_at",
                  json_from_time(row->finished_ms), "chain_link",
                  row->link && strlen(row->link) == strspn(row->link, "0123456789abcdef")
                      ? row->link
                      : NULL));
    *ret_record = json_incref(record);
    return 0;
}

int history_read(Store *store, const char *tenant, const Id *id, json_t **ret_record, Error *err)
{
    AUTO(stored_run_free) StoredRun row = { 0 };

    if (store_find_run(store, tenant, id, &row, err) < 0 || to_json(&row, ret_record, err) < 0)
        return error_return(err);

    const json_t *environment = json_object_get(*ret_record, "environment");
    AUTO_FREE char *inventory =
        store_find_inventory(store, json_string_value(json_object_get(environment, "digest")));
    json_t *packages = inventory ? json_loads(inventory, 0, NULL) : NULL;
    json_object_set_new(*ret_record, "inventory", packages ? packages : json_null());
    return 0;
}

static int check_filter(const RunFilter *filter, Error *err)
{
    const char *outcomes[OUTCOME_COUNT + 1] = { NULL };

    for (Outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        outcomes[outcome] = outcome_name(outcome);
    return filter->outcome ? field_choose("outcome", outcomes, filter->outcome, err) : 0;
}

json_t *history_page(const char *name, json_t *items, const Id *next_cursor)
{
    return json_pack("{sO ss?}", name, items, "next_cursor",
                     *next_cursor->text ? next_cursor->text : NULL);
}

int history_list(Store *store, const RunFilter *filter, json_t **ret_page, Error *err)
{
    AUTO(stored_runs_free) StoredRuns rows = { 0 };
    json_auto_t *runs = json_array();

    if (check_filter(filter, err) < 0 || store_list_runs(store, filter, &rows, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < rows.count; i++) {
        json_t *record;
        if (to_json(&rows.items[i], &record, err) < 0)
            return error_return(err);
        tool_record_shorten(json_object_get(record, "tool_calls"));
        json_array_append_new(runs, record);
    }
    *ret_page = history_page("runs", runs, &rows.next_cursor);
    return 0;
}
