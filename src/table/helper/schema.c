#include "table/helper/schema.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "table/helper/tell.h"
#include "table/sql.h"

enum { CACHE_KIB = 16384 }; /* for each schema, and for sorting */

typedef struct Loading {
    Schema *schema;
    const Relation *relation;
    sqlite3_stmt *insert;
    DateText *rooms;
} Loading;

int schema_failure(const Schema *schema, Error *err)
{
    if (sqlite3_errcode(schema->connection) == SQLITE_FULL)
        return error_set(err, ENOSPC, "it needed more than its limit of disk");
    return error_set(err, EINVAL, "%s", sqlite3_errmsg(schema->connection));
}

int schema_execute(Schema *schema, Error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    char *sql = sqlite3_vmprintf(format, args);
    va_end(args);

    int code = sqlite3_exec(schema->connection, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return code == SQLITE_OK ? 0 : schema_failure(schema, err);
}

static void append_quoted(Buffer *sql, const char *name)
{
    char *quoted = sqlite3_mprintf("%s\"%w\"", sql->size ? ", " : "", name);

    buffer_append(sql, bytes_of(quoted));
    sqlite3_free(quoted);
}

/* SQLite ignores case only in ASCII, so a column that the caller has listed is spelled as there. */
const char *schema_column_name(const Relation *relation, const Column *column)
{
    const StrList *listed = &relation->book->expect->columns;

    for (size_t i = 0; i < listed->count; i++)
        if (strlen(listed->items[i]) == strlen(column->name) &&
            strcasecmp(listed->items[i], column->name) != 0 &&
            table_find_column(relation->table, listed->items[i]) == column)
            return listed->items[i];
    return column->name;
}

static bool is_defined(const Schema *schema, Side side, const char *name)
{
    for (size_t i = 0; i < schema->relation_count; i++)
        if (schema->relations[i].book->side == side &&
            strcasecmp(schema->relations[i].name, name) == 0)
            return true;
    return false;
}

static int define(Schema *schema, const Book *book, const Page *page, bool with_sheet, Error *err)
{
    AUTO_FREE char *name = with_sheet ? alloc_printf("%s.%s", book->table_name, page->sheet)
                                      : alloc_string(book->table_name);
    const Table *table = &page->table;
    AUTO(buffer_free) Buffer columns = { 0 };

    if (page->problem || table->width == 0 || is_defined(schema, book->side, name))
        return 0;

    Relation *relation = ARRAY_PUSH(schema->relations, schema->relation_count);
    *relation = (Relation){ book, table, TAKE_PTR(name),
                            .columns = alloc_zeroed(table->width * sizeof(Usage)) };
    for (const Column *column = table->columns; column < table->columns + table->width; column++) {
        append_quoted(&columns, schema_column_name(relation, column));
        if (column->type == COLUMN_DECIMAL)
            buffer_printf(&columns, " REAL(%d)", column->figures[column->mark].least_scale);
        else
            buffer_printf(&columns, column->type == COLUMN_INTEGER ? " INTEGER" : " TEXT");
        if (column->type == COLUMN_DECIMAL || column->type == COLUMN_INTEGER)
            buffer_printf(&columns, " COLLATE unpoisoned");
    }
    return schema_execute(schema, err, "CREATE TABLE %s.\"%w\" (%s)", side_names[book->side],
                          relation->name, columns.data);
}

int schema_scale_of(sqlite3_stmt *statement, int column)
{
    Bytes type = bytes_of(sqlite3_column_decltype(statement, column));

    if (type.size == 0)
        return -1;
    return bytes_seek(&type, "(") ? (int)strtol(type.data, NULL, 10) : 0;
}

int schema_promise(Schema *schema, const char *table, const StrList *columns, Error *err)
{
    AUTO(buffer_free) Buffer names = { 0 };

    for (size_t i = 0; i < columns->count; i++)
        append_quoted(&names, columns->items[i]);
    return schema_execute(schema, err, "CREATE TABLE output.\"%w\" (%s)", table, names.data);
}

static Bytes without_poison(const void *data, int size)
{
    Bytes text = { size ? data : "", (size_t)size };

    return bytes_skip(text, bytes_starts_with(text, SCHEMA_POISON) ? strlen(SCHEMA_POISON) : 0);
}

static int compare_unpoisoned(void *context, int a_size, const void *a_data, int b_size,
                              const void *b_data)
{
    Bytes a = without_poison(a_data, a_size);
    Bytes b = without_poison(b_data, b_size);
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));

    (void)context;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int set_up(Schema *schema, Error *err)
{
    static const char *const databases[] = { "main", "input", "output" };
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;

    if (sqlite3_open_v2("", &schema->connection, flags, NULL) != SQLITE_OK ||
        exact_register(schema->connection, &schema->exact) != SQLITE_OK ||
        sqlite3_create_collation(schema->connection, "unpoisoned", SQLITE_UTF8, NULL,
                                 compare_unpoisoned) != SQLITE_OK)
        return schema_failure(schema, err);

    /* Or else the name of a column that is not there would pass for a string. */
    sqlite3_db_config(schema->connection, SQLITE_DBCONFIG_DQS_DML, false, NULL);
    if (schema_execute(schema, err, "ATTACH '' AS input; ATTACH '' AS output") < 0)
        return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(databases); i++)
        if (schema_execute(schema, err, "PRAGMA %s.journal_mode = OFF; PRAGMA %s.cache_size = -%d",
                           databases[i], databases[i], CACHE_KIB) < 0)
            return error_return(err);
    return schema_execute(schema, err, "BEGIN");
}

