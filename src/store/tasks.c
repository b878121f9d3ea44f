#include "store/tasks.h"

#include "base/clock.h"
#include "base/lock.h"
#include "store/internal.h"

int store_save_task(Store *store, const StoredTask *task, Error *err)
{
    LOCK_GUARD(&store->mutex);

    if (database_run(store->database,
                     "INSERT INTO tasks (id, tenant, user, owner, created_ms, status, document) "
                     "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (id) DO UPDATE SET "
                     "status = ?6, document = ?7, finished_ms = iif(?6 IS NULL, NULL, ?5)",
                     VALUES(TEXT(task->id.text), TEXT(task->tenant), TEXT(task->user),
                            INTEGER(store->owner), INTEGER(clock_unix_ms()), TEXT(task->status),
                            TEXT(task->document)),
                     NULL, NULL, err) < 0)
        return error_wrap(err, "record the task");
    return 0;
}

int store_add_task_file(Store *store, const Id *task_id, const StoredFile *file, Error *err)
{
    LOCK_GUARD(&store->mutex);

    if (database_run(
            store->database,
            "INSERT INTO files (id, name, media_type, bytes, sha256, created_ms, tenant, task_id) "
            "SELECT ?, ?, ?, ?, ?, ?, tenant, id FROM tasks WHERE id = ?",
            VALUES(TEXT(file->id.text), TEXT(file->name), TEXT(file->media_type),
                   INTEGER(file->bytes), TEXT(file->sha256.text), INTEGER(clock_unix_ms()),
                   TEXT(task_id->text)),
            NULL, NULL, err) < 0)
        return error_wrap(err, "record the input %s", file->name);
    return 0;
}

static void read_task(sqlite3_stmt *row, void *context)
{
    StoredTask *task = context;

    task->tenant = database_text(row, 0);
    task->user = database_text(row, 1);
    task->status = database_text(row, 2);
    task->document = database_text(row, 3);
}

int store_find_task(Store *store, const char *tenant, const Id *id, StoredTask *ret_task,
                    Error *err)
{
    LOCK_GUARD(&store->mutex);
    Error not_now;

    store_mark_interrupted(store, &not_now);
    *ret_task = (StoredTask){ .id = *id };
    int rows =
        database_run(store->database,
                     "SELECT tenant, user, status, document FROM tasks WHERE id = ? AND tenant = ?",
                     VALUES(TEXT(id->text), TEXT(tenant)), read_task, ret_task, err);
    if (rows < 0)
        return error_wrap(err, "read the task");
    return rows ? 0 : error_set(err, ENOENT, "there is no task with this id");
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
    return rows ? 0 : error_set(err, ENOENT, "there is no earlier task in this state folder");
}

void stored_task_free(StoredTask *task)
{
    free(task->tenant);
    free(task->user);
    free(task->status);
    free(task->document);
}
