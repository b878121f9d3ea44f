/* How long things are kept: the periods that the folder has saved, and those that were given. */
#include "base/clock.h"
#include "base/lock.h"
#include "store/internal.h"
#include "store/retention.h"

static const Retention usual = { DAYS(7), DAYS(30), DAYS(365) };

/* As an integer of SQL, PERIOD_UNSET is -1. */
#define GIVEN_OR_SAVED(parameter, column) "coalesce(nullif(" parameter ", -1), " column ")"
#define NEW_PERIODS                                                                                \
    GIVEN_OR_SAVED("?1", "files_ms")                                                               \
    ", " GIVEN_OR_SAVED("?2", "content_ms") ", " GIVEN_OR_SAVED("?3", "records_ms")

static uint64_t period_at(sqlite3_stmt *row, int column, uint64_t usual_ms)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL
               ? usual_ms
               : (uint64_t)sqlite3_column_int64(row, column);
}

static void read_periods(sqlite3_stmt *row, void *context)
{
    Store *store = context;

    store->since_ms = (uint64_t)sqlite3_column_int64(row, 0);
    store->periods =
        (Retention){ period_at(row, 1, usual.files_ms), period_at(row, 2, usual.content_ms),
                     period_at(row, 3, usual.records_ms) };
}

static int run_with_given(Store *store, const char *sql, Error *err)
{
    const Retention *given = &store->given_retention;

    return database_run(
        store->database, sql,
        VALUES(INTEGER(given->files_ms), INTEGER(given->content_ms), INTEGER(given->records_ms)),
        read_periods, store, err);
}

int retention_refresh(Store *store, Error *err)
{
    int rows = run_with_given(store, "SELECT since_ms, " NEW_PERIODS " FROM retention", err);

    if (rows < 0)
        return error_return(err);
    return rows == 1 ? 0 : error_set(err, EBADMSG, "the table \"retention\" is damaged");
}

int retention_load(Store *store, const StoreConfig *config, Error *err)
{
    store->given_retention = config->retention;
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
    if (run_with_given(store,
                       "UPDATE retention SET (files_ms, content_ms, records_ms) = (" NEW_PERIODS
                       ") WHERE (files_ms, content_ms, records_ms) IS NOT (" NEW_PERIODS ")",
                       err) < 0 ||
        database_flush(store->database, err) < 0)
        return error_wrap(err, "store the periods of retention");
    store->given_retention = (Retention){ PERIOD_UNSET, PERIOD_UNSET, PERIOD_UNSET };
    store->must_save_retention = false;
    return 0;
}

void store_keep_zero_periods_private(Store *store)
{
    LOCK_GUARD(&store->mutex);
    Retention *given = &store->given_retention;

    given->files_ms = given->files_ms ? given->files_ms : PERIOD_UNSET;
    given->content_ms = given->content_ms ? given->content_ms : PERIOD_UNSET;
}

int store_save_retention(Store *store, Error *err)
{
    LOCK_GUARD(&store->mutex);

    /* Starting with shorter periods is how an operator makes room on a full disk. */
    store->must_save_retention = true;
    return retention_save(store, err) < 0 && err->code != ENOSPC ? error_return(err) : 0;
}

int64_t retention_cutoff(const Store *store, uint64_t period_ms)
{
    uint64_t now_ms = clock_unix_ms();

    return period_ms <= now_ms && now_ms - period_ms >= store->since_ms
               ? (int64_t)(now_ms - period_ms + 1)
               : 0;
}
