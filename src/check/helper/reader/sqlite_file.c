/* An SQLite database, each of whose tables and views is a sheet. */
#include <sqlite3.h>

#include "base/decimal.h"
#include "base/utf8.h"
#include "check/helper/reader/source.h"

typedef struct Database {
    Source source;
    sqlite3 *connection;
} Database;

static void cursor_close(sqlite3_stmt **cursor)
{
    sqlite3_finalize(*cursor);
}

static int damaged(const Database *database, Error *err)
{
    return error_set(err, ERROR_MALFORMED, "SQLite says: %s", sqlite3_errmsg(database->connection));
}

static Cell cell_at(sqlite3_stmt *cursor, int column, Buffer *room)
{
    int type = sqlite3_column_type(cursor, column);
    Decimal number;

    room->size = 0;
    if (type == SQLITE_FLOAT && decimal_from_double(sqlite3_column_double(cursor, column), &number))
        buffer_append(room, bytes_of(decimal_format(number).text));
    else if (type == SQLITE_BLOB)
        buffer_printf(room, "(%d bytes)", sqlite3_column_bytes(cursor, column));
    else
        utf8_append(room, bytes_of((const char *)sqlite3_column_text(cursor, column)));
    return (Cell){ buffer_bytes(room), .kind = type == SQLITE_INTEGER || type == SQLITE_FLOAT
                                                   ? CELL_NUMBER
                                                   : CELL_TEXT };
}

static int database_scan(Source *source, size_t sheet, RowBuilder *builder)
{
    Database *database = (Database *)source;
    AUTO(cursor_close) sqlite3_stmt *cursor = NULL;
    AUTO(buffer_free) Buffer room = { 0 };
    char *sql = sqlite3_mprintf("SELECT * FROM \"%w\"", source->sheets.items[sheet]);
    int code = sqlite3_prepare_v2(database->connection, sql, -1, &cursor, NULL);

    sqlite3_free(sql);
    for (uint64_t line = 0; code == SQLITE_OK || code == SQLITE_ROW; line++) {
        for (int i = 0; i < sqlite3_column_count(cursor); i++) {
            Cell cell = line ? cell_at(cursor, i, &room)
                             : (Cell){ .text = bytes_of(sqlite3_column_name(cursor, i)) };
            row_builder_put(builder, (size_t)i, cell);
        }
        if (row_builder_end(builder, line, true) != 0)
            return builder->status;
        code = sqlite3_step(cursor);
    }
    return code == SQLITE_DONE ? 0 : damaged(database, builder->err);
}

static void database_release(Source *source)
{
    sqlite3_close(((Database *)source)->connection);
}

/* Immutable, since its folder can't take the files of a write-ahead log. */
static char *uri_of(const char *path)
{
    Buffer uri = { 0 };

    buffer_printf(&uri, "file:");
    for (; *path; path++)
        buffer_printf(&uri, *path == '/' ? "%c" : "%%%02X", (unsigned char)*path);
    buffer_printf(&uri, "?immutable=1");
    return buffer_take(&uri);
}

int sqlite_file_open(const SourceFile *file, Source **ret_source, Error *err)
{
    if (!file->path)
        return error_set(err, ERROR_MALFORMED, "it is a database within an archive; unpack it");

    Database *database = source_new(file, "sqlite", sizeof(Database), ret_source);
    AUTO(cursor_close) sqlite3_stmt *names = NULL;
    AUTO_FREE char *uri = uri_of(file->path);
    int code;

    database->source.scan = database_scan;
    database->source.release = database_release;
    database->source.names_first = true;
    if (sqlite3_open_v2(uri, &database->connection, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI,
                        "unix") != SQLITE_OK ||
        sqlite3_db_config(database->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, false, NULL) ||
        sqlite3_prepare_v2(database->connection,
                           "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND "
                           "name NOT GLOB 'sqlite_*'",
                           -1, &names, NULL) != SQLITE_OK)
        return damaged(database, err);
    while ((code = sqlite3_step(names)) == SQLITE_ROW)
        strlist_add(&database->source.sheets,
                    bytes_of((const char *)sqlite3_column_text(names, 0)).data);
    if (code != SQLITE_DONE)
        return damaged(database, err);
    return database->source.sheets.count ? 0 : error_set(err, ERROR_EMPTY, "it has no tables");
}
