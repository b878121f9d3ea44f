#include "sandbox/landlock/slot.h"

#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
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
int slot_lock_folder(const char *path, int kind)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat locked;
    struct stat named;

    if (fd < 0 || flock(fd, kind) < 0 || fstat(fd, &locked) < 0 || lstat(path, &named) < 0)
        return -1;
    errno = ESTALE;
    return locked.st_ino == named.st_ino ? TAKE_FD(fd) : -1;
}

/* Something that is none of this runtime directory's may have the id, and must not be killed. */
static bool is_in_use(uid_t run_uid)
{
    AUTO_CLOSE int proc_fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO(strlist_free) StrList names = { 0 };
    struct stat st;

    file_list(proc_fd, ".", &names);
    for (size_t i = 0; i < names.count; i++)
        if (strtol(names.items[i], NULL, 10) > 0 && fstatat(proc_fd, names.items[i], &st, 0) == 0 &&
            (st.st_uid == run_uid || st.st_uid == slot_owner_uid(run_uid)))
            return true;
    return false;
}

static int set_ids(uid_t real, uid_t run_uid, Error *err)
{
    if (capability_keep(SLOT_CAPABILITIES, err) < 0)
        return error_return(err);
    if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 ||
        (getgroups(0, NULL) > 0 && setgroups(0, NULL) < 0) ||
        setresgid(run_uid, run_uid, run_uid) < 0 || setresuid(real, run_uid, real) < 0 ||
        prctl(PR_SET_KEEPCAPS, 0, 0, 0, 0) < 0)
        return error_errno(err, "become user %u", run_uid);
    return capability_keep(SLOT_CAPABILITIES, err);
}

/* The program can't open the folder, or it could take the lock from an init that dies. */
static int take_over(const Slot *slot, int folder_fd, Error *err)
{
    if (fchown(folder_fd, slot_owner_uid(slot->id), slot->id) < 0 || fchmod(folder_fd, 0710) < 0)
        return error_errno(err, "give %s to user %u", slot->path.text, slot_owner_uid(slot->id));
    return set_ids(slot_owner_uid(slot->id), slot->id, err);
}

/* The descriptors of both locks stay open for good. */
int slot_claim(const RuntimeDir *runtime_dir, Slot *ret_slot, Error *err)
{
    uint32_t start = (uint32_t)strtoul(id_new().text + sizeof(Id) - 8, NULL, 16);

    if (slot_lock_folder(runtime_dir->files, LOCK_SH) < 0)
        return error_errno(err, "open %s", runtime_dir->files);
    for (uint32_t i = 0; i < runtime_dir->slot_count && i < MAX_CLAIMS; i++) {
        Slot slot = { .mode = runtime_dir->mode,
                      .id = runtime_dir->first_id + 2 * ((start + i) % runtime_dir->slot_count) };

        snprintf(slot.path.text, sizeof(slot.path.text), "%s/%u", runtime_dir->folder, slot.id);
        if (access(slot.path.text, F_OK) == 0 || is_in_use(slot.id))
            continue;
        if (mkdir(slot.path.text, 0700) < 0) {
            if (errno == EEXIST)
                continue;
            return error_errno(err, "make %s", slot.path.text);
        }

        int fd = slot_lock_folder(slot.path.text, LOCK_EX | LOCK_NB);
        if (fd < 0)
            continue; /* a sweep took it for abandoned */
        if (take_over(&slot, fd, err) < 0)
            return error_return(err);
        *ret_slot = slot;
        return 0;
    }
    return error_set(err, ERROR_FAILED, "no user id is free for the run: widen run-ids");
}

int slot_join(uid_t run_uid, Error *err)
{
    return set_ids(run_uid, run_uid, err);
}

void slot_kill_all(void)
{
    uid_t run_uid = geteuid();

    /* With any other ids, or with that capability, this would kill what is not the slot's. */
    if (run_uid == 0 || getuid() != slot_owner_uid(run_uid) ||
        (capability_permitted() & CAPABILITY(CAP_KILL)))
        abort();
    kill(-1, SIGKILL);
}

void slot_leave(const Slot *slot)
{
    slot_kill_all();
    while (waitpid(-1, NULL, __WALL) > 0) {
    }
    file_remove_tree(slot->path.text);
}

static bool kill_by_id(uid_t run_uid)
{
    pid_t killer = fork();

    if (killer == 0) {
        if (set_ids(slot_owner_uid(run_uid), run_uid, &(Error){ 0 }) < 0)
            _exit(EXIT_FAILURE);
        slot_kill_all();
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
    return is_named(name, RUNTIME_FILES_PREFIX, "0123456789abcdef") &&
           strlen(name) == strlen(RUNTIME_FILES_PREFIX) + RUNTIME_FILES_DIGITS && st->st_uid == 0;
}

/* Only the folder tells of the id, so it goes last. What was killed may still finish a call. */
static void clear(const char *path, const char *name)
{
    AUTO_CLOSE int fd = slot_lock_folder(path, LOCK_EX | LOCK_NB);
    uid_t run_uid = is_named(name, "", "0123456789") ? (uid_t)strtoul(name, NULL, 10) : 0;
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0)
        return;

    /*
     * One whose init died before it took it over is empty, and root's or the zygote's that started
     * that init. Anything else is none of Cloche's.
     */
    bool is_slot = run_uid && st.st_uid == slot_owner_uid(run_uid) && st.st_gid == run_uid;
    if (run_uid && (st.st_uid == 0 || st.st_uid == st.st_gid) && st.st_mode == (S_IFDIR | 0700))
        rmdir(path);
    if (is_slot ? !kill_by_id(run_uid) : !is_a_launchers(name, &st))
        return;
    for (int tries = 0; tries < MAX_REMOVALS; tries++) {
        file_remove_tree(path);
        if (fstat(fd, &st) < 0 || st.st_nlink == 0 || access(path, F_OK) < 0)
            return;
        poll(NULL, 0, REMOVAL_PAUSE_MS);
    }
}

void slot_sweep(const char *runtime_dir)
{
    AUTO(strlist_free) StrList names = { 0 };

    file_list(AT_FDCWD, runtime_dir, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = alloc_printf("%s/%s", runtime_dir, names.items[i]);
        clear(path, names.items[i]);
    }
}
