#include "store/tasks.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/lock.h"
#include "store/internal.h"

/* What has expired is left out, even before it has been removed. */
#define QUESTION "iif(finished_ms < ?1, NULL, question)"
/* clang-format off */
#define IS_FOUND \
    SEARCH_ID("id") " OR " SEARCH_TEXT("user") " OR " SEARCH_NAME("status") " OR " \
    SEARCH_TEXT(QUESTION)
/* clang-format on */
#define SELECT_SUMMARIES(index, term)                                                              \
    "SELECT id, json_object('task_id', id, 'status', status, "                                     \
    "'question', " QUESTION ", 'verified_by', verified_by, "                                       \
    "'user', user, 'parent_task_id', parent_id, 'created_at', created_at, "                        \
    "'finished_at', finished_at, 'usage', json(usage)) "                                           \
    "FROM task_summaries INDEXED BY task_summaries_by_" index " WHERE " term " AND tenant = ?3 "   \
    "AND seq < ?4 AND coalesce(finished_ms >= ?2, true) AND (?6 IS NULL OR status = ?6) "          \
    "AND (?7 IS NULL OR user = ?7) AND (?8 IS NULL OR parent_id = ?8) "                            \
    "AND (?9 IS NULL OR created_at > ?9) AND (?10 IS NULL OR created_at < ?10) "                   \
    "AND (?11 IS NULL OR " IS_FOUND ") AND seq >= ?12 ORDER BY seq DESC LIMIT ?5"

static int commit_task(Store *store, const StoredTask *task, uint64_t quota_bytes, Error *err)
{
    LOCK_GUARD(&store->mutex);
    int status = quota_admit(store, task->tenant, quota_bytes, bytes_of(task->document).size, err);

    if (status >= 0)
        status = database_begin(store->database, err);
    if (status >= 0)
        status = database_change(
            store->database,
            "INSERT INTO tasks (id, tenant, user, owner, created_ms, status, document, facts) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6, coalesce(?7, ''), ?8) ON CONFLICT (id) DO UPDATE SET "
            "status = ?6, document = coalesce(?7, ''), facts = ?8, "
            "finished_ms = iif(?6 IS NULL, NULL, ?5)",
            VALUES(TEXT(task->id.text), TEXT(task->tenant), TEXT(task->user), INTEGER(store->owner),
                   INTEGER(clock_unix_ms()), TEXT(task->status), TEXT(task->document),
                   TEXT(task->facts)),
            err);
    status = database_end_growth(store->database, status, err);
    if (status < 0 && task->status)
        strlist_add(&store->unrecorded, task->id.text);
    return status;
}

int store_save_task(Store *store, const StoredTask *task, uint64_t quota_bytes, Error *err)
{
    if (commit_task(store, task, quota_bytes, err) < 0 || store_flush(store, err) < 0)
        return error_wrap(err, "record the task");
    return 0;
}

static void read_task(sqlite3_stmt *row, void *context)
{
    StoredTask *task = context;

    task->status = database_text(row, 0);
    task->document = database_text(row, 1);
    task->facts = database_text(row, 2);
}

int store_find_task(Store *store, const char *tenant, const Id *id, StoredTask *ret_task,
                    Error *err)
{
    LOCK_GUARD(&store->mutex);

    recovery_interrupt(store, &(Error){ 0 });
    *ret_task = (StoredTask){ .id = *id };
    int rows = database_run(
        store->database,
        "SELECT status, iif(coalesce(finished_ms >= ?, true), nullif(document, ''), NULL), facts "
        "FROM tasks WHERE id = ? AND tenant = ? AND coalesce(finished_ms >= ?, true)",
        VALUES(INTEGER(retention_cutoff(store, store->periods.content_ms)), TEXT(id->text),
               TEXT(tenant), INTEGER(retention_cutoff(store, store->periods.records_ms))),
        read_task, ret_task, err);
    if (rows < 0)
        return error_wrap(err, "read the task");
    return rows ? 0 : error_set(err, ERROR_NOT_FOUND, "there is no task with this id");
}

static uint64_t add_summary(sqlite3_stmt *row, void *summaries)
{
    strlist_adopt(summaries, database_text(row, 1));
    return (uint64_t)sqlite3_column_bytes(row, 1);
}

/* The index that is likely to be the narrowest. */
static const char *listing_for(const TaskFilter *filter)
{
    if (filter->parent_id)
        return SELECT_SUMMARIES("parent", "parent_id = ?8");
    if (filter->user)
        return SELECT_SUMMARIES("user", "user = ?7");
    if (filter->status)
        return SELECT_SUMMARIES("status", "status = ?6");
    return SELECT_SUMMARIES("tenant", "true");
}

int store_list_tasks(Store *store, const TaskFilter *filter, StrList *summaries,
                     Id *ret_next_cursor, Error *err)
{
    PageQuery query = {
        .find_seq = "SELECT seq FROM tasks WHERE id = ? AND tenant = ?",
        .find_earlier = "SELECT seq, id FROM task_summaries WHERE tenant = ? AND seq < ? "
                        "ORDER BY seq DESC LIMIT 1 OFFSET ?",
        .select = listing_for(filter),
        .filters = { filter->status, filter->user, filter->parent_id },
        .add_row = add_summary,
    };
    return page_read(store, &filter->page, &query, summaries, ret_next_cursor, err);
}

static void read_id(sqlite3_stmt *row, void *id)
{
    id_parse((const char *)sqlite3_column_text(row, 0), id);
}

int store_find_last_task(Store *store, const char *tenant, const char *user, Id *ret_id, Error *err)
{
    LOCK_GUARD(&store->mutex);
    int rows = database_run(store->database,
                            "SELECT id FROM tasks WHERE tenant = ? AND user = ? AND status IS NOT "
                            "NULL ORDER BY seq DESC LIMIT 1",
                            VALUES(TEXT(tenant), TEXT(user)), read_id, ret_id, err);

    if (rows < 0)
        return error_wrap(err, "find the last task");
    return rows ? 0
                : error_set(err, ERROR_NOT_FOUND, "there is no earlier task in this state folder");
}

void stored_task_free(StoredTask *task)
{
    free(task->status);
    free(task->facts);
    free(task->document);
}
