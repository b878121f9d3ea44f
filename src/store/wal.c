#include "store/wal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "store/group_commit.h"

enum {
    MAX_PAGES = 3500, /* a checkpoint is due once in some 250 runs */
    RESERVED_PAGES = 128,
    SPILL_PAGES = 128,
    GROWTH_BYTES = 32768,
    RETRY_US = 250, /* well within the pause between two steps of a sweep */
    REPEATED_TIMEOUT_MS = 100,
    REBUILD_TIMEOUT_MS = 300000,
};

struct Wal {
    sqlite3 *connection;
    int fd;          /* SQLite holds no lock on this file, which closing it would drop */
    int database_fd; /* it does on this one, so that stays open for longer than the connection */
    bool is_locked;
    bool has_timed_out; /* the last wait for the lock did */
    int spilled_pages;
    FlushGroup flushes;
};

/* A file system that can't do this, or is full already, goes without. */
static void reserve_log(const Wal *wal)
{
    fallocate(wal->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)RESERVED_PAGES * PAGE_BYTES);
}

int wal_open(sqlite3 *connection, Wal **ret_wal, Error *err)
{
    const char *path = sqlite3_db_filename(connection, "main");
    AUTO_CLOSE int fd = open(sqlite3_filename_wal(path), O_RDWR | O_CLOEXEC);
    int database_fd = fd < 0 ? -1 : open(path, O_WRONLY | O_CLOEXEC);

    if (database_fd < 0)
        return error_errno(err, "open its files");

    Wal *wal = *ret_wal = alloc_zeroed(sizeof(*wal));
    *wal = (Wal){ .connection = connection, .fd = TAKE_FD(fd), .database_fd = database_fd };
    flush_group_init(&wal->flushes, true);
    reserve_log(wal);
    return 0;
}

/* The last connection to close has cut the log to nothing. */
void wal_free(Wal *wal)
{
    if (!wal)
        return;
    reserve_log(wal);
    close(wal->fd);
    close(wal->database_fd);
    flush_group_destroy(&wal->flushes);
    free(wal);
}

/* By a record lock on the log, which flock() does not see, and which dies with its process. */
void wal_announce_rebuild(Wal *wal, bool is_under_way)
{
    fcntl(wal->fd, F_OFD_SETLK, &(struct flock){ .l_type = is_under_way ? F_WRLCK : F_UNLCK });
}

static bool is_being_rebuilt(const Wal *wal)
{
    struct flock lock = { .l_type = F_WRLCK };

    return fcntl(wal->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/*
 * Its holder may have been suspended, and flock() has no timeout. Our caller keeps every other
 * thread from the store, so those that have queued behind a wait that failed do not repeat it.
 */
int wal_lock(Wal *wal, Error *err)
{
    uint64_t began_ms = clock_now_ms();
    uint64_t deadline_ms = began_ms + (wal->has_timed_out ? REPEATED_TIMEOUT_MS : BUSY_TIMEOUT_MS);

    while (!wal->is_locked && flock(wal->fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return error_errno(err, "lock the database's log");

        uint64_t now_ms = clock_now_ms();
        if (!wal->has_timed_out && now_ms - began_ms < REBUILD_TIMEOUT_MS && is_being_rebuilt(wal))
            deadline_ms = now_ms + BUSY_TIMEOUT_MS;
        if (now_ms >= deadline_ms) {
            wal->has_timed_out = true;
            return error_set(err, ERROR_FAILED,
                             "database is locked by another process, which may be suspended");
        }
        usleep(RETRY_US);
    }
    wal->is_locked = true;
    wal->has_timed_out = false;
    return 0;
}

void wal_unlock(Wal *wal)
{
    if (wal->is_locked && sqlite3_get_autocommit(wal->connection)) {
        flock(wal->fd, LOCK_UN);
        wal->is_locked = false;
    }
}

static uint64_t growth_to(const Wal *wal, uint64_t database_bytes)
{
    struct stat st = { 0 };

    fstat(wal->database_fd, &st);
    return (uint64_t)st.st_size >= database_bytes
               ? 0
               : roundup(database_bytes, GROWTH_BYTES) - (uint64_t)st.st_size;
}

uint64_t wal_lacking_bytes(const Wal *wal, uint64_t database_bytes)
{
    uint64_t growth = growth_to(wal, database_bytes);
    uint64_t free_bytes = wal_free_disk_bytes(wal);

    return growth > free_bytes ? growth - free_bytes : 0;
}

/*
 * An allocation that fails half-way may keep what it took, so none is tried that can't succeed.
 * SQLite's own size hint may write a zero into each block, over what another program's checkpoint
 * has just put there. A file system that can't allocate goes without.
 */
bool wal_reserve(Wal *wal, uint64_t database_bytes)
{
    uint64_t growth = growth_to(wal, database_bytes);
    uint64_t end = roundup(database_bytes, GROWTH_BYTES);

    if (growth == 0 || growth > wal_free_disk_bytes(wal))
        return growth == 0;
    return fallocate(wal->database_fd, 0, (off_t)(end - growth), (off_t)growth) == 0 ||
           errno == EOPNOTSUPP;
}

bool wal_empty(Wal *wal)
{
    bool had_content = wal_bytes(wal) > 0;

    if (sqlite3_wal_checkpoint_v2(wal->connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) !=
        SQLITE_OK)
        return false;
    reserve_log(wal);
    if (had_content)
        flush_group_clear_failure(&wal->flushes);
    return true;
}

/*
 * A checkpoint holds every run up until the log is on the disk, so what no one has flushed is sent
 * ahead. On a small disk the log starts again sooner, and leaves the room to the records.
 */
bool wal_note_commit(Wal *wal, int pages)
{
    if (pages < wal->spilled_pages) {
        wal->spilled_pages = 0;
    } else if (pages >= wal->spilled_pages + SPILL_PAGES) {
        sync_file_range(wal->fd, 0, (off_t)pages * PAGE_BYTES, SYNC_FILE_RANGE_WRITE);
        wal->spilled_pages = pages;
    }
    return pages >= MAX_PAGES || (pages >= RESERVED_PAGES / 2 &&
                                  (uint64_t)pages * PAGE_BYTES >= wal_free_disk_bytes(wal) / 8);
}

/* Some file systems, such as NFS, say only now that they are full. */
int wal_flush(Wal *wal, Error *err)
{
    if (flush_group_wait(&wal->flushes, wal->fd) == 0)
        return 0;
    return error_errno_as(err, errno == ENOSPC || errno == EDQUOT ? ERROR_DISK_FULL : ERROR_FAILED,
                          "write the database's log to the disk");
}

uint64_t wal_bytes(const Wal *wal)
{
    struct stat st;

    return fstat(wal->fd, &st) < 0 ? UINT64_MAX : (uint64_t)st.st_size;
}

/* A file system that reports no size has no bound. */
uint64_t wal_free_disk_bytes(const Wal *wal)
{
    struct statvfs disk;

    return fstatvfs(wal->fd, &disk) < 0 || disk.f_blocks == 0 ? UINT64_MAX
                                                              : disk.f_bavail * disk.f_frsize;
}
