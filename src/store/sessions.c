#include "store/sessions.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "store/internal.h"

#define COLUMNS "id, tenant, alias, is_snapshot, is_current, expires_ms, document, owner, seq"

enum { PAGE_ROWS = 100 };

typedef struct Row {
    SavedSession saved;
    char *encrypted;
    int64_t owner; /* or 0 */
    int64_t seq;
} Row;

typedef struct Rows {
    Row *items;
    size_t count;
} Rows;

void saved_session_free(SavedSession *saved)
{
    json_decref(TAKE_PTR(saved->document));
}

static void rows_free(Rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        saved_session_free(&rows->items[i].saved);
        free(rows->items[i].encrypted);
    }
    free(rows->items);
}

static void add_row(sqlite3_stmt *statement, void *context)
{
    Rows *rows = context;
    Row *row = ARRAY_PUSH(rows->items, rows->count);
    SavedSession *saved = &row->saved;

    id_parse((const char *)sqlite3_column_text(statement, 0), &saved->id);
    snprintf(saved->tenant, sizeof(saved->tenant), "%s", sqlite3_column_text(statement, 1));
    snprintf(saved->alias.text, sizeof(saved->alias.text), "%s",
             bytes_of((const char *)sqlite3_column_text(statement, 2)).data);
    saved->is_snapshot = sqlite3_column_int(statement, 3);
    saved->is_current = sqlite3_column_int(statement, 4);
    saved->expires_ms = (uint64_t)sqlite3_column_int64(statement, 5);
    row->encrypted = database_text(statement, 6);
    row->owner = sqlite3_column_int64(statement, 7);
    row->seq = sqlite3_column_int64(statement, 8);
}

static int load_key(Store *store, Error *err)
{
    LOCK_GUARD(&store->mutex);

    return cipher_load(&store->cipher, store->folder, err);
}

static int decrypt(Store *store, Row *row, Error *err)
{
    AUTO(buffer_free) Buffer plain = { 0 };

    if (load_key(store, err) < 0)
        return error_return(err);
    if (!cipher_decrypt(&store->cipher, bytes_of(row->encrypted), &plain) ||
        !(row->saved.document = json_loadb(plain.data, plain.size, JSON_ALLOW_NUL, NULL)))
        return error_set(err, ERROR_FAILED,
                         "the saved session is damaged, or sessions.key is not the one that it "
                         "was saved with");
    return 0;
}

static int write_row(Store *store, const SavedSession *saved, const char *encrypted,
                     int64_t *ret_seq, Error *err)
{
    int rows = database_run(
        store->database,
        "INSERT INTO sessions (id, tenant, alias, is_snapshot, is_current, expires_ms, document, "
        "owner) VALUES (?, ?, nullif(?, ''), ?, ?, ?, ?, nullif(?, 0)) ON CONFLICT (id) DO UPDATE "
        "SET (is_current, expires_ms, document, owner) = (?5, ?6, ?7, nullif(?8, 0)) RETURNING seq",
        VALUES(TEXT(saved->id.text), TEXT(saved->tenant), TEXT(saved->alias.text),
               INTEGER(saved->is_snapshot), INTEGER(saved->is_current), INTEGER(saved->expires_ms),
               TEXT(encrypted), INTEGER(saved->is_held ? store->owner : 0)),
        database_read_integer, ret_seq, err);

    return rows < 0 ? rows : 0;
}

static int share_chunks(const Store *store, const Id *source, int64_t seq, Error *err)
{
    int64_t source_seq = 0;

    if (database_run(store->database, "SELECT seq FROM sessions WHERE id = ?",
                     VALUES(TEXT(source->text)), database_read_integer, &source_seq, err) < 0)
        return error_return(err);
    if (!source_seq)
        return error_set(err, ERROR_BAD_REFERENCE, "its source has just been removed");
    return database_change(
        store->database, "INSERT INTO chunk_uses SELECT ?, chunk FROM chunk_uses WHERE session = ?",
        VALUES(INTEGER(seq), INTEGER(source_seq)), err);
}

/* A session that has expired keeps its alias until a sweep comes by. */
static int remove_namesake(const Store *store, const SavedSession *saved, Error *err)
{
    return database_change(
        store->database,
        "DELETE FROM sessions WHERE alias = ? AND tenant = ? "
        "AND (is_snapshot OR expires_ms <= ?)",
        VALUES(TEXT(saved->alias.text), TEXT(saved->tenant), INTEGER(clock_unix_ms())), err);
}

