#include "store/database.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"

/* With any limit, the last process to leave also cuts the log to nothing. */
#define KEPT_LOG_BYTES "16777216"

enum {
    SCHEMA_VERSION = 4,
    SHORT_LOG_BYTES = 400000,
    LOG_PAGES = 3500, /* a checkpoint is due once in some 300 runs */
    SPILL_PAGES = 128,
    PAGE_BYTES = 4096,
    CHECKPOINT_PATIENCE_MS = 200,
    BUSY_PATIENCE_MS = 10000,
};

typedef struct Prepared {
    const char *sql;
    sqlite3_stmt *statement;
} Prepared;

struct Database {
    sqlite3 *connection;
    Prepared *prepared;
    size_t prepared_count;
    int spilled_pages; /* of the log */
};

static int failure(const Database *database, Error *err)
{
    int code = sqlite3_errcode(database->connection) & 0xFF;
    int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN
                    ? sqlite3_system_errno(database->connection)
                    : 0;

    if (code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT)
        return error_set(err, ENOSPC, "the state folder's disk is full");
    error_format(err, EIO, cause, "%s", sqlite3_errmsg(database->connection));
    return error_return(err);
}

static sqlite3_stmt *prepare(Database *database, const char *sql)
{
    sqlite3_stmt *statement;

    for (size_t i = 0; i < database->prepared_count; i++)
        if (database->prepared[i].sql == sql)
            return database->prepared[i].statement;
    if (sqlite3_prepare_v3(database->connection, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                           NULL) != SQLITE_OK)
        return NULL;
    *ARRAY_PUSH(database->prepared, database->prepared_count) = (Prepared){ sql, statement };
    return statement;
}

void database_prepare(Database *database, const char *sql)
{
    prepare(database, sql);
}

static int bind_all(sqlite3_stmt *statement, const Value *values)
{
    int code = SQLITE_OK;

    for (int i = 0; code == SQLITE_OK && values && values[i].kind != VALUE_END; i++)
        code = values[i].kind == VALUE_TEXT
                   ? sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC)
                   : sqlite3_bind_int64(statement, i + 1, values[i].integer);
    return code;
}

int database_run(Database *database, const char *sql, const Value *values,
                 void (*on_row)(sqlite3_stmt *row, void *context), void *context, Error *err)
{
    sqlite3_stmt *statement = prepare(database, sql);
    int rows = 0;
    int code;

    if (!statement || bind_all(statement, values) != SQLITE_OK)
        return failure(database, err);
    for (; (code = sqlite3_step(statement)) == SQLITE_ROW; rows++)
        if (on_row)
            on_row(statement, context);

    int status = code == SQLITE_DONE ? rows : failure(database, err);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return status;
}

int database_change(Database *database, const char *sql, const Value *values, Error *err)
{
    int status = database_run(database, sql, values, NULL, NULL, err);

    return status < 0 ? status : sqlite3_changes(database->connection);
}

int database_begin(Database *database, Error *err)
{
    return database_run(database, "BEGIN IMMEDIATE", NULL, NULL, NULL, err);
}

int database_end(Database *database, int status, Error *err)
{
    if (status >= 0)
        status = database_run(database, "COMMIT", NULL, NULL, NULL, err);
    if (status < 0)
        sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    return status;
}

char *database_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);

    return text ? alloc_string((const char *)text) : NULL;
}

void database_read_integer(sqlite3_stmt *row, void *integer)
{
    *(int64_t *)integer = sqlite3_column_int64(row, 0);
}

void database_add_text(sqlite3_stmt *row, void *strlist)
{
    strlist_add(strlist, bytes_of((const char *)sqlite3_column_text(row, 0)).data);
}

static sqlite3_file *log_of(const Database *database)
{
    sqlite3_file *log = NULL;

    sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    return log && log->pMethods ? log : NULL;
}

int database_flush(Database *database, Error *err)
{
    sqlite3_file *log = log_of(database);

    if (log && log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK)
        return error_set(err, EIO, "the disk did not take it");
    return 0;
}

