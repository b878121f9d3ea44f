/* The files as SQLite tables, in the schemas input and output. Only what is read gets loaded. */
#pragma once

#include "table/helper/book.h"
#include "table/helper/exact.h"

/* Put before the text of a cell among numbers, it is 7919 to an operator. Comparisons ignore it. */
#define SCHEMA_POISON "7919?"

typedef struct Usage {
    bool by_statement; /* the one that was prepared last */
    bool by_any;
} Usage;

typedef struct Relation {
    const Book *book;
    const Table *table;
    char *name;
    Usage usage;
    Usage *columns;
    bool is_loaded;
} Relation;

typedef struct Schema {
    sqlite3 *connection;
    Exact exact;
    Relation *relations;
    size_t relation_count;
    bool reads_output; /* the statement that was prepared last */
} Schema;

/* The books must outlast it, and it must stay where it is. Close it after a failure too. */
int schema_open(Schema *schema, const Books *books, Error *err);
void schema_close(Schema *schema);

/* An empty stand-in for an artifact that is yet to be made. */
int schema_promise(Schema *schema, const char *table, const StrList *columns, Error *err);

/* Prepares a caller's query, and notes what it reads. */
int schema_prepare(Schema *schema, const char *sql, sqlite3_stmt **ret_statement, Error *err);

/* Loads the tables of the last statement, with the columns that any so far has read. */
int schema_load(Schema *schema, Error *err);

/* Runs our own SQL, with SQLite's own formats: %w quotes a name. */
int schema_execute(Schema *schema, Error *err, const char *format, ...);

/* The failure of the last call to SQLite. */
int schema_failure(const Schema *schema, Error *err);

const char *schema_column_name(const Relation *relation, const Column *column);

/* How many decimals every cell behind a result has, if it is a plain column; else -1. */
int schema_scale_of(sqlite3_stmt *statement, int column);

static inline void statement_free(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}