/* One that is there may always be written again, if it brings no more chunks than it gives up. */
static int commit(Store *store, const SavedSession *saved, const char *encrypted,
                  const ChunkWriter *chunks, const Id *source, uint64_t quota_bytes, Error *err)
{
    LOCK_GUARD(&store->mutex);
    int status = database_begin(store->database, err);
    uint64_t used_bytes = quota_used(store, saved->tenant);
    int64_t seq = 0;
    bool is_there = database_run(store->database, "SELECT 1 FROM sessions WHERE id = ?",
                                 VALUES(TEXT(saved->id.text)), NULL, NULL, &(Error){ 0 }) > 0;

    if (status >= 0 && !is_there && *saved->alias.text)
        status = remove_namesake(store, saved, err);
    if (status >= 0)
        status = write_row(store, saved, encrypted, &seq, err);
    if (is_there)
        used_bytes = quota_used(store, saved->tenant);
    if (status >= 0 && (chunks || source))
        status = chunks ? chunks_commit(chunks, seq, err) : share_chunks(store, source, seq, err);
    if (status >= 0 && quota_used(store, saved->tenant) > MAX(quota_bytes, used_bytes))
        status = error_set(err, ERROR_QUOTA, "it would go over the tenant's storage quota of %s",
                           quantity_format(quota_bytes, UNIT_BYTES).text);
    return database_end_growth(store->database, status, err);
}

int store_save_session(Store *store, const SavedSession *saved, ChunkWriter *chunks,
                       const Id *source, uint64_t quota_bytes, Error *err)
{
    AUTO_FREE char *plain = json_to_line(json_incref(saved->document));

    if (load_key(store, err) < 0 || (chunks && chunks_flush(chunks, err) < 0))
        return error_return(err);

    AUTO_FREE char *encrypted = cipher_encrypt(&store->cipher, bytes_of(plain));
    if (commit(store, saved, encrypted, chunks, source, quota_bytes, err) < 0)
        return error_return(err);
    if (chunks)
        chunks->is_saved = true;
    if (store_flush(store, err) < 0)
        return error_return(err);
    if (chunks)
        chunks_erase_freed(store, &(Error){ 0 }); /* or else a sweep does */
    return 0;
}

static bool is_held(const Store *store, const Row *row)
{
    return row->owner && !recovery_is_dead(store, row->owner);
}

static bool has_expired(const Store *store, const Row *row)
{
    return row->saved.expires_ms <= clock_unix_ms() && !is_held(store, row);
}

/* With the mutex held. */
static int find_row(const Store *store, const char *tenant, const Id *id, const Sha256 *alias,
                    Rows *rows, Error *err)
{
    if (database_run(
            store->database,
            "SELECT " COLUMNS " FROM sessions WHERE (id = ? OR alias = ?) "
            "AND tenant = coalesce(?, tenant)",
            VALUES(TEXT(id ? id->text : NULL), TEXT(id ? NULL : alias->text), TEXT(tenant)),
            add_row, rows, err) < 0)
        return error_return(err);
    if (!rows->count || has_expired(store, rows->items))
        return error_set(err, ERROR_NOT_FOUND, "there is no such session");
    return 0;
}

static int hand_over(Store *store, Row *row, SavedSession *ret_saved, Error *err)
{
    if (decrypt(store, row, err) < 0)
        return error_return(err);
    *ret_saved = row->saved;
    row->saved.document = NULL;
    return 0;
}

int store_read_session(Store *store, const char *tenant, const Id *id, const Sha256 *alias,
                       SavedSession *ret_saved, Error *err)
{
    AUTO(rows_free) Rows rows = { 0 };

    pthread_mutex_lock(&store->mutex);
    int status = find_row(store, tenant, id, alias, &rows, err);
    pthread_mutex_unlock(&store->mutex);
    return status < 0 ? status : hand_over(store, rows.items, ret_saved, err);
}

/* `sql` takes the row's number and this process's. Only a row that is there waits for the log. */
static int change_if_free(Store *store, const char *tenant, const Id *id, const char *sql,
                          Rows *rows, Error *err)
{
    AUTO(rows_free) Rows first_look = { 0 };
    LOCK_GUARD(&store->mutex);

    if (find_row(store, tenant, id, NULL, &first_look, err) < 0)
        return error_return(err);

    int status = database_begin(store->database, err);
    if (status >= 0)
        status = find_row(store, tenant, id, NULL, rows, err);
    if (status >= 0 && is_held(store, rows->items) && rows->items->owner != store->owner)
        status = error_set(err, ERROR_BUSY, "another service on this state folder has the session");
    if (status >= 0)
        status = database_change(store->database, sql,
                                 VALUES(INTEGER(rows->items->seq), INTEGER(store->owner)), err);
    return database_end(store->database, status, err) < 0 || status < 0 ? error_return(err) : 0;
}

