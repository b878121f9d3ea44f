#include "sandbox/init/expose_inputs.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/layout.h"

static char *in_slot(const Slot *slot, const char *path)
{
    return alloc_printf("%s%s", slot->path.text, path);
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat st;

    return lstat(path, &st) == 0 && st.st_dev == other->st_dev && st.st_ino == other->st_ino;
}

/* A session's input may have been replaced since it was exposed. */
static bool make_way(const Slot *slot, const char *source, const char *target,
                     const struct stat *there)
{
    AUTO_FREE char *script = in_slot(slot, SANDBOX_STAGE "/" STAGE_SCRIPT);

    return S_ISREG(there->st_mode) && !is_same_file(source, there) &&
           !is_same_file(script, there) && isolation_init_ops(slot->mode)->unbind(slot, target);
}

static bool may_add_to(const Slot *slot, const char *target, const struct stat *there)
{
    const char *inside = target + strlen(slot->path.text);

    return S_ISDIR(there->st_mode) && faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) == 0 &&
           strcmp(inside, SANDBOX_INPUT) != 0 && strcmp(inside, SANDBOX_OUTPUT) != 0;
}

/* Folders are made anew, so that a script can write beside its data. */
static int flatten(const Slot *slot, const char *from, const char *to, bool replacing, Error *err)
{
    const InitOps *ops = isolation_init_ops(slot->mode);
    AUTO(strlist_free) StrList names = { 0 };

    if (file_list(AT_FDCWD, from, &names) < 0)
        return error_errno(err, "list %s", from);

    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *source = alloc_printf("%s/%s", from, names.items[i]);
        AUTO_FREE char *target = alloc_printf("%s/%s", to, names.items[i]);
        struct stat st;

        bool taken = lstat(target, &st) == 0 && !(replacing && make_way(slot, source, target, &st));
        if (taken && !may_add_to(slot, target, &st))
            continue;
        if (lstat(source, &st) < 0 ||
            (S_ISDIR(st.st_mode) && !taken &&
             (ops->make_folder ? ops->make_folder(slot, target) : mkdir(target, 0755)) < 0))
            return error_errno(err, "make %s", target);
        if (S_ISDIR(st.st_mode) ? flatten(slot, source, target, replacing, err) < 0
                                : !taken && ops->bind_in(source, target, err) < 0)
            return error_return(err);
    }
    return 0;
}

static int add_staged(const Slot *slot, const char *folder, const char *to, bool replacing,
                      Error *err)
{
    AUTO_FREE char *source = alloc_printf("%s" SANDBOX_STAGE "/%s", slot->path.text, folder);
    AUTO_FREE char *target = in_slot(slot, to);

    return access(source, F_OK) == 0 ? flatten(slot, source, target, replacing, err) : 0;
}

int expose_flat_inputs(const Slot *slot, Error *err)
{
    if (add_staged(slot, STAGE_INPUT, SANDBOX_WORKSPACE, true, err) < 0)
        return error_return(err);
    return add_staged(slot, STAGE_ALIAS, SANDBOX_WORKSPACE, false, err);
}

int expose_outputs(const Slot *slot, Error *err)
{
    return add_staged(slot, STAGE_OUTPUT, SANDBOX_OUTPUT, false, err);
}

/* A step may have put a link in the folder's place. */
int expose_data(const Slot *slot, Error *err)
{
    AUTO_FREE char *output = in_slot(slot, SANDBOX_OUTPUT);
    struct stat st;

    if (lstat(output, &st) < 0 || !S_ISDIR(st.st_mode))
        return 0;
    return add_staged(slot, STAGE_INPUT, SANDBOX_OUTPUT, true, err);
}

static int copy_file(const char *source, const char *target)
{
    AUTO_CLOSE int from_fd = open(source, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int to_fd = from_fd < 0 ? -1 : file_create(AT_FDCWD, target, 0644);

    return to_fd < 0 ? -1 : file_copy_fd(from_fd, to_fd);
}

static int copy_tree(const char *from, const char *to)
{
    AUTO(strlist_free) StrList names = { 0 };

    if (file_list(AT_FDCWD, from, &names) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *source = alloc_printf("%s/%s", from, names.items[i]);
        AUTO_FREE char *target = alloc_printf("%s/%s", to, names.items[i]);
        struct stat st;

        if (lstat(source, &st) < 0 ||
            (S_ISDIR(st.st_mode) ? mkdir(target, 0755) < 0 || copy_tree(source, target) < 0
                                 : copy_file(source, target) < 0))
            return -1;
    }
    return 0;
}

int expose_copies(const Slot *slot, Error *err)
{
    AUTO_FREE char *inputs = in_slot(slot, SANDBOX_STAGE "/" STAGE_INPUT);
    AUTO_FREE char *output = in_slot(slot, SANDBOX_OUTPUT);

    if (copy_tree(inputs, output) < 0)
        return error_errno_as(err, errno == ENOSPC ? ERROR_INPUT : ERROR_FAILED,
                              "copy the inputs to " SANDBOX_DATA);
    return 0;
}

int expose_script_as(const Slot *slot, const char *from, const char *to, Error *err)
{
    AUTO_FREE char *script = in_slot(slot, SANDBOX_STAGE "/" STAGE_SCRIPT);
    AUTO_FREE char *old_path = alloc_printf("%s" SANDBOX_WORKSPACE "/%s", slot->path.text, from);
    AUTO_FREE char *new_path = alloc_printf("%s" SANDBOX_WORKSPACE "/%s", slot->path.text, to);

    if (!isolation_init_ops(slot->mode)->unbind(slot, old_path))
        return error_errno(err, "remove %s", old_path);
    return isolation_init_ops(slot->mode)->bind_in(script, new_path, err);
}
