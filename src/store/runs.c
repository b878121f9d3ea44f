#include "store/runs.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "store/internal.h"

/* What has expired is left out, even before it has been removed. ?1 and ?2 are the cutoffs. */
#define FRESH "(finished_ms IS NULL OR finished_ms >= ?1)"
#define SELECT_RUNS(index)                                                                         \
    "SELECT id, tenant, user, task_id, created_ms, finished_ms, outcome, facts, link, "            \
    "iif(" FRESH ", code, NULL), iif(" FRESH ", nullif(setup, ''), NULL), "                        \
    "iif(" FRESH ", result, NULL) FROM runs " index " WHERE tenant = ?3 AND "                      \
    "(finished_ms IS NULL OR finished_ms >= ?2) "
#define FACT(name) "iif(json_valid(facts), json_extract(facts, '$." name "'), NULL)"
#define UNIX_MS(time) "strftime('%s', " time ") * 1000 + substr(" time ", 21, 3)"
/* clang-format off */
#define IS_IN_PERIOD \
    "(?9 IS NULL OR created_ms > " UNIX_MS("?9") ") AND " \
    "(?10 IS NULL OR created_ms < " UNIX_MS("?10") ")"
#define IS_FOUND \
    SEARCH_ID("id") " OR " SEARCH_TEXT("user") " OR " SEARCH_TEXT("task_id") " OR " \
    SEARCH_NAME("coalesce(outcome, 'running')") " OR " FRESH " AND " SEARCH_TEXT("code") " OR " \
    SEARCH_ID(FACT("session_id")) " OR " SEARCH_NAME(FACT("language"))
/* clang-format on */
#define FILTERED(index, terms)                                                                     \
    SELECT_RUNS("INDEXED BY " index)                                                               \
    "AND seq < ?4 AND " terms " AND (?8 IS NULL OR outcome = ?8) AND (?6 IS NULL OR user = ?6) "   \
    "AND (?7 IS NULL OR task_id = ?7) AND " IS_IN_PERIOD " AND (?11 IS NULL OR " IS_FOUND ") "     \
    "AND seq >= ?12 ORDER BY seq DESC LIMIT ?5"

static const char insert_begun[] =
    "INSERT INTO runs (id, tenant, user, task_id, owner, created_ms, facts, code, setup) "
    "VALUES (?, ?, ?, ?, ?, ?, ?, ?, coalesce(?, ''))";
static const char update_finished[] =
    "UPDATE runs SET outcome = ?, facts = ?, result = ?, finished_ms = ? "
    "WHERE id = ? AND outcome IS NULL";

static int commit_with_files(const Store *store, int status, const StoredRun *run,
                             const StoredFiles *files, Error *err)
{
    FileOwner owner = { run->tenant, run->user, run->id.text, .key_id = run->key_id.text };

    if (status >= 0)
        status = files_insert(store, &owner, files, err);
    return database_end_growth(store->database, status, err);
}

int store_begin_run(Store *store, const StoredRun *run, const StoredFiles *inputs,
                    uint64_t quota_bytes, Error *err)
{
    LOCK_GUARD(&store->mutex);
    int status = quota_admit(store, run->tenant, quota_bytes,
                             bytes_of(run->code).size + bytes_of(run->setup).size, err);

    if (status >= 0)
        status = database_begin(store->database, err);
    if (status >= 0)
        status = database_change(store->database, insert_begun,
                                 VALUES(TEXT(run->id.text), TEXT(run->tenant), TEXT(run->user),
                                        TEXT(run->task_id), INTEGER(store->owner),
                                        INTEGER(run->created_ms), TEXT(run->facts), TEXT(run->code),
                                        TEXT(run->setup)),
                                 err);
    if (status >= 0)
        status = retention_note_run(store, &run->id, err);
    status = commit_with_files(store, status, run, inputs, err);
    return status < 0 ? error_wrap(err, "record the run") : 0;
}

static int commit_result(Store *store, const StoredRun *run, const StoredFiles *files, Error *err)
{
    LOCK_GUARD(&store->mutex);
    int status = database_begin(store->database, err);
    if (status >= 0)
        status = database_change(store->database, update_finished,
                                 VALUES(TEXT(run->outcome), TEXT(run->facts), TEXT(run->result),
                                        INTEGER(clock_unix_ms()), TEXT(run->id.text)),
                                 err);
    if (status == 0)
        status = error_set(err, ERROR_NOT_FOUND, "its record has been removed");
    if (status >= 0)
        status = chain_add(store, run->id.text, err);
    return commit_with_files(store, status, run, files, err);
}

int store_finish_run(Store *store, const StoredRun *run, const StoredFiles *inputs,
                     const StoredFiles *files, Error *err)
{
    StoredFiles all = { 0 };

    for (size_t i = 0; i < inputs->count + files->count; i++)
        *ARRAY_PUSH(all.items, all.count) =
            i < inputs->count ? inputs->items[i] : files->items[i - inputs->count];

    AUTO_FREE StoredFile *borrowed = all.items;
    if (files_flush(store, &all, err) < 0 || commit_result(store, run, files, err) < 0 ||
        store_flush(store, err) < 0)
        return error_wrap(err, "record the result");
    files_unmark(store, &all);
    return 0;
}

void store_give_up_run(Store *store, const Id *id)
{
    LOCK_GUARD(&store->mutex);

    strlist_add(&store->unrecorded, id->text);
}

