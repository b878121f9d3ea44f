#include "store/store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/file.h"
#include "store/internal.h"

static int open_folder(const char *state, const char *name)
{
    AUTO_FREE char *path = alloc_printf("%s/%s/", state, name);

    return file_make_parents(AT_FDCWD, path, 0700) < 0
               ? -1
               : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_folders(Store *store, const char *folder, Error *err)
{
    if ((store->files_fd = open_folder(folder, "files")) < 0 ||
        (store->pending_fd = open_folder(folder, "pending")) < 0 ||
        !(store->folder = realpath(folder, NULL)))
        return error_errno(err, "make it");
    return recovery_begin(store, err);
}

/*
 * A new state folder, and those that were made on the way to it, must outlast a power cut as its
 * records do. A folder that we may not read is not one that we made.
 */
static void flush_path(const char *folder)
{
    AUTO_FREE char *path = alloc_printf("%s/", folder);

    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        slash[1] = '\0';

        AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            fsync(fd);
    }
}

static int open_database(Store *store, const char *install_folder, const StoreConfig *config,
                         Error *err)
{
    /* SQLite does not wait its turn while a new database is being switched to WAL. */
    AUTO_CLOSE int folder_fd = open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0 || flock(folder_fd, LOCK_EX) < 0)
        return error_errno(err, "open it");

    /* SQLite would let anyone read a new database, and the folder may have been there before. */
    if (mknodat(folder_fd, "cloche.db", S_IFREG | 0600, 0) == 0)
        flush_path(store->folder);
    else if (errno != EEXIST)
        return error_errno(err, "make cloche.db");

    AUTO_FREE char *path = alloc_printf("%s/cloche.db", store->folder);
    AUTO_FREE char *migrations = alloc_printf("%s/migrations", install_folder);
    if (database_open(path, migrations, &store->database, err) < 0 ||
        retention_load(store, config, err) < 0)
        return error_return(err);

    recovery_sweep(store);
    recovery_interrupt(store, &(Error){ 0 });
    return 0;
}

int store_open(const char *folder, const char *install_folder, const StoreConfig *config,
               Store **ret_store, Error *err)
{
    Store *store = alloc_zeroed(sizeof(*store));

    store->files_fd = store->pending_fd = store->owners_fd = store->journal_fd = -1;
    store->sync = config->sync;
    store->clear_cgroups = config->clear_cgroups;
    pthread_mutex_init(&store->mutex, NULL);
    flush_group_init(&store->folder_flushes, false);
    if (open_folders(store, folder, err) < 0 ||
        open_database(store, install_folder, config, err) < 0) {
        error_prefix(err, "the state folder %s", store->folder ? store->folder : folder);
        store_close(store);
        return error_return(err);
    }
    *ret_store = store;
    return 0;
}

void store_keep_short_log(Store *store)
{
    database_leave_short_log(store->database);
}

void store_close(Store *store)
{
    if (!store)
        return;
    database_close(store->database);
    recovery_end(store);
    fd_close(&store->files_fd);
    fd_close(&store->pending_fd);
    free(store->known_inventories);
    strlist_free(&store->unrecorded);
    flush_group_destroy(&store->folder_flushes);
    pthread_mutex_destroy(&store->mutex);
    free(store->folder);
    free(store);
}

const char *store_folder(const Store *store)
{
    return store->folder;
}

const Retention *store_retention(const Store *store)
{
    return &store->retention;
}

int store_flush(const Store *store, Error *err)
{
    return store->sync ? database_flush(store->database, err) : 0;
}

int store_cgroup_journal(const Store *store)
{
    return store->journal_fd;
}

int store_check(Store *store, Error *err)
{
    struct statvfs disk;
    struct stat st;

    if (fstatvfs(store->files_fd, &disk) < 0 || fstat(store->files_fd, &st) < 0)
        return error_errno(err, "look at the state folder");
    if (st.st_nlink == 0)
        return error_set(err, ERROR_FAILED, "the state folder has been removed");
    if (disk.f_flag & ST_RDONLY)
        return error_set(err, ERROR_FAILED, "the state folder's disk is read-only");
    if ((disk.f_blocks && disk.f_bavail * disk.f_frsize < MIN_FREE_BYTES) ||
        (disk.f_files && disk.f_favail == 0))
        return error_set(err, ERROR_DISK_FULL, DISK_FULL);
    return 0;
}
