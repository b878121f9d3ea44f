#include "sandbox/cgroup/root.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/id.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/quantity.h"

#define BIT(controller) (1U << (controller))
#define LEAF_SUFFIX "-self"

enum { LEAF_TIMEOUT_MS = 2000 };

static const char *const controller_names[CONTROLLER_COUNT] = {
    [CONTROLLER_MEMORY] = "memory",
    [CONTROLLER_PIDS] = "pids",
    [CONTROLLER_CPU_SHARE] = "cpu",
    [CONTROLLER_CPU_USAGE] = "cpuacct",
};

/* What /proc says of this process's cgroups, and what the new tree is to be called. */
typedef struct Discovery {
    Buffer memberships;
    Buffer mounts;
    const char *named;
    char *name;
    int journal_fd;
} Discovery;

static void discovery_free(Discovery *found)
{
    buffer_free(&found->memberships);
    buffer_free(&found->mounts);
    free(found->name);
}

static unsigned controllers_in(Bytes list, char separator)
{
    unsigned found = 0;

    while (list.size) {
        Bytes name = bytes_trim(bytes_split(&list, separator));
        for (int i = 0; i < CONTROLLER_COUNT; i++)
            if (bytes_equal(name, controller_names[i]))
                found |= BIT(i);
    }
    return found;
}

/* The folder for `cgroup` in the version 1 hierarchy with `controllers`, or else in version 2. */
static char *find_folder(const Discovery *found, unsigned controllers, const char *cgroup)
{
    for (Bytes rest = buffer_bytes(&found->mounts); rest.size;) {
        MountInfo mount = procfs_take_mount(&rest);
        AUTO_FREE char *root = bytes_to_string(mount.root);
        AUTO_FREE char *point = bytes_to_string(mount.point);

        if (!bytes_equal(mount.type, controllers ? "cgroup" : "cgroup2") ||
            controllers_in(mount.options, ',') != controllers)
            continue;
        if (found->named && path_is_within(cgroup, point))
            return alloc_string(cgroup);
        if (path_is_within(cgroup, root))
            return path_resolve(point, cgroup + strlen(root) + (cgroup[strlen(root)] == '/'));
    }
    return NULL;
}

static int make_cgroup(const Discovery *found, const char *path)
{
    AUTO_FREE char *line = alloc_printf("%s\n", path);

    /* If this fails, the cgroup is only left behind should the launcher be killed too. */
    if (found->journal_fd >= 0)
        file_write_fd(found->journal_fd, bytes_of(line));
    return mkdir(path, 0755);
}

static int add_hierarchy(CgroupTree *tree, const char *parent, const Discovery *found,
                         unsigned controllers, Error *err)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", parent, found->name);

    if (make_cgroup(found, path) < 0)
        return error_errno(err, "make a cgroup in %s", parent);

    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        error_format(err, ERROR_FAILED, errno, "open %s", path);
        rmdir(path);
        return error_return(err);
    }
    tree->hierarchies[tree->count++] = (Hierarchy){ TAKE_PTR(path), fd, controllers };
    return 0;
}

static int write_in(const char *folder, const char *file, const char *text)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, file);

    return file_write(AT_FDCWD, path, text);
}

static Buffer read_in(const char *folder, const char *file)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, file);
    Buffer text = { 0 };

    file_read(AT_FDCWD, path, MIB(1), &text);
    return text;
}

static int switch_controllers(const char *folder, char sign, unsigned controllers)
{
    AUTO(buffer_free) Buffer change = { 0 };

    for (int i = 0; i < CONTROLLER_CPU_USAGE; i++)
        if (controllers & BIT(i))
            buffer_printf(&change, "%c%s ", sign, controller_names[i]);
    return write_in(folder, "cgroup.subtree_control", buffer_bytes(&change).data);
}

/* A version 2 cgroup can hold processes or hand controllers down, but not both. */
static int move_to_leaf(CgroupTree *tree, const char *parent, const Discovery *found, Error *err)
{
    AUTO(buffer_free) Buffer members = read_in(parent, "cgroup.procs");
    AUTO_FREE char *only_us = alloc_printf("%d\n", getpid());
    AUTO_FREE char *leaf = alloc_printf("%s/%s" LEAF_SUFFIX, parent, found->name);

    if (!bytes_equal(buffer_bytes(&members), only_us))
        return error_set(err, ERROR_CONFLICT, "other processes share the cgroup %s", parent);
    if (make_cgroup(found, leaf) < 0)
        return error_errno(err, "make a cgroup in %s", parent);

    tree->leaf = TAKE_PTR(leaf);
    if (write_in(tree->leaf, "cgroup.procs", "0") < 0)
        return error_errno(err, "move into %s", tree->leaf);
    return 0;
}

static bool holds_us(const char *folder)
{
    AUTO(buffer_free) Buffer members = read_in(folder, "cgroup.procs");
    AUTO_FREE char *us = alloc_printf("%d", getpid());

    for (Bytes rest = buffer_bytes(&members); rest.size;)
        if (bytes_equal(bytes_split(&rest, '\n'), us))
            return true;
    return false;
}

