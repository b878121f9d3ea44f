#include "store/page.h"

#include "base/alloc.h"
#include "base/lock.h"
#include "store/internal.h"

#define MAX_PAGE_BYTES MIB(8)

/* Every run, and every other reader, waits for a scan. */
enum { MAX_SCANNED_ROWS = 5000 };

typedef struct Page {
    const PageQuery *query;
    void *items;
    const char *created_after;
    const char *created_before;
    uint64_t rows_left;
    uint64_t bytes;
    Id last_id;
    bool has_more;
} Page;

typedef struct ScanEnd {
    int64_t seq;
    Id id;
} ScanEnd;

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

static void read_scan_end(sqlite3_stmt *row, void *context)
{
    ScanEnd *end = context;

    end->seq = sqlite3_column_int64(row, 0);
    id_parse((const char *)sqlite3_column_text(row, 1), &end->id);
}

static int select_rows(Store *store, const PageRequest *request, Page *page, ScanEnd *ret_end,
                       Error *err)
{
    const PageQuery *query = page->query;
    bool is_scan = request->search || request->created_after || request->created_before;
    int64_t before = request->cursor ? 0 : INT64_MAX;
    LOCK_GUARD(&store->mutex);

    recovery_interrupt(store, &(Error){ 0 });
    if (request->cursor && database_run(store->database, query->find_seq,
                                        VALUES(TEXT(request->cursor), TEXT(request->tenant)),
                                        database_read_integer, &before, err) < 0)
        return error_return(err);
    if (is_scan &&
        database_run(store->database, query->find_earlier,
                     VALUES(TEXT(request->tenant), INTEGER(before), INTEGER(MAX_SCANNED_ROWS - 1)),
                     read_scan_end, ret_end, err) < 0)
        return error_return(err);
    return database_run(
        store->database, query->select,
        VALUES(INTEGER(retention_cutoff(store, store->periods.content_ms)),
               INTEGER(retention_cutoff(store, store->periods.records_ms)), TEXT(request->tenant),
               INTEGER(before), INTEGER(request->limit + 1), TEXT(query->filters[0]),
               TEXT(query->filters[1]), TEXT(query->filters[2]), TEXT(page->created_after),
               TEXT(page->created_before), TEXT(request->search), INTEGER(ret_end->seq)),
        add_to_page, page, err);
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
    ScanEnd end = { 0 };
    if (select_rows(store, request, &page, &end, err) < 0)
        return error_wrap(err, "list the records");
    *ret_next_cursor = page.has_more ? page.last_id : end.id;
    return 0;
}
