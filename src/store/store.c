#include "store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/quantity.h"
#include "store/internal.h"

/* Less than this, and even a small run's record may not fit. */
#define MIN_FREE_BYTES KIB(64)

typedef struct OwnerList {
    int64_t *items;
    size_t count;
} OwnerList;

/*
 * Each process locks one byte of owners.lock for as long as it lives, and writes which one into
 * its rows. That tells a dead owner from a live one, across PID namespaces and reboots.
 */
static struct flock owner_lock(int64_t owner)
{
    return (struct flock){ .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = owner, .l_len = 1 };
}

static int become_owner(Store *store, int folder_fd, Error *err)
{
    Id random = id_new();

    random.text[15] = '\0';
    store->owner = strtoll(random.text, NULL, 16);
    store->owners_fd = openat(folder_fd, "owners.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    struct flock lock = owner_lock(store->owner);
    if (store->owners_fd < 0 || fcntl(store->owners_fd, F_OFD_SETLK, &lock) < 0)
        return error_errno(err, "lock owners.lock");
    return 0;
}

static void add_owner(sqlite3_stmt *row, void *context)
{
    OwnerList *owners = context;

    *ARRAY_PUSH(owners->items, owners->count) = sqlite3_column_int64(row, 0);
}

static int interrupt(const Store *store, int64_t owner, Error *err)
{
    const Value *values = VALUES(INTEGER(clock_unix_ms()), INTEGER(owner));

    if (database_run(store->database,
                     "UPDATE runs SET outcome = 'interrupted', finished_ms = ? "
                     "WHERE outcome IS NULL AND owner = ?",
                     values, NULL, NULL, err) < 0)
        return error_return(err);
    return database_run(store->database,
                        "UPDATE tasks SET status = 'interrupted', finished_ms = ? "
                        "WHERE status IS NULL AND owner = ?",
                        values, NULL, NULL, err);
}

int store_mark_interrupted(const Store *store, Error *err)
{
    OwnerList owners = { 0 };
    int status = database_run(store->database,
                              "SELECT owner FROM runs WHERE outcome IS NULL AND owner != ?1 UNION "
                              "SELECT owner FROM tasks WHERE status IS NULL AND owner != ?1",
                              VALUES(INTEGER(store->owner)), add_owner, &owners, err);

    for (size_t i = 0; status >= 0 && i < owners.count; i++) {
        struct flock lock = owner_lock(owners.items[i]);
        if (fcntl(store->owners_fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK)
            status = interrupt(store, owners.items[i], err);
    }
    free(owners.items);
    return status < 0 ? error_wrap(err, "mark interrupted runs") : 0;
}

static int set_up(Store *store, const char *folder, const char *install_folder, Error *err)
{
    AUTO_FREE char *files = alloc_printf("%s/files/", folder);

    if (file_make_parents(AT_FDCWD, files, 0700) < 0 || !(store->folder = realpath(folder, NULL)))
        return error_errno(err, "make it");

    /* SQLite does not wait its turn while a new database is being switched to WAL. */
    AUTO_CLOSE int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    store->files_fd = open(files, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0 || store->files_fd < 0 || flock(folder_fd, LOCK_EX) < 0)
        return error_errno(err, "open it");

    /* SQLite would let anyone read a new database, and the folder may have been there before. */
    if (mknodat(folder_fd, "cloche.db", S_IFREG | 0600, 0) < 0 && errno != EEXIST)
        return error_errno(err, "make cloche.db");

    AUTO_FREE char *path = alloc_printf("%s/cloche.db", store->folder);
    AUTO_FREE char *migrations = alloc_printf("%s/migrations", install_folder);
    if (become_owner(store, folder_fd, err) < 0 ||
        database_open(path, migrations, &store->database, err) < 0)
        return error_return(err);
    return store_mark_interrupted(store, err);
}

int store_open(const char *folder, const char *install_folder, Store **ret_store, Error *err)
{
    Store *store = alloc_zeroed(sizeof(*store));

    store->files_fd = store->owners_fd = -1;
    pthread_mutex_init(&store->mutex, NULL);
    if (set_up(store, folder, install_folder, err) < 0) {
        store_close(store);
        return error_wrap(err, "the state folder %s", folder);
    }
    *ret_store = store;
    return 0;
}

void store_close(Store *store)
{
    if (!store)
        return;
    database_close(store->database);
    fd_close(&store->files_fd);
    fd_close(&store->owners_fd);
    pthread_mutex_destroy(&store->mutex);
    free(store->folder);
    free(store);
}

const char *store_folder(const Store *store)
{
    return store->folder;
}

int store_check(Store *store, Error *err)
{
    struct statvfs disk;
    struct stat st;

    if (fstatvfs(store->files_fd, &disk) < 0 || fstat(store->files_fd, &st) < 0)
        return error_errno(err, "look at the state folder");
    if (st.st_nlink == 0)
        return error_set(err, ENOENT, "the state folder has been removed");
    if (disk.f_flag & ST_RDONLY)
        return error_set(err, EROFS, "the state folder's disk is read-only");
    if (disk.f_blocks && disk.f_bavail * disk.f_frsize < MIN_FREE_BYTES)
        return error_set(err, ENOSPC, "the state folder's disk is full");
    return 0;
}

int store_begin_run(Store *store, const StoredRun *run, Error *err)
{
    if (store_check(store, err) < 0)
        return error_wrap(err, "record the run");

    LOCK_GUARD(&store->mutex);
    if (database_run(store->database,
                     "INSERT INTO runs (id, tenant, user, task_id, owner, created_ms, code, setup) "
                     "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                     VALUES(TEXT(run->id.text), TEXT(run->tenant), TEXT(run->user),
                            TEXT(run->task_id), INTEGER(store->owner), INTEGER(run->created_ms),
                            TEXT(run->code), TEXT(run->setup)),
                     NULL, NULL, err) < 0)
        return error_wrap(err, "record the run");
    return 0;
}

int store_finish_run(Store *store, const Id *id, const char *outcome, const char *result,
                     const StoredFiles *files, Error *err)
{
    LOCK_GUARD(&store->mutex);
    int status = database_begin(store->database, err);

    if (status >= 0)
        status = database_run(
            store->database,
            "UPDATE runs SET outcome = ?, result = ?, finished_ms = ? WHERE id = ?",
            VALUES(TEXT(outcome), TEXT(result), INTEGER(clock_unix_ms()), TEXT(id->text)), NULL,
            NULL, err);

    for (size_t i = 0; status >= 0 && i < files->count; i++) {
        const StoredFile *file = &files->items[i];
        status = database_run(
            store->database,
            "INSERT INTO files (id, name, media_type, bytes, sha256, tenant, run_id, created_ms) "
            "SELECT ?, ?, ?, ?, ?, tenant, id, finished_ms FROM runs WHERE id = ?",
            VALUES(TEXT(file->id.text), TEXT(file->name), TEXT(file->media_type),
                   INTEGER(file->bytes), TEXT(file->sha256.text), TEXT(id->text)),
            NULL, NULL, err);
    }
    if (database_end(store->database, status, err) < 0)
        return error_wrap(err, "record the result");
    return 0;
}

static void read_run(sqlite3_stmt *row, void *context)
{
    StoredRun *run = context;

    run->tenant = database_text(row, 0);
    run->user = database_text(row, 1);
    run->task_id = database_text(row, 2);
    run->created_ms = (uint64_t)sqlite3_column_int64(row, 3);
    run->finished_ms = (uint64_t)sqlite3_column_int64(row, 4);
    run->outcome = database_text(row, 5);
    run->code = database_text(row, 6);
    run->setup = database_text(row, 7);
    run->result = database_text(row, 8);
}

int store_find_run(Store *store, const char *tenant, const Id *id, StoredRun *ret_run, Error *err)
{
    LOCK_GUARD(&store->mutex);
    Error not_now;

    /* Reading must go on working when the disk is full. */
    store_mark_interrupted(store, &not_now);

    *ret_run = (StoredRun){ .id = *id };
    int rows = database_run(store->database,
                            "SELECT tenant, user, task_id, created_ms, finished_ms, outcome, code, "
                            "setup, result FROM runs WHERE id = ? AND tenant = ?",
                            VALUES(TEXT(id->text), TEXT(tenant)), read_run, ret_run, err);
    if (rows < 0)
        return error_wrap(err, "read the record");
    return rows ? 0 : error_set(err, ENOENT, "there is no run with this id");
}

int store_create_file(Store *store, Id *ret_id, int *ret_fd, Error *err)
{
    *ret_id = id_new();
    *ret_fd = file_create(store->files_fd, ret_id->text, 0600);
    return *ret_fd < 0 ? error_errno(err, "make a file in the state folder") : 0;
}

void store_discard_file(Store *store, const Id *id)
{
    unlinkat(store->files_fd, id->text, 0);
}

char *store_file_path(const Store *store, const Id *id)
{
    return alloc_printf("%s/files/%s", store->folder, id->text);
}

static void read_file(sqlite3_stmt *row, void *context)
{
    StoredFile *file = context;

    file->name = database_text(row, 0);
    file->media_type = database_text(row, 1);
    file->bytes = (uint64_t)sqlite3_column_int64(row, 2);
    snprintf(file->sha256.text, sizeof(file->sha256.text), "%s", sqlite3_column_text(row, 3));
}

int store_open_file(Store *store, const char *tenant, const Id *id, StoredFile *ret_file,
                    int *ret_fd, Error *err)
{
    LOCK_GUARD(&store->mutex);

    *ret_file = (StoredFile){ .id = *id };
    int rows = database_run(
        store->database,
        "SELECT name, media_type, bytes, sha256 FROM files WHERE id = ? AND tenant = ?",
        VALUES(TEXT(id->text), TEXT(tenant)), read_file, ret_file, err);
    if (rows < 0)
        return error_wrap(err, "look the file up");
    if (rows == 0)
        return error_set(err, ENOENT, "there is no file with this id");

    *ret_fd = openat(store->files_fd, id->text, O_RDONLY | O_CLOEXEC);
    return *ret_fd < 0 ? error_errno(err, "open the stored file") : 0;
}

void stored_run_free(StoredRun *run)
{
    free(run->tenant);
    free(run->user);
    free(run->task_id);
    free(run->outcome);
    free(run->code);
    free(run->setup);
    free(run->result);
    *run = (StoredRun){ 0 };
}

void stored_file_free(StoredFile *file)
{
    free(file->name);
    free(file->media_type);
    *file = (StoredFile){ 0 };
}

void stored_files_free(StoredFiles *list)
{
    for (size_t i = 0; i < list->count; i++)
        stored_file_free(&list->items[i]);
    free(list->items);
    *list = (StoredFiles){ 0 };
}