static void await_emptiness(const char *folder)
{
    AUTO_FREE char *path = alloc_printf("%s/cgroup.events", folder);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t deadline_ms = clock_now_ms() + LEAF_TIMEOUT_MS;
    uint64_t populated;

    while (file_read_number(fd, "populated ", &populated) == 0 && populated &&
           poll(&(struct pollfd){ fd, POLLPRI, 0 }, 1, clock_left_ms(deadline_ms)) > 0) {
    }
}

/*
 * Nothing can be started in the parent for as long as it hands controllers down. The kernel refuses
 * to take them back from another tree that is at work there.
 */
static void remove_leaf(const char *leaf)
{
    AUTO_FREE char *parent = path_parent(leaf);

    if (access(leaf, F_OK) < 0)
        return;
    if (switch_controllers(parent, '-', ~0U) == 0 && holds_us(leaf) &&
        write_in(parent, "cgroup.procs", "0") == 0)
        await_emptiness(leaf); /* of helpers that are on their way out */
    rmdir(leaf);
}

/* To move a process takes the right to write to the nearest cgroup that holds both ends. */
static int check_reach(const char *own, const char *parent, Error *err)
{
    AUTO_FREE char *common = path_resolve(parent, ".");

    while (!path_is_within(own, common)) {
        AUTO_FREE char *deeper = TAKE_PTR(common);
        common = path_parent(deeper);
    }

    AUTO_FREE char *members = alloc_printf("%s/cgroup.procs", common);
    if (access(members, W_OK) < 0 && errno == EACCES)
        return error_set(err, ERROR_FAILED,
                         "this user may not move processes from %s to %s: start Cloche within a "
                         "cgroup that is delegated to it",
                         own, parent);
    return 0;
}

static int open_version_2(CgroupTree *tree, const char *parent, const char *own,
                          const Discovery *found, Error *err)
{
    AUTO_FREE char *own_folder = found->named ? find_folder(found, 0, own) : NULL;
    AUTO(buffer_free) Buffer offered = read_in(parent, "cgroup.controllers");
    AUTO(buffer_free) Buffer handed_down = read_in(parent, "cgroup.subtree_control");
    unsigned controllers = controllers_in(buffer_bytes(&offered), ' ');

    tree->version = 2;
    if (access(parent, F_OK) < 0)
        return error_errno(err, "open %s", parent);
    if (own_folder && check_reach(own_folder, parent, err) < 0)
        return error_return(err);
    if (!(controllers & BIT(CONTROLLER_MEMORY)))
        return error_set(err, ERROR_UNSUPPORTED, "the cgroup %s has no memory controller", parent);

    if (controllers_in(buffer_bytes(&handed_down), ' ') != controllers &&
        switch_controllers(parent, '+', controllers) < 0) {
        if (errno != EBUSY)
            return error_errno(err, "enable controllers in %s", parent);
        if (move_to_leaf(tree, parent, found, err) < 0)
            return error_return(err);
        if (switch_controllers(parent, '+', controllers) < 0)
            return error_errno(err, "enable controllers in %s", parent);
    }

    if (add_hierarchy(tree, parent, found, controllers | BIT(CONTROLLER_CPU_USAGE), err) < 0)
        return error_return(err);
    if (switch_controllers(tree->hierarchies[0].path, '+', controllers) < 0)
        return error_errno(err, "enable controllers in %s", tree->hierarchies[0].path);
    return 0;
}

/* Goes through the lines of /proc/self/cgroup that are of one version. */
static void open_version(CgroupTree *tree, const Discovery *found, int version)
{
    for (Bytes rest = buffer_bytes(&found->memberships); rest.size;) {
        Bytes line = bytes_split(&rest, '\n');
        bool unified = bytes_equal(bytes_split(&line, ':'), "0");
        unsigned controllers = controllers_in(bytes_split(&line, ':'), ',');
        if (version == 2 ? !unified : controllers == 0)
            continue;

        AUTO_FREE char *own = bytes_to_string(line);
        AUTO_FREE char *parent = find_folder(found, controllers, found->named ? found->named : own);
        Error err;
        int status;

        if (!parent)
            status = error_set(&err, ERROR_NOT_FOUND, "the cgroup file system is not mounted");
        else if (unified)
            status = open_version_2(tree, parent, own, found, &err);
        else
            status = add_hierarchy(tree, parent, found, controllers, &err);

        if (status < 0 && unified)
            cgroup_tree_close(tree);
        if (status < 0 && !tree->shortfall)
            tree->shortfall = alloc_string(err.message);
        tree->version = version;
    }
}

static void read_memberships(Discovery *found)
{
    file_read(AT_FDCWD, "/proc/self/cgroup", MIB(1), &found->memberships);
    file_read(AT_FDCWD, "/proc/self/mountinfo", MIB(16), &found->mounts);
}