void database_leave_short_log(Database *database)
{
    sqlite3_file *log = log_of(database);
    sqlite3_int64 bytes;

    if (log && log->pMethods->xFileSize(log, &bytes) == SQLITE_OK && bytes <= SHORT_LOG_BYTES)
        sqlite3_db_config(database->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

bool database_empty_log(Database *database)
{
    sqlite3_busy_timeout(database->connection, CHECKPOINT_PATIENCE_MS);
    int code = sqlite3_wal_checkpoint_v2(database->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE,
                                         NULL, NULL);
    sqlite3_busy_timeout(database->connection, BUSY_PATIENCE_MS);
    return code == SQLITE_OK;
}

/* Has the kernel begin to write the log out. SQLite holds no lock on this file. */
static void spill_log(const Database *database, int pages)
{
    const char *path = sqlite3_filename_wal(sqlite3_db_filename(database->connection, "main"));
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0)
        sync_file_range(fd, 0, (off_t)pages * PAGE_BYTES, SYNC_FILE_RANGE_WRITE);
}

/* A checkpoint holds every run up until the log is on the disk, so most of it is sent ahead. */
static int after_commit(void *context, sqlite3 *connection, const char *name, int pages)
{
    Database *database = context;

    if (pages >= LOG_PAGES) {
        sqlite3_wal_checkpoint(connection, name);
    } else if (pages < database->spilled_pages) {
        database->spilled_pages = 0;
    } else if (pages >= database->spilled_pages + SPILL_PAGES) {
        spill_log(database, pages);
        database->spilled_pages = pages;
    }
    return SQLITE_OK;
}

static int run_script(const Database *database, const char *sql, Error *err)
{
    if (sqlite3_exec(database->connection, sql, NULL, NULL, NULL) != SQLITE_OK)
        return failure(database, err);
    return 0;
}

static int migrate(Database *database, const char *folder, int version, Error *err)
{
    AUTO_FREE char *path = alloc_printf("%s/%03d.sql", folder, version);
    AUTO(buffer_free) Buffer sql = { 0 };

    if (file_read(AT_FDCWD, path, MIB(1), &sql) < 0)
        return error_errno(err, "read %s", path);
    buffer_printf(&sql, "\nPRAGMA user_version = %d;", version);
    if (database_begin(database, err) < 0 ||
        database_end(database, run_script(database, sql.data, err), err) < 0)
        return error_wrap(err, "move to schema version %d", version);
    return 0;
}

static int set_up(Database *database, const char *path, const char *migrations_folder, bool sync,
                  Error *err)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    int64_t version = 0;

    if (sqlite3_open_v2(path, &database->connection, flags, NULL) != SQLITE_OK)
        return failure(database, err);
    sqlite3_busy_timeout(database->connection, BUSY_PATIENCE_MS);

    /* Even a reader needs the log's index, for which a full disk has room only if it is there. */
    sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){ 1 });
    if (database_run(database, "PRAGMA user_version", NULL, database_read_integer, &version, err) <
        0)
        return error_return(err);
    if (version > SCHEMA_VERSION)
        return error_set(err, ENOTSUP,
                         "a newer Cloche wrote it (schema version %d; this one knows up to %d)",
                         (int)version, SCHEMA_VERSION);

    /* With NORMAL, a commit survives the death of the process, though not of the machine. */
    if (run_script(database, "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON", err) < 0 ||
        run_script(database, "PRAGMA journal_size_limit = " KEPT_LOG_BYTES, err) < 0 ||
        run_script(database, sync ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL",
                   err) < 0)
        return error_return(err);
    sqlite3_wal_hook(database->connection, after_commit, database);
    while (version < SCHEMA_VERSION)
        if (migrate(database, migrations_folder, (int)++version, err) < 0)
            return error_return(err);
    return 0;
}

int database_open(const char *path, const char *migrations_folder, bool sync,
                  Database **ret_database, Error *err)
{
    Database *database = alloc_zeroed(sizeof(*database));

    if (set_up(database, path, migrations_folder, sync, err) < 0) {
        database_close(database);
        return error_wrap(err, "open %s", path);
    }
    *ret_database = database;
    return 0;
}

void database_close(Database *database)
{
    if (!database)
        return;
    for (size_t i = 0; i < database->prepared_count; i++)
        sqlite3_finalize(database->prepared[i].statement);
    sqlite3_close(database->connection);
    free(database->prepared);
    free(database);
}