/* Where two files have one name, the listed one comes first and so has it. */
int schema_open(Schema *schema, const Books *books, Error *err)
{
    if (set_up(schema, err) < 0)
        return error_return(err);

    for (int listed = 1; listed >= 0; listed--) {
        for (const Book *book = books->items; book && book < books->items + books->count; book++) {
            if (book->is_listed != listed || !book->table_name)
                continue;
            if (book->main && define(schema, book, book->main, false, err) < 0)
                return error_wrap(err, "%s", book->path);
            for (size_t i = 0; i < book->page_count; i++)
                if (*book->pages[i].sheet && define(schema, book, &book->pages[i], true, err) < 0)
                    return error_wrap(err, "%s", book->path);
        }
    }
    return 0;
}

void schema_close(Schema *schema)
{
    for (size_t i = 0; i < schema->relation_count; i++) {
        free(schema->relations[i].name);
        free(schema->relations[i].columns);
    }
    free(schema->relations);
    sqlite3_close(schema->connection);
    exact_free(&schema->exact);
}

/* SQLite names no schema for a table of which no column is read, as by count(*). */
static int note_reading(void *context, int action, const char *table, const char *column,
                        const char *database, const char *view)
{
    Schema *schema = context;

    (void)view;
    schema->reads_output |=
        action == SQLITE_READ && (database ? strcasecmp(database, side_names[SIDE_OUTPUT]) == 0
                                           : !is_defined(schema, SIDE_INPUT, table));
    for (size_t i = 0; action == SQLITE_READ && i < schema->relation_count; i++) {
        Relation *relation = &schema->relations[i];
        if (strcasecmp(relation->name, table) != 0 ||
            (database && strcasecmp(database, side_names[relation->book->side]) != 0))
            continue;

        const Column *read = table_find_column(relation->table, column);
        relation->usage = (Usage){ true, true };
        if (read)
            relation->columns[read - relation->table->columns] = (Usage){ true, true };
    }
    return SQLITE_OK;
}

