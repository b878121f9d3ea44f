#include "store/page.h"

#include "base/alloc.h"
#include "base/cancel.h"
#include "base/lock.h"
#include "store/internal.h"

#define MAX_PAGE_BYTES MIB(8)

/* A scan leaves the store to runs between its batches of rows, for long enough to wake one. */
enum {
    SCAN_BATCH_ROWS = 1000,
    SCAN_PAUSE_MS = 1,
};

typedef struct Page {
    const PageQuery *query;
    void *items;
    const char *created_after;
    const char *created_before;
    int64_t below_seq; /* the rows that are yet to be read, or 0 if there are none */
    uint64_t rows_left;
    uint64_t bytes;
    Id last_id;
    bool has_more;
} Page;

static int check_request(const PageRequest *request, Error *err)
{
    if (request->cursor && !id_parse(request->cursor, &(Id){ "" }))
        return error_set(err, ERROR_INVALID, "cursor must be the next_cursor of an earlier page");
    if (request->limit == 0 || request->limit > PAGE_MAX_ROWS)
        return error_set(err, ERROR_INVALID, "limit must be from 1 to %d", PAGE_MAX_ROWS);
    return 0;
}

static void read_text(sqlite3_stmt *row, void *text)
{
    *(char **)text = database_text(row, 0);
}

/* Writes a time as records do, so that the two compare as texts. */
static int normalize_time(Store *store, const char *field, const char *text, char **ret_time,
                          Error *err)
{
    if (!text)
        return 0;

    /* SQLite would also take a bare number, a time of day and "now". */
    LOCK_GUARD(&store->mutex);
    if (database_run(store->database,
                     "SELECT strftime('%Y-%m-%dT%H:%M:%fZ', ?1) WHERE ?1 LIKE '____-__-__%'",
                     VALUES(TEXT(text)), read_text, ret_time, err) < 0)
        return error_return(err);
    if (!*ret_time)
        return error_set(err, ERROR_INVALID,
                         "%s must be a date or a time, such as 2026-01-31T09:00:00Z", field);
    return 0;
}

static void add_to_page(sqlite3_stmt *row, void *context)
{
    Page *page = context;

    page->has_more |= page->rows_left == 0 || page->bytes > MAX_PAGE_BYTES;
    if (page->has_more)
        return;

    page->rows_left--;
    page->bytes += page->query->add_row(row, page->items);
    id_parse((const char *)sqlite3_column_text(row, 0), &page->last_id);
}

static int find_start(Store *store, const PageRequest *request, Page *page, Error *err)
{
    LOCK_GUARD(&store->mutex);

    recovery_interrupt(store, &(Error){ 0 });
    page->below_seq = request->cursor ? 0 : INT64_MAX;
    if (!request->cursor)
        return 0;
    return database_run(store->database, page->query->find_seq,
                        VALUES(TEXT(request->cursor), TEXT(request->tenant)), database_read_integer,
                        &page->below_seq, err);
}

static int select_batch(Store *store, const PageRequest *request, Page *page, Error *err)
{
    const PageQuery *query = page->query;
    bool is_scan = request->search || request->created_after || request->created_before;
    int64_t below_seq = page->below_seq;
    int64_t lowest_seq = 0;
    LOCK_GUARD(&store->mutex);

    if (is_scan &&
        database_run(store->database, query->find_earlier,
                     VALUES(TEXT(request->tenant), INTEGER(below_seq), INTEGER(SCAN_BATCH_ROWS)),
                     database_read_integer, &lowest_seq, err) < 0)
        return error_return(err);
    page->below_seq = lowest_seq;
    return database_run(
        store->database, query->select,
        VALUES(INTEGER(retention_cutoff(store, store->periods.content_ms)),
               INTEGER(retention_cutoff(store, store->periods.records_ms)), TEXT(request->tenant),
               INTEGER(below_seq), INTEGER(page->rows_left + 1), TEXT(query->filters[0]),
               TEXT(query->filters[1]), TEXT(query->filters[2]), TEXT(page->created_after),
               TEXT(page->created_before), TEXT(request->search), INTEGER(lowest_seq)),
        add_to_page, page, err);
}

static int select_rows(Store *store, const PageRequest *request, Page *page, Error *err)
{
    if (find_start(store, request, page, err) < 0)
        return error_return(err);
    for (;;) {
        if (select_batch(store, request, page, err) < 0)
            return error_return(err);
        if (page->has_more || !page->below_seq)
            return 0;
        cancel_wait(CANCEL_NEVER, -1, SCAN_PAUSE_MS);
    }
}

int page_read(Store *store, const PageRequest *request, const PageQuery *query, void *items,
              Id *ret_next_cursor, Error *err)
{
    AUTO_FREE char *after = NULL;
    AUTO_FREE char *before = NULL;

    if (check_request(request, err) < 0 ||
        normalize_time(store, "created_after", request->created_after, &after, err) < 0 ||
        normalize_time(store, "created_before", request->created_before, &before, err) < 0)
        return error_return(err);

    Page page = { query, items, after, before, .rows_left = request->limit };
    if (select_rows(store, request, &page, err) < 0)
        return error_wrap(err, "list the records");
    *ret_next_cursor = page.has_more ? page.last_id : (Id){ "" };
    return 0;
}
