#include "sandbox/landlock/dirs.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/fs_owner.h"
#include "sandbox/init/stage_fifos.h"
#include "sandbox/landlock/loopback.h"
#include "sandbox/layout.h"
#include "sandbox/root_spec.h"

static const char *const read_only_folders[] = {
    SANDBOX_INPUT, SANDBOX_RUNTIME, SANDBOX_STAGE, SANDBOX_MOUNTS, "/dev", "/home", "/var",
};

/* The run owns these. Only Cloche makes files in the last, in the run's name. */
static const char *const writable_folders[] = {
    SANDBOX_OUTPUT, SANDBOX_DISPLAYS, SANDBOX_HOME, "/dev/shm", "/tmp", LOOPBACK_FOLDER,
};

static Owner owner_of(const Slot *slot)
{
    return (Owner){ slot_owner_uid(slot->id), slot->id };
}

int dirs_make_shared(const Slot *slot, const char *path)
{
    AUTO(owner_resume) Owner saved = owner_become(owner_of(slot));

    return mkdir(path, 0700) < 0 ? -1 : chmod(path, SLOT_SHARED_MODE);
}

/* From here on, paths are relative to the slot. */
static const char *within(const char *path)
{
    return path + 1;
}

static int make_each(const char *const *folders, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (mkdir(within(folders[i]), 0755) < 0)
            return -1;
    return 0;
}

/* It leads to the same name in the launcher's folder. */
static int link_shared(const char *files, const char *path)
{
    AUTO_FREE char *target = alloc_printf("%s%s", files, path);

    return symlink(target, within(path));
}

static int link_mounts(const char *files)
{
    AUTO_FREE char *folder = alloc_printf("%s" SANDBOX_MOUNTS, files);
    AUTO(strlist_free) StrList names = { 0 };

    if (file_list(AT_FDCWD, folder, &names) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = alloc_printf(SANDBOX_MOUNTS "/%s", names.items[i]);
        if (link_shared(files, path) < 0)
            return -1;
    }
    if (symlink(".." SANDBOX_OUTPUT, within(SANDBOX_DATA)) < 0 && errno != EEXIST)
        return -1;
    return link_shared(files, SANDBOX_NODE_MODULES);
}

static int make_read_only(const Slot *slot, const InitSpec *spec)
{
    static const char staged_script[] = SANDBOX_STAGE "/" STAGE_SCRIPT;
    AUTO_FREE char *script = alloc_printf(SANDBOX_WORKSPACE "/%s", spec->script);
    AUTO(owner_resume) Owner saved = owner_become(owner_of(slot));

    if (dirs_make_shared(slot, within(SANDBOX_WORKSPACE)) < 0 ||
        make_each(read_only_folders, ARRAY_SIZE(read_only_folders)) < 0)
        return -1;
    if (link_mounts(spec->runtime_dir.files) < 0 ||
        link_shared(spec->runtime_dir.files, RUNTIME_ETC) < 0 || symlink("../tmp", "var/tmp") < 0 ||
        symlink(".." SANDBOX_HOME, within(SANDBOX_SESSION_HOME)) < 0 ||
        symlink("../.." SANDBOX_INPUT, within(SANDBOX_STAGE "/" STAGE_INPUT)) < 0 ||
        mknod(within(staged_script), S_IFREG | 0644, 0) < 0)
        return -1;
    return link(within(staged_script), within(script));
}

static int open_folder(const char *path)
{
    return open(within(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int dirs_make(const Slot *slot, const InitSpec *spec, int *fds, Error *err)
{
    if (chdir(slot->path.text) < 0 || make_read_only(slot, spec) < 0 ||
        make_each(writable_folders, ARRAY_SIZE(writable_folders)) < 0)
        return error_errno(err, "set up %s", slot->path.text);

    fds[INIT_FD_STAGE] = open_folder(SANDBOX_STAGE);
    fds[INIT_FD_WORKSPACE] = open_folder(SANDBOX_WORKSPACE);
    fds[INIT_FD_DISPLAYS] = open_folder(SANDBOX_DISPLAYS);
    if (fds[INIT_FD_STAGE] < 0 || fds[INIT_FD_WORKSPACE] < 0 || fds[INIT_FD_DISPLAYS] < 0 ||
        stage_make_fifos(fds[INIT_FD_STAGE], fds) < 0)
        return error_errno(err, "open the folders in %s", slot->path.text);
    return 0;
}
