/* SQLite as the store uses it: one connection, statements prepared once, errors as Errors. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define DISK_FULL "the state folder's disk is full"

typedef struct Database Database;

/* A parameter. A NULL text is SQL's NULL. */
typedef struct Value {
    enum { VALUE_END, VALUE_TEXT, VALUE_INTEGER } kind;
    const char *text;
    int64_t integer;
} Value;

#define TEXT(value) ((Value){ .kind = VALUE_TEXT, .text = (value) })
#define INTEGER(value) ((Value){ .kind = VALUE_INTEGER, .integer = (int64_t)(value) })
#define VALUES(...) ((const Value[]){ __VA_ARGS__, { .kind = VALUE_END } })

/* Opens or makes the file, and applies the migrations NNN.sql that it has not had yet. */
int database_open(const char *path, const char *migrations_folder, Database **ret_database,
                  Error *err);
void database_close(Database *database);

/*
 * Runs one statement, which must be a literal, and calls `on_row`, if any, for each row. Returns
 * the number of rows. The caller keeps other threads out.
 */
int database_run(Database *database, const char *sql, const Value *values,
                 void (*on_row)(sqlite3_stmt *row, void *context), void *context, Error *err);

/* The same for a statement that gives no rows. Returns the number that it has changed. */
int database_change(Database *database, const char *sql, const Value *values, Error *err);

int database_begin(Database *database, Error *err);

/* Commits if `status` is not a failure, and otherwise rolls back and returns it. */
int database_end(Database *database, int status, Error *err);

/* The same for a transaction that stores more: it fails unless the log could then be emptied. */
int database_end_growth(Database *database, int status, Error *err);

/* A copy of a text column, or NULL. */
char *database_text(sqlite3_stmt *row, int column);

/* For `on_row`: the first column, into an int64_t or onto a StrList. */
void database_read_integer(sqlite3_stmt *row, void *integer);
void database_add_text(sqlite3_stmt *row, void *strlist);

/*
 * Waits until what has been committed would outlast a power cut. Other threads need not be kept
 * out, and those that wait at the same time share a flush.
 */
int database_flush(Database *database, Error *err);

/* Moves the log into the database, and cuts it to nothing. Fails if a reader needs it for long. */
bool database_empty_log(Database *database);

typedef struct DatabaseSpace {
    uint64_t used_bytes;
    uint64_t unused_bytes; /* its free pages */
    uint64_t free_disk_bytes;
    uint64_t lacking_bytes; /* for the log to be emptied: only schema 3 could leave it so */
    bool can_shrink;        /* one that was made before schema 4 can't, until it has been rebuilt */
} DatabaseSpace;

DatabaseSpace database_space(Database *database);

/* Gives up to that many free pages back, which the disk gets at the next checkpoint. */
int database_shrink(Database *database, int pages, Error *err);

/* Writes all of it anew, first to a temporary file and then to the log. Other writers wait. */
int database_rebuild(Database *database, Error *err);

/* Whether a page that is freed is overwritten at once, which takes as much room in the log. */
void database_overwrite_freed(Database *database, bool overwrite);

/* Closing then leaves the log as it is, unless it has grown too long for the next to read. */
void database_leave_short_log(Database *database);
