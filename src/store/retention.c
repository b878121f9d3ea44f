#include "store/retention.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/quantity.h"
#include "store/internal.h"

enum { BATCH = 200 };

static const Retention usual = { DAYS(7), DAYS(30), DAYS(365) };

typedef int (*SweepStep)(const Store *store, int batch, Sweep *sweep, Error *err);

static void read_retention(sqlite3_stmt *row, void *context)
{
    Store *store = context;
    uint64_t *periods[] = { &store->retention.files_ms, &store->retention.content_ms,
                            &store->retention.records_ms };

    store->since_ms = (uint64_t)sqlite3_column_int64(row, 0);
    for (int i = 0; i < (int)ARRAY_SIZE(periods); i++)
        if (*periods[i] == PERIOD_UNSET)
            *periods[i] = (uint64_t)sqlite3_column_int64(row, i + 1);
}

/* Or a `cloche gc` without the service's settings would remove what that is meant to keep. */
static int save_periods(Store *store, Error *err)
{
    const Retention *given = &store->given_retention;

    if (store->must_save_retention &&
        database_run(
            store->database,
            "UPDATE retention SET (files_ms, content_ms, records_ms) = "
            "(nullif(?1, -1), nullif(?2, -1), nullif(?3, -1)) WHERE (files_ms, content_ms, "
            "records_ms) IS NOT (nullif(?1, -1), nullif(?2, -1), nullif(?3, -1))",
            VALUES(INTEGER(given->files_ms), INTEGER(given->content_ms),
                   INTEGER(given->records_ms)),
            NULL, NULL, err) < 0)
        return error_wrap(err, "store the periods of retention");
    store->must_save_retention = false;
    return 0;
}

int store_save_retention(Store *store, Error *err)
{
    LOCK_GUARD(&store->mutex);

    /* Starting with shorter periods is how an operator makes room on a full disk. */
    store->must_save_retention = true;
    return save_periods(store, err) < 0 && err->code != ENOSPC ? error_return(err) : 0;
}

int retention_load(Store *store, const StoreConfig *config, Error *err)
{
    store->retention = store->given_retention = config->retention;

    int rows = database_run(
        store->database,
        "SELECT since_ms, coalesce(iif(?1, NULL, files_ms), ?2), "
        "coalesce(iif(?1, NULL, content_ms), ?3), coalesce(iif(?1, NULL, records_ms), ?4) "
        "FROM retention",
        VALUES(INTEGER(config->starts_afresh), INTEGER(usual.files_ms), INTEGER(usual.content_ms),
               INTEGER(usual.records_ms)),
        read_retention, store, err);
    if (rows < 0)
        return error_return(err);
    return rows == 1 ? 0 : error_set(err, EBADMSG, "the table \"retention\" is damaged");
}

int64_t retention_cutoff(const Store *store, uint64_t period_ms)
{
    uint64_t now_ms = clock_unix_ms();

    return period_ms <= now_ms && now_ms - period_ms >= store->since_ms
               ? (int64_t)(now_ms - period_ms + 1)
               : 0;
}

typedef struct Removal {
    const Store *store;
    Sweep *sweep;
} Removal;

static void remove_bytes(sqlite3_stmt *row, void *context)
{
    const Removal *removal = context;
    Id id;

    if (id_parse((const char *)sqlite3_column_text(row, 0), &id))
        unlinkat(removal->store->files_fd, id.text, 0);
    removal->sweep->files++;
    removal->sweep->file_bytes += (uint64_t)sqlite3_column_int64(row, 1);
}

/* The bytes go before the commit, which may need their room. A task may outlast a period. */
static int expire_files(const Store *store, int batch, Sweep *sweep, Error *err)
{
    return database_run(
        store->database,
        "DELETE FROM files WHERE id IN (SELECT id FROM files WHERE created_ms < ? "
        "AND (task_id IS NULL OR task_id NOT IN (SELECT id FROM tasks WHERE status IS NULL)) "
        "LIMIT ?) RETURNING id, bytes",
        VALUES(INTEGER(retention_cutoff(store, store->retention.files_ms)), INTEGER(batch)),
        remove_bytes, &(Removal){ store, sweep }, err);
}

typedef struct Reach {
    int64_t cutoff;
    int64_t position;
    int count;
    bool has_ended;
} Reach;

static void extend_reach(sqlite3_stmt *row, void *context)
{
    Reach *reach = context;

    reach->has_ended |= sqlite3_column_int64(row, 1) >= reach->cutoff;
    if (!reach->has_ended) {
        reach->position = sqlite3_column_int64(row, 0);
        reach->count++;
    }
}

/* The chain is in order of completion, so what has expired is at its start. */
static int expire_content(const Store *store, int batch, Sweep *sweep, Error *err)
{
    Reach reach = { .cutoff = retention_cutoff(store, store->retention.content_ms) };

    if (database_run(store->database,
                     "SELECT position, finished_ms FROM runs WHERE position > "
                     "(SELECT expired_position FROM chain) ORDER BY position LIMIT ?",
                     VALUES(INTEGER(batch)), extend_reach, &reach, err) < 0)
        return error_return(err);
    if (reach.count &&
        (database_run(store->database,
                      "UPDATE runs SET code = NULL, setup = '', result = NULL WHERE position <= ? "
                      "AND position > (SELECT expired_position FROM chain)",
                      VALUES(INTEGER(reach.position)), NULL, NULL, err) < 0 ||
         database_run(store->database, "UPDATE chain SET expired_position = ?",
                      VALUES(INTEGER(reach.position)), NULL, NULL, err) < 0))
        return error_return(err);

    int tasks = database_run(store->database,
                             "UPDATE tasks SET document = '' WHERE seq IN (SELECT seq FROM tasks "
                             "WHERE document != '' AND finished_ms < ? LIMIT ?) RETURNING seq",
                             VALUES(INTEGER(reach.cutoff), INTEGER(batch)), NULL, NULL, err);
    sweep->contents += tasks < 0 ? 0 : (uint64_t)(reach.count + tasks);
    return tasks < 0 ? tasks : reach.count + tasks;
}

