/* SQLite as the store uses it: one connection, statements prepared once, errors as Errors. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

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
int database_open(const char *path, const char *migrations_folder, bool sync,
                  Database **ret_database, Error *err);
void database_close(Database *database);

/*
 * Runs one statement, which must be a literal, and calls `on_row`, if any, for each row. Returns
 * the number of rows. The caller keeps other threads out.
 */
int database_run(Database *database, const char *sql, const Value *values,
                 void (*on_row)(sqlite3_stmt *row, void *context), void *context, Error *err);

/* The same for a statement that gives no rows. Returns the number that it has changed. */
int database_change(Database *database, const char *sql, const Value *values, Error *err);

/* Spares the first run of `sql`, which must be the very same string, its compiling. */
void database_prepare(Database *database, const char *sql);

int database_begin(Database *database, Error *err);

/* Commits if `status` is not a failure, and otherwise rolls back and returns it. */
int database_end(Database *database, int status, Error *err);

/* A copy of a text column, or NULL. */
char *database_text(sqlite3_stmt *row, int column);

/* For `on_row`: the first column, into an int64_t or onto a StrList. */
void database_read_integer(sqlite3_stmt *row, void *integer);
void database_add_text(sqlite3_stmt *row, void *strlist);

/* Waits until what has been committed would outlast a power cut. */
int database_flush(Database *database, Error *err);

/* Moves the log into the database, and cuts it to nothing. Fails if a reader needs it for long. */
bool database_empty_log(Database *database);

/* Closing then leaves the log as it is, unless it has grown too long for the next to read. */
void database_leave_short_log(Database *database);