/* It does not ask about the columns of a join that is written with USING or NATURAL. */
static void note_joins(Relation *relation, const char *sql)
{
    bool is_natural = sql_mentions(sql, "natural");

    if ((!is_natural && !sql_mentions(sql, "using")) || !sql_mentions(sql, relation->name))
        return;
    relation->usage = (Usage){ true, true };
    for (size_t i = 0; i < relation->table->width; i++) {
        const Column *column = &relation->table->columns[i];
        if (sql_mentions(sql, schema_column_name(relation, column)))
            relation->columns[i] = (Usage){ true, true };
        relation->columns[i].by_any |= is_natural;
    }
}

int schema_prepare(Schema *schema, const char *sql, sqlite3_stmt **ret_statement, Error *err)
{
    for (Relation *r = schema->relations; r && r < schema->relations + schema->relation_count;
         r++) {
        r->usage.by_statement = false;
        for (size_t i = 0; i < r->table->width; i++)
            r->columns[i].by_statement = false;
        note_joins(r, sql);
    }

    schema->reads_output = false;
    sqlite3_set_authorizer(schema->connection, note_reading, schema);
    int code = sqlite3_prepare_v2(schema->connection, sql, -1, ret_statement, NULL);
    int status = code == SQLITE_OK ? 0 : schema_failure(schema, err);
    sqlite3_set_authorizer(schema->connection, NULL, NULL);
    return status;
}

static int insert_row(void *context, const Row *row, Error *err)
{
    const Loading *loading = context;
    const Table *table = loading->relation->table;
    sqlite3_stmt *insert = loading->insert;
    int place = 0;

    for (size_t i = 0; i < table->width; i++) {
        const Column *column = &table->columns[i];
        double real;

        if (!loading->relation->columns[i].by_any)
            continue;

        Datum datum = column_read(column, row_cell(row, column->position), &loading->rooms[i]);
        if (!datum.is_number)
            sqlite3_bind_text(insert, ++place, datum.text.size ? datum.text.data : "",
                              (int)datum.text.size, SQLITE_STATIC);
        else if (column->type == COLUMN_INTEGER)
            sqlite3_bind_int64(insert, ++place, (int64_t)datum.number.units);
        else if (exact_to_double(&loading->schema->exact, datum.number, &real))
            sqlite3_bind_double(insert, ++place, real);
        else
            return error_set(err, ERANGE, "line %" PRIu64 ": %s has too many digits to keep exact",
                             row->line, column->name);
    }

    int status = sqlite3_step(insert) == SQLITE_DONE ? 0 : schema_failure(loading->schema, err);
    sqlite3_reset(insert);
    return status;
}

static int load(Schema *schema, const Relation *relation, Error *err)
{
    AUTO_FREE DateText *rooms = alloc_zeroed(relation->table->width * sizeof(DateText));
    AUTO(statement_free) sqlite3_stmt *insert = NULL;
    AUTO(buffer_free) Buffer values = { 0 };

    for (size_t i = 0; i < relation->table->width; i++)
        buffer_printf(&values, "%s%s", i ? ", " : "", relation->columns[i].by_any ? "?" : "NULL");

    char *sql = sqlite3_mprintf("INSERT INTO %s.\"%w\" VALUES (%s)",
                                side_names[relation->book->side], relation->name, values.data);
    int code = sqlite3_prepare_v2(schema->connection, sql, -1, &insert, NULL);
    sqlite3_free(sql);
    if (code != SQLITE_OK)
        return schema_failure(schema, err);
    return table_scan(relation->table, insert_row, &(Loading){ schema, relation, insert, rooms },
                      err);
}

int schema_load(Schema *schema, Error *err)
{
    for (Relation *r = schema->relations; r && r < schema->relations + schema->relation_count;
         r++) {
        if (r->is_loaded || !r->usage.by_statement)
            continue;

        AUTO_FREE char *name = book_check_name(r->book);
        AUTO_FREE char *doing = alloc_printf("Loading %s", r->book->path);
        tell_doing(name, book_blame(r->book), doing);
        if (load(schema, r, err) < 0)
            return error_wrap(err, "load %s", r->book->path);
        r->is_loaded = true;
    }
    return 0;
}