static int trim_records(const Store *store, int batch, Sweep *sweep, Error *err)
{
    Reach reach = { .cutoff = retention_cutoff(store, store->retention.records_ms) };

    if (database_run(store->database,
                     "SELECT position, finished_ms FROM runs WHERE position IS NOT NULL "
                     "ORDER BY position LIMIT ?",
                     VALUES(INTEGER(batch)), extend_reach, &reach, err) < 0)
        return error_return(err);
    if (reach.count && (database_run(store->database,
                                     "UPDATE chain SET (anchor_position, anchor_link) = "
                                     "(SELECT position, link FROM runs WHERE position = ?)",
                                     VALUES(INTEGER(reach.position)), NULL, NULL, err) < 0 ||
                        database_run(store->database, "DELETE FROM runs WHERE position <= ?",
                                     VALUES(INTEGER(reach.position)), NULL, NULL, err) < 0))
        return error_return(err);

    int tasks = database_run(store->database,
                             "DELETE FROM tasks WHERE seq IN (SELECT seq FROM tasks WHERE "
                             "finished_ms < ? LIMIT ?) RETURNING seq",
                             VALUES(INTEGER(reach.cutoff), INTEGER(batch)), NULL, NULL, err);
    sweep->records += tasks < 0 ? 0 : (uint64_t)(reach.count + tasks);
    return tasks < 0 ? tasks : reach.count + tasks;
}

/* Returns how much it did. */
static int try_step(const Store *store, SweepStep step, int batch, Sweep *sweep, Error *err)
{
    Sweep after = *sweep;
    int done = database_begin(store->database, err);

    if (done >= 0)
        done = step(store, batch, &after, err);
    if (database_end(store->database, done, err) < 0)
        return error_return(err);
    *sweep = after;
    return done;
}

/* What is erased passes through the log, and a nearly full disk has room for only a little. */
static int take_step(Store *store, SweepStep step, Sweep *sweep, Error *err)
{
    LOCK_GUARD(&store->mutex);
    int done = try_step(store, step, BATCH, sweep, err);

    for (int batch = BATCH / 2; done == -ENOSPC && batch; batch /= 2) {
        database_empty_log(store->database);
        done = try_step(store, step, batch, sweep, err);
    }
    return done;
}

static void clear_leftovers(Store *store, Sweep *sweep)
{
    LOCK_GUARD(&store->mutex);

    recovery_sweep(store);
    sweep->leftovers += store->leftovers;
    store->leftovers = 0;
}

/*
 * The log holds old versions of the pages until it is emptied, which a reader can put off. That is
 * tried every time, since whichever process erased something may have died or given up.
 */
static int finish_sweep(Store *store, Sweep *sweep, Error *err)
{
    LOCK_GUARD(&store->mutex);

    sweep->is_log_left = !database_empty_log(store->database);
    return save_periods(store, err) < 0 ? error_return(err) : recovery_interrupt(store, err);
}

int store_sweep(Store *store, const Cancel *cancel, Sweep *sweep, Error *err)
{
    static const SweepStep steps[] = { expire_files, trim_records, expire_content };

    /* First, since it needs no room and may make some. */
    clear_leftovers(store, sweep);
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
        int done;

        /* A mutex is not fair, so the pause is what lets a waiting run have it. */
        while ((done = take_step(store, steps[i], sweep, err)) > 0)
            if (cancel_wait(cancel, -1, 1) == -ECANCELED)
                return 0;
        if (done < 0)
            return error_wrap(err, "remove what has expired");
    }
    return finish_sweep(store, sweep, err);
}

/* A marker is made before its file and removed after its row is there, so this order is safe. */
int store_sweep_strays(Store *store, Sweep *sweep, Error *err)
{
    AUTO(strlist_free) StrList names = { 0 };
    AUTO(strlist_free) StrList markers = { 0 };
    LOCK_GUARD(&store->mutex);

    if (file_list(store->files_fd, ".", &names) < 0 ||
        file_list(store->pending_fd, ".", &markers) < 0)
        return error_errno(err, "list the stored files");

    AUTO_FREE char *marked = strlist_join(&markers, " ");
    for (size_t i = 0; i < names.count; i++) {
        Id id;
        int rows = !id_parse(names.items[i], &id) || strstr(marked, id.text)
                       ? 1
                       : database_run(store->database, "SELECT 1 FROM files WHERE id = ?",
                                      VALUES(TEXT(id.text)), NULL, NULL, err);
        if (rows < 0)
            return error_wrap(err, "look a file up");
        sweep->leftovers += rows == 0 && unlinkat(store->files_fd, id.text, 0) == 0;
    }
    return 0;
}

json_t *sweep_to_json(const Sweep *sweep)
{
    return json_pack("{sI sI sI sI sI}", "files", (json_int_t)sweep->files, "file_bytes",
                     (json_int_t)sweep->file_bytes, "contents", (json_int_t)sweep->contents,
                     "records", (json_int_t)sweep->records, "leftovers",
                     (json_int_t)sweep->leftovers);
}
