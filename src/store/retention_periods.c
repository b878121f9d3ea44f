/* How long things are kept: the periods that the folder has saved, and those that were given. */
#include <sys/param.h>

#include "base/clock.h"
#include "base/lock.h"
#include "store/internal.h"
#include "store/retention.h"

static const Retention defaults = { DAYS(7), DAYS(30), DAYS(365) };
static const Retention unset = { PERIOD_UNSET, PERIOD_UNSET, PERIOD_UNSET };

/* As an integer of SQL, PERIOD_UNSET is -1. */
#define GIVEN_OR_SAVED(parameter, column) "coalesce(nullif(" parameter ", -1), " column ")"
#define NEW_PERIODS                                                                                \
    GIVEN_OR_SAVED("?1", "files_ms")                                                               \
    ", " GIVEN_OR_SAVED("?2", "content_ms") ", " GIVEN_OR_SAVED("?3", "records_ms")

static uint64_t period_at(sqlite3_stmt *row, int column, uint64_t default_ms)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL
               ? default_ms
               : (uint64_t)sqlite3_column_int64(row, column);
}

static void read_periods(sqlite3_stmt *row, void *context)
{
    Store *store = context;

    store->since_ms = (uint64_t)sqlite3_column_int64(row, 0);
    store->periods =
        (Retention){ period_at(row, 1, defaults.files_ms), period_at(row, 2, defaults.content_ms),
                     period_at(row, 3, defaults.records_ms) };
}

static int run_with(Store *store, const Retention *given, const char *sql, Error *err)
{
    return database_run(
        store->database, sql,
        VALUES(INTEGER(given->files_ms), INTEGER(given->content_ms), INTEGER(given->records_ms)),
        read_periods, store, err);
}

static int read_saved(Store *store, const Retention *given, Error *err)
{
    int rows = run_with(store, given, "SELECT since_ms, " NEW_PERIODS " FROM retention", err);

    if (rows < 0)
        return error_return(err);
    return rows == 1 ? 0 : error_set(err, ERROR_MALFORMED, "the table \"retention\" is damaged");
}

static void keep_private_if_shorter(uint64_t *given_ms, uint64_t folder_ms, uint64_t *own_ms)
{
    if (*given_ms < folder_ms) {
        *own_ms = *given_ms;
        *given_ms = PERIOD_UNSET;
    }
}

int retention_refresh(Store *store, Error *err)
{
    Retention *given = &store->given_retention;
    Retention *own = &store->own_periods;

    if (store->only_lengthens) {
        if (read_saved(store, &unset, err) < 0)
            return error_return(err);
        keep_private_if_shorter(&given->files_ms, store->periods.files_ms, &own->files_ms);
        keep_private_if_shorter(&given->content_ms, store->periods.content_ms, &own->content_ms);
        keep_private_if_shorter(&given->records_ms, store->periods.records_ms, &own->records_ms);
    }
    return read_saved(store, given, err);
}

int retention_load(Store *store, const StoreConfig *config, Error *err)
{
    store->given_retention = config->retention;
    store->own_periods = unset;
    if (retention_refresh(store, err) < 0)
        return error_return(err);
    store->retention = store->periods;
    return 0;
}

/* From then on this process follows the folder, so that all who sweep it agree. */
int retention_save(Store *store, Error *err)
{
    if (!store->must_save_retention)
        return 0;

    int status = database_begin(store->database, err);
    if (status >= 0)
        status = retention_refresh(store, err);
    if (status >= 0)
        status = run_with(store, &store->given_retention,
                          "UPDATE retention SET (files_ms, content_ms, records_ms) = (" NEW_PERIODS
                          ") WHERE (files_ms, content_ms, records_ms) IS NOT (" NEW_PERIODS ")",
                          err);
    if (database_end(store->database, status, err) < 0 || database_flush(store->database, err) < 0)
        return error_wrap(err, "store the periods of retention");
    store->given_retention = unset;
    store->must_save_retention = false;
    return 0;
}

void store_keep_shorter_periods_private(Store *store)
{
    LOCK_GUARD(&store->mutex);

    store->only_lengthens = true;
}

Retention store_periods(Store *store)
{
    LOCK_GUARD(&store->mutex);
    const Retention *own = &store->own_periods;

    return (Retention){ MIN(own->files_ms, store->periods.files_ms),
                        MIN(own->content_ms, store->periods.content_ms),
                        MIN(own->records_ms, store->periods.records_ms) };
}

int retention_note_run(const Store *store, const Id *id, Error *err)
{
    const Retention *own = &store->own_periods;

    if (own->content_ms == PERIOD_UNSET && own->records_ms == PERIOD_UNSET)
        return 0;
    return database_change(
        store->database, "INSERT INTO run_periods VALUES (?, nullif(?, -1), nullif(?, -1))",
        VALUES(TEXT(id->text), INTEGER(own->content_ms), INTEGER(own->records_ms)), err);
}

int store_save_retention(Store *store, Error *err)
{
    LOCK_GUARD(&store->mutex);

    /* Starting with shorter periods is how an operator makes room on a full disk. */
    store->must_save_retention = true;
    return retention_save(store, err) < 0 && err->kind != ERROR_DISK_FULL ? error_return(err) : 0;
}

int64_t retention_cutoff(const Store *store, uint64_t period_ms)
{
    uint64_t now_ms = clock_unix_ms();

    return period_ms <= now_ms && now_ms - period_ms >= store->since_ms
               ? (int64_t)(now_ms - period_ms + 1)
               : 0;
}
