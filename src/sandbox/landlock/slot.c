#include "sandbox/landlock/slot.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/id.h"
#include "base/process.h"

enum {
    MAX_CLAIMS = 4096,
    MAX_REMOVALS = 100,
    REMOVAL_PAUSE_MS = 10,
};

/* Whoever had the lock before may have removed the folder. */
int lot_lock_folder(const char *path, int kind)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat held;
    struct stat named;

    if (fd < 0 || flock(fd, kind) < 0 || fstat(fd, &held) < 0 || lstat(path, &named) < 0)
        return -1;
    errno = ESTALE;
    return held.st_ino == named.st_ino ? TAKE_FD(fd) : -1;
}

/* Something that is none of this yard's may have the id, and must not be killed. */
static bool is_in_use(uid_t lot_id)
{
    AUTO_CLOSE int proc_fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO(strlist_free) StrList names = { 0 };
    struct stat st;

    file_list(proc_fd, ".", &names);
    for (size_t i = 0; i < names.count; i++)
        if (strtol(names.items[i], NULL, 10) > 0 && fstatat(proc_fd, names.items[i], &st, 0) == 0 &&
            (st.st_uid == lot_id || st.st_uid == lot_keeper(lot_id)))
            return true;
    return false;
}

static int set_ids(uid_t real, uid_t lot_id, Error *err)
{
    if (capability_keep(LOT_CAPABILITIES, err) < 0)
        return error_return(err);
    if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 ||
        (getgroups(0, NULL) > 0 && setgroups(0, NULL) < 0) ||
        setresgid(lot_id, lot_id, lot_id) < 0 || setresuid(real, lot_id, real) < 0 ||
        prctl(PR_SET_KEEPCAPS, 0, 0, 0, 0) < 0)
        return error_errno(err, "become user %u", lot_id);
    return capability_keep(LOT_CAPABILITIES, err);
}

/* The program can't open the folder, or it could take the lock from an init that dies. */
static int move_in(const Lot *lot, int folder_fd, Error *err)
{
    if (fchown(folder_fd, lot_keeper(lot->id), lot->id) < 0 || fchmod(folder_fd, 0710) < 0)
        return error_errno(err, "give %s to user %u", lot->path.text, lot_keeper(lot->id));
    return set_ids(lot_keeper(lot->id), lot->id, err);
}

/* The descriptors of both locks stay open for good. */
int lot_claim(const Yard *yard, Lot *ret_lot, Error *err)
{
    uint32_t start = (uint32_t)strtoul(id_new().text + sizeof(Id) - 8, NULL, 16);

    if (lot_lock_folder(yard->own, LOCK_SH) < 0)
        return error_errno(err, "open %s", yard->own);
    for (uint32_t i = 0; i < yard->lot_count && i < MAX_CLAIMS; i++) {
        Lot lot = { .mode = yard->mode,
                    .id = yard->first_id + 2 * ((start + i) % yard->lot_count) };

        snprintf(lot.path.text, sizeof(lot.path.text), "%s/%u", yard->folder, lot.id);
        if (access(lot.path.text, F_OK) == 0 || is_in_use(lot.id))
            continue;
        if (mkdir(lot.path.text, 0700) < 0) {
            if (errno == EEXIST)
                continue;
            return error_errno(err, "make %s", lot.path.text);
        }

        int fd = lot_lock_folder(lot.path.text, LOCK_EX | LOCK_NB);
        if (fd < 0)
            continue; /* a sweep took it for abandoned */
        if (move_in(&lot, fd, err) < 0)
            return error_return(err);
        *ret_lot = lot;
        return 0;
    }
    return error_set(err, ERROR_FAILED, "no user id is free for the run: widen run-ids");
}

int lot_join(uid_t lot_id, Error *err)
{
    return set_ids(lot_id, lot_id, err);
}

void lot_kill_all(void)
{
    uid_t lot_id = geteuid();

    /* With any other ids, or with that capability, this would kill what is not the lot's. */
    if (lot_id == 0 || getuid() != lot_keeper(lot_id) ||
        (capability_permitted() & CAPABILITY(CAP_KILL)))
        abort();
    kill(-1, SIGKILL);
}

void lot_leave(const Lot *lot)
{
    lot_kill_all();
    while (waitpid(-1, NULL, __WALL) > 0) {
    }
    file_remove_tree(lot->path.text);
}

static bool kill_by_id(uid_t lot_id)
{
    pid_t killer = fork();

    if (killer == 0) {
        if (set_ids(lot_keeper(lot_id), lot_id, &(Error){ 0 }) < 0)
            _exit(EXIT_FAILURE);
        lot_kill_all();
        _exit(EXIT_SUCCESS);
    }
    return killer > 0 && process_wait(killer) == 0;
}

/* Whether `name` is that prefix and then nothing but such digits. */
static bool is_named(const char *name, const char *prefix, const char *digits)
{
    size_t size = strlen(prefix);

    return strncmp(name, prefix, size) == 0 && !name[size + strspn(name + size, digits)];
}

static bool is_a_launchers(const char *name, const struct stat *st)
{
    return is_named(name, YARD_OWN_PREFIX, "0123456789abcdef") &&
           strlen(name) == strlen(YARD_OWN_PREFIX) + YARD_OWN_DIGITS && st->st_uid == 0;
}

/* Only the folder tells of the id, so it goes last. What was killed may still finish a call. */
static void clear(const char *path, const char *name)
{
    AUTO_CLOSE int fd = lot_lock_folder(path, LOCK_EX | LOCK_NB);
    uid_t lot_id = is_named(name, "", "0123456789") ? (uid_t)strtoul(name, NULL, 10) : 0;
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return;

    /*
     * One whose init died before it moved in is empty, and root's or the zygote's that started that
     * init. Anything else is none of Cloche's.
     */
    bool is_lot = lot_id && st.st_uid == lot_keeper(lot_id) && st.st_gid == lot_id;
    if (lot_id && (st.st_uid == 0 || st.st_uid == st.st_gid) && st.st_mode == (S_IFDIR | 0700))
        rmdir(path);
    if (is_lot ? !kill_by_id(lot_id) : !is_a_launchers(name, &st))
        return;
    for (int tries = 0; tries < MAX_REMOVALS; tries++) {
        file_remove_tree(path);
        if (fstat(fd, &st) < 0 || st.st_nlink == 0 || access(path, F_OK) < 0)
            return;
        poll(NULL, 0, REMOVAL_PAUSE_MS);
    }
}

void lot_sweep(const char *yard_folder)
{
    AUTO(strlist_free) StrList names = { 0 };

    file_list(AT_FDCWD, yard_folder, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = alloc_printf("%s/%s", yard_folder, names.items[i]);
        clear(path, names.items[i]);
    }
}