int store_hold_session(Store *store, const char *tenant, const Id *id, SavedSession *ret_saved,
                       Error *err)
{
    AUTO(rows_free) Rows rows = { 0 };

    if (change_if_free(store, tenant, id,
                       "UPDATE sessions SET owner = ?2 WHERE seq = ?1 AND NOT is_snapshot", &rows,
                       err) < 0)
        return error_return(err);
    if (rows.items->saved.is_snapshot)
        return error_set(err, ERROR_NOT_FOUND, "there is no such session");
    if (hand_over(store, rows.items, ret_saved, err) == 0)
        return 0;
    store_release_session(store, id);
    return error_return(err);
}

int store_delete_session(Store *store, const char *tenant, const Id *id, Error *err)
{
    AUTO(rows_free) Rows rows = { 0 };

    if (change_if_free(store, tenant, id, "DELETE FROM sessions WHERE seq = ?1 AND ?2", &rows,
                       err) < 0 ||
        store_flush(store, err) < 0)
        return error_return(err);
    return chunks_erase_freed(store, err);
}

void store_release_session(Store *store, const Id *id)
{
    LOCK_GUARD(&store->mutex);

    database_change(store->database, "UPDATE sessions SET owner = NULL WHERE id = ? AND owner = ?",
                    VALUES(TEXT(id->text), INTEGER(store->owner)), &(Error){ 0 });
}

int store_outdate_session(Store *store, const Id *id, uint64_t expires_ms, Error *err)
{
    LOCK_GUARD(&store->mutex);

    return database_change(store->database,
                           "UPDATE sessions SET is_current = 0, expires_ms = ? WHERE id = ?",
                           VALUES(INTEGER(expires_ms), TEXT(id->text)), err) < 0
               ? error_return(err)
               : 0;
}

static int read_page(Store *store, const char *tenant, bool are_snapshots, int64_t before,
                     Rows *rows, Error *err)
{
    LOCK_GUARD(&store->mutex);

    return database_run(
        store->database,
        "SELECT " COLUMNS " FROM sessions WHERE tenant = ? AND is_snapshot = ? "
        "AND seq < ? ORDER BY seq DESC LIMIT ?",
        VALUES(TEXT(tenant), INTEGER(are_snapshots), INTEGER(before), INTEGER(PAGE_ROWS)), add_row,
        rows, err);
}

/* One that can't be read is left out, and says why when it is asked for. */
int store_list_sessions(Store *store, const char *tenant, bool are_snapshots,
                        void (*visit)(void *context, const SavedSession *saved), void *context,
                        Error *err)
{
    for (int64_t before = INT64_MAX;;) {
        AUTO(rows_free) Rows rows = { 0 };

        if (read_page(store, tenant, are_snapshots, before, &rows, err) < 0)
            return error_return(err);
        for (Row *row = rows.items; row && row < rows.items + rows.count; before = row++->seq)
            if (!has_expired(store, row) && decrypt(store, row, &(Error){ 0 }) == 0)
                visit(context, &row->saved);
        if (rows.count < PAGE_ROWS)
            return 0;
    }
}

/* It looks at the expiry and the owner again, since a process may have taken it up meanwhile. */
static int remove_next_expired(Store *store, int64_t *after, Error *err)
{
    AUTO(rows_free) Rows rows = { 0 };
    LOCK_GUARD(&store->mutex);
    uint64_t now_ms = clock_unix_ms();

    if (database_run(store->database,
                     "SELECT " COLUMNS " FROM sessions WHERE seq = (SELECT min(seq) FROM sessions "
                     "INDEXED BY sessions_by_expiry WHERE expires_ms <= ? AND seq > ?)",
                     VALUES(INTEGER(now_ms), INTEGER(*after)), add_row, &rows, err) < 0)
        return error_return(err);
    *after = rows.count ? rows.items->seq : 0;
    if (!rows.count || is_held(store, rows.items))
        return 0;
    return database_change(
        store->database,
        "DELETE FROM sessions WHERE seq = ? AND expires_ms <= ? AND coalesce(owner, 0) = ?",
        VALUES(INTEGER(*after), INTEGER(now_ms), INTEGER(rows.items->owner)), err);
}

int store_sweep_sessions(Store *store, Error *err)
{
    int64_t after = 0;
    int count = 0;

    do {
        int removed = remove_next_expired(store, &after, err);
        if (removed < 0)
            return removed;
        count += removed > 0;
    } while (after);
    return chunks_erase_freed(store, err) < 0 ? error_return(err) : count;
}
