/* One page of a tenant's runs or tasks, newest first. */
#pragma once

#include "store/database.h"
#include "store/store.h"

enum {
    PAGE_DEFAULT_ROWS = 50,
    PAGE_MAX_ROWS = 1000,
};

typedef struct PageRequest {
    const char *tenant;
    const char *cursor; /* the id that the page before ended with, or NULL */
    uint64_t limit;

    /* Each may be NULL. No index serves these, so they take a scan. */
    const char *created_after; /* these two in ISO 8601 */
    const char *created_before;
    const char *search;
} PageRequest;

/* What a search matches, in either case of ASCII's letters. A space can stand for a name's `_`. */
#define SEARCH_ID(column) "instr(" column ", lower(?11)) = 1"
#define SEARCH_TEXT(column) "instr(lower(" column "), lower(?11)) > 0"
#define SEARCH_NAME(column) "lower(" column ") IN (lower(?11), replace(lower(?11), ' ', '_'))"

/*
 * In `select`, the first column is the id. ?1 and ?2 are the cutoffs of content and of records, ?3
 * is the tenant, ?4 a seq that all are below, ?5 the limit, and ?6 to ?8 are the filters. ?9 and
 * ?10 are the two times as records write them, ?11 is the search, and ?12 the lowest seq.
 */
typedef struct PageQuery {
    const char *find_seq;     /* by id and tenant */
    const char *find_earlier; /* by tenant: the seq and id of the row so far below a seq */
    const char *select;
    const char *filters[3];
    uint64_t (*add_row)(sqlite3_stmt *row, void *items); /* returns the bytes of its content */
} PageQuery;

/*
 * A page of large rows ends early, and so may a scan's, even with no row. The text of the next
 * cursor is empty after the last page.
 * ERROR_INVALID for a bad cursor, limit or time.
 */
int page_read(Store *store, const PageRequest *request, const PageQuery *query, void *items,
              Id *ret_next_cursor, Error *err);