static void read_run(sqlite3_stmt *row, void *run)
{
    *(StoredRun *)run = (StoredRun){
        .tenant = database_text(row, 1),
        .user = database_text(row, 2),
        .task_id = database_text(row, 3),
        .created_ms = (uint64_t)sqlite3_column_int64(row, 4),
        .finished_ms = (uint64_t)sqlite3_column_int64(row, 5),
        .outcome = database_text(row, 6),
        .facts = database_text(row, 7),
        .link = database_text(row, 8),
        .code = database_text(row, 9),
        .setup = database_text(row, 10),
        .result = database_text(row, 11),
    };
    id_parse((const char *)sqlite3_column_text(row, 0), &((StoredRun *)run)->id);
}

int store_find_run(Store *store, const char *tenant, const Id *id, StoredRun *ret_run, Error *err)
{
    LOCK_GUARD(&store->mutex);

    /* Reading must go on working when the disk is full. */
    recovery_interrupt(store, &(Error){ 0 });

    int rows = database_run(store->database, SELECT_RUNS("") "AND id = ?4",
                            VALUES(INTEGER(retention_cutoff(store, store->periods.content_ms)),
                                   INTEGER(retention_cutoff(store, store->periods.records_ms)),
                                   TEXT(tenant), TEXT(id->text)),
                            read_run, ret_run, err);
    if (rows < 0)
        return error_wrap(err, "read the record");
    return rows ? 0 : error_set(err, ERROR_NOT_FOUND, "there is no run with this id");
}

static uint64_t add_run(sqlite3_stmt *row, void *context)
{
    StoredRuns *runs = context;
    StoredRun *run = ARRAY_PUSH(runs->items, runs->count);

    read_run(row, run);
    return bytes_of(run->code).size + bytes_of(run->setup).size + bytes_of(run->result).size;
}

/* The narrowest index that the filter can use. */
static const char *listing_for(const RunFilter *filter)
{
    if (filter->task_id && *filter->task_id)
        return FILTERED("runs_by_task", "task_id = ?7 AND task_id != ''");
    if (filter->user && *filter->user && filter->outcome)
        return FILTERED("runs_by_both", "user = ?6 AND user != '' AND outcome = ?8");
    if (filter->user && *filter->user)
        return FILTERED("runs_by_user", "user = ?6 AND user != ''");
    if (filter->outcome)
        return FILTERED("runs_by_outcome", "outcome = ?8");
    return FILTERED("runs_by_tenant", "true");
}

int store_list_runs(Store *store, const RunFilter *filter, StoredRuns *runs, Error *err)
{
    PageQuery query = {
        .find_seq = "SELECT seq FROM runs WHERE id = ? AND tenant = ?",
        .find_earlier = "SELECT seq, id FROM runs WHERE tenant = ? AND seq < ? "
                        "ORDER BY seq DESC LIMIT 1 OFFSET ?",
        .select = listing_for(filter),
        .filters = { filter->user, filter->task_id, filter->outcome },
        .add_row = add_run,
    };

    return page_read(store, &filter->page, &query, runs, &runs->next_cursor, err);
}

int store_list_other_tenants(Store *store, const char *tenant, uint64_t limit, StrList *names,
                             Error *err)
{
    LOCK_GUARD(&store->mutex);

    if (database_run(store->database,
                     "SELECT tenant FROM storage WHERE tenant != ? AND EXISTS "
                     "(SELECT 1 FROM runs WHERE runs.tenant = storage.tenant) ORDER BY 1 LIMIT ?",
                     VALUES(TEXT(tenant), INTEGER(limit)), database_add_text, names, err) < 0)
        return error_wrap(err, "list the tenants");
    return 0;
}

static void hash_document(sqlite3_stmt *row, void *hash)
{
    *(Sha256 *)hash = sha256_of(bytes_of((const char *)sqlite3_column_text(row, 0)));
}

int store_add_inventory(Store *store, const Sha256 *digest, char *(*describe)(const void *context),
                        const void *context, Sha256 *ret_hash, Error *err)
{
    LOCK_GUARD(&store->mutex);

    for (size_t i = 0; i < store->known_inventory_count; i++) {
        *ret_hash = store->known_inventories[i].hash;
        if (strcmp(store->known_inventories[i].digest.text, digest->text) == 0)
            return 0;
    }

    /* Another version of Cloche may have stored it first, in other words. */
    AUTO_FREE char *document = describe(context);
    if (database_change(store->database, "INSERT OR IGNORE INTO inventories VALUES (?, ?)",
                        VALUES(TEXT(digest->text), TEXT(document)), err) < 0 ||
        database_run(store->database, "SELECT document FROM inventories WHERE digest = ?",
                     VALUES(TEXT(digest->text)), hash_document, ret_hash, err) < 0)
        return error_wrap(err, "record the environment");
    *ARRAY_PUSH(store->known_inventories, store->known_inventory_count) =
        (KnownInventory){ *digest, *ret_hash };
    return 0;
}

char *store_find_inventory(Store *store, const char *digest)
{
    AUTO(strlist_free) StrList found = { 0 };
    LOCK_GUARD(&store->mutex);

    database_run(store->database, "SELECT document FROM inventories WHERE digest = ?",
                 VALUES(TEXT(digest)), database_add_text, &found, &(Error){ 0 });
    return found.count ? alloc_string(found.items[0]) : NULL;
}

void stored_run_free(StoredRun *run)
{
    char *texts[] = { run->tenant, run->user,  run->task_id, run->outcome, run->facts,
                      run->code,   run->setup, run->result,  run->link };

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        free(texts[i]);
    *run = (StoredRun){ 0 };
}

void stored_runs_free(StoredRuns *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        stored_run_free(&runs->items[i]);
    free(runs->items);
}