char *cgroup_tree_own_memory_folder(int *ret_version)
{
    AUTO(discovery_free) Discovery found = { 0 };
    char *folder = NULL;

    /* The kernel lists version 2 last. */
    read_memberships(&found);
    for (Bytes rest = buffer_bytes(&found.memberships); rest.size && !folder;) {
        Bytes line = bytes_split(&rest, '\n');
        *ret_version = bytes_equal(bytes_split(&line, ':'), "0") ? 2 : 1;
        unsigned controllers = controllers_in(bytes_split(&line, ':'), ',');
        AUTO_FREE char *own = bytes_to_string(line);

        if (*ret_version == 2 || controllers & BIT(CONTROLLER_MEMORY))
            folder = find_folder(&found, controllers, own);
    }
    return folder;
}

static int write_memory_limit(const CgroupTree *tree, const Hierarchy *hierarchy)
{
    AUTO_FREE char *text = alloc_printf("%" PRIu64, tree->memory_bytes);

    if (!tree->memory_bytes || !(hierarchy->controllers & BIT(CONTROLLER_MEMORY)))
        return 0;
    return write_in(hierarchy->path, tree->version == 2 ? "memory.max" : "memory.limit_in_bytes",
                    text);
}

int cgroup_tree_limit_memory(CgroupTree *tree, uint64_t bytes, Error *err)
{
    tree->memory_bytes = bytes;
    for (size_t i = 0; i < tree->count; i++)
        if (write_memory_limit(tree, &tree->hierarchies[i]) < 0)
            return error_errno(err, "limit the memory of %s", tree->hierarchies[i].path);
    return 0;
}

int cgroup_tree_open(const char *setting, int journal_fd, CgroupTree *tree, Error *err)
{
    AUTO(discovery_free)
    Discovery found = { .name = alloc_printf(CGROUP_TREE_PREFIX "%.12s", id_new().text),
                        .journal_fd = journal_fd };

    *tree = (CgroupTree){ 0 };
    if (strcmp(setting, "none") == 0) {
        tree->shortfall = alloc_string("the cgroup setting is none");
        return 0;
    }
    if (*setting == '/')
        found.named = setting;
    else if (strcmp(setting, "auto") != 0)
        return error_set(err, ERROR_INVALID, "cgroup must be auto, none or a path, not \"%s\"",
                         setting);

    read_memberships(&found);
    open_version(tree, &found, 1);
    if (tree->version == 0)
        open_version(tree, &found, 2);

    bool has_memory = cgroup_tree_find(tree, CONTROLLER_MEMORY) >= 0;
    if (!has_memory && !tree->shortfall)
        tree->shortfall = alloc_string("the kernel has no memory controller");
    if (!has_memory && found.named) {
        error_format(err, ERROR_UNSUPPORTED, 0, "use the cgroup %s: %s", setting, tree->shortfall);
        cgroup_tree_close(tree);
        return error_return(err);
    }
    return 0;
}

/* Other threads use the descriptor, so it keeps its number. */
int cgroup_tree_restore(const CgroupTree *tree, const Hierarchy *hierarchy)
{
    if ((mkdir(hierarchy->path, 0755) < 0 && errno != EEXIST) ||
        write_memory_limit(tree, hierarchy) < 0 ||
        (tree->version == 2 &&
         switch_controllers(hierarchy->path, '+', hierarchy->controllers) < 0))
        return -1;

    AUTO_CLOSE int fd = open(hierarchy->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || dup3(fd, hierarchy->fd, O_CLOEXEC) < 0 ? -1 : 0;
}

int cgroup_tree_find(const CgroupTree *tree, Controller controller)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->hierarchies[i].controllers & BIT(controller))
            return (int)i;
    return -1;
}

const char *cgroup_tree_enforcer(const CgroupTree *tree, Controller controller,
                                 const char *otherwise)
{
    if (cgroup_tree_find(tree, controller) < 0)
        return otherwise;
    return tree->version == 2 ? "cgroup2" : "cgroup1";
}

static void remove_with_children(const char *path)
{
    AUTO(strlist_free) StrList names = { 0 };

    if (rmdir(path) == 0 || file_list(AT_FDCWD, path, &names) < 0)
        return;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *child = alloc_printf("%s/%s", path, names.items[i]);
        rmdir(child);
    }
    rmdir(path);
}

void cgroup_tree_remove(const char *path)
{
    const char *suffix = strstr(path_base(path), LEAF_SUFFIX);
    AUTO_FREE char *tree =
        suffix ? alloc_substring(path, (size_t)(suffix - path)) : alloc_string(path);
    AUTO_FREE char *leaf = alloc_printf("%s" LEAF_SUFFIX, tree);

    remove_with_children(tree);
    if (access(tree, F_OK) < 0)
        remove_leaf(leaf);
}

void cgroup_tree_close(CgroupTree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        close(tree->hierarchies[i].fd);
        cgroup_tree_remove(tree->hierarchies[i].path);
        free(tree->hierarchies[i].path);
    }
    if (tree->leaf)
        remove_leaf(tree->leaf);
    free(tree->leaf);
    free(tree->shortfall);
    *tree = (CgroupTree){ 0 };
}
